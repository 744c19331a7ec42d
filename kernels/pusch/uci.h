/* The arithmetic of `uci`, for CPU and GPU alike: it decodes the control information among a grant's LLRs, and then
 * leaves `decode` only those of the data.
 *
 * Those move up over the UCI's, to end where the grant's do, and are scrambled for their new places. So nothing moves
 * after the last symbol with UCI, and `decode` knows of no more than the transport block's `first_bit`. */
#ifndef BB_KERNELS_PUSCH_UCI_H
#define BB_KERNELS_PUSCH_UCI_H

#include "kernels/common/demap.h"
#include "kernels/pusch/buffers.h"
#include "kernels/uci/decode.h"

enum {
    BB_MAX_RE_LLRS = 8 * BB_MAX_USER_LAYERS,
    BB_MAX_SYMBOL_LLRS = BB_MAX_PRBS * BB_SUBCARRIERS * BB_MAX_RE_LLRS,
};

BB_INLINE int bb_llrs_per_re(const struct bb_user *user)
{
    return user->transport.bits_per_symbol * user->transport.layers;
}

BB_INLINE struct bb_uci_code bb_pusch_uci_code(const struct bb_user *user, enum bb_ulsch_part part)
{
    return bb_ulsch_code(&user->pusch.layout, &user->transport, part);
}

/* Up to 11 bits are repeated without limit, so their LLRs are added up as they are found. A polar code has only
 * the `energy` and the `size`. */
struct bb_short_uci {
    int sums[BB_REED_MULLER_BITS];       /* for each bit of bb_uci_short_word */
    int known;                           /* over the placeholders X, positive if they are the 1 that they should be */
    int energy[2], size[2];              /* the sums of squares and of magnitudes: of the code's bits, and of those */
    int8_t first_llrs[BB_DOUBTFUL_LLRS]; /* still scrambled */
};

/* One of a part's LLRs, descrambled. */
struct bb_uci_llr {
    int value;
    bool is_known;
};

/* `llrs` and `scrambling` are those of one RE, and `bit` counts within that. */
BB_INLINE struct bb_uci_llr bb_uci_llr_of(struct bb_uci_code code, const int8_t *llrs, uint32_t scrambling, int bit)
{
    int placeholder = bb_uci_placeholder(code, bit);
    bool flips = placeholder == BB_UCI_X || scrambling >> (bit - (placeholder == BB_UCI_Y)) & 1;
    struct bb_uci_llr llr = {flips ? -llrs[bit] : llrs[bit], placeholder == BB_UCI_X};
    return llr;
}

/* Where the LLR of coded bit `index` is added. */
BB_INLINE int *bb_short_uci_sum(struct bb_short_uci *uci, struct bb_uci_code code, struct bb_uci_llr llr, int index)
{
    return llr.is_known ? &uci->known : &uci->sums[bb_uci_short_place(code, index)];
}

/* A Reed-Muller code's sums go to its decoder as the LLRs of one codeword. */
BB_INLINE struct bb_uci_code bb_folded_code(struct bb_uci_code code)
{
    code.coded_bits = BB_REED_MULLER_BITS;
    return code;
}

BB_INLINE int bb_largest_sum(const struct bb_short_uci *uci)
{
    int largest = INT8_MAX;
    for (int i = 0; i < BB_REED_MULLER_BITS; i++)
        largest = bb_max(largest, bb_max(uci->sums[i], -uci->sums[i]));
    return largest;
}

BB_INLINE int8_t bb_folded_llr(const struct bb_short_uci *uci, int largest, int index)
{
    return (int8_t)(uci->sums[index] * INT8_MAX / largest);
}

BB_INLINE unsigned bb_decode_few(struct bb_uci_code code, const struct bb_short_uci *uci)
{
    return bb_uci_ranked_bits(bb_uci_rank_few(code, uci->sums[0], uci->sums[1], uci->sums[2]));
}

BB_INLINE int bb_short_correlation(struct bb_uci_code code, const struct bb_short_uci *uci, unsigned bits)
{
    uint32_t word = bb_uci_short_word(code, bits);
    int correlation = 0;
    for (int i = 0; i < BB_REED_MULLER_BITS; i++)
        correlation += word >> i & 1 ? -uci->sums[i] : uci->sums[i];
    return correlation;
}

/* Whether the UE has sent a codeword of HARQ-ACK. One that has missed its downlink grants sends data in its place.
 *
 * The LLRs of data and of noise have random signs, whatever their sizes. So a codeword's correlation with them, over
 * the root of their energy, has at most the tails of a standard normal, and the threshold lets the best of all
 * codewords pass 1 time in 100. A high code rate may give HARQ-ACK too few LLRs to reach that. Then the placeholders
 * count too, and it is enough that all agree; but only if the LLRs are strong, since noise pushes points outwards,
 * where the placeholders put them. */
BB_INLINE bool bb_harq_was_sent(struct bb_uci_code code, const struct bb_short_uci *uci, int correlation)
{
    enum { ENOUGH_LLRS = 16, STRONG = 3 * BB_LLR_PER_NAT };
    int energy = uci->energy[0], size = uci->size[0];
    int count =
        code.bits > 2 ? code.coded_bits : code.coded_bits / code.bits_per_symbol * bb_min(code.bits_per_symbol, 2);
    bool is_strong = size >= STRONG * count;
    if (count < ENOUGH_LLRS && is_strong) {
        correlation += uci->known;
        energy += uci->energy[1];
        size += uci->size[1];
    }
    float threshold = 5.35f + 1.29f * (float)code.bits;
    return (is_strong && correlation == size) || (float)correlation > sqrtf(threshold * (float)energy);
}

/* Whether random data is a codeword once in 64 times or more, which no test of these LLRs alone can make up for. See
 * phy/pusch/harq_ack.h. */
BB_INLINE bool bb_harq_is_doubtful(struct bb_uci_code code)
{
    return code.coded_bits - code.bits <= BB_DOUBTFUL_LLRS - 2;
}

/* Fills in what follows from the part's `words`. A polar code goes by `decoded`, and any other by `sums`.
 *
 * A UE that sends its PUSCH at all sends the CSI that was asked for, so that needs no test of its own, which would cost
 * sensitivity. A long codeword can show that the UE is there when its DM-RS cannot: by Hoeffding's inequality, noise
 * gives any of them such a correlation less than once in 256 times. */
BB_INLINE void bb_judge_part(struct bb_uci_code code, enum bb_ulsch_part part, struct bb_uci_decoded decoded,
                             const struct bb_short_uci *sums, struct bb_decoded_part *out)
{
    enum { LONG_CRC_FROM = 20 }; /* data would pass the 6 bits of CRC below that 1 time in 8 */
    if (!bb_uci_is_polar(code)) {
        decoded.ok = part == BB_ULSCH_HARQ || sums->size[0] > 0;
        decoded.correlation = bb_short_correlation(code, sums, out->words[0]);
        decoded.energy = (float)sums->energy[0];
    }
    if (part == BB_ULSCH_HARQ && code.bits < LONG_CRC_FROM)
        decoded.ok = decoded.ok && bb_harq_was_sent(code, sums, decoded.correlation);
    for (int i = 0; i < BB_DOUBTFUL_LLRS; i++)
        out->llrs[i] = sums->first_llrs[i];
    out->holds = decoded.ok;
    out->stands_out = decoded.ok && (float)decoded.correlation > sqrtf(1.4f * (float)(code.bits + 8) * decoded.energy);
}

/* How a symbol's data moves. Places count REs from the grant's first. */
struct bb_data_move {
    int from, to; /* the symbol's first RE, and where its first of data goes */
    int count;
};

BB_INLINE struct bb_data_move bb_data_move_of(const struct bb_user *user, int symbol)
{
    const struct bb_uci_layout *layout = &user->pusch.layout;
    int from = bb_pusch_first_re(&user->pusch, symbol);
    struct bb_data_move move = {from, from, layout->symbols[symbol].res - bb_uci_res_in(layout, symbol)};
    for (int later = symbol; later < BB_SYMBOLS; later++)
        move.to += bb_uci_res_in(layout, later);
    return move;
}

/* The LLRs from the grant's first that `uci` may touch. */
BB_INLINE int bb_uci_reach(const struct bb_user *user)
{
    const struct bb_uci_layout *layout = &user->pusch.layout;
    int end = BB_SYMBOLS;
    while (end > 0 && !layout->symbols[end - 1].taken[BB_ULSCH_HARQ] && !bb_uci_res_in(layout, end - 1))
        end--;
    return bb_pusch_first_re(&user->pusch, end) * bb_llrs_per_re(user);
}

#endif
