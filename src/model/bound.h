/* What no scheduler could beat on a scenario's pool. Modelled. Pure. */
#ifndef BB_MODEL_BOUND_H
#define BB_MODEL_BOUND_H

#include "model/scenario.h"

struct bb_bound {
    int cells;
    const char *limit; /* a resource's name, "adapter", "critical_path", or one of bb_host_cells */
    double path_us;    /* the least latency of the cell that needs the longest */
    double flow_path_us[BB_FLOWS];
};

/* Takes each resource alone, as one fluid server for the whole pool, on the scenario's own slots. It knows no copies
 * between devices, no waiting for predecessors and no jitter, and it drops exactly the work that cannot be done.
 * False only if out of memory. */
bool bb_bound_of(const struct bb_scenario *scenario, struct bb_bound *bound, struct bb_error *error);

/* Those of enum bb_sim_resource, and then each direction of the adapter. */
enum { BB_BOUND_RESOURCES = BB_SIM_RESOURCES + 2 };

const char *bb_bound_resource_name(int resource);

/* For each shape: the least fraction of the whole pool's resource that one such cell needs. */
void bb_bound_shares(const struct bb_scenario *scenario, int resource, double *shares);

#endif
