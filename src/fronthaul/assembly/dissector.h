/* From a packet of either split to the runs of samples in it that fit a cell, and why others do not. Only the assembler
 * uses it, from its thread; but any thread may have a refusal explained. */
#ifndef BB_FRONTHAUL_ASSEMBLY_DISSECTOR_H
#define BB_FRONTHAUL_ASSEMBLY_DISSECTOR_H

#include "base/counter.h"
#include "fronthaul/assembly/counters.h"
#include "fronthaul/wire/ethernet.h"
#include "fronthaul/wire/oran.h"

enum {
    BB_MAX_RUNS = 2 * BB_MAX_PRBS, /* in a message */
    BB_MAX_RUN_BYTES = BB_MAX_PRBS * (4 * BB_SUBCARRIERS + 1),
};

/* A section of a packet, for one antenna and symbol. It counts samples with split 8, and PRBs with split 7.2. */
struct bb_run {
    int64_t number; /* with split 7.2, within the frames that frameId counts */
    int stream;
    int antenna, symbol;
    int first, count;
    const uint8_t *bytes;
    int64_t arrival_ns; /* for the assembler to set */
    int section;        /* its id, with split 7.2 */
    int radio;          /* that its antenna is of */
};

struct bb_dissector {
    struct bb_cell cell;
    struct bb_wire wire;
    struct bb_counter *counters;
    int period;
    uint16_t symbols[BB_MAX_TDD_SLOTS]; /* of the cell's direction, in each slot of the period */
    uint16_t place_of[UINT16_MAX + 1];  /* by eAxC: a place in `ids`; those that no radio has share 0 */
    struct bb_eaxc_use {
        uint16_t antenna_after, prach_antenna_after; /* the antenna plus 1, or 0 */
    } ids[2 * BB_MAX_ANTENNAS + 1][BB_MAX_RADIOS];
    int radio;           /* that the packet in hand is from. bb_dissector_admits finds that of a frame */
    bool skips_sequence; /* another dissector sees the same packets first */
    int16_t next_sequence[BB_MAX_ANTENNAS], next_prach_sequence[BB_MAX_ANTENNAS];
    struct bb_counter seen[BB_RX_COUNTERS]; /* what the last packet that was refused so had instead */
    struct bb_run runs[BB_MAX_RUNS];
    int prach_filter; /* of those, if they are parts of a PRACH's rows; else 0 */
};

/* It has been zeroed. `wire` may be NULL with split 8. */
void bb_dissector_init(struct bb_dissector *dissector, const struct bb_cell *cell, const struct bb_wire *wire,
                       struct bb_counter *counters);

/* Puts the runs of a packet's first message in `runs`, and returns how many there are; or counts why there are none.
 * `*next` is where another message begins, or 0. */
int bb_dissect(struct bb_dissector *dissector, const uint8_t *bytes, size_t length, size_t *next);

/* Whether a frame is of one of the cell's radios, and its VLAN. One without a tag is of any, since network cards take
 * tags off. */
bool bb_dissector_admits(struct bb_dissector *dissector, const struct bb_frame *frame);

/* The same and of one of its antennas, without counting or changing anything. Any thread. */
bool bb_dissector_claims(const struct bb_dissector *dissector, const struct bb_frame *frame);

/* Likewise, whether a message has one of a radio's eAxC ids. */
bool bb_dissector_has_id(const struct bb_dissector *dissector, int radio, const uint8_t *message, size_t length);

/* As bb_assembler_explain. */
void bb_dissector_explain(const struct bb_dissector *dissector, enum bb_rx_counter refusal, char *text, size_t size);

#endif
