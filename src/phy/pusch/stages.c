/* What each stage of the PUSCH receiver reads, writes and costs. For costs the channel is taken to hold still, and so
 * to have one term in time and one set of weights. */
#include "kernels/pusch/deprecode.h"
#include "kernels/pusch/uci.h"
#include "phy/pusch/pusch.h"
#include "phy/sch/sch.h"

enum {
    ROW_PRODUCTS =
        BB_MULTIPLY_ADD * BB_SUBCARRIERS, /* operations for a complex multiply-add on each of a PRB's subcarriers */
    RESIDUAL_STREAMS = 16,                /* that `weights` looks at in most PRBs */
};

static float streams_of(const struct bb_cell *cell)
{
    return (float)bb_cell_streams(cell);
}

static float dmrs_symbols_of(const struct bb_plan *plan)
{
    return (float)__builtin_popcount(plan->dmrs_symbols);
}

static float llrs_per_point(const struct bb_plan *plan)
{
    return (float)plan->llrs / (float)plan->points;
}

/* Of one PRB, as is the next. */
static float channel_bytes(const struct bb_cell *cell, const struct bb_plan *plan)
{
    return BB_ROW_BYTES * (float)plan->most_layers * streams_of(cell);
}

static float weights_bytes(const struct bb_plan *plan)
{
    return BB_ROW_BYTES * (float)bb_weight_entries(plan->most_layers);
}

/* For each layer. irc is counted with half the interferers that it can reject, each taken out of the layer's channel.
 */
static float nulling_operations(const struct bb_cell *cell)
{
    return bb_cell_rejects_interference(cell) ? ROW_PRODUCTS * BB_MAX_INTERFERERS * streams_of(cell) : 0;
}

/* Three stages of prediction on 48 pairs, and a look at each PRB's DM-RS. */
static struct bb_amount antenna_noise_cost(const struct bb_cell *cell, const struct bb_plan *plan,
                                           struct bb_range range)
{
    (void)range;
    float antennas = (float)cell->antennas, rows = dmrs_symbols_of(plan) * (float)(plan->prb_end - plan->prb_start);
    return (struct bb_amount){antennas * (48 * 12 * BB_MULTIPLY_ADD + 2 * rows),
                              antennas * (96 * 2 * sizeof(struct bb_complex) + BB_SECTOR * rows)};
}

/* A sample of bounded size, and two rows of each PRB. */
static struct bb_amount measure_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range users)
{
    (void)cell;
    float prbs = 0, count = (float)users.count;
    for (int u = users.first; u < users.first + users.count; u++)
        prbs += (float)plan->users[u].grant.prbs;
    return (struct bb_amount){count * 1e5f + 20 * BB_MULTIPLY_ADD * prbs, count * 5e4f + 2 * BB_ROW_BYTES * prbs};
}

static struct bb_amount dmrs_beam_weights_cost(const struct bb_cell *cell, const struct bb_plan *plan,
                                               struct bb_range range)
{
    struct bb_prb_sums sums = bb_prb_sums_of(plan, range);
    float antennas = (float)cell->antennas, streams = streams_of(cell);
    return (struct bb_amount){
        BB_MULTIPLY_ADD * antennas * (streams * streams * sums.regions + 2 * BB_SUBCARRIERS * sums.layers),
        (float)range.count * (BB_ROW_BYTES * antennas * dmrs_symbols_of(plan) + (float)bb_beams_bytes_per_prb(cell))};
}

static struct bb_amount beamform_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    return bb_sch_product_cost(cell, range, streams_of(cell) * bb_prb_sums_of(plan, range).prbs);
}

/* Two DM-RS symbols, and 18 real taps. */
static struct bb_amount estimate_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    return (struct bb_amount){
        ROW_PRODUCTS * streams_of(cell) * bb_prb_sums_of(plan, range).layers * (2 + 9),
        (float)range.count * (BB_ROW_BYTES * streams_of(cell) * dmrs_symbols_of(plan) + channel_bytes(cell, plan))};
}

/* Two symbols less their pilots; for each direction, three iterations and its removal. */
static struct bb_amount irc_covariance_cost(const struct bb_cell *cell, const struct bb_plan *plan,
                                            struct bb_range range)
{
    struct bb_prb_sums sums = bb_prb_sums_of(plan, range);
    float streams = streams_of(cell), directions = fminf(streams - 1, BB_MAX_INTERFERERS);
    return (struct bb_amount){2 * ROW_PRODUCTS * streams * (3 * sums.layers + 7 * directions * sums.prbs),
                              (float)range.count * (2 * BB_ROW_BYTES * streams + channel_bytes(cell, plan) +
                                                    (float)bb_interference_bytes_per_prb(cell))};
}

/* The Gram matrix, its Cholesky factor and the inverse of that, and the residual. */
static struct bb_amount weights_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    struct bb_prb_sums sums = bb_prb_sums_of(plan, range);
    float streams = streams_of(cell), gram = (sums.squares + sums.layers) * streams / 2;
    float factor = (sums.cubes + sums.squares) / 3, residual = sums.layers * fminf(streams, RESIDUAL_STREAMS);
    return (struct bb_amount){ROW_PRODUCTS * (gram + factor + residual) + nulling_operations(cell) * sums.layers,
                              (float)range.count *
                                  (channel_bytes(cell, plan) + weights_bytes(plan) + BB_ROW_BYTES * streams)};
}

/* The matched filter, two triangles, and demapping. With beams, it also looks at each antenna for an erasure. */
static struct bb_amount equalize_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    struct bb_prb_sums sums = bb_prb_sums_of(plan, range);
    float streams = streams_of(cell);
    float per_symbol = ROW_PRODUCTS * (sums.layers * (streams + 4) + sums.squares) +
                       nulling_operations(cell) * sums.layers / BB_SYMBOLS;
    float per_tile = BB_ROW_BYTES * streams + BB_SUBCARRIERS * llrs_per_point(plan) * (float)plan->most_layers +
                     (float)(cell->beams ? BB_SECTOR * cell->antennas : 0);
    return (struct bb_amount){per_symbol * (float)range.symbols,
                              (float)range.count * (channel_bytes(cell, plan) + weights_bytes(plan)) +
                                  (float)bb_count_tiles(plan, range, true, 0).tiles * per_tile};
}

static struct bb_amount track_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range users)
{
    (void)cell;
    float pilots = 0;
    for (const struct bb_user *user = plan->users + users.first; user < plan->users + users.first + users.count; user++)
        pilots += (float)(user->grant.prbs * bb_dmrs_pilots_per_prb(user->grant.dmrs.type) * user->dmrs_sent *
                          user->transport.layers);
    return (struct bb_amount){7 * BB_MULTIPLY_ADD * pilots, 2 * sizeof(struct bb_complex) * pilots};
}

/* The fourth powers of a sample of the points, and three likelihoods. */
static struct bb_amount data_cfo_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range users)
{
    (void)cell;
    int rows = 0;
    for (const struct bb_user *user = plan->users + users.first; user < plan->users + users.first + users.count; user++)
        rows += (bb_user_needs_data_cfo(user) ? bb_user_cfo_rows(user) : 0) +
                (user->map.ptrs_symbols ? 1 + user->grant.prbs / BB_SUBCARRIERS : 0);
    float points = (float)(bb_max(rows, 1) * BB_PRB_ELEMENTS);
    return (struct bb_amount){200 * points, 2 * sizeof(struct bb_complex) * points};
}

static struct bb_amount demap_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    float per_tile = BB_ROW_BYTES * (bb_plan_is_tracked(cell, plan) ? 1.0f : 2) + BB_SUBCARRIERS * llrs_per_point(plan);
    return (struct bb_amount){5 * ROW_PRODUCTS * bb_prb_sums_of(plan, range).layers * (float)range.symbols,
                              (float)bb_count_tiles(plan, range, true, 0).layer_tiles * per_tile};
}

static struct bb_amount fused_dmrs_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    return bb_sch_fused_cost(cell, bb_count_tiles(plan, range, false, plan->dmrs_symbols),
                             (struct bb_amount){0, sizeof(struct bb_complex)});
}

static struct bb_amount fused_demap_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    return bb_sch_fused_cost(cell, bb_count_tiles(plan, range, true, 0),
                             (struct bb_amount){5 * BB_MULTIPLY_ADD, llrs_per_point(plan)});
}

/* A row for each antenna, and for each pilot its factor, which is worth about two rows. */
static struct bb_amount conversion_cost(const struct bb_plan *plan, struct bb_range prbs, int antennas)
{
    int rows = 0;
    for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++)
        if (user->grant.transform_precoding)
            rows += bb_max(bb_range_within(prbs, user->grant.prb_start, user->grant.prbs).count, 0) *
                    bb_popcount((unsigned)bb_user_dmrs_mask(user) & bb_range_symbols(prbs));
    float count = (float)bb_max(rows, 1);
    return (struct bb_amount){ROW_PRODUCTS * count * (float)(antennas + 2), 2 * BB_ROW_BYTES * count * (float)antennas};
}

static struct bb_amount convert_dmrs_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    return conversion_cost(plan, range, cell->antennas);
}

static struct bb_amount convert_antenna_dmrs_cost(const struct bb_cell *cell, const struct bb_plan *plan,
                                                  struct bb_range range)
{
    return conversion_cost(plan, (struct bb_range){0, cell->prbs, range.symbol_start, range.symbols}, range.count);
}

/* The weights, the transform and demapping. To track the phase, the samples are written and read once more. */
static struct bb_amount deprecode_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range users)
{
    struct bb_amount sum = {1, 1};
    for (const struct bb_user *user = plan->users + users.first; user < plan->users + users.first + users.count;
         user++) {
        if (!user->grant.transform_precoding)
            continue;
        float size = (float)(user->grant.prbs * BB_SUBCARRIERS), symbols = (float)bb_popcount(bb_spread_symbols(user));
        int values = (bb_plan_is_tracked(cell, plan) ? 1 : 2) + 2 * bb_user_tracks_samples(user);
        sum.operations += symbols * size * (5 * log2f(size) + 6 * BB_MULTIPLY_ADD);
        sum.bytes +=
            symbols * size * (float)(values * (int)sizeof(struct bb_complex) + user->transport.bits_per_symbol);
        if (user->occasions == 1 && !user->pusch.ptrs_symbols)
            sum.operations += 200 * symbols * (float)(bb_user_cfo_rows(user) * BB_SUBCARRIERS);
    }
    return sum;
}

/* Eight paths through the tree, or a Hadamard transform under each mask. */
static float uci_decoding_operations(struct bb_uci_code code)
{
    if (!bb_uci_is_polar(code))
        return code.bits > 2 ? (float)(8 * BB_REED_MULLER_BITS << bb_max(code.bits - 6, 0)) : 0;
    struct bb_polar_code polar = bb_uci_polar_code(code);
    return (float)(bb_uci_segments(code) * BB_POLAR_PATHS * (3 * polar.size * polar.levels + 32 * polar.info_bits));
}

/* Each LLR of the UCI is found and descrambled, and so is each of the data's that moves. */
static struct bb_amount uci_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range users)
{
    (void)cell;
    struct bb_amount sum = {1, 1};
    for (const struct bb_user *user = plan->users + users.first; user < plan->users + users.first + users.count;
         user++) {
        if (!bb_grant_has_uci(&user->grant))
            continue;
        float moved = user->transport.first_bit ? (float)bb_uci_reach(user) : 0;
        sum = (struct bb_amount){sum.operations + 4 * moved, sum.bytes + 2 * moved};
        for (int part = 0; part < BB_ULSCH_PARTS; part++) {
            struct bb_uci_code code = bb_pusch_uci_code(user, part);
            sum.operations += 16 * (float)code.coded_bits + uci_decoding_operations(code);
            sum.bytes += (float)(BB_SECTOR * user->pusch.layout.res[part]);
        }
    }
    return sum;
}

/* A dozen operations an edge in each iteration. */
static struct bb_amount decode_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    (void)cell;
    return (struct bb_amount){bb_sch_ldpc_edges(plan, range) * 12 * BB_USUAL_ITERATIONS,
                              (float)range.count * (float)(plan->llrs + plan->bytes) / (float)bb_max(plan->blocks, 1)};
}

/* Noise takes every iteration that is allowed. */
static float decode_share(const struct bb_cell *cell)
{
    return fminf((float)BB_USUAL_ITERATIONS / (float)cell->max_iterations, 1);
}

int bb_pusch_count_users(const struct bb_plan *plan)
{
    return plan->user_count;
}

static int grants_of(const struct bb_plan *plan)
{
    return plan->grant_count;
}

/* With category B, what is tracked is the radio's streams. */
static void on_layers(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    (void)cell;
    if (!plan->is_tracked)
        return;
    access->reads ^= BB_STREAM_BUFFERS;
    access->writes ^= access->writes & BB_ON(BEAM_GRID) ? BB_STREAM_BUFFERS : 0;
}

/* A GPU leaves the samples there while it tracks their phase. */
static void on_kept_points(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    bb_buffer_set others = bb_plan_is_tracked(cell, plan) ? BB_ON(POINTS) | BB_ON(DMRS_STATS)
                                                          : BB_ON(BEAM_GRID) | BB_ON(SINR) | BB_ON(TRACKS);
    access->reads &= ~others;
    access->writes &= ~others;
    on_layers(cell, plan, access);
}

static void on_fused_data(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    (void)cell;
    access->writes &= plan->low_papr_symbols ? ~UINT64_C(0) : ~BB_ON(BEAM_GRID);
}

static void on_dmrs(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    bb_sch_narrow_to_streams(cell, plan, access);
    access->symbols = (uint16_t)plan->dmrs_symbols;
}

/* A halo stays within a region, and with beams no cut divides one. */
static void on_dmrs_with_halo(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    on_dmrs(cell, plan, access);
    access->halo = access->reads & BB_ON(GRID);
}

static void on_data_with_halo(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    bb_sch_narrow_to_streams(cell, plan, access);
    access->halo = access->reads & BB_ON(GRID);
    access->writes &= plan->needs_data_cfo || plan->low_papr_symbols ? ~UINT64_C(0) : ~BB_ON(POINTS);
}

#define MEASURED (BB_ON(ANTENNA_WEIGHTS) | BB_ON(DMRS_STATS))
#define ESTIMATED (BB_STREAM_BUFFERS | MEASURED | BB_ON(CHANNEL))
#define TRACKED (BB_ON(TRACKS) | BB_ON(SINR))
#define EQUALIZED (BB_ON(BEAM_GRID) | BB_ON(POINTS) | TRACKED)

const struct bb_stage bb_pusch_stages[] = {
    {BB_STAGE_ANTENNA_NOISE, "antenna_noise", BB_AXIS_NONE, .reads = BB_ON(GRID), .writes = BB_ON(ANTENNA_WEIGHTS),
     .narrow = on_dmrs, .cost = antenna_noise_cost, .stand_in = BB_STAGE_MEASURE},
    {BB_STAGE_MEASURE, "measure", BB_AXIS_LIST, bb_pusch_count_users, .reads = BB_ON(GRID) | BB_ON(ANTENNA_WEIGHTS),
     .writes = BB_ON(DMRS_STATS) | BB_ON(TRACKS), .narrow = on_dmrs, .cost = measure_cost},
    {BB_STAGE_DMRS_BEAM_WEIGHTS, "dmrs_beam_weights", BB_AXIS_PRBS, .reads = BB_ON(GRID) | MEASURED,
     .writes = BB_ON(BEAMS), .narrow = on_dmrs, .cost = dmrs_beam_weights_cost},
    {BB_STAGE_BEAMFORM, "beamform", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(GRID) | BB_ON(BEAMS),
     .writes = BB_ON(BEAM_GRID), .cost = beamform_cost},
    {BB_STAGE_ESTIMATE, "estimate", BB_AXIS_PRBS, .reads = BB_STREAM_BUFFERS | BB_ON(DMRS_STATS),
     .writes = BB_ON(CHANNEL), .narrow = on_dmrs_with_halo, .cost = estimate_cost},
    {BB_STAGE_IRC_COVARIANCE, "irc_covariance", BB_AXIS_PRBS, .reads = ESTIMATED, .writes = BB_ON(INTERFERENCE),
     .narrow = on_dmrs, .cost = irc_covariance_cost, .stand_in = BB_STAGE_ESTIMATE},
    {BB_STAGE_WEIGHTS, "weights", BB_AXIS_PRBS, .reads = ESTIMATED | BB_ON(INTERFERENCE),
     .writes = BB_ON(WEIGHTS) | BB_ON(SINR), .narrow = on_dmrs, .cost = weights_cost},
    {BB_STAGE_EQUALIZE, "equalize", BB_AXIS_PRBS, .by_symbol = true,
     .reads = ESTIMATED | BB_ON(INTERFERENCE) | BB_ON(WEIGHTS), .writes = BB_ON(LLRS) | BB_ON(POINTS),
     .narrow = on_data_with_halo, .cost = equalize_cost},
    {BB_STAGE_TRACK, "track", BB_AXIS_LIST, bb_pusch_count_users, .reads = BB_STREAM_BUFFERS, .writes = TRACKED,
     .narrow = on_dmrs, .cost = track_cost, .stand_in = BB_STAGE_MEASURE},
    {BB_STAGE_DATA_CFO, "data_cfo", BB_AXIS_LIST, bb_pusch_count_users, .reads = EQUALIZED, .writes = BB_ON(TRACKS),
     .narrow = on_layers, .cost = data_cfo_cost, .stand_in = BB_STAGE_MEASURE},
    {BB_STAGE_DEMAP, "demap", BB_AXIS_PRBS, .by_symbol = true, .reads = EQUALIZED, .writes = BB_ON(LLRS),
     .narrow = on_layers, .cost = demap_cost, .stand_in = BB_STAGE_EQUALIZE},
    {BB_STAGE_UNPACK_BEAMFORM_DMRS, "unpack_beamform_dmrs", BB_AXIS_PRBS, .by_symbol = true,
     .reads = BB_ON(SAMPLES) | BB_ON(BEAMS), .writes = BB_ON(BEAM_GRID), .narrow = on_dmrs, .cost = fused_dmrs_cost,
     .stand_in = BB_STAGE_EQUALIZE},
    {BB_STAGE_UNPACK_BEAMFORM_DEMAP, "unpack_beamform_demap", BB_AXIS_PRBS, .by_symbol = true,
     .reads = BB_ON(SAMPLES) | BB_ON(BEAMS) | TRACKED, .writes = BB_ON(LLRS) | BB_ON(BEAM_GRID),
     .narrow = on_fused_data, .cost = fused_demap_cost, .stand_in = BB_STAGE_EQUALIZE},
    {BB_STAGE_DECODE, "decode", BB_AXIS_BLOCKS, .reads = BB_ON(LLRS) | BB_ON(SOFT),
     .writes = BB_ON(BLOCK_STATUS) | BB_ON(BYTES), .cost = decode_cost, .usual_share = decode_share},
    {BB_STAGE_CONVERT_DMRS, "convert_dmrs", BB_AXIS_PRBS, .by_symbol = true, .reads = BB_ON(GRID),
     .writes = BB_ON(GRID), .cost = convert_dmrs_cost, .stand_in = BB_STAGE_UNPACK},
    {BB_STAGE_CONVERT_ANTENNA_DMRS, "convert_antenna_dmrs", BB_AXIS_ANTENNAS, .by_symbol = true, .reads = BB_ON(GRID),
     .writes = BB_ON(GRID), .cost = convert_antenna_dmrs_cost, .stand_in = BB_STAGE_UNPACK},
    {BB_STAGE_DEPRECODE, "deprecode", BB_AXIS_LIST, bb_pusch_count_users,
     .reads = EQUALIZED | BB_ON(DMRS_STATS) | BB_ON(LLRS), .writes = BB_ON(LLRS) | BB_ON(POINTS) | BB_ON(BEAM_GRID),
     .narrow = on_kept_points, .cost = deprecode_cost, .stand_in = BB_STAGE_FFT},
    {BB_STAGE_UCI, "uci", BB_AXIS_LIST, grants_of, .reads = BB_ON(LLRS), .writes = BB_ON(LLRS) | BB_ON(UCI),
     .cost = uci_cost, .stand_in = BB_STAGE_MEASURE},
    {0},
};
