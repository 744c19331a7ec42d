#include "nr/coreset.h"

enum { MIB_BUNDLE = 6, MIB_ROWS = 2, MOST_SHIFT = 274, MOST_RUNS = 4 };

void bb_coreset_defaults(struct bb_coreset *coreset, const struct bb_cell *cell)
{
    coreset->symbols = 1;
    coreset->dmrs_id = coreset->shift = cell->pci;
}

static uint64_t groups_of(const struct bb_coreset *coreset)
{
    return coreset->groups.words[0] | (uint64_t)coreset->groups.words[1] << 32;
}

bool bb_coreset_check_place(const struct bb_coreset *coreset, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    if (coreset->groups.count > BB_CORESET_GROUPS)
        return bb_refuse(fault, "coreset.groups", "has %d bits, and may have %d, one for each %d PRBs",
                         coreset->groups.count, BB_CORESET_GROUPS, BB_CORESET_GROUP_PRBS);
    if (!groups_of(coreset))
        return bb_refuse(fault, "coreset.groups", "has no 1; set one for each %d PRBs that the CORESET has",
                         BB_CORESET_GROUP_PRBS);
    const struct bb_allowed ranges[] = {
        {"coreset.prb_start", coreset->prb_start, 0, cell->prbs - 1},
        {"coreset.symbols", coreset->symbols, 1, BB_CORESET_SYMBOLS},
        {"coreset.symbol_start", coreset->symbol_start, 0, BB_SYMBOLS - bb_clamp(coreset->symbols, 1, BB_SYMBOLS)},
    };
    if (!bb_check_allowed(ranges, BB_COUNT(ranges), fault))
        return false;
    int end = coreset->prb_start + (64 - __builtin_clzll(groups_of(coreset))) * BB_CORESET_GROUP_PRBS;
    return end <= cell->prbs ||
           bb_refuse(fault, "coreset.groups", "the last takes PRBs %d to %d, and the carrier has %d",
                     end - BB_CORESET_GROUP_PRBS, end - 1, cell->prbs);
}

/* TS 38.211 7.3.2.2 and TS 38.213 13. */
static bool check_coreset_0(const struct bb_coreset *coreset, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    uint64_t groups = groups_of(coreset) >> __builtin_ctzll(groups_of(coreset));
    if (groups != 0xf && groups != 0xff && groups != 0xffff)
        return bb_refuse(fault, "coreset.groups", "CORESET 0 has 4, 8 or 16 groups, side by side");
    if (coreset->rows && (coreset->rows != MIB_ROWS || coreset->bundle != MIB_BUNDLE))
        return bb_refuse(fault, "coreset.interleaving", "CORESET 0 has bundles of %d and %d rows; leave it out",
                         MIB_BUNDLE, MIB_ROWS);
    if (coreset->shift != cell->pci)
        return bb_refuse(fault, "coreset.interleaving.shift", "is %d, and that of CORESET 0 is the PCI, %d",
                         coreset->shift, cell->pci);
    if (coreset->dmrs_id != cell->pci)
        return bb_refuse(fault, "coreset.dmrs_id", "is %d, and that of CORESET 0 is the PCI, %d", coreset->dmrs_id,
                         cell->pci);
    return coreset->granularity == BB_SAME_AS_BUNDLE ||
           bb_refuse(fault, "coreset.granularity", "that of CORESET 0 is bundle");
}

static bool check_interleaver(const struct bb_coreset *coreset, const struct bb_cell *cell,
                              struct bb_grant_fault *fault)
{
    int small = coreset->symbols == 3 ? 3 : 2;
    if (coreset->bundle != small && coreset->bundle != BB_CCE_REGS)
        return bb_refuse(fault, "coreset.interleaving.bundle", "%d is not %d or %d, which a CORESET of %d symbol%s has",
                         coreset->bundle, small, BB_CCE_REGS, coreset->symbols, coreset->symbols > 1 ? "s" : "");
    if (coreset->rows != 2 && coreset->rows != 3 && coreset->rows != 6)
        return bb_refuse(fault, "coreset.interleaving.rows", "%d is not 2, 3 or 6", coreset->rows);
    if (coreset->shift != cell->pci && (coreset->shift < 0 || coreset->shift > MOST_SHIFT))
        return bb_refuse(fault, "coreset.interleaving.shift", "%d is not 0 to %d, or the PCI", coreset->shift,
                         MOST_SHIFT);
    int regs = __builtin_popcountll(groups_of(coreset)) * BB_CORESET_GROUP_PRBS * coreset->symbols;
    return regs % (coreset->bundle * coreset->rows) == 0 ||
           bb_refuse(fault, "coreset.interleaving.rows",
                     "the CORESET's %d REGs do not fill %d rows of bundles of %d; change its groups, or the rows", regs,
                     coreset->rows, coreset->bundle);
}

bool bb_coreset_check(const struct bb_coreset *coreset, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    const struct bb_allowed id = {"coreset.dmrs_id", coreset->dmrs_id, 0, UINT16_MAX};
    if (!bb_coreset_check_place(coreset, cell, fault) || !bb_check_allowed(&id, 1, fault))
        return false;
    if (coreset->from_mib)
        return check_coreset_0(coreset, cell, fault);
    if ((coreset->rows || (coreset->bundle && coreset->bundle != BB_CCE_REGS)) &&
        !check_interleaver(coreset, cell, fault))
        return false;
    /* TS 38.213 10.1. */
    uint64_t firsts = groups_of(coreset) & ~(groups_of(coreset) << 1);
    return coreset->granularity == BB_SAME_AS_BUNDLE || __builtin_popcountll(firsts) <= MOST_RUNS ||
           bb_refuse(fault, "coreset.granularity", "contiguous allows %d runs of groups, and the CORESET has %d",
                     MOST_RUNS, __builtin_popcountll(firsts));
}

struct bb_cce_map bb_cce_map_of(const struct bb_coreset *coreset)
{
    int first = __builtin_ctzll(groups_of(coreset));
    uint64_t groups = groups_of(coreset) >> first;
    int rows = coreset->from_mib ? MIB_ROWS : bb_max(coreset->rows, 1);
    int bundle = coreset->rows && coreset->bundle >= coreset->symbols && coreset->bundle < BB_CCE_REGS ? coreset->bundle
                                                                                                       : BB_CCE_REGS;
    int bundles = __builtin_popcountll(groups) * BB_CORESET_GROUP_PRBS * coreset->symbols / bundle;
    return (struct bb_cce_map){
        .groups = groups,
        .prb_start = (int16_t)(coreset->prb_start + first * BB_CORESET_GROUP_PRBS),
        .prbs = (int16_t)((64 - __builtin_clzll(groups)) * BB_CORESET_GROUP_PRBS),
        .symbol_start = (int16_t)coreset->symbol_start,
        .symbols = (int16_t)coreset->symbols,
        .bundle_prbs = (int16_t)(bundle / coreset->symbols),
        .bundles = (int16_t)bundles,
        .rows = (int16_t)rows,
        .shift = (int16_t)(rows > 1 ? coreset->shift % bundles : 0),
    };
}

struct bb_prb_bits bb_coreset_prbs(const struct bb_cce_map *map, uint64_t groups)
{
    struct bb_prb_bits set = {0};
    BB_EACH_BIT (first, groups & ~(groups << 1))
        bb_prb_bits_add(&set, map->prb_start + first * BB_CORESET_GROUP_PRBS,
                        __builtin_ctzll(~(groups >> first)) * BB_CORESET_GROUP_PRBS);
    return set;
}

/* The bundles of one row of the interleaver are neighbours, unless the CORESET's end or a gap comes between them. */
int bb_cce_spans(const struct bb_cce_map *map, int cce, int level, struct bb_cce_span spans[BB_MOST_BUNDLES])
{
    int each = bb_cce_bundles(map), end = (cce + level) * each, count = 0;
    for (int first = cce * each; first < bb_min(cce * each + map->rows, end); first++) {
        int more = (end - 1 - first) / map->rows, prb = bb_bundle_prb(map, first);
        bool is_whole = !more || bb_bundle_prb(map, first + more * map->rows) == prb + more * map->bundle_prbs;
        spans[count++] = (struct bb_cce_span){prb, (is_whole ? 1 + more : 1) * map->bundle_prbs};
        for (int x = first + map->rows; !is_whole && x < end; x += map->rows)
            spans[count++] = (struct bb_cce_span){bb_bundle_prb(map, x), map->bundle_prbs};
    }
    return count;
}

struct bb_prb_bits bb_cce_prbs(const struct bb_cce_map *map, int cce, int level)
{
    struct bb_cce_span spans[BB_MOST_BUNDLES];
    struct bb_prb_bits set = {0};
    for (int i = 0, count = bb_cce_spans(map, cce, level, spans); i < count; i++)
        bb_prb_bits_add(&set, spans[i].prb_start, spans[i].prbs);
    return set;
}

uint64_t bb_cce_runs(const struct bb_cce_map *map, int cce, int level)
{
    if (!(map->groups & (map->groups + 1)))
        return map->groups;
    uint64_t used = 0, runs = 0;
    for (int each = bb_cce_bundles(map), x = cce * each; x < (cce + level) * each; x++)
        used |= BB_BIT((bb_bundle_prb(map, x) - map->prb_start) / BB_CORESET_GROUP_PRBS);
    BB_EACH_BIT (first, map->groups & ~(map->groups << 1)) {
        uint64_t run = map->groups & ~(map->groups + BB_BIT(first)); /* the carry clears just that run */
        runs |= run & used ? run : 0;
    }
    return runs;
}
