/* Resources that are not available for PDSCH, and on which nothing is sent (TS 38.214 5.1.4). Plain data. */
#ifndef BB_NR_RATE_MATCH_H
#define BB_NR_RATE_MATCH_H

#include "nr/pdcch.h"

enum { BB_MAX_RATE_MATCHES = 32 }; /* in one slot */

/* A whole CORESET if that has any `groups`, and otherwise a pattern. */
struct bb_rate_match {
    struct bb_coreset coreset; /* only its PRBs and symbols count */
    int prb_start, prbs;
    struct bb_bit_string prb_bitmap; /* from `prb_start`; if it has bits, it takes the place of `prbs` */
    struct bb_bit_string symbol_bitmap;
    struct bb_bit_string subcarrier_bitmap; /* of each PRB; without bits, all 12 */
};

#endif
