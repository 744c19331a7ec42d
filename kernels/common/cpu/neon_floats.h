/* x86's arithmetic on floats, on NEON. */
#ifndef BB_KERNELS_COMMON_CPU_NEON_FLOATS_H
#define BB_KERNELS_COMMON_CPU_NEON_FLOATS_H

#include "kernels/common/cpu/neon_vectors.h"

/* With the sign of the even lanes changed, or of the odd ones. */
NEON float32x4_t neon_negate(float32x4_t a, int odd)
{
    return (float32x4_t)((uint64x2_t)a ^ vdupq_n_u64(odd ? 1ull << 63 : 1ull << 31));
}

/* Keeps a product from being fused with what follows, as it is before x86's ADDSUBPS. */
NEON float32x4_t neon_rounded(float32x4_t a)
{
    __asm__("" : "+w"(a));
    return a;
}

NEON_BINARY(, add_ps, float32x4_t, a + b)
NEON_BINARY(, sub_ps, float32x4_t, a - b)
NEON_BINARY(, mul_ps, float32x4_t, (a * b))
NEON_BINARY(, div_ps, float32x4_t, a / b)
NEON_BINARY(, addsub_ps, float32x4_t, neon_rounded(a) + neon_negate(b, 0))
NEON_BINARY(, hadd_ps, float32x4_t, vpaddq_f32(a, b))
NEON_UNARY(, sqrt_ps, float32x4_t, vsqrtq_f32(a))
NEON_TERNARY(, fmadd_ps, float32x4_t, vfmaq_f32(c, a, b))
NEON_TERNARY(, fmsub_ps, float32x4_t, vfmaq_f32(-c, a, b))
NEON_TERNARY(, fnmadd_ps, float32x4_t, vfmsq_f32(c, a, b))
NEON_TERNARY(, fmaddsub_ps, float32x4_t, vfmaq_f32(neon_negate(c, 0), a, b))
NEON_TERNARY(, fmsubadd_ps, float32x4_t, vfmaq_f32(neon_negate(c, 1), a, b))

/* If either is a NaN they give the second, which the kernels rely on. FMIN and FMINNM do not. */
NEON_BINARY(, min_ps, float32x4_t, vbslq_f32(vcltq_f32(a, b), a, b))
NEON_BINARY(, max_ps, float32x4_t, vbslq_f32(vcgtq_f32(a, b), a, b))

NEON_BINARY(, and_ps, uint32x4_t, (a & b))
NEON_BINARY(, andnot_ps, uint32x4_t, (~a & b))
NEON_BINARY(, or_ps, uint32x4_t, a | b)
NEON_BINARY(, xor_ps, uint32x4_t, a ^ b)
NEON_TERNARY(, blendv_ps, int32x4_t, vbslq_s32((uint32x4_t)(c < 0), b, a))

/* A NaN or too large a value becomes INT32_MIN. NEON by itself gives 0 and INT32_MAX. */
NEON __m128i _mm_cvtps_epi32(__m128 a)
{
    float32x4_t values = (float32x4_t)a;
    return (__m128i)vbslq_s32(vcltq_f32(values, vdupq_n_f32(0x1p31f)), vcvtnq_s32_f32(values), vdupq_n_s32(INT32_MIN));
}

NEON __m256i _mm256_cvtps_epi32(__m256 a)
{
    return neon_joini(_mm_cvtps_epi32(neon_low(a)), _mm_cvtps_epi32(neon_high(a)));
}

NEON __m256 _mm256_cvtepi32_ps(__m256i a)
{
    return neon_join((__m128)vcvtq_f32_s32((int32x4_t)neon_lowi(a)), (__m128)vcvtq_f32_s32((int32x4_t)neon_highi(a)));
}

#endif
