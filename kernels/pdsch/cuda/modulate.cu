/* `modulate`: a block for each PRB and few streams, and a thread for each element. It writes every stream, with zeros
 * where nothing is sent. */
#include "kernels/common/cuda/stage.cuh"
#include "kernels/pdsch/resource_mapping.h"

enum { MAX_THREADS = 192, STREAMS = 8 };
static_assert(MAX_THREADS >= (int)BB_PRB_ELEMENTS && STREAMS <= (int)BB_SUBCARRIERS, "enough threads for either phase");

BB_KERNEL void modulate(const bb_work &work, bb_range range)
{
    __shared__ bb_prb_content contents[BB_SYMBOLS][STREAMS];
    int prb = range.first + (int)blockIdx.x, first = (int)blockIdx.y * STREAMS, streams = bb_cell_streams(&work.cell);
    if (bb_thread() < range.symbols * STREAMS)
        contents[bb_thread() / STREAMS][bb_thread() % STREAMS] =
            bb_prb_content_of(&work, prb, first + bb_thread() % STREAMS, range.symbol_start + bb_thread() / STREAMS);
    __syncthreads();
    if (bb_thread() >= range.symbols * BB_SUBCARRIERS)
        return;
    bb_complex values[STREAMS], *out = work.streams + bb_grid_index(streams, prb, first, range.symbol_start);
#pragma unroll
    for (int i = 0; i < STREAMS; i++)
        values[i] = bb_re_value(&work, &contents[bb_thread() / BB_SUBCARRIERS][i], bb_thread() % BB_SUBCARRIERS);
#pragma unroll
    for (int i = 0; i < STREAMS; i++)
        if (first + i < streams)
            out[i * BB_PRB_ELEMENTS + bb_thread()] = values[i];
}

/* For a slot in which users have matrices. The streams are antennas, and each sums all of the region's layers. */
BB_KERNEL void modulate_with_matrices(const bb_work &work, bb_range range)
{
    __shared__ bb_prb_content contents[BB_MAX_LAYERS][BB_SYMBOLS];
    __shared__ bb_complex weights[BB_MAX_LAYERS][STREAMS];
    int prb = range.first + (int)blockIdx.x, first = (int)blockIdx.y * STREAMS, antennas = work.cell.antennas;
    const bb_region *region = bb_work_region(&work, prb);
    int layers = region ? region->layers : 0;
#pragma unroll 1
    for (int i = bb_thread(); i < layers * range.symbols; i += bb_threads())
        contents[i % layers][i / layers] =
            bb_layer_content(&work, region, i % layers, prb, range.symbol_start + i / layers);
#pragma unroll 1
    for (int i = bb_thread(); i < layers * STREAMS; i += bb_threads()) {
        const bb_user *user = &work.plan->users[region->user[i / STREAMS]];
        weights[i / STREAMS][i % STREAMS] =
            bb_user_weight(user, bb_precoding_weights(work.plan, &user->precoding, prb), antennas,
                           region->user_layer[i / STREAMS], bb_min(first + i % STREAMS, antennas - 1));
    }
    __syncthreads();
    if (bb_thread() >= range.symbols * BB_SUBCARRIERS)
        return;
    bb_complex sums[STREAMS] = {}, *out = work.streams + bb_grid_index(antennas, prb, first, range.symbol_start);
#pragma unroll 2
    for (int layer = 0; layer < layers; layer++) {
        bb_complex value =
            bb_re_value(&work, &contents[layer][bb_thread() / BB_SUBCARRIERS], bb_thread() % BB_SUBCARRIERS);
#pragma unroll
        for (int i = 0; i < STREAMS; i++)
            sums[i] = bb_add_product(sums[i], value, weights[layer][i]);
    }
#pragma unroll
    for (int i = 0; i < STREAMS; i++)
        if (first + i < antennas)
            out[i * BB_PRB_ELEMENTS + bb_thread()] = sums[i];
}

static constexpr auto KERNEL = bb_kernel_of<modulate, MAX_THREADS>;
static constexpr auto WITH_MATRICES = bb_kernel_of<modulate_with_matrices, MAX_THREADS, 4>;

static auto call(const bb_cuda_item *item)
{
    dim3 grid(item->range.count, bb_ceil_div(bb_cell_streams(&item->work->cell), STREAMS));
    int threads = bb_whole_warps(item->range.symbols * BB_SUBCARRIERS);
    return (item->plan->precodes_users ? WITH_MATRICES : KERNEL)(grid, threads, 0, item->range);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    float tiles = BB_SYMBOLS / (float)bb_ceil_div(bb_cell_streams(cell), STREAMS);
    return (bb_cell_is_sounded(cell) || bb_prepare_kernel(WITH_MATRICES, MAX_THREADS, 0, tiles, needs, error)) &&
           bb_prepare_kernel(KERNEL, MAX_THREADS, 0, tiles, needs, error);
}

const bb_cuda_stage bb_cuda_modulate_stage = {prepare, bb_launch_batch<call>};
