/* Histograms. One thread adds; any thread reads. All zeros is empty. */
#ifndef BB_BASE_HISTOGRAM_H
#define BB_BASE_HISTOGRAM_H

#include "base/counter.h"

enum { BB_HISTOGRAM_STEP_BITS = 5, BB_HISTOGRAM_BUCKETS = (64 - BB_HISTOGRAM_STEP_BITS) << BB_HISTOGRAM_STEP_BITS };

/* Of durations, good to 1 part in 32. */
struct bb_histogram {
    struct bb_counter buckets[BB_HISTOGRAM_BUCKETS];
    struct bb_counter largest;
};

/* A negative value counts as 0. */
void bb_histogram_add(struct bb_histogram *histogram, int64_t value);
void bb_histogram_add_many(struct bb_histogram *histogram, int64_t value, uint64_t count);

/* A value that at least `fraction` of those added do not exceed; 0 if there are none. */
int64_t bb_histogram_quantile(const struct bb_histogram *histogram, double fraction);

enum { BB_MAX_BOUNDS = 16 };

struct bb_bounds {
    double unit; /* of a value, in what is shown */
    int count;
    int64_t values[BB_MAX_BOUNDS]; /* rising */
};

/* Exact counts between a few round bounds, as monitoring wants them. Count i is of the values above bound i - 1 and up
 * to bound i. */
struct bb_buckets {
    struct bb_counter counts[BB_MAX_BOUNDS + 1];
    struct bb_counter sum; /* in two's complement */
};

void bb_buckets_add(struct bb_buckets *buckets, const struct bb_bounds *bounds, int64_t value);

#endif
