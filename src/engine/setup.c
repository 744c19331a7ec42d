/* Making and ending an engine. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "engine/budget.h"
#include "engine/state.h"

struct bb_engine *bb_engine_create_empty(const struct bb_engine_options *options, int device_room, int cell_room,
                                         struct bb_error *error)
{
    struct bb_engine *engine = bb_memory_allocate(sizeof *engine, true, error);
    if (!engine)
        return NULL;
    engine->options = *options;
    engine->options.tuned |= options->live;
    engine->device_room = device_room;
    engine->cell_room = cell_room;
    engine->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    engine->calibration_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (engine->wake_fd < 0 || engine->calibration_fd < 0)
        bb_error_set(error, BB_FAILED, "cannot make an eventfd: %s", strerror(errno));
    else if (!(engine->sched =
                   bb_sched_create(&(struct bb_sched_setup){.device_room = device_room, .cell_room = cell_room})))
        bb_error_set(error, BB_FAILED, "out of memory");
    else
        return engine;
    bb_engine_destroy(engine);
    return NULL;
}

void bb_engine_publish_crossovers(struct bb_engine *engine)
{
    struct bb_crossovers crossovers = bb_sched_crossovers(engine->sched);
    engine->crossovers[0] = crossovers.peer_from_bytes;
    engine->crossovers[1] = crossovers.pipeline_from_bytes;
    engine->crossovers[2] = crossovers.broadcast_from_bytes;
}

void bb_engine_use(struct bb_engine *engine)
{
    bb_sched_use(engine->sched, engine->usable, engine->reaches, &engine->tuning);
    bb_engine_publish_crossovers(engine);
}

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
    if (!bb_pool_resolve(&pool, &config->pool, error))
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
    engine->options.polls &= bb_pool_spare_cores(pool) >= 0;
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
                      : bb_engine_create_empty(options, pool.count, BB_DIRECTIONS * config->cell_count, error);
    if (engine && fill(engine, config, &pool, error))
        return engine;
    /* One that hung in its calibration would never let go. */
    BB_EACH_BIT (device, engine ? engine->present : 0)
        if (!bb_engine_halts_soon(engine->pool.devices[device]))
            return NULL;
    bb_engine_destroy(engine);
    return NULL;
}

void bb_engine_destroy(struct bb_engine *engine)
{
    if (!engine)
        return;
    /* One may be copying into another. */
    BB_EACH_BIT (device, engine->present)
        bb_device_stop(engine->pool.devices[device]);
    BB_EACH_BIT (device, engine->present)
        bb_change_free_device(engine, device);
    for (int place = 0; place < engine->cell_room; place++)
        bb_cell_destroy(engine, engine->made[place]);
    bb_sched_destroy(engine->sched);
    if (engine->wake_fd >= 0)
        close(engine->wake_fd);
    if (engine->calibration_fd >= 0)
        close(engine->calibration_fd);
    free(engine);
}
