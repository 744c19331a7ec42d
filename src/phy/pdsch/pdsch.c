#include "phy/pdsch/pdsch.h"

#include "phy/beams/beams.h"
#include "phy/ofdm/ofdm.h"
#include "phy/sch/sch.h"

/* One operation an edge, and about two for rate matching. */
static struct bb_amount encode_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    (void)cell;
    return (struct bb_amount){3 * bb_sch_ldpc_edges(plan, range),
                              (float)range.count * (float)(plan->points + plan->bytes) / (float)plan->blocks};
}

static struct bb_amount modulate_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    struct bb_prb_sums sums = bb_prb_sums_of(plan, range);
    int streams = bb_cell_streams(cell);
    float per_layer = 6 + (float)(plan->precodes_users ? BB_MULTIPLY_ADD * streams : 0);
    return (struct bb_amount){
        BB_SUBCARRIERS * (per_layer * sums.layers + 2 * (float)streams * sums.prbs) * (float)range.symbols,
        (float)(range.count * range.symbols) * (float)(BB_SUBCARRIERS * plan->most_layers + BB_ROW_BYTES * streams)};
}

static struct bb_amount precode_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    return bb_sch_product_cost(cell, range, bb_prb_sums_of(plan, range).layers);
}

static struct bb_amount fused_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    struct bb_tile_counts counts = bb_count_tiles(plan, range, true, plan->dmrs_symbols);
    counts.tiles = range.count * range.symbols; /* silence is packed too */
    struct bb_amount amount = bb_sch_fused_cost(cell, counts, (struct bb_amount){BB_MULTIPLY_ADD, 1});
    amount.bytes += (float)(bb_ofdm_reserved_tiles(plan, range) * cell->antennas) * BB_ROW_BYTES;
    return amount;
}

/* A table's entry for each I and Q, and a shift and a sum to pack it. */
static struct bb_amount compression_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    int tiles = range.count * range.symbols, reserved = bb_ofdm_reserved_tiles(plan, range) * cell->antennas;
    float points = (float)(bb_count_tiles(plan, range, true, 0).layer_tiles * BB_SUBCARRIERS);
    return (struct bb_amount){bb_packing_operations(cell, tiles) + 6 * points,
                              (float)(tiles * cell->antennas) * (float)bb_cell_prb_bytes(cell) + points +
                                  (float)reserved * BB_ROW_BYTES};
}

/* Control channels have left their REs in the grid. */
static void narrow_fused(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    if (!bb_cell_is_sounded(cell))
        access->reads &= ~BB_ON(BEAMS);
    if (!plan->reserved.box.symbols)
        access->reads &= ~BB_ON(GRID);
}

static const struct bb_stage stages[] = {
    {BB_STAGE_ENCODE, "encode", BB_AXIS_BLOCKS, .reads = BB_ON(BYTES), .writes = BB_ON(QAM_INDICES),
     .cost = encode_cost, .stand_in = BB_STAGE_DECODE},
    {BB_STAGE_MODULATE, "modulate", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(QAM_INDICES),
     .writes = BB_STREAM_BUFFERS, .narrow = bb_sch_narrow_to_streams, .cost = modulate_cost,
     .stand_in = BB_STAGE_EQUALIZE},
    {BB_STAGE_PRECODE, "precode", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(BEAM_GRID) | BB_ON(BEAMS),
     .writes = BB_ON(GRID), .cost = precode_cost, .stand_in = BB_STAGE_BEAMFORM},
    {BB_STAGE_MODULATE_PRECODE_PACK, "modulate_precode_pack", BB_AXIS_PRBS, .by_symbol = true,
     .reads = BB_ON(QAM_INDICES) | BB_ON(BEAMS) | BB_ON(GRID), .writes = BB_SENT_BUFFERS, .narrow = narrow_fused,
     .cost = fused_cost, .stand_in = BB_STAGE_EQUALIZE},
    {BB_STAGE_MODULATE_COMPRESS, "modulate_compress", BB_AXIS_PRBS, .by_symbol = true,
     .reads = BB_ON(QAM_INDICES) | BB_ON(GRID), .writes = BB_SENT_BUFFERS, .narrow = narrow_fused,
     .cost = compression_cost, .stand_in = BB_STAGE_EQUALIZE},
    {0},
};

static size_t qam_indices_bytes(const struct bb_cell *cell)
{
    return cell->direction == BB_DOWNLINK || cell->sic ? bb_most_points(cell) : 0;
}

/* In the uplink, each device makes its own. */
static bool qam_indices_travel(const struct bb_cell *cell)
{
    return cell->direction == BB_DOWNLINK;
}

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_QAM_INDICES, BB_BY_PRB | BB_BY_SYMBOL | BB_BY_BLOCK, BB_HOST_TASKS, .bytes = qam_indices_bytes,
     .visit = bb_sch_visit_coded, .travels = qam_indices_travel},
    {0},
};

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    struct bb_channel_work work = {0};
    if (plan && !plan->user_count)
        return work;
    bool modulates = cell->compression != BB_COMPRESSION_MODULATION;
    work.stages = BB_RUNS(ENCODE) | (modulates ? BB_RUNS(MODULATE) : 0);
    work.loads = BB_ON(BYTES);
    if (bb_cell_is_sounded(cell)) {
        work.stages |= BB_RUNS(RZF_WEIGHTS) | BB_RUNS(PRECODE);
        work.copies = BB_ON(SRS_CHANNEL);
    }
    if (cell->split == BB_SPLIT_7_2 && modulates)
        work.fused_stages = (work.stages & ~BB_RUNS(MODULATE) & ~BB_RUNS(PRECODE)) | BB_RUNS(MODULATE_PRECODE_PACK);
    work.fuses_only_on_cpu = !bb_cell_is_sounded(cell);
    work.tiles = plan ? bb_tiles_of_grants(cell, plan) : work.tiles;
    bb_beams_add_work(&work, cell, plan);
    return work;
}

static void load_and_encode(struct bb_builder *builder, int m)
{
    struct bb_piece bytes = {BB_ON(BYTES), builder->tiles[m][BB_PART_CODING]};
    if (bb_tiles_empty(bytes.tiles))
        return;
    /* A transport block's last code block needs all of it, for the CRC. */
    const struct bb_user *first = bb_plan_user_of_block(builder->job->plan, bytes.tiles.blocks.first);
    if (first->first_block + first->transport.blocks <= bytes.tiles.blocks.end)
        bytes.tiles.blocks.first = (int16_t)first->first_block;
    bb_ledger_move(builder->ledger, BB_STAGE_LOAD, bytes, BB_HOST, bb_device_of(builder, m));
    bb_build_by_block(builder, m, BB_STAGE_ENCODE);
}

/* It writes all of the member's spatial tiles, with zeros where no user is. */
static void modulate_and_precode(struct bb_builder *builder, int m)
{
    struct bb_tiles pieces[BB_MAX_PRB_PIECES];
    bool precodes = bb_cell_is_sounded(builder->job->cell);
    int count =
        bb_build_prb_pieces(builder, m, precodes ? BB_STAGE_PRECODE : BB_STAGE_MODULATE, BB_PART_SPATIAL, pieces);
    for (int i = 0; i < count; i++) {
        bb_build_kernel(builder, m, BB_STAGE_MODULATE, pieces[i]);
        if (precodes)
            bb_build_kernel(builder, m, BB_STAGE_PRECODE, pieces[i]);
    }
}

/* A member that fuses is left with its QAM_INDICES and BEAMS, for the job's fused_transform. */
static void chain(struct bb_builder *builder)
{
    for (int m = 0; m < builder->cut->width; m++)
        load_and_encode(builder, m);
    if (builder->job->stages & BB_RUNS(RZF_WEIGHTS))
        bb_build_cached(builder);
    bb_build_exchange(builder, BB_ON(QAM_INDICES), BB_PART_CODING, BB_PART_SPATIAL);
    for (int m = 0; m < builder->cut->width; m++)
        if (!bb_member_fuses(builder, m) && builder->job->stages & BB_RUNS(MODULATE))
            modulate_and_precode(builder, m);
}

/* A block is sent if it had weights or a static beam, and the samples were ready in time. */
static void report(struct bb_results *results)
{
    const struct bb_plan *plan = results->host[BB_BUFFER_PLAN];
    bb_sch_open_blocks(results);
    for (int user = 0; user < results->block_count; user++) {
        struct bb_block *block = &results->blocks[user];
        bool has_beam = results->cell->array ? !plan->users[user].is_silent : block->freshness == BB_SOUNDING_FRESH;
        block->crc_ok = has_beam && block->outcome == BB_ON_TIME;
        block->payload = block->crc_ok ? bb_block_payload(results->host, &plan->users[user]) : NULL;
        results->transmits |= block->crc_ok;
    }
}

static const struct bb_precoding *precoding(const struct bb_pdu *pdu)
{
    return &pdu->grant.precoding;
}

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    const struct bb_load before = request->load;
    if (!bb_sch_check(request, cell, pdu, fault))
        return false;
    if (!pdu->grant.precoding.count ||
        bb_precoding_check(request, cell, precoding(pdu), pdu->grant.dmrs.layers, bb_sch_extent(pdu), fault))
        return true;
    request->load = before;
    return false;
}

static void add_to_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                        const struct bb_pdu *pdu)
{
    bb_sch_plan(plan, cell, request, pdu);
    if (!pdu->grant.precoding.count)
        return;
    struct bb_user *user = &plan->users[plan->grant_count - 1];
    user->precoding = bb_plan_precoding(plan, precoding(pdu), bb_sch_extent(pdu).prb_start);
    plan->precodes_users |= user->precoding.prg_prbs != 0;
}

static const struct bb_descriptors descriptors = {stages, buffers};

const struct bb_channel bb_pdsch = {
    .name = "pdsch",
    .direction = BB_DOWNLINK,
    .descriptors = &descriptors,
    .check = check,
    .fits_round = bb_sch_fits_round,
    .extent = bb_sch_extent,
    .precoding = precoding,
    .plan = add_to_plan,
    .work = work,
    .chain = chain,
    .report = report,
};
