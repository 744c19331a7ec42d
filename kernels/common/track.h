/* The arithmetic of `track`, for CPU and GPU alike: from a layer's pilots, after weights from sounding, to its
 * struct bb_track.
 *
 * A value is a received pilot divided by the one that was sent. The slope comes from the correlation of values ever
 * further apart, each lag refining what the one before has found. The values are then turned back and summed in each
 * occasion, which gives the offset and the gain; what power they leave unexplained is noise. */
#ifndef BB_KERNELS_COMMON_TRACK_H
#define BB_KERNELS_COMMON_TRACK_H

#include "kernels/common/work.h"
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

/* Which value is on the DC subcarrier, and is taken to be zero; or -1. */
BB_INLINE int bb_track_dc_value(const struct bb_cell *cell, const struct bb_user *user, int layer)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    int value = bb_dmrs_dc_pilot(cell, dmrs->type, bb_dmrs_cdm_group(dmrs->type, dmrs->ports[layer])) -
                user->grant.prb_start * bb_dmrs_pilots_per_prb(dmrs->type);
    return value >= 0 && value < bb_track_values(user) ? value : -1;
}

/* What a received pilot of the `nth` DM-RS symbol is multiplied by. `bits` are its two of the sequence. */
BB_INLINE struct bb_complex bb_track_despreader(const struct bb_user *user, int layer, int nth, int value, int bits)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    float scale = (float)bb_dmrs_cover(dmrs->type, dmrs->ports[layer], value, nth % dmrs->length) /
                  sqrtf(2 * (float)dmrs->cdm_groups_without_data);
    return bb_cmake(bits & 1 ? -scale : scale, bits & 2 ? scale : -scale);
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
    return slope + bb_carg(bb_cdot(bb_cturn(slope * distance), correlation)) / distance;
}

/* In symbols from the middle of the slot. */
BB_INLINE float bb_track_time(int symbol)
{
    return (float)symbol - 0.5f * (BB_SYMBOLS - 1);
}

/* `sums` are of each DM-RS symbol's values times e^(-j slope k), and `energy` of the power of them all. */
BB_INLINE struct bb_track bb_track_finish(const struct bb_cell *cell, const struct bb_user *user, int layer,
                                          float slope, const struct bb_complex *sums, float energy)
{
    struct bb_track track = bb_no_track();
    int length = user->grant.dmrs.length, last = user->dmrs_sent - length;
    int values = bb_track_values(user) - (bb_track_dc_value(cell, user, layer) >= 0);
    float count = (float)(user->dmrs_sent * values), power = energy / count;
    if (!bb_is_audible(power))
        return track;
    for (int nth = 0; nth < last; nth += length) {
        struct bb_complex turn = bb_cdot(sums[nth], sums[nth + length]);
        track.offset += bb_carg(length == 2 ? bb_cadd(turn, bb_cdot(sums[nth + 1], sums[nth + 3])) : turn) /
                        (float)(user->dmrs_symbol[last] - user->dmrs_symbol[0]);
    }
    for (int nth = 0; nth < user->dmrs_sent; nth++)
        track.gain =
            bb_cadd(track.gain, bb_cdot(bb_cturn(track.offset * bb_track_time(user->dmrs_symbol[nth])), sums[nth]));
    track.gain = bb_cscale(track.gain, 1 / count);
    track.slope = slope;
    /* The fit took two values' worth of the noise. The floor is what single precision can resolve. */
    float signal = bb_cpower(track.gain), noise = fmaxf((power - signal) * count / (count - 2), 1e-5f * power);
    /* Pilots are stronger than data by the number of CDM groups. */
    track.sinr = signal / (noise * (float)user->grant.dmrs.cdm_groups_without_data);
    /* The slope was the best of many, as was the offset, and noise alone would have fitted one of them somewhat. */
    track.evidence = (count - 2) * logf(power / fmaxf(power - signal, 1e-6f * power)) - 0.5f * logf(count);
    return track;
}

/* What a received element is multiplied by, apart from its turn, to give its symbol times the SINR. */
BB_INLINE struct bb_complex bb_track_weight(const struct bb_track *track)
{
    return bb_cscale(bb_conj(track->gain), track->sinr > 0 ? track->sinr / bb_cpower(track->gain) : 0);
}

/* The demapper's scale and SINR, which erase the DC subcarrier. */
BB_INLINE struct bb_complex bb_track_gain(const struct bb_cell *cell, float sinr, int prb, int k)
{
    return prb * BB_SUBCARRIERS + k == bb_cell_dc(cell) ? bb_cmake(0, 0) : bb_cmake(1, sinr);
}

#endif
