#include "phy/srs/srs.h"

#include <string.h>

#include "phy/state.h"
#include "slot/streams.h"

/* A MAC's SRS is sent once, so neither its `period_slots` nor its `offset_slots` is read. Its user gets the next ports.
 */
static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    const struct bb_srs *srs = &pdu->srs;
    struct bb_sounding *sounding = &request->sounding;
    if (sounding->user_count >= BB_MAX_SCHEDULED || sounding->port_count + srs->ports > cell->srs_ports)
        return bb_refuse(fault, "srs.ports", "a slot holds the SRS of at most %d users, with %d ports together",
                         BB_MAX_SCHEDULED, cell->srs_ports);
    if (bb_sounding_find(sounding, srs->rnti) != BB_NO_SRS)
        return bb_refuse(fault, "rnti", "%d has two SRS in one slot", srs->rnti);
    BB_EACH_PDU (other, request, BB_PUSCH)
        if (other->grant.symbol_start + other->grant.symbols > srs->symbol_start)
            return bb_refuse(fault, "srs.symbol_start", "%d is before the end of the grant of RNTI %d",
                             srs->symbol_start, other->grant.rnti);
    struct bb_srs once = *srs;
    once.max_age_slots = once.period_slots = BB_SRS_LONGEST_PERIOD;
    once.offset_slots = (int)(request->number % BB_SRS_LONGEST_PERIOD);
    struct bb_srs_port before[BB_MAX_SRS_PORTS];
    memcpy(before, sounding->ports, sizeof before);
    if (!bb_sounding_add(sounding, cell, &once, fault)) {
        memcpy(sounding->ports, before, sizeof before);
        return false;
    }
    sounding->users[sounding->user_count - 1].max_age_slots = srs->max_age_slots;
    return true;
}

static struct bb_extent extent(const struct bb_pdu *pdu)
{
    const struct bb_srs *srs = &pdu->srs;
    return (struct bb_extent){bb_symbols_in(srs->symbol_start, srs->symbol_start + srs->symbols), srs->prb_start,
                              srs->prbs};
}

static void add_to_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                        const struct bb_pdu *pdu)
{
    (void)cell;
    const struct bb_sounding *sounding = &request->sounding;
    int first = sounding->first_port[bb_sounding_find(sounding, pdu->srs.rnti)];
    for (int i = 0; i < pdu->srs.ports; i++)
        plan->srs[plan->srs_count++] = sounding->ports[first + i];
}

void bb_srs_find_users_ports(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_sounding *sounding)
{
    memset(plan->banks, BB_NO_BANK, sizeof plan->banks);
    if (!bb_cell_makes_weights(cell))
        return;
    for (struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++) {
        if (user->grant.precoding.beams.count)
            continue;
        int found = bb_sounding_find(sounding, user->grant.rnti);
        if (found == BB_NO_SRS || sounding->users[found].ports < user->grant.dmrs.layers) {
            user->freshness = BB_SOUNDING_NONE;
            continue;
        }
        user->srs_port = sounding->first_port[found];
        memset(&plan->banks[user->srs_port], 0, (size_t)user->grant.dmrs.layers);
    }
    if (cell->direction == BB_DOWNLINK && cell->array)
        bb_plan_find_silent_users(plan);
    if (cell->direction == BB_DOWNLINK)
        memcpy(plan->calibration, sounding->calibration, (size_t)bb_cell_array(cell) * sizeof plan->calibration[0]);
}

/* A sounding with many holes would be worse than an older one. */
static void report(struct bb_results *results)
{
    const struct bb_cell *cell = results->cell;
    const struct bb_plan *plan = results->host[BB_BUFFER_PLAN];
    int row = cell->split == BB_SPLIT_8 ? cell->fft_size : cell->prbs * BB_SUBCARRIERS;
    unsigned symbols = cell->array ? plan->srs_symbols : bb_cell_uplink_symbols(cell, results->number);
    int samples = __builtin_popcount(symbols) * cell->antennas * row;
    if (results->common.outcome == BB_GIVEN_UP || results->common.missing_samples > samples / 16) {
        results->ports_lost = plan->srs_count;
        return;
    }
    bb_soundings_renew(&results->state->uplink->soundings, plan, results->number);
    results->ports_sounded = plan->srs_count;
}

const struct bb_channel bb_srs = {
    .name = "srs",
    .direction = BB_UPLINK,
    .descriptors = &bb_srs_descriptors,
    .background = true,
    .check = check,
    .extent = extent,
    .plan = add_to_plan,
    .work = bb_srs_work,
    .chain = bb_srs_chain,
    .report = report,
};
