/* The uplink of a live cell: its port borrows the engine's buffers here, and says when their symbols are ready. The
 * engine's thread. */
#ifndef BB_LIVE_UPLINK_H
#define BB_LIVE_UPLINK_H

#include "live/live.h"

struct bb_slot_sink bb_uplink_sink(struct bb_live_cell *cell);

/* That of its port for SRS, with category B; and what becomes of that one's slots. */
struct bb_slot_sink bb_srs_sink(struct bb_live_cell *cell);
void bb_live_pass_srs(const struct bb_live *live, const struct bb_slot_result *result);

/* Has the cell's ports hand all their buffers back. */
void bb_live_flush_ports(const struct bb_live_cell *cell);

#endif
