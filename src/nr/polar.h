/* Polar codes: their construction, encoding and rate matching (TS 38.212 5.3.1 and 5.4.1), and the CRC24C of BCH and
 * DCI. A bit takes a byte. Pure functions; the inline ones also run on a GPU. */
#ifndef BB_NR_POLAR_H
#define BB_NR_POLAR_H

#include <math.h>

#include "base/bit_string.h"

enum {
    BB_POLAR_CRC_BITS = 24,       /* in the downlink */
    BB_POLAR_MAX_INFO_BITS = 164, /* likewise */
    BB_POLAR_MAX_LEVELS = 10,
    BB_POLAR_MAX_SIZE = 1 << BB_POLAR_MAX_LEVELS,
    BB_POLAR_MAX_SENT_BITS = 8192,
    BB_POLAR_SUB_BLOCKS = 32,
    BB_POLAR_PARITIES = 5, /* a parity-check bit is the sum of the information bits a multiple of this before it */
};

struct bb_polar_tables {
    uint16_t best_channels[2 * BB_POLAR_MAX_SIZE]; /* those of size N from N on, the most reliable first */
    uint8_t sub_blocks[BB_POLAR_SUB_BLOCKS], sub_block_places[BB_POLAR_SUB_BLOCKS]; /* P(i), and its inverse */
};

const struct bb_polar_tables *bb_polar_tables(void);

struct bb_polar_code {
    int info_bits, check_bits, sent_bits; /* K with its CRC, n_PC and E */
    int levels, size;                     /* n and N */
    int skipped;                          /* bits that are punctured, at the start of the circular buffer */
};

/* A bit for each bit channel. */
struct bb_polar_channels {
    uint32_t used[BB_POLAR_MAX_SIZE / 32], checks[BB_POLAR_MAX_SIZE / 32]; /* the second are among the first */
};

BB_INLINE int bb_polar_levels_for(int bits)
{
    int levels = 0;
    while (1 << levels < bits)
        levels++;
    return levels;
}

BB_INLINE struct bb_polar_code bb_polar_code_of(int info_bits, int sent_bits, bool uplink)
{
    int levels = bb_polar_levels_for(sent_bits);
    levels -= 16 * sent_bits <= 9 << levels && 16 * info_bits < 9 * sent_bits;
    levels = bb_clamp(bb_min(levels, bb_polar_levels_for(8 * info_bits)), 5, uplink ? 10 : 9);
    int skipped = 16 * info_bits <= 7 * sent_bits ? bb_max((1 << levels) - sent_bits, 0) : 0;
    struct bb_polar_code code = {info_bits, uplink && info_bits <= 25 ? 3 : 0, sent_bits, levels, 1 << levels, skipped};
    return code;
}

/* Where a bit of the codeword is in the circular buffer: the inverse of J(n) of 5.4.1.1. */
BB_INLINE int bb_polar_buffer_place(const struct bb_polar_tables *tables, const struct bb_polar_code *code, int bit)
{
    int shift = code->levels - 5;
    return tables->sub_block_places[bit >> shift] << shift | (bit & ((1 << shift) - 1));
}

/* 5.4.1.1 and 5.3.1.2. K + n_PC is at most E. */
BB_INLINE void bb_polar_choose_channels(const struct bb_polar_tables *tables, const struct bb_polar_code *code,
                                        struct bb_polar_channels *channels)
{
    int size = code->size, sent = code->sent_bits;
    int lowest = !code->skipped         ? 0
                 : 4 * sent >= 3 * size ? bb_ceil_div(3 * size - 2 * sent, 4)
                                        : bb_ceil_div(9 * size - 4 * sent, 16);
    for (int i = 0; i < size / 32; i++)
        channels->used[i] = channels->checks[i] = 0;
    /* A long code has one of its checks on the row of least weight, in place of the third least reliable channel. */
    bool by_weight = code->check_bits && sent - code->info_bits + 3 > 192;
    int lightest = size - 1;
    for (int rank = 0, chosen = 0; chosen < code->info_bits + code->check_bits && rank < size; rank++) {
        int channel = tables->best_channels[size + rank];
        if (sent < size && (channel < lowest ||
                            (unsigned)(bb_polar_buffer_place(tables, code, channel) - code->skipped) >= (unsigned)sent))
            continue;
        bb_bit_set(channels->used, channel);
        if (chosen >= code->info_bits + by_weight)
            bb_bit_set(channels->checks, channel);
        else if (by_weight && chosen < code->info_bits &&
                 bb_popcount((unsigned)channel) < bb_popcount((unsigned)lightest))
            lightest = channel;
        chosen++;
    }
    if (by_weight)
        bb_bit_set(channels->checks, lightest);
}

/* The uplink's interleaver (5.4.1.3) writes a triangle by rows, and reads it by columns. */
struct bb_polar_triangle {
    int side, whole_rows, rest;
};

BB_INLINE int bb_polar_row_start(int side, int row)
{
    return row * (2 * side + 1 - row) >> 1;
}

/* The row that bit `k` is written to. Where the root is a whole number, a float has it exactly. */
BB_INLINE int bb_polar_row_of(int side, int k)
{
    return (int)(((float)(2 * side + 1) - sqrtf((float)((2 * side + 1) * (2 * side + 1) - 8 * k))) / 2);
}

BB_INLINE struct bb_polar_triangle bb_polar_triangle_of(int sent_bits)
{
    int side = (int)sqrtf((float)(2 * sent_bits));
    side += side * (side + 1) / 2 < sent_bits;
    int rows = bb_polar_row_of(side, sent_bits);
    struct bb_polar_triangle triangle = {side, rows, sent_bits - bb_polar_row_start(side, rows)};
    return triangle;
}

/* Where e_k is among the bits that are sent. */
BB_INLINE int bb_polar_sent_place(struct bb_polar_triangle triangle, int k)
{
    int row = bb_polar_row_of(triangle.side, k), column = k - bb_polar_row_start(triangle.side, row);
    int short_columns = bb_max(column - 1 - (triangle.side - triangle.whole_rows), 0);
    return column * triangle.whole_rows - (short_columns * (short_columns + 1) >> 1) + bb_min(column, triangle.rest) +
           row;
}

/* The steps of d = u G_N that stay within 32 bits. */
BB_INLINE uint32_t bb_polar_transform_word(uint32_t word)
{
    word ^= word >> 1 & 0x55555555;
    word ^= word >> 2 & 0x33333333;
    word ^= word >> 4 & 0x0f0f0f0f;
    word ^= word >> 8 & 0x00ff00ff;
    return word ^ word >> 16;
}

/* From K bits to the E that 5.4.1.2 selects, with neither interleaver. */
void bb_polar_encode_block(const struct bb_polar_code *code, const uint8_t *bits, uint8_t *selected);

/* Writes the CRC24C of `count` bits after them. */
void bb_crc24c_append(uint8_t *bits, int count);

/* The downlink's code, from K bits, their CRC included, to E. K is at most E and BB_POLAR_MAX_INFO_BITS. */
void bb_polar_encode(const uint8_t *bits, int info_bits, uint8_t *sent, int sent_bits);

/* For an encoder of packed bits: the channel of u that each of those K bits goes to, through the interleaver. */
void bb_polar_downlink_channels(const struct bb_polar_code *code, uint16_t *channels);

#endif
