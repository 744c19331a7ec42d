/* Correlates a recording's samples with the DM-RS of a grant, and with themselves over the cyclic prefix. Private to
 * the slot search. One thread a correlator. */
#ifndef BB_RECORDING_CORRELATOR_H
#define BB_RECORDING_CORRELATOR_H

#include "nr/dmrs.h"
#include "recording/slot_search.h"

enum {
    BB_CORRELATED_PRBS = 32,    /* of a grant, at most */
    BB_MOST_DELAY_STEPS = 512,  /* in the length of an FFT */
    BB_LEAST_DELAY_STEPS = 128, /* and the powers of two between */
};

/* The subcarriers of one CDM group in some PRBs. */
struct bb_pilot_band {
    int prb_start, prbs, type, cdm_group;
};

static inline int bb_pilot_count(const struct bb_pilot_band *band)
{
    return band->prbs * bb_dmrs_pilots_per_prb(band->type);
}

/* One symbol of DM-RS on one port. */
struct bb_pilots {
    struct bb_pilot_band band;
    int64_t body; /* on the air, after the symbol's prefix */
    uint32_t seed;
    int port;
    struct bb_complex values[BB_CORRELATED_PRBS * 6];
};

void bb_pilots_of(struct bb_pilots *pilots, const struct bb_cell *cell, const struct bb_grant *grant, int64_t number,
                  int symbol);

/* Makes them those of the other port that shares their subcarriers. */
void bb_pilots_flip(struct bb_pilots *pilots);

struct bb_correlator;

/* NULL on error. The cell is borrowed. */
struct bb_correlator *bb_correlator_create(const struct bb_cell *cell, struct bb_error *error);

/* Accepts NULL. */
void bb_correlator_destroy(struct bb_correlator *correlator);

/* The work so far, in about nanoseconds. It is counted, so that a search ends alike on every host. */
int64_t bb_correlator_effort(const struct bb_correlator *correlator);

/* Samples so far that were finite and not zero. */
int64_t bb_correlator_signal(const struct bb_correlator *correlator);

/* Transforms the symbol whose body may begin at sample `body`. False if the source does not hold it. */
bool bb_correlator_take(struct bb_correlator *correlator, const struct bb_sample_source *source, int64_t body);

/* Sets `powers[i]` to that symbol's correlation with the pilots, if they are late by i - steps / 8 of `steps` parts of
 * the FFT's length; for i below steps / 4. Without the pilots, each has about the gamma distribution of scale 1, and of
 * the shape that is returned. With a shape of 0, which means silence, they are not set. */
float bb_correlator_match(struct bb_correlator *correlator, const struct bb_pilots *pilots, int steps, float *powers);

/* Finds the symbols in some samples by their cyclic prefixes. `*start` is then a sample at which a half subframe may
 * begin; those whole symbols from it fit almost as well. False if no timing stands out. */
bool bb_correlator_find_prefixes(struct bb_correlator *correlator, const struct bb_sample_source *source, int64_t first,
                                 int64_t end, int64_t *start);

#endif
