/* The code of uplink control information, on PUCCH and PUSCH alike (TS 38.212 6.3.1.2 to 6.3.1.5 and 5.3.3): repetition
 * for one bit, a simplex code for two, Reed-Muller up to 11, and polar from 12 on. Pure functions; the inline ones also
 * run on a GPU. */
#ifndef BB_NR_UCI_CODE_H
#define BB_NR_UCI_CODE_H

#include "nr/polar.h"
#include "nr/uci.h"

enum { BB_UCI_MAX_SHORT_BITS = 11, BB_REED_MULLER_BITS = 32 };

/* With one or two bits, some coded bits are placeholders, which scrambling fills in (TS 38.211 6.3.1.1). */
enum { BB_UCI_X = 2 /* becomes a 1 */, BB_UCI_Y = 3 /* repeats the scrambled bit before it */ };

struct bb_uci_code {
    int bits, coded_bits; /* A and E_UCI */
    int bits_per_symbol;  /* Q_m, which matters only with one or two bits */
};

BB_INLINE bool bb_uci_is_polar(struct bb_uci_code code)
{
    return code.bits > BB_UCI_MAX_SHORT_BITS;
}

/* L, of each segment. */
BB_INLINE int bb_uci_crc_bits(int bits)
{
    return bits <= BB_UCI_MAX_SHORT_BITS ? 0 : bits < 20 ? 6 : 11;
}

/* g_CRC6 or g_CRC11, with its highest term. */
BB_INLINE unsigned bb_uci_crc_polynomial(int bits)
{
    return bits < 20 ? 0x61 : 0xe21;
}

BB_INLINE int bb_uci_segments(struct bb_uci_code code)
{
    return code.bits >= 1013 || (code.bits >= 360 && code.coded_bits >= 1088) ? 2 : 1;
}

/* Of each segment. If the bits do not divide, the first begins with a zero. */
BB_INLINE int bb_uci_segment_bits(struct bb_uci_code code)
{
    return bb_ceil_div(code.bits, bb_uci_segments(code));
}

BB_INLINE struct bb_polar_code bb_uci_polar_code(struct bb_uci_code code)
{
    return bb_polar_code_of(bb_uci_segment_bits(code) + bb_uci_crc_bits(code.bits),
                            code.coded_bits / bb_uci_segments(code), true);
}

/* The codeword of 3 to 11 bits, by table 5.3.3.3-1. Both have their first bit in bit 0. */
BB_INLINE uint32_t bb_reed_muller(unsigned bits)
{
    const uint32_t basis[BB_UCI_MAX_SHORT_BITS] = {0xffffffff, 0x4ba5a933, 0x7d910e5a, 0x6d26339c,
                                                   0x71c7c3e0, 0x7e0ffc00, 0x731d8e64, 0x6b44f5b0,
                                                   0x7dc218ec, 0x4da1b746, 0x42f0ffff};
    uint32_t word = 0;
    BB_UNROLL
    for (int n = 0; n < BB_UCI_MAX_SHORT_BITS; n++)
        word ^= bits >> n & 1 ? basis[n] : 0;
    return word;
}

/* BB_UCI_X or BB_UCI_Y, or 0 if coded bit `i` is not a placeholder. */
BB_INLINE int bb_uci_placeholder(struct bb_uci_code code, int i)
{
    if (code.bits > 2)
        return 0;
    int place = i % code.bits_per_symbol;
    return place >= 2 ? BB_UCI_X : code.bits == 1 && place == 1 ? BB_UCI_Y : 0;
}

/* With up to 11 bits: the word of which each coded bit repeats a bit. */
BB_INLINE uint32_t bb_uci_short_word(struct bb_uci_code code, unsigned bits)
{
    return code.bits > 2 ? bb_reed_muller(bits) : code.bits == 2 ? bits | ((bits ^ bits >> 1) & 1) << 2 : bits;
}

/* And which bit that is, unless `i` is an X. */
BB_INLINE int bb_uci_short_place(struct bb_uci_code code, int i)
{
    if (code.bits > 2)
        return i % BB_REED_MULLER_BITS;
    return code.bits == 1 ? 0
                          : (i / code.bits_per_symbol * bb_min(code.bits_per_symbol, 2) + i % code.bits_per_symbol) % 3;
}

/* The fewest coded bits that give each payload a codeword of its own, and the most that the code can fill. */
int bb_uci_least_coded_bits(int bits, int bits_per_symbol);
int bb_uci_most_coded_bits(int bits);

/* Whether it has 1 to BB_MAX_UCI_BITS bits, and its coded bits are within those. Encoder and decoders need that. */
bool bb_uci_code_is_valid(struct bb_uci_code code);

/* From words as in struct bb_bit_string to a byte for each coded bit: 0, 1 or a placeholder. */
void bb_uci_encode(struct bb_uci_code code, const uint32_t *words, uint8_t *coded);

/* Up to 32 of those from the start of a modulation symbol, scrambled (TS 38.211 6.3.1.1). The first is in bit 0. */
unsigned bb_uci_scrambled(const uint8_t *coded, int count, unsigned scrambling);

#endif
