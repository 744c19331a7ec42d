/* Making an engine from a configuration. */
#include <string.h>

#include "engine/budget.h"
#include "engine/state.h"

static struct bb_change first_change(const struct bb_config *config, const struct bb_pool *pool)
{
    struct bb_change change = {.cell_count = config->cell_count,
                               .device_count = pool->count,
                               .tuning = config->pool.tuning,
                               .hang_ms = config->pool.hang_ms};
    for (int i = 0; i < config->cell_count; i++)
        change.cells[i] = (struct bb_new_cell){&config->cells[i], .replaces = BB_NONE};
    memcpy(change.devices, pool->wanted, sizeof change.devices);
    return change;
}

bool bb_engine_would_fit(const struct bb_config *config, struct bb_error *error)
{
    struct bb_pool pool = {0};
    /* A worker checks its own memory, and can be asked only from within its job. */
    struct bb_pool_config local = config->pool;
    local.device_count = 0;
    for (int i = 0; i < config->pool.device_count; i++)
        if (config->pool.devices[i].kind != BB_DEVICE_MPI)
            local.devices[local.device_count++] = config->pool.devices[i];
    if (!bb_pool_resolve(&pool, &local, error))
        return false;
    struct bb_change change = first_change(config, &pool);
    struct bb_engine *engine = bb_engine_create_empty(&(struct bb_engine_options){.live = true}, 1, 1, error);
    bool fits = engine && bb_budget_check(engine, &change, error);
    bb_engine_destroy(engine);
    return fits;
}

static bool fill(struct bb_engine *engine, const struct bb_config *config, const struct bb_pool *pool,
                 struct bb_error *error)
{
    struct bb_change change = first_change(config, pool);
    engine->pool.no_gpu = pool->no_gpu;
    bool lone_worker = pool->count == 1 && pool->wanted[0].kind == BB_DEVICE_CPU && pool->wanted[0].number == 1;
    engine->options.on_one_thread =
        lone_worker && (engine->options.on_one_thread || (engine->options.polls && bb_pool_spare_cores(pool) <= 0));
    engine->options.polls &= bb_pool_spare_cores(pool) >= 0 && !engine->options.on_one_thread;
    engine->drain_polls = engine->options.polls && bb_pool_spare_cores(pool) > 0;
    bool prepared = bb_change_prepare(engine, &change, error);
    if (prepared)
        bb_change_commit(engine, &change);
    bb_change_end(engine, &change);
    return engine->started = prepared && bb_engine_calibrate(engine, error);
}

struct bb_engine *bb_engine_create(const struct bb_config *config, const struct bb_engine_options *options,
                                   struct bb_error *error)
{
    struct bb_pool pool = {0};
    if (!bb_pool_resolve(&pool, &config->pool, error))
        return NULL;
    struct bb_engine *engine =
        options->live ? bb_engine_create_empty(options, BB_MAX_DEVICES, BB_CELL_PLACES, error)
                      : bb_engine_create_empty(options, pool.count, (1 + BB_COMPANIONS) * config->cell_count, error);
    if (engine && fill(engine, config, &pool, error))
        return engine;
    /* One that hung in its calibration would never let go. */
    BB_EACH_BIT (device, engine ? engine->present : 0)
        if (!bb_device_halts_soon(engine->pool.devices[device]))
            return NULL;
    bb_engine_destroy(engine);
    return NULL;
}
