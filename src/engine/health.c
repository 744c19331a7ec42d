/* Devices that fail or hang, and what becomes of their slots. All of it is on the slot path.
 *
 * A device that was taken out may wake up and finish what it had been given. Until it is quiet it has writes pending on
 * the sets of buffers that it had work on: they are not used again, or a later slot could be delivered with an earlier
 * one's bytes.
 */
#include <string.h>

#include "base/clock.h"
#include "engine/state.h"

enum {
    LOOKS = 4,            /* at a silent device, before it counts as hanging */
    BACKLOG_PATIENCE = 4, /* times what its work is predicted to take, on top of pool.hang_ms */
    STALL_NS = BB_MS,     /* of silence beyond twice that, from which on placement avoids it */
    STRANDED_NAP_NS = BB_MS / 4,
};

/* Nothing is known yet about how long its work takes. */
static const int64_t CALIBRATION_PATIENCE_NS = 120 * BB_SECOND;

/* While CUDA allocates, frees or loads a kernel for one thread, it may hold up the others. */
static const int64_t CHANGE_PATIENCE_NS = 10 * BB_SECOND;

static int64_t patience_ns(const struct bb_engine *engine)
{
    return !engine->options.live ? 0 : engine->calibrating ? CALIBRATION_PATIENCE_NS : engine->hang_ns;
}

static bool has_work_on(const struct bb_slot *slot, int device)
{
    return slot->admitted && !slot->retired && slot->group.placed && slot->group.devices >> device & 1;
}

/* The device becomes the holder of what it leaves there only when the slot is delivered. */
static bool leaves_held_on(const struct bb_slot *slot, int device)
{
    return slot->set->share.has_held && !slot->delivered && slot->group.placed && slot->group.devices >> device & 1;
}

static bool is_idle(const struct bb_engine *engine, int device)
{
    for (int i = 0; i < engine->cell_end; i++)
        if (engine->cells[i] && bb_state_needs_device(&engine->cells[i]->state, device))
            return false;
    for (int i = 0; i < engine->cell_end; i++)
        for (int k = 0; engine->cells[i] && k < engine->cells[i]->setup.slots; k++)
            if (has_work_on(&engine->cells[i]->slots[k], device) || leaves_held_on(&engine->cells[i]->slots[k], device))
                return false;
    return true;
}

void bb_health_take_out(struct bb_engine *engine, int device, const struct bb_error *fault)
{
    struct bb_device_record *record = &engine->device_records[device];
    unsigned bit = 1u << device;
    if (atomic_load(&record->state) == BB_DEVICE_FAILED)
        return;
    bb_device_halt(engine->pool.devices[device]);
    engine->usable &= ~bit;
    engine->emptying |= bit;
    atomic_fetch_or(&engine->writes_pending, bit);
    record->fault = *fault;
    atomic_store(&record->state, BB_DEVICE_FAILED);
    bb_sched_evict(engine->sched, device);
    bb_engine_publish_crossovers(engine);
    for (int i = 0; i < engine->cell_end; i++)
        if (engine->cells[i])
            bb_held_lose_device(engine->cells[i], device);
    for (int i = 0; i < engine->cell_end; i++)
        for (int k = 0; engine->cells[i] && k < engine->cells[i]->setup.slots; k++) {
            struct bb_slot *slot = &engine->cells[i]->slots[k];
            if (!has_work_on(slot, device))
                continue;
            slot->set->writes_pending |= bit;
            if (slot->stranded || slot->delivered || !slot->group.given_up || slot->group.loss != BB_LOSS_DEVICE_FAULT)
                continue;
            slot->stranded = true;
            engine->stranded++;
        }
    if (!engine->usable && !bb_engine_fatal_error(engine))
        bb_error_set(&engine->fatal_error, BB_FAILED, "%s has failed, and no device is left: %.600s",
                     engine->pool.devices[device]->name, fault->message);
}

/* Optional work is in no backlog, but explains silence as any other does. */
static int64_t optional_ns(const struct bb_board *board)
{
    int low = bb_board_low_lane(board);
    const struct bb_board_launch *head = bb_board_queued(board, low) ? bb_board_head(board, low) : NULL;
    return head && head->entry->group->optional ? (int64_t)head->predicted.run_ns : 0;
}

/* Time in which the engine itself did not run counts for little: the whole process may have been stopped. */
static bool is_hanging(struct bb_engine *engine, int device, bool progressed, int64_t now_ns)
{
    struct bb_device_record *record = &engine->device_records[device];
    struct bb_board *board = bb_sched_board(engine->sched, device);
    int64_t patience = patience_ns(engine), backlog_ns = 0;
    record->silent_ns =
        progressed || !board->busy ? 0 : record->silent_ns + bb_min64(now_ns - record->seen_ns, patience / LOOKS);
    record->seen_ns = now_ns;
    for (int resource = 0; record->silent_ns > 0 && resource < BB_RESOURCES; resource++)
        backlog_ns += board->backlog_ns[resource];
    backlog_ns += optional_ns(board);
    board->stall_ns = bb_max64(record->silent_ns - 2 * backlog_ns - STALL_NS, 0);
    if (patience > 0 && board->cost.profile.is_gpu && atomic_load(&engine->changing))
        patience += CHANGE_PATIENCE_NS;
    return patience > 0 && record->silent_ns >= patience + BACKLOG_PATIENCE * backlog_ns;
}

bool bb_health_watch(struct bb_engine *engine, int device, bool progressed, int64_t now_ns, struct bb_error *error)
{
    const struct bb_device *watched = engine->pool.devices[device];
    struct bb_error fault;
    if (atomic_load(&engine->device_records[device].state) == BB_DEVICE_FAILED)
        return true;
    if (atomic_load(&watched->failed))
        fault = watched->fault;
    else if (is_hanging(engine, device, progressed, now_ns))
        bb_error_set(&fault, BB_FAILED, "it hangs: it has completed nothing for %d ms",
                     (int)(engine->device_records[device].silent_ns / BB_MS));
    else
        return true;
    if (!engine->options.live || engine->calibrating)
        return bb_fail(error, "%s has failed: %.700s", watched->name, fault.message);
    bb_health_take_out(engine, device, &fault);
    return true;
}

/* Its input stays where it is, since more may be on its way, and a device only reads it. */
static bool move_to_a_clean_set(struct bb_engine *engine, struct bb_slot *slot)
{
    struct bb_slot *spare = bb_engine_reserve(engine, slot->group.cell);
    if (!spare)
        return false;
    struct bb_slot_buffers *clean = spare->set, *unsafe = slot->set;
    enum bb_buffer input = bb_input_buffer(&slot->cell->config.cell);
    void *kept = unsafe->host[input];
    unsafe->host[input] = clean->host[input];
    clean->host[input] = kept;
    slot->group.job.plan =
        memcpy(clean->host[BB_BUFFER_PLAN], unsafe->host[BB_BUFFER_PLAN], bb_plan_bytes(slot->group.job.plan));
    bb_state_retake_mirrored(&slot->cell->state, &clean->share, clean->host[BB_BUFFER_PLAN], &unsafe->share);
    bb_state_take_bundles(&slot->cell->state, &clean->share, clean->host, slot->group.job.plan->reuses_bundles);
    slot->set = clean;
    spare->set = unsafe;
    bb_deliver_recycle(engine, spare);
    return true;
}

/* False while it must wait: for its work on other devices, or for buffers. */
static bool run_again(struct bb_engine *engine, struct bb_slot *slot, int64_t now_ns)
{
    if (now_ns > slot->group.deadline_ns || !engine->usable)
        return true;
    if (!slot->retired ||
        (slot->set->writes_pending & atomic_load(&engine->writes_pending) && !move_to_a_clean_set(engine, slot)))
        return false;
    struct bb_fate fate = bb_held_fate(engine, slot, NULL);
    bb_state_abandon_held(&slot->cell->state, &slot->set->share, &fate, &slot->group.job);
    unsigned arrived = slot->group.arrived;
    bb_engine_lease(engine, slot);
    slot->retired = false;
    slot->rerun = true;
    bb_counter_add(&slot->cell->stats->reruns, 1);
    bb_sched_admit(engine->sched, &slot->group);
    bb_sched_arrived(engine->sched, &slot->group, arrived);
    return true;
}

static void end_quarantine(struct bb_engine *engine, int device)
{
    const struct bb_device *quiet = engine->pool.devices[device];
    atomic_fetch_and(&engine->writes_pending, ~(1u << device));
    for (int i = 0; i < engine->cell_end; i++) {
        struct bb_engine_cell *cell = engine->cells[i];
        if (!cell)
            continue;
        struct bb_slot *slot = cell->quarantined;
        cell->quarantined = NULL;
        atomic_store(&cell->short_of_sets, false);
        for (struct bb_slot *next; slot; slot = next) {
            next = slot->next;
            bb_deliver_recycle(engine, slot);
        }
    }
    if (quiet->fatal)
        bb_error_set(&engine->fatal_error, BB_FAILED,
                     "%s has failed, and CUDA cannot be used again until a restart: %.600s", quiet->name,
                     engine->device_records[device].fault.message);
}

void bb_health_recover(struct bb_engine *engine, int64_t now_ns)
{
    BB_EACH_BIT (device, atomic_load(&engine->writes_pending))
        if (atomic_load(&engine->pool.devices[device]->quiet))
            end_quarantine(engine, device);
    for (int i = 0; engine->stranded > 0 && i < engine->cell_end; i++)
        for (struct bb_slot *slot = engine->cells[i] ? engine->cells[i]->in_flight : NULL; slot; slot = slot->next)
            if (slot->stranded && run_again(engine, slot, now_ns)) {
                slot->stranded = false;
                engine->stranded--;
            }
    BB_EACH_BIT (device, engine->emptying) {
        struct bb_device_record *record = &engine->device_records[device];
        if (!is_idle(engine, device))
            continue;
        engine->emptying &= ~(1u << device);
        if (atomic_load(&record->state) == BB_DEVICE_DRAINING)
            atomic_store(&record->state, BB_DEVICE_DRAINED);
        atomic_store(&record->idle, true);
    }
}

int64_t bb_health_again(const struct bb_engine *engine, int64_t now_ns)
{
    int64_t again_ns = engine->stranded > 0 ? now_ns + STRANDED_NAP_NS : BB_NEVER;
    if (engine->emptying)
        again_ns = bb_min64(again_ns, now_ns + BB_MS);
    BB_EACH_BIT (device, patience_ns(engine) > 0 ? engine->present : 0)
        if (bb_sched_board(engine->sched, device)->busy)
            return bb_min64(again_ns, now_ns + patience_ns(engine) / LOOKS);
    return again_ns;
}
