/* Which stream carries which layer, where no weights of our own lie between them: with category B, and in a downlink
 * that puts port p on antenna p. Pure functions; the inline ones also run on a GPU. */
#ifndef BB_SLOT_STREAMS_H
#define BB_SLOT_STREAMS_H

#include "slot/plan.h"

enum { BB_NO_LAYER = -1 };

/* Whether the second follows the first with the same users. */
bool bb_regions_are_alike(const struct bb_region *first, const struct bb_region *second);

/* For a category B plan that has its regions. A layer keeps its stream on all its PRBs, so that its channel can be
 * smoothed over them. It also chooses the uplink's receiver. Both follow from the grants alone. */
void bb_plan_assign_streams(struct bb_plan *plan, const struct bb_cell *cell);

/* Once the users' soundings are known. A downlink user without weights takes a static beam, which does not keep it out
 * of the way of others. So it is silent if it shares REs, unless it has asked for its beams. */
void bb_plan_find_silent_users(struct bb_plan *plan);

BB_INLINE bool bb_user_has_weights(const struct bb_user *user)
{
    return user->srs_port != BB_NO_SRS;
}

BB_INLINE int bb_layer_stream(const struct bb_plan *plan, const struct bb_region *region, int layer)
{
    return plan->is_tracked ? layer : plan->users[region->user[layer]].streams[region->user_layer[layer]];
}

/* In the downlink, where users may take turns on a stream. */
BB_INLINE int bb_stream_layer(const struct bb_plan *plan, const struct bb_region *region, int stream, int symbol)
{
    for (int layer = 0; layer < region->layers; layer++)
        if (bb_layer_stream(plan, region, layer) == stream &&
            bb_grant_symbols(&plan->users[region->user[layer]].grant) >> symbol & 1)
            return layer;
    return BB_NO_LAYER;
}

/* With modulation compression: the bits of each I and Q in a PRB, where a user has data on some subcarriers. All else
 * is QPSK, BPSK or zero, and by itself takes two. */
BB_INLINE int bb_modulated_bits(const struct bb_user *user, unsigned data)
{
    return data ? user->transport.bits_per_symbol / 2 : 2;
}

#endif
