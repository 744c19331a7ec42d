/* The PRACH of an emulated O-RU with split 7.2. It receives what sections of type 3 ask for, by their values alone.
 * Without a C-plane, and until that begins, it follows the slots' own occasions, as if its M-plane had named them.
 * The uplink's thread calls it, but any one thread may hand it packets. */
#ifndef BB_EMULATOR_RU_PRACH_H
#define BB_EMULATOR_RU_PRACH_H

#include "config/config.h"
#include "emulator/emulator.h"
#include "fronthaul/transport/receiver.h"
#include "fronthaul/transport/sender.h"

struct bb_ru_prach;

/* A receiver for what the daemon sends to a cell's radio: at fronthaul.radio, or on its interface. NULL on error. */
struct bb_receiver *bb_ru_listen(const struct bb_cell_config *config, struct bb_error *error);

/* The configuration must outlast it. If it `listens`, it opens such a receiver for itself. NULL on error. */
struct bb_ru_prach *bb_ru_prach_create(const struct bb_cell_config *config, bool listens, struct bb_error *error);

/* Accepts NULL. */
void bb_ru_prach_destroy(struct bb_ru_prach *ru);

/* Takes a packet from such a receiver, and passes over all but the uplink's C-plane. */
void bb_ru_prach_hear(struct bb_ru_prach *ru, const uint8_t *bytes, size_t length);

/* After each slot that the emulator has made of a request: sends the rows of the sections that end in it. */
bool bb_ru_prach_send(struct bb_ru_prach *ru, struct bb_emulator *emulator, const struct bb_slot_request *request,
                      struct bb_sender *sender, struct bb_error *error);

#endif
