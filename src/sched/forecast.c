/* Predictions for a whole slot, from those for its instructions. */
#include <string.h>

#include "base/clock.h"
#include "sched/state.h"

/* From a completion on one device, through the engine's thread, to the thread of another. */
static const float HANDOVER_NS = 12 * BB_US;

void bb_forecast_entries(const struct bb_sched *sched, struct bb_group *group)
{
    const struct bb_graph *graph = &group->graph;
    struct bb_entry *entries = group->entries;
    for (int i = graph->count - 1; i >= 0; i--) {
        const struct bb_node *node = &graph->nodes[i];
        struct bb_prediction predicted = bb_batch_predict(sched, group, node->device, &node->instr);
        float after_ns = 0;
        for (int edge = node->first_out; edge != BB_NONE; edge = graph->edges[edge].next_out) {
            int to = graph->edges[edge].to;
            bool remote = graph->nodes[to].device != node->device;
            after_ns = bb_larger(after_ns, entries[to].chain_ns + (remote ? HANDOVER_NS : 0));
        }
        entries[i].predicted = predicted;
        entries[i].chain_ns = predicted.run_ns + after_ns;
        /* The next run needs the same resource. This also keeps runs in order, as merging them needs. */
        if (node->next_run != BB_NONE)
            entries[i].chain_ns = bb_larger(entries[i].chain_ns, predicted.load_ns + entries[node->next_run].chain_ns);
    }
}

static float arrival_of(const struct bb_sched *sched, const struct bb_group *group, unsigned symbols)
{
    if (!(symbols & ~group->arrived))
        return 0;
    int later = BB_SYMBOLS - (32 - __builtin_clz(symbols));
    return (float)bb_max64(group->air_end_ns - sched->now_ns - later * group->slot_ns / BB_SYMBOLS, 0);
}

float bb_forecast_lead(const struct bb_sched *sched, const struct bb_group *group)
{
    return arrival_of(sched, group, group->has_graph ? BB_ALL_SYMBOLS : group->job.tiles.symbols);
}

/* A resource serves a slot's instructions in the graph's order; but those that need the last samples do not hold up
 * those that do not. */
struct server {
    float total_ns, free_ns[2];
};

static float serve(struct server *server, bool last, float ready_ns, float load_ns)
{
    float begin_ns = bb_larger(ready_ns, bb_larger(server->free_ns[last], server->total_ns));
    server->free_ns[last] = begin_ns + load_ns;
    server->total_ns += load_ns;
    return begin_ns;
}

float bb_forecast_finish(const struct bb_sched *sched, const struct bb_group *group, const bb_loads *waits_ns)
{
    struct server servers[BB_MAX_DEVICES][BB_RESOURCES];
    for (int device = 0; device < sched->device_end; device++)
        for (int resource = 0; resource < BB_RESOURCES; resource++)
            servers[device][resource] = (struct server){.total_ns = waits_ns ? waits_ns[device][resource] : 0};
    const struct bb_graph *graph = &group->graph;
    float lead_ns = bb_forecast_lead(sched, group), finish_ns = 0;
    struct bb_node_times *times = sched->times;
    for (int i = 0; i < graph->count; i++) {
        const struct bb_node *node = &graph->nodes[i];
        struct bb_prediction predicted = group->entries[i].predicted;
        float issuable_ns = arrival_of(sched, group, node->needs_symbols), ready_ns = 0;
        bool last = issuable_ns >= lead_ns;
        for (int edge = node->first_in; edge < node->end_in; edge++) {
            int from = graph->edges[edge].from;
            bool remote = graph->nodes[from].device != node->device;
            issuable_ns = bb_larger(issuable_ns, remote ? times[from].end_ns + HANDOVER_NS : times[from].issued_ns);
            ready_ns = bb_larger(ready_ns, times[from].end_ns);
            last |= times[from].last;
        }
        struct server *own = servers[node->device];
        float issued_ns = serve(&own[BB_RESOURCE_HOST], last, issuable_ns, predicted.submit_ns) + predicted.submit_ns;
        float begin_ns = serve(&own[predicted.resource], last, bb_larger(ready_ns, issued_ns), predicted.load_ns);
        times[i] = (struct bb_node_times){issued_ns, begin_ns + predicted.run_ns, last};
        finish_ns = bb_larger(finish_ns, times[i].end_ns);
    }
    return finish_ns;
}

static struct bb_demand demand_of(const struct bb_sched *sched, const struct bb_group *group, int device,
                                  bb_stage_set stages, const struct bb_instr *copy)
{
    struct bb_demand whole = {0};
    const struct bb_device_cost *cost = &sched->boards[device].cost;
    BB_EACH_BIT (stage, stages) {
        const struct bb_instr *instr = stage == BB_STAGE_COPY ? copy : &group->job.whole[stage];
        struct bb_prediction predicted = bb_batch_predict(sched, group, device, instr);
        whole.load_ns[predicted.resource] += predicted.load_ns;
        whole.load_ns[BB_RESOURCE_HOST] += predicted.submit_ns;
        whole.rest_ns += predicted.resource == BB_ROUTE_IN ? 0 : predicted.run_ns;
    }
    /* A CPU runs the pieces of a slot side by side. */
    if (!cost->profile.is_gpu)
        whole.rest_ns = (whole.rest_ns + whole.load_ns[BB_RESOURCE_UNITS]) / 2;
    /* To another host, the last samples' trip counts too; and for a CPU, the half of the way back that was left out. */
    if (cost->profile.is_remote)
        whole.rest_ns +=
            cost->latency[BB_ROUTE_IN].ns +
            (cost->profile.is_gpu ? 0 : (cost->latency[BB_ROUTE_OUT].ns + whole.load_ns[BB_ROUTE_OUT]) / 2);
    return whole;
}

struct bb_demand bb_forecast_whole(const struct bb_sched *sched, const struct bb_group *group, int device)
{
    struct bb_instr copy;
    bb_stage_set stages = bb_resident_stages(&group->job, device, &sched->boards[device].cost.profile, &copy);
    return demand_of(sched, group, device, stages, &copy);
}

struct bb_demand bb_forecast_cold(const struct bb_sched *sched, const struct bb_group *group, int device)
{
    const struct bb_job *job = &group->job;
    const struct bb_profile *profile = &sched->boards[device].cost.profile;
    bb_stage_set stages = bb_job_stages_on(job, profile->is_gpu) & ~(bb_profile_has_links(profile) ? 0 : BB_RUNS(COPY));
    return demand_of(sched, group, device, stages, &job->whole[BB_STAGE_COPY]);
}

struct bb_demand bb_forecast_at_home(const struct bb_sched *sched, const struct bb_group *group, int device)
{
    bb_stage_set stages = bb_job_stages_on(&group->job, sched->boards[device].cost.profile.is_gpu);
    return demand_of(sched, group, device, stages & ~BB_RUNS(COPY), NULL);
}

float bb_forecast_fetch(const struct bb_sched *sched, const struct bb_group *group, int device)
{
    const struct bb_job *job = &group->job;
    float fetch_ns = 0;
    BB_EACH_BIT (holder, job->holders & ~(1u << device)) {
        struct bb_instr copy =
            bb_job_move(job, BB_STAGE_COPY, BB_ROUTE_IN, bb_held_piece(job->pipeline->held, job->tiles.blocks, holder));
        fetch_ns += bb_predict(sched, device, group->cell, &copy).run_ns;
        copy.route = BB_ROUTE_OUT;
        fetch_ns += holder == BB_HOST ? 0 : bb_predict(sched, holder, group->cell, &copy).run_ns + HANDOVER_NS;
    }
    return fetch_ns;
}

struct bb_load_estimate bb_sched_load_estimate(const struct bb_sched *sched, const struct bb_group *group)
{
    const struct bb_mapping *mapping = &sched->cells[group->cell].mapping;
    float best_share = 1, speed = 0;
    for (int width = 2; width <= BB_MAX_SPREAD; width++)
        if (mapping->best[width].known)
            best_share = fminf(best_share, mapping->best[width].ratio.rest_ns);
    struct bb_load_estimate load_estimate = {.latency_ns = INFINITY};
    for (int i = 0; i < sched->device_count; i++) {
        struct bb_demand whole = bb_forecast_whole(sched, group, sched->devices[i]);
        float heaviest_ns = bb_heaviest(whole.load_ns);
        load_estimate.latency_ns =
            fminf(load_estimate.latency_ns, whole.load_ns[BB_ROUTE_IN] / 6 + best_share * whole.rest_ns);
        speed += 1 / heaviest_ns;
        for (int resource = 0; resource < BB_RESOURCES; resource++)
            load_estimate.load_ns[resource] += whole.load_ns[resource] / heaviest_ns / (float)sched->device_count;
    }
    for (int resource = 0; resource < BB_RESOURCES; resource++)
        load_estimate.load_ns[resource] /= speed;
    return load_estimate;
}
