/* What a slot's control channels take of the engine's thread, before the scheduler sees them. Pure. */
#ifndef BB_MODEL_CONTROL_TIME_H
#define BB_MODEL_CONTROL_TIME_H

#include "model/shape.h"

/* Whose requests a cell's struct bb_request_cache would hold. All zeros is none. */
struct bb_cached_kinds {
    const struct bb_kind *of[BB_SIDES][BB_CACHED_REQUESTS];
};

/* For the cell's next slot. */
int64_t bb_control_time_ns(struct bb_cached_kinds *cached, const struct bb_kind *kind);

#endif
