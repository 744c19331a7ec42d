#include "phy/ssb/ssb.h"

#include <stdlib.h>

#include "kernels/ssb/ssb.h"

static bool check_values(const struct bb_ssb *ssb, struct bb_grant_fault *fault)
{
    if (ssb->l_max != 4 && ssb->l_max != 8 && ssb->l_max != 64)
        return bb_refuse(fault, "l_max", "%d is not 4, 8 or 64", ssb->l_max);
    const struct bb_allowed ranges[] = {
        {"index", ssb->index, 0, ssb->l_max - 1},
        {"k_ssb", ssb->k_ssb, 0, ssb->l_max == 64 ? 15 : 31},
        {"symbol_start", ssb->symbol_start, 0, BB_SYMBOLS - BB_SSB_SYMBOLS},
    };
    return bb_check_allowed(ranges, BB_COUNT(ranges), fault);
}

static bool check_place(const struct bb_ssb *ssb, const struct bb_cell *cell, int64_t number,
                        struct bb_grant_fault *fault)
{
    int last_start = cell->prbs * BB_SUBCARRIERS - BB_SSB_SUBCARRIERS;
    int symbols = bb_popcount(bb_cell_symbols(cell, number));
    if (last_start < 0)
        return bb_refuse(fault, "channel", "an SSB takes %d PRBs, and the carrier has %d",
                         BB_SSB_SUBCARRIERS / BB_SUBCARRIERS, cell->prbs);
    if (ssb->subcarrier_start < 0 || ssb->subcarrier_start > last_start)
        return bb_refuse(fault, "subcarrier_start",
                         "%d puts some of the SSB's %d subcarriers outside the carrier (0 to %d)",
                         ssb->subcarrier_start, BB_SSB_SUBCARRIERS, last_start);
    if (!symbols)
        return bb_refuse(fault, "slot", "sfn %d slot %d has no downlink in tdd_pattern %s", bb_cell_sfn(cell, number),
                         bb_cell_slot_in_frame(cell, number), cell->tdd_pattern);
    return ssb->symbol_start + BB_SSB_SYMBOLS <= symbols ||
           bb_refuse(fault, "symbol_start",
                     "%d symbols from symbol %d end after the downlink of this S slot (symbols 0 to %d)",
                     BB_SSB_SYMBOLS, ssb->symbol_start, symbols - 1);
}

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    const struct bb_ssb *ssb = &pdu->ssb;
    if (!check_values(ssb, fault) || !check_place(ssb, cell, request->number, fault))
        return false;
    BB_EACH_PDU (other, request, BB_SSB)
        if (abs(other->ssb.symbol_start - ssb->symbol_start) < BB_SSB_SYMBOLS &&
            abs(other->ssb.subcarrier_start - ssb->subcarrier_start) < BB_SSB_SUBCARRIERS)
            return bb_refuse(fault, "symbol_start",
                             "the SSB overlaps that of index %d, from symbol %d and subcarrier %d", other->ssb.index,
                             other->ssb.symbol_start, other->ssb.subcarrier_start);
    return request->counts[BB_SSB] < BB_MAX_SSBS ||
           bb_refuse(fault, "channel", "a slot holds at most %d SSBs", BB_MAX_SSBS);
}

/* Off the carrier's PRB grid, it touches 21 PRBs. */
static struct bb_extent extent_at(int symbol_start, int subcarrier_start)
{
    int first = subcarrier_start / BB_SUBCARRIERS;
    return (struct bb_extent){bb_symbols_in(symbol_start, symbol_start + BB_SSB_SYMBOLS), first,
                              bb_ceil_div(subcarrier_start + BB_SSB_SUBCARRIERS, BB_SUBCARRIERS) - first};
}

static struct bb_extent extent(const struct bb_pdu *pdu)
{
    return extent_at(pdu->ssb.symbol_start, pdu->ssb.subcarrier_start);
}

/* PDSCH leaves out the whole of each PRB that it touches (TS 38.214 5.1.4). */
static void reserve(struct bb_reserved *reserved, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    (void)cell;
    struct bb_extent box = extent(pdu);
    struct bb_reservation whole = {box.symbols, box.prb_start, box.prbs, {BB_ALL_SUBCARRIERS, BB_ALL_SUBCARRIERS}};
    bb_reserve(reserved, &whole);
}

static void add_to_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                        const struct bb_pdu *pdu)
{
    struct bb_planned_ssb *ssb = bb_plan_append(plan, &plan->lists[BB_SSB], sizeof *ssb);
    int half_frame = 2 * bb_cell_slot_in_frame(cell, request->number) / bb_cell_slots_per_frame(cell);
    ssb->symbol_start = pdu->ssb.symbol_start;
    ssb->subcarrier_start = pdu->ssb.subcarrier_start;
    bb_ssb_encode(&pdu->ssb, cell->pci, bb_cell_sfn(cell, request->number), half_frame, &bb_tables()->gold, &ssb->bits);
}

static struct bb_amount cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    (void)cell;
    float tiles = (float)(range.count * range.symbols);
    return (struct bb_amount){tiles * BB_SUBCARRIERS * (float)(6 + plan->lists[BB_SSB].count), tiles * BB_ROW_BYTES};
}

/* It reads nothing of the grid, but must come after whatever zeroes it. */
static const struct bb_stage stages[] = {
    {BB_STAGE_SSB, "ssb", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(GRID), .writes = BB_ON(GRID), .cost = cost,
     .stand_in = BB_STAGE_UNPACK},
    {0},
};

/* The box round all of the slot's. */
static struct bb_tiles tiles_of(const struct bb_cell *cell, const struct bb_plan *plan)
{
    struct bb_tiles tiles = {0};
    for (const struct bb_planned_ssb *ssb = bb_plan_ssbs(plan); ssb < bb_plan_ssbs(plan) + plan->lists[BB_SSB].count;
         ssb++)
        tiles = bb_tiles_around(tiles, bb_tiles_of_extent(cell, extent_at(ssb->symbol_start, ssb->subcarrier_start)));
    return tiles;
}

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    struct bb_channel_work work = {0};
    if (!plan || plan->lists[BB_SSB].count)
        work.stages = work.fused_stages = BB_RUNS(SSB);
    work.tiles = plan ? tiles_of(cell, plan) : work.tiles;
    return work;
}

/* Each member writes what falls on the part of the grid that it makes. */
static void chain(struct bb_builder *builder)
{
    struct bb_tiles all = tiles_of(builder->job->cell, builder->job->plan);
    for (int m = 0; m < builder->cut->width; m++)
        bb_build_kernel(builder, m, BB_STAGE_SSB, bb_tiles_common(all, builder->tiles[m][BB_PART_SPATIAL]));
}

static void report(struct bb_results *results)
{
    results->transmits |= results->common.outcome == BB_ON_TIME;
}

static const struct bb_descriptors descriptors = {stages, NULL};

const struct bb_channel bb_ssb = {
    .name = "ssb",
    .direction = BB_DOWNLINK,
    .descriptors = &descriptors,
    .check = check,
    .reserve = reserve,
    .extent = extent,
    .plan = add_to_plan,
    .work = work,
    .chain = chain,
    .report = report,
};
