/* The coding of downlink control information (TS 38.212 7.3.2 to 7.3.4) on packed bits, the first in bit 0. It is in
 * steps whose parts are independent, so that a GPU can give each to a thread. Pure functions. */
#ifndef BB_NR_DCI_H
#define BB_NR_DCI_H

#include "nr/polar.h"

enum {
    BB_DCI_LEAST_BITS = 12,
    BB_DCI_MOST_BITS = 140,
    BB_DCI_CRC_BITS = 24,
    BB_CCE_BITS = 108,
    BB_DCI_BUFFER_WORDS = 16, /* of the longest code */
    BB_DCI_CODES = 4,         /* for each size. Level 16 only repeats the code of level 8 */
};

struct bb_dci {
    int count, level;
    uint32_t crc_mask; /* what the RNTI and the leading ones add to the parity bits */
    uint32_t words[(BB_DCI_MOST_BITS + 31) / 32];
};

struct bb_dci_code {
    uint16_t first_sent;                                   /* in the circular buffer */
    uint16_t channels[BB_DCI_MOST_BITS + BB_DCI_CRC_BITS]; /* of each bit, through the interleaver */
};

struct bb_dci_tables {
    uint32_t parity_of_bit[BB_DCI_MOST_BITS];      /* by how many bits follow it */
    uint32_t parity_of_ones[BB_DCI_MOST_BITS + 1]; /* of the 24 that come before a DCI, by its size */
    uint8_t sub_blocks[BB_POLAR_SUB_BLOCKS];
    struct bb_dci_code codes[BB_DCI_CODES][BB_DCI_MOST_BITS + 1 - BB_DCI_LEAST_BITS];
};

void bb_dci_make_tables(struct bb_dci_tables *tables);

/* A short one is padded with zeros (7.3.1). With its CRC, it fits the level's CCEs. */
struct bb_dci bb_dci_make(const struct bb_dci_tables *tables, const struct bb_bit_string *bits, int rnti, int level);

/* All of the steps below. */
void bb_dci_encode(const struct bb_dci_tables *tables, const struct bb_dci *dci, uint32_t buffer[BB_DCI_BUFFER_WORDS]);

BB_INLINE const struct bb_dci_code *bb_dci_code_of(const struct bb_dci_tables *tables, const struct bb_dci *dci)
{
    return &tables->codes[dci->level < 4 ? dci->level - 1 : 2 + (dci->level > 4)][dci->count - BB_DCI_LEAST_BITS];
}

/* N / 32, which is also the bits of a sub-block. */
BB_INLINE int bb_dci_words(const struct bb_dci *dci)
{
    return bb_min(4 * dci->level, BB_DCI_BUFFER_WORDS);
}

/* Step 1: the parity bits are the sum of this over the DCI's bits, and of its `crc_mask`. */
BB_INLINE uint32_t bb_dci_parity_of(const struct bb_dci_tables *tables, const struct bb_dci *dci, int bit)
{
    return tables->parity_of_bit[dci->count - 1 - bit] & -(uint32_t)bb_bit_at(dci->words, bit);
}

/* Step 2: each of these bits goes to its channel of u. */
BB_INLINE uint32_t bb_dci_bit(const struct bb_dci *dci, uint32_t parity, int bit)
{
    return bit < dci->count ? bb_bit_at(dci->words, bit) : parity >> (bit - dci->count) & 1;
}

/* Step 3: a word of d = u G_N. Bit j of d is the sum of those of u whose index has all the bits of j. */
BB_INLINE uint32_t bb_dci_transform(const uint32_t *u, int words, int word)
{
    uint32_t sum = 0;
    for (int other = word; other < words; other = (other + 1) | word)
        sum ^= u[other];
    return bb_polar_transform_word(sum);
}

/* Step 4: a word of the circular buffer (5.4.1.1). */
BB_INLINE uint32_t bb_dci_interleave(const struct bb_dci_tables *tables, const uint32_t *d, int words, int word)
{
    uint32_t bits = 0;
    for (int done = 0, nth = 32 * word / words; done < 32; done += words, nth++) {
        unsigned from = (unsigned)(tables->sub_blocks[nth] * words);
        bits |= (d[from / 32] >> from % 32 & ((1u << words) - 1)) << done;
    }
    return bits;
}

/* 32 of the bits that are sent, from any one on (5.4.1.2). */
BB_INLINE uint32_t bb_dci_sent_bits(const struct bb_dci_tables *tables, const struct bb_dci *dci,
                                    const uint32_t *buffer, int first)
{
    unsigned at = (unsigned)(bb_dci_code_of(tables, dci)->first_sent + first), last = (unsigned)bb_dci_words(dci) - 1;
    return (uint32_t)((buffer[at / 32 & last] | (uint64_t)buffer[(at / 32 + 1) & last] << 32) >> at % 32);
}

#endif
