#include "phy/request.h"

#include <string.h>

#include "nr/pucch_format.h"
#include "phy/beams/beams.h"
#include "phy/channels.h"
#include "phy/srs/srs.h"
#include "slot/used_prbs.h"

void bb_request_clear(struct bb_slot_request *request, int64_t number)
{
    memset(request, 0, offsetof(struct bb_slot_request, reserved.words));
    request->number = number;
    request->sounding.user_count = request->sounding.port_count = 0;
}

static void append(struct bb_slot_request *request, const struct bb_pdu *pdu)
{
    request->pdus[request->count++] = *pdu;
    request->counts[pdu->channel]++;
    if (bb_channels[pdu->channel]->precoding)
        bb_precoding_book(request, bb_channels[pdu->channel]->precoding(pdu));
}

static bool reserve(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                    struct bb_grant_fault *fault)
{
    bool may_fail = request->counts[BB_PDSCH];
    struct bb_reserved before;
    if (may_fail)
        bb_reserved_copy(&before, &request->reserved);
    bb_channels[pdu->channel]->reserve(&request->reserved, cell, pdu);
    for (const struct bb_pdu *earlier = request->pdus; may_fail && earlier < request->pdus + request->count;
         earlier++) {
        const struct bb_channel *channel = bb_channels[earlier->channel];
        if (channel->fits_round && !channel->fits_round(&request->reserved, earlier, fault)) {
            fault->index = (int)(earlier - request->pdus);
            bb_reserved_copy(&request->reserved, &before);
            return false;
        }
    }
    return true;
}

bool bb_request_add(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                    struct bb_grant_fault *fault)
{
    const struct bb_channel *channel = bb_channels[pdu->channel];
    fault->index = request->count;
    if (channel->direction != cell->direction)
        return bb_refuse(fault, "channel", "%s is not of the %s", channel->name, bb_direction_name(cell->direction));
    if (request->count == BB_MAX_PDUS)
        return bb_refuse(fault, "channel", "a slot holds at most %d PDUs", BB_MAX_PDUS);
    if (!bb_beams_check(cell, pdu, fault) || !channel->check(request, cell, pdu, fault) ||
        (channel->reserve && !reserve(request, cell, pdu, fault)))
        return false;
    append(request, pdu);
    return true;
}

void bb_request_add_valid(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    if (bb_channels[pdu->channel]->reserve)
        bb_channels[pdu->channel]->reserve(&request->reserved, cell, pdu);
    append(request, pdu);
}

void bb_request_remove(struct bb_slot_request *request, int index)
{
    struct bb_pdu *pdu = &request->pdus[index];
    request->counts[pdu->channel]--;
    memmove(pdu, pdu + 1, (size_t)(--request->count - index) * sizeof *pdu);
}

void bb_request_of_users(struct bb_slot_request *request, const struct bb_cell *cell, int64_t number,
                         const struct bb_grant *grants, int count, const struct bb_sounding *periodic)
{
    bb_request_clear(request, number);
    for (int i = 0; i < count; i++)
        append(request, &(struct bb_pdu){bb_shared_channel(cell->direction), .grant = grants[i]});
    if (!cell->srs_ports)
        return;
    request->sounding = *periodic;
    for (int i = 0; cell->direction == BB_UPLINK && i < periodic->user_count; i++)
        if (bb_srs_is_due(&periodic->users[i], number))
            append(request, &(struct bb_pdu){BB_SRS, .srs = periodic->users[i]});
}

struct bb_extent bb_pdu_extent(const struct bb_pdu *pdu)
{
    return bb_channels[pdu->channel]->extent(pdu);
}

static void plan_precoding(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request)
{
    for (enum bb_channel_id id = 0; id < BB_CHANNELS; id++)
        if (bb_channels[id]->precoding)
            BB_EACH_PDU (pdu, request, id)
                bb_plan_add_prgs(plan, cell, request, bb_channels[id]->precoding(pdu));
    bb_plan_add_matrices(plan, cell, request);
}

static bool is_for(const struct bb_cell *cell, enum bb_channel_id id)
{
    if (id == BB_SRS)
        return bb_cell_takes_srs(cell);
    return cell->role == BB_ROLE_DATA || (cell->role == BB_ROLE_WEIGHTS && id == BB_PUSCH);
}

static void find_used(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request)
{
    struct bb_prb_use use = {{0}};
    BB_EACH_PDU (pdu, request, BB_PUCCH)
        for (int hop = 0; is_for(cell, BB_PUCCH) && hop < bb_pucch_hops(&pdu->pucch); hop++)
            bb_prb_use_add(&use, bb_pucch_hop_extent(&pdu->pucch, hop));
    bb_plan_find_used(plan, &use);
}

void bb_plan_request(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request)
{
    bb_plan_open(plan, cell, request->number, &request->reserved);
    for (enum bb_channel_id id = 0; id < BB_CHANNELS; id++) {
        if (!request->counts[id] || !is_for(cell, id))
            continue;
        BB_EACH_PDU (pdu, request, id)
            bb_channels[id]->plan(plan, cell, request, pdu);
        if (id == bb_shared_channel(cell->direction))
            bb_plan_split(plan, bb_cell_slot_in_frame(cell, request->number));
    }
    if (request->matrix_count)
        plan_precoding(plan, cell, request);
    bb_plan_close(plan, cell);
    if (cell->direction == BB_UPLINK && cell->split == BB_SPLIT_7_2)
        find_used(plan, cell, request);
    bb_plan_claims(plan, cell, request);
    bb_srs_find_users_ports(plan, cell, &request->sounding);
}

void bb_plan_users(struct bb_plan *plan, const struct bb_cell *cell, int64_t number, const struct bb_grant *grants,
                   int count, const struct bb_sounding *periodic)
{
    struct bb_slot_request request;
    bb_request_of_users(&request, cell, number, grants, count, periodic);
    bb_plan_request(plan, cell, &request);
}
