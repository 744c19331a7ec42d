/* A channel of propagation/channel.h on samples in time, for signals whose symbols are not known: each path is a
 * filter. It goes on from slot to slot, and holds still within a symbol. The same seed gives both directions the same
 * channel. Allocation-free after creation. One thread. */
#ifndef BB_PROPAGATION_MULTIPATH_H
#define BB_PROPAGATION_MULTIPATH_H

#include "propagation/channel.h"

/* A delay of no whole number of samples is interpolated from so many on either side. */
enum { BB_INTERPOLATION_SAMPLES = 10 };

struct bb_multipath_options {
    /* In place of the model: each antenna that receives is joined to one that sends, of the same number. The cell's
     * further antennas hear the UE's over again. */
    bool wired;
    struct bb_channel_options channel; /* of which offset_hz and timing_ns are not used */
    double gain_db;
    int ue_antennas;
    uint64_t seed;
};

/* An output sample depends on the input from `before` samples earlier to `after` samples later. Neither is negative. */
struct bb_multipath_reach {
    int before, after;
};

/* Rows of 16-bit samples, I then Q. */
struct bb_sample_rows {
    const int16_t *first;
    size_t row; /* in samples */
    int count;
};

struct bb_multipath;

/* For the cell's direction. NULL if out of memory. */
struct bb_multipath *bb_multipath_create(const struct bb_cell *cell, const struct bb_multipath_options *options);

/* Accepts NULL. */
void bb_multipath_destroy(struct bb_multipath *multipath);

struct bb_multipath_reach bb_multipath_reach(const struct bb_multipath *multipath);

/* The most that any model reaches back with such a delay. */
int bb_multipath_most_before(const struct bb_cell *cell, double delay_ns);

/* Adds what is received during one symbol to `out`, which has a row of bb_cell_row_samples for each antenna. `in`
 * points at the same instant as `out`. Antennas that it lacks are silent, and those that the channel lacks are not
 * heard. */
void bb_multipath_pass(struct bb_multipath *multipath, int64_t number, int symbol, struct bb_sample_rows in,
                       struct bb_complex *out);

#endif
