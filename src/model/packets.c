#include "model/packets.h"

#include "config/traffic.h"

static void add_cell(struct bb_packet_load *load, const struct bb_shape *shape)
{
    const struct bb_cell *cell = &shape->config->cell;
    bool used[BB_DIRECTIONS] = {0};
    double pace = (double)bb_cell_slot_ns(cell) / (double)shape->slot_ns, cores = 0;
    for (const struct bb_kind *kind = shape->kinds; kind; kind = kind->next)
        used[bb_flow_direction(kind->flow)] = true;
    for (enum bb_direction side = 0; side < BB_DIRECTIONS; side++) {
        if (!used[side])
            continue;
        struct bb_packet_cores parts = bb_packet_cores_of(shape->config, side, shape->config->fronthaul.io);
        double own = pace * (parts.thread + parts.softirq);
        load->gbps[side] += pace * bb_wire_traffic_of(shape->config, side).gbps;
        load->threads[side] += pace * parts.thread;
        /* With TDD the directions take turns. */
        cores = cell->tdd_pattern[0] ? fmax(cores, own) : cores + own;
    }
    load->cores += cores;
}

struct bb_packet_load bb_packet_load_of(const struct bb_scenario *scenario, int cells)
{
    struct bb_packet_load load = {0};
    for (int cell = 0; cell < cells; cell++)
        add_cell(&load, bb_scenario_shape(scenario, cell));
    return load;
}

int bb_host_cells(const struct bb_scenario *scenario, const char **limit)
{
    struct bb_packet_load load = {0};
    for (int cell = 0; cell < BB_MAX_CELLS; cell++) {
        add_cell(&load, bb_scenario_shape(scenario, cell));
        bool full = scenario->nic_gbps > 0 && fmax(load.gbps[BB_UPLINK], load.gbps[BB_DOWNLINK]) > scenario->nic_gbps;
        if (full || (scenario->packet_cores > 0 && load.cores > scenario->packet_cores)) {
            *limit = full ? "nic" : "cores";
            return cell;
        }
    }
    *limit = "cell_limit";
    return BB_MAX_CELLS;
}
