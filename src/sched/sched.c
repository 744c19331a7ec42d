#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "sched/state.h"

const char *bb_step_name(enum bb_step step)
{
    static const char *const names[BB_STEPS] = {"least_slack", "reorder", "over_commit", "coalesce", "in_order"};
    return names[step];
}

const char *bb_case_name(enum bb_case which)
{
    static const char *const names[BB_CASES] = {"full", "fragmented", "partial", "delayed"};
    return names[which];
}

struct bb_sched *bb_sched_create(const struct bb_sched_setup *setup)
{
    struct bb_sched *sched = calloc(1, sizeof *sched);
    if (!sched)
        return NULL;
    sched->device_room = bb_max(setup->device_room, setup->devices);
    sched->cell_room = bb_max(setup->cell_room, setup->cells);
    size_t devices = (size_t)sched->device_room, cells = (size_t)sched->cell_room;
    sched->boards = calloc(devices, sizeof *sched->boards);
    sched->costs = calloc(devices * cells, sizeof *sched->costs);
    sched->cells = calloc(cells, sizeof *sched->cells);
    sched->dispatches = calloc(devices * BB_MAX_LANES * BB_LANE_DEPTH, sizeof *sched->dispatches);
    if (bb_group_init(&sched->trial, sched->device_room))
        sched->times = calloc((size_t)sched->trial.graph.room, sizeof *sched->times);
    if (!sched->times || !sched->boards || !sched->costs || !sched->cells || !sched->dispatches) {
        bb_sched_destroy(sched);
        return NULL;
    }
    for (int device = 0; device < setup->devices; device++)
        bb_sched_open(sched, device, &setup->profiles[device]);
    for (int cell = 0; cell < setup->cells; cell++)
        bb_sched_add_cell(sched, cell, BB_NONE);
    bb_sched_use(sched, (1u << setup->devices) - 1, setup->reaches, &setup->tuning);
    bb_sched_settle(sched);
    return sched;
}

void bb_sched_destroy(struct bb_sched *sched)
{
    if (!sched)
        return;
    bb_group_free(&sched->trial);
    free(sched->times);
    free(sched->boards);
    free(sched->costs);
    free(sched->cells);
    free(sched->dispatches);
    free(sched);
}

void bb_sched_clear_counts(struct bb_sched *sched)
{
    memset(sched->counts, 0, sizeof sched->counts);
}

struct bb_board *bb_sched_board(struct bb_sched *sched, int device)
{
    return &sched->boards[device];
}

struct bb_cost *bb_sched_cost(struct bb_sched *sched, int device, int cell)
{
    return bb_cost_of(sched, device, cell);
}

const struct bb_sched_counts *bb_sched_counts(const struct bb_sched *sched, int device)
{
    return &sched->counts[device];
}

struct bb_crossovers bb_sched_crossovers(const struct bb_sched *sched)
{
    return sched->fabric.crossovers;
}

void bb_sched_admit(struct bb_sched *sched, struct bb_group *group)
{
    group->arrived = group->devices = 0;
    group->placed = group->given_up = false;
    group->unissued = group->running = 0;
    group->load_ns = 0;
    group->sharers = 1;
    group->whole_ns = 0;
    group->small = group->urgent = group->retries = false;
    group->extended = group->optional = group->dropped = false;
    group->period = NULL;
    if (group->has_graph)
        return;
    bb_overtake_classify(sched, group);
    bb_admit_expect(sched, group);
}

/* A group is placed as late as can be, which is when the first load that it may have could go. */
static bool can_begin(const struct bb_group *group, unsigned symbols)
{
    if (!group->has_graph && group->job.downlink)
        return symbols == BB_ALL_SYMBOLS;
    unsigned needed = group->has_graph ? 1 : group->job.tiles.symbols, first = needed & -needed;
    return !(needed & 3 * first & ~symbols);
}

void bb_sched_arrived(struct bb_sched *sched, struct bb_group *group, unsigned symbols)
{
    unsigned before = group->arrived;
    group->arrived |= symbols;
    if (group->unissued > 0)
        bb_issue_arrived(sched, group, before);
    if (can_begin(group, before) || !can_begin(group, group->arrived))
        return;
    /* Of slots that are due together the large go first, so that the small can even out the devices. Of equal ones,
     * that of the cell that was refused most. */
    float precedence = group->has_graph ? 0 : sqrtf(group->job.size) + 100 * sched->cells[group->cell].refused;
    bb_list_insert(&sched->unplaced, &group->item, group->deadline_ns - (int64_t)precedence);
}

void bb_sched_completed(struct bb_sched *sched, int device, int lane, struct bb_completion completion, int64_t now_ns)
{
    sched->now_ns = now_ns;
    bb_issue_completed(sched, device, lane, completion);
}

void bb_sched_give_up(struct bb_sched *sched, struct bb_group *group, enum bb_loss loss)
{
    bb_issue_give_up(sched, group, loss);
}

static void place_waiting(struct bb_sched *sched)
{
    while (sched->unplaced.first) {
        struct bb_group *group = bb_group_of(sched->unplaced.first);
        bb_list_remove(&sched->unplaced, &group->item);
        group->placed = bb_admit(sched, group);
        group->given_up = !group->placed;
        group->loss = sched->device_count ? BB_LOSS_REFUSED : BB_LOSS_DEVICE_FAULT;
        if (group->placed)
            bb_issue_open(sched, group);
        else
            bb_list_insert(&sched->done, &group->item, 0);
    }
}

/* Work that is not issuable by its deadline waits for something that may never come. Returns the next such moment. */
static int64_t give_up_overdue(struct bb_sched *sched)
{
    for (struct bb_item *item = sched->active.first; item;) {
        struct bb_group *group = bb_group_of(item);
        item = item->next;
        if (!group->may_give_up)
            return BB_NEVER;
        if (group->deadline_ns >= sched->now_ns)
            return group->deadline_ns + 1;
        bb_issue_count_missing(sched, group);
        bb_issue_give_up(sched, group, BB_LOSS_OVERDUE);
    }
    return BB_NEVER;
}

struct bb_pass bb_sched_pass(struct bb_sched *sched, int64_t now_ns)
{
    sched->now_ns = now_ns;
    sched->dispatched = sched->dispatched_items = 0;
    give_up_overdue(sched);
    int64_t drop_ns = bb_optional_drop_overdue(sched);
    place_waiting(sched);
    for (int device = 0; device < sched->device_end; device++)
        sched->dirty |= (unsigned)(sched->again_ns[device] <= now_ns) << device;
    /* Giving a slot up on one device may let work go on another. */
    for (int device; (device = bb_overtake_next_device(sched)) != BB_NONE;) {
        sched->again_ns[device] = bb_lroc_pass(sched, device);
        sched->dirty &= ~(1u << device);
    }
    int64_t again_ns = bb_min64(give_up_overdue(sched), drop_ns);
    for (int device = 0; device < sched->device_end; device++)
        again_ns = bb_min64(again_ns, sched->dirty ? now_ns : sched->again_ns[device]);
    return (struct bb_pass){sched->dispatches, sched->dispatched, again_ns};
}

struct bb_group *bb_sched_retire(struct bb_sched *sched)
{
    if (!sched->done.first)
        return NULL;
    struct bb_group *group = bb_group_of(sched->done.first);
    bb_list_remove(&sched->done, &group->item);
    if (group->extended)
        return group;
    bb_optional_note_load(sched, group);
    bb_overtake_close(sched, group);
    bb_payoff_learn(sched, group);
    bb_admit_retired(sched, group);
    return group;
}
