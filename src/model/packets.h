/* What a scenario's fronthaul asks of the host, and how many cells its network and cores allow. Modelled. Pure. */
#ifndef BB_MODEL_PACKETS_H
#define BB_MODEL_PACKETS_H

#include "model/scenario.h"

/* In the busiest slot. */
struct bb_packet_load {
    double gbps[BB_DIRECTIONS];
    double cores;
    double threads[BB_DIRECTIONS]; /* the cores of those that receive, and of those that send */
};

struct bb_packet_load bb_packet_load_of(const struct bb_scenario *scenario, int cells);

/* The most cells that the host has room for, whatever its devices. `*limit` is "nic", "cores" or "cell_limit". */
int bb_host_cells(const struct bb_scenario *scenario, const char **limit);

#endif
