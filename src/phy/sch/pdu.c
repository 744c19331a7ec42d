#include "phy/sch/sch.h"

bool bb_sch_check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    const struct bb_grant *grant = &pdu->grant;
    int most = cell->has_mac ? BB_MAX_SCHEDULED : BB_MAX_USERS;
    if (request->counts[pdu->channel] >= most)
        return bb_refuse(fault, "rnti", "a slot holds at most %d users", most);
    const struct bb_grant *others[BB_MAX_USERS];
    int count = 0;
    BB_EACH_PDU (other, request, pdu->channel)
        others[count++] = &other->grant;
    struct bb_load load = request->load;
    unsigned srs_symbols = cell->direction == BB_UPLINK ? bb_sounding_symbols(&request->sounding, request->number) : 0;
    if (!bb_grant_check(cell, grant, others, count, &load, fault) ||
        !bb_sounding_check_grant(srs_symbols, grant, fault))
        return false;
    if (bb_grant_symbols(grant) & ~bb_cell_symbols(cell, request->number))
        return bb_refuse(fault, "symbols", "%d to %d are not all of the %s in this slot", grant->symbol_start,
                         grant->symbol_start + grant->symbols - 1, bb_direction_name(cell->direction));
    if (request->reserved.box.symbols && !bb_sch_fits_round(&request->reserved, pdu, fault))
        return false;
    request->load = load;
    return true;
}

bool bb_sch_fits_round(const struct bb_reserved *reserved, const struct bb_pdu *pdu, struct bb_grant_fault *fault)
{
    return bb_re_map_check(reserved, &pdu->grant, fault);
}

struct bb_extent bb_sch_extent(const struct bb_pdu *pdu)
{
    return bb_grant_extent(&pdu->grant);
}

void bb_sch_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                 const struct bb_pdu *pdu)
{
    bb_plan_add_user(plan, &pdu->grant, bb_cell_slot_in_frame(cell, request->number));
}

void bb_sch_open_blocks(struct bb_results *results)
{
    const struct bb_plan *plan = results->host[BB_BUFFER_PLAN];
    results->block_count = plan->grant_count;
    for (int user = 0; user < plan->grant_count; user++) {
        results->blocks[user] = results->common;
        bb_block_describe(&results->blocks[user], &plan->users[user]);
    }
}
