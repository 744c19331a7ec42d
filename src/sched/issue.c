/* The life of an instruction: waiting, issuable, issued, finished. The policy decides when; this keeps the books. */
#include "sched/state.h"

static void clear_obstacle(struct bb_sched *sched, struct bb_entry *entry)
{
    const struct bb_group *group = entry->group;
    if (--entry->obstacles > 0 || group->given_up || group->dropped)
        return;
    const struct bb_node *node = bb_entry_node(entry);
    struct bb_board *board = &sched->boards[node->device];
    entry->yields = !group->optional && bb_overtake_yields(sched, entry);
    struct bb_list *queue = bb_board_queue_for(board, entry);
    /* Over a link that is behind, one slot's samples go after another's: interleaved, all would be late. Optional work
     * is of use only when it is complete, so that goes slot by slot too. */
    bb_list_insert(queue, &entry->item,
                   group->optional          ? group->deadline_ns - group->cell
                   : queue == &board->loads ? group->load_key_ns
                                            : bb_entry_rank(entry));
    entry->state = BB_STATE_QUEUED;
    sched->dirty |= 1u << node->device;
}

void bb_issue_open(struct bb_sched *sched, struct bb_group *group)
{
    const struct bb_graph *graph = &group->graph;
    group->unissued = graph->count;
    group->loads_end = 0;
    for (int i = 0; i < graph->count; i++) {
        const struct bb_node *node = &graph->nodes[i];
        struct bb_entry *entry = &group->entries[i];
        bool awaits_symbols = node->needs_symbols & ~group->arrived;
        entry->group = group;
        entry->next_item = NULL;
        entry->index = (int16_t)i;
        entry->unfinished = (int16_t)(node->end_in - node->first_in);
        entry->obstacles = (int16_t)(entry->unfinished + awaits_symbols + 1);
        entry->state = BB_STATE_WAITING;
        entry->parts = entry->running_parts = 0;
        entry->delayed = false;
        group->loads_end = awaits_symbols ? i + 1 : group->loads_end;
        bb_board_expect(&sched->boards[node->device], entry->group, entry->predicted, 1);
        clear_obstacle(sched, entry);
    }
    bb_list_insert(group->optional ? &sched->optional : &sched->active, &group->item, group->deadline_ns);
}

void bb_issue_arrived(struct bb_sched *sched, struct bb_group *group, unsigned before)
{
    for (int i = 0; i < group->loads_end; i++) {
        unsigned needed = group->graph.nodes[i].needs_symbols;
        if (needed & ~before && !(needed & ~group->arrived))
            clear_obstacle(sched, &group->entries[i]);
    }
}

static void add_waits(const struct bb_board *board, const struct bb_entry *entry, struct bb_dispatch *out)
{
    const struct bb_group *group = entry->group;
    const struct bb_node *node = bb_entry_node(entry);
    for (int edge = node->first_in; entry->unfinished > 0 && edge < node->end_in; edge++) {
        const struct bb_entry *before = &group->entries[group->graph.edges[edge].from];
        for (int part = 0; before->running_parts > 0 && part < before->parts; part++) {
            int lane = (int)before->lanes[part];
            uint64_t ticket = before->tickets[part];
            if (lane == out->lane || ticket <= board->lanes[lane].completed)
                continue;
            out->after[lane] = out->waits >> lane & 1 && out->after[lane] > ticket ? out->after[lane] : ticket;
            out->waits |= 1u << lane;
        }
    }
}

static struct bb_dispatch *dispatch(struct bb_sched *sched, const struct bb_board_launch *launch, enum bb_step step,
                                    int lane)
{
    int device = (int)bb_entry_node(launch->entry)->device;
    struct bb_board *board = &sched->boards[device];
    struct bb_dispatch *out = &sched->dispatches[sched->dispatched++];
    sched->dispatched_items += launch->items;
    out->group = launch->entry->group;
    out->step = step;
    out->device = device;
    out->lane = lane;
    out->ticket = bb_board_issue(board, lane, launch, sched->now_ns);
    out->launch = bb_board_tail(board, lane);
    out->parts = bb_overtake_parts(board, launch);
    out->watched = false;
    out->waits = 0;
    for (const struct bb_entry *entry = launch->entry; entry; entry = entry->next_item)
        entry->group->running++;
    bb_counter_add(&sched->counts[device].issued[step], 1);
    return out;
}

static void add_part(struct bb_sched *sched, struct bb_entry *entry, struct bb_dispatch *out)
{
    struct bb_board *board = &sched->boards[out->device];
    add_waits(board, entry, out);
    bb_board_expect(board, entry->group, entry->predicted, -1);
    if (entry->parts == 2) {
        int kept = entry->tickets[0] <= board->lanes[entry->lanes[0]].completed;
        entry->lanes[0] = entry->lanes[kept];
        entry->tickets[0] = entry->tickets[kept];
        entry->parts = 1;
    }
    entry->lanes[entry->parts] = (int8_t)out->lane;
    entry->tickets[entry->parts++] = out->ticket;
    entry->running_parts++;
}

static void mark_issued(struct bb_sched *sched, struct bb_entry *entry, struct bb_dispatch *out)
{
    struct bb_group *group = entry->group;
    const struct bb_graph *graph = &group->graph;
    add_part(sched, entry, out);
    bb_list_remove(bb_board_queue_for(&sched->boards[out->device], entry), &entry->item);
    entry->state = BB_STATE_ISSUED;
    for (int edge = bb_entry_node(entry)->first_out; edge != BB_NONE; edge = graph->edges[edge].next_out) {
        int to = graph->edges[edge].to;
        if (graph->nodes[to].device == out->device)
            clear_obstacle(sched, &group->entries[to]);
        else
            out->watched = true;
    }
    if (--group->unissued == 0 && !group->optional)
        bb_list_remove(&sched->active, &group->item);
}

static struct bb_entry *next_run(const struct bb_entry *entry)
{
    int next = bb_entry_node(entry)->next_run;
    return next == BB_NONE ? NULL : &entry->group->entries[next];
}

/* Runs that have caught up with each other save a launch by going together. One that could start now does not wait for
 * one that cannot. */
static void merge_runs(const struct bb_sched *sched, struct bb_board_launch *launch, int device)
{
    for (const struct bb_entry *next = next_run(launch->entry);
         next && next->state == BB_STATE_QUEUED && !next->parts && next->unfinished <= launch->entry->unfinished;
         next = next_run(next)) {
        bb_instr_merge(&launch->instr, &bb_entry_node(next)->instr);
        launch->runs++;
    }
    if (launch->runs > 1)
        launch->predicted = bb_predict(sched, device, launch->entry->group->cell, &launch->instr);
}

/* Runs that go apart overlap with the next stage, and on a CPU they stay in the cache. So they merge only where the
 * host thread is further behind than they are. */
static bool may_merge(const struct bb_sched *sched, const struct bb_board *board, const struct bb_entry *entry)
{
    return sched->tuning.merge == BB_SWITCH_ON && board->cost.profile.is_gpu &&
           board->backlog_ns[BB_RESOURCE_HOST] >= board->backlog_ns[entry->predicted.resource];
}

bool bb_issue(struct bb_sched *sched, struct bb_entry *entry, enum bb_step step, int lane)
{
    const struct bb_node *node = bb_entry_node(entry);
    const struct bb_board *board = &sched->boards[node->device];
    struct bb_board_launch launch = {entry, 1, bb_entry_rest(entry), entry->predicted, .items = 1};
    if (!entry->group->optional)
        bb_batch_gather(sched, &launch, lane, bb_link_room_ns(sched, entry));
    if (launch.items == 1 && node->next_run != BB_NONE && !entry->parts && !entry->yields &&
        may_merge(sched, board, entry))
        merge_runs(sched, &launch, node->device);
    launch.predicted.submit_ns = bb_cost_submit_ns(&board->cost, launch.instr.stage, launch.items);
    struct bb_dispatch *out = dispatch(sched, &launch, step, lane);
    int entries = launch.runs * launch.items;
    for (int i = 0; i < entries; i++) {
        mark_issued(sched, entry, out);
        entry = launch.runs == 1 ? entry->next_item : next_run(entry);
    }
    bb_counter_add(&sched->counts[out->device].merged, (uint64_t)entries - 1);
    return entries > 1;
}

void bb_issue_part(struct bb_sched *sched, struct bb_entry *entry, int count, enum bb_step step, int lane)
{
    struct bb_node *node = bb_entry_node(entry);
    struct bb_range all = node->instr.range;
    struct bb_board_launch launch = {
        .entry = entry, .runs = 1, .items = 1, .instr = bb_instr_part(&node->instr, all.first, count)};
    struct bb_board *board = &sched->boards[node->device];
    launch.predicted = bb_predict(sched, node->device, entry->group->cell, &launch.instr);
    if (launch.predicted.units > board->free_units) {
        launch.predicted.run_ns *= (float)launch.predicted.units / (float)board->free_units;
        launch.predicted.units = (int16_t)board->free_units;
    }
    add_part(sched, entry, dispatch(sched, &launch, step, lane));
    node->instr = bb_instr_part(&node->instr, all.first + count, all.count - count);
    entry->predicted = bb_predict(sched, node->device, entry->group->cell, &node->instr);
    bb_board_expect(board, entry->group, entry->predicted, 1);
}

void bb_issue_piece(struct bb_sched *sched, struct bb_entry *entry, const struct bb_instr parts[2], int lane)
{
    int device = (int)bb_entry_node(entry)->device;
    const struct bb_board_launch launch = {entry, 1, parts[0], bb_predict(sched, device, entry->group->cell, &parts[0]),
                                           .items = 1};
    bb_counter_add(&sched->counts[device].cases[BB_CASE_PARTIAL], 1);
    add_part(sched, entry, dispatch(sched, &launch, BB_STEP_IN_ORDER, lane));
    entry->left = parts[1].piece.tiles;
    entry->predicted = bb_predict(sched, device, entry->group->cell, &parts[1]);
    bb_board_expect(&sched->boards[device], entry->group, entry->predicted, 1);
}

static void retire_if_idle(struct bb_sched *sched, struct bb_group *group)
{
    if (group->unissued > 0 || group->running > 0)
        return;
    if (group->optional)
        bb_list_remove(&sched->optional, &group->item);
    bb_list_insert(&sched->done, &group->item, 0);
}

void bb_issue_give_up(struct bb_sched *sched, struct bb_group *group, enum bb_loss loss)
{
    group->loss = group->given_up ? group->loss : loss;
    *(group->extended ? &group->dropped : &group->given_up) = true;
    if (group->unissued == 0)
        return;
    for (struct bb_entry *entry = group->entries; entry < group->entries + group->graph.count; entry++) {
        int device = (int)bb_entry_node(entry)->device;
        struct bb_board *board = &sched->boards[device];
        if (entry->state != BB_STATE_ISSUED)
            bb_board_expect(board, entry->group, entry->predicted, -1);
        if (entry->state == BB_STATE_QUEUED) {
            bb_list_remove(bb_board_queue_for(board, entry), &entry->item);
            entry->state = BB_STATE_WAITING;
            sched->dirty |= 1u << device;
        }
    }
    group->unissued = 0;
    if (!group->optional)
        bb_list_remove(&sched->active, &group->item);
    retire_if_idle(sched, group);
}

/* Each device that waits for a copy misses it once. */
static void count_missed(struct bb_sched *sched, const struct bb_entry *entry)
{
    const struct bb_graph *graph = &entry->group->graph;
    const struct bb_node *node = bb_entry_node(entry);
    unsigned receivers = 0;
    for (int edge = node->first_out; edge != BB_NONE; edge = graph->edges[edge].next_out)
        receivers |= 1u << graph->nodes[graph->edges[edge].to].device;
    BB_EACH_BIT (device, receivers & ~(1u << node->device))
        bb_counter_add(&sched->counts[device].missing_pieces, 1);
}

void bb_issue_count_missing(struct bb_sched *sched, const struct bb_group *group)
{
    for (const struct bb_entry *entry = group->entries; entry < group->entries + group->graph.count; entry++)
        if (entry->running_parts > 0 && entry->unfinished == 0)
            count_missed(sched, entry);
}

static void finish_part(struct bb_sched *sched, struct bb_entry *entry, int device)
{
    const struct bb_graph *graph = &entry->group->graph;
    if (--entry->running_parts > 0 || entry->state != BB_STATE_ISSUED)
        return;
    if (!entry->group->given_up && !entry->group->has_graph)
        bb_resident_finished(&entry->group->job, bb_entry_node(entry));
    for (int edge = bb_entry_node(entry)->first_out; edge != BB_NONE; edge = graph->edges[edge].next_out) {
        int to = graph->edges[edge].to;
        entry->group->entries[to].unfinished--;
        if (graph->nodes[to].device != device)
            clear_obstacle(sched, &entry->group->entries[to]);
    }
}

/* On a GPU a run time includes waiting for the others, which took anything up to all their load. */
static float run_time_alone(const struct bb_board *board, const struct bb_board_launch *done, float run_ns,
                            float others_ns)
{
    if (!board->cost.profile.is_gpu || run_ns < 0)
        return run_ns;
    float predicted_ns = done->predicted.run_ns;
    float alone_ns = predicted_ns > run_ns ? run_ns : bb_larger(predicted_ns, run_ns - others_ns);
    /* A part of a stage is mostly latency, and says less about the whole. */
    unsigned devices = done->entry->group->devices;
    return devices & (devices - 1) ? predicted_ns + (alone_ns - predicted_ns) / 8 : alone_ns;
}

/* Each item of a batch is taken to have been as much slower than predicted as the whole was. */
static void learn_from(struct bb_sched *sched, int device, const struct bb_board_launch *done, float run_ns,
                       float submit_ns)
{
    struct bb_device_cost *cost = &sched->boards[device].cost;
    if (done->items == 1) {
        bb_cost_measured(bb_cost_of(sched, device, done->entry->group->cell), cost, &done->instr, done->predicted.units,
                         run_ns, submit_ns);
        return;
    }
    bb_cost_measured_batch(cost, done->instr.stage, done->items, submit_ns);
    float ratio = run_ns / done->predicted.run_ns;
    for (const struct bb_entry *entry = done->entry; entry && run_ns >= 0; entry = entry->next_item)
        bb_cost_measured(bb_cost_of(sched, device, entry->group->cell), cost, &bb_entry_node(entry)->instr,
                         entry->predicted.units, entry->predicted.run_ns * ratio, 0);
}

void bb_issue_completed(struct bb_sched *sched, int device, int lane, struct bb_completion completion)
{
    struct bb_board *board = &sched->boards[device];
    int64_t others_ns;
    const struct bb_board_launch *done = bb_board_complete(board, lane, sched->now_ns, &others_ns);
    if (!completion.lost)
        learn_from(sched, device, done, run_time_alone(board, done, (float)completion.run_ns, (float)others_ns),
                   (float)completion.submit_ns);
    for (struct bb_entry *item = done->entry; item; item = item->next_item) {
        if (completion.lost) {
            count_missed(sched, item);
            bb_issue_give_up(sched, item->group, BB_LOSS_PIECE);
        }
        struct bb_entry *entry = item;
        for (int run = 0; run < done->runs; run++, entry = next_run(entry))
            finish_part(sched, entry, device);
        item->group->running--;
        retire_if_idle(sched, item->group);
    }
    bb_board_refresh(board);
    sched->dirty |= 1u << device;
}
