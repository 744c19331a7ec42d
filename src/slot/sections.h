/* What a category B radio is told about a slot: for each stream, which resource elements (REs) go through which beam.
 * It follows from the slot's plan alone. Pure functions, for any thread that has been lent the slot's buffers.
 *
 * A downlink slot has its own plan and weights. An uplink slot's are those of the slot with BB_ROLE_WEIGHTS that was
 * given the same request. It asks for all streams on each PRB and symbol that any PUSCH or PUCCH has. PRACH is not
 * among the sections: its port p takes bb_beam_of_stream(cell, &occasion->beams, p). */
#ifndef BB_SLOT_SECTIONS_H
#define BB_SLOT_SECTIONS_H

#include "slot/buffers.h"

enum { BB_MAX_STREAM_SECTIONS = 4096, BB_MAX_SCALINGS = 2 };

/* With modulation compression, a sample is sqrt(2) * scaler * (mantissa / 2^(iq_bits - 1) + shifted / 2^iq_bits), and
 * full scale is 1. */
struct bb_scaling {
    uint16_t subcarriers; /* a bit each, the first in bit 0; O-RAN's masks have it in bit 11 */
    uint16_t scaler;      /* as on the wire: 4 bits of exponent e and 11 of mantissa m, for m / 2^(11 + e) */
    bool shifted;         /* csf */
};

/* Sections with the same `id` follow each other, and differ in their subcarriers and beam alone. They share one section
 * of the U-plane. Those with different ids do not overlap. REs that are in none are silent, whatever the samples say.
 */
struct bb_beam_section {
    uint16_t id; /* below 4096, and counted for each stream */
    int16_t prb_start, prbs;
    uint8_t symbol_start, symbols;
    uint16_t subcarriers; /* as above */
    uint16_t beam_id;     /* static; or the first bundle's, and each further bundle has the next */
    /* 0 for a static beam. Bundles count from `prb_start`, and the last may be short. */
    uint8_t bundle_prbs;
    bool repeats;           /* an earlier section of the stream has had all these bundles, with the same ids */
    const uint8_t *weights; /* of the first bundle, as in nr/beams.h; the next are bb_beam_stride apart */
    /* With modulation compression. One scaling has all of `subcarriers`, and two share them. */
    uint8_t iq_bits, scaling_count;
    struct bb_scaling scalings[BB_MAX_SCALINGS];
};

/* `host` are the slot's buffers, and `number` is its own. With `has_weights` false, as for a slot that was given up,
 * static beams stand in for all weights. Returns how many sections there are, in the order of their first symbols. */
int bb_stream_sections(const struct bb_cell *cell, void *const *host, int64_t number, bool has_weights, int stream,
                       struct bb_beam_section sections[BB_MAX_STREAM_SECTIONS]);

/* With modulation compression, each PRB of the samples has room for 4 bits a value, and its 3 * iq_bits bytes come
 * first. This copies some PRBs of a row without the gaps, and returns the bytes written. */
size_t bb_copy_modulated_prbs(uint8_t *to, const uint8_t *first_prb, int prbs, int iq_bits);

#endif
