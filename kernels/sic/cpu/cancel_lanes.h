/* `cancel` for one CPU thread, in the compiler's vectors: of four subcarriers with AVX, and else of two. */
#ifndef BB_KERNELS_SIC_CPU_CANCEL_LANES_H
#define BB_KERNELS_SIC_CPU_CANCEL_LANES_H

#include "kernels/pusch/cpu/demap.h"
#include "kernels/sic/cpu/stages.h"

#define BB_STEP static inline

#if defined(__AVX2__) && defined(__FMA__)
#include "kernels/common/cpu/intrinsics.h"
enum { WIDTH = 4 };
#define EACH_VALUE(re, im) (re), (im), (re) + 2, (im) + 2, (re) + 4, (im) + 4, (re) + 6, (im) + 6
#else
enum { WIDTH = 2 };
#define EACH_VALUE(re, im) (re), (im), (re) + 2, (im) + 2
#endif

enum { OWN = WIDTH };

typedef float bb_values __attribute__((vector_size(WIDTH * sizeof(struct bb_complex)), aligned(sizeof(float))));
typedef int value_bits __attribute__((vector_size(sizeof(bb_values))));

BB_STEP int team_rank(void)
{
    return 0;
}

BB_STEP int team_size(void)
{
    return 1;
}

BB_STEP void team_wait(void)
{
}

BB_STEP int own_offset(int element)
{
    (void)element;
    return 0;
}

BB_STEP bb_values load(const struct bb_complex *from)
{
    return *(const bb_values *)from;
}

BB_STEP void store(struct bb_complex *to, bb_values values)
{
    *(bb_values *)to = values;
}

BB_STEP bb_values splat(float value)
{
    return value - (bb_values){0};
}

BB_STEP bb_values splat_complex(struct bb_complex value)
{
#if defined(__AVX2__) && defined(__FMA__)
    return (bb_values){value.re, value.im, value.re, value.im, value.re, value.im, value.re, value.im};
#else
    return (bb_values){value.re, value.im, value.re, value.im};
#endif
}

BB_STEP bb_values swap_parts(bb_values a)
{
    return __builtin_shufflevector(a, a, EACH_VALUE(1, 0));
}

BB_STEP bb_values real_parts(bb_values a)
{
    return __builtin_shufflevector(a, a, EACH_VALUE(0, 0));
}

BB_STEP bb_values imaginary_parts(bb_values a)
{
    return __builtin_shufflevector(a, a, EACH_VALUE(1, 1));
}

BB_STEP bb_values multiply_add(bb_values a, bb_values b, bb_values sum)
{
#if defined(__AVX2__) && defined(__FMA__)
    return _mm256_fmadd_ps(a, b, sum);
#else
    return a * b + sum;
#endif
}

BB_STEP bb_values choose(value_bits first, bb_values a, bb_values b)
{
    return (bb_values)(((value_bits)a & first) | ((value_bits)b & ~first));
}

/* These two give `b` if `a` is not a number. */

BB_STEP bb_values larger(bb_values a, bb_values b)
{
    return choose(a > b, a, b);
}

BB_STEP bb_values smaller(bb_values a, bb_values b)
{
    return choose(a < b, a, b);
}

/* 1 in both parts of the values whose bit is set, and else 0. */
BB_STEP bb_values ones_where(unsigned bits)
{
    const value_bits places = {EACH_VALUE(0, 0)};
    return choose(((int)bits & 1 << (places >> 1)) != 0, splat(1), splat(0));
}

BB_STEP struct bb_complex add_values(bb_values a)
{
    struct bb_complex sum = {a[0], a[1]};
    for (int i = 2; i < 2 * WIDTH; i += 2)
        sum = bb_cadd(sum, bb_cmake(a[i], a[i + 1]));
    return sum;
}

#include "kernels/sic/cancel.h"

struct scratch {
    struct bb_cancel state;
    _Alignas(BB_CACHE_LINE) struct bb_complex arrays[];
};

/* The most is for the most antennas, with DM-RS. */
_Static_assert(sizeof(struct scratch) +
                       sizeof(struct bb_complex) * BB_MAX_ANTENNAS *
                           (2 * BB_PRB_ELEMENTS + BB_MAX_DMRS_LAYERS * (BB_MAX_TERMS * 12 + BB_FITS)) <=
                   BB_CPU_SCRATCH_BYTES - (96 << 10),
               "scratch");

static inline void demap_prb(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_cancel *c)
{
    struct bb_complex no_turns[BB_SYMBOLS];
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        no_turns[symbol] = bb_cmake(1, 0);
    for (int layer = 0; layer < c->layers; layer++) {
        struct bb_demap_job job = {.points = c->at.means + layer * BB_PRB_ELEMENTS,
                                   .gains = c->at.variances + layer * BB_PRB_ELEMENTS,
                                   .weights_per_symbol = BB_SUBCARRIERS,
                                   .cfo_phasor = no_turns,
                                   .symbols = symbols_to_demap(work, c, layer)};
        if (job.symbols)
            bb_cpu_demap_layer(cpu, work, c->prb, layer, &job);
    }
}

static inline void cancel(const struct bb_cpu *cpu, const struct bb_work *work, int prb)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_region *region = bb_work_region(work, prb);
    int row = bb_cell_streams(&work->cell) * BB_SUBCARRIERS;
    const struct bb_first_pass first = {region->layers * row, row, BB_SUBCARRIERS, 1, region->prb_start, true};
    cancel_prb(work, &scratch->state, prb, first, scratch->arrays);
    demap_prb(cpu, work, &scratch->state);
}

#endif
