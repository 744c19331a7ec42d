#include "instr/builder.h"

#include "instr/resident.h"

enum { MAX_BLOCK_PIECES = 4 };

int bb_build_kernel(struct bb_builder *builder, int member, bb_stage_id stage, struct bb_tiles tiles)
{
    return bb_tiles_empty(tiles) ? BB_NONE
                                 : bb_ledger_kernel(builder->ledger, stage, bb_device_of(builder, member), tiles);
}

static int pieces_for(const struct bb_builder *builder, int member, bb_stage_id stage, float fraction, int most)
{
    float worth = builder->job->whole[stage].work * fraction / builder->cut->members[member].grain;
    return bb_max((int)fminf(worth, (float)most), 1);
}

int bb_build_prb_pieces(const struct bb_builder *builder, int member, bb_stage_id stage, enum bb_part part,
                        struct bb_tiles pieces[BB_MAX_PRB_PIECES])
{
    struct bb_tiles tiles = builder->tiles[member][part];
    if (bb_tiles_empty(tiles))
        return 0;
    struct bb_span all = tiles.prbs;
    float fraction = (float)bb_span_length(all) / (float)bb_span_length(builder->job->granted.prbs);
    int wanted = pieces_for(builder, member, stage, fraction, BB_MAX_PRB_PIECES), count = 0;
    for (int i = 0; i < wanted; i++) {
        tiles.prbs =
            bb_span_part(all, (float)i / (float)wanted, (float)(i + 1) / (float)wanted, builder->job->prb_step);
        if (!bb_tiles_empty(tiles))
            pieces[count++] = tiles;
    }
    return count;
}

void bb_build_by_prb(struct bb_builder *builder, int member, bb_stage_id stage, enum bb_part part)
{
    struct bb_tiles pieces[BB_MAX_PRB_PIECES];
    for (int i = 0, count = bb_build_prb_pieces(builder, member, stage, part, pieces); i < count; i++)
        bb_build_kernel(builder, member, stage, pieces[i]);
}

void bb_build_by_block(struct bb_builder *builder, int member, bb_stage_id stage)
{
    struct bb_tiles tiles = builder->tiles[member][BB_PART_CODING];
    if (bb_tiles_empty(tiles))
        return;
    int first = tiles.blocks.first, blocks = bb_span_length(tiles.blocks);
    int pieces = pieces_for(builder, member, stage, (float)blocks / (float)builder->job->granted.blocks.end,
                            bb_min(MAX_BLOCK_PIECES, blocks));
    for (int i = 0; i < pieces; i++) {
        tiles.blocks = bb_span_of(first + blocks * i / pieces, first + blocks * (i + 1) / pieces);
        bb_build_kernel(builder, member, stage, tiles);
    }
}

static void use_entry(struct bb_builder *builder, int member, int entry, bool fills)
{
    struct bb_cache_use *use = &builder->ledger->graph->cache_use;
    int device = bb_device_of(builder, member);
    if (entry == BB_NONE)
        return;
    use->devices |= 1u << device;
    use->fills |= (unsigned)fills << device;
    use->entries[device] = (int8_t)entry;
    use->prbs[device] = builder->tiles[member][BB_PART_SPATIAL].prbs;
}

/* Returns the members that must fill theirs, a bit each. By symbol each makes a part for all, so it is all or none. */
static unsigned choose_entries(struct bb_builder *builder)
{
    int entries[BB_MAX_SPREAD];
    unsigned users = 0, fillers = 0;
    for (int m = 0; m < builder->cut->width; m++) {
        struct bb_tiles tiles = builder->tiles[m][BB_PART_SPATIAL];
        if (bb_tiles_empty(tiles))
            continue;
        entries[m] = bb_resident_find(builder->job, bb_device_of(builder, m), tiles.prbs);
        users |= 1u << m;
        fillers |= (unsigned)(entries[m] == BB_NONE) << m;
    }
    fillers = fillers && builder->cut->scheme == BB_SCHEME_SYMBOL ? users : fillers;
    for (int m = 0; m < builder->cut->width; m++)
        if (fillers >> m & 1)
            use_entry(builder, m, bb_resident_victim(builder->job, bb_device_of(builder, m)), true);
        else if (users >> m & 1)
            use_entry(builder, m, entries[m], false);
    return fillers;
}

/* A CPU of this host reads mirrored buffers where the host has them. */
static void fetch_lacking(struct bb_builder *builder, int member)
{
    int device = bb_device_of(builder, member);
    if (!builder->cut->members[member].is_gpu && !builder->cut->members[member].is_remote)
        return;
    struct bb_piece lacking = bb_resident_lacking(builder->job, device, builder->tiles[member][BB_PART_WEIGHTS].prbs);
    if (!bb_tiles_empty(lacking.tiles))
        bb_ledger_move(builder->ledger, BB_STAGE_COPY, lacking, BB_HOST, device);
}

void bb_build_cached(struct bb_builder *builder)
{
    const struct bb_pipeline *pipeline = builder->job->pipeline;
    unsigned fillers = choose_entries(builder);
    BB_EACH_BIT (m, fillers)
        fetch_lacking(builder, m);
    BB_EACH_BIT (m, fillers)
        bb_build_by_prb(builder, m, pipeline->cached, BB_PART_WEIGHTS);
    if (fillers && builder->cut->scheme == BB_SCHEME_SYMBOL)
        bb_build_all_gather(builder, pipeline->stages[pipeline->cached].writes);
}

void bb_build_fetch_held(struct bb_builder *builder, int member)
{
    const struct bb_job *job = builder->job;
    int device = bb_device_of(builder, member);
    BB_EACH_BIT (holder, job->holders & ~(1u << device)) {
        struct bb_piece piece =
            bb_held_piece(job->pipeline->held, builder->tiles[member][BB_PART_CODING].blocks, holder);
        if (bb_job_piece_bytes(job, piece) == 0)
            continue;
        if (holder != BB_HOST)
            bb_ledger_move(builder->ledger, BB_STAGE_COPY, piece, holder, BB_HOST);
        bb_ledger_move(builder->ledger, BB_STAGE_COPY, piece, BB_HOST, device);
    }
}

/* Each has its tiles of a part, and wants nothing. */
static void list_parties(const struct bb_builder *builder, enum bb_part part, struct bb_party parties[BB_MAX_SPREAD])
{
    for (int m = 0; m < builder->cut->width; m++)
        parties[m] = (struct bb_party){.device = bb_device_of(builder, m), .has = builder->tiles[m][part]};
}

void bb_build_exchange(struct bb_builder *builder, bb_buffer_set buffers, enum bb_part from, enum bb_part to)
{
    struct bb_party parties[BB_MAX_SPREAD];
    list_parties(builder, from, parties);
    for (int m = 0; m < builder->cut->width; m++)
        parties[m].wants = builder->tiles[m][to];
    bb_exchange(builder->ledger, builder->fabric, buffers, parties, builder->cut->width, false);
}

void bb_build_collect(struct bb_builder *builder, bb_buffer_set buffers, enum bb_part from, unsigned symbols)
{
    struct bb_party parties[BB_MAX_SPREAD];
    list_parties(builder, from, parties);
    for (int m = 0; m < builder->cut->width; m++)
        parties[m].has.symbols &= symbols;
    parties[builder->leader].wants = builder->job->tiles;
    bb_exchange(builder->ledger, builder->fabric, buffers, parties, builder->cut->width, false);
}

void bb_build_broadcast(struct bb_builder *builder, bb_buffer_set buffers)
{
    const struct bb_tiles all = builder->job->granted, none = {0};
    struct bb_party parties[BB_MAX_SPREAD];
    for (int m = 0; m < builder->cut->width; m++) {
        const struct bb_tiles *own = builder->tiles[m];
        bool wants = !bb_tiles_empty(own[BB_PART_WEIGHTS]) || !bb_tiles_empty(own[BB_PART_SPATIAL]);
        parties[m] = (struct bb_party){bb_device_of(builder, m), m == builder->leader ? all : none, wants ? all : none};
    }
    bb_exchange(builder->ledger, builder->fabric, buffers, parties, builder->cut->width, true);
}

void bb_build_all_gather(struct bb_builder *builder, bb_buffer_set buffers)
{
    struct bb_party parties[BB_MAX_SPREAD];
    list_parties(builder, BB_PART_WEIGHTS, parties);
    bb_all_gather(builder->ledger, builder->fabric, buffers, parties, builder->cut->width);
}
