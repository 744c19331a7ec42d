/* How a radio's emulated users hear from the test MAC, in place of RRC and the contents of DCIs. The MAC sends copies
 * of its CONFIG and TTI requests to mac.socket + BB_AIR_SUFFIX, and gets back what the users decode as RX_DATA and CRC
 * indications. Any thread. */
#ifndef BB_EMULATOR_SIDE_CHANNEL_H
#define BB_EMULATOR_SIDE_CHANNEL_H

#include "emulator/emulator.h"
#include "live/request_queue.h"

/* In such a copy, a PDSCH's pduIndex is its HARQ process, plus this for a retransmission. */
enum { BB_AIR_RETRANSMISSION = BB_HARQ_PROCESSES };

/* A further indication. After the SFN and the slot it has a byte for each enum bb_channel_id: how many of the slot's
 * PDUs of that control channel the users have found as they were asked for. */
enum { BB_AIR_HEARD_INDICATION = 0xF0 };

/* From a MAC whose users go through random access: an enum bb_rnti_state for each, in a byte. */
enum { BB_AIR_STATES = 0xF1 };

struct bb_side_channel;

/* NULL on error. */
struct bb_side_channel *bb_side_channel_open(const struct bb_cell_config *config, uint64_t seed,
                                             struct bb_error *error);

/* Accepts NULL. */
void bb_side_channel_close(struct bb_side_channel *link);

/* The request is empty if the MAC has not told of the slot by now. Its codebook lasts until two further MACs
 * have called. */
void bb_side_channel_take(struct bb_side_channel *link, enum bb_direction direction, int64_t number,
                          struct bb_slot_request *request);

/* With category B: the static beams that the users should hear, which are the MAC's and then the file's, as far as
 * there is room. The radio itself learns the MAC's only from the C-plane. */
void bb_side_channel_beams(struct bb_side_channel *link, struct bb_beam_table *table);

/* For the uplink's request: what the UEs that are attaching send instead of the test signals; see ue_access.h. */
void bb_side_channel_answer(struct bb_side_channel *link, struct bb_slot_request *request,
                            struct bb_ue_signal signals[BB_MAX_PDUS]);

/* A block for each grant of a downlink request, whose number this changes. `right` says of each of its PDUs of a
 * control channel whether it was heard, and is false for the others. */
void bb_side_channel_report(struct bb_side_channel *link, struct bb_slot_request *request,
                            const struct bb_block *blocks, const bool *right);

#endif
