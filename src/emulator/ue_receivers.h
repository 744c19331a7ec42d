/* Plays a cell's users in the downlink: from the samples or packed PRBs that the antennas send, through the channel
 * and noise, to each user's block. A user has an antenna for each of its layers, and receives by its own DM-RS.
 *
 * With precoding from sounding, the channel is the one that an emulator with the same options sounds, and the antennas
 * send with the gains in `sounding->calibration`. The noise is `snr_db` below what a layer would receive on average,
 * were max_layers layers zero-forced perfectly at level_dbfs and with no limit. It does not follow what is received, so
 * poor precoding shows. With identity precoding, port p is cabled to antenna p, and the noise is `snr_db` below a
 * layer. A layer with a matrix, or with category B on a static beam, is heard in its own beam.
 *
 * Seeded, and allocation-free after creation. One thread. */
#ifndef BB_EMULATOR_UE_RECEIVERS_H
#define BB_EMULATOR_UE_RECEIVERS_H

#include "emulator/emulator.h"
#include "phy/sch/block.h"
#include "slot/request.h"

struct bb_ue_receivers;

/* NULL on error. The cell is a downlink, and is copied. */
struct bb_ue_receivers *bb_ue_receivers_create(const struct bb_cell *cell, const struct bb_emulator_options *options,
                                               struct bb_error *error);

/* Accepts NULL. */
void bb_ue_receivers_destroy(struct bb_ue_receivers *ues);

/* Receives a slot's samples, laid out as in nr/cell.h. In a cell with a MAC, grants with a HARQ process are
 * combined. */
void bb_ue_receivers_play(struct bb_ue_receivers *ues, const struct bb_slot_request *request, const void *samples);

/* With category B: the same for what a radio has been sent, and for an engine's slot with the buffers `host`. The
 * latter is false if out of memory. */
void bb_ue_receivers_play_beams(struct bb_ue_receivers *ues, const struct bb_slot_request *request,
                                const struct bb_ru_slot *slot);
bool bb_ue_receivers_play_sections(struct bb_ue_receivers *ues, const struct bb_slot_request *request,
                                   void *const *host);

/* The same for a slot that has only grants without matrices, which have passed bb_grants_check. */
void bb_ue_receivers_decode(struct bb_ue_receivers *ues, int64_t number, const struct bb_grant *grants, int count,
                            const void *samples);

/* Whether the last slot had an SSB, a DCI or a CSI-RS of its request as it should be. That is judged at the antennas,
 * without channel or noise; see emulator/ue_control.h. */
bool bb_ue_receivers_verify(const struct bb_ue_receivers *ues, const struct bb_slot_request *request,
                            const struct bb_pdu *pdu, const void *samples);

/* What a grant's user made of the last slot. With `crc_ok`, `sinr_db` is measured on the data, against the symbols that
 * must have been sent. Without, it is the estimate from DM-RS, which is blind to what leaks from orthogonal ports. */
const struct bb_block *bb_ue_receivers_block(const struct bb_ue_receivers *ues, int grant);

#endif
