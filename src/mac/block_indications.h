/* RX_DATA.indication and CRC.indication: the transport blocks that were received. Pure. */
#ifndef BB_MAC_BLOCK_INDICATIONS_H
#define BB_MAC_BLOCK_INDICATIONS_H

#include "mac/translate.h"

/* A PDU of RX_DATA.indication or of CRC.indication. */
struct bb_fapi_result {
    int handle, rnti, harq_id, cqi, timing_advance, rssi;
    int failed; /* in the second */
    int length; /* in the first */
    const uint8_t *bytes;
};

void bb_fapi_rx_data(struct bb_codec *codec, struct bb_fapi_result *pdu);
void bb_fapi_crc(struct bb_codec *codec, struct bb_fapi_result *pdu);

/* Writes the two, with a PDU for each of the request's grants that has data; or nothing, if none has. `blocks` has one
 * for every grant. Returns how many PDUs each has. */
int bb_put_blocks(struct bb_codec *codec, int handle, const struct bb_cell *cell, const struct bb_slot_request *request,
                  const struct bb_block *blocks);

#endif
