/* The frequencies and the TDD table of a CONFIG.request. They must agree with the cell's file, and fill in what that
 * leaves out. Pure. */
#ifndef BB_MAC_CARRIER_TLVS_H
#define BB_MAC_CARRIER_TLVS_H

#include "config/carrier.h"
#include "mac/fapi.h"

/* For one request. It starts with the first two, and zeros. */
struct bb_carrier_reader {
    struct bb_carrier *carrier;
    const struct bb_cell_config *config; /* as the file has it */
    bool says_tdd, says_fdd;
    int period_us;
    int symbols; /* of the table so far, which runs on from one TLV to the next */
    uint8_t table[BB_MAX_TDD_SLOTS][BB_SYMBOLS];
};

/* TLVs that are not the carrier's are ignored. */
bool bb_carrier_take(struct bb_carrier_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error);
bool bb_carrier_finish(const struct bb_carrier_reader *reader, struct bb_error *error);

/* Writes the file's frequencies and duplex mode, and returns how many TLVs that took. */
int bb_put_carrier(struct bb_codec *out, const struct bb_cell_config *config);

#endif
