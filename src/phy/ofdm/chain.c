/* The instructions between the host's samples and the grid. They go in runs of symbols, so that an uplink slot is
 * worked on while it is on the air, and part of a downlink slot goes to the host while the rest is transformed. */
#include "phy/ofdm/ofdm.h"

#include "phy/control/control.h"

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

static void link_runs(struct bb_graph *graph, int *last, int next)
{
    if (*last != BB_NONE && next != BB_NONE)
        graph->nodes[*last].next_run = (int16_t)next;
    *last = next;
}

static void load_and_transform(struct bb_builder *builder, int m)
{
    const struct bb_cut *cut = builder->cut;
    struct bb_ledger *ledger = builder->ledger;
    int device = bb_device_of(builder, m);
    struct bb_tiles all = builder->tiles[m][BB_PART_TRANSFORM], loaded = all;
    bool transforms = builder->job->stages & BB_BIT(builder->job->transform) && !bb_member_fuses(builder, m);
    loaded.symbols = 0;
    for (int run = 0, last_load = BB_NONE, last_kernel = BB_NONE; run < cut->runs; run++) {
        struct bb_piece samples = {BB_ON(SAMPLES), all};
        samples.tiles.symbols &= (uint16_t)symbols_of_run(builder->job, cut, run);
        loaded.symbols |= samples.tiles.symbols;
        if (!bb_tiles_empty(samples.tiles) &&
            (!builder->job->plan->used_count || bb_job_piece_bytes(builder->job, samples)))
            link_runs(ledger->graph, &last_load, bb_ledger_move(ledger, BB_STAGE_LOAD, samples, BB_HOST, device));
        if (run < cut->runs - cut->transforms || bb_tiles_empty(loaded) || !transforms)
            continue;
        link_runs(ledger->graph, &last_kernel, bb_build_kernel(builder, m, builder->job->transform, loaded));
        loaded.symbols = 0;
    }
}

void bb_ofdm_chain_uplink(struct bb_builder *builder)
{
    for (int m = 0; m < builder->cut->width; m++)
        load_and_transform(builder, m);
}

struct bb_tiles bb_ofdm_tiles_to_clear(const struct bb_cell *cell, const struct bb_plan *plan, bool fused)
{
    if (!plan->user_count)
        return bb_tiles_of_grants(cell, plan);
    struct bb_extent gaps = plan->reserved.box;
    gaps.symbols = fused || cell->compression == BB_COMPRESSION_MODULATION ? bb_control_unfilled_symbols(plan) : 0;
    return gaps.symbols ? bb_tiles_of_extent(cell, gaps) : (struct bb_tiles){0};
}

void bb_ofdm_chain_clearing(struct bb_builder *builder)
{
    for (int m = 0; m < builder->cut->width; m++) {
        struct bb_tiles all =
            bb_ofdm_tiles_to_clear(builder->job->cell, builder->job->plan, bb_member_fuses(builder, m));
        bb_build_kernel(builder, m, BB_STAGE_CLEAR_GRID, bb_tiles_common(all, builder->tiles[m][BB_PART_SPATIAL]));
    }
}

/* Weights for the radio go with the last of the samples. */
static bb_buffer_set sent_with(const struct bb_job *job, bool is_last)
{
    return is_last ? job->whole[BB_STAGE_STORE].piece.buffers & (BB_SENT_BUFFERS | BB_ON(BUNDLES)) : BB_SENT_BUFFERS;
}

static void transform_and_store(struct bb_builder *builder, int m)
{
    const struct bb_job *job = builder->job;
    /* A CPU has no samples to copy, and each run of symbols would read all of the weights again. */
    if (bb_member_fuses(builder, m) && !builder->cut->members[m].is_gpu) {
        struct bb_piece samples = {sent_with(job, true), builder->tiles[m][BB_PART_TRANSFORM]};
        bb_build_by_prb(builder, m, job->fused_transform, BB_PART_TRANSFORM);
        if (!bb_tiles_empty(samples.tiles))
            bb_ledger_move(builder->ledger, BB_STAGE_STORE, samples, bb_device_of(builder, m), BB_HOST);
        return;
    }
    struct bb_span all = bb_span_of_symbols(job->tiles.symbols);
    for (int run = 0, runs = builder->cut->runs, length = bb_span_length(all); run < runs; run++) {
        struct bb_piece samples = {sent_with(job, run + 1 == runs), builder->tiles[m][BB_PART_TRANSFORM]};
        samples.tiles.symbols &=
            (uint16_t)bb_symbols_in(all.first + length * run / runs, all.first + length * (run + 1) / runs);
        if (bb_tiles_empty(samples.tiles))
            continue;
        bb_build_kernel(builder, m, bb_member_fuses(builder, m) ? job->fused_transform : job->transform, samples.tiles);
        bb_ledger_move(builder->ledger, BB_STAGE_STORE, samples, bb_device_of(builder, m), BB_HOST);
    }
}

void bb_ofdm_chain_downlink(struct bb_builder *builder)
{
    bb_build_exchange(builder, BB_ON(GRID), BB_PART_SPATIAL, BB_PART_TRANSFORM);
    for (int m = 0; m < builder->cut->width; m++)
        transform_and_store(builder, m);
}
