/* The list decoder's steps (kernels/uci/polar_walk.h). A vector holds all paths of two values, and a shuffle of its
 * bytes reorders them. */
#include "kernels/common/cpu/intrinsics.h"
#include "kernels/uci/cpu/list.h"

struct list {
    struct list_memory *memory;
    __m128i metrics, checks, order;
};

LIST_STEP __m128i load_one(const struct paths *values)
{
    return _mm_load_si128((const __m128i *)values);
}

LIST_STEP void store_one(struct paths *values, __m128i vector)
{
    _mm_store_si128((__m128i *)values, vector);
}

/* Two values; or one, with zeros. */

LIST_STEP __m256i load(const struct paths *values, bool one)
{
    return one ? _mm256_zextsi128_si256(load_one(values)) : _mm256_loadu_si256((const __m256i *)values);
}

LIST_STEP void store(struct paths *values, bool one, __m256i vector)
{
    if (one)
        store_one(values, _mm256_castsi256_si128(vector));
    else
        _mm256_storeu_si256((__m256i *)values, vector);
}

LIST_STEP __m128i same_order(void)
{
    return _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

LIST_STEP void left_of(struct paths *to, int count, bool one)
{
    __m256i a = load(to + count, one), b = load(to + 2 * count, one);
    __m256i least = _mm256_min_epi16(_mm256_abs_epi16(a), _mm256_abs_epi16(b));
    store(to, one, _mm256_sign_epi16(least, _mm256_sign_epi16(a, b)));
}

LIST_STEP void go_left(struct list *list, int level)
{
    struct paths *llrs = list->memory->llrs;
    if (level == 0)
        left_of(llrs + 1, 1, true);
    else
        for (int count = 1 << level, i = 0; i < count; i += 2)
            left_of(llrs + count + i, count, false);
}

LIST_STEP void right_of(struct paths *to, int count, const struct paths *signs, __m256i order, bool one)
{
    __m256i a = _mm256_shuffle_epi8(load(to + count, one), order),
            b = _mm256_shuffle_epi8(load(to + 2 * count, one), order);
    __m256i sum = _mm256_adds_epi16(b, _mm256_sign_epi16(a, load(signs, one)));
    store(to, one, _mm256_max_epi16(sum, _mm256_set1_epi16(-BB_POLAR_MOST_LLR)));
}

LIST_STEP void go_right(struct list *list, int level, int first)
{
    struct paths *llrs = list->memory->llrs, *signs = list->memory->signs + first;
    __m256i order = _mm256_broadcastsi128_si256(list->order);
    if (level == 0)
        right_of(llrs + 1, 1, signs - 1, order, true);
    else
        for (int count = 1 << level, i = 0; i < count; i += 2)
            right_of(llrs + count + i, count, signs - count + i, order, false);
}

LIST_STEP __m256i penalty_of(const struct paths *llrs, struct paths *signs, bool one)
{
    store(signs, one, _mm256_set1_epi16(1));
    return _mm256_abs_epi16(_mm256_min_epi16(load(llrs, one), _mm256_setzero_si256()));
}

LIST_STEP void freeze(struct list *list, int level, int first)
{
    struct paths *llrs = list->memory->llrs, *signs = list->memory->signs + first;
    __m256i sum = _mm256_setzero_si256();
    if (level == 0)
        sum = penalty_of(llrs + 1, signs, true);
    else
        for (int count = 1 << level, i = 0; i < count; i += 2)
            sum = _mm256_adds_epu16(sum, penalty_of(llrs + count + i, signs + i, false));
    list->metrics =
        _mm_adds_epu16(list->metrics, _mm_adds_epu16(_mm256_castsi256_si128(sum), _mm256_extracti128_si256(sum, 1)));
    list->order = same_order();
}

LIST_STEP void check(struct list *list, int first, int shift)
{
    __m128i bits = _mm_srai_epi16(_mm_slli_epi16(list->checks, 15 - shift), 15);
    __m128i signs = _mm_or_si128(bits, _mm_set1_epi16(1)),
            llrs = _mm_sign_epi16(load_one(list->memory->llrs + 1), signs);
    list->metrics = _mm_adds_epu16(list->metrics, _mm_abs_epi16(_mm_min_epi16(llrs, _mm_setzero_si128())));
    store_one(list->memory->signs + first, signs);
    list->order = same_order();
}

/* As the plain version. PHMINPOSUW gives the least value in the first lane, and its lane in the second. */
LIST_STEP void split(struct list *list, int first, int nth, unsigned toggles)
{
    const __m128i paths = _mm_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7), ones = _mm_set1_epi16(-1),
                  second = _mm_set1_epi16(0x0302);
    __m128i llrs = load_one(list->memory->llrs + 1), metrics = list->metrics, parents = paths;
    __m128i others = _mm_adds_epu16(metrics, _mm_abs_epi16(llrs)), flipped = _mm_setzero_si128();
    for (;;) {
        __m128i best = _mm_minpos_epu16(others), worst = _mm_minpos_epu16(_mm_xor_si128(metrics, ones));
        if ((uint16_t)_mm_cvtsi128_si32(best) >= (uint16_t)~_mm_cvtsi128_si32(worst))
            break;
        __m128i parent = _mm_shuffle_epi8(best, second),
                replaced = _mm_cmpeq_epi16(paths, _mm_shuffle_epi8(worst, second));
        metrics = _mm_blendv_epi8(metrics, _mm_broadcastw_epi16(best), replaced);
        parents = _mm_blendv_epi8(parents, parent, replaced);
        flipped = _mm_or_si128(flipped, replaced);
        others = _mm_or_si128(others, _mm_cmpeq_epi16(paths, parent));
    }
    list->metrics = metrics;
    list->order = _mm_add_epi16(_mm_mullo_epi16(parents, _mm_set1_epi16(ORDER_STEP)), _mm_set1_epi16(ORDER_OF_FIRST));
    __m128i bits = _mm_xor_si128(_mm_shuffle_epi8(_mm_srai_epi16(llrs, 15), list->order), flipped);
    list->checks = _mm_xor_si128(_mm_shuffle_epi8(list->checks, list->order),
                                 _mm_and_si128(bits, _mm_set1_epi16((int16_t)toggles)));
    store_one(list->memory->signs + first, _mm_or_si128(bits, _mm_set1_epi16(1)));
    store_one(list->memory->history + nth, _mm_or_si128(list->order, _mm_slli_epi16(bits, 15)));
}

LIST_STEP void join_signs(struct paths *signs, int count, __m256i order, bool one)
{
    store(signs, one, _mm256_sign_epi16(_mm256_shuffle_epi8(load(signs, one), order), load(signs + count, one)));
}

LIST_STEP void join(struct list *list, int level, int first)
{
    struct paths *signs = list->memory->signs + first;
    __m256i order = _mm256_broadcastsi128_si256(list->order);
    if (level == 1)
        join_signs(signs, 1, order, true);
    else
        for (int count = 1 << (level - 1), i = 0; i < count; i += 2)
            join_signs(signs + i, count, order, false);
    list->order = _mm_shuffle_epi8(load_one(list->memory->orders + level - 1), list->order);
}

LIST_STEP void keep_order(struct list *list, int level)
{
    store_one(list->memory->orders + level, list->order);
}

#include "kernels/uci/polar_walk.h"

static void decode_list(struct list_memory *memory, const struct bb_polar_channels *channels, int levels,
                        unsigned polynomial)
{
    struct list list = {memory, load_one(&memory->metrics), load_one(&memory->checks), same_order()};
    walk(&list, channels, levels, polynomial);
    store_one(&memory->metrics, list.metrics);
    store_one(&memory->checks, list.checks);
}

#include "kernels/uci/cpu/decode_loops.h"

void bb_decode_uci_avx2(struct bb_uci_job *job, void *scratch)
{
    decode(job, scratch);
}
