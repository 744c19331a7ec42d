#include "nr/allocation.h"

#include "base/symbols.h"
#include "nr/dmrs.h"

struct bb_bundles bb_grant_bundles(const struct bb_grant *grant)
{
    /* They count from point A, but for SIB1 from CORESET 0, as its DM-RS does. */
    int size = grant->vrb_bundle, missing = (grant->bwp_start - grant->dmrs.reference_prb) % size;
    return (struct bb_bundles){grant->bwp_start - missing, bb_ceil_div(grant->bwp_prbs + missing, size) / 2 * size};
}

/* Where in the lower and the upper half the VRBs below one end. With an odd number of bundles, the last one stays in
 * its place and so continues the upper half. */
static void interleave(const struct bb_grant *grant, int vrb, int ends[2])
{
    struct bb_bundles bundles = bb_grant_bundles(grant);
    int size = grant->vrb_bundle, below = vrb - bundles.origin;
    int pairs = below / (2 * size) * size, rest = below % (2 * size);
    bool last = below >= 2 * bundles.half_prbs;
    ends[0] = bundles.origin + (last ? bundles.half_prbs : pairs + bb_min(rest, size));
    ends[1] = last ? vrb : bundles.origin + bundles.half_prbs + pairs + bb_max(rest - size, 0);
}

static int interleaved_segments(const struct bb_grant *grant, struct bb_extent *segments)
{
    int starts[2], ends[2], count = 0;
    interleave(grant, grant->prb_start, starts);
    interleave(grant, grant->prb_start + grant->prbs, ends);
    for (int half = 0; half < 2; half++)
        if (ends[half] > starts[half])
            segments[count++] = (struct bb_extent){bb_grant_symbols(grant), starts[half], ends[half] - starts[half]};
    return count;
}

static int bitmap_segments(const struct bb_grant *grant, struct bb_extent *segments)
{
    const struct bb_bit_string *bitmap = &grant->prb_bitmap;
    int count = 0;
    for (int first = 0, end = 0; first < bitmap->count; first = ++end) {
        while (end < bitmap->count && bb_bit_at(bitmap->words, end))
            end++;
        if (end > first && count++ < BB_MAX_SEGMENTS)
            segments[count - 1] = (struct bb_extent){bb_grant_symbols(grant), grant->prb_start + first, end - first};
    }
    return count;
}

int bb_grant_segments(const struct bb_grant *grant, struct bb_extent segments[BB_MAX_SEGMENTS])
{
    if (grant->prb_bitmap.count)
        return bitmap_segments(grant, segments);
    if (grant->vrb_bundle)
        return interleaved_segments(grant, segments);
    unsigned first_hop = bb_symbols_in(grant->symbol_start, bb_grant_second_hop_symbol(grant));
    segments[0] = (struct bb_extent){first_hop, grant->prb_start, grant->prbs};
    segments[1] = (struct bb_extent){bb_grant_symbols(grant) & ~first_hop, grant->second_hop_prb.value, grant->prbs};
    return 1 + grant->second_hop_prb.given;
}

struct bb_extent bb_grant_extent(const struct bb_grant *grant)
{
    struct bb_extent segments[BB_MAX_SEGMENTS];
    int count = bb_grant_segments(grant, segments), start = BB_MAX_PRBS, end = 0;
    for (const struct bb_extent *segment = segments; segment < segments + count; segment++) {
        start = bb_min(start, segment->prb_start);
        end = bb_max(end, segment->prb_start + segment->prbs);
    }
    return (struct bb_extent){bb_grant_symbols(grant), start, end - start};
}

struct bb_grant bb_grant_of_segment(const struct bb_grant *grant, struct bb_extent segment)
{
    struct bb_grant part = *grant;
    part.prb_start = segment.prb_start;
    part.prbs = segment.prbs;
    part.symbol_start = __builtin_ctz(segment.symbols);
    part.symbols = bb_popcount(segment.symbols);
    part.dmrs.symbols = (int)(bb_dmrs_symbols(grant) & segment.symbols);
    part.prb_bitmap = (struct bb_bit_string){0};
    part.second_hop_prb.given = false;
    part.vrb_bundle = 0;
    return part;
}
