/* The PDCCH PDU of DL_TTI.request and UL_DCI.request: a CORESET, and then its DCIs. Pure. */
#ifndef BB_MAC_PDCCH_PDU_H
#define BB_MAC_PDCCH_PDU_H

#include "mac/translate.h"

struct bb_fapi_coreset {
    struct bb_fapi_bwp bwp;
    int symbol_start, symbols;
    uint8_t groups[6]; /* FreqDomainResource, with the first group on top of the first byte */
    int interleaved, bundle, rows, type, shift, granularity;
    int dcis;
};

struct bb_fapi_dci {
    int rnti, scrambling_id, scrambling_rnti, cce, level;
    struct bb_fapi_precoding precoding;
    int power_offset_ss;
    int bits;
    uint8_t payload[BB_MAX_STRING_BITS / 8]; /* with the first bit on top; of a longer one, nothing */
};

void bb_fapi_coreset(struct bb_codec *codec, struct bb_fapi_coreset *coreset);
void bb_fapi_dci(struct bb_codec *codec, struct bb_fapi_dci *dci);

/* The PDCCH is yet to be checked. */
bool bb_pdcch_from_pdu(const struct bb_cell *cell, const struct bb_fapi_coreset *coreset, const struct bb_fapi_dci *dci,
                       struct bb_pdcch *pdcch, struct bb_pdu_fault *fault);

/* The reverse, of one with -3, 0, 3 or 6 dB. The CORESET has one DCI. */
struct bb_fapi_coreset bb_pdu_from_coreset(const struct bb_cell *cell, const struct bb_coreset *coreset);
struct bb_fapi_dci bb_pdu_from_pdcch(const struct bb_cell *cell, const struct bb_pdcch *pdcch);

#endif
