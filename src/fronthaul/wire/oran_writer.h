/* Writes O-RAN messages: those of the C-plane, with many sections and extensions 1, 4, 5 and 11, and the headers of
 * the U-plane. docs/fronthaul.md has the layout. Pure functions; any thread. */
#ifndef BB_FRONTHAUL_WIRE_ORAN_WRITER_H
#define BB_FRONTHAUL_WIRE_ORAN_WRITER_H

#include "fronthaul/wire/oran_extensions.h"

/* What all the sections of a message share. */
struct bb_oran_head {
    const struct bb_cell *cell; /* gives the direction, the spacing and the carrier's PRBs */
    int64_t number;
    int symbol; /* at which they begin */
    int eaxc, sequence;
    struct bb_iq_format format; /* of the U-plane */
    enum bb_all_prbs all_prbs;
    const struct bb_prach_section *prach; /* for section type 3 and its filterIndex; or NULL */
};

/* A section of the C-plane. */
struct bb_oran_request {
    int id;
    int first_prb, prbs, symbols;
    int element_mask; /* reMask, with subcarrier 0 in bit 11; 0 stands for all */
    int beam;         /* beamId. With bundles it is the first one's, and the others count on from it */

    /* With `bundle_prbs` extension 11, and else with `weights` extension 1. Bundles count from `first_prb`. Without
     * `weights` they name beams that the radio already has. */
    int bundle_prbs;
    const uint16_t *beams;  /* one a bundle, in place of counting; or NULL */
    const uint8_t *weights; /* a vector for each bundle, as bb_oran_pack_weights writes it */
    size_t weights_stride;  /* from one to the next */
    struct bb_oran_weight_format weight_format;

    /* One that covers `element_mask` is sent as extension 4, and any others as extension 5. */
    struct bb_oran_scales scales;
};

struct bb_oran_writer {
    struct bb_oran_head head;
    uint8_t *bytes;
    int length, room;
    int sections;
};

/* `room` is at least BB_ORAN_MAX_HEADER. */
void bb_oran_begin_control(struct bb_oran_writer *writer, const struct bb_oran_head *head, uint8_t *bytes, int room);

/* Adds as much of a request as one section and the room can hold, in whole bundles, and returns those PRBs. The
 * request then describes the rest, with the same id. With 0 the message is full. After each call `writer->bytes`
 * holds a whole message of `writer->length` bytes. */
int bb_oran_add_section(struct bb_oran_writer *writer, struct bb_oran_request *request);

/* The PRBs that this would add. It reads none of the message's bytes. */
int bb_oran_section_prbs(const struct bb_oran_writer *writer, const struct bb_oran_request *request);

/* A U-plane message of several sections. Each takes as many of the `*prbs` as there is room for, which may be none, in
 * the format that the writer's head has then. Adding one returns where its PRBs are to be put. */
void bb_oran_begin_sections(struct bb_oran_writer *writer, const struct bb_oran_head *head, uint8_t *bytes, int room);
uint8_t *bb_oran_add_data(struct bb_oran_writer *writer, int id, int first_prb, int *prbs);

/* Writes what comes before the PRBs of a U-plane message with one section, and returns its length. Of the `*prbs`
 * wanted, it leaves as many as the section and `most_bytes` can hold. */
int bb_oran_begin_data(const struct bb_oran_head *head, int id, int first_prb, int *prbs, int most_bytes,
                       uint8_t header[BB_ORAN_MAX_HEADER]);

#endif
