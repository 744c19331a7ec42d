/* `bbpool bler`: a cell's users send blocks through the emulator to an engine, and send again those that
 * failed. The counts depend on the seed, and not on the pool or its timing. The main thread. */
#ifndef BB_BENCH_BLER_H
#define BB_BENCH_BLER_H

#include "bench/bler_curve.h"
#include "emulator/emulator.h"
#include "offline/offline.h"

struct bb_bler_test {
    const struct bb_config *config; /* of one cell, whose users have slots */
    struct bb_emulator_options air; /* but for its SNR */
    int most_transmissions;
    int round_trip; /* in slots with grants, which is also how many HARQ processes each user has */
    /* No block is begun after so many, or after so many errors unless that is 0. */
    int64_t blocks, errors;
};

struct bb_sweep {
    struct bb_bler_test test;
    double snrs[BB_MAX_CURVE_POINTS]; /* in dB. With none it finds where the curve falls, and follows it */
    int snr_count;
    double step_db;
    bool compares_sic; /* the curve without it is wanted too */
    struct bb_curve curve;
};

/* The first slot by which every user of a test's cell has weights. */
int64_t bb_first_slot_with_grants(const struct bb_bler_test *test);

/* Fills in the curve, and the test's `config`. */
bool bb_sweep_run(struct bb_sweep *sweep, struct bb_chosen_cell *chosen, struct bb_error *error);

#endif
