#include "kernels/csi_rs/cpu/stages.h"

void bb_cpu_csi_rs(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    (void)cpu, (void)work, (void)range;
}
