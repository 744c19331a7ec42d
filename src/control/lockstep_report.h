/* What the daemon reports of a cell with a simulated radio. Any thread that holds the live engine's lock. */
#ifndef BB_CONTROL_LOCKSTEP_REPORT_H
#define BB_CONTROL_LOCKSTEP_REPORT_H

#include <jansson.h>

#include "live/live.h"

extern const char *const bb_party_names[BB_PARTIES], *const bb_ue_end_names[BB_UE_ENDS];

/* Add to a cell's object in `status` and in `stats`, if its radio is simulated. */
void bb_report_lockstep_status(json_t *object, const struct bb_live_cell *cell);
void bb_report_lockstep_stats(json_t *object, const struct bb_live_cell *cell);

#endif
