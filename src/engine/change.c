#include "engine/change.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "device/cpu/cpu_device.h"
#include "engine/budget.h"
#include "engine/state.h"

void bb_change_begin(const struct bb_engine *engine, struct bb_change *change)
{
    *change = (struct bb_change){.tuning = engine->tuning, .hang_ms = (int)(engine->hang_ns / BB_MS)};
}

static int companion_of(const struct bb_engine *engine, int cell, enum bb_companion companion)
{
    return cell == BB_NONE ? BB_NONE : engine->made[cell]->companions[companion];
}

static void add_companions(const struct bb_engine *engine, struct bb_change *change)
{
    int removed = change->removed_count, added = change->cell_count;
    for (enum bb_companion companion = 0; companion < BB_COMPANIONS; companion++) {
        for (int i = 0; i < removed; i++)
            if (companion_of(engine, change->removed[i], companion) != BB_NONE)
                change->removed[change->removed_count++] = companion_of(engine, change->removed[i], companion);
        for (const struct bb_new_cell *cell = change->cells; cell < change->cells + added; cell++) {
            int old = companion_of(engine, cell->replaces, companion);
            if (bb_cell_has_companion(cell->config, companion))
                change->cells[change->cell_count++] =
                    (struct bb_new_cell){cell->config, .replaces = old, .uplink = cell, .companion = companion};
            else if (old != BB_NONE)
                change->removed[change->removed_count++] = old;
        }
    }
}

static bool find_places(const struct bb_engine *engine, struct bb_change *change, struct bb_error *error)
{
    int place = 0;
    for (struct bb_new_cell *cell = change->cells; cell < change->cells + change->cell_count; cell++) {
        while (place < engine->cell_room && engine->made[place])
            place++;
        if (place == engine->cell_room)
            return bb_fail(error, "too many cells that were replaced still have slots in flight; try again");
        cell->place = place++;
    }
    place = 0;
    for (int i = 0; i < change->device_count; i++) {
        while (place < engine->device_room && engine->pool.devices[place])
            place++;
        if (place == engine->device_room)
            return bb_invalid(error, "a pool holds at most %d devices, those that are drained or leaving included",
                              BB_MAX_DEVICES);
        change->device_places[i] = place++;
    }
    return true;
}

static bool put_on_device(struct bb_engine *engine, struct bb_engine_cell *cell, int place, struct bb_error *error)
{
    struct bb_device *device = engine->pool.devices[place];
    cell->on_devices |= 1u << place;
    if (device->add_cell(device, cell->place, &cell->setup, error) && bb_cell_pin(cell, device, error))
        return true;
    bb_error_prefix(error, "%s: cell %s: ", device->name, cell->config.name);
    return false;
}

/* Of the cells that have run, the one whose usual slot has the same stages and is nearest in size. Among equals it
 * is the one that this cell replaces. */
static int find_like(const struct bb_engine *engine, const struct bb_engine_cell *cell, int replaces)
{
    int like = BB_NONE;
    float least = INFINITY;
    for (int place = 0; place < engine->cell_room; place++) {
        const struct bb_engine_cell *other = engine->made[place];
        float distance = other && other->committed && other->job.stages == cell->job.stages
                             ? fabsf(logf(other->job.size / cell->job.size))
                             : INFINITY;
        like = distance < least || (distance == least && isfinite(least) && place == replaces) ? place : like;
        least = fminf(least, distance);
    }
    return like;
}

static bool make_cells(struct bb_engine *engine, struct bb_change *change, struct bb_error *error)
{
    for (struct bb_new_cell *new = change->cells; new < change->cells + change->cell_count; new ++) {
        struct bb_engine_cell *uplink = new->uplink ? engine->made[new->uplink->place] : NULL;
        struct bb_engine_cell *cell = engine->made[new->place] = bb_cell_create(
            engine, new->config, uplink, new->companion, new->place, bb_budget_setup(engine, change, new).slots, error);
        if (!cell)
            return false;
        if (uplink)
            uplink->companions[new->companion] = new->place;
        new->like = find_like(engine, cell, new->replaces);
        BB_EACH_BIT (device, bb_budget_sound_devices(engine))
            if (!put_on_device(engine, cell, device, error))
                return false;
    }
    bb_buffer_set staged = bb_budget_staged_buffers(engine, change);
    for (int place = 0; staged && place < engine->cell_room; place++)
        if (engine->made[place] && !engine->made[place]->staged &&
            !bb_cell_make_staging(engine, engine->made[place], staged, error))
            return false;
    return true;
}

static bool make_device(struct bb_engine *engine, struct bb_change *change, int index, struct bb_error *error)
{
    int place = change->device_places[index];
    if (!bb_pool_start(&engine->pool, place, &change->devices[index], engine->options.portable, engine->wake_fd, error))
        return false;
    change->joining |= 1u << place;
    atomic_store(&engine->pool.devices[place]->polls, engine->options.polls);
    for (int cell = 0; cell < engine->cell_room; cell++)
        if (engine->made[cell] && !put_on_device(engine, engine->made[cell], place, error))
            return false;
    return !engine->started || (change->calibrations[place] = bb_engine_calibrate_device(engine, place, error));
}

static void find_reaches(const struct bb_engine *engine, struct bb_change *change)
{
    struct bb_device *const *devices = engine->pool.devices;
    unsigned all = bb_budget_sound_devices(engine) | change->joining;
    bool peers = change->tuning.peer_access == BB_SWITCH_ON && bb_budget_staged_buffers(engine, change);
    /* What a device could reach once, its work in flight may still write to. */
    BB_EACH_BIT (i, engine->present)
        change->reaches[i] = engine->reaches[i] & (uint16_t)engine->present;
    BB_EACH_BIT (i, peers ? all : 0)
        BB_EACH_BIT (other, all & ~(1u << i) & ~change->reaches[i])
            change->reaches[i] |= (uint16_t)(devices[i]->reach(devices[i], devices[other]) << other);
}

/* Not in the engine's thread, which may be pinned to one core. */
static bool cores_suffice(const struct bb_engine *engine, const struct bb_change *change)
{
    int threads = 1;
    BB_EACH_BIT (device, (bb_budget_sound_devices(engine) & ~change->drained) | change->joining)
        threads += engine->pool.devices[device]->thread_count;
    return threads <= bb_cpu_cores();
}

bool bb_change_prepare(struct bb_engine *engine, struct bb_change *change, struct bb_error *error)
{
    add_companions(engine, change);
    atomic_store(&engine->changing, true);
    bool made = find_places(engine, change, error) && bb_budget_check(engine, change, error) &&
                make_cells(engine, change, error);
    for (int i = 0; made && i < change->device_count; i++)
        made = make_device(engine, change, i, error);
    if (made)
        find_reaches(engine, change);
    change->cores_suffice = cores_suffice(engine, change);
    atomic_store(&engine->changing, false);
    return made;
}

static void tell_occupancy(struct bb_engine *engine, int device, int cell)
{
    const struct bb_device *owner = engine->pool.devices[device];
    if (owner->occupancy && engine->made[cell]->on_devices >> device & 1)
        bb_cost_occupy(bb_sched_cost(engine->sched, device, cell), owner->occupancy(owner, cell));
}

static void commit_cell(struct bb_engine *engine, const struct bb_new_cell *new)
{
    struct bb_engine_cell *cell = engine->cells[new->place] = engine->made[new->place];
    cell->committed = true;
    engine->cell_end = bb_max(engine->cell_end, new->place + 1);
    bb_sched_add_cell(engine->sched, new->place, new->like);
    BB_EACH_BIT (device, engine->present)
        tell_occupancy(engine, device, new->place);
    if (new->replaces == BB_NONE)
        return;
    struct bb_engine_cell *old = engine->cells[new->replaces];
    old->leaving = cell->held = true;
    old->successor = cell;
    old->unused_stats = cell->stats;
    cell->stats = old->stats;
    cell->state.harq.events = old->state.harq.events;
    bb_cell_hand_over(old);
}

static void commit_device(struct bb_engine *engine, const struct bb_change *change, int place)
{
    memset(&engine->device_records[place], 0, sizeof engine->device_records[place]);
    for (int cell = 0; cell < engine->cell_end; cell++)
        if (engine->cells[cell])
            bb_state_forget_device(&engine->cells[cell]->state, place);
    engine->present |= 1u << place;
    engine->usable |= 1u << place;
    engine->pool.count = bb_max(engine->pool.count, place + 1);
    if (change->calibrations[place]) {
        bb_sched_adopt(engine->sched, place, change->calibrations[place]);
        return;
    }
    bb_sched_open(engine->sched, place, &engine->pool.devices[place]->profile);
    for (int cell = 0; cell < engine->cell_end; cell++)
        tell_occupancy(engine, place, cell);
}

/* A device that has failed since the change was begun stays out, and the last one that is active stays in. */
static void commit_states(struct bb_engine *engine, const struct bb_change *change)
{
    BB_EACH_BIT (device, change->resumed & bb_budget_sound_devices(engine)) {
        engine->usable |= 1u << device;
        engine->emptying &= ~(1u << device);
        atomic_store(&engine->device_records[device].idle, false);
        atomic_store(&engine->device_records[device].state, BB_DEVICE_ACTIVE);
    }
    BB_EACH_BIT (device, engine->usable & ~change->drained ? change->drained & engine->usable : 0) {
        engine->usable &= ~(1u << device);
        engine->emptying |= 1u << device;
        atomic_store(&engine->device_records[device].state, BB_DEVICE_DRAINING);
    }
}

/* Waking a GPU's thread takes longer than many launches. */
static void commit_spinning(const struct bb_engine *engine, const struct bb_change *change)
{
    bool cells = false;
    for (int i = 0; i < engine->cell_end; i++)
        cells |= engine->cells[i] && !engine->cells[i]->leaving;
    BB_EACH_BIT (place, engine->present) {
        struct bb_device *device = engine->pool.devices[place];
        bool spins = bb_profile_has_links(&device->profile) && engine->options.live && cells && change->cores_suffice &&
                     engine->usable >> place & 1;
        atomic_store(&device->spins, spins);
        bb_device_ring(device, spins);
    }
}

void bb_change_commit(struct bb_engine *engine, struct bb_change *change)
{
    unsigned usable = engine->usable;
    for (int i = 0; i < change->cell_count; i++)
        commit_cell(engine, &change->cells[i]);
    for (int i = 0; i < change->removed_count; i++)
        engine->cells[change->removed[i]]->leaving = true;
    for (int i = 0; i < engine->cell_end; i++)
        if (engine->cells[i])
            bb_cell_stage(engine->cells[i]);
    BB_EACH_BIT (place, change->joining)
        commit_device(engine, change, place);
    change->joining = 0;
    commit_states(engine, change);
    commit_spinning(engine, change);
    engine->hang_ns = change->hang_ms * BB_MS;
    memcpy(engine->reaches, change->reaches, sizeof engine->reaches);
    /* Otherwise the mappings that have been learnt still hold. */
    if (usable == engine->usable && bb_tuning_equal(&engine->tuning, &change->tuning))
        return;
    engine->tuning = change->tuning;
    bb_engine_use(engine);
}

void bb_change_end(struct bb_engine *engine, struct bb_change *change)
{
    for (int place = 0; place < BB_MAX_DEVICES; place++)
        bb_sched_destroy(change->calibrations[place]);
    BB_EACH_BIT (place, change->joining)
        bb_change_free_device(engine, place);
    for (int place = 0; place < engine->cell_room; place++) {
        struct bb_engine_cell *cell = engine->made[place];
        if (cell && !cell->committed) {
            bb_cell_destroy(engine, cell);
            engine->made[place] = NULL;
        } else if (cell && !cell->staged) {
            bb_cell_drop_staging(engine, cell);
        }
    }
    bb_engine_trim(engine);
}

/* A cell that it has replaced may still count into its statistics, or its companions use its lasting buffers. */
static bool is_needed(const struct bb_engine *engine, const struct bb_engine_cell *cell)
{
    for (int place = 0; !cell->unused_stats && place < engine->cell_room; place++)
        if (engine->made[place] && engine->made[place] != cell && engine->made[place]->stats == cell->stats)
            return true;
    for (int i = 0; i < BB_COMPANIONS; i++)
        if (cell->companions[i] != BB_NONE)
            return true;
    return false;
}

void bb_change_tidy(struct bb_engine *engine)
{
    for (int place = engine->cell_room - 1; place >= 0; place--) {
        struct bb_engine_cell *cell = engine->made[place];
        /* Freeing memory on a GPU that hangs would wait for it. */
        if (!cell || !atomic_load(&cell->gone) || cell->on_devices & bb_engine_writes_pending(engine))
            continue;
        if (is_needed(engine, cell))
            continue;
        for (int i = 0; i < BB_COMPANIONS; i++)
            cell->uplink->companions[i] = cell->uplink->companions[i] == place ? BB_NONE : cell->uplink->companions[i];
        atomic_store(&engine->changing, true);
        bb_cell_destroy(engine, cell);
        atomic_store(&engine->changing, false);
        engine->made[place] = NULL;
    }
    bb_engine_trim(engine);
}

bool bb_change_is_short_of_buffers(const struct bb_engine *engine, int cell)
{
    bool is_short = atomic_load(&engine->made[cell]->short_of_sets);
    for (enum bb_companion companion = 0; companion < BB_COMPANIONS; companion++) {
        int place = companion_of(engine, cell, companion);
        is_short |= place != BB_NONE && atomic_load(&engine->made[place]->short_of_sets);
    }
    return is_short;
}

bool bb_change_is_idle(const struct bb_engine *engine, int device)
{
    return atomic_load(&engine->device_records[device].idle);
}

int bb_change_pending_writer_of(const struct bb_engine *engine, int device)
{
    BB_EACH_BIT (other, bb_engine_writes_pending(engine))
        if (engine->reaches[other] >> device & 1)
            return other;
    return BB_NONE;
}

void bb_change_forget_device(struct bb_engine *engine, int device)
{
    bb_health_recover(engine, bb_now_ns()); /* it may have become quiet only just now */
    engine->present &= ~(1u << device);
    for (int other = 0; other < BB_MAX_DEVICES; other++)
        engine->reaches[other] &= (uint16_t) ~(1u << device);
}

void bb_change_abandon_device(struct bb_engine *engine, int device)
{
    bb_health_take_out(engine, device, &(struct bb_error){BB_FAILED, "it hangs: it did not stop when it was told to"});
}
