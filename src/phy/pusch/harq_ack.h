/* HARQ-ACK on PUSCH with so few coded bits that random data is often a codeword. What else the UE has sent must then
 * show whether it was there. The engine's thread. */
#ifndef BB_PHY_PUSCH_HARQ_ACK_H
#define BB_PHY_PUSCH_HARQ_ACK_H

#include "kernels/pusch/buffers.h"

/* Whether HARQ-ACK that has passed the kernel's test stands. `payload` is the transport block, or NULL if that has not
 * been decoded. */
bool bb_harq_ack_is_confirmed(const struct bb_user *user, const struct bb_decoded_uci *uci, const uint8_t *payload);

#endif
