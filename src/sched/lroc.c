/* Where each launch is chosen. LROC is named after its four steps, which run_steps() makes on one device's queue of
 * issuable instructions, sorted by latest start: Least slack, Reorder, Over-commit and Coalesce. A fixed policy instead
 * launches everything as soon as it is issuable. bb_lroc_pass(), at the end, is the way in. bb_issue() makes a launch
 * of what is chosen, and `submit` in engine/engine.c puts that on the device's lane.
 *
 * A group is a slot. An instruction is a node in its graph, and has an entry in the queues. A launch is one or more
 * instructions of one stage. */
#include "base/clock.h"
#include "sched/state.h"

enum {
    NO_LANE = -1,
    /* An instruction has least slack from this long before its latest start: about what a sleeping host needs to react.
     */
    LEAST_SLACK_NS = 200 * BB_US,
    WINDOW = 16, /* entries that a step passes over before it ends, so that a pass costs the same at any depth */
    /* What is kept on the inbound lanes: enough that the link never waits for the host, and no more, as what is there
     * can be neither overtaken nor merged. Small slots get twice that, or they would part and lose their batches. */
    INBOUND_NS = 250 * BB_US,
    REMOTE_INBOUND_NS = 2 * BB_MS, /* more for another host, whose completions take far longer to come */
    LEAST_PIECE = 2,               /* a piece of a copy is on its link for at least the time of so many launches */
};

struct pass {
    struct bb_sched *sched;
    struct bb_board *board;
    struct bb_sched_counts *counts;
};

static int emptiest_lane(const struct bb_board *board, unsigned lanes)
{
    int best = __builtin_ctz(lanes);
    BB_EACH_BIT (lane, lanes)
        best = bb_board_queued(board, lane) < bb_board_queued(board, best) ? lane : best;
    return bb_board_queued(board, best) < BB_LANE_DEPTH ? best : NO_LANE;
}

/* Those that an entry may go on, a bit each, but for the low-priority one. An urgent slot's samples stay off the
 * inbound lanes, where they would wait for the host to submit other slots' first. */
static unsigned lanes_for(const struct bb_board *board, const struct bb_entry *entry)
{
    if (entry->predicted.resource == BB_ROUTE_IN && !entry->group->urgent)
        return (1u << board->cost.profile.lanes) - (2u << bb_board_low_lane(board));
    return entry->yields ? board->yielding : board->normal & ~board->yielding;
}

static unsigned empty_lanes(const struct bb_board *board, const struct bb_entry *entry)
{
    return lanes_for(board, entry) & ~board->busy;
}

/* A lane that ends with a predecessor that has not finished. A CPU's workers go by latest start on every lane, so there
 * it may be the low-priority one. */
static int lane_behind_predecessor(const struct bb_board *board, const struct bb_entry *entry)
{
    const struct bb_node *node = bb_entry_node(entry);
    int best = NO_LANE, best_index = -1;
    unsigned low = board->cost.profile.is_gpu ? 0 : 1u << bb_board_low_lane(board);
    unsigned lanes = board->busy & (lanes_for(board, entry) | low);
    for (int edge = node->first_in; entry->unfinished > 0 && edge < node->end_in; edge++) {
        const struct bb_entry *before = &entry->group->entries[entry->group->graph.edges[edge].from];
        int lane = (int)before->lanes[before->parts - 1];
        if (before->running_parts > 0 && before->index > best_index && lanes >> lane & 1 &&
            before->tickets[before->parts - 1] == board->lanes[lane].issued &&
            bb_board_queued(board, lane) < BB_LANE_DEPTH) {
            best = lane;
            best_index = before->index;
        }
    }
    return best;
}

/* The shortest lane that ends with other work of the same slot. */
static int lane_of_group(const struct bb_board *board, const struct bb_entry *entry)
{
    int best = NO_LANE, least = BB_LANE_DEPTH;
    BB_EACH_BIT (lane, lanes_for(board, entry) & board->busy) {
        if (board->lanes[lane].tail_group == entry->group && bb_board_queued(board, lane) < least) {
            best = lane;
            least = bb_board_queued(board, lane);
        }
    }
    return best;
}

/* For work that goes whether or not units are free. It waits behind another slot only if it must. */
static int any_lane(const struct bb_board *board, const struct bb_entry *entry)
{
    int lane = lane_behind_predecessor(board, entry);
    if (lane == NO_LANE && empty_lanes(board, entry))
        lane = __builtin_ctz(empty_lanes(board, entry));
    if (lane == NO_LANE)
        lane = lane_of_group(board, entry);
    return lane != NO_LANE ? lane : emptiest_lane(board, lanes_for(board, entry));
}

/* When it can no longer make it, even if it runs a quarter faster than predicted. */
static int64_t give_up_time(const struct bb_entry *entry)
{
    return entry->group->may_give_up ? bb_latest_start(entry) + (int64_t)(entry->chain_ns / 4) + 1 : BB_NEVER;
}

/* Gives up the slots at the head of a queue that can no longer make it. Returns the entry that then leads it. */
static struct bb_entry *give_up_until_feasible(struct bb_sched *sched, const struct bb_list *queue)
{
    while (queue->first && sched->now_ns >= give_up_time((struct bb_entry *)queue->first))
        bb_issue_give_up(sched, ((struct bb_entry *)queue->first)->group, BB_LOSS_OVERDUE);
    return (struct bb_entry *)queue->first;
}

/* Issues as much of a copy as may go on its link now. If that is nothing, returns when to look again; else 0. */
static int64_t issue_copy(const struct pass *pass, struct bb_entry *entry, int lane)
{
    float room_ns = bb_link_room_ns(pass->sched, entry), load_ns = entry->predicted.load_ns;
    float launch_ns = pass->board->cost.submit[bb_entry_node(entry)->instr.stage].ns;
    const struct bb_link_queue *link = &pass->board->links[entry->predicted.resource];
    if (entry->running_parts == 2)
        return BB_NEVER;
    if (load_ns > room_ns && room_ns < LEAST_PIECE * launch_ns && link->load_ns > 0)
        return link->free_ns - (int64_t)launch_ns > pass->sched->now_ns ? link->free_ns - (int64_t)launch_ns : BB_NEVER;
    struct bb_instr parts[2];
    room_ns = bb_larger(room_ns, LEAST_PIECE * launch_ns);
    if (load_ns > room_ns && bb_overtake_cut(entry, room_ns / load_ns, parts))
        bb_issue_piece(pass->sched, entry, parts, lane);
    else
        bb_issue(pass->sched, entry, BB_STEP_IN_ORDER, lane);
    return 0;
}

/* Returns when to look again, or BB_NEVER. */
static int64_t feed_inbound(const struct pass *pass)
{
    struct bb_board *board = pass->board;
    for (struct bb_entry *entry; (entry = give_up_until_feasible(pass->sched, &board->loads));) {
        int lane = emptiest_lane(board, lanes_for(board, entry));
        int kept_ns = entry->group->sharers > 1 && !entry->group->job.background ? 2 * INBOUND_NS : INBOUND_NS;
        kept_ns += board->cost.profile.is_remote ? REMOTE_INBOUND_NS : 0;
        if (lane == NO_LANE ||
            (board->links[BB_ROUTE_IN].load_ns >= kept_ns && bb_board_queued(board, lane) > 0 && !entry->group->urgent))
            return BB_NEVER;
        int64_t until_ns = bb_batch_hold(pass->sched, entry);
        until_ns = until_ns ? until_ns : issue_copy(pass, entry, lane);
        if (until_ns)
            return until_ns;
    }
    board->gather_until_ns = 0;
    return BB_NEVER;
}

/* A copy to the host that yields goes only when it can start, as it must be known when it will be on the link. */
static int64_t feed_outbound(const struct pass *pass)
{
    struct bb_item *item = (struct bb_item *)give_up_until_feasible(pass->sched, &pass->board->stores);
    for (int passed = 0; item && passed < BB_BATCH_ITEMS;) {
        struct bb_entry *entry = (struct bb_entry *)item;
        int lane = entry->unfinished == 0 ? emptiest_lane(pass->board, pass->board->yielding) : NO_LANE;
        int64_t until_ns = lane == NO_LANE ? 0 : issue_copy(pass, entry, lane);
        if (until_ns)
            return until_ns;
        passed += lane == NO_LANE;
        item = lane == NO_LANE ? item->next : pass->board->stores.first;
    }
    return BB_NEVER;
}

/* The work of urgent slots, and everything whose latest start is before `until_ns`, goes now, whether or not units are
 * free. */
static void issue_until(const struct pass *pass, int64_t until_ns, enum bb_step step)
{
    for (struct bb_entry *entry; (entry = give_up_until_feasible(pass->sched, &pass->board->queue));) {
        int lane = entry->group->urgent || bb_latest_start(entry) <= until_ns ? any_lane(pass->board, entry) : NO_LANE;
        if (lane == NO_LANE)
            return;
        bb_issue(pass->sched, entry, step, lane);
    }
}

/* How many tiles of an instruction fit the free units, if both parts are then worth their launch. */
static int tiles_that_fit(const struct pass *pass, const struct bb_entry *entry)
{
    const struct bb_instr *instr = &bb_entry_node(entry)->instr;
    const struct bb_profile *profile = &pass->board->cost.profile;
    if (pass->sched->tuning.partial == BB_SWITCH_OFF || entry->parts || bb_stage_moves(instr->stage) ||
        entry->group->extended)
        return 0;
    int all = instr->range.count, count = all * bb_max(pass->board->free_units, 0) / entry->predicted.units;
    float smaller_ns = entry->predicted.load_ns * (float)bb_min(count, all - count) / (float)all;
    /* On a GPU the second part also pays again for the latency of a wave of blocks. */
    float cost_ns = profile->is_gpu ? entry->predicted.submit_ns + entry->predicted.run_ns - entry->predicted.load_ns
                                    : (float)profile->least_share_ns / (float)profile->units;
    return smaller_ns > 0 && smaller_ns >= cost_ns ? count : 0;
}

/* The low-priority lane runs only when nothing else can. So later slots wait for it, or it might never run. */
static int64_t open_until(const struct bb_board *board)
{
    int low = bb_board_low_lane(board);
    if (!board->cost.profile.is_gpu || !bb_board_queued(board, low))
        return BB_NEVER;
    const struct bb_group *group = board->lanes[low].tail_group;
    return group->optional ? BB_NEVER : group->due_ns + group->slot_ns / 2;
}

/* A link serves copies as they come. So large results that have time, such as soundings, stay off a GPU's way out while
 * a downlink slot that is due earlier waits for it. */
static bool gives_way(const struct bb_board *board, const struct bb_entry *entry)
{
    if (!entry->group->job.background || entry->predicted.resource != BB_ROUTE_OUT)
        return false;
    BB_EACH_BIT (lane, board->busy) {
        const struct bb_group *other = board->lanes[lane].tail_group;
        if (other->job.downlink && other->due_ns < entry->group->due_ns)
            return true;
    }
    return false;
}

static bool must_wait(const struct bb_board *board, const struct bb_entry *entry)
{
    return entry->group->due_ns > open_until(board) || gives_way(board, entry);
}

/* Where a walk over the queue goes on, after the entry that followed `previous` has left it. */
static struct bb_item *resume(const struct bb_board *board, struct bb_item *previous, bool merged)
{
    return previous && !merged ? previous->next : board->queue.first;
}

/* What can start at once and fits goes. With the reorder step it passes earlier work that does not fit. Returns the
 * most pressing entry that is delayed, for want of units or of a lane. */
static struct bb_entry *fill_units(const struct pass *pass)
{
    struct bb_board *board = pass->board;
    struct bb_entry *delayed = NULL;
    struct bb_item *item = board->queue.first;
    for (int passed = 0; item && passed < WINDOW; passed++) {
        struct bb_entry *entry = (struct bb_entry *)item;
        struct bb_item *previous = item->previous;
        item = item->next;
        if (entry->unfinished > 0 || must_wait(board, entry))
            continue;
        enum bb_step step = delayed ? BB_STEP_REORDER : BB_STEP_IN_ORDER;
        int lane = empty_lanes(board, entry) ? __builtin_ctz(empty_lanes(board, entry)) : NO_LANE;
        if (lane != NO_LANE && entry->predicted.units <= bb_max(board->free_units, 0)) {
            bb_counter_add(&pass->counts->cases[BB_CASE_FULL], 1);
            bool merged = bb_issue(pass->sched, entry, step, lane);
            item = resume(board, previous, merged);
            delayed = merged ? NULL : delayed;
            passed--;
            continue;
        }
        int count = lane == NO_LANE ? 0 : tiles_that_fit(pass, entry);
        if (count > 0) {
            bb_counter_add(&pass->counts->cases[BB_CASE_PARTIAL], 1);
            bb_issue_part(pass->sched, entry, count, step, lane);
        } else if (!entry->delayed) {
            bb_counter_add(&pass->counts->cases[BB_CASE_DELAYED], 1);
        }
        entry->delayed = true;
        delayed = delayed ? delayed : entry;
        if (lane == NO_LANE || pass->sched->tuning.reorder == BB_SWITCH_OFF)
            break;
    }
    return delayed;
}

/* It inherits the units of the launch before it; if it needs more, they must be free. */
static bool may_follow(const struct bb_board *board, const struct bb_entry *entry, int lane)
{
    return lane != NO_LANE && entry->predicted.units <= bb_max(bb_board_tail(board, lane)->predicted.units,
                                                               bb_board_head(board, lane)->predicted.units) +
                                                            bb_max(board->free_units, 0);
}

static int lane_to_follow_on(const struct bb_board *board, const struct bb_entry *entry)
{
    int lane = lane_behind_predecessor(board, entry);
    if (may_follow(board, entry, lane))
        return lane;
    /* Behind a link, waiting behind another slot costs less than waiting for the host. */
    if (bb_profile_has_links(&board->cost.profile) && entry->predicted.units <= bb_max(board->free_units, 0))
        return any_lane(board, entry);
    /* It waits by event on a lane of its own, but leaves the last one for work that can start. */
    unsigned empty = empty_lanes(board, entry);
    if (empty & (empty - 1) && entry->predicted.units <= bb_max(board->free_units, 0))
        return __builtin_ctz(empty);
    lane = lane_of_group(board, entry);
    return may_follow(board, entry, lane) ? lane : NO_LANE;
}

/* Work queues on the device behind predecessors that have not finished, and so starts without the host. */
static void coalesce(const struct pass *pass)
{
    struct bb_item *item = pass->board->queue.first;
    for (int passed = 0; item && passed < WINDOW;) {
        struct bb_entry *entry = (struct bb_entry *)item;
        struct bb_item *previous = item->previous;
        int lane =
            entry->unfinished > 0 && !must_wait(pass->board, entry) ? lane_to_follow_on(pass->board, entry) : NO_LANE;
        passed += lane == NO_LANE;
        item = lane == NO_LANE ? item->next
                               : resume(pass->board, previous, bb_issue(pass->sched, entry, BB_STEP_COALESCE, lane));
    }
}

static void run_steps(const struct pass *pass)
{
    const struct bb_tuning *tuning = &pass->sched->tuning;
    /* Least slack: what is near its latest start goes now. */
    issue_until(pass, tuning->least_slack == BB_SWITCH_ON ? pass->sched->now_ns + LEAST_SLACK_NS : INT64_MIN,
                BB_STEP_LEAST_SLACK);
    /* Reorder: what fits the free units goes, also past earlier work that does not. */
    struct bb_entry *delayed = fill_units(pass);
    /* Over-commit: one delayed instruction waits on the device, so that the device never waits for the host. On a
     * GPU, that lane may use the SMs that are kept for urgent slots. */
    int low = bb_board_low_lane(pass->board);
    if (delayed && !(delayed->yields && pass->board->cost.profile.is_gpu) && tuning->over_commit == BB_SWITCH_ON &&
        bb_board_queued(pass->board, low) == 0)
        bb_issue(pass->sched, delayed, BB_STEP_OVER_COMMIT, low);
    /* Coalesce: work is queued behind predecessors that are still running. */
    if (tuning->coalesce == BB_SWITCH_ON)
        coalesce(pass);
}

int64_t bb_lroc_pass(struct bb_sched *sched, int device)
{
    const struct pass pass = {sched, &sched->boards[device], &sched->counts[device]};
    bool lroc = sched->tuning.policy == BB_POLICY_LROC;
    int before = sched->dispatched_items;
    int64_t again_ns = feed_inbound(&pass);
    /* The link begins on a large batch while the next pass issues what follows it. */
    if (sched->dispatched_items - before >= BB_PASS_ITEMS)
        return sched->now_ns;
    if (lroc)
        run_steps(&pass);
    else
        issue_until(&pass, BB_NEVER, BB_STEP_IN_ORDER);

    again_ns = bb_min64(again_ns, feed_outbound(&pass));
    bb_optional_issue(sched, pass.board);

    const struct bb_entry *load = (struct bb_entry *)pass.board->loads.first;
    const struct bb_entry *first = (struct bb_entry *)pass.board->queue.first;
    again_ns =
        bb_min64(again_ns, bb_min64(load ? give_up_time(load) : BB_NEVER, first ? give_up_time(first) : BB_NEVER));
    /* One that has least slack already found the lanes full, and a completion will bring the next pass. */
    if (first && lroc && sched->tuning.least_slack == BB_SWITCH_ON &&
        bb_latest_start(first) - LEAST_SLACK_NS > sched->now_ns)
        again_ns = bb_min64(again_ns, bb_latest_start(first) - LEAST_SLACK_NS);
    return bb_max64(again_ns, sched->now_ns);
}
