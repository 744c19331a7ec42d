#include "phy/csi_rs/csi_rs.h"

#include "kernels/csi_rs/csi_rs.h"
#include "phy/control/control.h"

static void defaults(struct bb_pdu *pdu, const struct bb_cell *cell)
{
    pdu->csi_rs.prbs = cell->prbs;
    pdu->csi_rs.scrambling_id = cell->pci;
}

static struct bb_extent extent(const struct bb_pdu *pdu)
{
    return (struct bb_extent){bb_csi_rs_pattern_of(&pdu->csi_rs).symbols, pdu->csi_rs.prb_start, pdu->csi_rs.prbs};
}

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    const struct bb_csi_rs *csi_rs = &pdu->csi_rs;
    if (request->counts[BB_CSI_RS] == BB_MAX_CSI_RS)
        return bb_refuse(fault, "channel", "a slot holds at most %d CSI-RS", BB_MAX_CSI_RS);
    if (!bb_csi_rs_check(csi_rs, cell, fault) || !bb_control_check_power(csi_rs->power_db, fault))
        return false;
    struct bb_csi_rs_pattern pattern = bb_csi_rs_pattern_of(csi_rs);
    bool is_second_last = pattern.order[BB_CSI_RS_MOST_SYMBOLS - 1] > csi_rs->symbol + pattern.cdm_symbols - 1;
    if (!bb_control_check_symbols(cell, request->number, pattern.symbols, is_second_last ? "second_symbol" : "symbol",
                                  fault))
        return false;
    return csi_rs->zero_power ||
           (bb_precoding_check(request, cell, &csi_rs->precoding, pattern.ports, extent(pdu), fault) &&
            bb_control_check_clear(request, pdu, "symbol", fault));
}

/* TS 38.214 5.1.4.2, and TS 38.211 7.3.1.5. */
static void reserve(struct bb_reserved *reserved, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    (void)cell;
    struct bb_csi_rs_pattern pattern = bb_csi_rs_pattern_of(&pdu->csi_rs);
    struct bb_reservation res = {pattern.symbols, pdu->csi_rs.prb_start, pdu->csi_rs.prbs, {0}};
    for (int odd = 0; odd < 2; odd++)
        res.subcarriers[odd] = bb_csi_rs_has_prb(&pattern, odd) ? pattern.subcarriers : 0;
    bb_reserve(reserved, &res);
}

static const struct bb_precoding *precoding(const struct bb_pdu *pdu)
{
    static const struct bb_precoding none;
    return pdu->csi_rs.zero_power ? &none : &pdu->csi_rs.precoding;
}

static void add_to_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                        const struct bb_pdu *pdu)
{
    const struct bb_csi_rs *csi_rs = &pdu->csi_rs;
    if (csi_rs->zero_power)
        return;
    struct bb_planned_csi_rs *own = bb_plan_append(plan, &plan->lists[BB_CSI_RS], sizeof *own);
    own->control = bb_control_plan(plan, extent(pdu), &csi_rs->precoding, csi_rs->power_db);
    own->pattern = bb_csi_rs_pattern_of(csi_rs);
    for (int nth = 0, slot = bb_cell_slot_in_frame(cell, request->number); nth < BB_CSI_RS_MOST_SYMBOLS; nth++)
        own->c_init[nth] = bb_csi_rs_c_init(csi_rs->scrambling_id, slot, own->pattern.order[nth]);
}

/* Without a matrix, a row is written for each port of its symbol. */
static struct bb_amount cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    struct bb_amount sum = {0};
    const struct bb_planned_csi_rs *all = bb_plan_csi_rs(plan);
    for (const struct bb_planned_csi_rs *own = all; own < all + plan->lists[BB_CSI_RS].count; own++) {
        const struct bb_csi_rs_pattern *pattern = &own->pattern;
        int ports = own->control.precoding.prg_prbs
                        ? bb_csi_rs_group_ports(pattern)
                        : pattern->ports * pattern->cdm_symbols / bb_popcount(pattern->symbols);
        float prbs = (float)own->control.box.prbs / (pattern->density >= BB_DENSITY_EVEN ? 2.0f : 1.0f);
        bb_control_add_cost(&sum, cell, &own->control, range, prbs, ports);
    }
    return sum;
}

/* It reads nothing of the grid, but must come after whatever zeroes it. */
static const struct bb_stage stages[] = {
    {BB_STAGE_CSI_RS, "csi_rs", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(GRID), .writes = BB_ON(GRID),
     .cost = cost, .stand_in = BB_STAGE_EQUALIZE},
    {0},
};

static const struct bb_control_list list = {BB_CSI_RS, BB_STAGE_CSI_RS, sizeof(struct bb_planned_csi_rs)};

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    return bb_control_work(&list, cell, plan);
}

static void chain(struct bb_builder *builder)
{
    bb_control_chain(&list, builder);
}

static const struct bb_descriptors descriptors = {stages, NULL};

const struct bb_channel bb_csi_rs = {
    .name = "csi_rs",
    .direction = BB_DOWNLINK,
    .descriptors = &descriptors,
    .defaults = defaults,
    .check = check,
    .reserve = reserve,
    .extent = extent,
    .precoding = precoding,
    .plan = add_to_plan,
    .work = work,
    .chain = chain,
    .report = bb_control_report,
};
