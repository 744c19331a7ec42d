/* `unpack`: a warp has a run of PRBs of one antenna and symbol, and waits for no other. */
#include "kernels/ofdm/cuda/packed.cuh"
#include "slot/used_prbs.h"

enum { WARPS = 4, THREADS = WARPS * BB_WARP, RUN_PRBS = BB_WARP };

/* From the first of a run's PRBs that is in use to the last. */
BB_DEVICE bb_span used_part(const bb_plan *plan, bb_range run)
{
    int first = run.first + run.count, end = run.first;
    for (int i = 0; i < plan->used_count; i++) {
        bb_extent part = bb_used_within(plan->used[i], run);
        first = part.symbols ? bb_min(first, part.prb_start) : first;
        end = part.symbols ? bb_max(end, part.prb_start + part.prbs) : end;
    }
    return plan->used_count ? bb_span_of(first, end) : bb_span_of(end, first);
}

BB_KERNEL void unpack(const bb_work &work, bb_range range)
{
    __shared__ bb_packed_shared<RUN_PRBS> shared[WARPS];
    const bb_cell *cell = &work.cell;
    /* Symbols count fastest, so that a block's warps write next to each other in the grid. */
    int warp = bb_thread() / BB_WARP, row = (int)blockIdx.y * WARPS + warp;
    int antenna = row / range.symbols, symbol = range.symbol_start + row % range.symbols;
    if (antenna >= cell->antennas)
        return;
    bb_span used = used_part(work.plan, bb_range_within({range.first, range.count, symbol, 1},
                                                        range.first + (int)blockIdx.x * RUN_PRBS, RUN_PRBS));
    int first = used.first, prbs = bb_span_length(used);
    if (!prbs)
        return;
    int prb_bytes = (int)bb_cell_prb_bytes(cell);
    const uint8_t *run = (const uint8_t *)work.samples + bb_cell_prb_offset(cell, symbol, antenna, first);
    uint8_t *staging = bb_packed_staging(&shared[warp], run);
    bb_packed_copy<RUN_PRBS>(staging, run, prbs * prb_bytes);
    __syncwarp();

    bb_prb_format format = bb_prb_format_of(cell);
#pragma unroll 2
    for (int i = bb_thread() % BB_WARP; i < prbs * BB_PRB_PAIRS; i += BB_WARP) {
        int prb = i / BB_PRB_PAIRS, k = 2 * (i % BB_PRB_PAIRS);
        const uint8_t *in = staging + prb * prb_bytes;
        bb_complex pair[] = {bb_prb_element(format, in, k), bb_prb_element(format, in, k + 1)};
        bb_remove_phase(&work, symbol, pair);
        *(float4 *)(work.grid + bb_grid_index(cell->antennas, first + prb, antenna, symbol) + k) =
            make_float4(pair[0].re, pair[0].im, pair[1].re, pair[1].im);
    }
}

static constexpr auto KERNEL = bb_kernel_of<unpack, THREADS>;

static auto call(const bb_cuda_item *item)
{
    dim3 grid(bb_ceil_div(item->range.count, RUN_PRBS),
              bb_ceil_div(item->work->cell.antennas * item->range.symbols, WARPS));
    return KERNEL(grid, THREADS, 0, item->range);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(KERNEL, THREADS, 0, (float)(WARPS * bb_min(RUN_PRBS, cell->prbs)) / (float)cell->antennas,
                             needs, error);
}

const bb_cuda_stage bb_cuda_unpack_stage = {prepare, bb_launch_batch<call>};
