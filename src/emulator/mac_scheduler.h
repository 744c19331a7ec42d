/* The test MAC's decisions: random grants and control channels that a cell accepts. Seeded. One thread. */
#ifndef BB_EMULATOR_MAC_SCHEDULER_H
#define BB_EMULATOR_MAC_SCHEDULER_H

#include "emulator/mac_access.h"
#include "emulator/mac_checks.h"
#include "mac/srs_pdu.h"

struct bb_mac_scheduler {
    struct bb_cell cells[BB_DIRECTIONS];
    bool has_downlink;
    bool draining; /* it begins no further block, and has no control channels */
    struct bb_random random;
    uint32_t handles;
    int next_to_sound;
    struct bb_mac_users users;
    struct bb_mac_control control;
    struct bb_mac_access access;
    struct bb_mac_checks checks;
    struct bb_slot_request request;
    struct bb_fapi_srs soundings[BB_MAX_SCHEDULED];
};

/* It has been zeroed, and has its `random` and the users' count. */
bool bb_mac_scheduler_init(struct bb_mac_scheduler *scheduler, const struct bb_cell_config *config,
                           struct bb_error *error);

/* Writes a slot's requests, and their copies for the radio unless `air` is NULL. */
void bb_mac_schedule(struct bb_mac_scheduler *scheduler, int64_t number, struct bb_codec *out, struct bb_codec *air);

#endif
