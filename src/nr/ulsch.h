/* The rules for what only a PUSCH has: transform precoding, and control information beside its data. Pure functions. */
#ifndef BB_NR_ULSCH_H
#define BB_NR_ULSCH_H

#include "nr/allocation.h"
#include "nr/ulsch_dft.h"
#include "nr/ulsch_uci.h"

/* For a grant of either direction that has passed its other checks. */
bool bb_ulsch_check(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault);

/* For two grants' segments that share PRBs. */
bool bb_ulsch_check_pair(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_extent segment,
                         const struct bb_grant *other, struct bb_extent other_segment, struct bb_grant_fault *fault);

#endif
