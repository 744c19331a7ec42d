#include "slot/allocation_check.h"

#include "slot/plan.h"

static bool check_direction(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (cell->direction == BB_DOWNLINK)
        return !grant->second_hop_prb.given || bb_refuse(fault, "second_hop_prb", "is only for the uplink");
    if (grant->power_db)
        return bb_refuse(fault, "power_db", "is only for the downlink");
    return !(grant->vrb_bundle || grant->dmrs.reference_prb) ||
           bb_refuse(fault, grant->vrb_bundle ? "vrb_bundle" : "dmrs.reference_prb", "is only for the downlink");
}

static bool check_bandwidth_part(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (grant->bwp_start < 0 || grant->bwp_start >= cell->prbs)
        return bb_refuse(fault, "bwp_start", "%d is outside the carrier (PRBs 0 to %d)", grant->bwp_start,
                         cell->prbs - 1);
    if (grant->bwp_prbs < 0 || grant->bwp_prbs > cell->prbs - grant->bwp_start)
        return bb_refuse(fault, "bwp_prbs", "%d PRBs from PRB %d do not fit the carrier of %d (at most %d do)",
                         grant->bwp_prbs, grant->bwp_start, cell->prbs, cell->prbs - grant->bwp_start);
    return true;
}

/* Of the grant's PRBs from `first` on. Its keys are what is blamed for a wrong start and a wrong end. */
static bool check_prbs(const struct bb_cell *cell, const struct bb_grant *grant, int first, const char *start_key,
                       const char *end_key, struct bb_grant_fault *fault)
{
    int low = grant->bwp_start, end = grant->bwp_prbs ? low + grant->bwp_prbs : cell->prbs;
    const char *where = end - low < cell->prbs ? "bandwidth part" : "carrier";
    if (first < low || first >= end)
        return bb_refuse(fault, start_key, "%d is outside the %s (PRBs %d to %d)", first, where, low, end - 1);
    return first + grant->prbs <= end ||
           bb_refuse(fault, end_key, "%d PRBs from PRB %d end outside the %s of %d (at most %d fit)", grant->prbs,
                     first, where, end - low, end - first);
}

static bool check_bitmap(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (grant->second_hop_prb.given || grant->vrb_bundle)
        return bb_refuse(fault, grant->vrb_bundle ? "vrb_bundle" : "second_hop_prb",
                         "needs allocation type 1, and so no prb_bitmap");
    if (grant->prb_bitmap.count != grant->prbs)
        return bb_refuse(fault, "prb_bitmap", "has %d bits, and prbs is %d", grant->prb_bitmap.count, grant->prbs);
    struct bb_extent segments[BB_MAX_SEGMENTS];
    int count = bb_grant_segments(grant, segments);
    if (!count)
        return bb_refuse(fault, "prb_bitmap", "has no PRB");
    return count <= BB_MAX_SEGMENTS ||
           bb_refuse(fault, "prb_bitmap", "has %d separate runs of PRBs, and resource block groups make at most %d",
                     count, BB_MAX_SEGMENTS);
}

static bool check_interleaving(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (grant->vrb_bundle != 2 && grant->vrb_bundle != 4)
        return bb_refuse(fault, "vrb_bundle", "%d is not 2 or 4", grant->vrb_bundle);
    if (!grant->bwp_prbs)
        return bb_refuse(fault, "bwp_prbs", "missing; VRBs are interleaved over it");
    return grant->dmrs.reference_prb <= grant->bwp_start ||
           bb_refuse(fault, "dmrs.reference_prb", "%d is above bwp_start, %d", grant->dmrs.reference_prb,
                     grant->bwp_start);
}

static bool check_frequency(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (!check_bandwidth_part(cell, grant, fault) ||
        !check_prbs(cell, grant, grant->prb_start, "prb_start", "prbs", fault))
        return false;
    if (grant->second_hop_prb.given &&
        !check_prbs(cell, grant, grant->second_hop_prb.value, "second_hop_prb", "second_hop_prb", fault))
        return false;
    const struct bb_allowed reference = {"dmrs.reference_prb", grant->dmrs.reference_prb, 0, grant->prb_start};
    return bb_check_allowed(&reference, 1, fault) && (!grant->prb_bitmap.count || check_bitmap(grant, fault)) &&
           (!grant->vrb_bundle || check_interleaving(grant, fault));
}

static bool check_dmrs_symbols(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    unsigned symbols = (unsigned)grant->dmrs.symbols;
    if (symbols & ~bb_grant_symbols(grant))
        return bb_refuse(fault, "dmrs.symbols", "0x%04x has one outside symbols %d to %d", symbols, grant->symbol_start,
                         grant->symbol_start + grant->symbols - 1);
    if (__builtin_popcount(symbols) > BB_MAX_DMRS_SYMBOLS)
        return bb_refuse(fault, "dmrs.symbols", "0x%04x has more than %d", symbols, BB_MAX_DMRS_SYMBOLS);
    int second = bb_grant_second_hop_symbol(grant);
    if (grant->second_hop_prb.given && !(symbols >> second && symbols & bb_symbols_in(0, second)))
        return bb_refuse(fault, "dmrs.symbols", "0x%04x leaves a hop without DM-RS; the second begins at symbol %d",
                         symbols, second);
    return grant->dmrs.length == 1 || bb_dmrs_is_double(symbols) ||
           bb_refuse(fault, "dmrs.symbols", "0x%04x is not pairs of neighbours", symbols);
}

static bool check_type_a(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    const struct bb_dmrs *dmrs = &grant->dmrs;
    int least_end = bb_max(cell->direction == BB_UPLINK ? 4 : 3, dmrs->type_a_position + dmrs->length);
    if (grant->symbol_start > dmrs->type_a_position)
        return bb_refuse(fault, "symbol_start", "%d is after the first DM-RS symbol (0 to %d)", grant->symbol_start,
                         dmrs->type_a_position);
    return bb_grant_second_hop_symbol(grant) >= least_end ||
           bb_refuse(fault, "symbols", "%d is too few for this DM-RS with mapping type A%s (at least %d)",
                     grant->symbols, grant->second_hop_prb.given ? " and hopping" : "",
                     (least_end - grant->symbol_start) << grant->second_hop_prb.given);
}

static bool check_type_b(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    bool downlink = cell->direction == BB_DOWNLINK;
    int least = grant->dmrs.length == 2 ? 5 : 1 + downlink, most = BB_SYMBOLS - downlink;
    return (grant->symbols >= least && grant->symbols <= most) ||
           bb_refuse(fault, "symbols", "%d is out of range for this DM-RS with mapping type B (%d to %d)",
                     grant->symbols, least, most);
}

static bool check_time(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (grant->symbol_start + grant->symbols > BB_SYMBOLS)
        return bb_refuse(fault, "symbols", "%d symbols from symbol %d end outside the slot (at most %d fit)",
                         grant->symbols, grant->symbol_start, BB_SYMBOLS - grant->symbol_start);
    if (grant->second_hop_prb.given && grant->symbols < 2)
        return bb_refuse(fault, "symbols", "1 is too few for two hops");
    if (grant->second_hop_prb.given && grant->dmrs.length == 2)
        return bb_refuse(fault, "dmrs.length", "2 is not defined with hopping");
    return grant->dmrs.symbols                   ? check_dmrs_symbols(grant, fault)
           : grant->mapping_type == BB_MAPPING_A ? check_type_a(cell, grant, fault)
                                                 : check_type_b(cell, grant, fault);
}

bool bb_allocation_check(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    return check_direction(cell, grant, fault) && check_frequency(cell, grant, fault) && check_time(cell, grant, fault);
}
