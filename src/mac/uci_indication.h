/* UCI.indication: the control information of a slot's PUSCH and PUCCH. Pure. */
#ifndef BB_MAC_UCI_INDICATION_H
#define BB_MAC_UCI_INDICATION_H

#include "mac/translate.h"

enum bb_fapi_uci_type { BB_FAPI_UCI_PUSCH, BB_FAPI_UCI_PUCCH_0_1, BB_FAPI_UCI_PUCCH_2_3_4 };

/* A PDU. When it is read, an SR of formats 2 to 4, which has no status, is `ok` if the other fields are. */
struct bb_fapi_uci {
    int handle, rnti;
    int format; /* of a PUCCH, 0 to 4 */
    int cqi, timing_advance, rssi;
    struct bb_uci uci;
    bool has_spare_bytes; /* a payload that fills its last byte is followed by another */
};

void bb_fapi_uci(struct bb_codec *codec, enum bb_fapi_uci_type type, struct bb_fapi_uci *pdu);

/* Writes the message, with a PDU for each PUSCH with UCI and then each PUCCH of a request that is done; or nothing, if
 * there is none. Returns how many PDUs it has. */
int bb_put_uci(struct bb_codec *codec, int handle, const struct bb_cell *cell, const struct bb_tti_request *tti);

#endif
