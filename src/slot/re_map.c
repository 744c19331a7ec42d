#include "slot/re_map.h"

#include "nr/dmrs.h"
#include "nr/ptrs.h"
#include "nr/transport.h"

/* All but where it lies in the grant. */
static struct bb_re_map map_of(const struct bb_reserved *reserved, const struct bb_grant *grant,
                               struct bb_extent segment)
{
    struct bb_re_map map = {.prbs = {(int16_t)segment.prb_start, (int16_t)(segment.prb_start + segment.prbs), 0}};
    unsigned with_dmrs = bb_dmrs_symbols(grant), beside_dmrs = bb_dmrs_data_subcarriers(&grant->dmrs);
    int count_beside_dmrs = bb_popcount(beside_dmrs);
    BB_EACH_BIT (symbol, segment.symbols) {
        map.subcarriers[symbol] = (uint16_t)(with_dmrs >> symbol & 1 ? beside_dmrs : BB_ALL_SUBCARRIERS);
        map.per_prb[symbol] = (uint8_t)(with_dmrs >> symbol & 1 ? count_beside_dmrs : BB_SUBCARRIERS);
        map.all_per_prb += map.per_prb[symbol];
    }
    BB_EACH_BIT (symbol, segment.symbols & reserved->box.symbols)
        if (bb_reserved_count(reserved, symbol, map.prbs.start, map.prbs.end,
                              bb_reserved_pattern(map.subcarriers[symbol], map.subcarriers[symbol])))
            map.reserved_symbols |= (uint16_t)(1u << symbol);
    return map;
}

/* Its PRBs are counted from the lowest of each hop, over the gaps. */
static void add_ptrs(const struct bb_grant *grant, const struct bb_extent *segments, struct bb_re_map *maps, int count)
{
    int spacing = grant->ptrs.frequency_density, next = bb_ptrs_first_prb(grant);
    for (int i = 0; i < count; i++) {
        maps[i].ptrs_symbols = (uint16_t)(bb_ptrs_symbols(grant) & segments[i].symbols);
        maps[i].ptrs_subcarrier = (uint8_t)bb_ptrs_subcarrier(grant);
        maps[i].ptrs_spacing = (uint8_t)spacing;
        maps[i].prbs.first_ptrs = (int16_t)(segments[i].prb_start + next);
        next = grant->second_hop_prb.given ? next : (next - segments[i].prbs) & (spacing - 1);
    }
}

static void interleave(const struct bb_grant *grant, struct bb_re_map halves[2])
{
    struct bb_bundles bundles = bb_grant_bundles(grant);
    for (int half = 0; half < 2; half++) {
        struct bb_re_map *map = &halves[half];
        map->other = halves[!half].prbs;
        map->reserved_symbols |= halves[!half].reserved_symbols;
        map->varying_symbols = (uint16_t)bb_grant_symbols(grant);
        map->bundle_prbs = (int16_t)grant->vrb_bundle;
        map->bundle_origin = (int16_t)bundles.origin;
        map->other_distance = (int16_t)(half ? grant->vrb_bundle - bundles.half_prbs : bundles.half_prbs);
    }
}

int bb_re_maps_make(const struct bb_reserved *reserved, const struct bb_grant *grant,
                    struct bb_re_map maps[BB_MAX_SEGMENTS])
{
    struct bb_extent segments[BB_MAX_SEGMENTS];
    int count = bb_grant_segments(grant, segments), total = 0;
    for (int i = 0; i < count; i++)
        maps[i] = map_of(reserved, grant, segments[i]);
    if (grant->ptrs.time_density && !grant->transform_precoding)
        add_ptrs(grant, segments, maps, count);
    if (grant->vrb_bundle && count == 2)
        interleave(grant, maps);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (struct bb_re_map *map = maps; map < maps + count; map++) {
            map->first_re[symbol] = map->bundle_prbs && map > maps ? maps->first_re[symbol] : total;
            total += bb_re_map_count(map, reserved, map->prbs, map->prbs.end, symbol);
        }
    for (struct bb_re_map *map = maps; map < maps + count; map++) {
        map->first_re[BB_SYMBOLS] = total;
        map->varying_symbols |= map->reserved_symbols | map->ptrs_symbols;
    }
    return count;
}

/* A UE need not handle DM-RS on REs that are not available for its PDSCH (TS 38.214 5.1.4). */
static bool check_dmrs(const struct bb_reserved *reserved, const struct bb_grant *grant, struct bb_prb_run prbs,
                       struct bb_grant_fault *fault)
{
    const struct bb_dmrs *dmrs = &grant->dmrs;
    uint16_t pilots = 0;
    for (int layer = 0; layer < dmrs->layers; layer++)
        for (int pilot = 0; pilot < bb_dmrs_pilots_per_prb(dmrs->type); pilot++)
            pilots |= 1 << bb_dmrs_subcarrier(dmrs->type, bb_dmrs_cdm_group(dmrs->type, dmrs->ports[layer]), pilot);
    BB_EACH_BIT (symbol, bb_dmrs_symbols(grant) & reserved->box.symbols)
        for (int prb = prbs.start; prb < prbs.end; prb++)
            if (bb_reserved_subcarriers(reserved, prb, symbol) & pilots)
                return bb_refuse(fault, "dmrs",
                                 "the DM-RS of RNTI %d in symbol %d falls on PRB %d, which another channel has "
                                 "reserved there; choose other DM-RS positions or other PRBs",
                                 grant->rnti, symbol, prb);
    return true;
}

bool bb_re_map_check(const struct bb_reserved *reserved, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    bool meets = reserved->box.symbols & bb_grant_symbols(grant);
    if (!meets && !grant->ptrs.time_density)
        return true;
    struct bb_re_map maps[BB_MAX_SEGMENTS] = {0};
    for (int i = bb_re_maps_make(reserved, grant, maps) - 1; i >= 0; i--)
        if (!check_dmrs(reserved, grant, maps[i].prbs, fault))
            return false;
    struct bb_transport transport = bb_transport_of(grant);
    int left = maps[0].first_re[BB_SYMBOLS];
    /* A later transmission only adds to what the UE has, so any of each code block will do. */
    int each = grant->rv || grant->retransmission
                   ? 1
                   : bb_ceil_div(transport.block_bits, transport.layers * transport.bits_per_symbol);
    return left >= transport.elements || left >= each * transport.blocks ||
           bb_refuse(fault, "mcs",
                     "%s RNTI %d only %d of its %d resource elements, and its block of %d bits needs %d; choose a "
                     "lower MCS or other PRBs",
                     meets ? "other channels leave" : "PT-RS leaves", grant->rnti, left, transport.elements,
                     transport.tb_bits, each * transport.blocks);
}
