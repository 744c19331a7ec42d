/* Decoding UCI (nr/uci_code.h): what the cpu's and the GPU's decoders share. They work in integers and give the same
 * results. Up to 11 bits are decoded by maximum likelihood, and polar codes with a list of eight paths.
 *
 * LLRs are int8_t, descrambled, positive for a 0, and in the order of the coded bits. That of a placeholder X is
 * ignored. That of a Y must be descrambled like the bit before it, which it then repeats. */
#ifndef BB_KERNELS_UCI_DECODE_H
#define BB_KERNELS_UCI_DECODE_H

#include "nr/uci_code.h"

enum {
    BB_POLAR_PATHS = 8,
    BB_POLAR_MOST_LLR = INT16_MAX,
    BB_POLAR_WORST = UINT16_MAX, /* metric */
    BB_POLAR_PARITY_SHIFT = 11,  /* a path's `checks` are the CRC's syndrome, and above it the sums for parity checks */
    BB_POLAR_SYNDROME = (1 << BB_POLAR_PARITY_SHIFT) - 1,
};

/* Noise alone gives each of the 2^A codewords a correlation whose variance is the energy, so a test for DTX can be
 * built on these two. Noise passes a CRC of L bits 8 times in 2^L. */
struct bb_uci_decoded {
    bool ok;         /* the CRCs hold, if there are any, and the correlation is above 0 */
    int correlation; /* the sum of the LLRs, each with the sign of its bit of the codeword */
    float energy;    /* the sum of their squares */
    bool likeliest;  /* no path that failed its CRC was better */
};

/* The Reed-Muller code is a Hadamard code under a mask, which the bits from the seventh on choose. This is the column
 * of the Hadamard matrix that a coded bit is in. */
BB_INLINE int bb_reed_muller_column(int i)
{
    int column = 0;
    BB_UNROLL
    for (int n = 0; n < 5; n++)
        column |= (int)(bb_reed_muller(2u << n) >> i & 1) << n;
    return column;
}

/* Ranks a short payload: by its correlation, and among equals the lowest first. */
BB_INLINE int64_t bb_uci_rank(int correlation, unsigned bits)
{
    return (int64_t)correlation * (1 << BB_UCI_MAX_SHORT_BITS) + ((1 << BB_UCI_MAX_SHORT_BITS) - 1 - (int)bits);
}

BB_INLINE unsigned bb_uci_ranked_bits(int64_t rank)
{
    return (unsigned)~rank % (1 << BB_UCI_MAX_SHORT_BITS);
}

BB_INLINE int bb_uci_ranked_correlation(int64_t rank)
{
    return (int)(rank >> BB_UCI_MAX_SHORT_BITS);
}

/* The rank of the better of a row of the Hadamard matrix under a mask, and its complement. */
BB_INLINE int64_t bb_reed_muller_rank(int correlation, int row, int mask)
{
    return bb_uci_rank(correlation < 0 ? -correlation : correlation,
                       (unsigned)(mask << 6 | row << 1 | (correlation < 0)));
}

/* The best of one or two bits, from the sums for each bit of bb_uci_short_word. */
BB_INLINE int64_t bb_uci_rank_few(struct bb_uci_code code, int first, int second, int third)
{
    int64_t best = INT64_MIN;
    for (unsigned bits = 0; bits < 1u << code.bits; bits++) {
        uint32_t word = bb_uci_short_word(code, bits);
        best = bb_max64(
            best, bb_uci_rank((word & 1 ? -first : first) + (word & 2 ? -second : second) + (word & 4 ? -third : third),
                              bits));
    }
    return best;
}

/* What the decoder starts from at a place of the circular buffer, from the sum of the LLRs that were sent for it. Many
 * repeats are scaled down, to leave room in 16 bits. A bit that shortening leaves out is known to be 0. */
BB_INLINE int bb_polar_channel_llr(const struct bb_polar_code *code, int place, int sum)
{
    int repeats = code->sent_bits >> code->levels, shift = repeats >= 16 ? 2 : repeats >= 4 ? 1 : 0;
    if (place - code->skipped >= code->sent_bits)
        return BB_POLAR_MOST_LLR / 4;
    return (sum + (sum < 0 ? (1 << shift) - 1 : 0)) >> shift;
}

/* The LLR of a node's left child, by min-sum; and of its right one, once the left one's bit is known. */

BB_INLINE int bb_polar_left(int a, int b)
{
    int least = bb_min(a < 0 ? -a : a, b < 0 ? -b : b);
    return (a ^ b) < 0 ? -least : least;
}

BB_INLINE int bb_polar_right(int a, int b, bool left_bit)
{
    return bb_clamp(left_bit ? b - a : b + a, -BB_POLAR_MOST_LLR, BB_POLAR_MOST_LLR);
}

/* A path's metric after it has taken a bit. */
BB_INLINE int bb_polar_penalize(int metric, int llr, bool bit)
{
    return bb_min(metric + bb_max(bit ? llr : -llr, 0), BB_POLAR_WORST);
}

/* Ranks a path when all bits are in: the lowest is the best of those whose CRC holds. The path is in the low bits. */
BB_INLINE int bb_polar_path_rank(int path, int metric, unsigned checks)
{
    return ((checks & BB_POLAR_SYNDROME) != 0 || metric == BB_POLAR_WORST ? BB_POLAR_WORST + 1 : metric) *
               BB_POLAR_PATHS +
           path;
}

BB_INLINE bool bb_polar_rank_holds(int rank)
{
    return rank / BB_POLAR_PATHS <= BB_POLAR_WORST;
}

#endif
