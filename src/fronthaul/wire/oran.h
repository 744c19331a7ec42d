/* The messages of the O-RAN open fronthaul (WG4 CUS), in eCPRI: the U-plane, and section types 1 and 3 of the
 * C-plane. docs/fronthaul.md has the layout. Pure functions; any thread. */
#ifndef BB_FRONTHAUL_WIRE_ORAN_H
#define BB_FRONTHAUL_WIRE_ORAN_H

#include "fronthaul/wire/bytes.h"
#include "fronthaul/wire/ecpri.h"
#include "nr/prach_section.h"
#include "nr/wire.h"

enum {
    BB_ORAN_FRAMES = 256,      /* before frameId wraps */
    BB_ORAN_MAX_SECTION = 255, /* PRBs that numPrbu can count */
    BB_ORAN_MAX_HEADER = 32,   /* of what we send: all of a C-plane message, or what comes before the PRBs */
};

enum {
    BB_ORAN_COMMON_BYTES = 4,  /* that eCPRI's payload size leaves out */
    BB_ORAN_HEADER_BYTES = 12, /* up to the symbol */
    BB_ORAN_CONTROL_BYTES = 4, /* that follow with section type 1; type 3 has twice as many */
    BB_ORAN_SECTION_BYTES = 4,
    BB_ORAN_CONTROL_SECTION_BYTES = 8,
    BB_ORAN_FREQUENCY_OFFSET_BYTES = 4, /* that follow with type 3, with the reserved one */
    BB_ORAN_FCS_BYTES = 4,
    BB_ORAN_PADDED_BYTES = 50,  /* the most that a frame of the least length has from its eCPRI header on */
    BB_ORAN_MOST_TRAILING = 11, /* bytes of such padding and FCS; any section is longer */
    BB_ORAN_TYPE_DATA = 0,
    BB_ORAN_TYPE_CONTROL = 2,
    BB_ORAN_SECTION_TYPE_PRACH = 3,
    BB_ORAN_LAST_FRAGMENT = 0x80,
};

/* Of what reads a U-plane packet. Inlined, its fields stay in registers, which saves a seventh of a packet's time. */
#define BB_ORAN_HOT static inline __attribute__((always_inline))

struct bb_oran_message {
    bool control; /* of the C-plane */
    int eaxc, sequence;
    bool fragment; /* of a message that the transport has cut up */
    enum bb_direction direction;
    int filter; /* 0 but for PRACH and the like */
    int frame, subframe, slot, symbol;

    /* Of the C-plane. */
    int section_count, section_type;
    int compression_header;           /* with section types 1 and 3 */
    int time_offset, frame_structure; /* with type 3 */

    /* The sections that have not been read. */
    const uint8_t *rest;
    size_t rest_length;

    size_t next; /* where a further message of the same packet begins, or 0 */
};

/* The next bytes of the rest, or NULL if it is too short. */
BB_ORAN_HOT const uint8_t *bb_oran_take(struct bb_oran_message *message, size_t bytes)
{
    if (message->rest_length < bytes)
        return NULL;
    message->rest += bytes;
    message->rest_length -= bytes;
    return message->rest - bytes;
}

/* Reads the headers. The length is that of the eCPRI header, so whatever follows the message is passed over. With
 * `ignores_size` it is the packet's, unless another message follows; the rest may then end in padding and an FCS. */
BB_ORAN_HOT enum bb_ecpri_result bb_oran_parse_as(const uint8_t *bytes, size_t length, bool ignores_size,
                                                  struct bb_oran_message *message)
{
    if (length < BB_ORAN_HEADER_BYTES)
        return BB_ECPRI_SHORT;
    if (bytes[0] >> 4 != 1)
        return BB_ECPRI_BAD_REVISION;
    if (bytes[1] != BB_ORAN_TYPE_DATA && bytes[1] != BB_ORAN_TYPE_CONTROL)
        return BB_ECPRI_BAD_TYPE;
    size_t end = BB_ORAN_COMMON_BYTES + (size_t)bb_get16(bytes + 2), next = bb_round_up(end, 4);
    if (ignores_size && !(bytes[0] & 1 && next + BB_ORAN_HEADER_BYTES < length))
        end = next = length;
    if (end > length || end < BB_ORAN_HEADER_BYTES)
        return BB_ECPRI_BAD_SIZE;
    int time = bb_get16(bytes + 10);
    *message = (struct bb_oran_message){
        .control = bytes[1] == BB_ORAN_TYPE_CONTROL,
        .eaxc = bb_get16(bytes + 4),
        .sequence = bytes[6],
        /* Some radios leave the E bit at 0 in messages that are whole. A first fragment shows by its length. */
        .fragment = (bytes[7] & ~BB_ORAN_LAST_FRAGMENT) != 0,
        .direction = bytes[8] >> 7 ? BB_DOWNLINK : BB_UPLINK,
        .filter = bytes[8] & 15,
        .frame = bytes[9],
        .subframe = time >> 12,
        .slot = time >> 6 & 63,
        .symbol = time & 63,
        .rest = bytes + BB_ORAN_HEADER_BYTES,
        .rest_length = end - BB_ORAN_HEADER_BYTES,
        .next = bytes[0] & 1 && next < length ? next : 0,
    };
    const uint8_t *control = message->control ? bb_oran_take(message, BB_ORAN_CONTROL_BYTES) : NULL;
    if (control) {
        message->section_count = control[0];
        message->section_type = control[1];
        message->compression_header = control[2];
    }
    if (control && message->section_type == BB_ORAN_SECTION_TYPE_PRACH) {
        message->time_offset = bb_get16(control + 2);
        control = bb_oran_take(message, BB_ORAN_CONTROL_BYTES);
        message->frame_structure = control ? control[0] : 0;
        message->compression_header = control ? control[3] : 0;
    }
    return message->control && !control ? BB_ECPRI_BAD_SIZE : BB_ECPRI_OK;
}

BB_ORAN_HOT enum bb_ecpri_result bb_oran_parse(const uint8_t *bytes, size_t length, struct bb_oran_message *message)
{
    return bb_oran_parse_as(bytes, length, false, message);
}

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
    int frequency_offset; /* with section type 3 */
    int extensions;       /* which bb_oran_read_extensions reads */
    const uint8_t *first_extension;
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

/* The fields that sections of both planes begin with. */
BB_ORAN_HOT bool bb_oran_read_section(struct bb_oran_message *message, int carrier_prbs,
                                      struct bb_oran_section *section)
{
    const uint8_t *bytes = bb_oran_take(message, BB_ORAN_SECTION_BYTES);
    uint32_t fields = bytes ? bb_get32(bytes) : 0;
    message->symbol += (int)(fields >> 18 & 1);
    *section = (struct bb_oran_section){
        .id = (int)(fields >> 20),
        .every_other = fields >> 19 & 1,
        .symbol = message->symbol,
        .first_prb = (int)(fields >> 8 & 1023),
        .prbs = (int)(fields & 255),
    };
    if (bytes && section->prbs == 0) {
        section->first_prb = 0;
        section->prbs = carrier_prbs;
    }
    return bytes != NULL;
}

/* Takes the next section off a U-plane message that has a `rest`. A dynamic header decides its length, and else the
 * format does. False if the rest is too short for it; its fields are then set as far as they could be read. */
BB_ORAN_HOT bool bb_oran_next_data(struct bb_oran_message *message, struct bb_iq_format format, int carrier_prbs,
                                   struct bb_oran_section *section)
{
    if (!bb_oran_read_section(message, carrier_prbs, section))
        return false;
    section->compression_header = bb_oran_compression_header(format);
    if (format.header == BB_HEADER_DYNAMIC) {
        const uint8_t *header = bb_oran_take(message, 2);
        if (!header)
            return false;
        format = bb_oran_format_of(section->compression_header = header[0]);
    }
    return (section->samples = bb_oran_take(message, (size_t)section->prbs * (size_t)bb_iq_prb_bytes(format))) != NULL;
}

/* The same for one of the `section_count` of a C-plane message of section type 1 or 3. */
bool bb_oran_next_control(struct bb_oran_message *message, int carrier_prbs, struct bb_oran_section *section);

/* An extension's length is in words, its own header included. Those with long lists have two bytes for it. */
static inline int bb_oran_extension_bytes(const uint8_t header[4])
{
    int type = header[0] & 127;
    return 4 * (type == 11 || type == 19 || type == 20 ? bb_get16(header + 1) : header[1]);
}

/* By the low half of frameStructure; 0 for a reserved code. */
int bb_oran_spacing_hz(int frame_structure);

/* What such a section of type 3 asks for, but for its `number`. Its spacing is 0 if the code is a reserved one. */
struct bb_prach_section bb_oran_prach_section(const struct bb_oran_message *message,
                                              const struct bb_oran_section *section);

/* Which kind of PRACH a filterIndex stands for, or 0 for none. Some DUs give 6 and 7 to formats C0 and C2. */
static inline int bb_oran_prach_filter(int filter)
{
    return filter == 6 || filter == 7 ? BB_FILTER_SHORT : filter <= BB_FILTER_SHORT ? filter : 0;
}

/* The PRBs of a row with such a filter. */
static inline int bb_prach_filter_prbs(const struct bb_cell *cell, int filter)
{
    return filter == BB_FILTER_SHORT ? BB_PRACH_SHORT_ROW_PRBS
                                     : bb_prach_row_prbs(cell, filter == BB_FILTER_5000_HZ ? BB_PRACH_3 : BB_PRACH_0);
}

/* The slot that a message names, of all that its frameId allows the nearest to another. It may be negative. */
static inline int64_t bb_oran_slot_near(const struct bb_cell *cell, const struct bb_oran_message *message, int64_t near)
{
    int64_t cycle = (int64_t)BB_ORAN_FRAMES * bb_cell_slots_per_frame(cell);
    int64_t named = (message->frame * 10 + message->subframe) * (cell->scs_khz / 15) + message->slot;
    return near + (named - near % cycle + cycle + cycle / 2) % cycle - cycle / 2;
}

/* What the messages that we send are about. */
struct bb_oran_outgoing {
    const struct bb_cell *cell; /* gives the direction */
    const struct bb_wire *wire;
    int64_t number;
    int antenna;
    int sequence;
    const struct bb_prach_section *prach; /* if they are of one; `number` is then its own */
};

/* Writes what comes before the PRBs of a U-plane message with one section, and returns its length. The message begins
 * at `first_prb`, and takes `*prbs`: as many as fit in `most_bytes`. */
int bb_oran_write_data(const struct bb_oran_outgoing *outgoing, int symbol, int first_prb, int most_bytes, int *prbs,
                       uint8_t header[BB_ORAN_MAX_HEADER]);

/* Writes the C-plane message for the whole carrier, in the slot's symbols of that direction, or that for the PRACH.
 * Returns its length. */
int bb_oran_write_control(const struct bb_oran_outgoing *outgoing, uint8_t bytes[BB_ORAN_MAX_HEADER]);

#endif
