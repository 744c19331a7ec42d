/* With split 7.2, the PRACH's rows among a slot's samples. nr/prach_section.h has their layout. */
#include "phy/prach/prach.h"

bool bb_prach_rows_check(const struct bb_slot_request *request, const struct bb_cell *cell,
                         const struct bb_prach *prach, struct bb_grant_fault *fault)
{
    int prbs = bb_prach_prbs_due(cell, prach, request->number);
    BB_EACH_PDU (other, request, BB_PRACH) {
        if (other->prach.frequency_index == prach->frequency_index && bb_prach_share_labels(&other->prach, prach))
            return bb_refuse(fault, "symbol_start", "another occasion has frequency index %d at the same time",
                             prach->frequency_index);
        prbs += bb_prach_prbs_due(cell, &other->prach, request->number);
    }
    return prbs <= bb_prach_room(cell) ||
           bb_refuse(fault, "channel", "the occasions that end in this slot have more than %d PRBs of rows; have fewer",
                     bb_prach_room(cell));
}

struct bb_tiles bb_prach_rows_tiles(const struct bb_cell *cell, const struct bb_plan *plan)
{
    return bb_tiles_of_extent(cell,
                              (struct bb_extent){1u << (BB_SYMBOLS - 1), bb_plan_prachs(plan)->prach.prb_start, 1});
}

bool bb_prach_visit_rows(struct bb_visit *visit)
{
    const struct bb_cell *cell = visit->cell;
    int count = bb_cell_has_prach_rows(cell) && visit->plan ? visit->plan->lists[BB_PRACH].count : 0;
    if (!count)
        return true;
    struct bb_tiles tiles = bb_prach_rows_tiles(cell, visit->plan);
    if (!(visit->tiles.symbols & tiles.symbols) || visit->tiles.prbs.first > tiles.prbs.first ||
        visit->tiles.prbs.end < tiles.prbs.end)
        return true;
    size_t prbs = (size_t)bb_prach_rows_end(&bb_plan_prachs(visit->plan)[count - 1]);
    return bb_offer(visit, (struct bb_strided){.rows = bb_span_length(visit->tiles.antennas),
                                               .planes = 1,
                                               .offset = bb_prach_prb_offset(cell, visit->tiles.antennas.first, 0),
                                               .row_bytes = prbs * bb_cell_prb_bytes(cell),
                                               .row_stride = (size_t)bb_prach_room(cell) * bb_cell_prb_bytes(cell)});
}
