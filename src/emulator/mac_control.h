/* The test MAC's control channels: what it tells the PHY in CONFIG.request, and random PDUs for each slot. Seeded. One
 * thread. */
#ifndef BB_EMULATOR_MAC_CONTROL_H
#define BB_EMULATOR_MAC_CONTROL_H

#include "base/random.h"
#include "emulator/access_rules.h"
#include "mac/setup.h"
#include "nr/prach_config.h"

struct bb_mac_control {
    struct bb_random random;
    int users, rntis[BB_MOST_MAC_USERS]; /* those that are attached */
    uint32_t handles;
    struct bb_mac_setup setup;
    struct bb_ssb_burst burst;       /* if the setup has an SSB */
    struct bb_prach_config prach;    /* if it has PRACH occasions */
    int64_t prach_first, prach_last; /* the slots of the latest occasions */
    int prach_end_prb;
};

/* It has been zeroed, and has its `random`. The SSB and the PRACH are the file's; or else random ones, if
 * the cell has room for any. */
void bb_mac_control_init(struct bb_mac_control *control, const struct bb_cell_config *config);

/* Random matrices for so many layers: one, or if there is an extent, perhaps one for each PRG of it. None if the setup
 * has none. */
struct bb_precoding bb_mac_draw_precoding(struct bb_mac_control *control, int layers, const struct bb_extent *extent);

/* These add to a slot's request. Those of the uplink lie below the PRB that they return. */
int bb_mac_add_prach(struct bb_mac_control *control, const struct bb_cell *cell, struct bb_slot_request *request);
int bb_mac_add_pucchs(struct bb_mac_control *control, const struct bb_cell *cell, struct bb_slot_request *request,
                      unsigned symbols, int first_prb);

void bb_mac_add_ssbs(const struct bb_mac_control *control, const struct bb_cell *cell, struct bb_slot_request *request);

/* DCIs and CSI-RS. Returns the symbols of the CORESET, a bit each. */
unsigned bb_mac_add_downlink_control(struct bb_mac_control *control, const struct bb_cell *cell,
                                     struct bb_slot_request *request);

#endif
