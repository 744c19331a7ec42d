/* The downlink of an emulated O-RU: takes a cell's packets, and has the emulated UEs decode them. It runs in two
 * threads of its own; one other thread calls it. */
#ifndef BB_EMULATOR_RU_DOWNLINK_H
#define BB_EMULATOR_RU_DOWNLINK_H

#include <stdio.h>

#include "config/config.h"
#include "emulator/emulator.h"
#include "emulator/ru_port.h"
#include "emulator/ru_sender.h"
#include "emulator/side_channel.h"
#include "fronthaul/assembly/counters.h"

struct bb_ru_downlink;

/* All that is pointed to must outlast the downlink. */
struct bb_ru_downlink_options {
    struct bb_ru_port *port; /* which it polls from now on */
    const struct bb_emulator_options *air;
    int64_t first_slot;           /* at which the radio is to begin */
    struct bb_side_channel *link; /* NULL unless the cell has a MAC */
    struct bb_ru_outage outage;
    FILE *blocks; /* gets what the users decode, or is NULL */
};

/* NULL on error. */
struct bb_ru_downlink *bb_ru_downlink_start(const struct bb_ru_downlink_options *options, struct bb_error *error);

/* For a radio that begins at a slot: the one with the first SRS of a user that the daemon can take. */
int64_t bb_first_srs_slot(const struct bb_cell_config *config, int rnti, int64_t first_slot);

/* Waits for the slots before `end_slot`, but not beyond `until_ns`, and for those that have come to be decoded. */
bool bb_ru_downlink_finish(struct bb_ru_downlink *ru, int64_t end_slot, int64_t until_ns, struct bb_error *error);

struct bb_ue_totals {
    int64_t first_slot; /* that the daemon can have had the user's sounding for */
    int64_t blocks, failed, wrong, bits;
    double sinr_db; /* summed */
};

struct bb_control_totals {
    int64_t heard, wrong;
};

struct bb_downlink_totals {
    int64_t due, whole, incomplete;     /* slots */
    int64_t undecoded;                  /* of the whole ones, which came faster than the UEs decode */
    const struct bb_arrivals *arrivals; /* against T1a */
    int64_t control_messages;
    const struct bb_ue_totals *users;        /* by downlink.users */
    const struct bb_control_totals *control; /* by enum bb_channel_id */
};

/* Once it has finished. */
struct bb_downlink_totals bb_ru_downlink_totals(const struct bb_ru_downlink *ru);

/* Accepts NULL. */
void bb_ru_downlink_destroy(struct bb_ru_downlink *ru);

#endif
