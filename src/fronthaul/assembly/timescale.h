/* Whether this host's system clock keeps UTC, or TAI as it does under `phc2sys -O 0`. The kernel cannot tell, so the
 * answer comes from the configuration, the radio or the network card. Any thread but that of the slot path. */
#ifndef BB_FRONTHAUL_ASSEMBLY_TIMESCALE_H
#define BB_FRONTHAUL_ASSEMBLY_TIMESCALE_H

#include "nr/wire.h"

/* Each is BB_TIMESCALE_AUTO if it says nothing. The first that says something decides. */
struct bb_timescale_clues {
    enum bb_timescale given, by_radio, by_card;
};

struct bb_timescale_finding {
    enum bb_timescale timescale; /* never BB_TIMESCALE_AUTO */
    bool doubtful;
    const char *text; /* a constant, for people */
};

/* What to do about a finding that is doubtful. */
extern const char bb_timescale_advice[];

/* `kernel_leap_s` is bb_kernel_leap_seconds. */
struct bb_timescale_finding bb_timescale_find(struct bb_timescale_clues clues, int kernel_leap_s);

/* By the PTP hardware clock of an interface, which ptp4l keeps on TAI. It says nothing if there is none, it may not be
 * read, or the system clock is not locked to it. */
enum bb_timescale bb_timescale_by_card(const char *interface);

/* The same from a reading of that clock, between two of the system's. */
enum bb_timescale bb_timescale_by_reading(int64_t before_ns, int64_t card_ns, int64_t after_ns, int leap_s);

#endif
