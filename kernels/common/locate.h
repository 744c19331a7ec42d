/* The arithmetic of `locate`, for CPU and GPU alike: the interferers on a PRB, for the detector irc.
 *
 * What the estimated channel leaves unexplained in two DM-RS symbols is up to 24 samples of noise and interference.
 * Power iteration finds the strongest eigenvectors of their covariance, each taken out before the next is sought. Only
 * those that white noise would hardly give are kept, and the rest of the covariance is taken to be white. So few
 * samples serve any number of streams, and without an interferer nothing changes. */
#ifndef BB_KERNELS_LOCATE_H
#define BB_KERNELS_LOCATE_H

#include "kernels/common/pilots.h"

enum {
    BB_LOCATE_SYMBOLS = 2,
    BB_LOCATE_SAMPLES = BB_LOCATE_SYMBOLS * BB_SUBCARRIERS,
    BB_LOCATE_ITERATIONS = 3,
};

/* 60 dB: single precision makes no deeper null. */
#define BB_MAX_STRENGTH 1e6f

/* The first and the last DM-RS symbol of the region's first user. They may be the same. */
BB_INLINE int bb_sample_symbol(const struct bb_work *work, const struct bb_region *region, int sample)
{
    const struct bb_user *user = &work->plan->users[region->user[0]];
    return user->dmrs_symbol[sample < BB_SUBCARRIERS ? 0 : bb_user_dmrs_symbols(user) - 1];
}

/* Which of its DM-RS symbols a user sends in a symbol, or -1. */
BB_INLINE int bb_nth_dmrs(const struct bb_user *user, int symbol)
{
    int nth = user->dmrs_sent - 1;
    while (nth >= 0 && user->dmrs_symbol[nth] != symbol)
        nth--;
    return nth;
}

/* Whether all that the region's users send on a sample is known, and has an estimate of its channel. */
BB_INLINE bool bb_sample_is_usable(const struct bb_work *work, const struct bb_region *region, int prb, int sample)
{
    int symbol = bb_sample_symbol(work, region, sample);
    bool usable = sample < BB_SUBCARRIERS || symbol != bb_sample_symbol(work, region, 0);
    usable = usable && prb * BB_SUBCARRIERS + sample % BB_SUBCARRIERS != bb_cell_dc(&work->cell);
    for (int layer = 0; layer < region->layers; layer++) {
        const struct bb_user *user = &work->plan->users[region->user[layer]];
        usable = usable && !(user->data_subcarriers[symbol] >> sample % BB_SUBCARRIERS & 1) &&
                 bb_nth_dmrs(user, symbol) < bb_user_dmrs_symbols(user);
    }
    return usable;
}

/* What a layer sent on a usable sample, with its drift. */
BB_INLINE struct bb_complex bb_sample_sent(const struct bb_work *work, const struct bb_region *region, int l, int prb,
                                           int sample)
{
    struct bb_layer layer = bb_region_layer(work, region, l);
    int symbol = bb_sample_symbol(work, region, sample), nth = bb_nth_dmrs(layer.user, symbol);
    int k = sample % BB_SUBCARRIERS, pilot = layer.type == 1 ? k / 2 : k / 6 * 2 + k % 2;
    if (nth < 0 || bb_dmrs_subcarrier(layer.type, layer.cdm_group, pilot) != k)
        return bb_cmake(0, 0);
    return bb_cscale(bb_cmul(layer.measure->drift[symbol], bb_pilot(&layer, nth, prb, pilot)),
                     0.5f / bb_pilot_scale(layer.user));
}

/* How a layer's mean channel over the PRB shows on a sample. An estimate is drawn towards zero where its pilots are
 * weak, and leaves some of that behind. It is projected out, or a user would pass for its own interferer. */
BB_INLINE struct bb_complex bb_sample_signature(const struct bb_work *work, const struct bb_region *region, int l,
                                                int sample, struct bb_complex sent)
{
    return bb_cmul(sent, work->measures[region->user[l]].ramp[sample % BB_SUBCARRIERS]);
}

/* How many samples' worth of noise goes into a layer's estimate and signature, and so is missing from what is left. */
BB_INLINE float bb_layer_absorbs(const struct bb_work *work, const struct bb_region *region, int l, float sent_energy)
{
    const struct bb_measure *measure = &work->measures[region->user[l]];
    return sent_energy > 0 ? fmaxf(sent_energy * measure->error / measure->noise, 1) : 0;
}

/* What the search for a PRB's interferers has found. */
struct bb_search {
    int streams;   /* that are not silent */
    float samples; /* less those that the estimates absorbed */
    int tried;
    float found[BB_MAX_INTERFERERS]; /* the energy along each direction */
    float left;                      /* and in all the others */
};

BB_INLINE struct bb_search bb_search_begin(int streams, int usable, float absorbed, float energy)
{
    struct bb_search search = {streams, fmaxf((float)usable - absorbed, 0.25f * (float)usable), 0, {0}, energy};
    if (bb_is_audible(energy))
        search.tried = bb_min(bb_min(streams - 1, (int)(search.samples / 3)), BB_MAX_INTERFERERS);
    return search;
}

/* The largest eigenvalue of white noise lies near the edge of the Marchenko-Pastur law. Going from the weakest
 * direction up, the first that stands clear of that edge is an interferer, as are all before it. `noise` is what
 * `measure` found, interference included. */
BB_INLINE void bb_search_conclude(const struct bb_search *search, float noise, struct bb_interference *out)
{
    int count = 0;
    float left = search->left, floor = 0;
    for (int i = BB_MAX_INTERFERERS - 1; i >= 0; i--) {
        if (i >= search->tried || count)
            continue;
        float streams = (float)(search->streams - i), samples = search->samples - (float)i;
        float freedom = (streams - 1) * (samples - 1), edge = sqrtf(streams) + sqrtf(samples);
        floor = fmaxf(left, search->found[0] / BB_MAX_STRENGTH) / freedom;
        if (search->found[i] > 1.2f * (1 + 4 / sqrtf(freedom)) * edge * edge * floor)
            count = i + 1;
        else
            left += search->found[i];
    }
    for (int i = 0; i < BB_MAX_INTERFERERS; i++) {
        float strength = i < count ? (search->found[i] / floor - (float)search->streams) / search->samples - 1 : 0;
        out->strength[i] = fminf(fmaxf(strength, 0), BB_MAX_STRENGTH);
    }
    /* A clean PRB of a grant that is hit elsewhere has less noise than the grant's mean. */
    float all = (float)search->streams * search->samples;
    out->count = count;
    out->noise_share = count           ? fminf(floor / noise, 1)
                       : search->tried ? fminf((1.5f + 6 / sqrtf(all)) * left / (all * noise), 1)
                                       : 1;
}

#endif
