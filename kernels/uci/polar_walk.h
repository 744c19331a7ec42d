/* The order in which a list decoder visits a polar code's tree. A node of level L has 2^L LLRs for each path. No path
 * is ever copied: each finished node leaves an order, which says what path each one was when the node was entered.
 *
 * Whoever includes this has defined LIST_STEP, `struct list`, and these steps on it:
 *
 *     go_left(list, level)                  the LLRs of a left child of that level, from its parent's
 *     go_right(list, level, first)          those of a right child, whose first bit is `first`
 *     freeze(list, level, first)            finishes a node whose bits are all frozen
 *     check(list, first, shift)             finishes a parity-check bit, which is that bit of a path's `checks`
 *     split(list, first, nth, toggles)      finishes an information bit. A path that takes a 1 toggles its `checks`
 *     join(list, level, first)              finishes a node, after its right child
 *     keep_order(list, level)               after a left child */
#ifndef BB_KERNELS_UCI_POLAR_WALK_H
#define BB_KERNELS_UCI_POLAR_WALK_H

#include "kernels/uci/decode.h"

/* The first used channel from `first` on, or the size. */
LIST_STEP int next_used(const struct bb_polar_channels *channels, int first, int size)
{
    for (; first < size; first = (first | 31) + 1) {
        uint32_t rest = channels->used[first / 32] >> first % 32;
        if (rest)
            return first + bb_popcount(~rest & (rest - 1));
    }
    return size;
}

LIST_STEP void walk(struct list *list, const struct bb_polar_channels *channels, int levels, unsigned polynomial)
{
    /* Bit k adds x^-k to the syndrome. That is 0 at the end just if the CRC's polynomial divides the bits'. */
    unsigned term = 1;
    int size = 1 << levels, used = next_used(channels, 0, size);
    for (int first = 0, level = levels, nth = 0;;) {
        while (level > 0 && used < first + (1 << level))
            go_left(list, --level);
        int parity = BB_POLAR_PARITY_SHIFT + first % BB_POLAR_PARITIES;
        if (used != first) {
            freeze(list, level, first);
        } else if (bb_bit_at(channels->checks, first)) {
            check(list, first, parity);
        } else {
            split(list, first, nth++, term | 1u << parity);
            term = (term & 1 ? term ^ polynomial : term) >> 1;
        }
        first += 1 << level;
        if (used < first)
            used = next_used(channels, first, size);
        for (; level < levels && !(first >> level & 1); level++)
            join(list, level + 1, first - (2 << level));
        if (first == size)
            return;
        keep_order(list, level);
        go_right(list, level, first);
    }
}

#endif
