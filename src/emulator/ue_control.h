/* Plays a phone that knows what it should receive of the downlink's control channels. It works out each RE of an SSB, a
 * DCI or a CSI-RS for itself, without the kernels, and compares that with what the antennas have sent. So it finds a
 * wrong bit, place, power or precoding. Pure functions. */
#ifndef BB_EMULATOR_UE_CONTROL_H
#define BB_EMULATOR_UE_CONTROL_H

#include "slot/request.h"

/* A slot as the antennas have sent it. */
struct bb_ue_control_slot {
    const struct bb_cell *cell; /* the downlink */
    int64_t number;
    struct bb_codebook codebook;
    const struct bb_complex *grid; /* see bb_grid_index; without the carrier's phase term */
    float unit;                    /* the amplitude there of an RE at the cell's level */
    /* As in nr/cell.h, at the cell's level. Only an SSB of twice the carrier's spacing needs them. */
    const void *samples;
    const struct bb_beam_table *beams; /* with category B, or NULL. The grid is then still the antennas' */
};

/* The RMS error over the RMS of what should be there. The PDU has passed bb_request_add. One that sends nothing, or is
 * of another channel, gives 0. */
float bb_ue_control_evm(const struct bb_ue_control_slot *slot, const struct bb_pdu *pdu);

/* Whether that is as small as rounding, and the leakage between two spacings, can explain. */
bool bb_ue_control_verify(const struct bb_ue_control_slot *slot, const struct bb_pdu *pdu);

#endif
