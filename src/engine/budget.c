#include "engine/budget.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "device/cpu/cpu_cell.h"
#include "engine/state.h"
#include "instr/cut.h"

enum { MAX_OFFLINE_DEPTH = 16 };

/* A cell gets slots beyond the fewest that keep the pool busy only while they fit in this, on each device. */
static const size_t DEPTH_BUDGET_BYTES = (size_t)1 << 30;

static bool takes_buffers(const struct bb_cell_config *config, int slot)
{
    return (config->cell.role == BB_ROLE_DATA && bb_cell_symbols(&config->cell, slot) == BB_ALL_SYMBOLS) ||
           bb_cell_config_has_work_in(config, slot);
}

/* The most slots that can be on the air or within their deadline at once. A downlink slot is kept until it is sent. */
static int live_depth(const struct bb_cell_config *config)
{
    int span_us = config->cell.direction == BB_UPLINK ? bb_max(config->deadline_us, config->fronthaul.wait_us)
                                                      : config->downlink.lead_us;
    span_us = config->cell.role == BB_ROLE_WEIGHTS ? config->weights_lead_us : span_us;
    int span = (int)bb_min64((int64_t)span_us * BB_US / bb_cell_slot_ns(&config->cell) + 2,
                             BB_MAX_TDD_SLOTS * BB_MAX_LIVE_DEPTH);
    int most = 0;
    for (int slot = 0, open = 0; slot < span + BB_MAX_TDD_SLOTS; slot++) {
        open += takes_buffers(config, slot) - (slot >= span && takes_buffers(config, slot - span));
        most = bb_max(most, open);
    }
    /* Slots that are late still hold their buffers, and a radio that was held up sends several at once. */
    return bb_min(config->cell.direction == BB_UPLINK ? 2 * most : most + 1, BB_MAX_LIVE_DEPTH);
}

unsigned bb_budget_sound_devices(const struct bb_engine *engine)
{
    unsigned sound = 0;
    BB_EACH_BIT (device, engine->present)
        sound |= (unsigned)(bb_engine_device_state(engine, device) != BB_DEVICE_FAILED) << device;
    return sound;
}

static int count_devices(const struct bb_engine *engine, const struct bb_change *change)
{
    return __builtin_popcount(bb_budget_sound_devices(engine)) + change->device_count;
}

static int depth_of(const struct bb_engine *engine, const struct bb_change *change, const struct bb_cell_config *config)
{
    int wanted = 2;
    for (int i = 0; i < change->device_count; i++)
        wanted += change->devices[i].kind == BB_DEVICE_CPU ? change->devices[i].number : 4;
    wanted = engine->options.live ? live_depth(config) : bb_min(wanted, MAX_OFFLINE_DEPTH);
    size_t affordable =
        DEPTH_BUDGET_BYTES / bb_buffers_place(&config->cell, engine->options.dump, BB_ALL_BUFFERS, NULL, NULL);
    /* A live downlink with fewer could not keep its lead. */
    if (engine->options.live && config->cell.direction == BB_DOWNLINK)
        affordable = BB_MAX_LIVE_DEPTH;
    return bb_max((int)bb_min64(wanted, (int64_t)affordable), bb_max(count_devices(engine, change) + 1, 3));
}

struct bb_cell_setup bb_budget_setup(const struct bb_engine *engine, const struct bb_change *change,
                                     const struct bb_new_cell *cell)
{
    struct bb_cell_config companion;
    const struct bb_cell_config *config = cell->config;
    if (cell->uplink) {
        companion = *config;
        bb_cell_config_to_companion(&companion, cell->companion);
        config = &companion;
    }
    return (struct bb_cell_setup){config->cell, depth_of(engine, change, config), engine->options.dump,
                                  engine->options.tuned, .has_uplink = cell->uplink != NULL};
}

bb_buffer_set bb_budget_staged_buffers(const struct bb_engine *engine, const struct bb_change *change)
{
    bb_buffer_set needed =
        count_devices(engine, change) > 1 && !engine->options.dump ? bb_staged_buffers(&change->tuning) : 0;
    /* The policy of a live engine can change, and the default one needs the most. */
    return needed && engine->options.live ? bb_staged_buffers(&(struct bb_tuning){0}) : needed;
}

/* The cells that a device must make room for. The new ones come first. */
struct demands {
    struct bb_cell_setup cells[BB_CELL_PLACES];
    int new_count, count;
    size_t host_bytes;
};

static void list_demands(const struct bb_engine *engine, const struct bb_change *change, struct demands *demands)
{
    bb_buffer_set staged = bb_budget_staged_buffers(engine, change);
    for (const struct bb_new_cell *cell = change->cells; cell < change->cells + change->cell_count; cell++) {
        struct bb_cell_setup *setup = &demands->cells[demands->count++];
        *setup = bb_budget_setup(engine, change, cell);
        demands->host_bytes +=
            bb_cell_host_bytes(setup, bb_host_buffers(setup->dump) | bb_staged_buffers_of(&setup->cell, staged));
        demands->host_bytes += cell->uplink ? 0 : bb_lasting_place(&setup->cell, BB_ALL_BUFFERS, NULL, NULL);
    }
    demands->new_count = demands->count;
    for (int place = 0; place < engine->cell_room; place++) {
        const struct bb_engine_cell *cell = engine->made[place];
        if (!cell)
            continue;
        demands->cells[demands->count++] = cell->setup;
        demands->host_bytes +=
            cell->staged ? 0 : bb_cell_host_bytes(&cell->setup, bb_staged_buffers_of(&cell->setup.cell, staged));
    }
}

static bool check_device(struct demands *demands, const struct bb_device_config *device,
                         const struct bb_device *running, struct bb_error *error)
{
    int count = running ? demands->new_count : demands->count;
    if (device->kind == BB_DEVICE_CPU) {
        for (int i = 0; i < count; i++)
            demands->host_bytes += bb_cpu_cell_bytes(&demands->cells[i]);
        return true;
    }
    if (device->kind == BB_DEVICE_MPI)
        return true; /* its worker checks each cell as it is added */
    const struct bb_cuda_module *cuda = bb_cuda_module_load(error);
    if (cuda && (count == 0 || cuda->fits(device->number, demands->cells, count, running, error)))
        return true;
    bb_error_prefix(error, "cuda:%d: ", device->number);
    return false;
}

/* Linux would grant the memory all the same, and end the process once it was touched. */
static bool check_host(const struct bb_engine *engine, size_t wanted, struct bb_error *error)
{
    size_t available = bb_memory_available();
    /* A stall is better than a refusal, but unpinning would wait for a GPU that hangs. */
    size_t spare = bb_engine_writes_pending(engine) ? 0 : engine->memory->bytes;
    if (spare && bb_spares_most_for(engine->memory, wanted) > available && wanted <= available + spare) {
        bb_spares_release(engine->memory);
        available += spare;
    }
    return wanted <= available ||
           bb_invalid(error,
                      "the cells want %zu MB of memory, and this host has %zu available; use fewer or "
                      "smaller cells, or fewer cpu devices",
                      wanted / 1000000, available / 1000000);
}

bool bb_budget_check(const struct bb_engine *engine, const struct bb_change *change, struct bb_error *error)
{
    struct demands *demands = bb_memory_zeros(sizeof *demands, error);
    if (!demands)
        return false;
    list_demands(engine, change, demands);
    bool fits = true;
    BB_EACH_BIT (device, bb_budget_sound_devices(engine))
        fits = fits && check_device(demands, &engine->pool.wanted[device], engine->pool.devices[device], error);
    for (int i = 0; i < change->device_count; i++)
        fits = fits && check_device(demands, &change->devices[i], NULL, error);
    /* Memory that is not made resident costs only as much as a recording touches. */
    fits = fits && (!engine->options.tuned || check_host(engine, demands->host_bytes, error));
    free(demands);
    return fits;
}
