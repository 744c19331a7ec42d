/* Times large transfers to, from and between two workers, in one shot and as the engine chooses. It is rank 0 of an MPI
 * job, and prints a line for each: the way, the bytes, and the median microseconds of both methods. */
#include <stdio.h>
#include <stdlib.h>

#include "base/options.h"
#include "engine/state.h"
#include "instr/transfer.h"
#include "tests/support/scene.h"

enum { ROUNDS = 7, PRBS = 273, ANTENNAS = 16 };
enum way { TO_WORKER, FROM_WORKER, BETWEEN_WORKERS, WAYS };

static void ignore_slot(void *context, const struct bb_slot_result *result)
{
    (void)context;
    (void)result;
}

/* The grid of a slot, as the scheduler would move it. */
static bool time_once(struct bb_engine *engine, enum way way, float *us, size_t *bytes, struct bb_error *error)
{
    static struct bb_ledger ledger;
    struct bb_slot *slot = bb_engine_reserve(engine, 0);
    bb_cell_usual_plan(&slot->cell->config, slot->set->host[BB_BUFFER_PLAN]);
    bb_engine_open(engine, slot, 0);
    slot->group.has_graph = true;
    struct bb_piece grid = {BB_ON(GRID), slot->group.job.tiles};
    const struct bb_party parties[] = {{0, .has = grid.tiles}, {1, .wants = grid.tiles}};
    *bytes = bb_job_piece_bytes(&slot->group.job, grid);
    bb_ledger_open(&ledger, &slot->group.graph, &slot->group.job);
    if (way == BETWEEN_WORKERS)
        bb_exchange(&ledger, &(struct bb_fabric){.crossovers = bb_engine_crossovers(engine)}, grid.buffers, parties, 2,
                    false);
    else
        bb_ledger_move(&ledger, BB_STAGE_COPY, grid, way == TO_WORKER ? BB_HOST : 0, way == TO_WORKER ? 0 : BB_HOST);
    int64_t start_ns = bb_now_ns();
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, start_ns, 0);
    bool fine = bb_engine_drain(engine, 0, error);
    *us = (float)(bb_now_ns() - start_ns) / BB_US;
    return fine;
}

static struct bb_engine *make_engine(int64_t pipeline_from_bytes, struct bb_error *error)
{
    static struct bb_cell_config cell = {.name = "a", .deadline_us = 2000, .fronthaul.time_scale = 1};
    struct bb_config config = {.cells = &cell, .cell_count = 1};
    cell.cell = scene_cell(PRBS, ANTENNAS);
    cell.cell.max_layers = 1;
    if (!bb_config_override_pool(&config.pool, "mpi:0,mpi:1", NULL, BB_CONFIG_OFFLINE, error))
        return NULL;
    config.pool.tuning.crossovers.pipeline_from_bytes = pipeline_from_bytes;
    struct bb_engine *engine = bb_engine_create(&config, &(struct bb_engine_options){.deliver = ignore_slot}, error);
    if (engine)
        engine->calibrating = true; /* these slots have no results */
    return engine;
}

/* The methods take turns, so that both meet the same load on the host. */
static bool time_way(struct bb_engine *const engines[2], enum way way, struct bb_error *error)
{
    static const char *const names[WAYS] = {"to_worker", "from_worker", "between_workers"};
    float us[2][ROUNDS];
    size_t bytes = 0;
    for (int i = 0; i < 2 * ROUNDS; i++)
        if (!time_once(engines[i % 2], way, &us[i % 2][i / 2], &bytes, error))
            return false;
    for (int method = 0; method < 2; method++)
        qsort(us[method], ROUNDS, sizeof(float), bb_compare_floats);
    printf("%s %zu %.0f %.0f\n", names[way], bytes, us[0][ROUNDS / 2], us[1][ROUNDS / 2]);
    return true;
}

int main(void)
{
    struct bb_error error;
    struct bb_engine *engines[2] = {make_engine(INT32_MAX, &error)};
    bool fine = engines[0] && (engines[1] = make_engine(0, &error));
    for (enum way way = 0; fine && way < WAYS; way++)
        fine = time_way(engines, way, &error);
    bb_engine_destroy(engines[0]);
    bb_engine_destroy(engines[1]);
    return fine ? bb_finish_output() : bb_report_error(&error);
}
