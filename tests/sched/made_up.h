/* A pipeline that is no physical layer: `spin` by antenna, `sift` by PRB and `seal` by block. */
#ifndef BB_TESTS_SCHED_MADE_UP_H
#define BB_TESTS_SCHED_MADE_UP_H

#include "instr/builder.h"
#include "instr/operand.h"

enum { SPIN = BB_FIRST_KERNEL, SIFT, SEAL };
enum { NOTES, RAW, SPUN, SIFTED, SEALED };

static struct bb_amount made_up_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    (void)cell, (void)plan;
    return (struct bb_amount){3e4f * (float)(range.count * range.symbols), 1e3f * (float)range.count};
}

static bool visit_notes(struct bb_visit *visit)
{
    return bb_offer_bytes(visit, 0, 100);
}

static bool visit_tiles(struct bb_visit *visit)
{
    struct bb_tiles tiles = visit->tiles;
    int count = bb_span_length(tiles.antennas) * bb_span_length(tiles.prbs) * __builtin_popcount(tiles.symbols);
    return bb_offer_bytes(visit, 0, (size_t)count * (visit->buffer == RAW ? 28 : 2));
}

static int any_block(const struct bb_plan *plan, int block)
{
    (void)plan;
    return block;
}

static void made_up_build(struct bb_builder *builder)
{
    for (int m = 0; m < builder->cut->width; m++) {
        struct bb_tiles all = builder->tiles[m][BB_PART_TRANSFORM];
        for (int run = 0, runs = builder->cut->runs, last = BB_NONE; run < runs; run++) {
            struct bb_piece raw = {BB_BIT(RAW), all};
            raw.tiles.symbols &= (uint16_t)bb_symbols_in(BB_SYMBOLS * run / runs, BB_SYMBOLS * (run + 1) / runs);
            int load = bb_tiles_empty(raw.tiles)
                           ? BB_NONE
                           : bb_ledger_move(builder->ledger, BB_STAGE_LOAD, raw, BB_HOST, bb_device_of(builder, m));
            if (last != BB_NONE && load != BB_NONE)
                builder->ledger->graph->nodes[last].next_run = (int16_t)load;
            last = load;
        }
        bb_build_kernel(builder, m, SPIN, all);
    }
    bb_build_exchange(builder, BB_BIT(SPUN), BB_PART_TRANSFORM, BB_PART_SPATIAL);
    for (int m = 0; m < builder->cut->width; m++)
        bb_build_by_prb(builder, m, SIFT, BB_PART_SPATIAL);
    bb_build_exchange(builder, BB_BIT(SIFTED), BB_PART_SPATIAL, BB_PART_CODING);
    for (int m = 0; m < builder->cut->width; m++) {
        struct bb_piece sealed = {BB_BIT(SEALED), builder->tiles[m][BB_PART_CODING]};
        bb_build_by_block(builder, m, SEAL);
        if (!bb_tiles_empty(sealed.tiles))
            bb_ledger_move(builder->ledger, BB_STAGE_STORE, sealed, bb_device_of(builder, m), BB_HOST);
    }
}

static void made_up_extend(struct bb_builder *builder)
{
    bb_build_kernel(builder, 0, SIFT, builder->job->granted);
    bb_build_kernel(builder, 0, SEAL, builder->job->granted);
    bb_ledger_move(builder->ledger, BB_STAGE_STORE, (struct bb_piece){BB_BIT(SEALED), builder->job->granted},
                   bb_device_of(builder, 0), BB_HOST);
}

enum { BY_TILE = BB_BY_ANTENNA | BB_BY_SYMBOL | BB_BY_PRB };

static const struct bb_pipeline made_up = {
    .stages = {[SPIN] = {SPIN, "spin", BB_AXIS_ANTENNAS, .by_symbol = true, .reads = BB_BIT(RAW),
                         .writes = BB_BIT(SPUN), .cost = made_up_cost},
               [SIFT] = {SIFT, "sift", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_BIT(SPUN), .writes = BB_BIT(SIFTED),
                         .cost = made_up_cost},
               [SEAL] = {SEAL, "seal", BB_AXIS_BLOCKS, .reads = BB_BIT(SIFTED), .writes = BB_BIT(SEALED),
                         .cost = made_up_cost}},
    .buffers = {{NOTES, .visit = visit_notes},
                {RAW, BY_TILE, .visit = visit_tiles},
                {SPUN, BY_TILE, .visit = visit_tiles},
                {SIFTED, BB_BY_SYMBOL | BB_BY_PRB | BB_BY_BLOCK, .visit = visit_tiles},
                {SEALED, BB_BY_BLOCK, .visit = visit_notes}},
    .build = made_up_build,
    .extend = made_up_extend,
    .block_boundary = any_block,
};

static inline void made_up_job(struct bb_job *job, int antennas, int prbs, int blocks)
{
    const struct bb_tiles all = {bb_span_of(0, antennas), bb_span_of(0, prbs), bb_span_of(0, blocks), BB_ALL_SYMBOLS};
    const bb_stage_set kernels = BB_BIT(SPIN) | BB_BIT(SIFT) | BB_BIT(SEAL);
    *job = (struct bb_job){&made_up,      .spreadable = true,          .tiles = all,     .granted = all,
                           .prb_step = 1, .batchable = ~BB_RUNS(COPY), .transform = SPIN};
    job->stages = job->gpu_stages = job->cpu_stages = BB_RUNS(LOAD_PLAN) | BB_RUNS(LOAD) | kernels | BB_RUNS(STORE);
    job->whole[BB_STAGE_LOAD_PLAN] =
        bb_job_move(job, BB_STAGE_LOAD_PLAN, BB_ROUTE_IN, (struct bb_piece){BB_BIT(NOTES), all});
    job->whole[BB_STAGE_LOAD] = bb_job_move(job, BB_STAGE_LOAD, BB_ROUTE_IN, (struct bb_piece){BB_BIT(RAW), all});
    job->whole[BB_STAGE_STORE] = bb_job_move(job, BB_STAGE_STORE, BB_ROUTE_OUT, (struct bb_piece){BB_BIT(SEALED), all});
    bb_job_cost_kernels(job, kernels, all);
    BB_EACH_BIT (stage, job->stages)
        job->size += job->whole[stage].work;
}

#endif
