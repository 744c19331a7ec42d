#include "kernels/sic/cpu/reprecode_lanes.h"

void bb_reprecode_plain(const struct bb_work *work, int user, void *scratch)
{
    reprecode(work, user, scratch);
}

void bb_cpu_reprecode(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int u = range.first; u < range.first + range.count; u++)
        if (bb_reprecoded_symbols(work->plan, u))
            cpu->loops->reprecode(work, u, cpu->scratch);
}
