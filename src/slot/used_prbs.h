/* The parts of an uplink slot with split 7.2 that any channel reads. Only those go to a device and are unpacked. Pure
 * functions; the inline ones also run on a GPU. */
#ifndef BB_SLOT_USED_PRBS_H
#define BB_SLOT_USED_PRBS_H

#include "instr/tiles.h"
#include "slot/plan.h"

/* Each PRB's symbols, a bit each. */
struct bb_prb_use {
    uint16_t symbols[BB_MAX_PRBS];
};

void bb_prb_use_add(struct bb_prb_use *use, struct bb_extent box);

/* Gives a closed plan boxes round its users, its SRS and whatever else is in `use`; or none, if one box round all would
 * hold no more. */
void bb_plan_find_used(struct bb_plan *plan, struct bb_prb_use *use);

/* The part of a range that a box has. It has no symbols if there is none. */
BB_INLINE struct bb_extent bb_used_within(struct bb_extent box, struct bb_range range)
{
    struct bb_range own = bb_range_within(range, box.prb_start, box.prbs);
    struct bb_extent part = {own.count > 0 ? box.symbols & bb_range_symbols(range) : 0, own.first, own.count};
    return part;
}

/* How many of a range's tiles are in use. */
BB_INLINE int bb_plan_used_tiles(const struct bb_plan *plan, struct bb_range range)
{
    int tiles = plan->used_count ? 0 : range.count * range.symbols;
    for (int i = 0; i < plan->used_count; i++) {
        struct bb_extent part = bb_used_within(plan->used[i], range);
        tiles += part.prbs * bb_popcount(part.symbols);
    }
    return tiles;
}

#endif
