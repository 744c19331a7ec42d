/* MAC PDUs as Wireshark's exported PDUs, which it dissects as MAC-NR once its heuristic mac_nr_udp is on. */
#ifndef BB_ATTACH_PDU_CAPTURE_H
#define BB_ATTACH_PDU_CAPTURE_H

#include "live/request_queue.h"

/* Wireshark's numbers. A MIB has none. */
enum bb_rnti_type { BB_NO_RNTI, BB_RNTI_P, BB_RNTI_RA, BB_RNTI_C, BB_RNTI_SI };

struct bb_pdu_context {
    const struct bb_cell *cell; /* of its direction */
    int64_t number;
    enum bb_rnti_type type;
    int rnti;
    int harq_id; /* or BB_NO_HARQ_ID */
};

enum { BB_MOST_PDU_HEAD_BYTES = 48 };

/* What comes before the PDU's bytes in a frame. Returns its length. Pure. */
size_t bb_pdu_head(const struct bb_pdu_context *context, uint8_t head[BB_MOST_PDU_HEAD_BYTES]);

/* If a capture of the cell is being taken, gives it what a request that is over has sent, or received with a good CRC.
 * For the MAC's thread. */
void bb_pdu_capture_add(const char *cell_name, enum bb_direction direction, const struct bb_tti_request *tti);

#endif
