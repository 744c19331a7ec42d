#include "instr/job.h"

#include "instr/operand.h"

static struct bb_range range_of(const struct bb_job *job, const struct bb_stage *stage, struct bb_tiles tiles)
{
    struct bb_span span = stage->axis == BB_AXIS_ANTENNAS ? tiles.antennas
                          : stage->axis == BB_AXIS_PRBS   ? tiles.prbs
                          : stage->axis == BB_AXIS_BLOCKS ? tiles.blocks
                          : stage->axis == BB_AXIS_LIST   ? bb_span_of(0, stage->list_length(job->plan))
                                                          : bb_span_of(0, 1);
    struct bb_span symbols = bb_span_of_symbols(tiles.symbols);
    return (struct bb_range){span.first, span.end - span.first, symbols.first, symbols.end - symbols.first};
}

void bb_job_cost_kernels(struct bb_job *job, bb_stage_set stages, struct bb_tiles tiles)
{
    BB_EACH_BIT (id, stages) {
        const struct bb_stage *stage = &job->pipeline->stages[id];
        job->whole[id] = bb_instr_kernel(stage, job->cell, job->plan, range_of(job, stage, tiles));
    }
}

struct bb_instr bb_job_kernel(const struct bb_job *job, bb_stage_id id, struct bb_tiles tiles)
{
    const struct bb_stage *stage = &job->pipeline->stages[id];
    struct bb_range range = range_of(job, stage, tiles);
    /* PRBs and code blocks differ in their work; antennas and symbols do not. */
    if (!((job->stages | job->gpu_stages | job->cpu_stages) & BB_BIT(id)) ||
        (range.count != job->whole[id].range.count && stage->axis != BB_AXIS_ANTENNAS))
        return bb_instr_kernel(stage, job->cell, job->plan, range);
    struct bb_instr instr = job->whole[id];
    int all_tiles = instr.tiles;
    instr.range = range;
    instr.tiles = range.count * (stage->by_symbol ? range.symbols : 1);
    float share = (float)instr.tiles / (float)all_tiles;
    instr.work *= share;
    instr.bytes *= share;
    return instr;
}

struct bb_instr bb_job_move(const struct bb_job *job, bb_stage_id stage, enum bb_route route, struct bb_piece piece)
{
    return bb_instr_move(job->pipeline, job->cell, job->plan, stage, route, piece);
}

size_t bb_job_piece_bytes(const struct bb_job *job, struct bb_piece piece)
{
    struct bb_visit count = {.cell = job->cell, .plan = job->plan};
    bb_visit_piece(job->pipeline, &count, piece);
    return count.bytes;
}
