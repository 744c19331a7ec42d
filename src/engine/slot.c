/* A slot's first steps: its buffers, its plan and job, and its admission to the scheduler. */
#include <string.h>

#include "base/clock.h"
#include "engine/state.h"

struct bb_slot *bb_engine_reserve(struct bb_engine *engine, int cell)
{
    struct bb_slot *slot = engine->cells[cell]->free;
    if (slot)
        engine->cells[cell]->free = slot->next;
    return slot;
}

bool bb_engine_can_reserve(const struct bb_engine *engine, int cell)
{
    return engine->cells[cell]->free != NULL;
}

int64_t bb_engine_first_in_flight(const struct bb_engine *engine, int cell)
{
    const struct bb_engine_cell *own = engine->cells[cell];
    int64_t first = own->in_flight ? own->in_flight->number : INT64_MAX;
    for (int i = 0; own->held && i < engine->cell_end; i++)
        if (engine->cells[i] && engine->cells[i]->successor == own)
            first = bb_min64(first, bb_engine_first_in_flight(engine, i));
    return first;
}

void *bb_slot_samples(const struct bb_slot *slot)
{
    return slot->set->host[BB_BUFFER_SAMPLES];
}

/* Packets may open a slot after the next one. A whole slot stays in front whatever its number: after the radio has
 * restarted, numbers begin anew. */
static void enqueue(struct bb_engine_cell *cell, struct bb_slot *slot)
{
    struct bb_slot **place = &cell->in_flight;
    for (struct bb_slot *other = cell->in_flight; other; other = other->next)
        if (other->number < slot->number || other->group.arrived == BB_ALL_SYMBOLS)
            place = &other->next;
    slot->next = *place;
    *place = slot;
}

uint8_t *bb_slot_payload(const struct bb_slot *slot, int grant, size_t *bytes)
{
    const struct bb_user *user = &slot->group.job.plan->users[grant];
    *bytes = (size_t)user->transport.tb_bits / 8;
    return bb_block_payload(slot->set->host, user);
}

void bb_engine_lease(const struct bb_engine *engine, struct bb_slot *slot)
{
    if (!engine->options.recomputes)
        bb_state_lease(&slot->cell->state, &slot->set->share, &slot->group.job);
}

void bb_engine_open(struct bb_engine *engine, struct bb_slot *slot, int64_t number)
{
    const struct bb_plan *plan = slot->set->host[BB_BUFFER_PLAN];
    /* One that was only to sound, and has found no bank for that, is done at once. */
    slot->idle = !bb_job_make(&slot->group.job, &slot->cell->config.cell, plan, engine->options.dump);
    bb_engine_lease(engine, slot);
    slot->number = number;
    slot->tag = NULL;
    slot->admitted = slot->delivered = slot->rerun = slot->migration = false;
    slot->wants_held = bb_state_wants_held(&slot->cell->state, plan);
    slot->retired = slot->idle;
    slot->group.arrived = 0;
    slot->group.has_graph = slot->group.placed = slot->group.given_up = false;
    slot->group.optional = slot->group.dropped = false;
    slot->group.uplink_cell = slot->cell->uplink->place;
    slot->group.priority = slot->cell->config.priority;
    slot->group.device = BB_ANY_DEVICE;
    slot->group.may_give_up = engine->options.live && !engine->calibrating;
    slot->trace = engine->trace && bb_trace_take_slot(engine->trace) ? engine->trace_serial : 0;
    enqueue(slot->cell, slot);
    slot->cell->busy++;
    engine->in_flight++;
}

void bb_engine_admit(struct bb_engine *engine, struct bb_slot *slot, unsigned symbols)
{
    if (!slot->admitted)
        bb_sched_admit(engine->sched, &slot->group);
    slot->admitted = true;
    bb_sched_arrived(engine->sched, &slot->group, symbols);
}

void bb_engine_run_migration(struct bb_engine *engine, struct bb_slot *slot)
{
    slot->migration = slot->delivered = slot->group.has_graph = true;
    slot->admitted = slot->retired = slot->group.may_give_up = false;
    slot->trace = 0;
    slot->group.air_end_ns = bb_now_ns();
    slot->group.deadline_ns = slot->group.air_end_ns + BB_OFFLINE_DEADLINE_NS;
    slot->cell->busy++;
    engine->in_flight++;
    bb_engine_admit(engine, slot, BB_ALL_SYMBOLS);
}

void bb_engine_begin_request(struct bb_engine *engine, struct bb_slot *slot, const struct bb_slot_request *request,
                             void *tag)
{
    struct bb_engine_cell *cell = slot->cell;
    struct bb_plan *plan = slot->set->host[BB_BUFFER_PLAN];
    bb_plan_request(plan, &cell->config.cell, request);
    bb_counter_add(&cell->uplink->stats->ports_lost,
                   (uint64_t)bb_state_take_mirrored(&cell->state, &slot->set->share, plan, request));
    bb_state_take_bundles(&cell->state, &slot->set->share, slot->set->host, !engine->options.recomputes);
    bb_engine_open(engine, slot, request->number);
    slot->tag = tag;
    memcpy(slot->pdus, request->counts, sizeof slot->pdus);
}

struct bb_slot_request *bb_engine_request(struct bb_engine *engine, int cell, int64_t number,
                                          const struct bb_grant *grants, int count)
{
    const struct bb_cell_config *config = &engine->cells[cell]->config;
    bb_request_of_users(&engine->request, &config->cell, number, grants, count, &config->sounding);
    return &engine->request;
}

struct bb_slot_request *bb_engine_cell_request(struct bb_engine *engine, int cell, int64_t number, unsigned channels)
{
    const struct bb_cell_config *config = &engine->cells[cell]->config;
    return bb_cell_request_cached(&engine->cells[cell]->requests, &engine->request, config, &config->cell, number,
                                  channels);
}

void bb_engine_begin(struct bb_engine *engine, struct bb_slot *slot, int64_t number, const struct bb_grant *grants,
                     int count)
{
    bb_engine_begin_request(engine, slot, bb_engine_request(engine, slot->cell->place, number, grants, count), NULL);
}
