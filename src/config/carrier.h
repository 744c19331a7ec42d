/* What a MAC's CONFIG.request may say of a cell's carrier where the file does not. Pure; cell_rules.c has them. */
#ifndef BB_CONFIG_CARRIER_H
#define BB_CONFIG_CARRIER_H

#include "config/config.h"

/* As the keys carrier_hz, downlink.carrier_hz, tdd_pattern and special_slot. */
struct bb_carrier {
    int64_t hz[BB_DIRECTIONS];
    char tdd_pattern[BB_MAX_TDD_SLOTS + 1];
    int special_downlink, special_uplink;
};

struct bb_carrier bb_carrier_of(const struct bb_cell_config *config);
bool bb_carrier_equal(const struct bb_carrier *a, const struct bb_carrier *b);

/* Whether a live cell's other keys go with it. */
bool bb_carrier_check(const struct bb_cell_config *config, const struct bb_carrier *carrier,
                      struct bb_grant_fault *fault);

/* Each changes only the carrier's fields: of one direction, or of both. */
void bb_carrier_tune(struct bb_cell *cell, const struct bb_carrier *carrier);
void bb_carrier_apply(struct bb_cell_config *config, const struct bb_carrier *carrier);

#endif
