/* The stage that receives a slot's PUCCHs, its costs and its buffer, and how its REs come together on one device. */
#include "kernels/pucch/buffers.h"
#include "phy/ofdm/ofdm.h"
#include "phy/pucch/pucch.h"

enum { RUNS = 2 }; /* of PRBs that are moved between devices: PUCCHs keep to the two edges of a carrier */

static int decoding_operations(struct bb_uci_code code)
{
    if (!bb_uci_is_polar(code))
        return code.bits ? 3 * code.coded_bits + (32 * 8 << bb_max(code.bits - 6, 0)) : 0;
    /* Eight paths of min-sum, of which the frozen nodes spare about half, and a choice among 16 at each bit. */
    struct bb_polar_code polar = bb_uci_polar_code(code);
    return 20 * code.coded_bits + bb_uci_segments(code) * 8 * (2 * polar.size * polar.levels + 32 * polar.info_bits);
}

/* Of one try, counted in products of rows. A DFT of a row, or its part of a Gram matrix, takes 12. */
static int operations_of(const struct bb_cell *cell, const struct bb_planned_pucch *planned)
{
    const struct bb_pucch *pucch = &planned->pdu;
    int hops = bb_pucch_hops(pucch), prbs = pucch->prbs, product = BB_SUBCARRIERS;
    int per_antenna = pucch->format < 2 ? 2 * pucch->symbols + hops * product * (4 + 2 * pucch->format)
                                        : prbs * (4 * pucch->symbols + hops * (product + 6));
    int transforms = pucch->format > 2 ? 2 * pucch->symbols * prbs * (prbs + product + 1) : 0;
    int rows = cell->antennas * per_antenna + transforms + prbs * (8 * pucch->symbols + hops * product * product / 2);
    return BB_MULTIPLY_ADD * BB_SUBCARRIERS * rows + decoding_operations(planned->codes[0]) +
           decoding_operations(planned->codes[1]);
}

void bb_pucch_add_work(struct bb_planned_pucch *planned, const struct bb_planned_pucch *before,
                       const struct bb_cell *cell, struct bb_extent extent)
{
    planned->operations = before->operations + operations_of(cell, planned);
    planned->rows = before->rows + planned->pdu.prbs * planned->pdu.symbols;
    struct bb_tiles own = {bb_span_of(0, cell->antennas), bb_span_of(extent.prb_start, extent.prb_start + extent.prbs),
                           bb_span_of(0, 1), (uint16_t)(extent.symbols | before->box.symbols)};
    own.prbs = before->rows ? bb_span_around(before->box.prbs, own.prbs) : own.prbs;
    planned->box = own;
}

static struct bb_amount cost_of(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range,
                                bool packed)
{
    if (range.count <= 0)
        return (struct bb_amount){0};
    const struct bb_planned_pucch *first = bb_plan_pucchs(plan) + range.first, *last = first + range.count - 1;
    float operations = (float)(last->operations - (range.first ? first[-1].operations : 0));
    int rows = last->rows - (range.first ? first[-1].rows : 0);
    size_t row_bytes = packed ? bb_round_up(bb_cell_prb_bytes(cell), BB_SECTOR) + BB_SECTOR : BB_ROW_BYTES;
    return (struct bb_amount){operations + (packed ? bb_packing_operations(cell, 2 * rows) : 0),
                              (float)rows * (float)cell->antennas * (float)row_bytes +
                                  (float)(range.count * sizeof *first)};
}

static struct bb_amount cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    return cost_of(cell, plan, range, false);
}

static struct bb_amount fused_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    return cost_of(cell, plan, range, true);
}

static int count_of(const struct bb_plan *plan)
{
    return plan->lists[BB_PUCCH].count;
}

static const struct bb_stage stages[] = {
    {BB_STAGE_PUCCH, "pucch", BB_AXIS_LIST, count_of, .reads = BB_ON(GRID), .writes = BB_ON(PUCCH_RESULTS),
     .cost = cost, .stand_in = BB_STAGE_MEASURE},
    {BB_STAGE_UNPACK_PUCCH, "unpack_pucch", BB_AXIS_LIST, count_of, .reads = BB_ON(SAMPLES),
     .writes = BB_ON(PUCCH_RESULTS), .cost = fused_cost, .stand_in = BB_STAGE_MEASURE},
    {0},
};

static size_t results_bytes(const struct bb_cell *cell)
{
    size_t each = sizeof(struct bb_pucch_reception) +
                  BB_PUCCH_PARTS * sizeof(uint32_t) * (size_t)bb_ceil_div(BB_MAX_UCI_BITS, 32);
    return cell->direction == BB_UPLINK ? BB_MAX_PUCCHS * each : 0;
}

static bool visit_results(struct bb_visit *visit)
{
    int count = count_of(visit->plan);
    return bb_offer_bytes(visit, 0, count ? (size_t)bb_plan_pucchs(visit->plan)[count - 1].result_end : 0);
}

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_PUCCH_RESULTS, .residence = BB_HOST_ALWAYS, .bytes = results_bytes, .visit = visit_results},
    {0},
};

const struct bb_descriptors bb_pucch_descriptors = {stages, buffers};

static struct bb_tiles all_tiles(const struct bb_plan *plan)
{
    struct bb_tiles all = bb_plan_pucchs(plan)[count_of(plan) - 1].box;
    all.symbols = bb_symbols_around(all.symbols);
    return all;
}

/* The box round the hops that begin among some PRBs. */
static struct bb_tiles tiles_from(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_span starts)
{
    unsigned symbols = 0;
    int low = cell->prbs, high = 0;
    for (int i = 0; i < count_of(plan); i++) {
        const struct bb_pucch *pucch = &bb_plan_pucchs(plan)[i].pdu;
        for (int hop = 0; hop < bb_pucch_hops(pucch); hop++) {
            int prb = bb_pucch_hop_prb(pucch, hop);
            if (prb < starts.first || prb >= starts.end)
                continue;
            symbols |= bb_pucch_hop_symbols(pucch, hop) << pucch->symbol_start;
            low = bb_min(low, prb);
            high = bb_max(high, prb + pucch->prbs);
        }
    }
    return bb_tiles_of_extent(cell, (struct bb_extent){symbols, low, high - low});
}

struct bb_channel_work bb_pucch_work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    if (plan && !count_of(plan))
        return (struct bb_channel_work){0};
    /* Only a cell with sounding has other fused stages. */
    bool fuses = cell->split == BB_SPLIT_7_2 && (bb_cell_is_sounded(cell) || cell->srs_ports);
    struct bb_channel_work work = {
        .stages = BB_RUNS(PUCCH), .fused_stages = fuses ? BB_RUNS(UNPACK_PUCCH) : 0, .stores = BB_ON(PUCCH_RESULTS)};
    work.tiles = plan ? all_tiles(plan) : work.tiles;
    return work;
}

/* One for each half of the carrier, unless those meet. Either may be empty. */
static void find_runs(const struct bb_job *job, struct bb_tiles runs[RUNS])
{
    int prbs = job->cell->prbs;
    runs[0] = tiles_from(job->cell, job->plan, bb_span_of(0, prbs / 2));
    runs[1] = tiles_from(job->cell, job->plan, bb_span_of(prbs / 2, prbs));
    if (!bb_tiles_empty(runs[1]) && runs[0].prbs.end >= runs[1].prbs.first) {
        runs[0] = bb_tiles_around(runs[0], runs[1]);
        runs[1] = (struct bb_tiles){0};
    }
}

/* A member that keeps no grid first makes that much of it. */
static void send_to_leader(struct bb_builder *builder, int member, struct bb_tiles tiles)
{
    struct bb_party parties[] = {{bb_device_of(builder, member), .has = tiles},
                                 {bb_device_of(builder, builder->leader), .wants = tiles}};
    for (unsigned left = bb_member_fuses(builder, member) ? tiles.symbols : 0; left; left &= ~(unsigned)tiles.symbols) {
        tiles.symbols = (uint16_t)(left & ~(left + (left & -left)));
        bb_build_kernel(builder, member, BB_STAGE_UNPACK, tiles);
    }
    bb_exchange(builder->ledger, builder->fabric, BB_ON(GRID), parties, BB_COUNT(parties), false);
}

/* What other channels have brought is left out, since they may be reading it. */
static void collect_grid(struct bb_builder *builder, int member, struct bb_tiles tiles)
{
    while (!bb_tiles_empty(tiles)) {
        struct bb_tiles lacking =
            bb_ledger_lacking(builder->ledger, bb_device_of(builder, builder->leader), BB_BUFFER_GRID, tiles);
        if (lacking.symbols)
            send_to_leader(builder, member, lacking);
        tiles.prbs.first = lacking.prbs.end;
    }
}

/* A leader that keeps no grid loads the samples that it lacks. */
static void collect(struct bb_builder *builder)
{
    struct bb_tiles runs[RUNS];
    find_runs(builder->job, runs);
    for (int m = 0; m < builder->cut->width; m++)
        for (int run = 0; m != builder->leader && run < RUNS; run++) {
            struct bb_tiles theirs = bb_tiles_common(runs[run], builder->tiles[m][BB_PART_TRANSFORM]);
            if (!bb_member_fuses(builder, builder->leader))
                collect_grid(builder, m, theirs);
            else if (!bb_tiles_empty(theirs))
                bb_ledger_move(builder->ledger, BB_STAGE_LOAD, (struct bb_piece){BB_ON(SAMPLES), theirs}, BB_HOST,
                               bb_device_of(builder, builder->leader));
        }
}

/* The leader receives them all, since a hop may be anywhere. */
void bb_pucch_chain(struct bb_builder *builder)
{
    int leader = builder->leader, device = bb_device_of(builder, leader);
    bool fused = bb_member_fuses(builder, leader);
    if (builder->cut->width > 1)
        collect(builder);
    struct bb_tiles all = all_tiles(builder->job->plan);
    bb_build_kernel(builder, leader, fused ? BB_STAGE_UNPACK_PUCCH : BB_STAGE_PUCCH, all);
    /* They are delivered with the blocks, so a store of their own would only cost an instruction. */
    struct bb_piece results = builder->unstored.buffers ? builder->unstored : (struct bb_piece){0, all};
    results.buffers |= BB_ON(PUCCH_RESULTS);
    bb_ledger_move(builder->ledger, BB_STAGE_STORE, results, device, BB_HOST);
}
