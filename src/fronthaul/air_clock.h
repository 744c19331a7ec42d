/* When slots are on the air, on the monotonic clock. Any thread. */
#ifndef BB_FRONTHAUL_AIR_CLOCK_H
#define BB_FRONTHAUL_AIR_CLOCK_H

#include "nr/wire.h"

struct bb_air_clock {
    bool running;
    int epoch;                /* changes when it is set anew, as after a radio's restart */
    int64_t number, start_ns; /* of a recent slot */
    int64_t slot_ns;
};

static inline int64_t bb_air_clock_start(const struct bb_air_clock *clock, int64_t number)
{
    return clock->start_ns + (number - clock->number) * clock->slot_ns;
}

/* GPS time less monotonic time, by this host's clock. Where the kernel has not been told TAI, that is taken to be 37 s
 * ahead of UTC. */
int64_t bb_gps_offset_ns(void);

/* Frames count from the start of GPS time, moved by the wire's alpha and beta. The epoch is left at 0. */
struct bb_air_clock bb_air_clock_of_gps(const struct bb_wire *wire, int64_t slot_ns, int64_t gps_offset_ns,
                                        int64_t now_ns);

#endif
