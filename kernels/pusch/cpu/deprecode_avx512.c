#include "kernels/pusch/cpu/deprecode_lanes.h"

void bb_deprecode_avx512(const struct bb_cpu *cpu, const struct bb_work *work, int user)
{
    deprecode(cpu, work, user);
}
