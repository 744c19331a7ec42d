#include "model/bound.h"

#include <stdlib.h>

#include "base/clock.h"
#include "model/packets.h"

enum { ADAPTER_IN = BB_SIM_RESOURCES, ADAPTER_OUT, LIMITS = BB_BOUND_RESOURCES };

/* For how long an instruction needs all of one device's resource. A CPU has only its workers, which stand for
 * each resource of the GPUs beside it. */
static double load_on(const struct bb_sim_setup *pool, int device, int resource, const struct bb_instr *instr)
{
    const struct bb_model *model = &pool->models[device];
    bool on_link = bb_stage_moves(instr->stage) && !model->is_cpu;
    if (resource == BB_SIM_HOST && !model->is_cpu)
        return model->stages[instr->stage].submit_ns;
    if (resource == BB_SIM_UNITS || model->is_cpu)
        return on_link ? 0 : bb_model_load_ns(model, instr) / (double)bb_sim_units(pool, device);
    if (resource == BB_SIM_MEMORY)
        return on_link ? 0 : instr->bytes * model->memory_ns_per_byte;
    if (resource >= ADAPTER_IN)
        return on_link && instr->route == (resource == ADAPTER_IN ? BB_ROUTE_IN : BB_ROUTE_OUT)
                   ? instr->work * pool->adapter_ns_per_byte * (float)pool->devices
                   : 0;
    return on_link && (int)instr->route == resource ? instr->work * model->links[resource].ns_per_byte : 0;
}

/* The least fraction of a flow's slots that must compute weights: one each time that all users have sounded, or
 * all if a MAC chooses the users. */
static double computing_share(const struct bb_shape *shape, enum bb_flow flow)
{
    const struct bb_sounding *sounding = &shape->config->sounding;
    int64_t period_ns = shape->deadline_ns[BB_UPLINK]; /* within which soundings may come in together */
    for (const struct bb_srs *user = sounding->users; user < sounding->users + sounding->user_count; user++)
        period_ns = bb_max64(period_ns, user->period_slots * shape->slot_ns);
    double slots = 0;
    for (const struct bb_kind *kind = shape->kinds; kind; kind = kind->next)
        slots += kind->flow == flow ? bb_shape_rate(shape, kind, false) * (double)period_ns : 0;
    return shape->config->cell.has_mac ? 1 : 1 / fmax(slots, 1);
}

/* Of a resource, with the scenario's usual slots. */
struct speeds {
    double of[BB_MAX_DEVICES], all;
};

static struct speeds speeds_on(const struct bb_scenario *scenario, int resource)
{
    struct speeds speeds = {0};
    for (int device = 0; device < scenario->pool.devices; device++) {
        double load_ns = 1e-9;
        for (const struct bb_shape *shape = scenario->shapes; shape < scenario->shapes + scenario->shape_count; shape++)
            for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++)
                BB_EACH_BIT (id, shape->usual[flow] ? shape->usual[flow]->job.stages : 0)
                    load_ns += load_on(&scenario->pool, device, resource, &shape->usual[flow]->job.whole[id]);
        speeds.of[device] = 1 / load_ns;
        speeds.all += speeds.of[device];
    }
    return speeds;
}

/* A slot may run with the fused stages if there is a GPU, and in any case without. */
static bb_stage_set fewest_stages(const struct bb_sim_setup *pool, const struct bb_job *job)
{
    bool gpu = false;
    for (int device = 0; device < pool->devices; device++)
        gpu |= !pool->models[device].is_cpu;
    return bb_job_stages_on(job, gpu);
}

static double least_shared(const struct bb_sim_setup *pool, const struct speeds *speeds, bb_stage_id stage)
{
    double least = INFINITY;
    for (int device = 0; device < pool->devices; device++)
        if (!pool->models[device].is_cpu)
            least = fmin(least,
                         speeds->of[device] *
                             (pool->models[device].stages[stage].submit_ns + (BB_BATCH_ITEMS - 1) * BB_MODEL_ITEM_NS) /
                             BB_BATCH_ITEMS);
    return least;
}

/* A downlink slot stores weights for its radio only if it has computed them. */
static struct bb_instr mean_instr(const struct bb_job *job, bb_stage_id id, double computing)
{
    struct bb_instr instr = job->whole[id];
    if (id != BB_STAGE_STORE || job->flow != BB_FLOW_DOWNLINK)
        return instr;
    struct bb_piece weights = {instr.piece.buffers & BB_ON(BUNDLES), instr.piece.tiles};
    float saved = (float)((double)bb_job_piece_bytes(job, weights) * (1 - computing));
    instr.work -= saved;
    instr.bytes -= saved;
    instr.cpu_bytes -= saved;
    return instr;
}

/* For how long a slot needs the whole pool's resource. Devices count by their speed, and each stage is taken to run
 * where it is cheapest by that count. */
static double demand_ns(const struct bb_sim_setup *pool, int resource, const struct speeds *speeds,
                        const struct bb_shape *shape, const struct bb_kind *kind, bb_stage_set stages)
{
    double sum_ns = 0;
    /* At best every slot runs where its soundings were made. */
    BB_EACH_BIT (id, stages & ~BB_RUNS(COPY)) {
        const struct bb_instr own = mean_instr(&kind->job, id, computing_share(shape, kind->flow)), *stage = &own;
        double least = INFINITY;
        for (int device = 0; device < pool->devices; device++)
            least = fmin(least, speeds->of[device] * load_on(pool, device, resource, stage));
        /* At best its launches are shared by a full batch. */
        if (resource == BB_SIM_HOST && kind->job.batchable & BB_BIT(id))
            least = fmin(least, least_shared(pool, speeds, id));
        sum_ns +=
            least / speeds->all *
            (id == kind->job.pipeline->cached || kind->flow == BB_FLOW_WEIGHTS ? computing_share(shape, kind->flow)
                                                                               : 1);
    }
    return sum_ns;
}

/* Fused or not, whichever needs less. */
static double least_demand_ns(const struct bb_sim_setup *pool, int resource, const struct speeds *speeds,
                              const struct bb_shape *shape, const struct bb_kind *kind)
{
    return fmin(demand_ns(pool, resource, speeds, shape, kind, kind->job.stages),
                demand_ns(pool, resource, speeds, shape, kind, fewest_stages(pool, &kind->job)));
}

void bb_bound_shares(const struct bb_scenario *scenario, int resource, double *shares)
{
    const struct speeds speeds = speeds_on(scenario, resource);
    for (int i = 0; i < scenario->shape_count; i++) {
        const struct bb_shape *shape = &scenario->shapes[i];
        shares[i] = 0;
        for (const struct bb_kind *kind = shape->kinds; kind; kind = kind->next)
            shares[i] += bb_shape_rate(shape, kind, scenario->bursty) *
                         least_demand_ns(&scenario->pool, resource, &speeds, shape, kind);
    }
}

const char *bb_bound_resource_name(int resource)
{
    return resource >= ADAPTER_IN ? "adapter" : bb_sim_resource_name((enum bb_sim_resource)resource);
}

/* An instruction with the whole pool to itself, at the speed of the best device. */
static double least_ns(const struct bb_sim_setup *pool, const struct bb_instr *instr)
{
    double least = INFINITY;
    int units = 0, workers = 0; /* what runs on no GPU has none of its latency, and none of its SMs */
    for (int device = 0; device < pool->devices; device++) {
        units += bb_sim_units(pool, device);
        workers += pool->models[device].is_cpu ? bb_sim_units(pool, device) : 0;
    }
    for (const struct bb_model *model = pool->models; model < pool->models + pool->devices; model++) {
        const struct bb_link *link = &model->links[instr->route];
        double latency_ns = model->is_cpu ? 0 : bb_model_latency_ns(model, instr);
        least =
            fmin(least, bb_stage_moves(instr->stage) && !model->is_cpu
                            ? link->latency_ns + instr->work * link->ns_per_byte / (float)pool->devices
                            : latency_ns + bb_model_load_ns(model, instr) / (double)(model->is_cpu ? workers : units));
    }
    return least;
}

/* One after the other, the stages in `stages`, which do one symbol or code block alone if they can. */
static double run_of_ns(const struct bb_sim_setup *pool, const struct bb_job *job, bb_stage_set stages)
{
    struct bb_tiles tiles = job->tiles;
    tiles.symbols &= (uint16_t)-tiles.symbols;
    double sum_ns = 0;
    BB_EACH_BIT (id, stages) {
        struct bb_instr instr = job->whole[id];
        if (instr.stage == BB_STAGE_LOAD) {
            instr.work = instr.bytes = instr.work / (float)instr.tiles;
            instr.cpu_bytes /= (float)instr.tiles;
        } else if (bb_stage(instr.stage)->axis == BB_AXIS_BLOCKS) {
            instr = bb_instr_part(&instr, 0, 1);
        } else if (bb_stage(instr.stage)->by_symbol) {
            instr = bb_job_kernel(job, instr.stage, tiles);
        }
        sum_ns += least_ns(pool, &instr);
    }
    return sum_ns;
}

/* Of those of them that the slot has, fused or not. */
static double chain_ns(const struct bb_sim_setup *pool, const struct bb_job *job, bb_stage_set stages)
{
    return fmin(run_of_ns(pool, job, stages & job->stages), run_of_ns(pool, job, stages & fewest_stages(pool, job)));
}

static const bb_stage_set RECEIVING = BB_RUNS(FFT) | BB_RUNS(UNPACK);
static const bb_stage_set DECODING =
    BB_RUNS(BEAMFORM) | BB_RUNS(EQUALIZE) | BB_RUNS(DEMAP) | BB_RUNS(UNPACK_BEAMFORM_DEMAP) | BB_RUNS(DECODE);
static const bb_stage_set CHANNEL = BB_RUNS(MEASURE) | BB_RUNS(DMRS_BEAM_WEIGHTS) | BB_RUNS(ESTIMATE) |
                                    BB_RUNS(WEIGHTS) | BB_RUNS(UNPACK_BEAMFORM_DMRS) | BB_RUNS(TRACK);
static const bb_stage_set ENCODING = BB_RUNS(ENCODE) | BB_RUNS(MODULATE);
static const bb_stage_set SENDING = BB_RUNS(PRECODE) | BB_RUNS(IFFT) | BB_RUNS(PACK) | BB_RUNS(MODULATE_PRECODE_PACK) |
                                    BB_RUNS(MODULATE_COMPRESS) | BB_RUNS(STORE);

/* What must follow the last of a slot's input. One that decodes and sounds stores the two results apart. */
static bb_stage_set after_load(const struct bb_kind *kind)
{
    if (kind->flow != BB_FLOW_UPLINK)
        return kind->flow == BB_FLOW_SOUNDING
                   ? RECEIVING | BB_RUNS(SRS_ESTIMATE) | BB_RUNS(UNPACK_SRS_ESTIMATE) | BB_RUNS(STORE)
                   : ENCODING | SENDING;
    return RECEIVING | DECODING | (kind->plan.srs_count ? 0 : BB_RUNS(STORE));
}

static double early_ns(const struct bb_shape *shape, unsigned symbols)
{
    return (double)(BB_SYMBOLS - (32 - __builtin_clz(symbols))) * (double)shape->slot_ns / BB_SYMBOLS;
}

/* After the slot's end on the air: from its last symbol, its last DM-RS or its SRS. In the downlink, after its release:
 * through its blocks, as its weights may be there already. */
static double path_ns(const struct bb_sim_setup *pool, const struct bb_shape *shape, const struct bb_kind *kind)
{
    bb_stage_set data = BB_RUNS(LOAD) | after_load(kind);
    double data_ns = chain_ns(pool, &kind->job, data);
    if (kind->key.side != BB_UPLINK)
        return data_ns;
    if (kind->flow == BB_FLOW_SOUNDING)
        return data_ns - early_ns(shape, kind->plan.srs_symbols);
    if (!kind->plan.user_count)
        return data_ns - early_ns(shape, kind->job.tiles.symbols);
    return fmax(data_ns - early_ns(shape, kind->plan.symbols),
                chain_ns(pool, &kind->job, data | CHANNEL) - early_ns(shape, kind->plan.dmrs_symbols));
}

/* By how many slots a side's work comes before its time on the air, rounded up. */
static int64_t slots_ahead(const struct bb_shape *shape, int side)
{
    return (int64_t)ceil((double)shape->lead_ns[side] / (double)shape->slot_ns);
}

/* The longest that a slot's work may be on a resource: from the start of the slot time in which it comes, until what
 * must follow could just be done. */
static double window_ns(const struct bb_sim_setup *pool, int resource, const struct bb_shape *shape,
                        const struct bb_kind *kind)
{
    int side = kind->key.side;
    if (side != BB_UPLINK)
        return (double)(slots_ahead(shape, side) * shape->slot_ns - shape->lead_ns[side] + shape->deadline_ns[side]);
    bool loads = resource == BB_ROUTE_IN || resource == ADAPTER_IN;
    return (double)(shape->slot_ns + shape->deadline_ns[BB_UPLINK]) -
           (loads ? chain_ns(pool, &kind->job, after_load(kind)) : 0);
}

/* One resource as a fluid, which serves the directions from `first` on. */
struct fluid {
    enum bb_direction first;
    double window_ns;
    double limit_excess_ns;    /* of the resource that limits the bound so far, with one cell more */
    int offsets[BB_MAX_CELLS]; /* of each shape's kinds in `demands_ns` */
    double *demands_ns;
};

static void fill_fluid(struct fluid *fluid, const struct bb_scenario *scenario, int resource)
{
    const struct speeds speeds = speeds_on(scenario, resource);
    fluid->window_ns = 0;
    for (int i = 0, offset = 0; i < scenario->shape_count; offset += scenario->shapes[i++].kind_count) {
        const struct bb_shape *shape = &scenario->shapes[i];
        fluid->offsets[i] = offset;
        for (const struct bb_kind *kind = shape->kinds; kind; kind = kind->next) {
            fluid->demands_ns[offset + kind->index] = least_demand_ns(&scenario->pool, resource, &speeds, shape, kind);
            if (bb_flow_direction(kind->flow) >= fluid->first)
                fluid->window_ns = fmax(fluid->window_ns, window_ns(&scenario->pool, resource, shape, kind));
        }
    }
}

/* For how long the work that it must drop would have kept it busy; 0 if that is few enough slots. */
static double excess_ns(const struct fluid *fluid, const struct bb_scenario *scenario)
{
    double largest_ns = 1e-9, backlog_ns = 0, dropped_ns = 0;
    struct bb_traffic traffics[BB_MAX_CELLS * BB_SIDES];
    int64_t from_ns, until_ns, step_ns = BB_NEVER, slots = 0;
    int count = 0;
    bb_scenario_span(scenario, &from_ns, &until_ns);
    for (int cell = 0; cell < scenario->cells; cell++) {
        const struct bb_shape *shape = bb_scenario_shape(scenario, cell);
        BB_EACH_BIT (side, shape->sides & (fluid->first == BB_UPLINK ? ~0u : 1u << BB_DOWNLINK))
            traffics[count++] = bb_traffic_start(scenario, cell, side);
        step_ns = bb_min64(step_ns, shape->slot_ns);
    }
    for (int64_t now_ns = 0; now_ns < until_ns; now_ns += step_ns) {
        for (struct bb_traffic *traffic = traffics; traffic < traffics + count; traffic++) {
            const struct bb_shape *shape = traffic->shape;
            while ((traffic->number - slots_ahead(shape, traffic->side)) * shape->slot_ns <= now_ns) {
                const struct bb_kind *kind = bb_traffic_next(traffic);
                if (!kind || now_ns < from_ns)
                    continue;
                double own_ns = fluid->demands_ns[fluid->offsets[shape - scenario->shapes] + kind->index];
                backlog_ns += own_ns;
                largest_ns = fmax(largest_ns, own_ns);
                slots++;
            }
        }
        dropped_ns += fmax(backlog_ns - fluid->window_ns, 0);
        backlog_ns = fmax(fmin(backlog_ns, fluid->window_ns) - (double)step_ns, 0);
    }
    return dropped_ns / largest_ns <= BB_MOST_MISSES * (double)slots ? 0 : dropped_ns;
}

static void limit_by_paths(const struct bb_scenario *scenario, struct bb_bound *bound)
{
    for (int i = scenario->shape_count - 1; i >= 0; i--) {
        const struct bb_shape *shape = &scenario->shapes[i];
        for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++) {
            const struct bb_kind *kind = shape->usual[flow];
            if (!kind || bb_shape_rate(shape, kind, scenario->bursty) == 0)
                continue;
            double least = path_ns(&scenario->pool, shape, kind);
            bound->flow_path_us[flow] = fmax(bound->flow_path_us[flow], least / BB_US);
            bound->path_us = fmax(bound->path_us, least / BB_US);
            if (least > (double)bb_kind_deadline_ns(shape, kind) && i < bound->cells) {
                bound->cells = i;
                bound->limit = "critical_path";
            }
        }
    }
}

static void limit_by_resource(const struct bb_scenario *scenario, int resource, struct fluid *fluid,
                              struct bb_bound *bound)
{
    struct bb_scenario trial = *scenario;
    int held = 0, too_many = bound->cells + 1;
    fill_fluid(fluid, scenario, resource);
    for (trial.cells = bound->cells; held + 1 < too_many; trial.cells = (held + too_many) / 2)
        *(excess_ns(fluid, &trial) == 0 ? &held : &too_many) = trial.cells;
    /* Of resources that allow as many cells, the limit is the one that a further cell overloads most. */
    trial.cells = bb_min(held + 1, BB_MAX_CELLS);
    double excess = excess_ns(fluid, &trial);
    if (held < bound->cells || excess > fluid->limit_excess_ns) {
        fluid->limit_excess_ns = excess;
        bound->cells = held;
        bound->limit = bb_bound_resource_name(resource);
    }
}

bool bb_bound_of(const struct bb_scenario *scenario, struct bb_bound *bound, struct bb_error *error)
{
    size_t kinds = 1;
    for (int i = 0; i < scenario->shape_count; i++)
        kinds += (size_t)scenario->shapes[i].kind_count;
    struct fluid fluid = {.limit_excess_ns = INFINITY, .demands_ns = calloc(kinds, sizeof *fluid.demands_ns)};
    if (!fluid.demands_ns)
        return bb_fail(error, "out of memory");
    *bound = (struct bb_bound){0};
    bound->cells = bb_host_cells(scenario, &bound->limit);
    limit_by_paths(scenario, bound);
    /* Both directions together, and then the downlink alone, whose window may be the shorter. */
    for (fluid.first = BB_UPLINK; fluid.first < BB_DIRECTIONS; fluid.first++)
        /* The units go first, as they are what limits a pool of CPUs whichever resource is asked about. */
        for (int i = 0; i < LIMITS; i++)
            limit_by_resource(scenario, (BB_SIM_UNITS + i) % LIMITS, &fluid, bound);
    free(fluid.demands_ns);
    return true;
}
