/* The SSB PDU of DL_TTI.request. Pure. */
#ifndef BB_MAC_SSB_PDU_H
#define BB_MAC_SSB_PDU_H

#include "mac/setup.h"
#include "mac/translate.h"

/* bchPayloadFlag: what the MAC gives. */
enum { BB_FAPI_WHOLE_PBCH, BB_FAPI_WHOLE_MIB, BB_FAPI_MIB_FIELDS };

struct bb_fapi_ssb {
    int pci, beta_pss, index, subcarrier_offset, prb_offset, payload_flag;
    uint8_t payload[4]; /* the MIB's fields; or else a little-endian number, whose highest bit is sent first */
    struct bb_fapi_precoding precoding;
};

void bb_fapi_ssb(struct bb_codec *codec, struct bb_fapi_ssb *pdu);

/* The case and L_max that a downlink's SSB have. */
void bb_ssb_pattern_of(const struct bb_cell *cell, const struct bb_mac_setup *setup, enum bb_ssb_case *pattern,
                       int *l_max);

/* The block is yet to be checked. */
bool bb_ssb_from_pdu(const struct bb_cell *cell, const struct bb_mac_setup *setup, int64_t number,
                     const struct bb_fapi_ssb *pdu, struct bb_ssb *ssb, struct bb_pdu_fault *fault);

/* The reverse, of one whose k_SSB is bb_ssb_offset_of its place. */
struct bb_fapi_ssb bb_pdu_from_ssb(const struct bb_cell *cell, const struct bb_ssb *ssb);

#endif
