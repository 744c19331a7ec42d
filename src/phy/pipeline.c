#include "phy/pipeline.h"

#include "phy/beams/beams.h"
#include "phy/channels.h"
#include "phy/ofdm/ofdm.h"
#include "phy/sch/sch.h"
#include "phy/sic/sic.h"

enum { ALIGNMENT = 256 };

_Static_assert((int)BB_STAGES <= BB_MAX_STAGES && (int)BB_BUFFERS <= BB_MAX_BUFFERS && (int)BB_FLOWS <= BB_MAX_FLOWS,
               "the instruction unit has room for them");

/* Uplink channels follow the transforms, and downlink channels lead up to them. */
static void build(struct bb_builder *builder)
{
    const struct bb_job *job = builder->job;
    if (job->flow == BB_FLOW_WEIGHTS) {
        bb_beams_chain(builder);
        return;
    }
    BB_EACH_BIT (id, job->channels)
        if (bb_channels[id]->chain_early)
            bb_channels[id]->chain_early(builder);
    if (job->downlink)
        bb_ofdm_chain_clearing(builder);
    else
        bb_ofdm_chain_uplink(builder);
    BB_EACH_BIT (id, job->channels)
        bb_channels[id]->chain(builder);
    if (job->downlink)
        bb_ofdm_chain_downlink(builder);
}

static size_t plan_room(const struct bb_cell *cell)
{
    (void)cell;
    return sizeof(struct bb_plan);
}

static bool visit_plan(struct bb_visit *visit)
{
    return bb_offer_bytes(visit, 0, bb_plan_bytes(visit->plan));
}

static struct bb_pipeline pipeline = {
    .stages = {{BB_STAGE_LOAD_PLAN, .name = "load_plan"},
               {BB_STAGE_LOAD, "load", .by_symbol = true},
               {BB_STAGE_COPY, .name = "copy"},
               {BB_STAGE_STORE, .name = "store"}},
    .buffers = {{BB_BUFFER_PLAN, .residence = BB_HOST_ALWAYS, .bytes = plan_room, .visit = visit_plan}},
    .held = BB_ON(SOFT),
    .mirrored = BB_ON(SRS_CHANNEL) | BB_ON(NEW_SRS_CHANNEL),
    .cached = BB_STAGE_RZF_WEIGHTS,
    .build = build,
    .extend = bb_sic_chain,
    .block_boundary = bb_sch_block_boundary,
};

static bool visit_equal_shares(struct bb_visit *visit)
{
    size_t share = pipeline.buffers[visit->buffer].bytes(visit->cell) / (size_t)visit->cell->prbs;
    return bb_offer_prbs(visit, 1, share, share);
}

static void enter(const struct bb_descriptors *descriptors)
{
    for (const struct bb_stage *stage = descriptors->stages; stage && stage->name; stage++)
        pipeline.stages[stage->id] = *stage;
    for (const struct bb_buffer_type *buffer = descriptors->buffers; buffer && buffer->bytes; buffer++) {
        pipeline.buffers[buffer->id] = *buffer;
        pipeline.buffers[buffer->id].visit = buffer->visit ? buffer->visit : visit_equal_shares;
    }
}

__attribute__((constructor)) static void enter_all(void)
{
    enter(&bb_ofdm_descriptors);
    enter(&bb_sch_descriptors);
    enter(&bb_beams_descriptors);
    enter(&bb_sic_descriptors);
    for (int id = 0; id < BB_CHANNELS; id++)
        enter(bb_channels[id]->descriptors);
}

const struct bb_pipeline *bb_pipeline(void)
{
    return &pipeline;
}

enum bb_buffer bb_input_buffer(const struct bb_cell *cell)
{
    return cell->direction == BB_UPLINK ? BB_BUFFER_SAMPLES : BB_BUFFER_BYTES;
}

bool bb_piece_visit(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_piece piece,
                    enum bb_layout layout, bb_operand_visitor *visitor, void *context)
{
    struct bb_visit visit = {cell, plan, layout, visitor, .context = context};
    return bb_visit_piece(&pipeline, &visit, piece);
}

static bb_buffer_set buffers_of(enum bb_role role)
{
    bb_buffer_set both = BB_ON(PLAN) | pipeline.mirrored;
    if (role == BB_ROLE_DATA)
        return BB_ALL_BUFFERS;
    return both | (role == BB_ROLE_SRS ? BB_ON(SAMPLES) | BB_ON(GRID) : BB_ON(BEAMS) | BB_ON(BUNDLES));
}

size_t bb_buffer_bytes(const struct bb_cell *cell, enum bb_buffer buffer, bool dump)
{
    const struct bb_buffer_type *type = &pipeline.buffers[buffer];
    return (type->residence == BB_HOST_DUMP && !dump) || !(buffers_of(cell->role) >> buffer & 1) ? 0
                                                                                                 : type->bytes(cell);
}

static bb_buffer_set buffers_with(enum bb_residence residence)
{
    bb_buffer_set buffers = 0;
    for (int id = 0; id < BB_BUFFERS; id++)
        buffers |= pipeline.buffers[id].residence == residence ? BB_BIT(id) : 0;
    return buffers;
}

static size_t place(const struct bb_cell *cell, bool dump, bb_buffer_set wanted, void *memory,
                    void *buffers[BB_BUFFERS])
{
    size_t total = 0;
    BB_EACH_BIT (buffer, wanted) {
        int alias_of = pipeline.buffers[buffer].alias_of;
        size_t bytes = alias_of ? 0 : bb_buffer_bytes(cell, buffer, dump);
        if (memory)
            buffers[buffer] = alias_of ? buffers[alias_of] : bytes ? (char *)memory + total : NULL;
        total += bb_round_up(bytes, ALIGNMENT);
    }
    return total;
}

bb_buffer_set bb_lasting_buffers(void)
{
    return buffers_with(BB_HOST_PER_CELL);
}

size_t bb_buffers_place(const struct bb_cell *cell, bool dump, bb_buffer_set wanted, void *memory,
                        void *buffers[BB_BUFFERS])
{
    for (int id = 0; memory && id < BB_BUFFERS; id++)
        buffers[id] = NULL;
    return place(cell, dump, wanted & BB_ALL_BUFFERS & ~bb_lasting_buffers(), memory, buffers);
}

size_t bb_lasting_place(const struct bb_cell *cell, bb_buffer_set wanted, void *memory, void *buffers[BB_BUFFERS])
{
    return place(cell, false, wanted & bb_lasting_buffers(), memory, buffers);
}

bb_buffer_set bb_host_buffers(bool dump)
{
    return buffers_with(BB_HOST_ALWAYS) | (dump ? BB_DUMP_BUFFERS : 0);
}

bb_buffer_set bb_staged_buffers(const struct bb_tuning *tuning)
{
    if (!bb_tuning_spreads(tuning))
        return 0;
    return buffers_with(BB_HOST_TASKS) | (tuning->policy == BB_POLICY_TASK ? 0 : buffers_with(BB_HOST_SPREAD));
}

bb_buffer_set bb_staged_buffers_of(const struct bb_cell *cell, bb_buffer_set staged)
{
    BB_EACH_BIT (id, staged)
        if (pipeline.buffers[id].travels && !pipeline.buffers[id].travels(cell))
            staged &= ~BB_BIT(id);
    return staged;
}
