/* Which resource elements (REs) carry a grant's data, and in what order (TS 38.211 6.3.1.6, 7.3.1.5 and 7.3.1.6).
 * Channels first reserve REs in the slot; each of a grant's segments then has a map, which leaves those out, and the
 * grant's DM-RS and PT-RS. Plain data and pure functions. */
#ifndef BB_SLOT_RE_MAP_H
#define BB_SLOT_RE_MAP_H

#include "slot/reserved.h"

/* A segment's PRBs. */
struct bb_prb_run {
    int16_t start, end;
    int16_t first_ptrs; /* the first with PT-RS, which may be past the end */
};

/* A segment's data REs on one layer, as counted over the whole grant: by subcarrier of its VRBs, and then by symbol. It
 * holds what all its PRBs have in common, so it is read together with the slot's reservations. */
struct bb_re_map {
    /* Of each symbol, with the earlier segments' but for interleaved ones. The last is the grant's number of them. */
    int first_re[BB_SYMBOLS + 1];
    uint16_t subcarriers[BB_SYMBOLS]; /* of a PRB without reservations or PT-RS, a bit each; 0 outside the segment */
    uint8_t per_prb[BB_SYMBOLS];      /* how many those are */
    uint8_t all_per_prb;              /* in all symbols together */
    uint8_t ptrs_subcarrier, ptrs_spacing;
    /* A bit each. The last are those in which not every PRB simply continues the one before. */
    uint16_t reserved_symbols, ptrs_symbols, varying_symbols;
    struct bb_prb_run prbs;
    /* With interleaved VRBs, its bundles alternate with those of the grant's other segment. */
    struct bb_prb_run other;
    int16_t bundle_prbs;    /* 0 without another segment */
    int16_t bundle_origin;  /* see struct bb_bundles */
    int16_t other_distance; /* from one of its bundles to the other's that comes next */
};

/* The grant has passed bb_grants_check. Returns how many segments it has. */
int bb_re_maps_make(const struct bb_reserved *reserved, const struct bb_grant *grant,
                    struct bb_re_map maps[BB_MAX_SEGMENTS]);

/* Whether such a grant can be sent round the reservations and its PT-RS: its DM-RS is clear of them, and enough REs are
 * left for its transport block. */
bool bb_re_map_check(const struct bb_reserved *reserved, const struct bb_grant *grant, struct bb_grant_fault *fault);

BB_INLINE bool bb_re_map_has_ptrs(const struct bb_re_map *map, int prb)
{
    return map->ptrs_symbols && !((prb - map->prbs.first_ptrs) & (map->ptrs_spacing - 1));
}

/* The bit of the subcarrier with PT-RS in one of the segment's PRBs, or 0. Reservations take its place. */
BB_INLINE unsigned bb_re_map_ptrs(const struct bb_re_map *map, const struct bb_reserved *reserved, int prb, int symbol)
{
    return map->ptrs_symbols >> symbol & 1 && bb_re_map_has_ptrs(map, prb)
               ? 1u << map->ptrs_subcarrier & ~bb_reserved_subcarriers(reserved, prb, symbol)
               : 0;
}

/* The subcarriers with data there, a bit each. */
BB_INLINE unsigned bb_re_map_subcarriers(const struct bb_re_map *map, const struct bb_reserved *reserved, int prb,
                                         int symbol)
{
    unsigned all = map->subcarriers[symbol];
    return map->varying_symbols >> symbol & 1
               ? all & ~bb_reserved_subcarriers(reserved, prb, symbol) & ~bb_re_map_ptrs(map, reserved, prb, symbol)
               : all;
}

/* How many data REs a run has in one symbol, below the PRB `end`. */
BB_INLINE int bb_re_map_count(const struct bb_re_map *map, const struct bb_reserved *reserved, struct bb_prb_run run,
                              int end, int symbol)
{
    end = bb_clamp(end, run.start, run.end);
    unsigned all = map->subcarriers[symbol];
    bool has_ptrs = map->ptrs_symbols >> symbol & 1;
    int count = (end - run.start) * map->per_prb[symbol];
    if (!(map->reserved_symbols >> symbol & 1))
        return count - (has_ptrs ? bb_ceil_div(end - run.first_ptrs, map->ptrs_spacing) : 0);
    for (int prb = run.first_ptrs; has_ptrs && prb < end; prb += map->ptrs_spacing)
        count -= !(bb_reserved_subcarriers(reserved, prb, symbol) >> map->ptrs_subcarrier & 1);
    return count - bb_reserved_count(reserved, symbol, run.start, end, bb_reserved_pattern(all, all));
}

/* How many data REs come before a PRB of a symbol that is not one of `varying_symbols`. */
BB_INLINE int bb_re_map_first_uniform(const struct bb_re_map *map, int prb, int symbol)
{
    return map->first_re[symbol] + (prb - map->prbs.start) * map->per_prb[symbol];
}

/* The PRB after the last whose data follows on from that of `prb`. */
BB_INLINE int bb_re_map_bundle_end(const struct bb_re_map *map, int prb)
{
    return map->bundle_prbs ? map->bundle_origin + ((prb - map->bundle_origin) | (map->bundle_prbs - 1)) + 1
                            : map->prbs.end;
}

/* How many data REs of the grant come before those that the PRBs from `prb` up to `end` have in a symbol, and with
 * them. `end` is at most bb_re_map_bundle_end. */
BB_INLINE int bb_re_map_up_to(const struct bb_re_map *map, const struct bb_reserved *reserved, int prb, int end,
                              int symbol)
{
    if (!(map->varying_symbols >> symbol & 1))
        return bb_re_map_first_uniform(map, end, symbol);
    int count = map->first_re[symbol] + bb_re_map_count(map, reserved, map->prbs, end, symbol);
    if (!map->bundle_prbs)
        return count;
    int other_end = bb_re_map_bundle_end(map, prb) - map->bundle_prbs + map->other_distance;
    return count + bb_re_map_count(map, reserved, map->other, other_end, symbol);
}

/* How many come before one of the segment's PRBs, in any symbol. */
BB_INLINE int bb_re_map_first(const struct bb_re_map *map, const struct bb_reserved *reserved, int prb, int symbol)
{
    return bb_re_map_up_to(map, reserved, prb, prb, symbol);
}

#endif
