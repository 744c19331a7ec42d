/* From a PRB's levels to its bytes, for the *_avx2.c files. Its 24 levels are 16-bit values in a vector and a half. */
#ifndef BB_KERNELS_OFDM_CPU_PACK_AVX2_H
#define BB_KERNELS_OFDM_CPU_PACK_AVX2_H

#include "kernels/common/cpu/avx2.h"
#include "kernels/ofdm/bfp.h"

/* `back` has the last eight in both halves. */
struct levels {
    __m256i front, back;
};

/* Where the bytes of eight mantissas come from: of the first four, and of the second. And the last eight of
 * those bytes. */
struct orders {
    __m256i first, second;
    __m128i end;
};

UNROLLED struct orders orders_for(int bits)
{
    __m256i place = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    return (struct orders){_mm256_sub_epi8(_mm256_set1_epi8(7), place),
                           _mm256_sub_epi8(_mm256_set1_epi8((char)(15 + bits / 2)), place) |
                               _mm256_cmpgt_epi8(_mm256_set1_epi8((char)(bits / 2)), place),
                           _mm_add_epi8(_mm256_castsi256_si128(place), _mm_set1_epi8((char)(bits - 8)))};
}

/* Each half's eight mantissas, in its first `bits` bytes. */
UNROLLED __m256i squeeze(__m256i mantissas, int bits, struct orders orders)
{
    if (bits == 16)
        return _mm256_slli_epi16(mantissas, 8) | _mm256_srli_epi16(mantissas, 8);
    mantissas &= _mm256_set1_epi16((short)((1 << bits) - 1));
    __m256i twos = bits < 15 ? _mm256_madd_epi16(mantissas, _mm256_set1_epi32(1 << 16 | 1 << bits))
                             : _mm256_or_si256(_mm256_slli_epi32(mantissas & _mm256_set1_epi32(0xffff), bits),
                                               _mm256_srli_epi32(mantissas, 16));
    __m256i fours = _mm256_slli_epi64(twos & _mm256_set1_epi64x(UINT32_MAX), 2 * bits) | _mm256_srli_epi64(twos, 32);
    /* With an odd number of bits, the second four begin in the middle of a byte. */
    int up = 64 - 4 * bits, less = up - 4 * (bits % 2);
    fours = _mm256_sllv_epi64(fours, _mm256_setr_epi64x(up, less, up, less));
    return _mm256_shuffle_epi8(fours, orders.first) | _mm256_shuffle_epi8(fours, orders.second);
}

/* As bb_iq_mantissa. */
UNROLLED __m256i round_off(__m256i levels, int shift, int bits)
{
    __m128i count = _mm_cvtsi32_si128(shift);
    __m256i odd = _mm256_srl_epi16(levels, count) & _mm256_set1_epi16(1);
    __m256i bias = _mm256_srli_epi16(_mm256_add_epi16(odd, _mm256_set1_epi16((short)((1 << shift) - 1))), 1);
    return _mm256_min_epi16(_mm256_sra_epi16(_mm256_adds_epi16(levels, bias), count),
                            _mm256_set1_epi16((short)((1 << (bits - 1)) - 1)));
}

/* The largest bb_iq_magnitude. With pack_levels it is a longer chain than a processor looks ahead, so callers first
 * find it for several PRBs. */
UNROLLED int magnitude_of(struct levels levels)
{
    __m256i most = _mm256_max_epi16(levels.front ^ _mm256_srai_epi16(levels.front, 15),
                                    levels.back ^ _mm256_srai_epi16(levels.back, 15));
    __m128i half = _mm_max_epi16(_mm256_castsi256_si128(most), _mm256_extracti128_si256(most, 1));
    return ~_mm_cvtsi128_si32(_mm_minpos_epu16(~half)) & 0xffff;
}

/* No byte beyond the PRB is written. */
UNROLLED void pack_levels(struct bb_prb_format format, struct levels levels, int magnitude, struct orders orders,
                          uint8_t *prb)
{
    int bits = format.bits;
    if (format.bfp) {
        int shift = 31 - __builtin_clz((unsigned)magnitude >> (bits - 2) | 1);
        *prb++ = (uint8_t)shift;
        levels = (struct levels){round_off(levels.front, shift, bits), round_off(levels.back, shift, bits)};
    }
    __m256i front = squeeze(levels.front, bits, orders);
    __m128i back = _mm256_castsi256_si128(squeeze(levels.back, bits, orders));
    _mm_storeu_si128((__m128i *)prb, _mm256_castsi256_si128(front));
    _mm_storeu_si128((__m128i *)(prb + bits), _mm256_extracti128_si256(front, 1));
    _mm_storel_epi64((__m128i *)(prb + 2 * bits), back);
    _mm_storel_epi64((__m128i *)(prb + 3 * bits - 8), _mm_shuffle_epi8(back, orders.end));
}

#endif
