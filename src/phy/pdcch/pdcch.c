#include "phy/pdcch/pdcch.h"

#include <string.h>

#include "kernels/pdcch/pdcch.h"
#include "phy/control/control.h"

_Static_assert(BB_MAX_PDCCHS * sizeof(struct bb_planned_pdcch) <= BB_PLAN_LIST_BYTES, "a plan has room for them");

static void defaults(struct bb_pdu *pdu, const struct bb_cell *cell)
{
    bb_coreset_defaults(&pdu->pdcch.coreset, cell);
    pdu->pdcch.scrambling_id = cell->pci;
}

static struct bb_extent box_of(const struct bb_cce_map *map)
{
    return (struct bb_extent){bb_coreset_symbols(map), map->prb_start, map->prbs};
}

static struct bb_extent extent(const struct bb_pdu *pdu)
{
    struct bb_cce_map map = bb_cce_map_of(&pdu->pdcch.coreset);
    return box_of(&map);
}

static bool check_values(const struct bb_pdcch *pdcch, struct bb_grant_fault *fault)
{
    const struct bb_allowed ranges[] = {
        {"rnti", pdcch->rnti, 1, UINT16_MAX},
        {"scrambling_id", pdcch->scrambling_id, 0, UINT16_MAX},
        {"scrambling_rnti", pdcch->scrambling_rnti, 0, UINT16_MAX},
    };
    if (!bb_check_allowed(ranges, BB_COUNT(ranges), fault) || !bb_control_check_power(pdcch->power_db, fault))
        return false;
    if (pdcch->level < 1 || pdcch->level > BB_MOST_CCES || pdcch->level & (pdcch->level - 1))
        return bb_refuse(fault, "level", "%d is not 1, 2, 4, 8 or 16", pdcch->level);
    if (pdcch->bits.count < 1 || pdcch->bits.count > BB_DCI_MOST_BITS)
        return bb_refuse(fault, "bits", "has %d, and a DCI has 1 to %d", pdcch->bits.count, BB_DCI_MOST_BITS);
    return pdcch->bits.count + BB_DCI_CRC_BITS <= pdcch->level * BB_CCE_BITS ||
           bb_refuse(fault, "level", "one CCE holds a DCI of at most %d bits, and this has %d; choose a higher level",
                     BB_CCE_BITS - BB_DCI_CRC_BITS, pdcch->bits.count);
}

/* TS 38.213 10.1. */
static bool check_candidate(const struct bb_pdcch *pdcch, const struct bb_cce_map *map, struct bb_grant_fault *fault)
{
    int cces = map->bundles * map->bundle_prbs * map->symbols / BB_CCE_REGS;
    if (pdcch->level > cces)
        return bb_refuse(fault, "level", "is %d, and the CORESET has %d CCE%s", pdcch->level, cces,
                         cces > 1 ? "s" : "");
    if (pdcch->cce < 0 || pdcch->cce > cces - pdcch->level)
        return bb_refuse(fault, "cce", "%d is out of range at level %d, since the CORESET has %d CCE%s", pdcch->cce,
                         pdcch->level, cces, cces > 1 ? "s" : "");
    return !(pdcch->cce & (pdcch->level - 1)) ||
           bb_refuse(fault, "cce", "%d is not a multiple of level %d, so no UE looks there", pdcch->cce, pdcch->level);
}

/* A UE takes all of a REG bundle, or of a run of PRBs, to have the same precoding (TS 38.211 7.3.2.2). */
static bool check_granularity(const struct bb_pdcch *pdcch, const struct bb_cce_map *map, struct bb_grant_fault *fault)
{
    const struct bb_precoding *precoding = &pdcch->precoding;
    if (precoding->count <= 1)
        return true;
    for (int i = 1; pdcch->coreset.granularity == BB_ALL_CONTIGUOUS && i < precoding->count; i++)
        if (precoding->pmis[i] != precoding->pmis[0])
            return bb_refuse(fault, "pmi", "varies, which granularity contiguous does not allow; give one");
    int first_prg = map->prb_start / precoding->prg_prbs;
    for (int each = bb_cce_bundles(map), x = pdcch->cce * each; x < (pdcch->cce + pdcch->level) * each; x++)
        for (int first = bb_bundle_prb(map, x), prb = first + 1; prb < first + map->bundle_prbs; prb++)
            if (precoding->pmis[prb / precoding->prg_prbs - first_prg] !=
                precoding->pmis[first / precoding->prg_prbs - first_prg])
                return bb_refuse(fault, "pmi", "varies within the REG bundle of PRBs %d to %d; choose another prg_prbs",
                                 first, first + map->bundle_prbs - 1);
    return true;
}

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    const struct bb_pdcch *pdcch = &pdu->pdcch;
    if (request->counts[BB_PDCCH] == BB_MAX_PDCCHS)
        return bb_refuse(fault, "channel", "a slot holds at most %d DCIs", BB_MAX_PDCCHS);
    if (!check_values(pdcch, fault) || !bb_coreset_check(&pdcch->coreset, cell, fault))
        return false;
    struct bb_cce_map map = bb_cce_map_of(&pdcch->coreset);
    return check_candidate(pdcch, &map, fault) &&
           bb_control_check_symbols(cell, request->number, bb_coreset_symbols(&map), "coreset.symbol_start", fault) &&
           bb_precoding_check(request, cell, &pdcch->precoding, 1, box_of(&map), fault) &&
           check_granularity(pdcch, &map, fault) && bb_control_check_clear(request, pdu, "cce", fault);
}

/* TS 38.214 5.1.4.1: its REGs, and with `all contiguous` the DM-RS of all of the CORESET's. */
static void reserve(struct bb_reserved *reserved, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    (void)cell;
    const struct bb_pdcch *pdcch = &pdu->pdcch;
    struct bb_cce_map map = bb_cce_map_of(&pdcch->coreset);
    struct bb_cce_span spans[BB_MOST_BUNDLES];
    unsigned symbols = bb_coreset_symbols(&map);
    for (int i = 0, count = bb_cce_spans(&map, pdcch->cce, pdcch->level, spans); i < count; i++)
        bb_reserve(reserved, &(struct bb_reservation){
                                 symbols, spans[i].prb_start, spans[i].prbs, {BB_ALL_SUBCARRIERS, BB_ALL_SUBCARRIERS}});
    if (pdcch->coreset.granularity == BB_ALL_CONTIGUOUS)
        bb_control_reserve(reserved,
                           &(struct bb_re_set){symbols, BB_PDCCH_DMRS_SUBCARRIERS, bb_coreset_prbs(&map, map.groups)});
}

static const struct bb_precoding *precoding(const struct bb_pdu *pdu)
{
    return &pdu->pdcch.precoding;
}

/* The first DCI in a run of PRBs sends all of its DM-RS. */
static uint64_t groups_to_fill(const struct bb_plan *plan, const struct bb_planned_pdcch *own)
{
    uint64_t groups = bb_cce_runs(&own->map, own->cce, own->dci.level);
    for (const struct bb_planned_pdcch *other = bb_plan_pdcchs(plan); other < own; other++)
        if (memcmp(&other->map, &own->map, sizeof own->map) == 0)
            groups &= ~other->pilot_groups;
    return groups;
}

static void add_to_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                        const struct bb_pdu *pdu)
{
    const struct bb_pdcch *pdcch = &pdu->pdcch;
    struct bb_planned_pdcch *own = bb_plan_append(plan, &plan->lists[BB_PDCCH], sizeof *own);
    own->map = bb_cce_map_of(&pdcch->coreset);
    own->control = bb_control_plan(plan, box_of(&own->map), &pdcch->precoding, pdcch->power_db);
    own->cce = pdcch->cce;
    own->dci = bb_dci_make(&bb_tables()->dci, &pdcch->bits, pdcch->rnti, pdcch->level);
    own->wideband = pdcch->coreset.granularity == BB_ALL_CONTIGUOUS;
    own->pilot_groups = own->wideband ? groups_to_fill(plan, own) : 0;
    own->first_pilot_bit = pdcch->coreset.from_mib ? 0 : own->map.prb_start * BB_REG_PILOT_BITS;
    own->c_init = bb_pdcch_c_init(pdcch);
    for (int nth = 0, slot = bb_cell_slot_in_frame(cell, request->number); nth < BB_CORESET_SYMBOLS; nth++)
        own->dmrs_c_init[nth] = bb_coreset_c_init(&pdcch->coreset, slot, own->map.symbol_start + nth);
}

/* Each range codes the whole of a DCI: a few operations for each bit of the CRC, of the code and of the sequences. */
static struct bb_amount cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    enum { PER_BIT = 8, TRANSFORM_STEPS = 9 };
    struct bb_amount sum = {0};
    const struct bb_planned_pdcch *all = bb_plan_pdcchs(plan);
    for (const struct bb_planned_pdcch *own = all; own < all + plan->lists[BB_PDCCH].count; own++) {
        int bits = own->dci.count + BB_DCI_CRC_BITS;
        int filled = own->pilot_groups ? __builtin_popcountll(own->pilot_groups) * BB_CORESET_GROUP_PRBS : 0;
        bb_control_add_cost(&sum, cell, &own->control, range, (float)bb_max(bb_pdcch_prbs(own), filled), 1);
        sum.operations += (float)(PER_BIT * bits + TRANSFORM_STEPS * 16 * bb_dci_words(&own->dci) +
                                  own->dci.level * BB_CCE_BITS + own->map.prbs * own->map.symbols * BB_REG_PILOT_BITS);
        sum.bytes += (float)((int)sizeof *own + 6 * bits);
    }
    return sum;
}

/* It reads nothing of the grid, but must come after whatever zeroes it. */
static const struct bb_stage stages[] = {
    {BB_STAGE_PDCCH, "pdcch", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(GRID), .writes = BB_ON(GRID),
     .cost = cost, .stand_in = BB_STAGE_EQUALIZE},
    {0},
};

static const struct bb_control_list list = {BB_PDCCH, BB_STAGE_PDCCH, sizeof(struct bb_planned_pdcch)};

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    return bb_control_work(&list, cell, plan);
}

static void chain(struct bb_builder *builder)
{
    bb_control_chain(&list, builder);
}

static const struct bb_descriptors descriptors = {stages, NULL};

const struct bb_channel bb_pdcch = {
    .name = "pdcch",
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
