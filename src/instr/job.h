/* A slot's work before it is cut: each stage as one instruction. Plain data and pure functions. */
#ifndef BB_INSTR_JOB_H
#define BB_INSTR_JOB_H

#include "base/tuning.h"
#include "instr/instr.h"

/* Slots of one flow are alike. An uplink slot with grants may sound too; those of BB_FLOW_SOUNDING only sound. */
enum bb_flow { BB_FLOW_UPLINK, BB_FLOW_SOUNDING, BB_FLOW_DOWNLINK, BB_FLOWS };

const char *bb_flow_name(enum bb_flow flow);

static inline enum bb_direction bb_flow_direction(enum bb_flow flow)
{
    return flow == BB_FLOW_DOWNLINK ? BB_DOWNLINK : BB_UPLINK;
}

struct bb_job {
    const struct bb_cell *cell;
    const struct bb_plan *plan;
    enum bb_flow flow;
    bool dump;
    struct bb_tiles tiles, granted;         /* with the SRS, and without */
    unsigned types;                         /* that it has, a bit each */
    unsigned fused_types;                   /* that it has instead, whole on a GPU; they may be the same */
    struct bb_instr stages[BB_INSTR_TYPES]; /* of both */
    float size;                             /* all its work, for comparing slots */

    /* The PRBs for which each device still has the soundings that the slot needs. None, until the owner says so. */
    struct bb_span kept[BB_MAX_DEVICES];

    bool keeps_soft_bits;
    unsigned holders; /* the places that have soft bits of earlier transmissions, a bit each */
};

/* The plan has at least one user or SRS port. It and the cell must outlive the job. */
void bb_job_make(struct bb_job *job, const struct bb_cell *cell, const struct bb_plan *plan, bool dump);

/* Again, after the users' `soft` has changed. */
void bb_job_find_soft_bits(struct bb_job *job);

/* The types that any job of a cell can have, a bit each. */
unsigned bb_job_types_of(const struct bb_cell *cell);

/* Those that it can have as well on a GPU. */
unsigned bb_job_fused_types_of(const struct bb_cell *cell);

/* Whole on one device. */
static inline unsigned bb_job_types_on(const struct bb_job *job, bool gpu)
{
    return gpu ? job->fused_types : job->types;
}

/* The stage between the samples and the grid. */
static inline enum bb_instr_type bb_job_front(const struct bb_job *job)
{
    if (job->cell->direction == BB_DOWNLINK)
        return job->cell->split == BB_SPLIT_8 ? BB_INSTR_IFFT : BB_INSTR_PACK;
    return job->cell->split == BB_SPLIT_8 ? BB_INSTR_FFT : BB_INSTR_UNPACK;
}

/* A kernel over some tiles, whose symbols follow each other. */
struct bb_instr bb_job_kernel(const struct bb_job *job, enum bb_instr_type type, struct bb_tiles tiles);

#endif
