/* What `bbpool bler` shows of uplink control. The main thread. */
#ifndef BB_TOOLS_BLER_CONTROL_H
#define BB_TOOLS_BLER_CONTROL_H

#include <jansson.h>

#include "bench/control_bler.h"

/* `titles` end with NULL. */
void bb_control_print_table(const struct bb_control_sweep *control, const char *const *titles);
void bb_control_write_svg(const struct bb_control_sweep *control, const char *const *titles, FILE *file);

/* Adds `rates` to the object. */
void bb_control_put_json(const struct bb_control_sweep *control, json_t *all);

#endif
