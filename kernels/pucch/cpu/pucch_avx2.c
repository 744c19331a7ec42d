#include "kernels/pucch/cpu/lanes.h"
#include "kernels/pucch/cpu/stages.h"
#include "kernels/pucch/receive.h"

void bb_receive_pucch_avx2(const struct bb_work *work, int index, void *scratch)
{
    receive(work, index, false, scratch);
}
