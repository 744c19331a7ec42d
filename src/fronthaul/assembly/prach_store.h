/* The latest PRACH rows that a radio has sent (nr/prach_section.h). They name the slot in which their occasion began,
 * but are wanted with the one in which it ends, and may come before either is open. So they wait here, until newer ones
 * take their places. Only the assembler uses it, from its thread. */
#ifndef BB_FRONTHAUL_ASSEMBLY_PRACH_STORE_H
#define BB_FRONTHAUL_ASSEMBLY_PRACH_STORE_H

#include "base/error.h"
#include "fronthaul/assembly/dissector.h"

struct bb_prach_store;

/* With room for the rows of so many slots that are full of occasions. NULL if out of memory. Give it to free(). */
struct bb_prach_store *bb_prach_store_create(const struct bb_cell *cell, int slots, struct bb_error *error);

/* For when slot numbers may come again. */
void bb_prach_store_clear(struct bb_prach_store *store);

/* While they are left out, these antennas' rows are neither waited for nor missing. */
void bb_prach_store_leave_out(struct bb_prach_store *store, int first_antenna, int antennas, bool left_out);

/* Takes a run of the dissector's. Returns BB_RX_PACKETS, or why it is refused. */
enum bb_rx_counter bb_prach_store_add(struct bb_prach_store *store, const struct bb_run *run, int filter);

/* Whether all rows have come of the occasions that end in the list's slot. `*whole` is 0 at first, and then keeps
 * count of those that need no second look. */
bool bb_prach_store_has(const struct bb_prach_store *store, const struct bb_prach_list *list, int *whole);

/* Writes those rows behind a slot's samples, with zeros for what has not come. Returns how many values that is. */
int bb_prach_store_copy(struct bb_prach_store *store, const struct bb_prach_list *list, uint8_t *samples);

#endif
