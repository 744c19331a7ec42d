#include "instr/work.h"

#include "nr/dmrs.h"
#include "nr/ldpc_graph.h"

enum {
    MULTIPLY_ADD = 8,      /* real operations in a complex one */
    RESIDUAL_STREAMS = 16, /* that `weights` looks at in most PRBs */
    SECTOR = 32,           /* the fewest bytes that memory gives */
};

static float prb_work(const struct bb_cell *cell, enum bb_instr_type type, const struct bb_region *region, int symbols)
{
    float streams = (float)bb_cell_streams(cell), layers = region->layers, antennas = (float)cell->antennas;
    /* irc is counted with half the interferers that it can reject. Each is taken out of every layer's channel. */
    float nulls =
        bb_cell_rejects_interference(cell) ? MULTIPLY_ADD * BB_SUBCARRIERS * BB_MAX_INTERFERERS * streams * layers : 0;
    switch (type) {
    case BB_INSTR_RZF_WEIGHTS: /* the mean channel; its Gram matrix, the inverse of that, and their product */
        return antennas * layers * 2 +
               MULTIPLY_ADD * layers * layers * (1.5f * antennas + layers) / (float)region->prbs;
    case BB_INSTR_PRECODE:
        return MULTIPLY_ADD * BB_SUBCARRIERS * layers * antennas * (float)symbols;
    case BB_INSTR_DEMAP:
        return MULTIPLY_ADD * BB_SUBCARRIERS * layers * 5 * (float)symbols;
    case BB_INSTR_MODULATE:
        return BB_SUBCARRIERS * (6 * layers + 2 * streams) * (float)symbols;
    case BB_INSTR_DMRS_BEAM_WEIGHTS:
        return MULTIPLY_ADD * antennas * (streams * streams / (float)region->prbs + 2 * BB_SUBCARRIERS * layers);
    case BB_INSTR_BEAMFORM:
        return MULTIPLY_ADD * BB_SUBCARRIERS * streams * antennas * (float)symbols;
    case BB_INSTR_ESTIMATE: /* two DM-RS symbols, and 18 real taps */
        return MULTIPLY_ADD * BB_SUBCARRIERS * streams * layers * (2 + 9);
    case BB_INSTR_IRC_COVARIANCE: /* two symbols less their pilots; for each direction, three iterations and its removal
                                   */
        return MULTIPLY_ADD * 2 * BB_SUBCARRIERS * streams * (3 * layers + 7 * fminf(streams - 1, BB_MAX_INTERFERERS));
    case BB_INSTR_WEIGHTS:
        return MULTIPLY_ADD * BB_SUBCARRIERS * layers * (layers + 1) * (streams / 2 + layers / 3) + nulls +
               MULTIPLY_ADD * BB_SUBCARRIERS * layers * fminf(streams, RESIDUAL_STREAMS);
    default: /* the matched filter, two triangles, and demapping */
        return MULTIPLY_ADD * BB_SUBCARRIERS * layers * (streams + layers + 4) * (float)symbols +
               nulls * (float)symbols / BB_SYMBOLS;
    }
}

static int prbs_within(const struct bb_region *region, struct bb_range range)
{
    return bb_max(bb_min(region->prb_start + region->prbs, range.first + range.count) -
                      bb_max(region->prb_start, range.first),
                  0);
}

static float prbs_work(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_instr *instr)
{
    float work = 0;
    for (const struct bb_region *region = plan->regions; region < plan->regions + plan->region_count; region++)
        if (prbs_within(region, instr->range))
            work +=
                (float)prbs_within(region, instr->range) * prb_work(cell, instr->type, region, instr->range.symbols);
    return work;
}

/* A shift, a mask and a conversion for each half of a sample. */
static float packing_work(const struct bb_cell *cell, int tiles)
{
    return (float)tiles * 6 * BB_SUBCARRIERS * (float)cell->antennas;
}

/* The tiles of a range that a stage works on: those with DM-RS for `unpack_beamform_dmrs`, all for
 * `modulate_precode_pack`, and else those with data.
 */
struct usage {
    int tiles;
    int layer_tiles; /* each tile once for each of its layers */
    int weights;     /* for an antenna: one for each layer of each region */
};

static struct usage usage_of(const struct bb_plan *plan, const struct bb_instr *instr)
{
    struct usage usage = {0};
    for (const struct bb_region *region = plan->regions; region < plan->regions + plan->region_count; region++) {
        unsigned symbols = instr->type == BB_INSTR_UNPACK_BEAMFORM_DMRS    ? plan->dmrs_symbols
                           : instr->type == BB_INSTR_MODULATE_PRECODE_PACK ? region->symbols | plan->dmrs_symbols
                                                                           : region->symbols;
        int tiles = prbs_within(region, instr->range) * __builtin_popcount(symbols & bb_range_symbols(instr->range));
        usage.tiles += tiles;
        usage.layer_tiles += tiles * region->layers;
        usage.weights += tiles ? region->layers : 0;
    }
    if (instr->type == BB_INSTR_MODULATE_PRECODE_PACK) /* silence is packed too */
        usage.tiles = instr->tiles;
    return usage;
}

static float fused_work(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_instr *instr)
{
    struct usage usage = usage_of(plan, instr);
    int mapping = instr->type == BB_INSTR_UNPACK_BEAMFORM_DEMAP   ? 5 * MULTIPLY_ADD
                  : instr->type == BB_INSTR_MODULATE_PRECODE_PACK ? MULTIPLY_ADD
                                                                  : 0;
    /* A range without any of its symbols still takes a launch, and the cost model divides by the work. */
    return packing_work(cell, bb_max(usage.tiles, 1)) +
           (float)usage.layer_tiles * (float)(BB_SUBCARRIERS * (MULTIPLY_ADD * cell->antennas + mapping));
}

static float llrs_per_point(const struct bb_plan *plan)
{
    return (float)plan->llrs / (float)plan->points;
}

static float fused_bytes(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_instr *instr)
{
    struct usage usage = usage_of(plan, instr);
    float per_point = instr->type == BB_INSTR_UNPACK_BEAMFORM_DMRS    ? sizeof(struct bb_complex)
                      : instr->type == BB_INSTR_UNPACK_BEAMFORM_DEMAP ? llrs_per_point(plan)
                                                                      : 1;
    return (float)cell->antennas * ((float)usage.tiles * (float)bb_cell_prb_bytes(cell) +
                                    (float)usage.weights * sizeof(struct bb_complex)) +
           (float)usage.layer_tiles * BB_SUBCARRIERS * per_point;
}

/* The edges of the rows that are sent. */
static float blocks_edges(const struct bb_plan *plan, struct bb_range range)
{
    float work = 0;
    for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++) {
        const struct bb_transport *t = &user->transport;
        const struct bb_ldpc_graph *graph = bb_ldpc_graph(t->graph);
        int blocks =
            bb_min(user->first_block + t->blocks, range.first + range.count) - bb_max(user->first_block, range.first);
        int parity_bits = bb_transport_coded_bits(t) / t->blocks - t->block_bits;
        int rows = bb_clamp(parity_bits / t->lifting + BB_LDPC_PUNCTURED_COLUMNS + 1, BB_LDPC_CORE_ROWS, graph->rows);
        work += (float)bb_max(blocks, 0) * (float)(graph->row_start[rows] * bb_max(t->lifting, 64));
    }
    return work;
}

static float pilots_of(const struct bb_plan *plan, struct bb_range range)
{
    float pilots = 0;
    for (const struct bb_user *user = plan->users + range.first; user < plan->users + range.first + range.count; user++)
        pilots += (float)(user->grant.prbs * bb_dmrs_pilots_per_prb(user->grant.dmrs.type) * user->dmrs_sent *
                          user->transport.layers);
    return pilots;
}

static float prbs_of(const struct bb_plan *plan, struct bb_range users)
{
    int prbs = 0;
    for (int u = users.first; u < users.first + users.count; u++)
        prbs += plan->users[u].grant.prbs;
    return (float)prbs;
}

/* What `data_cfo` looks at. */
static float sampled_points(const struct bb_plan *plan, struct bb_range range)
{
    int rows = 0;
    for (const struct bb_user *user = plan->users + range.first; user < plan->users + range.first + range.count; user++)
        rows += bb_user_needs_data_cfo(user) ? bb_user_cfo_rows(user) : 0;
    return (float)(bb_max(rows, 1) * BB_PRB_ELEMENTS);
}

/* Despreading, and a filter of 48 real taps for each PRB and antenna. */
static float ports_work(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    float work = 0;
    for (const struct bb_srs_port *port = plan->srs + range.first; port < plan->srs + range.first + range.count; port++)
        work += (float)(MULTIPLY_ADD * bb_srs_length(port) * port->symbols + (4 * 48 + 3 * MULTIPLY_ADD) * port->prbs);
    return work * (float)cell->antennas;
}

float bb_kernel_work(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_instr *instr)
{
    switch (bb_instr_traits(instr->type)->axis) {
    case BB_AXIS_NONE: /* `antenna_noise`: three stages of prediction on 48 pairs, and a look at each PRB's DM-RS */
        return (float)cell->antennas * (float)(48 * 12 * MULTIPLY_ADD + 2 * (plan->prb_end - plan->prb_start) *
                                                                            __builtin_popcount(plan->dmrs_symbols));
    case BB_AXIS_ANTENNAS:
        return (float)instr->tiles * 5 * (float)cell->fft_size * log2f((float)cell->fft_size);
    case BB_AXIS_USERS: /* `measure` looks at a sample of bounded size, and at two rows of each PRB */
        if (instr->type == BB_INSTR_DATA_CFO) /* the fourth powers, and three likelihoods */
            return 200 * sampled_points(plan, instr->range);
        return instr->type == BB_INSTR_MEASURE
                   ? (float)instr->tiles * 1e5f + 20 * MULTIPLY_ADD * prbs_of(plan, instr->range)
                   : MULTIPLY_ADD * 7 * pilots_of(plan, instr->range);
    case BB_AXIS_PORTS:
        return ports_work(cell, plan, instr->range) +
               (instr->type == BB_INSTR_UNPACK_SRS_ESTIMATE
                    ? packing_work(cell, cell->prbs * __builtin_popcount(plan->srs_symbols))
                    : 0);
    case BB_AXIS_PRBS:
        if (instr->type == BB_INSTR_UNPACK || instr->type == BB_INSTR_PACK)
            return packing_work(cell, instr->tiles);
        if (instr->type == BB_INSTR_UNPACK_BEAMFORM_DMRS || instr->type == BB_INSTR_UNPACK_BEAMFORM_DEMAP ||
            instr->type == BB_INSTR_MODULATE_PRECODE_PACK)
            return fused_work(cell, plan, instr);
        return prbs_work(cell, plan, instr);
    default: /* a dozen operations an edge in each iteration; to encode one, and about two for rate matching */
        return blocks_edges(plan, instr->range) * (instr->type == BB_INSTR_DECODE ? 12 * BB_USUAL_ITERATIONS : 3);
    }
}

/* Each operand once, in whole sectors where it is scattered. The channel is taken to hold still, and so to have one
 * term and one set of weights. */
float bb_kernel_bytes(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_instr *instr)
{
    float row = BB_SUBCARRIERS * sizeof(struct bb_complex), layers = (float)plan->most_layers;
    float streams = (float)bb_cell_streams(cell), antennas = (float)cell->antennas, tiles = (float)instr->tiles;
    float pilots = (float)__builtin_popcount(plan->dmrs_symbols), count = (float)instr->range.count;
    float beams = streams * antennas * sizeof(struct bb_complex), channel = row * layers * streams;
    float weights = row * (float)bb_weight_entries(plan->most_layers);
    switch (instr->type) {
    case BB_INSTR_FFT:
    case BB_INSTR_IFFT:
        return tiles * ((float)bb_cell_row_offset(cell, 0, 1) + row * (float)cell->prbs);
    case BB_INSTR_UNPACK:
    case BB_INSTR_PACK:
        return tiles * antennas * ((float)bb_cell_prb_bytes(cell) + row);
    case BB_INSTR_ANTENNA_NOISE:
        return antennas *
               (96 * 2 * sizeof(struct bb_complex) + SECTOR * pilots * (float)(plan->prb_end - plan->prb_start));
    case BB_INSTR_IRC_COVARIANCE:
        return count * (2 * row * streams + channel + (float)bb_interference_bytes_per_prb(cell));
    case BB_INSTR_MEASURE:
        return tiles * 5e4f + 2 * row * prbs_of(plan, instr->range);
    case BB_INSTR_DMRS_BEAM_WEIGHTS:
        return count * (row * antennas * pilots + beams);
    case BB_INSTR_BEAMFORM:
    case BB_INSTR_PRECODE:
        return count * beams + tiles * row * (antennas + streams);
    case BB_INSTR_ESTIMATE:
        return count * (row * streams * pilots + channel);
    case BB_INSTR_WEIGHTS:
        return count * (channel + weights + row * streams);
    case BB_INSTR_DATA_CFO:
        return sampled_points(plan, instr->range) * 2 * sizeof(struct bb_complex);
    case BB_INSTR_EQUALIZE: /* with beams, it also looks at each antenna for an erasure */
        return count * (channel + weights) +
               (float)usage_of(plan, instr).tiles * (row * streams + BB_SUBCARRIERS * llrs_per_point(plan) * layers +
                                                     (cell->beams ? SECTOR * antennas : 0));
    case BB_INSTR_SRS_ESTIMATE:
    case BB_INSTR_UNPACK_SRS_ESTIMATE: /* a port's estimates are written, and read and written again once their mean is
                                          known */
        return count * (float)cell->prbs * antennas *
               ((instr->type == BB_INSTR_SRS_ESTIMATE ? row : (float)bb_cell_prb_bytes(cell)) *
                    (float)__builtin_popcount(plan->srs_symbols) / (float)plan->srs_count +
                3 * sizeof(struct bb_complex));
    case BB_INSTR_UNPACK_BEAMFORM_DMRS:
    case BB_INSTR_UNPACK_BEAMFORM_DEMAP:
    case BB_INSTR_MODULATE_PRECODE_PACK:
        return fused_bytes(cell, plan, instr);
    case BB_INSTR_RZF_WEIGHTS:
        return count * beams * (1 + 1 / (float)cell->prb_group);
    case BB_INSTR_TRACK:
        return pilots_of(plan, instr->range) * 2 * sizeof(struct bb_complex);
    case BB_INSTR_DEMAP:
        return (float)usage_of(plan, instr).layer_tiles *
               ((bb_cell_is_sounded(cell) ? row : 2 * row) + BB_SUBCARRIERS * llrs_per_point(plan));
    case BB_INSTR_MODULATE:
        return tiles * (BB_SUBCARRIERS * layers + row * streams);
    case BB_INSTR_ENCODE:
        return count * (float)(plan->points + plan->bytes) / (float)plan->blocks;
    default:
        return count * (float)(plan->llrs + plan->bytes) / (float)plan->blocks;
    }
}
