/* What the commands that work on recordings share. */
#ifndef BB_TOOLS_RECORDING_H
#define BB_TOOLS_RECORDING_H

#include "engine/engine.h"
#include "fronthaul/sigmf.h"

/* The limit of --first-slot. The fronthaul's 32-bit frame number holds it at every subcarrier spacing. */
#define BB_MAX_FIRST_SLOT 1e10

/* The named cell's index. Without a name it is the first, which is said if there are several. -1 on error. */
int bb_recording_cell(const struct bb_config *config, const char *name, struct bb_error *error);

/* Once the end has been reached: warns of a slot that was cut short, and of samples that are not numbers. */
void bb_recording_warn(const struct bb_sigmf_reader *reader, const char *path, int64_t whole_slots);

/* For --stats: each device's counters, as a line of JSON on standard error. */
void bb_recording_print_stats(const struct bb_engine *engine);

#endif
