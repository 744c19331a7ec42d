/* x86's arithmetic on integers, on NEON. Where it can be, an operation is written with C's operators, through which the
 * compiler sees: it then drops the parts that known operands make needless. */
#ifndef BB_KERNELS_COMMON_CPU_NEON_INTEGERS_H
#define BB_KERNELS_COMMON_CPU_NEON_INTEGERS_H

#include "kernels/common/cpu/neon_vectors.h"

#define _mm_and_si128(a, b) ((a) & (b))
#define _mm_andnot_si128(a, b) (~(a) & (b))
#define _mm_or_si128(a, b) ((a) | (b))
#define _mm_xor_si128(a, b) ((a) ^ (b))
#define _mm256_and_si256 _mm_and_si128
#define _mm256_andnot_si256 _mm_andnot_si128
#define _mm256_or_si256 _mm_or_si128
#define _mm256_xor_si256 _mm_xor_si128

/* What there is for lanes of 8, 16 and 32 bits alike. */
#define NEON_LANES(bits, count)                                                                                        \
    NEON_BINARY(i, add_epi##bits, uint##bits##x##count##_t, a + b)                                                     \
    NEON_BINARY(i, sub_epi##bits, uint##bits##x##count##_t, a - b)                                                     \
    NEON_BINARY(i, cmpeq_epi##bits, int##bits##x##count##_t, a == b)                                                   \
    NEON_BINARY(i, cmpgt_epi##bits, int##bits##x##count##_t, a > b)                                                    \
    NEON_BINARY(i, min_epi##bits, int##bits##x##count##_t, vminq_s##bits(a, b))                                        \
    NEON_BINARY(i, max_epi##bits, int##bits##x##count##_t, vmaxq_s##bits(a, b))                                        \
    NEON_BINARY(i, min_epu##bits, uint##bits##x##count##_t, vminq_u##bits(a, b))                                       \
    NEON_BINARY(i, max_epu##bits, uint##bits##x##count##_t, vmaxq_u##bits(a, b))                                       \
    NEON_UNARY(i, abs_epi##bits, int##bits##x##count##_t, vabsq_s##bits(a))                                            \
    NEON_BINARY(i, sign_epi##bits, int##bits##x##count##_t,                                                            \
                (uint##bits##x##count##_t)a *(uint##bits##x##count##_t)vminq_s##bits(                                  \
                    vmaxq_s##bits(b, vdupq_n_s##bits(-1)), vdupq_n_s##bits(1)))

/* And for those of 8 and 16. */
#define NEON_NARROW_LANES(bits, count)                                                                                 \
    NEON_BINARY(i, adds_epi##bits, int##bits##x##count##_t, vqaddq_s##bits(a, b))                                      \
    NEON_BINARY(i, subs_epi##bits, int##bits##x##count##_t, vqsubq_s##bits(a, b))                                      \
    NEON_BINARY(i, adds_epu##bits, uint##bits##x##count##_t, vqaddq_u##bits(a, b))                                     \
    NEON_BINARY(i, subs_epu##bits, uint##bits##x##count##_t, vqsubq_u##bits(a, b))                                     \
    NEON_BINARY(i, avg_epu##bits, uint##bits##x##count##_t, vrhaddq_u##bits(a, b))

/* NEON shifts by the signed low byte of a count, and x86 by all of it, so counts are first limited to the lane. */
#define NEON_SHIFTS(bits, count)                                                                                       \
    NEON_COUNTED(i, slli_epi##bits, uint##bits##x##count##_t, unsigned, n < (bits) ? a << n : a ^ a)                   \
    NEON_COUNTED(i, srli_epi##bits, uint##bits##x##count##_t, unsigned, n < (bits) ? a >> n : a ^ a)                   \
    NEON_COUNTED(i, sll_epi##bits, uint##bits##x##count##_t, __m128i,                                                  \
                 vshlq_u##bits(a, vdupq_n_s##bits(neon_count(n))))                                                     \
    NEON_COUNTED(i, srl_epi##bits, uint##bits##x##count##_t, __m128i, vshlq_u##bits(a, vdupq_n_s##bits(-neon_count(n))))

NEON int neon_count(__m128i count)
{
    return (uint64_t)count[0] < 64 ? (int)count[0] : 64;
}

NEON_LANES(8, 16)
NEON_LANES(16, 8)
NEON_LANES(32, 4)
NEON_NARROW_LANES(8, 16)
NEON_NARROW_LANES(16, 8)
NEON_SHIFTS(16, 8)
NEON_SHIFTS(32, 4)
NEON_SHIFTS(64, 2)

NEON_COUNTED(i, srai_epi16, int16x8_t, unsigned, a >> (int16_t)(n < 16 ? n : 15))
NEON_COUNTED(i, srai_epi32, int32x4_t, unsigned, a >> (int32_t)(n < 32 ? n : 31))
NEON_COUNTED(i, sra_epi16, int16x8_t, __m128i, vshlq_s16(a, vdupq_n_s16(-neon_count(n))))
NEON_BINARY(i, sllv_epi32, uint32x4_t, vshlq_u32(a, (int32x4_t)vminq_u32(b, vdupq_n_u32(32))))
NEON_BINARY(i, srlv_epi32, uint32x4_t, vshlq_u32(a, -(int32x4_t)vminq_u32(b, vdupq_n_u32(32))))
NEON_BINARY(i, sllv_epi64, uint64x2_t, vshlq_u64(a, (int64x2_t)vbslq_u64((uint64x2_t)(b < 64), b, vdupq_n_u64(64))))

NEON_BINARY(i, cmpeq_epi64, int64x2_t, a == b)
NEON_BINARY(i, cmpgt_epi64, int64x2_t, a > b)
NEON_BINARY(i, hadd_epi32, int32x4_t, vpaddq_s32(a, b))
NEON_TERNARY(i, blendv_epi8, int8x16_t, vbslq_s8((uint8x16_t)(c < 0), b, a))

NEON_BINARY(i, mullo_epi16, uint16x8_t, (a * b))
NEON_BINARY(i, mullo_epi32, uint32x4_t, (a * b))
NEON_BINARY(i, mulhi_epu16, uint16x8_t,
            vuzp2q_u16((uint16x8_t)vmull_u16(vget_low_u16(a), vget_low_u16(b)), (uint16x8_t)vmull_high_u16(a, b)))
NEON_BINARY(i, madd_epi16, int16x8_t, vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)))
/* The square of INT16_MIN saturates on NEON, and wraps on x86. */
NEON_BINARY(i, mulhrs_epi16, int16x8_t, vqrdmulhq_s16(a, b) ^ ((a == INT16_MIN) & (b == INT16_MIN)))
NEON_BINARY(i, maddubs_epi16, uint16x8_t,
            vqaddq_s16((int16x8_t)(a & 0xff) * ((int16x8_t)(b << 8) >> 8), (int16x8_t)(a >> 8) * ((int16x8_t)b >> 8)))

NEON_BINARY(i, packs_epi16, int16x8_t, vqmovn_high_s16(vqmovn_s16(a), b))
NEON_BINARY(i, packs_epi32, int32x4_t, vqmovn_high_s32(vqmovn_s32(a), b))

NEON __m256i _mm256_cvtepu8_epi16(__m128i a)
{
    return neon_joini((__m128i)vmovl_u8(vget_low_u8((uint8x16_t)a)), (__m128i)vmovl_high_u8((uint8x16_t)a));
}

NEON __m256i _mm256_cvtepi8_epi16(__m128i a)
{
    return neon_joini((__m128i)vmovl_s8(vget_low_s8((int8x16_t)a)), (__m128i)vmovl_high_s8((int8x16_t)a));
}

NEON __m256i _mm256_cvtepi16_epi32(__m128i a)
{
    return neon_joini((__m128i)vmovl_s16(vget_low_s16((int16x8_t)a)), (__m128i)vmovl_high_s16((int16x8_t)a));
}

NEON __m256i _mm256_cvtepi8_epi32(__m128i a)
{
    return _mm256_cvtepi16_epi32(neon_lowi(_mm256_cvtepi8_epi16(a)));
}

NEON __m128i _mm_clmulepi64_si128(__m128i a, __m128i b, int halves)
{
    if (halves == 0x11)
        return (__m128i)vreinterpretq_u8_p128(vmull_high_p64((poly64x2_t)a, (poly64x2_t)b));
    return (__m128i)vreinterpretq_u8_p128(vmull_p64((poly64_t)a[halves & 1], (poly64_t)b[halves >> 4 & 1]));
}

/* Across lanes. */

NEON int _mm256_movemask_epi8(__m256i a)
{
    uint8x16_t weights = (uint8x16_t)vdupq_n_u64(0x8040201008040201);
    uint8x16_t sums = vpaddq_u8((uint8x16_t)((int8x16_t)neon_lowi(a) < 0) & weights,
                                (uint8x16_t)((int8x16_t)neon_highi(a) < 0) & weights);
    sums = vpaddq_u8(sums, sums);
    return _mm_cvtsi128_si32(vpaddq_u8(sums, sums));
}

NEON int _mm256_testz_si256(__m256i a, __m256i b)
{
    return vmaxvq_u32((uint32x4_t)(neon_lowi(a & b) | neon_highi(a & b))) == 0;
}

NEON __m128i _mm_minpos_epu16(__m128i a)
{
    uint16x8_t values = (uint16x8_t)a, places = {0, 1, 2, 3, 4, 5, 6, 7};
    uint16_t least = vminvq_u16(values);
    return (__m128i)(uint16x8_t){least, vminvq_u16(places | (uint16x8_t)(values != least))};
}

#endif
