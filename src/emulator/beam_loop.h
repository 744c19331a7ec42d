/* A category B cell's weights with no fronthaul between the engine and the emulator. The SRS of all antennas go to the
 * engine as late as they would come from a radio, and the weights that it makes of them, quantised, steer the
 * emulator's beams. The engine's thread. */
#ifndef BB_EMULATOR_BEAM_LOOP_H
#define BB_EMULATOR_BEAM_LOOP_H

#include "emulator/emulator.h"
#include "engine/engine.h"

/* Its owner sets the first two or three, and the rest begins as zeros. The cell is the engine's first. With category A,
 * the functions do nothing. */
struct bb_beam_loop {
    struct bb_engine *engine;
    struct bb_emulator *emulator;
    int64_t prompt_until; /* SRS before this slot take no time, as if they had been sent a period earlier too */
    struct bb_late_srs *first, *last; /* that the engine has yet to get */
    bool out_of_memory;
};

/* How many slots after one with an SRS the first comes that it has given weights. 1 with category A. */
int bb_sounding_lag_slots(const struct bb_cell_config *config);

/* For each result that the engine delivers. True if it was the loop's own. */
bool bb_beam_loop_take(struct bb_beam_loop *loop, const struct bb_slot_result *result);

/* Before the emulator makes a request's slot. It drains the engine. */
bool bb_beam_loop_steer(struct bb_beam_loop *loop, const struct bb_slot_request *request, struct bb_error *error);

/* After that. */
bool bb_beam_loop_sound(struct bb_beam_loop *loop, const struct bb_slot_request *request, struct bb_error *error);

void bb_beam_loop_free(struct bb_beam_loop *loop);

#endif
