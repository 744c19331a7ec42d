/* Keeps the engine's idea of GPS time right on a host whose system clock may keep UTC or TAI, and logs what it finds.
 * The daemon's main thread. */
#ifndef BB_DAEMON_TIMEKEEPER_H
#define BB_DAEMON_TIMEKEEPER_H

#include "fronthaul/assembly/timescale.h"
#include "live/live.h"

/* Of all the cells with `clock: system`. */
struct bb_packet_times {
    int64_t all, on_time, leap_late, leap_early;
};

/* All zeros at first. */
struct bb_timekeeper {
    int64_t next_ns;
    struct bb_packet_times judged;       /* the counts when they were last used */
    enum bb_timescale by_radio, by_card; /* what each said last */
    struct bb_timescale_finding finding;
};

/* Call it before the engine starts, and then several times a second. It takes the live engine's lock. */
void bb_timekeeper_look(struct bb_timekeeper *keeper, struct bb_live *live);

#endif
