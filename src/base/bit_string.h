/* A short string of bits, such as a bitmap or a DCI. Plain data and pure functions, which also run on a GPU. */
#ifndef BB_BASE_BIT_STRING_H
#define BB_BASE_BIT_STRING_H

#include "base/util.h"

enum { BB_MAX_STRING_BITS = 288 };

/* The first bit is in bit 0 of word 0. Those from `count` on are zeros. */
struct bb_bit_string {
    int count;
    uint32_t words[BB_MAX_STRING_BITS / 32];
};

BB_INLINE bool bb_bit_at(const uint32_t *words, int index)
{
    return words[index / 32] >> index % 32 & 1;
}

BB_INLINE void bb_bit_set(uint32_t *words, int index)
{
    words[index / 32] |= UINT32_C(1) << index % 32;
}

#endif
