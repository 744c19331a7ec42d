#include "mac/uci_indication.h"

#include "nr/ulsch_uci.h"

enum { ACK, NACK, NOT_PRESENT };         /* HarqValue */
enum { GOOD, BAD };                      /* a confidence level */
enum { CRC_PASSED, CRC_FAILED, NO_CRC }; /* of a field */
enum { MOST_BITS_WITHOUT_CRC = 11 };

/* In the order of pduBitmap, and of the PDU. */
static const enum bb_uci_kind KINDS[] = {BB_UCI_SR, BB_UCI_HARQ, BB_UCI_CSI1, BB_UCI_CSI2};

/* A UE with no request sends nothing, so silence is no SR. */
static void short_sr(struct bb_codec *codec, struct bb_uci_field *field)
{
    field->count = 1;
    field->words[0] = (uint32_t)bb_codec_value(codec, field->ok && bb_bit_at(field->words, 0), 1);
    field->ok = bb_codec_value(codec, field->ok ? GOOD : BAD, 1) == GOOD;
}

static void short_harq(struct bb_codec *codec, struct bb_uci_field *field)
{
    field->count = bb_codec_value(codec, field->count, 1);
    field->ok = bb_codec_value(codec, field->ok ? GOOD : BAD, 1) == GOOD;
    for (int i = 0; i < field->count; i++)
        if (bb_codec_value(codec, !field->ok ? NOT_PRESENT : bb_bit_at(field->words, i) ? ACK : NACK, 1) == ACK)
            bb_bit_set(field->words, i);
}

/* The first bit is the lowest of the first byte. Those of a field that failed are zeros. */
static void payload(struct bb_codec *codec, struct bb_uci_field *field)
{
    bb_codec_field(codec, &field->count, 2);
    codec->overrun |= field->count > BB_MAX_UCI_BITS;
    for (int bit = 0; bit < field->count && !codec->overrun; bit += 8) {
        uint32_t mask = (1u << bb_min(field->count - bit, 8)) - 1;
        uint32_t byte = field->ok ? field->words[bit / 32] >> bit % 32 & mask : 0;
        field->words[bit / 32] |= ((uint32_t)bb_codec_value(codec, (int)byte, 1) & mask) << bit % 32;
    }
}

/* On a PUCCH, all but the second part of CSI are coded together (TS 38.212 6.3.1.1). */
static int coded_bits(enum bb_fapi_uci_type type, const struct bb_uci *uci, enum bb_uci_kind kind)
{
    if (type == BB_FAPI_UCI_PUSCH || kind == BB_UCI_CSI2)
        return uci->fields[kind].count;
    return uci->fields[BB_UCI_HARQ].count + uci->fields[BB_UCI_SR].count + uci->fields[BB_UCI_CSI1].count;
}

static void field_of_kind(struct bb_codec *codec, enum bb_fapi_uci_type type, struct bb_fapi_uci *pdu,
                          enum bb_uci_kind kind)
{
    struct bb_uci *uci = &pdu->uci;
    struct bb_uci_field *field = &uci->fields[kind];
    if (type == BB_FAPI_UCI_PUCCH_0_1) {
        (kind == BB_UCI_SR ? short_sr : short_harq)(codec, field);
        return;
    }
    int status = !field->ok ? CRC_FAILED : coded_bits(type, uci, kind) > MOST_BITS_WITHOUT_CRC ? CRC_PASSED : NO_CRC;
    if (kind != BB_UCI_SR)
        field->ok = bb_codec_value(codec, status, 1) != CRC_FAILED;
    payload(codec, field);
    bb_codec_blank(codec, pdu->has_spare_bytes && field->count % 8 == 0);
}

void bb_fapi_uci(struct bb_codec *codec, enum bb_fapi_uci_type type, struct bb_fapi_uci *pdu)
{
    struct bb_uci_field *fields = pdu->uci.fields;
    int bitmap = 0, first_format = type == BB_FAPI_UCI_PUCCH_2_3_4 ? 2 : 0;
    for (int i = 0; i < BB_COUNT(KINDS); i++)
        bitmap |= (fields[KINDS[i]].count > 0) << i;
    bb_codec_field(codec, &bitmap, 1);
    bb_codec_field(codec, &pdu->handle, 4);
    bb_codec_field(codec, &pdu->rnti, 2);
    if (type != BB_FAPI_UCI_PUSCH)
        pdu->format = first_format + bb_codec_value(codec, pdu->format - first_format, 1);
    bb_codec_field(codec, &pdu->cqi, 1);
    bb_codec_field(codec, &pdu->timing_advance, 2);
    bb_codec_field(codec, &pdu->rssi, 2);
    for (int i = 0; i < BB_COUNT(KINDS); i++)
        if (bitmap >> i & 1)
            field_of_kind(codec, type, pdu, KINDS[i]);
    if (!codec->writing && type == BB_FAPI_UCI_PUCCH_2_3_4)
        fields[BB_UCI_SR].ok = fields[BB_UCI_HARQ].ok || fields[BB_UCI_CSI1].ok;
}

static void put_pdu(struct bb_codec *codec, enum bb_fapi_uci_type type, struct bb_fapi_uci *pdu)
{
    size_t begun = bb_fapi_begin_pdu(codec, (int)type);
    bb_fapi_uci(codec, type, pdu);
    bb_fapi_end_pdu(codec, begun);
}

/* The counts are the request's, since a slot that was lost has no results. */
static void put_pusch(struct bb_codec *codec, const struct bb_cell *cell, const struct bb_pdu *asked,
                      const struct bb_block *block)
{
    const struct bb_measurements *measured = &block->measured;
    struct bb_fapi_uci pdu = {
        .handle = (int)asked->handle,
        .rnti = asked->grant.rnti,
        .cqi = bb_fapi_cqi(block->sinr_db),
        .timing_advance =
            bb_fapi_timing_advance(cell, measured->taken && measured->detected ? measured->timing_advance_ns : NAN),
        .rssi = bb_fapi_rssi(measured->taken ? measured->power_dbfs : NAN),
    };
    if (block->uci)
        pdu.uci = *block->uci;
    pdu.uci.fields[BB_UCI_HARQ].count = asked->grant.uci.harq_bits;
    pdu.uci.fields[BB_UCI_CSI1].count = asked->grant.uci.csi1_bits;
    pdu.uci.fields[BB_UCI_CSI2].count = asked->grant.uci.csi2_bits;
    put_pdu(codec, BB_FAPI_UCI_PUSCH, &pdu);
}

static void put_pucch(struct bb_codec *codec, const struct bb_cell *cell, const struct bb_pdu *asked,
                      const struct bb_pucch_result *result)
{
    struct bb_fapi_uci pdu = {
        .handle = (int)asked->handle,
        .rnti = asked->pucch.rnti,
        .format = asked->pucch.format,
        .cqi = bb_fapi_cqi(result->sinr_db),
        .timing_advance = bb_fapi_timing_advance(cell, result->detected ? result->timing_advance_ns : NAN),
        .rssi = bb_fapi_rssi(result->power_dbfs),
        .uci = result->uci,
    };
    for (enum bb_uci_kind kind = 0; kind < BB_UCI_KINDS; kind++) {
        pdu.uci.fields[kind].count = asked->pucch.bits[kind];
        pdu.uci.fields[kind].ok &= result->detected;
    }
    put_pdu(codec, pdu.format <= 1 ? BB_FAPI_UCI_PUCCH_0_1 : BB_FAPI_UCI_PUCCH_2_3_4, &pdu);
}

int bb_put_uci(struct bb_codec *codec, int handle, const struct bb_cell *cell, const struct bb_tti_request *tti)
{
    const struct bb_slot_request *request = &tti->request;
    struct bb_fapi_slot slot = bb_fapi_slot_of(cell, request->number, request->counts[BB_PUCCH]);
    BB_EACH_PDU (pdu, request, BB_PUSCH)
        slot.pdus += bb_grant_has_uci(&pdu->grant);
    if (!slot.pdus)
        return 0;
    size_t begun = bb_fapi_begin(codec, handle, BB_FAPI_UCI_INDICATION);
    bb_fapi_slot(codec, BB_FAPI_UCI_INDICATION, &slot);
    const struct bb_block *block = tti->blocks;
    BB_EACH_PDU (pdu, request, BB_PUSCH) {
        if (bb_grant_has_uci(&pdu->grant))
            put_pusch(codec, cell, pdu, block);
        block++;
    }
    const struct bb_pucch_result *result = tti->control->pucchs;
    BB_EACH_PDU (pdu, request, BB_PUCCH)
        put_pucch(codec, cell, pdu, result++);
    bb_fapi_end(codec, begun);
    return slot.pdus;
}
