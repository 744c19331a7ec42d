/* Whether a recording has the phase term of TS 38.211 5.4, and of which carrier, cannot be told from its DM-RS: the
 * term looks like a frequency offset. So its first slots go through an engine for each carrier, and the CRCs decide.
 * Until they have, the PUCCHs choose whose results a slot gets. The main thread. */
#ifndef BB_OFFLINE_PHASE_SEARCH_H
#define BB_OFFLINE_PHASE_SEARCH_H

#include "offline/recording.h"

struct bb_phase_hypothesis {
    struct bb_phase_search *search;
    struct bb_engine *engine;
    int64_t carrier_hz; /* 0 for no phase term */
    int64_t good_blocks;
    double offsets_hz;  /* of those, summed */
    double pucch_power; /* likewise, of the strong PUCCHs */
};

struct bb_phase_search {
    struct bb_phase_hypothesis hypotheses[BB_MOST_CARRIERS];
    int count;                          /* 1 once it is decided */
    struct bb_phase_hypothesis *leader; /* whose engine is the caller's to reserve slots in */
    struct bb_engine_options options;   /* the caller's */
    bool configured;                    /* the first carrier is the cell's own */
    int good_slots;
    const struct bb_phase_hypothesis *best; /* of the slot that is being tried */
    int best_good;
};

/* Makes the engines, for the one cell of `config`, whose carrier_hz it changes. The first carrier wins a tie if it is
 * `configured`. The search has been zeroed; free it either way. */
bool bb_phase_search_start(struct bb_phase_search *search, const struct bb_config *config, const int64_t *carriers_hz,
                           int count, bool configured, const struct bb_engine_options *options, struct bb_error *error);

void bb_phase_search_free(struct bb_phase_search *search);

/* While it is not decided: decodes a slot of the leader's in every engine. The slot may be delivered several times, and
 * the last is the best. Afterwards another may lead. */
bool bb_phase_search_run(struct bb_phase_search *search, struct bb_slot *slot, const struct bb_slot_request *request,
                         struct bb_error *error);

#endif
