#include "phy/prach/prach.h"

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
    int alike = 0;
    BB_EACH_PDU (other, request, BB_PRACH) {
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
    return true;
}

/* With split 8 only its symbols matter. A long format is taken to last to the end of each slot. */
static struct bb_extent extent(const struct bb_pdu *pdu)
{
    const struct bb_prach *prach = &pdu->prach;
    int first = prach->slots_ago ? 0 : prach->symbol_start, symbols = bb_prach_shape(prach->format)->symbols;
    return (struct bb_extent){bb_symbols_in(first, symbols ? first + symbols : BB_SYMBOLS), prach->prb_start, 1};
}

static void add_to_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                        const struct bb_pdu *pdu)
{
    (void)plan, (void)cell, (void)request, (void)pdu;
}

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    (void)cell, (void)plan;
    return (struct bb_channel_work){0};
}

static size_t no_bytes(const struct bb_cell *cell)
{
    (void)cell;
    return 0;
}

static const struct bb_stage stages[] = {
    {BB_STAGE_PRACH_DEMODULATE, "prach_demodulate", BB_AXIS_PRBS, .stand_in = BB_STAGE_UNPACK},
    {BB_STAGE_PRACH_DETECT, "prach_detect", BB_AXIS_PRBS, .stand_in = BB_STAGE_UNPACK},
    {0},
};

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_PRACH_BINS, .bytes = no_bytes},
    {BB_BUFFER_PRACH_EARLIER, .bytes = no_bytes},
    {BB_BUFFER_PRACH_LATER, .bytes = no_bytes},
    {BB_BUFFER_PREAMBLES, .bytes = no_bytes},
    {0},
};

static const struct bb_descriptors descriptors = {stages, buffers};

const struct bb_channel bb_prach = {.name = "prach",
                                    .direction = BB_UPLINK,
                                    .descriptors = &descriptors,
                                    .check = check,
                                    .extent = extent,
                                    .plan = add_to_plan,
                                    .work = work};
