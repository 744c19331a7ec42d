/* What a PUSCH with transform precoding (DFT-s-OFDM) has of its own: the sequences of its DM-RS, and its PT-RS, which
 * is groups of samples among the data before the transform (TS 38.211 6.3.1.4, 6.4.1.1.1.2, 6.4.1.2.1.2 and
 * 6.4.1.2.2.2). Pure functions; the inline ones also run on a GPU. */
#ifndef BB_NR_ULSCH_DFT_H
#define BB_NR_ULSCH_DFT_H

#include "nr/gold.h"
#include "nr/low_papr.h"

enum {
    BB_MAX_DFT_PRBS = 270,
    BB_MAX_DFT_SIZE = BB_MAX_DFT_PRBS * BB_SUBCARRIERS,
    BB_MAX_PTRS_GROUPS = 8,
};

/* Of a DM-RS symbol. */
BB_INLINE struct bb_base_sequence bb_dmrs_base_sequence(const struct bb_gold_jumps *jumps, const struct bb_grant *grant,
                                                        int slot_in_frame, int symbol)
{
    int id = grant->dmrs.id, position = BB_SYMBOLS * slot_in_frame + symbol, hop = 0;
    bool by_group = grant->dmrs.hopping == BB_DMRS_HOPPING_GROUP;
    if (grant->dmrs.hopping != BB_DMRS_HOPPING_NEITHER) {
        int bits = by_group ? 8 : 1;
        struct bb_gold gold = bb_gold_seek(jumps, (uint32_t)(by_group ? id / BB_LOW_PAPR_GROUPS : id), bits * position);
        hop = (int)bb_gold_next(&gold, bits);
    }
    return bb_base_sequence_of(grant->prbs * BB_SUBCARRIERS / 2, (id + (by_group ? hop : 0)) % BB_LOW_PAPR_GROUPS,
                               by_group ? 0 : hop);
}

/* The signs of a symbol's PT-RS samples, a bit each and set for -1. `c_init` is that of DM-RS in the first symbol with
 * PT-RS. The covers are the rows of table 6.4.1.2.1.2-1, repeated for every group. */
BB_INLINE uint32_t bb_ptrs_signs(const struct bb_gold_jumps *jumps, const struct bb_grant *grant, uint32_t c_init)
{
    int row = grant->rnti % grant->ptrs.group_samples;
    struct bb_gold gold = bb_gold_seek(jumps, c_init, 0);
    return (uint32_t)bb_gold_next(&gold, 32) ^ (row & 1 ? 0xaaaaaaaa : 0) ^ (row & 2 ? 0xcccccccc : 0);
}

/* The first sample of a group, by table 6.4.1.2.2.2-1. */
BB_INLINE int bb_ptrs_group_start(const struct bb_grant *grant, int group)
{
    int size = grant->prbs * BB_SUBCARRIERS, groups = grant->ptrs.groups;
    if (grant->ptrs.group_samples == 2)
        return (2 * group + 1) * size / (2 * groups) - 1; /* NOLINT(*DivideZero): PT-RS has 2 groups or more */
    return group == 0 ? 0 : group == groups - 1 ? size - 4 : group * size / groups + size / (2 * groups) - 2;
}

/* Which sample of a symbol with PT-RS has its `nth` modulation symbol of data. */
BB_INLINE int bb_data_sample(const struct bb_grant *grant, int nth)
{
    for (int group = 0; group < grant->ptrs.groups && bb_ptrs_group_start(grant, group) <= nth; group++)
        nth += grant->ptrs.group_samples;
    return nth;
}

/* A bit as pi/2-BPSK, at a place among the samples (5.1.1). */
BB_INLINE struct bb_complex bb_pi2_bpsk(int bit, int place)
{
    float level = bit ? -0.70710678f : 0.70710678f;
    return bb_cmake(place & 1 ? -level : level, level);
}

/* Sample `index` of a group. It is as strong as the data's outermost points (TS 38.214 table 6.2.3.2-2). */
BB_INLINE struct bb_complex bb_ptrs_sample(const struct bb_grant *grant, uint32_t signs, int bits_per_symbol, int group,
                                           int index)
{
    float levels = (float)(1 << bb_max(bits_per_symbol / 2, 1));
    return bb_cscale(bb_pi2_bpsk((int)(signs >> (group * grant->ptrs.group_samples + index) & 1),
                                 bb_ptrs_group_start(grant, group) + index),
                     sqrtf(3 * (levels - 1) / (levels + 1)));
}

#endif
