#include "kernels/common/cpu/intrinsics.h"

typedef __m256i lanes;

#include "kernels/sch/cpu/ldpc_lanes.h"
#include "kernels/sch/cpu/ldpc_pack.h"

UNROLLED __m256i subtract_offset(__m256i size, __m256i offsets, __m256i index)
{
    return _mm256_subs_epu8(size, _mm256_shuffle_epi8(offsets, _mm256_min_epu8(index, _mm256_set1_epi8(15))));
}

/* Negated where `signs` is below zero. */
UNROLLED __m256i with_signs(__m256i values, __m256i signs)
{
#ifdef BB_AVX2_ON_NEON
    __m256i negative = _mm256_cmpgt_epi8(_mm256_setzero_si256(), signs);
    return _mm256_sub_epi8(values ^ negative, negative);
#else
    return _mm256_sign_epi8(values, signs | _mm256_set1_epi8(1));
#endif
}

UNROLLED void decode_checks(const struct offsets *offsets, struct edges edges, int degree, __m256i *messages,
                            const int8_t *lone, int sent, bool last)
{
    __m256i inputs[BB_LDPC_MAX_DEGREE];
    __m256i signs = lone ? load_bytes(lone + edges.chunk * WIDTH) : _mm256_setzero_si256();
    __m256i second = _mm256_set1_epi8(-1), least = lone ? _mm256_abs_epi8(signs) : second;
#pragma GCC unroll 19
    for (int e = 0; e < degree; e++) {
        inputs[e] = read_edge(edges, e);
        if (e < sent)
            inputs[e] = _mm256_subs_epi8(inputs[e], messages[e]);
        __m256i size = _mm256_abs_epi8(inputs[e]);
        second = _mm256_min_epu8(second, _mm256_max_epu8(least, size));
        least = _mm256_min_epu8(least, size);
        signs ^= inputs[e];
        /* Or the compiler would keep the sizes too, in memory. */
        if (degree == BB_LDPC_MAX_DEGREE)
            X86_HINT(__asm__("" : "+x"(inputs[e]), "+x"(second)));
    }
    __m256i most = _mm256_set1_epi8(BB_LDPC_MAX_MESSAGE);
    __m256i usual = subtract_offset(subtract_offset(least, offsets->by_least, least), offsets->by_gap,
                                    _mm256_sub_epi8(second, least));
    __m256i for_least = _mm256_blendv_epi8(subtract_offset(second, offsets->by_second, second), usual,
                                           _mm256_cmpeq_epi8(least, second));
    for_least = with_signs(_mm256_min_epu8(for_least, most), signs);
    usual = with_signs(_mm256_min_epu8(usual, most), signs);
#pragma GCC unroll 19
    for (int e = 0; e < degree; e++) {
        __m256i is_least = _mm256_cmpeq_epi8(_mm256_abs_epi8(inputs[e]), least);
        __m256i message = with_signs(_mm256_blendv_epi8(usual, for_least, is_least), inputs[e]);
        if (!last)
            messages[e] = message;
        write_edge(edges, e, _mm256_adds_epi8(inputs[e], message));
    }
}

UNROLLED __m256i message_to_undecided(const struct offsets *offsets, struct edges edges, int degree)
{
    __m256i signs = _mm256_setzero_si256(), least = _mm256_set1_epi8(-1);
#pragma GCC unroll 19
    for (int e = 0; e < degree; e++) {
        __m256i input = read_edge(edges, e);
        least = _mm256_min_epu8(least, _mm256_abs_epi8(input));
        signs ^= input;
    }
    __m256i size = subtract_offset(least, offsets->by_second, least);
    return with_signs(_mm256_min_epu8(size, _mm256_set1_epi8(BB_LDPC_MAX_MESSAGE)), signs);
}

UNROLLED uint64_t failing_checks(struct edges edges, int degree)
{
    __m256i signs = _mm256_setzero_si256(), undecided = signs;
    for (int e = 0; e < degree; e++) {
        __m256i bits = read_edge(edges, e);
        signs ^= bits;
        undecided |= _mm256_cmpeq_epi8(bits, _mm256_setzero_si256());
    }
    return (unsigned)_mm256_movemask_epi8(signs | undecided);
}

UNROLLED void store_signs(uint8_t *bytes, __m256i sums)
{
    __m256i reverse = _mm256_broadcastsi128_si256(_mm_setr_epi8(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8));
    int signs = _mm256_movemask_epi8(_mm256_shuffle_epi8(sums, reverse));
    memcpy(bytes, &signs, sizeof signs);
}

/* A shuffle stays within each half, so the top bit says which lanes come from the other. */
UNROLLED __m256i order_of(__m256i sources)
{
    __m256i half = _mm256_set1_epi8(16);
    return sources | _mm256_slli_epi16((sources & half) ^ _mm256_blend_epi32(_mm256_setzero_si256(), half, 0xf0), 3);
}

UNROLLED __m256i permute(__m256i bytes, __m256i order)
{
    return _mm256_shuffle_epi8(bytes, order) |
           _mm256_shuffle_epi8(_mm256_permute2x128_si256(bytes, bytes, 1), order ^ _mm256_set1_epi8(INT8_MIN));
}

UNROLLED __m256i shifts_of(const struct bb_ldpc_edge *edge, __m256i picks, __m256i liftings, __m256i reciprocals)
{
    __m256i table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)edge->shift));
    __m256i shifts = _mm256_shuffle_epi8(table, picks);
    return _mm256_sub_epi16(shifts, _mm256_mullo_epi16(_mm256_mulhi_epu16(shifts, reciprocals), liftings));
}

uint32_t bb_ldpc_decode_pack_avx2(struct bb_ldpc_job *jobs, int count, void *scratch)
{
    return decode_pack(jobs, count, scratch);
}

bool bb_ldpc_decode_avx2(struct bb_ldpc_job *job, void *scratch)
{
    return job->lifting <= WIDTH ? decode_pack(job, 1, scratch) : decode(job, scratch);
}
