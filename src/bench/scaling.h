/* `bbpool bench scaling`: how time and memory grow with the antennas, against the operations. One thread. */
#ifndef BB_BENCH_SCALING_H
#define BB_BENCH_SCALING_H

#include "bench/timing.h"

/* Prints a table, or a line of JSON for each direction and size. */
bool bb_bench_scaling(const struct bb_pool_config *pool, const struct bb_timing_options *options, bool as_json,
                      struct bb_error *error);

#endif
