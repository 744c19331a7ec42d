/* Gives a capture the samples at a simulated radio's antennas, as the split 8 packets that a real one would have sent
 * and been sent, so that `bbpool inspect` and `decode` read it. The engine's thread, once it is made. */
#ifndef BB_FRONTHAUL_RFSIM_CAPTURE_H
#define BB_FRONTHAUL_RFSIM_CAPTURE_H

#include "fronthaul/recorder.h"
#include "fronthaul/transport/sender.h"

struct bb_rfsim_capture {
    struct bb_recorder *recorder;
    char cell_name[BB_NAME_SIZE];
    struct bb_cell cells[BB_DIRECTIONS];
    struct bb_sender *senders[BB_DIRECTIONS];
    enum bb_packet_kind kind; /* of the slot in hand */
};

/* `capture` is all zeros, and stays where it is. Free it also after an error. */
bool bb_rfsim_capture_init(struct bb_rfsim_capture *capture, const struct bb_cell_config *config,
                           struct bb_recorder *recorder, struct bb_error *error);
void bb_rfsim_capture_free(struct bb_rfsim_capture *capture);

/* Does nothing unless a capture is being taken. `rows` is as in nr/cell.h. */
void bb_rfsim_capture_add(struct bb_rfsim_capture *capture, enum bb_direction direction, int64_t number,
                          const char *rows);

#endif
