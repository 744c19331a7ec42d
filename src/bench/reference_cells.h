/* The cells that `bbpool calibrate` fits a profile to. Each stage runs in several, of different shapes. One thread. */
#ifndef BB_BENCH_REFERENCE_CELLS_H
#define BB_BENCH_REFERENCE_CELLS_H

#include "bench/timed_cell.h"

enum {
    BB_REFERENCE_SHAPES = 31,
    BB_REFERENCE_CELLS = 102, /* most shapes are timed in several ways */
};

/* `flow` gets that of the slots to time. */
bool bb_reference_cell(int index, struct bb_cell_config *cell, enum bb_flow *flow, struct bb_error *error);

#endif
