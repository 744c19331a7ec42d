#include "live/downlink.h"

#include <string.h>

#include "live/state.h"
#include "nr/pattern.h"

static void fill_slot(struct bb_live *live, const struct bb_live_cell *cell, const struct bb_cell_config *config,
                      struct bb_slot *slot, int64_t number, struct bb_tti_request *tti)
{
    const struct bb_slot_request *request =
        tti ? &tti->request
            : bb_engine_cell_request(live->engine, cell->downlink, number,
                                     config->cell.has_mac ? 1u << BB_SSB : BB_ALL_CHANNELS);
    bb_engine_begin_request(live->engine, slot, request, tti);
    int grant = 0;
    BB_EACH_PDU (pdu, request, BB_PDSCH) {
        size_t bytes;
        uint8_t *payload = bb_slot_payload(slot, grant, &bytes);
        if (tti)
            memcpy(payload, tti->bytes + tti->first_byte[grant], bytes);
        else
            bb_test_pattern(&config->cell, number, pdu->grant.rnti, payload, bytes);
        grant++;
    }
}

/* In a slot for which the MAC has asked nothing. The requests that it does make have the configuration's SSB in them.
 */
static bool owes_ssb(const struct bb_live_cell *cell, const struct bb_cell_config *config, int64_t number)
{
    return config->control.has_ssb && !(cell->requests && atomic_load(&cell->requests->mac_sends_ssb)) &&
           bb_control_due_in(&config->control, &config->cell, number).ssbs;
}

void bb_live_begin_downlink(struct bb_live *live, struct bb_live_cell *cell, const struct bb_cell_config *config,
                            int64_t number, int64_t release_ns, int64_t now_ns)
{
    struct bb_tti_request *tti = bb_request_queue_take(cell->requests, BB_DOWNLINK, number);
    if (config->cell.has_mac && !tti && !owes_ssb(cell, config, number))
        return;
    bool late = now_ns > release_ns + bb_scaled_ns(config, config->deadline_us);
    struct bb_slot *slot = late ? NULL : bb_engine_reserve(live->engine, cell->downlink);
    if (!slot) {
        bb_counter_add(&cell->tx[BB_DOWNLINK].unsent[late ? BB_UNSENT_LATE : BB_UNSENT_NO_BUFFER], 1);
        if (tti)
            bb_tti_finish(tti, NULL);
        return;
    }
    fill_slot(live, cell, config, slot, number, tti);
    bb_engine_arrived(live->engine, slot, BB_ALL_SYMBOLS, release_ns, 0);
    live->port_at[cell->downlink]->downlink_slots++;
    live->step_due = true;
}

void bb_live_send(struct bb_live *live, const struct bb_slot_result *result)
{
    struct bb_live_port *owner = live->port_at[result->cell];
    const struct bb_cell_config *config = bb_engine_cell_config(live->engine, result->cell);
    const struct bb_radio_slot slot = {BB_DOWNLINK,
                                       result->number,
                                       result->deadline_ns + bb_scaled_ns(config, config->downlink.deadline_us),
                                       result->host[BB_BUFFER_SAMPLES],
                                       .lent = result->lent,
                                       .host = config->cell.array ? result->host : NULL,
                                       .table = bb_live_beam_table(owner)};
    struct bb_counter *unsent = owner->cell->tx[BB_DOWNLINK].unsent;
    if (result->results->transmits)
        owner->port->ops->submit(owner->port, &slot);
    else if (result->outcome != BB_GIVEN_UP)
        bb_counter_add(&unsent[result->outcome == BB_LATE ? BB_UNSENT_LATE : BB_UNSENT_UNSOUNDED], 1);
    owner->downlink_slots--;
}
