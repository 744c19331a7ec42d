/* `separate`: weights from soundings; see kernels/common/separate.h. They are kept at the region's first PRB: in the
 * uplink as [layer][antenna], and in the downlink as [antenna][max_layers]. Any thread. */
#ifndef BB_KERNELS_CPU_SEPARATE_H
#define BB_KERNELS_CPU_SEPARATE_H

#include "kernels/cpu/cpu.h"

/* The range is of PRBs, and takes in the regions that begin there. */
void bb_cpu_separate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

#endif
