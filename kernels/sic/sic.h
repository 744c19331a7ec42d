/* What the host tells a pass of successive interference cancellation (SIC) about a slot's code blocks, as a list in the
 * plan, and what the layers are then known to have sent. For CPU and GPU alike. src/phy/sic has the order of the
 * stages. */
#ifndef BB_KERNELS_SIC_SIC_H
#define BB_KERNELS_SIC_SIC_H

#include "kernels/pusch/uci.h"

enum {
    BB_MAX_CODE_BLOCKS = BB_MAX_PRBS * BB_PRB_ELEMENTS * BB_MAX_LAYERS / 1000 + BB_MAX_USERS,
    BB_SIC_MOST_ROUNDS = 3,      /* of channel estimation in `cancel` */
    BB_SIC_ITERATION_FACTOR = 3, /* `redecode` may take so many times uplink.max_iterations */
};

enum bb_sic_state {
    BB_SIC_LEFT,   /* it is neither subtracted nor decoded */
    BB_SIC_WANTED, /* it has failed, and is decoded again */
    BB_SIC_FRESH,  /* it has passed, and is encoded again and subtracted */
    BB_SIC_KNOWN,  /* the same, but an earlier pass has encoded it */
};

/* Of one of the plan's users, which may be a further segment of a grant. Symbols have a bit each. */
struct bb_sic_user {
    uint8_t grant;
    bool is_tried;                           /* a grant: this pass or an earlier one wants any of it */
    uint16_t known_symbols, unknown_symbols; /* with any of its data that is subtracted, and with any other */
    uint16_t wanted_symbols;                 /* with any that is decoded again */
};

struct bb_sic {
    int pass; /* from 0 */
    struct bb_sic_user users[BB_MAX_USERS];
    uint8_t states[BB_MAX_CODE_BLOCKS];
};

/* Only of a plan that has one. */
BB_INLINE const struct bb_sic *bb_sic_of(const struct bb_plan *plan)
{
    return (const struct bb_sic *)bb_plan_entries(plan, &plan->sic);
}

/* Whether `deprecode` works on one of its users: in a pass, only on those that are decoded again. */
BB_INLINE bool bb_is_deprecoded(const struct bb_plan *plan, int u)
{
    return plan->users[u].grant.transform_precoding && (!plan->sic.count || bb_sic_of(plan)->users[u].wanted_symbols);
}

/* The symbols in which `cancel` has LLRs to make for any of a region's layers. */
BB_INLINE unsigned bb_sic_wanted_symbols(const struct bb_sic *sic, const struct bb_region *region)
{
    unsigned symbols = 0;
    for (int layer = 0; layer < region->layers; layer++)
        symbols |= sic->users[region->user[layer]].wanted_symbols;
    return symbols;
}

/* Of its LLRs and those that a code block's soft bits were made with, HARQ keeps the ones of greater total size. */
BB_INLINE int bb_llr_gain(int llr, int kept)
{
    return bb_max(llr, -llr) - bb_max(kept, -kept);
}

/* Each further attempt is a further chance for a wrong word to pass a CRC of only 16 bits. So there a word that has not
 * met all parity checks before the last iteration, which tolerates a few, is refused. */
BB_INLINE bool bb_sic_trusts(const struct bb_transport *transport, int iterations, int max_iterations)
{
    return transport->tb_crc_bits > 16 || iterations < max_iterations;
}

/* The code block that a resource element's data belongs to. Elements count as in `decode`, with all UCI first. */
BB_INLINE int bb_code_block_at(const struct bb_transport *transport, int element)
{
    int nth = element - transport->first_bit / (transport->layers * transport->bits_per_symbol);
    int each = transport->elements / transport->blocks;
    int shorter = transport->blocks - transport->elements % transport->blocks;
    return nth < shorter * each ? nth / each : shorter + (nth - shorter * each) / (each + 1);
}

/* One layer's twelve subcarriers in one symbol. */
struct bb_known_row {
    const struct bb_user *user;     /* the grant */
    const uint8_t *states, *points; /* of its code blocks; and its QAM indices, from the layer's first */
    const struct bb_complex *constellation;
    unsigned data; /* subcarriers, a bit each */
    int first_re;  /* among the grant's */
    bool is_mixed; /* not all of its code blocks may be known */
};

BB_INLINE bool bb_row_knows(const struct bb_known_row *row, int element)
{
    return !row->is_mixed || row->states[bb_code_block_at(&row->user->transport, element)] >= BB_SIC_FRESH;
}

BB_INLINE unsigned bb_fill_plain_row(const struct bb_known_row *row, struct bb_complex *values)
{
    unsigned known = 0;
    int layers = row->user->transport.layers;
    for (int k = 0, element = row->first_re; k < BB_SUBCARRIERS; k++) {
        if (!(row->data >> k & 1))
            continue;
        if (bb_row_knows(row, element)) {
            values[k] = row->constellation[row->points[element * layers]];
            known |= 1u << k;
        }
        element++;
    }
    return known;
}

/* `reencode` has put the data where `uci` moves it to, and has scrambled it for that place. The UCI stays unknown. */
BB_INLINE unsigned bb_fill_row_with_uci(const struct bb_gold_jumps *jumps, const struct bb_known_row *row, int layer,
                                        int symbol, struct bb_complex *values)
{
    const struct bb_user *user = row->user;
    struct bb_uci_combs combs = bb_uci_combs_of(&user->pusch.layout, symbol);
    struct bb_data_move move = bb_data_move_of(user, symbol);
    int re = row->first_re - move.from, nth = 0, bits = user->transport.bits_per_symbol, per_re = bb_llrs_per_re(user);
    for (int end = move.count; nth < end;) {
        int middle = (nth + end) / 2;
        if (bb_data_re(&combs, middle) < re)
            nth = middle + 1;
        else
            end = middle;
    }
    uint32_t c_init = bb_scrambling_c_init(&user->grant);
    struct bb_gold sent = bb_gold_seek(jumps, c_init, row->first_re * per_re);
    struct bb_gold moved = bb_gold_seek(jumps, c_init, (move.to + nth) * per_re);
    unsigned known = 0;
    for (int k = 0; k < BB_SUBCARRIERS && nth < move.count; k++) {
        if (!(row->data >> k & 1))
            continue;
        uint64_t flips = bb_gold_next(&sent, per_re);
        if (bb_data_re(&combs, nth) == re) {
            int element = move.to + nth++;
            flips = (flips ^ bb_gold_next(&moved, per_re)) >> layer * bits & ((1u << bits) - 1);
            if (!bb_re_has_harq(&combs, re) && bb_row_knows(row, element)) {
                values[k] = row->constellation[row->points[element * user->transport.layers] ^ flips];
                known |= 1u << k;
            }
        }
        re++;
    }
    return known;
}

/* Fills in the values that one of a region's layers is known to have sent in a PRB and symbol, with zeros
 * for the others. Returns their subcarriers, a bit each. */
BB_INLINE unsigned bb_fill_known_row(const struct bb_work *work, const struct bb_region *region, int layer, int prb,
                                     int symbol, struct bb_complex *values)
{
    const struct bb_plan *plan = work->plan;
    const struct bb_sic *sic = bb_sic_of(plan);
    const struct bb_sic_user *own = &sic->users[region->user[layer]];
    const struct bb_user *segment = &plan->users[region->user[layer]], *user = &plan->users[own->grant];
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        values[k] = bb_cmake(0, 0);
    if (!(own->known_symbols >> symbol & 1))
        return 0;
    for (int k = 0; user->grant.transform_precoding && k < BB_SUBCARRIERS; k++)
        values[k] = bb_layer_points(work, prb, layer)[symbol * BB_SUBCARRIERS + k];
    if (user->grant.transform_precoding)
        return BB_ALL_SUBCARRIERS;
    struct bb_known_row row = {user,
                               sic->states + user->first_block,
                               work->qam_indices + user->first_point + region->user_layer[layer],
                               work->tables->points[user->transport.bits_per_symbol / 2 - 1],
                               bb_user_data_subcarriers(plan, segment, prb, symbol),
                               bb_re_map_first(&segment->map, &plan->reserved, prb, symbol),
                               (own->unknown_symbols >> symbol & 1) != 0};
    return bb_grant_has_uci(&user->grant) && row.first_re * bb_llrs_per_re(user) < bb_uci_reach(user)
               ? bb_fill_row_with_uci(&work->tables->gold, &row, region->user_layer[layer], symbol, values)
               : bb_fill_plain_row(&row, values);
}

#endif
