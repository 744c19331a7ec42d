/* The receiver's vectors on a CPU, as kernels/pucch/receiver.h describes them. One thread is the only team. The
 * compiler makes the arithmetic of whatever vectors the processor has; only what crosses lanes is written for each. */
#ifndef BB_KERNELS_PUCCH_CPU_LANES_H
#define BB_KERNELS_PUCCH_CPU_LANES_H

#include <string.h>

#include "kernels/common/cpu/intrinsics.h"
#include "kernels/common/work.h"
#include "kernels/uci/cpu/decode.h"

#define STEP static __attribute__((noinline))
/* A sanitiser takes minutes over so much forced inlining and unrolling. */
#ifdef BB_SANITIZED
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 12")
#endif
#define ROLLED
#define IS_ONE_TEAM true
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_FIXED(i, count) UNROLL for (int i = 0; i < (count); i++)
#define EACH_TURN(i, count) for (int i = 0, i##_end = (count); i < i##_end; i++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define EACH_SHARE EACH_TURN
#define EACH_THREAD EACH_TURN
#define EACH_LANE EACH_TURN

#define LANE(vector, k) ((vector).parts[(k) / WIDTH][(k) % WIDTH])

/* A compiler keeps a vector that is wider than its registers in memory, so the lanes are in parts. EACH_PART is no
 * loop, since unrolling one in each of the thousands of operations would take most of the time to compile. */
#define FOR_PART(i, part, ...)                                                                                         \
    {                                                                                                                  \
        enum { i = (part) };                                                                                           \
        __VA_ARGS__;                                                                                                   \
    }
#ifdef __AVX512F__
enum { WIDTH = 16 };
#define PART_INDICES 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define EACH_PART(i, ...) FOR_PART(i, 0, __VA_ARGS__)
#elif defined(BB_AVX2)
enum { WIDTH = 8 };
#define PART_INDICES 0, 1, 2, 3, 4, 5, 6, 7
#define EACH_PART(i, ...) FOR_PART(i, 0, __VA_ARGS__) FOR_PART(i, 1, __VA_ARGS__)
#else
enum { WIDTH = 4 };
#define PART_INDICES 0, 1, 2, 3
#define EACH_PART(i, ...)                                                                                              \
    FOR_PART(i, 0, __VA_ARGS__) FOR_PART(i, 1, __VA_ARGS__) FOR_PART(i, 2, __VA_ARGS__) FOR_PART(i, 3, __VA_ARGS__)
#endif
enum { PARTS = BB_PUCCH_LANES / WIDTH };

typedef float lane_part __attribute__((vector_size(4 * WIDTH)));
typedef float stored_part __attribute__((vector_size(4 * WIDTH), aligned(4)));
typedef int32_t int_part __attribute__((vector_size(4 * WIDTH)));

typedef struct {
    lane_part parts[PARTS];
} lanes;

struct row {
    lanes re, im;
};

enum { ROW_BYTES = sizeof(struct row), ACROSS_BYTES = 0 };

/* Returns the lanes whose part `i` is this. */
#define RETURN_PARTS(i, value)                                                                                         \
    lanes result;                                                                                                      \
    EACH_PART(i, result.parts[i] = (value))                                                                            \
    return result

/* The lowest of some bits. */
INLINE int first_of(unsigned bits)
{
    return __builtin_ctz(bits);
}

INLINE int_part indices_of(int i)
{
    return (int_part){PART_INDICES} + i * WIDTH;
}

INLINE lanes lane_numbers(void)
{
    RETURN_PARTS(i, __builtin_convertvector(indices_of(i), lane_part));
}

INLINE lanes all_lanes(float value)
{
    RETURN_PARTS(i, value - (lane_part){0});
}

INLINE lanes lanes_of_bits(unsigned bits)
{
    RETURN_PARTS(i, (lane_part)((((int)bits & 1 << indices_of(i)) > 0) & (int_part)all_lanes(1).parts[0]));
}

INLINE lanes load_lanes(const float *values)
{
    RETURN_PARTS(i, ((const stored_part *)values)[i]);
}

INLINE void store_lanes(float *values, lanes vector){EACH_PART(i, ((stored_part *)values)[i] = vector.parts[i])}

INLINE lanes plus(lanes a, lanes b)
{
    RETURN_PARTS(i, a.parts[i] + b.parts[i]);
}

INLINE lanes minus(lanes a, lanes b)
{
    RETURN_PARTS(i, a.parts[i] - b.parts[i]);
}

INLINE lanes times(lanes a, lanes b)
{
    RETURN_PARTS(i, a.parts[i] * b.parts[i]);
}

INLINE lanes over(lanes a, lanes b)
{
    RETURN_PARTS(i, a.parts[i] / b.parts[i]);
}

INLINE lanes magnitudes(lanes vector)
{
    RETURN_PARTS(i, (lane_part)((int_part)vector.parts[i] & INT32_MAX));
}

INLINE float lane_of(lanes vector, int k)
{
    float values[BB_PUCCH_LANES];
    store_lanes(values, vector);
    return values[k];
}

#ifdef BB_AVX2

/* A window's product with a filter: four complex values. */
INLINE __m256 filtered(const float *window, const struct bb_pucch_filter *filter)
{
    __m256 sums[3] = {{0}};
    EACH_FIXED (i, 3 * BB_PUCCH_GROUPS) {
        double both;
        memcpy(&both, window + 2 * i, sizeof both);
        sums[i / BB_PUCCH_GROUPS] += (__m256)_mm256_set1_pd(both) * _mm256_loadu_ps(filter->taps[i][0]);
    }
    return sums[0] + sums[1] + sums[2];
}

INLINE __m256 halves_added(lanes vector)
{
#ifdef __AVX512F__
    return _mm512_castps512_ps256(vector.parts[0]) + _mm512_extractf32x8_ps(vector.parts[0], 1);
#else
    return vector.parts[0] + vector.parts[1];
#endif
}

INLINE float sum_of_lanes(lanes vector)
{
    __m256 eight = halves_added(vector);
    __m128 four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1),
           two = four + _mm_movehl_ps(four, four);
    return (two + _mm_movehdup_ps(two))[0];
}

INLINE struct bb_complex sum_of_row(struct row row)
{
    __m256 re = halves_added(row.re), im = halves_added(row.im);
    __m256 four = _mm256_unpacklo_ps(re, im) + _mm256_unpackhi_ps(re, im);
    __m128 two = _mm256_castps256_ps128(four) + _mm256_extractf128_ps(four, 1), one = two + _mm_movehl_ps(two, two);
    return bb_cmake(one[0], one[1]);
}

#endif

/* With AVX, load_values and store_values have only the sets of lanes that the receiver uses: all, format 2's data, and
 * every third. */

#ifdef __AVX512F__

INLINE lanes roots_of(lanes vector)
{
    return (lanes){{_mm512_sqrt_ps(vector.parts[0])}};
}

INLINE lanes ahead(lanes vector, int distance)
{
    return (lanes){{_mm512_permutexvar_ps((__m512i)(indices_of(0) + distance), vector.parts[0])}};
}

INLINE lanes load_bytes(const int8_t *bytes)
{
    return (lanes){{_mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)bytes)))}};
}

INLINE void store_bytes(int8_t *bytes, lanes vector)
{
    __m128i packed = _mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(vector.parts[0]));
    _mm_storeu_si128((__m128i *)bytes, _mm_max_epi8(packed, _mm_set1_epi8(-INT8_MAX)));
}

/* The lanes in `places` get the complex values that begin at those floats of two vectors. */
INLINE struct row picked(__m512 low, __m512 high, int_part from, unsigned places)
{
    return (struct row){{{_mm512_maskz_permutex2var_ps((__mmask16)places, low, (__m512i)from, high)}},
                        {{_mm512_maskz_permutex2var_ps((__mmask16)places, low, (__m512i)(from + 1), high)}}};
}

INLINE struct row load_values(const float *values, unsigned places)
{
    __m512 low = _mm512_loadu_ps(values);
    if (places == 0xfff)
        return picked(low, _mm512_castps256_ps512(_mm256_loadu_ps(values + 16)), 2 * indices_of(0), places);
    return picked(low, low, (int_part){0, 0, 2, 4, 0, 6, 8, 0, 10, 12, 0, 14}, places);
}

INLINE void store_values(float *values, struct row row, unsigned places)
{
    bool four = places == 0x249;
    int_part from = four ? (int_part){0, 16, 3, 19, 6, 22, 9, 25}
                         : (int_part){0, 16, 2, 18, 3, 19, 5, 21, 6, 22, 8, 24, 9, 25, 11, 27};
    __m512 both = _mm512_permutex2var_ps(row.re.parts[0], (__m512i)from, row.im.parts[0]);
    if (four)
        _mm256_storeu_ps(values, _mm512_castps512_ps256(both));
    else
        _mm512_storeu_ps(values, both);
}

INLINE struct row smoothed(const float *window, const struct bb_pucch_filter *filter)
{
    __m512 sum = _mm512_castps256_ps512(filtered(window, filter));
    return picked(sum, sum, (int_part){0, 0, 0, 2, 2, 2, 4, 4, 4, 6, 6, 6}, 0xfff);
}

#elif defined(BB_AVX2)

INLINE lanes roots_of(lanes vector)
{
    RETURN_PARTS(i, _mm256_sqrt_ps(vector.parts[i]));
}

INLINE lanes ahead(lanes vector, int distance)
{
    __m256i low = (__m256i)vector.parts[0], high = (__m256i)vector.parts[1],
            middle = _mm256_permute2x128_si256(low, high, 0x21);
    if (distance == 1)
        return (lanes){{(lane_part)_mm256_alignr_epi8(middle, low, 4), (lane_part)_mm256_bsrli_epi128(high, 4)}};
    if (distance == 2)
        return (lanes){{(lane_part)_mm256_alignr_epi8(middle, low, 8), (lane_part)_mm256_bsrli_epi128(high, 8)}};
    return (lanes){{(lane_part)_mm256_alignr_epi8(middle, low, 12), (lane_part)_mm256_bsrli_epi128(high, 12)}};
}

INLINE lanes load_bytes(const int8_t *bytes)
{
    RETURN_PARTS(i, _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)(bytes + i * WIDTH)))));
}

INLINE void store_bytes(int8_t *bytes, lanes vector)
{
    __m256i words = _mm256_permute4x64_epi64(
        _mm256_packs_epi32(_mm256_cvtps_epi32(vector.parts[0]), _mm256_cvtps_epi32(vector.parts[1])), 0xd8);
    __m128i packed = _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    _mm_storeu_si128((__m128i *)bytes, _mm_max_epi8(packed, _mm_set1_epi8(-INT8_MAX)));
}

INLINE struct row load_values(const float *values, unsigned places)
{
    __m256 a = _mm256_loadu2_m128(values + 8, values), b = _mm256_loadu2_m128(values + 12, values + 4);
    __m256 re = _mm256_shuffle_ps(a, b, 0x88), im = _mm256_shuffle_ps(a, b, 0xdd);
    if (places == 0xfff) {
        __m128 c = _mm_loadu_ps(values + 16), d = _mm_loadu_ps(values + 20);
        return (struct row){{{re, _mm256_zextps128_ps256(_mm_shuffle_ps(c, d, 0x88))}},
                            {{im, _mm256_zextps128_ps256(_mm_shuffle_ps(c, d, 0xdd))}}};
    }
    __m256i low = _mm256_setr_epi32(0, 0, 1, 2, 0, 3, 4, 0), high = _mm256_setr_epi32(5, 6, 0, 7, 0, 0, 0, 0);
    lanes used = lanes_of_bits(places);
    return (struct row){times((lanes){{_mm256_permutevar8x32_ps(re, low), _mm256_permutevar8x32_ps(re, high)}}, used),
                        times((lanes){{_mm256_permutevar8x32_ps(im, low), _mm256_permutevar8x32_ps(im, high)}}, used)};
}

INLINE void store_values(float *values, struct row row, unsigned places)
{
    /* The wanted lanes of the second part move into gaps of the first, and then to where unpacking takes them from. */
    bool four = places == 0x249;
    __m256i order = four ? _mm256_setr_epi32(0, 3, 0, 0, 6, 1, 0, 0) : _mm256_setr_epi32(0, 2, 6, 4, 3, 5, 1, 7);
    __m256 both[2];
    EACH_FIXED (i, 2) {
        lanes from = i ? row.im : row.re;
        __m256 high = four ? (__m256)from.parts[1] : _mm256_permute2f128_ps(from.parts[1], from.parts[1], 0);
        both[i] = _mm256_permutevar8x32_ps(
            four ? _mm256_blend_ps(from.parts[0], high, 0x02) : _mm256_blend_ps(from.parts[0], high, 0x92), order);
    }
    ((stored_part *)values)[0] = _mm256_unpacklo_ps(both[0], both[1]);
    if (!four)
        ((stored_part *)values)[1] = _mm256_unpackhi_ps(both[0], both[1]);
}

INLINE struct row smoothed(const float *window, const struct bb_pucch_filter *filter)
{
    __m256 sum = filtered(window, filter);
    __m128 high = _mm256_extractf128_ps(sum, 1);
    return (struct row){{{_mm256_permutevar8x32_ps(sum, _mm256_setr_epi32(0, 0, 0, 2, 2, 2, 4, 4)),
                          _mm256_zextps128_ps256(_mm_permute_ps(high, 0xa8))}},
                        {{_mm256_permutevar8x32_ps(sum, _mm256_setr_epi32(1, 1, 1, 3, 3, 3, 5, 5)),
                          _mm256_zextps128_ps256(_mm_permute_ps(high, 0xfd))}}};
}

#else

INLINE lanes roots_of(lanes vector)
{
    EACH_TURN (k, BB_PUCCH_LANES)
        LANE(vector, k) = sqrtf(LANE(vector, k));
    return vector;
}

INLINE float sum_of_lanes(lanes vector)
{
    lane_part sum = vector.parts[0] + vector.parts[2] + (vector.parts[1] + vector.parts[3]);
    return sum[0] + sum[2] + (sum[1] + sum[3]);
}

INLINE struct bb_complex sum_of_row(struct row row)
{
    return bb_cmake(sum_of_lanes(row.re), sum_of_lanes(row.im));
}

INLINE lanes ahead(lanes vector, int distance)
{
    lanes moved = all_lanes(0);
    EACH_FIXED (k, BB_SUBCARRIERS - distance)
        LANE(moved, k) = LANE(vector, k + distance);
    return moved;
}

INLINE lanes load_bytes(const int8_t *bytes)
{
    float values[BB_PUCCH_LANES];
    EACH_TURN (k, BB_PUCCH_LANES)
        values[k] = bytes[k];
    return load_lanes(values);
}

INLINE void store_bytes(int8_t *bytes, lanes vector)
{
    /* Adding this leaves the nearest integer in the low bits. */
    enum { ZERO = 0x4b400000 };
    vector = plus(vector, all_lanes(0x1.8p23f));
    EACH_FIXED (i, PARTS)
        EACH_FIXED (k, WIDTH)
            bytes[i * WIDTH + k] =
                (int8_t)(bb_clamp(((int_part)vector.parts[i])[k], ZERO - INT8_MAX, ZERO + INT8_MAX) - ZERO);
}

INLINE struct row load_values(const float *values, unsigned places)
{
    float re[BB_PUCCH_LANES] = {0}, im[BB_PUCCH_LANES] = {0};
    EACH_FIXED (k, BB_SUBCARRIERS)
        if (places >> k & 1) {
            re[k] = *values++;
            im[k] = *values++;
        }
    return (struct row){load_lanes(re), load_lanes(im)};
}

INLINE void store_values(float *values, struct row row, unsigned places)
{
    EACH_FIXED (k, BB_SUBCARRIERS)
        if (places >> k & 1) {
            *values++ = LANE(row.re, k);
            *values++ = LANE(row.im, k);
        }
}

INLINE struct row smoothed(const float *window, const struct bb_pucch_filter *filter)
{
    float sums[BB_PUCCH_GROUPS][2] = {{0}};
    EACH_FIXED (i, 3 * BB_PUCCH_GROUPS)
        EACH_FIXED (k, 2 * BB_PUCCH_GROUPS)
            sums[k / 2][k % 2] += window[2 * i + k % 2] * filter->taps[i][k / 2][k % 2];
    float re[BB_PUCCH_LANES] = {0}, im[BB_PUCCH_LANES] = {0};
    EACH_FIXED (k, BB_SUBCARRIERS) {
        re[k] = sums[k / 3][0];
        im[k] = sums[k / 3][1];
    }
    return (struct row){load_lanes(re), load_lanes(im)};
}

#endif

INLINE void push_means(float *window, struct row row)
{
    store_lanes(window, load_lanes(window + 2 * BB_PUCCH_GROUPS));
    store_values(window + 4 * BB_PUCCH_GROUPS, row, 0x249);
}

/* Half the angle, by Taylor's series, and then doubled. The error is under 1e-5. */
INLINE struct row phasors_of(lanes cycles)
{
    struct row phasors;
    EACH_FIXED (i, PARTS) {
        lane_part x = BB_PI * (cycles.parts[i] - (cycles.parts[i] + 0x1.8p23f - 0x1.8p23f)), square = x * x;
        lane_part sine =
            x * (1 + square * (-1.0f / 6 + square * (1.0f / 120 + square * (-1.0f / 5040 + square * (1.0f / 369000)))));
        lane_part cosine =
            1 + square * (-0.5f + square * (1.0f / 24 + square * (-1.0f / 720 + square * (1.0f / 40320 -
                                                                                          square * (1.0f / 3696000)))));
        phasors.re.parts[i] = 1 - 2 * sine * sine;
        phasors.im.parts[i] = 2 * sine * cosine;
    }
    return phasors;
}

INLINE struct row row_at(const void *rows, int index)
{
    const float *values = (const float *)rows + 2 * BB_PUCCH_LANES * index;
    return (struct row){load_lanes(values), load_lanes(values + BB_PUCCH_LANES)};
}

INLINE void set_row(void *rows, int index, struct row row)
{
    float *values = (float *)rows + 2 * BB_PUCCH_LANES * index;
    store_lanes(values, row.re);
    store_lanes(values + BB_PUCCH_LANES, row.im);
}

INLINE struct bb_complex value_at(const void *rows, int index, int k)
{
    const float *values = (const float *)rows + 2 * BB_PUCCH_LANES * index;
    return bb_cmake(values[k], values[BB_PUCCH_LANES + k]);
}

/* Through memory, from where a multiplication can spread a value over the lanes for nothing. */
struct held {
    float values[2 * BB_PUCCH_LANES];
};

INLINE void hold(struct held *held, struct row row)
{
    set_row(held->values, 0, row);
    __asm__("" : "+m"(*held));
}

INLINE struct bb_complex held_value(const struct held *held, int k)
{
    return value_at(held->values, 0, k);
}

INLINE bool is_first_thread(void)
{
    return true;
}

INLINE void sync_team(void)
{
}

INLINE void sync_teams(void)
{
}

INLINE lanes across_teams(void *room, lanes vector)
{
    (void)room;
    return vector;
}

INLINE struct row received_row(const struct bb_work *work, bool packed, int prb, int antenna, int symbol)
{
    (void)packed;
    return load_values(&work->grid[bb_grid_index(work->cell.antennas, prb, antenna, symbol)].re, 0xfff);
}

INLINE int decoder_bytes(struct bb_uci_code code)
{
    (void)code;
    return BB_UCI_SCRATCH_BYTES;
}

INLINE struct bb_uci_decoded decode_part(const struct bb_work *work, struct bb_uci_code code, int8_t *llrs,
                                         uint32_t *words, void *room, void *across)
{
    (void)work, (void)across;
    struct bb_uci_job job = {code, llrs, words, llrs, {0}};
#ifdef BB_AVX2
    bb_decode_uci_avx2(&job, room);
#else
    bb_decode_uci_plain(&job, room);
#endif
    return job.decoded;
}

#endif
