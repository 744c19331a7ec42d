/* `bbpoolctl top`. */
#ifndef BB_TOOLS_TOP_H
#define BB_TOOLS_TOP_H

#include <stdint.h>

#include "base/error.h"

/* Shows the cells and devices `count` times, or with 0 until interrupted: in place on a terminal, else one picture
 * after another. */
bool bb_top(const char *socket, double interval_s, int64_t count, bool as_json, struct bb_error *error);

#endif
