/* What the test MAC adds to a plain grant at random: UCI, transform precoding, hopping, allocation type 0, interleaved
 * VRBs, another reference point, PT-RS and precoding matrices. Seeded. One thread. */
#ifndef BB_EMULATOR_MAC_FEATURES_H
#define BB_EMULATOR_MAC_FEATURES_H

#include "emulator/mac_control.h"

/* Whether a grant would still carry the smallest block with any feature and UCI. */
bool bb_mac_is_roomy(const struct bb_grant *grant);

/* Gives a grant with its place and ports a feature that needs its PRBs to itself, or none. It then takes no more PRBs
 * than before, unless it is interleaved, which it may be only if it is `first` in its slot. Returns whether it did. */
bool bb_mac_draw_feature(struct bb_mac_control *control, const struct bb_cell *cell, struct bb_grant *grant,
                         bool first);

/* For a PUSCH that has its MCS. */
struct bb_pusch_uci bb_mac_draw_uci(struct bb_mac_control *control, const struct bb_grant *grant);

/* Moves a grant to another first PRB, and what depends on that with it. It is no longer interleaved. */
void bb_mac_move_grant(struct bb_mac_control *control, struct bb_grant *grant, int prb_start);

#endif
