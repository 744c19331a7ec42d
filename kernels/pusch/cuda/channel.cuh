/* How a GPU keeps the channel: [subcarrier][term][layer][stream]. All of a slot's subcarriers have room for one shape,
 * which the host can tell from the plan. Only a region's own layers and terms are written. */
#ifndef BB_KERNELS_PUSCH_CUDA_CHANNEL_CUH
#define BB_KERNELS_PUSCH_CUDA_CHANNEL_CUH

#include "kernels/common/cuda/stage.cuh"
#include "kernels/pusch/buffers.h"

struct bb_channel_shape {
    int terms, layers;
};

/* The layer counts that kernels are compiled for: 1, 2, 4, 8 and 12. */
enum { BB_LAYER_CLASSES = 5 };

static inline int bb_layer_class(int layers)
{
    return (layers > 1) + (layers > 2) + (layers > 4) + (layers > 8);
}

static inline int bb_class_layers(const bb_cell *cell, int layer_class)
{
    return bb_min(1 << layer_class, bb_cell_dmrs_layers(cell));
}

static inline bb_channel_shape bb_channel_shape_of(const bb_cuda_item *item)
{
    return {bb_plan_terms(item->plan), bb_class_layers(&item->work->cell, bb_layer_class(item->plan->most_layers))};
}

/* From one subcarrier's matrix to the next's. */
BB_INLINE int bb_channel_stride(const bb_cell *cell)
{
    return (int)bb_channel_per_prb(cell) / BB_SUBCARRIERS;
}

/* Within a PRB. */
BB_DEVICE int bb_channel_index(const bb_cell *cell, bb_channel_shape shape, int k, int term, int layer, int stream)
{
    return k * bb_channel_stride(cell) + (term * shape.layers + layer) * bb_cell_streams(cell) + stream;
}

/* An entry of C^-1 times some values that are `stride` apart, and one of C^-H times them. `inverse` is a subcarrier's
 * among the weights. They are for rare work, and take few registers. */

BB_DEVICE bb_complex bb_triangle_row(const bb_complex *inverse, int i, const bb_complex *values, int stride)
{
    bb_complex sum = {0, 0};
#pragma unroll 1
    for (int j = 0; j <= i; j++)
        sum = bb_add_product(sum, inverse[bb_triangle_index(i, j) * BB_SUBCARRIERS], values[j * stride]);
    return sum;
}

BB_DEVICE bb_complex bb_triangle_column(const bb_complex *inverse, int j, int layers, const bb_complex *values,
                                        int stride)
{
    bb_complex sum = {0, 0};
#pragma unroll 1
    for (int i = j; i < layers; i++)
        sum = bb_add_dot(sum, inverse[bb_triangle_index(i, j) * BB_SUBCARRIERS], values[i * stride]);
    return sum;
}

#endif
