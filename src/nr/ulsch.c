#include "nr/ulsch.h"

#include "nr/allocation.h"
#include "nr/dmrs.h"

static bool is_dft_size(int prbs)
{
    for (int factor = 2; factor <= 5; factor++)
        while (prbs % factor == 0)
            prbs /= factor;
    return prbs == 1;
}

static bool check_size(int prbs, struct bb_grant_fault *fault)
{
    int below = prbs;
    while (!is_dft_size(below))
        below--;
    return below == prbs ||
           bb_refuse(fault, "prbs", "%d is not a product of 2, 3 and 5, as transform precoding needs; %d is", prbs,
                     below);
}

static bool check_ptrs(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    const struct bb_ptrs *ptrs = &grant->ptrs;
    if (!ptrs->time_density)
        return true;
    if (ptrs->time_density != 1 && ptrs->time_density != 2)
        return bb_refuse(fault, "ptrs.time_density", "%d is not 1 or 2, as transform precoding needs",
                         ptrs->time_density);
    if (ptrs->frequency_density || ptrs->re_offset || ptrs->power_db != 0)
        return bb_refuse(fault,
                         ptrs->frequency_density ? "ptrs.frequency_density"
                         : ptrs->re_offset       ? "ptrs.re_offset"
                                                 : "ptrs.power_db",
                         "is not for transform precoding, whose PT-RS has groups and group_samples");
    if (ptrs->group_samples != 2 && ptrs->group_samples != 4)
        return bb_refuse(fault, "ptrs.group_samples", "%d is not 2 or 4", ptrs->group_samples);
    if (ptrs->groups != 2 && ptrs->groups != 4 && (ptrs->groups != 8 || ptrs->group_samples != 4))
        return bb_refuse(fault, "ptrs.groups", "%d is not 2 or 4, or 8 with groups of 4 samples", ptrs->groups);
    int samples = ptrs->groups * ptrs->group_samples;
    return samples < grant->prbs * BB_SUBCARRIERS ||
           bb_refuse(fault, "ptrs.groups", "%d groups of %d samples need at least %d PRBs", ptrs->groups,
                     ptrs->group_samples, samples / BB_SUBCARRIERS + 1);
}

/* TS 38.211 6.3.1.4, and TS 38.214 6.1.2.2 and 6.2.2. */
static bool check_transform(const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    const struct bb_dmrs *dmrs = &grant->dmrs;
    const struct bb_allowed ranges[] = {
        {"dmrs.hopping", (int)dmrs->hopping, BB_DMRS_HOPPING_NEITHER, BB_DMRS_HOPPING_SEQUENCE}};
    if (grant->prb_bitmap.count)
        return bb_refuse(fault, "prb_bitmap", "transform precoding needs neighbouring PRBs; give prb_start and prbs");
    if (dmrs->layers != 1)
        return bb_refuse(fault, "dmrs.ports", "%d layers are too many for transform precoding; give one port",
                         dmrs->layers);
    if (dmrs->type != 1)
        return bb_refuse(fault, "dmrs.type", "transform precoding needs type 1");
    if (dmrs->cdm_groups_without_data != 2)
        return bb_refuse(fault, "dmrs.cdm_groups_without_data", "transform precoding needs 2");
    if (dmrs->id > 1007)
        return bb_refuse(fault, "dmrs.id", "%d is out of range with transform precoding (0 to 1007)", dmrs->id);
    return bb_check_allowed(ranges, BB_COUNT(ranges), fault) && check_size(grant->prbs, fault) &&
           check_ptrs(grant, fault);
}

bool bb_ulsch_check(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_grant_fault *fault)
{
    if (cell->direction != BB_UPLINK && grant->transform_precoding)
        return bb_refuse(fault, "transform_precoding", "is only for the uplink");
    if (cell->direction != BB_UPLINK && (bb_grant_has_uci(grant) || grant->uci.without_data))
        return bb_refuse(fault, "uci", "is only for the uplink");
    if (!grant->transform_precoding && (grant->pi2_bpsk || grant->dmrs.hopping))
        return bb_refuse(fault, grant->pi2_bpsk ? "pi2_bpsk" : "dmrs.hopping", "needs transform_precoding");
    return (!grant->transform_precoding || check_transform(grant, fault)) && bb_ulsch_check_uci(grant, fault);
}

static unsigned pilot_subcarriers(const struct bb_dmrs *dmrs)
{
    unsigned subcarriers = 0;
    for (int layer = 0; layer < dmrs->layers; layer++)
        for (int pilot = 0; pilot < bb_dmrs_pilots_per_prb(dmrs->type); pilot++)
            subcarriers |=
                1u << bb_dmrs_subcarrier(dmrs->type, bb_dmrs_cdm_group(dmrs->type, dmrs->ports[layer]), pilot);
    return subcarriers;
}

static bool have_one_sequence(const struct bb_grant *a, const struct bb_grant *b)
{
    return a->transform_precoding && b->transform_precoding && a->prb_start == b->prb_start && a->prbs == b->prbs &&
           a->dmrs.id == b->dmrs.id && a->dmrs.hopping == b->dmrs.hopping && a->dmrs.length == b->dmrs.length &&
           bb_dmrs_symbols(a) == bb_dmrs_symbols(b);
}

/* Whether a grant with transform precoding has its pilots to itself, or shares them with the same sequence. */
static bool has_clear_pilots(const struct bb_grant *grant, const struct bb_grant *other)
{
    unsigned symbols = bb_dmrs_symbols(grant) & bb_grant_symbols(other), pilots = pilot_subcarriers(&grant->dmrs);
    if (!grant->transform_precoding || !symbols || have_one_sequence(grant, other))
        return true;
    return !(symbols & ~bb_dmrs_symbols(other)) &&
           !(pilots & (pilot_subcarriers(&other->dmrs) | bb_dmrs_data_subcarriers(&other->dmrs)));
}

/* Different low-PAPR sequences are not orthogonal. Only weights from sounding can keep their users apart. */
bool bb_ulsch_check_pair(const struct bb_cell *cell, const struct bb_grant *grant, struct bb_extent segment,
                         const struct bb_grant *other, struct bb_extent other_segment, struct bb_grant_fault *fault)
{
    if (bb_cell_is_sounded(cell) || (!grant->transform_precoding && !other->transform_precoding))
        return true;
    struct bb_grant a = bb_grant_of_segment(grant, segment), b = bb_grant_of_segment(other, other_segment);
    return (has_clear_pilots(&a, &b) && has_clear_pilots(&b, &a)) ||
           bb_refuse(fault, "dmrs.ports",
                     "RNTI %d and this one meet on pilots with transform precoding; give both the same DM-RS symbols, "
                     "and either different CDM groups or the same PRBs, dmrs.id and dmrs.hopping",
                     other->rnti);
}
