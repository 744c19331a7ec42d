/* Uplink control information (UCI), as PUCCH and PUSCH carry it. Plain data. */
#ifndef BB_NR_UCI_H
#define BB_NR_UCI_H

#include "base/bit_string.h"

enum { BB_MAX_UCI_BITS = 1706 }; /* that are coded together */

enum bb_uci_kind { BB_UCI_HARQ, BB_UCI_SR, BB_UCI_CSI1, BB_UCI_CSI2, BB_UCI_KINDS };

struct bb_uci_field {
    int count;                                   /* of bits; 0 if there are to be none */
    bool ok;                                     /* they were there, and have passed their CRC if they have one */
    uint32_t words[(BB_MAX_UCI_BITS + 31) / 32]; /* as in struct bb_bit_string */
};

struct bb_uci {
    struct bb_uci_field fields[BB_UCI_KINDS];
};

#endif
