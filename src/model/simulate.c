/* This stands where the engine does: it feeds arrivals and completions to the scheduler, and dispatches to devices. */
#include "model/simulate.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "model/control_time.h"
#include "model/kept.h"
#include "phy/ofdm/probe.h"

/* The engine's thread. `bbpool bench dispatch` measures the scheduler's part of an instruction. */
enum { PASS_NS = 300, LAUNCH_NS = 600, MOST_COMPLETIONS = BB_MAX_DEVICES * BB_MAX_LANES * BB_LANE_DEPTH };

enum { EXTEND_NS = 5000 }; /* to plan a pass of SIC */

struct slot {
    struct bb_group group; /* first, so that the scheduler's pointer is also the slot's */
    int cell;
    enum bb_flow flow;
    int side;
    int64_t number;
    struct bb_kept_slot *kept;    /* NULL until a cell with SRS has had it */
    struct bb_failures *failures; /* NULL until one with block errors has had it */
    bool counts, on_air, retired;
    bool is_awaited; /* its report waits for a pass of SIC */
    struct slot *next_free, *next_made;
};

/* What a flow of a cell has in the CPUs' cache. */
struct cached {
    double bytes; /* that it has moved */
    struct {
        int64_t number;    /* of the latest slot that ran the stage */
        double others;     /* the bytes that all else had moved by then */
        float since_bytes; /* and between the slot before and that one */
    } stages[BB_STAGES];
};

struct cell {
    int places[BB_SIDES]; /* as in the engine, each side is a cell to the scheduler */
    struct bb_traffic traffic[BB_SIDES];
    struct bb_kept *kept; /* NULL without SRS */
    struct slot *on_air;
    struct bb_cached_kinds requests;
};

struct run {
    const struct bb_scenario *scenario;
    struct bb_simulation *result;
    struct bb_timeline *timeline;
    struct bb_sched *sched;
    struct bb_sim *sim;
    uint16_t reaches[BB_MAX_DEVICES];
    int64_t now_ns, pass_ns, engine_free_ns, engine_busy_ns;
    int64_t origin_ns, from_ns, until_ns; /* when slot 0 begins; the others are from then */
    const atomic_int *too_many;           /* NULL if the run is to go on to its end */
    bool failed;
    struct score {
        int64_t slots, missed;
        double most_slots;            /* that it can come to */
    } scores[BB_MAX_CELLS][BB_FLOWS]; /* by shape */
    int in_flight, awaited;
    struct slot *free, *made;
    struct cell cells[BB_MAX_CELLS];
    int64_t ticks[BB_MAX_CELLS][BB_SIDES]; /* by shape: symbols that have ended, and slots that were released */
    double cpu_bytes;                      /* that the CPUs have moved */
    struct cached cached[BB_MAX_CELLS][BB_FLOWS];
    bool out_of_memory;
    int completed;
    struct bb_sim_completion completions[MOST_COMPLETIONS];
};

static struct slot *begin_slot(struct run *run, int cell, const struct bb_kind *kind, int64_t air_end_ns)
{
    struct slot *slot = run->free;
    if (!slot && (slot = malloc(sizeof *slot))) {
        *slot = (struct slot){.next_made = run->made};
        run->made = slot;
        slot = bb_group_init(&slot->group, run->scenario->pool.devices) ? slot : NULL;
    }
    run->out_of_memory |= !slot;
    if (!slot)
        return NULL;
    const struct bb_shape *shape = bb_scenario_shape(run->scenario, cell);
    run->free = slot->next_free;
    run->in_flight++;
    slot->cell = cell;
    slot->flow = kind->flow;
    slot->side = kind->key.side;
    slot->number = 0;
    slot->counts = slot->on_air = slot->retired = false;
    slot->group.job = kind->job;
    slot->group.cell = run->cells[cell].places[kind->key.side];
    slot->group.uplink_cell = run->cells[cell].places[BB_UPLINK];
    slot->group.priority = shape->config->priority;
    slot->group.device = BB_ANY_DEVICE;
    slot->group.has_graph = slot->group.may_give_up = false;
    slot->group.slot_ns = shape->slot_ns;
    slot->group.air_end_ns = air_end_ns;
    slot->group.deadline_ns = air_end_ns + bb_kind_deadline_ns(shape, kind);
    return slot;
}

static void free_if_done(struct run *run, struct slot *slot)
{
    if (slot->on_air || !slot->retired)
        return;
    const struct bb_group *group = &slot->group;
    if (group->job.lease)
        bb_kept_leave(run->cells[slot->cell].kept, slot->kept, group);
    slot->next_free = run->free;
    run->free = slot;
    run->in_flight--;
}

bool bb_simulation_count(struct bb_simulation *result, int cell, enum bb_flow flow, const struct bb_group *group,
                         int64_t now_ns)
{
    return bb_tally_add(&result->all, group, now_ns) && bb_tally_add(&result->flows[flow], group, now_ns) &&
           (flow == BB_FLOW_SOUNDING || flow == BB_FLOW_WEIGHTS ||
            bb_tally_add(&result->cells[cell].granted, group, now_ns));
}

void bb_simulation_close(struct bb_simulation *result)
{
    bb_tally_close(&result->all);
    for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++)
        bb_tally_close(&result->flows[flow]);
    for (int cell = 0; cell < BB_MAX_CELLS; cell++)
        bb_tally_close(&result->cells[cell].granted);
}

static void count(struct run *run, const struct slot *slot)
{
    struct bb_simulation *result = run->result;
    struct score *score = &run->scores[slot->cell % run->scenario->shape_count][slot->flow];
    bool missed = slot->group.given_up || run->now_ns > slot->group.deadline_ns;
    result->cells[slot->cell].slots++;
    result->cells[slot->cell].missed += missed;
    score->slots++;
    score->missed += missed;
    if (run->too_many)
        run->failed |= (double)score->missed > BB_MOST_MISSES * score->most_slots;
    else
        run->out_of_memory |= !bb_simulation_count(result, slot->cell, slot->flow, &slot->group, run->now_ns);
}

/* Cells of different shapes may need different variants of a kernel, so each shape is charged a launch. The copy kernel
 * takes so many buffers in one. */
static void describe_batch(const struct run *run, const struct bb_board_launch *planned, struct bb_sim_launch *launch)
{
    enum { COPIED_BUFFERS = 200 };
    int buffers = 0;
    bool seen[BB_MAX_CELLS] = {0};
    launch->joiners = planned->items - 1;
    launch->further_launches = -1;
    for (const struct bb_entry *entry = planned->entry; entry; entry = entry->next_item) {
        int shape = bb_stage_moves(launch->instr.stage)
                        ? 0
                        : bb_scenario_shape(run->scenario, ((const struct slot *)entry->group)->cell)->first_alike;
        launch->further_launches += !seen[shape];
        seen[shape] = true;
        buffers += __builtin_popcountll(bb_entry_node(entry)->instr.piece.buffers);
        launch->latency_ns = fmaxf(launch->latency_ns, bb_model_latency_ns(&run->scenario->pool.models[launch->device],
                                                                           &bb_entry_node(entry)->instr));
    }
    launch->further_launches += (buffers - 1) / COPIED_BUFFERS;
}

static float pass_through_cache(struct run *run, const struct slot *slot, const struct bb_instr *instr)
{
    struct cached *cached = &run->cached[slot->cell][slot->flow];
    double others = run->cpu_bytes - cached->bytes;
    if (slot->number > cached->stages[instr->stage].number) {
        cached->stages[instr->stage].number = slot->number;
        cached->stages[instr->stage].since_bytes = (float)(others - cached->stages[instr->stage].others);
        cached->stages[instr->stage].others = others;
    }
    cached->bytes += bb_instr_bytes_on(instr, false);
    run->cpu_bytes += bb_instr_bytes_on(instr, false);
    return cached->stages[instr->stage].since_bytes;
}

static void submit(struct run *run, const struct bb_dispatch *dispatch, int64_t time_ns)
{
    const struct bb_board_launch *planned = dispatch->launch;
    const struct slot *slot = (const struct slot *)dispatch->group;
    uint64_t which =
        run->scenario->seed << 32 ^ (uint64_t)(slot->flow == BB_FLOW_DOWNLINK) << 31 ^ (uint64_t)slot->number;
    struct bb_sim_launch launch = {
        .instr = planned->instr,
        .device = dispatch->device,
        .lane = dispatch->lane,
        .peer = bb_entry_node(planned->entry)->peer,
        .units = planned->predicted.units,
        .parts = dispatch->parts,
        .waits = dispatch->waits,
        .latest_start_ns = bb_entry_rank(planned->entry),
        /* However a policy cuts a stage of a slot, it has the same luck with it. */
        .luck = (which * BB_MAX_CELLS + (uint64_t)slot->cell) * BB_MAX_STAGES + planned->instr.stage,
    };
    for (unsigned left = dispatch->waits; left; left &= left - 1)
        launch.after[__builtin_ctz(left)] = dispatch->after[__builtin_ctz(left)];
    if (planned->items > 1)
        describe_batch(run, planned, &launch);
    if (run->scenario->pool.models[launch.device].is_cpu)
        launch.others_bytes = pass_through_cache(run, slot, &planned->instr);
    bb_sim_submit(run->sim, &launch, time_ns);
}

static void take_completion(struct run *run, const struct bb_sim_completion *done)
{
    const struct bb_board_launch *planned = bb_board_head(bb_sched_board(run->sched, done->device), done->lane);
    int64_t zero_ns = run->origin_ns + run->from_ns;
    for (const struct bb_entry *entry = run->timeline ? planned->entry : NULL; entry; entry = entry->next_item) {
        const struct slot *slot = (const struct slot *)entry->group;
        int64_t begin_ns = slot->group.air_end_ns - (slot->side == BB_UPLINK ? slot->group.slot_ns : 0);
        if (slot->counts && begin_ns + slot->group.slot_ns <= zero_ns + run->timeline->span_ns)
            run->out_of_memory |=
                !bb_timeline_add(run->timeline, &(struct bb_mark){done->start_ns - zero_ns, done->end_ns - zero_ns,
                                                                  slot->number, slot->cell, done->device, done->lane,
                                                                  slot->flow, *bb_launch_instr(planned, entry)});
    }
    bb_sched_completed(run->sched, done->device, done->lane,
                       (struct bb_completion){.run_ns = done->run_ns, .submit_ns = done->submit_ns}, run->now_ns);
}

static void await(struct run *run, struct slot *slot, bool is_awaited)
{
    run->awaited += is_awaited - slot->is_awaited;
    slot->is_awaited = is_awaited;
}

static bool extend(struct run *run, struct slot *slot)
{
    struct bb_group *group = &slot->group;
    struct bb_pass_counts uncounted = {0};
    if (run->scenario->block_errors == 0 || !group->may_give_up || slot->flow != BB_FLOW_UPLINK)
        return false;
    run->out_of_memory |= !slot->failures && !(slot->failures = malloc(sizeof *slot->failures));
    uint64_t luck = (run->scenario->seed << 32 ^ (uint64_t)slot->number) * BB_MAX_CELLS + (uint64_t)slot->cell;
    return slot->failures && bb_failures_extend(slot->failures, run->sched, group, run->scenario->block_errors, luck,
                                                slot->counts ? &run->result->sic : &uncounted);
}

/* A slot is reported when it has been retired for the last time, or its pass has been dropped. */
static void retire_slots(struct run *run)
{
    for (struct slot *slot = run->awaited ? run->made : NULL; slot; slot = slot->next_made)
        if (slot->is_awaited && slot->group.dropped) {
            await(run, slot, false);
            if (slot->counts)
                count(run, slot);
        }
    for (struct slot *slot; (slot = (struct slot *)bb_sched_retire(run->sched));) {
        await(run, slot, extend(run, slot));
        if (slot->is_awaited) {
            run->pass_ns = run->engine_free_ns += EXTEND_NS;
            run->engine_busy_ns += EXTEND_NS;
            continue;
        }
        if (slot->counts && !slot->group.dropped)
            count(run, slot);
        slot->retired = true;
        free_if_done(run, slot);
    }
}

static void make_pass(struct run *run)
{
    for (int i = 0; i < run->completed; i++)
        take_completion(run, &run->completions[i]);
    run->completed = 0;
    struct bb_pass pass = bb_sched_pass(run->sched, run->now_ns);
    run->engine_free_ns = run->now_ns + PASS_NS;
    for (int i = 0; i < pass.count; i++)
        run->engine_free_ns += (int64_t)pass.dispatches[i].launch->items * LAUNCH_NS;
    run->engine_busy_ns += run->engine_free_ns - run->now_ns;
    run->pass_ns = bb_max64(pass.again_ns, run->engine_free_ns);
    for (int i = 0; i < pass.count; i++)
        submit(run, &pass.dispatches[i], run->engine_free_ns);
    retire_slots(run);
}

static void want_pass(struct run *run, int64_t time_ns)
{
    run->pass_ns = bb_min64(run->pass_ns, bb_max64(time_ns, run->engine_free_ns));
}

/* Runs devices and passes up to a time; with BB_NEVER, until no slot is in flight. */
static void advance(struct run *run, int64_t until_ns)
{
    while (until_ns != BB_NEVER || run->in_flight > 0) {
        struct bb_sim_completion *done = &run->completions[run->completed];
        if (bb_sim_run(run->sim, bb_min64(run->pass_ns, until_ns), done)) {
            run->completed++;
            want_pass(run, done->end_ns + (int64_t)run->scenario->pool.models[done->device].notice_ns);
        } else if (run->pass_ns < until_ns) {
            run->now_ns = run->pass_ns;
            make_pass(run);
        } else {
            run->now_ns = until_ns;
            return;
        }
    }
}

/* One slot alone, as the engine runs them at start-up. With `probe`, its graph measures the device's links. */
static void calibrate_device(struct run *run, int cell, const struct bb_kind *kind, int device, bool probe)
{
    int64_t slot_ns = bb_scenario_shape(run->scenario, cell)->slot_ns;
    struct slot *slot = begin_slot(run, cell, kind, run->now_ns + slot_ns * (BB_SYMBOLS - 2) / BB_SYMBOLS);
    if (!slot)
        return;
    slot->group.device = device;
    slot->group.deadline_ns += 3600 * BB_SECOND;
    slot->group.has_graph = probe;
    if (probe)
        bb_probe_links(&slot->group.graph, kind->job.cell, &kind->plan, device, run->reaches[device]);
    bb_sched_admit(run->sched, &slot->group);
    bb_sched_arrived(run->sched, &slot->group, 3);
    slot->on_air = true;
    want_pass(run, run->now_ns);
    advance(run, slot->group.air_end_ns);
    bb_sched_arrived(run->sched, &slot->group, BB_ALL_SYMBOLS);
    slot->on_air = false;
    free_if_done(run, slot);
    want_pass(run, run->now_ns);
    advance(run, BB_NEVER);
}

/* What a GPU would say of its kernels' occupancy: a wave is the tiles that all SMs get through within the latency. */
static void tell_occupancy(struct bb_cost *cost, const struct bb_model *model, const struct bb_job *job)
{
    float tiles_per_unit[BB_MAX_STAGES] = {0};
    BB_EACH_BIT (id, model->is_cpu ? 0 : job->stages | job->gpu_stages) {
        const struct bb_instr *stage = &job->whole[id];
        tiles_per_unit[stage->stage] =
            (float)stage->tiles * bb_model_latency_ns(model, stage) / (bb_model_load_ns(model, stage) + 1);
    }
    bb_cost_occupy(cost, tiles_per_unit);
}

static void measure_kind(struct run *run, int cell, int device, const struct bb_kind *kind)
{
    if (!kind)
        return;
    tell_occupancy(bb_sched_cost(run->sched, device, run->cells[cell].places[kind->key.side]),
                   &run->scenario->pool.models[device], &kind->job);
    calibrate_device(run, cell, kind, device, false);
    calibrate_device(run, cell, kind, device, false);
}

static void measure_cell(struct run *run, int cell, int device)
{
    static const enum bb_flow order[BB_FLOWS] = {BB_FLOW_SOUNDING, BB_FLOW_UPLINK, BB_FLOW_DOWNLINK, BB_FLOW_WEIGHTS};
    const struct bb_shape *shape = bb_scenario_shape(run->scenario, cell);
    BB_EACH_BIT (channel, BB_CONTROL_CHANNELS)
        measure_kind(run, cell, device, bb_shape_rare_kind(shape, (enum bb_channel_id)channel));
    for (int i = 0; i < BB_FLOWS; i++)
        measure_kind(run, cell, device, shape->usual[order[i]]);
    const struct bb_kind *srs = shape->kinds, *usual = shape->usual[BB_FLOW_SOUNDING];
    while (srs && srs->key.side != BB_SIDE_SRS)
        srs = srs->next;
    if (srs && usual->key.side != BB_SIDE_SRS) /* a PRACH is more usual */
        measure_kind(run, cell, device, srs);
}

static const struct bb_kind *kind_with_samples(const struct bb_shape *shape)
{
    const struct bb_kind *kind = shape->kinds;
    while (kind->key.side == BB_SIDE_WEIGHTS)
        kind = kind->next;
    return kind;
}

static void start_up(struct run *run)
{
    const struct bb_scenario *scenario = run->scenario;
    int shapes = bb_min(scenario->shape_count, scenario->cells), devices = scenario->pool.devices;
    for (int device = 0; device < devices; device++) {
        for (int cell = 0; cell < shapes; cell++)
            measure_cell(run, cell, device);
        for (int cell = shapes; cell < scenario->cells; cell++)
            BB_EACH_BIT (side, bb_scenario_shape(scenario, cell)->sides)
                *bb_sched_cost(run->sched, device, run->cells[cell].places[side]) =
                    *bb_sched_cost(run->sched, device, run->cells[cell % shapes].places[side]);
        calibrate_device(run, 0, kind_with_samples(scenario->shapes), device, true);
    }
    bb_sched_settle(run->sched);
    for (int cell = 0; devices > 1 && cell < scenario->cells; cell++)
        for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++)
            if (flow != BB_FLOW_SOUNDING && bb_scenario_shape(scenario, cell)->usual[flow])
                calibrate_device(run, cell, bb_scenario_shape(scenario, cell)->usual[flow], BB_ANY_DEVICE, false);
}

/* When a shape's next symbol ends, or its next slot of another side is released, from the origin; BB_NEVER after the
 * last. */
static int64_t next_tick_ns(const struct run *run, int index, int side)
{
    const struct bb_shape *shape = &run->scenario->shapes[index];
    int64_t ticks = run->ticks[index][side];
    if (side != BB_UPLINK) {
        int64_t release_ns = ticks * shape->slot_ns - shape->lead_ns[side];
        return shape->sides >> side & 1 && release_ns < run->until_ns ? bb_max64(release_ns, 0) : BB_NEVER;
    }
    int64_t begin_ns = ticks / BB_SYMBOLS * shape->slot_ns;
    return begin_ns >= run->until_ns ? BB_NEVER : begin_ns + (ticks % BB_SYMBOLS + 1) * shape->slot_ns / BB_SYMBOLS;
}

/* False if the slot then has no work. */
static bool lease(struct run *run, struct cell *cell, const struct bb_sounding *sounding, struct slot *slot)
{
    if ((cell->kept || (cell->kept = bb_kept_create(sounding))) &&
        (slot->kept || (slot->kept = malloc(sizeof *slot->kept))))
        return bb_kept_take(cell->kept, slot->kept, &slot->group.job);
    run->out_of_memory = true;
    return true;
}

/* Unless the engine's thread is busy, it must wake first. */
static int64_t awake_ns(const struct run *run)
{
    return run->engine_free_ns < run->now_ns ? run->now_ns + (int64_t)run->scenario->pool.models->notice_ns
                                             : run->engine_free_ns;
}

static void plan_controls(struct run *run, struct cell *cell, const struct bb_kind *kind)
{
    int64_t busy_ns = bb_control_time_ns(&cell->requests, kind);
    if (!busy_ns)
        return;
    run->engine_free_ns = awake_ns(run) + busy_ns;
    run->engine_busy_ns += busy_ns;
    run->pass_ns = bb_max64(run->pass_ns, run->engine_free_ns);
}

/* The cell's next slot of a side; NULL if that has no work. */
static struct slot *open_slot(struct run *run, int index, int side)
{
    const struct bb_shape *shape = bb_scenario_shape(run->scenario, index);
    struct cell *cell = &run->cells[index];
    int64_t number = cell->traffic[side].number;
    int64_t begin_ns = number * shape->slot_ns - shape->lead_ns[side];
    const struct bb_kind *kind = bb_traffic_next(&cell->traffic[side]);
    int64_t air_end_ns = run->origin_ns + begin_ns + (side == BB_UPLINK ? shape->slot_ns : 0);
    struct slot *slot = kind && begin_ns >= 0 ? begin_slot(run, index, kind, air_end_ns) : NULL;
    if (!slot)
        return NULL;
    slot->number = number;
    slot->on_air = side == BB_UPLINK;
    slot->group.may_give_up = true;
    slot->counts = begin_ns >= run->from_ns;
    if (kind->job.cell->srs_ports && !lease(run, cell, &shape->config->sounding, slot)) {
        slot->retired = true;
        slot->group.given_up = false;
        free_if_done(run, slot);
        return NULL;
    }
    plan_controls(run, cell, kind);
    bb_sched_admit(run->sched, &slot->group);
    return slot;
}

static void arrive(struct run *run, struct slot *slot, unsigned symbols)
{
    bb_sched_arrived(run->sched, &slot->group, symbols);
    want_pass(run, awake_ns(run));
}

static void end_symbol(struct run *run, int shape)
{
    const struct bb_scenario *scenario = run->scenario;
    int64_t ticks = run->ticks[shape][BB_UPLINK];
    int symbol = (int)(ticks % BB_SYMBOLS);
    /* A slot is opened by its first packet. */
    unsigned symbols = bb_cell_uplink_symbols(&scenario->shapes[shape].config->cell, ticks / BB_SYMBOLS);
    for (int cell = shape; cell < scenario->cells; cell += scenario->shape_count) {
        if (symbol == (symbols ? __builtin_ctz(symbols) : 0))
            run->cells[cell].on_air = open_slot(run, cell, BB_UPLINK);
        struct slot *slot = run->cells[cell].on_air;
        if (!slot)
            continue;
        arrive(run, slot, (2u << symbol) - 1);
        if (symbol == BB_SYMBOLS - 1) {
            run->cells[cell].on_air = NULL;
            slot->on_air = false;
            free_if_done(run, slot);
        }
    }
}

static void release_slots(struct run *run, int shape, int side)
{
    for (int cell = shape; cell < run->scenario->cells; cell += run->scenario->shape_count) {
        struct slot *slot = open_slot(run, cell, side);
        if (slot)
            arrive(run, slot, BB_ALL_SYMBOLS);
    }
}

static double share_of(double busy_ns, double before_ns, int64_t over_ns)
{
    return over_ns ? (busy_ns - before_ns) / (double)over_ns : busy_ns;
}

/* With 0 at the start of what counts, and with its length at its end. */
static void note_use(struct run *run, int64_t over_ns)
{
    struct bb_simulation *result = run->result;
    for (int device = 0; device < run->scenario->pool.devices; device++)
        for (enum bb_sim_resource resource = 0; resource < BB_SIM_RESOURCES; resource++)
            result->use[device][resource] =
                share_of(bb_sim_busy_ns(run->sim, device, resource), result->use[device][resource], over_ns);
    result->engine_use = share_of((double)run->engine_busy_ns, result->engine_use, over_ns);
}

static int64_t first_tick_ns(const struct run *run, int *first, int *first_side)
{
    int64_t first_ns = BB_NEVER;
    for (int shape = 0; shape < bb_min(run->scenario->shape_count, run->scenario->cells); shape++)
        for (int side = 0; side < BB_SIDES; side++) {
            int64_t tick_ns = next_tick_ns(run, shape, side);
            if (tick_ns >= first_ns)
                continue;
            first_ns = tick_ns;
            *first = shape;
            *first_side = side;
        }
    return first_ns;
}

static void play(struct run *run)
{
    run->origin_ns = run->now_ns;
    for (bool counting = false; !run->out_of_memory;) {
        int shape = 0, side = BB_UPLINK;
        int64_t next_ns = first_tick_ns(run, &shape, &side);
        if (next_ns == BB_NEVER)
            break;
        /* One that has failed goes on until it shows which resources are busy. */
        if (run->too_many && (run->scenario->cells >= *run->too_many || (run->failed && next_ns > 2 * run->from_ns))) {
            run->failed = true;
            note_use(run, run->now_ns - run->origin_ns - run->from_ns);
            return;
        }
        advance(run, run->origin_ns + next_ns);
        if (!counting && next_ns > run->from_ns) {
            note_use(run, 0);
            bb_sched_clear_counts(run->sched);
            counting = true;
        }
        if (side == BB_UPLINK)
            end_symbol(run, shape);
        else
            release_slots(run, shape, side);
        run->ticks[shape][side]++;
    }
    note_use(run, run->until_ns - run->from_ns);
    if (!run->out_of_memory)
        advance(run, BB_NEVER);
}

static void sum_up(struct run *run)
{
    struct bb_simulation *result = run->result;
    double worst = 0;
    for (int shape = 0; shape < run->scenario->shape_count; shape++)
        for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++) {
            const struct score *score = &run->scores[shape][flow];
            double rate = (double)score->missed / (double)bb_max64(score->slots, 1);
            result->verdict = rate > worst ? (struct bb_verdict){.shape = shape, .flow = flow} : result->verdict;
            worst = fmax(worst, rate);
        }
    result->verdict.holds = worst <= BB_MOST_MISSES && !run->failed && !run->out_of_memory;
    bb_simulation_close(result);
    for (int device = 0; device < run->scenario->pool.devices; device++)
        memcpy(&result->counts[device], bb_sched_counts(run->sched, device), sizeof result->counts[device]);
}

/* Returns how many cells the scheduler has. */
static int make_cells(struct run *run)
{
    const struct bb_scenario *scenario = run->scenario;
    int places = scenario->cells;
    for (int i = 0; i < scenario->cells; i++) {
        const struct bb_shape *shape = bb_scenario_shape(scenario, i);
        for (int side = 0; side < BB_SIDES; side++) {
            run->cells[i].places[side] = side == BB_UPLINK ? i : shape->sides >> side & 1 ? places++ : BB_NONE;
            run->cells[i].traffic[side] = bb_traffic_start(scenario, i, side);
        }
        for (const struct bb_kind *kind = shape->kinds; kind; kind = kind->next)
            run->scores[i % scenario->shape_count][kind->flow].most_slots +=
                1 + (double)(run->until_ns - run->from_ns) * bb_shape_rate(shape, kind, scenario->bursty) *
                        (1 + scenario->bursty);
    }
    return places;
}

static bool make_pool(struct run *run)
{
    const struct bb_sim_setup *pool = &run->scenario->pool;
    struct bb_sched_setup setup = {pool->devices, make_cells(run), .tuning = run->scenario->tuning};
    for (int i = 0; i < pool->devices; i++) {
        const struct bb_model *own = &pool->models[i];
        for (int other = 0; other < pool->devices && setup.tuning.peer_access == BB_SWITCH_ON; other++)
            if (other != i && bb_model_reaches(own, &pool->models[other]))
                run->reaches[i] |= (uint16_t)(1u << other);
        setup.profiles[i] = bb_sim_profile(own);
        setup.reaches[i] = run->reaches[i];
    }
    run->sched = bb_sched_create(&setup);
    run->sim = bb_sim_create(pool);
    return run->sched && run->sim;
}

static bool simulate(const struct bb_scenario *scenario, struct bb_simulation *result, struct bb_timeline *timeline,
                     const atomic_int *too_many)
{
    memset(result, 0, sizeof *result);
    struct run *run = calloc(1, sizeof *run);
    if (!run)
        return false;
    run->too_many = too_many;
    run->scenario = scenario;
    run->result = result;
    run->timeline = timeline;
    run->pass_ns = BB_NEVER;
    bb_scenario_span(scenario, &run->from_ns, &run->until_ns);
    bool made = make_pool(run);
    if (made) {
        start_up(run);
        play(run);
        sum_up(run);
    }
    made &= !run->out_of_memory;
    for (struct slot *slot; (slot = run->made);) {
        run->made = slot->next_made;
        bb_group_free(&slot->group);
        free(slot->kept);
        free(slot->failures);
        free(slot);
    }
    for (int cell = 0; cell < scenario->cells; cell++)
        free(run->cells[cell].kept);
    bb_sched_destroy(run->sched);
    bb_sim_destroy(run->sim);
    free(run);
    return made;
}

bool bb_simulate(const struct bb_scenario *scenario, struct bb_simulation *result, struct bb_timeline *timeline,
                 struct bb_error *error)
{
    return simulate(scenario, result, timeline, NULL) || bb_fail(error, "out of memory");
}

bool bb_simulate_until_failure(const struct bb_scenario *scenario, struct bb_simulation *result,
                               const atomic_int *too_many)
{
    return simulate(scenario, result, NULL, too_many);
}
