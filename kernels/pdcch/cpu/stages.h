/* `pdcch`: see kernels/pdcch/pdcch.h. Any thread. */
#ifndef BB_KERNELS_PDCCH_CPU_STAGES_H
#define BB_KERNELS_PDCCH_CPU_STAGES_H

#include "kernels/common/cpu/cpu.h"

/* The range is of PRBs and symbols. What lies outside the slot's PDCCHs stays as it is. */
void bb_cpu_pdcch(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

#endif
