/* Random PUSCH grants with UCI, transform precoding, hops and PT-RS. */
#ifndef BB_TESTS_ULSCH_H
#define BB_TESTS_ULSCH_H

#include "slot/grant_check.h"
#include "tests/support/scene.h"

static inline int random_uci_bits(struct bb_random *random)
{
    static const int least[] = {0, 1, 2, 3, 12, 20}, choices[] = {1, 1, 1, 9, 8, 30};
    int kind = bb_random_below(random, BB_COUNT(least));
    return least[kind] + bb_random_below(random, choices[kind]);
}

static inline void add_random_uci(struct bb_grant *grant, struct bb_random *random)
{
    static const double alphas[] = {0.5, 0.65, 0.8, 1};
    struct bb_pusch_uci *uci = &grant->uci;
    uci->harq_bits = random_uci_bits(random);
    uci->csi1_bits = random_uci_bits(random);
    uci->csi2_bits = uci->csi1_bits ? random_uci_bits(random) : 0;
    uci->beta_harq = 4 + bb_random_below(random, 8);
    uci->beta_csi1 = 8 + bb_random_below(random, 8);
    uci->beta_csi2 = 8 + bb_random_below(random, 8);
    uci->alpha = alphas[bb_random_below(random, BB_COUNT(alphas))];
    uci->without_data = bb_random_below(random, 4) == 0;
}

/* Within the PRBs that it has. It may not be valid. */
static inline void vary_grant(struct bb_grant *grant, struct bb_random *random)
{
    static const int patterns[][2] = {{2, 2}, {2, 4}, {4, 2}, {4, 4}, {8, 4}};
    grant->mcs_table = (enum bb_mcs_table)bb_random_below(random, 3);
    grant->mcs = bb_random_below(random, bb_random_below(random, 3) ? 22 : 2);
    grant->dmrs.additional_position = bb_random_below(random, 2);
    if (grant->dmrs.layers == 1 && bb_random_below(random, 3)) {
        grant->transform_precoding = true;
        grant->pi2_bpsk = bb_random_below(random, 4);
        grant->dmrs.hopping = (enum bb_dmrs_hopping)bb_random_below(random, 3);
    }
    if (bb_random_below(random, 3) == 0) {
        grant->prbs = bb_max(grant->prbs / 2, 1);
        grant->second_hop_prb = (struct bb_optional){true, grant->prb_start + grant->prbs - 1};
    }
    grant->prbs -= bb_random_below(random, 2);
    const int *pattern = patterns[bb_random_below(random, BB_COUNT(patterns))];
    if (bb_random_below(random, 4) == 0)
        grant->ptrs = grant->transform_precoding ? (struct bb_ptrs){.groups = pattern[0], .group_samples = pattern[1]}
                                                 : (struct bb_ptrs){.frequency_density = 2};
    if (grant->ptrs.groups || grant->ptrs.frequency_density)
        grant->ptrs.time_density = 1 + bb_random_below(random, 2);
    if (bb_random_below(random, 4))
        add_random_uci(grant, random);
}

/* Whether each part has enough resource elements to be decoded at a high SNR, whatever is punctured. */
static inline bool is_roomy(const struct bb_grant *grant)
{
    struct bb_uci_layout layout;
    struct bb_grant_fault fault;
    bb_uci_layout_make(grant, &layout, &fault);
    struct bb_transport transport = bb_transport_of(grant);
    int per_re = transport.layers * transport.bits_per_symbol, harq = layout.res[BB_ULSCH_HARQ];
    int left = -bb_uci_res(&layout) - 2 * harq;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        left += layout.symbols[symbol].res;
    return (!transport.blocks || left * per_re > 3 * (transport.tb_bits + 24) / 2) &&
           (!grant->uci.csi2_bits || (layout.res[BB_ULSCH_CSI2] - harq) * per_re > 2 * grant->uci.csi2_bits + 24);
}

/* Gives a plain grant some of all that, so that it is valid alone and can be decoded. */
static inline void randomize_ulsch(const struct bb_cell *cell, struct bb_grant *grant, struct bb_random *random)
{
    const struct bb_grant plain = *grant;
    struct bb_grant_fault fault;
    do {
        *grant = plain;
        vary_grant(grant, random);
    } while (!bb_grants_check(cell, grant, 1, &fault) || !is_roomy(grant));
}

#endif
