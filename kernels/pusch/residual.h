/* What `weights` learns from a PRB's residual, which is its DM-RS symbols less the pilots that the estimated channel
 * would give. For CPU and GPU alike.
 *
 * - Its power is the PRB's own noise, which interference can raise far above the grant's.
 * - A few subcarriers with far more have a spur, such as a transmitter's own carrier.
 * - It shows whether the inter-carrier interference that the users' offsets should cause is really there.
 * - Taken through the weights, it shows the errors that come from a user's own direction, such as its transmitter's.
 *   More antennas do nothing against those. */
#ifndef BB_KERNELS_PUSCH_RESIDUAL_H
#define BB_KERNELS_PUSCH_RESIDUAL_H

#include "kernels/pusch/ici.h"
#include "kernels/pusch/pilots.h"

enum {
    BB_RESIDUAL_STREAMS = 16, /* that are looked at, but where the errors are measured */
    BB_ERROR_PRBS = 16,       /* of each grant, where they are */
    BB_MAX_SPURS = 3,         /* in a PRB */
    BB_FEW_NOISE_SAMPLES = 24,
};

/* Which of its DM-RS symbols a user sends in a symbol, or -1. */
BB_INLINE int bb_nth_dmrs(const struct bb_user *user, int symbol)
{
    int nth = user->dmrs_sent - 1;
    while (nth >= 0 && user->dmrs_symbol[nth] != symbol)
        nth--;
    return nth;
}

/* The subcarriers of a region's PRBs, a bit each, on which all that the users send is known. */
BB_INLINE unsigned bb_pilot_subcarriers(const struct bb_work *work, const struct bb_region *region, int symbol)
{
    unsigned known = (1u << BB_SUBCARRIERS) - 1;
    for (int layer = 0; layer < region->layers; layer++) {
        const struct bb_user *user = &work->plan->users[region->user[layer]];
        known &= bb_nth_dmrs(user, symbol) < bb_user_dmrs_symbols(user) ? ~(unsigned)user->map.subcarriers[symbol] : 0;
    }
    return known;
}

/* The DC subcarrier's bit, which has no estimate of its channel. */
BB_INLINE unsigned bb_dc_bit(const struct bb_cell *cell, int prb)
{
    int dc = bb_cell_dc(cell) - prb * BB_SUBCARRIERS;
    return dc >= 0 && dc < BB_SUBCARRIERS ? 1u << dc : 0;
}

BB_INLINE unsigned bb_known_subcarriers(const struct bb_work *work, const struct bb_region *region, int prb, int symbol)
{
    return bb_pilot_subcarriers(work, region, symbol) & ~bb_dc_bit(&work->cell, prb);
}

/* What a pilot of +-1 +-j becomes in a symbol, but for the channel: DM-RS has its own level, and the user's CFO. */
BB_INLINE struct bb_complex bb_pilot_gain(const struct bb_layer *layer, int symbol)
{
    return bb_cscale(layer->stats->cfo_phasor[symbol], 0.5f / bb_pilot_scale(layer->user));
}

/* The pilot that a layer has on a subcarrier of its `nth` DM-RS symbol, or 0. */
BB_INLINE struct bb_complex bb_pilot_on(const struct bb_layer *layer, int nth, int prb, int k)
{
    int pilot = bb_dmrs_pilot_at(layer->type, k);
    if (nth < 0 || bb_pilot_subcarrier(layer, pilot) != k)
        return bb_cmake(0, 0);
    return bb_pilot(layer, nth, prb, pilot);
}

/* What a layer's pilots within `reach` leak into a subcarrier, over the channel there. */
BB_INLINE struct bb_complex bb_pilots_ici(const struct bb_work *work, const struct bb_region *region,
                                          const struct bb_layer *layer, int nth, int prb, int k, int reach)
{
    struct bb_complex sum = {0, 0};
    for (int distance = -reach; distance <= reach; distance++) {
        int step = bb_prb_step(k - distance);
        if (distance == 0 || !bb_region_has(region, prb + step))
            continue;
        struct bb_complex ramp = distance > 0 ? bb_conj(layer->stats->ramp[distance]) : layer->stats->ramp[-distance];
        sum = bb_cadd(sum, bb_cmul(bb_cmul(bb_ici_tap(work->plan, distance), ramp),
                                   bb_pilot_on(layer, nth, prb + step, k - distance - step * BB_SUBCARRIERS)));
    }
    return bb_cscale(sum, layer->stats->cfo);
}

/* By the residual's energy with and without it. Data beside the pilots, or an interferer, can hide what taking it out
 * gains, while leakage that is not there and would matter adds far more than this margin. */
BB_INLINE bool bb_ici_is_there(float energy_with, float energy_without)
{
    return energy_with < 1.2f * energy_without;
}

/* The part of a PRB that is looked at. Some four rows of streams by symbols are enough for its noise. */
struct bb_residual_sample {
    int streams, symbols;
    bool measures_errors; /* in the first of the symbols */
};

BB_INLINE struct bb_residual_sample bb_residual_sample_of(const struct bb_work *work, const struct bb_region *region,
                                                          int prb)
{
    /* Each row of the residual costs as much as a symbol's matched filter, so many layers get half as many. */
    int halvings = region->layers > BB_MAX_USER_LAYERS, wanted = BB_ERROR_PRBS >> halvings;
    bool measures_errors = false;
    for (int layer = 0; layer < region->layers; layer++) {
        const struct bb_grant *grant = &work->plan->users[region->user[layer]].grant;
        measures_errors |= (prb - grant->prb_start) * wanted % grant->prbs < wanted;
    }
    int streams = bb_cell_streams(&work->cell), most = bb_user_dmrs_symbols(&work->plan->users[region->user[0]]);
    int symbols = streams > 2 ? 1 : 4 / streams;
    struct bb_residual_sample sample = {measures_errors ? streams : bb_min(streams, BB_RESIDUAL_STREAMS >> halvings),
                                        bb_min(symbols, most), measures_errors && !bb_interferers_on(work, prb)};
    return sample;
}

/* Neighbouring PRBs sample different DM-RS symbols of the region's first user. This is the sample's `index`th. */
BB_INLINE int bb_residual_nth_dmrs(const struct bb_work *work, const struct bb_region *region, int prb, int index)
{
    int symbols = bb_user_dmrs_symbols(&work->plan->users[region->user[0]]);
    return symbols == 3 ? (prb + index) % 3 : (prb + index) & (symbols - 1);
}

BB_INLINE int bb_residual_symbol(const struct bb_work *work, const struct bb_region *region, int prb, int index)
{
    return work->plan->users[region->user[0]].dmrs_symbol[bb_residual_nth_dmrs(work, region, prb, index)];
}

/* How many samples' worth of noise goes into a layer's estimate from a PRB and DM-RS symbol, and so is missing from
 * the residual. */
BB_INLINE float bb_noise_absorbed(const struct bb_work *work, const struct bb_region *region,
                                  const struct bb_layer *layer, int prb)
{
    int before = bb_uses_neighbour(layer, region, prb, prb - 1), after = bb_uses_neighbour(layer, region, prb, prb + 1);
    return layer->stats->fitted * bb_layer_filter(work, layer, before, after)->absorbs;
}

/* Summed over the sample's symbols, and `energy` over its streams too. */
struct bb_residual {
    float energy[BB_SUBCARRIERS], samples[BB_SUBCARRIERS];
    float absorbed;
    float kept; /* after bb_residual_noise_ratio: the share of the noise that was not absorbed */
};

BB_INLINE float bb_subcarriers_sum(const float *values)
{
    float sums[4];
    BB_UNROLL
    for (int i = 0; i < 4; i++)
        sums[i] = values[i] + values[i + 4] + values[i + 8];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/* Of the first `streams`, those that count. */
BB_INLINE int bb_active_streams(const struct bb_work *work, int streams)
{
    int active = streams;
    for (int s = 0; bb_streams_are_weighted(work) && s < streams; s++)
        active -= work->antenna_weights->weight[s] == 0;
    return active;
}

/* The share of the noise that the estimates have not absorbed. */
BB_INLINE float bb_residual_kept(const struct bb_residual *residual, float samples)
{
    return residual->absorbed < 0.85f * samples ? 1 - residual->absorbed / samples : 0.15f;
}

/* In a small grant `measure` has fewer samples of the noise than one PRB's residual, and LLRs on the wrong scale lose
 * blocks. This is the mean of the two by their samples, over `noise`. More than chance explains is left out of it. */
BB_INLINE float bb_pooled_noise(const struct bb_work *work, const struct bb_region *region,
                                const struct bb_residual *residual, int active, float noise)
{
    int measured = work->dmrs_stats[region->user[0]].noise_samples;
    if (measured >= BB_FEW_NOISE_SAMPLES || work->cell.beams)
        return 1;
    float energy = bb_subcarriers_sum(residual->energy), samples = bb_subcarriers_sum(residual->samples);
    if (!bb_has_signal(energy))
        return 1;
    float own = bb_residual_kept(residual, samples) * samples * (float)active;
    float ratio = fminf(fmaxf(energy / (own * noise), 0.5f), 2);
    return 1 + (ratio - 1) * own / (own + (float)measured);
}

/* Returns the PRB's noise over `noise`, which is what `measure` found. That `is_overstated` if it took a single layer's
 * ICI for noise; the ICI of several layers spoils their estimates by about as much. The residual is expected to be up
 * to `inflation` times the noise. The weight of a subcarrier with a spur becomes the PRB's noise over that
 * subcarrier's, and the other weights are left alone. The residual is overwritten. */
BB_INLINE float bb_residual_noise_ratio(struct bb_residual *residual, int active, float noise, bool is_overstated,
                                        float inflation, float *spur_weights)
{
    float energy = bb_subcarriers_sum(residual->energy), samples = bb_subcarriers_sum(residual->samples);
    residual->kept = bb_residual_kept(residual, samples);
    if (!bb_has_signal(energy))
        return 1;
    float kept = residual->kept * (float)active, ratio = energy / (kept * samples * noise);
    if (is_overstated && ratio < 1)
        return fminf(ratio * (1 + 1 / sqrtf(kept * samples)), 1);
    /* Which is the larger is a matter of chance, so that must not be a branch. */
    float above = (ratio - 1.2f) / 3, below = (1 - 1.3f * ratio) / (6 * ratio), excess = above > below ? above : below;
    if (excess * fabsf(excess) * kept * samples < 1) /* as nearly always; it spares what follows */
        return 1;
    noise *= inflation;
    float share = bb_significant_ratio(ratio > 1 ? fmaxf(ratio / inflation, 1) : ratio, kept * samples);
    for (int spurs = 0; share > 1 && spurs < BB_MAX_SPURS; spurs++) {
        int worst = 0;
        for (int k = 1; k < BB_SUBCARRIERS; k++)
            worst = residual->energy[k] > residual->energy[worst] ? k : worst;
        float own = residual->energy[worst], count = residual->samples[worst];
        residual->energy[worst] = 0;
        energy = bb_subcarriers_sum(residual->energy);
        samples -= count;
        if (samples < 4 || !(own * samples > (4 + 8 / (count * (float)active)) * energy * count))
            break;
        share = bb_significant_ratio(fmaxf(energy / (kept * samples * noise), 1), kept * samples);
        spur_weights[worst] = fminf(kept * count * noise / own, 1); /* for now, against the usual noise */
    }
    for (int k = 0; share > 1 && k < BB_SUBCARRIERS; k++)
        spur_weights[k] = fminf(spur_weights[k] * share, 1);
    return share;
}

/* With interferers, `irc_covariance` has told the noise from them. `spur_weights` is all ones. */
BB_INLINE void bb_set_prb_noise(const struct bb_work *work, int prb, struct bb_residual_sample sample, int ici_reach,
                                struct bb_residual *residual, float *spur_weights)
{
    const struct bb_region *region = bb_work_region(work, prb);
    struct bb_prb_noise *prb_noise = bb_prb_noise_on(work, prb);
    /* Each beam was made from the region's pilots, and gathers the noise of all antennas in one of their dimensions. */
    int samples = region->prbs * BB_SUBCARRIERS * bb_user_dmrs_symbols(&work->plan->users[region->user[0]]);
    float inflation = 1 + (work->cell.beams ? (float)work->cell.antennas / (float)samples : 0);
    prb_noise->ici_reach = ici_reach;
    if (bb_interferers_on(work, prb)) {
        prb_noise->noise_ratio = bb_interference_on(work, prb)->noise_ratio;
        return;
    }
    int active = bb_active_streams(work, sample.streams);
    float noise = bb_region_noise(work, region), pooled = bb_pooled_noise(work, region, residual, active, noise);
    prb_noise->noise_ratio =
        pooled * bb_residual_noise_ratio(residual, active, pooled * noise, ici_reach > 0 && region->layers == 1,
                                         inflation, spur_weights);
}

/* What a subcarrier's residual would be from every direction, over the `noise` that the weights were made for. `energy`
 * is that of one symbol times the subcarrier's spur weight. Beams are too few directions to tell. */
BB_INLINE float bb_white_residual(const struct bb_work *work, const struct bb_residual *residual, float energy,
                                  int active, float noise)
{
    return work->cell.beams ? residual->kept : energy / (noise * (float)active);
}

/* Fills in a layer's measured and expected error. `solved` is the residual of a symbol after the weights, `gains` are
 * the layer's among those, and `white` has each subcarrier's bb_white_residual.
 * The mean error is left out: it is what an estimate that was drawn towards zero leaves. */
BB_INLINE void bb_set_pilot_error(const struct bb_layer *layer, int prb, int symbol, unsigned known,
                                  const struct bb_complex *solved, const struct bb_complex *gains, const float *white,
                                  float kept, struct bb_prb_sinr *out)
{
    struct bb_complex sum = {0, 0};
    float energy = 0, expected = 0, sinr = 0, count = 0;
    int nth = bb_nth_dmrs(layer->user, symbol);
    for (int pilot = 0; nth >= 0 && pilot < bb_dmrs_pilots_per_prb(layer->type); pilot++) {
        int k = bb_pilot_subcarrier(layer, pilot);
        if (!(known >> k & 1))
            continue;
        struct bb_complex weighted = bb_cscale(solved[k], gains[k].re);
        sum = bb_cadd(sum, bb_conj_mul(bb_pilot(layer, nth, prb, pilot), weighted));
        energy += bb_cpower(weighted);
        expected += gains[k].im * white[k];
        sinr += gains[k].im;
        count++;
    }
    bool active = bb_has_signal(expected) && bb_has_signal(energy);
    out->error = active ? (energy - bb_cpower(sum) / (2 * count)) * count / sinr : 0;
    out->expected_error = active ? expected * count / sinr : 0;
    out->assumed_error = active ? kept * count : 0;
}

#endif
