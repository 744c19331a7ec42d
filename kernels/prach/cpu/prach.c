#define LANES 4

#include "kernels/prach/cpu/demodulate_lanes.h"
#include "kernels/prach/cpu/detect_lanes.h"
#include "kernels/prach/cpu/stages.h"
#include "kernels/prach/unpack.h"

const struct bb_prach_loops bb_prach_plain = {demodulate, detect};

static void unpack(const struct bb_work *work, const struct bb_planned_prach *own, struct bb_range antennas)
{
    for (int antenna = antennas.first; own->ends && antenna < antennas.first + antennas.count; antenna++)
        for (int segment = 0; segment < own->segments; segment++)
            for (int bin = 0; bin < own->half; bin++)
                bb_prach_unpack_bin(work, own, antenna, segment, bin);
}

void bb_cpu_prach_demodulate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int occasion = 0; occasion < work->plan->lists[BB_PRACH].count; occasion++)
        if (work->cell.split == BB_SPLIT_7_2)
            unpack(work, &bb_plan_prachs(work->plan)[occasion], range);
        else
            cpu->loops->prach->demodulate(work, occasion, range, cpu->scratch);
}

void bb_cpu_prach_detect(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int occasion = range.first; occasion < range.first + range.count; occasion++)
        if (bb_plan_prachs(work->plan)[occasion].ends)
            cpu->loops->prach->detect(work, occasion, cpu->scratch);
}
