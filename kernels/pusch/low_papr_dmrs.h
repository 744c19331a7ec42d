/* The DM-RS of a user with transform precoding (TS 38.211 6.4.1.1.1.2), for CPU and GPU alike.
 *
 * The stages that estimate the channel keep each pilot as two bits of a Gold sequence. So `convert_dmrs` first turns
 * each received low-PAPR pilot, in the grid, by the angle to the pilot that the user would have sent without transform
 * precoding. That changes neither the channel nor the statistics of noise and interference. With weights from SRS,
 * users with different sequences may share pilots, and `track` takes the sequence as it is. */
#ifndef BB_KERNELS_PUSCH_LOW_PAPR_DMRS_H
#define BB_KERNELS_PUSCH_LOW_PAPR_DMRS_H

#include "kernels/pusch/pilots.h"

enum { BB_LOW_PAPR_PILOTS = 6 }; /* in a PRB */

/* Of the user's `nth` DM-RS symbol. Both symbols of a double occasion go by the first. */
BB_INLINE struct bb_base_sequence bb_low_papr_dmrs(const struct bb_tables *tables, const struct bb_user *user, int nth)
{
    return bb_dmrs_base_sequence(&tables->gold, &user->grant, user->pusch.slot_in_frame,
                                 user->dmrs_symbol[nth - nth % user->grant.dmrs.length]);
}

BB_INLINE int bb_user_cdm_group(const struct bb_user *user)
{
    return bb_dmrs_cdm_group(1, user->grant.dmrs.ports[0]);
}

/* Users that share pilots have the same sequence on the same PRBs and symbols, and the first converts for all. */
BB_INLINE bool bb_user_converts_dmrs(const struct bb_plan *plan, int u)
{
    const struct bb_user *user = &plan->users[u];
    if (!user->grant.transform_precoding)
        return false;
    const struct bb_region *region = &plan->regions[plan->region_of_prb[user->grant.prb_start]];
    for (int layer = 0; region->user[layer] != u; layer++) {
        const struct bb_user *other = &plan->users[region->user[layer]];
        if (other->grant.transform_precoding && bb_user_cdm_group(other) == bb_user_cdm_group(user) &&
            bb_grant_symbols(&other->grant) >> user->dmrs_symbol[0] & 1)
            return false;
    }
    return true;
}

/* What a received pilot is multiplied by. `bits` are its two of the Gold sequence. */
BB_INLINE struct bb_complex bb_dmrs_conversion(struct bb_complex sent, int bits)
{
    return bb_cscale(bb_conj_mul(sent, bb_qpsk(bits)), 0.70710678f);
}

#endif
