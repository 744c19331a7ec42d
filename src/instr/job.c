#include "instr/job.h"

#include <string.h>

const char *bb_flow_name(enum bb_flow flow)
{
    static const char *const names[BB_FLOWS] = {"uplink", "sounding", "downlink"};
    return names[flow];
}

static struct bb_range range_of(const struct bb_job *job, enum bb_axis axis, struct bb_tiles tiles)
{
    struct bb_span span = axis == BB_AXIS_ANTENNAS ? tiles.antennas
                          : axis == BB_AXIS_PRBS   ? tiles.prbs
                          : axis == BB_AXIS_BLOCKS ? tiles.blocks
                                                   : bb_span_of(0, axis == BB_AXIS_USERS   ? job->plan->user_count
                                                                   : axis == BB_AXIS_PORTS ? job->plan->srs_count
                                                                                           : 1);
    int start = __builtin_ctz(tiles.symbols);
    return (struct bb_range){span.first, span.end - span.first, start, 32 - __builtin_clz(tiles.symbols) - start};
}

#define HAS(name) (1u << BB_INSTR_##name)

/* The stages that its grants need, beyond the one at the front. */
static unsigned granted_types(const struct bb_cell *cell)
{
    unsigned sounded = bb_cell_is_sounded(cell) ? HAS(COPY) | HAS(RZF_WEIGHTS) : 0;
    if (cell->direction == BB_DOWNLINK)
        return HAS(ENCODE) | HAS(MODULATE) | (sounded ? sounded | HAS(PRECODE) : 0);
    if (sounded)
        return sounded | HAS(BEAMFORM) | HAS(TRACK) | HAS(DEMAP) | HAS(DECODE);
    return HAS(ANTENNA_NOISE) | HAS(MEASURE) | (bb_cell_rejects_interference(cell) ? HAS(IRC_COVARIANCE) : 0) |
           (cell->beams ? HAS(DMRS_BEAM_WEIGHTS) | HAS(BEAMFORM) : 0) | HAS(ESTIMATE) | HAS(WEIGHTS) | HAS(EQUALIZE) |
           HAS(DECODE);
}

/* What a user with one DM-RS occasion adds to those. */
static const unsigned DATA_CFO_TYPES = HAS(DATA_CFO) | HAS(DEMAP);

static unsigned usual_types(const struct bb_cell *cell)
{
    bool sounds = cell->direction == BB_UPLINK && cell->srs_ports > 0;
    return HAS(LOAD_PLAN) | HAS(LOAD) | 1u << bb_job_front(&(struct bb_job){.cell = cell}) | granted_types(cell) |
           (sounds ? HAS(SRS_ESTIMATE) : 0) | HAS(STORE);
}

unsigned bb_job_types_of(const struct bb_cell *cell)
{
    return usual_types(cell) | (cell->direction == BB_UPLINK ? DATA_CFO_TYPES : 0);
}

/* The receiver with weights from DM-RS reads the grid in several stages, so it keeps its `unpack`. `data_cfo` needs the
 * beams' grid. */
static unsigned fused(const struct bb_cell *cell, unsigned types)
{
    if (cell->split != BB_SPLIT_7_2 || types & (HAS(EQUALIZE) | HAS(DATA_CFO)))
        return types;
    if (cell->direction == BB_DOWNLINK)
        return types & HAS(PRECODE) ? (types & ~(HAS(MODULATE) | HAS(PRECODE) | HAS(PACK))) | HAS(MODULATE_PRECODE_PACK)
                                    : types;
    return (types & ~(HAS(UNPACK) | HAS(BEAMFORM) | HAS(DEMAP) | HAS(SRS_ESTIMATE))) |
           (types & HAS(DEMAP) ? HAS(UNPACK_BEAMFORM_DMRS) | HAS(UNPACK_BEAMFORM_DEMAP) : 0) |
           (types & HAS(SRS_ESTIMATE) ? HAS(UNPACK_SRS_ESTIMATE) : 0);
}

unsigned bb_job_fused_types_of(const struct bb_cell *cell)
{
    unsigned types = usual_types(cell);
    return (fused(cell, types) | fused(cell, types & HAS(SRS_ESTIMATE))) & ~types;
}

void bb_job_find_soft_bits(struct bb_job *job)
{
    job->keeps_soft_bits = false;
    job->holders = 0;
    for (const struct bb_user *user = job->plan->users; user < job->plan->users + job->plan->user_count; user++) {
        job->keeps_soft_bits |= user->soft.transmissions > 0;
        job->holders |= (unsigned)(user->soft.earlier_rows != 0) << user->soft.holder;
    }
}

void bb_job_make(struct bb_job *job, const struct bb_cell *cell, const struct bb_plan *plan, bool dump)
{
    job->cell = cell;
    job->plan = plan;
    job->flow = cell->direction == BB_DOWNLINK ? BB_FLOW_DOWNLINK
                : plan->user_count             ? BB_FLOW_UPLINK
                                               : BB_FLOW_SOUNDING;
    job->dump = dump;
    job->tiles = bb_tiles_of_slot(cell, plan);
    job->granted = bb_tiles_of_grants(cell, plan);
    memset(job->kept, 0, sizeof job->kept);
    bb_job_find_soft_bits(job);
    unsigned granted = (plan->user_count ? granted_types(cell) : 0) | (plan->needs_data_cfo ? DATA_CFO_TYPES : 0);
    job->types = HAS(LOAD_PLAN) | HAS(LOAD) | 1u << bb_job_front(job) | granted |
                 (plan->srs_count ? HAS(SRS_ESTIMATE) : 0) | HAS(STORE);
    job->fused_types = fused(cell, job->types);
    granted |= HAS(UNPACK_BEAMFORM_DMRS) | HAS(UNPACK_BEAMFORM_DEMAP);
    job->size = 0;
    for (unsigned left = job->types | job->fused_types; left; left &= left - 1) {
        enum bb_instr_type type = (enum bb_instr_type)__builtin_ctz(left);
        struct bb_tiles tiles = granted >> type & 1 ? job->granted : job->tiles;
        job->stages[type] = bb_instr_make(cell, plan, type, range_of(job, bb_instr_traits(type)->axis, tiles));
        job->size += job->types >> type & 1 ? job->stages[type].work : 0;
    }
}

struct bb_instr bb_job_kernel(const struct bb_job *job, enum bb_instr_type type, struct bb_tiles tiles)
{
    const struct bb_instr_traits *traits = bb_instr_traits(type);
    struct bb_range range = range_of(job, traits->axis, tiles);
    struct bb_instr instr = job->stages[type];
    /* PRBs and code blocks differ in their work; antennas and symbols do not. */
    if (range.count != instr.range.count && traits->axis != BB_AXIS_ANTENNAS)
        return bb_instr_make(job->cell, job->plan, type, range);
    int all_tiles = instr.tiles;
    instr.range = range;
    instr.tiles = range.count * (traits->by_symbol ? range.symbols : 1);
    float share = (float)instr.tiles / (float)all_tiles;
    instr.work *= share;
    instr.bytes *= share;
    return instr;
}
