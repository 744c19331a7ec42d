#define LANES 4

#include "kernels/prach/cpu/demodulate_lanes.h"
#include "kernels/prach/cpu/detect_lanes.h"
#include "kernels/prach/cpu/stages.h"

const struct bb_prach_loops bb_prach_plain = {demodulate, detect};

void bb_cpu_prach_demodulate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int occasion = 0; occasion < work->plan->lists[BB_PRACH].count; occasion++)
        cpu->loops->prach->demodulate(work, occasion, range, cpu->scratch);
}

void bb_cpu_prach_detect(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int occasion = range.first; occasion < range.first + range.count; occasion++)
        if (bb_plan_prachs(work->plan)[occasion].ends)
            cpu->loops->prach->detect(work, occasion, cpu->scratch);
}
