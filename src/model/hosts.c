#include "model/hosts.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "model/packets.h"
#include "model/simulate.h"

struct host {
    struct bb_cell_cost load;
    int cells;
};

static const struct bb_cell_cost NOTHING;

/* Of a host that gains one cell and loses another. A high power is much like the maximum, but also sees what helps a
 * host that is not the busiest. */
static double strain(const struct host *host, const struct bb_cell_cost *gained, const struct bb_cell_cost *lost)
{
    double sum = 0;
    for (int i = 0; i < BB_COSTS; i++) {
        double load = host->load.of[i] + gained->of[i] - lost->of[i], fourth = load * load * load * load;
        sum += fourth * fourth;
    }
    return sum;
}

static void add(struct host *host, const struct bb_cell_cost *cost, int sign)
{
    for (int i = 0; i < BB_COSTS; i++)
        host->load.of[i] += sign * cost->of[i];
    host->cells += sign;
}

static int busiest(const struct bb_cell_cost *cost)
{
    int most = 0;
    for (int i = 1; i < BB_COSTS; i++)
        most = cost->of[i] > cost->of[most] ? i : most;
    return most;
}

static void place_largest_first(const struct bb_cell_cost *costs, int cells, struct host *hosts, int count,
                                int *host_of)
{
    for (int cell = 0; cell < cells; cell++)
        host_of[cell] = -1;
    for (int placed = 0; placed < cells; placed++) {
        int cell = -1, best = placed < count ? placed : 0;
        for (int i = 0; i < cells; i++)
            if (host_of[i] < 0 && (cell < 0 || costs[i].of[busiest(&costs[i])] > costs[cell].of[busiest(&costs[cell])]))
                cell = i;
        double least = INFINITY;
        for (int i = 0; placed >= count && i < count; i++) {
            double more = strain(&hosts[i], &costs[cell], &NOTHING) - strain(&hosts[i], &NOTHING, &NOTHING);
            best = more < least ? i : best;
            least = fmin(least, more);
        }
        add(&hosts[host_of[cell] = best], &costs[cell], 1);
    }
}

/* Whether it pays for the first host to give the second one cell for another. */
static bool pays(const struct host *from, const struct host *to, const struct bb_cell_cost *given,
                 const struct bb_cell_cost *taken)
{
    return from != to && strain(from, taken, given) + strain(to, given, taken) <
                             (strain(from, &NOTHING, &NOTHING) + strain(to, &NOTHING, &NOTHING)) * (1 - 1e-6);
}

static void move(const struct bb_cell_cost *cost, struct host *hosts, int *host, int to)
{
    add(&hosts[*host], cost, -1);
    add(&hosts[ *host = to], cost, 1);
}

void bb_hosts_balance(const struct bb_cell_cost *costs, int cells, int count, int *host_of)
{
    enum { MOST_ROUNDS = 100 };
    struct host hosts[BB_MAX_CELLS] = {0};
    place_largest_first(costs, cells, hosts, count, host_of);
    for (int round = 0, changes = 1; changes && round < MOST_ROUNDS; round++) {
        changes = 0;
        for (int cell = 0; cell < cells; cell++) {
            for (int to = 0; to < count; to++)
                if (hosts[host_of[cell]].cells > 1 && pays(&hosts[host_of[cell]], &hosts[to], &costs[cell], &NOTHING)) {
                    move(&costs[cell], hosts, &host_of[cell], to);
                    changes++;
                }
            for (int other = 0, from; other < cell; other++)
                if (pays(&hosts[from = host_of[cell]], &hosts[host_of[other]], &costs[cell], &costs[other])) {
                    move(&costs[cell], hosts, &host_of[cell], host_of[other]);
                    move(&costs[other], hosts, &host_of[other], from);
                    changes++;
                }
        }
    }
}

static void find_costs(const struct bb_scenario *scenario, struct bb_cell_cost *costs)
{
    double shares[BB_MAX_CELLS];
    for (int resource = 0; resource < BB_BOUND_RESOURCES; resource++) {
        bb_bound_shares(scenario, resource, shares);
        for (int i = 0; i < scenario->shape_count; i++)
            costs[i].of[resource] = shares[i];
    }
    for (int i = 0; i < scenario->shape_count; i++) {
        struct bb_scenario one = {.shapes = &scenario->shapes[i], .shape_count = 1};
        struct bb_packet_load packets = bb_packet_load_of(&one, 1);
        costs[i].of[BB_COST_NIC_IN] = scenario->nic_gbps > 0 ? packets.gbps[BB_UPLINK] / scenario->nic_gbps : 0;
        costs[i].of[BB_COST_NIC_OUT] = scenario->nic_gbps > 0 ? packets.gbps[BB_DOWNLINK] / scenario->nic_gbps : 0;
        costs[i].of[BB_COST_CORES] = scenario->packet_cores > 0 ? packets.cores / scenario->packet_cores : 0;
    }
}

struct sharing {
    const struct bb_config *config;
    const struct bb_scenario *scenario;
    bool slow_motion;
    struct bb_cell_cost costs[BB_MAX_CELLS];
    int host_of[BB_MAX_CELLS];
    struct bb_simulation run;
    struct bb_cell_config cells[]; /* of one host */
};

static bool simulate_cells(struct sharing *sharing, int count, struct bb_error *error)
{
    struct bb_config config = *sharing->config;
    struct bb_scenario own, scenario = *sharing->scenario;
    config.cells = sharing->cells;
    config.cell_count = count;
    bool done = bb_scenario_init(&own, &config, sharing->slow_motion, error);
    scenario.shapes = own.shapes;
    scenario.shape_count = scenario.cells = count;
    done = done && bb_simulate(&scenario, &sharing->run, NULL, error);
    bb_scenario_free(&own);
    return done;
}

static json_t *describe_host(struct sharing *sharing, int index, struct bb_error *error)
{
    struct host host = {0};
    json_t *names = json_array();
    for (int i = 0; i < sharing->config->cell_count; i++) {
        if (sharing->host_of[i] != index)
            continue;
        sharing->cells[host.cells] = sharing->config->cells[i];
        json_array_append_new(names, json_string(sharing->config->cells[i].name));
        add(&host, &sharing->costs[i], 1);
    }
    if (!simulate_cells(sharing, host.cells, error)) {
        json_decref(names);
        return NULL;
    }
    int most = busiest(&host.load);
    const char *resource = most < BB_BOUND_RESOURCES ? bb_bound_resource_name(most)
                           : most < BB_COST_CORES    ? "nic"
                                                     : "cores";
    bool holds = sharing->run.verdict.holds;
    for (int i = BB_BOUND_RESOURCES; i < BB_COSTS; i++)
        holds &= host.load.of[i] <= 1;
    return json_pack("{so sf ss sb}", "cells", names, "load", host.load.of[most], "resource", resource, "holds", holds);
}

json_t *bb_hosts_report(const struct bb_config *config, const struct bb_scenario *scenario, bool slow_motion, int hosts,
                        struct bb_error *error)
{
    if (hosts > config->cell_count) {
        bb_error_set(error, BB_INVALID, "--hosts: %d hosts cannot share %d cell%s, since a cell runs on one", hosts,
                     config->cell_count, bb_plural(config->cell_count));
        return NULL;
    }
    struct sharing *sharing =
        bb_memory_zeros(sizeof *sharing + (size_t)config->cell_count * sizeof *config->cells, error);
    if (!sharing)
        return NULL;
    sharing->config = config;
    sharing->scenario = scenario;
    sharing->slow_motion = slow_motion;
    find_costs(scenario, sharing->costs);
    bb_hosts_balance(sharing->costs, config->cell_count, hosts, sharing->host_of);
    json_t *list = json_array(), *host = NULL;
    bool holds = true;
    for (int i = 0; i < hosts && (host = describe_host(sharing, i, error)); i++) {
        holds &= json_is_true(json_object_get(host, "holds"));
        json_array_append_new(list, host);
    }
    free(sharing);
    json_t *report = host ? json_pack("{sb sb sO}", "modelled", true, "holds", holds, "hosts", list) : NULL;
    json_decref(list);
    return report;
}
