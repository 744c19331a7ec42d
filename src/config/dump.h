/* A configuration as JSON and as YAML, with every default spelt out. It reads back as the same. Any thread. */
#ifndef BB_CONFIG_DUMP_H
#define BB_CONFIG_DUMP_H

#include <jansson.h>

#include "config/config.h"

json_t *bb_config_json(const struct bb_config *config);

/* That JSON as people write it, to be freed. NULL if out of memory. */
char *bb_config_yaml(json_t *config);

/* As it is written: "cpu:4". */
json_t *bb_device_config_json(const struct bb_device_config *device);

/* Whether two cells differ in no key. */
bool bb_cell_config_equal(const struct bb_cell_config *a, const struct bb_cell_config *b);

/* The same but for fronthaul.rfsim: a MAC stays while the simulated channels change. */
bool bb_cell_config_equal_for_mac(const struct bb_cell_config *a, const struct bb_cell_config *b);

#endif
