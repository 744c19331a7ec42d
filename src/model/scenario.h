/* A deployment to model: its cells, their load, and the pool. Plain data and pure functions. */
#ifndef BB_MODEL_SCENARIO_H
#define BB_MODEL_SCENARIO_H

#include "base/random.h"
#include "device/sim/sim.h"
#include "model/shape.h"

enum {
    BB_WARM_UP_ROUNDS = 100, /* slots on the air that are run first, and not counted */
    BB_LEAST_ROUNDS = 400,
    BB_BURST_SLOTS = 20, /* the mean length of a burst, and of the pause after it */
};

#define BB_MOST_MISSES 0.001 /* of the slots of each shape and flow, for a pool to hold its cells */

/* Cell i has shape i % shape_count. All cells begin their frames together. */
struct bb_scenario {
    struct bb_sim_setup pool;
    struct bb_tuning tuning;
    struct bb_shape *shapes;
    int shape_count, cells;
    bool bursty;                   /* each cell has grants only in bursts, half of the time */
    double nic_gbps, packet_cores; /* that the host has for the fronthaul, or 0 for enough */
    struct bb_packets_config packets;
    double block_errors; /* the share of uplink blocks that fail in the first pass */
    uint64_t seed;
    int64_t slots; /* to count, of all cells together */
};

/* Takes the configuration's cells once, its tuning, and the models of its devices. With `slow_motion`, time_scale
 * applies. `config` must outlive it; bb_scenario_free is to be called either way. */
bool bb_scenario_init(struct bb_scenario *scenario, const struct bb_config *config, bool slow_motion,
                      struct bb_error *error);
void bb_scenario_free(struct bb_scenario *scenario);

static inline const struct bb_shape *bb_scenario_shape(const struct bb_scenario *scenario, int cell)
{
    return &scenario->shapes[cell % scenario->shape_count];
}

/* The slots of a flow in a nanosecond, on average, of all cells together. */
double bb_scenario_rate(const struct bb_scenario *scenario, enum bb_flow flow);

/* Slots count if they begin from `*from_ns` on, and none begins at `*until_ns` or later. A downlink slot begins when
 * the work on it may. */
void bb_scenario_span(const struct bb_scenario *scenario, int64_t *from_ns, int64_t *until_ns);

/* Which of a cell's slots have grants in one direction. That does not depend on its other direction, on the other
 * cells, or on how many there are. */
struct bb_traffic {
    const struct bb_shape *shape;
    int side;
    struct bb_random random;
    int64_t number; /* of the next slot */
    bool bursty, on;
};

struct bb_traffic bb_traffic_start(const struct bb_scenario *scenario, int cell, int side);

/* NULL if that slot has no work. */
const struct bb_kind *bb_traffic_next(struct bb_traffic *traffic);

#endif
