/* What `equalize` and `demap` share: from a layer's resource element to its LLRs. */
#ifndef BB_KERNELS_PUSCH_CUDA_LLR_WRITER_CUH
#define BB_KERNELS_PUSCH_CUDA_LLR_WRITER_CUH

#include "kernels/common/cuda/stage.cuh"
#include "kernels/common/demap.h"
#include "kernels/pusch/track.h"

/* Where a layer's results in one symbol of the PRB go. */
struct bb_llr_writer {
    bb_complex cfo_phasor;
    int first_llr, first_point;
    uint16_t subcarriers;
    uint8_t bits, stride;
    /* For `equalize`: whether they wait for a later stage, their place in BB_BUFFER_POINTS, and the frequency offset
     * whose inter-carrier interference is cancelled, or 0. */
    bool waits;
    int kept;
    float ici_cfo;
};

BB_DEVICE bb_llr_writer bb_llr_writer_of(const bb_work *work, const bb_region *region, int layer, int prb, int symbol,
                                         bb_complex cfo_phasor)
{
    const bb_user *user = &work->plan->users[region->user[layer]];
    /* No uplink channel reserves REs, and `equalize` has no registers to spare for passing over them. */
    int point = bb_re_map_first_uniform(&user->map, prb, symbol) * user->transport.layers + region->user_layer[layer];
    int bits = user->transport.bits_per_symbol;
    return {cfo_phasor,
            user->first_llr + point * bits,
            user->first_point + point,
            user->map.subcarriers[symbol],
            (uint8_t)bits,
            (uint8_t)user->transport.layers,
            false,
            0,
            0};
}

BB_DEVICE bb_llr_writer bb_equalizer_llr_writer(const bb_work *work, const bb_region *region, int layer, int prb,
                                                int symbol)
{
    const bb_dmrs_stats *stats = &work->dmrs_stats[region->user[layer]];
    bb_llr_writer llr_writer = bb_llr_writer_of(work, region, layer, prb, symbol, stats->cfo_phasor[symbol]);
    llr_writer.waits = bb_user_keeps_points(&work->plan->users[region->user[layer]]);
    llr_writer.kept = (int)(bb_layer_points(work, prb, layer) - work->points) + symbol * BB_SUBCARRIERS;
    llr_writer.ici_cfo = bb_prb_noise_on(work, prb)->ici_reach > 0 ? stats->cfo : 0;
    return llr_writer;
}

/* After `track`, in a cell whose layers are its beams. With transform precoding, they wait in the beams' grid. */
BB_DEVICE bb_llr_writer bb_demap_llr_writer(const bb_work *work, const bb_region *region, int layer, int prb,
                                            int symbol)
{
    bb_llr_writer llr_writer =
        bb_llr_writer_of(work, region, layer, prb, symbol, bb_tracked_cfo_phasor(work, region, layer, symbol));
    llr_writer.waits = work->plan->users[region->user[layer]].grant.transform_precoding;
    llr_writer.kept = (int)bb_grid_index(work->cell.max_layers, prb, layer, symbol);
    return llr_writer;
}

/* For a user that may have PT-RS. One with transform precoding gets no LLRs from it. */
BB_DEVICE bb_llr_writer bb_llr_writer_round_ptrs(const bb_work *work, const bb_region *region, int layer, int prb,
                                                 int symbol, bb_complex cfo_phasor)
{
    const bb_user *user = &work->plan->users[region->user[layer]];
    bb_llr_writer llr_writer = bb_llr_writer_of(work, region, layer, prb, symbol, cfo_phasor);
    if (user->grant.transform_precoding)
        llr_writer.subcarriers = 0;
    if (!(user->map.ptrs_symbols >> symbol & 1))
        return llr_writer;
    int point = bb_user_first_point(work->plan, user, prb, symbol) + region->user_layer[layer];
    llr_writer.first_llr = user->first_llr + point * llr_writer.bits;
    llr_writer.first_point = user->first_point + point;
    llr_writer.subcarriers = (uint16_t)bb_user_data_subcarriers(work->plan, user, prb, symbol);
    return llr_writer;
}

/* As bb_demap_llr_writer, where that grid has been made. */
BB_DEVICE bb_llr_writer bb_ptrs_llr_writer(const bb_work *work, const bb_region *region, int layer, int prb, int symbol)
{
    const bb_user *user = &work->plan->users[region->user[layer]];
    return bb_llr_writer_round_ptrs(work, region, layer, prb, symbol,
                                    bb_track_phasor(user, bb_track_of(work, region, layer), symbol));
}

/* The first in the lowest byte. */
template <int BITS>
BB_DEVICE uint64_t bb_llrs_of(bb_complex point, float sinr)
{
    int8_t llrs[BITS];
    bb_demap_axis(point.re, sinr, BITS, llrs);
    bb_demap_axis(point.im, sinr, BITS, llrs + 1);
    uint64_t packed = 0;
#pragma unroll
    for (int bit = 0; bit < BITS; bit++)
        packed |= (uint64_t)(uint8_t)llrs[bit] << 8 * bit;
    return packed;
}

/* They lie at a multiple of 2, so either the first four or the last four are a word. */
BB_DEVICE void bb_store_six(uint64_t llrs, int8_t *out)
{
    bool aligned = (uintptr_t)out % 4 == 0;
    *(uint32_t *)(out + (aligned ? 0 : 2)) = (uint32_t)(aligned ? llrs : llrs >> 16);
    *(uint16_t *)(out + (aligned ? 4 : 0)) = (uint16_t)(aligned ? llrs >> 32 : llrs);
}

BB_DEVICE void bb_store_llrs(bb_complex point, float sinr, int bits, int8_t *out)
{
    if (bits == 2)
        *(uint16_t *)out = (uint16_t)bb_llrs_of<2>(point, sinr);
    else if (bits == 4)
        *(uint32_t *)out = (uint32_t)bb_llrs_of<4>(point, sinr);
    else if (bits == 6)
        bb_store_six(bb_llrs_of<6>(point, sinr), out);
    else
        *(uint64_t *)out = bb_llrs_of<8>(point, sinr);
}

/* `gain` is what `solved` is scaled by, and then the SINR. */
BB_DEVICE void bb_write_llrs(const bb_work *work, bb_llr_writer llr_writer, int k, bb_complex solved, bb_complex gain)
{
    if (!(llr_writer.subcarriers >> k & 1))
        return;
    int index = __popc(llr_writer.subcarriers & ((1U << k) - 1)) * llr_writer.stride, bits = llr_writer.bits;
    bb_complex point = bb_cscale(bb_conj_mul(llr_writer.cfo_phasor, solved), gain.re);
    float sinr = gain.im;
    bb_store_llrs(point, sinr, bits, work->llrs + llr_writer.first_llr + index * bits);
    if (work->dump_points)
        work->dump_points[llr_writer.first_point + index] = bb_cscale(point, sinr > 0 ? 1 / sinr : 0);
}

/* The same for `equalize`. */
BB_DEVICE void bb_write_equalized(const bb_work *work, const bb_llr_writer &llr_writer, int k, bb_complex solved,
                                  bb_complex gain)
{
    if (llr_writer.waits) {
        work->points[llr_writer.kept + k] = solved;
        work->points[llr_writer.kept + k + BB_PRB_ELEMENTS] = gain;
    } else {
        bb_write_llrs(work, llr_writer, k, solved, gain);
    }
}

#endif
