/* The PUCCH PDU of UL_TTI.request. Pure. */
#ifndef BB_MAC_PUCCH_PDU_H
#define BB_MAC_PUCCH_PDU_H

#include "mac/translate.h"

struct bb_fapi_pucch {
    int rnti, handle;
    struct bb_fapi_bwp bwp;
    int format, pi2_bpsk;
    int prb_start, prbs, symbol_start, symbols;
    int hopping, second_hop_prb, group_hopping, sequence_hopping, hopping_id, cyclic_shift;
    int scrambling_id, time_occ_index, dft_occ_index, dft_occ_length, additional_dmrs, dmrs_id;
    int bits[BB_UCI_KINDS];
    int max_code_rate; /* an index, among the maintenance parameters of 222.10.03. Only CSI part 2 needs it */
    struct bb_fapi_beams beams;
};

void bb_fapi_pucch(struct bb_codec *codec, struct bb_fapi_pucch *pdu);

/* Fields that its format does not have are ignored. The PUCCH is yet to be checked. */
bool bb_pucch_from_pdu(const struct bb_cell *cell, const struct bb_fapi_pucch *pdu, struct bb_pucch *pucch,
                       struct bb_pdu_fault *fault);

/* The reverse, with the carrier as its bandwidth part. */
struct bb_fapi_pucch bb_pdu_from_pucch(const struct bb_cell *cell, const struct bb_pucch *pucch, uint32_t handle);

#endif
