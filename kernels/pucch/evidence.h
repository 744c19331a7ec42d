/* Whether a PUCCH was sent, and its measurements.
 *
 * With the decoded signal taken out, a PRB's symbols are added up to one row for each antenna. A UE leaves its energy
 * in the row's mean, and noise spreads it evenly over all 12 dimensions. The test asks how rarely noise would put as
 * much into the mean, given the eigenvalues of the rows' Gram matrix. So it needs no level of noise, and holds however
 * the noise is correlated between antennas. */
#ifndef BB_KERNELS_PUCCH_EVIDENCE_H
#define BB_KERNELS_PUCCH_EVIDENCE_H

#include "kernels/pucch/receiver.h"

/* How rare its evidence must be under noise, in nats: 0.75 %, and 0.045 % for each later try. */
#define FIRST_SURPRISE 4.89f
#define LATER_SURPRISE 7.7f
#define DELAY_NATS 1.7f /* for having chosen a delay */
#define MOST_SLOPE 0.5f /* radians a subcarrier, of a UE that is a little more than a cyclic prefix late */
/* An interferer of constant amplitude, such as QPSK, passes more often than Gaussian noise. This much more is needed if
 * all that is not the UE's comes from one direction. */
#define DIRECTED_MARGIN 0.2f
#define NATS_PER_BIT 0.6931f

struct evidence {
    float needed;  /* surprise */
    float obvious; /* the share of a chunk's energy above which its eigenvalues do not matter */
    bool few;      /* chunks, so that the skew of each does */
    int dimensions;
    float own, energy;
    /* Energy, weighted by how far the rest is from being white: where 1 is one direction, and where it is clear. */
    float directed, coloured;
    double variance, third, fourth; /* cumulants of `own` under noise */
};

/* Sums over PRBs and antennas. */
struct measurements {
    lanes power, gains; /* the second is what noise of power 1 adds to the first, on one antenna */
    lanes bends, bend_gains;
    struct row lag;
    int prbs; /* counted in each hop */
};

enum { LAG = 3 }; /* subcarriers, over which a delay is measured */

INLINE struct evidence no_evidence(const struct receiver *rx, float choices_nats, int chunks, int dimensions)
{
    float needed = (rx->tries ? LATER_SURPRISE : FIRST_SURPRISE) + (rx->delayed ? DELAY_NATS : 0) + choices_nats;
    float obvious = 1 - expf(-((1 + DIRECTED_MARGIN) * needed / sqrtf((float)chunks) + 2) / (float)(dimensions - 1));
    struct evidence evidence = {needed, obvious, chunks <= 4, dimensions, 0, 0, 0, 0, 0, 0, 0};
    return evidence;
}

INLINE struct measurements no_measurements(void)
{
    struct measurements sums = {all_lanes(0), all_lanes(0), all_lanes(0), all_lanes(0), zero_row(), 0};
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
    sums->prbs++;
    sums->gains = plus(sums->gains, gains);
    sums->bend_gains = plus(sums->bend_gains, add_product(plus(gains, ahead(gains, 2)), ahead(gains, 1), all_lanes(4)));
}

INLINE struct bb_complex lag_of(const struct receiver *rx, const struct measurements *sums)
{
    return sum_of_row(row_across(rx, row_scale(sums->lag, lanes_of_bits(WHOLE_PRB >> LAG))));
}

/* `kept` are the cyclic shifts from the UE's own that the rows still had. */
STEP void report_measurements(const struct receiver *rx, const struct measurements *sums, unsigned kept,
                              struct bb_pucch_reception *reception)
{
    lanes whole = lanes_of_bits(WHOLE_PRB >> 2), curve = scaled(minus(all_lanes(1), shift_row(rx, 1).re), 2);
    float bend_share = sum_of_lanes(times(lanes_of_bits(kept), times(curve, curve))) / (6 * BB_SUBCARRIERS);
    float noise = total_of(rx, times(sums->bends, whole)) / (sum_of_lanes(times(sums->bend_gains, whole)) * bend_share);
    float power =
        total_of(rx, sums->power) - noise * sum_of_lanes(sums->gains) * (float)bb_popcount(kept) / BB_SUBCARRIERS;
    struct bb_complex lag = lag_of(rx, sums);
    if (!is_first_thread())
        return;
    const struct bb_cell *cell = &rx->work->cell;
    const float least_sinr = 1e-5f, most_sinr = 1e6f; /* JSON has no infinities */
    power /= (float)(sums->prbs * BB_SUBCARRIERS);
    float sinr = power / noise * (float)(rx->antennas - rx->nulls),
          full_scale = cell->sample_format == BB_SAMPLES_CI16 ? 0x1p30f : 1;
    reception->sinr_db = 10 * log10f(fminf(fmaxf(sinr, least_sinr), most_sinr));
    reception->power_dbfs = power > 0 ? 10 * log10f(power / (full_scale * (float)(rx->antennas - rx->nulls))) : NAN;
    reception->timing_advance_ns = ((rx->delayed ? rx->slope : 0) + bb_carg(lag) / LAG) / bb_cell_slope_per_ns(cell);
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

/* Sums of the squares of eigenvalues that add up to 1. */
struct squares {
    float all, rest; /* of the Gram matrix, and of what is left without the UE's dimension */
};

/* From the Gram matrix's squares, and those of its product with the UE's pattern. */
INLINE struct squares squares_of(float all, struct row image, float share)
{
    float rest = all - 2 * sum_of_lanes(add_power(all_lanes(0), image)) + share * share;
    struct squares squares = {all, rest / ((1 - share) * (1 - share))};
    return squares;
}

/* The Gram matrix between antennas has the same eigenvalues, and with few of them it is far smaller. For one team. */
INLINE struct squares squares_by_antennas(const struct receiver *rx, const void *rows, lanes pattern, float energy,
                                          float share)
{
    float all = 0;
    struct row image = zero_row();
    EACH_TURN (a, rx->antennas) {
        struct row row = row_at(rows, a);
        float own = sum_of_lanes(add_power(all_lanes(0), row)) / energy;
        all += own * own;
        EACH_TURN (b, a)
            all += 2 * bb_cpower(bb_cscale(sum_of_row(add_dot(zero_row(), row, row_at(rows, b))), 1 / energy));
        image = add_multiple(image, bb_conj(sum_of_row(row_scale(row, pattern))), row);
    }
    return squares_of(all, row_scale(image, all_lanes(1 / energy)), share);
}

/* It leaves the matrix in scratch. `share` is the UE's. */
STEP struct squares sum_of_squares(const struct receiver *rx, const void *rows, const lanes *pattern, float energy,
                                   float share)
{
    lanes sum = all_lanes(0);
    struct row image = zero_row();
    sync_teams();
    EACH_SHARE (i, BB_SUBCARRIERS) {
        struct row row = row_scale(gram_row(rows, rx->antennas, i), all_lanes(1 / energy));
        set_row(rx->scratch + rx->at.gram, i, row);
        sum = add_power(sum, row);
        image = add_scaled(image, row, all_lanes(lane_of(*pattern, i)));
    }
    sync_teams();
    float all = total_of(rx, sum);
    return squares_of(all, row_across(rx, image), share);
}

/* The sums of the second to fourth powers of the eigenvalues' distances from their mean. */
struct moments {
    float second, third, fourth;
};

/* With one eigenvalue above the rest, which is the worst case. */
INLINE struct moments moments_of_one(float second, float n)
{
    float step = sqrtf(second / (n * (n - 1)));
    struct moments moments = {second, second * step * (n - 2), second * step * step * (n * (n - 3) + 3)};
    return moments;
}

/* After sum_of_squares. */
STEP struct moments moments_of_gram(const struct receiver *rx, float squares, float n)
{
    const void *gram = rx->scratch + rx->at.gram;
    lanes thirds = all_lanes(0), fourths = all_lanes(0);
    EACH_SHARE (i, BB_SUBCARRIERS) {
        struct row row = gram_row(gram, BB_SUBCARRIERS, i);
        thirds = add_dot(row_of(thirds, thirds), row, row_at(gram, i)).re;
        fourths = add_power(fourths, row);
    }
    float cubes = total_of(rx, thirds), mean = 1 / n;
    struct moments moments = {squares - mean, cubes - mean * (3 * squares - 2 * mean),
                              total_of(rx, fourths) - mean * (4 * cubes - mean * (6 * squares - 3 * mean))};
    return moments;
}

/* Under noise, the UE's share is the eigenvalues' mean by weights that are uniform on a simplex. */
INLINE void add_cumulants(struct evidence *evidence, struct moments moments, double energy)
{
    float n = (float)evidence->dimensions, first = 1 / (n * (n + 1)), second = first / (n + 2),
          variance = moments.second * first;
    double square = energy * energy;
    evidence->variance += square * variance;
    evidence->third += square * energy * (2 * moments.third * second);
    evidence->fourth +=
        square * square *
        ((6 * moments.fourth + 3 * moments.second * moments.second) * second / (n + 3) - 3 * variance * variance);
}

/* Adds a chunk: a row for each antenna, in which noise is white and the UE has `pattern`, whose energy is 1. */
STEP void add_evidence(const struct receiver *rx, struct evidence *evidence, const void *rows, lanes pattern)
{
    lanes all = all_lanes(0);
    float own = 0, n = (float)evidence->dimensions;
    EACH_SHARE (a, rx->antennas) {
        all = add_power(all, row_at(rows, a));
        own += bb_cpower(sum_of_row(row_scale(row_at(rows, a), pattern)));
    }
    float energy = total_of(rx, all);
    own = lane_of(across(rx, all_lanes(own)), 0);
    if (!bb_has_signal(energy))
        return;
    evidence->own += own;
    evidence->energy += energy;
    int antennas = rx->antennas - rx->nulls;
    if (antennas == 1 || own > evidence->obvious * energy) {
        evidence->directed += 0.6f * energy;
        add_cumulants(evidence, moments_of_one(1 - 1 / n, n), energy);
        return;
    }
    struct squares squares = IS_ONE_TEAM && !evidence->few && rx->antennas <= BB_SUBCARRIERS / 2
                                 ? squares_by_antennas(rx, rows, pattern, energy, own / energy)
                                 : sum_of_squares(rx, rows, &pattern, energy, own / energy);
    float white = ((float)antennas + n - 1) / ((float)antennas * (n - 1) + 1);
    evidence->directed += energy * (squares.rest - white) / (1 - white);
    evidence->coloured += energy * (squares.rest - white) * (float)bb_max(antennas, evidence->dimensions);
    add_cumulants(evidence,
                  evidence->few ? moments_of_gram(rx, squares.all, n) : moments_of_one(squares.all - 1 / n, n), energy);
}

/* Fits a beta distribution to the four cumulants, and takes its tail by the saddle point. */
STEP bool is_convincing(const struct evidence *evidence)
{
    const float most_count = 300; /* from there on it is a gamma distribution */
    double per_deviation = 1 / sqrt(evidence->variance), per_variance = per_deviation * per_deviation;
    float score = (float)((evidence->own - evidence->energy / (float)evidence->dimensions) * per_deviation);
    if (!(score > 1))
        return false;
    float skew = fmaxf((float)(evidence->third * per_variance * per_deviation), 0),
          kurtosis = (float)(evidence->fourth * per_variance * per_variance);
    float above = 3 * (kurtosis - skew * skew + 2),
          count = fmaxf(above / fmaxf(1.5f * skew * skew - kurtosis, above / most_count), 2);
    float tilt = skew * (count + 2) / (2 * sqrtf(count + 1)), mean = (1 - tilt / sqrtf(tilt * tilt + 4)) / 2;
    float share = fminf(mean + score * sqrtf(mean * (1 - mean) / (count + 1)), 0.99999f);
    float divergence = mean * logf(mean / share) + (1 - mean) * logf((1 - mean) / (1 - share));
    return count * divergence + logf(2.5066f * score) >
           evidence->needed * (1 + DIRECTED_MARGIN * fmaxf(evidence->directed / evidence->energy, 0));
}

/* How a try has ended. */
enum finding { FOUND, NOTHING, INTERFERER };

INLINE enum finding finding_of(const struct evidence *evidence, bool plausible)
{
    if (plausible && is_convincing(evidence))
        return FOUND;
    return evidence->coloured > evidence->energy ? INTERFERER : NOTHING;
}

#endif
