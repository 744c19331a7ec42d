/* The arithmetic of `data_cfo`, for CPU and GPU alike: the carrier frequency offset of a user with a single DM-RS
 * occasion, from its equalised data. Offsets are in radians a symbol.
 *
 * The fourth power of a QAM symbol has a mean that rotates four times as fast as the symbol, which gives a first guess
 * without any decision. The likelihood of the data then chooses between no offset and those near the guess, and
 * Newton's method refines the choice. Small offsets are taken to be the likelier, so data that shows nothing changes
 * nothing. */
#ifndef BB_KERNELS_PUSCH_DATA_CFO_H
#define BB_KERNELS_PUSCH_DATA_CFO_H

#include "kernels/common/demap.h"
#include "kernels/pusch/track.h"

enum { BB_CFO_GUESSES = 128 };

/* A row is one layer of one PRB. The bb_user_cfo_rows are spread evenly over the layers and the grant. */
struct bb_cfo_row {
    const struct bb_region *region;
    int prb, layer; /* of the region */
};

BB_INLINE struct bb_cfo_row bb_cfo_row_at(const struct bb_work *work, int u, int index)
{
    const struct bb_user *user = &work->plan->users[u];
    int layers = user->transport.layers, prbs = bb_ceil_div(bb_user_cfo_rows(user), layers);
    int prb = user->grant.prb_start + index / layers * user->grant.prbs / prbs;
    const struct bb_region *region = &work->plan->regions[work->plan->region_of_prb[prb]];
    struct bb_cfo_row row = {region, prb, bb_region_first_layer(region, u) + index % layers};
    return row;
}

/* What takes one of a row's subcarriers to its symbols times their SINR, but for the gains in BB_BUFFER_POINTS. */
BB_INLINE struct bb_complex bb_cfo_weight(const struct bb_work *work, struct bb_cfo_row row, int k)
{
    return bb_work_is_tracked(work) ? bb_tracked_weight(work, row.region, row.layer, row.prb, k) : bb_cmake(1, 0);
}

/* An equalised symbol. One that says nothing is all zeros. */
struct bb_soft_point {
    float re, im, sinr;
};

BB_INLINE struct bb_soft_point bb_soft_point_of(struct bb_complex weighted, float sinr, float most_sinr)
{
    float scale = 1 / sinr, re = weighted.re * scale, im = weighted.im * scale;
    /* No noise makes it larger: it has been hit by something else, or is not a number. */
    bool usable = (sinr > 0.01f) & (re * re + im * im < 4 + 8 * scale);
    struct bb_soft_point point = {usable ? re : 0, usable ? im : 0, usable ? (sinr < most_sinr ? sinr : most_sinr) : 0};
    return point;
}

/* A point's part in the log-likelihood of its fourth power's phase, and in the mean of that at the right phase. */
struct bb_fourth_power {
    float re, im, mean;
};

BB_INLINE struct bb_fourth_power bb_fourth_power_of(struct bb_soft_point point, int bits_per_symbol)
{
    /* The mean of the fourth power, and its variance times sinr^4. All QAM from 16 on has much the same moments. */
    bool qpsk = bits_per_symbol == 2;
    float mean = qpsk ? -1 : -0.63f, s = point.sinr;
    float variance =
        ((((qpsk ? 0 : 3.5f) * s + (qpsk ? 16.0f : 35.0f)) * s + (qpsk ? 72.0f : 99.0f)) * s + 96) * s + 24;
    float weight = 2 * mean * s * s * s * s / variance;
    float re = point.re * point.re - point.im * point.im, im = 2 * point.re * point.im;
    struct bb_fourth_power fourth = {weight * (re * re - im * im), weight * 2 * re * im, weight * mean};
    return fourth;
}

/* A log-likelihood, and its first two derivatives. */
struct bb_likelihood {
    float value, slope, curvature;
};

/* Of I or Q, between the two nearest levels. The root stands in for the logarithm of a hyperbolic cosine. */
BB_INLINE struct bb_likelihood bb_axis_likelihood(float x, float sinr, float step, float last_boundary)
{
    float boundary = (float)(int)(x * (0.5f / step) + 1024.5f) - 1024;
    boundary = boundary < last_boundary ? boundary : last_boundary;
    boundary = boundary > -last_boundary ? boundary : -last_boundary;
    float from_boundary = x - 2 * step * boundary, scale = 2 * sinr * step, u = scale * from_boundary;
    float root = sqrtf(1 + u * u), inverse = 1 / root;
    struct bb_likelihood likelihood = {root - 1 - sinr * from_boundary * from_boundary,
                                       scale * u * inverse - 2 * sinr * from_boundary,
                                       scale * scale * inverse * inverse * inverse - 2 * sinr};
    return likelihood;
}

/* Of a point once `phasor` has been taken out of it, as a function of the phasor's angle. */
BB_INLINE struct bb_likelihood bb_point_likelihood(struct bb_soft_point point, struct bb_complex phasor, float step,
                                                   float last_boundary)
{
    float re = phasor.re * point.re + phasor.im * point.im, im = phasor.re * point.im - phasor.im * point.re;
    struct bb_likelihood i = bb_axis_likelihood(re, point.sinr, step, last_boundary);
    struct bb_likelihood q = bb_axis_likelihood(im, point.sinr, step, last_boundary);
    struct bb_likelihood both = {i.value + q.value, i.slope * im - q.slope * re,
                                 i.curvature * im * im + q.curvature * re * re - i.slope * re - q.slope * im};
    return both;
}

/* In units of the distance between levels. */
BB_INLINE float bb_last_boundary(int bits_per_symbol)
{
    return (float)((1 << (bits_per_symbol / 2 - 1)) - 1);
}

/* From derivatives by the phase of a symbol that lies `time` from the DM-RS, to derivatives by the CFO. */
BB_INLINE struct bb_likelihood bb_likelihood_by_cfo(struct bb_likelihood by_angle, float time)
{
    struct bb_likelihood likelihood = {by_angle.value, time * by_angle.slope, time * time * by_angle.curvature};
    return likelihood;
}

/* The log of the prior probability. 0.06 is what TS 38.101-1 allows at 30 kHz and 2.7 GHz. */
BB_INLINE float bb_cfo_prior(float cfo)
{
    return -2 * logf(1 + cfo * cfo / (0.06f * 0.06f));
}

/* They reach 4.8 % of the subcarrier spacing either way. */
BB_INLINE float bb_cfo_guess(int index)
{
    return 0.005f * (float)(2 * index - BB_CFO_GUESSES) / 2;
}

/* `fourths` are each symbol's sums. */
BB_INLINE float bb_cfo_guess_score(const struct bb_user *user, const struct bb_fourth_power *fourths, int index)
{
    float cfo = bb_cfo_guess(index);
    struct bb_complex step = bb_cexpj(4 * cfo), sum = {0, 0};
    for (int symbol = BB_SYMBOLS - 1; symbol >= 0; symbol--)
        sum = bb_cadd(bb_conj_mul(step, sum), bb_cmake(fourths[symbol].re, fourths[symbol].im));
    return bb_conj_mul(bb_cexpj(4 * cfo * bb_track_time(user, 0)), sum).re + bb_cfo_prior(cfo);
}

/* A device sums the likelihood at `cfo` and calls bb_cfo_search_step, until that is false. `cfo` is the result. */
struct bb_cfo_search {
    float cfo;
    float guess, deviation; /* the latter is the guess's standard deviation */
    float confidence;       /* how much of what is found is used */
    int trial, neighbours;  /* of the guess on either side, that are tried too */
    float best, refined;    /* the best trial's score, and Newton's step from it */
};

BB_INLINE struct bb_cfo_search bb_cfo_search_begin(const struct bb_user *user, const struct bb_fourth_power *fourths,
                                                   const float *scores)
{
    int best = BB_CFO_GUESSES / 2;
    for (int i = 0; i < BB_CFO_GUESSES; i++)
        best = scores[i] > scores[best] ? i : best;
    float information = 1 / (0.03f * 0.03f), expected_score = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        expected_score += fourths[symbol].mean;
        information += 16 * bb_track_time(user, symbol) * bb_track_time(user, symbol) * fourths[symbol].mean;
    }
    /* Where even the right offset would hardly stand out from the noise, the likeliest is often a wrong one. */
    float clarity = expected_score * expected_score / 36, confidence = clarity * clarity / (1 + clarity * clarity);
    /* From few points, the guess can be too far off for the decisions of a dense constellation. */
    struct bb_cfo_search search = {
        0, bb_cfo_guess(best), 1 / sqrtf(information), confidence, 0, bb_user_cfo_rows(user) <= 6 ? 3 : 0, -INFINITY,
        0};
    return search;
}

BB_INLINE bool bb_cfo_search_step(struct bb_cfo_search *search, struct bb_likelihood at)
{
    float cfo = search->cfo, score = at.value + bb_cfo_prior(cfo);
    if (score > search->best) {
        float pull = 4 / (0.06f * 0.06f + cfo * cfo), most = 2 * search->deviation + 0.0025f;
        float step = (at.slope - pull * cfo) / fmaxf(pull - at.curvature, 1 / (search->deviation * search->deviation));
        search->best = score;
        search->refined = cfo + fminf(fmaxf(step, -most), most);
    }
    int guesses = 2 * search->neighbours + 1, next = search->trial++;
    search->cfo = next < guesses ? search->guess + 0.8f * search->deviation * (float)(next - search->neighbours)
                                 : search->refined;
    search->cfo *= next > guesses ? search->confidence : 1;
    return next <= guesses;
}

#endif
