#include <string.h>

#include "instr/builder.h"
#include "instr/resident.h"

static int block_boundary(const struct bb_job *job, float fraction)
{
    return job->pipeline->block_boundary(job->plan, bb_span_boundary(job->tiles.blocks, fraction, 1));
}

static void share_out(struct bb_builder *builder, bool evenly)
{
    const struct bb_cut *cut = builder->cut;
    const struct bb_job *job = builder->job;
    const struct bb_tiles all = job->tiles;
    float total = 0, sum = 0;
    for (int m = 0; m < cut->width; m++)
        total += evenly ? 1 : cut->members[m].share;
    for (int m = 0; m < cut->width; m++) {
        float from = sum / total;
        sum += evenly ? 1 : cut->members[m].share;
        float to = m + 1 < cut->width ? sum / total : 1;
        struct bb_tiles transform = all, weights = job->granted, spatial = job->granted, coding = job->granted;
        weights.prbs = bb_span_part(job->granted.prbs, from, to, job->prb_step);
        coding.blocks = cut->variant ? bb_span_of(block_boundary(job, from), block_boundary(job, to))
                                     : bb_span_of(0, m ? 0 : all.blocks.end);
        if (cut->scheme == BB_SCHEME_SYMBOL) {
            struct bb_span symbols = bb_span_part(bb_span_of_symbols(all.symbols), from, to, 1);
            transform.symbols = (uint16_t)bb_symbols_in(symbols.first, symbols.end);
            spatial.symbols &= transform.symbols;
        } else if (job->pipeline->stages[job->transform].axis == BB_AXIS_ANTENNAS) {
            spatial = weights;
            transform.antennas = bb_span_part(all.antennas, from, to, 1);
        } else {
            /* From the radio's own transforms, each device can load the PRBs that it detects. */
            spatial = weights;
            transform.prbs = bb_span_of(m ? weights.prbs.first : all.prbs.first,
                                        m + 1 < cut->width ? weights.prbs.end : all.prbs.end);
        }
        builder->tiles[m][BB_PART_TRANSFORM] = transform;
        builder->tiles[m][BB_PART_WEIGHTS] = weights;
        builder->tiles[m][BB_PART_SPATIAL] = spatial;
        builder->tiles[m][BB_PART_CODING] = coding;
    }
}

static void deal_tasks(struct bb_builder *builder)
{
    const struct bb_cut *cut = builder->cut;
    const struct bb_job *job = builder->job;
    memset(builder->tiles, 0, (size_t)cut->width * sizeof builder->tiles[0]);
    int last = cut->scheme == BB_SCHEME_TASK ? cut->width - 1 : 0;
    builder->leader = last == 2 || (last == 1 && cut->variant);
    builder->tiles[0][BB_PART_TRANSFORM] = job->tiles;
    builder->tiles[builder->leader][BB_PART_WEIGHTS] = builder->tiles[builder->leader][BB_PART_SPATIAL] = job->granted;
    builder->tiles[last][BB_PART_CODING] = job->granted;
}

/* By symbol, every member needs PRBs for the all-gather, and symbols to use it on. */
static bool all_take_part(const struct bb_builder *builder)
{
    for (int m = 0; m < builder->cut->width; m++)
        if (bb_tiles_empty(builder->tiles[m][BB_PART_WEIGHTS]) || bb_tiles_empty(builder->tiles[m][BB_PART_SPATIAL]))
            return false;
    return true;
}

/* Shares and the order of members change a little from slot to slot. So if between them the members have all PRBs
 * cached, each keeps those that it has. */
static bool follow_the_cache(const struct bb_job *job, const struct bb_cut *cut, struct bb_cut *as_before)
{
    int prb = job->granted.prbs.first, count = 0;
    *as_before = *cut;
    for (unsigned left = (1u << cut->width) - 1, tried = 0; left & ~tried;) {
        int m = __builtin_ctz(left & ~tried);
        struct bb_span has = bb_resident_from(job, cut->members[m].device, prb);
        tried |= 1u << m;
        if (!bb_span_length(has) || (has.end == job->granted.prbs.end) != (count + 1 == cut->width))
            continue;
        as_before->members[count] = cut->members[m];
        as_before->members[count++].share = (float)bb_span_length(has);
        prb = has.end;
        left &= ~(1u << m);
        tried = 0;
    }
    return count == cut->width;
}

bool bb_cut_build(struct bb_ledger *ledger, const struct bb_fabric *fabric, const struct bb_cut *cut)
{
    struct bb_cut as_before;
    if (cut->scheme == BB_SCHEME_PRB && follow_the_cache(ledger->job, cut, &as_before))
        cut = &as_before;
    struct bb_builder builder;
    builder.unstored.buffers = 0;
    builder.ledger = ledger;
    builder.fabric = fabric;
    builder.cut = cut;
    builder.job = ledger->job;
    builder.leader = 0;
    if (cut->scheme == BB_SCHEME_PRB || cut->scheme == BB_SCHEME_SYMBOL)
        share_out(&builder, false);
    else
        deal_tasks(&builder);
    /* A slow member's share may round to nothing. */
    if (cut->scheme == BB_SCHEME_SYMBOL && !all_take_part(&builder))
        share_out(&builder, true);
    if (cut->scheme == BB_SCHEME_SYMBOL && !all_take_part(&builder))
        return false;
    if (ledger->shares) {
        ledger->shares->cut = *cut;
        ledger->shares->leader = builder.leader;
        memcpy(ledger->shares->tiles, builder.tiles, (size_t)cut->width * sizeof builder.tiles[0]);
    }
    builder.job->pipeline->build(&builder);
    return !ledger->graph->overflowed;
}

bool bb_cut_extend(struct bb_ledger *ledger, const struct bb_fabric *fabric, const struct bb_shares *shares)
{
    struct bb_builder builder = {ledger, fabric, &shares->cut, ledger->job, .leader = shares->leader};
    memcpy(builder.tiles, shares->tiles, (size_t)shares->cut.width * sizeof builder.tiles[0]);
    builder.job->pipeline->extend(&builder);
    return !ledger->graph->overflowed;
}
