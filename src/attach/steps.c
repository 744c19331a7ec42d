#include "attach/steps.h"

#include <string.h>

void bb_preamble_ra_rntis(const struct bb_cell *cell, const struct bb_preamble *preamble, int rntis[2])
{
    for (int is_long = 0; is_long <= 1; is_long++)
        rntis[is_long] =
            bb_ra_rnti_of(cell, preamble->number, preamble->symbol_start, preamble->frequency_index, is_long);
}

static void note(struct bb_attempt *attempt, enum bb_attach_step step, const struct bb_tti_request *tti, float sinr_db)
{
    attempt->events[step] = (struct bb_attach_event){attempt->events[step].count + 1, tti->request.number, sinr_db};
}

static bool go_on(struct bb_attempt *attempt, enum bb_attach_step step, enum bb_attach_result result)
{
    attempt->step = step;
    attempt->result = result;
    return true;
}

static bool stay(struct bb_attempt *attempt, enum bb_attach_result result)
{
    attempt->result = result;
    return false;
}

/* The first PUSCH or PDSCH of an RNTI. Returns which of the request's grants it is, or BB_NONE. */
static int find_grant(const struct bb_tti_request *tti, enum bb_channel_id channel, int rnti,
                      const struct bb_grant **grant)
{
    int nth = 0;
    BB_EACH_PDU (pdu, &tti->request, channel) {
        *grant = &pdu->grant;
        if (pdu->grant.rnti == rnti)
            return nth;
        nth++;
    }
    return BB_NONE;
}

static bool take_response(struct bb_attempt *attempt, const struct bb_tti_request *tti, int ra_rnti)
{
    const struct bb_grant *grant = NULL;
    struct bb_rar rar;
    int nth = find_grant(tti, BB_PDSCH, ra_rnti, &grant);
    if (tti->lacks_data)
        return (nth != BB_NONE || bb_request_has_dci(&tti->request, ra_rnti)) && stay(attempt, BB_MSG2_LOST);
    if (nth == BB_NONE)
        return false;
    if (!bb_rar_find(tti->bytes + tti->first_byte[nth], grant->coding.tb_bytes, attempt->preamble.index, &rar))
        return attempt->result == BB_MSG2_MISSING && stay(attempt, BB_MSG2_OTHER_PREAMBLE);
    note(attempt, BB_STEP_MSG2, tti, NAN);
    attempt->ra_rnti = ra_rnti;
    attempt->rar = rar;
    if (tti->blocks[nth].crc_ok)
        return go_on(attempt, BB_STEP_MSG3, BB_MSG3_NOT_SCHEDULED);
    return stay(attempt, bb_cell_is_sounded(&tti->queue->cells[BB_DOWNLINK]) ? BB_MSG2_UNSOUNDED : BB_MSG2_LOST);
}

static bool take_msg2(struct bb_attempt *attempt, const struct bb_tti_request *tti)
{
    int rntis[2];
    bb_preamble_ra_rntis(&tti->queue->cells[BB_UPLINK], &attempt->preamble, rntis);
    return take_response(attempt, tti, rntis[0]) || (rntis[1] != rntis[0] && take_response(attempt, tti, rntis[1]));
}

/* Of several transmissions, one that was heard says most about the UE. */
static enum bb_attach_result msg3_fault(const struct bb_attempt *attempt, const struct bb_block *block)
{
    bool measured = block->outcome != BB_GIVEN_UP && block->measured.taken;
    if (attempt->result == BB_MSG3_BAD_CRC || (measured && block->measured.detected))
        return BB_MSG3_BAD_CRC;
    return measured || attempt->result == BB_MSG3_NOT_HEARD ? BB_MSG3_NOT_HEARD : BB_MSG3_LOST;
}

/* One that names the UE in neither way follows a preamble that was the UE's alone, and ends the procedure (5.1.4). */
static bool take_msg3(struct bb_attempt *attempt, const struct bb_tti_request *tti)
{
    const struct bb_grant *grant = NULL;
    int nth = find_grant(tti, BB_PUSCH, attempt->rar.tc_rnti, &grant);
    if (nth == BB_NONE || grant->uci.without_data)
        return false;
    const struct bb_block *block = &tti->blocks[nth];
    bool keeps_sinr = attempt->result == BB_MSG3_BAD_CRC && !block->crc_ok && !block->measured.detected;
    note(attempt, BB_STEP_MSG3, tti, keeps_sinr ? attempt->events[BB_STEP_MSG3].sinr_db : block->sinr_db);
    if (!block->crc_ok)
        return stay(attempt,
                    bb_cell_is_sounded(&tti->queue->cells[BB_UPLINK]) ? BB_MSG3_UNSOUNDED : msg3_fault(attempt, block));
    const uint8_t *sdu = bb_ccch_find(block->payload, block->tb_bits / 8);
    const uint8_t *c_rnti = bb_subpdu_find(BB_UPLINK, block->payload, block->tb_bits / 8, BB_LCID_C_RNTI);
    attempt->c_rnti = c_rnti ? c_rnti[0] << 8 | c_rnti[1] : 0;
    attempt->has_identity = sdu != NULL;
    if (sdu)
        memcpy(attempt->identity, sdu, BB_IDENTITY_BYTES);
    return sdu || attempt->c_rnti ? go_on(attempt, BB_STEP_MSG4, BB_MSG4_MISSING)
                                  : go_on(attempt, BB_STEP_MSG3, BB_ATTACHED);
}

/* A UE that has a C-RNTI already takes a DCI for that as its Msg4 (5.1.5). */
static bool take_dci(struct bb_attempt *attempt, const struct bb_tti_request *tti)
{
    if (!bb_request_has_dci(&tti->request, attempt->c_rnti))
        return false;
    note(attempt, BB_STEP_MSG4, tti, NAN);
    return tti->lost ? stay(attempt, BB_MSG4_LOST) : go_on(attempt, BB_STEP_MSG4, BB_ATTACHED);
}

/* Also while its HARQ-ACK is awaited, to count the retransmissions. */
static bool take_msg4(struct bb_attempt *attempt, const struct bb_tti_request *tti)
{
    const struct bb_grant *grant = NULL;
    int nth = find_grant(tti, BB_PDSCH, attempt->rar.tc_rnti, &grant);
    bool awaited = attempt->step == BB_STEP_MSG4;
    if (tti->lacks_data)
        return awaited && (nth != BB_NONE || bb_request_has_dci(&tti->request, attempt->rar.tc_rnti)) &&
               stay(attempt, BB_MSG4_LOST);
    const uint8_t *identity = nth == BB_NONE ? NULL
                                             : bb_subpdu_find(BB_DOWNLINK, tti->bytes + tti->first_byte[nth],
                                                              grant->coding.tb_bytes, BB_LCID_CONTENTION_RESOLUTION);
    if (identity)
        note(attempt, BB_STEP_MSG4, tti, NAN);
    if (!identity || !awaited)
        return false;
    if (memcmp(identity, attempt->identity, BB_IDENTITY_BYTES) != 0)
        return stay(attempt, BB_MSG4_WRONG_IDENTITY);
    return tti->blocks[nth].crc_ok ? go_on(attempt, BB_STEP_ACK, BB_ACK_NOT_SCHEDULED) : stay(attempt, BB_MSG4_LOST);
}

/* A UE that has nothing else yet sends that one bit; see TS 38.213 8.4. */
static bool take_harq(struct bb_attempt *attempt, const struct bb_tti_request *tti, const struct bb_uci_field *harq,
                      float sinr_db)
{
    note(attempt, BB_STEP_ACK, tti, sinr_db);
    if (harq && harq->ok)
        return bb_bit_at(harq->words, 0) ? go_on(attempt, BB_STEP_ACK, BB_ATTACHED) : stay(attempt, BB_ACK_NEGATIVE);
    if (attempt->result == BB_ACK_NEGATIVE || attempt->result == BB_ACK_NOT_HEARD)
        return false;
    return stay(attempt, tti->lost ? BB_ACK_LOST : BB_ACK_NOT_HEARD);
}

/* New data from the UE shows as well as an ACK that it has taken the RNTI for its own. */
static bool take_ack(struct bb_attempt *attempt, const struct bb_tti_request *tti)
{
    const struct bb_pucch_result *result = tti->control->pucchs;
    BB_EACH_PDU (pdu, &tti->request, BB_PUCCH) {
        if (pdu->pucch.rnti == attempt->rar.tc_rnti && pdu->pucch.bits[BB_UCI_HARQ] &&
            take_harq(attempt, tti, result->detected ? &result->uci.fields[BB_UCI_HARQ] : NULL, result->sinr_db))
            return true;
        result++;
    }
    const struct bb_grant *grant = NULL;
    int nth = find_grant(tti, BB_PUSCH, attempt->rar.tc_rnti, &grant);
    if (nth == BB_NONE)
        return false;
    const struct bb_block *block = &tti->blocks[nth];
    if (block->crc_ok && !grant->retransmission && !grant->uci.without_data) {
        note(attempt, BB_STEP_ACK, tti, block->sinr_db);
        return go_on(attempt, BB_STEP_ACK, BB_ATTACHED);
    }
    return grant->uci.harq_bits &&
           take_harq(attempt, tti, block->uci ? &block->uci->fields[BB_UCI_HARQ] : NULL, block->sinr_db);
}

/* The downlink's slots are over before they are on the air, so the uplink's may be of a time before the last step. */
bool bb_attempt_advance(struct bb_attempt *attempt, enum bb_direction direction, const struct bb_tti_request *tti)
{
    enum bb_attach_step step = attempt->step;
    if (tti->request.number <= (step == BB_STEP_ACK ? attempt->resolved : attempt->events[step - 1].number))
        return false;
    if (direction == BB_UPLINK)
        return step == BB_STEP_MSG3 ? take_msg3(attempt, tti) : step == BB_STEP_ACK && take_ack(attempt, tti);
    if (step <= BB_STEP_MSG3)
        return step == BB_STEP_MSG2 && take_msg2(attempt, tti);
    if (step == BB_STEP_MSG4)
        attempt->resolved = tti->request.number;
    return (attempt->c_rnti ? take_dci : take_msg4)(attempt, tti);
}
