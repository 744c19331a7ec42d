/* The uplink of an emulated O-RU: takes each slot from the emulator or a recording, and sends it at the cell's pace or
 * records it. One thread each. */
#ifndef BB_EMULATOR_RU_UPLINK_H
#define BB_EMULATOR_RU_UPLINK_H

#include <stdatomic.h>
#include <stdio.h>

#include "base/file.h"
#include "config/grants_file.h"
#include "emulator/recorded_du.h"
#include "emulator/ru_answers.h"
#include "emulator/side_channel.h"
#include "offline/recording.h"
#include "recording/writer.h"

struct bb_ru_uplink {
    const struct bb_cell_config *config;
    int64_t first_slot, slots; /* the most to play, uplink or not */
    int64_t first_granted;     /* before which the configured users keep quiet, for want of weights */
    int64_t most_ns;           /* to send for */
    int64_t start_ns;          /* of the first slot on the air, by the system's clock; or 0 for at once */
    _Atomic bool *stop;

    /* The source: one of these two. */
    struct bb_emulator *emulator;
    struct bb_recording *replay;
    int64_t replay_first;          /* the recording's own number for the first slot */
    struct bb_cell replay_cell;    /* with the recording's sample format */
    struct bb_grants_file *grants; /* for the emulator, or NULL */
    struct bb_side_channel *link;  /* likewise */
    struct bb_recorded_du *du;     /* likewise */
    FILE *blocks;                  /* gets what the emulator's users sent, or NULL */
    struct bb_file *lists[2];      /* or NULL. They replace earlier files once a slot has been sent */

    /* The destination: the sender, which with split 7.2 may lead into the recording; or else that. */
    struct bb_ru_sender *sender;
    struct bb_recording_writer *record;
    struct bb_ru_port *port; /* where the daemon is heard, or NULL */

    /* Results. */
    int64_t slots_done, slots_sent, blocks_sent, pucchs_sent, preambles_sent;
    bool reached_end; /* of the recording */
    int64_t elapsed_ns, most_behind_ns;
    int64_t end_ns; /* of the last slot on the air */
};

bool bb_ru_uplink_run(struct bb_ru_uplink *ru, struct bb_error *error);

#endif
