#include "live/grants.h"

#include "live/state.h"
#include "live/weights.h"
#include "nr/pucch_format.h"

/* After so many slots of silence, a PRB is asked for that nobody needs. Its packets show that the radio is there, and
 * keep a clock going that follows them. */
enum { QUIET_SLOTS = 8 };

bool bb_live_asks_by_grants(const struct bb_live_cell *cell)
{
    return cell->port->uplink_notice_ns &&
           (cell->config->cell.array || cell->config->fronthaul.wire.uplink_prbs == BB_UPLINK_PRBS_GRANTED);
}

static void add_extent(struct bb_prb_set *set, struct bb_extent extent)
{
    bb_prb_set_add(set, extent.symbols, extent.prb_start, extent.prbs);
}

static void add_pdu(struct bb_prb_set *set, const struct bb_pdu *pdu)
{
    struct bb_extent segments[BB_MAX_SEGMENTS];
    if (pdu->channel == BB_PUSCH)
        for (int i = bb_grant_segments(&pdu->grant, segments) - 1; i >= 0; i--)
            add_extent(set, segments[i]);
    else if (pdu->channel == BB_PUCCH)
        for (int hop = 0; hop < bb_pucch_hops(&pdu->pucch); hop++)
            add_extent(set, bb_pucch_hop_extent(&pdu->pucch, hop));
    else if (pdu->channel != BB_PRACH)
        add_extent(set, bb_pdu_extent(pdu));
}

/* The least that opens a slot. It takes two packets to start a stream, also with one antenna. */
static void add_probe(struct bb_prb_set *set, const struct bb_cell *cell, int64_t number)
{
    bb_prb_set_add(set, bb_cell_symbols(cell, number) & bb_symbols_in(BB_SYMBOLS - 2, BB_SYMBOLS), 0, 1);
}

static void add_request(struct bb_prb_set *set, const struct bb_cell *cell, const struct bb_slot_request *request)
{
    for (int i = 0; i < request->count; i++)
        if (request->pdus[i].channel != BB_SRS || bb_cell_takes_srs(cell))
            add_pdu(set, &request->pdus[i]);
}

struct bb_prb_set bb_live_srs_needs(const struct bb_slot_request *request)
{
    struct bb_prb_set needs = {0};
    if (request->counts[BB_SRS])
        BB_EACH_PDU (pdu, request, BB_SRS)
            add_pdu(&needs, pdu);
    return needs;
}

struct bb_prb_set bb_live_needs(const struct bb_live_cell *cell, const struct bb_slot_request *request)
{
    struct bb_prb_set needs = {0};
    add_request(&needs, &cell->config->cell, request);
    if (bb_live_asks_by_grants(cell) && bb_prb_set_is_empty(&needs))
        add_probe(&needs, &cell->config->cell, request->number);
    return needs;
}

static void find_occasions(const struct bb_live_cell *cell, struct bb_prach_list *list)
{
    const struct bb_cell_config *config = cell->config;
    if (config->cell.has_mac)
        bb_request_queue_prach(cell->requests, list);
    else if (config->control.has_prach)
        list->count = bb_prach_occasions(&config->cell, &config->control.prach, list->number, list->occasions);
}

void bb_live_ask_for_prach(struct bb_live_cell *cell, int64_t number, int64_t start_ns)
{
    struct bb_prach_list list = {.number = number};
    find_occasions(cell, &list);
    if (list.count)
        cell->port->ops->submit(cell->port,
                                &(struct bb_radio_slot){BB_UPLINK, number, start_ns, .prach = &list,
                                                        .table = bb_live_beam_table(cell->live->port_at[cell->place])});
}

/* Each slot of an occasion has to be run. */
static bool has_prach(struct bb_live_cell *cell, int64_t number)
{
    struct bb_prach_list list = {.number = number};
    find_occasions(cell, &list);
    for (int i = 0; i < list.count; i++)
        cell->asked.prach_end =
            bb_max64(cell->asked.prach_end, number + bb_prach_slots(&cell->config->cell, &list.occasions[i], number));
    return number < cell->asked.prach_end;
}

static bool needs_probe(struct bb_live_cell *cell, int64_t number)
{
    bool can_open = bb_cell_symbols(&cell->config->cell, number) == BB_ALL_SYMBOLS ||
                    bb_cell_config_has_work_in(cell->config, number);
    return has_prach(cell, number) || (can_open && number - cell->asked.last > QUIET_SLOTS);
}

static void ask_for_srs(const struct bb_live_cell *cell, const struct bb_slot_request *request,
                        struct bb_radio_slot slot)
{
    struct bb_prb_set prbs = request ? bb_live_srs_needs(request) : (struct bb_prb_set){0};
    slot.prbs = &prbs;
    if (request && cell->requests)
        bb_request_queue_keep_srs(cell->requests, request);
    cell->srs_port->ops->submit(cell->srs_port, &slot);
}

/* `request` is NULL if there is none. */
static void ask_for(struct bb_live_cell *cell, const struct bb_slot_request *request, struct bb_radio_slot slot,
                    int64_t now_ns)
{
    const struct bb_cell *own = &cell->config->cell;
    struct bb_prb_set prbs = {0};
    if (request)
        add_request(&prbs, own, request);
    bool granted = !bb_prb_set_is_empty(&prbs), probes = needs_probe(cell, slot.number);
    if (probes && !granted)
        add_probe(&prbs, own, slot.number);
    if (probes || granted)
        cell->asked.last = slot.number;
    if (cell->srs_port)
        ask_for_srs(cell, request, slot);
    slot.prbs = &prbs;
    if (granted && own->array)
        bb_live_begin_weights(cell, request, slot.start_ns, now_ns);
    else
        cell->port->ops->submit(cell->port, &slot);
}

/* A MAC that has not spoken may mean an empty slot, or be slow. Until it has been in time for a while, the whole
 * carrier is asked for. With category B that would not help, since the weights follow from the grants. */
static void ask_for_macs(struct bb_live_cell *cell, struct bb_radio_slot slot, int64_t now_ns)
{
    bool told = bb_request_queue_ask(cell->requests, slot.number);
    if (!told && !cell->config->cell.array && !bb_request_queue_is_punctual(cell->requests)) {
        has_prach(cell, slot.number);
        cell->asked.last = slot.number;
        cell->port->ops->submit(cell->port, &slot);
        return;
    }
    struct bb_tti_request *tti = told ? bb_request_queue_borrow(cell->requests, slot.number) : NULL;
    ask_for(cell, tti ? &tti->request : NULL, slot, now_ns);
    if (tti)
        bb_tti_give_back(tti);
}

int64_t bb_live_ask(struct bb_live_cell *cell, int64_t number, int64_t start_ns, int64_t now_ns)
{
    const struct bb_cell_config *config = cell->config;
    const struct bb_radio_slot slot = {BB_UPLINK, number, .start_ns = start_ns};
    if (!bb_live_asks_by_grants(cell)) {
        if (bb_cell_config_has_work_in(config, number))
            cell->port->ops->submit(cell->port, &slot);
        return 0;
    }
    if (!bb_cell_symbols(&config->cell, number))
        return 0;
    int64_t last_ns = start_ns - bb_scaled_ns(config, config->fronthaul.wire.t1a_cp_ul.max_us) -
                      cell->port->ops->clock(cell->port)->slot_ns;
    if (!config->cell.array && now_ns < last_ns && !bb_request_queue_has_uplink(cell->requests, number))
        return last_ns;
    if (number <= cell->asked.last) /* the clock has been set back */
        cell->asked = (struct bb_asked){0};
    if (config->cell.has_mac)
        ask_for_macs(cell, slot, now_ns);
    else
        ask_for(cell, bb_engine_cell_request(cell->live->engine, cell->place, number, BB_ALL_CHANNELS), slot, now_ns);
    return 0;
}
