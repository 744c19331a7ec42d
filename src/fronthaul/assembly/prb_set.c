#include "fronthaul/assembly/prb_set.h"

#include "nr/allocation.h"

void bb_prb_set_add(struct bb_prb_set *set, unsigned symbols, int prb_start, int prbs)
{
    for (int first = prb_start, count; first < prb_start + prbs; first += count) {
        count = bb_min(prb_start + prbs - first, 64 - first % 64);
        BB_EACH_BIT (symbol, symbols)
            set->words[symbol][first / 64] |= UINT64_MAX >> (64 - count) << first % 64;
    }
}

int bb_prb_set_find(const struct bb_prb_set *set, int symbol, int prb, bool in_set)
{
    for (; prb < 64 * BB_PRB_WORDS; prb += 64 - prb % 64) {
        uint64_t word = set->words[symbol][prb / 64], rest = (in_set ? word : ~word) >> prb % 64;
        if (rest)
            return prb + __builtin_ctzll(rest);
    }
    return prb;
}

struct bb_prb_set bb_prb_set_of(const struct bb_grant *grants, int count, const struct bb_srs *srs, int srs_count,
                                int64_t number)
{
    struct bb_prb_set set = {0};
    struct bb_extent segments[BB_MAX_SEGMENTS];
    for (const struct bb_grant *grant = grants; grant < grants + count; grant++)
        for (int i = bb_grant_segments(grant, segments) - 1; i >= 0; i--)
            bb_prb_set_add(&set, segments[i].symbols, segments[i].prb_start, segments[i].prbs);
    for (int i = 0; i < srs_count; i++)
        if (bb_srs_is_due(&srs[i], number))
            bb_prb_set_add(&set, ((1u << srs[i].symbols) - 1) << srs[i].symbol_start, srs[i].prb_start, srs[i].prbs);
    return set;
}

unsigned bb_prb_set_meet(const struct bb_prb_set *first, const struct bb_prb_set *second)
{
    unsigned symbols = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int word = 0; word < BB_PRB_WORDS; word++)
            symbols |= first->words[symbol][word] & second->words[symbol][word] ? 1u << symbol : 0;
    return symbols;
}
