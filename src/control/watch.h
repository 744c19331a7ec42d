/* Watching the live engine over time: each cell's health, recent rates, and the log's summaries of trouble. Everything
 * here needs the live engine's lock. */
#ifndef BB_CONTROL_WATCH_H
#define BB_CONTROL_WATCH_H

#include "control/symptoms.h"
#include "live/live.h"
#include "live/output.h"
#include "standby/keeper.h"

enum bb_radio_state { BB_RADIO_WAITING, BB_RADIO_RECEIVING, BB_RADIO_SILENT };
enum bb_health { BB_HEALTH_OK, BB_HEALTH_DEGRADED, BB_HEALTH_STOPPED, BB_HEALTH_STANDBY, BB_HEALTHS };

/* What a degraded cell's reason is about. */
enum bb_cause {
    BB_CAUSE_NONE,
    BB_CAUSE_LINK,
    BB_CAUSE_RADIO,
    BB_CAUSE_LOST_SLOTS,
    BB_CAUSE_DOWNLINK,
    BB_CAUSE_SOUNDING,
    BB_CAUSE_MAC,
    BB_CAUSE_CRC,
    BB_CAUSE_LOCK,
    BB_CAUSES
};

const char *bb_cause_name(enum bb_cause cause);
const char *bb_output_fault_name(enum bb_output_fault fault);
const char *bb_radio_state_name(enum bb_radio_state state);
const char *bb_health_name(enum bb_health health);

/* Why a slot with grants has no decoded blocks: an enum bb_loss, or one of these. */
enum { BB_LOST_MISSING = BB_LOSSES, BB_LOST_NO_BUFFER, BB_LOST_STOPPED, BB_LOST_REASONS };

const char *bb_lost_name(int reason);
uint64_t bb_lost_slots(const struct bb_live_cell *cell, int reason);

/* Those that count its soundings. */
const struct bb_cell_stats *bb_srs_stats(const struct bb_live_cell *cell);

/* NULL if the cell has no downlink. */
const struct bb_cell_stats *bb_downlink_stats(const struct bb_live_cell *cell);
const struct bb_cell_stats *bb_direction_stats(const struct bb_live_cell *cell, enum bb_direction direction);

/* Why a downlink slot did not go out: an enum bb_loss, or BB_LOSSES plus an enum bb_unsent. */
enum { BB_DOWNLINK_LOST_REASONS = BB_LOSSES + BB_UNSENT_REASONS };

const char *bb_downlink_lost_name(int reason);
uint64_t bb_downlink_lost_slots(const struct bb_live_cell *cell, int reason); /* 0 if it has no downlink */

/* The RNTIs whose last blocks, in either direction, were in that state. Returns how many there are. */
int bb_users_with(const struct bb_live_cell *cell, enum bb_freshness freshness,
                  int rntis[BB_DIRECTIONS * BB_MAX_USERS]);

/* Counts that mean trouble: the port's, then these. */
enum {
    BB_TROUBLE_KERNEL_DROPS = BB_RX_COUNTERS,
    BB_TROUBLE_LATE,
    BB_TROUBLE_GIVEN_UP,
    BB_TROUBLE_PORTS_LOST,
    BB_TROUBLE_DOWNLINK_LOST,
    BB_TROUBLE_CLIPPED,
    BB_TROUBLE_REQUESTS_LOST,
    BB_TROUBLE_LATE_BURSTS,
    BB_TROUBLE_LATE_WEIGHTS,
    BB_TROUBLE_SRS_REFUSED,
    BB_TROUBLES
};

struct bb_cell_watch {
    enum bb_radio_state state;
    enum bb_health health;
    enum bb_cause cause;
    const char *link_fault;     /* of its interface, or NULL */
    char reason[240];           /* for being degraded */
    const struct bb_post *post; /* NULL unless it has a lock */
    struct bb_standing standing;
    uint64_t degradations; /* from being ok */
    /* Over the last second or so. The SINR is NAN if there was no block. */
    double slots_per_s, misses_per_s, mbit_per_s, sinr_db;
    double speed; /* of a simulated radio's time, against the wall clock */
    double sent_per_s, unsent_per_s, downlink_mbit_per_s;
    double control_per_s[BB_CONTROL_FAMILIES]; /* whatever became of them */

    uint64_t counts[BB_RX_COUNTERS]; /* at the last look */
    int64_t heard_ns, refused_ns, restarted_ns;
    uint64_t air_ns, rated_air_ns; /* of a simulated radio: at the last look, and when its speed was taken */
    int64_t whole_ns;              /* when a slot last came whole */
    enum bb_rx_counter refusal;    /* the commonest of late */
    uint64_t slots, misses, bits, blocks, sinr_sum, lost[BB_LOST_REASONS];
    const char *losing_to; /* a reason that took more slots than were decoded of late, or NULL */
    uint64_t sent, downlink_bits, unsent[BB_DOWNLINK_LOST_REASONS];
    const char *downlink_losing_to;
    uint64_t weights, late_weights; /* of the uplink, in slots */
    bool weights_are_late;          /* more than not, of late */
    uint64_t controls[BB_CONTROL_FAMILIES];
    uint64_t warned[BB_TROUBLES];
    struct bb_crc_watch crcs;
    struct bb_mac_watch mac;
};

struct bb_device_watch {
    double use[BB_RESOURCES]; /* over the last second or so */
    uint64_t busy_ns[BB_RESOURCES];
    bool said_failed;
};

/* All zeros but for the first three at first. */
struct bb_watch {
    struct bb_live *live;
    const struct bb_output *output;
    struct bb_keeper *keeper; /* or NULL */
    enum bb_output_fault output_fault;
    char output_reason[128]; /* or empty */
    int64_t rated_ns, next_warning_ns;
    uint64_t device_faults;
    struct bb_device_watch devices[BB_MAX_DEVICES];
};

/* Call it several times a second, and before reading any of this. It logs when a cell's or the output's health changes
 * or a device fails, and sums up losses every few seconds. */
void bb_watch_look(struct bb_watch *watch);

const struct bb_cell_watch *bb_watch_of(const struct bb_live_cell *cell);

/* The daemon's own: it is degraded while the output or any cell is, or any device has failed. `reason` gets the first
 * of those, or is left empty. */
enum { BB_REASON_SIZE = 320 };
enum bb_health bb_watch_health(const struct bb_watch *watch, char reason[BB_REASON_SIZE]);

#endif
