/* The PUCCH's stage on a CPU. */
#ifndef BB_KERNELS_PUCCH_CPU_STAGES_H
#define BB_KERNELS_PUCCH_CPU_STAGES_H

#include "kernels/common/cpu/cpu.h"

/* The range is of the plan's PUCCHs. */
void bb_cpu_pucch(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

/* One of them, from the grid to its result. */
void bb_receive_pucch_plain(const struct bb_work *work, int index, void *scratch);
void bb_receive_pucch_avx2(const struct bb_work *work, int index, void *scratch);
void bb_receive_pucch_avx512(const struct bb_work *work, int index, void *scratch);

#endif
