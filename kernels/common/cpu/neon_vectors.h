/* x86's vector types on NEON, and how an operation on one register becomes an intrinsic of both widths.
 *
 * A 256-bit vector is the compiler's own type, so that operators work on it. Clang keeps it in two registers. GCC keeps
 * it in memory, which gives the same results more slowly. */
#ifndef BB_KERNELS_COMMON_CPU_NEON_VECTORS_H
#define BB_KERNELS_COMMON_CPU_NEON_VECTORS_H

#include <arm_neon.h>
#include <string.h>

typedef int __m64 __attribute__((vector_size(8), may_alias));
typedef float __m128 __attribute__((vector_size(16), may_alias));
typedef float __m256 __attribute__((vector_size(32), may_alias));
typedef double __m256d __attribute__((vector_size(32), may_alias));
typedef long long __m128i __attribute__((vector_size(16), may_alias));
typedef long long __m256i __attribute__((vector_size(32), may_alias));

/* Always inlined, so that what x86 takes as an immediate is a constant here too. */
#define NEON static inline __attribute__((always_inline, unused))

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* These define _mm_NAME as an expression of the operands a, b and c, which are seen as `type`, and _mm256_NAME as the
 * same on each half. `kind` is `i` for integers and nothing for floats, as in the types' names. */

#define NEON_UNARY(kind, name, type, expression)                                                                       \
    NEON __m128##kind _mm_##name(__m128##kind x)                                                                       \
    {                                                                                                                  \
        type a = (type)x;                                                                                              \
        return (__m128##kind)(expression);                                                                             \
    }                                                                                                                  \
    NEON __m256##kind _mm256_##name(__m256##kind x)                                                                    \
    {                                                                                                                  \
        return neon_join##kind(_mm_##name(neon_low##kind(x)), _mm_##name(neon_high##kind(x)));                         \
    }

#define NEON_BINARY(kind, name, type, expression)                                                                      \
    NEON __m128##kind _mm_##name(__m128##kind x, __m128##kind y)                                                       \
    {                                                                                                                  \
        type a = (type)x, b = (type)y;                                                                                 \
        return (__m128##kind)(expression);                                                                             \
    }                                                                                                                  \
    NEON __m256##kind _mm256_##name(__m256##kind x, __m256##kind y)                                                    \
    {                                                                                                                  \
        return neon_join##kind(_mm_##name(neon_low##kind(x), neon_low##kind(y)),                                       \
                               _mm_##name(neon_high##kind(x), neon_high##kind(y)));                                    \
    }

#define NEON_TERNARY(kind, name, type, expression)                                                                     \
    NEON __m128##kind _mm_##name(__m128##kind x, __m128##kind y, __m128##kind z)                                       \
    {                                                                                                                  \
        type a = (type)x, b = (type)y, c = (type)z;                                                                    \
        return (__m128##kind)(expression);                                                                             \
    }                                                                                                                  \
    NEON __m256##kind _mm256_##name(__m256##kind x, __m256##kind y, __m256##kind z)                                    \
    {                                                                                                                  \
        return neon_join##kind(_mm_##name(neon_low##kind(x), neon_low##kind(y), neon_low##kind(z)),                    \
                               _mm_##name(neon_high##kind(x), neon_high##kind(y), neon_high##kind(z)));                \
    }

/* With a last operand n, of `count_type`, that both halves share. */
#define NEON_COUNTED(kind, name, type, count_type, expression)                                                         \
    NEON __m128##kind _mm_##name(__m128##kind x, count_type n)                                                         \
    {                                                                                                                  \
        type a = (type)x;                                                                                              \
        return (__m128##kind)(expression);                                                                             \
    }                                                                                                                  \
    NEON __m256##kind _mm256_##name(__m256##kind x, count_type n)                                                      \
    {                                                                                                                  \
        return neon_join##kind(_mm_##name(neon_low##kind(x), n), _mm_##name(neon_high##kind(x), n));                   \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

NEON __m128 neon_low(__m256 a)
{
    return __builtin_shufflevector(a, a, 0, 1, 2, 3);
}

NEON __m128 neon_high(__m256 a)
{
    return __builtin_shufflevector(a, a, 4, 5, 6, 7);
}

NEON __m256 neon_join(__m128 low, __m128 high)
{
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

NEON __m128i neon_lowi(__m256i a)
{
    return __builtin_shufflevector(a, a, 0, 1);
}

NEON __m128i neon_highi(__m256i a)
{
    return __builtin_shufflevector(a, a, 2, 3);
}

NEON __m256i neon_joini(__m128i low, __m128i high)
{
    return __builtin_shufflevector(low, high, 0, 1, 2, 3);
}

NEON __m256i neon_opaque(__m256i a)
{
    __m128i low = neon_lowi(a), high = neon_highi(a);
    __asm__ volatile("" : "+w"(low), "+w"(high));
    return neon_joini(low, high);
}

/* Between widths and kinds. */

#define _mm_castps_si128(a) ((__m128i)(a))
#define _mm_castsi128_ps(a) ((__m128)(a))
#define _mm256_castps_si256(a) ((__m256i)(a))
#define _mm256_castsi256_ps(a) ((__m256)(a))
#define _mm256_castps_pd(a) ((__m256d)(a))
#define _mm256_castpd_ps(a) ((__m256)(a))
#define _mm256_castps256_ps128 neon_low
#define _mm256_castsi256_si128 neon_lowi
#define _mm256_extractf128_ps(a, half) ((half) ? neon_high(a) : neon_low(a))
#define _mm256_extracti128_si256(a, half) ((half) ? neon_highi(a) : neon_lowi(a))
#define _mm256_set_m128(high, low) neon_join(low, high)
#define _mm256_set_m128i(high, low) neon_joini(low, high)
#define _mm256_setr_m128 neon_join
#define _mm256_setr_m128i neon_joini
#define _mm256_zextps128_ps256(a) neon_join(a, _mm_setzero_ps())
#define _mm256_zextsi128_si256(a) neon_joini(a, _mm_setzero_si128())
#define _mm_cvtsi128_si32(a) vgetq_lane_s32((int32x4_t)(a), 0)
#define _mm_cvtsi32_si128(value) _mm_setr_epi32(value, 0, 0, 0)
#define _mm_cvtss_f32(a) vgetq_lane_f32((float32x4_t)(a), 0)

NEON __m256i _mm256_broadcastsi128_si256(__m128i a)
{
    return neon_joini(a, a);
}

/* From scalars. */

#define NEON_OF(lane, bytes, ...) ((lane __attribute__((vector_size(bytes)))){__VA_ARGS__})
#define _mm_setr_ps(...) ((__m128){__VA_ARGS__})
#define _mm_setr_epi8(...) ((__m128i)NEON_OF(int8_t, 16, __VA_ARGS__))
#define _mm_setr_epi16(...) ((__m128i)NEON_OF(int16_t, 16, __VA_ARGS__))
#define _mm_setr_epi32(...) ((__m128i)NEON_OF(int32_t, 16, __VA_ARGS__))
#define _mm_set_epi64x(high, low) ((__m128i){low, high})
#define _mm256_setr_ps(...) ((__m256){__VA_ARGS__})
#define _mm256_setr_epi8(...) ((__m256i)NEON_OF(int8_t, 32, __VA_ARGS__))
#define _mm256_setr_epi16(...) ((__m256i)NEON_OF(int16_t, 32, __VA_ARGS__))
#define _mm256_setr_epi32(...) ((__m256i)NEON_OF(int32_t, 32, __VA_ARGS__))
#define _mm256_setr_epi64x(...) ((__m256i){__VA_ARGS__})
#define _mm_setzero_ps() ((__m128){0})
#define _mm_setzero_si128() ((__m128i){0})
#define _mm256_setzero_ps() ((__m256){0})
#define _mm256_setzero_si256() ((__m256i){0})

#define NEON_SPREAD(kind, name, lane, spread)                                                                          \
    NEON __m128##kind _mm_set1_##name(lane value)                                                                      \
    {                                                                                                                  \
        return (__m128##kind)spread(value);                                                                            \
    }                                                                                                                  \
    NEON __m256##kind _mm256_set1_##name(lane value)                                                                   \
    {                                                                                                                  \
        return neon_join##kind(_mm_set1_##name(value), _mm_set1_##name(value));                                        \
    }

NEON_SPREAD(, ps, float, vdupq_n_f32)
NEON_SPREAD(i, epi8, int8_t, vdupq_n_s8)
NEON_SPREAD(i, epi16, int16_t, vdupq_n_s16)
NEON_SPREAD(i, epi32, int32_t, vdupq_n_s32)
NEON_SPREAD(i, epi64x, int64_t, vdupq_n_s64)

NEON __m256d _mm256_set1_pd(double value)
{
    return (__m256d){value, value, value, value};
}

#define _mm256_broadcast_ss(from) _mm256_set1_ps(*(from))
#define _mm_broadcastw_epi16(a) _mm_set1_epi16(((int16x8_t)(a))[0])
#define _mm256_broadcastq_epi64(a) _mm256_set1_epi64x((a)[0])

#endif
