/* The instructions of an uplink slot. */
#include "sched/fusing.h"

/* It may have none. */
static unsigned symbols_of_run(const struct bb_job *job, const struct bb_cut *cut, int run)
{
    int runs = cut->runs;
    struct bb_span all = bb_span_of_symbols(job->tiles.symbols);
    /* What follows the last DM-RS is a run of its own, so that the channel need not wait for it. */
    int rest = job->plan->user_count ? bb_span_of_symbols(job->plan->dmrs_symbols).end : all.end;
    if (runs > 1 && cut->transforms > 1 && rest < all.end && all.end - rest <= rest - all.first) {
        if (run == --runs)
            return bb_symbols_in(rest, all.end);
        all.end = (int16_t)rest;
    }
    int length = bb_span_length(all);
    return bb_symbols_in(all.first + length * run / runs, all.first + length * (run + 1) / runs);
}

static void chain_runs(struct bb_graph *graph, int *last, int next)
{
    if (*last != BB_NONE && next != BB_NONE)
        graph->nodes[*last].next_run = (int16_t)next;
    *last = next;
}

static void add_front(struct bb_builder *builder, int m)
{
    int device = bb_device_of(builder, m);
    struct bb_tiles all = builder->duties[m].transform;
    const struct bb_cut *cut = builder->cut;
    struct bb_ledger *ledger = builder->ledger;
    int loader = cut->scheme == BB_SCHEME_RELAY ? cut->members[1].device : device;
    struct bb_tiles loaded = all;
    loaded.symbols = 0;
    for (int run = 0, last_load = BB_NONE, last_kernel = BB_NONE; run < cut->runs; run++) {
        struct bb_piece samples = {BB_ON(SAMPLES), all};
        samples.tiles.symbols &= (uint16_t)symbols_of_run(builder->job, cut, run);
        loaded.symbols |= samples.tiles.symbols;
        if (!bb_tiles_empty(samples.tiles))
            chain_runs(ledger->graph, &last_load, bb_ledger_move(ledger, BB_INSTR_LOAD, samples, BB_HOST, loader));
        if (!bb_tiles_empty(samples.tiles) && loader != device) {
            bb_ledger_move(ledger, BB_INSTR_COPY, samples, loader, device);
            ledger->graph->transfers[BB_TRANSFER_PEER]++;
        }
        if (run < cut->runs - cut->transforms || bb_tiles_empty(loaded) || bb_member_fuses(builder, m))
            continue;
        chain_runs(ledger->graph, &last_kernel, bb_ledger_kernel(ledger, bb_job_front(builder->job), device, loaded));
        loaded.symbols = 0;
    }
}

/* The DM-RS symbols go first: to the member that measures, and to those that estimate. The filter has a halo, and so
 * has the cancelling of inter-carrier interference. */
static void turn_grid(struct bb_builder *builder, bool dmrs)
{
    const struct bb_job *job = builder->job;
    struct bb_party parties[BB_MAX_SPREAD];
    for (int m = 0; m < builder->cut->width; m++) {
        const struct bb_duty *duty = &builder->duties[m];
        struct bb_party *party = &parties[m];
        *party = (struct bb_party){bb_device_of(builder, m), duty->transform, dmrs ? duty->weights : duty->spatial};
        party->has.symbols &= dmrs ? job->plan->dmrs_symbols : job->granted.symbols & ~job->plan->dmrs_symbols;
        if (dmrs && m == builder->measurer)
            party->wants = job->granted;
        else if (!job->cell->beams && !bb_tiles_empty(party->wants))
            party->wants.prbs = bb_span_of(party->wants.prbs.first - 1, party->wants.prbs.end + 1);
    }
    bb_exchange(builder->ledger, builder->fabric, BB_ON(GRID), parties, builder->cut->width,
                dmrs && builder->cut->scheme != BB_SCHEME_TASK);
}

/* `antenna_noise` and `measure`, or `track`, or `data_cfo`, whose results go to all that detect. */
static void add_measures(struct bb_builder *builder, enum bb_instr_type type)
{
    const struct bb_tiles all = builder->job->granted, none = {0};
    unsigned results = bb_instr_traits(type)->writes;
    if (type == BB_INSTR_MEASURE) {
        bb_ledger_kernel(builder->ledger, BB_INSTR_ANTENNA_NOISE, bb_device_of(builder, builder->measurer), all);
        results = BB_ON(MEASURES) | BB_ON(ANTENNA_WEIGHTS); /* no other member needs its tracks */
    }
    bb_ledger_kernel(builder->ledger, type, bb_device_of(builder, builder->measurer), all);
    if (type == BB_INSTR_TRACK && builder->job->plan->needs_data_cfo)
        bb_ledger_kernel(builder->ledger, BB_INSTR_DATA_CFO, bb_device_of(builder, builder->measurer), all);
    struct bb_party parties[BB_MAX_SPREAD];
    for (int m = 0; m < builder->cut->width; m++) {
        bool detects = !bb_tiles_empty(builder->duties[m].weights) || !bb_tiles_empty(builder->duties[m].spatial);
        parties[m] =
            (struct bb_party){bb_device_of(builder, m), m == builder->measurer ? all : none, detects ? all : none};
    }
    bb_exchange(builder->ledger, builder->fabric, results, parties, builder->cut->width, true);
}

/* By symbol, the beams are first formed where the channel is estimated: on each run of DM-RS symbols. */
static void beamform_dmrs(struct bb_builder *builder, int device, struct bb_tiles tiles)
{
    for (unsigned left = builder->job->plan->dmrs_symbols; left; left &= ~(unsigned)tiles.symbols) {
        tiles.symbols = (uint16_t)(left & ~(left + (left & -left)));
        bb_ledger_kernel(builder->ledger, BB_INSTR_BEAMFORM, device, tiles);
    }
}

static void add_weights(struct bb_builder *builder, int device, struct bb_tiles tiles)
{
    if (builder->job->cell->beams) {
        bb_ledger_kernel(builder->ledger, BB_INSTR_DMRS_BEAM_WEIGHTS, device, tiles);
        if (builder->cut->scheme == BB_SCHEME_SYMBOL)
            beamform_dmrs(builder, device, tiles);
        else
            bb_ledger_kernel(builder->ledger, BB_INSTR_BEAMFORM, device, tiles);
    }
    bb_ledger_kernel(builder->ledger, BB_INSTR_ESTIMATE, device, tiles);
    if (bb_cell_rejects_interference(builder->job->cell))
        bb_ledger_kernel(builder->ledger, BB_INSTR_IRC_COVARIANCE, device, tiles);
    bb_ledger_kernel(builder->ledger, BB_INSTR_WEIGHTS, device, tiles);
}

/* Run by run of PRBs, as far as the member's tiles stay the same. */
static void add_detection(struct bb_builder *builder, int m)
{
    struct bb_tiles pieces[BB_MAX_PRB_PIECES];
    enum bb_instr_type heaviest = builder->job->cell->beams ? BB_INSTR_BEAMFORM : BB_INSTR_EQUALIZE;
    int count = bb_build_prb_pieces(builder, m, heaviest, builder->duties[m].weights, pieces);
    for (int i = 0; i < count; i++) {
        add_weights(builder, bb_device_of(builder, m), pieces[i]);
        if (builder->cut->scheme != BB_SCHEME_SYMBOL)
            bb_ledger_kernel(builder->ledger, BB_INSTR_EQUALIZE, bb_device_of(builder, m), pieces[i]);
    }
}

static void equalize_by_symbol(struct bb_builder *builder)
{
    unsigned estimated =
        BB_ON(CHANNEL) | BB_ON(WEIGHTS) | (bb_cell_rejects_interference(builder->job->cell) ? BB_ON(INTERFERENCE) : 0);
    bb_build_gathering(builder, estimated | (builder->job->cell->beams ? BB_ON(BEAMS) : 0));
    for (int m = 0; m < builder->cut->width; m++) {
        struct bb_tiles tiles = builder->duties[m].spatial;
        if (builder->job->cell->beams) {
            bb_ledger_kernel(builder->ledger, BB_INSTR_BEAMFORM, bb_device_of(builder, m), tiles);
            /* It writes DM-RS symbols again, which the stages up to `weights` must have finished with. */
            bb_ledger_await(builder->ledger, bb_device_of(builder, m),
                            (struct bb_piece){estimated, builder->duties[m].weights});
        }
        bb_ledger_kernel(builder->ledger, BB_INSTR_EQUALIZE, bb_device_of(builder, m), tiles);
    }
}

/* A kernel on each piece of every member's weights, or of its spatial tiles; or on those that fuse, another. */
static void add_everywhere(struct bb_builder *builder, enum bb_instr_type plain, enum bb_instr_type fused)
{
    for (int m = 0; m < builder->cut->width; m++) {
        const struct bb_duty *duty = &builder->duties[m];
        enum bb_instr_type type = bb_member_fuses(builder, m) ? fused : plain;
        struct bb_tiles pieces[BB_MAX_PRB_PIECES], all = type == BB_INSTR_RZF_WEIGHTS ? duty->weights : duty->spatial;
        if (type == BB_INSTR_UNPACK_BEAMFORM_DMRS && !(all.symbols & builder->job->plan->dmrs_symbols))
            continue;
        for (int i = 0, count = bb_build_prb_pieces(builder, m, type, all, pieces); i < count; i++)
            bb_ledger_kernel(builder->ledger, type, bb_device_of(builder, m), pieces[i]);
    }
}

/* Some symbols of the antennas' grid, of the beams' or of the points go to the member that measures. */
static void collect(struct bb_builder *builder, enum bb_buffer buffer, unsigned symbols)
{
    struct bb_party parties[BB_MAX_SPREAD];
    for (int m = 0; m < builder->cut->width; m++) {
        const struct bb_duty *duty = &builder->duties[m];
        parties[m] = (struct bb_party){.device = bb_device_of(builder, m),
                                       .has = buffer == BB_BUFFER_GRID ? duty->transform : duty->spatial};
        parties[m].has.symbols &= symbols;
    }
    parties[builder->measurer].wants = builder->job->tiles;
    bb_exchange(builder->ledger, builder->fabric, 1u << buffer, parties, builder->cut->width, false);
}

static void detect_by_dmrs(struct bb_builder *builder)
{
    turn_grid(builder, true);
    add_measures(builder, BB_INSTR_MEASURE);
    turn_grid(builder, false);
    for (int m = 0; m < builder->cut->width; m++)
        add_detection(builder, m);
    if (builder->cut->scheme == BB_SCHEME_SYMBOL)
        equalize_by_symbol(builder);
    if (!builder->job->plan->needs_data_cfo)
        return;
    collect(builder, BB_BUFFER_POINTS, builder->job->granted.symbols);
    add_measures(builder, BB_INSTR_DATA_CFO);
    add_everywhere(builder, BB_INSTR_DEMAP, BB_INSTR_DEMAP);
}

/* It needs no samples, so it is done while they come. */
static void add_separation(struct bb_builder *builder)
{
    for (int m = 0; m < builder->cut->width; m++)
        bb_build_soundings(builder, m);
    add_everywhere(builder, BB_INSTR_RZF_WEIGHTS, BB_INSTR_RZF_WEIGHTS);
    if (builder->cut->scheme == BB_SCHEME_SYMBOL)
        bb_build_gathering(builder, BB_ON(BEAMS));
}

static void detect_by_sounding(struct bb_builder *builder)
{
    struct bb_party parties[BB_MAX_SPREAD];
    for (int m = 0; m < builder->cut->width; m++)
        parties[m] =
            (struct bb_party){bb_device_of(builder, m), builder->duties[m].transform, builder->duties[m].spatial};
    bb_exchange(builder->ledger, builder->fabric, BB_ON(GRID), parties, builder->cut->width, false);
    add_everywhere(builder, BB_INSTR_BEAMFORM, BB_INSTR_UNPACK_BEAMFORM_DMRS);
    const struct bb_plan *plan = builder->job->plan;
    collect(builder, BB_BUFFER_BEAM_GRID, plan->needs_data_cfo ? plan->symbols : plan->dmrs_symbols);
    add_measures(builder, BB_INSTR_TRACK);
    add_everywhere(builder, BB_INSTR_DEMAP, BB_INSTR_UNPACK_BEAMFORM_DEMAP);
}

static void turn_llrs(struct bb_builder *builder)
{
    struct bb_party parties[BB_MAX_SPREAD];
    for (int m = 0; m < builder->cut->width; m++)
        parties[m] = (struct bb_party){bb_device_of(builder, m), builder->duties[m].spatial, builder->duties[m].coding};
    bb_exchange(builder->ledger, builder->fabric, BB_ON(LLRS), parties, builder->cut->width, false);
}

/* From wherever else they lie, through the host. */
static void fetch_soft_bits(struct bb_builder *builder, int m)
{
    const struct bb_job *job = builder->job;
    int device = bb_device_of(builder, m);
    BB_EACH_BIT (holder, job->holders & ~(1u << device)) {
        struct bb_piece piece = bb_soft_piece(builder->duties[m].coding.blocks, holder);
        if (bb_piece_bytes(job->cell, job->plan, piece) == 0)
            continue;
        if (holder != BB_HOST)
            bb_ledger_move(builder->ledger, BB_INSTR_COPY, piece, holder, BB_HOST);
        bb_ledger_move(builder->ledger, BB_INSTR_COPY, piece, BB_HOST, device);
    }
}

static void add_decoding(struct bb_builder *builder, int m)
{
    const struct bb_job *job = builder->job;
    const struct bb_duty *duty = &builder->duties[m];
    fetch_soft_bits(builder, m);
    bb_build_coding(builder, m, BB_INSTR_DECODE);
    struct bb_piece results = {bb_result_buffers(job->cell, job->dump), job->granted};
    results.tiles.prbs = duty->weights.prbs;
    results.tiles.blocks = duty->coding.blocks;
    results.buffers &= m == builder->measurer ? ~0u : ~BB_ON(TRACKS);
    if (!bb_tiles_empty(duty->coding) || results.buffers & BB_ON(TRACKS) ||
        (results.buffers & BB_ON(SINR) && !bb_tiles_empty(duty->weights)))
        bb_ledger_move(builder->ledger, BB_INSTR_STORE, results, bb_device_of(builder, m), BB_HOST);
}

/* Members that fuse have unpacked nothing so far. */
static void collect_srs(struct bb_builder *builder, uint16_t symbols)
{
    for (int m = 0; m < builder->cut->width; m++) {
        struct bb_tiles tiles = builder->duties[m].transform;
        tiles.symbols &= symbols;
        if (bb_member_fuses(builder, m) && !bb_tiles_empty(tiles))
            bb_ledger_kernel(builder->ledger, BB_INSTR_UNPACK, bb_device_of(builder, m), tiles);
    }
    collect(builder, BB_BUFFER_GRID, builder->job->plan->srs_symbols);
}

static void add_sounding(struct bb_builder *builder)
{
    struct bb_piece sounded = {BB_ON(SOUNDED), builder->job->tiles};
    int device = bb_device_of(builder, builder->measurer);
    sounded.tiles.symbols = bb_symbols_around(builder->job->plan->srs_symbols);
    bool shares_samples = builder->cut->scheme == BB_SCHEME_PRB || builder->cut->scheme == BB_SCHEME_SYMBOL;
    bool listens = bb_member_fuses(builder, builder->measurer) && !shares_samples;
    if (!listens)
        collect_srs(builder, sounded.tiles.symbols);
    bb_ledger_kernel(builder->ledger, listens ? BB_INSTR_UNPACK_SRS_ESTIMATE : BB_INSTR_SRS_ESTIMATE, device,
                     sounded.tiles);
    bb_ledger_move(builder->ledger, BB_INSTR_STORE, sounded, device, BB_HOST);
}

void bb_build_uplink(struct bb_builder *builder)
{
    const struct bb_job *job = builder->job;
    bool granted = job->plan->user_count > 0, sounded = bb_cell_is_sounded(job->cell);
    if (granted && sounded)
        add_separation(builder);
    for (int m = 0; m < builder->cut->width; m++)
        add_front(builder, m);
    if (granted) {
        if (sounded)
            detect_by_sounding(builder);
        else
            detect_by_dmrs(builder);
        turn_llrs(builder);
        for (int m = 0; m < builder->cut->width; m++)
            add_decoding(builder, m);
    }
    if (job->plan->srs_count)
        add_sounding(builder);
}
