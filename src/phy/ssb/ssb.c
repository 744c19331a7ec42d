#include "phy/ssb/ssb.h"

#include "kernels/ssb/ssb.h"
#include "phy/control/control.h"

static bool check_values(const struct bb_ssb *ssb, struct bb_grant_fault *fault)
{
    if (ssb->l_max != 4 && ssb->l_max != 8 && ssb->l_max != 64)
        return bb_refuse(fault, "l_max", "%d is not 4, 8 or 64", ssb->l_max);
    if (ssb->pss_db != 0 && ssb->pss_db != 3)
        return bb_refuse(fault, "pss_db", "%d is not 0 or 3", ssb->pss_db);
    const struct bb_allowed ranges[] = {
        {"index", ssb->index, 0, ssb->l_max - 1},
        {"k_ssb", ssb->k_ssb, 0, ssb->l_max == 64 ? 15 : 31},
        {"symbol_start", ssb->symbol_start, 0, BB_SYMBOLS - (BB_SSB_SYMBOLS >> ssb->double_spacing)},
    };
    return bb_check_allowed(ranges, BB_COUNT(ranges), fault) && bb_control_check_power(ssb->power_db, fault);
}

static bool check_spacing(const struct bb_ssb *ssb, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    if (!ssb->double_spacing)
        return true;
    if (cell->scs_khz == 30)
        return bb_refuse(fault, "double_spacing", "would be 60 kHz, which no SSB has");
    if (cell->split != BB_SPLIT_8)
        return bb_refuse(fault, "double_spacing", "needs split 8, since no grid of the carrier holds such an SSB");
    if (cell->fft_size % (2 * BB_FFT_STEP))
        return bb_refuse(fault, "double_spacing", "needs an fft_size that is a multiple of %d, and that is %d",
                         2 * BB_FFT_STEP, cell->fft_size);
    return ssb->precoding.count <= 1 || bb_refuse(fault, "pmi", "is a list, and with double_spacing an SSB has one");
}

static bool check_place(const struct bb_ssb *ssb, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    int subcarriers = BB_SSB_SUBCARRIERS << ssb->double_spacing, last_start = cell->prbs * BB_SUBCARRIERS - subcarriers;
    if (last_start < 0)
        return bb_refuse(fault, "channel", "an SSB takes %d PRBs, and the carrier has %d", subcarriers / BB_SUBCARRIERS,
                         cell->prbs);
    return (ssb->subcarrier_start >= 0 && ssb->subcarrier_start <= last_start) ||
           bb_refuse(fault, "subcarrier_start",
                     "%d puts some of the SSB's %d subcarriers outside the carrier (0 to %d)", ssb->subcarrier_start,
                     subcarriers, last_start);
}

/* Off the carrier's PRB grid, it touches one PRB more. */
static struct bb_extent extent(const struct bb_pdu *pdu)
{
    struct bb_ssb_place place = bb_ssb_place_of(&pdu->ssb);
    return (struct bb_extent){place.symbols, place.prb_start, place.prbs};
}

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    const struct bb_ssb *ssb = &pdu->ssb;
    if (!check_values(ssb, fault) || !check_spacing(ssb, cell, fault) || !check_place(ssb, cell, fault) ||
        !bb_control_check_symbols(cell, request->number, extent(pdu).symbols, "symbol_start", fault) ||
        !bb_control_check_clear(request, pdu, "symbol_start", fault))
        return false;
    if (request->counts[BB_SSB] == BB_MAX_SSBS)
        return bb_refuse(fault, "channel", "a slot holds at most %d SSBs", BB_MAX_SSBS);
    return bb_precoding_check(request, cell, &ssb->precoding, 1, extent(pdu), fault);
}

/* PDSCH leaves out the whole of each PRB that it touches (TS 38.214 5.1.4). */
static void reserve(struct bb_reserved *reserved, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    (void)cell;
    struct bb_extent box = extent(pdu);
    struct bb_reservation whole = {box.symbols, box.prb_start, box.prbs, {BB_ALL_SUBCARRIERS, BB_ALL_SUBCARRIERS}};
    bb_reserve(reserved, &whole);
}

static const struct bb_precoding *precoding(const struct bb_pdu *pdu)
{
    return &pdu->ssb.precoding;
}

static void add_to_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                        const struct bb_pdu *pdu)
{
    struct bb_planned_ssb *ssb = bb_plan_append(plan, &plan->lists[BB_SSB], sizeof *ssb);
    int half_frame = 2 * bb_cell_slot_in_frame(cell, request->number) / bb_cell_slots_per_frame(cell);
    ssb->control = bb_control_plan(plan, extent(pdu), precoding(pdu), pdu->ssb.power_db);
    ssb->symbol_start = pdu->ssb.symbol_start;
    ssb->subcarrier_start = pdu->ssb.subcarrier_start;
    ssb->pss_gain = bb_control_amplitude(pdu->ssb.pss_db);
    ssb->double_spacing = pdu->ssb.double_spacing;
    for (int nth = 0; ssb->double_spacing && nth < BB_SSB_SYMBOLS; nth++)
        ssb->phasors[nth] =
            bb_cscale(bb_cexpj((float)bb_ssb_half_phase(cell, request->number, ssb->symbol_start + nth / 2, nth % 2)),
                      sqrtf(2 / (float)cell->fft_size));
    bb_ssb_encode(&pdu->ssb, cell->pci, bb_cell_sfn(cell, request->number), half_frame, &bb_tables()->gold,
                  &bb_tables()->dci, &ssb->bits);
}

static struct bb_amount cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    struct bb_amount sum = {0};
    for (const struct bb_planned_ssb *ssb = bb_plan_ssbs(plan); ssb < bb_plan_ssbs(plan) + plan->lists[BB_SSB].count;
         ssb++)
        bb_control_add_cost(&sum, cell, &ssb->control, range, (float)ssb->control.box.prbs, 1);
    return sum;
}

/* It reads nothing of the grid, but must come after whatever zeroes it. */
static const struct bb_stage stages[] = {
    {BB_STAGE_SSB, "ssb", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(GRID), .writes = BB_ON(GRID), .cost = cost,
     .stand_in = BB_STAGE_UNPACK},
    {0},
};

static const struct bb_control_list list = {BB_SSB, BB_STAGE_SSB, sizeof(struct bb_planned_ssb)};

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    return bb_control_work(&list, cell, plan);
}

static void chain(struct bb_builder *builder)
{
    bb_control_chain(&list, builder);
}

static const struct bb_descriptors descriptors = {stages, NULL};

const struct bb_channel bb_ssb = {
    .name = "ssb",
    .direction = BB_DOWNLINK,
    .descriptors = &descriptors,
    .check = check,
    .reserve = reserve,
    .extent = extent,
    .precoding = precoding,
    .plan = add_to_plan,
    .work = work,
    .chain = chain,
    .report = bb_control_report,
};
