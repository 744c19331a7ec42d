/* Writes a cell's slots as a SigMF recording, or as a capture of what its fronthaul would carry, as the path's ending
 * says. One thread a writer. */
#ifndef BB_RECORDING_WRITER_H
#define BB_RECORDING_WRITER_H

#include "base/error.h"
#include "nr/wire.h"

struct bb_recording_writer_options {
    const struct bb_wire *wire; /* is borrowed */
    int mtu;                    /* 0 for the wire's */
    int64_t first_slot;
};

struct bb_recording_writer;

/* Which split a cell's slots must have for that path: SigMF holds time-domain samples, whatever the fronthaul. */
enum bb_split bb_recording_writer_split(const char *path, const struct bb_cell *cell);

/* NULL on error. The cell is copied. */
struct bb_recording_writer *bb_recording_writer_create(const char *path, const struct bb_cell *cell,
                                                       const struct bb_recording_writer_options *options,
                                                       struct bb_error *error);

/* Adds the next slot. A capture has nothing of one that is not `sent`. */
bool bb_recording_writer_add(struct bb_recording_writer *writer, const void *rows, bool sent, struct bb_error *error);

/* Of a capture: what is sent through it is recorded, at the time of the last symbol that was added. */
struct bb_sender *bb_recording_writer_sender(const struct bb_recording_writer *writer);

/* Gives it its name, in place of an earlier recording. It frees the writer, whether or not it succeeds. */
bool bb_recording_writer_finish(struct bb_recording_writer *writer, struct bb_error *error);

/* Removes what one has written, and frees it. Accepts NULL. */
void bb_recording_writer_discard(struct bb_recording_writer *writer);

#endif
