/* `bbpool bler` for uplink control: a cell's slots go through the emulator to an engine with all their channels, and
 * the errors of one are counted. The counts depend on the seed, and not on the pool or its timing. The main thread. */
#ifndef BB_BENCH_CONTROL_BLER_H
#define BB_BENCH_CONTROL_BLER_H

#include "bench/bler.h"
#include "bench/control_errors.h"

struct bb_control_sweep {
    enum bb_channel_id channel; /* BB_PUCCH, BB_PRACH, or BB_PUSCH for its UCI */
    double tolerance_ns;        /* of a preamble's delay; with 0 it is set to the standard's */
    /* To these a trial is a block. An error that cannot happen has no points. */
    struct bb_curve curves[BB_CONTROL_ERRORS];
};

/* Whether the cell has such PDUs in its configuration. */
bool bb_cell_has_control(const struct bb_cell_config *config, enum bb_channel_id channel);

/* Takes its SNRs and its air from `sweep`, whose `blocks` count PDUs, and fills in that test's `config`. A point ends
 * early when every rate with a limit has had the test's `errors`. */
bool bb_control_sweep_run(struct bb_control_sweep *control, struct bb_sweep *sweep, struct bb_chosen_cell *chosen,
                          struct bb_error *error);

#endif
