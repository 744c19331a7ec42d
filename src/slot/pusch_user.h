/* What a plan holds of a PUSCH beyond what a PDSCH has. Plain data. */
#ifndef BB_SLOT_PUSCH_USER_H
#define BB_SLOT_PUSCH_USER_H

#include "nr/ulsch.h"

/* All zeros for a grant with neither UCI nor transform precoding. A grant's segments have the same. */
struct bb_pusch_user {
    struct bb_uci_layout layout;
    /* With transform precoding. */
    int16_t slot_in_frame;
    uint16_t ptrs_symbols; /* a bit each */
    uint32_t ptrs_c_init;
};

struct bb_plan;
struct bb_user;

/* For the user that has just been added, once the plan's lists have room for all its resource elements. It leaves the
 * transport block those that neither UCI nor PT-RS takes. */
void bb_plan_pusch_user(struct bb_plan *plan, struct bb_user *user, int slot_in_frame);

/* How many of the grant's resource elements come before a symbol. */
BB_INLINE int bb_pusch_first_re(const struct bb_pusch_user *pusch, int symbol)
{
    int first = 0;
    for (int before = 0; before < symbol; before++)
        first += pusch->layout.symbols[before].res;
    return first;
}

#endif
