/* Puts one cell's packets together into slots, whatever order they come in, and gives up on those that do not come.
 * It is pure: time is an argument, and nothing is allocated after creation. docs/fronthaul.md has the rules.
 *
 * One thread calls it, and the sink must not call back into it. Any thread may read the counters, and others
 * may share the copying through inlet.h. */
#ifndef BB_FRONTHAUL_ASSEMBLY_ASSEMBLER_H
#define BB_FRONTHAUL_ASSEMBLY_ASSEMBLER_H

#include "base/error.h"
#include "fronthaul/assembly/air_clock.h"
#include "fronthaul/assembly/counters.h"
#include "fronthaul/assembly/slot_sink.h"
#include "fronthaul/wire/ethernet.h"

enum { BB_ASSEMBLER_MAX_OPEN = 256 };

struct bb_assembler_options {
    int64_t slot_ns;            /* times time_scale, like wait_ns */
    int64_t wait_ns;            /* how long after a symbol is due its packets are waited for */
    int max_open;               /* slots; when a newer one comes, the oldest is released with what it has */
    int room;                   /* the most that max_open may be raised to later */
    const struct bb_wire *wire; /* is copied; it may be NULL with split 8 */
    /* O-RAN counts only 256 frames. The first slot is taken to be the nearest to this one; with 0, its sfn is its
     * frameId, in the second run of BB_FRAMES. */
    int64_t near;
    /* The packets are from a capture. A jump in their slots is followed at once, and never for repeated packets. */
    bool offline;
    /* Or NULL. It is given the sink's context. While the clock that it returns runs, slots are numbered as by that. */
    const struct bb_air_clock *(*leader)(void *context);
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

/* Goes on from the counts of a radio of another kind. */
void bb_assembler_count_on(struct bb_assembler *assembler, const struct bb_rx_stats *from);

/* Goes on from the counts of one that it replaces, which has been flushed; and from its stream, if slots are numbered
 * alike. */
void bb_assembler_inherit(struct bb_assembler *assembler, const struct bb_assembler *old);

/* Says which host the next packets come from, by any number that tells hosts apart. While one host's stream goes on,
 * no other can overrule it. */
void bb_assembler_set_host(struct bb_assembler *assembler, uint64_t host);

/* Says which of the wire's radios the next datagrams come from. A frame shows that by its address. */
void bb_assembler_set_radio(struct bb_assembler *assembler, int radio);

/* Takes one datagram. A stream's first packets are kept aside until enough of them agree. */
void bb_assembler_add(struct bb_assembler *assembler, const uint8_t *bytes, size_t length, int64_t arrival_ns);

/* The same for a frame with EtherType BB_ETHERTYPE_ECPRI. */
void bb_assembler_add_frame(struct bb_assembler *assembler, const struct bb_frame *frame, int64_t arrival_ns);

/* Whether such a frame is of the cell's radio, VLAN and antennas. It is not counted. Any thread. */
bool bb_assembler_claims(const struct bb_assembler *assembler, const struct bb_frame *frame);
bool bb_assembler_claims_datagram(const struct bb_assembler *assembler, int radio, const uint8_t *bytes, size_t length);

/* For a wire with the system's clock, and not `offline`: call it before the first packet, and every few milliseconds.
 */
void bb_assembler_set_time(struct bb_assembler *assembler, int64_t gps_offset_ns, int64_t now_ns);

/* The radio has been asked for nothing of a slot that is to come, so it is not missing if nothing does. */
void bb_assembler_excuse(struct bb_assembler *assembler, int64_t number);

/* Gives up on the symbols whose wait is over. Every packet that arrived before `now_ns` should have been added. */
void bb_assembler_expire(struct bb_assembler *assembler, int64_t now_ns);

/* What did not come of a slot. The sink may ask during the slot's last `ready`. */
struct bb_prb_set bb_assembler_gaps(const struct bb_assembler *assembler, int64_t number);

/* For a sink that learns of a slot's PRACH occasions only after it has the slot: as in prach_store.h. */
bool bb_assembler_has_prach(const struct bb_assembler *assembler, const struct bb_prach_list *list, int *whole);
int bb_assembler_copy_prach(struct bb_assembler *assembler, const struct bb_prach_list *list, void *samples);

/* When bb_assembler_expire next has work, or BB_NEVER. */
int64_t bb_assembler_next_expiry(const struct bb_assembler *assembler);

/* Releases every open slot to the engine with what it has, oldest first. */
void bb_assembler_flush(struct bb_assembler *assembler);

/* What the last packet that was refused for this reason had, beside what is configured; or "". Any thread. */
void bb_assembler_explain(const struct bb_assembler *assembler, enum bb_rx_counter refusal, char *text, size_t size);

/* As the packets or the system show it. For the thread that adds packets. */
const struct bb_air_clock *bb_assembler_clock(const struct bb_assembler *assembler);

const struct bb_rx_stats *bb_assembler_stats(const struct bb_assembler *assembler);

static inline uint64_t bb_assembler_count(const struct bb_assembler *assembler, enum bb_rx_counter counter)
{
    return bb_rx_count(bb_assembler_stats(assembler), counter);
}

#endif
