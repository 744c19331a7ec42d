/* Precoding by matrices that a MAC or the configuration has given, each known by its index (PMI). Plain data. */
#ifndef BB_NR_PRECODING_H
#define BB_NR_PRECODING_H

#include "nr/beams.h"

enum { BB_MAX_PRGS = (BB_MAX_PRBS + 1) / 2 };

/* What a downlink PDU asks for. PMI 0 puts port p on antenna p, and so does a precoding of all zeros.
 *
 * Precoding resource block groups (PRGs) begin at the multiples of `prg_prbs` from point A, and the first PMI is that
 * of the group with the PDU's lowest PRB. A single PMI is for all of the PDU. */
struct bb_precoding {
    int count, prg_prbs;
    uint16_t pmis[BB_MAX_PRGS];
    struct bb_beam_ids beams; /* with category B, also of a PUSCH. The matrices then lead to the streams */
};

struct bb_precoding_matrix {
    int pmi;
    int layers, antennas; /* any further antennas of the cell are silent */
    int first_weight;     /* [layer][antenna] from there */
};

/* Matrices by rising PMI. The memory is its maker's. */
struct bb_codebook {
    int count;
    const struct bb_precoding_matrix *matrices;
    const struct bb_complex *weights;
};

#endif
