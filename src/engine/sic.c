/* Further passes over an uplink slot in which blocks have failed: see phy/sic/sic.h. Its report waits for them. A pass
 * that is dropped may still be on a device when the slot is delivered, but writes nothing that the report reads. */
#include "phy/sic/sic.h"

#include "engine/state.h"

/* A live slot that waits must not keep another from its buffers, or from its turn at the soft bits. */
static bool holds_up_others(const struct bb_engine *engine, const struct bb_slot *slot)
{
    return slot->group.may_give_up && !bb_cell_is_lockstep(&slot->cell->config) &&
           (!slot->cell->free || engine->kept_waiting > 0);
}

static void count(const struct bb_slot *slot, enum bb_sic_outcome outcome)
{
    bb_counter_add(&slot->cell->stats->sic_passes[outcome], 1);
}

static void set_writing(struct bb_slot *slot, bool writes)
{
    if (slot->writes_held != writes)
        bb_state_note_writer(&slot->cell->state, &slot->set->share, slot->group.job.plan, writes ? 1 : -1);
    slot->writes_held = writes;
}

/* No other stage of a pass touches the soft bits. */
static bool is_redecoding(const struct bb_group *group)
{
    for (int i = 0; i < group->graph.count; i++)
        if (group->graph.nodes[i].instr.stage == BB_STAGE_REDECODE && group->entries[i].running_parts > 0)
            return true;
    return false;
}

static void end_pass(struct bb_slot *slot)
{
    set_writing(slot, false);
    count(slot, slot->group.dropped ? BB_SIC_DROPPED : BB_SIC_DONE);
    if (!slot->group.dropped)
        bb_sic_merge(slot->set->host);
}

bool bb_engine_sic_next(struct bb_engine *engine, struct bb_slot *slot)
{
    struct bb_group *group = &slot->group;
    void *const *host = slot->set->host;
    if (group->extended)
        end_pass(slot);
    if (group->has_graph || group->given_up || group->dropped || engine->calibrating ||
        !bb_sic_plan(&group->job, host[BB_BUFFER_PLAN], host[BB_BUFFER_BLOCK_STATUS], host))
        return false;
    if (holds_up_others(engine, slot) || !bb_sched_may_extend(engine->sched, group) ||
        !bb_sched_extend(engine->sched, group)) {
        count(slot, BB_SIC_SKIPPED);
        return false;
    }
    set_writing(slot, true);
    return true;
}

bool bb_engine_sic_yield(struct bb_engine *engine, struct bb_slot *slot)
{
    bool yields = slot->group.optional && !slot->retired && holds_up_others(engine, slot);
    if (yields)
        bb_sched_give_up(engine->sched, &slot->group, BB_LOSS_OVERDUE);
    if (slot->writes_held && slot->group.dropped && !is_redecoding(&slot->group))
        set_writing(slot, false);
    return yields;
}
