#include "emulator/mac_messages.h"

#include "emulator/side_channel.h"
#include "mac/control_pdus.h"
#include "mac/sch_pdu.h"
#include "nr/pattern.h"

/* Which of the request's PDUs a message has. */
enum part { FOR_AIR, FOR_TTI, FOR_UL_DCI };

/* A DCI that stands for an uplink grant has a handle. */
static bool is_in(enum part part, const struct bb_pdu *pdu)
{
    return part == FOR_AIR || (pdu->channel == BB_PDCCH && pdu->handle) == (part == FOR_UL_DCI);
}

/* Half of a PUSCH's retransmissions say only their modulation, so that the PHY must remember the rest. */
static void reserve_mcs(const struct bb_grant *grant, struct bb_fapi_channel *pdu)
{
    if (!grant->retransmission || grant->harq_id % 2)
        return;
    pdu->mcs = bb_grant_mcs_count(grant) + pdu->bits_per_symbol / 2 -
               (!grant->transform_precoding || grant->mcs_table == BB_MCS_QAM256);
    pdu->rate = 0;
}

static void put_grant(const struct bb_slot_request *request, const struct bb_cell *cell, enum part part,
                      const struct bb_pdu *shared, struct bb_codec *out)
{
    const struct bb_grant *grant = &shared->grant;
    bool uplink = cell->direction == BB_UPLINK;
    int index = part == FOR_AIR ? grant->harq_id + grant->retransmission * BB_AIR_RETRANSMISSION
                                : (int)(shared - request->pdus);
    struct bb_fapi_channel pdu =
        bb_pdu_from_grant(cell, grant, grant->bwp_start, grant->bwp_prbs, uplink ? shared->handle : (uint32_t)index);
    if (uplink && part != FOR_AIR)
        reserve_mcs(grant, &pdu);
    size_t begun = bb_fapi_begin_pdu(out, uplink ? BB_FAPI_PUSCH : BB_FAPI_PDSCH);
    (uplink ? bb_fapi_pusch : bb_fapi_pdsch)(out, &pdu);
    bb_fapi_end_pdu(out, begun);
}

static void put_srs(struct bb_fapi_srs *pdu, struct bb_codec *out)
{
    size_t begun = bb_fapi_begin_pdu(out, BB_FAPI_SRS);
    bb_fapi_srs(out, pdu);
    bb_fapi_end_pdu(out, begun);
}

static void put_tti(struct bb_mac_scheduler *scheduler, const struct bb_cell *cell, enum part part,
                    struct bb_codec *out)
{
    const struct bb_slot_request *request = &scheduler->request;
    const struct bb_pdu *end = request->pdus + request->count;
    enum bb_fapi_type type = cell->direction == BB_UPLINK ? BB_FAPI_UL_TTI_REQUEST
                             : part == FOR_UL_DCI         ? BB_FAPI_UL_DCI_REQUEST
                                                          : BB_FAPI_DL_TTI_REQUEST;
    struct bb_fapi_slot slot = bb_fapi_slot_of(cell, request->number, 0);
    slot.pusch = request->counts[BB_PUSCH];
    slot.pucch = request->counts[BB_PUCCH];
    slot.prach = request->counts[BB_PRACH] > 0;
    for (const struct bb_pdu *pdu = request->pdus; pdu < end; pdu++)
        slot.pdus += is_in(part, pdu);
    if (!slot.pdus)
        return;
    size_t begun = bb_fapi_begin(out, 0, type);
    bb_fapi_slot(out, type, &slot);
    struct bb_fapi_srs *sounding = scheduler->soundings;
    for (const struct bb_pdu *pdu = request->pdus; pdu < end; pdu++)
        if (!is_in(part, pdu))
            continue;
        else if (pdu->channel == bb_shared_channel(cell->direction))
            put_grant(request, cell, part, pdu, out);
        else if (pdu->channel == BB_SRS)
            put_srs(sounding++, out);
        else
            bb_put_control_pdu(out, cell, pdu);
    bb_fapi_end(out, begun);
}

static void put_data(const struct bb_mac_scheduler *scheduler, struct bb_codec *out)
{
    const struct bb_slot_request *request = &scheduler->request;
    struct bb_fapi_slot slot =
        bb_fapi_slot_of(&scheduler->cells[BB_DOWNLINK], request->number, request->counts[BB_PDSCH]);
    size_t begun = bb_fapi_begin(out, 0, BB_FAPI_TX_DATA_REQUEST);
    bb_fapi_slot(out, BB_FAPI_TX_DATA_REQUEST, &slot);
    BB_EACH_PDU (pdu, request, BB_PDSCH) {
        if (pdu->handle == BB_ACCESS_HANDLE)
            bb_mac_access_write_block(&scheduler->access, pdu, scheduler->users.block);
        else
            bb_test_block(pdu->grant.rnti, pdu->handle, scheduler->users.block, pdu->grant.coding.tb_bytes);
        bb_fapi_put_tx_pdu(out, (int)(pdu - request->pdus), scheduler->users.block, pdu->grant.coding.tb_bytes);
    }
    bb_fapi_end(out, begun);
}

/* UL_DCI.request takes turns to come first, second and last. */
void bb_mac_put_requests(struct bb_mac_scheduler *scheduler, const struct bb_cell *cell, struct bb_codec *out,
                         struct bb_codec *air)
{
    if (air)
        put_tti(scheduler, cell, FOR_AIR, air);
    for (int step = 0; step < 3; step++) {
        if (step == scheduler->request.number % 3)
            put_tti(scheduler, cell, FOR_UL_DCI, out);
        if (step == 0)
            put_tti(scheduler, cell, FOR_TTI, out);
        if (step == 1 && scheduler->request.counts[BB_PDSCH])
            put_data(scheduler, out);
    }
}

void bb_mac_put_states(const struct bb_mac_users *users, struct bb_codec *air)
{
    size_t begun = bb_fapi_begin(air, 0, (enum bb_fapi_type)BB_AIR_STATES);
    for (int i = 0; i < users->count; i++)
        bb_codec_value(air, (int)users->all[i].state, 1);
    bb_fapi_end(air, begun);
}
