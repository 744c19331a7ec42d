/* `ssb`: a block for each PRB and few antennas, and a thread for each element. */
#include "kernels/ssb/ssb.h"

#include "kernels/common/cuda/control_row.cuh"

enum { MAX_THREADS = 192 };
static_assert(MAX_THREADS >= (int)BB_PRB_ELEMENTS, "a thread for each");

BB_KERNEL void ssb(const bb_work &work, bb_range range)
{
    int prb = range.first + (int)blockIdx.x, nth = bb_thread() / BB_SUBCARRIERS, k = bb_thread() % BB_SUBCARRIERS;
    for (int i = 0; nth < range.symbols && i < work.plan->lists[BB_SSB].count; i++) {
        const bb_planned_ssb *own = &bb_plan_ssbs(work.plan)[i];
        int symbol = range.symbol_start + nth;
        if (bb_control_within(&own->control, {prb, 1, symbol, 1}).symbols && bb_ssb_subcarriers(own, prb) >> k & 1)
            bb_send_element(work, &own->control, prb, symbol, k, bb_ssb_element(own, prb, symbol, k));
    }
}

static constexpr auto KERNEL = bb_kernel_of<ssb, MAX_THREADS>;

static auto call(const bb_cuda_item *item)
{
    return KERNEL(dim3(item->range.count, bb_control_rows(item)), bb_whole_warps(item->range.symbols * BB_SUBCARRIERS),
                  0, item->range);
}

static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(KERNEL, MAX_THREADS, 0, BB_SYMBOLS, needs, error);
}

const bb_cuda_stage bb_cuda_ssb_stage = {prepare, bb_launch_batch<call>};
