/* The SRS PDU of UL_TTI.request, and that of SRS.indication as 222.10.04 has it. Pure. */
#ifndef BB_MAC_SRS_PDU_H
#define BB_MAC_SRS_PDU_H

#include "mac/translate.h"

/* Of `ports` and `symbols`, these are the logarithms. */
struct bb_fapi_srs {
    int rnti, handle;
    struct bb_fapi_bwp bwp;
    int ports, symbols, symbol_start, c_srs, id, b_srs, comb, comb_offset, cyclic_shift;
    int n_rrc, n_shift, b_hop, sequence_hopping, resource_type, period, offset;
};

void bb_fapi_srs(struct bb_codec *codec, struct bb_fapi_srs *pdu);

bool bb_srs_from_pdu(const struct bb_cell *cell, const struct bb_fapi_srs *pdu, struct bb_srs *srs,
                     struct bb_pdu_fault *fault);

/* A PDU of SRS.indication. */
struct bb_fapi_sounding {
    int handle, rnti, antennas, ports, group_prbs, groups;
    const uint8_t *matrix;                 /* [port][antenna][group], 16 bits of I and of Q */
    int timing_advance, timing_advance_ns; /* the second is signed */
};

void bb_fapi_sounding(struct bb_codec *codec, struct bb_fapi_sounding *pdu);

/* Its matrix stays in `sounded`. */
struct bb_fapi_sounding bb_pdu_from_sounding(const struct bb_cell *cell, const struct bb_srs_report *sounded);

#endif
