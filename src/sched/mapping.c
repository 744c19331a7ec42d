/* Learning a cell's mapping, by building and forecasting each cut of one of its slots; and applying a cut. */
#include "sched/state.h"

enum {
    CUTS_PER_WIDTH = 2 * BB_SCHEME_TASK, /* by PRB, symbol and task, with and without the variant */
    LEAST_SLOTS = 200,                   /* between one learning and the next */
};

/* Of a host thread's time, the most that is spent on launches for the sake of further runs. */
static const float HOST_SHARE = 0.95f;

struct bb_demand bb_demand_mean(const struct bb_demand *wholes, const struct bb_cut *cut)
{
    struct bb_demand mean = {0};
    float total = 0;
    for (const struct bb_member *member = cut->members; member < cut->members + cut->width; member++)
        total += member->share;
    for (const struct bb_member *member = cut->members; member < cut->members + cut->width; member++) {
        float weight = member->share / total;
        mean.rest_ns += weight * wholes[member->device].rest_ns;
        for (int resource = 0; resource < BB_RESOURCES; resource++)
            mean.load_ns[resource] += weight * wholes[member->device].load_ns[resource];
    }
    return mean;
}

/* Or a device that seems slow would get no tile, and the slot would not be spread. */
static void raise_small_shares(struct bb_member *members, int count)
{
    float largest = 0;
    for (int m = 0; m < count; m++)
        largest = bb_larger(largest, members[m].share);
    for (int m = 0; m < count; m++)
        members[m].share = bb_larger(members[m].share, largest / 4);
}

bool bb_mapping_members(const struct bb_sched *sched, struct bb_cut *cut, const int *order, int count,
                        const struct bb_demand *wholes)
{
    int found = 0;
    for (int i = 0; i < count && found < cut->width; i++) {
        const struct bb_profile *profile = &sched->boards[order[i]].cost.profile;
        const float *load_ns = wholes[order[i]].load_ns;
        if (cut->scheme != BB_SCHEME_SYMBOL || profile->is_gpu == sched->boards[order[0]].cost.profile.is_gpu)
            cut->members[found++] =
                (struct bb_member){order[i], 1 / (1 + bb_larger(load_ns[BB_ROUTE_IN], load_ns[BB_RESOURCE_UNITS])),
                                   profile->grain, profile->is_gpu, profile->is_remote};
    }
    if (sched->tuning.spread == BB_SPREAD_ALWAYS)
        raise_small_shares(cut->members, found);
    return found == cut->width;
}

/* For how long a device's host thread could make further launches for each slot. */
static float spare_host_ns(const struct bb_sched *sched, const struct bb_group *group, const struct bb_cut *cut,
                           const struct bb_demand *whole)
{
    const struct bb_air_period *period = group->period;
    const struct bb_flow_load *flow = &period->flows[group->job.flow];
    int device = cut->members[0].device;
    /* LROC spreads a slot only where there is time for all its launches. */
    if (cut->width > 1 && sched->tuning.policy == BB_POLICY_LROC)
        return (float)period->length_ns;
    float slots = (float)(bb_max(flow->count, flow->last_count) * cut->width) / (float)sched->device_count;
    float free_ns = HOST_SHARE * (float)period->length_ns - period->carried_ns[device][BB_RESOURCE_HOST];
    /* The slots of a batch are all on one device, however many the pool has. */
    return fminf(free_ns / bb_larger(slots, 1) - whole->load_ns[BB_RESOURCE_HOST],
                 free_ns - (float)group->sharers * whole->load_ns[BB_RESOURCE_HOST]);
}

/* Runs let more be done while the slot is on the air, but each takes launches. What a GPU's host thread can spare goes
 * first to loads, then to a transform after the last DM-RS, and then to further transforms. */
static void choose_runs(const struct bb_sched *sched, const struct bb_group *group, struct bb_cut *cut,
                        const struct bb_demand *whole)
{
    const struct bb_device_cost *device = &sched->boards[cut->members[0].device].cost;
    const struct bb_profile *profile = &device->profile;
    int sharers = cut->scheme == BB_SCHEME_PRB ? cut->width : 1;
    bool sends = group->job.downlink;
    float worth = group->job.whole[sends ? BB_STAGE_STORE : BB_STAGE_LOAD].work / (float)sharers / profile->run_bytes;
    cut->runs = cut->transforms = (int)bb_larger(fminf(worth, (float)profile->most_runs), 1);
    if (!profile->is_gpu)
        return;
    if (sends) {
        bb_stage_id transform = bb_job_fuses_on(&group->job, true) ? group->job.fused_transform : group->job.transform;
        float run_ns = device->submit[BB_STAGE_STORE].ns + device->submit[transform].ns;
        cut->runs = spare_host_ns(sched, group, cut, whole) >= run_ns ? bb_min(cut->runs, 2) : 1;
        return;
    }
    float load_ns = device->submit[BB_STAGE_LOAD].ns, transform_ns = device->submit[group->job.transform].ns;
    float spare_ns = bb_forecast_lead(sched, group) > 0 ? bb_larger(spare_host_ns(sched, group, cut, whole), 0) : 0;
    cut->runs = (int)fminf((float)cut->runs, 1 + spare_ns / load_ns);
    spare_ns -= (float)(cut->runs - 1) * load_ns;
    if (cut->runs == 1 && spare_ns >= load_ns + transform_ns) {
        cut->runs = 2;
        spare_ns -= load_ns;
    }
    cut->transforms = (int)fminf((float)cut->runs, 1 + spare_ns / transform_ns);
}

bool bb_mapping_apply(struct bb_sched *sched, struct bb_group *group, struct bb_cut *cut, const struct bb_demand *whole)
{
    choose_runs(sched, group, cut, whole);
    /* The parts of a spread slot wait for other devices, and seldom meet those of other slots. */
    int sharers = group->sharers;
    group->sharers = cut->width > 1 ? 1 : sharers;
    bb_ledger_open(&sched->ledger, &group->graph, &group->job);
    sched->ledger.shares = &group->shares;
    bool built = bb_cut_build(&sched->ledger, &sched->fabric, cut);
    if (built)
        bb_forecast_entries(sched, group);
    group->sharers = sharers;
    return built;
}

/* Of the trial's graph. A resource's load is the most that any device has. */
static struct bb_demand demand_of_trial(const struct bb_sched *sched)
{
    const struct bb_group *trial = &sched->trial;
    bb_loads loads[BB_MAX_DEVICES] = {0};
    struct bb_demand demand = {0};
    for (int i = 0; i < trial->graph.count; i++) {
        struct bb_prediction predicted = trial->entries[i].predicted;
        float *own = loads[trial->graph.nodes[i].device];
        own[predicted.resource] += predicted.load_ns;
        own[BB_RESOURCE_HOST] += predicted.submit_ns;
    }
    for (int device = 0; device < sched->device_end; device++)
        for (int resource = 0; resource < BB_RESOURCES; resource++)
            demand.load_ns[resource] = bb_larger(demand.load_ns[resource], loads[device][resource]);
    demand.rest_ns = bb_forecast_finish(sched, trial, NULL) -
                     bb_loaded_at(bb_forecast_lead(sched, trial), demand.load_ns[BB_ROUTE_IN]);
    return demand;
}

static bool is_allowed(const struct bb_tuning *tuning, const struct bb_cut *cut)
{
    if (cut->scheme == BB_SCHEME_TASK && cut->width + cut->variant > 3)
        return false;
    if (tuning->policy == BB_POLICY_LROC)
        return tuning->learn_mapping == BB_SWITCH_ON || (cut->scheme == BB_SCHEME_PRB && !cut->variant);
    return cut->scheme == (tuning->policy == BB_POLICY_SYMBOL ? BB_SCHEME_SYMBOL : BB_SCHEME_TASK);
}

static void try_cut(struct bb_sched *sched, struct bb_mapping *mapping, const int *order,
                    const struct bb_demand *wholes)
{
    int nth = mapping->tried % CUTS_PER_WIDTH;
    struct bb_cut cut = {.scheme = (enum bb_scheme)(1 + nth / 2), .variant = nth % 2};
    cut.width = 2 + mapping->tried++ / CUTS_PER_WIDTH;
    struct bb_best_cut *best = &mapping->best[cut.width];
    best->score = nth == 0 ? INFINITY : best->score;
    if (!is_allowed(&sched->tuning, &cut) || !bb_mapping_members(sched, &cut, order, sched->device_count, wholes) ||
        !bb_mapping_apply(sched, &sched->trial, &cut, &wholes[order[0]]))
        return;
    struct bb_demand spread = demand_of_trial(sched);
    /* What it takes from other slots counts as much as its own time. */
    float score = spread.rest_ns + bb_loaded_at(bb_forecast_lead(sched, &sched->trial), spread.load_ns[BB_ROUTE_IN]) +
                  bb_heaviest(spread.load_ns);
    if (score >= best->score)
        return;
    *best = (struct bb_best_cut){true, cut.scheme, cut.variant, score,
                                 .ratio.rest_ns = spread.rest_ns / mapping->whole_rest_ns};
    struct bb_demand mean = bb_demand_mean(wholes, &cut);
    best->ratio.rest_ns *= wholes[order[0]].rest_ns / mean.rest_ns;
    for (int resource = 0; resource < BB_RESOURCES; resource++)
        best->ratio.load_ns[resource] = spread.load_ns[resource] / (1 + bb_demand_base(&mean, resource));
}

static bool differs(float a, float b)
{
    return a > 1.5f * b || b > 1.5f * a;
}

/* The grants, or the speed of the devices or of their links, are no longer what they were. */
static bool has_changed(const struct bb_mapping *mapping, const struct bb_demand *whole)
{
    return differs(mapping->whole.rest_ns, whole->rest_ns) ||
           differs(mapping->whole.load_ns[BB_ROUTE_PEER], whole->load_ns[BB_ROUTE_PEER]) ||
           differs(mapping->whole.load_ns[BB_ROUTE_IN], whole->load_ns[BB_ROUTE_IN]) ||
           differs(mapping->whole.load_ns[BB_RESOURCE_HOST], whole->load_ns[BB_RESOURCE_HOST]) ||
           differs(mapping->whole.load_ns[BB_RESOURCE_UNITS], whole->load_ns[BB_RESOURCE_UNITS]);
}

/* Of the whole pool, since the device that is first in line changes from slot to slot. The way between devices is
 * taken for one byte. */
static struct bb_demand pool_demand(const struct bb_sched *sched, const struct bb_demand *wholes)
{
    struct bb_demand sum = {0};
    for (int i = 0; i < sched->device_count; i++) {
        int device = sched->devices[i];
        const struct bb_rate *per_byte = sched->boards[device].cost.per_byte;
        sum.load_ns[BB_ROUTE_PEER] += per_byte[sched->fabric.reaches[device] ? BB_ROUTE_PEER : BB_ROUTE_OUT].ns;
        sum.rest_ns += wholes[device].rest_ns;
        sum.load_ns[BB_ROUTE_IN] += wholes[device].load_ns[BB_ROUTE_IN];
        sum.load_ns[BB_RESOURCE_HOST] += wholes[device].load_ns[BB_RESOURCE_HOST];
        sum.load_ns[BB_RESOURCE_UNITS] += wholes[device].load_ns[BB_RESOURCE_UNITS];
    }
    return sum;
}

void bb_mapping_learn(struct bb_sched *sched, const struct bb_group *group, const int *order,
                      const struct bb_demand *wholes)
{
    struct bb_mapping *mapping = &sched->cells[group->cell].mapping;
    struct bb_demand pool = pool_demand(sched, wholes);
    int cuts = (bb_min(sched->device_count, BB_MAX_SPREAD) - 1) * CUTS_PER_WIDTH;
    mapping->slots = bb_min(mapping->slots + 1, LEAST_SLOTS);
    if (mapping->tried == cuts) {
        if (mapping->slots < LEAST_SLOTS || !has_changed(mapping, &pool))
            return;
        mapping->tried = mapping->slots = 0;
    }
    if (mapping->tried == 0)
        mapping->whole = pool;

    struct bb_group *trial = &sched->trial;
    trial->job = group->job;
    trial->job.holders = 0;
    trial->job.lease = NULL;
    trial->cell = group->cell;
    trial->sharers = group->sharers;
    trial->period = group->period;
    trial->slot_ns = group->slot_ns;
    trial->arrived = group->arrived;
    trial->air_end_ns = group->air_end_ns;
    struct bb_cut whole = {.scheme = BB_SCHEME_WHOLE, .width = 1};
    bb_mapping_members(sched, &whole, order, 1, wholes);
    bb_mapping_apply(sched, trial, &whole, &wholes[order[0]]);
    mapping->whole_rest_ns = demand_of_trial(sched).rest_ns;
    mapping->early_share = bb_larger(1 - mapping->whole_rest_ns / wholes[order[0]].rest_ns, 0);
    /* A slot with a deadline has time for one cut. */
    do
        try_cut(sched, mapping, order, wholes);
    while (mapping->tried < cuts && !group->may_give_up);
}
