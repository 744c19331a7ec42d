/* The cells that `bbpool bench` and `bbpool calibrate` make up. Pure. */
#ifndef BB_BENCH_TIMED_CELL_H
#define BB_BENCH_TIMED_CELL_H

#include "config/config.h"
#include "phy/pipeline.h"

/* A cell of single-layer users on the whole carrier at 30 kHz. */
struct bb_timed_cell {
    int prbs, antennas, beams, users;
    enum bb_mcs_table mcs_table;
    int mcs;
};

void bb_timed_cell_make(const struct bb_timed_cell *shape, struct bb_cell_config *config);

/* Then: the one user gives way to as many as fit side by side, of 1 to 4 PRBs and with each MCS up to its own. */
void bb_timed_cell_crowd(struct bb_cell_config *config);

/* Then: the users move to the downlink, each on the antenna of its DM-RS port. */
void bb_timed_cell_send(struct bb_cell_config *config);

/* Or, for up to 32 users: each sounds, and has its weights from that. For BB_FLOW_DOWNLINK they move to the downlink.
 */
void bb_timed_cell_sound(struct bb_cell_config *config, enum bb_flow flow);

/* Then, for up to four users in the downlink: they become one user's layers, on 12 symbols of which 3 are DM-RS. */
void bb_timed_cell_join(struct bb_cell_config *config);

/* Then: split 7.2 in both directions, with block floating point unless there are 16 bits. */
void bb_timed_cell_pack(struct bb_cell_config *config, int iq_bits);

/* Last: the radio forms the beams, with a stream for each layer. */
void bb_timed_cell_beamform(struct bb_cell_config *config, enum bb_compression downlink);

/* Or, of the uplink: the first user keeps 4 PRBs, and the others leave. */
void bb_timed_cell_thin_out(struct bb_cell_config *config);

#endif
