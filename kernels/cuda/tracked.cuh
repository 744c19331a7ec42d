/* What `demap` and `detect` share: what a layer's elements have in common after `track`, so that none needs a sine of
 * its own. */
#ifndef BB_KERNELS_CUDA_TRACKED_CUH
#define BB_KERNELS_CUDA_TRACKED_CUH

#include "kernels/common/track.h"
#include "kernels/cuda/outlet.cuh"

BB_DEVICE const bb_track *bb_track_of(const bb_work *work, const bb_region *region, int layer)
{
    return &work->tracks[region->user[layer] * BB_MAX_USER_LAYERS + region->user_layer[layer]];
}

/* What a subcarrier is multiplied by. */
BB_DEVICE bb_complex bb_tracked_weight(const bb_work *work, const bb_region *region, int layer, int prb, int k)
{
    const bb_track *track = bb_track_of(work, region, layer);
    int before = BB_SUBCARRIERS * (prb - work->plan->users[region->user[layer]].grant.prb_start);
    return bb_cdot(bb_cturn(track->slope * (float)(before + k)), bb_track_weight(track));
}

BB_DEVICE bb_outlet bb_tracked_outlet(const bb_work *work, const bb_region *region, int layer, int prb, int symbol)
{
    return bb_outlet_of(work, region, layer, prb, symbol,
                        bb_cturn(bb_track_of(work, region, layer)->offset * bb_track_time(symbol)));
}

#endif
