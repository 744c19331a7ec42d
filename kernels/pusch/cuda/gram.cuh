/* The Gram matrices of `weights` by cuBLAS: for each subcarrier, (D D H)^H H with a column for each term and layer.
 * They go to the stage's scratch. The entries for layers and terms that a region lacks hold nonsense. */
#ifndef BB_KERNELS_PUSCH_CUDA_GRAM_CUH
#define BB_KERNELS_PUSCH_CUDA_GRAM_CUH

#include "kernels/common/cuda/product.cuh"
#include "kernels/pusch/cuda/channel.cuh"

/* In complex values. A PRB's scratch has this much room for its matrices, and then without beams some for D D H. */
BB_INLINE size_t bb_grams_per_prb(const bb_cell *cell)
{
    size_t side = (size_t)BB_MAX_TERMS * bb_cell_dmrs_layers(cell);
    return BB_SUBCARRIERS * side * side;
}

BB_INLINE size_t bb_gram_scratch_per_prb(const bb_cell *cell)
{
    return bb_grams_per_prb(cell) + (cell->beams ? 0 : bb_channel_per_prb(cell));
}

/* A PRB's matrices follow each other. */
BB_DEVICE bb_complex *bb_grams_on(const bb_cell *cell, bb_complex *scratch, int prb)
{
    return scratch + prb * bb_gram_scratch_per_prb(cell);
}

namespace gram
{

enum { THREADS = 2 * BB_WARP };

/* A block for each PRB. Only the GPU knows whether the antennas have weights. */
BB_KERNEL void locate(const bb_work &work, int side, int first_prb, bb_complex *scratch, void **operands)
{
    const bb_cell *cell = &work.cell;
    int prb = first_prb + (int)blockIdx.x, stride = bb_channel_stride(cell);
    bb_complex *channel = bb_channel_on(&work, prb), *grams = bb_grams_on(cell, scratch, prb);
    bb_complex *weighted = bb_streams_are_weighted(&work) ? grams + bb_grams_per_prb(cell) : channel;
    for (int i = bb_thread(); weighted != channel && i < side * cell->antennas; i += THREADS) {
        float weight = work.antenna_weights->weight[i % cell->antennas];
#pragma unroll 1
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            weighted[k * stride + i] = bb_cscale(channel[k * stride + i], weight * weight);
    }
    if (int k = bb_thread(); k < BB_SUBCARRIERS)
        bb_set_operands(operands, (int)blockIdx.x * BB_SUBCARRIERS + k, weighted + k * stride, channel + k * stride,
                        grams + k * side * side);
}

static constexpr auto LOCATE = bb_kernel_of<locate, THREADS>;

static inline int side_of(const bb_cuda_item *item)
{
    bb_channel_shape shape = bb_channel_shape_of(item);
    return shape.terms * shape.layers;
}

static inline auto call(const bb_cuda_item *item, void **operands)
{
    return LOCATE(item->range.count, THREADS, 0, side_of(item), item->range.first, (bb_complex *)item->scratch,
                  operands);
}

/* Not in TF32: inverting the matrix magnifies its rounding by the square of the channel's condition number. */
static inline bb_products products(const bb_cuda_item *item)
{
    int side = side_of(item), streams = bb_cell_streams(&item->work->cell);
    return {{side, side, streams, CUBLAS_OP_C, CUBLAS_OP_N, streams, streams, side, CUBLAS_COMPUTE_32F},
            item->range.count * BB_SUBCARRIERS};
}

} // namespace gram

static inline bool bb_launch_grams(const bb_cuda_batch *batch, bb_error *error)
{
    return bb_launch_products<gram::products, gram::call>(batch, error);
}

static inline bool bb_prepare_grams(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    needs->scratch_bytes = cell->prbs * bb_gram_scratch_per_prb(cell) * sizeof(bb_complex);
    return bb_prepare_kernel(gram::LOCATE, gram::THREADS, 0, 1, needs, error);
}

#endif
