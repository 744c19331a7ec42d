/* The devices and cells that the scheduler has, as they come and go. */
#include <string.h>

#include "base/clock.h"
#include "sched/state.h"

void bb_sched_open(struct bb_sched *sched, int device, const struct bb_profile *profile)
{
    bb_board_init(&sched->boards[device], profile);
    memset(&sched->counts[device], 0, sizeof sched->counts[device]);
    for (; sched->device_end <= device; sched->device_end++)
        sched->again_ns[sched->device_end] = BB_NEVER;
    for (int cell = 0; cell < sched->cell_room; cell++) {
        bb_cost_init(bb_cost_of(sched, device, cell), profile);
        sched->cells[cell].guards &= ~(1u << device);
    }
}

void bb_sched_adopt(struct bb_sched *sched, int device, const struct bb_sched *other)
{
    const struct bb_board *known = &other->boards[0];
    struct bb_board *board = &sched->boards[device];
    bb_sched_open(sched, device, &known->cost.profile);
    board->cost = known->cost;
    for (int lane = 0; lane < BB_MAX_LANES; lane++)
        board->lanes[lane].issued = board->lanes[lane].completed = known->lanes[lane].completed;
    for (int cell = 0; cell < sched->cell_room; cell++)
        *bb_cost_of(sched, device, cell) = *bb_cost_of(other, 0, cell);
}

static void choose_crossovers(struct bb_sched *sched)
{
    /* One set serves the pool. It goes by a GPU of this host if there is one, else by a device on another host; and by
     * one with a peer if there is such. */
    int chosen = 0;
    for (int i = 0, best = -1; i < sched->device_count; i++) {
        int device = sched->devices[i];
        const struct bb_profile *profile = &sched->boards[device].cost.profile;
        int rank = (profile->is_remote ? 2 : 4 * profile->is_gpu) + (sched->fabric.reaches[device] != 0);
        chosen = rank > best ? device : chosen;
        best = bb_max(best, rank);
    }
    const struct bb_device_cost *cost = &sched->boards[chosen].cost;
    struct bb_link links[BB_ROUTES];
    bb_device_cost_links(cost, links);
    struct bb_crossovers given = sched->tuning.crossovers;
    struct bb_crossovers measured =
        bb_crossovers_of(links, cost->submit[BB_STAGE_COPY].ns, sched->fabric.reaches[chosen] != 0);
    sched->fabric.crossovers = (struct bb_crossovers){
        given.peer_from_bytes ? given.peer_from_bytes : measured.peer_from_bytes,
        given.pipeline_from_bytes ? given.pipeline_from_bytes : measured.pipeline_from_bytes,
        given.broadcast_from_bytes ? given.broadcast_from_bytes : measured.broadcast_from_bytes,
    };
}

static void learn_anew(struct bb_sched *sched)
{
    if (sched->device_count > 0)
        choose_crossovers(sched);
    for (int cell = 0; cell < sched->cell_room; cell++)
        sched->cells[cell].mapping = (struct bb_mapping){0};
}

void bb_sched_settle(struct bb_sched *sched)
{
    for (struct bb_air_period *period = sched->periods; period < sched->periods + BB_PERIODS; period++)
        *period = (struct bb_air_period){.air_end_ns = INT64_MIN / 2, .length_ns = BB_SECOND};
    learn_anew(sched);
}

void bb_sched_use(struct bb_sched *sched, unsigned devices, const uint16_t reaches[BB_MAX_DEVICES],
                  const struct bb_tuning *tuning)
{
    sched->tuning = *tuning;
    sched->pool = devices;
    sched->device_count = 0;
    BB_EACH_BIT (device, devices) {
        sched->devices[sched->device_count++] = device;
        sched->fabric.reaches[device] = tuning->peer_access == BB_SWITCH_ON ? reaches[device] & devices : 0;
        sched->dirty |= 1u << device;
    }
    learn_anew(sched);
}

static void give_up_on(struct bb_sched *sched, const struct bb_list *groups, int device)
{
    for (struct bb_item *item = groups->first; item;) {
        struct bb_group *group = bb_group_of(item);
        item = item->next;
        if (group->devices >> device & 1)
            bb_issue_give_up(sched, group, BB_LOSS_DEVICE_FAULT);
    }
}

void bb_sched_evict(struct bb_sched *sched, int device)
{
    struct bb_board *board = &sched->boards[device];
    bb_sched_use(sched, sched->pool & ~(1u << device), sched->fabric.reaches, &sched->tuning);
    give_up_on(sched, &sched->active, device);
    give_up_on(sched, &sched->optional, device);
    while (board->busy) {
        int lane = __builtin_ctz(board->busy);
        for (struct bb_entry *entry = bb_board_head(board, lane)->entry; entry; entry = entry->next_item)
            bb_issue_give_up(sched, entry->group, BB_LOSS_DEVICE_FAULT);
        bb_issue_completed(sched, device, lane, (struct bb_completion){.lost = true});
    }
}

void bb_sched_add_cell(struct bb_sched *sched, int cell, int like)
{
    sched->cell_count++;
    for (int device = 0; device < sched->device_end; device++) {
        struct bb_cost *cost = bb_cost_of(sched, device, cell);
        bb_cost_init(cost, &sched->boards[device].cost.profile);
        /* As one measurement: its own soon outweigh it, and a cold first run does not replace it. */
        for (int stage = 0; like != BB_NONE && stage < BB_MAX_STAGES; stage++) {
            struct bb_rate rate = bb_cost_of(sched, device, like)->per_work[stage];
            cost->per_work[stage] = (struct bb_rate){rate.ns, bb_min(rate.measurements, 1)};
        }
    }
}

void bb_sched_remove_cell(struct bb_sched *sched, int cell)
{
    sched->cell_count--;
    bb_overtake_leave_home(sched, cell);
    sched->cells[cell] = (struct bb_cell_record){0};
    bb_overtake_review(sched);
}
