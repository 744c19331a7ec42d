/* Where the phase-tracking reference signal (PT-RS) lies in a grant without transform precoding (TS 38.211 6.4.1.2.2.1
 * and 7.4.1.2.2). It repeats a pilot of the grant's first DM-RS symbol, without the OCC. Pure functions. */
#ifndef BB_NR_PTRS_H
#define BB_NR_PTRS_H

#include "nr/grant.h"

/* Its symbols, a bit each; 0 if the grant has none. They are the same with transform precoding. */
unsigned bb_ptrs_symbols(const struct bb_grant *grant);

/* k_ref^RB: it is in every `frequency_density`th of the grant's PRBs, from this one. */
int bb_ptrs_first_prb(const struct bb_grant *grant);

/* k_ref^RE: its subcarrier in those. */
int bb_ptrs_subcarrier(const struct bb_grant *grant);

#endif
