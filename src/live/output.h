/* Writes the daemon's blocks, PUCCHs and preambles to `output.blocks`, in a thread of its own, so that a slow disk or
 * reader never holds up a slot. One thread adds blocks, and one changes the file; any thread may read the counts. */
#ifndef BB_LIVE_OUTPUT_H
#define BB_LIVE_OUTPUT_H

#include "engine/engine.h"

struct bb_output;
struct bb_output_file;

struct bb_output_counts {
    uint64_t written;
    uint64_t queue_full, write_failed; /* dropped */
};

/* Why blocks are not getting to the file. */
enum bb_output_fault {
    BB_OUTPUT_FINE,
    BB_OUTPUT_WRITE_FAILED,
    BB_OUTPUT_STALLED,
    BB_OUTPUT_QUEUE_FULL,
    BB_OUTPUT_FAULTS
};

/* To append to, and not for others to read. It may be a pipe that has its reader. NULL on error. */
struct bb_output_file *bb_output_file_open(const char *path, struct bb_error *error);

/* With no file yet. NULL on error. */
struct bb_output *bb_output_create(struct bb_error *error);

/* Writes what is queued, if that takes no more than five seconds, and then no more. Both accept NULL. */
void bb_output_finish(struct bb_output *output);
void bb_output_destroy(struct bb_output *output); /* after that */

/* Takes over a file for the blocks that have not been written yet. With NULL, no further blocks are taken. */
void bb_output_switch(struct bb_output *output, struct bb_output_file *file);

/* Never waits. */
void bb_output_add(struct bb_output *output, const struct bb_slot_result *result);

struct bb_output_counts bb_output_counts(const struct bb_output *output);

/* As it is at this moment. With BB_OUTPUT_WRITE_FAILED, `*cause` is the errno. */
enum bb_output_fault bb_output_fault(const struct bb_output *output, int *cause);

#endif
