#include "kernels/prach/cpu/stages.h"

void bb_cpu_prach_demodulate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    (void)cpu, (void)work, (void)range;
}
