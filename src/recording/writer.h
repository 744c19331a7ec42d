/* Writes a cell's slots as a SigMF recording, or as a capture of what its fronthaul would carry, as the path's ending
 * says. One thread a writer. */
#ifndef BB_RECORDING_WRITER_H
#define BB_RECORDING_WRITER_H

#include "config/config.h"
#include "fronthaul/transport/sender.h"

struct bb_recording_writer_options {
    const struct bb_cell_config *config; /* is borrowed */
    int mtu;                             /* 0 for the wire's */
    int64_t first_slot;
};

struct bb_recording_writer;

/* Gives a cell the split that its slots must have for that path: SigMF holds time-domain samples, whatever the
 * fronthaul. False if it cannot have that. */
bool bb_recording_writer_suit(const char *path, struct bb_cell_config *config, struct bb_error *error);

/* NULL on error. The cell is copied. */
struct bb_recording_writer *bb_recording_writer_create(const char *path, const struct bb_cell *cell,
                                                       const struct bb_recording_writer_options *options,
                                                       struct bb_error *error);

/* Adds the next slot. A capture has nothing of one that is not `sent`. */
bool bb_recording_writer_add(struct bb_recording_writer *writer, const void *rows, bool sent, struct bb_error *error);

/* With category B a capture is given this instead, for the buffers of a downlink slot or of an uplink slot's weights.
 */
bool bb_recording_writer_add_sections(struct bb_recording_writer *writer, int64_t number, void *const *host,
                                      struct bb_error *error);

/* Of a capture: what a sender with these options sends is recorded, at the time that was last set. That counts from a
 * slot's start on the air. */
struct bb_sender_options bb_recording_writer_link(struct bb_recording_writer *writer);
void bb_recording_writer_set_time(struct bb_recording_writer *writer, int64_t number, int64_t after_ns);

/* Gives it its name, in place of an earlier recording. It frees the writer, whether or not it succeeds. */
bool bb_recording_writer_finish(struct bb_recording_writer *writer, struct bb_error *error);

/* Removes what one has written, and frees it. Accepts NULL. */
void bb_recording_writer_discard(struct bb_recording_writer *writer);

#endif
