/* What the daemon says of a cell's radios, where it has several. With the live engine's lock held. */
#ifndef BB_CONTROL_RADIOS_REPORT_H
#define BB_CONTROL_RADIOS_REPORT_H

#include <jansson.h>

#include "live/live.h"

/* Whether its antennas are left out of the cell's slots. */
static inline bool bb_radio_is_lost(const struct bb_live_cell *cell, int index)
{
    return bb_counter_get(&cell->port->rx->lost_radios) >> index & 1;
}

/* Says which are lost and what is left. False if none is. */
bool bb_describe_lost_radios(const struct bb_live_cell *cell, char *text, size_t size);

/* A list, or NULL for a cell with one radio. `cell_state` is that of each radio that is not lost. */
json_t *bb_radios_status(const struct bb_live_cell *cell, const char *cell_state);

#endif
