#include "kernels/common/cuda/stage.cuh"
#include "kernels/pucch/buffers.h"

BB_KERNEL void pucch(const bb_work &work, int first)
{
    bb_pucch_reception_in(work.pucch_results, &bb_plan_pucchs(work.plan)[first + blockIdx.x])->detected = false;
}

static constexpr auto KERNEL = bb_kernel_of<pucch, BB_WARP>;

static auto call(const bb_cuda_item *item)
{
    return KERNEL(item->range.count, 1, 0, item->range.first);
}

static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(KERNEL, BB_WARP, 0, 1, needs, error);
}

const bb_cuda_stage bb_cuda_pucch_stage = {prepare, bb_launch_batch<call>};
const bb_cuda_stage bb_cuda_unpack_pucch_stage = {prepare, bb_launch_batch<call>};
