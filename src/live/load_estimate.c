/* Whether a live engine is likely to meet its deadlines, by the scheduler's own predictions. */
#include "live/devices.h"
#include "live/state.h"

/* Beyond this, queues grow long. */
static const double MOST_USE = 0.9;

struct load_estimates {
    const struct bb_live *live;
    struct bb_load_estimate cells[BB_MAX_CELLS][BB_DIRECTIONS];
};

static int place_of(const struct bb_live_cell *cell, enum bb_direction direction)
{
    return direction == BB_UPLINK ? cell->place : cell->downlink;
}

static void predict(struct bb_engine *engine, void *context)
{
    struct load_estimates *load_estimates = context;
    for (int i = 0; i < load_estimates->live->cell_count; i++)
        for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
            if (place_of(load_estimates->live->cells[i], direction) != BB_NONE)
                load_estimates->cells[i][direction] =
                    bb_engine_load_estimate(engine, place_of(load_estimates->live->cells[i], direction));
}

static double slots_per_second(const struct bb_cell_config *config)
{
    int period = 2 * bb_cell_slots_per_frame(&config->cell), whole = 0;
    for (int slot = 0; slot < period; slot++)
        whole += bb_cell_symbols(&config->cell, slot) == BB_ALL_SYMBOLS;
    return whole / (0.02 * config->fronthaul.time_scale);
}

void bb_live_warn_of_overload(struct bb_live *live, json_t *outcome)
{
    static const char *const resources[BB_RESOURCES] = {"links from the host", "links to the host", "peer links",
                                                        "units", "launching threads"};
    struct load_estimates load_estimates = {.live = live};
    double use[BB_RESOURCES] = {0}, slots = 0;
    bb_live_call_locked(live, predict, &load_estimates);
    for (int i = 0; i < BB_DIRECTIONS * live->cell_count; i++) {
        enum bb_direction direction = (enum bb_direction)(i % BB_DIRECTIONS);
        int place = place_of(live->cells[i / BB_DIRECTIONS], direction);
        if (place == BB_NONE || live->cells[i / BB_DIRECTIONS]->port->lockstep)
            continue;
        const struct bb_cell_config *config = bb_engine_cell_config(live->engine, place);
        const struct bb_load_estimate *load_estimate = &load_estimates.cells[i / BB_DIRECTIONS][direction];
        double deadline_us = config->deadline_us * config->fronthaul.time_scale;
        if (config->user_count == 0 || isinf(load_estimate->latency_ns))
            continue;
        if (load_estimate->latency_ns / BB_US > deadline_us)
            bb_outcome_warn(outcome,
                            "cell %s is unlikely to meet its %sdeadline of %.0f us: a slot is predicted to take "
                            "%.0f us with the pool to itself; raise %s, or use a faster device",
                            config->name, direction == BB_UPLINK ? "" : "downlink ", deadline_us,
                            load_estimate->latency_ns / BB_US,
                            direction == BB_UPLINK ? "deadline_us" : "downlink.lead_us");
        slots += slots_per_second(config);
        for (int resource = 0; resource < BB_RESOURCES; resource++)
            use[resource] += slots_per_second(config) * load_estimate->load_ns[resource] / BB_SECOND;
    }
    int busiest = 0;
    for (int resource = 1; resource < BB_RESOURCES; resource++)
        busiest = use[resource] > use[busiest] ? resource : busiest;
    if (use[busiest] > MOST_USE)
        bb_outcome_warn(outcome,
                        "the pool is unlikely to meet the deadlines: %.0f slots a second are predicted to take "
                        "%.0f %% of its %s; add a device, or use fewer cells",
                        slots, 100 * use[busiest], resources[busiest]);
}
