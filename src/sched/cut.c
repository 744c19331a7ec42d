#include "sched/builder.h"

enum { MAX_BLOCK_PIECES = 4 };

unsigned bb_cut_staged_buffers(const struct bb_tuning *tuning)
{
    if (tuning->policy == BB_POLICY_FRAME || (tuning->policy == BB_POLICY_LROC && tuning->spread == BB_SPREAD_OFF))
        return 0;
    unsigned shared = BB_ON(ANTENNA_WEIGHTS) | BB_ON(MEASURES) | BB_ON(INTERFERENCE) | BB_ON(BEAMS) | BB_ON(BEAM_GRID) |
                      BB_ON(CHANNEL) | BB_ON(WEIGHTS) | BB_ON(POINTS);
    return BB_ON(GRID) | BB_ON(LLRS) | BB_ON(LABELS) | (tuning->policy == BB_POLICY_TASK ? 0 : shared);
}

unsigned bb_cut_staged_of(const struct bb_cell *cell, unsigned staged)
{
    return cell->direction == BB_UPLINK && bb_cell_is_sounded(cell) ? staged : staged & ~BB_ON(BEAM_GRID);
}

/* Where a fraction of a span ends. Within the span, it is a multiple of `step`. */
static int boundary(struct bb_span all, float fraction, int step)
{
    if (fraction <= 0 || fraction >= 1)
        return fraction <= 0 ? all.first : all.end;
    float exact = (float)all.first + fraction * (float)bb_span_length(all);
    return bb_clamp((int)(exact / (float)step + 0.5f) * step, all.first, all.end);
}

static struct bb_span part_of(struct bb_span all, float from, float to, int step)
{
    return bb_span_of(boundary(all, from, step), boundary(all, to, step));
}

/* No cut divides PRBs that share their beams. */
static int prb_step(const struct bb_job *job)
{
    return bb_cell_beams(job->cell) ? BB_MAX_BEAM_PRBS : 1;
}

/* The soft bits of a transport block stay together. */
static int block_boundary(const struct bb_job *job, float fraction)
{
    int block = boundary(job->tiles.blocks, fraction, 1);
    if (!job->keeps_soft_bits || block == job->plan->blocks)
        return block;
    const struct bb_user *user = bb_plan_user_of_block(job->plan, block);
    int blocks = user->transport.blocks;
    return !user->soft.transmissions ? block
                                     : user->first_block + (2 * (block - user->first_block) > blocks ? blocks : 0);
}

static void share_out(struct bb_builder *builder, bool evenly)
{
    const struct bb_cut *cut = builder->cut;
    const struct bb_tiles all = builder->job->tiles, granted = builder->job->granted;
    float total = 0, sum = 0;
    for (int m = 0; m < cut->width; m++)
        total += evenly ? 1 : cut->members[m].share;
    for (int m = 0; m < cut->width; m++) {
        struct bb_duty *duty = &builder->duties[m];
        float from = sum / total;
        sum += evenly ? 1 : cut->members[m].share;
        float to = m + 1 < cut->width ? sum / total : 1;
        *duty = (struct bb_duty){all, granted, granted, granted};
        duty->weights.prbs = part_of(granted.prbs, from, to, prb_step(builder->job));
        duty->coding.blocks = cut->variant
                                  ? bb_span_of(block_boundary(builder->job, from), block_boundary(builder->job, to))
                                  : bb_span_of(0, m ? 0 : all.blocks.end);
        if (cut->scheme == BB_SCHEME_SYMBOL) {
            struct bb_span symbols = part_of(bb_span_of_symbols(all.symbols), from, to, 1);
            duty->transform.symbols = (uint16_t)bb_symbols_in(symbols.first, symbols.end);
            duty->spatial.symbols &= duty->transform.symbols;
            continue;
        }
        duty->spatial = duty->weights;
        /* From the radio's own transforms, each device can load the PRBs that it detects. */
        if (builder->job->cell->split == BB_SPLIT_8)
            duty->transform.antennas = part_of(all.antennas, from, to, 1);
        else
            duty->transform.prbs = bb_span_of(m ? duty->weights.prbs.first : all.prbs.first,
                                              m + 1 < cut->width ? duty->weights.prbs.end : all.prbs.end);
    }
}

static void deal_tasks(struct bb_builder *builder)
{
    const struct bb_cut *cut = builder->cut;
    const struct bb_tiles all = builder->job->tiles, granted = builder->job->granted;
    for (int m = 0; m < cut->width; m++)
        builder->duties[m] = (struct bb_duty){0};
    int last = cut->scheme == BB_SCHEME_TASK ? cut->width - 1 : 0;
    builder->measurer = last == 2 || (last == 1 && cut->variant);
    builder->duties[0].transform = all;
    builder->duties[builder->measurer].weights = builder->duties[builder->measurer].spatial = granted;
    builder->duties[last].coding = granted;
}

static int pieces_for(const struct bb_builder *builder, int m, enum bb_instr_type type, float fraction, int most)
{
    return bb_max((int)fminf(builder->job->stages[type].work * fraction / builder->cut->members[m].grain, (float)most),
                  1);
}

int bb_build_prb_pieces(const struct bb_builder *builder, int member, enum bb_instr_type type, struct bb_tiles tiles,
                        struct bb_tiles pieces[BB_MAX_PRB_PIECES])
{
    if (bb_tiles_empty(tiles))
        return 0;
    struct bb_span all = tiles.prbs;
    float fraction = (float)bb_span_length(all) / (float)bb_span_length(builder->job->granted.prbs);
    int wanted = pieces_for(builder, member, type, fraction, BB_MAX_PRB_PIECES), count = 0;
    for (int i = 0; i < wanted; i++) {
        tiles.prbs = part_of(all, (float)i / (float)wanted, (float)(i + 1) / (float)wanted, prb_step(builder->job));
        if (!bb_tiles_empty(tiles))
            pieces[count++] = tiles;
    }
    return count;
}

void bb_build_coding(struct bb_builder *builder, int member, enum bb_instr_type type)
{
    struct bb_tiles tiles = builder->duties[member].coding;
    if (bb_tiles_empty(tiles))
        return;
    int first = tiles.blocks.first, blocks = bb_span_length(tiles.blocks);
    int pieces = pieces_for(builder, member, type, (float)blocks / (float)builder->job->plan->blocks,
                            bb_min(MAX_BLOCK_PIECES, blocks));
    for (int i = 0; i < pieces; i++) {
        tiles.blocks = bb_span_of(first + blocks * i / pieces, first + blocks * (i + 1) / pieces);
        bb_ledger_kernel(builder->ledger, type, bb_device_of(builder, member), tiles);
    }
}

void bb_build_soundings(struct bb_builder *builder, int member)
{
    const struct bb_job *job = builder->job;
    struct bb_piece piece = {BB_ON(SOUNDING), builder->duties[member].weights};
    int device = bb_device_of(builder, member);
    int kept = bb_span_length(bb_span_common(job->kept[device], piece.tiles.prbs));
    if (!bb_tiles_empty(piece.tiles) && kept < bb_span_length(piece.tiles.prbs) && job->stages[BB_INSTR_COPY].work > 0)
        bb_ledger_move(builder->ledger, BB_INSTR_COPY, piece, BB_HOST, device);
}

void bb_build_gathering(struct bb_builder *builder, unsigned buffers)
{
    struct bb_party parties[BB_MAX_SPREAD];
    for (int m = 0; m < builder->cut->width; m++)
        parties[m] = (struct bb_party){.device = bb_device_of(builder, m), .has = builder->duties[m].weights};
    bb_all_gather(builder->ledger, builder->fabric, buffers, parties, builder->cut->width);
}

/* By symbol, every member needs PRBs for the all-gather, and symbols to use it on. */
static bool all_take_part(const struct bb_builder *builder)
{
    for (int m = 0; m < builder->cut->width; m++)
        if (bb_tiles_empty(builder->duties[m].weights) || bb_tiles_empty(builder->duties[m].spatial))
            return false;
    return true;
}

bool bb_cut_build(struct bb_ledger *ledger, const struct bb_fabric *fabric, const struct bb_cut *cut)
{
    struct bb_builder builder;
    builder.ledger = ledger;
    builder.fabric = fabric;
    builder.cut = cut;
    builder.job = ledger->job;
    builder.measurer = 0;
    if (cut->scheme == BB_SCHEME_PRB || cut->scheme == BB_SCHEME_SYMBOL)
        share_out(&builder, false);
    else
        deal_tasks(&builder);
    /* A slow member's share may round to nothing. */
    if (cut->scheme == BB_SCHEME_SYMBOL && !all_take_part(&builder))
        share_out(&builder, true);
    if (cut->scheme == BB_SCHEME_SYMBOL && !all_take_part(&builder))
        return false;

    if (builder.job->cell->direction == BB_UPLINK)
        bb_build_uplink(&builder);
    else
        bb_build_downlink(&builder);
    return !ledger->graph->overflowed;
}
