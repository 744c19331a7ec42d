/* `fft`: drops the cyclic prefix, transforms with cuFFT in the lane's scratch, and undoes the carrier's phase term. */
#include "kernels/cuda/transform.cuh"

enum { THREADS = 128, SAMPLES_PER_THREAD = 8, SAMPLES_PER_BLOCK = SAMPLES_PER_THREAD * THREADS };

/* A prefix may be an odd number of samples, so no load can be wider than one. All loads go before the first store,
 * which they would otherwise wait for. The window's early samples take the place of the body's last. */
template <class Sample>
BB_DEVICE void convert(const Sample *in, int size, int advance, bb_complex *out)
{
    int first = (int)blockIdx.x * SAMPLES_PER_BLOCK + bb_thread();
    Sample samples[SAMPLES_PER_THREAD];
#pragma unroll
    for (int i = 0; i < SAMPLES_PER_THREAD; i++) {
        int n = bb_min(first + i * THREADS, size - 1);
        samples[i] = __ldg(in + (n < size - advance ? n : n - size));
    }
#pragma unroll
    for (int i = 0; i < SAMPLES_PER_THREAD; i++)
        if (first + i * THREADS < size)
            out[first + i * THREADS] = bb_cmake(samples[i].x, samples[i].y);
}

static __global__ void __launch_bounds__(THREADS) widen(bb_work work, bb_range range, int first, bb_complex *scratch)
{
    const bb_cell *cell = &work.cell;
    bb_transform at = bb_transform_at(range, first + (int)blockIdx.y);
    const char *body = work.samples + bb_cell_row_offset(cell, at.symbol, at.antenna) +
                       work.plan->prefix[at.symbol] * bb_cell_sample_bytes(cell);
    bb_complex *out = scratch + blockIdx.y * cell->fft_size;
    if (cell->sample_format == BB_SAMPLES_CI16)
        convert((const short2 *)body, cell->fft_size, work.plan->advance, out);
    else
        convert((const float2 *)body, cell->fft_size, work.plan->advance, out);
}

/* Two subcarriers at a time: a PRB, and half the carrier, are both an even number of them. */
static __global__ void __launch_bounds__(THREADS)
    scatter(bb_work work, bb_range range, int first, const bb_complex *scratch)
{
    const bb_cell *cell = &work.cell;
    bb_transform at = bb_transform_at(range, first + (int)blockIdx.y);
    const bb_complex *bins = scratch + blockIdx.y * cell->fft_size;
    bb_complex turn = work.plan->turn[at.symbol];
    int width = cell->prbs * BB_SUBCARRIERS, start = (int)blockIdx.x * SAMPLES_PER_BLOCK + 2 * bb_thread();
    float4 pairs[SAMPLES_PER_THREAD / 2];
#pragma unroll
    for (int i = 0; i < SAMPLES_PER_THREAD / 2; i++) {
        int bin = bb_min(start + 2 * i * THREADS, width - 2) - width / 2;
        pairs[i] = __ldg((const float4 *)(bins + bin + (bin < 0 ? cell->fft_size : 0)));
    }
#pragma unroll
    for (int i = 0; i < SAMPLES_PER_THREAD / 2; i++) {
        int k = start + 2 * i * THREADS;
        bb_complex a = bb_cmul(turn, bb_cmake(pairs[i].x, pairs[i].y));
        bb_complex b = bb_cmul(turn, bb_cmake(pairs[i].z, pairs[i].w));
        size_t row = bb_grid_index(cell->antennas, k / BB_SUBCARRIERS, at.antenna, at.symbol);
        if (k < width)
            *(float4 *)(work.grid + row + k % BB_SUBCARRIERS) = make_float4(a.re, a.im, b.re, b.im);
    }
}

bool bb_cuda_fft(const bb_cuda_job *job, bb_error *error)
{
    const bb_cell *cell = &job->work->cell;
    int total = job->range.count * job->range.symbols, chunk = bb_cuda_fft_chunk(cell);
    for (int first = 0; first < total; first += chunk) {
        int count = bb_min(chunk, total - first);
        dim3 in(bb_ceil_div(cell->fft_size, SAMPLES_PER_BLOCK), count);
        dim3 out(bb_ceil_div(cell->prbs * BB_SUBCARRIERS, SAMPLES_PER_BLOCK), count);
        if (!BB_LAUNCH(job, error, widen, in, THREADS, 0, *job->work, job->range, first, job->lane->scratch) ||
            !bb_transform_scratch(job, count, CUFFT_FORWARD, error) ||
            !BB_LAUNCH(job, error, scatter, out, THREADS, 0, *job->work, job->range, first, job->lane->scratch))
            return false;
    }
    return true;
}

bool bb_cuda_fft_prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    needs->scratch_bytes = bb_transform_scratch_bytes(cell);
    float tiles = 1 / (float)bb_ceil_div(cell->fft_size, SAMPLES_PER_BLOCK);
    return bb_occupy(scatter, THREADS, 0, tiles, needs, error) && bb_occupy(widen, THREADS, 0, tiles, needs, error);
}
