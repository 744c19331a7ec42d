/* Complex arithmetic for the *_avx2.c files. A vector holds four values, so a PRB is exactly three. */
#ifndef BB_KERNELS_COMMON_CPU_AVX2_H
#define BB_KERNELS_COMMON_CPU_AVX2_H

#include "base/complex.h"
#include "kernels/common/cpu/intrinsics.h"

/* Inlined even when large, so that a constant argument unrolls its loops and keeps its arrays in registers. */
#define UNROLLED static inline __attribute__((always_inline))

/* A loop of up to 8 rounds that is unrolled early enough for that. */
#define EACH(i, count)                                                                                                 \
    _Pragma("GCC unroll 8") for (int i = 0; i < (count); i++) /* NOLINT(bugprone-macro-parentheses) */

enum { PER_VECTOR = 4, PRB_VECTORS = 3 };

UNROLLED __m256 load(const struct bb_complex *values, int vector)
{
    return _mm256_loadu_ps((const float *)(values + PER_VECTOR * vector));
}

UNROLLED void store(struct bb_complex *values, int vector, __m256 value)
{
    _mm256_storeu_ps((float *)(values + PER_VECTOR * vector), value);
}

UNROLLED __m256 broadcast(const struct bb_complex *value)
{
    return _mm256_castsi256_ps(_mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)value)));
}

/* Each value's real, or imaginary, part in both of its places. */
UNROLLED __m256 reals(__m256 a)
{
    return _mm256_moveldup_ps(a);
}

UNROLLED __m256 imaginaries(__m256 a)
{
    return _mm256_movehdup_ps(a);
}

UNROLLED __m256 swapped(__m256 a)
{
    return _mm256_permute_ps(a, 0xb1);
}

UNROLLED __m256 multiply(__m256 a, __m256 b)
{
    return _mm256_fmaddsub_ps(reals(a), b, imaginaries(a) * swapped(b));
}

/* Unless `rotated`, the gain is real, and in both places of each value. */
UNROLLED __m256 scaled(__m256 values, __m256 gain, bool rotated)
{
    if (rotated)
        return multiply(gain, values);
    return gain * values;
}

/* A sum of products a b. It is kept as Re(a) b and Im(a) b, which needs no shuffle until the end. */
struct sum {
    __m256 by_real, by_imaginary;
};

UNROLLED struct sum empty_sum(void)
{
    return (struct sum){_mm256_setzero_ps(), _mm256_setzero_ps()};
}

UNROLLED void add_product(struct sum *sum, __m256 a, __m256 b)
{
    sum->by_real = _mm256_fmadd_ps(reals(a), b, sum->by_real);
    sum->by_imaginary = _mm256_fmadd_ps(imaginaries(a), b, sum->by_imaginary);
}

UNROLLED __m256 total(struct sum sum)
{
    return _mm256_addsub_ps(sum.by_real, swapped(sum.by_imaginary));
}

/* The sum of conj(a) b instead. */
UNROLLED __m256 conjugate_total(struct sum sum)
{
    /* Without a multiplication, which leaves those units to the products where sums have their own. */
    return sum.by_real + _mm256_xor_ps(swapped(sum.by_imaginary), _mm256_castsi256_ps(_mm256_set1_epi64x(INT64_MIN)));
}

/* The sum of a vector's four values, in all four places. */
UNROLLED __m256 across(__m256 a)
{
    a += _mm256_permute2f128_ps(a, a, 1);
    return a + _mm256_permute_ps(a, 0x4e);
}

/* +-1 for each of the eight bits that `to_top` shifts to the top. */
UNROLLED __m256 signs_of(__m256i bits, __m256i to_top)
{
    return _mm256_blendv_ps(_mm256_set1_ps(1), _mm256_set1_ps(-1),
                            _mm256_castsi256_ps(_mm256_sllv_epi32(bits, to_top)));
}

UNROLLED __m256i load_bytes(const void *bytes)
{
    return _mm256_loadu_si256((const __m256i *)bytes);
}

UNROLLED void store_bytes(void *bytes, __m256i value)
{
    _mm256_storeu_si256((__m256i *)bytes, value);
}

/* Limits signed bytes to +-`limit`. */
UNROLLED __m256i limit_bytes(__m256i a, int limit)
{
    return _mm256_max_epi8(_mm256_min_epi8(a, _mm256_set1_epi8((char)limit)), _mm256_set1_epi8((char)-limit));
}

#endif
