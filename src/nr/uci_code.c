#include "nr/uci_code.h"

#include <limits.h>

int bb_uci_least_coded_bits(int bits, int bits_per_symbol)
{
    static const uint8_t of_reed_muller[] = {3,  5,  6,  11, 11,
                                             11, 11, 11, 17}; /* where the rows of its table reach full rank */
    if (bits <= 2)
        return bb_max(bits, bits_per_symbol);
    if (bits <= BB_UCI_MAX_SHORT_BITS)
        return of_reed_muller[bits - 3];
    struct bb_uci_code shortest = {bits, bits, 1};
    struct bb_polar_code polar = bb_uci_polar_code(shortest);
    return bb_uci_segments(shortest) * (polar.info_bits + polar.check_bits);
}

int bb_uci_most_coded_bits(int bits)
{
    if (bits <= BB_UCI_MAX_SHORT_BITS)
        return INT_MAX;
    return bb_uci_segments((struct bb_uci_code){bits, BB_POLAR_MAX_SENT_BITS, 1}) * BB_POLAR_MAX_SENT_BITS;
}

bool bb_uci_code_is_valid(struct bb_uci_code code)
{
    return code.bits >= 1 && code.bits <= BB_MAX_UCI_BITS && code.bits_per_symbol >= 1 &&
           code.coded_bits >= bb_uci_least_coded_bits(code.bits, code.bits_per_symbol) &&
           code.coded_bits <= bb_uci_most_coded_bits(code.bits);
}

static void encode_short(struct bb_uci_code code, unsigned bits, uint8_t *coded)
{
    uint32_t word = bb_uci_short_word(code, bits);
    for (int i = 0; i < code.coded_bits; i++) {
        int placeholder = bb_uci_placeholder(code, i);
        coded[i] = (uint8_t)(placeholder ? placeholder : (int)(word >> bb_uci_short_place(code, i) & 1));
    }
}

static void encode_segment(struct bb_uci_code code, const uint32_t *words, int first, uint8_t *coded)
{
    uint8_t bits[BB_POLAR_MAX_SIZE], selected[BB_POLAR_MAX_SENT_BITS];
    int count = bb_uci_segment_bits(code), crc_bits = bb_uci_crc_bits(code.bits);
    unsigned remainder = 0;
    for (int i = 0; i < count; i++) {
        bits[i] = first + i >= 0 && bb_bit_at(words, first + i);
        remainder = (remainder ^ (unsigned)bits[i] << (crc_bits - 1)) << 1;
        remainder ^= remainder >> crc_bits ? bb_uci_crc_polynomial(code.bits) : 0;
    }
    for (int i = 0; i < crc_bits; i++)
        bits[count + i] = remainder >> (crc_bits - 1 - i) & 1;
    struct bb_polar_code polar = bb_uci_polar_code(code);
    bb_polar_encode_block(&polar, bits, selected);
    struct bb_polar_triangle triangle = bb_polar_triangle_of(polar.sent_bits);
    for (int k = 0; k < polar.sent_bits; k++)
        coded[bb_polar_sent_place(triangle, k)] = selected[k];
}

void bb_uci_encode(struct bb_uci_code code, const uint32_t *words, uint8_t *coded)
{
    if (!bb_uci_is_polar(code)) {
        encode_short(code, words[0] & ((1u << code.bits) - 1), coded);
        return;
    }
    int segments = bb_uci_segments(code);
    coded[code.coded_bits - 1] = 0; /* two segments leave an odd one over */
    for (int r = 0; r < segments; r++)
        encode_segment(code, words, code.bits - (segments - r) * bb_uci_segment_bits(code),
                       coded + r * (code.coded_bits / segments));
}

unsigned bb_uci_scrambled(const uint8_t *coded, int count, unsigned scrambling)
{
    unsigned bits = 0;
    for (int i = 0, value = 0; i < count; i++) {
        value = coded[i] == BB_UCI_X ? 1 : coded[i] == BB_UCI_Y ? value : coded[i] ^ (int)(scrambling >> i & 1);
        bits |= (unsigned)value << i;
    }
    return bits;
}
