/* The measurement behind `bbpool bench dispatch`. One thread. */
#ifndef BB_BENCH_DISPATCH_H
#define BB_BENCH_DISPATCH_H

#include "config/config.h"

enum { BB_DISPATCH_DEVICES = 8, BB_DISPATCH_CELLS = 32 };

/* The median time that the instruction unit and the scheduler take for each instruction, with `depth` slots of every
 * cell in flight at all times. The devices only say that they have finished, and each completion gets its own pass. */
bool bb_time_dispatch(const struct bb_cell_config *cell, const struct bb_tuning *tuning, int depth, double seconds,
                      double *us, struct bb_error *error);

#endif
