/* The rules between a cell's keys, and between cells. Private to src/config. Pure functions.
 *
 * On failure `*key` is the key at fault, as a path from the cell, and the error says only what is wrong with it. */
#ifndef BB_CONFIG_CELL_RULES_H
#define BB_CONFIG_CELL_RULES_H

#include "config/keys.h"

enum { BB_USUAL_LIMIT_DB = 3 }; /* limit_dbfs above level_dbfs */

/* Checks all but the users, and fills in the defaults that follow from other keys. */
bool bb_cell_draft_finish(struct bb_cell_draft *draft, const char **key, struct bb_error *error);

/* Checks cell `index` against those before it. */
bool bb_cell_fits_in(const struct bb_config *config, int index, enum bb_config_use use, const char **key,
                     struct bb_error *error);

#endif
