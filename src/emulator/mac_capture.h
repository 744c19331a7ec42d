/* Writes transport blocks as a pcap file that Wireshark opens as MAC-NR, once its heuristic mac_nr_udp is on. One
 * thread. */
#ifndef BB_EMULATOR_MAC_CAPTURE_H
#define BB_EMULATOR_MAC_CAPTURE_H

#include "mac/block_indications.h"
#include "recording/capture_writer.h"

/* The writer is one of exported PDUs. */
void bb_mac_capture_add(struct bb_capture_writer *writer, const struct bb_cell *cell, const struct bb_fapi_slot *slot,
                        const struct bb_fapi_result *block);

#endif
