/* Where on the carrier a grant lies: allocation types 0 and 1, frequency hopping and interleaved VRBs
 * (TS 38.214 5.1.2.2 and 6.3, TS 38.211 7.3.1.6). Pure functions. */
#ifndef BB_NR_ALLOCATION_H
#define BB_NR_ALLOCATION_H

#include "nr/grant.h"

/* A bandwidth part has at most 19 resource block groups, of which every other one makes a segment. */
enum { BB_MAX_SEGMENTS = 10 };

/* Some symbols of neighbouring PRBs. */
struct bb_extent {
    unsigned symbols; /* a bit each */
    int prb_start, prbs;
};

/* The bundles of a bandwidth part, of which the even VRB bundles go to the lower half and the odd ones to the upper. */
struct bb_bundles {
    int origin;    /* the PRB at which the first would begin if it were whole */
    int half_prbs; /* from there to the upper half */
};

/* Whether `prb_start`, `prbs` and its symbols say all. */
BB_INLINE bool bb_grant_is_contiguous(const struct bb_grant *grant)
{
    return !grant->prb_bitmap.count && !grant->second_hop_prb.given && !grant->vrb_bundle;
}

/* Where the second hop begins, or the symbol after the grant's last if it does not hop. */
BB_INLINE int bb_grant_second_hop_symbol(const struct bb_grant *grant)
{
    return grant->symbol_start + (grant->second_hop_prb.given ? grant->symbols / 2 : grant->symbols);
}

/* Cuts a grant into segments: its two hops, or its runs of neighbouring PRBs from the lowest. Returns how many there
 * are, of which it writes at most BB_MAX_SEGMENTS. */
int bb_grant_segments(const struct bb_grant *grant, struct bb_extent segments[BB_MAX_SEGMENTS]);

/* The box round them. */
struct bb_extent bb_grant_extent(const struct bb_grant *grant);

/* A contiguous grant of just one segment, with the DM-RS that the whole grant has there. */
struct bb_grant bb_grant_of_segment(const struct bb_grant *grant, struct bb_extent segment);

/* Of a grant with interleaved VRBs, whose `bwp_prbs` is given. */
struct bb_bundles bb_grant_bundles(const struct bb_grant *grant);

#endif
