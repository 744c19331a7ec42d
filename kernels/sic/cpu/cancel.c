#include "kernels/sic/cpu/cancel_lanes.h"

void bb_cancel_prb_plain(const struct bb_cpu *cpu, const struct bb_work *work, int prb)
{
    cancel(cpu, work, prb);
}

void bb_cpu_cancel(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        const struct bb_region *region = bb_work_region(work, prb);
        if (region && bb_sic_wanted_symbols(bb_sic_of(work->plan), region))
            cpu->loops->cancel_prb(cpu, work, prb);
    }
}
