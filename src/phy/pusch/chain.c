/* The order of the PUSCH receiver's stages, and where their data changes hands in a slot that is spread over devices.
 * The stage NAME is in kernels/pusch/cpu/NAME.c and kernels/pusch/cuda/NAME.cu. With weights from DM-RS:
 *
 *     [convert_dmrs]                    for a UE with transform precoding: from low-PAPR pilots to the usual ones
 *     antenna_noise, measure            each antenna's noise; each UE's noise, delay, spread and frequency offset
 *     [dmrs_beam_weights, beamform]     from antennas to fewer beams
 *     estimate                          the channel estimate
 *     [irc_covariance], weights         interferers; the equaliser's weights
 *     equalize                          to LLRs
 *     [data_cfo, demap]                 for a UE with one DM-RS occasion: its offset from the data, and then its LLRs
 *     [deprecode]                       for a UE with transform precoding: the inverse DFT, and then its LLRs
 *     [uci]                             HARQ-ACK and CSI, which it takes out of the LLRs
 *     decode                            rate recovery, LDPC and CRCs
 *
 * With weights from SRS: rzf_weights, beamform, track, [data_cfo], demap, [deprecode], [uci], decode. A GPU with split
 * 7.2 fuses `beamform` and `demap` with the unpacking. rzf_weights is in kernels/srs. With category B the radio has
 * done the first two, and a slot takes either way: see bb_plan_is_tracked.
 *
 * Blocks that fail may get further passes: see phy/sic.
 *
 * Start reading at bb_pusch_chain. A member is one of the devices that share the slot, and the leader is the member
 * that does what needs all PRBs at once; see instr/builder.h. */
#include "kernels/pusch/deprecode.h"
#include "phy/pusch/pusch.h"

static bb_buffer_set results_of(const struct bb_cell *cell, const struct bb_plan *plan, bool dump)
{
    bb_buffer_set by_dmrs = BB_ON(SINR) | (dump ? BB_DUMP_BUFFERS : 0);
    return BB_ON(BLOCK_STATUS) | BB_ON(BYTES) | BB_ON(TRACKS) | (plan && bb_plan_is_tracked(cell, plan) ? 0 : by_dmrs) |
           (plan && plan->has_uci ? BB_ON(UCI) : 0);
}

/* It works on what the transform has just made, so it is cut along the same axis. */
static bb_stage_id conversion_of(const struct bb_cell *cell)
{
    return cell->split == BB_SPLIT_8 ? BB_STAGE_CONVERT_ANTENNA_DMRS : BB_STAGE_CONVERT_DMRS;
}

/* Those that follow the demapping. */
static bb_stage_set last_stages(const struct bb_plan *plan)
{
    return (!plan || plan->low_papr_symbols ? BB_RUNS(DEPRECODE) : 0) | (!plan || plan->has_uci ? BB_RUNS(UCI) : 0) |
           (!plan || plan->blocks ? BB_RUNS(DECODE) : 0);
}

struct bb_channel_work bb_pusch_work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    struct bb_channel_work work = {0};
    if (plan && !plan->user_count)
        return work;
    if (bb_cell_is_sounded(cell)) {
        work.copies = BB_ON(SRS_CHANNEL);
        work.stages = BB_RUNS(RZF_WEIGHTS) | BB_RUNS(TRACK) | last_stages(plan);
        /* `data_cfo` needs the beams' grid. */
        if (cell->split == BB_SPLIT_7_2 && !(plan && plan->needs_data_cfo))
            work.fused_stages = work.stages | BB_RUNS(UNPACK_BEAMFORM_DMRS) | BB_RUNS(UNPACK_BEAMFORM_DEMAP);
        work.stages |= BB_RUNS(BEAMFORM) | BB_RUNS(DEMAP);
    } else if (plan && plan->is_tracked) {
        work.stages = BB_RUNS(TRACK) | BB_RUNS(DEMAP) | last_stages(plan);
    } else {
        work.stages = BB_RUNS(ANTENNA_NOISE) | BB_RUNS(MEASURE) | BB_RUNS(ESTIMATE) | BB_RUNS(WEIGHTS) |
                      BB_RUNS(EQUALIZE) | last_stages(plan);
        work.stages |= !plan || plan->low_papr_symbols ? BB_BIT(conversion_of(cell)) : 0;
        work.stages |= !plan && bb_cell_uses_soundings(cell) ? BB_RUNS(TRACK) : 0;
        work.stages |= cell->beams ? BB_RUNS(DMRS_BEAM_WEIGHTS) | BB_RUNS(BEAMFORM) : 0;
        work.stages |= bb_cell_rejects_interference(cell) ? BB_RUNS(IRC_COVARIANCE) : 0;
    }
    work.stages |= !plan || plan->needs_data_cfo ? BB_RUNS(DATA_CFO) | BB_RUNS(DEMAP) : 0;
    work.stores = results_of(cell, plan, false);
    work.tiles = plan ? bb_tiles_of_grants(cell, plan) : work.tiles;
    return work;
}

static void on_leader(struct bb_builder *builder, bb_stage_id stage)
{
    bb_build_kernel(builder, builder->leader, stage, builder->job->granted);
}

/* A stage on every member's spatial tiles; or on those that fuse, another. */
static void everywhere(struct bb_builder *builder, bb_stage_id plain, bb_stage_id fused)
{
    for (int m = 0; m < builder->cut->width; m++) {
        bb_stage_id stage = bb_member_fuses(builder, m) ? fused : plain;
        if (stage != BB_STAGE_UNPACK_BEAMFORM_DMRS ||
            builder->tiles[m][BB_PART_SPATIAL].symbols & builder->job->plan->dmrs_symbols)
            bb_build_by_prb(builder, m, stage, BB_PART_SPATIAL);
    }
}

/* The DM-RS symbols go first: to the leader, which measures, and to the members that estimate. The filter has a halo,
 * and so has the cancelling of inter-carrier interference. */
static void exchange_grid(struct bb_builder *builder, bool dmrs)
{
    const struct bb_job *job = builder->job;
    struct bb_party parties[BB_MAX_SPREAD];
    for (int m = 0; m < builder->cut->width; m++) {
        const struct bb_tiles *own = builder->tiles[m];
        struct bb_party *party = &parties[m];
        *party = (struct bb_party){bb_device_of(builder, m), own[BB_PART_TRANSFORM],
                                   own[dmrs ? BB_PART_WEIGHTS : BB_PART_SPATIAL]};
        party->has.symbols &= dmrs ? job->plan->dmrs_symbols : job->granted.symbols & ~job->plan->dmrs_symbols;
        if (dmrs && m == builder->leader)
            party->wants = job->granted;
        else if (!job->cell->beams && !bb_tiles_empty(party->wants))
            party->wants.prbs = bb_span_of(party->wants.prbs.first - 1, party->wants.prbs.end + 1);
    }
    bb_exchange(builder->ledger, builder->fabric, BB_ON(GRID), parties, builder->cut->width,
                dmrs && builder->cut->scheme != BB_SCHEME_TASK);
}

/* By symbol, the beams are first formed where the channel is estimated: on each run of DM-RS symbols. */
static void beamform_dmrs(struct bb_builder *builder, int m, struct bb_tiles tiles)
{
    for (unsigned left = builder->job->plan->dmrs_symbols; left; left &= ~(unsigned)tiles.symbols) {
        tiles.symbols = (uint16_t)(left & ~(left + (left & -left)));
        bb_build_kernel(builder, m, BB_STAGE_BEAMFORM, tiles);
    }
}

/* Piece by piece of a member's PRBs, so that what one stage hands to the next stays in a CPU's cache. */
static void estimate_and_equalize(struct bb_builder *builder, int m)
{
    const struct bb_cell *cell = builder->job->cell;
    bool by_symbol = builder->cut->scheme == BB_SCHEME_SYMBOL;
    struct bb_tiles pieces[BB_MAX_PRB_PIECES];
    int count =
        bb_build_prb_pieces(builder, m, cell->beams ? BB_STAGE_BEAMFORM : BB_STAGE_EQUALIZE, BB_PART_WEIGHTS, pieces);
    for (const struct bb_tiles *tiles = pieces; tiles < pieces + count; tiles++) {
        if (cell->beams) {
            bb_build_kernel(builder, m, BB_STAGE_DMRS_BEAM_WEIGHTS, *tiles);
            if (by_symbol)
                beamform_dmrs(builder, m, *tiles);
            else
                bb_build_kernel(builder, m, BB_STAGE_BEAMFORM, *tiles);
        }
        bb_build_kernel(builder, m, BB_STAGE_ESTIMATE, *tiles);
        if (bb_cell_rejects_interference(cell))
            bb_build_kernel(builder, m, BB_STAGE_IRC_COVARIANCE, *tiles);
        bb_build_kernel(builder, m, BB_STAGE_WEIGHTS, *tiles);
        if (!by_symbol)
            bb_build_kernel(builder, m, BB_STAGE_EQUALIZE, *tiles);
    }
}

static void equalize_by_symbol(struct bb_builder *builder)
{
    const struct bb_cell *cell = builder->job->cell;
    bb_buffer_set estimated =
        BB_ON(CHANNEL) | BB_ON(WEIGHTS) | (bb_cell_rejects_interference(cell) ? BB_ON(INTERFERENCE) : 0);
    bb_build_all_gather(builder, estimated | (cell->beams ? BB_ON(BEAMS) : 0));
    for (int m = 0; m < builder->cut->width; m++) {
        const struct bb_tiles *own = builder->tiles[m];
        if (cell->beams) {
            bb_build_kernel(builder, m, BB_STAGE_BEAMFORM, own[BB_PART_SPATIAL]);
            /* It writes DM-RS symbols again, which the stages up to `weights` must have finished with. */
            bb_ledger_await(builder->ledger, bb_device_of(builder, m),
                            (struct bb_piece){estimated, own[BB_PART_WEIGHTS]});
        }
        bb_build_kernel(builder, m, BB_STAGE_EQUALIZE, own[BB_PART_SPATIAL]);
    }
}

/* It changes the grid, so it comes before any of that is copied. */
static void convert_dmrs(struct bb_builder *builder)
{
    const struct bb_job *job = builder->job;
    for (int m = 0; m < builder->cut->width; m++) {
        struct bb_tiles tiles = builder->tiles[m][BB_PART_TRANSFORM];
        tiles.symbols &= (uint16_t)job->plan->low_papr_symbols;
        tiles.prbs = bb_span_common(tiles.prbs, job->granted.prbs);
        if (!tiles.symbols)
            continue;
        tiles.symbols = bb_symbols_around(tiles.symbols);
        bb_build_kernel(builder, m, conversion_of(job->cell), tiles);
    }
}

static void detect_by_dmrs(struct bb_builder *builder)
{
    convert_dmrs(builder);
    exchange_grid(builder, true);
    on_leader(builder, BB_STAGE_ANTENNA_NOISE);
    on_leader(builder, BB_STAGE_MEASURE);
    bb_build_broadcast(builder, BB_ON(ANTENNA_WEIGHTS) | BB_ON(DMRS_STATS));
    exchange_grid(builder, false);
    for (int m = 0; m < builder->cut->width; m++)
        estimate_and_equalize(builder, m);
    if (builder->cut->scheme == BB_SCHEME_SYMBOL)
        equalize_by_symbol(builder);
    if (!builder->job->plan->needs_data_cfo)
        return;
    bb_build_collect(builder, BB_ON(POINTS), BB_PART_SPATIAL, builder->job->granted.symbols);
    on_leader(builder, BB_STAGE_DATA_CFO);
    bb_build_broadcast(builder, BB_ON(TRACKS));
    everywhere(builder, BB_STAGE_DEMAP, BB_STAGE_DEMAP);
}

static bb_buffer_set tracked_grid(const struct bb_cell *cell)
{
    return cell->array ? BB_ON(GRID) : BB_ON(BEAM_GRID);
}

static void detect_by_srs(struct bb_builder *builder)
{
    const struct bb_plan *plan = builder->job->plan;
    bb_build_exchange(builder, BB_ON(GRID), BB_PART_TRANSFORM, BB_PART_SPATIAL);
    if (!builder->job->cell->array)
        everywhere(builder, BB_STAGE_BEAMFORM, BB_STAGE_UNPACK_BEAMFORM_DMRS);
    bb_build_collect(builder, tracked_grid(builder->job->cell), BB_PART_SPATIAL,
                     plan->needs_data_cfo ? plan->symbols : plan->dmrs_symbols);
    on_leader(builder, BB_STAGE_TRACK);
    if (plan->needs_data_cfo)
        on_leader(builder, BB_STAGE_DATA_CFO);
    bb_build_broadcast(builder, BB_ON(TRACKS) | BB_ON(SINR));
    everywhere(builder, BB_STAGE_DEMAP, BB_STAGE_UNPACK_BEAMFORM_DEMAP);
}

/* Those with the data of any user with transform precoding. */
static unsigned spread_symbols(const struct bb_plan *plan)
{
    unsigned symbols = 0;
    for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++)
        symbols |= user->grant.transform_precoding ? bb_spread_symbols(user) : 0;
    return symbols;
}

/* The inverse DFT needs all of a grant's PRBs, and the UCI all its LLRs. So then all LLRs go through the leader. */
void bb_pusch_finish_llrs(struct bb_builder *builder, bb_stage_set stages)
{
    const struct bb_job *job = builder->job;
    const struct bb_plan *plan = job->plan;
    if (!stages) {
        bb_build_exchange(builder, BB_ON(LLRS), BB_PART_SPATIAL, BB_PART_CODING);
        return;
    }
    bb_build_collect(builder, BB_ON(LLRS), BB_PART_SPATIAL, job->granted.symbols);
    if (stages & BB_RUNS(DEPRECODE)) {
        if (!plan->needs_data_cfo || plan->sic.count)
            bb_build_collect(builder, bb_plan_is_tracked(job->cell, plan) ? tracked_grid(job->cell) : BB_ON(POINTS),
                             BB_PART_SPATIAL, spread_symbols(plan));
        on_leader(builder, BB_STAGE_DEPRECODE);
    }
    if (stages & BB_RUNS(UCI))
        on_leader(builder, BB_STAGE_UCI);
    struct bb_party parties[BB_MAX_SPREAD];
    for (int m = 0; m < builder->cut->width; m++)
        parties[m] = (struct bb_party){.device = bb_device_of(builder, m), .wants = builder->tiles[m][BB_PART_CODING]};
    parties[builder->leader].has = job->granted;
    if (plan->blocks)
        bb_exchange(builder->ledger, builder->fabric, BB_ON(LLRS), parties, builder->cut->width, false);
}

static void decode_and_store(struct bb_builder *builder, int m)
{
    const struct bb_job *job = builder->job;
    struct bb_tiles weights = builder->tiles[m][BB_PART_WEIGHTS], coding = builder->tiles[m][BB_PART_CODING];
    bb_build_fetch_held(builder, m);
    if (job->plan->blocks)
        bb_build_by_block(builder, m, BB_STAGE_DECODE);
    struct bb_piece results = {results_of(job->cell, job->plan, job->dump), job->granted};
    results.tiles.prbs = weights.prbs;
    results.tiles.blocks = coding.blocks;
    if (m != builder->leader)
        results.buffers &= ~(BB_ON(TRACKS) | BB_ON(UCI));
    if (m == builder->leader && job->channels >> BB_PUCCH & 1)
        builder->unstored = results;
    else if (!bb_tiles_empty(coding) || m == builder->leader ||
             (results.buffers & BB_ON(SINR) && !bb_tiles_empty(weights)))
        bb_ledger_move(builder->ledger, BB_STAGE_STORE, results, bb_device_of(builder, m), BB_HOST);
}

void bb_pusch_chain_early(struct bb_builder *builder)
{
    if (bb_cell_is_sounded(builder->job->cell))
        bb_build_cached(builder);
}

void bb_pusch_chain(struct bb_builder *builder)
{
    if (bb_plan_is_tracked(builder->job->cell, builder->job->plan))
        detect_by_srs(builder);
    else
        detect_by_dmrs(builder);
    bb_pusch_finish_llrs(builder, last_stages(builder->job->plan) & ~BB_RUNS(DECODE));
    for (int m = 0; m < builder->cut->width; m++)
        decode_and_store(builder, m);
}
