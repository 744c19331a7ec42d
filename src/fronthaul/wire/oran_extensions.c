#include "fronthaul/wire/oran_extensions.h"

#include "kernels/ofdm/bfp.h"

enum { MANTISSA_BITS = 11, MANTISSA_TOP = (1 << MANTISSA_BITS) - 1, MOST_EXPONENT = 15, FULL_SCALE = 32768 };

void bb_oran_pack_weights(struct bb_oran_weight_format format, const struct bb_complex *weights, uint8_t *vector)
{
    struct bb_prb_format packed = {format.bits, format.bfp};
    int levels[2 * BB_MAX_ANTENNAS], magnitudes = 0, pending = 0;
    float gain = bb_iq_level_gain(packed, FULL_SCALE);
    for (int i = 0; i < 2 * format.antennas; i++) {
        levels[i] = bb_iq_level((i % 2 ? weights[i / 2].im : weights[i / 2].re) * gain, bb_iq_top_level(packed));
        magnitudes |= bb_iq_magnitude(levels[i]);
    }
    int shift = bb_iq_shift(packed, magnitudes);
    if (format.bfp)
        *vector++ = (uint8_t)shift;
    uint32_t window = 0;
    for (int i = 0; i < 2 * format.antennas; i++) {
        window = window << format.bits | bb_iq_mantissa(packed, levels[i], shift);
        for (pending += format.bits; pending >= 8; pending -= 8)
            *vector++ = (uint8_t)(window >> (pending - 8));
    }
    if (pending)
        *vector = (uint8_t)(window << (8 - pending));
}

int bb_oran_scaler_for(float level)
{
    float value = level * (float)M_SQRT1_2 * (1 << MANTISSA_BITS);
    int exponent = 0;
    for (; exponent < MOST_EXPONENT && 2 * value < MANTISSA_TOP + 0.5f; exponent++)
        value *= 2;
    return exponent << MANTISSA_BITS | bb_max(bb_iq_level(value, MANTISSA_TOP), 0);
}

float bb_oran_scaler_level(int scaler)
{
    return (float)(scaler & MANTISSA_TOP) * (float)M_SQRT2 / (float)(1 << (MANTISSA_BITS + (scaler >> MANTISSA_BITS)));
}

static struct bb_complex mantissas_of(int bits, const uint8_t *bytes, int index)
{
    struct bb_prb_format format = {bits, false};
    return bb_cmake((float)bb_prb_mantissa(format, bytes, 2 * index),
                    (float)bb_prb_mantissa(format, bytes, 2 * index + 1));
}

void bb_oran_unpack_modulation(int bits, const struct bb_oran_scales *scales, const uint8_t *prb,
                               struct bb_complex elements[BB_SUBCARRIERS])
{
    for (const struct bb_oran_scale *set = scales->sets; set < scales->sets + scales->count; set++) {
        float step = bb_oran_scaler_level(set->scaler) / (float)(1 << (bits - 1)), shift = set->shifted ? 0.5f : 0;
        BB_EACH_BIT (bit, (unsigned)set->element_mask) {
            int subcarrier = BB_SUBCARRIERS - 1 - bit;
            elements[subcarrier] =
                bb_cscale(bb_cadd(mantissas_of(bits, prb, subcarrier), bb_cmake(shift, shift)), step);
        }
    }
}

const char *bb_oran_fault_text(enum bb_oran_fault fault)
{
    static const char *const texts[BB_ORAN_FAULTS] = {
        [BB_ORAN_SOUND] = "no fault",
        [BB_ORAN_BAD_LENGTH] = "a length that does not fit its bundles, antennas or scales",
        [BB_ORAN_BAD_WEIGHTS] = "weights compressed by another method than BFP, or bundles of no PRBs",
        [BB_ORAN_BAD_SCALES] = "no scale, or two for one element",
        [BB_ORAN_REPEATED] = "weights or scales given twice",
    };
    return texts[fault];
}

static int length_with(const struct bb_oran_extensions *extensions, int antennas)
{
    struct bb_oran_weight_format format = {antennas, extensions->format.bits, extensions->format.bfp};
    return extensions->bundle_prbs ? bb_oran_bundles_bytes(&format, extensions->bundles) : bb_oran_beam_bytes(format);
}

/* Padding can hide a weight or two, and arrays have round sizes. */
static int likeliest_antennas(const struct bb_oran_extensions *extensions, int length)
{
    for (int step = BB_MAX_ANTENNAS; step; step /= 2)
        for (int antennas = step; antennas <= BB_MAX_ANTENNAS; antennas += 2 * step)
            if (length_with(extensions, antennas) == length)
                return antennas;
    return 0;
}

/* `header` is bfwCompHdr, which the weights follow. */
static enum bb_oran_fault read_weights(const uint8_t *header, int length, int antennas,
                                       struct bb_oran_extensions *extensions)
{
    struct bb_iq_format format = bb_oran_format_of(*header);
    if ((int)format.compression > BB_COMPRESSION_BFP)
        return BB_ORAN_BAD_WEIGHTS;
    extensions->has_weights = true;
    extensions->records = header + 1;
    extensions->format = (struct bb_oran_weight_format){0, format.iq_bits, format.compression == BB_COMPRESSION_BFP};
    extensions->format.antennas = antennas = antennas ? antennas : likeliest_antennas(extensions, length);
    return antennas && length_with(extensions, antennas) == length ? BB_ORAN_SOUND : BB_ORAN_BAD_LENGTH;
}

/* Later versions of the specification put bundleOffset in the six bits that were reserved. */
static enum bb_oran_fault read_bundles(const uint8_t *bytes, int length, int prbs, int antennas,
                                       struct bb_oran_extensions *extensions)
{
    if (length <= BB_ORAN_BUNDLES_HEADER_BYTES)
        return BB_ORAN_BAD_LENGTH;
    extensions->bundle_offset = bytes[3] & 63;
    extensions->bundle_prbs = bytes[4];
    if (extensions->bundle_offset >= extensions->bundle_prbs)
        return BB_ORAN_BAD_WEIGHTS;
    extensions->bundles = bb_ceil_div(prbs + extensions->bundle_offset, extensions->bundle_prbs);
    extensions->records = bytes + BB_ORAN_BUNDLES_HEADER_BYTES;
    if (bytes[3] >> 7) /* disableBFWs */
        return bb_oran_bundles_bytes(NULL, extensions->bundles) == length ? BB_ORAN_SOUND : BB_ORAN_BAD_LENGTH;
    return read_weights(extensions->records, length, antennas, extensions);
}

/* Padding can be as long as a set of 28 bits, and then has no element. */
static enum bb_oran_fault read_scales(const uint8_t *bytes, int length, int element_mask, struct bb_oran_scales *scales)
{
    if ((bytes[0] & 127) == BB_ORAN_ONE_SCALE) {
        scales->sets[scales->count++] =
            (struct bb_oran_scale){element_mask, bytes[2] >> 7, bb_get16(bytes + 2) & 0x7fff};
        return length == 4 ? BB_ORAN_SOUND : BB_ORAN_BAD_LENGTH;
    }
    for (int i = 0, named = 0; i < 2 * (length - 2) / 7; i++) {
        uint32_t set = bb_get32(bytes + 2 + 7 * i / 2) >> (i % 2 ? 0 : 4);
        int mask = (int)(set >> 16) & BB_ORAN_ALL_ELEMENTS;
        if (mask & named)
            return BB_ORAN_BAD_SCALES;
        if (mask)
            scales->sets[scales->count++] = (struct bb_oran_scale){mask & element_mask, set >> 15 & 1, set & 0x7fff};
        named |= mask;
    }
    return scales->count ? BB_ORAN_SOUND : BB_ORAN_BAD_SCALES;
}

enum bb_oran_fault bb_oran_read_extensions(const struct bb_oran_section *section, int antennas,
                                           struct bb_oran_extensions *extensions)
{
    *extensions = (struct bb_oran_extensions){.bundles = 1, .beam = section->beam};
    const uint8_t *bytes = section->first_extension;
    enum bb_oran_fault fault = BB_ORAN_SOUND;
    for (int i = 0; i < section->extensions && !fault; i++) {
        int type = bytes[0] & 127, length = bb_oran_extension_bytes(bytes);
        if (type == BB_ORAN_ONE_SCALE || type == BB_ORAN_SCALES)
            fault = extensions->scales.count ? BB_ORAN_REPEATED
                                             : read_scales(bytes, length, section->element_mask, &extensions->scales);
        else if (type == BB_ORAN_BEAM)
            fault = extensions->records ? BB_ORAN_REPEATED : read_weights(bytes + 2, length, antennas, extensions);
        else if (type == BB_ORAN_BUNDLES)
            fault = extensions->records ? BB_ORAN_REPEATED
                                        : read_bundles(bytes, length, section->prbs, antennas, extensions);
        bytes += length;
    }
    return fault;
}

static const uint8_t *record_of(const struct bb_oran_extensions *extensions, int bundle)
{
    return extensions->records +
           (size_t)bundle * (size_t)bb_oran_bundle_bytes(extensions->has_weights ? &extensions->format : NULL);
}

int bb_oran_bundle_beam(const struct bb_oran_extensions *extensions, int bundle)
{
    if (!extensions->bundle_prbs)
        return extensions->beam;
    return bb_get16(record_of(extensions, bundle) + extensions->format.bfp) & BB_ORAN_LAST_BEAM;
}

void bb_oran_bundle_weights(const struct bb_oran_extensions *extensions, int bundle, struct bb_complex *weights)
{
    struct bb_oran_weight_format format = extensions->format;
    const uint8_t *record = record_of(extensions, bundle);
    const uint8_t *mantissas = record + format.bfp + (extensions->bundle_prbs ? 2 : 0);
    float step = (float)(1 << bb_prb_exponent((struct bb_prb_format){format.bits, format.bfp}, record)) / FULL_SCALE;
    for (int antenna = 0; antenna < format.antennas; antenna++)
        weights[antenna] = bb_cscale(mantissas_of(format.bits, mantissas, antenna), step);
}
