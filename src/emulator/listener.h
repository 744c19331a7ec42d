/* The users' side of a cell's downlink: takes its packets, and has the emulated terminals decode them. It runs in two
 * threads of its own; one other thread calls it. */
#ifndef BB_EMULATOR_LISTENER_H
#define BB_EMULATOR_LISTENER_H

#include <stdio.h>

#include "config/config.h"
#include "emulator/air_link.h"
#include "emulator/emulator.h"

struct bb_listener;

/* Binds fronthaul.radio, or its interface. The radio is to begin at `first_slot`. `link` is NULL unless the cell has a
 * MAC. `blocks` gets what the users decode, or is NULL. NULL on error. */
struct bb_listener *bb_listener_start(const struct bb_cell_config *config, const struct bb_emulator_options *air,
                                      int64_t first_slot, struct bb_air_link *link, FILE *blocks,
                                      struct bb_error *error);

/* Waits for the slots before `end_slot`, but not beyond `until_ns`, and for those that have come to be decoded. */
bool bb_listener_finish(struct bb_listener *listener, int64_t end_slot, int64_t until_ns, struct bb_error *error);

/* After that: a line for the cell, and one for each user. */
void bb_listener_report(const struct bb_listener *listener);

/* Accepts NULL. */
void bb_listener_destroy(struct bb_listener *listener);

#endif
