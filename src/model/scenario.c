#include "model/scenario.h"

#include <stdlib.h>

#include "base/clock.h"
#include "model/profile.h"

bool bb_scenario_init(struct bb_scenario *scenario, const struct bb_config *config, bool slow_motion,
                      struct bb_error *error)
{
    *scenario = (struct bb_scenario){.pool.devices = config->pool.device_count,
                                     .tuning = config->pool.tuning,
                                     .packets = config->packets,
                                     .shapes = calloc((size_t)config->cell_count, sizeof *scenario->shapes),
                                     .shape_count = config->cell_count,
                                     .cells = config->cell_count};
    if (!scenario->shapes)
        return bb_fail(error, "out of memory");
    for (int i = 0; i < config->cell_count; i++) {
        struct bb_shape *shape = &scenario->shapes[i];
        if (!bb_shape_init(shape, &config->cells[i], slow_motion ? config->cells[i].fronthaul.time_scale : 1, error))
            return false;
        while (!bb_shapes_are_alike(shape, &scenario->shapes[shape->first_alike]))
            shape->first_alike++;
    }
    for (int i = 0; i < config->pool.device_count; i++) {
        if (config->pool.devices[i].kind != BB_DEVICE_SIM)
            return bb_invalid(error, "a plan is for modelled devices, such as --devices sim:a100*2; 'bbpool calibrate' "
                                     "makes a profile of a real one");
        if (!bb_model_load(&scenario->pool.models[i], config->pool.devices[i].profile, error))
            return false;
    }
    return true;
}

void bb_scenario_free(struct bb_scenario *scenario)
{
    for (int i = 0; scenario->shapes && i < scenario->shape_count; i++)
        bb_shape_free(&scenario->shapes[i]);
    free(scenario->shapes);
    scenario->shapes = NULL;
}

double bb_scenario_rate(const struct bb_scenario *scenario, enum bb_flow flow)
{
    double per_ns = 0;
    for (int cell = 0; cell < scenario->cells; cell++) {
        const struct bb_shape *shape = bb_scenario_shape(scenario, cell);
        for (const struct bb_kind *kind = shape->kinds; kind; kind = kind->next)
            per_ns += kind->flow == flow ? bb_shape_rate(shape, kind, scenario->bursty) : 0;
    }
    return per_ns;
}

void bb_scenario_span(const struct bb_scenario *scenario, int64_t *from_ns, int64_t *until_ns)
{
    double per_ns = 0;
    int64_t round_ns = 1, deadline_ns = 0;
    for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++) {
        per_ns += bb_scenario_rate(scenario, flow);
        for (int cell = 0; cell < scenario->cells; cell++) {
            const struct bb_shape *shape = bb_scenario_shape(scenario, cell);
            round_ns = bb_max64(round_ns, shape->slot_ns);
            deadline_ns =
                bb_max64(deadline_ns, shape->usual[flow] ? bb_kind_deadline_ns(shape, shape->usual[flow]) : 0);
        }
    }
    int64_t rounds =
        bb_max64((int64_t)ceil((double)scenario->slots / per_ns / (double)round_ns - 1e-6), BB_LEAST_ROUNDS);
    /* So that a backlog that grows by 1 % of the time shows. */
    rounds = bb_max64(rounds, 100 * deadline_ns / round_ns);
    *from_ns = BB_WARM_UP_ROUNDS * round_ns;
    *until_ns = *from_ns + rounds * round_ns;
}

struct bb_traffic bb_traffic_start(const struct bb_scenario *scenario, int cell, int side)
{
    enum bb_direction direction = bb_scenario_shape(scenario, cell)->cells[side].direction;
    uint64_t seed = ((uint64_t)direction << 32 | scenario->seed) * BB_MAX_CELLS + (uint64_t)cell;
    struct bb_traffic traffic = {.shape = bb_scenario_shape(scenario, cell),
                                 .side = side,
                                 .random = {bb_random_next(&(struct bb_random){seed})},
                                 .bursty = scenario->bursty};
    traffic.on = !traffic.bursty || bb_random_below(&traffic.random, 2);
    return traffic;
}

const struct bb_kind *bb_traffic_next(struct bb_traffic *traffic)
{
    int64_t number = traffic->number++;
    const struct bb_kind *kind = bb_shape_kind(traffic->shape, traffic->side, number, true);
    if (!kind || !kind->plan.user_count)
        return kind;
    traffic->on ^= traffic->bursty && bb_random_below(&traffic->random, BB_BURST_SLOTS) == 0;
    return traffic->on ? kind : bb_shape_kind(traffic->shape, traffic->side, number, false);
}
