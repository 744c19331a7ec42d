/* Whether a PUCCH was sent, and its measurements.
 *
 * With the decoded signal taken out, a PRB's symbols are added up to one row for each antenna. A UE leaves its energy
 * in the row's mean, and noise spreads it evenly over all 12 dimensions. The test asks how rarely noise would put as
 * much into the mean, given the eigenvalues of the rows' Gram matrix. So it needs no level of noise, and holds however
 * the noise is correlated between antennas. */
#ifndef BB_KERNELS_PUCCH_EVIDENCE_H
#define BB_KERNELS_PUCCH_EVIDENCE_H

#include "kernels/pucch/receiver.h"

/* How rare its evidence must be under noise, in nats: 0.6 %, and 0.1 % for each try with an interferer taken out. */
#define FIRST_SURPRISE 5.12f
#define LATER_SURPRISE 6.91f
#define NATS_PER_BIT 0.6931f

struct evidence {
    float needed;  /* surprise */
    float obvious; /* the share of a chunk's energy above which its eigenvalues do not matter */
    bool few;      /* chunks, so that the skew of each does */
    int dimensions;
    double own, energy, squares; /* the last is of the chunks' energies */
    double variance, third;      /* central moments of `own` under noise */
    double directed;             /* energy, by how much more of it than of white noise comes from few directions */
};

/* Sums over PRBs and antennas. */
struct measurements {
    lanes power, gains; /* the second is what noise of power 1 adds to the first, on one antenna */
    lanes bends, bend_gains;
    struct row lag;
};

enum { LAG = 3 }; /* subcarriers, over which a delay is measured */

INLINE struct evidence no_evidence(const struct receiver *rx, float choices_nats, int chunks, int dimensions)
{
    float needed = (rx->nulls ? LATER_SURPRISE : FIRST_SURPRISE) + choices_nats;
    float obvious = 1 - expf(-(needed / sqrtf((float)chunks) + 3) / (float)(dimensions - 1));
    struct evidence evidence = {needed, obvious, chunks <= 4, dimensions, 0, 0, 0, 0, 0, 0};
    return evidence;
}

INLINE struct measurements no_measurements(void)
{
    struct measurements sums = {all_lanes(0), all_lanes(0), all_lanes(0), all_lanes(0), zero_row()};
    return sums;
}

/* Adds the channel that one antenna has seen. The noise shows in its second difference, which a channel hardly has. */
INLINE void measure_row(struct measurements *sums, struct row channel)
{
    struct row next = row_ahead(channel, 1), bend = row_add(channel, row_ahead(channel, 2));
    sums->power = add_power(sums->power, channel);
    sums->bends = add_power(sums->bends, add_scaled(bend, next, all_lanes(-2)));
    sums->lag = add_dot(sums->lag, channel, row_ahead(channel, LAG));
}

/* Once for each PRB: the power that noise has in those channels. */
INLINE void measure_gains(struct measurements *sums, lanes gains)
{
    sums->gains = plus(sums->gains, gains);
    sums->bend_gains = plus(sums->bend_gains, add_product(plus(gains, ahead(gains, 2)), ahead(gains, 1), all_lanes(4)));
}

/* `kept` are the cyclic shifts from the UE's own that the rows still had, and `slope` had been taken out of them. */
STEP void report_measurements(const struct receiver *rx, const struct measurements *sums, unsigned kept, float slope,
                              struct bb_pucch_reception *reception)
{
    lanes whole = lanes_of_bits(WHOLE_PRB >> 2), curve = scaled(minus(all_lanes(1), shift_row(rx, 1).re), 2);
    float bend_share = sum_of_lanes(times(lanes_of_bits(kept), times(curve, curve))) / (6 * BB_SUBCARRIERS);
    float noise = total_of(rx, times(sums->bends, whole)) / (sum_of_lanes(times(sums->bend_gains, whole)) * bend_share);
    float power =
        total_of(rx, sums->power) - noise * sum_of_lanes(sums->gains) * (float)bb_popcount(kept) / BB_SUBCARRIERS;
    struct bb_complex lag = sum_of_row(row_across(rx, row_scale(sums->lag, lanes_of_bits(WHOLE_PRB >> LAG))));
    if (is_first_thread()) {
        reception->noise = noise / (float)(rx->antennas - rx->nulls);
        reception->power = power / (float)(rx->antennas * rx->hops * rx->pucch->prbs * BB_SUBCARRIERS);
        reception->slope = slope + bb_carg(lag) / LAG;
    }
}

/* Row `i` of the product of two matrices: the conjugate transpose of `rows`, and `rows`. */
INLINE struct row gram_row(const void *rows, int count, int i)
{
    struct row by_real = zero_row(), by_imaginary = zero_row();
    EACH_TURN (a, count) {
        struct bb_complex value = value_at(rows, a, i);
        by_real = add_scaled(by_real, row_at(rows, a), all_lanes(value.re));
        by_imaginary = add_scaled(by_imaginary, row_at(rows, a), all_lanes(value.im));
    }
    return row_of(plus(by_real.re, by_imaginary.im), minus(by_real.im, by_imaginary.re));
}

/* The sum of the squares of the Gram matrix's eigenvalues, when those add up to 1. It leaves the matrix in scratch. */
STEP float sum_of_squares(const struct receiver *rx, const void *rows, float energy)
{
    lanes sum = all_lanes(0);
    sync_teams();
    EACH_SHARE (i, BB_SUBCARRIERS) {
        struct row row = row_scale(gram_row(rows, rx->antennas, i), all_lanes(1 / energy));
        set_row(rx->scratch + rx->at.gram, i, row);
        sum = add_power(sum, row);
    }
    sync_teams();
    return total_of(rx, sum);
}

STEP float sum_of_cubes(const struct receiver *rx)
{
    const void *gram = rx->scratch + rx->at.gram;
    lanes sum = all_lanes(0);
    EACH_SHARE (i, BB_SUBCARRIERS)
        sum = add_dot(row_of(sum, sum), gram_row(gram, BB_SUBCARRIERS, i), row_at(gram, i)).re;
    return total_of(rx, sum);
}

/* Adds a chunk: a row for each antenna, in which noise is white and the UE has `pattern`, whose energy is 1. */
STEP void add_evidence(const struct receiver *rx, struct evidence *evidence, const void *rows, lanes pattern)
{
    lanes all = all_lanes(0);
    float own = 0, n = (float)evidence->dimensions, antennas = (float)(rx->antennas - rx->nulls);
    EACH_SHARE (a, rx->antennas) {
        all = add_power(all, row_at(rows, a));
        own += bb_cpower(sum_of_row(row_scale(row_at(rows, a), pattern)));
    }
    float energy = total_of(rx, all);
    own = lane_of(across(rx, all_lanes(own)), 0);
    if (!bb_has_signal(energy))
        return;
    /* Where these are not worked out, they are what one strong direction would give, which is the worst case. */
    bool worked_out = antennas > 1 && own < evidence->obvious * energy;
    float squares = worked_out ? sum_of_squares(rx, rows, energy) : 1, spread = fmaxf(squares - 1 / n, 0);
    float skew = worked_out && evidence->few ? sum_of_cubes(rx) - 3 * squares / n + 2 / (n * n)
                                             : spread * sqrtf(spread / (n * (n - 1))) * (n - 2);
    evidence->own += own;
    evidence->energy += energy;
    evidence->squares += (double)energy * energy;
    evidence->variance += (double)energy * energy * (spread / (n * (n + 1)));
    evidence->third += (double)energy * energy * energy * (2 * skew / (n * (n + 1) * (n + 2)));
    if (worked_out)
        evidence->directed += energy * (squares - (antennas + n) / (antennas * n + 1)) * fmaxf(antennas, n);
}

/* Fits a beta distribution to the three moments, and takes its tail by the saddle point. */
STEP bool is_convincing(const struct evidence *evidence)
{
    float n = (float)evidence->dimensions, per_energy = 1 / (float)evidence->energy;
    float count = n / (float)(evidence->squares * per_energy * per_energy);
    float deviation = sqrtf((float)(evidence->variance * per_energy * per_energy));
    float score = ((float)evidence->own * per_energy - 1 / n) / deviation;
    if (!(score > 1))
        return false;
    float skew = (float)(evidence->third * per_energy * per_energy * per_energy) / (deviation * deviation * deviation);
    float tilt = fmaxf(skew, 0) * (count + 2) / (2 * sqrtf(count + 1)), mean = (1 - tilt / sqrtf(tilt * tilt + 4)) / 2;
    float share = fminf(mean + score * sqrtf(mean * (1 - mean) / (count + 1)), 0.99999f);
    float divergence = mean * logf(mean / share) + (1 - mean) * logf((1 - mean) / (1 - share));
    return count * divergence + logf(2.5066f * score) > evidence->needed;
}

/* How a try has ended. */
enum finding { FOUND, NOTHING, INTERFERER };

INLINE enum finding finding_of(const struct evidence *evidence, bool plausible)
{
    if (plausible && is_convincing(evidence))
        return FOUND;
    return evidence->directed > evidence->energy ? INTERFERER : NOTHING;
}

#endif
