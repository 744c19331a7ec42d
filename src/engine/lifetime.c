/* An engine with no cell and no device, the devices that its scheduler may use, and its end. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "engine/change.h"
#include "engine/state.h"

static void *allocate(size_t bytes, struct bb_error *error)
{
    return bb_memory_allocate(bytes, false, error);
}

static void release(void *context, void *memory)
{
    const struct bb_pool *pool = context;
    for (int i = 0; i < BB_MAX_DEVICES; i++)
        if (pool->devices[i] && pool->devices[i]->unpin)
            pool->devices[i]->unpin(pool->devices[i], memory);
    free(memory);
}

void bb_engine_trim(struct bb_engine *engine)
{
    bool pinned = false, cells = false;
    BB_EACH_BIT (device, engine->own_memory.first ? engine->present : 0)
        pinned |= engine->pool.devices[device]->pin != NULL;
    for (int place = 0; pinned && place < engine->cell_room; place++)
        cells |= engine->made[place] != NULL;
    /* Unpinning would also wait for a GPU that hangs. */
    if (!pinned || (!cells && !bb_engine_writes_pending(engine)))
        bb_spares_release(&engine->own_memory);
}

struct bb_engine *bb_engine_create_empty(const struct bb_engine_options *options, int device_room, int cell_room,
                                         struct bb_error *error)
{
    struct bb_engine *engine = bb_memory_allocate(sizeof *engine, true, error);
    if (!engine)
        return NULL;
    engine->options = *options;
    engine->options.tuned |= options->live;
    engine->samples_times = options->live;
    engine->own_memory = (struct bb_spares){.allocate = allocate, .release = release, .context = &engine->pool};
    engine->memory = &engine->own_memory;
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
    BB_EACH_BIT (device, engine->present)
        atomic_store(&engine->pool.devices[device]->pipeline_from_bytes, engine->tuning.crossovers.pipeline_from_bytes);
    bb_engine_publish_crossovers(engine);
}

void bb_change_free_device(struct bb_engine *engine, int device)
{
    struct bb_device *freed = engine->pool.devices[device];
    /* One that hung in its calibration would never let go. It had work only on memory of its own, which it keeps. */
    bool hangs = atomic_load(&freed->halting) && !atomic_load(&freed->quiet);
    for (int place = 0; place < engine->cell_room; place++) {
        if (!engine->made[place])
            continue;
        engine->made[place]->on_devices &= ~(1u << device);
        if (hangs)
            bb_cell_unpin(engine->made[place], freed);
    }
    engine->pool.devices[device] = NULL;
    if (!hangs)
        freed->destroy(freed);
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
    bb_spares_release(&engine->own_memory);
    bb_sched_destroy(engine->sched);
    if (engine->wake_fd >= 0)
        close(engine->wake_fd);
    if (engine->calibration_fd >= 0)
        close(engine->calibration_fd);
    free(engine);
}
