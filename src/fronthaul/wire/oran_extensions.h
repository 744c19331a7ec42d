/* What a category B radio is told in the extensions of a C-plane section (O-RAN WG4 CUS 7.7): beamforming weights in 1
 * and 11, and the scales of modulation compression in 4 and 5. Pure functions; any thread.
 *
 * A weight is a mantissa times 2^exponent, and 32768 is 1, as with samples. No weight is conjugated: an antenna sends
 * its weight times the stream, and an uplink stream is the sum of weight times antenna. */
#ifndef BB_FRONTHAUL_WIRE_ORAN_EXTENSIONS_H
#define BB_FRONTHAUL_WIRE_ORAN_EXTENSIONS_H

#include "base/complex.h"
#include "fronthaul/wire/oran.h"

/* extType. */
enum { BB_ORAN_BEAM = 1, BB_ORAN_ONE_SCALE = 4, BB_ORAN_SCALES = 5, BB_ORAN_BUNDLES = 11 };

enum {
    BB_ORAN_LAST_BEAM = 0x7fff,
    BB_ORAN_ALL_ELEMENTS = 0xfff,
    BB_ORAN_MODULATION = 4, /* udCompMeth */
    BB_ORAN_MOST_MODULATION_BITS = 5,
    BB_ORAN_BUNDLES_HEADER_BYTES = 5, /* up to numBundPrb */
};

struct bb_oran_weight_format {
    int antennas;
    int bits;
    bool bfp;
};

/* Of one beam's weights: with BFP an exponent byte, and then the mantissas, I before Q, up to a whole byte. */
static inline int bb_oran_vector_bytes(struct bb_oran_weight_format format)
{
    return format.bfp + bb_ceil_div(2 * format.antennas * format.bits, 8);
}

/* Of extension 1. */
static inline int bb_oran_beam_bytes(struct bb_oran_weight_format format)
{
    return (int)bb_round_up(3 + (size_t)bb_oran_vector_bytes(format), 4);
}

/* Of a bundle, and of all extension 11. Without a format, bundles have only their ids. */
static inline int bb_oran_bundle_bytes(const struct bb_oran_weight_format *format)
{
    return 2 + (format ? bb_oran_vector_bytes(*format) : 0);
}

static inline int bb_oran_bundles_bytes(const struct bb_oran_weight_format *format, int bundles)
{
    int bytes = BB_ORAN_BUNDLES_HEADER_BYTES + (format != NULL) + bundles * bb_oran_bundle_bytes(format);
    return (int)bb_round_up((size_t)bytes, 4);
}

/* Parts beyond 1 saturate. */
void bb_oran_pack_weights(struct bb_oran_weight_format format, const struct bb_complex *weights, uint8_t *vector);

/* With modulation compression, an I or Q of w bits is a fraction in [-1, 1). If `shifted`, 2^-w is added. That times
 * the scaler times sqrt(2) is the sample, where full scale is 1 (annex A.5). Elements that no set names are empty. */
struct bb_oran_scale {
    int element_mask; /* with subcarrier 0 in bit 11 */
    bool shifted;     /* csf */
    int scaler;       /* as it is sent: 4 bits of exponent, and 11 of mantissa */
};

struct bb_oran_scales {
    int count;
    struct bb_oran_scale sets[BB_SUBCARRIERS];
};

/* The scaler with which a fraction of 1 is a sample of `level`, which is below sqrt(2); and the reverse. */
int bb_oran_scaler_for(float level);
float bb_oran_scaler_level(int scaler);

/* Writes the elements of a modulation-compressed PRB that `scales` names, with a full scale of 1. */
void bb_oran_unpack_modulation(int bits, const struct bb_oran_scales *scales, const uint8_t *prb,
                               struct bb_complex elements[BB_SUBCARRIERS]);

struct bb_oran_extensions {
    int bundles;       /* 1 without extension 11 */
    int bundle_prbs;   /* 0 without it */
    int bundle_offset; /* the PRBs by which the first bundle begins before the section */
    bool has_weights;
    struct bb_oran_weight_format format;
    const uint8_t *records; /* of the bundles, or extension 1's vector */
    int beam;               /* the section's */
    struct bb_oran_scales scales;
};

/* Why a section cannot be followed. */
enum bb_oran_fault {
    BB_ORAN_SOUND,
    BB_ORAN_BAD_LENGTH,  /* an extension is not as long as what it describes, for this many antennas */
    BB_ORAN_BAD_WEIGHTS, /* a compression other than none and BFP, or bundles of no PRBs */
    BB_ORAN_BAD_SCALES,  /* none, or two for one element */
    BB_ORAN_REPEATED,    /* weights or scales are given twice */
    BB_ORAN_FAULTS,
};

const char *bb_oran_fault_text(enum bb_oran_fault fault);

/* Of a section that bb_oran_next_control has read with the carrier's PRBs. Other extensions are passed over. With 0
 * `antennas`, it takes the roundest number that fits the length. */
enum bb_oran_fault bb_oran_read_extensions(const struct bb_oran_section *section, int antennas,
                                           struct bb_oran_extensions *extensions);

int bb_oran_bundle_beam(const struct bb_oran_extensions *extensions, int bundle);

/* Needs `has_weights`. */
void bb_oran_bundle_weights(const struct bb_oran_extensions *extensions, int bundle, struct bb_complex *weights);

/* The bundle of a PRB, counted from the section's first. */
static inline int bb_oran_bundle_of(const struct bb_oran_extensions *extensions, int prb)
{
    return extensions->bundle_prbs ? (prb + extensions->bundle_offset) / extensions->bundle_prbs : 0;
}

#endif
