/* `ifft`: gives the carrier's phase term, transforms, and makes 16-bit samples with their cyclic prefix. There is a
 * kernel before cuFFT and one after; or our own kernel does it all, with a block for each transform. */
#include "kernels/ofdm/cuda/transform.cuh"
#include "kernels/ofdm/level.h"
#include "kernels/ssb/cuda/waveform.cuh"

enum { THREADS = 128, PAIRS_PER_THREAD = 4, BINS_PER_BLOCK = 2 * PAIRS_PER_THREAD * THREADS };
enum { ROW_THREADS = 256, AHEAD = 6 };

/* Two bins at a time: a PRB, and half the carrier, are both an even number of them. */
BB_KERNEL void gather(const bb_work &work, bb_range range, int first, bb_complex *scratch)
{
    const bb_cell *cell = &work.cell;
    bb_transform at = bb_transform_at(range, first + (int)blockIdx.y);
    bb_complex phasor = work.plan->phase_compensation[at.symbol], *bins = scratch + blockIdx.y * cell->fft_size;
    int width = cell->prbs * BB_SUBCARRIERS, start = (int)blockIdx.x * BINS_PER_BLOCK + 2 * bb_thread();
    float4 pairs[PAIRS_PER_THREAD];
#pragma unroll
    for (int i = 0; i < PAIRS_PER_THREAD; i++) {
        int k = bb_subcarrier_of_bin(cell, start + 2 * i * THREADS);
        pairs[i] = k < width ? __ldg((const float4 *)bb_grid_element(&work, at, k)) : make_float4(0, 0, 0, 0);
    }
#pragma unroll
    for (int i = 0; i < PAIRS_PER_THREAD; i++) {
        int bin = start + 2 * i * THREADS;
        bb_complex a = bb_conj_mul(phasor, bb_cmake(pairs[i].x, pairs[i].y));
        bb_complex b = bb_conj_mul(phasor, bb_cmake(pairs[i].z, pairs[i].w));
        if (bin < cell->fft_size)
            *(float4 *)(bins + bin) = make_float4(a.re, a.im, b.re, b.im);
    }
}

/* What is not a number gives 0. */
BB_DEVICE int16_t saturate(float value)
{
    return (int16_t)bb_clamp(__float2int_rn(value), INT16_MIN, INT16_MAX);
}

/* A block has a whole row, so that its count need not be cleared first. */
BB_DEVICE void store_clips(const bb_work *work, bb_transform at, int clips)
{
    __shared__ uint32_t total;
    if (bb_thread() == 0)
        total = 0;
    __syncthreads();
    if (clips)
        atomicAdd(&total, (uint32_t)clips);
    __syncthreads();
    if (bb_thread() == 0)
        work->clips[at.symbol * work->cell.antennas + at.antenna] = total;
}

/* The inverse is the conjugate of the conjugates' transform. */
BB_KERNEL void ifft(const bb_work &work, bb_range range, float gain)
{
    const bb_cell *cell = &work.cell;
    bb_transform at = bb_transform_at(range, (int)blockIdx.x);
    bb_complex values[BB_RADIX], phasor = work.plan->phase_compensation[at.symbol];
#pragma unroll
    for (int i = 0; i < BB_RADIX; i++) {
        int k = bb_subcarrier_of_bin(cell, bb_thread() + i * bb_threads());
        values[i] =
            k < cell->prbs * BB_SUBCARRIERS ? bb_conj_mul(*bb_grid_element(&work, at, k), phasor) : bb_cmake(0, 0);
    }
    bb_stockham(values);
    int prefix = work.plan->prefix[at.symbol], clips = 0;
    short2 *body = (short2 *)(work.samples + bb_cell_row_offset(cell, at.symbol, at.antenna)) + prefix;
#pragma unroll
    for (int i = 0; i < BB_RADIX; i++) {
        int n = bb_thread() + i * bb_threads();
        bool twice = n >= cell->fft_size - prefix;
        short2 sample = make_short2(saturate(values[i].re * gain), saturate(-values[i].im * gain));
        body[n] = sample;
        if (twice)
            body[n - cell->fft_size] = sample;
        clips += (bb_is_clipped(sample.x) + bb_is_clipped(sample.y)) << twice;
    }
    store_clips(&work, at, clips);
}

BB_KERNEL void narrow(const bb_work &work, bb_range range, int first, float gain, const bb_complex *scratch)
{
    const bb_cell *cell = &work.cell;
    bb_transform at = bb_transform_at(range, first + (int)blockIdx.x);
    const float2 *body = (const float2 *)(scratch + blockIdx.x * cell->fft_size);
    short2 *row = (short2 *)(work.samples + bb_cell_row_offset(cell, at.symbol, at.antenna));
    int prefix = work.plan->prefix[at.symbol], length = prefix + cell->fft_size, clips = 0;
    for (int start = bb_thread(); start < length; start += AHEAD * ROW_THREADS) {
        float2 values[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            int n = bb_min(start + i * ROW_THREADS, length - 1) - prefix;
            values[i] = __ldg(body + n + (n < 0 ? cell->fft_size : 0));
        }
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            short2 sample = make_short2(saturate(values[i].x * gain), saturate(values[i].y * gain));
            if (start + i * ROW_THREADS < length) {
                row[start + i * ROW_THREADS] = sample;
                clips += bb_is_clipped(sample.x) + bb_is_clipped(sample.y);
            }
        }
    }
    store_clips(&work, at, clips);
}

BB_KERNEL void add_ssbs(const bb_work &work, bb_range range, float gain)
{
    __shared__ bb_complex values[2][BB_SSB_SUBCARRIERS];
    bb_transform at = bb_transform_at(range, (int)blockIdx.x);
    short2 *row = (short2 *)(work.samples + bb_cell_row_offset(&work.cell, at.symbol, at.antenna));
    for (int i = 0; i < work.plan->lists[BB_SSB].count; i++) {
        const bb_planned_ssb *ssb = &bb_plan_ssbs(work.plan)[i];
        bb_complex weight = bb_ssb_antenna_weight(work.plan, ssb, at.antenna);
        if (!(bb_ssb_waveform_symbols(ssb) >> at.symbol & 1) || !(bb_cpower(weight) > 0))
            continue;
        bb_fetch_ssb_halves(ssb, at.symbol, bb_cscale(weight, gain), values);
        int clips = 0;
        for (int n = bb_thread(); n < work.plan->prefix[at.symbol] + work.cell.fft_size; n += ROW_THREADS) {
            bb_complex sum = bb_cadd(bb_cmake(row[n].x, row[n].y), bb_ssb_sample(work, ssb, at.symbol, values, n));
            row[n] = make_short2(saturate(sum.re), saturate(sum.im));
            clips += bb_is_clipped(row[n].x) + bb_is_clipped(row[n].y);
        }
        store_clips(&work, at, clips);
    }
}

static constexpr auto ADD_SSBS = bb_kernel_of<add_ssbs, ROW_THREADS>;
static constexpr auto IFFT = bb_kernel_of<ifft, BB_STOCKHAM_THREADS>;
static constexpr auto GATHER = bb_kernel_of<gather, THREADS>;
static constexpr auto NARROW = bb_kernel_of<narrow, ROW_THREADS>;

static auto call(const bb_cuda_item *item)
{
    return bb_stockham_call(IFFT, item, bb_downlink_gain(&item->work->cell));
}

static auto call_gather(const bb_cuda_item *item, bb_chunk chunk)
{
    dim3 grid(bb_ceil_div(item->work->cell.fft_size, BINS_PER_BLOCK), chunk.count);
    return GATHER(grid, THREADS, 0, item->range, chunk.first, chunk.scratch);
}

static auto call_narrow(const bb_cuda_item *item, bb_chunk chunk)
{
    return NARROW(chunk.count, ROW_THREADS, 0, item->range, chunk.first, bb_downlink_gain(&item->work->cell),
                  chunk.scratch);
}

static auto call_add_ssbs(const bb_cuda_item *item)
{
    int rows = bb_ssb_waveforms(item->plan, item->range) ? item->range.count * item->range.symbols : 0;
    return ADD_SSBS(rows, ROW_THREADS, 0, item->range, rows ? bb_downlink_gain(&item->work->cell) : 0);
}

static bool launch(const bb_cuda_batch *batch, bb_error *error)
{
    return bb_launch_transforms<call, call_gather, CUFFT_INVERSE, call_narrow>(batch, error) &&
           bb_launch_batch<call_add_ssbs>(batch, error);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(ADD_SSBS, ROW_THREADS, 0, 1, needs, error) &&
           bb_stockham_prepare(IFFT, cell, needs, error) &&
           bb_prepare_kernel(NARROW, ROW_THREADS, 0, 1, needs, error) &&
           bb_prepare_kernel(GATHER, THREADS, 0, 1 / (float)bb_ceil_div(cell->fft_size, BINS_PER_BLOCK), needs, error);
}

const bb_cuda_stage bb_cuda_ifft_stage = {prepare, launch};
