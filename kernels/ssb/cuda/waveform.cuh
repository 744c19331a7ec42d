/* The last kernel of `ifft`: see kernels/ssb/waveform.h. A block has a row of samples, and sums the 240 subcarriers of
 * each by Horner's rule. */
#ifndef BB_KERNELS_SSB_CUDA_WAVEFORM_CUH
#define BB_KERNELS_SSB_CUDA_WAVEFORM_CUH

#include "kernels/common/cuda/stage.cuh"
#include "kernels/ssb/waveform.h"

BB_DEVICE bb_complex bb_turn(int steps, int size)
{
    return bb_cexpj(2 * BB_PI * (float)(steps % size) / (float)size);
}

/* For the whole block: leaves each half's values, as an antenna sends them, in `values`. */
BB_DEVICE void bb_fetch_ssb_halves(const bb_planned_ssb *ssb, int symbol, bb_complex weight,
                                   bb_complex (&values)[2][BB_SSB_SUBCARRIERS])
{
    __syncthreads();
    for (int i = bb_thread(); i < 2 * BB_SSB_SUBCARRIERS; i += bb_threads()) {
        int half = i / BB_SSB_SUBCARRIERS, k = i % BB_SSB_SUBCARRIERS;
        values[half][k] = bb_cmul(bb_ssb_half_value(ssb, symbol, half, k), weight);
    }
    __syncthreads();
}

BB_DEVICE bb_complex bb_ssb_sample(const bb_work &work, const bb_planned_ssb *ssb, int symbol,
                                   const bb_complex (&values)[2][BB_SSB_SUBCARRIERS], int n)
{
    int size = work.cell.fft_size, half = n >= bb_ssb_half_start(&work, symbol, 0) + size / 2;
    int time = n - bb_ssb_half_start(&work, symbol, half);
    bb_complex step = bb_turn(2 * time, size), sum = {0, 0};
#pragma unroll 8
    for (int k = BB_SSB_SUBCARRIERS - 1; k >= 0; k--)
        sum = bb_add_product(values[half][k], sum, step);
    return bb_cmul(sum, bb_turn(bb_ssb_lowest_frequency(ssb, &work.cell) * time, size));
}

#endif
