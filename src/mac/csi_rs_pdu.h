/* The CSI-RS PDU of DL_TTI.request. Pure. */
#ifndef BB_MAC_CSI_RS_PDU_H
#define BB_MAC_CSI_RS_PDU_H

#include "mac/translate.h"

struct bb_fapi_csi_rs {
    struct bb_fapi_bwp bwp;
    int prb_start, prbs, type, row, bitmap, symbol, second_symbol, cdm_type, density, scrambling_id, power_offset_ss;
    struct bb_fapi_precoding precoding;
};

void bb_fapi_csi_rs(struct bb_codec *codec, struct bb_fapi_csi_rs *pdu);

/* The resource is yet to be checked. */
bool bb_csi_rs_from_pdu(const struct bb_cell *cell, const struct bb_fapi_csi_rs *pdu, struct bb_csi_rs *csi_rs,
                        struct bb_pdu_fault *fault);

/* The reverse, of one with -3, 0, 3 or 6 dB. */
struct bb_fapi_csi_rs bb_pdu_from_csi_rs(const struct bb_cell *cell, const struct bb_csi_rs *csi_rs);

#endif
