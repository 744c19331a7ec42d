/* A cell's slots out of a capture: the assembler, behind an interface that gives them one by one and in order. Nothing
 * is given up by time, since a capture's stamps may be anything. One thread a reader; it blocks on its file. */
#ifndef BB_RECORDING_CAPTURE_SLOTS_H
#define BB_RECORDING_CAPTURE_SLOTS_H

#include "fronthaul/wire/oran.h"
#include "recording/capture_match.h"
#include "recording/poll_hook.h"

struct bb_capture_slots_options {
    const struct bb_wire *wire;
    struct bb_packet_flow flow; /* whose packets are taken */
    int64_t near;               /* with split 7.2, a slot near the first; if negative, its sfn is its frameId */
    const struct bb_expected_grants
        *expected; /* borrowed. PRBs that it has no use for may be absent; with NULL, none may */
    /* Borrowed. Unless it is NULL, the flows of its radios are taken in place of the one. */
    const struct bb_fronthaul_config *radios;
};

/* Gets each O-RAN message of the flow's uplink U-plane as it is read, with its radio and the slot that it names. */
struct bb_message_hook {
    bool (*take)(void *context, int radio, int64_t number, struct bb_oran_message message, struct bb_error *error);
    void *context;
};

struct bb_capture_slots;

/* NULL on error. The capture is borrowed; the rest is copied. */
struct bb_capture_slots *bb_capture_slots_create(struct bb_capture *capture, const struct bb_cell *cell,
                                                 const struct bb_capture_slots_options *options,
                                                 struct bb_error *error);

/* Accepts NULL. */
void bb_capture_slots_destroy(struct bb_capture_slots *reader);

/* It is then called after every few dozen packets. */
void bb_capture_slots_set_poll_hook(struct bb_capture_slots *reader, struct bb_poll_hook poll_hook);

void bb_capture_slots_set_message_hook(struct bb_capture_slots *reader, struct bb_message_hook message_hook);

/* Finds the next slot of which something came; numbers only grow. 1 if there is one, 0 at the end, -1 on error. Its
 * rows have zeros for what was lost, and are valid until the next call. */
int bb_capture_slots_next(struct bb_capture_slots *reader, int64_t *number, const void **rows, struct bb_error *error);

/* Whether the slot that was found last is there only for a PRACH. Its rows are then zeros. */
bool bb_capture_slots_only_prach(const struct bb_capture_slots *reader);

/* For the slot that was found last, of a cell that takes PRACH rows: writes those of the occasions that end in it
 * behind its samples. Returns how many values the capture lacks, or -1 on error. The slot's own rows are then not
 * valid. */
int bb_capture_slots_prach(struct bb_capture_slots *reader, const struct bb_prach_list *list, void *samples,
                           struct bb_error *error);

/* At the end: logs what was cut short, lost or passed over. */
void bb_capture_slots_warn(const struct bb_capture_slots *reader);

#endif
