/* Whether a slot's grants are valid, alone and together, and fit its buffers. Pure functions. */
#ifndef BB_SLOT_GRANT_CHECK_H
#define BB_SLOT_GRANT_CHECK_H

#include "nr/grant.h"

/* Checks each grant's values, each against the cell, and all against each other. Everything in nr, and all that
 * builds on it, takes grants that have passed. */
bool bb_grants_check(const struct bb_cell *cell, const struct bb_grant *grants, int count,
                     struct bb_grant_fault *fault);

/* What a slot's grants take up. All zeros is none. */
struct bb_load {
    uint8_t layers[BB_MAX_PRBS];
    int segments, blocks, bytes;
};

/* The same for one more grant beside some that have passed, and which make up the load. It adds to the load, which is
 * spoilt if the grant is refused. */
bool bb_grant_check(const struct bb_cell *cell, const struct bb_grant *grant, const struct bb_grant *const *others,
                    int count, struct bb_load *load, struct bb_grant_fault *fault);

/* The most layers that share a PRB. */
int bb_grants_most_layers(const struct bb_grant *grants, int count);

#endif
