/* `cancel`: a block of threads takes one PRB after another, with a thread for each element. The arrays of a PRB can be
 * far larger than shared memory, so each block has its own in the stage's scratch. There are few blocks, which bounds
 * that and leaves most of the GPU to other slots. */
#include "kernels/pusch/cuda/channel.cuh"
#include "kernels/pusch/cuda/llr_writer.cuh"

#define BB_STEP BB_DEVICE

enum { THREADS = 192, MOST_BLOCKS = 48, WIDTH = 1, OWN = BB_PRB_ELEMENTS };

using bb_values = bb_complex;

BB_STEP int team_rank()
{
    return bb_thread();
}

BB_STEP int team_size()
{
    return THREADS;
}

BB_STEP void team_wait()
{
    __syncthreads();
}

BB_STEP int own_offset(int element)
{
    return element;
}

BB_STEP bb_values operator+(bb_values a, bb_values b)
{
    return bb_cadd(a, b);
}

BB_STEP bb_values operator-(bb_values a, bb_values b)
{
    return bb_csub(a, b);
}

BB_STEP bb_values operator*(bb_values a, bb_values b)
{
    return {a.re * b.re, a.im * b.im};
}

BB_STEP bb_values operator/(bb_values a, bb_values b)
{
    return {a.re / b.re, a.im / b.im};
}

BB_STEP bb_values load(const bb_complex *from)
{
    return *from;
}

BB_STEP void store(bb_complex *to, bb_values value)
{
    *to = value;
}

BB_STEP bb_values splat(float value)
{
    return {value, value};
}

BB_STEP bb_values splat_complex(bb_complex value)
{
    return value;
}

BB_STEP bb_values swap_parts(bb_values a)
{
    return {a.im, a.re};
}

BB_STEP bb_values real_parts(bb_values a)
{
    return splat(a.re);
}

BB_STEP bb_values imaginary_parts(bb_values a)
{
    return splat(a.im);
}

BB_STEP bb_values multiply_add(bb_values a, bb_values b, bb_values sum)
{
    return {fmaf(a.re, b.re, sum.re), fmaf(a.im, b.im, sum.im)};
}

BB_STEP bb_values larger(bb_values a, bb_values b)
{
    return {fmaxf(a.re, b.re), fmaxf(a.im, b.im)};
}

BB_STEP bb_values smaller(bb_values a, bb_values b)
{
    return {fminf(a.re, b.re), fminf(a.im, b.im)};
}

BB_STEP bb_values ones_where(unsigned bits)
{
    return splat((float)(bits & 1));
}

BB_STEP bb_complex add_values(bb_values a)
{
    return a;
}

#include "kernels/sic/cancel.h"

BB_DEVICE void demap_prb(const bb_work &work, const bb_cancel &c)
{
    int symbol = bb_thread() / BB_SUBCARRIERS;
#pragma unroll 1
    for (int i = 0; symbol < BB_SYMBOLS && i < c.unknown_in[symbol].count; i++) {
        int layer = c.unknown_in[symbol].layers[i], at = layer * BB_PRB_ELEMENTS + bb_thread();
        if (symbols_to_demap(&work, &c, layer) >> symbol & 1)
            bb_write_llrs(&work, bb_llr_writer_round_ptrs(&work, c.region, layer, c.prb, symbol, {1, 0}),
                          bb_thread() % BB_SUBCARRIERS, c.at.means[at], c.at.variances[at]);
    }
}

BB_KERNEL void cancel(const bb_work &work, bb_range range, bb_channel_shape shape, bb_complex *scratch, int each)
{
    __shared__ bb_cancel state;
    int streams = bb_cell_streams(&work.cell);
#pragma unroll 1
    for (int prb = range.first + (int)blockIdx.x; prb < range.first + range.count; prb += MOST_BLOCKS) {
        const bb_region *region = bb_work_region(&work, prb);
        if (!region || !bb_sic_wanted_symbols(bb_sic_of(work.plan), region))
            continue;
        cancel_prb(&work, &state, prb, {shape.layers * streams, streams, 1, bb_channel_stride(&work.cell), prb, false},
                   scratch + (size_t)blockIdx.x * each);
        demap_prb(work, state);
        __syncthreads();
    }
}

static constexpr auto KERNEL = bb_kernel_of<cancel, THREADS, 1>;

static int values_for_block(const bb_cell *cell)
{
    bb_cancel_arrays arrays;
    return (int)bb_cancel_place(cell->max_layers, bb_cell_streams(cell), OWN, nullptr, &arrays);
}

/* The scratch serves one launch at a time, so a slot has one instruction of this stage on a GPU, and it is not cut. */
static auto call(const bb_cuda_item *item)
{
    auto one = KERNEL(bb_min(item->range.count, MOST_BLOCKS), THREADS, 0, item->range, bb_channel_shape_of(item),
                      (bb_complex *)item->scratch, values_for_block(&item->work->cell));
    one.exact_threads = true;
    return one;
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    needs->scratch_bytes = (size_t)bb_min(cell->prbs, MOST_BLOCKS) * values_for_block(cell) * sizeof(bb_complex);
    return bb_prepare_kernel(KERNEL, THREADS, 0, (float)bb_ceil_div(cell->prbs, MOST_BLOCKS), needs, error);
}

const bb_cuda_stage bb_cuda_cancel_stage = {prepare, bb_launch_batch<call>};
