/* A slot as one device's kernels see it: every pointer is into that device's memory. It is passed to a GPU by value. */
#ifndef BB_KERNELS_WORK_H
#define BB_KERNELS_WORK_H

#include "kernels/common/tables.h"
#include "nr/buffers.h"
#include "nr/range.h"

struct bb_work {
    struct bb_cell cell;
    const struct bb_tables *tables;
    /* The buffers of nr/buffers.h. */
    const struct bb_plan *plan;
    char *samples;
    struct bb_complex *grid;
    struct bb_measure *measures;
    struct bb_complex *beams;
    struct bb_complex *streams; /* the beams' grid, or else `grid` */
    struct bb_complex *channel;
    struct bb_complex *weights;
    int8_t *llrs;
    float *sinr;
    struct bb_verdict *verdicts;
    uint8_t *bytes;
    struct bb_complex *dump_channel, *dump_points; /* NULL unless a dump was asked for */
    const struct bb_complex *sounding;
    struct bb_complex *sounded;
    struct bb_track *tracks;
    uint8_t *labels;
    uint32_t *clips;
    struct bb_soft_page *soft;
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
        .measures = (struct bb_measure *)buffers[BB_BUFFER_MEASURES],
        .beams = (struct bb_complex *)buffers[BB_BUFFER_BEAMS],
        .streams = (struct bb_complex *)buffers[bb_cell_beams(cell) ? BB_BUFFER_BEAM_GRID : BB_BUFFER_GRID],
        .channel = (struct bb_complex *)buffers[BB_BUFFER_CHANNEL],
        .weights = (struct bb_complex *)buffers[BB_BUFFER_WEIGHTS],
        .llrs = (int8_t *)buffers[BB_BUFFER_LLRS],
        .sinr = (float *)buffers[BB_BUFFER_SINR],
        .verdicts = (struct bb_verdict *)buffers[BB_BUFFER_VERDICTS],
        .bytes = (uint8_t *)buffers[BB_BUFFER_BYTES],
        .dump_channel = (struct bb_complex *)buffers[BB_BUFFER_DUMP_CHANNEL],
        .dump_points = (struct bb_complex *)buffers[BB_BUFFER_DUMP_POINTS],
        .sounding = (const struct bb_complex *)buffers[BB_BUFFER_SOUNDING],
        .sounded = (struct bb_complex *)buffers[BB_BUFFER_SOUNDED],
        .tracks = (struct bb_track *)buffers[BB_BUFFER_TRACKS],
        .labels = (uint8_t *)buffers[BB_BUFFER_LABELS],
        .clips = (uint32_t *)buffers[BB_BUFFER_CLIPS],
.soft = (struct bb_soft_page *)buffers[BB_BUFFER_SOFT],
    };
    return work;
}

/* NULL if no user is on the PRB. */
BB_INLINE const struct bb_region *bb_work_region(const struct bb_work *work, int prb)
{
    int index = work->plan->region_of_prb[prb];
    return index == BB_NO_REGION ? NULL : &work->plan->regions[index];
}

/* Where a user's first layer is among those of a region that it is in. Its others follow. */
BB_INLINE int bb_region_first_layer(const struct bb_region *region, int user)
{
    int layer = 0;
    while (region->user[layer] != user)
        layer++;
    return layer;
}

/* Of one of a user's code blocks; NULL if nothing is kept of them. */
BB_INLINE struct bb_soft_page *bb_work_page(const struct bb_work *work, const struct bb_user *user, int block)
{
    return user->soft.transmissions ? work->soft + user->soft.first_page + block : NULL;
}

/* False for silence, or for what is not a number. */
BB_INLINE bool bb_is_audible(float power)
{
    return power > 1e-24f && power < 1e30f;
}

/* How many terms in time a region's channel has. With one, a single set of weights serves the whole slot. */
BB_INLINE int bb_region_terms(const struct bb_work *work, const struct bb_region *region)
{
    int terms = 1;
    for (int layer = 0; layer < region->layers; layer++)
        terms = bb_max(terms, work->measures[region->user[layer]].terms);
    return terms;
}

#endif
