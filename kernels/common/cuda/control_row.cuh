/* For the kernels of the SSB, PDCCH and CSI-RS. A block's row in the launch picks its antennas. */
#ifndef BB_KERNELS_COMMON_CUDA_CONTROL_ROW_CUH
#define BB_KERNELS_COMMON_CUDA_CONTROL_ROW_CUH

#include "kernels/common/control_row.h"
#include "kernels/common/cuda/stage.cuh"

enum { BB_CONTROL_ANTENNAS = 16 }; /* of one block */

/* Without any matrix, the first row writes all that there is. */
static inline int bb_control_rows(const bb_cuda_item *item)
{
    return item->plan->weights.count ? bb_ceil_div(item->work->cell.antennas, BB_CONTROL_ANTENNAS) : 1;
}

BB_DEVICE bb_span bb_control_antennas(const bb_work &work)
{
    int first = (int)blockIdx.y * BB_CONTROL_ANTENNAS;
    return bb_span_of(first, bb_min(first + BB_CONTROL_ANTENNAS, work.cell.antennas));
}

/* An RE of a PDU that has one port. */
BB_DEVICE void bb_send_element(const bb_work &work, const bb_planned_control *control, int prb, int symbol, int k,
                               bb_complex value)
{
    const bb_complex *weights = bb_precoding_weights(work.plan, &control->precoding, prb);
    bb_complex *out = bb_control_row_at(&work, prb, 0, symbol) + k;
    if (!weights) {
        if (blockIdx.y == 0)
            *out = value;
        return;
    }
    bb_span antennas = bb_control_antennas(work);
#pragma unroll 4
    for (int antenna = antennas.first; antenna < antennas.end; antenna++)
        out[antenna * BB_PRB_ELEMENTS] = bb_cmul(weights[antenna], value);
}

#endif
