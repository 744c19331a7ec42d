/* `pucch` and `unpack_pucch`: a block for each PUCCH, whose teams share the antennas. Up to four antennas it is one
 * warp. */
#include "kernels/pucch/cuda/lanes.cuh"
#include "kernels/pucch/receive.h"

BB_KERNEL void pucch(const bb_work &work, int first, bool packed)
{
    receive(&work, first + (int)blockIdx.x, packed, bb_dynamic_shared());
}

static constexpr auto KERNEL = bb_kernel_of<pucch, MAX_THREADS, 1>;

static int threads_for(const bb_cell *cell)
{
    return bb_min(bb_ceil_div(cell->antennas, 4) * BB_WARP, MAX_THREADS);
}

template <bool PACKED>
static auto call(const bb_cuda_item *item)
{
    const bb_cell *cell = &item->work->cell;
    int bytes = 0;
    for (int i = item->range.first; i < item->range.first + item->range.count; i++)
        bytes = bb_max(bytes, layout_of(cell->antennas, &bb_plan_pucchs(item->plan)[i]).end);
    auto own = KERNEL(item->range.count, threads_for(cell), (size_t)bytes, item->range.first, PACKED);
    own.exact_threads = true; /* the order of its sums depends on them */
    return own;
}

/* Of format 3, with two parts that share the coded bits evenly, or with one. */
static size_t shared_bytes(int antennas, int prbs, int bits, int parts)
{
    bb_planned_pucch planned = {};
    planned.pdu.format = 3;
    planned.pdu.prbs = prbs;
    planned.pdu.symbols = BB_SYMBOLS;
    for (int part = 0; part < parts; part++)
        planned.codes[part] = {bits, bb_pucch_coded_bits(&planned.pdu) / parts, 2};
    return (size_t)layout_of(antennas, &planned).end;
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    return bb_allow_shared(KERNEL, shared_bytes(BB_MAX_ANTENNAS, BB_PUCCH_MAX_PRBS, BB_MAX_UCI_BITS, BB_PUCCH_PARTS),
                           error) &&
           bb_prepare_kernel(KERNEL, threads_for(cell), shared_bytes(cell->antennas, 2, 40, 1), 1, needs, error);
}

const bb_cuda_stage bb_cuda_pucch_stage = {prepare, bb_launch_batch<call<false>>};
const bb_cuda_stage bb_cuda_unpack_pucch_stage = {prepare, bb_launch_batch<call<true>>};
