#include "nr/dmrs.h"

#include "nr/allocation.h"

/* The occasions after the first, by dmrs-AdditionalPosition, for each l_d up to a last. */
struct positions {
    int length;
    int last_duration;
    int later[4][BB_MAX_OCCASIONS - 1];
};

/* Tables 6.4.1.1.3-3 and -4, and 7.4.1.1.2-3 and -4. */
static const struct positions type_a[] = {
    {1, 7, {{0}}},
    {1, 9, {{0}, {7}, {7}, {7}}},
    {1, 11, {{0}, {9}, {6, 9}, {6, 9}}},
    {1, 12, {{0}, {9}, {6, 9}, {5, 8, 11}}},
    {1, 14, {{0}, {11}, {7, 11}, {5, 8, 11}}},
    {2, 9, {{0}}},
    {2, 12, {{0}, {8}}},
    {2, 14, {{0}, {10}}},
};
static const struct positions pusch_type_b[] = {
    {1, 4, {{0}}},
    {1, 7, {{0}, {4}, {4}, {4}}},
    {1, 9, {{0}, {6}, {3, 6}, {3, 6}}},
    {1, 11, {{0}, {8}, {4, 8}, {3, 6, 9}}},
    {1, 14, {{0}, {10}, {5, 10}, {3, 6, 9}}},
    {2, 7, {{0}}},
    {2, 9, {{0}, {5}}},
    {2, 11, {{0}, {7}}},
    {2, 14, {{0}, {9}}},
};
static const struct positions pdsch_type_b[] = {
    {1, 4, {{0}}},
    {1, 7, {{0}, {4}, {4}, {4}}},
    {1, 8, {{0}, {6}, {3, 6}, {3, 6}}},
    {1, 10, {{0}, {7}, {4, 7}, {4, 7}}},
    {1, 11, {{0}, {8}, {4, 8}, {3, 6, 9}}},
    {1, 14, {{0}, {9}, {5, 9}, {3, 6, 9}}},
    {2, 7, {{0}}},
    {2, 9, {{0}, {5}}},
    {2, 11, {{0}, {7}}},
    {2, 14, {{0}, {8}}},
};

/* Table 6.4.1.1.3-6. */
static unsigned symbols_with_hopping(const struct bb_grant *grant)
{
    const struct bb_dmrs *dmrs = &grant->dmrs;
    int second = bb_grant_second_hop_symbol(grant), end = grant->symbol_start + grant->symbols;
    int first = grant->mapping_type == BB_MAPPING_A ? dmrs->type_a_position : grant->symbol_start;
    unsigned symbols = 1u << first | 1u << second;
    if (dmrs->additional_position)
        symbols |= (unsigned)(first + 4 < second) << (first + 4) | (unsigned)(second + 4 < end) << (second + 4);
    return symbols;
}

unsigned bb_dmrs_symbols(const struct bb_grant *grant)
{
    const struct bb_dmrs *dmrs = &grant->dmrs;
    if (dmrs->symbols)
        return (unsigned)dmrs->symbols;
    if (grant->second_hop_prb.given)
        return symbols_with_hopping(grant);
    /* Type A counts from the start of the slot, and type B from that of the grant. */
    bool from_slot = grant->mapping_type == BB_MAPPING_A;
    int origin = from_slot ? 0 : grant->symbol_start;
    const struct positions *row = from_slot ? type_a : grant->direction == BB_UPLINK ? pusch_type_b : pdsch_type_b;
    while (row->length != dmrs->length || row->last_duration < grant->symbol_start + grant->symbols - origin)
        row++;
    const int *later = row->later[dmrs->additional_position];
    unsigned firsts = 1u << (from_slot ? dmrs->type_a_position : 0);
    for (int i = 0; i < BB_MAX_OCCASIONS - 1 && later[i]; i++)
        firsts |= 1u << later[i];
    return (dmrs->length == 2 ? 3 * firsts : firsts) << origin;
}

bool bb_dmrs_is_double(unsigned symbols)
{
    while (symbols && symbols >> __builtin_ctz(symbols) & 2)
        symbols &= ~(3u << __builtin_ctz(symbols));
    return !symbols;
}

unsigned bb_dmrs_data_subcarriers(const struct bb_dmrs *dmrs)
{
    unsigned subcarriers = 0;
    for (int group = dmrs->cdm_groups_without_data; group < bb_dmrs_cdm_groups(dmrs->type); group++)
        for (int pilot = 0; pilot < bb_dmrs_pilots_per_prb(dmrs->type); pilot++)
            subcarriers |= 1u << bb_dmrs_subcarrier(dmrs->type, group, pilot);
    return subcarriers;
}

int bb_grant_data_per_prb(const struct bb_grant *grant)
{
    int with_dmrs = __builtin_popcount(bb_dmrs_symbols(grant));
    return (grant->symbols - with_dmrs) * BB_SUBCARRIERS +
           with_dmrs * __builtin_popcount(bb_dmrs_data_subcarriers(&grant->dmrs));
}

uint32_t bb_dmrs_c_init(const struct bb_dmrs *dmrs, int slot_in_frame, int symbol)
{
    uint32_t id = (uint32_t)dmrs->id, position = (uint32_t)(BB_SYMBOLS * slot_in_frame + symbol + 1);
    return ((position * (2 * id + 1) << 17) + 2 * id + (uint32_t)dmrs->n_scid) & 0x7fffffff;
}
