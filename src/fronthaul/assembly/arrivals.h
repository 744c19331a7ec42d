/* How long after their symbols' starts on the air packets arrive; negative if before. One thread adds, and any reads.
 */
#ifndef BB_FRONTHAUL_ASSEMBLY_ARRIVALS_H
#define BB_FRONTHAUL_ASSEMBLY_ARRIVALS_H

#include <math.h>
#include <stdbool.h>

#include "base/histogram.h"

/* All zeros is empty. */
struct bb_arrivals {
    struct bb_counter early, on_time, late;  /* against the window */
    struct bb_counter leap_early, leap_late; /* by the leap seconds, as if UTC were mistaken for TAI, or TAI for UTC */
    struct bb_counter count[2];
    struct bb_histogram sizes[2]; /* of the offsets from 0 on, and of those below */
};

static inline void bb_arrivals_add_many(struct bb_arrivals *arrivals, int64_t offset_ns, int64_t min_ns, int64_t max_ns,
                                        uint64_t count)
{
    bb_counter_add(offset_ns < min_ns   ? &arrivals->early
                   : offset_ns > max_ns ? &arrivals->late
                                        : &arrivals->on_time,
                   count);
    bb_counter_add(&arrivals->count[offset_ns < 0], count);
    bb_histogram_add_many(&arrivals->sizes[offset_ns < 0], offset_ns < 0 ? -offset_ns : offset_ns, count);
}

static inline void bb_arrivals_add(struct bb_arrivals *arrivals, int64_t offset_ns, int64_t min_ns, int64_t max_ns)
{
    bb_arrivals_add_many(arrivals, offset_ns, min_ns, max_ns, 1);
}

/* For a packet that is far outside the window. Its offset is known only within the time in which frameId wraps. */
static inline void bb_arrivals_add_leap(struct bb_arrivals *arrivals, int64_t offset_ns, int64_t leap_ns,
                                        int64_t wrap_ns)
{
    enum { HALF_FRAMES = 2 * 256 };
    double wrap = (double)wrap_ns;
    if (fabs(remainder((double)(offset_ns - leap_ns), wrap)) < wrap / HALF_FRAMES)
        bb_counter_add(&arrivals->leap_late, 1);
    else if (fabs(remainder((double)(offset_ns + leap_ns), wrap)) < wrap / HALF_FRAMES)
        bb_counter_add(&arrivals->leap_early, 1);
}

static inline uint64_t bb_arrivals_total(const struct bb_arrivals *arrivals)
{
    return bb_counter_get(&arrivals->count[0]) + bb_counter_get(&arrivals->count[1]);
}

/* The offset that this fraction of them lie below. Its size may be 3 % too large. 0 if there are none. */
static inline int64_t bb_arrivals_quantile(const struct bb_arrivals *arrivals, double fraction)
{
    double after = (double)bb_counter_get(&arrivals->count[0]), before = (double)bb_counter_get(&arrivals->count[1]);
    double rank = fraction * (before + after);
    if (before > 0 && rank <= before)
        return -bb_histogram_quantile(&arrivals->sizes[1], 1 - rank / before);
    return after > 0 ? bb_histogram_quantile(&arrivals->sizes[0], (rank - before) / after) : 0;
}

#endif
