/* The arithmetic of `track`, for CPU and GPU alike: from a layer's pilots, after weights from sounding, to its
 * struct bb_track.
 *
 * A value is an LS estimate: a received pilot divided by the one that was sent. The slope comes from the correlation of
 * values ever further apart, each lag refining what the one before has found. The values are then derotated and summed
 * in each occasion, which gives the CFO and the gain; what power they leave unexplained is noise. PRBs where that is
 * far above the mean are left out of a second fit, and each PRB has an SINR of its own. */
#ifndef BB_KERNELS_PUSCH_TRACK_H
#define BB_KERNELS_PUSCH_TRACK_H

#include "kernels/pusch/buffers.h"
#include "nr/dmrs.h"

enum { BB_MAX_TRACK_VALUES = BB_MAX_PRBS * 6 }; /* in a symbol */

BB_INLINE int bb_track_values(const struct bb_user *user)
{
    return user->grant.prbs * bb_dmrs_pilots_per_prb(user->grant.dmrs.type);
}

/* Counted from the grant's first. */
BB_INLINE int bb_track_subcarrier(const struct bb_user *user, int layer, int value)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    return bb_dmrs_subcarrier(dmrs->type, bb_dmrs_cdm_group(dmrs->type, dmrs->ports[layer]), value);
}

/* What a received pilot of the `nth` DM-RS symbol is multiplied by. `bits` are its two of the sequence. */
BB_INLINE struct bb_complex bb_track_ls_weight(const struct bb_user *user, int layer, int nth, int value, int bits)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    float scale = (float)bb_dmrs_occ(dmrs->type, dmrs->ports[layer], value, nth % dmrs->length) /
                  sqrtf(2 * (float)dmrs->cdm_groups_without_data);
    return bb_cmake(bits & 1 ? -scale : scale, bits & 2 ? scale : -scale);
}

/* The same with transform precoding, for which a value of a low-PAPR sequence was `sent`. */
BB_INLINE struct bb_complex bb_track_low_papr_weight(const struct bb_user *user, int nth, int value,
                                                     struct bb_complex sent)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    return bb_cscale(bb_conj(sent), (float)bb_dmrs_occ(1, dmrs->ports[0], value, nth % dmrs->length) * 0.70710678f);
}

/* The lag after `lag`, which starts at 0; or 0 after the last. Lags are even, so that they are the same number of
 * subcarriers everywhere. */
BB_INLINE int bb_track_next_lag(const struct bb_user *user, int lag)
{
    int last = bb_track_values(user) / 3 * 2;
    return lag >= last ? 0 : bb_clamp(8 * lag, 2, last);
}

/* `correlation` is the sum of conj(a value) times the one `lag` further on, over all DM-RS symbols. */
BB_INLINE float bb_track_refine(const struct bb_user *user, float slope, int lag, struct bb_complex correlation)
{
    float distance = (float)bb_dmrs_subcarrier(user->grant.dmrs.type, 0, lag);
    return slope + bb_carg(bb_conj_mul(bb_cexpj(slope * distance), correlation)) / distance;
}

/* In symbols from the middle of the slot, or from the only occasion, whose phase no offset that is found later changes.
 */
BB_INLINE float bb_track_time(const struct bb_user *user, int symbol)
{
    int twice = user->occasions == 1 ? 2 * user->dmrs_symbol[0] + user->grant.dmrs.length - 1 : BB_SYMBOLS - 1;
    return (float)symbol - 0.5f * (float)twice;
}

/* What `demap` takes out of a layer's symbol. */
BB_INLINE struct bb_complex bb_track_phasor(const struct bb_user *user, const struct bb_track *track, int symbol)
{
    return bb_cexpj(user->map.ptrs_symbols ? BB_PHASE_STEP * (float)track->phases[symbol]
                                           : track->cfo * bb_track_time(user, symbol));
}

/* `sums` are of each DM-RS symbol's values times e^(-j slope k), and `energy` of the power of them all. `values`
 * are those of a symbol that have not been made zero. */
BB_INLINE struct bb_track bb_track_finish(const struct bb_user *user, int values, float slope,
                                          const struct bb_complex *sums, float energy)
{
    struct bb_track track = bb_no_track();
    int length = user->grant.dmrs.length, last = user->dmrs_sent - length;
    float count = (float)(user->dmrs_sent * values), power = energy / count;
    if (!bb_has_signal(power))
        return track;
    for (int nth = 0; nth < last; nth += length) {
        struct bb_complex phasor = bb_conj_mul(sums[nth], sums[nth + length]);
        track.cfo += bb_carg(length == 2 ? bb_cadd(phasor, bb_conj_mul(sums[nth + 1], sums[nth + 3])) : phasor) /
                     (float)(user->dmrs_symbol[last] - user->dmrs_symbol[0]);
    }
    for (int nth = 0; nth < user->dmrs_sent; nth++)
        track.gain = bb_cadd(track.gain,
                             bb_conj_mul(bb_cexpj(track.cfo * bb_track_time(user, user->dmrs_symbol[nth])), sums[nth]));
    track.gain = bb_cscale(track.gain, 1 / count);
    track.slope = slope;
    /* The fit took two values' worth of the noise. The floor is what single precision can resolve. */
    float signal = bb_cpower(track.gain), noise = fmaxf((power - signal) * count / (count - 2), 1e-5f * power);
    /* Pilots are stronger than data by the number of CDM groups. */
    track.sinr = signal / (noise * (float)user->grant.dmrs.cdm_groups_without_data);
    /* The slope was the best of many, as was the offset, and noise alone would have fitted one of them somewhat. */
    track.detection_llr = (count - 2) * logf(power / fmaxf(power - signal, 1e-6f * power)) - 0.5f * logf(count);
    return track;
}

/* A fit, as it is on the pilots of the grant's first PRB. */
struct bb_track_model {
    struct bb_complex values[BB_MAX_DMRS_SYMBOLS][6];
    float slope;
    float noise;  /* of a value */
    int dc_value; /* on the DC subcarrier, and taken to be zero; or -1 */
};

/* `index` counts the values of all DM-RS symbols. The first also fills in the rest. */
BB_INLINE void bb_track_model_fill(struct bb_track_model *model, const struct bb_cell *cell, const struct bb_user *user,
                                   int layer, const struct bb_track *track, int index)
{
    int pilots = bb_dmrs_pilots_per_prb(user->grant.dmrs.type), nth = index / pilots, pilot = index % pilots;
    model->values[nth][pilot] =
        bb_cmul(track->gain, bb_cexpj(track->slope * (float)bb_track_subcarrier(user, layer, pilot) +
                                      track->cfo * bb_track_time(user, user->dmrs_symbol[nth])));
    if (index > 0)
        return;
    model->slope = track->slope;
    model->noise = bb_cpower(track->gain) / (track->sinr * (float)user->grant.dmrs.cdm_groups_without_data);
    model->dc_value = bb_grant_dc_pilot(cell, &user->grant, layer);
}

/* How many of a symbol's values in the grant's PRB `index` count. */
BB_INLINE int bb_track_prb_values(const struct bb_track_model *model, const struct bb_user *user, int index)
{
    int pilots = bb_dmrs_pilots_per_prb(user->grant.dmrs.type);
    return pilots - (model->dc_value >= index * pilots && model->dc_value < (index + 1) * pilots);
}

/* The mean power that the fit leaves of that PRB's values. Symbols are `stride` apart in `values`. */
BB_INLINE float bb_track_prb_noise(const struct bb_track_model *model, const struct bb_user *user,
                                   const struct bb_complex *values, int stride, int index)
{
    int pilots = bb_dmrs_pilots_per_prb(user->grant.dmrs.type);
    struct bb_complex phasor = bb_cexpj(model->slope * (float)(BB_SUBCARRIERS * index));
    float energy = 0;
    for (int nth = 0; nth < user->dmrs_sent; nth++)
        for (int pilot = 0, value = index * pilots; pilot < pilots; pilot++, value++)
            if (value != model->dc_value)
                energy += bb_cpower(bb_csub(values[nth * stride + value], bb_cmul(phasor, model->values[nth][pilot])));
    return energy / (float)(user->dmrs_sent * bb_track_prb_values(model, user, index));
}

/* The threshold is such that under a third of the PRBs can be jammed. */
BB_INLINE bool bb_track_is_jammed(const struct bb_track_model *model, const struct bb_user *user, float noise)
{
    return noise > (3 + 2 / (float)user->dmrs_sent) * model->noise;
}

BB_INLINE float bb_track_prb_sinr(const struct bb_track_model *model, const struct bb_user *user,
                                  const struct bb_track *track, float noise)
{
    float values = (float)(user->dmrs_sent * bb_dmrs_pilots_per_prb(user->grant.dmrs.type));
    return track->sinr > 0 ? track->sinr / bb_significant_ratio(fmaxf(noise / model->noise, 1e-3f), values) : 0;
}

/* Of a user's layer, in the grant's PRB `index`. */
BB_INLINE float *bb_tracked_sinr(const struct bb_work *work, int user, int layer, int index)
{
    int prb = work->plan->users[user].grant.prb_start + index;
    return &bb_sinr_on(work, prb)[bb_region_first_layer(bb_work_region(work, prb), user) + layer].mean;
}

BB_INLINE const struct bb_track *bb_track_of(const struct bb_work *work, const struct bb_region *region, int layer)
{
    return &bb_user_tracks(work, region->user[layer])[region->user_layer[layer]];
}

/* What a received element is multiplied by, apart from its delay and CFO, to give its symbol. */
BB_INLINE struct bb_complex bb_track_weight(const struct bb_track *track)
{
    return bb_cscale(bb_conj(track->gain), track->sinr > 0 ? 1 / bb_cpower(track->gain) : 0);
}

/* The same with a subcarrier's delay taken out. */
BB_INLINE struct bb_complex bb_tracked_weight(const struct bb_work *work, const struct bb_region *region, int layer,
                                              int prb, int k)
{
    const struct bb_track *track = bb_track_of(work, region, layer);
    int before = BB_SUBCARRIERS * (prb - work->plan->users[region->user[layer]].grant.prb_start);
    return bb_conj_mul(bb_cexpj(track->slope * (float)(before + k)), bb_track_weight(track));
}

/* The CFO's phasor at a symbol. */
BB_INLINE struct bb_complex bb_tracked_cfo_phasor(const struct bb_work *work, const struct bb_region *region, int layer,
                                                  int symbol)
{
    return bb_cexpj(bb_track_of(work, region, layer)->cfo *
                    bb_track_time(&work->plan->users[region->user[layer]], symbol));
}

/* The demapper's scale and SINR, which erase the DC subcarrier. */
BB_INLINE struct bb_complex bb_track_gain(const struct bb_cell *cell, float sinr, int prb, int k)
{
    return prb * BB_SUBCARRIERS + k == bb_cell_dc(cell) ? bb_cmake(0, 0) : bb_cmake(sinr, sinr);
}

#endif
