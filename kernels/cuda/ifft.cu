/* `ifft`: gives the carrier's phase term, transforms with cuFFT in the lane's scratch, and makes 16-bit samples with
 * their cyclic prefix. */
#include "kernels/common/level.h"
#include "kernels/cuda/transform.cuh"

enum { THREADS = 128, PAIRS_PER_THREAD = 4, BINS_PER_BLOCK = 2 * PAIRS_PER_THREAD * THREADS };
enum { ROW_THREADS = 256, AHEAD = 6 };

/* Two bins at a time: a PRB, and half the carrier, are both an even number of them. */
static __global__ void __launch_bounds__(THREADS) gather(bb_work work, bb_range range, int first, bb_complex *scratch)
{
    const bb_cell *cell = &work.cell;
    bb_transform at = bb_transform_at(range, first + (int)blockIdx.y);
    bb_complex turn = work.plan->turn[at.symbol], *bins = scratch + blockIdx.y * cell->fft_size;
    int width = cell->prbs * BB_SUBCARRIERS, start = (int)blockIdx.x * BINS_PER_BLOCK + 2 * bb_thread();
    float4 pairs[PAIRS_PER_THREAD];
#pragma unroll
    for (int i = 0; i < PAIRS_PER_THREAD; i++) {
        int k = start + 2 * i * THREADS + width / 2;
        k -= k >= cell->fft_size ? cell->fft_size : 0;
        size_t index = bb_grid_index(cell->antennas, k / BB_SUBCARRIERS, at.antenna, at.symbol) + k % BB_SUBCARRIERS;
        pairs[i] = k < width ? __ldg((const float4 *)(work.grid + index)) : make_float4(0, 0, 0, 0);
    }
#pragma unroll
    for (int i = 0; i < PAIRS_PER_THREAD; i++) {
        int bin = start + 2 * i * THREADS;
        bb_complex a = bb_cdot(turn, bb_cmake(pairs[i].x, pairs[i].y));
        bb_complex b = bb_cdot(turn, bb_cmake(pairs[i].z, pairs[i].w));
        if (bin < cell->fft_size)
            *(float4 *)(bins + bin) = make_float4(a.re, a.im, b.re, b.im);
    }
}

/* What is not a number gives 0. */
BB_DEVICE int16_t saturate(float value)
{
    return (int16_t)bb_clamp(__float2int_rn(value), INT16_MIN, INT16_MAX);
}

/* A block has a whole row, so that its count of clips need not be cleared first. */
static __global__ void __launch_bounds__(ROW_THREADS)
    narrow(bb_work work, bb_range range, int first, float gain, const bb_complex *scratch)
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
    __shared__ uint32_t total;
    if (bb_thread() == 0)
        total = 0;
    __syncthreads();
    if (clips)
        atomicAdd(&total, (uint32_t)clips);
    __syncthreads();
    if (bb_thread() == 0)
        work.clips[at.symbol * cell->antennas + at.antenna] = total;
}

bool bb_cuda_ifft(const bb_cuda_job *job, bb_error *error)
{
    const bb_cell *cell = &job->work->cell;
    int total = job->range.count * job->range.symbols, chunk = bb_cuda_fft_chunk(cell);
    for (int first = 0; first < total; first += chunk) {
        int count = bb_min(chunk, total - first);
        dim3 in(bb_ceil_div(cell->fft_size, BINS_PER_BLOCK), count);
        if (!BB_LAUNCH(job, error, gather, in, THREADS, 0, *job->work, job->range, first, job->lane->scratch) ||
            !bb_transform_scratch(job, count, CUFFT_INVERSE, error) ||
            !BB_LAUNCH(job, error, narrow, count, ROW_THREADS, 0, *job->work, job->range, first, bb_downlink_gain(cell),
                       job->lane->scratch))
            return false;
    }
    return true;
}

bool bb_cuda_ifft_prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    needs->scratch_bytes = bb_transform_scratch_bytes(cell);
    return bb_occupy(narrow, ROW_THREADS, 0, 1, needs, error) &&
           bb_occupy(gather, THREADS, 0, 1 / (float)bb_ceil_div(cell->fft_size, BINS_PER_BLOCK), needs, error);
}
