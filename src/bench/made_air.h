/* A cell's uplink samples, made ahead of the engine that is timed on them. With category B they have passed through the
 * weights of an engine of its own, which has had every user's sounding. One thread. */
#ifndef BB_BENCH_MADE_AIR_H
#define BB_BENCH_MADE_AIR_H

#include "config/config.h"
#include "emulator/emulator.h"

struct bb_made_air;

/* The configuration must outlive it, and gives the options their sounding and beams. NULL on error. */
struct bb_made_air *bb_made_air_create(const struct bb_cell_config *config, struct bb_emulator_options options,
                                       struct bb_error *error);

/* Accepts NULL. */
void bb_made_air_destroy(struct bb_made_air *air);

/* As bb_emulator_send. */
bool bb_made_air_send(struct bb_made_air *air, const struct bb_slot_request *request, void *samples,
                      struct bb_error *error);

/* A slot with only its SRS, for the cell that takes those; and how many bytes that is. */
void bb_made_air_sound(struct bb_made_air *air, int64_t number, void *samples);
size_t bb_made_air_sounding_bytes(const struct bb_cell_config *config);

/* Whether no user before this one sounds in the same slots. */
bool bb_sounds_first(const struct bb_sounding *sounding, int user);

#endif
