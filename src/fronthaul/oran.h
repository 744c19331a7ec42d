/* The messages of the O-RAN open fronthaul (WG4 CUS), in eCPRI: the U-plane, and section type 1 of the C-plane.
 * docs/oran.md has the layout. Pure functions; any thread. */
#ifndef BB_FRONTHAUL_ORAN_H
#define BB_FRONTHAUL_ORAN_H

#include "fronthaul/bytes.h"
#include "fronthaul/ecpri.h"
#include "nr/wire.h"

enum {
    BB_ORAN_FRAMES = 256,      /* before frameId wraps */
    BB_ORAN_MAX_SECTION = 255, /* PRBs that numPrbu can count */
    BB_ORAN_MAX_HEADER = 32,   /* of what we send: all of a C-plane message, or what comes before the PRBs */
};

struct bb_oran_message {
    bool control; /* of the C-plane */
    int eaxc, sequence;
    bool fragment; /* of a message that the transport has cut up */
    enum bb_direction direction;
    int filter; /* 0 but for PRACH and the like */
    int frame, subframe, slot, symbol;

    /* Of the C-plane. */
    int section_count, section_type;
    int compression_header; /* with section type 1 */

    /* The sections that have not been read. */
    const uint8_t *rest;
    size_t rest_length;

    size_t next; /* where a further message of the same packet begins, or 0 */
};

/* Reads the headers. The length is that of the eCPRI header, so whatever follows the message is passed over. */
enum bb_ecpri_result bb_oran_parse(const uint8_t *bytes, size_t length, struct bb_oran_message *message);

struct bb_oran_section {
    int id;
    bool every_other; /* PRB: the `rb` bit */
    int symbol;       /* after symInc */
    int first_prb;
    int prbs; /* the carrier's, where the message says 0 */

    /* Of the U-plane. */
    int compression_header; /* as sent if it is dynamic, and else that of the format */
    const uint8_t *samples;

    /* Of the C-plane. */
    int element_mask, symbols, beam;
    int extensions;           /* that were skipped */
    uint64_t extension_types; /* of those, a bit each; the last stands for all from 63 */
};

/* udCompHdr. */
static inline int bb_oran_compression_header(struct bb_iq_format format)
{
    return format.iq_bits % 16 << 4 | (int)format.compression;
}

/* What such a header says. Its compression is the method's number, which may be one beyond bfp. */
static inline struct bb_iq_format bb_oran_format_of(int header)
{
    return (struct bb_iq_format){(enum bb_compression)(header & 15), header >> 4 ? header >> 4 : 16, BB_HEADER_DYNAMIC};
}

/* Takes the next section off a U-plane message that has a `rest`. A dynamic header decides its length, and else the
 * format does. False if the rest is too short for it; its fields are then set as far as they could be read. */
bool bb_oran_next_data(struct bb_oran_message *message, struct bb_iq_format format, int carrier_prbs,
                       struct bb_oran_section *section);

/* The same for one of the `section_count` of a C-plane message of section type 1. */
bool bb_oran_next_control(struct bb_oran_message *message, int carrier_prbs, struct bb_oran_section *section);

/* What the messages that we send are about. */
struct bb_oran_topic {
    const struct bb_cell *cell; /* gives the direction */
    const struct bb_wire *wire;
    int64_t number;
    int antenna;
    int sequence;
};

/* Writes what comes before the PRBs of a U-plane message with one section, and returns its length. The message begins
 * at `first_prb`, and takes `*prbs`: as many as fit in `most_bytes`. */
int bb_oran_write_data(const struct bb_oran_topic *topic, int symbol, int first_prb, int most_bytes, int *prbs,
                       uint8_t header[BB_ORAN_MAX_HEADER]);

/* Writes the C-plane message for the whole carrier, in the slot's symbols of that direction. Returns its length. */
int bb_oran_write_control(const struct bb_oran_topic *topic, uint8_t bytes[BB_ORAN_MAX_HEADER]);

#endif
