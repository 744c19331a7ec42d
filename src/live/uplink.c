#include "live/uplink.h"

#include "live/state.h"

static struct bb_prb_set needs_of(const struct bb_slot_request *request)
{
    struct bb_prb_set needs = {0};
    for (int i = 0; i < request->count; i++) {
        struct bb_extent extent = bb_pdu_extent(&request->pdus[i]);
        if (request->pdus[i].channel != BB_PRACH) /* which has rows of its own */
            bb_prb_set_add(&needs, extent.symbols, extent.prb_start, extent.prbs);
    }
    return needs;
}

static enum bb_slot_answer lend(void *context, int64_t number, struct bb_slot_buffer *lent)
{
    struct bb_live_cell *cell = context;
    struct bb_engine *engine = cell->live->engine;
    if (cell->live->closing || atomic_load(&cell->stopped))
        return BB_SLOT_STOPPED;
    if (cell->port->lockstep && !bb_engine_can_reserve(engine, cell->place))
        return BB_SLOT_NO_BUFFER;
    struct bb_tti_request *tti = bb_request_queue_take(cell->requests, BB_UPLINK, number);
    bool has_mac = cell->config->cell.has_mac;
    bool wanted = has_mac ? (tti && tti->request.count) || bb_prach_is_carried(&cell->prach, number)
                          : bb_cell_config_has_work_in(cell->config, number);
    struct bb_slot *slot = wanted ? bb_engine_reserve(engine, cell->place) : NULL;
    if (!slot) {
        if (tti)
            bb_tti_finish(tti, NULL);
        return wanted ? BB_SLOT_NO_BUFFER : BB_SLOT_UNWANTED;
    }
    struct bb_slot_request *request =
        tti ? &tti->request : bb_engine_cell_request(engine, cell->place, number, has_mac ? 0 : BB_ALL_CHANNELS);
    bb_prach_carry_on(&cell->prach, &cell->config->cell, request);
    cell->needs = needs_of(request);
    bb_prach_list_of(request, &cell->occasions);
    bb_engine_begin_request(engine, slot, request, tti);
    lent->token = slot;
    lent->needs = &cell->needs;
    lent->prach = &cell->occasions;
    lent->rows = bb_slot_samples(slot);
    return BB_SLOT_OPENED;
}

static void symbols_ready(void *context, void *token, unsigned symbols, int64_t air_end_ns, int missing_samples)
{
    struct bb_live *live = ((const struct bb_live_cell *)context)->live;
    bb_engine_arrived(live->engine, token, symbols, air_end_ns, missing_samples);
    live->step_due = true;
}

struct bb_slot_sink bb_uplink_sink(struct bb_live_cell *cell)
{
    return (struct bb_slot_sink){cell, lend, symbols_ready};
}
