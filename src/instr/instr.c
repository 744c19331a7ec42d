#include "instr/instr.h"

#include "instr/work.h"

#define STREAMS (BB_ON(GRID) | BB_ON(BEAM_GRID))
#define MEASURED (BB_ON(ANTENNA_WEIGHTS) | BB_ON(MEASURES))
#define ESTIMATED (MEASURED | BB_ON(CHANNEL) | BB_ON(INTERFERENCE))
#define TRACKED (BB_ON(TRACKS) | BB_ON(SINR))
#define EQUALIZED (BB_ON(BEAM_GRID) | BB_ON(POINTS) | TRACKED)
#define COMBINED (BB_ON(SAMPLES) | BB_ON(BEAMS))
#define DECODED (BB_ON(BLOCK_STATUS) | BB_ON(BYTES))
#define SENT (BB_ON(SAMPLES) | BB_ON(CLIPS))
#define DUMPS (BB_ON(LLRS) | BB_ON(DUMP_CHANNEL) | BB_ON(DUMP_POINTS))

/* Each has its name, axis, by_symbol, dmrs_only, reads and writes. */
static const struct bb_instr_traits traits[BB_INSTR_TYPES] = {
    [BB_INSTR_LOAD_PLAN] = {"load_plan", BB_AXIS_NONE, false, false, 0, 0},
    [BB_INSTR_LOAD] = {"load", BB_AXIS_NONE, true, false, 0, 0},
    [BB_INSTR_FFT] = {"fft", BB_AXIS_ANTENNAS, true, false, BB_ON(SAMPLES), BB_ON(GRID)},
    [BB_INSTR_UNPACK] = {"unpack", BB_AXIS_PRBS, true, false, BB_ON(SAMPLES), BB_ON(GRID)},
    [BB_INSTR_ANTENNA_NOISE] = {"antenna_noise", BB_AXIS_NONE, false, true, BB_ON(GRID), BB_ON(ANTENNA_WEIGHTS)},
    [BB_INSTR_MEASURE] = {"measure", BB_AXIS_USERS, false, true, BB_ON(GRID) | BB_ON(ANTENNA_WEIGHTS),
                          BB_ON(MEASURES) | BB_ON(TRACKS)},
    [BB_INSTR_DMRS_BEAM_WEIGHTS] = {"dmrs_beam_weights", BB_AXIS_PRBS, false, true, BB_ON(GRID) | MEASURED,
                                    BB_ON(BEAMS)},
    [BB_INSTR_BEAMFORM] = {"beamform", BB_AXIS_PRBS, true, false, BB_ON(GRID) | BB_ON(BEAMS), BB_ON(BEAM_GRID)},
    [BB_INSTR_ESTIMATE] = {"estimate", BB_AXIS_PRBS, false, true, STREAMS | BB_ON(MEASURES), BB_ON(CHANNEL)},
    [BB_INSTR_IRC_COVARIANCE] = {"irc_covariance", BB_AXIS_PRBS, false, true, STREAMS | BB_ON(CHANNEL) | MEASURED,
                                 BB_ON(INTERFERENCE)},
    [BB_INSTR_WEIGHTS] = {"weights", BB_AXIS_PRBS, false, true, STREAMS | ESTIMATED, BB_ON(WEIGHTS) | BB_ON(SINR)},
    [BB_INSTR_EQUALIZE] = {"equalize", BB_AXIS_PRBS, true, false, STREAMS | ESTIMATED | BB_ON(WEIGHTS),
                           BB_ON(LLRS) | BB_ON(POINTS)},
    [BB_INSTR_DATA_CFO] = {"data_cfo", BB_AXIS_USERS, false, false, EQUALIZED, BB_ON(TRACKS)},
    [BB_INSTR_DEMAP] = {"demap", BB_AXIS_PRBS, true, false, EQUALIZED, BB_ON(LLRS)},
    [BB_INSTR_DECODE] = {"decode", BB_AXIS_BLOCKS, false, false, BB_ON(LLRS) | BB_ON(SOFT), DECODED},
    [BB_INSTR_SRS_ESTIMATE] = {"srs_estimate", BB_AXIS_PORTS, false, false, BB_ON(GRID), BB_ON(SOUNDED)},
    [BB_INSTR_RZF_WEIGHTS] = {"rzf_weights", BB_AXIS_PRBS, false, false, BB_ON(SOUNDING), BB_ON(BEAMS)},
    [BB_INSTR_TRACK] = {"track", BB_AXIS_USERS, false, true, BB_ON(BEAM_GRID), TRACKED},
    [BB_INSTR_ENCODE] = {"encode", BB_AXIS_BLOCKS, false, false, BB_ON(BYTES), BB_ON(LABELS)},
    [BB_INSTR_MODULATE] = {"modulate", BB_AXIS_PRBS, true, false, BB_ON(LABELS), STREAMS},
    [BB_INSTR_PRECODE] = {"precode", BB_AXIS_PRBS, true, false, BB_ON(BEAM_GRID) | BB_ON(BEAMS), BB_ON(GRID)},
    [BB_INSTR_IFFT] = {"ifft", BB_AXIS_ANTENNAS, true, false, BB_ON(GRID), SENT},
    [BB_INSTR_PACK] = {"pack", BB_AXIS_PRBS, true, false, BB_ON(GRID), SENT},
    [BB_INSTR_UNPACK_BEAMFORM_DMRS] = {"unpack_beamform_dmrs", BB_AXIS_PRBS, true, true, COMBINED, BB_ON(BEAM_GRID)},
    [BB_INSTR_UNPACK_BEAMFORM_DEMAP] = {"unpack_beamform_demap", BB_AXIS_PRBS, true, false, COMBINED | TRACKED,
                                        BB_ON(LLRS)},
    [BB_INSTR_UNPACK_SRS_ESTIMATE] = {"unpack_srs_estimate", BB_AXIS_PORTS, false, false, BB_ON(SAMPLES),
                                      BB_ON(SOUNDED)},
    [BB_INSTR_MODULATE_PRECODE_PACK] = {"modulate_precode_pack", BB_AXIS_PRBS, true, false,
                                        BB_ON(LABELS) | BB_ON(BEAMS), SENT},
    [BB_INSTR_STORE] = {"store", BB_AXIS_NONE, false, false, 0, 0},
    [BB_INSTR_COPY] = {"copy", BB_AXIS_NONE, false, false, 0, 0},
};

const struct bb_instr_traits *bb_instr_traits(enum bb_instr_type type)
{
    return &traits[type];
}

enum bb_buffer bb_input_buffer(const struct bb_cell *cell)
{
    return cell->direction == BB_UPLINK ? BB_BUFFER_SAMPLES : BB_BUFFER_BYTES;
}

unsigned bb_result_buffers(const struct bb_cell *cell, bool dump)
{
    if (cell->direction == BB_DOWNLINK)
        return SENT;
    return DECODED | BB_ON(TRACKS) | (bb_cell_is_sounded(cell) ? 0 : BB_ON(SINR) | (dump ? DUMPS : 0));
}

unsigned bb_host_buffers(bool dump)
{
    return BB_ON(PLAN) | SENT | DECODED | BB_ON(SINR) | BB_ON(TRACKS) | (dump ? DUMPS : 0);
}

struct bb_instr bb_instr_move(const struct bb_cell *cell, const struct bb_plan *plan, enum bb_instr_type type,
                              enum bb_route route, struct bb_piece piece)
{
    size_t others = bb_piece_bytes(cell, plan, (struct bb_piece){piece.buffers & ~BB_ON(SAMPLES), piece.tiles});
    size_t samples = bb_piece_bytes(cell, plan, (struct bb_piece){piece.buffers & BB_ON(SAMPLES), piece.tiles});
    float bytes = (float)(others + samples);
    int tiles = type == BB_INSTR_LOAD ? __builtin_popcount(piece.tiles.symbols) : 1;
    return (struct bb_instr){type, {0, 1, 0, tiles}, piece, route, tiles, bytes, bytes, (float)others};
}

struct bb_instr bb_instr_make(const struct bb_cell *cell, const struct bb_plan *plan, enum bb_instr_type type,
                              struct bb_range range)
{
    if (bb_instr_moves(type)) {
        unsigned results = plan->user_count ? bb_result_buffers(cell, false) : 0;
        unsigned buffers = type == BB_INSTR_STORE  ? results | (plan->srs_count ? BB_ON(SOUNDED) : 0)
                           : type == BB_INSTR_LOAD ? 1u << bb_input_buffer(cell)
                           : type == BB_INSTR_COPY ? BB_ON(SOUNDING)
                                                   : BB_ON(PLAN);
        struct bb_piece piece = {buffers, bb_tiles_of_slot(cell, plan)};
        piece.tiles.symbols = (uint16_t)bb_range_symbols(range);
        return bb_instr_move(cell, plan, type, type == BB_INSTR_STORE ? BB_ROUTE_OUT : BB_ROUTE_IN, piece);
    }
    struct bb_instr instr = {.type = type, .range = range};
    instr.tiles = range.count * (traits[type].by_symbol ? range.symbols : 1);
    instr.work = bb_kernel_work(cell, plan, &instr);
    instr.bytes = bb_kernel_bytes(cell, plan, &instr);
    return instr;
}

struct bb_instr bb_instr_part(const struct bb_instr *whole, int first, int count)
{
    struct bb_instr part = *whole;
    float share = (float)count / (float)whole->range.count;
    part.range.first = first;
    part.range.count = count;
    part.tiles = whole->tiles / whole->range.count * count;
    part.work *= share;
    part.bytes *= share;
    return part;
}

void bb_instr_merge(struct bb_instr *instr, const struct bb_instr *next)
{
    instr->range.symbols += next->range.symbols;
    instr->piece.tiles.symbols |= next->piece.tiles.symbols;
    instr->tiles += next->tiles;
    instr->work += next->work;
    instr->bytes += next->bytes;
    instr->cpu_bytes += next->cpu_bytes;
}
