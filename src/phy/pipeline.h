/* The physical layer as the rest of bbpool sees it: all channels' stages and buffers in one table, and a slot's job.
 * Pure functions; any thread. */
#ifndef BB_PHY_PIPELINE_H
#define BB_PHY_PIPELINE_H

#include "instr/job.h"
#include "instr/operand.h"
#include "phy/stages.h"
#include "slot/buffers.h"

const struct bb_pipeline *bb_pipeline(void);

static inline const struct bb_stage *bb_stage(bb_stage_id id)
{
    return &bb_pipeline()->stages[id];
}

/* An uplink slot with grants may sound too; those of BB_FLOW_SOUNDING only sound. The last is of BB_ROLE_WEIGHTS. */
enum bb_flow { BB_FLOW_UPLINK, BB_FLOW_SOUNDING, BB_FLOW_DOWNLINK, BB_FLOW_WEIGHTS, BB_FLOWS };

enum { BB_CATEGORY_A_FLOWS = BB_FLOW_WEIGHTS };

/* Whether its work comes before the slot is on the air. */
static inline bool bb_flow_is_ahead(enum bb_flow flow)
{
    return flow == BB_FLOW_DOWNLINK || flow == BB_FLOW_WEIGHTS;
}

const char *bb_flow_name(enum bb_flow flow);

static inline enum bb_direction bb_flow_direction(enum bb_flow flow)
{
    return flow == BB_FLOW_DOWNLINK ? BB_DOWNLINK : BB_UPLINK;
}

/* The cell and the plan must outlive the job. False if the plan has no work. */
bool bb_job_make(struct bb_job *job, const struct bb_cell *cell, const struct bb_plan *plan, bool dump);

/* The kernels that any job of a cell can have, on a CPU or a GPU. */
bb_stage_set bb_cell_kernels(const struct bb_cell *cell);

/* What `load` brings. */
enum bb_buffer bb_input_buffer(const struct bb_cell *cell);

/* As bb_visit_piece. */
bool bb_piece_visit(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_piece piece,
                    enum bb_layout layout, bb_operand_visitor *visitor, void *context);

/* 0 for a buffer that the cell does not use. */
size_t bb_buffer_bytes(const struct bb_cell *cell, enum bb_buffer buffer, bool dump);

/* Lays the buffers in `wanted` out in one allocation, and returns its size. With `memory` NULL it only measures.
 * Buffers that are not wanted or not used get NULL, and so do the lasting ones. */
size_t bb_buffers_place(const struct bb_cell *cell, bool dump, bb_buffer_set wanted, void *memory,
                        void *buffers[BB_BUFFERS]);

/* Those that all of a cell's slots share, in both directions. */
bb_buffer_set bb_lasting_buffers(void);

/* As bb_buffers_place for those, but it leaves the others' pointers alone. */
size_t bb_lasting_place(const struct bb_cell *cell, bb_buffer_set wanted, void *memory, void *buffers[BB_BUFFERS]);

/* Those that a slot of the cell may take from another set than its own; see instr/resident.h. */
bb_buffer_set bb_cached_buffers(const struct bb_cell *cell);

/* The buffers that each slot has on the host too, if its cell uses them. */
bb_buffer_set bb_host_buffers(bool dump);

/* Besides those, the buffers whose pieces may pass through the host under a policy; and those of them that do for a
 * cell. */
bb_buffer_set bb_staged_buffers(const struct bb_tuning *tuning);
bb_buffer_set bb_staged_buffers_of(const struct bb_cell *cell, bb_buffer_set staged);

#endif
