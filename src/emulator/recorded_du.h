/* The DU's part when a category B radio's uplink is recorded with no daemon: an engine makes the weights from the SRS,
 * and the C-plane that would have carried them goes into the capture. The users' first SRS count at once. One thread at
 * a time. */
#ifndef BB_EMULATOR_RECORDED_DU_H
#define BB_EMULATOR_RECORDED_DU_H

#include "emulator/beam_loop.h"
#include "recording/writer.h"

struct bb_recorded_du;

/* The emulator and the writer must outlast it. NULL on error. */
struct bb_recorded_du *bb_recorded_du_create(const struct bb_config *config, int cell, int64_t first_slot,
                                             struct bb_emulator *emulator, struct bb_recording_writer *writer,
                                             struct bb_error *error);

/* Accepts NULL. */
void bb_recorded_du_destroy(struct bb_recorded_du *du);

/* Has the emulator make a request's slot, with its beams steered. */
bool bb_recorded_du_run(struct bb_recorded_du *du, const struct bb_slot_request *request, struct bb_error *error);

#endif
