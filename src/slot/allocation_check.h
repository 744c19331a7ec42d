/* Whether a grant's PRBs and symbols are ones that the standard and the cell allow. A pure function. */
#ifndef BB_SLOT_ALLOCATION_CHECK_H
#define BB_SLOT_ALLOCATION_CHECK_H

#include "nr/grant.h"

/* The grant's DM-RS keys, and its numbers of PRBs and symbols, are each within their range. */
bool bb_allocation_check(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault);

#endif
