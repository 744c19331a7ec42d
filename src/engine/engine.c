/* The slot path: from arrivals, through the scheduler, to the devices' lanes and back. */
#include <poll.h>

#include "base/clock.h"
#include "device/lanes.h"
#include "engine/sampling.h"
#include "engine/state.h"

/* A simulated radio waits for the pool, so this only ends a slot that would never be done. */
static const int64_t LOCKSTEP_DEADLINE_NS = 600 * BB_SECOND;

/* Returns whether any of them need wait no longer. */
static bool admit_waiting(struct bb_engine *engine)
{
    int waiting = engine->kept_waiting;
    for (int i = 0; engine->kept_waiting > 0 && i < engine->cell_end; i++)
        for (struct bb_slot *slot = engine->cells[i] ? engine->cells[i]->in_flight : NULL; slot; slot = slot->next)
            if (slot->wants_held && slot->group.arrived && bb_held_take(slot)) {
                engine->kept_waiting--;
                bb_engine_admit(engine, slot, slot->group.arrived);
            }
    return engine->kept_waiting < waiting;
}

void bb_engine_arrived(struct bb_engine *engine, struct bb_slot *slot, unsigned symbols, int64_t air_end_ns,
                       int missing_samples)
{
    const struct bb_cell_config *config = &slot->cell->config;
    int64_t allowed_ns = bb_cell_is_lockstep(config)
                             ? LOCKSTEP_DEADLINE_NS
                             : (int64_t)(config->deadline_us * config->fronthaul.time_scale * BB_US);
    slot->group.air_end_ns = air_end_ns;
    slot->missing_samples = missing_samples;
    slot->group.deadline_ns = air_end_ns + (slot->group.may_give_up ? allowed_ns : BB_OFFLINE_DEADLINE_NS);
    if (slot->idle) {
        slot->group.arrived = symbols;
        slot->group.devices = 0;
    } else if (slot->wants_held && (slot->group.arrived || !bb_held_take(slot))) {
        engine->kept_waiting += symbols && !slot->group.arrived;
        slot->group.arrived = symbols;
    } else {
        bb_engine_admit(engine, slot, symbols);
    }
}

static void count_launch(struct bb_engine *engine, int device, int lane, const struct bb_launch *launch)
{
    const struct bb_board_launch *planned = bb_board_head(bb_sched_board(engine->sched, device), lane);
    const struct bb_device *owner = engine->pool.devices[device];
    struct bb_device_stats *stats = &engine->device_records[device].stats;
    int resource = planned->predicted.resource;
    int64_t run_ns = launch->run_ns * launch->time_weight;
    int64_t busy_ns = resource == BB_RESOURCE_UNITS ? run_ns * launch->units / owner->profile.units : run_ns;
    bb_counter_add(&stats->run_ns[launch->stage], (uint64_t)run_ns);
    bb_counter_add(&stats->busy_ns[resource], (uint64_t)busy_ns);
    bb_counter_add(&stats->busy_ns[BB_RESOURCE_HOST], (uint64_t)launch->submit_ns);
    if (bb_stage_moves(launch->stage))
        bb_counter_add(&stats->bytes[launch->route],
                       (uint64_t)bb_instr_work_on(&planned->instr, bb_profile_has_links(&owner->profile)));
    if (engine->options.observe)
        engine->options.observe(engine->options.context, &planned->instr, launch);
    for (const struct bb_entry *entry = engine->trace ? planned->entry : NULL; entry; entry = entry->next_item) {
        const struct bb_slot *slot = (const struct bb_slot *)entry->group;
        if (bb_slot_is_traced(engine, slot))
            bb_trace_launch(engine->trace, &slot->cell->config, slot->group.cell, slot->number, owner, device, lane,
                            launch, bb_latest_start(entry));
    }
}

/* Returns whether there were any. */
static bool take_completions(struct bb_engine *engine, int index, int64_t now_ns)
{
    const struct bb_board *board = bb_sched_board(engine->sched, index);
    bool any = false;
    BB_EACH_BIT (l, board->busy) {
        const struct bb_lane *lane = &engine->pool.devices[index]->lanes[l];
        for (uint64_t n = board->lanes[l].completed, end = atomic_load(&lane->completed); n < end; n++, any = true) {
            const struct bb_launch *launch = &lane->launches[n % BB_LANE_DEPTH];
            if (!engine->calibrating)
                count_launch(engine, index, l, launch);
            bb_sched_completed(engine->sched, index, l,
                               (struct bb_completion){launch->run_ns, launch->submit_ns, launch->items->lost}, now_ns);
        }
    }
    return any;
}

static uint16_t view_on(const struct bb_slot *slot, int device)
{
    const struct bb_cache_use *use = &slot->group.graph.cache_use;
    int set = slot->set->index;
    return (uint16_t)(use->devices >> device & 1 ? bb_setup_view(&slot->cell->setup, set, use->entries[device]) : set);
}

static struct bb_work_item item_of(const struct bb_engine *engine, const struct bb_entry *entry,
                                   const struct bb_instr *instr)
{
    const struct bb_slot *slot = (const struct bb_slot *)entry->group;
    const struct bb_node *node = bb_entry_node(entry);
    struct bb_work_item item = {
        .cell = (uint16_t)slot->group.cell,
        .set = view_on(slot, node->device),
        .range = instr->range,
        .piece = instr->piece,
        .far = slot->set->host,
        .host = slot->set->host,
    };
    if (instr->route == BB_ROUTE_PEER) {
        const struct bb_device *peer = engine->pool.devices[node->peer];
        item.far = peer->buffers(peer, item.cell, view_on(slot, node->peer));
    }
    return item;
}

static void submit(struct bb_engine *engine, const struct bb_dispatch *dispatch)
{
    const struct bb_board_launch *planned = dispatch->launch;
    struct bb_lane *lane = &engine->pool.devices[dispatch->device]->lanes[dispatch->lane];
    struct bb_launch *launch = &lane->launches[(dispatch->ticket - 1) % BB_LANE_DEPTH];
    struct bb_work_item *items = bb_lane_take_items(lane, planned->items), *item = items;
    int64_t rank_ns = bb_entry_rank(planned->entry);
    for (const struct bb_entry *entry = planned->entry; entry; entry = entry->next_item)
        *item++ = item_of(engine, entry, bb_launch_instr(planned, entry));
    *launch = (struct bb_launch){
        .stage = planned->instr.stage,
        .route = planned->instr.route,
        .count = (int16_t)planned->items,
        .parts = (int16_t)dispatch->parts,
        .items = items,
        .units = planned->predicted.units,
        .latest_start_ns = rank_ns,
        .watched = dispatch->watched,
    };
    bb_sampling_choose(engine, dispatch, launch);
    for (unsigned left = dispatch->waits; left; left &= left - 1)
        launch->after[__builtin_ctz(left)] = dispatch->after[__builtin_ctz(left)];
    /* Its successor comes in this same pass. A GPU that sees both at once can make one graph of them. */
    if (!launch->followed)
        atomic_store(&lane->submitted, dispatch->ticket);
}

bool bb_engine_step(struct bb_engine *engine, int64_t *again_ns, struct bb_error *error)
{
    int64_t now_ns = bb_now_ns();
    BB_EACH_BIT (i, engine->present)
        if (!bb_health_watch(engine, i, take_completions(engine, i, now_ns), now_ns, error))
            return false;
    bb_deliver_retired(engine);
    bb_health_recover(engine, now_ns);
    bb_held_evacuate(engine);

    struct bb_pass pass = bb_sched_pass(engine->sched, now_ns);
    unsigned given_work = 0;
    for (int i = 0; i < pass.count; i++) {
        submit(engine, &pass.dispatches[i]);
        given_work |= 1u << pass.dispatches[i].device;
    }
    /* One thread is enough to wake: it calls as many more as the work needs. */
    for (; given_work && !engine->drain_works; given_work &= given_work - 1)
        bb_device_ring(engine->pool.devices[__builtin_ctz(given_work)], 1);

    int64_t pass_ns = bb_deliver_retired(engine) ? now_ns : pass.again_ns;
    *again_ns = bb_min64(pass_ns, bb_deliver_slots(engine, now_ns));
    *again_ns = admit_waiting(engine) ? now_ns : bb_min64(*again_ns, bb_health_again(engine, now_ns));
    return true;
}

bool bb_engine_step_and_work(struct bb_engine *engine, int64_t *again_ns, struct bb_error *error)
{
    struct bb_device *only =
        bb_popcount(engine->present) == 1 ? engine->pool.devices[__builtin_ctz(engine->present)] : NULL;
    for (;;) {
        bool works = engine->drain_works = only && only->work_here;
        bool ok = bb_engine_step(engine, again_ns, error);
        engine->drain_works = false;
        if (!ok || !works || !engine->in_flight)
            return ok;
        if (only->work_here(only))
            continue;
        if (bb_sched_board(engine->sched, __builtin_ctz(engine->present))->busy)
            bb_bell_ring(&only->bell, 1);
        return true;
    }
}

static void await_news(const struct bb_engine *engine, int64_t until_ns)
{
    eventfd_t rings;
    int64_t sleep_ns = engine->drain_polls ? bb_min64(bb_now_ns() + BB_POLL_NS, until_ns) : 0;
    for (; bb_now_ns() < sleep_ns; bb_give_way())
        if (eventfd_read(engine->wake_fd, &rings) == 0)
            return;
    struct timespec timeout = bb_timespec(bb_max64(until_ns - bb_now_ns(), 0));
    struct pollfd wake = {.fd = engine->wake_fd, .events = POLLIN};
    if (ppoll(&wake, 1, until_ns == BB_NEVER ? NULL : &timeout, NULL) > 0)
        eventfd_read(engine->wake_fd, &rings);
}

bool bb_engine_drain(struct bb_engine *engine, int slots, struct bb_error *error)
{
    struct bb_device *first = engine->pool.devices[0];
    bool works = engine->options.on_one_thread && engine->present == 1 && first->work_here;
    for (;;) {
        int64_t again_ns;
        engine->drain_works = works;
        bool ok = bb_engine_step(engine, &again_ns, error), done = engine->in_flight <= slots;
        engine->drain_works = false;
        if (works && ok && !done && first->work_here(first))
            continue;
        if (works && engine->in_flight)
            bb_bell_ring(&first->bell, 1);
        if (!ok || done)
            return ok;
        await_news(engine, again_ns);
    }
}

void bb_engine_trace(struct bb_engine *engine, struct bb_trace *trace)
{
    engine->trace = trace;
    engine->trace_serial++;
}
