/* The graphs that cuts give, checked element by element and without the ledger: whatever an instruction reads was made,
 * and brought to its device, by instructions that it waits for. */
#include <stdlib.h>

#include "instr/cut.h"
#include "kernels/ssb/ssb.h"
#include "tests/support/pieces.h"
#include "tests/support/reserved.h"
#include "tests/support/test.h"

enum { MOST_NODES = 2048 };

static struct bb_cell cell;
static struct bb_plan plan;
static struct bb_job job;
static struct bb_graph graph;
static struct bb_ledger ledger;
static struct bb_soundings soundings;
static struct bb_cache cache;
static struct bb_lease lease;
static unsigned gpus;
static int cached_reads;
static uint64_t ancestors[MOST_NODES][MOST_NODES / 64];

/* -1 on an axis that its buffer does not have. */
struct element {
    enum bb_buffer buffer;
    int antenna, prb, symbol, block;
};

static bool within(int value, int first, int end)
{
    return value < 0 || (value >= first && value < end);
}

static bool waits_for(int node, int other)
{
    return ancestors[node][other / 64] >> other % 64 & 1;
}

static bool covers(const struct bb_instr *instr, struct element e)
{
    if (bb_stage_moves(instr->stage)) {
        struct bb_tiles t = instr->piece.tiles;
        return instr->piece.buffers >> e.buffer & 1 && within(e.antenna, t.antennas.first, t.antennas.end) &&
               within(e.prb, t.prbs.first, t.prbs.end) && within(e.block, t.blocks.first, t.blocks.end) &&
               (e.symbol < 0 || t.symbols >> e.symbol & 1);
    }
    const struct bb_stage *traits = bb_stage(instr->stage);
    const int places[] = {[BB_AXIS_NONE] = -1,
                          [BB_AXIS_ANTENNAS] = e.antenna,
                          [BB_AXIS_LIST] = -1,
                          [BB_AXIS_PRBS] = e.prb,
                          [BB_AXIS_BLOCKS] = e.block};
    return within(places[traits->axis], instr->range.first, instr->range.first + instr->range.count) &&
           (!traits->by_symbol ||
            within(e.symbol, instr->range.symbol_start, instr->range.symbol_start + instr->range.symbols));
}

static enum bb_buffer streams_buffer(void)
{
    return bb_cell_beams(&cell) ? BB_BUFFER_BEAM_GRID : BB_BUFFER_GRID;
}

static bool writes(bb_stage_id type, enum bb_buffer buffer)
{
    return type == BB_STAGE_MODULATE ? buffer == streams_buffer() : bb_stage(type)->writes >> buffer & 1;
}

/* The `block` of a sounding is its port. */
static bool is_resident(int place, struct element e)
{
    const struct bb_cache_use *use = &graph.cache_use;
    if (e.buffer == BB_BUFFER_SRS_CHANNEL) {
        const struct bb_span *prbs = lease.reads[e.block]->prbs;
        return !(gpus >> place & 1) || within(e.prb, prbs[place].first, prbs[place].end);
    }
    if (e.buffer != BB_BUFFER_BEAMS || !((use->devices & ~use->fills) >> place & 1))
        return false;
    const struct bb_cache_entry *entry = &cache.entries[place][use->entries[place]];
    cached_reads++;
    return entry->key == lease.key && within(e.prb, entry->prbs.first, entry->prbs.end);
}

/* Whether the element is at a place by the time that a node starts. */
static bool is_there(int node, int place, struct element e) /* NOLINT(misc-no-recursion): a few hops deep */
{
    if (is_resident(place, e))
        return true;
    if (place == BB_HOST && (e.buffer == BB_BUFFER_PLAN || e.buffer == bb_input_buffer(&cell)))
        return e.symbol < 0 || graph.nodes[node].needs_symbols >> e.symbol & 1;
    for (int i = 0; i < node; i++) {
        const struct bb_node *other = &graph.nodes[i];
        const struct bb_instr *instr = &other->instr;
        if (!waits_for(node, i) || !covers(instr, e))
            continue;
        if (instr->stage == BB_STAGE_UNPACK_BEAMFORM_DMRS && e.symbol >= 0 && !(plan.dmrs_symbols >> e.symbol & 1))
            continue;
        if (other->device == place && writes(instr->stage, e.buffer))
            return true;
        int to = instr->route == BB_ROUTE_IN ? other->device : instr->route == BB_ROUTE_OUT ? BB_HOST : other->peer;
        if (bb_stage_moves(instr->stage) && to == place &&
            is_there(i, instr->route == BB_ROUTE_IN ? BB_HOST : other->device, e))
            return true;
    }
    return false;
}

static void need(int node, enum bb_buffer buffer, int antenna, int prb, int symbol, int block)
{
    if (!is_there(node, graph.nodes[node].device, (struct element){buffer, antenna, prb, symbol, block}))
        fail_msg("node %d, %s on device %d, lacks buffer %d at antenna %d, PRB %d, symbol %d, block %d", node,
                 bb_stage(graph.nodes[node].instr.stage)->name, graph.nodes[node].device, buffer, antenna, prb, symbol,
                 block);
}

static void need_streams(int node, int antenna, int prb, int symbol)
{
    need(node, streams_buffer(), bb_cell_beams(&cell) ? -1 : antenna, prb, symbol, -1);
}

/* What a kernel reads to do its part for a data element `e`, whose channel was seen on `dmrs`. */
static void check_kernel(int node, struct element e, int dmrs)
{
    bb_stage_id type = graph.nodes[node].instr.stage;
    need(node, BB_BUFFER_PLAN, -1, -1, -1, -1);
    if (type == BB_STAGE_FFT || type == BB_STAGE_UNPACK)
        need(node, BB_BUFFER_SAMPLES, e.antenna, type == BB_STAGE_FFT ? -1 : e.prb, e.symbol, -1);
    if (type == BB_STAGE_ANTENNA_NOISE || type == BB_STAGE_MEASURE || type == BB_STAGE_DMRS_BEAM_WEIGHTS)
        need(node, BB_BUFFER_GRID, e.antenna, e.prb, dmrs, -1);
    if (type >= BB_STAGE_MEASURE && type <= BB_STAGE_EQUALIZE && type != BB_STAGE_BEAMFORM)
        need(node, BB_BUFFER_ANTENNA_WEIGHTS, -1, -1, -1, -1);
    if (type >= BB_STAGE_DMRS_BEAM_WEIGHTS && type <= BB_STAGE_EQUALIZE && type != BB_STAGE_BEAMFORM)
        need(node, BB_BUFFER_DMRS_STATS, -1, -1, -1, -1);
    if (type == BB_STAGE_BEAMFORM) {
        need(node, BB_BUFFER_GRID, e.antenna, e.prb, e.symbol, -1);
        need(node, BB_BUFFER_BEAMS, -1, e.prb, -1, -1);
    }
    for (int prb = bb_max(e.prb - 1, plan.prb_start); type == BB_STAGE_ESTIMATE && prb <= e.prb + 1; prb++)
        if (prb < plan.prb_end && (!cell.beams || plan.region_of_prb[prb] == plan.region_of_prb[e.prb]))
            need_streams(node, e.antenna, prb, dmrs);
    if (type == BB_STAGE_IRC_COVARIANCE || type == BB_STAGE_WEIGHTS)
        need_streams(node, e.antenna, e.prb, dmrs);
    if ((type == BB_STAGE_WEIGHTS || type == BB_STAGE_EQUALIZE) && bb_cell_rejects_interference(&cell))
        need(node, BB_BUFFER_INTERFERENCE, -1, e.prb, -1, -1);
    if (type >= BB_STAGE_IRC_COVARIANCE && type <= BB_STAGE_EQUALIZE)
        need(node, BB_BUFFER_CHANNEL, -1, e.prb, -1, -1);
    if (type == BB_STAGE_EQUALIZE) {
        need(node, BB_BUFFER_WEIGHTS, -1, e.prb, -1, -1);
        need(node, BB_BUFFER_GRID, e.antenna, e.prb, e.symbol, -1); /* for its erasures */
        if (cell.beams)
            need(node, BB_BUFFER_BEAMS, -1, plan.regions[plan.region_of_prb[e.prb]].prb_start, -1, -1);
        for (int prb = bb_max(e.prb - 1, plan.prb_start); prb <= e.prb + 1 && prb < plan.prb_end; prb++)
            if (plan.region_of_prb[prb] == plan.region_of_prb[e.prb])
                need_streams(node, e.antenna, prb, e.symbol);
    }
    if (type == BB_STAGE_DATA_CFO || type == BB_STAGE_DEMAP) {
        need(node, bb_cell_is_sounded(&cell) ? BB_BUFFER_BEAM_GRID : BB_BUFFER_POINTS, -1, e.prb, e.symbol, -1);
        need(node, BB_BUFFER_TRACKS, -1, -1, -1, -1);
    }
    if (type == BB_STAGE_DECODE)
        need(node, BB_BUFFER_LLRS, -1, e.prb, e.symbol, e.block);
}

/* With weights from sounding. A region's weights are made from all of its PRBs, and on the CPU kept at its first. */
static void check_sounded_kernel(int node, struct element e, int dmrs)
{
    bb_stage_id type = graph.nodes[node].instr.stage;
    const struct bb_region *region = &plan.regions[plan.region_of_prb[e.prb]];
    for (int prb = region->prb_start; type == BB_STAGE_RZF_WEIGHTS && prb < region->prb_start + region->prbs; prb++)
        for (int layer = 0; layer < region->layers; layer++)
            need(node, BB_BUFFER_SRS_CHANNEL, -1, prb, -1,
                 plan.users[region->user[layer]].srs_port + region->user_layer[layer]);
    if (type == BB_STAGE_UNPACK_BEAMFORM_DEMAP ||
        (type == BB_STAGE_UNPACK_BEAMFORM_DMRS && plan.dmrs_symbols >> e.symbol & 1))
        need(node, BB_BUFFER_SAMPLES, e.antenna, e.prb, e.symbol, -1);
    if (type == BB_STAGE_UNPACK_BEAMFORM_DMRS &&
        covers(&graph.nodes[node].instr, (struct element){e.buffer, -1, e.prb, dmrs, -1}))
        need(node, BB_BUFFER_SAMPLES, e.antenna, e.prb, dmrs, -1);
    if (bb_stage(type)->reads & BB_ON(BEAMS))
        need(node, BB_BUFFER_BEAMS, -1, region->prb_start, -1, -1);
    if (type == BB_STAGE_TRACK)
        need_streams(node, -1, e.prb, dmrs);
    if (type == BB_STAGE_DEMAP || type == BB_STAGE_UNPACK_BEAMFORM_DEMAP) {
        need(node, BB_BUFFER_TRACKS, -1, -1, -1, -1);
        need(node, BB_BUFFER_SINR, -1, e.prb, -1, -1);
    }
}

static int stores_of(struct element e)
{
    int stores = 0;
    for (int i = 0; i < graph.count; i++)
        if (graph.nodes[i].instr.stage == BB_STAGE_STORE && covers(&graph.nodes[i].instr, e)) {
            need(i, e.buffer, e.antenna, e.prb, e.symbol, e.block);
            stores++;
        }
    return stores;
}

static bool runs_on(int node, struct element e)
{
    return !bb_stage_moves(graph.nodes[node].instr.stage) && covers(&graph.nodes[node].instr, e);
}

/* A code block's last needs all of the transport block, for its CRC. */
static void check_coding(int node, const struct bb_user *user, struct element e)
{
    bb_stage_id type = graph.nodes[node].instr.stage;
    bool last = e.block == user->first_block + user->transport.blocks - 1;
    for (int block = last ? user->first_block : e.block; type == BB_STAGE_ENCODE && block <= e.block; block++)
        need(node, BB_BUFFER_BYTES, -1, -1, -1, block);
    if (type == BB_STAGE_MODULATE || type == BB_STAGE_MODULATE_PRECODE_PACK)
        need(node, BB_BUFFER_QAM_INDICES, -1, e.prb, e.symbol, e.block);
}

/* A pilot is converted once, before anything else sees it. */
static void check_conversion(struct element e)
{
    int conversions = 0;
    for (int i = 0; i < graph.count; i++) {
        const struct bb_node *node = &graph.nodes[i];
        bool converts = BB_BIT(node->instr.stage) & (BB_RUNS(CONVERT_DMRS) | BB_RUNS(CONVERT_ANTENNA_DMRS));
        if (!converts || !runs_on(i, e))
            continue;
        conversions++;
        need(i, BB_BUFFER_GRID, e.antenna, e.prb, e.symbol, -1);
        for (int other = 0; other < graph.count; other++) {
            const struct bb_instr *instr = &graph.nodes[other].instr;
            if ((instr->stage == BB_STAGE_COPY && covers(instr, e)) || instr->stage == BB_STAGE_ANTENNA_NOISE)
                assert_true(waits_for(other, i));
        }
    }
    assert_int_equal(conversions, 1);
}

/* The stages that take whole grants have all of them, and `decode` has what those leave. */
static void check_whole_grants(int node, const struct bb_user *user, struct element e)
{
    bb_stage_id type = graph.nodes[node].instr.stage;
    if (type == BB_STAGE_DEPRECODE && user->grant.transform_precoding)
        need(node, bb_cell_is_sounded(&cell) ? BB_BUFFER_BEAM_GRID : BB_BUFFER_POINTS, -1, e.prb, e.symbol, -1);
    if (type != BB_STAGE_DEPRECODE && type != BB_STAGE_UCI)
        return;
    need(node, BB_BUFFER_LLRS, -1, e.prb, e.symbol, e.block);
    for (int other = 0; other < graph.count; other++) {
        bb_stage_id later = graph.nodes[other].instr.stage;
        if (later == BB_STAGE_DECODE || (later == BB_STAGE_UCI && other != node))
            assert_true(waits_for(other, node));
    }
}

static void check_a_data_element(struct bb_random *random)
{
    const struct bb_user *user = &plan.users[bb_random_below(random, plan.user_count)];
    struct element e = {BB_BUFFER_GRID, bb_random_below(random, cell.antennas),
                        user->grant.prb_start + bb_random_below(random, user->grant.prbs),
                        bb_random_below(random, BB_SYMBOLS), user->first_block};
    int count = bb_popcount(bb_user_data_subcarriers(&plan, user, e.prb, e.symbol));
    if (!count)
        return;
    int point =
        bb_user_first_point(&plan, user, e.prb, e.symbol) + bb_random_below(random, count * user->transport.layers);
    while (bb_code_block_start(&user->transport, e.block - user->first_block + 1) <=
           point * user->transport.bits_per_symbol)
        e.block++;
    int dmrs = user->dmrs_symbol[bb_random_below(random, user->dmrs_sent)];
    for (int i = 0; i < graph.count; i++) {
        if (!runs_on(i, e))
            continue;
        check_kernel(i, e, dmrs);
        check_coding(i, user, e);
        check_whole_grants(i, user, e);
        if (bb_cell_is_sounded(&cell))
            check_sounded_kernel(i, e, dmrs);
    }
    if (cell.direction == BB_DOWNLINK)
        return;
    assert_int_equal(stores_of((struct element){BB_BUFFER_BYTES, -1, -1, -1, e.block}), 1);
    assert_int_equal(stores_of((struct element){BB_BUFFER_TRACKS, -1, -1, -1, -1}), 1);
    assert_int_equal(stores_of((struct element){BB_BUFFER_UCI, -1, -1, -1, -1}), plan.has_uci);
    if (user->grant.transform_precoding && !bb_cell_is_sounded(&cell))
        check_conversion((struct element){BB_BUFFER_GRID, e.antenna, e.prb, dmrs, -1});
    if (!bb_cell_is_sounded(&cell))
        assert_int_equal(stores_of((struct element){BB_BUFFER_SINR, -1, e.prb, -1, -1}), 1);
}

/* Whether or not a user is there: silence is sent too. */
static void check_a_sent_element(struct bb_random *random)
{
    struct element e = {BB_BUFFER_GRID, bb_random_below(random, cell.antennas), bb_random_below(random, cell.prbs),
                        bb_random_below(random, BB_SYMBOLS), -1};
    for (int i = 0; i < graph.count; i++) {
        bb_stage_id type = graph.nodes[i].instr.stage;
        if (type == BB_STAGE_PRECODE && runs_on(i, e)) {
            need_streams(i, -1, e.prb, e.symbol);
            need(i, BB_BUFFER_BEAMS, -1, e.prb, -1, -1);
        }
        if (type == BB_STAGE_MODULATE_PRECODE_PACK && runs_on(i, e) && bb_cell_is_sounded(&cell))
            need(i, BB_BUFFER_BEAMS, -1, e.prb, -1, -1);
        if (type == BB_STAGE_MODULATE_PRECODE_PACK && runs_on(i, e) &&
            bb_reserved_subcarriers(&plan.reserved, e.prb, e.symbol))
            need(i, BB_BUFFER_GRID, e.antenna, e.prb, e.symbol, -1);
        if (type == BB_STAGE_CLEAR_GRID)
            assert_true(plan.reserved.box.symbols != 0);
        if (type == job.transform && runs_on(i, e))
            need(i, BB_BUFFER_GRID, e.antenna, e.prb, e.symbol, -1);
    }
    int prb = cell.split == BB_SPLIT_8 ? -1 : e.prb;
    assert_int_equal(stores_of((struct element){BB_BUFFER_SAMPLES, e.antenna, prb, e.symbol, -1}), 1);
    assert_int_equal(stores_of((struct element){BB_BUFFER_CLIPS, e.antenna, prb, e.symbol, -1}), 1);
}

/* It is written once, after the zeros that it replaces, and before it is sent. */
static void check_an_ssb_element(struct bb_random *random)
{
    const struct bb_planned_ssb *ssb = &bb_plan_ssbs(&plan)[bb_random_below(random, plan.lists[BB_SSB].count)];
    int k = ssb->subcarrier_start + bb_random_below(random, BB_SSB_SUBCARRIERS), writers = 0;
    struct element e = {BB_BUFFER_GRID, 0, k / BB_SUBCARRIERS, ssb->symbol_start + bb_random_below(random, 4), -1};
    for (int i = 0; i < graph.count; i++) {
        if (graph.nodes[i].instr.stage != BB_STAGE_SSB || !runs_on(i, e))
            continue;
        writers++;
        need(i, e.buffer, e.antenna, e.prb, e.symbol, -1);
        for (int other = 0; other < graph.count; other++) {
            bb_stage_id type = graph.nodes[other].instr.stage;
            if (other != i && runs_on(other, e) && writes(type, BB_BUFFER_GRID))
                assert_true(waits_for(i, other));
            if (runs_on(other, e) && writes(type, BB_BUFFER_SAMPLES))
                assert_true(waits_for(other, i));
        }
    }
    assert_int_equal(writers, 1);
}

static void check_an_srs_element(struct bb_random *random)
{
    const struct bb_srs_port *port = &plan.srs[bb_random_below(random, plan.srs_count)];
    struct element e = {BB_BUFFER_GRID, bb_random_below(random, cell.antennas),
                        port->prb_start + bb_random_below(random, port->prbs),
                        port->symbol_start + bb_random_below(random, port->symbols), -1};
    for (int i = 0; i < graph.count; i++) {
        bb_stage_id type = graph.nodes[i].instr.stage;
        if (type == job.transform && runs_on(i, e))
            check_kernel(i, e, -1);
        if (type == BB_STAGE_UNPACK_SRS_ESTIMATE)
            need(i, BB_BUFFER_SAMPLES, e.antenna, e.prb, e.symbol, -1);
        if (type == BB_STAGE_SRS_ESTIMATE)
            need(i, BB_BUFFER_GRID, e.antenna, e.prb, e.symbol, -1);
    }
    assert_int_equal(stores_of((struct element){BB_BUFFER_NEW_SRS_CHANNEL, -1, -1, -1, -1}), 1);
}

/* The host has room only for its own buffers, and those that the policy says may pass through it. */
static void check_staging(enum bb_scheme scheme)
{
    struct bb_tuning tuning = {.policy = scheme == BB_SCHEME_TASK ? BB_POLICY_TASK : BB_POLICY_SYMBOL};
    bb_buffer_set staged = bb_staged_buffers_of(&cell, bb_staged_buffers(&tuning)) | bb_host_buffers(false);
    for (const struct bb_node *node = graph.nodes; node < graph.nodes + graph.count; node++)
        if (node->instr.stage == BB_STAGE_COPY && node->instr.route == BB_ROUTE_OUT)
            assert_int_equal(node->instr.piece.buffers & ~staged, 0);
}

static void check_graph(struct bb_random *random, enum bb_scheme scheme, int samples)
{
    check_staging(scheme);
    for (int sample = 0; sample < samples; sample++) {
        if (plan.user_count)
            check_a_data_element(random);
        if (plan.srs_count)
            check_an_srs_element(random);
        if (cell.direction == BB_DOWNLINK)
            check_a_sent_element(random);
        if (plan.lists[BB_SSB].count)
            check_an_ssb_element(random);
    }
}

/* Devices have some PRBs of some soundings, and weights for some PRBs of this slot or of another. */
static void leave_something_resident(struct bb_random *random)
{
    job.lease = &lease;
    cache.size = 2;
    bb_soundings_lease(&soundings, &plan, &cell, &cache, &lease);
    for (int device = 0; device < BB_MAX_DEVICES; device++) {
        for (int port = 0; port < cell.srs_ports; port++)
            soundings.ports[port].mirrors[0].prbs[device] = random_span(cell.prbs, random);
        for (int i = 0; i < cache.size; i++)
            cache.entries[device][i] = (struct bb_cache_entry){lease.key + (uint64_t)bb_random_below(random, 4),
                                                               .prbs = random_span(cell.prbs, random)};
    }
}

static bool build(const struct scene *scene, const struct bb_fabric *fabric, const struct bb_cut *cut)
{
    cell = scene->cell;
    scene_plan(scene, &scene->reserved, &plan);
    bb_job_make(&job, &cell, &plan, false);
    static struct bb_random random = {2};
    if (cell.srs_ports)
        leave_something_resident(&random);
    gpus = 0;
    for (int m = 0; m < cut->width; m++)
        gpus |= (unsigned)cut->members[m].is_gpu << cut->members[m].device;
    bb_ledger_open(&ledger, &graph, &job);
    if (!bb_cut_build(&ledger, fabric, cut))
        return false;
    for (int i = 0; i < graph.count; i++) {
        memset(ancestors[i], 0, sizeof ancestors[i]);
        for (int edge = graph.nodes[i].first_in; edge < graph.nodes[i].end_in; edge++) {
            int from = graph.edges[edge].from;
            assert_true(from < i);
            for (int word = 0; word < MOST_NODES / 64; word++)
                ancestors[i][word] |= ancestors[from][word];
            ancestors[i][from / 64] |= UINT64_C(1) << from % 64;
        }
    }
    return true;
}

static void choose(struct bb_random *random, struct bb_fabric *fabric, struct bb_cut *cut)
{
    *cut = (struct bb_cut){(enum bb_scheme)bb_random_below(random, BB_SCHEMES), bb_random_below(random, 2),
                           1 + bb_random_below(random, 7), .width = 1};
    cut->transforms = 1 + bb_random_below(random, cut->runs);
    if (cut->scheme != BB_SCHEME_WHOLE)
        cut->width = 2 + bb_random_below(random, cut->scheme == BB_SCHEME_TASK ? 2 : BB_MAX_SPREAD - 1);
    for (int m = 0, first = bb_random_below(random, 8); m < cut->width; m++)
        cut->members[m] = (struct bb_member){(first + 3 * m) % 8, 1 + (float)bb_random_uniform(random),
                                             powf(10, 4 + 6 * (float)bb_random_uniform(random)),
                                             .is_gpu = bb_random_below(random, 2)};
    for (int i = 0, mask = bb_random_below(random, 2) ? 0xff : 0; i < 8; i++)
        fabric->reaches[i] = (uint16_t)(bb_random_below(random, 4) ? mask : bb_random_below(random, 256));
    fabric->crossovers = (struct bb_crossovers){1 << bb_random_below(random, 16), 1 << bb_random_below(random, 24),
                                                1 << bb_random_below(random, 24)};
}

/* Every user gets ports, which are due in slot 0 or in none that is built. The grants end before the SRS. */
static void add_sounding(struct scene *scene, struct bb_random *random, bool due)
{
    for (int u = 0; u < scene->count; u++) {
        struct bb_srs srs = scene_srs(scene, scene->grants[u].rnti, scene->grants[u].dmrs.layers > 2 ? 4 : 2);
        srs.period_slots = srs.max_age_slots = 160;
        srs.offset_slots = due && u < 2 ? 0 : 1 + u;
        srs.comb_offset = u % 4;
        srs.symbol_start -= bb_random_below(random, 2);
        srs.prbs = bb_srs_widest(4 + bb_random_below(random, scene->cell.prbs - 3));
        srs.prb_start = bb_random_below(random, scene->cell.prbs - srs.prbs + 1);
        scene_sound(scene, srs);
        if (due)
            scene->grants[u].symbols = bb_min(scene->grants[u].symbols, BB_SYMBOLS - 2 - scene->grants[u].symbol_start);
    }
}

struct kind {
    enum bb_direction direction;
    enum bb_weighting weighting;
    bool sounds;
    int rounds, samples;
};

static void add_uci_and_transform_precoding(struct scene *scene, int round)
{
    for (int u = 0; u < scene->count; u++) {
        struct bb_grant grant = scene->grants[u];
        struct bb_grant_fault fault;
        grant.transform_precoding = round % 3;
        grant.dmrs.id %= 1008;
        grant.uci = (struct bb_pusch_uci){.harq_bits = round % 5, .beta_harq = 8};
        while (grant.transform_precoding && 256 * 243 * 125 % grant.prbs)
            grant.prbs--;
        if (bb_grants_check(&scene->cell, &grant, 1, &fault))
            scene->grants[u] = grant;
    }
}

static struct scene *random_scene(struct bb_random *random, struct kind kind, int round)
{
    bool has_srs = kind.sounds || kind.weighting == BB_WEIGHTS_SOUNDED;
    struct scene *scene =
        scene_create(bb_max(1 + bb_random_below(random, round % 4 ? 40 : BB_MAX_PRBS), 4 * has_srs), 16);
    scene->cell.beams = kind.direction == BB_UPLINK && kind.weighting == BB_WEIGHTS_PLAIN ? round % 2 * 12 : 0;
    scene->cell.detector = round % 5 < 2 ? BB_DETECTOR_IRC : BB_DETECTOR_MMSE;
    scene->cell.split = round % 3 ? BB_SPLIT_8 : BB_SPLIT_7_2;
    scene->cell.iq_bits = 9;
    scene_randomize(scene, random);
    scene->cell.weighting = kind.weighting;
    scene->cell.prb_group = 1 << bb_random_below(random, 3);
    if (has_srs)
        add_sounding(scene, random, kind.sounds);
    scene->cell.direction = kind.direction;
    if (kind.direction == BB_UPLINK && round % 7 < 4)
        add_uci_and_transform_precoding(scene, round / 7);
    if (kind.direction == BB_DOWNLINK && round % 7 < 3)
        scene_reserve_randomly(scene, &(struct bb_random){(uint64_t)round});
    if (kind.direction == BB_DOWNLINK && round % 5)
        scene_add_random_ssbs(scene, &(struct bb_random){(uint64_t)round});
    return scene;
}

static void check_random_cuts(struct kind kind)
{
    struct bb_random random = {1};
    int built[BB_SCHEMES] = {0}, transfers[BB_TRANSFERS] = {0}, only_sounding = 0, with_ssbs = 0;
    assert_true(bb_graph_init(&graph, 8) && graph.room <= MOST_NODES);
    cached_reads = 0;
    for (int round = 0; round < kind.rounds * (full_tests() ? 12 : 1); round++) {
        struct scene *scene = random_scene(&random, kind, round);
        struct bb_fabric fabric;
        struct bb_cut cut;
        choose(&random, &fabric, &cut);
        if (kind.sounds && cut.scheme == BB_SCHEME_WHOLE && bb_random_below(&random, 2))
            scene->count = 0;
        if (scene->ssb_count && cut.scheme == BB_SCHEME_WHOLE && round % 2)
            scene->count = 0;
        bool made = build(scene, &fabric, &cut);
        assert_true(made || cut.scheme != BB_SCHEME_WHOLE);
        assert_int_equal(plan.srs_count > 0, kind.sounds);
        if (made)
            check_graph(&random, cut.scheme, kind.samples);
        for (int method = 0; made && method < BB_TRANSFERS; method++)
            transfers[method] += graph.transfers[method];
        built[cut.scheme] += made;
        only_sounding += scene->count == 0 && !scene->ssb_count;
        with_ssbs += made && scene->ssb_count;
        free(scene);
    }
    for (int scheme = 0; scheme < BB_SCHEMES; scheme++)
        assert_true(built[scheme] >= 10);
    assert_int_equal(cached_reads > 0, kind.weighting == BB_WEIGHTS_SOUNDED);
    /* Without weights, the downlink has nothing to gather. */
    bool gathers = kind.direction == BB_UPLINK || kind.weighting == BB_WEIGHTS_SOUNDED;
    for (int method = 0; method < BB_TRANSFERS; method++)
        assert_true(transfers[method] >= 3 ||
                    (!gathers && (method == BB_TRANSFER_DOUBLING || method == BB_TRANSFER_BROADCAST)));
    assert_int_equal(only_sounding > 0, kind.sounds);
    assert_int_equal(with_ssbs >= 10, kind.direction == BB_DOWNLINK);
    bb_graph_free(&graph);
}

TEST(every_input_is_on_its_device_first)
{
    check_random_cuts((struct kind){BB_UPLINK, BB_WEIGHTS_PLAIN, false, 400, 400});
}

TEST(so_it_is_with_weights_from_sounding)
{
    check_random_cuts((struct kind){BB_UPLINK, BB_WEIGHTS_SOUNDED, false, 200, 100});
}

TEST(so_it_is_in_slots_with_srs)
{
    check_random_cuts((struct kind){BB_UPLINK, BB_WEIGHTS_PLAIN, true, 200, 50});
    check_random_cuts((struct kind){BB_UPLINK, BB_WEIGHTS_SOUNDED, true, 200, 50});
}

TEST(so_it_is_in_the_downlink)
{
    check_random_cuts((struct kind){BB_DOWNLINK, BB_WEIGHTS_PLAIN, false, 150, 100});
    check_random_cuts((struct kind){BB_DOWNLINK, BB_WEIGHTS_SOUNDED, false, 150, 100});
}

static int count_copies(bb_buffer_set buffers)
{
    int count = 0;
    for (int i = 0; i < graph.count; i++)
        count += graph.nodes[i].instr.stage == BB_STAGE_COPY && graph.nodes[i].instr.piece.buffers & buffers;
    return count;
}

TEST(doubling_takes_fewer_copies_than_a_broadcast_for_any_number_of_devices)
{
    const int doubling[] = {[2] = 2, 5, 8, 13, 16, 20, 24};
    struct scene *scene = scene_create(51, 16);
    scene_add(scene, 10, 0, 2);
    assert_true(bb_graph_init(&graph, 8));
    for (int width = 2; width <= BB_MAX_SPREAD; width++) {
        struct bb_cut cut = {.scheme = BB_SCHEME_SYMBOL, .runs = 1, .transforms = 1, .width = width};
        struct bb_fabric fabric = {.crossovers = {1, INT64_MAX, 1}};
        for (int m = 0; m < width; m++) {
            cut.members[m] = (struct bb_member){m, 1, INFINITY, .is_gpu = true};
            fabric.reaches[m] = 0xff;
        }
        assert_true(build(scene, &fabric, &cut));
        assert_int_equal(count_copies(BB_ON(WEIGHTS)), width * (width - 1));
        fabric.crossovers.broadcast_from_bytes = INT64_MAX;
        assert_true(build(scene, &fabric, &cut));
        assert_int_equal(count_copies(BB_ON(WEIGHTS)), doubling[width]);
    }
    bb_graph_free(&graph);
    free(scene);
}

TEST(a_small_slot_is_one_instruction_a_stage_and_weights_do_not_wait_for_its_last_symbols)
{
    struct scene *scene = scene_create(4, 2);
    scene_add(scene, 10, 0, 1);
    struct bb_cut cut = {.runs = 1, .transforms = 1, .width = 1, .members = {{0, 1, .grain = 4e6f}}};
    assert_true(bb_graph_init(&graph, 1) && build(scene, NULL, &cut));
    assert_int_equal(graph.count, 10);
    cut.runs = cut.transforms = 2;
    assert_true(build(scene, NULL, &cut));
    for (int i = 0; i < graph.count; i++) {
        unsigned awaited = 0;
        for (int other = 0; other < i; other++)
            awaited |= waits_for(i, other) ? graph.nodes[other].needs_symbols : 0;
        if (graph.nodes[i].instr.stage >= BB_STAGE_MEASURE || graph.nodes[i].instr.stage == BB_STAGE_STORE)
            assert_int_equal(awaited, graph.nodes[i].instr.stage >= BB_STAGE_MEASURE &&
                                              graph.nodes[i].instr.stage <= BB_STAGE_WEIGHTS
                                          ? 0xfff
                                          : BB_ALL_SYMBOLS);
    }
    bb_graph_free(&graph);
    free(scene);
}

TEST(crossovers_lie_where_the_methods_cost_the_same)
{
    /* Through the host 25 us and 0.1 ns a byte; a peer with 45 us and 0.02 ns a byte catches up at 250 KB. */
    const struct bb_link links[BB_ROUTES] = {{10000, 0.05f}, {10000, 0.05f}, {45000, 0.02f}};
    struct bb_fabric fabric = {{2}, bb_crossovers_of(links, 5000, true)};
    assert_between(fabric.crossovers.peer_from_bytes, 249900, 250100);
    assert_int_equal(bb_transfer_method(&fabric, 0, 1, 240000), BB_TRANSFER_ONE_SHOT);
    assert_int_equal(bb_transfer_method(&fabric, 0, 1, 260000), BB_TRANSFER_PEER);
    assert_int_equal(bb_transfer_method(&fabric, 1, 0, 260000), BB_TRANSFER_ONE_SHOT);
    assert_int_equal(bb_transfer_method(&fabric, 1, 0, 2000000), BB_TRANSFER_PIPELINED);
}

/* A device can join while slots are in flight, and their results must then stay where they are. */
static void staging_replaces_no_buffer_that_the_host_has(void **state)
{
    (void)state;
    for (enum bb_policy policy = 0; policy < BB_POLICIES; policy++)
        assert_int_equal(bb_staged_buffers(&(struct bb_tuning){.policy = policy}) & bb_host_buffers(false), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_input_is_on_its_device_first),
        cmocka_unit_test(so_it_is_with_weights_from_sounding),
        cmocka_unit_test(so_it_is_in_slots_with_srs),
        cmocka_unit_test(so_it_is_in_the_downlink),
        cmocka_unit_test(doubling_takes_fewer_copies_than_a_broadcast_for_any_number_of_devices),
        cmocka_unit_test(a_small_slot_is_one_instruction_a_stage_and_weights_do_not_wait_for_its_last_symbols),
        cmocka_unit_test(staging_replaces_no_buffer_that_the_host_has),
        cmocka_unit_test(crossovers_lie_where_the_methods_cost_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
