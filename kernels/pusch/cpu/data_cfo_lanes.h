/* The loops of `data_cfo`, with their sums side by side so that a compiler can put them in vectors of any width. */
#ifndef BB_KERNELS_PUSCH_CPU_DATA_CFO_LANES_H
#define BB_KERNELS_PUSCH_CPU_DATA_CFO_LANES_H

#include "kernels/pusch/cpu/stages.h"
#include "kernels/pusch/data_cfo.h"

enum { LANES = 2 * BB_SUBCARRIERS, MAX_POINTS = BB_MAX_CFO_ROWS * BB_SUBCARRIERS };

/* Those of one symbol. */
struct points {
    float re[MAX_POINTS], im[MAX_POINTS], sinr[MAX_POINTS];
};
_Static_assert(BB_SYMBOLS * sizeof(struct points) <= BB_CPU_SCRATCH_BYTES && MAX_POINTS % LANES == 0, "scratch");

static inline struct bb_soft_point point_at(const struct points *points, int i)
{
    return (struct bb_soft_point){points->re[i], points->im[i], points->sinr[i]};
}

static inline void put_point(struct points *points, int i, struct bb_soft_point point)
{
    points->re[i] = point.re;
    points->im[i] = point.im;
    points->sinr[i] = point.sinr;
}

static inline void take_row(const struct bb_work *work, int u, int index, unsigned symbols,
                            struct points *restrict points)
{
    const struct bb_user *user = &work->plan->users[u];
    struct bb_cfo_row row = bb_cfo_row_at(work, u, index);
    struct bb_complex weights[BB_SUBCARRIERS], tracked[BB_SUBCARRIERS];
    for (int k = 0; k < BB_SUBCARRIERS; k++) {
        weights[k] = bb_cfo_weight(work, row, k);
        tracked[k] = bb_track_gain(&work->cell, bb_sinr_on(work, row.prb)[row.layer].mean, row.prb, k);
    }
    float most = bb_saturation_sinr(user->transport.bits_per_symbol);
    BB_EACH_BIT (symbol, symbols) {
        const struct bb_complex *solved = bb_layer_points(work, row.prb, row.layer) + symbol * BB_SUBCARRIERS;
        const struct bb_complex *gains = bb_work_is_tracked(work) ? tracked : solved + BB_PRB_ELEMENTS;
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            put_point(&points[symbol], index * BB_SUBCARRIERS + k,
                      bb_soft_point_of(bb_cscale(bb_cmul(weights[k], solved[k]), gains[k].re), gains[k].im, most));
        BB_EACH_BIT (k, ~bb_user_data_subcarriers(work->plan, user, row.prb, symbol) & BB_ALL_SUBCARRIERS)
            put_point(&points[symbol], index * BB_SUBCARRIERS + k, (struct bb_soft_point){0});
    }
}

static inline float across_lanes(const float *sums)
{
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

static inline struct bb_fourth_power sum_fourths(const struct points *points, int count, int bits)
{
    float sums[3][LANES] = {0};
    for (int first = 0; first < count; first += LANES)
#pragma GCC unroll 1
        for (int lane = 0; lane < LANES; lane++) {
            struct bb_fourth_power fourth = bb_fourth_power_of(point_at(points, first + lane), bits);
            sums[0][lane] += fourth.re;
            sums[1][lane] += fourth.im;
            sums[2][lane] += fourth.mean;
        }
    return (struct bb_fourth_power){across_lanes(sums[0]), across_lanes(sums[1]), across_lanes(sums[2])};
}

static inline struct bb_likelihood sum_likelihood(const struct bb_user *user, const struct points *points, int count,
                                                  unsigned symbols, float cfo)
{
    float sums[3][LANES] = {0}, step = bb_qam_step(bb_user_qam_bits(user));
    float last_boundary = bb_last_boundary(bb_user_qam_bits(user));
    BB_EACH_BIT (symbol, symbols) {
        float time = bb_track_time(user, symbol);
        struct bb_complex phasor = bb_cexpj(cfo * time);
        for (int first = 0; first < count; first += LANES)
#pragma GCC unroll 1
            for (int lane = 0; lane < LANES; lane++) {
                struct bb_likelihood part = bb_likelihood_by_cfo(
                    bb_point_likelihood(point_at(&points[symbol], first + lane), phasor, step, last_boundary), time);
                sums[0][lane] += part.value;
                sums[1][lane] += part.slope;
                sums[2][lane] += part.curvature;
            }
    }
    return (struct bb_likelihood){across_lanes(sums[0]), across_lanes(sums[1]), across_lanes(sums[2])};
}

/* `points` are the user's bb_user_cfo_rows, in each of the symbols. */
static inline float search_cfo(const struct bb_user *user, unsigned symbols, struct points *points)
{
    int rows = bb_user_cfo_rows(user), count = (int)bb_round_up((size_t)rows * BB_SUBCARRIERS, LANES);
    struct bb_fourth_power fourths[BB_SYMBOLS] = {0};
    BB_EACH_BIT (symbol, symbols) {
        for (int i = rows * BB_SUBCARRIERS; i < count; i++)
            put_point(&points[symbol], i, (struct bb_soft_point){0});
        fourths[symbol] = sum_fourths(&points[symbol], count, bb_user_qam_bits(user));
    }
    float scores[BB_CFO_GUESSES];
    for (int i = 0; i < BB_CFO_GUESSES; i++)
        scores[i] = bb_cfo_guess_score(user, fourths, i);
    struct bb_cfo_search search = bb_cfo_search_begin(user, fourths, scores);
    while (bb_cfo_search_step(&search, sum_likelihood(user, points, count, symbols, search.cfo)))
        continue;
    return search.cfo;
}

static inline float find_cfo(const struct bb_work *work, int u, struct points *points)
{
    const struct bb_user *user = &work->plan->users[u];
    unsigned symbols = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        symbols |= (unsigned)(user->map.per_prb[symbol] > 0) << symbol;
    for (int index = 0; index < bb_user_cfo_rows(user); index++)
        take_row(work, u, index, symbols, points);
    return search_cfo(user, symbols, points);
}

#endif
