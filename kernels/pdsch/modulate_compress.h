/* `modulate_compress`: from QAM indices straight to the streams of a category B radio, with O-RAN's modulation
 * compression. For CPU and GPU alike. slot/sections.c has the scalings that go with it.
 *
 * Data is sent as its place in the constellation: level 2m + 1 of an axis becomes the mantissa m. DM-RS, PT-RS and what
 * control channels have left in the grid are sent as their signs, at a half of full scale. */
#ifndef BB_KERNELS_PDSCH_MODULATE_COMPRESS_H
#define BB_KERNELS_PDSCH_MODULATE_COMPRESS_H

#include "kernels/pdsch/resource_mapping.h"

enum { BB_MODULATED_PRB_BYTES = 3 * BB_MODULATED_BITS, BB_MODULATED_PRB_WORDS = BB_MODULATED_PRB_BYTES / 4 };

/* From the even bits of a QAM index (TS 38.211 5.1.3 to 5.1.6). */
BB_INLINE uint32_t bb_axis_mantissa(unsigned index, int bits)
{
    int level = 1;
    for (int i = bits - 1; i > 0; i--)
        level = (1 << (bits - i)) + (index >> 2 * i & 1 ? level : -level);
    return (uint32_t)(index & 1 ? ~(level >> 1) : level >> 1) & ((1u << bits) - 1);
}

/* One bit has no zero. Sections leave those REs out. */
BB_INLINE uint32_t bb_sign_mantissa(float value, int bits)
{
    if (bits == 1)
        return value < 0;
    return (uint32_t)(value < 0 ? 3 : value > 0) << (bits - 2);
}

/* I and then Q of subcarrier k. `control` is the stream's row of the grid. */
BB_INLINE uint32_t bb_modulated_element(const struct bb_work *work, const struct bb_prb_content *content, int bits,
                                        unsigned reserved, const struct bb_complex *control, int k)
{
    if (content->data >> k & 1) {
        unsigned index = bb_content_index(work, content, k);
        return bb_axis_mantissa(index, bits) << bits | bb_axis_mantissa(index >> 1, bits);
    }
    struct bb_complex value = reserved >> k & 1 ? control[k] : bb_re_value(work, content, k);
    return bb_sign_mantissa(value.re, bits) << bits | bb_sign_mantissa(value.im, bits);
}

/* A stream's PRB as big-endian words, with zeros after its last mantissa. */
BB_INLINE void bb_modulated_prb(const struct bb_work *work, int prb, int stream, int symbol,
                                uint32_t words[BB_MODULATED_PRB_WORDS])
{
    enum { HALF = BB_SUBCARRIERS / 2 };
    struct bb_prb_content content = bb_prb_content_of(work, prb, stream, symbol);
    unsigned reserved = bb_reserved_subcarriers(&work->plan->reserved, prb, symbol);
    const struct bb_complex *control = work->grid + bb_grid_index(work->cell.antennas, prb, stream, symbol);
    int bits = content.data ? content.table + 1 : bb_modulated_bits(NULL, 0), half_bits = 2 * HALF * bits;
    uint64_t front = 0, back = 0;
    for (int k = 0; k < HALF; k++) {
        front = front << 2 * bits | bb_modulated_element(work, &content, bits, reserved, control, k);
        back = back << 2 * bits | bb_modulated_element(work, &content, bits, reserved, control, HALF + k);
    }
    back <<= 64 - half_bits;
    front = front << (64 - half_bits) | back >> half_bits;
    words[0] = (uint32_t)(front >> 32);
    words[1] = (uint32_t)front;
    words[2] = (uint32_t)(back << (64 - half_bits) >> 32);
}

#endif
