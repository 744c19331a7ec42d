/* What the engine counts of a cell's control channels. Its thread writes; any thread reads. */
#ifndef BB_ENGINE_CONTROL_STATS_H
#define BB_ENGINE_CONTROL_STATS_H

#include "base/counter.h"
#include "phy/results.h"

/* Each is a family of the metrics, and an object of `bbpoolctl stats`. */
enum bb_control_family {
    BB_COUNT_PUCCH,
    BB_COUNT_PUSCH_UCI,
    BB_COUNT_PRACH,
    BB_COUNT_SSB,
    BB_COUNT_PDCCH,
    BB_COUNT_CSI_RS,
    BB_CONTROL_FAMILIES,
};

enum bb_control_result { BB_CONTROL_GOOD, BB_CONTROL_BAD, BB_CONTROL_GIVEN_UP, BB_CONTROL_RESULTS };

struct bb_control_names {
    enum bb_direction direction; /* of the cell whose statistics have it */
    const char *name, *help;
    const char *results[BB_CONTROL_RESULTS]; /* NULL for one that cannot be */
};

extern const struct bb_control_names bb_control_names[BB_CONTROL_FAMILIES];

struct bb_control_stats {
    struct bb_counter counts[BB_CONTROL_FAMILIES][BB_CONTROL_RESULTS];
    struct bb_counter preambles;
};

/* A slot that has been delivered, whose request had so many PDUs of each channel. */
void bb_control_stats_count(struct bb_control_stats *stats, const struct bb_results *results,
                            const int pdus[BB_CHANNELS]);

#endif
