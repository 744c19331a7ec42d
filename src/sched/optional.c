/* Further work for a slot that has been retired. A live slot can do without it, so it is optional: it is in no backlog,
 * it runs on the low-priority lane one instruction at a time and only while nothing else waits, and it is dropped as
 * soon as it could hold up the slot's report, or its device shows signs of load. Offline it is work like any other. */
#include "base/clock.h"
#include "sched/state.h"

enum {
    REPORT_SHARE = 4,   /* of a slot's time is kept for its report, which a host may be slow to wake up for */
    TIGHT_SHARE = 5,    /* a slot that ends with less than this part of its time shows that its devices are loaded */
    LOADED_SLOTS = 200, /* and they are taken to stay so for this long */
};

static int64_t allowed_ns(const struct bb_group *group)
{
    return group->deadline_ns - group->air_end_ns;
}

static int64_t drop_time(const struct bb_group *group)
{
    return group->deadline_ns - allowed_ns(group) / REPORT_SHARE;
}

void bb_optional_note_load(struct bb_sched *sched, const struct bb_group *group)
{
    if (!group->may_give_up ||
        (!group->given_up && group->deadline_ns - sched->now_ns > allowed_ns(group) / TIGHT_SHARE))
        return;
    BB_EACH_BIT (device, group->devices)
        sched->boards[device].loaded_until_ns = sched->now_ns + LOADED_SLOTS * group->slot_ns;
}

static bool is_loaded(const struct bb_sched *sched, unsigned devices)
{
    BB_EACH_BIT (device, devices)
        if (sched->now_ns < sched->boards[device].loaded_until_ns)
            return true;
    return false;
}

/* Work that is refused on its cost is never measured, so its rates sink until it is tried again. */
static void decay_rates(struct bb_sched *sched, const struct bb_group *group)
{
    const struct bb_job *job = &group->job;
    for (const struct bb_node *node = group->graph.nodes; node < group->graph.nodes + group->graph.count; node++) {
        struct bb_rate *rate = &bb_cost_of(sched, node->device, group->cell)->per_work[node->instr.stage];
        if (!((job->stages | job->gpu_stages) & BB_BIT(node->instr.stage)))
            *rate = (struct bb_rate){rate->ns * 0.999f, bb_min(rate->measurements, 2)};
    }
}

static bool has_time(struct bb_sched *sched, const struct bb_group *group)
{
    if (bb_forecast_finish(sched, group, NULL) <= (float)(drop_time(group) - sched->now_ns))
        return true;
    decay_rates(sched, group);
    return false;
}

bool bb_sched_may_extend(const struct bb_sched *sched, const struct bb_group *group)
{
    return !group->given_up && !group->dropped && !(group->devices & ~sched->pool) &&
           (!group->may_give_up || (!is_loaded(sched, group->devices) && sched->now_ns < drop_time(group)));
}

bool bb_sched_extend(struct bb_sched *sched, struct bb_group *group)
{
    const struct bb_cache_use cache_use = group->graph.cache_use;
    group->extended = true;
    group->optional = group->may_give_up;
    group->small = group->urgent = false;
    group->sharers = 1;
    bb_ledger_open(&sched->ledger, &group->graph, &group->job);
    group->graph.cache_use = cache_use;
    if (!bb_cut_extend(&sched->ledger, &sched->fabric, &group->shares))
        return false;
    bb_forecast_entries(sched, group);
    if (group->optional && !has_time(sched, group))
        return false;
    /* A CPU's workers take it after any slot that can have come by its deadline, and so it cannot wait for good. */
    if (group->optional)
        group->due_ns = group->deadline_ns + 2 * bb_max64(allowed_ns(group), sched->longest_allowed_ns);
    bb_issue_open(sched, group);
    return true;
}

int64_t bb_optional_drop_overdue(struct bb_sched *sched)
{
    int64_t again_ns = BB_NEVER;
    for (struct bb_item *item = sched->optional.first; item;) {
        struct bb_group *group = bb_group_of(item);
        item = item->next;
        if (group->dropped)
            continue;
        if (sched->now_ns >= drop_time(group) || is_loaded(sched, group->devices))
            bb_issue_give_up(sched, group, BB_LOSS_OVERDUE);
        else
            again_ns = bb_min64(again_ns, drop_time(group));
    }
    return again_ns;
}

void bb_optional_issue(struct bb_sched *sched, struct bb_board *board)
{
    int low = bb_board_low_lane(board);
    while (board->optional.first && !bb_board_queued(board, low) && !board->queue.first && board->free_units > 0) {
        struct bb_entry *entry = (struct bb_entry *)board->optional.first;
        if (sched->now_ns + (int64_t)entry->chain_ns > drop_time(entry->group))
            bb_issue_give_up(sched, entry->group, BB_LOSS_OVERDUE);
        else
            bb_issue(sched, entry, BB_STEP_IN_ORDER, low);
    }
}
