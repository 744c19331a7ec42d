/* What a slot's channels report once it is over. The thread that delivers slots. */
#ifndef BB_PHY_RESULTS_H
#define BB_PHY_RESULTS_H

#include "phy/prach/result.h"
#include "phy/pucch/result.h"
#include "phy/sch/block.h"

struct bb_cell_state;

struct bb_results {
    /* The caller sets these. If the slot was given up, only the plan is in the host's buffers. */
    const struct bb_cell *cell;
    void *const *host;
    int64_t number;
    struct bb_block common; /* how the slot has fared, which all its blocks share */
    struct bb_cell_state *state;

    bool transmits;                /* a downlink slot has something for the radio, in time */
    int ports_sounded, ports_lost; /* SRS ports that have become the latest, and that have not */
    int block_count;
    struct bb_block blocks[BB_MAX_USERS]; /* in the order of the PDUs */
    int pucch_count;
    struct bb_pucch_result pucchs[BB_MAX_PUCCHS];        /* likewise */
    int occasions, preamble_count;                       /* of the PRACH occasions that end in the slot */
    struct bb_preamble preambles[BB_MAX_SLOT_PREAMBLES]; /* by occasion */
    struct bb_uci pusch_uci[BB_MAX_USERS];               /* that the blocks point to */
};

/* `channels` are those of the slot's job, a bit each. */
void bb_results_collect(struct bb_results *results, unsigned channels);

#endif
