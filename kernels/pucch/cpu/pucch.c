#include "kernels/pucch/cpu/lanes.h"
#include "kernels/pucch/cpu/stages.h"
#include "kernels/pucch/receive.h"

void bb_receive_pucch_plain(const struct bb_work *work, int index, void *scratch)
{
    receive(work, index, false, scratch);
}

_Static_assert(BB_UCI_SCRATCH_BYTES + (3 * BB_MAX_ANTENNAS + 4 * BB_SYMBOLS * BB_PUCCH_MAX_PRBS) * ROW_BYTES +
                       sizeof(struct bb_complex) * 2 * BB_MAX_ANTENNAS * (BB_PUCCH_MAX_PRBS + 3) * GROUPS <=
                   BB_CPU_SCRATCH_BYTES,
               "any layout fits");

void bb_cpu_pucch(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int i = range.first; i < range.first + range.count; i++)
        cpu->loops->receive_pucch(work, i, cpu->scratch);
}
