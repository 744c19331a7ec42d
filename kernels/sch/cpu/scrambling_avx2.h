/* A scrambling sequence by modulation symbol, for the *_avx2.c files. */
#ifndef BB_KERNELS_SCH_CPU_SCRAMBLING_AVX2_H
#define BB_KERNELS_SCH_CPU_SCRAMBLING_AVX2_H

#include "kernels/common/cpu/avx2.h"

/* From 32 groups of `bits` to a byte each: every word's groups are moved apart by halves. They begin at `first_bit`,
 * which is a multiple of `bits`. */
UNROLLED __m256i spread_sequence(const uint8_t *sequence, int first_bit, int bits)
{
    sequence += first_bit >> 3;
    if (bits == 8)
        return load_bytes(sequence);
    __m128i order = _mm_add_epi8(_mm_set1_epi64x(0x0706050403020100), _mm_set_epi64x(0x0101010101010101 * bits, 0));
    __m256i words =
        _mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i *)(sequence + 2 * bits), (const __m128i *)sequence),
                            _mm256_broadcastsi128_si256(order));
    words = _mm256_srli_epi64(words, first_bit & 7);
    __m256i mask = _mm256_set1_epi64x((1LL << 4 * bits) - 1);
    words = (words & mask) | _mm256_slli_epi64(_mm256_srli_epi64(words, 4 * bits) & mask, 32);
    mask = _mm256_set1_epi32((1 << 2 * bits) - 1);
    words = (words & mask) | _mm256_slli_epi32(_mm256_srli_epi32(words, 2 * bits), 16);
    mask = _mm256_set1_epi16((short)((1 << bits) - 1));
    return (words & mask) | _mm256_slli_epi16(_mm256_srli_epi16(words, bits), 8);
}

#endif
