/* One receive thread's way into a cell's slots.
 *
 * An inlet stores the plain packets of open slots straight into their buffers (shared_slot.h), and tells the assembler
 * in sum. Every other packet is passed on whole: the first of a slot, PRACH, and all that may be refused. So each
 * decision stays with the assembler, and any packet may come to any inlet. After the first packet of a slot, an inlet
 * keeps the next ones until the assembler has answered by opening the slot, or by not doing so.
 *
 * Nothing here waits, wakes a thread or allocates after creation. */
#ifndef BB_FRONTHAUL_ASSEMBLY_INLET_H
#define BB_FRONTHAUL_ASSEMBLY_INLET_H

#include "fronthaul/assembly/assembler.h"

struct bb_inlet;

/* A datagram, or a whole frame with EtherType BB_ETHERTYPE_ECPRI. */
struct bb_packet {
    const uint8_t *bytes;
    size_t length;
    int64_t arrival_ns;
    bool is_frame;
    int radio;     /* of a datagram, as for bb_assembler_set_radio */
    uint64_t host; /* likewise */
};

/* Gives an assembler that has taken no packet yet its inlets, which it frees. Those with a bit in `busy` get room for
 * the cell's traffic, and the others for a few strays. */
bool bb_assembler_add_inlets(struct bb_assembler *assembler, int count, uint32_t busy, struct bb_error *error);

struct bb_inlet *bb_assembler_inlet(const struct bb_assembler *assembler, int index);

/* These three are for the inlet's thread. The packet's bytes must stay until it settles. With `passes` nothing is
 * stored here. False if there is no room until the assembler has collected, and the packet was not taken. */
bool bb_inlet_add(struct bb_inlet *inlet, const struct bb_packet *packet, bool passes);

/* Finishes what has been added, and takes up what was kept if the answer has come. Returns whether the assembler has
 * something to collect that should not wait. */
bool bb_inlet_settle(struct bb_inlet *inlet);

/* When the oldest packet arrived that it keeps or awaits an answer to; BB_NEVER if it need not settle again. */
int64_t bb_inlet_kept_ns(const struct bb_inlet *inlet);

typedef void bb_packet_handler(void *context, const struct bb_packet *packet);

/* For the assembler's thread: gives a bounded batch of the packets that were passed on to a handler, which adds them to
 * the assembler, and reports the symbols that the inlets have completed. False if more is waiting. `*answered` has a
 * bit for each inlet that should now settle. */
bool bb_assembler_collect(struct bb_assembler *assembler, bb_packet_handler *handler, void *context,
                          uint32_t *answered);

#endif
