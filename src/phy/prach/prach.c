#include "phy/prach/prach.h"

_Static_assert(BB_MAX_PLANNED_PRACHS * sizeof(struct bb_planned_prach) <= BB_PLAN_LIST_BYTES, "a plan has room");

static int values_of(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number)
{
    bool ends = prach->slots_ago == bb_prach_slots(cell, prach, number - prach->slots_ago) - 1;
    return ends ? bb_prach_values(cell, prach->format) : 0;
}

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    const struct bb_prach *prach = &pdu->prach;
    if (!bb_prach_check(cell, prach, fault))
        return false;
    if (!bb_cell_takes_prach(cell))
        return bb_refuse(fault, "channel", "the cell has no buffers for prach; give it uplink.prach or a MAC");
    if (!bb_prach_is_in_uplink(cell, prach, request->number - prach->slots_ago))
        return bb_refuse(fault, "symbol_start", "format %s from symbol %d does not lie wholly in the uplink",
                         bb_prach_shape(prach->format)->name, prach->symbol_start);
    if (cell->split == BB_SPLIT_7_2 && !bb_prach_rows_check(request, cell, prach, fault))
        return false;
    int alike = 0, values = values_of(cell, prach, request->number);
    BB_EACH_PDU (other, request, BB_PRACH) {
        values += values_of(cell, &other->prach, request->number);
        if (other->prach.slots_ago != prach->slots_ago)
            continue;
        if (other->prach.symbol_start == prach->symbol_start && other->prach.prb_start == prach->prb_start)
            return bb_refuse(fault, "prb_start", "another occasion begins at PRB %d of symbol %d", prach->prb_start,
                             prach->symbol_start);
        alike += bb_prach_is_long(other->prach.format) == bb_prach_is_long(prach->format);
    }
    if (alike == (bb_prach_is_long(prach->format) ? BB_MAX_PRACH_FDM : BB_MAX_PRACHS))
        return bb_refuse(fault, "channel", "at most %d long and %d short occasions begin in a slot", BB_MAX_PRACH_FDM,
                         BB_MAX_PRACHS);
    return values <= bb_prach_most_values(cell) ||
           bb_refuse(fault, "channel", "the occasions that end in this slot pass the room of %d long ones; have fewer",
                     BB_MAX_PRACH_FDM);
}

/* Only its symbols matter. A long format is taken to last to the end of each slot. */
static struct bb_extent extent(const struct bb_pdu *pdu)
{
    const struct bb_prach *prach = &pdu->prach;
    int first = prach->slots_ago ? 0 : prach->symbol_start, symbols = bb_prach_shape(prach->format)->symbols;
    return (struct bb_extent){bb_symbols_in(first, symbols ? first + symbols : BB_SYMBOLS), prach->prb_start, 1};
}

const struct bb_channel bb_prach = {
    .name = "prach",
    .direction = BB_UPLINK,
    .descriptors = &bb_prach_descriptors,
    .check = check,
    .extent = extent,
    .plan = bb_prach_plan,
    .work = bb_prach_work,
    .chain = bb_prach_chain,
    .report = bb_prach_report,
};
