/* The arithmetic of `weights`, the MMSE, zero-forcing or IRC equaliser, for CPU and GPU alike.
 *
 * With M = H^H H + loading I = C C^H, the weights of a subcarrier are C^-1 and two numbers a layer. `equalize` forms
 * gain C^-H C^-1 H^H y, which is the unbiased symbol times its SINR: that is all a demapper needs, and it stays finite
 * when the SINR is 0.
 *
 * Where the noise is not white, H^H Q takes the place of H^H in both, and Q is the noise over its covariance: with the
 * antennas' weights in a diagonal D and the PRB's interferers u, Q = D (I - the sum of depth u u^H) D. */
#ifndef BB_KERNELS_PUSCH_WEIGHTS_H
#define BB_KERNELS_PUSCH_WEIGHTS_H

#include "kernels/pusch/buffers.h"

/* The diagonal of M grows by this share, and no pivot falls below it, so that single precision can always factor M. */
#define BB_DIAGONAL_GUARD 1e-6f

/* No SINR is reported above this, 80 dB. */
#define BB_MAX_SINR 1e8f

struct bb_loading {
    float noise, loading, bias;
};

/* A layer's gain, 1 / (noise [M^-1]_ll). It is limited, and not just the SINR, since the demapper takes the symbol's
 * scale from their ratio. */
BB_INLINE float bb_layer_gain(struct bb_loading loading, float inverse_diagonal)
{
    float gain = 1 / (loading.noise * inverse_diagonal);
    return gain > BB_MAX_SINR ? BB_MAX_SINR : gain;
}

BB_INLINE float bb_sinr_of_gain(struct bb_loading loading, float gain)
{
    return fmaxf(gain - loading.bias, 0);
}

/* The symbols that have weights of their own, if the channel has several terms. */
BB_INLINE unsigned bb_weighted_symbols(const struct bb_region *region, bool measures_errors, int residual_symbol)
{
    return region->symbols | (unsigned)measures_errors << residual_symbol;
}

/* The layers that are silent in a symbol while others take their turn, a bit each. Their products with the others are
 * left out of M, so that no weights are spent on suppressing them. */
BB_INLINE unsigned bb_silent_layers(const struct bb_work *work, const struct bb_region *region, int symbol)
{
    unsigned silent = 0;
    for (int layer = 0; region->takes_turns && layer < region->layers; layer++)
        silent |= (~bb_grant_symbols(&work->plan->users[region->user[layer]].grant) >> symbol & 1) << layer;
    return silent;
}

BB_INLINE bool bb_product_is_left_out(unsigned silent, int row, int column)
{
    return row != column && (silent >> row | silent >> column) & 1;
}

/* A symbol's share of a segment's data. */
BB_INLINE float bb_symbol_share(const struct bb_user *user, int symbol)
{
    return (float)user->map.per_prb[symbol] / (float)bb_max(user->map.all_per_prb, 1);
}

/* After bb_set_prb_noise. `extra` is added to that noise. */
BB_INLINE struct bb_loading bb_prb_loading(const struct bb_work *work, int prb, float extra)
{
    /* Each layer's error of estimate reaches the equaliser as more noise. */
    const struct bb_region *region = bb_work_region(work, prb);
    float noise = bb_region_noise(work, region);
    for (int layer = 0; layer < region->layers; layer++)
        noise += work->dmrs_stats[region->user[layer]].error;
    noise = noise * bb_prb_noise_on(work, prb)->noise_ratio + extra;
    /* Zero forcing keeps a trace of loading, for users who sent nothing. */
    float share = work->cell.detector == BB_DETECTOR_ZF ? 1e-4f : 1;
    struct bb_loading loading = {noise, share * noise, share};
    return loading;
}

BB_INLINE float bb_null_depth(const struct bb_work *work, int prb, int interferer)
{
    float strength = bb_interference_on(work, prb)->strength[interferer];
    return strength / (1 + strength);
}

#endif
