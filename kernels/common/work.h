/* A slot as one device's kernels see it: every pointer is into that device's memory. It is passed to a GPU by value. */
#ifndef BB_KERNELS_COMMON_WORK_H
#define BB_KERNELS_COMMON_WORK_H

#include "instr/tiles.h"
#include "kernels/common/tables.h"
#include "slot/buffers.h"

struct bb_work {
    struct bb_cell cell;
    const struct bb_tables *tables;
    /* The buffers of slot/buffers.h. A channel's own structs are complete only with its buffers.h. */
    const struct bb_plan *plan;
    char *samples;
    struct bb_complex *grid;
    struct bb_antenna_weights *antenna_weights;
    struct bb_dmrs_stats *dmrs_stats;
    struct bb_complex *beams;
    struct bb_complex *streams; /* the beams' grid, or else `grid` */
    struct bb_complex *channel;
    char *interference;
    struct bb_complex *weights, *points;
    int8_t *llrs;
    struct bb_prb_sinr *sinr;
    struct bb_code_block_status *statuses;
    uint8_t *bytes;
    struct bb_complex *dump_channel, *dump_points; /* NULL unless a dump was asked for */
    const struct bb_complex *srs_channel;
    struct bb_complex *new_srs_channel;
    struct bb_track *tracks;
    uint8_t *qam_indices;
    uint32_t *clips;
    struct bb_soft_page *soft;
    struct bb_decoded_uci *uci;
    struct bb_code_block_status *sic_statuses;
    uint8_t *sic_bytes;
    int8_t *kept_llrs; /* NULL without SIC or HARQ */
    void *pucch_results, *prach_bins, *prach_earlier, *preambles;
    uint8_t *bundles;
};

static inline struct bb_work bb_work_make(const struct bb_cell *cell, const struct bb_tables *tables,
                                          void *const buffers[BB_BUFFERS])
{
    struct bb_work work = {
        .cell = *cell,
        .tables = tables,
        .plan = (const struct bb_plan *)buffers[BB_BUFFER_PLAN],
        .samples = (char *)buffers[BB_BUFFER_SAMPLES],
        .grid = (struct bb_complex *)buffers[BB_BUFFER_GRID],
        .antenna_weights = (struct bb_antenna_weights *)buffers[BB_BUFFER_ANTENNA_WEIGHTS],
        .dmrs_stats = (struct bb_dmrs_stats *)buffers[BB_BUFFER_DMRS_STATS],
        .beams = (struct bb_complex *)buffers[BB_BUFFER_BEAMS],
        .streams = (struct bb_complex *)buffers[bb_cell_beams(cell) ? BB_BUFFER_BEAM_GRID : BB_BUFFER_GRID],
        .channel = (struct bb_complex *)buffers[BB_BUFFER_CHANNEL],
        .interference = (char *)buffers[BB_BUFFER_INTERFERENCE],
        .weights = (struct bb_complex *)buffers[BB_BUFFER_WEIGHTS],
        .points = (struct bb_complex *)buffers[BB_BUFFER_POINTS],
        .llrs = (int8_t *)buffers[BB_BUFFER_LLRS],
        .sinr = (struct bb_prb_sinr *)buffers[BB_BUFFER_SINR],
        .statuses = (struct bb_code_block_status *)buffers[BB_BUFFER_BLOCK_STATUS],
        .bytes = (uint8_t *)buffers[BB_BUFFER_BYTES],
        .dump_channel = (struct bb_complex *)buffers[BB_BUFFER_DUMP_CHANNEL],
        .dump_points = (struct bb_complex *)buffers[BB_BUFFER_DUMP_POINTS],
        .srs_channel = (const struct bb_complex *)buffers[BB_BUFFER_SRS_CHANNEL],
        .new_srs_channel = (struct bb_complex *)buffers[BB_BUFFER_NEW_SRS_CHANNEL],
        .tracks = (struct bb_track *)buffers[BB_BUFFER_TRACKS],
        .qam_indices = (uint8_t *)buffers[BB_BUFFER_QAM_INDICES],
        .clips = (uint32_t *)buffers[BB_BUFFER_CLIPS],
        .soft = (struct bb_soft_page *)buffers[BB_BUFFER_SOFT],
        .uci = (struct bb_decoded_uci *)buffers[BB_BUFFER_UCI],
        .sic_statuses = (struct bb_code_block_status *)buffers[BB_BUFFER_SIC_STATUS],
        .sic_bytes = (uint8_t *)buffers[BB_BUFFER_SIC_BYTES],
        .kept_llrs = (int8_t *)buffers[BB_BUFFER_KEPT_LLRS],
        .pucch_results = buffers[BB_BUFFER_PUCCH_RESULTS],
        .prach_bins = buffers[BB_BUFFER_PRACH_BINS],
        .prach_earlier = buffers[BB_BUFFER_PRACH_EARLIER],
        .preambles = buffers[BB_BUFFER_PREAMBLES],
        .bundles = (uint8_t *)buffers[BB_BUFFER_BUNDLES],
    };
    return work;
}

/* With split 7.2: for each symbol, what takes the carrier's phase term out of a PRB. NULL if the radio sees to that. */
BB_INLINE const struct bb_complex *bb_prb_phase_compensation(const struct bb_cell *cell, const struct bb_plan *plan)
{
    return bb_cell_compensates_phase(cell) ? plan->phase_compensation : NULL;
}

/* Whether the uplink's layers are received by `track` and `demap`, each from its own stream. */
BB_INLINE bool bb_work_is_tracked(const struct bb_work *work)
{
    return bb_plan_is_tracked(&work->cell, work->plan);
}

/* NULL if no user is on the PRB. */
BB_INLINE const struct bb_region *bb_work_region(const struct bb_work *work, int prb)
{
    int index = work->plan->region_of_prb[prb];
    return index == BB_NO_REGION ? NULL : &work->plan->regions[index];
}

BB_INLINE bool bb_region_has(const struct bb_region *region, int prb)
{
    return prb >= region->prb_start && prb < region->prb_start + region->prbs;
}

/* Where a user's first layer is among those of a region that it is in. Its others follow. */
BB_INLINE int bb_region_first_layer(const struct bb_region *region, int user)
{
    int layer = 0;
    while (region->user[layer] != user)
        layer++;
    return layer;
}

#define BB_LEAST_SIGNAL 1e-24f
#define BB_MOST_SIGNAL 1e30f

/* False for a power that is zero, infinite or not a number. */
BB_INLINE bool bb_has_signal(float power)
{
    return power > BB_LEAST_SIGNAL && power < BB_MOST_SIGNAL;
}

/* The beamforming or precoding weights that are kept at a PRB. */
BB_INLINE struct bb_complex *bb_beams_on(const struct bb_work *work, int prb)
{
    return work->beams + (size_t)prb * bb_cell_weight_rows(&work->cell) * bb_cell_array(&work->cell);
}

#endif
