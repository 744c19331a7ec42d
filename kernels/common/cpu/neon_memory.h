/* x86's loads and stores on NEON. None needs alignment. */
#ifndef BB_KERNELS_COMMON_CPU_NEON_MEMORY_H
#define BB_KERNELS_COMMON_CPU_NEON_MEMORY_H

#include "kernels/common/cpu/neon_vectors.h"

#define NEON_MOVES(type, load, store)                                                                                  \
    NEON type load(const void *from)                                                                                   \
    {                                                                                                                  \
        type value;                                                                                                    \
        memcpy(&value, from, sizeof value);                                                                            \
        return value;                                                                                                  \
    }                                                                                                                  \
    NEON void store(void *to, type value)                                                                              \
    {                                                                                                                  \
        memcpy(to, &value, sizeof value);                                                                              \
    }

NEON_MOVES(__m128, _mm_loadu_ps, _mm_storeu_ps)
NEON_MOVES(__m256, _mm256_loadu_ps, _mm256_storeu_ps)
NEON_MOVES(__m128i, _mm_loadu_si128, _mm_storeu_si128)
NEON_MOVES(__m256i, _mm256_loadu_si256, _mm256_storeu_si256)
NEON_MOVES(long long, neon_load_word, neon_store_word)

#define _mm_load_si128 _mm_loadu_si128
#define _mm_store_si128 _mm_storeu_si128
#define _mm256_load_ps _mm256_loadu_ps
#define _mm256_store_ps _mm256_storeu_ps
#define _mm256_loadu2_m128(high, low) neon_join(_mm_loadu_ps(low), _mm_loadu_ps(high))
#define _mm256_loadu2_m128i(high, low) neon_joini(_mm_loadu_si128(low), _mm_loadu_si128(high))
#define _mm_loadl_epi64(from) ((__m128i){neon_load_word(from), 0})
#define _mm_loadh_pi(a, from) ((__m128)(__m128i){((__m128i)(a))[0], neon_load_word(from)})
#define _mm_storel_epi64(to, a) neon_store_word(to, (a)[0])
#define _mm_storel_pi(to, a) neon_store_word(to, ((__m128i)(a))[0])
#define _mm_storeh_pi(to, a) neon_store_word(to, ((__m128i)(a))[1])

/* An ordinary store, which whatever publishes the result orders without a fence of its own. */
#define _mm256_stream_ps _mm256_storeu_ps
#define _mm_sfence() ((void)0)

NEON void _mm256_storeu2_m128i(void *high, void *low, __m256i a)
{
    _mm_storeu_si128(low, neon_lowi(a));
    _mm_storeu_si128(high, neon_highi(a));
}

/* NEON has no masks. These go lane by lane only in a half that is partly masked. */

NEON __m128 _mm_maskload_ps(const float *from, __m128i mask)
{
    int32x4_t signs = (int32x4_t)mask;
    if (vmaxvq_s32(signs) < 0)
        return _mm_loadu_ps(from);
    if (vminvq_s32(signs) >= 0)
        return _mm_setzero_ps();
    return (__m128){signs[0] < 0 ? from[0] : 0, signs[1] < 0 ? from[1] : 0, signs[2] < 0 ? from[2] : 0,
                    signs[3] < 0 ? from[3] : 0};
}

NEON void _mm_maskstore_ps(float *to, __m128i mask, __m128 a)
{
    int32x4_t signs = (int32x4_t)mask;
    if (vmaxvq_s32(signs) < 0)
        _mm_storeu_ps(to, a);
    else
        for (int i = 0; i < 4; i++)
            if (signs[i] < 0)
                to[i] = a[i];
}

NEON __m256 _mm256_maskload_ps(const float *from, __m256i mask)
{
    return neon_join(_mm_maskload_ps(from, neon_lowi(mask)), _mm_maskload_ps(from + 4, neon_highi(mask)));
}

NEON void _mm256_maskstore_ps(float *to, __m256i mask, __m256 a)
{
    _mm_maskstore_ps(to, neon_lowi(mask), neon_low(a));
    _mm_maskstore_ps(to + 4, neon_highi(mask), neon_high(a));
}

#endif
