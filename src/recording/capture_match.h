/* Finds a cell's uplink among the flows at a capture's start, or names how the capture differs from the configuration.
 * It blocks on the file. */
#ifndef BB_RECORDING_CAPTURE_MATCH_H
#define BB_RECORDING_CAPTURE_MATCH_H

#include "config/config.h"
#include "recording/capture.h"
#include "recording/expected_grants.h"

struct bb_capture_match_options {
    const struct bb_wire *wire;
    int listen_port, radio_port; /* or 0. They choose among flows, and refuse none */
    bool any_address;            /* radio_mac and vlan, too, only choose */
    bool fft_size_given;         /* if not, a capture of split 8 sets the cell's */
    const struct bb_expected_grants *expected;
    const struct bb_fronthaul_config *radios; /* NULL unless the cell has several */
};

/* Which of several radios a flow comes from, or -1. Over UDP that shows by where the daemon listens. */
int bb_radio_of_flow(const struct bb_fronthaul_config *fronthaul, const struct bb_packet_flow *flow);

/* Logs what else the capture holds, and rewinds it. */
bool bb_capture_match(struct bb_capture *capture, struct bb_cell *cell, const struct bb_capture_match_options *options,
                      struct bb_packet_flow *flow, struct bb_error *error);

#endif
