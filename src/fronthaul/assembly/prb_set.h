/* Some of the PRBs of each symbol of a slot: those that its grants need, or those that did not come. Plain data and
 * pure functions. */
#ifndef BB_FRONTHAUL_ASSEMBLY_PRB_SET_H
#define BB_FRONTHAUL_ASSEMBLY_PRB_SET_H

#include "nr/srs.h"

enum { BB_PRB_WORDS = (BB_MAX_PRBS + 63) / 64 };

/* All zeros is empty. */
struct bb_prb_set {
    uint64_t words[BB_SYMBOLS][BB_PRB_WORDS];
};

/* `symbols` has a bit for each. */
void bb_prb_set_add(struct bb_prb_set *set, unsigned symbols, int prb_start, int prbs);

/* The symbols in which both have a PRB, a bit each. */
unsigned bb_prb_set_meet(const struct bb_prb_set *first, const struct bb_prb_set *second);

static inline bool bb_prb_set_is_empty(const struct bb_prb_set *set)
{
    return !bb_prb_set_meet(set, set);
}

/* The first PRB of a symbol, from this one on, that is in the set or that is not; or one beyond any carrier. */
int bb_prb_set_find(const struct bb_prb_set *set, int symbol, int prb, bool in_set);

/* Those of some grants, and of the SRS that are due in the slot. */
struct bb_prb_set bb_prb_set_of(const struct bb_grant *grants, int count, const struct bb_srs *srs, int srs_count,
                                int64_t number);

#endif
