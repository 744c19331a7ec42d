#include "base/histogram.h"

#include "base/util.h"

enum { STEPS = 1 << BB_HISTOGRAM_STEP_BITS };

static int bucket_of(uint64_t value)
{
    if (value < STEPS)
        return (int)value;
    int shift = 63 - __builtin_clzll(value) - BB_HISTOGRAM_STEP_BITS;
    return shift * STEPS + (int)(value >> shift);
}

static int64_t top_of(int bucket)
{
    int shift = bb_max(bucket / STEPS - 1, 0);
    return (int64_t)((((uint64_t)bucket - (uint64_t)shift * STEPS + 1) << shift) - 1);
}

void bb_histogram_add(struct bb_histogram *histogram, int64_t value)
{
    bb_histogram_add_many(histogram, value, 1);
}

void bb_histogram_add_many(struct bb_histogram *histogram, int64_t value, uint64_t count)
{
    uint64_t size = (uint64_t)bb_max64(value, 0);
    bb_counter_add(&histogram->buckets[bucket_of(size)], count);
    if (size > bb_counter_get(&histogram->largest))
        bb_counter_set(&histogram->largest, size);
}

int64_t bb_histogram_quantile(const struct bb_histogram *histogram, double fraction)
{
    uint64_t total = 0, seen = 0;
    for (int i = 0; i < BB_HISTOGRAM_BUCKETS; i++)
        total += bb_counter_get(&histogram->buckets[i]);
    for (int i = 0; i < BB_HISTOGRAM_BUCKETS; i++) {
        seen += bb_counter_get(&histogram->buckets[i]);
        if (seen > 0 && (double)seen >= fraction * (double)total)
            return bb_min64(top_of(i), (int64_t)bb_counter_get(&histogram->largest));
    }
    return 0;
}

void bb_buckets_add(struct bb_buckets *buckets, const struct bb_bounds *bounds, int64_t value)
{
    int i = 0;
    while (i < bounds->count && value > bounds->values[i])
        i++;
    bb_counter_add(&buckets->counts[i], 1);
    bb_counter_add(&buckets->sum, (uint64_t)value);
}
