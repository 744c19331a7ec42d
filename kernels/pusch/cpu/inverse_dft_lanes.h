/* The inverse DFT of a few symbols of a grant at once, with their values side by side so that a compiler can put them
 * in vectors of any width.
 *
 * With P PRBs, subcarrier k of PRB p adds to sample n = n1 + P n2 with the phase p n1 / P + k n1 / 12 P + k n2 / 12.
 * So P points are transformed first, with the subcarriers and symbols as lanes. The values then get the middle term,
 * and change places, and 12 points are transformed with n1 and the symbols as lanes. Both use Stockham's passes. */
#ifndef BB_KERNELS_PUSCH_CPU_INVERSE_DFT_LANES_H
#define BB_KERNELS_PUSCH_CPU_INVERSE_DFT_LANES_H

#include "kernels/pusch/deprecode.h"

enum {
    BATCH = 4, /* symbols */
    BATCH_LANES = BATCH * BB_SUBCARRIERS,
    WIDEST = 16, /* floats in a vector */
    BATCH_VALUES = BATCH * BB_MAX_DFT_SIZE + WIDEST * BB_SUBCARRIERS,
};

struct batch {
    _Alignas(BB_CACHE_LINE) float re[BATCH_VALUES];
    float im[BATCH_VALUES];
};

#define EACH_LEG(leg, radix)                                                                                           \
    _Pragma("GCC unroll 5") for (int leg = 0; leg < (radix); leg++) /* NOLINT(bugprone-macro-parentheses) */

/* There are `points` left to transform, each of `lanes` values. The twiddle of one step in those is turns[turn_step].
 */
static inline __attribute__((always_inline)) void dft_pass(int radix, int points, int lanes,
                                                           const struct bb_complex *turns, int turn_step,
                                                           const struct batch *restrict in, struct batch *restrict out)
{
    ptrdiff_t distance = (ptrdiff_t)(points / radix) * lanes;
    for (int p = 0; p < points / radix; p++) {
        struct bb_complex twiddles[5];
        EACH_LEG(leg, radix)
        twiddles[leg] = turns[p * leg * turn_step];
        for (ptrdiff_t from = (ptrdiff_t)p * lanes, to = radix * from, end = from + lanes; from < end;
             from += WIDEST, to += WIDEST)
#ifndef __clang__
#pragma GCC ivdep
#endif
#pragma GCC unroll 1
            for (int lane = 0; lane < WIDEST; lane++) {
                struct bb_complex x[5];
                EACH_LEG(leg, radix)
                x[leg] = bb_cmake(in->re[from + leg * distance + lane], in->im[from + leg * distance + lane]);
                bb_inverse_butterfly(radix, x);
                EACH_LEG(leg, radix)
                {
                    struct bb_complex value = leg ? bb_cmul(x[leg], twiddles[leg]) : x[leg];
                    out->re[to + (ptrdiff_t)leg * lanes + lane] = value.re;
                    out->im[to + (ptrdiff_t)leg * lanes + lane] = value.im;
                }
            }
    }
}

/* `turns` are the `size` roots of 1. It begins in batches[in], and returns where it ends. */
static inline int dft_passes(int points, int lanes, const struct bb_complex *turns, int size, struct batch batches[2],
                             int in)
{
    for (int radix; points > 1; points /= radix, lanes *= radix, in = !in) {
        radix = bb_dft_radix(points);
        if (radix == 4)
            dft_pass(4, points, lanes, turns, size / points, &batches[in], &batches[!in]);
        else if (radix == 2)
            dft_pass(2, points, lanes, turns, size / points, &batches[in], &batches[!in]);
        else if (radix == 3)
            dft_pass(3, points, lanes, turns, size / points, &batches[in], &batches[!in]);
        else
            dft_pass(5, points, lanes, turns, size / points, &batches[in], &batches[!in]);
    }
    return in;
}

/* From one n2 to the next, in the result. */
static inline int dft_row(int prbs)
{
    return (int)bb_round_up((size_t)BATCH * prbs, WIDEST);
}

static inline void change_places(int prbs, const struct bb_complex *turns, const struct batch *restrict in,
                                 struct batch *restrict out)
{
    for (int k = 0, row = dft_row(prbs); k < BB_SUBCARRIERS; k++) {
        for (int n1 = 0; n1 < prbs; n1++) {
            struct bb_complex twiddle = turns[k * n1];
#pragma GCC unroll 1
            for (int s = 0; s < BATCH; s++) {
                int from = n1 * BATCH_LANES + k * BATCH + s, to = k * row + n1 * BATCH + s;
                struct bb_complex value = bb_cmul(bb_cmake(in->re[from], in->im[from]), twiddle);
                out->re[to] = value.re;
                out->im[to] = value.im;
            }
        }
        for (int i = BATCH * prbs; i < row; i++)
            out->re[k * row + i] = out->im[k * row + i] = 0;
    }
}

/* From [PRB][subcarrier][symbol] in the first of the batches, to [n2][n1][symbol] in the one that it returns. */
static inline const struct batch *inverse_dft(int prbs, const struct bb_complex *turns, struct batch batches[2])
{
    int size = prbs * BB_SUBCARRIERS, in = dft_passes(prbs, BATCH_LANES, turns, size, batches, 0);
    change_places(prbs, turns, &batches[in], &batches[!in]);
    return &batches[dft_passes(BB_SUBCARRIERS, dft_row(prbs), turns, size, batches, !in)];
}

#endif
