/* What the engine counts, for each cell and device. Its thread writes; any thread reads. */
#ifndef BB_ENGINE_STATS_H
#define BB_ENGINE_STATS_H

#include "base/histogram.h"
#include "engine/control_stats.h"
#include "phy/pipeline.h"
#include "phy/results.h"
#include "phy/state.h"
#include "sched/group.h"

struct bb_user_freshness {
    uint16_t rnti, freshness;
};

/* Of a pass of SIC that was worth making: it has run, was not begun for want of time, or was dropped on the way. */
enum bb_sic_outcome { BB_SIC_DONE, BB_SIC_SKIPPED, BB_SIC_DROPPED, BB_SIC_OUTCOMES };

extern const char *const bb_sic_outcome_names[BB_SIC_OUTCOMES];

struct bb_cell_stats {
    struct bb_counter slots[BB_OUTCOMES];
    struct bb_counter losses[BB_LOSSES]; /* the slots that were given up */
    struct bb_counter reruns;            /* slots that were placed again after a device's fault */
    struct bb_counter blocks_ok, blocks_failed, blocks_given_up;
    struct bb_counter blocks_undetected; /* that failed, and whose user was not detected */
    struct bb_counter bits_ok;
    struct bb_counter sic_passes[BB_SIC_OUTCOMES], blocks_saved; /* the second are among those that are ok */
    struct bb_counter harq[BB_HARQ_EVENTS];
    /* In the downlink, a block is ok if it was ready in time, and has failed if it was late or had no weights. */
    struct bb_counter blocks_unsounded, blocks_stale; /* whose user had no sounding, or an old one */
    struct bb_counter ports_sounded, ports_lost;      /* SRS that were taken, and that were not */
    struct bb_counter clipped;                        /* values of I or Q at full scale, in the downlink */
    struct bb_histogram latency_ns;                   /* from a slot's end on the air to its blocks */
    struct bb_buckets latency, slack, sinr;
    _Atomic float power[BB_MAX_ANTENNAS]; /* of recent samples, with 1 for full scale; 0 until it is known */
    int next_antenna;
    _Atomic struct bb_user_freshness freshness[BB_MAX_USERS]; /* of each grant of the last slot that had so many */
    struct bb_control_stats control;
};

extern const struct bb_bounds bb_latency_bounds, bb_slack_bounds, bb_sinr_bounds;

struct bb_device_stats {
    struct bb_counter slots;                 /* that it had a part in, and that were not given up */
    struct bb_counter run_ns[BB_STAGES];     /* of instructions, however many units shared each */
    struct bb_counter busy_ns[BB_RESOURCES]; /* for its units, as if all of them had worked at once */
    struct bb_counter bytes[BB_ROUTES];
};

/* A slot that has been delivered. `common` is what all its blocks share. */
void bb_stats_count_slot(struct bb_cell_stats *stats, const struct bb_group *group, const struct bb_block *common);
void bb_stats_count_results(struct bb_cell_stats *stats, const struct bb_results *results);
void bb_stats_count_clips(struct bb_cell_stats *stats, const struct bb_cell *cell, const uint32_t *clips,
                          struct bb_span symbols);

/* Looks at a few 16-bit samples, or PRBs, of a few antennas, and at the next antennas the next time. */
void bb_stats_sample_power(struct bb_cell_stats *stats, const struct bb_cell *cell, const void *rows, int symbol);

#endif
