/* The rare way through `equalize`, for a symbol with erasures; see kernels/pusch/erasures.h. The whole block takes it,
 * in shared memory, so that it costs the usual way no registers.
 *
 * Interferers count as further layers ahead of the real ones, and what was received as a last one. The Cholesky factor
 * of all their products then ends with C and with C^-1 H^H Q y. */
#ifndef BB_KERNELS_PUSCH_CUDA_ERASURES_CUH
#define BB_KERNELS_PUSCH_CUDA_ERASURES_CUH

#include "kernels/pusch/cuda/channel.cuh"
#include "kernels/pusch/cuda/llr_writer.cuh"
#include "kernels/pusch/erasures.h"
#include "kernels/pusch/weights.h"

template <int LAYERS>
struct bb_erasure_scratch {
    enum { COLUMNS = BB_MAX_INTERFERERS + LAYERS + 1 };
    bb_complex products[COLUMNS * (COLUMNS + 1) / 2][BB_SUBCARRIERS];
    float weights[BB_MAX_ANTENNAS];
    bb_erasure_loss loss;
};

struct bb_erasure {
    bb_channel_shape shape;
    int prb, symbol, interferers, layers, terms;
};

/* Those of `symbols` in which an antenna in use has an erasure, for the whole block. */
BB_DEVICE unsigned bb_symbols_with_erasures(const bb_work *work, int prb, unsigned symbols)
{
    __shared__ unsigned erased;
    if (bb_thread() == 0)
        erased = 0;
    __syncthreads();
    for (int i = bb_thread(); i < work->cell.antennas * BB_SYMBOLS; i += bb_threads())
        if (symbols >> i % BB_SYMBOLS & 1 && bb_antenna_has_erasure(work, prb, i / BB_SYMBOLS, i % BB_SYMBOLS))
            atomicOr(&erased, 1U << i % BB_SYMBOLS);
    __syncthreads();
    return erased;
}

BB_DEVICE bb_complex bb_erasure_entry(const bb_work *work, const bb_erasure &erasure, float weight, int column,
                                      int stream, int k)
{
    if (column < erasure.interferers)
        return bb_cscale(bb_interferer_direction(work, erasure.prb, column)[stream],
                         sqrtf(bb_interference_on(work, erasure.prb)->strength[column]));
    int layer = column - erasure.interferers;
    if (layer == erasure.layers)
        return bb_cscale(
            work->streams[bb_grid_index(bb_cell_streams(&work->cell), erasure.prb, stream, erasure.symbol) + k],
            weight);
    const bb_complex *channel = bb_channel_on(work, erasure.prb);
    bb_complex sum = {0, 0};
#pragma unroll 1
    for (int term = erasure.terms - 1; term >= 0; term--)
        sum = bb_cadd(bb_cscale(sum, bb_symbol_time(erasure.symbol)),
                      channel[bb_channel_index(&work->cell, erasure.shape, k, term, layer, stream)]);
    return bb_cscale(sum, weight);
}

/* An entry of one subcarrier's lower triangle. */
BB_DEVICE bb_complex &bb_erasure_at(bb_complex *triangle, int row, int column)
{
    return triangle[bb_triangle_index(row, column) * BB_SUBCARRIERS];
}

/* In place, with the diagonal inverted. The last row has no diagonal. */
BB_DEVICE void bb_erasure_factor(const bb_erasure &erasure, float loading, bb_complex *m)
{
#pragma unroll 1
    for (int i = 0; i <= erasure.interferers + erasure.layers; i++) {
        float whole = bb_erasure_at(m, i, i).re * (1 + BB_DIAGONAL_GUARD) + (i < erasure.interferers ? 1 : loading);
        float pivot = whole;
#pragma unroll 1
        for (int j = 0; j < i; j++) {
            bb_complex sum = bb_erasure_at(m, i, j);
#pragma unroll 1
            for (int n = 0; n < j; n++)
                sum = bb_csub(sum, bb_conj_mul(bb_erasure_at(m, j, n), bb_erasure_at(m, i, n)));
            bb_erasure_at(m, i, j) = bb_cscale(sum, bb_erasure_at(m, j, j).re);
            pivot -= bb_cpower(bb_erasure_at(m, i, j));
        }
        bb_erasure_at(m, i, i) = bb_cmake(rsqrtf(fmaxf(pivot, BB_DIAGONAL_GUARD * whole)), 0);
    }
}

/* Each layer's column of C^-1 takes the place of that of C, which later layers do not need. */
BB_DEVICE void bb_erasure_solve(const bb_work *work, const bb_erasure &erasure, bb_erasure_loss loss, int k,
                                bb_complex *m)
{
    const bb_region *region = bb_work_region(work, erasure.prb);
    bb_loading loading = bb_prb_loading(work, erasure.prb, loss.noise);
    int last = erasure.interferers + erasure.layers;
    bb_erasure_factor(erasure, loading.loading, m);
#pragma unroll 1
    for (int j = erasure.interferers; j < last; j++) {
        bb_complex conjugate = bb_cmul(bb_erasure_at(m, j, j), bb_erasure_at(m, last, j));
        float diagonal = bb_cpower(bb_erasure_at(m, j, j));
#pragma unroll 1
        for (int i = j + 1; i < last; i++) {
            bb_complex sum = {0, 0};
#pragma unroll 1
            for (int n = j; n < i; n++)
                sum = bb_add_product(sum, bb_erasure_at(m, i, n), bb_erasure_at(m, n, j));
            bb_erasure_at(m, i, j) = bb_cscale(sum, -bb_erasure_at(m, i, i).re);
            diagonal += bb_cpower(bb_erasure_at(m, i, j));
            conjugate = bb_add_product(conjugate, bb_erasure_at(m, i, j), bb_erasure_at(m, last, i));
        }
        float gain = bb_layer_gain(loading, diagonal);
        bb_write_equalized(work,
                           bb_equalizer_llr_writer(work, region, j - erasure.interferers, erasure.prb, erasure.symbol),
                           k, bb_conj(conjugate), bb_cmake(gain * loss.boost, bb_sinr_of_gain(loading, gain)));
    }
}

/* It ends with a barrier. */
template <int LAYERS>
BB_DEVICE void bb_detect_around_erasures(const bb_work *work, const bb_erasure &erasure,
                                         bb_erasure_scratch<LAYERS> *shared)
{
    int streams = bb_cell_streams(&work->cell), columns = erasure.interferers + erasure.layers + 1;
    if (bb_thread() == 0)
        shared->loss = bb_erasure_loss_of(work, erasure.prb, erasure.symbol);
    __syncthreads();
    for (int s = bb_thread(); s < streams; s += bb_threads())
        shared->weights[s] = bb_weight_around_erasures(work, shared->loss, erasure.prb, s, erasure.symbol);
    __syncthreads();
    unsigned silent = bb_silent_layers(work, bb_work_region(work, erasure.prb), erasure.symbol) << erasure.interferers;
    for (int i = bb_thread(); i < bb_triangle_index(columns, 0) * BB_SUBCARRIERS; i += bb_threads()) {
        int k = i % BB_SUBCARRIERS, row = 0, column = i / BB_SUBCARRIERS;
        while (column > row)
            column -= ++row;
        bb_complex sum = {0, 0};
#pragma unroll 1
        for (int s = 0; s < streams; s++)
            if (float weight = shared->weights[s]; weight > 0)
                sum = bb_add_dot(sum, bb_erasure_entry(work, erasure, weight, row, s, k),
                                 bb_erasure_entry(work, erasure, weight, column, s, k));
        bool left_out = row < columns - 1 && bb_product_is_left_out(silent, row, column);
        shared->products[i / BB_SUBCARRIERS][k] = left_out ? bb_cmake(0, 0) : sum;
    }
    __syncthreads();
    if (bb_thread() < BB_SUBCARRIERS)
        bb_erasure_solve(work, erasure, shared->loss, bb_thread(), &shared->products[0][bb_thread()]);
    __syncthreads();
}

#endif
