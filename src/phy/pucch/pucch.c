#include "phy/pucch/pucch.h"

#include "kernels/pucch/buffers.h"

_Static_assert(BB_MAX_PUCCHS * sizeof(struct bb_planned_pucch) <= BB_PLAN_LIST_BYTES, "a plan has room for them");

static void defaults(struct bb_pdu *pdu, const struct bb_cell *cell)
{
    pdu->pucch.prbs = 1;
    pdu->pucch.occ_length = 2;
    pdu->pucch.hopping_id = pdu->pucch.scrambling_id = pdu->pucch.dmrs_id = cell->pci;
}

/* It may share its REs with anything, as the standard lets it: what is not orthogonal to it counts as interference. */
static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    if (request->counts[BB_PUCCH] == BB_MAX_PUCCHS)
        return bb_refuse(fault, "channel", "a slot holds at most %d PUCCHs", BB_MAX_PUCCHS);
    return bb_pucch_check(cell, request->number, &pdu->pucch, fault);
}

static struct bb_extent extent(const struct bb_pdu *pdu)
{
    const struct bb_pucch *pucch = &pdu->pucch;
    int last = bb_pucch_hop_prb(pucch, bb_pucch_hops(pucch) - 1), low = bb_min(pucch->prb_start, last);
    return (struct bb_extent){bb_symbols_in(pucch->symbol_start, pucch->symbol_start + pucch->symbols), low,
                              bb_max(pucch->prb_start, last) + pucch->prbs - low};
}

static void add_to_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                        const struct bb_pdu *pdu)
{
    struct bb_planned_pucch *planned = bb_plan_append(plan, &plan->lists[BB_PUCCH], sizeof *planned);
    static const struct bb_planned_pucch none;
    const struct bb_planned_pucch *before = plan->lists[BB_PUCCH].count > 1 ? planned - 1 : &none;
    planned->pdu = pdu->pucch;
    planned->slot = before == &none ? bb_cell_slot_in_frame(cell, request->number) : before->slot;
    planned->result_start = before->result_end;
    planned->codes[0] = planned->codes[1] = none.codes[0];
    int words = 1;
    if (pdu->pucch.format >= 2) {
        bb_pucch_codes(&pdu->pucch, planned->codes);
        if (planned->codes[1].bits)
            bb_pucch_multiplex(&pdu->pucch, planned->codes[0].coded_bits, planned->first_counts);
        words = bb_ceil_div(planned->codes[0].bits, 32) + bb_ceil_div(planned->codes[1].bits, 32);
    }
    planned->result_end =
        planned->result_start + (int)(sizeof(struct bb_pucch_reception) + (size_t)words * sizeof(uint32_t));
    bb_pucch_add_work(planned, before, cell, extent(pdu));
}

const struct bb_channel bb_pucch = {
    .name = "pucch",
    .direction = BB_UPLINK,
    .descriptors = &bb_pucch_descriptors,
    .defaults = defaults,
    .check = check,
    .extent = extent,
    .plan = add_to_plan,
    .work = bb_pucch_work,
    .chain = bb_pucch_chain,
    .report = bb_pucch_report,
};
