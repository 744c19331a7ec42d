/* `locate`: the interferers on each PRB; see kernels/common/locate.h. Any thread. */
#ifndef BB_KERNELS_CPU_LOCATE_H
#define BB_KERNELS_CPU_LOCATE_H

#include "kernels/cpu/cpu.h"

/* The range is of PRBs. */
void bb_cpu_locate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

#endif
