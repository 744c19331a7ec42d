/* A layer's DM-RS (TS 38.211 6.4.1.1), for CPU and GPU alike. A pilot is one resource element of it, and `nth` counts a
 * user's DM-RS symbols. */
#ifndef BB_KERNELS_PUSCH_PILOTS_H
#define BB_KERNELS_PUSCH_PILOTS_H

#include "kernels/pusch/buffers.h"

struct bb_layer {
    const struct bb_user *user;
    const struct bb_dmrs_stats *stats;
    int type, port, cdm_group;
    int dc_pilot; /* bb_dmrs_dc_pilot */
};

BB_INLINE struct bb_layer bb_user_layer(const struct bb_work *work, int user, int layer)
{
    const struct bb_dmrs *dmrs = &work->plan->users[user].grant.dmrs;
    int port = dmrs->ports[layer], cdm_group = bb_dmrs_cdm_group(dmrs->type, port);
    struct bb_layer result = {&work->plan->users[user],
                              &work->dmrs_stats[user],
                              dmrs->type,
                              port,
                              cdm_group,
                              bb_dmrs_dc_pilot(&work->cell, dmrs->type, cdm_group)};
    return result;
}

BB_INLINE struct bb_layer bb_region_layer(const struct bb_work *work, const struct bb_region *region, int layer)
{
    return bb_user_layer(work, region->user[layer], region->user_layer[layer]);
}

/* The subcarrier of one of the layer's pilots, both counted from the start of any PRB. */
BB_INLINE int bb_pilot_subcarrier(const struct bb_layer *layer, int pilot)
{
    return bb_dmrs_subcarrier(layer->type, layer->cdm_group, pilot);
}

/* The OCC of a pilot in the layer's `nth` DM-RS symbol: 1 or -1. */
BB_INLINE int bb_pilot_occ(const struct bb_layer *layer, int nth, int pilot)
{
    return bb_dmrs_occ(layer->type, layer->port, pilot, nth & (layer->user->grant.dmrs.length - 1));
}

/* Which pilot is on the DC subcarrier, counted from a PRB's first. */
BB_INLINE int bb_dc_pilot_from(const struct bb_layer *layer, int prb)
{
    return layer->dc_pilot - prb * bb_dmrs_pilots_per_prb(layer->type);
}

/* Fills in stats->sequence for some PRBs of the user's `nth` DM-RS symbol. */
BB_INLINE void bb_make_dmrs_sequence(const struct bb_tables *tables, const struct bb_user *user, int nth, int prb_start,
                                     int prb_end, struct bb_dmrs_stats *stats)
{
    int bits = 2 * bb_dmrs_pilots_per_prb(user->grant.dmrs.type);
    struct bb_gold gold =
        bb_gold_seek(&tables->gold, user->dmrs_c_init[nth], (prb_start - user->grant.dmrs.reference_prb) * bits);
    for (int prb = prb_start; prb < prb_end; prb++)
        stats->sequence[nth][prb] = (uint16_t)bb_gold_next(&gold, bits);
}

/* Of the lowest two bits, as +-1 +-j. */
BB_INLINE struct bb_complex bb_qpsk(int bits)
{
    return bb_cmake((float)(1 - 2 * (bits & 1)), (float)(1 - (bits & 2)));
}

/* A PRB's bits of the sequence in the layer's `nth` DM-RS symbol, with its port's OCC: two for each pilot. */
BB_INLINE unsigned bb_pilot_bits(const struct bb_layer *layer, int nth, int prb)
{
    return layer->stats->sequence[nth][prb] ^ (bb_pilot_occ(layer, nth, 0) < 0 ? 0x333u : 0) ^
           (bb_pilot_occ(layer, nth, 1) < 0 ? 0xcccu : 0);
}

/* What the layer sent on one of them. */
BB_INLINE struct bb_complex bb_pilot(const struct bb_layer *layer, int nth, int prb, int pilot)
{
    return bb_qpsk((int)(bb_pilot_bits(layer, nth, prb) >> 2 * pilot));
}

/* A received pilot times this and conj(bb_pilot) is an LS estimate. DM-RS is boosted by the number of CDM groups
 * without data (TS 38.214 table 6.2.2-1). */
BB_INLINE float bb_pilot_scale(const struct bb_user *user)
{
    return 1 / sqrtf(2 * (float)user->grant.dmrs.cdm_groups_without_data);
}

/* Whether the estimate of a PRB uses the pilots of a neighbour. */
BB_INLINE bool bb_uses_neighbour(const struct bb_layer *layer, const struct bb_region *region, int prb, int neighbour)
{
    const struct bb_prb_mask *jammed = &layer->stats->jammed;
    return bb_region_has(region, neighbour) && (!bb_prb_mask_has(jammed, neighbour) || bb_prb_mask_has(jammed, prb));
}

/* The Wiener filter for a PRB, by whether it uses the PRB before and the PRB after. */
BB_INLINE const struct bb_wiener_filter *bb_layer_filter(const struct bb_work *work, const struct bb_layer *layer,
                                                         int before, int after)
{
    const struct bb_dmrs_stats *stats = layer->stats;
    return &work->tables->dmrs_filters[layer->type - 1][before][after][stats->spread_class][stats->snr_class];
}

/* The phase that the user's mean delay gives a PRB's first subcarrier. */
BB_INLINE struct bb_complex bb_prb_delay_phasor(const struct bb_layer *layer, int prb)
{
    return bb_cexpj(layer->stats->slope * (float)(BB_SUBCARRIERS * (prb - layer->user->grant.prb_start)));
}

/* The weight of a received pilot in the LS estimate of one term, without the mean delay. */
BB_INLINE struct bb_complex bb_pilot_weight(const struct bb_layer *layer, int term, int nth, int prb,
                                            struct bb_complex prb_phasor, int pilot)
{
    if (pilot == bb_dc_pilot_from(layer, prb))
        return bb_cmake(0, 0);
    struct bb_complex phasor = bb_cmul(prb_phasor, layer->stats->ramp[bb_pilot_subcarrier(layer, pilot)]);
    return bb_conj_mul(bb_cmul(phasor, bb_pilot(layer, nth, prb, pilot)), layer->stats->time_weights[term][nth]);
}

/* What puts the mean delay back into the estimate of a subcarrier. That of the DC subcarrier becomes zero, and with it
 * the SINR and the LLRs of its data. */
BB_INLINE struct bb_complex bb_subcarrier_delay_phasor(const struct bb_cell *cell, const struct bb_layer *layer,
                                                       int prb, struct bb_complex prb_phasor, int k)
{
    return prb * BB_SUBCARRIERS + k == bb_cell_dc(cell) ? bb_cmake(0, 0) : bb_cmul(prb_phasor, layer->stats->ramp[k]);
}

#endif
