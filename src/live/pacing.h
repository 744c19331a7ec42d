/* What a live cell does by the air's clock: its MAC hears of slots, downlink slots begin, and the radio is
 * asked for uplink slots. The engine's thread. */
#ifndef BB_LIVE_PACING_H
#define BB_LIVE_PACING_H

#include "live/live.h"

/* Does what is due. Returns when to call it again, or BB_NEVER. */
int64_t bb_live_pace(struct bb_live *live, int64_t now_ns);

#endif
