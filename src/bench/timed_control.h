/* The control channels that `bbpool bench` and `bbpool calibrate` make up. Pure. */
#ifndef BB_BENCH_TIMED_CONTROL_H
#define BB_BENCH_TIMED_CONTROL_H

#include "config/config.h"

enum {
    BB_TIMED_COPIES = 8,
    BB_TIMED_SPAN = 2, /* slots of 30 kHz that an occasion of format 0 or 3 takes */
};

/* Gives every slot of a cell without users BB_TIMED_COPIES of a PUCCH or a PRACH occasion, side by side. Each has PRBs
 * and a root_index of its own, so that they share no work. For a long format the cell gets 15 kHz, so that format 0
 * fits a slot. */
bool bb_timed_copies(const struct bb_pdu *pdu, struct bb_cell_config *config, struct bb_error *error);

/* How many of each a slot has. */
struct bb_timed_control {
    int pucchs; /* of all formats, hopping between the carrier's edges */
    int prachs; /* of format B4 */
    int ssbs;   /* 0 or 1 */
    int dcis;   /* of levels 2, 4 and 8 */
    int csi_rs; /* up to 3: two for tracking, and then one of up to four ports */
};

/* Gives them to every slot of a cell of timed_cell.h, in the direction of its users, who make room. SSB, DCIs and
 * tracking are precoded over all antennas. */
bool bb_timed_control_add(const struct bb_timed_control *control, struct bb_cell_config *config,
                          struct bb_error *error);

/* After that, gives the uplink's occasions the format and zone of a long one. They then begin in every even slot. */
void bb_timed_control_lengthen(const struct bb_prach *prach, struct bb_cell_config *config);

#endif
