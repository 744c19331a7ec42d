#ifndef BB_KERNELS_PUCCH_CPU_STAGES_H
#define BB_KERNELS_PUCCH_CPU_STAGES_H

#include "kernels/common/cpu/cpu.h"

void bb_cpu_pucch(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

#endif
