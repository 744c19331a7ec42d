/* Sets of a carrier's PRBs, and of a slot's resource elements (REs). Plain data and pure functions, which also run on
 * a GPU. */
#ifndef BB_NR_RE_SET_H
#define BB_NR_RE_SET_H

#include "base/bit_string.h"
#include "nr/cell.h"

enum { BB_PRB_SET_WORDS = (BB_MAX_PRBS + 31) / 32 };

/* A bit for each, from point A. */
struct bb_prb_bits {
    uint32_t words[BB_PRB_SET_WORDS];
};

/* The same subcarriers in each of some PRBs and symbols. */
struct bb_re_set {
    unsigned symbols, subcarriers; /* a bit each */
    struct bb_prb_bits prbs;
};

BB_INLINE void bb_prb_bits_add(struct bb_prb_bits *set, int first, int count)
{
    for (int end = first + count; first < end; first = (first | 31) + 1)
        set->words[first / 32] |= ~UINT32_C(0) >> (32 - bb_min(end - first, 32)) << first % 32;
}

/* How many of its PRBs lie below one. */
BB_INLINE int bb_prb_bits_below(const struct bb_prb_bits *set, int prb)
{
    int count = bb_popcount(set->words[prb / 32] & ((UINT32_C(1) << prb % 32) - 1));
    for (int word = 0; word < prb / 32; word++)
        count += bb_popcount(set->words[word]);
    return count;
}

/* The lowest PRB that both have REs in common in, or -1. */
static inline int bb_re_sets_meet(const struct bb_re_set *a, const struct bb_re_set *b)
{
    for (int word = 0; a->symbols & b->symbols && a->subcarriers & b->subcarriers && word < BB_PRB_SET_WORDS; word++)
        if (a->prbs.words[word] & b->prbs.words[word])
            return 32 * word + __builtin_ctz(a->prbs.words[word] & b->prbs.words[word]);
    return -1;
}

#endif
