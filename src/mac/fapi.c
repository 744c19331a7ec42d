#include "mac/fapi.h"

enum { PDU_HEADER_BYTES = 4, MOST_TLV_BYTES = 65532 };

const char *bb_fapi_name(int type)
{
    static const char *const names[] = {
        [BB_FAPI_PARAM_REQUEST] = "PARAM.request",   [BB_FAPI_CONFIG_REQUEST] = "CONFIG.request",
        [BB_FAPI_START_REQUEST] = "START.request",   [BB_FAPI_STOP_REQUEST] = "STOP.request",
        [BB_FAPI_DL_TTI_REQUEST] = "DL_TTI.request", [BB_FAPI_UL_TTI_REQUEST] = "UL_TTI.request",
        [BB_FAPI_UL_DCI_REQUEST] = "UL_DCI.request", [BB_FAPI_TX_DATA_REQUEST] = "TX_DATA.request",
    };
    return type >= 0 && type < BB_COUNT(names) && names[type] ? names[type] : "message";
}

size_t bb_fapi_begin(struct bb_codec *codec, int handle, enum bb_fapi_type type)
{
    bb_codec_value(codec, 1, 1);
    bb_codec_value(codec, handle, 1);
    bb_codec_value(codec, (int)type, 2);
    bb_codec_blank(codec, 4);
    return codec->at;
}

void bb_fapi_end(const struct bb_codec *codec, size_t begun)
{
    bb_codec_patch(codec, begun - 4, codec->at - begun, 4);
}

size_t bb_fapi_begin_pdu(struct bb_codec *codec, int type)
{
    bb_codec_value(codec, type, 2);
    bb_codec_blank(codec, 2);
    return codec->at;
}

void bb_fapi_end_pdu(const struct bb_codec *codec, size_t begun)
{
    bb_codec_patch(codec, begun - 2, codec->at - begun + PDU_HEADER_BYTES, 2);
}

bool bb_fapi_next_pdu(struct bb_codec *codec, int *type, struct bb_codec *pdu)
{
    bb_codec_field(codec, type, 2);
    *pdu = bb_codec_part(codec, (size_t)bb_codec_value(codec, 0, 2) - PDU_HEADER_BYTES);
    return !codec->overrun;
}

void bb_fapi_pad(struct bb_codec *codec, size_t length)
{
    if (codec->writing || codec->at < codec->end)
        bb_codec_blank(codec, -length % 4);
}

void bb_fapi_tlv(struct bb_codec *codec, struct bb_fapi_tlv *tlv)
{
    bb_codec_field(codec, &tlv->tag, 2);
    bb_codec_field(codec, &tlv->length, 2);
    bb_codec_bytes(codec, &tlv->value, (size_t)tlv->length);
    bb_fapi_pad(codec, (size_t)tlv->length);
    tlv->big_endian = codec->big_endian;
}

int bb_fapi_tlv_number(const struct bb_fapi_tlv *tlv)
{
    struct bb_codec codec = bb_fapi_tlv_reader(tlv);
    return tlv->length ? bb_codec_value(&codec, 0, (size_t)bb_min(tlv->length, 4)) : -1;
}

void bb_fapi_put_tlv(struct bb_codec *codec, int tag, int value, int length)
{
    bb_codec_value(codec, tag, 2);
    bb_codec_value(codec, length, 2);
    bb_codec_value(codec, value, (size_t)length);
    bb_fapi_pad(codec, (size_t)length);
}

void bb_fapi_slot(struct bb_codec *codec, enum bb_fapi_type type, struct bb_fapi_slot *slot)
{
    bb_codec_field(codec, &slot->sfn, 2);
    bb_codec_field(codec, &slot->slot, 2);
    switch (type) {
    case BB_FAPI_UL_TTI_REQUEST:
        bb_codec_field(codec, &slot->pdus, 1);
        bb_codec_field(codec, &slot->prach, 1);
        bb_codec_field(codec, &slot->pusch, 1);
        bb_codec_field(codec, &slot->pucch, 1);
        bb_codec_blank(codec, 1); /* nGroup */
        break;
    case BB_FAPI_DL_TTI_REQUEST:
        bb_codec_field(codec, &slot->pdus, 1);
        bb_codec_blank(codec, 1); /* nGroup */
        break;
    case BB_FAPI_UL_DCI_REQUEST:
    case BB_FAPI_RACH_INDICATION:
        bb_codec_field(codec, &slot->pdus, 1);
        break;
    case BB_FAPI_SRS_INDICATION:
        bb_codec_blank(codec, 2); /* controlLength */
        bb_codec_field(codec, &slot->pdus, 1);
        break;
    case BB_FAPI_TX_DATA_REQUEST:
    case BB_FAPI_RX_DATA_INDICATION:
    case BB_FAPI_CRC_INDICATION:
    case BB_FAPI_UCI_INDICATION:
        bb_codec_field(codec, &slot->pdus, 2);
        break;
    default:
        break;
    }
}

void bb_fapi_error(struct bb_codec *codec, struct bb_fapi_error *error)
{
    bb_fapi_slot(codec, BB_FAPI_ERROR_INDICATION, &error->slot);
    bb_codec_field(codec, &error->type, 1);
    bb_codec_field(codec, &error->code, 1);
}

void bb_fapi_bwp(struct bb_codec *codec, struct bb_fapi_bwp *bwp)
{
    bb_codec_field(codec, &bwp->size, 2);
    bb_codec_field(codec, &bwp->start, 2);
    bb_codec_field(codec, &bwp->numerology, 1);
    bb_codec_field(codec, &bwp->cyclic_prefix, 1);
}

static void group_beams(struct bb_codec *codec, struct bb_fapi_beams *beams, int group)
{
    int kept = bb_min(beams->interfaces, BB_MAX_STREAMS);
    for (int i = 0; i < kept; i++) {
        uint16_t id = (uint16_t)bb_codec_value(codec, beams->ids[i], 2);
        beams->vary |= group && id != beams->ids[i];
        beams->ids[i] = id;
    }
    bb_codec_blank(codec, 2 * (size_t)(beams->interfaces - kept));
}

void bb_fapi_precoding(struct bb_codec *codec, struct bb_fapi_precoding *precoding)
{
    bb_codec_field(codec, &precoding->groups, 2);
    bb_codec_field(codec, &precoding->group_prbs, 2);
    bb_codec_field(codec, &precoding->beams.interfaces, 1);
    for (int group = 0; group < precoding->groups && !codec->overrun; group++) {
        uint16_t *pmi = &precoding->pmis[bb_min(group, BB_MAX_PRBS - 1)];
        *pmi = (uint16_t)bb_codec_value(codec, *pmi, 2);
        group_beams(codec, &precoding->beams, group);
    }
}

/* From numPRGs on. Returns whether there are any. */
static bool uplink_beams(struct bb_codec *codec, struct bb_fapi_beams *beams)
{
    int groups = bb_codec_value(codec, beams->interfaces > 0, 2);
    bb_codec_value(codec, groups * BB_MAX_PRBS, 2); /* prgSize */
    bb_codec_field(codec, &beams->interfaces, 1);
    for (int group = 0; group < groups && beams->interfaces && !codec->overrun; group++)
        group_beams(codec, beams, group);
    return groups && beams->interfaces && !codec->overrun;
}

/* Read a byte out of step, numPRGs is 0 or at least 256, so only the right reading has beams that fit. */
void bb_fapi_uplink_beams(struct bb_codec *codec, struct bb_fapi_beams *beams)
{
    if (codec->writing) {
        uplink_beams(codec, beams);
        return;
    }
    for (size_t scheme_bytes = 0; scheme_bytes <= 1; scheme_bytes++) {
        struct bb_codec rest = *codec;
        bb_codec_blank(&rest, scheme_bytes);
        if (uplink_beams(&rest, beams))
            return;
        *beams = (struct bb_fapi_beams){0};
    }
}

struct bb_codec bb_fapi_after_beams(const struct bb_codec *codec, bool with_scheme)
{
    struct bb_codec rest = *codec;
    bb_codec_blank(&rest, with_scheme);
    uplink_beams(&rest, &(struct bb_fapi_beams){0});
    return rest;
}

struct bb_complex bb_fapi_weight(struct bb_codec *codec, struct bb_complex weight)
{
    weight.re = (float)(int16_t)bb_codec_value(codec, (int)lroundf(weight.re * BB_WEIGHT_ONE), 2) / BB_WEIGHT_ONE;
    weight.im = (float)(int16_t)bb_codec_value(codec, (int)lroundf(weight.im * BB_WEIGHT_ONE), 2) / BB_WEIGHT_ONE;
    return weight;
}

int bb_fapi_put_block(struct bb_codec *codec, const uint8_t *bytes, int count)
{
    for (int done = 0; done < count; done += MOST_TLV_BYTES)
        bb_fapi_tlv(codec, &(struct bb_fapi_tlv){0, bb_min(count - done, MOST_TLV_BYTES), .value = bytes + done});
    return bb_ceil_div(count, MOST_TLV_BYTES);
}

void bb_fapi_put_tx_pdu(struct bb_codec *codec, int index, const uint8_t *bytes, int count)
{
    bb_codec_value(codec, count, 4);
    bb_codec_value(codec, index, 2);
    bb_codec_value(codec, bb_ceil_div(count, MOST_TLV_BYTES), 4);
    bb_fapi_put_block(codec, bytes, count);
}

void bb_fapi_tx_pdu(struct bb_codec *codec, int *index, int *tlvs)
{
    bb_codec_blank(codec, 4); /* PDU length, which peers count differently */
    bb_codec_field(codec, index, 2);
    bb_codec_field(codec, tlvs, 4);
}
