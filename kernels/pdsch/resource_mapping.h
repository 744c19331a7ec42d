/* The value that a stream has on a resource element, be it data, DM-RS, PT-RS or zero, found for one PRB by itself.
 * For CPU and GPU alike. */
#ifndef BB_KERNELS_PDSCH_RESOURCE_MAPPING_H
#define BB_KERNELS_PDSCH_RESOURCE_MAPPING_H

#include "kernels/common/work.h"
#include "slot/streams.h"

/* What a stream sends in one symbol of the PRB. */
struct bb_prb_content {
    int first_point;
    float gain;                                      /* of the data */
    float amplitude;                                 /* of a pilot's I and Q */
    uint16_t data, pilots, negative_re, negative_im; /* subcarriers, a bit each */
    uint8_t table, stride;
};

BB_INLINE struct bb_prb_content bb_no_content(void)
{
    struct bb_prb_content none = {0, 0, 0, 0, 0, 0, 0, 0, 0};
    return none;
}

BB_INLINE int bb_layer_on(const struct bb_work *work, const struct bb_region *region, int stream, int symbol)
{
    if (bb_cell_is_sounded(&work->cell))
        return stream < region->layers ? stream : (int)BB_NO_LAYER;
    return bb_stream_layer(work->plan, region, stream, symbol);
}

BB_INLINE void bb_add_ptrs(const struct bb_user *user, int bits, unsigned subcarrier, struct bb_prb_content *content)
{
    struct bb_complex value = bb_ptrs_value(user, bits);
    content->amplitude = user->ptrs_amplitude;
    content->pilots = (uint16_t)subcarrier;
    content->negative_re = value.re < 0 ? content->pilots : 0;
    content->negative_im = value.im < 0 ? content->pilots : 0;
}

BB_INLINE void bb_add_pilots(const struct bb_user *user, int port, int nth, int bits, struct bb_prb_content *content)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    int pilots = bb_dmrs_pilots_per_prb(dmrs->type), group = bb_dmrs_cdm_group(dmrs->type, port);
    content->amplitude = bb_pilot_amplitude(user);
    for (int pilot = 0; pilot < pilots; pilot++, bits >>= 2) {
        int k = bb_dmrs_subcarrier(dmrs->type, group, pilot);
        int signs = bb_dmrs_occ(dmrs->type, port, pilot, nth & (dmrs->length - 1)) < 0 ? ~bits : bits;
        content->pilots |= 1 << k;
        content->negative_re |= (signs & 1) << k;
        content->negative_im |= (signs >> 1 & 1) << k;
    }
}

/* Of one of the region's layers. */
BB_INLINE struct bb_prb_content bb_layer_content(const struct bb_work *work, const struct bb_region *region, int layer,
                                                 int prb, int symbol)
{
    struct bb_prb_content content = bb_no_content();
    int nth = 0;
    const struct bb_user *user = &work->plan->users[region->user[layer]];
    content.first_point =
        user->first_point + bb_user_first_point(work->plan, user, prb, symbol) + region->user_layer[layer];
    content.gain = user->amplitude;
    content.data = (uint16_t)bb_user_data_subcarriers(work->plan, user, prb, symbol);
    content.table = (uint8_t)(user->transport.bits_per_symbol / 2 - 1);
    content.stride = (uint8_t)user->transport.layers;
    while (nth < user->dmrs_sent && user->dmrs_symbol[nth] != symbol)
        nth++;
    unsigned ptrs = bb_re_map_ptrs(&user->map, &work->plan->reserved, prb, symbol);
    if (ptrs && region->user_layer[layer] != user->grant.ptrs.layer) /* last, since it is in a sector of its own */
        ptrs = 0;
    if (nth == user->dmrs_sent && !ptrs)
        return content;
    int bits = bb_user_sequence_bits(&work->tables->gold, user, ptrs ? user->ptrs_c_init : user->dmrs_c_init[nth], prb);
    if (ptrs)
        bb_add_ptrs(user, bits, ptrs, &content);
    else
        bb_add_pilots(user, user->grant.dmrs.ports[region->user_layer[layer]], nth, bits, &content);
    return content;
}

BB_INLINE struct bb_prb_content bb_prb_content_of(const struct bb_work *work, int prb, int stream, int symbol)
{
    const struct bb_region *region = bb_work_region(work, prb);
    int layer = region ? bb_layer_on(work, region, stream, symbol) : (int)BB_NO_LAYER;
    return layer == BB_NO_LAYER ? bb_no_content() : bb_layer_content(work, region, layer, prb, symbol);
}

/* The QAM index on one of its subcarriers with data. */
BB_INLINE unsigned bb_content_index(const struct bb_work *work, const struct bb_prb_content *content, int k)
{
    const uint8_t *index =
        work->qam_indices + content->first_point + bb_popcount(content->data & ((1U << k) - 1)) * content->stride;
#ifdef __CUDA_ARCH__
    return __ldg(index);
#else
    return *index;
#endif
}

BB_INLINE struct bb_complex bb_re_value(const struct bb_work *work, const struct bb_prb_content *content, int k)
{
    if (content->data >> k & 1)
        return bb_cscale(work->tables->points[content->table][bb_content_index(work, content, k)], content->gain);
    float level = content->pilots >> k & 1 ? content->amplitude : 0;
    return bb_cmake(content->negative_re >> k & 1 ? -level : level, content->negative_im >> k & 1 ? -level : level);
}

#endif
