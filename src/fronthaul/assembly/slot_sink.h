/* Where received slots go: the sink lends a buffer for each slot, and is told as its symbols are ready. */
#ifndef BB_FRONTHAUL_ASSEMBLY_SLOT_SINK_H
#define BB_FRONTHAUL_ASSEMBLY_SLOT_SINK_H

#include "fronthaul/assembly/prb_set.h"
#include "nr/prach_section.h"

/* Those that refuse a slot have counters in the same order. */
enum bb_slot_answer {
    BB_SLOT_OPENED,
    BB_SLOT_NO_BUFFER,
    BB_SLOT_UNWANTED, /* it has no grants, for example */
    BB_SLOT_STOPPED,  /* its cell takes no slots for now */
};

struct bb_slot_buffer {
    void *token; /* the sink's own name for the slot */
    void *rows;  /* laid out as in nr/cell.h */
    /* The PRBs that the slot needs, or NULL for all; read before the next `lend`. With split 7.2 no others count as
     * missing, and while the radio sends no others, they are not waited for. */
    const struct bb_prb_set *needs;
    bool asked; /* the radio was asked for no others, so they are never waited for, and are no fault if they come */
    /* With split 7.2, its PRACH occasions, or NULL; likewise. The last symbol waits for the rows of those that end. */
    const struct bb_prach_list *prach;
};

/* Slots may open and finish out of order, and their numbers may repeat or jump after a restart. */
struct bb_slot_sink {
    void *context;

    /* Asked once for each slot that the radio sends, if the slot is wholly of the cell's direction or may hold an SRS
     * or a MAC's grants; the symbols of the other direction are then ready from the start. `*buffer` comes zeroed. With
     * BB_SLOT_OPENED it is lent until the slot's last `ready`. A port in lockstep asks again after BB_SLOT_NO_BUFFER.
     */
    enum bb_slot_answer (*lend)(void *context, int64_t number, struct bb_slot_buffer *buffer);

    /* Further symbols are complete, or have timed out and had their gaps filled with zeros. `symbols` has a bit for
     * each one so far, and those are never written again. The call with BB_ALL_SYMBOLS is the slot's last.
     * `air_end_ns` is when symbol 13 is due, by the latest estimate. `missing_samples` is the zeros so far. */
    void (*ready)(void *context, void *token, unsigned symbols, int64_t air_end_ns, int missing_samples);
};

#endif
