/* Runs a scenario through the real instruction unit and scheduler, on sim devices. Every figure is modelled. */
#ifndef BB_MODEL_SIMULATE_H
#define BB_MODEL_SIMULATE_H

#include "model/scenario.h"
#include "model/tally.h"
#include "model/timeline.h"
#include "sched/sched.h"

struct bb_simulation {
    struct bb_tally all, flows[BB_FLOWS];
    struct {
        int64_t slots, missed;
    } cells[BB_MAX_CELLS];
    double use[BB_MAX_DEVICES][BB_SIM_RESOURCES], engine_use; /* the fraction of the time that each was busy */
    struct bb_sched_counts counts[BB_MAX_DEVICES];
};

/* `timeline` gets the first slots that count, and may be NULL. False only if out of memory. */
bool bb_simulate(const struct bb_scenario *scenario, struct bb_simulation *result, struct bb_timeline *timeline,
                 struct bb_error *error);

/* The most cells, up to `most`, that keep all but BB_MOST_MISSES of each flow's deadlines; -1 if out of memory. */
int bb_cells_held(const struct bb_scenario *scenario, int most, struct bb_error *error);

#endif
