#include "kernels/sic/cpu/cancel_lanes.h"

void bb_cancel_prb_avx2(const struct bb_cpu *cpu, const struct bb_work *work, int prb)
{
    cancel(cpu, work, prb);
}
