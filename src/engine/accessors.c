/* What can be read of an engine. */
#include "engine/state.h"

const char *bb_device_state_name(enum bb_device_state state)
{
    static const char *const names[BB_DEVICE_STATES] = {"active", "draining", "drained", "failed"};
    return names[state];
}

const struct bb_error *bb_engine_fatal_error(const struct bb_engine *engine)
{
    return engine->fatal_error.status == BB_OK ? NULL : &engine->fatal_error;
}

uint64_t bb_engine_progress(const struct bb_engine *engine)
{
    return bb_counter_get(&engine->progress);
}

int bb_engine_wake_fd(const struct bb_engine *engine)
{
    return engine->wake_fd;
}

int bb_engine_depth(const struct bb_engine *engine, int cell)
{
    return engine->made[cell]->setup.slots;
}

int bb_engine_downlink(const struct bb_engine *engine, int cell)
{
    return engine->made[cell]->companions[BB_COMPANION_DOWNLINK];
}

int bb_engine_srs(const struct bb_engine *engine, int cell)
{
    return engine->made[cell]->companions[BB_COMPANION_SRS];
}

int bb_engine_weights(const struct bb_engine *engine, int cell)
{
    return engine->made[cell]->companions[BB_COMPANION_WEIGHTS];
}

const struct bb_pool *bb_engine_pool(const struct bb_engine *engine)
{
    return &engine->pool;
}

const struct bb_cell_config *bb_engine_cell_config(const struct bb_engine *engine, int cell)
{
    return &engine->made[cell]->config;
}

const struct bb_cell_stats *bb_engine_cell_stats(const struct bb_engine *engine, int cell)
{
    return engine->made[cell]->stats;
}

const struct bb_device_stats *bb_engine_device_stats(const struct bb_engine *engine, int device)
{
    return &engine->device_records[device].stats;
}

unsigned bb_engine_devices(const struct bb_engine *engine)
{
    return engine->present;
}

unsigned bb_engine_writes_pending(const struct bb_engine *engine)
{
    return atomic_load(&engine->writes_pending);
}

enum bb_device_state bb_engine_device_state(const struct bb_engine *engine, int device)
{
    return atomic_load(&engine->device_records[device].state);
}

const char *bb_engine_device_fault(const struct bb_engine *engine, int device)
{
    return engine->device_records[device].fault.message;
}

const struct bb_board *bb_engine_board(const struct bb_engine *engine, int device)
{
    return bb_sched_board(engine->sched, device);
}

struct bb_load_estimate bb_engine_load_estimate(const struct bb_engine *engine, int cell)
{
    struct bb_group group = {.job = engine->cells[cell]->job, .cell = cell};
    int alike = 0;
    for (int other = 0; other < engine->cell_end; other++)
        alike +=
            engine->cells[other] && !engine->cells[other]->leaving && engine->cells[other]->job.flow == group.job.flow;
    group.sharers = bb_clamp(alike / bb_max(__builtin_popcount(engine->usable), 1), 1, BB_BATCH_ITEMS);
    return bb_sched_load_estimate(engine->sched, &group);
}

const struct bb_sched_counts *bb_engine_counts(const struct bb_engine *engine, int device)
{
    return bb_sched_counts(engine->sched, device);
}

const struct bb_tuning *bb_engine_tuning(const struct bb_engine *engine)
{
    return &engine->tuning;
}

struct bb_crossovers bb_engine_crossovers(const struct bb_engine *engine)
{
    return (struct bb_crossovers){engine->crossovers[0], engine->crossovers[1], engine->crossovers[2]};
}
