/* The arithmetic of `reprecode`, for CPU and GPU alike: the subcarriers that a user with transform precoding is known
 * to have sent (TS 38.211 6.3.1.4). They wait for `cancel` where the user's equalised ones were, in BB_BUFFER_POINTS.
 *
 * The DFT mixes all of a symbol's samples, so only users whose whole block has passed are known, and only in the
 * symbols without UCI. The DFT is the conjugate of the inverse DFT of the conjugates. */
#ifndef BB_KERNELS_SIC_REPRECODE_H
#define BB_KERNELS_SIC_REPRECODE_H

#include "kernels/pusch/deprecode.h"
#include "kernels/sic/sic.h"

/* Those of one of the plan's users that this pass transforms, a bit each. */
BB_INLINE unsigned bb_reprecoded_symbols(const struct bb_plan *plan, int u)
{
    const struct bb_sic *sic = bb_sic_of(plan);
    return plan->users[u].grant.transform_precoding && sic->users[u].known_symbols &&
                   sic->states[plan->users[sic->users[u].grant].first_block] == BB_SIC_FRESH
               ? sic->users[u].known_symbols
               : 0;
}

/* Puts the conjugates of a symbol's data from `first` to before `end` in their places among its samples. As in
 * bb_fill_row_with_uci, the data may have been encoded for a later place. */
BB_INLINE void bb_fill_data_samples(const struct bb_work *work, const struct bb_user *user, int symbol, int first,
                                    int end, struct bb_complex *samples)
{
    struct bb_data_move move = bb_data_move_of(user, symbol);
    int bits = user->transport.bits_per_symbol;
    bool has_ptrs = user->pusch.ptrs_symbols >> symbol & 1, is_moved = move.to != move.from;
    struct bb_gold sent = {0, 0}, moved = {0, 0};
    if (is_moved) {
        sent = bb_gold_seek(&work->tables->gold, bb_scrambling_c_init(&user->grant), (move.from + first) * bits);
        moved = bb_gold_seek(&work->tables->gold, bb_scrambling_c_init(&user->grant), (move.to + first) * bits);
    }
    for (int nth = first; nth < end; nth++) {
        int index = work->qam_indices[user->first_point + move.to + nth];
        index ^= is_moved ? (int)(bb_gold_next(&sent, bits) ^ bb_gold_next(&moved, bits)) : 0;
        samples[has_ptrs ? bb_data_sample(&user->grant, nth) : nth] =
            bb_conj(bits == 1 ? bb_pi2_bpsk(index, move.from + nth) : work->tables->points[bits / 2 - 1][index]);
    }
}

/* The same for its PT-RS, if it has any. */
BB_INLINE void bb_fill_ptrs_samples(const struct bb_work *work, const struct bb_user *user, int symbol,
                                    struct bb_complex *samples)
{
    const struct bb_grant *grant = &user->grant;
    if (!(user->pusch.ptrs_symbols >> symbol & 1))
        return;
    uint32_t signs = bb_ptrs_signs(&work->tables->gold, grant, user->pusch.ptrs_c_init);
    for (int group = 0; group < grant->ptrs.groups; group++)
        for (int i = 0; i < grant->ptrs.group_samples; i++)
            samples[bb_ptrs_group_start(grant, group) + i] =
                bb_conj(bb_ptrs_sample(grant, signs, user->transport.bits_per_symbol, group, i));
}

#endif
