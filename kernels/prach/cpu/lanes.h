/* Vectors of LANES floats, which the file that includes this defines as 4, 8 or 16, and a transform in them. */
#ifndef BB_KERNELS_PRACH_CPU_LANES_H
#define BB_KERNELS_PRACH_CPU_LANES_H

#include <string.h>

#include "kernels/common/cpu/intrinsics.h"
#include "kernels/prach/tables.h"

/* Unrolled, and with a sanitiser's checks in every copy, this would take minutes to compile. */
#ifdef BB_SANITIZED
#define UNROLLED static inline
#define UNROLL
#else
#define UNROLLED static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#endif
#define EACH(i, count) UNROLL for (int i = 0; i < (count); i++) /* NOLINT(bugprone-macro-parentheses) */

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t words __attribute__((vector_size(4 * LANES)));

#define FOUR(f, s, i) f(i, s), f((i) + 1, s), f((i) + 2, s), f((i) + 3, s)
#if LANES == 16
#define ALL_LANES(f, s) FOUR(f, s, 0), FOUR(f, s, 4), FOUR(f, s, 8), FOUR(f, s, 12)
#elif LANES == 8
#define ALL_LANES(f, s) FOUR(f, s, 0), FOUR(f, s, 4)
#else
#define ALL_LANES(f, s) FOUR(f, s, 0)
#endif

/* Lane i gets lane f(i, s) of a and b together. */
#ifdef __clang__
#define SHUFFLE(a, b, f, s) __builtin_shufflevector(a, b, ALL_LANES(f, s))
#else
#define SHUFFLE(a, b, f, s) __builtin_shuffle(a, b, (ints){ALL_LANES(f, s)})
#endif
#define EVERY_OTHER(i, s) (2 * (i) + (s))
#define LOWER_BLOCKS(i, s) (((i) & (s) ? (i) - (s) + LANES : (i)) % (2 * LANES))
#define UPPER_BLOCKS(i, s) (((i) & (s) ? (i) + LANES : (i) + (s)) % (2 * LANES))

struct values {
    floats re, im;
};

UNROLLED floats load(const float *from)
{
    floats vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

UNROLLED void store(float *to, floats vector)
{
    memcpy(to, &vector, sizeof vector);
}

UNROLLED floats spread(float value)
{
    return value - (floats){0};
}

UNROLLED floats load_once(const float *from)
{
    floats vector = load(from);
#ifdef __AVX2__
    /* GCC would load it again for every product that it is in. */
    __asm__("" : "+v"(vector));
#endif
    return vector;
}

/* Each lane has two integers of 16 bits, and gets the sum of their two products. */
enum { HAS_PAIR_PRODUCTS = LANES > 4 };

UNROLLED ints pair_products(ints a, ints b)
{
#if LANES == 16 && defined(__AVX512BW__)
    return (ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif LANES == 8 && defined(BB_AVX2)
    return (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
    return (ints)((words)(((ints)((words)a << 16) >> 16) * ((ints)((words)b << 16) >> 16)) +
                  (words)((a >> 16) * (b >> 16)));
#endif
}

/* From and to a row whose imaginary parts are `half` after the real ones. */

UNROLLED struct values load_values(const float *from, int half)
{
    return (struct values){load_once(from), load_once(from + half)};
}

UNROLLED void store_values(float *to, int half, struct values x)
{
    store(to, x.re);
    store(to + half, x.im);
}

UNROLLED struct values plus(struct values a, struct values b)
{
    return (struct values){a.re + b.re, a.im + b.im};
}

UNROLLED struct values minus(struct values a, struct values b)
{
    return (struct values){a.re - b.re, a.im - b.im};
}

UNROLLED struct values times(struct values a, struct values b)
{
    return (struct values){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

UNROLLED struct values conj_times(struct values a, struct values b)
{
    return (struct values){a.re * b.re + a.im * b.im, a.re * b.im - a.im * b.re};
}

UNROLLED struct values add_product(struct values sum, struct values a, struct values b)
{
    return (struct values){sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

UNROLLED struct values spread_value(struct bb_complex value)
{
    return (struct values){spread(value.re), spread(value.im)};
}

/* Of blocks of `step` lanes: a gets the even ones of both, and b the odd ones. */
UNROLLED void exchange(floats *a, floats *b, int step)
{
    floats x = *a, y = *b;
    *a = step == 1   ? SHUFFLE(x, y, LOWER_BLOCKS, 1)
         : step == 2 ? SHUFFLE(x, y, LOWER_BLOCKS, 2)
         : step == 4 ? SHUFFLE(x, y, LOWER_BLOCKS, 4)
                     : SHUFFLE(x, y, LOWER_BLOCKS, 8);
    *b = step == 1   ? SHUFFLE(x, y, UPPER_BLOCKS, 1)
         : step == 2 ? SHUFFLE(x, y, UPPER_BLOCKS, 2)
         : step == 4 ? SHUFFLE(x, y, UPPER_BLOCKS, 4)
                     : SHUFFLE(x, y, UPPER_BLOCKS, 8);
}

enum { LANE_BITS = LANES == 16 ? 4 : LANES == 8 ? 3 : 2 };

/* Of the real or the imaginary parts. */
UNROLLED void transpose(const struct values *rows, bool imaginary, floats out[LANES])
{
#if LANES == 8 && defined(BB_AVX2)
    /* Loads exchange the halves, and no shuffle then crosses between them. */
    EACH (half, 2) {
        int offset = imaginary * LANES + 4 * half;
        floats in[4];
        EACH (i, 4)
            in[i] = _mm256_loadu2_m128((const float *)&rows[i + 4] + offset, (const float *)&rows[i] + offset);
        floats a = _mm256_unpacklo_ps(in[0], in[1]), b = _mm256_unpackhi_ps(in[0], in[1]);
        floats c = _mm256_unpacklo_ps(in[2], in[3]), d = _mm256_unpackhi_ps(in[2], in[3]);
        out[4 * half] = _mm256_shuffle_ps(a, c, 0x44);
        out[4 * half + 1] = _mm256_shuffle_ps(a, c, 0xee);
        out[4 * half + 2] = _mm256_shuffle_ps(b, d, 0x44);
        out[4 * half + 3] = _mm256_shuffle_ps(b, d, 0xee);
    }
#else
    EACH (i, LANES)
        out[i] = imaginary ? rows[i].im : rows[i].re;
    EACH (bit, LANE_BITS)
        EACH (i, LANES)
            if (!(i >> bit & 1))
                exchange(&out[i], &out[i | 1 << bit], 1 << bit);
#endif
}

/* Lane i gets the sum over the lanes of row i. The rows are spoilt. */
UNROLLED floats sums_of(floats rows[LANES])
{
    EACH (round, LANE_BITS) {
        int step = LANES / 2 >> round;
        EACH (i, step) {
            exchange(&rows[i], &rows[i + step], step);
            rows[i] += rows[i + step];
        }
    }
    return rows[0];
}

/* The sums over the lanes of both parts. */
UNROLLED struct bb_complex sum_of(struct values x)
{
    EACH (round, LANE_BITS) {
        exchange(&x.re, &x.im, LANES / 2 >> round);
        x.re = x.im = x.re + x.im;
    }
    return bb_cmake(x.re[0], x.re[LANES / 2]);
}

/* Only so many of its inputs are given, from 2 to 4; the rest are zeros. */
UNROLLED void four_points(struct values *x, int step, int given)
{
    struct values sum = given > 2 ? plus(x[0], x[2 * step]) : x[0],
                  difference = given > 2 ? minus(x[0], x[2 * step]) : x[0];
    struct values odd_sum = given > 3 ? plus(x[step], x[3 * step]) : x[step];
    struct values odd = given > 3 ? minus(x[step], x[3 * step]) : x[step];
    x[0] = plus(sum, odd_sum);
    x[2 * step] = minus(sum, odd_sum);
    x[step] = (struct values){difference.re + odd.im, difference.im - odd.re};
    x[3 * step] = (struct values){difference.re - odd.im, difference.im + odd.re};
}

/* By so many sixteenths of a turn, clockwise. */
UNROLLED struct values turned(struct values x, int sixteenths)
{
    const float c = 0.92387953f, s = 0.38268343f, h = (float)M_SQRT1_2;
    switch (sixteenths) {
    case 0:
        return x;
    case 2:
        return (struct values){(x.re + x.im) * h, (x.im - x.re) * h};
    case 4:
        return (struct values){x.im, -x.re};
    case 6:
        return (struct values){(x.im - x.re) * h, (x.re + x.im) * -h};
    default:
        return times(x, spread_value(sixteenths == 1   ? bb_cmake(c, -s)
                                     : sixteenths == 3 ? bb_cmake(s, -c)
                                                       : bb_cmake(-c, s)));
    }
}

/* A transform of 16 points is these two steps, each for 0 to 3. The first takes inputs `nth`, `nth` + 4 and so on, in
 * their places; those from `given` on are zeros. The second leaves outputs `nth`, `nth` + 4 and so on from place 4
 * `nth`. */

UNROLLED void first_step(struct values x[16], int nth, int given)
{
    four_points(x + nth, 4, (given - nth + 3) / 4);
    EACH (i, 4)
        x[nth + 4 * i] = turned(x[nth + 4 * i], nth * i);
}

UNROLLED void second_step(struct values x[16], int nth)
{
    four_points(x + 4 * nth, 1, 4);
}

/* A forward transform takes its input as a matrix of 16 columns. It transforms those, with lanes side by side, applies
 * the twiddles, transposes, and transforms again. */
struct transform_scratch {
    struct values matrix[BB_PRACH_COLUMNS / LANES][BB_PRACH_LONG_SIZE / BB_PRACH_COLUMNS];
};

/* Its input is a row of `half` values, or with `reference` the conjugate of that times the reference. Its output is a
 * row of `size` values, or with `reference` their powers, which are added to `out`. */
struct transform {
    int size, half;
    const struct bb_prach_tables *tables;
    const float *in, *reference;
    float *out;
};

UNROLLED struct values input_at(struct transform job, bool correlates, int index)
{
    struct values x = load_values(job.in + index, job.half);
    return correlates ? conj_times(x, load_values(job.reference + index, job.half)) : x;
}

/* The first pass over columns of 64, for some rows that each have so many inputs. */
UNROLLED void make_quarters(struct transform job, bool correlates, int first, int end, int given,
                            struct transform_scratch *scratch)
{
#pragma GCC unroll 1
    for (int row = first; row < end; row++)
        EACH (group, BB_PRACH_COLUMNS / LANES) {
            struct values x[4], *to = scratch->matrix[group] + 4 * row;
            EACH (i, given)
                x[i] = input_at(job, correlates, (row + 16 * i) * BB_PRACH_COLUMNS + group * LANES);
            four_points(x, 1, given);
            EACH (i, 4)
                to[i] = i ? times(x[i], spread_value(job.tables->quarters[row][i])) : x[i];
        }
}

UNROLLED void transform_columns(struct transform job, bool correlates, int group, struct transform_scratch *scratch)
{
    int parts = job.size / 256, column = group * LANES, given = bb_min(job.half / BB_PRACH_COLUMNS, 16);
    struct values *rows = scratch->matrix[group];
    for (int part = 0; part < parts; part++) {
        struct values x[16];
        EACH (nth, 4) {
            EACH (i, (given - nth + 3) / 4)
                x[nth + 4 * i] = parts > 1 ? rows[(nth + 4 * i) * parts + part]
                                           : input_at(job, correlates, (nth + 4 * i) * BB_PRACH_COLUMNS + column);
            first_step(x, nth, given);
        }
        EACH (nth, 4) {
            second_step(x, nth);
            EACH (i, 4) {
                int row = (nth + 4 * i) * parts + part;
                rows[row] = times(x[4 * nth + i], load_values(job.tables->twiddles[row][0] + column, BB_PRACH_COLUMNS));
            }
        }
    }
}

UNROLLED void transform_rows(struct transform job, bool correlates, int first_row, struct transform_scratch *scratch)
{
    struct values x[16];
    EACH (imaginary, 2)
        EACH (group, BB_PRACH_COLUMNS / LANES) {
            floats tile[LANES];
            transpose(scratch->matrix[group] + first_row, imaginary, tile);
            EACH (i, LANES)
                *(imaginary ? &x[group * LANES + i].im : &x[group * LANES + i].re) = tile[i];
        }
    EACH (nth, 4)
        first_step(x, nth, 16);
    EACH (nth, 4) {
        second_step(x, nth);
        EACH (i, 4) {
            struct values y = x[4 * nth + i];
            float *to = job.out + (nth + 4 * i) * (job.size / BB_PRACH_COLUMNS) + first_row;
            if (correlates)
                store(to, load(to) + y.re * y.re + y.im * y.im);
            else
                store_values(to, job.size, y);
        }
    }
}

/* Its `size` and `half` are constants. */
UNROLLED void transform(struct transform job, bool correlates, struct transform_scratch *scratch)
{
    if (job.size == BB_PRACH_LONG_SIZE) {
        int whole = job.half / BB_PRACH_COLUMNS - 3 * 16;
        make_quarters(job, correlates, 0, whole, 4, scratch);
        make_quarters(job, correlates, whole, 16, 3, scratch);
    }
    EACH (group, BB_PRACH_COLUMNS / LANES)
        transform_columns(job, correlates, group, scratch);
    for (int row = 0; row < job.size / BB_PRACH_COLUMNS; row += LANES)
        transform_rows(job, correlates, row, scratch);
}

#endif
