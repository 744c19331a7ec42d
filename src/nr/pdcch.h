/* The physical downlink control channel (TS 38.211 7.3.2): what a MAC says of one DCI. Plain data. */
#ifndef BB_NR_PDCCH_H
#define BB_NR_PDCCH_H

#include "base/bit_string.h"
#include "nr/precoding.h"

enum { BB_MAX_PDCCHS = 64 }; /* in one slot */

enum bb_precoder_granularity { BB_SAME_AS_BUNDLE, BB_ALL_CONTIGUOUS };

struct bb_coreset {
    struct bb_bit_string groups; /* a bit for each 6 PRBs, from `prb_start` */
    int prb_start;               /* from point A */
    bool from_mib;               /* CORESET 0: its DM-RS counts from its lowest PRB, and it needs no `rows` */
    int symbol_start, symbols;
    int dmrs_id;
    int bundle, rows, shift; /* of the interleaver; `rows` is 0 without one */
    enum bb_precoder_granularity granularity;
};

struct bb_pdcch {
    struct bb_coreset coreset;
    int rnti;
    int cce, level;
    int scrambling_id, scrambling_rnti;
    struct bb_bit_string bits;
    double power_db; /* of an RE, over that of a PDSCH layer at the cell's level */
    struct bb_precoding precoding;
};

#endif
