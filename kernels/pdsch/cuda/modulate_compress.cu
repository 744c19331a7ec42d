/* `modulate_compress`: a thread for each PRB of each stream and symbol. Neighbours have neighbouring PRBs, so a warp
 * reads a run of QAM indices and writes a run of samples. */
#include "kernels/pdsch/modulate_compress.h"

#include "kernels/common/cuda/stage.cuh"

enum { THREADS = 128, BIG_ENDIAN_ORDER = 0x0123 };

BB_KERNEL void modulate_compress(const bb_work &work, bb_range range)
{
    int tile = (int)blockIdx.x * THREADS + bb_thread(), symbol = range.symbol_start + (int)blockIdx.y;
    int stream = tile / range.count, prb = range.first + tile % range.count;
    if (stream >= work.cell.antennas)
        return;
    uint32_t words[BB_MODULATED_PRB_WORDS];
    bb_modulated_prb(&work, prb, stream, symbol, words);
    uint32_t *out = (uint32_t *)(work.samples + bb_cell_prb_offset(&work.cell, symbol, stream, prb));
#pragma unroll
    for (int i = 0; i < BB_MODULATED_PRB_WORDS; i++)
        out[i] = __byte_perm(words[i], 0, BIG_ENDIAN_ORDER);
    if (stream == 0)
        work.clips[symbol * work.cell.prbs + prb] = 0;
}

static constexpr auto KERNEL = bb_kernel_of<modulate_compress, THREADS, 4>;

static auto call(const bb_cuda_item *item)
{
    dim3 grid(bb_ceil_div(item->range.count * item->work->cell.antennas, THREADS), item->range.symbols);
    return KERNEL(grid, THREADS, 0, item->range);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(KERNEL, THREADS, 0, THREADS / (float)cell->antennas, needs, error);
}

const bb_cuda_stage bb_cuda_modulate_compress_stage = {prepare, bb_launch_batch<call>};
