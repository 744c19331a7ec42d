/* The arithmetic of `deprecode`, for CPU and GPU alike: from the equalised subcarriers of a user with transform
 * precoding to its modulation symbols (TS 38.211 6.3.1.4), which are called samples here.
 *
 * The inverse DFT spreads each subcarrier's noise over all samples. So each subcarrier first gets its MMSE weight,
 * SINR / (1 + SINR). What that takes off the signal on average, the loss, gives the SINR of all the symbol's samples.
 * As everywhere in the receiver, a point is the unbiased value times its SINR.
 *
 * The phase of the samples then follows the PT-RS, or without that and with one DM-RS occasion the search of
 * data_cfo.h. */
#ifndef BB_KERNELS_PUSCH_DEPRECODE_H
#define BB_KERNELS_PUSCH_DEPRECODE_H

#include "kernels/common/demap.h"
#include "kernels/pusch/track.h"

BB_INLINE float bb_subcarrier_loss(float sinr)
{
    return 1 / (1 + sinr);
}

struct bb_sample_scale {
    struct bb_complex factor; /* from the plain sums of the inverse DFT to points */
    float sinr;
};

/* `losses` is their sum over the symbol. */
BB_INLINE struct bb_sample_scale bb_sample_scale_of(const struct bb_work *work, int u, int symbol, float losses)
{
    const struct bb_user *user = &work->plan->users[u];
    float size = (float)(user->grant.prbs * BB_SUBCARRIERS), loss = losses / size;
    struct bb_complex phasor = bb_work_is_tracked(work)
                                   ? bb_cexpj(bb_user_tracks(work, u)->cfo * bb_track_time(user, symbol))
                                   : work->dmrs_stats[u].cfo_phasor[symbol];
    struct bb_sample_scale scale = {bb_cscale(bb_conj(phasor), 1 / (loss * sqrtf(size))), fmaxf(1 / loss - 1, 0)};
    return scale;
}

/* The symbols with its data, a bit each. */
BB_INLINE unsigned bb_spread_symbols(const struct bb_user *user)
{
    return bb_grant_symbols(&user->grant) & ~(unsigned)bb_user_dmrs_mask(user);
}

/* The radix of the next pass of a transform that has so many points left. */
BB_INLINE int bb_dft_radix(int points)
{
    return points % 4 == 0 ? 4 : points % 2 == 0 ? 2 : points % 3 == 0 ? 3 : 5;
}

/* sum + j turned, and sum - j turned. */
BB_INLINE void bb_dft_pair(struct bb_complex sum, struct bb_complex turned, struct bb_complex *plus,
                           struct bb_complex *minus)
{
    *plus = bb_cmake(sum.re - turned.im, sum.im + turned.re);
    *minus = bb_cmake(sum.re + turned.im, sum.im - turned.re);
}

/* The inverse DFT of 2, 3, 4 or 5 values, in place and not scaled. */
BB_INLINE __attribute__((always_inline)) void bb_inverse_butterfly(int radix, struct bb_complex *x)
{
    struct bb_complex first = x[0];
    if (radix == 2) {
        x[0] = bb_cadd(first, x[1]);
        x[1] = bb_csub(first, x[1]);
    } else if (radix == 3) {
        struct bb_complex sum = bb_cadd(x[1], x[2]);
        x[0] = bb_cadd(first, sum);
        bb_dft_pair(bb_csub(first, bb_cscale(sum, 0.5f)), bb_cscale(bb_csub(x[1], x[2]), 0.8660254f), &x[1], &x[2]);
    } else if (radix == 4) {
        struct bb_complex even = bb_cadd(first, x[2]), odd = bb_cadd(x[1], x[3]);
        bb_dft_pair(bb_csub(first, x[2]), bb_csub(x[1], x[3]), &x[1], &x[3]);
        x[0] = bb_cadd(even, odd);
        x[2] = bb_csub(even, odd);
    } else {
        const float cos1 = 0.30901699f, cos2 = -0.80901699f, sin1 = 0.95105652f, sin2 = 0.58778525f;
        struct bb_complex a = bb_cadd(x[1], x[4]), b = bb_cadd(x[2], x[3]);
        struct bb_complex c = bb_csub(x[1], x[4]), d = bb_csub(x[2], x[3]);
        x[0] = bb_cadd(first, bb_cadd(a, b));
        bb_dft_pair(bb_cadd(first, bb_cadd(bb_cscale(a, cos1), bb_cscale(b, cos2))),
                    bb_cadd(bb_cscale(c, sin1), bb_cscale(d, sin2)), &x[1], &x[4]);
        bb_dft_pair(bb_cadd(first, bb_cadd(bb_cscale(a, cos2), bb_cscale(b, cos1))),
                    bb_csub(bb_cscale(c, sin2), bb_cscale(d, sin1)), &x[2], &x[3]);
    }
}

/* Two samples of pi/2-BPSK have the LLRs of one QPSK point with twice their SINR. */
BB_INLINE struct bb_complex bb_bpsk_pair(struct bb_complex even, struct bb_complex odd)
{
    return bb_cmake(even.re + even.im, odd.im - odd.re);
}

/* Whether no symbol's samples are final until all have been transformed. */
BB_INLINE bool bb_user_tracks_samples(const struct bb_user *user)
{
    return user->pusch.ptrs_symbols || user->occasions == 1;
}

/* The phase that the channel estimate has missed. */
struct bb_sample_phases {
    struct bb_complex common[BB_SYMBOLS];
    struct bb_complex groups[BB_SYMBOLS][BB_MAX_PTRS_GROUPS]; /* in a symbol with PT-RS; the first is included */
};

BB_INLINE struct bb_complex bb_unit_phasor(struct bb_complex value)
{
    float power = bb_cpower(value);
    return bb_has_signal(power) ? bb_cscale(value, 1 / sqrtf(power)) : bb_cmake(1, 0);
}

/* The likeliest phasor, given a correlation of points with their pilots and a phase near 0 of some deviation. */
BB_INLINE struct bb_complex bb_likeliest_phasor(struct bb_complex correlation, float deviation)
{
    return bb_unit_phasor(bb_cmake(correlation.re + 0.5f / (deviation * deviation), correlation.im));
}

/* Turns a symbol's `groups` from those correlations into phasors. So few samples would only add noise at a low SINR,
 * were the phase not taken to change little from symbol to symbol, and less within one. */
BB_INLINE void bb_settle_phases(const struct bb_user *user, int symbol, struct bb_sample_phases *phases)
{
    struct bb_complex sum = {0, 0}, *groups = phases->groups[symbol];
    for (int group = 0; group < user->grant.ptrs.groups; group++)
        sum = bb_cadd(sum, groups[group]);
    struct bb_complex common = phases->common[symbol] = bb_likeliest_phasor(sum, 0.3f);
    for (int group = 0; group < user->grant.ptrs.groups; group++)
        groups[group] = bb_cmul(common, bb_likeliest_phasor(bb_conj_mul(common, groups[group]), 0.07f));
}

/* A symbol without PT-RS lies between two that have it or DM-RS, or beside one. */
BB_INLINE struct bb_complex bb_phasor_between(const struct bb_user *user, int symbol,
                                              const struct bb_sample_phases *phases)
{
    struct bb_complex sum = {0, 0};
    for (int next = bb_max(symbol - 1, 0); next <= symbol + 1; next++)
        if (next != symbol && bb_grant_symbols(&user->grant) >> next & 1)
            sum = bb_cadd(sum, user->pusch.ptrs_symbols >> next & 1 ? phases->common[next] : bb_cmake(1, 0));
    return bb_unit_phasor(sum);
}

/* The phasor at sample m is first + m step. */
struct bb_phasor_line {
    struct bb_complex first, step;
};

/* For the samples of a symbol that have so many of its `groups` before them. */
BB_INLINE struct bb_phasor_line bb_phasor_line_of(const struct bb_grant *grant, const struct bb_complex *groups,
                                                  int before)
{
    int low = bb_max(before - 1, 0), high = bb_min(before, grant->ptrs.groups - 1);
    int start = bb_ptrs_group_start(grant, low), distance = bb_max(bb_ptrs_group_start(grant, high) - start, 1);
    struct bb_complex step = bb_cscale(bb_csub(groups[high], groups[low]), 1 / (float)distance);
    float middle = (float)start + 0.5f * (float)(grant->ptrs.group_samples - 1);
    struct bb_phasor_line line = {bb_csub(groups[low], bb_cscale(step, middle)), step};
    return line;
}

BB_INLINE struct bb_complex bb_without_phase(struct bb_phasor_line line, int sample, struct bb_complex point)
{
    return bb_conj_mul(bb_cadd(line.first, bb_cscale(line.step, (float)sample)), point);
}

#endif
