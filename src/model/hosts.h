/* Shares cells out among hosts that are alike. Every figure is modelled. One thread. */
#ifndef BB_MODEL_HOSTS_H
#define BB_MODEL_HOSTS_H

#include <jansson.h>

#include "model/bound.h"

/* The fraction of each of a host's resources that a cell needs: those of its pool, and then these. */
enum { BB_COST_NIC_IN = BB_BOUND_RESOURCES, BB_COST_NIC_OUT, BB_COST_CORES, BB_COSTS };

struct bb_cell_cost {
    double of[BB_COSTS];
};

/* Gives each cell one of `count` hosts, so that the busiest resource of the busiest host is about as free as it can be.
 * There are no more hosts than cells, and each gets one. */
void bb_hosts_balance(const struct bb_cell_cost *costs, int cells, int count, int *host_of);

/* Does that for the configuration's cells, with the scenario's pool as each host, and then runs each host's cells
 * through the scheduler. NULL on error. */
json_t *bb_hosts_report(const struct bb_config *config, const struct bb_scenario *scenario, bool slow_motion, int hosts,
                        struct bb_error *error);

#endif
