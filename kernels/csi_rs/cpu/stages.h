/* `csi_rs`: see kernels/csi_rs/csi_rs.h. Any thread. */
#ifndef BB_KERNELS_CSI_RS_CPU_STAGES_H
#define BB_KERNELS_CSI_RS_CPU_STAGES_H

#include "kernels/common/cpu/cpu.h"

/* The range is of PRBs and symbols. What lies outside the slot's CSI-RS stays as it is. */
void bb_cpu_csi_rs(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

#endif
