/* A beam's weights as they travel to the radio (nr/beams.h), for CPU, GPU and any host code. Pure functions. */
#ifndef BB_KERNELS_BEAMS_PACK_H
#define BB_KERNELS_BEAMS_PACK_H

#include "kernels/ofdm/bfp.h"
#include "nr/beams.h"

struct bb_beam_packing {
    struct bb_prb_format format;
    int exponent;
    struct bb_complex gains; /* from a real part to its mantissa, and from an imaginary one */
};

/* From the weights of kernels/srs/rzf_weights.h to those of nr/beams.h. Few antennas part their layers with large
 * weights, so those of the uplink get room to spare. */
BB_INLINE float bb_beam_scale(const struct bb_cell *cell)
{
    float antennas = (float)cell->array;
    return cell->direction == BB_UPLINK ? fminf(sqrtf(antennas), antennas / 4) : 1 / sqrtf(antennas);
}

/* For values times `scale`, or for their conjugates. `peak` is the largest of their parts. A beam that would pass full
 * scale is turned down as a whole, which keeps its nulls. */
BB_INLINE struct bb_beam_packing bb_beam_packing_of(const struct bb_cell *cell, float peak, float scale,
                                                    bool conjugates)
{
    struct bb_beam_packing packing = {{cell->weight_bits, cell->weight_compression == BB_COMPRESSION_BFP}, 0, {0, 0}};
    float gain = peak * scale > 1 ? 32768 / peak : 32768 * scale, most = (float)(1 << (cell->weight_bits - 1)) - 0.5f;
    for (; packing.exponent < 16 - cell->weight_bits && (!packing.format.bfp || peak * gain >= most); gain /= 2)
        packing.exponent++;
    packing.gains = bb_cmake(gain, conjugates ? -gain : gain);
    return packing;
}

/* Bytes 4 * word to 4 * word + 3 of the beam, the first on top; zeros beyond its end. */
BB_INLINE uint32_t bb_beam_word(const struct bb_beam_packing *packing, const struct bb_complex *values, int antennas,
                                int word)
{
    int bits = packing->format.bits, start = 32 * word - 8 * packing->format.bfp;
    uint64_t window = start < 0 ? (uint64_t)packing->exponent << 40 : 0; /* with 16 bits to spare on either side */
    for (int i = bb_max(start, 0) / bits; i < 2 * antennas && i * bits < start + 32; i++) {
        float value = i % 2 ? values[i / 2].im * packing->gains.im : values[i / 2].re * packing->gains.re;
        uint32_t mantissa = (uint32_t)bb_iq_level(value, (1 << (bits - 1)) - 1) & ((1u << bits) - 1);
        window |= (uint64_t)mantissa << (start + 48 - (i + 1) * bits);
    }
    return (uint32_t)(window >> 16);
}

BB_INLINE float bb_beam_peak(const struct bb_complex *values, int antennas)
{
    float peak = 0;
    for (int i = 0; i < antennas; i++)
        peak = fmaxf(peak, fmaxf(fabsf(values[i].re), fabsf(values[i].im)));
    return peak;
}

/* Writes bb_beam_bytes. */
BB_INLINE void bb_beam_pack_scaled(const struct bb_cell *cell, const struct bb_complex *values, float scale,
                                   bool conjugates, uint8_t *bytes)
{
    struct bb_beam_packing packing = bb_beam_packing_of(cell, bb_beam_peak(values, cell->array), scale, conjugates);
    uint32_t word = 0;
    for (int i = 0; i < bb_beam_bytes(cell); i++, word <<= 8) {
        word = i % 4 ? word : bb_beam_word(&packing, values, cell->array, i / 4);
        bytes[i] = (uint8_t)(word >> 24);
    }
}

#endif
