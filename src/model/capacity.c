#include "model/capacity.h"

#include "base/clock.h"
#include "base/log.h"
#include "config/traffic.h"
#include "kernels/srs/buffers.h"
#include "model/bound.h"
#include "model/packets.h"
#include "model/profile.h"
#include "sched/counts_json.h"

enum { MANY_CELLS = 100 };

static const char *const quantile_keys[BB_QUANTILES] = {"p50_us", "p90_us", "p99_us", "p999_us", "max_us"};

static double operations_of(const struct bb_instr *stage)
{
    return bb_stage_moves(stage->stage) ? 0 : stage->work;
}

/* The stages of the scenario that a device's profile has no costs of its own for. */
static bb_stage_set derived_stages(const struct bb_scenario *scenario, int device)
{
    bb_stage_set stages = 0;
    for (int i = 0; i < scenario->shape_count; i++)
        for (const struct bb_kind *kind = scenario->shapes[i].kinds; kind; kind = kind->next)
            stages |= bb_job_stages_on(&kind->job, !scenario->pool.models[device].is_cpu);
    return stages & scenario->pool.models[device].derived;
}

static json_t *device_json(const struct bb_scenario *scenario, int device)
{
    json_t *derived = json_object();
    BB_EACH_BIT (type, derived_stages(scenario, device)) {
        json_object_set_new(derived, bb_stage(type)->name, json_string(bb_stage(bb_stage(type)->stand_in)->name));
    }
    return json_pack("{so ss si so}", "name", json_sprintf("sim%d", device), "model",
                     scenario->pool.models[device].name, "units", bb_sim_units(&scenario->pool, device),
                     "derived_stages", derived);
}

static double job_operations(const struct bb_job *job)
{
    double sum = 0;
    BB_EACH_BIT (id, job->stages)
        sum += operations_of(&job->whole[id]);
    return sum;
}

static json_t *stages_json(const struct bb_kind *kind)
{
    json_t *stages = json_object();
    BB_EACH_BIT (id, kind ? kind->job.stages : 0) {
        const struct bb_instr *stage = &kind->job.whole[id];
        json_object_set_new(
            stages, bb_stage(stage->stage)->name,
            json_pack("{sI sI}", "operations", (json_int_t)operations_of(stage), "bytes", (json_int_t)stage->bytes));
    }
    return stages;
}

/* What one flow of a cell takes: its operations are of a usual slot, and its bytes for each slot in flight. NULL if the
 * cell has no such slots under the scenario's load. */
static json_t *flow_json(const struct bb_scenario *scenario, const struct bb_shape *shape, enum bb_flow flow)
{
    double slots_per_s = 0, operations_per_s = 0;
    for (const struct bb_kind *kind = shape->kinds; kind; kind = kind->next) {
        double per_s = kind->flow == flow ? bb_shape_rate(shape, kind, scenario->bursty) * BB_SECOND : 0;
        slots_per_s += per_s;
        operations_per_s += per_s * job_operations(&kind->job);
    }
    if (!shape->usual[flow] || slots_per_s == 0)
        return NULL;
    const struct bb_job *job = &shape->usual[flow]->job;
    return json_pack("{sf sf sI sI sI sI so}", "deadline_us",
                     (double)bb_kind_deadline_ns(shape, shape->usual[flow]) / BB_US, "slots_per_s", slots_per_s,
                     "operations", (json_int_t)job_operations(job), "operations_per_s",
                     (json_int_t)round(operations_per_s), "device_bytes",
                     (json_int_t)bb_buffers_place(job->cell, false, BB_ALL_BUFFERS, NULL, NULL), "host_bytes",
                     (json_int_t)bb_buffers_place(job->cell, false, bb_host_buffers(false), NULL, NULL), "stages",
                     stages_json(shape->usual[flow]));
}

static json_t *shape_json(const struct bb_scenario *scenario, const struct bb_shape *shape)
{
    json_t *flows = json_object();
    for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++)
        json_object_set_new(flows, bb_flow_name(flow), flow_json(scenario, shape, flow));
    return json_pack("{ss so sb so sI}", "name", shape->config->name, "stages",
                     stages_json(shape->usual[BB_FLOW_UPLINK]), "at_mac_maxima", shape->config->cell.has_mac,
                     "directions", flows, "sounding_bytes",
                     BB_SRS_BANKS * (json_int_t)bb_srs_bank_bytes(&shape->config->cell));
}

static json_t *tally_json(const struct bb_tally *tally)
{
    json_t *all = json_pack("{sI sI sI sf}", "slots", (json_int_t)tally->slots, "late", (json_int_t)tally->late,
                            "given_up", (json_int_t)tally->given_up, "miss_rate", bb_miss_rate(tally));
    for (int i = 0; i < BB_QUANTILES; i++)
        json_object_set_new(all, quantile_keys[i], json_real(tally->latency_us[i]));
    return all;
}

static json_t *capacity_json(const struct bb_scenario *scenario, int cells)
{
    return json_pack("{si si}", "max_cells", cells / scenario->shape_count, "cells_held", cells);
}

static json_t *cells_json(const struct bb_scenario *scenario, const struct bb_simulation *run)
{
    json_t *cells = json_array();
    for (int i = 0; i < scenario->cells; i++)
        json_array_append_new(
            cells, json_pack("{ss si sI sf}", "name", bb_scenario_shape(scenario, i)->config->name, "copy",
                             i / scenario->shape_count, "slots", (json_int_t)run->cells[i].slots, "miss_rate",
                             (double)run->cells[i].missed / (double)bb_max64(run->cells[i].slots, 1)));
    return cells;
}

static json_t *fronthaul_json(const struct bb_scenario *scenario, int cells)
{
    struct bb_packet_load load = bb_packet_load_of(scenario, cells);
    const int has[BB_DIRECTIONS] = {scenario->packets.receive_threads, scenario->packets.send_threads};
    json_t *json = json_pack("{sf sf sf}", "uplink_gbps", load.gbps[BB_UPLINK], "downlink_gbps", load.gbps[BB_DOWNLINK],
                             "cores", load.cores);
    for (enum bb_direction side = 0; side < BB_DIRECTIONS; side++)
        json_object_set_new(json, side == BB_UPLINK ? "receive_threads" : "send_threads",
                            json_pack("{sf si si}", "cores", load.threads[side], "needed",
                                      bb_packet_threads_needed(side, load.threads[side]), "configured", has[side]));
    return json;
}

static json_t *verdict_json(const struct bb_scenario *scenario, struct bb_verdict verdict)
{
    return json_pack("{ss ss}", "cell", scenario->shapes[verdict.shape].config->name, "direction",
                     bb_flow_name(verdict.flow));
}

/* The bound's limit comes first, as a resource that TDD leaves idle for most of the time may still be what is short. */
static const char *limit_of(const struct bb_held *held, const struct bb_bound *bound)
{
    static const double NEAR_BOUND = 0.8, BUSY = 0.7;
    return held->cells >= NEAR_BOUND * bound->cells ? bound->limit : held->use >= BUSY ? held->busiest : "deadline";
}

/* Adds to a policy's object the cells that it holds. */
static bool add_capacity(json_t *policy, const struct bb_scenario *scenario, enum bb_search how,
                         const struct bb_bound *bound, struct bb_error *error)
{
    const char *limit;
    int most = bb_host_cells(scenario, &limit);
    struct bb_held held;
    if (!bb_search_cells(scenario, how, bound->cells + 1, most, &held, error))
        return false;
    /* A host that has room for one more is not what stops it. */
    struct bb_bound of_pool = {.cells = bound->cells < most ? bound->cells : INT32_MAX, .limit = bound->limit};
    json_object_update_new(policy, capacity_json(scenario, held.cells));
    json_object_update_new(policy,
                           json_pack("{ss so so*}", "limit", held.cells == most ? limit : limit_of(&held, &of_pool),
                                     "fronthaul", fronthaul_json(scenario, held.cells), "first_to_miss",
                                     held.cells == most ? NULL : verdict_json(scenario, held.one_more)));
    return true;
}

static json_t *policy_json(const struct bb_scenario *scenario, const struct bb_simulation *run)
{
    json_t *all = json_pack("{sb}", "modelled", true), *flows = json_object();
    json_object_update_new(all, tally_json(&run->all));
    for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++)
        if (bb_scenario_rate(scenario, flow) > 0)
            json_object_set_new(flows, bb_flow_name(flow), tally_json(&run->flows[flow]));
    json_object_set_new(all, "holds", json_boolean(run->verdict.holds));
    json_object_set_new(all, "cells", cells_json(scenario, run));
    if (scenario->block_errors > 0)
        json_object_set_new(
            all, "sic_passes",
            json_pack("{sI sI}", "wanted", (json_int_t)run->sic.wanted, "done", (json_int_t)run->sic.done));
    json_t *devices = json_array();
    for (int device = 0; device < scenario->pool.devices; device++) {
        json_t *use = json_object(), *one = json_pack("{so so}", "name", json_sprintf("sim%d", device), "use", use);
        for (enum bb_sim_resource resource = 0; resource < BB_SIM_RESOURCES; resource++)
            json_object_set_new(use, bb_sim_resource_name(resource), json_real(run->use[device][resource]));
        json_object_update_new(one, bb_sched_counts_json(&run->counts[device]));
        json_array_append_new(devices, one);
    }
    json_object_update_new(
        all, json_pack("{sf so so}", "engine_use", run->engine_use, "devices", devices, "directions", flows));
    return all;
}

static json_t *bound_json(const struct bb_scenario *scenario, const struct bb_bound *bound)
{
    json_t *all = json_pack("{sb ss sf}", "modelled", true, "limit", bound->limit, "critical_path_us", bound->path_us);
    json_t *flows = json_object();
    for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++)
        if (bb_scenario_rate(scenario, flow) > 0)
            json_object_set_new(flows, bb_flow_name(flow),
                                json_pack("{sf}", "critical_path_us", bound->flow_path_us[flow]));
    json_object_update_new(all, capacity_json(scenario, bound->cells));
    json_object_set_new(all, "directions", flows);
    return all;
}

static json_t *model_policies(struct bb_scenario scenario, unsigned policies, enum bb_search how,
                              const struct bb_bound *bound, struct bb_error *error)
{
    static struct bb_simulation run;
    json_t *all = json_object();
    bool fine = true;
    BB_EACH_BIT (policy, policies) {
        scenario.tuning.policy = (enum bb_policy)policy;
        fine = fine && bb_simulate(&scenario, &run, NULL, error);
        json_t *one = policy_json(&scenario, &run);
        fine = fine && (how == BB_SEARCH_NONE || add_capacity(one, &scenario, how, bound, error));
        json_object_set_new(all, bb_policy_names[policy], one);
    }
    if (!fine)
        json_decref(all);
    return fine ? all : NULL;
}

json_t *bb_capacity_report(const struct bb_scenario *scenario, unsigned policies, enum bb_search how,
                           struct bb_error *error)
{
    struct bb_bound bound;
    if (!bb_bound_of(scenario, &bound, error))
        return NULL;
    if (how == BB_SEARCH_EVERY_COUNT && bound.cells > MANY_CELLS)
        bb_log(BB_LOG_INFO, "trying every count up to as many as %d cells may take minutes; --quick tries only a few",
               bound.cells);
    int needed = 0;
    if (how != BB_SEARCH_NONE && !bb_search_devices(scenario, how, &needed, error))
        return NULL;
    json_t *runs = model_policies(*scenario, policies, how, &bound, error);
    if (!runs)
        return NULL;
    const char *host_limit;
    bool host_holds = scenario->cells <= bb_host_cells(scenario, &host_limit);
    json_t *needs = fronthaul_json(scenario, scenario->cells);
    json_object_set_new(needs, "exceeds", host_holds ? json_null() : json_string(host_limit));
    if (how != BB_SEARCH_NONE)
        json_object_set_new(needs, "devices", needed ? json_integer(needed) : json_null());
    json_t *devices = json_array(), *shapes = json_array();
    for (int i = 0; i < scenario->pool.devices; i++)
        json_array_append_new(devices, device_json(scenario, i));
    for (int i = 0; i < scenario->shape_count; i++)
        json_array_append_new(shapes, shape_json(scenario, &scenario->shapes[i]));
    return json_pack("{sb ss sI si ss so so so so so}", "modelled", true, "load",
                     scenario->bursty ? "bursty" : "steady", "seed", (json_int_t)scenario->seed, "cell_count",
                     scenario->cells, "policy", bb_policy_names[scenario->tuning.policy], "needs", needs, "devices",
                     devices, "cells", shapes, "policies", runs, "bound", bound_json(scenario, &bound));
}
