#include "model/tally.h"

#include <stdlib.h>

#include "base/clock.h"

bool bb_tally_add(struct bb_tally *tally, const struct bb_group *group, int64_t now_ns)
{
    if (tally->slots == tally->room) {
        float *more = realloc(tally->each_us, (size_t)(2 * tally->room + 1024) * sizeof *more);
        if (!more)
            return false;
        tally->each_us = more;
        tally->room = 2 * tally->room + 1024;
    }
    /* The engine delivers no slot before its last symbol has come. */
    int64_t end_ns = group->given_up ? group->deadline_ns : bb_max64(now_ns, group->air_end_ns);
    tally->each_us[tally->slots++] = (float)(end_ns - group->air_end_ns) / BB_US;
    tally->late += end_ns > group->deadline_ns;
    tally->given_up += group->given_up;
    return true;
}

void bb_tally_close(struct bb_tally *tally)
{
    static const double fractions[BB_QUANTILES] = {0.5, 0.9, 0.99, 0.999, 1};
    if (!tally->each_us)
        return;
    qsort(tally->each_us, (size_t)tally->slots, sizeof *tally->each_us, bb_compare_floats);
    for (int i = 0; i < BB_QUANTILES; i++)
        tally->latency_us[i] = tally->each_us[(int64_t)ceil(fractions[i] * (double)tally->slots - 1e-6) - 1];
    free(tally->each_us);
    tally->each_us = NULL;
    tally->room = 0;
}
