/* What a kernel costs, by textbook counts. Pure functions. */
#ifndef BB_INSTR_WORK_H
#define BB_INSTR_WORK_H

#include "instr/instr.h"

/* These read the instruction's type, range and tiles. */
float bb_kernel_work(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_instr *instr);
float bb_kernel_bytes(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_instr *instr);

#endif
