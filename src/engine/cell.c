/* A cell's slots, and its memory on the host. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/state.h"
#include "instr/cut.h"

_Static_assert((int)BB_MAX_LIVE_DEPTH <= BB_CACHE_ENTRIES, "each set of buffers is an entry, so one is always free");

size_t bb_cell_host_bytes(const struct bb_cell_setup *setup, bb_buffer_set buffers)
{
    return (size_t)setup->slots * bb_buffers_place(&setup->cell, setup->dump, buffers, NULL, NULL);
}

static bool take(const struct bb_engine *engine, size_t size, bool resident, struct bb_host_memory *memory,
                 struct bb_error *error)
{
    if (!(memory->block = bb_spares_take(engine->memory, size, error)))
        return false;
    memory->bytes = memory->block->memory;
    memory->size = size;
    if (resident)
        explicit_bzero(memory->bytes, size);
    return true;
}

static bool allocate(const struct bb_engine *engine, const struct bb_cell_setup *setup, bb_buffer_set buffers,
                     struct bb_host_memory *memory, struct bb_error *error)
{
    memory->buffers = buffers;
    return take(engine, bb_cell_host_bytes(setup, buffers), setup->tuned, memory, error);
}

/* A set's other buffers may be in use meanwhile. */
static void share_out(struct bb_engine_cell *cell, const struct bb_host_memory *memory)
{
    for (int i = 0; i < cell->setup.slots; i++) {
        void *buffers[BB_BUFFERS];
        bb_buffers_place(&cell->setup.cell, cell->setup.dump, memory->buffers,
                         (char *)memory->bytes + memory->size / (size_t)cell->setup.slots * (size_t)i, buffers);
        BB_EACH_BIT (buffer, memory->buffers)
            cell->sets[i].host[buffer] = buffers[buffer];
    }
}

static bool make_slots(const struct bb_engine *engine, struct bb_engine_cell *cell, struct bb_error *error)
{
    size_t depth = (size_t)cell->setup.slots;
    double scale = engine->options.live ? cell->config.fronthaul.time_scale : 1;
    if (!(cell->slots = bb_memory_allocate(depth * sizeof *cell->slots, true, error)) ||
        !(cell->sets = bb_memory_zeros(depth * sizeof *cell->sets, error)) ||
        !allocate(engine, &cell->setup, bb_host_buffers(cell->setup.dump), &cell->memory, error))
        return false;
    share_out(cell, &cell->memory);
    for (int i = cell->setup.slots - 1; i >= 0; i--) {
        struct bb_slot *slot = &cell->slots[i];
        if (!bb_group_init(&slot->group, engine->device_room))
            return bb_fail(error, "out of memory");
        slot->group.cell = cell->place;
        slot->group.slot_ns = (int64_t)((double)bb_cell_slot_ns(&cell->config.cell) * scale);
        slot->cell = cell;
        slot->set = &cell->sets[i];
        slot->set->index = i;
        cell->state.weights.entries[i].bundles = slot->set->host[BB_BUFFER_BUNDLES];
        BB_EACH_BIT (buffer, bb_lasting_buffers())
            slot->set->host[buffer] = cell->uplink->state.lasting[buffer];
        slot->next = cell->free;
        cell->free = slot;
    }
    return true;
}

static bool make_lasting(const struct bb_engine *engine, struct bb_engine_cell *cell, bb_buffer_set buffers,
                         bool resident, struct bb_host_memory *memory, struct bb_error *error)
{
    size_t size = cell->uplink == cell ? bb_lasting_place(&cell->config.cell, buffers, NULL, NULL) : 0;
    if (size && !take(engine, size, resident, memory, error))
        return false;
    bb_lasting_place(&cell->config.cell, buffers, memory->bytes, cell->state.lasting);
    return true;
}

static bool make_state(const struct bb_engine *engine, struct bb_engine_cell *cell, struct bb_error *error)
{
    bb_buffer_set held = engine->device_room > 1 ? bb_pipeline()->held : 0;
    const struct bb_cell_config *config = &cell->config;
    cell->state.harq.expiry_slots = config->harq_expiry_ms * BB_MS / bb_cell_slot_ns(&config->cell);
    cell->state.harq.events = cell->stats->harq;
    return bb_state_init(&cell->state, &config->cell, &config->sounding, &cell->uplink->state, cell->setup.slots,
                         error) &&
           make_lasting(engine, cell, bb_lasting_buffers() & ~bb_pipeline()->held, cell->setup.tuned, &cell->mirrored,
                        error) &&
           make_lasting(engine, cell, held, engine->options.live, &cell->held_memory, error);
}

static size_t most_pdus(const struct bb_cell_config *config)
{
    return (size_t)bb_min(BB_MAX_SSBS + config->control.lists[config->cell.direction].count + config->user_count,
                          BB_MAX_PDUS);
}

bool bb_cell_has_companion(const struct bb_cell_config *config, enum bb_companion companion)
{
    if (companion == BB_COMPANION_DOWNLINK)
        return config->downlink.max_layers > 0;
    return config->cell.array && (companion == BB_COMPANION_WEIGHTS || config->cell.srs_ports);
}

void bb_cell_config_to_companion(struct bb_cell_config *config, enum bb_companion companion)
{
    static void (*const convert[BB_COMPANIONS])(struct bb_cell_config *) = {
        bb_cell_config_to_downlink, bb_cell_config_to_srs, bb_cell_config_to_weights};
    convert[companion](config);
}

struct bb_engine_cell *bb_cell_create(const struct bb_engine *engine, const struct bb_cell_config *config,
                                      struct bb_engine_cell *uplink, enum bb_companion companion, int place, int depth,
                                      struct bb_error *error)
{
    struct bb_engine_cell *cell = bb_memory_zeros(sizeof *cell, error);
    if (!cell)
        return NULL;
    cell->config = *config;
    if (uplink)
        bb_cell_config_to_companion(&cell->config, companion);
    cell->setup = (struct bb_cell_setup){cell->config.cell,     depth,          engine->options.dump,
                                         engine->options.tuned, uplink != NULL, uplink ? uplink->place : BB_NONE};
    cell->place = place;
    for (int i = 0; i < BB_COMPANIONS; i++)
        cell->companions[i] = BB_NONE;
    cell->uplink = uplink ? uplink : cell;
    /* So that no slot waits for the pages that these take. */
    for (int i = 0; engine->options.live && i < BB_CACHED_REQUESTS; i++)
        explicit_bzero(&cell->requests.entries[i], offsetof(struct bb_cached_request, request.pdus) +
                                                       most_pdus(&cell->config) * sizeof(struct bb_pdu));
    cell->has_control_plan = bb_cell_control_plan(&cell->config, &cell->plan);
    bb_cell_usual_plan(&cell->config, &cell->plan);
    bb_job_make(&cell->job, &cell->config.cell, &cell->plan, engine->options.dump);
    if ((cell->stats = bb_memory_allocate(sizeof *cell->stats, true, error)) && make_state(engine, cell, error) &&
        make_slots(engine, cell, error))
        return cell;
    bb_cell_destroy(engine, cell);
    return NULL;
}

static bool pin(const struct bb_host_memory *memory, struct bb_device *device, struct bb_error *error)
{
    return !device->pin || !memory->bytes || device->pin(device, memory->bytes, memory->block->bytes, error);
}

static void unpin(const struct bb_host_memory *memory, struct bb_device *device)
{
    if (device->unpin && memory->bytes)
        device->unpin(device, memory->bytes);
}

bool bb_cell_pin(struct bb_engine_cell *cell, struct bb_device *device, struct bb_error *error)
{
    return pin(&cell->memory, device, error) && pin(&cell->staging, device, error) &&
           pin(&cell->mirrored, device, error) && pin(&cell->held_memory, device, error);
}

void bb_cell_unpin(const struct bb_engine_cell *cell, struct bb_device *device)
{
    unpin(&cell->memory, device);
    unpin(&cell->staging, device);
    unpin(&cell->mirrored, device);
    unpin(&cell->held_memory, device);
}

bool bb_cell_make_staging(const struct bb_engine *engine, struct bb_engine_cell *cell, bb_buffer_set buffers,
                          struct bb_error *error)
{
    if (!allocate(engine, &cell->setup, bb_staged_buffers_of(&cell->setup.cell, buffers), &cell->staging, error))
        return false;
    BB_EACH_BIT (device, cell->on_devices)
        if (atomic_load(&engine->device_records[device].state) != BB_DEVICE_FAILED &&
            !pin(&cell->staging, engine->pool.devices[device], error))
            return false;
    return true;
}

void bb_cell_stage(struct bb_engine_cell *cell)
{
    if (cell->staging.bytes && !cell->staged)
        share_out(cell, &cell->staging);
    cell->staged = cell->staging.bytes != NULL;
}

void bb_cell_drop_staging(const struct bb_engine *engine, struct bb_engine_cell *cell)
{
    bb_spares_give(engine->memory, cell->staging.block);
    cell->staging = (struct bb_host_memory){0};
}

void bb_cell_destroy(const struct bb_engine *engine, struct bb_engine_cell *cell)
{
    if (!cell)
        return;
    BB_EACH_BIT (i, cell->on_devices)
        engine->pool.devices[i]->remove_cell(engine->pool.devices[i], cell->place);
    for (int i = 0; cell->slots && i < cell->setup.slots; i++)
        bb_group_free(&cell->slots[i].group);
    free(cell->slots);
    free(cell->sets);
    bb_spares_give(engine->memory, cell->memory.block);
    bb_spares_give(engine->memory, cell->mirrored.block);
    bb_spares_give(engine->memory, cell->held_memory.block);
    bb_state_free(&cell->state);
    bb_spares_give(engine->memory, cell->staging.block);
    free(cell->unused_stats ? cell->unused_stats : cell->stats);
    free(cell);
}
