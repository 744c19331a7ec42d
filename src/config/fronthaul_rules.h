/* The defaults of a cell's fronthaul, and the rules between its keys. Private to src/config. After an error, `*key` is
 * the path of the key to blame, within the cell. */
#ifndef BB_CONFIG_FRONTHAUL_RULES_H
#define BB_CONFIG_FRONTHAUL_RULES_H

#include "config/config.h"

/* Before any key is read. */
struct bb_fronthaul_config bb_fronthaul_draft(void);

/* Once the carrier is known. */
bool bb_fronthaul_finish(struct bb_cell_config *config, const char **key, struct bb_error *error);

/* Whether it suits the use, and the cells before it. */
bool bb_fronthaul_fits_in(const struct bb_config *config, int index, enum bb_config_use use, const char **key,
                          struct bb_error *error);

/* Whether it names a downlink eAxC id that a cell before it names on the same radio, and if so says which. That is no
 * error unless both of them send. */
bool bb_fronthaul_repeats_eaxc(const struct bb_config *config, int index, struct bb_error *note);

#endif
