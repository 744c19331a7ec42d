/* The stages and buffers of a pass, and its instructions:
 *
 *     [unpack, beamform]   once, where the first pass has left no grid of the beams
 *     reencode             the code blocks that have just passed, to QAM indices
 *     [reprecode]          with transform precoding, from those to subcarriers
 *     cancel               the channel again, and LLRs for those that have failed
 *     [deprecode], [uci]   as in the first pass
 *     redecode             into buffers of its own, since the slot may be delivered while it still runs
 *
 * Each device works on the PRBs that it has estimated, and decodes the code blocks whose soft bits it has. */
#include "kernels/sic/reprecode.h"
#include "phy/pusch/pusch.h"
#include "phy/sch/sch.h"
#include "phy/sic/sic.h"

static float edges_in_state(const struct bb_plan *plan, struct bb_range range, enum bb_sic_state state, float *share)
{
    float edges = 0;
    int count = 0;
    for (int block = range.first, last = range.first + range.count, end; block < last; block = end + 1) {
        for (end = block; end < last && bb_sic_of(plan)->states[end] == state;)
            end++;
        edges += end > block ? bb_sch_ldpc_edges(plan, (struct bb_range){.first = block, .count = end - block}) : 0;
        count += end - block;
    }
    *share = (float)bb_max(count, 1) / (float)plan->blocks;
    return edges + 1;
}

static struct bb_amount reencode_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    (void)cell;
    float share, edges = edges_in_state(plan, range, BB_SIC_FRESH, &share);
    return (struct bb_amount){edges, share * (float)(plan->bytes + plan->points)};
}

static struct bb_amount reprecode_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range users)
{
    (void)cell;
    struct bb_amount sum = {1, 1};
    for (int u = users.first; u < users.first + users.count; u++) {
        float size = (float)(plan->users[u].grant.prbs * BB_SUBCARRIERS);
        float samples = size * (float)bb_popcount(bb_reprecoded_symbols(plan, u));
        sum.operations += samples * (5 * log2f(size) + 2 * BB_MULTIPLY_ADD);
        sum.bytes += samples * (1 + sizeof(struct bb_complex));
    }
    return sum;
}

/* As `decode`, and a block that needs it takes most of its iterations. */
static struct bb_amount redecode_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    float share, edges = edges_in_state(plan, range, BB_SIC_WANTED, &share);
    return (struct bb_amount){edges * 12 * (float)((BB_SIC_ITERATION_FACTOR - 1) * cell->max_iterations),
                              share * (float)(plan->llrs + plan->bytes)};
}

/* In each round, every layer is subtracted from every stream, and the unknown ones are filtered and solved for. Between
 * rounds each is correlated with each. There are usually two. */
static struct bb_amount cancel_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    const struct bb_sic *sic = bb_sic_of(plan);
    struct bb_amount sum = {1, 1};
    for (const struct bb_region *region = plan->regions; region < plan->regions + plan->region_count; region++) {
        float prbs = (float)bb_range_within(range, region->prb_start, region->prbs).count, layers = region->layers;
        if (prbs <= 0 || !bb_sic_wanted_symbols(sic, region))
            continue;
        float streams = bb_plan_is_tracked(cell, plan) ? layers : (float)bb_cell_streams(cell), products = 0, rows = 0;
        BB_EACH_BIT (symbol, region->symbols) {
            float unknown = 0;
            for (int layer = 0; layer < region->layers; layer++)
                unknown += (float)(sic->users[region->user[layer]].unknown_symbols >> symbol & 1);
            float detection = 1.5f * (layers + unknown) * streams + unknown * (unknown * (unknown / 2 + 3) + 16) + 8;
            products += 2 * detection + 2 * layers * (streams + 2);
            products += bb_plan_is_tracked(cell, plan) ? streams * streams / 2 : streams;
            rows += streams + layers;
        }
        sum.operations += prbs * products * BB_MULTIPLY_ADD * BB_SUBCARRIERS;
        sum.bytes += prbs * (rows + layers * streams) * BB_ROW_BYTES;
    }
    return sum;
}

static const struct bb_stage stages[] = {
    {BB_STAGE_REENCODE, "reencode", BB_AXIS_BLOCKS, .reads = BB_ON(BYTES), .writes = BB_ON(QAM_INDICES),
     .cost = reencode_cost, .stand_in = BB_STAGE_DECODE},
    {BB_STAGE_REPRECODE, "reprecode", BB_AXIS_LIST, bb_pusch_count_users, .reads = BB_ON(QAM_INDICES),
     .writes = BB_ON(POINTS), .cost = reprecode_cost, .stand_in = BB_STAGE_FFT},
    {BB_STAGE_CANCEL, "cancel", BB_AXIS_PRBS,
     .reads = BB_STREAM_BUFFERS | BB_ON(QAM_INDICES) | BB_ON(ANTENNA_WEIGHTS) | BB_ON(DMRS_STATS) | BB_ON(CHANNEL) |
              BB_ON(INTERFERENCE) | BB_ON(WEIGHTS) | BB_ON(BEAMS) | BB_ON(TRACKS) | BB_ON(SINR) | BB_ON(POINTS),
     .writes = BB_ON(LLRS) | BB_ON(POINTS), .narrow = bb_sch_narrow_to_streams, .cost = cancel_cost,
     .stand_in = BB_STAGE_WEIGHTS},
    {BB_STAGE_REDECODE, "redecode", BB_AXIS_BLOCKS, .reads = BB_ON(LLRS) | BB_ON(SOFT) | BB_ON(KEPT_LLRS),
     .writes = BB_ON(SIC_STATUS) | BB_ON(SIC_BYTES), .cost = redecode_cost, .stand_in = BB_STAGE_DECODE},
    {0},
};

static size_t statuses_bytes(const struct bb_cell *cell)
{
    return bb_cell_cancels(cell) ? bb_pusch_statuses_bytes(cell) : 0;
}

static size_t block_bytes(const struct bb_cell *cell)
{
    return bb_cell_cancels(cell) ? bb_most_block_bytes(cell) : 0;
}

static size_t kept_llrs_bytes(const struct bb_cell *cell)
{
    return bb_cell_cancels(cell) && cell->harq_blocks ? bb_pusch_llrs_bytes(cell) : 0;
}

static bool never(const struct bb_cell *cell)
{
    (void)cell;
    return false;
}

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_SIC_STATUS, BB_BY_BLOCK, BB_HOST_ALWAYS, .bytes = statuses_bytes, .visit = bb_pusch_visit_statuses},
    {BB_BUFFER_SIC_BYTES, BB_BY_BLOCK, BB_HOST_ALWAYS, .bytes = block_bytes, .visit = bb_sch_visit_bytes},
    {BB_BUFFER_KEPT_LLRS, 0, BB_HOST_SPREAD, .bytes = kept_llrs_bytes, .travels = never},
    {0},
};

const struct bb_descriptors bb_sic_descriptors = {stages, buffers};

bb_stage_set bb_sic_kernels(const struct bb_cell *cell)
{
    bb_stage_set all = BB_RUNS(REENCODE) | BB_RUNS(CANCEL) | BB_RUNS(REDECODE);
    return bb_cell_cancels(cell) ? all | (bb_cell_is_sounded(cell) ? 0 : BB_RUNS(REPRECODE)) : 0;
}

/* The least span of some code blocks that holds all of them that are in a state. */
static struct bb_span blocks_in_state(const struct bb_sic *sic, struct bb_span all, enum bb_sic_state state)
{
    while (all.first < all.end && sic->states[all.first] != state)
        all.first++;
    while (all.first < all.end && sic->states[all.end - 1] != state)
        all.end--;
    return all;
}

/* A GPU's `deprecode` works in the beams' grid, and one that fuses has made only that of the DM-RS. */
static void restore_streams(struct bb_builder *builder)
{
    const struct bb_job *job = builder->job;
    for (int m = 0; bb_cell_is_sounded(job->cell) && m < builder->cut->width; m++) {
        struct bb_tiles tiles = builder->tiles[m][BB_PART_SPATIAL];
        if (bb_member_fuses(builder, m))
            bb_build_kernel(builder, m, job->transform, tiles);
        if (bb_member_fuses(builder, m) || job->plan->low_papr_symbols)
            bb_build_kernel(builder, m, BB_STAGE_BEAMFORM, tiles);
    }
    if (builder->cut->scheme == BB_SCHEME_SYMBOL)
        bb_build_exchange(builder, bb_cell_beams(job->cell) ? BB_ON(BEAM_GRID) : BB_ON(GRID), BB_PART_SPATIAL,
                          BB_PART_WEIGHTS);
}

/* Those that only some grants need. */
static bb_stage_set rare_stages(const struct bb_plan *plan)
{
    bb_stage_set rare = 0;
    for (int u = 0; u < plan->user_count; u++) {
        rare |= bb_reprecoded_symbols(plan, u) ? BB_RUNS(REPRECODE) : 0;
        rare |= bb_is_deprecoded(plan, u) ? BB_RUNS(DEPRECODE) : 0;
        rare |= bb_sic_of(plan)->users[u].wanted_symbols && bb_grant_has_uci(&plan->users[u].grant) ? BB_RUNS(UCI) : 0;
    }
    return rare;
}

static void cancel(struct bb_builder *builder, int m)
{
    const struct bb_job *job = builder->job;
    const struct bb_sic *sic = bb_sic_of(job->plan);
    struct bb_piece fresh = {BB_ON(BYTES), job->granted};
    fresh.tiles.blocks = blocks_in_state(sic, job->granted.blocks, BB_SIC_FRESH);
    if (!bb_tiles_empty(fresh.tiles) && (sic->pass > 0 || builder->cut->width > 1))
        bb_ledger_move(builder->ledger, BB_STAGE_COPY, fresh, BB_HOST, bb_device_of(builder, m));
    bb_build_kernel(builder, m, BB_STAGE_REENCODE, fresh.tiles);
    if (rare_stages(job->plan) & BB_RUNS(REPRECODE))
        bb_build_kernel(builder, m, BB_STAGE_REPRECODE, job->granted);
    bb_build_kernel(builder, m, BB_STAGE_CANCEL, builder->tiles[m][BB_PART_SPATIAL]);
}

void bb_sic_chain(struct bb_builder *builder)
{
    const struct bb_sic *sic = bb_sic_of(builder->job->plan);
    if (sic->pass == 0)
        restore_streams(builder);
    for (int m = 0; m < builder->cut->width; m++) {
        struct bb_tiles *own = builder->tiles[m];
        own[BB_PART_SPATIAL] = own[BB_PART_WEIGHTS];
        own[BB_PART_CODING].blocks = blocks_in_state(sic, own[BB_PART_CODING].blocks, BB_SIC_WANTED);
        if (!bb_tiles_empty(own[BB_PART_SPATIAL]))
            cancel(builder, m);
    }
    bb_pusch_finish_llrs(builder, rare_stages(builder->job->plan) & ~BB_RUNS(REPRECODE));
    for (int m = 0; m < builder->cut->width; m++) {
        struct bb_piece results = {BB_ON(SIC_STATUS) | BB_ON(SIC_BYTES), builder->tiles[m][BB_PART_CODING]};
        if (bb_tiles_empty(results.tiles))
            continue;
        bb_build_kernel(builder, m, BB_STAGE_REDECODE, results.tiles);
        bb_ledger_move(builder->ledger, BB_STAGE_STORE, results, bb_device_of(builder, m), BB_HOST);
    }
}
