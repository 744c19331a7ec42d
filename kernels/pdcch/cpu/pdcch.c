#include "kernels/pdcch/cpu/stages.h"

void bb_cpu_pdcch(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    (void)cpu, (void)work, (void)range;
}
