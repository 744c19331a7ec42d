#include "emulator/mac_features.h"

#include "nr/allocation.h"
#include "nr/dmrs.h"

static int below(struct bb_mac_control *control, int bound)
{
    return bb_random_below(&control->random, bound);
}

static int data_prbs(const struct bb_grant *grant)
{
    return bb_grant_prb_count(grant) * (grant->symbols - bb_popcount(bb_dmrs_symbols(grant)));
}

bool bb_mac_is_roomy(const struct bb_grant *grant)
{
    return data_prbs(grant) >= 8;
}

/* Runs of groups, of which the first and the last are the grant's. */
static void draw_bitmap(struct bb_mac_control *control, struct bb_grant *grant)
{
    int size = bb_max(bb_ceil_div(grant->prbs, 2 * BB_MAX_SEGMENTS - 1), 2);
    grant->prb_bitmap.count = grant->prbs;
    for (int first = 0; first < grant->prbs; first += size) {
        bool taken = first == 0 || first + size >= grant->prbs || below(control, 2);
        for (int prb = first; taken && prb < bb_min(first + size, grant->prbs); prb++)
            bb_bit_set(grant->prb_bitmap.words, prb);
    }
}

static void draw_ptrs(struct bb_mac_control *control, struct bb_grant *grant)
{
    grant->ptrs.time_density = 1 << below(control, 3);
    grant->ptrs.frequency_density = 2 << below(control, 2);
    grant->ptrs.re_offset = below(control, 4);
    grant->ptrs.layer = below(control, grant->dmrs.layers);
}

/* The two hops share the PRBs that it had, and each begins with DM-RS. */
static void draw_hopping(struct bb_grant *grant)
{
    if (grant->prbs < 2 || grant->symbols < 4)
        return;
    grant->prbs /= 2;
    grant->second_hop_prb = (struct bb_optional){true, grant->prb_start + grant->prbs};
    grant->dmrs.length = 1;
    grant->dmrs.symbols = 1 << grant->symbol_start | 1 << bb_grant_second_hop_symbol(grant);
}

static bool suits_transform(int prbs)
{
    for (int factor = 2; factor <= 5; factor++)
        while (prbs % factor == 0)
            prbs /= factor;
    return prbs == 1;
}

static void draw_transform_precoding(struct bb_mac_control *control, struct bb_grant *grant)
{
    if (below(control, 4) == 0)
        draw_hopping(grant);
    while (!suits_transform(grant->prbs))
        grant->prbs--;
    bb_mac_move_grant(control, grant, grant->prb_start);
    struct bb_dmrs *dmrs = &grant->dmrs;
    grant->transform_precoding = true;
    grant->pi2_bpsk = below(control, 4) == 0;
    dmrs->layers = dmrs->type = 1;
    dmrs->cdm_groups_without_data = 2;
    dmrs->n_scid = 0;
    dmrs->id = below(control, 1008);
    dmrs->hopping = (enum bb_dmrs_hopping)below(control, 3);
    if (below(control, 4) == 0)
        grant->ptrs = (struct bb_ptrs){.time_density = 1 + below(control, 2), .groups = 2, .group_samples = 2};
}

static void draw_precoding(struct bb_mac_control *control, struct bb_grant *grant)
{
    struct bb_extent extent = bb_grant_extent(grant);
    grant->precoding = bb_mac_draw_precoding(control, grant->dmrs.layers, &extent);
}

bool bb_mac_draw_feature(struct bb_mac_control *control, const struct bb_cell *cell, struct bb_grant *grant, bool first)
{
    enum { BITMAP, PTRS, THIRD, FOURTH, FIFTH, ODDS = 12 };
    bool uplink = cell->direction == BB_UPLINK;
    int feature = bb_mac_is_roomy(grant) ? below(control, ODDS) : ODDS;
    if (feature == BITMAP)
        draw_bitmap(control, grant);
    else if (feature == PTRS)
        draw_ptrs(control, grant);
    else if (uplink && feature == THIRD)
        draw_hopping(grant);
    else if (uplink && feature <= FIFTH)
        draw_transform_precoding(control, grant);
    else if (feature == THIRD)
        grant->vrb_bundle = first ? 2 << below(control, 2) : 0;
    else if (feature <= FIFTH && !bb_cell_uses_soundings(cell))
        draw_precoding(control, grant);
    if (!uplink && feature <= FIFTH && below(control, 3) == 0)
        grant->dmrs.reference_prb = grant->bwp_start;
    return feature <= FIFTH;
}

/* The offsets are of TS 38.213 tables 9.3-1 and 9.3-2: 10 for the HARQ-ACK, and 5 for the CSI. */
struct bb_pusch_uci bb_mac_draw_uci(struct bb_mac_control *control, const struct bb_grant *grant)
{
    enum { BETA_HARQ = 9, BETA_CSI = 13 };
    int most = bb_clamp(data_prbs(grant) / 2, 2, 60);
    struct bb_pusch_uci uci = {.beta_harq = BETA_HARQ, .beta_csi1 = BETA_CSI, .beta_csi2 = BETA_CSI};
    uci.alpha = below(control, 2) ? 0.8 : 0.65;
    uci.harq_bits = below(control, 2) ? below(control, 3) : below(control, most);
    uci.csi1_bits = !uci.harq_bits || below(control, 2) ? 1 + below(control, most) : 0;
    uci.csi2_bits = uci.csi1_bits && below(control, 2) ? 1 + below(control, most) : 0;
    return uci;
}

void bb_mac_move_grant(struct bb_mac_control *control, struct bb_grant *grant, int prb_start)
{
    grant->prb_start = prb_start;
    grant->vrb_bundle = 0;
    if (grant->second_hop_prb.given)
        grant->second_hop_prb.value = prb_start + grant->prbs;
    if (grant->precoding.count)
        draw_precoding(control, grant);
}
