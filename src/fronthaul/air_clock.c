#include "fronthaul/air_clock.h"

#include "base/clock.h"

static int64_t read_ns(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * BB_SECOND + time.tv_nsec;
}

int64_t bb_gps_offset_ns(void)
{
    /* GPS time began on 6 January 1980, when TAI was 19 s ahead of UTC. */
    const int64_t start_ns = (INT64_C(315964800) + 19) * BB_SECOND, leap_ns = 37 * BB_SECOND;
    int64_t offset_ns = 0;
    /* Again if the thread lost its core in between. */
    for (int64_t attempt = 0, least_ns = BB_NEVER; attempt < 3 && least_ns > BB_US; attempt++) {
        int64_t before_ns = bb_now_ns(), tai_ns = read_ns(CLOCK_TAI), span_ns = bb_now_ns() - before_ns;
        if (tai_ns - read_ns(CLOCK_REALTIME) < BB_SECOND)
            tai_ns += leap_ns;
        offset_ns = span_ns < least_ns ? tai_ns - start_ns - before_ns - span_ns / 2 : offset_ns;
        least_ns = bb_min64(least_ns, span_ns);
    }
    return offset_ns;
}

struct bb_air_clock bb_air_clock_of_gps(const struct bb_wire *wire, int64_t slot_ns, int64_t gps_offset_ns,
                                        int64_t now_ns)
{
    /* Alpha counts periods of 1.2288 GHz, and beta frames. */
    int64_t zero_ns = wire->gps_alpha * INT64_C(10000) / 12288 + 10 * BB_MS * wire->gps_beta - gps_offset_ns;
    int64_t number = bb_max64(now_ns - zero_ns, 0) / slot_ns;
    return (struct bb_air_clock){true, 0, number, zero_ns + number * slot_ns, slot_ns};
}
