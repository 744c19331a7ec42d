/* The end of the slot path: blocks leave in slot order, and buffers become free. */
#include "base/clock.h"
#include "engine/state.h"

/* A slot that is this far past its deadline, and past what a device's hang explains, shows an engine that is stuck. */
static const int64_t STUCK_NS = 10 * BB_SECOND;

static struct bb_block block_of(const struct bb_engine *engine, const struct bb_slot *slot, int64_t now_ns)
{
    const struct bb_group *group = &slot->group;
    const struct bb_cell *cell = &slot->cell->config.cell;
    return (struct bb_block){
        .sfn = bb_cell_sfn(cell, slot->number),
        .slot = bb_cell_slot_in_frame(cell, slot->number),
        .sinr_db = NAN,
        .live = engine->options.live,
        .outcome = group->given_up               ? BB_GIVEN_UP
                   : now_ns > group->deadline_ns ? BB_LATE
                                                 : BB_ON_TIME,
        .loss = slot->rerun ? BB_LOSS_DEVICE_FAULT : group->loss,
        .latency_ns = now_ns - group->air_end_ns,
        .missing_samples = slot->missing_samples,
    };
}

static void deliver(struct bb_engine *engine, struct bb_slot *slot, int64_t now_ns)
{
    const struct bb_group *group = &slot->group;
    const struct bb_cell_config *config = &slot->cell->config;
    const struct bb_cell *cell = &config->cell;
    struct bb_cell_stats *stats = slot->cell->stats;
    void *const *host = slot->set->host;
    const struct bb_plan *plan = host[BB_BUFFER_PLAN];
    struct bb_results *results = &engine->results;
    results->cell = cell;
    results->host = host;
    results->number = slot->number;
    results->common = block_of(engine, slot, now_ns);
    results->state = &slot->cell->state;
    bb_results_collect(results, group->job.channels);
    bb_held_settle(engine, slot, results->blocks);
    /* Soundings are the uplink's, whichever cell takes them. */
    struct bb_engine_cell *owner = cell->role == BB_ROLE_SRS ? slot->cell->uplink : slot->cell;
    bb_cell_hand_over(owner);
    if (!group->given_up && slot->set->share.weights)
        slot->set->share.weights->is_filled = true;
    if (!group->given_up && cell->direction == BB_DOWNLINK && !slot->idle)
        bb_stats_count_clips(stats, cell, host[BB_BUFFER_CLIPS], bb_span_of_symbols(group->job.tiles.symbols));
    if (engine->options.live && cell->direction == BB_UPLINK && cell->role == BB_ROLE_DATA &&
        cell->sample_format == BB_SAMPLES_CI16 && !slot->missing_samples && plan->symbols)
        bb_stats_sample_power(stats, cell, host[BB_BUFFER_SAMPLES], __builtin_ctz(plan->symbols));
    struct bb_slot_result result = {.cell_name = config->name,
                                    .number = slot->number,
                                    .blocks = results->blocks,
                                    .block_count = results->block_count,
                                    .host = host,
                                    .cell = slot->cell->place,
                                    .deadline_ns = group->deadline_ns,
                                    .direction = cell->direction,
                                    .outcome = results->common.outcome,
                                    .lent = &slot->lent,
                                    .tag = slot->tag,
                                    .results = results,
                                    .role = cell->role};
    engine->options.deliver(engine->options.context, &result);
    BB_EACH_BIT (device, group->given_up ? 0 : group->devices)
        bb_counter_add(&engine->device_records[device].stats.slots, 1);
    bb_stats_count_slot(stats, group, &results->common);
    bb_stats_count_results(owner->stats, results);
    bb_control_stats_count(&stats->control, results, slot->pdus);
    if (bb_slot_is_traced(engine, slot))
        bb_trace_slot(engine->trace, config, slot->number, group, &results->common);
}

static void release_mirrored(const struct bb_engine *engine, const struct bb_slot *slot)
{
    struct bb_slot_buffers *set = slot->set;
    if (!(set->writes_pending & atomic_load(&engine->writes_pending)))
        bb_state_release_mirrored(&slot->cell->state, &set->share, set->host[BB_BUFFER_PLAN]);
}

void bb_deliver_recycle(const struct bb_engine *engine, struct bb_slot *slot)
{
    struct bb_engine_cell *cell = slot->cell;
    slot->set->writes_pending &= atomic_load(&engine->writes_pending);
    release_mirrored(engine, slot);
    if (!slot->set->writes_pending) {
        bb_state_release_held(&cell->state, &slot->set->share, slot->set->host[BB_BUFFER_PLAN]);
        bb_state_release_bundles(&slot->set->share);
    }
    struct bb_slot **list = slot->set->writes_pending ? &cell->quarantined : &cell->free;
    slot->next = *list;
    *list = slot;
    if (slot->set->writes_pending)
        atomic_store(&cell->short_of_sets, true);
}

static void free_if_done(struct bb_engine *engine, struct bb_slot *slot)
{
    if (!slot->retired || !slot->delivered)
        return;
    if (atomic_load(&slot->lent)) {
        release_mirrored(engine, slot);
        slot->next = slot->cell->lent;
        slot->cell->lent = slot;
        return;
    }
    bb_deliver_recycle(engine, slot);
    slot->cell->busy--;
    engine->in_flight--;
}

static void take_back(struct bb_engine *engine, struct bb_engine_cell *cell)
{
    struct bb_slot *slot = cell->lent;
    cell->lent = NULL;
    for (struct bb_slot *next; slot; slot = next) {
        next = slot->next;
        free_if_done(engine, slot);
    }
}

bool bb_deliver_retired(struct bb_engine *engine)
{
    bool extended = false;
    for (struct bb_group *group; (group = bb_sched_retire(engine->sched));) {
        struct bb_slot *slot = (struct bb_slot *)group;
        if (bb_engine_sic_next(engine, slot)) {
            extended = true;
            continue;
        }
        slot->retired = true;
        if (slot->migration)
            bb_held_settle(engine, slot, NULL);
        free_if_done(engine, slot);
    }
    return extended;
}

/* A slot that needs none of its last symbols, or was given up, still lends its buffer until they have come. One that
 * was given up does not wait for its work on the devices, which might hold up the slots after it for good. */
static bool is_due(const struct bb_slot *slot)
{
    return slot->group.arrived == BB_ALL_SYMBOLS && !slot->stranded &&
           (slot->retired || slot->group.given_up || slot->group.dropped);
}

/* Whether it is running, while a later slot is decoded and waits for it. */
static bool is_in_the_way(const struct bb_slot *slot)
{
    if (!slot->group.may_give_up || !slot->group.placed || slot->group.arrived != BB_ALL_SYMBOLS || slot->retired ||
        slot->group.given_up || slot->group.optional)
        return false;
    for (const struct bb_slot *later = slot->next; later; later = later->next)
        if ((later->retired || later->group.optional) && !later->group.given_up)
            return true;
    return false;
}

static int64_t deliver_in_order(struct bb_engine *engine, struct bb_engine_cell *cell, int64_t now_ns)
{
    for (struct bb_slot *slot; !cell->held && (slot = cell->in_flight);) {
        if (bb_engine_sic_yield(engine, slot))
            bb_deliver_retired(engine);
        if (is_in_the_way(slot)) {
            if (now_ns <= slot->group.deadline_ns)
                return slot->group.deadline_ns + 1;
            bb_sched_give_up(engine->sched, &slot->group, BB_LOSS_OVERDUE);
        }
        if (!is_due(slot))
            break;
        if (!engine->calibrating)
            deliver(engine, slot, bb_now_ns());
        cell->in_flight = slot->next;
        slot->delivered = true;
        free_if_done(engine, slot);
    }
    return BB_NEVER;
}

/* True if that lets its successor's slots go. */
static bool retire_cell(struct bb_engine *engine, struct bb_engine_cell *cell)
{
    if (cell->in_flight || cell->held)
        return false;
    struct bb_engine_cell *successor = cell->successor;
    if (successor)
        successor->held = false;
    cell->successor = NULL;
    if (cell->busy == 0 && !cell->quarantined) {
        bb_sched_remove_cell(engine->sched, cell->place);
        engine->cells[cell->place] = NULL;
        atomic_store(&cell->gone, true);
    }
    return successor != NULL;
}

int64_t bb_deliver_slots(struct bb_engine *engine, int64_t now_ns)
{
    int64_t again_ns = BB_NEVER;
    bool stuck = false;
    for (int i = 0; i < engine->cell_end; i++) {
        struct bb_engine_cell *cell = engine->cells[i];
        if (!cell)
            continue;
        take_back(engine, cell);
        again_ns = bb_min64(again_ns, deliver_in_order(engine, cell, now_ns));
        const struct bb_slot *first = cell->held ? NULL : cell->in_flight;
        stuck |= first && first->group.arrived == BB_ALL_SYMBOLS &&
                 now_ns - first->group.deadline_ns > STUCK_NS + 2 * engine->hang_ns;
        if (cell->leaving && retire_cell(engine, cell))
            again_ns = now_ns;
    }
    bb_counter_add(&engine->progress, !stuck);
    return again_ns;
}
