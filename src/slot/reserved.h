/* The resource elements (REs) of a slot that channels have reserved, and that PDSCH therefore leaves out (TS 38.214
 * 5.1.4). Plain data and pure functions. */
#ifndef BB_SLOT_RESERVED_H
#define BB_SLOT_RESERVED_H

#include "nr/allocation.h"

enum { BB_ALL_SUBCARRIERS = (1 << BB_SUBCARRIERS) - 1, BB_RESERVED_PRBS_PER_WORD = 4 };

struct bb_reservation {
    unsigned symbols; /* a bit each */
    int prb_start, prbs;
    uint16_t subcarriers[2]; /* a bit each, in the carrier's even PRBs and in its odd ones */
};

/* There are none if the box is all zeros. Only the words of its symbols are ever read. */
struct bb_reserved {
    struct bb_extent box; /* round them all */
    /* Sixteen bits a PRB, of which the first twelve are its subcarriers. */
    uint64_t words[BB_SYMBOLS][(BB_MAX_PRBS + BB_RESERVED_PRBS_PER_WORD - 1) / BB_RESERVED_PRBS_PER_WORD];
};

/* The reservation lies within the carrier and the slot, and may overlap others. */
void bb_reserve(struct bb_reserved *reserved, const struct bb_reservation *reservation);

/* It copies only the symbols that are in use. */
void bb_reserved_copy(struct bb_reserved *to, const struct bb_reserved *from);

/* How many of some REs are reserved. */
int bb_reserved_among(const struct bb_reserved *reserved, const struct bb_reservation *res);

/* A bit each. */
BB_INLINE unsigned bb_reserved_subcarriers(const struct bb_reserved *reserved, int prb, int symbol)
{
    if (!(reserved->box.symbols >> symbol & 1))
        return 0;
    return (uint16_t)(reserved->words[symbol][(unsigned)prb / BB_RESERVED_PRBS_PER_WORD] >>
                      (unsigned)prb % BB_RESERVED_PRBS_PER_WORD * 16);
}

/* Some subcarriers of even PRBs and some of odd ones, as a word. */
BB_INLINE uint64_t bb_reserved_pattern(unsigned even, unsigned odd)
{
    return (even | odd << 16) * UINT64_C(0x100000001);
}

/* The bits of a word that belong to the PRBs from `first` up to `end`, of which it has at least one. */
BB_INLINE uint64_t bb_reserved_part(int word, int first, int end)
{
    int before = first - word * BB_RESERVED_PRBS_PER_WORD, after = (word + 1) * BB_RESERVED_PRBS_PER_WORD - end;
    return UINT64_MAX << 16 * bb_max(before, 0) & UINT64_MAX >> 16 * bb_max(after, 0);
}

/* How many REs of a pattern are reserved on the PRBs from `first` up to `end`, in one of the box's symbols. */
BB_INLINE int bb_reserved_count(const struct bb_reserved *reserved, int symbol, int first, int end, uint64_t pattern)
{
    int count = 0;
    first = bb_max(first, reserved->box.prb_start);
    end = bb_min(end, reserved->box.prb_start + reserved->box.prbs);
    for (int word = first / BB_RESERVED_PRBS_PER_WORD; first < end && word * BB_RESERVED_PRBS_PER_WORD < end; word++) {
        uint64_t bits = reserved->words[symbol][word] & pattern;
        if (!bits)
            continue;
        bits &= bb_reserved_part(word, first, end);
        count += bb_popcount((unsigned)bits) + bb_popcount((unsigned)(bits >> 32));
    }
    return count;
}

#endif
