/* What `modulate` and `modulate_precode_pack` share: the value that a stream has on a resource element, be it data,
 * DM-RS, PT-RS or zero. */
#ifndef BB_KERNELS_PDSCH_CUDA_RESOURCE_MAPPING_CUH
#define BB_KERNELS_PDSCH_CUDA_RESOURCE_MAPPING_CUH

#include "kernels/common/cuda/stage.cuh"

enum { BB_NO_LAYER = -1 };

/* What a stream sends in one symbol of the PRB. */
struct bb_prb_content {
    int first_point;
    float gain;                                      /* of the data */
    float amplitude;                                 /* of a pilot's I and Q */
    uint16_t data, pilots, negative_re, negative_im; /* subcarriers, a bit each */
    uint8_t table, stride;
};

/* Without weights, port p is antenna p, and users may take turns on it. */
BB_DEVICE int bb_layer_on(const bb_work *work, const bb_region *region, int stream, int symbol)
{
    if (bb_cell_is_sounded(&work->cell))
        return stream < region->layers ? stream : BB_NO_LAYER;
    for (int layer = 0; layer < region->layers; layer++) {
        const bb_grant *grant = &work->plan->users[region->user[layer]].grant;
        if (grant->dmrs.ports[region->user_layer[layer]] == stream && bb_grant_symbols(grant) >> symbol & 1)
            return layer;
    }
    return BB_NO_LAYER;
}

BB_DEVICE void bb_add_ptrs(const bb_user *user, int bits, unsigned subcarrier, bb_prb_content *content)
{
    bb_complex value = bb_ptrs_value(user, bits);
    content->amplitude = user->ptrs_amplitude;
    content->pilots = (uint16_t)subcarrier;
    content->negative_re = value.re < 0 ? content->pilots : 0;
    content->negative_im = value.im < 0 ? content->pilots : 0;
}

BB_DEVICE void bb_add_pilots(const bb_user *user, int port, int nth, int bits, bb_prb_content *content)
{
    const bb_dmrs *dmrs = &user->grant.dmrs;
    int pilots = bb_dmrs_pilots_per_prb(dmrs->type), group = bb_dmrs_cdm_group(dmrs->type, port);
    content->amplitude = user->amplitude * sqrtf((float)dmrs->cdm_groups_without_data / 2);
    for (int pilot = 0; pilot < pilots; pilot++, bits >>= 2) {
        int k = bb_dmrs_subcarrier(dmrs->type, group, pilot);
        int signs = bb_dmrs_occ(dmrs->type, port, pilot, nth & (dmrs->length - 1)) < 0 ? ~bits : bits;
        content->pilots |= 1 << k;
        content->negative_re |= (signs & 1) << k;
        content->negative_im |= (signs >> 1 & 1) << k;
    }
}

/* Of one of the region's layers. */
BB_DEVICE bb_prb_content bb_layer_content(const bb_work *work, const bb_region *region, int layer, int prb, int symbol)
{
    bb_prb_content content = {};
    int nth = 0;
    const bb_user *user = &work->plan->users[region->user[layer]];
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

BB_DEVICE bb_prb_content bb_prb_content_of(const bb_work *work, int prb, int stream, int symbol)
{
    const bb_region *region = bb_work_region(work, prb);
    int layer = region ? bb_layer_on(work, region, stream, symbol) : BB_NO_LAYER;
    return layer == BB_NO_LAYER ? bb_prb_content{} : bb_layer_content(work, region, layer, prb, symbol);
}

BB_DEVICE bb_complex bb_re_value(const bb_work *work, const bb_prb_content &content, int k)
{
    if (content.data >> k & 1) {
        int point = content.first_point + __popc(content.data & ((1U << k) - 1)) * content.stride;
        return bb_cscale(work->tables->points[content.table][__ldg(work->qam_indices + point)], content.gain);
    }
    float level = content.pilots >> k & 1 ? content.amplitude : 0;
    return bb_cmake(content.negative_re >> k & 1 ? -level : level, content.negative_im >> k & 1 ? -level : level);
}

#endif
