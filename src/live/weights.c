#include "live/weights.h"

#include "live/state.h"

/* Counts a slot for which it is too late to ask. */
static bool has_missed_window(const struct bb_cell_config *config, struct bb_tx_stats *stats, int64_t start_ns,
                              int64_t now_ns)
{
    bool missed = now_ns > start_ns - bb_scaled_ns(config, config->fronthaul.wire.t1a_cp_ul.min_us);
    bb_counter_add(&stats->unsent[BB_UNSENT_LATE], missed);
    return missed;
}

void bb_live_begin_weights(struct bb_live_cell *cell, const struct bb_slot_request *request, int64_t start_ns,
                           int64_t now_ns)
{
    struct bb_live *live = cell->live;
    if (has_missed_window(cell->config, &cell->tx[BB_UPLINK], start_ns, now_ns))
        return;
    struct bb_slot *slot = bb_engine_reserve(live->engine, cell->weights);
    if (!slot) {
        bb_counter_add(&cell->tx[BB_UPLINK].unsent[BB_UNSENT_NO_BUFFER], 1);
        return;
    }
    bb_engine_begin_request(live->engine, slot, request, NULL);
    bb_engine_arrived(live->engine, slot, BB_ALL_SYMBOLS,
                      start_ns - bb_scaled_ns(cell->config, cell->config->weights_lead_us), 0);
    live->port_at[cell->weights]->downlink_slots++;
    live->step_due = true;
}

void bb_live_send_weights(struct bb_live *live, const struct bb_slot_result *result)
{
    struct bb_live_port *owner = live->port_at[result->cell];
    const struct bb_cell_config *config = bb_engine_cell_config(live->engine, result->cell);
    struct bb_tx_stats *stats = &owner->cell->tx[BB_UPLINK];
    const struct bb_radio_slot slot = {BB_UPLINK,
                                       result->number,
                                       result->deadline_ns +
                                           bb_scaled_ns(config, config->fronthaul.wire.t1a_cp_ul.max_us),
                                       .lent = result->lent,
                                       .host = result->host,
                                       .lacks_weights = result->outcome == BB_GIVEN_UP,
                                       .table = bb_live_beam_table(owner)};
    if (!has_missed_window(config, stats, slot.start_ns, bb_now_ns())) {
        bb_counter_add(&stats->without_weights, slot.lacks_weights);
        owner->port->ops->submit(owner->port, &slot);
    }
    owner->downlink_slots--;
}
