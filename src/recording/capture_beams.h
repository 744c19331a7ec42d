/* What a capture shows of category B: the beams and weights of its C-plane, and which eAxCs carry SRS. One thread. */
#ifndef BB_RECORDING_CAPTURE_BEAMS_H
#define BB_RECORDING_CAPTURE_BEAMS_H

#include "recording/capture_stats.h"

/* Takes a section that bb_oran_next_control has read with 0 for the carrier's PRBs. */
void bb_beam_stats_add(struct bb_beam_stats *stats, struct bb_oran_section section);

/* The commonest of each, or zeros if no weights have come. */
struct bb_oran_weight_format bb_beam_stats_format(const struct bb_beam_stats *stats);
int bb_beam_stats_bundle_prbs(const struct bb_beam_stats *stats);

/* Whether its C-plane has weights or scales, or it has eAxCs of SRS. */
bool bb_stream_is_category_b(const struct bb_stream_stats *stream);

/* At the end, for an uplink: takes the eAxCs of SRS out of the U-plane's ids and timing. They are those that have only
 * a slot's last six symbols, beside others that have earlier ones. */
void bb_stream_find_srs(struct bb_stream_stats *stream);

#endif
