#include "kernels/pucch/buffers.h"
#include "kernels/pucch/cpu/stages.h"

void bb_cpu_pucch(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    (void)cpu;
    for (int i = range.first; i < range.first + range.count; i++)
        bb_pucch_reception_in(work->pucch_results, &bb_plan_pucchs(work->plan)[i])->detected = false;
}
