/* Overtaking. A device pre-empts nothing, so a slot with a short deadline would wait behind whatever longer slots have
 * on its lanes and links. Such a slot is called urgent, and a device that serves urgent cells is guarded: there the
 * other slots yield. Their kernels go on lanes of lower priority, and their copies go in pieces, timed so that the link
 * is nearly free when an urgent slot wants it. On a CPU their kernels go in parts that it can wait for. */
#include <stdlib.h>

#include "base/clock.h"
#include "sched/state.h"

enum {
    /* Of an urgent slot's slack, each of the two links may take this part. The rest is for its kernels. */
    TOLERANCE_SHARE = 4,
    /* A device stays guarded for so many of the longest deadlines after an urgent slot, if it is no urgent cell's home.
     */
    GUARD_DEADLINES = 8,
    MOST_PARTS = 1024,
    USE_DEADLINES = 4, /* of the longest, over which the urgent slots' use of a device is averaged */
};

/* Where urgent slots leave less than this of a device's units, the others stop yielding, or they would never run. */
static const float LEAST_LEFT = 0.1f;

void bb_overtake_review(struct bb_sched *sched)
{
    int64_t shortest_ns = BB_NEVER, longest_ns = 0;
    for (const struct bb_cell_record *cell = sched->cells; cell < sched->cells + sched->cell_room; cell++) {
        if (cell->auxiliary)
            continue;
        shortest_ns = cell->allowed_ns ? bb_min64(shortest_ns, cell->allowed_ns) : shortest_ns;
        longest_ns = bb_max64(longest_ns, cell->allowed_ns);
    }
    sched->longest_allowed_ns = longest_ns;
    sched->urgent_below_ns =
        longest_ns / 2 >= shortest_ns ? (int64_t)sqrt((double)shortest_ns * (double)longest_ns) : 0;
}

static bool by_slack(const struct bb_sched *sched)
{
    return sched->tuning.policy == BB_POLICY_LROC && sched->tuning.least_slack == BB_SWITCH_ON;
}

void bb_overtake_classify(struct bb_sched *sched, struct bb_group *group)
{
    struct bb_cell_record *cell = &sched->cells[group->cell];
    int64_t allowed_ns = group->deadline_ns - group->air_end_ns;
    if (group->may_give_up && llabs(allowed_ns - cell->allowed_ns) > cell->allowed_ns / 8) {
        cell->allowed_ns = bb_max64(allowed_ns, 1);
        cell->auxiliary = group->job.auxiliary;
        bb_overtake_review(sched);
    }
    group->urgent =
        by_slack(sched) && group->may_give_up && !group->job.background && cell->allowed_ns < sched->urgent_below_ns;
}

void bb_overtake_leave_home(struct bb_sched *sched, int cell)
{
    BB_EACH_BIT (device, sched->cells[cell].guards)
        sched->boards[device].guard.cells--;
    sched->cells[cell].guards = 0;
}

bool bb_overtake_guards(const struct bb_sched *sched, const struct bb_board *board)
{
    return board->guard.cells > 0 || sched->now_ns < board->guard.until_ns;
}

/* What is left by now of the use that a guard has recorded. */
static float fading(const struct bb_sched *sched, const struct bb_guard *guard)
{
    return expf((float)(guard->used_at_ns - sched->now_ns) / (float)(USE_DEADLINES * sched->longest_allowed_ns));
}

static float left_by_urgent(const struct bb_sched *sched, const struct bb_guard *guard, int resource)
{
    return 1 - guard->use[resource] * fading(sched, guard);
}

/* It needs no samples, so it can begin long before it is needed, and would fill a GPU just ahead of earlier slots. */
static bool is_ahead_of_time(const struct bb_sched *sched, const struct bb_entry *entry)
{
    const struct bb_group *group = entry->group;
    return by_slack(sched) && group->may_give_up && !group->small && group->job.tiles.symbols & ~group->arrived &&
           bb_entry_node(entry)->instr.stage == group->job.pipeline->cached && group->job.lease;
}

bool bb_overtake_yields(const struct bb_sched *sched, const struct bb_entry *entry)
{
    const struct bb_board *board = &sched->boards[bb_entry_node(entry)->device];
    return !entry->group->urgent && board->yielding &&
           (bb_overtake_guards(sched, board) ? left_by_urgent(sched, &board->guard, BB_RESOURCE_UNITS) > LEAST_LEFT
                                             : board->cost.profile.is_gpu && is_ahead_of_time(sched, entry));
}

static bool leads_with_urgent(const struct bb_list *queue)
{
    return queue->first && ((const struct bb_entry *)queue->first)->group->urgent;
}

/* No launch leaves before its pass has ended, and no arrival is seen. */
int bb_overtake_next_device(struct bb_sched *sched)
{
    if (!sched->dirty || !sched->urgent.first)
        return sched->dirty ? __builtin_ctz(sched->dirty) : BB_NONE;
    if (sched->dispatched_items >= BB_PASS_ITEMS)
        return BB_NONE;
    BB_EACH_BIT (device, sched->dirty)
        if (leads_with_urgent(&sched->boards[device].loads) || leads_with_urgent(&sched->boards[device].queue))
            return device;
    unsigned later = sched->dirty & ~((2u << sched->last_device) - 1);
    return sched->last_device = __builtin_ctz(later ? later : sched->dirty);
}

static void record_use(struct bb_sched *sched, const struct bb_group *group)
{
    BB_EACH_BIT (device, group->devices) {
        struct bb_guard *guard = &sched->boards[device].guard;
        float left = fading(sched, guard);
        for (int resource = 0; resource < BB_RESOURCES; resource++)
            guard->use[resource] *= left;
        guard->used_at_ns = sched->now_ns;
    }
    float per_ns = 1 / (float)(USE_DEADLINES * sched->longest_allowed_ns);
    for (int i = 0; i < group->graph.count; i++) {
        struct bb_prediction predicted = group->entries[i].predicted;
        float *use = sched->boards[group->graph.nodes[i].device].guard.use;
        use[predicted.resource] += predicted.load_ns * per_ns;
        use[BB_RESOURCE_HOST] += predicted.submit_ns * per_ns;
    }
}

float bb_overtake_stretch(const struct bb_sched *sched, const struct bb_group *group, int device, int resource)
{
    const struct bb_board *board = &sched->boards[device];
    if (group->urgent || !bb_overtake_guards(sched, board))
        return 1;
    /* As in any queue with priorities: it gets only what is left, and so do those that it waits for. */
    float left = bb_larger(left_by_urgent(sched, &board->guard, resource), LEAST_LEFT);
    return 1 / (left * left);
}

static void guard(const struct bb_sched *sched, struct bb_guard *guard, const struct bb_group *group, int64_t lead_ns)
{
    /* What the tightest cell needs holds until that cell has been away for a while. */
    if (sched->now_ns >= guard->holds_until_ns || group->tolerance_ns <= guard->tolerance_ns) {
        guard->tolerance_ns = group->tolerance_ns;
        guard->lead_ns = lead_ns;
        guard->holds_until_ns = sched->now_ns + sched->longest_allowed_ns;
    }
    guard->until_ns = sched->now_ns + GUARD_DEADLINES * sched->longest_allowed_ns;
    guard->cells++;
}

void bb_overtake_open(struct bb_sched *sched, struct bb_group *group)
{
    if (!group->job.background)
        bb_overtake_leave_home(sched, group->cell);
    if (!group->urgent)
        return;
    int64_t lead_ns = (int64_t)bb_forecast_lead(sched, group);
    int64_t end_ns = sched->now_ns + (int64_t)bb_forecast_finish(sched, group, NULL);
    /* The forecast has only its share of the batch's launches, but it waits for all of them. */
    end_ns += (int64_t)(group->launches_ns * (1 - 1 / (float)group->sharers));
    group->tolerance_ns = bb_max64(group->deadline_ns - end_ns, 0) / TOLERANCE_SHARE;
    bb_list_insert(&sched->urgent, &group->urgent_item, group->deadline_ns);
    sched->cells[group->cell].guards = group->devices;
    record_use(sched, group);
    BB_EACH_BIT (device, group->devices)
        guard(sched, &sched->boards[device].guard, group, lead_ns);
}

void bb_overtake_close(struct bb_sched *sched, struct bb_group *group)
{
    if (!group->urgent || !group->placed)
        return;
    bb_list_remove(&sched->urgent, &group->urgent_item);
    sched->dirty |= group->devices;
}

float bb_link_room_ns(const struct bb_sched *sched, const struct bb_entry *entry)
{
    int device = (int)bb_entry_node(entry)->device, route = entry->predicted.resource;
    if (!entry->yields || route >= BB_ROUTE_PEER)
        return INFINITY;
    const struct bb_guard *guard = &sched->boards[device].guard;
    const struct bb_link_queue *link = &sched->boards[device].links[route];
    int64_t free_ns = bb_max64(link->free_ns, sched->now_ns);
    /* One that has not been placed yet could be next. */
    int64_t by_ns = sched->now_ns + guard->lead_ns + guard->tolerance_ns;
    for (struct bb_item *item = sched->urgent.first; item; item = item->next) {
        const struct bb_group *group = (struct bb_group *)((char *)item - offsetof(struct bb_group, urgent_item));
        bool complete = !(group->job.tiles.symbols & ~group->arrived);
        if (!(group->devices >> device & 1) || (route == BB_ROUTE_IN && complete))
            continue;
        by_ns = bb_min64(by_ns, bb_max64(group->air_end_ns, sched->now_ns) + group->tolerance_ns);
        /* Its launches go first, so the copies that have been issued may not even have begun. */
        if (complete)
            free_ns = sched->now_ns + link->load_ns;
    }
    return (float)(by_ns - free_ns);
}

int bb_overtake_parts(const struct bb_board *board, const struct bb_board_launch *launch)
{
    const struct bb_profile *profile = &board->cost.profile;
    if (profile->is_gpu || (!launch->entry->yields && !launch->entry->group->optional))
        return 1;
    float part_ns = (float)bb_max64(launch->entry->yields ? board->guard.tolerance_ns : 0, profile->least_share_ns);
    return (int)fminf(launch->predicted.run_ns * (float)launch->predicted.units / part_ns + 1, MOST_PARTS);
}

static bool cut_tiles(const struct bb_job *job, struct bb_piece piece, float share, struct bb_tiles *first,
                      struct bb_tiles *rest)
{
    unsigned axes = 0;
    BB_EACH_BIT (buffer, piece.buffers)
        axes |= job->pipeline->buffers[buffer].axes;
    *first = *rest = piece.tiles;
    int symbols = __builtin_popcount(piece.tiles.symbols);
    if (axes & BB_BY_SYMBOL && symbols > 1) {
        for (int taken = bb_clamp((int)(share * (float)symbols), 1, symbols - 1); taken > 0; taken--)
            rest->symbols &= rest->symbols - 1;
        first->symbols ^= rest->symbols;
        return true;
    }
    first->prbs.end = rest->prbs.first = (int16_t)bb_span_boundary(piece.tiles.prbs, share, bb_max(job->prb_step, 1));
    return axes & BB_BY_PRB && bb_span_length(first->prbs) > 0 && bb_span_length(rest->prbs) > 0;
}

bool bb_overtake_cut(const struct bb_entry *entry, float share, struct bb_instr parts[2])
{
    const struct bb_job *job = &entry->group->job;
    struct bb_instr whole = bb_entry_rest(entry);
    struct bb_piece pieces[2] = {whole.piece, whole.piece};
    if (entry->group->has_graph || !cut_tiles(job, whole.piece, share, &pieces[0].tiles, &pieces[1].tiles))
        return false;
    for (int i = 0; i < 2; i++)
        parts[i] = bb_job_move(job, whole.stage, whole.route, pieces[i]);
    /* A buffer that does not have the axis goes with both. */
    return parts[0].work + parts[1].work < 1.25f * whole.work;
}
