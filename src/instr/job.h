/* A slot's work before it is cut: each stage as one instruction. The pipeline's owner makes it. Plain data and pure
 * functions. */
#ifndef BB_INSTR_JOB_H
#define BB_INSTR_JOB_H

#include "base/tuning.h"
#include "instr/instr.h"

struct bb_lease;

enum { BB_MAX_FLOWS = 4 };

struct bb_job {
    const struct bb_pipeline *pipeline;
    const struct bb_cell *cell;
    const struct bb_plan *plan;
    unsigned channels; /* for the pipeline's `build`, as is `dump` */
    bool dump;

    int flow;          /* slots of one flow are alike */
    float slots_apart; /* the mean distance between its cell's slots of this direction */
    bool downlink;     /* its input is all there from the start, and its result goes to the radio */
    bool spreadable;   /* over several devices */
    bool auxiliary;    /* it only serves another cell, so its deadline does not decide whose slots are urgent */
    bool background;   /* its results have time, and give way to those of a downlink */

    struct bb_tiles tiles;                /* of the samples */
    struct bb_tiles granted;              /* that are shared out among devices in the other parts of the work */
    int prb_step;                         /* cuts fall on its multiples */
    bb_stage_set stages;                  /* that it has */
    bb_stage_set gpu_stages;              /* that it has instead, whole on a GPU, where some may be fused */
    bb_stage_set cpu_stages;              /* and on a CPU */
    bb_stage_set batchable;               /* that one launch on a GPU can do for several slots */
    bb_stage_id transform;                /* between the samples and the grid */
    bb_stage_id fused_transform;          /* that or, in a downlink, the fused stage that ends with it */
    struct bb_instr whole[BB_MAX_STAGES]; /* of all three sets */
    float size;                           /* all its work, for comparing slots */

    struct bb_lease *lease; /* on what is resident. Without one, which only the owner gives, nothing is */
    unsigned holders;       /* the places that have some of the pipeline's `held` buffers for it, a bit each */
};

static inline bb_stage_set bb_job_stages_on(const struct bb_job *job, bool gpu)
{
    return gpu ? job->gpu_stages : job->cpu_stages;
}

static inline bool bb_job_fuses_on(const struct bb_job *job, bool gpu)
{
    return bb_job_stages_on(job, gpu) != job->stages;
}

/* Gives it some kernels, each whole on these tiles, whose symbols follow each other. */
void bb_job_cost_kernels(struct bb_job *job, bb_stage_set stages, struct bb_tiles tiles);

/* One of its kernels over some tiles, whose symbols follow each other. */
struct bb_instr bb_job_kernel(const struct bb_job *job, bb_stage_id id, struct bb_tiles tiles);

struct bb_instr bb_job_move(const struct bb_job *job, bb_stage_id stage, enum bb_route route, struct bb_piece piece);

size_t bb_job_piece_bytes(const struct bb_job *job, struct bb_piece piece);

#endif
