#include "mac/block_indications.h"

static void user(struct bb_codec *codec, struct bb_fapi_result *pdu)
{
    bb_codec_field(codec, &pdu->handle, 4);
    bb_codec_field(codec, &pdu->rnti, 2);
    bb_codec_field(codec, &pdu->harq_id, 1);
}

static void measurements(struct bb_codec *codec, struct bb_fapi_result *pdu)
{
    bb_codec_field(codec, &pdu->cqi, 1);
    bb_codec_field(codec, &pdu->timing_advance, 2);
    bb_codec_field(codec, &pdu->rssi, 2);
}

void bb_fapi_rx_data(struct bb_codec *codec, struct bb_fapi_result *pdu)
{
    user(codec, pdu);
    bb_codec_field(codec, &pdu->length, 4);
    measurements(codec, pdu);
    bb_codec_bytes(codec, &pdu->bytes, (uint32_t)pdu->length);
}

void bb_fapi_crc(struct bb_codec *codec, struct bb_fapi_result *pdu)
{
    user(codec, pdu);
    bb_codec_field(codec, &pdu->failed, 1);
    bb_codec_blank(codec, (size_t)bb_ceil_div(bb_codec_value(codec, 0, 2), 8)); /* NumCb, CbCrcStatus */
    measurements(codec, pdu);
}

static struct bb_fapi_result result_of(const struct bb_cell *cell, const struct bb_grant *grant, uint32_t handle,
                                       const struct bb_block *block)
{
    bool heard = block->measured.taken && block->measured.detected;
    return (struct bb_fapi_result){
        .handle = (int)handle,
        .rnti = grant->rnti,
        .harq_id = grant->harq_id,
        .cqi = bb_fapi_cqi(block->sinr_db),
        .timing_advance = bb_fapi_timing_advance(cell, heard ? block->measured.timing_advance_ns : NAN),
        .rssi = bb_fapi_rssi(block->measured.taken ? block->measured.power_dbfs : NAN),
        .failed = !block->crc_ok,
        .length = block->crc_ok ? block->tb_bits / 8 : 0,
        .bytes = block->payload,
    };
}

int bb_put_blocks(struct bb_codec *codec, int handle, const struct bb_cell *cell, const struct bb_slot_request *request,
                  const struct bb_block *blocks)
{
    enum bb_channel_id channel = bb_shared_channel(cell->direction);
    struct bb_fapi_slot slot = bb_fapi_slot_of(cell, request->number, 0);
    BB_EACH_PDU (pdu, request, channel)
        slot.pdus += !pdu->grant.uci.without_data;
    for (enum bb_fapi_type type = BB_FAPI_RX_DATA_INDICATION; slot.pdus && type <= BB_FAPI_CRC_INDICATION; type++) {
        size_t begun = bb_fapi_begin(codec, handle, type);
        bb_fapi_slot(codec, type, &slot);
        const struct bb_block *block = blocks;
        BB_EACH_PDU (pdu, request, channel) {
            struct bb_fapi_result result = result_of(cell, &pdu->grant, pdu->handle, block++);
            if (!pdu->grant.uci.without_data)
                (type == BB_FAPI_CRC_INDICATION ? bb_fapi_crc : bb_fapi_rx_data)(codec, &result);
        }
        bb_fapi_end(codec, begun);
    }
    return slot.pdus;
}
