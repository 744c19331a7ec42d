#include "live/mac_stats.h"

const char *const bb_mac_state_names[] = {"absent", "idle", "configured", "running", "stopping"};
const char *const bb_mac_refusal_names[] = {"malformed",   "state",   "config", "late",   "early",
                                            "unsupported", "invalid", "busy",   "foreign"};
const char *const bb_mac_event_names[] = {
    "connections", "slots",       "slots_skipped", "pusch",     "crcs", "pdsch", "srs",    "srs_reports",
    "pucch",       "uci_reports", "prach",         "preambles", "ssb",  "pdcch", "csi_rs", "uplink_unasked"};
