/* Whether a live engine is likely to meet its deadlines, by the scheduler's own predictions. */
#include "base/clock.h"
#include "engine/live_state.h"

/* Beyond this, queues grow long. */
static const double MOST_USE = 0.9;

struct prospects {
    const struct bb_live *live;
    struct bb_prospect cells[BB_MAX_CELLS];
};

static void predict(struct bb_engine *engine, void *context)
{
    struct prospects *prospects = context;
    for (int i = 0; i < prospects->live->cell_count; i++)
        prospects->cells[i] = bb_engine_prospect(engine, prospects->live->cells[i]->place);
}

static double slots_per_second(const struct bb_cell_config *config)
{
    int period = 2 * bb_cell_slots_per_frame(&config->cell), uplink = 0;
    for (int slot = 0; slot < period; slot++)
        uplink += bb_cell_uplink_symbols(&config->cell, slot) == BB_ALL_SYMBOLS;
    return uplink / (0.02 * config->fronthaul.time_scale);
}

void bb_live_forecast(struct bb_live *live, json_t *outcome)
{
    static const char *const resources[BB_RESOURCES] = {"links from the host", "links to the host", "peer links",
                                                        "units", "launching threads"};
    struct prospects prospects = {.live = live};
    double use[BB_RESOURCES] = {0}, slots = 0;
    bb_live_call_locked(live, predict, &prospects);
    for (int i = 0; i < live->cell_count; i++) {
        const struct bb_cell_config *config = live->cells[i]->config;
        const struct bb_prospect *prospect = &prospects.cells[i];
        double deadline_us = config->deadline_us * config->fronthaul.time_scale;
        if (config->user_count == 0 || isinf(prospect->latency_ns))
            continue;
        if (prospect->latency_ns / BB_US > deadline_us)
            bb_outcome_add(
                outcome, "warnings",
                json_sprintf("cell %s is unlikely to meet its deadline of %.0f us: a slot is predicted to take "
                             "%.0f us with the pool to itself; raise deadline_us, or use a faster device",
                             config->name, deadline_us, prospect->latency_ns / BB_US));
        slots += slots_per_second(config);
        for (int resource = 0; resource < BB_RESOURCES; resource++)
            use[resource] += slots_per_second(config) * prospect->load_ns[resource] / BB_SECOND;
    }
    int busiest = 0;
    for (int resource = 1; resource < BB_RESOURCES; resource++)
        busiest = use[resource] > use[busiest] ? resource : busiest;
    if (use[busiest] > MOST_USE)
        bb_outcome_add(
            outcome, "warnings",
            json_sprintf("the pool is unlikely to meet the deadlines: %.0f slots a second are predicted to take "
                         "%.0f %% of its %s; add a device, or use fewer cells",
                         slots, 100 * use[busiest], resources[busiest]));
}
