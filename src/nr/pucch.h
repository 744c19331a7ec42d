/* The physical uplink control channel (TS 38.211 6.3.2): what a MAC says of one. Plain data. */
#ifndef BB_NR_PUCCH_H
#define BB_NR_PUCCH_H

#include "nr/grant.h"
#include "nr/uci.h"

enum { BB_MAX_PUCCHS = 128 }; /* in one slot */

enum bb_group_hopping { BB_GROUP_HOPPING_NEITHER, BB_GROUP_HOPPING_ENABLE, BB_GROUP_HOPPING_DISABLE };

/* PRBs count from point A. */
struct bb_pucch {
    int rnti, format;
    int prb_start, prbs;
    struct bb_optional second_hop_prb;
    int symbol_start, symbols;
    enum bb_group_hopping group_hopping;
    int hopping_id;
    int cyclic_shift;          /* m_0, of formats 0 and 1 */
    int occ_index, occ_length; /* in time with format 1, and before the DFT with format 4 */
    bool additional_dmrs, pi2_bpsk;
    int scrambling_id;
    int dmrs_id;            /* of format 2 */
    int bits[BB_UCI_KINDS]; /* how many of each kind */
    double max_code_rate;   /* which parts the coded bits between CSI part 2 and the rest */
    struct bb_beam_ids beams;
};

#endif
