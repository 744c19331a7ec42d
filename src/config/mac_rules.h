/* The rules of a cell's `mac`. Private to src/config. Pure functions, which fail as those of cell_rules.h do. */
#ifndef BB_CONFIG_MAC_RULES_H
#define BB_CONFIG_MAC_RULES_H

#include "config/keys.h"

/* After the users have been read. A live cell with a MAC then has none, and is sized for what that may ask. */
bool bb_mac_finish(struct bb_cell_config *config, enum bb_config_use use, const char **key, struct bb_error *error);

bool bb_mac_fits_in(const struct bb_config *config, int index, const char **key, struct bb_error *error);

#endif
