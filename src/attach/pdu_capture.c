#include "attach/pdu_capture.h"

#include <string.h>

#include "attach/attaches.h"
#include "fronthaul/recorder.h"

enum { PAYLOAD_TAG = 1, RNTI_TAG, UE_TAG, HARQ_TAG = 6, SLOT_TAG };

static uint8_t *put_16(uint8_t *at, int value)
{
    *at++ = (uint8_t)(value >> 8);
    *at++ = (uint8_t)value;
    return at;
}

static uint8_t *put_tagged_16(uint8_t *at, int tag, int value)
{
    *at = (uint8_t)tag;
    return put_16(at + 1, value);
}

size_t bb_pdu_head(const struct bb_pdu_context *context, uint8_t head[BB_MOST_PDU_HEAD_BYTES])
{
    /* Tag 13 names a heuristic dissector, tag 0 ends the tags, and then comes the word that the dissector looks for. */
    static const uint8_t exported[26] = "\0\x0d\0\x0cmac_nr_udp\0\0\0\0\0\0mac-nr";
    enum { FDD = 1, TDD };
    const struct bb_cell *cell = context->cell;
    uint8_t *at = mempcpy(head, exported, sizeof exported);
    *at++ = cell->tdd_pattern[0] ? TDD : FDD;
    *at++ = cell->direction == BB_DOWNLINK;
    *at++ = (uint8_t)context->type;
    if (context->type != BB_NO_RNTI)
        at = put_tagged_16(at, RNTI_TAG, context->rnti);
    if (context->type == BB_RNTI_C)
        at = put_tagged_16(at, UE_TAG, context->rnti);
    if (context->harq_id != BB_NO_HARQ_ID) {
        *at++ = HARQ_TAG;
        *at++ = (uint8_t)context->harq_id;
    }
    at = put_tagged_16(at, SLOT_TAG, bb_cell_sfn(cell, context->number));
    at = put_16(at, bb_cell_slot_in_frame(cell, context->number));
    *at++ = PAYLOAD_TAG;
    return (size_t)(at - head);
}

static enum bb_rnti_type downlink_type(const struct bb_attaches *attaches, int rnti)
{
    if (rnti == BB_SI_RNTI || rnti == BB_P_RNTI)
        return rnti == BB_SI_RNTI ? BB_RNTI_SI : BB_RNTI_P;
    return bb_attaches_is_ra_rnti(attaches, rnti) ? BB_RNTI_RA : BB_RNTI_C;
}

static void add(struct bb_recorder *recorder, const char *cell_name, const struct bb_pdu_context *context,
                const uint8_t *bytes, int length)
{
    uint8_t head[BB_MOST_PDU_HEAD_BYTES];
    bb_recorder_add_pdu(recorder, cell_name, context->number, head, bb_pdu_head(context, head), bytes, (size_t)length);
}

/* FAPI does not say which HARQ process a PDSCH is of. */
void bb_pdu_capture_add(const char *cell_name, enum bb_direction direction, const struct bb_tti_request *tti)
{
    struct bb_recorder *recorder = atomic_load(&tti->queue->recorder);
    if (!recorder || !bb_recorder_is_on(recorder) || tti->lost)
        return;
    const struct bb_cell *cell = &tti->queue->cells[direction];
    int64_t number = tti->request.number;
    BB_EACH_PDU (pdu, &tti->request, BB_SSB)
        add(recorder, cell_name, &(struct bb_pdu_context){cell, number, BB_NO_RNTI, 0, BB_NO_HARQ_ID}, pdu->ssb.payload,
            BB_SSB_PAYLOAD_BYTES);
    int nth = 0;
    BB_EACH_PDU (pdu, &tti->request, bb_shared_channel(direction)) {
        const struct bb_grant *grant = &pdu->grant;
        const struct bb_block *block = &tti->blocks[nth];
        if (block->crc_ok && direction == BB_DOWNLINK)
            add(recorder, cell_name,
                &(struct bb_pdu_context){cell, number, downlink_type(tti->queue->attaches, grant->rnti), grant->rnti,
                                         BB_NO_HARQ_ID},
                tti->bytes + tti->first_byte[nth], grant->coding.tb_bytes);
        else if (block->crc_ok && block->tb_bits)
            add(recorder, cell_name, &(struct bb_pdu_context){cell, number, BB_RNTI_C, grant->rnti, grant->harq_id},
                block->payload, block->tb_bits / 8);
        nth++;
    }
}
