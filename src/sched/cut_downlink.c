/* The instructions of a downlink slot. */
#include "sched/fusing.h"

static void add_encoding(struct bb_builder *builder, int m)
{
    struct bb_piece bytes = {BB_ON(BYTES), builder->duties[m].coding};
    if (bb_tiles_empty(bytes.tiles))
        return;
    /* A transport block's last code block needs all of it, for the CRC. */
    const struct bb_user *first = bb_plan_user_of_block(builder->job->plan, bytes.tiles.blocks.first);
    if (first->first_block + first->transport.blocks <= bytes.tiles.blocks.end)
        bytes.tiles.blocks.first = (int16_t)first->first_block;
    bb_ledger_move(builder->ledger, BB_INSTR_LOAD, bytes, BB_HOST, bb_device_of(builder, m));
    bb_build_coding(builder, m, BB_INSTR_ENCODE);
}

static void add_weights(struct bb_builder *builder, int m)
{
    struct bb_tiles pieces[BB_MAX_PRB_PIECES];
    bb_build_soundings(builder, m);
    int count = bb_build_prb_pieces(builder, m, BB_INSTR_RZF_WEIGHTS, builder->duties[m].weights, pieces);
    for (int i = 0; i < count; i++)
        bb_ledger_kernel(builder->ledger, BB_INSTR_RZF_WEIGHTS, bb_device_of(builder, m), pieces[i]);
}

static void add_mapping(struct bb_builder *builder, int m)
{
    struct bb_tiles pieces[BB_MAX_PRB_PIECES];
    bool precodes = bb_cell_is_sounded(builder->job->cell);
    int count = bb_build_prb_pieces(builder, m, precodes ? BB_INSTR_PRECODE : BB_INSTR_MODULATE,
                                    builder->duties[m].spatial, pieces);
    for (int i = 0; i < count; i++) {
        bb_ledger_kernel(builder->ledger, BB_INSTR_MODULATE, bb_device_of(builder, m), pieces[i]);
        if (precodes)
            bb_ledger_kernel(builder->ledger, BB_INSTR_PRECODE, bb_device_of(builder, m), pieces[i]);
    }
}

/* LABELS go from code blocks to the spatial tiles, and GRID from those to the transforms. */
static void turn(struct bb_builder *builder, enum bb_buffer buffer)
{
    struct bb_party parties[BB_MAX_SPREAD] = {0};
    for (int m = 0; m < builder->cut->width; m++) {
        const struct bb_duty *duty = &builder->duties[m];
        parties[m] = buffer == BB_BUFFER_LABELS
                         ? (struct bb_party){bb_device_of(builder, m), duty->coding, duty->spatial}
                         : (struct bb_party){bb_device_of(builder, m), duty->spatial, duty->transform};
    }
    bb_exchange(builder->ledger, builder->fabric, 1u << buffer, parties, builder->cut->width, false);
}

/* One run of symbols goes to the host while the next is transformed. */
static void add_transforms(struct bb_builder *builder, int m)
{
    const struct bb_job *job = builder->job;
    for (int run = 0, runs = builder->cut->runs; run < runs; run++) {
        struct bb_piece samples = {bb_result_buffers(job->cell, false), builder->duties[m].transform};
        samples.tiles.symbols &= (uint16_t)bb_symbols_in(BB_SYMBOLS * run / runs, BB_SYMBOLS * (run + 1) / runs);
        if (bb_tiles_empty(samples.tiles))
            continue;
        bb_ledger_kernel(builder->ledger,
                         bb_member_fuses(builder, m) ? BB_INSTR_MODULATE_PRECODE_PACK : bb_job_front(job),
                         bb_device_of(builder, m), samples.tiles);
        bb_ledger_move(builder->ledger, BB_INSTR_STORE, samples, bb_device_of(builder, m), BB_HOST);
    }
}

void bb_build_downlink(struct bb_builder *builder)
{
    int width = builder->cut->width;
    bool sounded = bb_cell_is_sounded(builder->job->cell);
    for (int m = 0; m < width; m++)
        add_encoding(builder, m);
    for (int m = 0; sounded && m < width; m++)
        add_weights(builder, m);
    if (sounded && builder->cut->scheme == BB_SCHEME_SYMBOL)
        bb_build_gathering(builder, BB_ON(BEAMS));
    turn(builder, BB_BUFFER_LABELS);
    for (int m = 0; m < width; m++)
        if (!bb_member_fuses(builder, m))
            add_mapping(builder, m);
    turn(builder, BB_BUFFER_GRID);
    for (int m = 0; m < width; m++)
        add_transforms(builder, m);
}
