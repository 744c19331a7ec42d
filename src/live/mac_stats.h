/* The state of a cell's MAC, and the counts of what it was told and refused. */
#ifndef BB_LIVE_MAC_STATS_H
#define BB_LIVE_MAC_STATS_H

#include "base/counter.h"

enum bb_mac_state { BB_MAC_ABSENT, BB_MAC_IDLE, BB_MAC_CONFIGURED, BB_MAC_RUNNING, BB_MAC_STOPPING, BB_MAC_STATES };

enum bb_mac_refusal {
    BB_MAC_MALFORMED,
    BB_MAC_WRONG_STATE,
    BB_MAC_WRONG_CONFIG,
    BB_MAC_LATE,
    BB_MAC_EARLY,
    BB_MAC_UNSUPPORTED,
    BB_MAC_INVALID,
    BB_MAC_BUSY,
    BB_MAC_FOREIGN,
    BB_MAC_REFUSALS,
};

enum bb_mac_event {
    BB_MAC_CONNECTIONS,
    BB_MAC_SLOTS,
    BB_MAC_SLOTS_SKIPPED,
    BB_MAC_PUSCH,
    BB_MAC_CRCS,
    BB_MAC_PDSCH,
    BB_MAC_SRS,
    BB_MAC_SRS_REPORTS,
    BB_MAC_PUCCH,
    BB_MAC_UCI_REPORTS,
    BB_MAC_PRACH,
    BB_MAC_PREAMBLES,
    BB_MAC_SSB,
    BB_MAC_PDCCH,
    BB_MAC_CSI_RS,
    BB_MAC_UPLINK_UNASKED,
    BB_MAC_EVENTS,
};

/* The MAC's thread writes; any thread reads. */
struct bb_mac_stats {
    _Atomic enum bb_mac_state state;
    struct bb_counter events[BB_MAC_EVENTS], refusals[BB_MAC_REFUSALS];
};

extern const char *const bb_mac_state_names[BB_MAC_STATES], *const bb_mac_refusal_names[BB_MAC_REFUSALS],
                                                                *const bb_mac_event_names[BB_MAC_EVENTS];

#endif
