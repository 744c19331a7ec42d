/* x86's shuffles, on NEON. Those with an immediate pick lane by lane, of which the compiler makes NEON's own
 * shuffles. */
#ifndef BB_KERNELS_COMMON_CPU_NEON_SHUFFLES_H
#define BB_KERNELS_COMMON_CPU_NEON_SHUFFLES_H

#include "kernels/common/cpu/neon_vectors.h"

#define NEON_UNPACKS(kind, name, type, lane)                                                                           \
    NEON_BINARY(kind, unpacklo_##name, type, vzip1q_##lane(a, b))                                                      \
    NEON_BINARY(kind, unpackhi_##name, type, vzip2q_##lane(a, b))

NEON_UNPACKS(, ps, float32x4_t, f32)
NEON_UNPACKS(i, epi8, int8x16_t, s8)
NEON_UNPACKS(i, epi16, int16x8_t, s16)
NEON_UNPACKS(i, epi32, int32x4_t, s32)
NEON_UNPACKS(i, epi64, int64x2_t, s64)

NEON_UNARY(, moveldup_ps, float32x4_t, vtrn1q_f32(a, a))
NEON_UNARY(, movehdup_ps, float32x4_t, vtrn2q_f32(a, a))
NEON_COUNTED(, permute_ps, __m128, int, _mm_setr_ps(a[n & 3], a[n >> 2 & 3], a[n >> 4 & 3], a[n >> 6 & 3]))

NEON __m128 _mm_shuffle_ps(__m128 a, __m128 b, int n)
{
    /* Merged with the shuffles before it, as in a transposition, it would be done lane by lane. */
    if (n == 0x44 || n == 0xee) {
        __asm__("" : "+w"(a), "+w"(b));
        __m128i x = (__m128i)a, y = (__m128i)b;
        return (__m128)(n == 0x44 ? _mm_unpacklo_epi64(x, y) : _mm_unpackhi_epi64(x, y));
    }
    return (__m128){a[n & 3], a[n >> 2 & 3], b[n >> 4 & 3], b[n >> 6 & 3]};
}

NEON __m256 _mm256_shuffle_ps(__m256 a, __m256 b, int n)
{
    return neon_join(_mm_shuffle_ps(neon_low(a), neon_low(b), n), _mm_shuffle_ps(neon_high(a), neon_high(b), n));
}

NEON __m128 _mm_movehl_ps(__m128 a, __m128 b)
{
    return (__m128){b[2], b[3], a[2], a[3]};
}

NEON __m128 _mm_blend_ps(__m128 a, __m128 b, int n)
{
    uint32x4_t bits = {1, 2, 4, 8};
    return (__m128)vbslq_f32((uint32x4_t)((bits & (unsigned)n) != 0), (float32x4_t)b, (float32x4_t)a);
}

NEON __m256 _mm256_blend_ps(__m256 a, __m256 b, int n)
{
    return neon_join(_mm_blend_ps(neon_low(a), neon_low(b), n), _mm_blend_ps(neon_high(a), neon_high(b), n >> 4));
}

NEON __m256i _mm256_permute4x64_epi64(__m256i a, int n)
{
    return (__m256i){a[n & 3], a[n >> 2 & 3], a[n >> 4 & 3], a[n >> 6 & 3]};
}

NEON __m128 neon_pick_half(__m256 a, __m256 b, int n)
{
    return n & 8 ? _mm_setzero_ps() : _mm256_extractf128_ps(n & 2 ? b : a, n & 1);
}

NEON __m256 _mm256_permute2f128_ps(__m256 a, __m256 b, int n)
{
    return neon_join(neon_pick_half(a, b, n), neon_pick_half(a, b, n >> 4));
}

#define _mm256_blend_epi32(a, b, n) ((__m256i)_mm256_blend_ps((__m256)(a), (__m256)(b), n))
#define _mm256_permute2x128_si256(a, b, n) ((__m256i)_mm256_permute2f128_ps((__m256)(a), (__m256)(b), n))

/* These are macros because EXT too takes only an immediate, which is below 16. */
#define _mm_alignr_epi8(a, b, n) ((__m128i)vextq_u8((uint8x16_t)(b), (uint8x16_t)(a), n))
#define _mm256_alignr_epi8(a, b, n)                                                                                    \
    neon_joini(_mm_alignr_epi8(neon_lowi(a), neon_lowi(b), n), _mm_alignr_epi8(neon_highi(a), neon_highi(b), n))
#define _mm256_bsrli_epi128(a, n) _mm256_alignr_epi8(_mm256_setzero_si256(), a, n)

/* By indices in a vector. TBL gives zero for any index beyond its table, and x86 only for one with the top bit. */

NEON_BINARY(i, shuffle_epi8, uint8x16_t, vqtbl1q_u8(a, b & 0x8f))

NEON uint8x16_t neon_bytes_of(uint32x4_t lanes)
{
    return (uint8x16_t)(lanes * 0x04040404 + 0x03020100);
}

NEON __m128 _mm_permutevar_ps(__m128 a, __m128i order)
{
    return (__m128)vqtbl1q_u8((uint8x16_t)a, neon_bytes_of((uint32x4_t)order & 3));
}

NEON __m256 _mm256_permutevar_ps(__m256 a, __m256i order)
{
    return neon_join(_mm_permutevar_ps(neon_low(a), neon_lowi(order)),
                     _mm_permutevar_ps(neon_high(a), neon_highi(order)));
}

NEON __m256 _mm256_permutevar8x32_ps(__m256 a, __m256i order)
{
    uint8x16x2_t table = {{(uint8x16_t)neon_low(a), (uint8x16_t)neon_high(a)}};
    return neon_join((__m128)vqtbl2q_u8(table, neon_bytes_of((uint32x4_t)neon_lowi(order) & 7)),
                     (__m128)vqtbl2q_u8(table, neon_bytes_of((uint32x4_t)neon_highi(order) & 7)));
}

#define _mm256_permutevar8x32_epi32(a, order) ((__m256i)_mm256_permutevar8x32_ps((__m256)(a), order))

#endif
