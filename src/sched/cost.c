#include "sched/cost.h"

enum { MEMORY = 32 }; /* measurements that a prediction mostly rests on */

const char *bb_resource_name(enum bb_resource resource)
{
    static const char *const names[BB_RESOURCES] = {"link_in", "link_out", "link_peer", "units", "launches"};
    return names[resource];
}

void bb_device_cost_init(struct bb_device_cost *device, const struct bb_profile *profile)
{
    *device = (struct bb_device_cost){.profile = *profile};
    for (int route = 0; route < BB_ROUTES; route++) {
        device->latency[route].ns = profile->links[route].latency_ns;
        device->per_byte[route].ns = profile->links[route].ns_per_byte;
    }
    for (int stage = 0; stage < BB_MAX_STAGES; stage++) {
        device->submit[stage].ns = profile->submit_ns;
        device->submit_item[stage].ns = profile->submit_item_ns;
    }
}

void bb_cost_init(struct bb_cost *cost, const struct bb_profile *profile)
{
    for (int stage = 0; stage < BB_MAX_STAGES; stage++) {
        cost->per_work[stage] = (struct bb_rate){profile->ns_per_work, 0};
        cost->tiles_per_unit[stage] = 1;
    }
}

void bb_cost_occupy(struct bb_cost *cost, const float tiles_per_unit[BB_MAX_STAGES])
{
    for (int stage = 0; stage < BB_MAX_STAGES; stage++)
        if (tiles_per_unit[stage] > 0)
            cost->tiles_per_unit[stage] = tiles_per_unit[stage];
}

/* Workers that share `alone_ns` of work. */
static int workers_for(const struct bb_profile *profile, float alone_ns, int most)
{
    float worth = alone_ns / (float)bb_max64(profile->least_share_ns, 1);
    return worth >= (float)most ? most : bb_max((int)worth, 1);
}

/* A kernel on a GPU takes as long as one wave of its blocks, and then its work spread over all SMs. This is that time
 * for each nanosecond of work. */
static float stretch_of(const struct bb_cost *cost, const struct bb_profile *profile, const struct bb_instr *instr)
{
    return cost->tiles_per_unit[instr->stage] / (float)instr->tiles + 1 / (float)profile->units;
}

struct bb_prediction bb_cost_predict(const struct bb_cost *cost, const struct bb_device_cost *device,
                                     const struct bb_instr *instr)
{
    const struct bb_profile *profile = &device->profile;
    bool moves = bb_stage_moves(instr->stage);
    float work = bb_instr_work_on(instr, bb_profile_has_links(profile));
    float alone_ns = work * (moves ? device->per_byte[instr->route].ns : cost->per_work[instr->stage].ns);
    float fixed_ns = moves ? device->latency[instr->route].ns : (float)profile->launch_ns, all = (float)profile->units;
    float submit_ns = device->submit[instr->stage].ns;
    if (moves && bb_profile_has_links(profile))
        return (struct bb_prediction){fixed_ns + alone_ns, alone_ns, submit_ns, 0, (int16_t)instr->route};
    if (!profile->is_gpu) {
        int units = workers_for(profile, alone_ns, moves ? profile->units : bb_min(instr->tiles, profile->units));
        return (struct bb_prediction){fixed_ns + alone_ns / (float)units, (fixed_ns + alone_ns) / all, submit_ns,
                                      (int16_t)units, BB_RESOURCE_UNITS};
    }
    float run_ns = fixed_ns + alone_ns * stretch_of(cost, profile, instr);
    return (struct bb_prediction){run_ns, alone_ns / all, submit_ns,
                                  (int16_t)bb_min((int)(alone_ns / run_ns) + 1, profile->units), BB_RESOURCE_UNITS};
}

static void learn(struct bb_rate *rate, float seen)
{
    /* A thread that lost its core for a while says little about the next run. */
    if (rate->measurements > 0 && seen > 2 * rate->ns)
        seen = 2 * rate->ns;
    rate->measurements = bb_min(rate->measurements + 1, MEMORY);
    rate->ns += (seen - rate->ns) / (float)rate->measurements;
}

/* What is left of a run time without one of its parts, which may have been guessed too high. */
static float without(float run_ns, float part_ns)
{
    return run_ns - part_ns > run_ns / 4 ? run_ns - part_ns : run_ns / 4 + 1;
}

void bb_cost_measured(struct bb_cost *cost, struct bb_device_cost *device, const struct bb_instr *instr, int units,
                      float run_ns, float submit_ns)
{
    const struct bb_profile *profile = &device->profile;
    if (submit_ns > 0)
        learn(&device->submit[instr->stage], submit_ns);
    if (instr->work <= 0 || run_ns < 0)
        return;
    if (!bb_stage_moves(instr->stage)) {
        float stretch = profile->is_gpu ? stretch_of(cost, profile, instr) : 1 / (float)units;
        learn(&cost->per_work[instr->stage], without(run_ns, (float)profile->launch_ns) / (stretch * instr->work));
        return;
    }
    /* A small piece shows a link's latency, and a large one its rate. */
    enum { SMALL_BYTES = 32 << 10, LARGE_BYTES = 128 << 10 };
    struct bb_rate *latency = &device->latency[instr->route], *per_byte = &device->per_byte[instr->route];
    bool has_links = bb_profile_has_links(profile);
    float bytes = bb_instr_work_on(instr, has_links), sharers = has_links ? 1 : (float)units;
    if (bytes < SMALL_BYTES)
        learn(latency, without(run_ns, bytes * per_byte->ns / sharers));
    else if (bytes >= LARGE_BYTES)
        learn(per_byte, without(run_ns, latency->ns) * sharers / bytes);
}

void bb_cost_measured_batch(struct bb_device_cost *device, bb_stage_id stage, int items, float submit_ns)
{
    /* Both parts move in proportion, since a stage may never again be launched alone. */
    float ratio = submit_ns / bb_cost_submit_ns(device, stage, items);
    if (submit_ns <= 0)
        return;
    learn(&device->submit[stage], device->submit[stage].ns * ratio);
    learn(&device->submit_item[stage], device->submit_item[stage].ns * ratio);
}

static void forget(struct bb_rate *rates, int count, float factor)
{
    for (int i = 0; i < count; i++)
        rates[i] = (struct bb_rate){rates[i].ns * factor, 0};
}

void bb_cost_decay(struct bb_cost *cost, float factor)
{
    forget(cost->per_work, BB_MAX_STAGES, factor);
}

void bb_device_cost_decay(struct bb_device_cost *device, float factor)
{
    forget(device->submit, BB_MAX_STAGES, factor);
    forget(device->submit_item, BB_MAX_STAGES, factor);
    forget(device->latency, BB_ROUTES, factor);
    forget(device->per_byte, BB_ROUTES, factor);
}

void bb_cost_relearn(struct bb_cost *cost, struct bb_device_cost *device)
{
    bb_cost_decay(cost, 1);
    bb_device_cost_decay(device, 1);
}

void bb_device_cost_links(const struct bb_device_cost *device, struct bb_link links[BB_ROUTES])
{
    for (int route = 0; route < BB_ROUTES; route++)
        links[route] = (struct bb_link){device->latency[route].ns, device->per_byte[route].ns};
}
