/* Writes a cell's slots as a SigMF recording, or as a capture of what its fronthaul would carry, as the path's ending
 * says. One thread a recorder. */
#ifndef BB_TOOLS_RECORDER_H
#define BB_TOOLS_RECORDER_H

#include "base/error.h"
#include "nr/wire.h"

struct bb_recorder_options {
    const struct bb_wire *wire; /* is borrowed */
    int mtu;                    /* 0 for the wire's */
    int64_t first_slot;
};

struct bb_recorder;

/* Which split a cell's slots must have for that path: SigMF holds time-domain samples, whatever the fronthaul. */
enum bb_split bb_recorder_split(const char *path, const struct bb_cell *cell);

/* NULL on error. The path is borrowed, and the cell copied. */
struct bb_recorder *bb_recorder_create(const char *path, const struct bb_cell *cell,
                                       const struct bb_recorder_options *options, struct bb_error *error);

/* Adds the next slot. A capture has nothing of one that is not `sent`. */
bool bb_recorder_write(struct bb_recorder *recorder, const void *rows, bool sent, struct bb_error *error);

/* Gives it its name, in place of an earlier recording. It frees the recorder, whether or not it succeeds. */
bool bb_recorder_finish(struct bb_recorder *recorder, struct bb_error *error);

/* Removes what one has written, and frees it. Accepts NULL. */
void bb_recorder_discard(struct bb_recorder *recorder);

#endif
