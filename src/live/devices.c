#include "live/devices.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "live/state.h"

static const int64_t HALTING_NS = 5 * BB_SECOND;

static const char *name_of(const struct bb_live *live, int device)
{
    return bb_engine_pool(live->engine)->devices[device]->name;
}

static unsigned devices_in(const struct bb_live *live, enum bb_device_state state)
{
    unsigned found = 0;
    BB_EACH_BIT (device, bb_engine_devices(live->engine))
        found |= (unsigned)(bb_engine_device_state(live->engine, device) == state) << device;
    return found;
}

/* BB_NONE, with an error, if there is none. */
static int find_device(const struct bb_live *live, const char *name, struct bb_error *error)
{
    char names[BB_MAX_DEVICES * 20] = "";
    BB_EACH_BIT (device, bb_engine_devices(live->engine)) {
        const struct bb_device_config *wanted = &bb_engine_pool(live->engine)->wanted[device];
        char entry[16];
        snprintf(entry, sizeof entry, "%s:%d", bb_device_kind_name(wanted->kind), wanted->number);
        if (strcmp(name_of(live, device), name) == 0 ||
            (bb_device_kind_is_indexed(wanted->kind) && strcmp(entry, name) == 0))
            return device;
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", names[0] ? ", " : "",
                 name_of(live, device));
    }
    bb_error_set(error, BB_INVALID, "there is no device \"%.64s\"; the pool has %s", name, names);
    return BB_NONE;
}

/* The first of `among` that is what an entry of a list asks for, or BB_NONE. */
static int find_same(const struct bb_live *live, const struct bb_device_config *wanted, unsigned among)
{
    const struct bb_pool *pool = bb_engine_pool(live->engine);
    BB_EACH_BIT (device, among)
        if (pool->wanted[device].kind == wanted->kind && pool->wanted[device].number == wanted->number)
            return device;
    return BB_NONE;
}

static bool add_to_change(const struct bb_live *live, const struct bb_device_config *wanted, struct bb_change *change,
                          struct bb_error *error)
{
    int pending_writer =
        wanted->kind == BB_DEVICE_CUDA ? find_same(live, wanted, bb_engine_writes_pending(live->engine)) : BB_NONE;
    change->devices[change->device_count++] = *wanted;
    return pending_writer == BB_NONE ||
           bb_fail(error, "cuda:%d still hangs, as %s", wanted->number, name_of(live, pending_writer));
}

bool bb_live_match_devices(const struct bb_live *live, const struct bb_pool_config *list, struct bb_change *change,
                           struct bb_error *error)
{
    struct bb_pool wanted = {0};
    if (!bb_pool_resolve(&wanted, list, error))
        return false;
    unsigned failed = devices_in(live, BB_DEVICE_FAILED), active = devices_in(live, BB_DEVICE_ACTIVE);
    change->drained = bb_engine_devices(live->engine);
    for (int i = 0; i < wanted.count; i++) {
        int device = find_same(live, &wanted.wanted[i], change->drained & active);
        device = device != BB_NONE ? device : find_same(live, &wanted.wanted[i], change->drained & ~failed);
        if (device == BB_NONE && !add_to_change(live, &wanted.wanted[i], change, error))
            return false;
        if (device != BB_NONE) {
            change->drained &= ~(1u << device);
            change->resumed |= 1u << device;
        }
    }
    return true;
}

static void commit(struct bb_engine *engine, void *change)
{
    bb_change_commit(engine, change);
}

static bool apply_change(struct bb_live *live, struct bb_change *change, struct bb_error *error)
{
    bb_change_tidy(live->engine);
    bool prepared = bb_change_prepare(live->engine, change, error);
    if (prepared)
        bb_live_call_locked(live, commit, change);
    bb_change_end(live->engine, change);
    return prepared;
}

/* A device that hangs is taken out, so this ends. */
static bool await_idle(const struct bb_live *live, int device, struct bb_error *error)
{
    if (bb_engine_device_state(live->engine, device) == BB_DEVICE_ACTIVE)
        return bb_invalid(error, "%s is the last active device; add another first", name_of(live, device));
    while (!bb_change_is_idle(live->engine, device)) {
        if (atomic_load(&live->ended))
            return bb_fail(error, "the daemon is stopping");
        bb_sleep_until(bb_now_ns() + BB_MS);
    }
    return true;
}

static void forget(struct bb_engine *engine, void *device)
{
    bb_change_forget_device(engine, *(const int *)device);
}

static void abandon(struct bb_engine *engine, void *device)
{
    bb_change_abandon_device(engine, *(const int *)device);
}

bool bb_live_remove_drained(struct bb_live *live, int device, json_t *outcome, struct bb_error *error)
{
    struct bb_device *leaving = bb_engine_pool(live->engine)->devices[device];
    if (!await_idle(live, device, error))
        return false;
    int pending_writer = bb_change_pending_writer_of(live->engine, device);
    if (pending_writer != BB_NONE)
        return bb_fail(error, "%s takes no more slots, but cannot be freed while %s hangs and may yet write to it",
                       leaving->name, name_of(live, pending_writer));
    int64_t limit_ns = bb_now_ns() + (atomic_load(&leaving->halting) ? HALTING_NS / 10 : HALTING_NS);
    bb_device_halt(leaving);
    while (!atomic_load(&leaving->quiet) && bb_now_ns() < limit_ns)
        bb_sleep_until(bb_now_ns() + BB_MS);
    if (!atomic_load(&leaving->quiet)) {
        bb_live_call_locked(live, abandon, &device);
        return bb_fail(error, "%s takes no more slots, but cannot be freed while it hangs", leaving->name);
    }
    bb_live_call_locked(live, forget, &device);
    bb_outcome_add(outcome, "devices_removed", json_string(leaving->name));
    bb_change_free_device(live->engine, device);
    return true;
}

/* Returns the device, or BB_NONE on error. */
static int begin_draining(struct bb_live *live, const char *name, struct bb_error *error)
{
    struct bb_change change;
    int device = find_device(live, name, error);
    if (device == BB_NONE)
        return BB_NONE;
    bb_change_begin(live->engine, &change);
    change.drained = 1u << device;
    return apply_change(live, &change, error) ? device : BB_NONE;
}

bool bb_live_drain_device(struct bb_live *live, const char *name, struct bb_error *error)
{
    int device = begin_draining(live, name, error);
    return device != BB_NONE && await_idle(live, device, error);
}

bool bb_live_remove_device(struct bb_live *live, const char *name, json_t *outcome, struct bb_error *error)
{
    int device = begin_draining(live, name, error);
    return device != BB_NONE && bb_live_remove_drained(live, device, outcome, error);
}

/* One that is drained is resumed, and one that has failed is started anew. */
static bool bring_back(struct bb_live *live, int device, struct bb_change *change, struct bb_error *error)
{
    struct bb_device_config wanted = bb_engine_pool(live->engine)->wanted[device];
    if (bb_engine_device_state(live->engine, device) == BB_DEVICE_FAILED)
        return bb_live_remove_drained(live, device, NULL, error) && add_to_change(live, &wanted, change, error);
    change->resumed |= 1u << device;
    return true;
}

static bool want_devices(struct bb_live *live, const char *what, struct bb_change *change, struct bb_error *error)
{
    struct bb_error unknown;
    int named = find_device(live, what, &unknown);
    if (named != BB_NONE)
        return bring_back(live, named, change, error);
    struct bb_pool_config list = {.cores = live->config->pool.cores};
    struct bb_pool wanted = {0};
    if (!bb_config_override_pool(&list, what, NULL, BB_CONFIG_LIVE, error))
        return bb_invalid(error, "%.300s, and that is not an entry such as cpu:4 or cuda:1 either", unknown.message);
    if (!bb_pool_resolve(&wanted, &list, error))
        return false;
    for (const struct bb_device_config *one = wanted.wanted; one < wanted.wanted + wanted.count; one++) {
        int same =
            bb_device_kind_is_indexed(one->kind) ? find_same(live, one, bb_engine_devices(live->engine)) : BB_NONE;
        if (!(same == BB_NONE ? add_to_change(live, one, change, error) : bring_back(live, same, change, error)))
            return false;
    }
    return true;
}

bool bb_live_add_device(struct bb_live *live, const char *what, json_t *outcome, struct bb_error *error)
{
    struct bb_change change;
    bb_change_begin(live->engine, &change);
    if (!want_devices(live, what, &change, error))
        return false;
    if (change.device_count == 0 && !(change.resumed &= ~devices_in(live, BB_DEVICE_ACTIVE)))
        return true;
    if (!apply_change(live, &change, error))
        return false;
    for (int i = 0; i < change.device_count; i++)
        change.resumed |= 1u << change.device_places[i];
    BB_EACH_BIT (device, change.resumed)
        bb_outcome_add(outcome, "devices_added", json_string(name_of(live, device)));
    return true;
}

bool bb_live_set_policy(struct bb_live *live, enum bb_policy policy, struct bb_error *error)
{
    struct bb_change change;
    bb_change_begin(live->engine, &change);
    change.tuning.policy = policy;
    return apply_change(live, &change, error);
}
