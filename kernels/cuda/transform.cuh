/* What `fft` and `ifft` share: a range's transforms go through the lane's scratch, a chunk at a time. */
#ifndef BB_KERNELS_CUDA_TRANSFORM_CUH
#define BB_KERNELS_CUDA_TRANSFORM_CUH

#include "kernels/cuda/stage.cuh"

struct bb_transform {
    int antenna, symbol;
};

/* Symbols count fastest, as in the grid. */
BB_DEVICE bb_transform bb_transform_at(bb_range range, int index)
{
    return {range.first + index / range.symbols, range.symbol_start + index % range.symbols};
}

/* By the smallest plan that is enough. Transforming some stale scratch too costs less than a second launch. */
static inline bool bb_transform_scratch(const bb_cuda_job *job, int count, int direction, bb_error *error)
{
    cufftComplex *data = (cufftComplex *)job->lane->scratch;
    int plan = job->fft->count - 1;
    while (job->fft->batches[plan] < count)
        plan--;
    return BB_CUFFT(error, cufftExecC2C, job->fft->plans[plan], data, data, direction);
}

static inline size_t bb_transform_scratch_bytes(const bb_cell *cell)
{
    return (size_t)bb_cuda_fft_chunk(cell) * cell->fft_size * sizeof(bb_complex);
}

#endif
