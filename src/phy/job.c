/* A slot's job, from the work of each of its channels. */
#include "phy/beams/beams.h"
#include "phy/channels.h"
#include "phy/ofdm/ofdm.h"
#include "phy/pipeline.h"
#include "phy/pusch/harq.h"
#include "phy/sic/sic.h"

const char *bb_flow_name(enum bb_flow flow)
{
    static const char *const names[BB_FLOWS] = {"uplink", "sounding", "downlink", "weights"};
    return names[flow];
}

static struct bb_channel_work work_of(enum bb_channel_id id, const struct bb_cell *cell, const struct bb_plan *plan)
{
    struct bb_channel_work work = {0};
    if (cell->role == BB_ROLE_WEIGHTS && id == BB_PUSCH)
        bb_beams_add_work(&work, cell, plan);
    else if (bb_channels[id]->direction == cell->direction && (cell->role == BB_ROLE_DATA || id == BB_SRS))
        work = bb_channels[id]->work(cell, plan);
    return work;
}

bb_stage_set bb_cell_kernels(const struct bb_cell *cell)
{
    bb_stage_set stages = BB_BIT(bb_ofdm_transform(cell)) | (cell->direction == BB_DOWNLINK ? BB_RUNS(CLEAR_GRID) : 0);
    for (int id = 0; id < BB_CHANNELS; id++) {
        struct bb_channel_work work = work_of(id, cell, NULL);
        stages |= work.stages | (work.fuses_only_on_cpu ? 0 : work.fused_stages);
    }
    return stages | bb_sic_kernels(cell);
}

bb_buffer_set bb_cached_buffers(const struct bb_cell *cell)
{
    const struct bb_stage *cached = &bb_pipeline()->stages[bb_pipeline()->cached];
    return bb_cell_kernels(cell) & BB_BIT(cached->id) ? cached->writes : 0;
}

static float slots_apart(const struct bb_cell *cell)
{
    int slots = 0, own = 0;
    for (; cell->tdd_pattern[slots]; slots++)
        own += cell->tdd_pattern[slots] == (cell->direction == BB_UPLINK ? 'U' : 'D');
    return (float)slots / (float)bb_max(own, 1);
}

/* Gives the job its channels and their kernels. The sum has `fused_stages` only if each of them has. */
static struct bb_channel_work add_channels(struct bb_job *job)
{
    struct bb_channel_work sum = {0};
    bool fuses = true;
    job->channels = 0;
    job->background = true;
    for (int id = 0; id < BB_CHANNELS; id++) {
        struct bb_channel_work work = work_of(id, job->cell, job->plan);
        if (!work.stages)
            continue;
        job->channels |= 1u << id;
        job->background &= bb_channels[id]->background;
        bb_job_cost_kernels(job, work.stages | work.fused_stages, work.tiles);
        fuses &= work.fused_stages != 0;
        sum = (struct bb_channel_work){sum.stages | work.stages,
                                       sum.fused_stages | work.fused_stages,
                                       bb_tiles_around(sum.tiles, work.tiles),
                                       sum.loads | work.loads,
                                       sum.copies | work.copies,
                                       sum.stores | work.stores,
                                       sum.fuses_only_on_cpu || work.fuses_only_on_cpu};
    }
    sum.fused_stages = fuses ? sum.fused_stages : 0;
    return sum;
}

static bb_stage_set add_move(struct bb_job *job, bb_stage_id stage, enum bb_route route, bb_buffer_set buffers)
{
    struct bb_piece piece = {buffers, job->tiles};
    if (stage == BB_STAGE_COPY)
        piece.tiles.blocks = bb_span_of(0, job->cell->srs_ports);
    job->whole[stage] = bb_job_move(job, stage, route, piece);
    return buffers ? BB_BIT(stage) : 0;
}

static bb_stage_set add_clearing(struct bb_job *job, bool fused)
{
    struct bb_tiles tiles = bb_ofdm_tiles_to_clear(job->cell, job->plan, fused);
    bb_stage_set stages = job->flow == BB_FLOW_DOWNLINK && !bb_tiles_empty(tiles) ? BB_RUNS(CLEAR_GRID) : 0;
    bb_job_cost_kernels(job, stages, tiles);
    return stages;
}

/* PRACH works on the samples, so an uplink slot with nothing else needs no grid. Weights need neither. */
static bb_stage_set transform_for(const struct bb_job *job, bb_stage_set stages)
{
    return job->cell->direction == BB_DOWNLINK ||
                   stages & ~(BB_RUNS(PRACH_DEMODULATE) | BB_RUNS(PRACH_DETECT) | BB_RUNS(RZF_WEIGHTS))
               ? BB_BIT(job->transform)
               : 0;
}

static void add_stages(struct bb_job *job, const struct bb_channel_work *sum)
{
    bb_stage_set moves = add_move(job, BB_STAGE_LOAD_PLAN, BB_ROUTE_IN, BB_ON(PLAN)) |
                         add_move(job, BB_STAGE_LOAD, BB_ROUTE_IN, sum->loads | (job->downlink ? 0 : BB_ON(SAMPLES))) |
                         add_move(job, BB_STAGE_COPY, BB_ROUTE_IN, sum->copies) |
                         add_move(job, BB_STAGE_STORE, BB_ROUTE_OUT,
                                  sum->stores | (job->flow == BB_FLOW_DOWNLINK ? BB_SENT_BUFFERS : 0));
    job->transform = job->fused_transform = bb_ofdm_transform(job->cell);
    bb_job_cost_kernels(job, BB_BIT(job->transform), job->tiles);
    BB_EACH_BIT (stage, sum->fused_stages)
        job->fused_transform = bb_stage(stage)->writes & BB_ON(SAMPLES) ? stage : job->fused_transform;
    bool fuses = job->downlink ? job->fused_transform != job->transform : sum->fused_stages != 0;
    job->stages = moves | transform_for(job, sum->stages) | sum->stages | add_clearing(job, false);
    bb_stage_set fused = fuses ? moves | sum->fused_stages | add_clearing(job, true) : job->stages;
    job->gpu_stages = sum->fuses_only_on_cpu ? job->stages : fused;
    job->cpu_stages = job->downlink ? fused : job->stages;
    job->size = 0;
    BB_EACH_BIT (stage, job->stages)
        job->size += job->whole[stage].work;
    /* A copy between devices may be lost, and must then cost no other slot. */
    job->batchable = job->gpu_stages & ~BB_RUNS(COPY);
}

bool bb_job_make(struct bb_job *job, const struct bb_cell *cell, const struct bb_plan *plan, bool dump)
{
    job->pipeline = bb_pipeline();
    job->cell = cell;
    job->plan = plan;
    job->dump = dump;
    job->lease = NULL;
    struct bb_channel_work sum = add_channels(job);
    if (!job->channels)
        return false;
    job->flow = cell->direction == BB_DOWNLINK  ? BB_FLOW_DOWNLINK
                : cell->role == BB_ROLE_WEIGHTS ? BB_FLOW_WEIGHTS
                : job->background               ? BB_FLOW_SOUNDING
                                                : BB_FLOW_UPLINK;
    job->downlink = bb_flow_is_ahead(job->flow);
    job->auxiliary = cell->role != BB_ROLE_DATA;
    job->slots_apart = slots_apart(cell);
    /* A slot without grants is small, and unlike those that the scheduler has learnt to spread. */
    job->spreadable = plan->user_count > 0 && !dump && !(cell->array && job->downlink);
    job->granted = bb_tiles_of_grants(cell, plan);
    job->tiles = job->downlink ? job->granted : sum.tiles;
    /* No cut divides PRBs that share their beams. */
    job->prb_step = bb_cell_weight_rows(cell) ? BB_MAX_BEAM_PRBS : 1;
    job->holders = bb_soft_holders(plan);
    add_stages(job, &sum);
    return true;
}
