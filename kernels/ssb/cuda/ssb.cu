/* `ssb`: a block for each PRB, and a thread for each element. */
#include "kernels/ssb/ssb.h"

#include "kernels/common/cuda/stage.cuh"

enum { MAX_THREADS = 192 };
static_assert(MAX_THREADS >= (int)BB_PRB_ELEMENTS, "a thread for each");

BB_KERNEL void ssb(const bb_work &work, bb_range range)
{
    int nth = bb_thread() / BB_SUBCARRIERS;
    for (int i = 0; nth < range.symbols && i < work.plan->lists[BB_SSB].count; i++)
        bb_ssb_map(&work, &bb_plan_ssbs(work.plan)[i], range.first + (int)blockIdx.x, range.symbol_start + nth,
                   bb_thread() % BB_SUBCARRIERS);
}

static constexpr auto KERNEL = bb_kernel_of<ssb, MAX_THREADS>;

static auto call(const bb_cuda_item *item)
{
    return KERNEL(item->range.count, bb_whole_warps(item->range.symbols * BB_SUBCARRIERS), 0, item->range);
}

static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(KERNEL, MAX_THREADS, 0, BB_SYMBOLS, needs, error);
}

const bb_cuda_stage bb_cuda_ssb_stage = {prepare, bb_launch_batch<call>};
