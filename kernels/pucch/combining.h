/* Formats 2 to 4, from the antennas to soft bits: the UE's delay, each antenna's channel, their combination, and with
 * formats 3 and 4 the MMSE equaliser and the inverse DFT.
 *
 * Pilots are worked on in groups of three subcarriers, which is how far apart those of format 2 are. */
#ifndef BB_KERNELS_PUCCH_COMBINING_H
#define BB_KERNELS_PUCCH_COMBINING_H

#include "kernels/pucch/evidence.h"
#include "kernels/pucch/nulling.h"

enum {
    GROUPS = BB_PUCCH_GROUPS,
    GROUP_LANES = 0x249, /* where their means are kept */
    FORMAT_2_PILOTS = 0x492,
    FORMAT_2_DATA = WHOLE_PRB & ~FORMAT_2_PILOTS,
};

/* What the pilots show. Powers are of a group's mean on one antenna. */
struct survey {
    float slope;    /* radians a subcarrier */
    float lateness; /* its square, over its variance; 0 if it cannot be told */
    float signal, noise;
    float first_noise, second_noise; /* of each hop */
    float clarity;                   /* of the correlation between groups: noise gives 1 on average */
};

INLINE void *sent_rows(const struct receiver *rx, int nth)
{
    return rx->scratch + rx->at.sent + nth * rx->pucch->prbs * ROW_BYTES;
}

INLINE float *soft_bits(const struct receiver *rx)
{
    return (float *)rx->scratch;
}

/* Those of a hop that have pilots. */
INLINE unsigned pilot_symbols(const struct receiver *rx, int hop)
{
    return bb_pucch_hop_symbols(rx->pucch, hop) &
           (rx->pucch->format == 2 ? (unsigned)BB_ALL_SYMBOLS : bb_pucch_dmrs_symbols(rx->pucch));
}

/* The subcarriers that its data is on. Block-wise spreading leaves format 4 every second or fourth. */
INLINE unsigned comb_of(const struct bb_pucch *pucch)
{
    if (pucch->format != 4)
        return WHOLE_PRB;
    return (pucch->occ_length == 2 ? 0x555u : 0x111u) << (pucch->occ_length - pucch->occ_index) % pucch->occ_length;
}

/* What the loops over a hop's PRBs need of it. */
struct hop {
    int index, prb;
    unsigned symbols, pilots, data;
    float pilot_share; /* of a group's mean */
};

INLINE struct hop hop_of(const struct receiver *rx, int index)
{
    unsigned symbols = bb_pucch_hop_symbols(rx->pucch, index), pilots = pilot_symbols(rx, index);
    struct hop hop = {index,
                      bb_pucch_hop_prb(rx->pucch, index),
                      symbols,
                      pilots,
                      symbols & bb_pucch_data_symbols(rx->pucch),
                      1 / (float)(bb_popcount(pilots) * (rx->pucch->format == 2 ? 1 : 3))};
    return hop;
}

/* Adds to each antenna's row, or begins it with, some symbols of a PRB without the delay and what was sent. */
INLINE void correlate(const struct receiver *rx, struct hop hop, unsigned symbols, int prb, bool begins, void *rows)
{
    struct row back = ramp_of(rx, hop.index, prb);
    EACH_OF (nth, symbols) {
        struct row reference = add_dot(zero_row(), back, row_at(sent_rows(rx, nth), prb));
        EACH_SHARE (a, rx->antennas)
            set_row(rows, a,
                    add_dot(begins ? zero_row() : row_at(rows, a), reference, row_from(rx, hop.prb + prb, a, nth)));
        begins = false;
    }
}

/* Takes the DM-RS of format 4's other UEs out. */
STEP void remove_neighbours(const struct receiver *rx, void *rows)
{
    EACH_OF (bin, rx->claimed)
        EACH_SHARE (a, rx->antennas) {
            struct row shift = shift_row(rx, bin), row = row_at(rows, a);
            struct bb_complex part = bb_cscale(sum_of_row(add_dot(zero_row(), shift, row)), -1.0f / BB_SUBCARRIERS);
            set_row(rows, a, add_multiple(row, part, shift));
        }
}

/* A CPU keeps the means of all PRBs, behind the layout's end. Each antenna has a PRB of zeros before its own and two
 * after them, so that any three are a window. */
INLINE float *kept_means(const struct receiver *rx, int hop, int antenna, int prb)
{
    return (float *)(rx->scratch + rx->at.end) +
           ((hop * rx->antennas + antenna) * (BB_PUCCH_MAX_PRBS + 3) + prb + 1) * 2 * GROUPS;
}

/* Leaves the sum of a PRB's pilots in the `first` rows. */
INLINE void gather_pilots(const struct receiver *rx, struct hop hop, int prb)
{
    void *rows = rx->scratch + rx->at.first;
    correlate(rx, hop, hop.pilots, prb, true, rows);
    if (rx->claimed)
        remove_neighbours(rx, rows);
    if (rx->nulls)
        apply_nulls(rx, hop.index, rows);
}

/* After gather_pilots. */
INLINE struct row group_means(const struct receiver *rx, struct hop hop, int antenna)
{
    struct row row = row_at(rx->scratch + rx->at.first, antenna), sums = row_ahead(row, 1);
    if (rx->pucch->format != 2)
        sums = row_add(row_add(sums, row), row_ahead(row, 2));
    return row_scale(sums, scaled(lanes_of_bits(GROUP_LANES), hop.pilot_share));
}

STEP void keep_means(const struct receiver *rx, int index)
{
    struct hop hop = hop_of(rx, index);
    EACH_TURN (prb, rx->pucch->prbs) {
        gather_pilots(rx, hop, prb);
        EACH_SHARE (a, rx->antennas)
            store_values(kept_means(rx, index, a, prb), group_means(rx, hop, a), GROUP_LANES);
    }
    EACH_SHARE (a, rx->antennas)
        EACH_FIXED (i, 3)
            store_values(kept_means(rx, index, a, i ? rx->pucch->prbs + i - 1 : -1), zero_row(), GROUP_LANES);
}

/* Sums over a hop's PRBs and antennas. */
struct hop_sums {
    float power;
    struct bb_complex lag;
};

INLINE struct hop_sums survey_hop(const struct receiver *rx, int index)
{
    struct hop hop = hop_of(rx, index);
    lanes powers = all_lanes(0);
    struct row lags = zero_row();
    if (IS_ONE_TEAM) { /* a row then has three PRBs */
        keep_means(rx, index);
        EACH_TURN (a, rx->antennas)
            for (int prb = 0; prb < rx->pucch->prbs; prb += 3) {
                struct row means = load_values(kept_means(rx, index, a, prb), WHOLE_PRB);
                powers = add_power(powers, means);
                lags = add_dot(lags, means, row_ahead(means, 1));
            }
        lags = row_scale(lags, lanes_of_bits(0x777));
    }
    EACH_TURN (prb, IS_ONE_TEAM ? 0 : rx->pucch->prbs) {
        gather_pilots(rx, hop, prb);
        EACH_SHARE (a, rx->antennas) {
            struct row means = group_means(rx, hop, a);
            powers = add_power(powers, means);
            lags = add_dot(lags, means, row_ahead(means, LAG));
        }
    }
    float power = total_of(rx, powers);
    struct hop_sums sums = {power, sum_of_row(row_across(rx, lags))};
    return sums;
}

STEP struct survey survey_pilots(const struct receiver *rx)
{
    struct survey survey = {0, 0, 0, 0, 0, 0, 0};
    struct bb_complex lag = {0, 0};
    float power = 0, rows = (float)(rx->pucch->prbs * (rx->antennas - rx->nulls));
    EACH_TURN (hop, rx->hops) {
        struct hop_sums sums = survey_hop(rx, hop);
        float hop_power = sums.power / (GROUPS * rows);
        struct bb_complex hop_lag = bb_cscale(sums.lag, 1 / ((GROUPS - 1) * rows));
        survey.first_noise = survey.second_noise;
        survey.second_noise = hop_power - bb_cabs(hop_lag);
        power += hop_power / (float)rx->hops;
        lag = bb_cadd(lag, bb_cscale(hop_lag, 1 / (float)rx->hops));
    }
    /* The floor stands for what the estimates cannot follow. */
    float coherence = bb_cabs(lag) / power, angle = bb_carg(lag);
    survey.signal = coherence * power;
    survey.noise = power * fmaxf(1 - coherence, 0.02f);
    survey.clarity = coherence * coherence * (GROUPS - 1) * rows * (float)rx->hops;
    survey.slope = angle / LAG;
    if (!rx->claimed && survey.clarity > 3 && fabsf(survey.slope) < MOST_SLOPE)
        survey.lateness = 2 * survey.clarity * angle * angle / fmaxf(1 - coherence * coherence, 0.04f);
    return survey;
}

/* The stronger the pilots, the fewer are averaged. The steps suit an RMS delay spread of 300 ns. */
INLINE int choose_filter(const struct receiver *rx, const struct survey *survey)
{
    float snr = survey->signal / survey->noise * (rx->work->cell.scs_khz == 15 ? 0.125f : 1);
    return rx->claimed ? 3 : snr > 25 ? 0 : snr > 3 ? 1 : snr > 0.5f ? 2 : 3;
}

/* The `second` rows hold the means of three PRBs. This moves them on, to end with a PRB, or past the last. */
INLINE void slide_window(const struct receiver *rx, struct hop hop, int prb)
{
    if (prb < rx->pucch->prbs)
        gather_pilots(rx, hop, prb);
    EACH_SHARE (a, rx->antennas)
        push_means((float *)(rx->scratch + rx->at.second + a * ROW_BYTES),
                   prb < rx->pucch->prbs ? group_means(rx, hop, a) : zero_row());
}

/* From the window to its middle PRB's channel, in the `first` rows. Returns the factor that it lacks at an edge. */
INLINE lanes filter_pilots(const struct receiver *rx, int filter, int hop, int prb)
{
    const struct bb_pucch_filter *taps = &rx->work->tables->pucch.filters[filter];
    EACH_SHARE (a, rx->antennas)
        set_row(rx->scratch + rx->at.first, a,
                smoothed(IS_ONE_TEAM ? kept_means(rx, hop, a, prb - 1)
                                     : (const float *)(rx->scratch + rx->at.second + a * ROW_BYTES),
                         taps));
    return load_lanes(taps->factors[prb == 0][prb + 1 == rx->pucch->prbs]);
}

/* Format 2 goes to the soft bits, and the others to their rows of `sent`. Returns the equaliser's mean square error. */
INLINE lanes combine_prb(const struct receiver *rx, struct hop hop, int prb, lanes scale, float noise)
{
    const void *channels = rx->scratch + rx->at.first;
    lanes weights = scaled(scale, 1 / noise), error = all_lanes(1);
    if (rx->pucch->format > 2) {
        lanes power = all_lanes(0);
        EACH_SHARE (a, rx->antennas)
            power = add_power(power, row_at(channels, a));
        error = over(error, add_product(error, across(rx, power), times(scale, weights)));
        weights = times(times(weights, error), lanes_of_bits(comb_of(rx->pucch)));
    }
    struct row back = row_scale(ramp_of(rx, hop.index, prb), weights);
    EACH_OF (nth, hop.data) {
        struct row sum = zero_row();
        EACH_SHARE (a, rx->antennas)
            sum = add_dot(sum, row_at(channels, a), row_from(rx, hop.prb + prb, a, nth));
        sum = row_mul(row_across(rx, sum), back);
        EACH_SHARE (only, 1)
            if (rx->pucch->format == 2)
                store_values(soft_bits(rx) + (nth * rx->pucch->prbs + prb) * BB_PUCCH_LANES, sum, FORMAT_2_DATA);
            else
                set_row(sent_rows(rx, nth), prb, sum);
    }
    return error;
}

/* Returns what the hop's equalised symbols are to be scaled by, to be LLRs. */
INLINE float combine_hop(const struct receiver *rx, int index, const struct survey *survey)
{
    struct hop hop = hop_of(rx, index);
    int filter = choose_filter(rx, survey), prbs = rx->pucch->prbs;
    /* A hop has few pilots, so it is taken to be the noisier one only when that is clear. */
    float noise = fmaxf(survey->noise, (index + 1 == rx->hops ? survey->second_noise : survey->first_noise) * 0.7f);
    float averaged = fminf((float)(GROUPS * bb_min(prbs, 3)), 2.4f * (float)(1 << filter));
    float trust = fmaxf(survey->signal / (survey->signal + survey->noise / averaged), 0.1f);
    float element_noise = noise / hop.pilot_share;
    lanes errors = all_lanes(0);
    if (!IS_ONE_TEAM)
        EACH_SHARE (a, rx->antennas)
            set_row(rx->scratch + rx->at.second, a, zero_row());
    else if (rx->delayed) /* the survey took the UE to be on time */
        keep_means(rx, index);
    EACH_TURN (next, prbs + 1) {
        if (!IS_ONE_TEAM)
            slide_window(rx, hop, next);
        if (next > 0)
            errors =
                plus(errors, combine_prb(rx, hop, next - 1, scaled(filter_pilots(rx, filter, index, next - 1), trust),
                                         element_noise));
    }
    unsigned comb = comb_of(rx->pucch);
    return (float)(prbs * bb_popcount(comb)) / sum_of_lanes(times(errors, lanes_of_bits(comb)));
}

/* The DFT of M = 12 P values is one of P points between rows, these twiddles, and one of 12 points within each row. */

INLINE struct bb_complex *prb_roots(const struct receiver *rx)
{
    return (struct bb_complex *)(rx->scratch + rx->at.roots);
}

INLINE struct row twiddles_of(int row, int prbs)
{
    return phasors_of(scaled(lane_numbers(), (float)row / (float)(prbs * BB_SUBCARRIERS)));
}

INLINE struct row between_rows(const struct receiver *rx, const void *rows, int output, bool inverse)
{
    struct row sum = zero_row();
    int root = 0, prbs = rx->pucch->prbs;
    EACH_TURN (i, prbs) {
        sum = add_multiple(sum, inverse ? prb_roots(rx)[root] : bb_conj(prb_roots(rx)[root]), row_at(rows, i));
        root += output - (root + output >= prbs ? prbs : 0);
    }
    return sum;
}

/* Which of the PUCCH's symbols its `index`th of data is. */
INLINE int data_symbol(const struct bb_pucch *pucch, int index)
{
    unsigned left = bb_pucch_data_symbols(pucch);
    EACH_TURN (i, index)
        left &= left - 1;
    return first_of(left);
}

STEP void despread_symbols(const struct receiver *rx, float first_scale, float second_scale)
{
    const struct bb_pucch *pucch = rx->pucch;
    int prbs = pucch->prbs, points = bb_pucch_points(pucch), per_row = points / prbs;
    bool bpsk = bb_pucch_bits_per_point(pucch) == 1;
    float *soft = soft_bits(rx);
    EACH_SHARE (item, prbs * bb_popcount(bb_pucch_data_symbols(pucch))) {
        int nth = data_symbol(pucch, item / prbs), first = item % prbs;
        struct row row = row_mul(between_rows(rx, sent_rows(rx, nth), first, true), twiddles_of(first, prbs));
        row = row_scale(transformed(rx, row, true),
                        all_lanes(nth < bb_pucch_hop_start(pucch, 1) ? first_scale : second_scale));
        EACH_LANE (k, per_row) {
            int i = item / prbs * points + first + k * prbs;
            if (bpsk) {
                soft[i] = LANE(row.im, k) + (i % 2 ? -LANE(row.re, k) : LANE(row.re, k));
            } else {
                soft[2 * i] = LANE(row.re, k);
                soft[2 * i + 1] = LANE(row.im, k);
            }
        }
    }
}

STEP void make_soft_bits(const struct receiver *rx, const struct survey *survey)
{
    float first_scale = 0, second_scale = 0;
    EACH_TURN (hop, rx->hops) {
        second_scale = combine_hop(rx, hop, survey);
        first_scale = hop ? first_scale : second_scale;
    }
    sync_teams();
    if (rx->pucch->format > 2)
        despread_symbols(rx, first_scale, second_scale);
}

#endif
