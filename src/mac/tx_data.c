/* TX_DATA.request: the transport blocks of the PDSCH that a slot's DL_TTI.request has asked for. */
#include "mac/slot_message.h"

/* Gathers a PDU's TLVs, as far as there is room. Returns their length, or -1 if one is not inline. */
static int gather(struct bb_codec *body, int tlvs, uint8_t *bytes, int room)
{
    int length = 0;
    bool all_inline = true;
    for (uint32_t i = 0; i < (uint32_t)tlvs && !body->overrun; i++) {
        struct bb_fapi_tlv tlv = {0};
        bb_fapi_tlv(body, &tlv);
        all_inline &= tlv.tag == 0;
        if (bytes && tlv.value && length < room)
            memcpy(bytes + length, tlv.value, (size_t)bb_min(tlv.length, room - length));
        length += tlv.length;
    }
    return all_inline ? length : -1;
}

/* Gives the grants their first_byte, and returns the length that came for each; 0 if none did. */
static void take_blocks(const struct bb_slot_message *message, int lengths[BB_MAX_SCHEDULED])
{
    struct bb_tti_request *tti = message->tti;
    const struct bb_pdu *pdschs[BB_MAX_SCHEDULED];
    int count = 0, next = 0;
    BB_EACH_PDU (pdu, &tti->request, BB_PDSCH) {
        tti->first_byte[count] = next;
        next += pdu->grant.coding.tb_bytes;
        pdschs[count++] = pdu;
    }
    for (int pdu = 0; pdu < message->slot.pdus && !message->body->overrun; pdu++) {
        int index = 0, tlvs = 0, i = 0;
        bb_fapi_tx_pdu(message->body, &index, &tlvs);
        while (i < count && pdschs[i]->handle != (uint32_t)index)
            i++;
        if (i == count || lengths[i]) { /* as of a PDSCH that was refused */
            gather(message->body, tlvs, NULL, 0);
            continue;
        }
        int length = gather(message->body, tlvs, tti->bytes + tti->first_byte[i], pdschs[i]->grant.coding.tb_bytes);
        lengths[i] = message->body->overrun ? 0 : length;
    }
}

static bool block_has_come(const struct bb_slot_message *message, const struct bb_grant *grant, int length)
{
    if (length < 0)
        BB_REFUSE(message, BB_MAC_UNSUPPORTED, "the block of RNTI %d is not inline (tag 0)", grant->rnti);
    else if (length < grant->coding.tb_bytes || length > (int)bb_round_up((size_t)grant->coding.tb_bytes, 4))
        BB_REFUSE(message, message->body->overrun ? BB_MAC_MALFORMED : BB_MAC_INVALID,
                  "RNTI %d has %d bytes for a TBSize of %d", grant->rnti, length, grant->coding.tb_bytes);
    else
        return true;
    return false;
}

/* A PDSCH whose block has not come is taken out. */
static void fill_tti(const struct bb_slot_message *message)
{
    struct bb_tti_request *tti = message->tti;
    int lengths[BB_MAX_SCHEDULED] = {0}, kept = 0;
    take_blocks(message, lengths);
    if (message->body->overrun && !memcmp(lengths, (const int[BB_MAX_SCHEDULED]){0}, sizeof lengths)) {
        BB_REFUSE(message, BB_MAC_MALFORMED, "it ends before any block is whole"); /* so another may still come */
        return;
    }
    for (int i = 0, nth = 0; i < tti->request.count; i++) {
        const struct bb_pdu *pdu = &tti->request.pdus[i];
        if (pdu->channel != BB_PDSCH)
            continue;
        if (block_has_come(message, &pdu->grant, lengths[nth]))
            tti->first_byte[kept++] = tti->first_byte[nth];
        else
            bb_request_remove(&tti->request, i--);
        nth++;
    }
    bb_session_count(message->session, BB_MAC_PDSCH, kept);
    tti->lacks_data = false;
}

void bb_take_tx_data(struct bb_slot_message *message)
{
    const struct bb_session *session = message->session;
    int64_t number = message->number;
    if (number < 0 || session->requested[BB_DOWNLINK][number % BB_QUEUE_SLOTS] != number) {
        if (bb_message_is_in_time(message))
            BB_REFUSE(message, BB_MAC_INVALID, "no DL_TTI.request waits for it");
        return;
    }
    /* If the request is free or has no PDSCH, the MAC has been told why; if it has gone without its data, it will be.
     */
    struct bb_tti_request *tti = bb_tti_at(session->queue, BB_DOWNLINK, number);
    if (bb_tti_state(tti) == BB_TTI_FREE || tti->request.number != number)
        return;
    if (!tti->lacks_data) {
        if (tti->request.counts[BB_PDSCH])
            BB_REFUSE(message, BB_MAC_INVALID, "the slot has had one already");
        return;
    }
    if (number <= atomic_load(&session->queue->closed[BB_DOWNLINK]) ||
        !(message->tti = bb_message_draft(message, number)))
        return;
    fill_tti(message);
    bb_post_draft(tti);
}
