/* Puts one cell's packets together into slots, whatever order they come in, and gives up on those that do not come.
 * It is pure: time is an argument, and nothing is allocated after creation. docs/fronthaul.md has the rules.
 *
 * One thread calls it, and the sink must not call back into it. Any thread may read the counters. */
#ifndef BB_FRONTHAUL_ASSEMBLY_ASSEMBLER_H
#define BB_FRONTHAUL_ASSEMBLY_ASSEMBLER_H

#include "base/error.h"
#include "fronthaul/assembly/air_clock.h"
#include "fronthaul/assembly/arrivals.h"
#include "fronthaul/assembly/counters.h"
#include "fronthaul/assembly/prb_set.h"
#include "fronthaul/wire/ethernet.h"

enum { BB_ASSEMBLER_MAX_OPEN = 256 };

/* Those that refuse a slot have counters in the same order. */
enum bb_slot_answer {
    BB_SLOT_OPENED,
    BB_SLOT_NO_BUFFER,
    BB_SLOT_UNWANTED, /* it has no grants, for example */
    BB_SLOT_STOPPED,  /* its cell takes no slots for now */
};

/* Where slots go. They may open and finish out of order, and their numbers may repeat or jump after a restart. */
struct bb_slot_sink {
    void *context;

    /* Asked once for each slot of which a packet comes, if it is wholly of the cell's direction or may hold an SRS or a
     * MAC's grants; the symbols of the other direction are then ready from the start. To open it, set `*token` to
     * anything and
     * `*rows` to a buffer laid out as in nr/cell.h, which is lent until the slot's last `ready`. */
    enum bb_slot_answer (*open)(void *context, int64_t number, void **token, void **rows);

    /* Further symbols are complete, or have timed out and had their gaps filled with zeros. `symbols` has a bit for
     * each one so far, and those are never written again. The call with BB_ALL_SYMBOLS is the slot's last.
     * `air_end_ns` is when symbol 13 is due, by the latest estimate. `missing_samples` is the zeros so far. */
    void (*ready)(void *context, void *token, unsigned symbols, int64_t air_end_ns, int missing_samples);
};

struct bb_assembler_options {
    int64_t slot_ns;            /* times time_scale, like wait_ns */
    int64_t wait_ns;            /* how long after a symbol is due its packets are waited for */
    int max_open;               /* slots; when a newer one comes, the oldest goes ahead with what it has */
    int room;                   /* the most that max_open may be raised to later */
    const struct bb_wire *wire; /* is copied; it may be NULL with split 8 */
    /* O-RAN counts only 256 frames. The first slot is taken to be the nearest to this one; with 0, its sfn is its
     * frameId, in the second run of BB_FRAMES. */
    int64_t near;
    /* The packets are from a capture. A jump in their slots is followed at once, and never for repeated packets. */
    bool offline;
    /* NULL, or where the sink's `open` leaves the PRBs that the slot needs. With split 7.2 no others count as missing;
     * and while the radio sends no others, they are not waited for. */
    const struct bb_prb_set *needs;
};

struct bb_assembler;

/* NULL on error. The cell, whose samples must be BB_SAMPLES_CI16, and the sink are copied. */
struct bb_assembler *bb_assembler_create(const struct bb_cell *cell, const struct bb_assembler_options *options,
                                         const struct bb_slot_sink *sink, struct bb_error *error);

/* Does not call the sink: flush first to get the buffers back. Accepts NULL. */
void bb_assembler_destroy(struct bb_assembler *assembler);

/* Whether it would take the same packets for this cell, at this pace. */
bool bb_assembler_suits(const struct bb_assembler *assembler, const struct bb_cell *cell,
                        const struct bb_assembler_options *options);

void bb_assembler_set_wait(struct bb_assembler *assembler, int64_t wait_ns, int max_open);

/* Goes on from the counts of one that it replaces, which has been flushed; and from its stream, if slots are numbered
 * alike. */
void bb_assembler_inherit(struct bb_assembler *assembler, const struct bb_assembler *old);

/* Says which host the next packets come from, by any number that tells hosts apart. While one host's stream goes on,
 * no other can overrule it. */
void bb_assembler_set_host(struct bb_assembler *assembler, uint64_t host);

/* Takes one datagram. A stream's first packets are kept aside until enough of them agree. */
void bb_assembler_add(struct bb_assembler *assembler, const uint8_t *bytes, size_t length, int64_t arrival_ns);

/* The same for a frame with EtherType BB_ETHERTYPE_ECPRI. */
void bb_assembler_add_frame(struct bb_assembler *assembler, const struct bb_frame *frame, int64_t arrival_ns);

/* Whether such a frame is of the cell's radio, VLAN and antennas. It is not counted. */
bool bb_assembler_claims(const struct bb_assembler *assembler, const struct bb_frame *frame);

/* For a wire with the system's clock, and not `offline`: call it before the first packet, and every few milliseconds.
 */
void bb_assembler_set_time(struct bb_assembler *assembler, int64_t gps_offset_ns, int64_t now_ns);

/* Gives up on the symbols whose wait is over. Every packet that arrived before `now_ns` should have been added. */
void bb_assembler_expire(struct bb_assembler *assembler, int64_t now_ns);

/* What did not come of a slot. The sink may ask during the slot's last `ready`. */
struct bb_prb_set bb_assembler_gaps(const struct bb_assembler *assembler, int64_t number);

/* When bb_assembler_expire next has work, or BB_NEVER. */
int64_t bb_assembler_next_expiry(const struct bb_assembler *assembler);

/* Lets every open slot go ahead with what it has, oldest first. */
void bb_assembler_flush(struct bb_assembler *assembler);

/* With the system's clock: of the packets that fit the cell. The window is Ta4, or in the downlink T1a. Any thread. */
const struct bb_arrivals *bb_assembler_arrivals(const struct bb_assembler *assembler);

/* What the last packet that was refused for this reason had, beside what is configured; or "". Any thread. */
void bb_assembler_explain(const struct bb_assembler *assembler, enum bb_assembler_counter refusal, char *text,
                          size_t size);

/* As the packets or the system show it. For the thread that adds packets. */
const struct bb_air_clock *bb_assembler_clock(const struct bb_assembler *assembler);

uint64_t bb_assembler_count(const struct bb_assembler *assembler, enum bb_assembler_counter counter);

#endif
