/* Where a control resource set (CORESET) and its control channel elements (CCEs) lie (TS 38.211 7.3.2.2). A resource
 * element group (REG) is one PRB in one symbol. Pure functions; the inline ones also run on a GPU. */
#ifndef BB_NR_CORESET_H
#define BB_NR_CORESET_H

#include "nr/grant.h"
#include "nr/pdcch.h"
#include "nr/re_set.h"

enum {
    BB_CORESET_GROUP_PRBS = 6,
    BB_CORESET_GROUPS = 45,
    BB_CORESET_SYMBOLS = 3, /* at most */
    BB_CCE_REGS = 6,
    BB_MOST_CCES = 16, /* of one PDCCH */
    BB_MOST_BUNDLES = BB_MOST_CCES * BB_CCE_REGS / 2,
    BB_PDCCH_DMRS_SUBCARRIERS = 0x222, /* a bit each */
};

/* What the places of a CORESET's CCEs follow from. It has no padding, so two can be compared as memory. */
struct bb_cce_map {
    uint64_t groups;         /* a bit each, from `prb_start`, which is its lowest PRB */
    int16_t prb_start, prbs; /* the box round them */
    int16_t symbol_start, symbols;
    int16_t bundle_prbs, bundles;
    int16_t rows, shift; /* 1 and 0 without interleaving */
};

void bb_coreset_defaults(struct bb_coreset *coreset, const struct bb_cell *cell);

/* Whether its PRBs and symbols are the carrier's and the slot's. The functions below need that. */
bool bb_coreset_check_place(const struct bb_coreset *coreset, const struct bb_cell *cell, struct bb_grant_fault *fault);

/* That, and whether the standard allows the rest of it. Only then are `rows` and the bundles of its map right. */
bool bb_coreset_check(const struct bb_coreset *coreset, const struct bb_cell *cell, struct bb_grant_fault *fault);

struct bb_cce_map bb_cce_map_of(const struct bb_coreset *coreset);

/* Some of its groups, a bit each as in the map. */
struct bb_prb_bits bb_coreset_prbs(const struct bb_cce_map *map, uint64_t groups);

struct bb_cce_span {
    int prb_start, prbs;
};

/* The PRBs of so many CCEs, in no order. Each has them in all of the CORESET's symbols. Returns how many spans. */
int bb_cce_spans(const struct bb_cce_map *map, int cce, int level, struct bb_cce_span spans[BB_MOST_BUNDLES]);

/* The same as a set. */
struct bb_prb_bits bb_cce_prbs(const struct bb_cce_map *map, int cce, int level);

/* The runs of neighbouring groups that hold any of those, which `all contiguous` fills with DM-RS (7.4.1.3.2). */
uint64_t bb_cce_runs(const struct bb_cce_map *map, int cce, int level);

/* Of the data's scrambling (7.3.2.3). */
static inline uint32_t bb_pdcch_c_init(const struct bb_pdcch *pdcch)
{
    return (((uint32_t)pdcch->scrambling_rnti << 16) + (uint32_t)pdcch->scrambling_id) & 0x7fffffff;
}

/* Of a symbol's DM-RS (7.4.1.3.1). */
static inline uint32_t bb_coreset_c_init(const struct bb_coreset *coreset, int slot_in_frame, int symbol)
{
    uint32_t id = (uint32_t)coreset->dmrs_id;
    return (((uint32_t)(BB_SYMBOLS * slot_in_frame + symbol + 1) * (2 * id + 1) << 17) + 2 * id) & 0x7fffffff;
}

BB_INLINE int bb_cce_bundles(const struct bb_cce_map *map)
{
    return BB_CCE_REGS / (map->bundle_prbs * map->symbols);
}

BB_INLINE unsigned bb_coreset_symbols(const struct bb_cce_map *map)
{
    return bb_symbols_in(map->symbol_start, map->symbol_start + map->symbols);
}

/* The first PRB of REG bundle f(x). */
BB_INLINE int bb_bundle_prb(const struct bb_cce_map *map, int x)
{
    if (map->rows > 1) {
        x = x % map->rows * (map->bundles / map->rows) + x / map->rows + map->shift;
        x -= x >= map->bundles ? map->bundles : 0;
    }
    int prb = x * map->bundle_prbs;
    if (!(map->groups & (map->groups + 1)))
        return map->prb_start + prb;
    int group = 0;
    for (int left = prb / BB_CORESET_GROUP_PRBS; left || !(map->groups >> group & 1); group++)
        left -= (int)(map->groups >> group & 1);
    return map->prb_start + group * BB_CORESET_GROUP_PRBS + prb % BB_CORESET_GROUP_PRBS;
}

#endif
