/* `deprecode`: the inverse DFT and the LLRs of users with transform precoding; see kernels/pusch/deprecode.h. */
#include "kernels/pusch/cpu/deprecode_lanes.h"
#include "kernels/sic/sic.h"

void bb_deprecode_plain(const struct bb_cpu *cpu, const struct bb_work *work, int user)
{
    deprecode(cpu, work, user);
}

void bb_cpu_deprecode(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int u = range.first; u < range.first + range.count; u++)
        if (bb_is_deprecoded(work->plan, u))
            cpu->loops->deprecode(cpu, work, u);
}
