/* The tiles that one instruction, or one call of a kernel, covers. */
#ifndef BB_SLOT_RANGE_H
#define BB_SLOT_RANGE_H

#include "nr/cell.h"

struct bb_range {
    int first, count; /* antennas, users, PRBs or code blocks, as the stage has it */
    int symbol_start, symbols;
};

BB_INLINE unsigned bb_range_symbols(struct bb_range range)
{
    return ((1u << range.symbols) - 1) << range.symbol_start;
}

/* The part of a range among `count` items from `first`. Its count is not above 0 if there is none. */
BB_INLINE struct bb_range bb_range_within(struct bb_range range, int first, int count)
{
    int end = bb_min(range.first + range.count, first + count);
    range.first = bb_max(range.first, first);
    range.count = end - range.first;
    return range;
}

#endif
