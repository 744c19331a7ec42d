/* `decode`: descrambling, rate recovery, LDPC and CRCs (TS 38.211 6.3.1.1, TS 38.212 6.2). Any thread. */
#ifndef BB_KERNELS_PUSCH_CPU_DECODE_H
#define BB_KERNELS_PUSCH_CPU_DECODE_H

#include "kernels/common/cpu/cpu.h"

/* Symbols de-interleaved at a time, in whole vectors. A GPU adds repeats in the same order within so many. */
enum { BB_DEINTERLEAVE_SYMBOLS = 896, BB_DEINTERLEAVE_STEP = 32 };

/* Descrambles and de-interleaves: bit b of symbol s goes to planes[b plane + s]. It may read up to 63 bytes beyond the
 * LLRs and the sequence, and fill each plane up to BB_DEINTERLEAVE_STEP. */
struct bb_deinterleave_job {
    const int8_t *llrs;
    const uint8_t *sequence;
    int first_bit; /* of the sequence, from bit 0 of its first byte */
    int bits_per_symbol, symbols;
    int8_t *planes;
    int plane;
};

void bb_deinterleave_plain(const struct bb_deinterleave_job *job);
void bb_deinterleave_avx2(const struct bb_deinterleave_job *job);

/* Soft combining: adds LLRs to those of the same bits that came before, up to BB_LLR_MAX. Both arrays have 31 bytes to
 * spare. */
void bb_combine_llrs_plain(int8_t *sums, const int8_t *llrs, int count);
void bb_combine_llrs_avx2(int8_t *sums, const int8_t *llrs, int count);

/* Adds the correlation of a plane of LLRs with that bit of the re-encoded QAM indices. */
void bb_correlate_llrs_plain(struct bb_llr_correlation *correlation, const int8_t *llrs, const uint8_t *qam_indices,
                             int bit, int count);
void bb_correlate_llrs_avx2(struct bb_llr_correlation *correlation, const int8_t *llrs, const uint8_t *qam_indices,
                            int bit, int count);

#endif
