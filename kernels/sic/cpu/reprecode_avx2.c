#include "kernels/sic/cpu/reprecode_lanes.h"

void bb_reprecode_avx2(const struct bb_work *work, int user, void *scratch)
{
    reprecode(work, user, scratch);
}
