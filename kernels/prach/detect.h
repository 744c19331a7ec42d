/* `prach_detect`: from the bins of an occasion to its preambles. Also for a GPU.
 *
 * The branches are made orthonormal, which whitens the noise and any interferer. If there are too many, a few rounds of
 * subspace iteration first reduce them to their strongest beams. The statistic of a root at a lag is then the share of
 * that sequence's energy which lies in the K beams. Whatever the level of Gaussian noise, and however it is correlated
 * between branches, its share has the distribution Beta(K, L_RA - K), and the threshold follows from that alone.
 *
 * A profile has a root's shares at twice `size` lags: first the even ones, and then the odd. The odd ones are computed
 * only if an even one passes the threshold, or two neighbours together pass the `gate`. A strong preamble has a share
 * near 1 all round its paths, so where the branches show a peak without whitening, their raw profile tells where it is,
 * and which peaks are only its ghosts. */
#ifndef BB_KERNELS_PRACH_DETECT_H
#define BB_KERNELS_PRACH_DETECT_H

#include "kernels/prach/demodulate.h"

enum {
    BB_PRACH_MOST_ROUNDS = 3,
    BB_PRACH_GHOST_ALIASES = 8, /* on each side */
    BB_PRACH_CLEAR_PEAK = 15,   /* times the raw profile's mean: noise of rank one passes it at one lag in 3 million */
};

/* What the filter lets in from other frequencies is below this share of all the samples' energy, also with its taps
 * rounded to integers. */
#define BB_PRACH_LEAKAGE 4e-9f

/* Of subspace iteration. A long format has beams enough to do with one. */
BB_INLINE int bb_prach_rounds(const struct bb_planned_prach *own)
{
    return own->branches == own->beams ? 0 : own->length == BB_PRACH_LONG ? 1 : BB_PRACH_MOST_ROUNDS;
}

/* For a beam that had some energy `before` the earlier ones were taken out of it: whether rounding has left enough of
 * them to do that again, and what then makes it a unit. One with nothing of its own becomes zeros. */

BB_INLINE bool bb_prach_beam_needs_more(float before, float after)
{
    return after < 0.01f * before;
}

BB_INLINE float bb_prach_beam_gain(float before, float after)
{
    return after > 1e-9f * before && bb_has_signal(after) ? 1 / sqrtf(after) : 0;
}

/* The share of one of the first beams that the earlier ones have explained beyond chance, before any iteration. */
BB_INLINE float bb_prach_beam_correlation(int length, int beam, float before, float after)
{
    return beam < BB_PRACH_SHORT_BEAMS && bb_has_signal(before) ? 1 - after / before - (float)beam / (float)length : 0;
}

/* A bin of a root's spectrum, which has unit energy. For the odd lags it is one lag late. */
BB_INLINE struct bb_complex bb_prach_reference(const struct bb_prach_tables *tables, int length, int inverse, int odd,
                                               int bin)
{
    struct bb_prach_sequence root = {(int16_t)inverse, 0};
    return bb_cscale(bb_cmul(tables->phases[bb_prach_phase(root, length, bin)], tables->circle[odd * bin]),
                     1 / sqrtf((float)length));
}

/* What is known of a root once its shares have passed the threshold somewhere. */
struct bb_prach_profiles {
    const float *shares, *raw;
    float energy, wideband; /* of all branches: in their bins, and in their trailers */
    float correlation;      /* the sum of bb_prach_beam_correlation */
};

BB_INLINE int bb_prach_point(const struct bb_planned_prach *own, int lag)
{
    return (lag & 1) * own->size + (lag >> 1 & (own->size - 1));
}

BB_INLINE float bb_prach_chips_per_lag(const struct bb_planned_prach *own)
{
    return (float)own->length / (float)(2 * own->size);
}

BB_INLINE bool bb_prach_is_clear(const struct bb_planned_prach *own, const struct bb_prach_profiles *profiles, int lag)
{
    return profiles->raw[bb_prach_point(own, lag)] * (float)own->length > BB_PRACH_CLEAR_PEAK * profiles->energy;
}

/* The most amplitude that a path's sidelobes have some chips away, round the circle, when neither place is exact. */
BB_INLINE float bb_prach_sidelobe(const struct bb_planned_prach *own, float chips)
{
    float length = (float)own->length, distance = fabsf(chips - length * rintf(chips / length));
    return 1 / fmaxf(BB_PI * (distance - 0.25f), 1);
}

/* The most of the amplitude at lag `source` that can show at lag `peak`: in sidelobes, or in those of the aliases that
 * a frequency offset or fading makes. An alias has a twin on the other side, with a third of its amplitude at least. */
BB_INLINE float bb_prach_leak(const struct bb_planned_prach *own, const struct bb_prach_profiles *profiles, int inverse,
                              int source, int peak)
{
    float step = bb_prach_chips_per_lag(own), chips = (float)(peak - source) * step;
    float leak = fmaxf(bb_prach_sidelobe(own, chips), 0.01f), noise = sqrtf(profiles->energy / (float)own->length);
    float amplitude = sqrtf(profiles->raw[bb_prach_point(own, source)]);
    for (int bins = -BB_PRACH_GHOST_ALIASES; bins <= BB_PRACH_GHOST_ALIASES; bins++) {
        if (bins == 0)
            continue;
        float apart = (float)(bins * inverse % own->length);
        float twin = sqrtf(profiles->raw[bb_prach_point(own, source - (int)rintf(apart / step))]);
        float alias = fminf(own->most_offset / (fabsf((float)bins) - own->most_offset), 3 * (twin + noise) / amplitude);
        leak = fmaxf(leak, alias * bb_prach_sidelobe(own, chips - apart));
    }
    return leak;
}

/* Whether a stronger point of the root's profile explains a peak. */
BB_INLINE bool bb_prach_is_ghost(const struct bb_planned_prach *own, const struct bb_prach_profiles *profiles,
                                 int inverse, int peak)
{
    const float *shares = profiles->shares, *raw = profiles->raw;
    int here = bb_prach_point(own, peak);
    bool peak_is_clear = bb_prach_is_clear(own, profiles, peak);
    for (int there = 0; there < 2 * own->size; there++) {
        if (!(shares[there] > own->threshold))
            continue;
        int source = there < own->size ? 2 * there : 2 * (there - own->size) + 1;
        bool is_clear = bb_prach_is_clear(own, profiles, source);
        if (is_clear || peak_is_clear ? raw[there] <= raw[here] : shares[there] <= shares[here])
            continue;
        float leak = bb_prach_leak(own, profiles, inverse, source, peak);
        /* Twice the leak allows for the source's other paths. */
        if (sqrtf(shares[here]) - leak * sqrtf(shares[there]) < sqrtf(own->threshold) ||
            (is_clear && raw[here] < 4 * leak * leak * raw[there]))
            return true;
    }
    return false;
}

/* A lag in one of a preamble's windows, and the chip at which that window has no delay. */
struct bb_prach_candidate {
    int lag, chip;
};

/* The first lag of a window. It is half a chip before that one, and where a window up to there ends. */
BB_INLINE int bb_prach_first_lag(const struct bb_planned_prach *own, int chip)
{
    return bb_ceil_div((2 * chip - 1) * own->size, own->length) + (int)rintf(own->origin / bb_prach_chips_per_lag(own));
}

BB_INLINE struct bb_prach_candidate bb_prach_highest(const struct bb_planned_prach *own, const float *profile,
                                                     struct bb_prach_sequence sequence)
{
    struct bb_prach_candidate best = {0, 0};
    float most = -1;
    for (int bins = -own->aliases; bins <= own->aliases; bins++) {
        int chip = (bins * sequence.inverse - sequence.shift) % own->length + 2 * own->length;
        for (int lag = bb_prach_first_lag(own, chip - own->early), end = bb_prach_first_lag(own, chip + own->reach);
             lag < end; lag++)
            if (profile[bb_prach_point(own, lag)] > most) {
                most = profile[bb_prach_point(own, lag)];
                best.lag = lag;
                best.chip = chip;
            }
    }
    return best;
}

/* Where the parabola through a lag and its neighbours has its top, in lags from it. */
BB_INLINE float bb_prach_vertex(const struct bb_planned_prach *own, const float *profile, int lag)
{
    float before = profile[bb_prach_point(own, lag - 1)], after = profile[bb_prach_point(own, lag + 1)];
    float bend = 2 * profile[bb_prach_point(own, lag)] - before - after;
    return bend > 0 ? fminf(fmaxf((after - before) / (2 * bend), -0.5f), 0.5f) : 0;
}

/* The median over stretches of the raw profile, most of which have no path, of their means. */
BB_INLINE float bb_prach_noise(const struct bb_planned_prach *own, const float *raw)
{
    enum { STRETCHES = 8 };
    float sums[STRETCHES] = {0}, median = 0;
    int lags = own->size / STRETCHES;
    for (int lag = 0; lag < lags; lag++) {
        BB_UNROLL
        for (int i = 0; i < STRETCHES; i++)
            sums[i] += raw[i * lags + lag];
    }
    BB_UNROLL
    for (int i = 0; i < STRETCHES; i++) {
        int below = 0;
        BB_UNROLL
        for (int j = 0; j < STRETCHES; j++)
            below += sums[j] < sums[i];
        median = below < STRETCHES / 2 ? fmaxf(median, sums[i]) : median;
    }
    return median / (float)lags;
}

/* A long preamble may span slots with different interferers. If those also fade across the band, a root that sweeps it
 * only a few times meets them more strongly at some lags than at others. So if the branches show an interferer, that
 * root's threshold rises by up to a quarter over its count of sweeps, which is u or L_RA - u. A lone branch cannot show
 * one, and its threshold rises with the mean of the shares nearby instead. */
BB_INLINE float bb_prach_threshold_at(const struct bb_planned_prach *own, const struct bb_prach_profiles *profiles,
                                      int inverse, int lag)
{
    enum { NEAREST = 8, FURTHEST = 128, FEW_SWEEPS = 8 };
    if (own->length != BB_PRACH_LONG)
        return own->threshold;
    const float *shares = profiles->shares;
    float margin = 1;
    for (int sweeps = 1; sweeps <= FEW_SWEEPS; sweeps++)
        if (sweeps * inverse % BB_PRACH_LONG == 1 || sweeps * inverse % BB_PRACH_LONG == BB_PRACH_LONG - 1)
            margin += fminf(fmaxf(5 * profiles->correlation, 0), 0.25f) / (float)sweeps;
    if (own->beams > 1)
        return own->threshold * margin;
    float sum = 0, count = 0;
    for (int apart = NEAREST; apart < FURTHEST; apart++)
        for (int side = -1; side <= 1; side += 2) {
            float share = shares[bb_prach_point(own, lag + side * apart)];
            sum += share < own->threshold ? share : 0;
            count += share < own->threshold ? 1 : 0;
        }
    return own->threshold * fmaxf(sum / fmaxf(count, 1) * BB_PRACH_LONG, 1);
}

/* With a share of 0 if it is no preamble. */
BB_INLINE struct bb_prach_peak bb_prach_judge(const struct bb_planned_prach *own,
                                              const struct bb_prach_profiles *profiles, int inverse,
                                              struct bb_prach_candidate at)
{
    struct bb_prach_peak peak = {0, 0, 0, 0};
    float share = profiles->shares[bb_prach_point(own, at.lag)], raw = profiles->raw[bb_prach_point(own, at.lag)];
    if (!(share > own->threshold && raw > BB_PRACH_LEAKAGE * profiles->wideband) ||
        share <= bb_prach_threshold_at(own, profiles, inverse, at.lag) ||
        bb_prach_is_ghost(own, profiles, inverse, at.lag))
        return peak;
    float step = bb_prach_chips_per_lag(own);
    float off =
        bb_prach_vertex(own, bb_prach_is_clear(own, profiles, at.lag) ? profiles->raw : profiles->shares, at.lag);
    peak.share = share;
    peak.delay = fmaxf(((float)at.lag + off) * step - (float)at.chip - own->origin, 0);
    /* The square of a sinc, near its top. */
    peak.energy = fminf(raw * expf(BB_PI * BB_PI / 3 * off * off * step * step), profiles->energy);
    peak.noise = bb_prach_noise(own, profiles->raw);
    return peak;
}

/* If a preamble's clear peak is another one's ghost, it may still have a weaker one of its own. */
BB_INLINE struct bb_prach_peak bb_prach_find(const struct bb_planned_prach *own,
                                             const struct bb_prach_profiles *profiles, int preamble)
{
    struct bb_prach_sequence sequence = own->sequences[preamble];
    struct bb_prach_candidate whitened = bb_prach_highest(own, profiles->shares, sequence);
    struct bb_prach_peak peak = {0, 0, 0, 0};
    if (!(profiles->shares[bb_prach_point(own, whitened.lag)] > own->threshold))
        return peak;
    struct bb_prach_candidate raw = bb_prach_highest(own, profiles->raw, sequence);
    if (bb_prach_is_clear(own, profiles, raw.lag))
        peak = bb_prach_judge(own, profiles, sequence.inverse, raw);
    return peak.share > 0 ? peak : bb_prach_judge(own, profiles, sequence.inverse, whitened);
}

#endif
