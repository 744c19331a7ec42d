/* Runs a scenario through the real instruction unit and scheduler, on sim devices. Every figure is modelled. */
#ifndef BB_MODEL_SIMULATE_H
#define BB_MODEL_SIMULATE_H

#include <stdatomic.h>

#include "model/failures.h"
#include "model/scenario.h"
#include "model/tally.h"
#include "model/timeline.h"
#include "sched/sched.h"

/* A pool holds its cells if the copies of each shape together keep all but BB_MOST_MISSES of each flow's deadlines. */
struct bb_verdict {
    bool holds;
    int shape; /* that misses most, if it does not */
    enum bb_flow flow;
};

struct bb_simulation {
    struct bb_verdict verdict;
    struct bb_tally all, flows[BB_FLOWS];
    struct {
        int64_t slots, missed;
        struct bb_tally granted; /* without the slots that only sound */
    } cells[BB_MAX_CELLS];
    double use[BB_MAX_DEVICES][BB_SIM_RESOURCES], engine_use; /* the fraction of the time that each was busy */
    struct bb_pass_counts sic;
    struct bb_sched_counts counts[BB_MAX_DEVICES];
};

/* As bb_tally_add and bb_tally_close, for all the tallies that a slot belongs in. */
bool bb_simulation_count(struct bb_simulation *result, int cell, enum bb_flow flow, const struct bb_group *group,
                         int64_t now_ns);
void bb_simulation_close(struct bb_simulation *result);

/* `timeline` gets the first slots that count, and may be NULL. False only if out of memory. */
bool bb_simulate(const struct bb_scenario *scenario, struct bb_simulation *result, struct bb_timeline *timeline,
                 struct bb_error *error);

/* For the verdict and the use alone. It ends, and does not hold, once it has missed too much or `*too_many` is no more
 * than its cells. Several threads may run one each. False if out of memory. */
bool bb_simulate_until_failure(const struct bb_scenario *scenario, struct bb_simulation *result,
                               const atomic_int *too_many);

#endif
