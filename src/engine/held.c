/* The pipeline's `held` buffers on the slot path. What a slot leaves in them stays on its device, until a later slot
 * needs it elsewhere or the device drains. A cell's slots take their share in the order of delivery. */
#include "engine/state.h"

static struct bb_plan *plan_of(const struct bb_slot *slot)
{
    return slot->set->host[BB_BUFFER_PLAN];
}

bool bb_held_take(struct bb_slot *slot)
{
    for (const struct bb_slot *earlier = slot->cell->in_flight; earlier != slot; earlier = earlier->next)
        if (earlier->wants_held)
            return false;
    slot->wants_held =
        !bb_state_take_held(&slot->cell->state, &slot->set->share, plan_of(slot), slot->number, &slot->group.job);
    return !slot->wants_held;
}

struct bb_fate bb_held_fate(const struct bb_engine *engine, const struct bb_slot *slot, const struct bb_block *blocks)
{
    const struct bb_group *group = &slot->group;
    struct bb_fate fate = {slot->set->host, &group->shares, blocks, group->placed, group->given_up, 0};
    BB_EACH_BIT (device, group->devices)
        fate.failed_devices |= (unsigned)(bb_engine_device_state(engine, device) == BB_DEVICE_FAILED) << device;
    return fate;
}

void bb_held_settle(const struct bb_engine *engine, const struct bb_slot *slot, const struct bb_block *blocks)
{
    struct bb_fate fate = bb_held_fate(engine, slot, blocks);
    bb_state_settle(&slot->cell->state, &slot->set->share, &fate);
}

void bb_held_lose_device(struct bb_engine_cell *cell, int device)
{
    for (struct bb_slot *slot = cell->in_flight; slot; slot = slot->next)
        if (!slot->group.placed)
            bb_state_go_on_without(&cell->state, &slot->set->share, plan_of(slot), &slot->group.job, device);
    bb_state_lose_device(&cell->state, device);
}

static void evacuate(struct bb_engine *engine, struct bb_engine_cell *cell, int device)
{
    /* It borrows a set of buffers, but not the last while slots come. */
    struct bb_slot *slot = cell->free;
    struct bb_instr copy;
    if (!bb_state_needs_device(&cell->state, device) || !slot || (!slot->next && cell->busy) ||
        !bb_state_plan_migration(&cell->state, &slot->set->share, plan_of(slot), device, &copy))
        return;
    bb_engine_reserve(engine, cell->place);
    bb_graph_clear(&slot->group.graph);
    bb_graph_add(&slot->group.graph, &copy, device);
    bb_engine_run_migration(engine, slot);
}

void bb_held_evacuate(struct bb_engine *engine)
{
    BB_EACH_BIT (device, engine->emptying)
        for (int i = 0; bb_engine_device_state(engine, device) == BB_DEVICE_DRAINING && i < engine->cell_end; i++)
            if (engine->cells[i])
                evacuate(engine, engine->cells[i], device);
}
