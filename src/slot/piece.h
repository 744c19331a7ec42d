/* The tiles that a slot's grants take up, and their coded bits there. Plain data and pure functions. */
#ifndef BB_SLOT_PIECE_H
#define BB_SLOT_PIECE_H

#include "slot/buffers.h"

/* The whole carrier, from the first of some symbols to the last. */
BB_INLINE struct bb_tiles bb_tiles_of_symbols(const struct bb_cell *cell, unsigned symbols)
{
    struct bb_tiles all = {bb_span_of(0, cell->antennas), bb_span_of(0, cell->prbs), bb_span_of(0, 1),
                           bb_symbols_around(symbols)};
    return all;
}

/* On all antennas, from its first symbol to its last. */
BB_INLINE struct bb_tiles bb_tiles_of_extent(const struct bb_cell *cell, struct bb_extent extent)
{
    struct bb_tiles tiles = bb_tiles_of_symbols(cell, extent.symbols);
    tiles.prbs = bb_span_of(extent.prb_start, extent.prb_start + extent.prbs);
    return tiles;
}

/* All of a slot that its grants need. In the uplink it is empty if there are no grants. In the downlink it is all there
 * is, but a category B radio is sent only the symbols that are in use. */
BB_INLINE struct bb_tiles bb_tiles_of_grants(const struct bb_cell *cell, const struct bb_plan *plan)
{
    bool uplink = cell->direction == BB_UPLINK;
    unsigned sent = cell->array ? plan->symbols | plan->reserved.box.symbols : (unsigned)BB_ALL_SYMBOLS;
    struct bb_tiles all = bb_tiles_of_symbols(cell, uplink ? plan->symbols : sent);
    all.prbs = uplink ? bb_span_of(plan->prb_start, plan->prb_end) : all.prbs;
    all.blocks = bb_span_of(0, bb_max(plan->blocks, 1));
    return all;
}

/* The LLRs that a user's code blocks among `blocks` have, from the user's first. Those of its UCI go with its first
 * code block, or if it has none, with the slot's next or last. */
BB_INLINE void bb_user_llrs(const struct bb_plan *plan, const struct bb_user *user, struct bb_span blocks, int *first,
                            int *end)
{
    const struct bb_transport *transport = &user->transport;
    int own = bb_min(user->first_block, bb_max(plan->blocks - 1, 0));
    *first = *end = 0;
    if (blocks.first > own)
        *first = transport->blocks ? bb_code_block_start(transport, bb_min(blocks.first - own, transport->blocks))
                                   : INT32_MAX;
    if (blocks.end > own)
        *end = transport->blocks ? bb_code_block_start(transport, bb_min(blocks.end - own, transport->blocks))
                                 : bb_transport_coded_bits(transport);
}

#endif
