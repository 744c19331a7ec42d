/* Vectors of LANES floats, which the file that includes this defines as 4, 8 or 16, and a transform in them. */
#ifndef BB_KERNELS_PRACH_CPU_LANES_H
#define BB_KERNELS_PRACH_CPU_LANES_H

#include <string.h>

#include "kernels/prach/tables.h"

#define UNROLLED static inline __attribute__((always_inline))
#define EACH(i, count)                                                                                                 \
    _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++) /* NOLINT(bugprone-macro-parentheses) */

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
#define OWN_LANE(i, s) (i)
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

/* From and to a row whose imaginary parts are `half` after the real ones. */

UNROLLED struct values load_values(const float *from, int half)
{
    return (struct values){load(from), load(from + half)};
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

UNROLLED void transpose(floats rows[LANES])
{
    EACH (bit, LANE_BITS)
        EACH (i, LANES)
            if (!(i >> bit & 1))
                exchange(&rows[i], &rows[i | 1 << bit], 1 << bit);
}

/* Lane i gets the sum over the lanes of row i. The rows are spoilt. */
UNROLLED floats sums_of(floats rows[LANES])
{
    EACH (round, LANE_BITS)
        EACH (i, LANES / 2 >> round) {
            int step = LANES / 2 >> round;
            exchange(&rows[i], &rows[i + step], step);
            rows[i] += rows[i + step];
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

UNROLLED void four_points(struct values *x, int step)
{
    struct values sum = plus(x[0], x[2 * step]), difference = minus(x[0], x[2 * step]);
    struct values odd_sum = plus(x[step], x[3 * step]), odd = minus(x[step], x[3 * step]);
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
 * their places. The second leaves outputs `nth`, `nth` + 4 and so on from place 4 `nth`. */

UNROLLED void first_step(struct values x[16], int nth)
{
    four_points(x + nth, 4);
    EACH (i, 4)
        x[nth + 4 * i] = turned(x[nth + 4 * i], nth * i);
}

UNROLLED void second_step(struct values x[16], int nth)
{
    four_points(x + 4 * nth, 1);
}

/* A forward transform takes its input as a matrix of 16 columns. It transforms those, with lanes side by side, applies
 * the twiddles, transposes, and transforms again. */
struct transform_scratch {
    struct values quarters[4][16];
    floats matrix[2][BB_PRACH_COLUMNS / LANES][BB_PRACH_LONG_SIZE / BB_PRACH_COLUMNS];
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
    /* Adding a negative zero changes nothing, so the compiler leaves that out. */
    if (index / BB_PRACH_COLUMNS >= job.half / BB_PRACH_COLUMNS)
        return (struct values){spread(-0.0f), spread(-0.0f)};
    struct values x = load_values(job.in + index, job.half);
    return correlates ? conj_times(x, load_values(job.reference + index, job.half)) : x;
}

/* The first pass over columns of 64. */
UNROLLED void make_quarters(struct transform job, bool correlates, int column, struct values quarters[4][16])
{
    EACH (row, 16) {
        struct values x[4];
        EACH (i, 4)
            x[i] = input_at(job, correlates, (row + 16 * i) * BB_PRACH_COLUMNS + column);
        four_points(x, 1);
        EACH (i, 4)
            quarters[i][row] = i && row ? times(x[i], spread_value(job.tables->circle[job.size / 32 * row * i])) : x[i];
    }
}

UNROLLED void transform_columns(struct transform job, bool correlates, int group, struct transform_scratch *scratch)
{
    int parts = job.size / 256, column = group * LANES;
    if (parts > 1)
        make_quarters(job, correlates, column, scratch->quarters);
    for (int part = 0; part < parts; part++) {
        struct values x[16];
        EACH (nth, 4) {
            EACH (i, 4)
                x[nth + 4 * i] = parts > 1 ? scratch->quarters[part][nth + 4 * i]
                                           : input_at(job, correlates, (nth + 4 * i) * BB_PRACH_COLUMNS + column);
            first_step(x, nth);
        }
        EACH (nth, 4) {
            second_step(x, nth);
            EACH (i, 4) {
                int row = (nth + 4 * i) * parts + part;
                struct values y =
                    times(x[4 * nth + i], load_values(job.tables->twiddles[row][0] + column, BB_PRACH_COLUMNS));
                scratch->matrix[0][group][row] = y.re;
                scratch->matrix[1][group][row] = y.im;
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
            EACH (i, LANES)
                tile[i] = scratch->matrix[imaginary][group][first_row + i];
            transpose(tile);
            EACH (i, LANES)
                *(imaginary ? &x[group * LANES + i].im : &x[group * LANES + i].re) = tile[i];
        }
    EACH (nth, 4)
        first_step(x, nth);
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
    EACH (group, BB_PRACH_COLUMNS / LANES)
        transform_columns(job, correlates, group, scratch);
    for (int row = 0; row < job.size / BB_PRACH_COLUMNS; row += LANES)
        transform_rows(job, correlates, row, scratch);
}

#endif
