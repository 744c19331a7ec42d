#include "live/uplink.h"

#include "live/grants.h"
#include "live/state.h"

static bool is_stopped(const struct bb_live_cell *cell)
{
    return cell->live->closing || atomic_load(&cell->stopped);
}

/* With category B, the SRS have a slot of their own. */
static bool has_work(const struct bb_live_cell *cell, const struct bb_tti_request *tti)
{
    return tti && tti->request.count > (cell->config->cell.array ? tti->request.counts[BB_SRS] : 0);
}

static enum bb_slot_answer lend(void *context, int64_t number, struct bb_slot_buffer *lent)
{
    struct bb_live_cell *cell = context;
    struct bb_engine *engine = cell->live->engine;
    if (is_stopped(cell))
        return BB_SLOT_STOPPED;
    if (cell->port->lockstep && !bb_engine_can_reserve(engine, cell->place))
        return BB_SLOT_NO_BUFFER;
    struct bb_tti_request *tti = bb_request_queue_take(cell->requests, BB_UPLINK, number);
    bool has_mac = cell->config->cell.has_mac;
    bool wanted = has_mac ? has_work(cell, tti) || bb_prach_is_carried(&cell->prach, number)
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
    cell->needs = bb_live_needs(cell, request);
    bb_prach_list_of(request, &cell->occasions);
    bb_engine_begin_request(engine, slot, request, tti);
    lent->token = slot;
    lent->needs = &cell->needs;
    lent->asked = bb_live_asks_by_grants(cell);
    lent->prach = &cell->occasions;
    lent->rows = bb_slot_samples(slot);
    return BB_SLOT_OPENED;
}

static enum bb_slot_answer lend_for_srs(void *context, int64_t number, struct bb_slot_buffer *lent)
{
    struct bb_live_cell *cell = context;
    struct bb_engine *engine = cell->live->engine;
    if (is_stopped(cell))
        return BB_SLOT_STOPPED;
    const struct bb_slot_request *request = cell->config->cell.has_mac
                                                ? bb_request_queue_srs(cell->requests, number)
                                                : bb_engine_cell_request(engine, cell->srs, number, 1u << BB_SRS);
    if (!request || !request->counts[BB_SRS])
        return BB_SLOT_UNWANTED;
    struct bb_slot *slot = bb_engine_reserve(engine, cell->srs);
    if (!slot)
        return BB_SLOT_NO_BUFFER;
    cell->needs = bb_live_srs_needs(request);
    bb_engine_begin_request(engine, slot, request, NULL);
    *lent = (struct bb_slot_buffer){slot, bb_slot_samples(slot), &cell->needs, .asked = true};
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

struct bb_slot_sink bb_srs_sink(struct bb_live_cell *cell)
{
    return (struct bb_slot_sink){cell, lend_for_srs, symbols_ready};
}

void bb_live_pass_srs(const struct bb_live *live, const struct bb_slot_result *result)
{
    for (int i = 0; i < live->cell_count; i++)
        if (live->cells[i]->srs == result->cell)
            bb_request_queue_pass_srs(live->cells[i]->requests, result);
}

void bb_live_flush_ports(const struct bb_live_cell *cell)
{
    cell->port->ops->flush(cell->port);
    if (cell->srs_port)
        cell->srs_port->ops->flush(cell->srs_port);
}
