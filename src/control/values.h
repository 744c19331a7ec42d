/* Counts and measurements, as the daemon's answers have them. */
#ifndef BB_CONTROL_VALUES_H
#define BB_CONTROL_VALUES_H

#include <jansson.h>
#include <math.h>

#include "base/counter.h"

static inline json_int_t bb_json_count(const struct bb_counter *counter)
{
    return (json_int_t)bb_counter_get(counter);
}

static inline json_t *bb_json_counts(const char *const *names, const struct bb_counter *counters, int count)
{
    json_t *counts = json_object();
    for (int i = 0; i < count; i++)
        json_object_set_new(counts, names[i], json_integer(bb_json_count(&counters[i])));
    return counts;
}

/* To a multiple of 1 / `steps`; null if it is not finite. */
static inline json_t *bb_json_rounded(double value, double steps)
{
    return isfinite(value) ? json_real(round(value * steps) / steps) : json_null();
}

#endif
