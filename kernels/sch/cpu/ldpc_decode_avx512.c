/* With 32 registers, all the inputs of the widest row stay in them. */
#include <immintrin.h>

typedef __m512i lanes;

#include "kernels/sch/cpu/ldpc_lanes.h"
#include "kernels/sch/cpu/ldpc_pack.h"

UNROLLED __m512i subtract_offset(__m512i size, __m512i offsets, __m512i index)
{
    return _mm512_subs_epu8(size, _mm512_shuffle_epi8(offsets, _mm512_min_epu8(index, _mm512_set1_epi8(15))));
}

UNROLLED __m512i negated_where(__mmask64 where, __m512i value)
{
    return _mm512_mask_sub_epi8(value, where, _mm512_setzero_si512(), value);
}

UNROLLED void decode_checks(const struct offsets *offsets, struct edges edges, int degree, __m512i *messages,
                            const int8_t *lone, int sent, bool last)
{
    __m512i inputs[BB_LDPC_MAX_DEGREE];
    __m512i signs = lone ? load_lanes(lone + edges.chunk * WIDTH) : _mm512_setzero_si512();
    __m512i second = _mm512_set1_epi8(-1), least = lone ? _mm512_abs_epi8(signs) : second;
#pragma GCC unroll 19
    for (int e = 0; e < degree; e++) {
        inputs[e] = read_edge(edges, e);
        if (e < sent)
            inputs[e] = _mm512_subs_epi8(inputs[e], messages[e]);
        __m512i size = _mm512_abs_epi8(inputs[e]);
        second = _mm512_min_epu8(second, _mm512_max_epu8(least, size));
        least = _mm512_min_epu8(least, size);
        signs ^= inputs[e];
        /* Or the compiler would keep the sizes too, and run out of registers. */
        if (degree == BB_LDPC_MAX_DEGREE)
            __asm__("" : "+v"(inputs[e]), "+v"(second));
    }
    __m512i most = _mm512_set1_epi8(BB_LDPC_MAX_MESSAGE);
    __m512i usual = subtract_offset(subtract_offset(least, offsets->by_least, least), offsets->by_gap,
                                    _mm512_sub_epi8(second, least));
    __m512i for_least = _mm512_mask_mov_epi8(subtract_offset(second, offsets->by_second, second),
                                             _mm512_cmpeq_epi8_mask(least, second), usual);
    for_least = negated_where(_mm512_movepi8_mask(signs), _mm512_min_epu8(for_least, most));
    usual = negated_where(_mm512_movepi8_mask(signs), _mm512_min_epu8(usual, most));
#pragma GCC unroll 19
    for (int e = 0; e < degree; e++) {
        __mmask64 is_least = _mm512_cmpeq_epi8_mask(_mm512_abs_epi8(inputs[e]), least);
        __m512i message =
            negated_where(_mm512_movepi8_mask(inputs[e]), _mm512_mask_blend_epi8(is_least, usual, for_least));
        if (!last)
            messages[e] = message;
        write_edge(edges, e, _mm512_adds_epi8(inputs[e], message));
    }
}

UNROLLED __m512i message_to_undecided(const struct offsets *offsets, struct edges edges, int degree)
{
    __m512i signs = _mm512_setzero_si512(), least = _mm512_set1_epi8(-1);
#pragma GCC unroll 19
    for (int e = 0; e < degree; e++) {
        __m512i input = read_edge(edges, e);
        least = _mm512_min_epu8(least, _mm512_abs_epi8(input));
        signs ^= input;
    }
    __m512i size = subtract_offset(least, offsets->by_second, least);
    return negated_where(_mm512_movepi8_mask(signs), _mm512_min_epu8(size, _mm512_set1_epi8(BB_LDPC_MAX_MESSAGE)));
}

UNROLLED uint64_t failing_checks(struct edges edges, int degree)
{
    __m512i signs = _mm512_setzero_si512(), least = _mm512_set1_epi8(-1);
    for (int e = 0; e < degree; e++) {
        __m512i bits = read_edge(edges, e);
        signs ^= bits;
        least = _mm512_min_epu8(least, bits);
    }
    return _mm512_movepi8_mask(signs) | _mm512_testn_epi8_mask(least, least);
}

UNROLLED void store_signs(uint8_t *bytes, __m512i sums)
{
    __m512i reverse = _mm512_broadcast_i32x4(_mm_setr_epi8(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8));
    uint64_t signs = _mm512_movepi8_mask(_mm512_shuffle_epi8(sums, reverse));
    memcpy(bytes, &signs, sizeof signs);
}

UNROLLED __m512i order_of(__m512i sources)
{
    return sources;
}

UNROLLED __m512i permute(__m512i bytes, __m512i order)
{
    return _mm512_permutexvar_epi8(order, bytes);
}

UNROLLED __m512i shifts_of(const struct bb_ldpc_edge *edge, __m512i picks, __m512i liftings, __m512i reciprocals)
{
    __m512i table = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)edge->shift));
    __m512i shifts = _mm512_shuffle_epi8(table, picks);
    return _mm512_sub_epi16(shifts, _mm512_mullo_epi16(_mm512_mulhi_epu16(shifts, reciprocals), liftings));
}

uint32_t bb_ldpc_decode_pack_avx512(struct bb_ldpc_job *jobs, int count, void *scratch)
{
    return decode_pack(jobs, count, scratch);
}

bool bb_ldpc_decode_avx512(struct bb_ldpc_job *job, void *scratch)
{
    return job->lifting <= WIDTH ? decode_pack(job, 1, scratch) : decode(job, scratch);
}
