/* `prach_demodulate` with split 7.2, where the radio has taken the transforms: from its rows to the bins of an
 * occasion that ends in the slot. Also for a GPU. */
#ifndef BB_KERNELS_PRACH_UNPACK_H
#define BB_KERNELS_PRACH_UNPACK_H

#include "kernels/ofdm/bfp.h"
#include "kernels/prach/buffers.h"
#include "nr/prach_section.h"

/* Writes the mean of a segment's repetitions at one place of a branch's row, or the zeros that pad it. No filter lets
 * other frequencies in, so the trailer has no energy. */
BB_INLINE void bb_prach_unpack_bin(const struct bb_work *work, const struct bb_planned_prach *own, int antenna,
                                   int segment, int bin)
{
    const struct bb_cell *cell = &work->cell;
    float *row = bb_prach_bins(work, own, antenna * own->segments + segment);
    int subcarrier = own->guard + bin;
    struct bb_complex sum = bb_cmake(0, 0);
    for (int fold = 0; bin < own->length && fold < own->folds; fold++) {
        int prb = own->first_prb + (segment * own->folds + fold) * own->row_prbs + subcarrier / BB_SUBCARRIERS;
        const uint8_t *bytes = (const uint8_t *)work->samples + bb_prach_prb_offset(cell, antenna, prb);
        sum = bb_cadd(sum, bb_prb_element(bb_prb_format_of(cell), bytes, subcarrier % BB_SUBCARRIERS));
    }
    row[bin] = sum.re / (float)own->folds;
    row[own->half + bin] = sum.im / (float)own->folds;
    if (bin < BB_PRACH_PADDING)
        row[2 * own->half + bin] = 0;
}

#endif
