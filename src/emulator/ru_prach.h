/* The PRACH of an emulated O-RU with split 7.2. It receives what sections of type 3 ask for, by their values alone, and
 * with category B through their beams. The uplink's thread. */
#ifndef BB_EMULATOR_RU_PRACH_H
#define BB_EMULATOR_RU_PRACH_H

#include "emulator/emulator.h"
#include "emulator/ru_sender.h"

struct bb_ru_prach;

/* The cell must outlast it. NULL on error. */
struct bb_ru_prach *bb_ru_prach_create(const struct bb_cell *cell, struct bb_error *error);

/* Accepts NULL. */
void bb_ru_prach_destroy(struct bb_ru_prach *ru);

/* Notes a slot's sections of type 3. Of several bundles, a section has the beam of its first. */
void bb_ru_prach_order(struct bb_ru_prach *ru, const struct bb_ru_slot *slot);

/* After each slot that the emulator has made: sends the rows of the sections that end in it. */
bool bb_ru_prach_send(struct bb_ru_prach *ru, struct bb_emulator *emulator, int64_t number, struct bb_ru_sender *sender,
                      struct bb_error *error);

#endif
