/* The stages that estimate channels from SRS and make weights from them, their buffers, and their order. */
#include <string.h>

#include "kernels/srs/buffers.h"
#include "phy/ofdm/ofdm.h"
#include "phy/sch/sch.h"
#include "phy/srs/srs.h"

/* Despreading, and a filter of 48 real taps for each PRB and antenna. A port's estimates are written, and read and
 * written again once their mean is known. */
static struct bb_amount ports_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range ports,
                                   size_t prb_bytes)
{
    float operations = 0, antennas = (float)cell->antennas;
    for (const struct bb_srs_port *port = plan->srs + ports.first; port < plan->srs + ports.first + ports.count; port++)
        operations += (float)(BB_MULTIPLY_ADD * bb_srs_length(port) * port->symbols +
                              (4 * 48 + 3 * BB_MULTIPLY_ADD) * port->prbs);
    float read = (float)prb_bytes * (float)__builtin_popcount(plan->srs_symbols) / (float)plan->srs_count;
    return (struct bb_amount){operations * antennas, (float)ports.count * (float)cell->prbs * antennas *
                                                         (read + 3 * sizeof(struct bb_complex))};
}

static struct bb_amount estimate_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range ports)
{
    return ports_cost(cell, plan, ports, BB_ROW_BYTES);
}

static struct bb_amount fused_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range ports)
{
    struct bb_amount cost = ports_cost(cell, plan, ports, bb_cell_prb_bytes(cell));
    cost.operations += bb_packing_operations(cell, cell->prbs * __builtin_popcount(plan->srs_symbols));
    return cost;
}

enum { PER_PACKED_VALUE = 6 }; /* operations: its size, and then as for a sample */

/* The mean channel; its Gram matrix, the inverse of that, and their product. */
static struct bb_amount rzf_weights_cost(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range)
{
    struct bb_prb_sums sums = bb_prb_sums_of(plan, range);
    float antennas = (float)bb_cell_array(cell), packed = cell->array ? sums.layers / (float)cell->prb_group : 0;
    return (struct bb_amount){2 * antennas * (sums.layers + PER_PACKED_VALUE * packed) +
                                  BB_MULTIPLY_ADD * (1.5f * antennas * sums.region_squares + sums.region_cubes),
                              (float)range.count * (float)bb_beams_bytes_per_prb(cell) *
                                  (1 + 1 / (float)cell->prb_group)};
}

static void narrow_weights(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access)
{
    (void)plan;
    access->writes &= cell->array ? BB_ALL_BUFFERS : ~BB_ON(BUNDLES);
}

static int ports_of(const struct bb_plan *plan)
{
    return plan->srs_count;
}

static const struct bb_stage stages[] = {
    {BB_STAGE_SRS_ESTIMATE, "srs_estimate", BB_AXIS_LIST, ports_of, .reads = BB_ON(GRID),
     .writes = BB_ON(NEW_SRS_CHANNEL), .cost = estimate_cost, .stand_in = BB_STAGE_ESTIMATE},
    {BB_STAGE_UNPACK_SRS_ESTIMATE, "unpack_srs_estimate", BB_AXIS_LIST, ports_of, .reads = BB_ON(SAMPLES),
     .writes = BB_ON(NEW_SRS_CHANNEL), .cost = fused_cost, .stand_in = BB_STAGE_ESTIMATE},
    {BB_STAGE_RZF_WEIGHTS, "rzf_weights", BB_AXIS_PRBS, .reads = BB_ON(SRS_CHANNEL),
     .writes = BB_ON(BEAMS) | BB_ON(BUNDLES), .narrow = narrow_weights, .cost = rzf_weights_cost,
     .stand_in = BB_STAGE_WEIGHTS},
    {0},
};

/* So many values of each of some ports that has a bank, from a PRB on. Neighbouring ports in the same bank become one
 * operand. */
static bool offer_ports(struct bb_visit *visit, const int8_t *banks, struct bb_span ports, int prb, size_t values)
{
    const struct bb_cell *cell = visit->cell;
    size_t value = sizeof(struct bb_complex);
    ports = bb_span_common(ports, bb_span_of(0, cell->srs_ports));
    for (int first = ports.first, end = first; first < ports.end; first = end) {
        while (end < ports.end && banks[end] == banks[first])
            end++;
        if (banks[first] == BB_NO_BANK)
            continue;
        size_t offset = bb_srs_channel_index(cell, bb_srs_row(cell, banks[first], first), prb) * value;
        if (!bb_offer(visit, (struct bb_strided){.rows = end - first,
                                                 .planes = 1,
                                                 .offset = offset,
                                                 .row_bytes = values * value,
                                                 .row_stride = bb_srs_channel_index(cell, 1, 0) * value}))
            return false;
    }
    return true;
}

static size_t sounding_bytes(const struct bb_cell *cell)
{
    return cell->direction == BB_UPLINK || bb_cell_makes_weights(cell) ? BB_SRS_BANKS * bb_srs_bank_bytes(cell) : 0;
}

/* Its items are the cell's ports. */
static bool visit_sounding(struct bb_visit *visit)
{
    struct bb_span prbs = visit->tiles.prbs;
    return offer_ports(visit, visit->plan->banks, visit->tiles.blocks, prbs.first,
                       bb_srs_channel_index(visit->cell, 0, bb_span_length(prbs)));
}

static size_t sounded_bytes(const struct bb_cell *cell)
{
    return cell->direction == BB_UPLINK ? sounding_bytes(cell) : 0;
}

/* The ports that the slot sounds. Their lags go with the last PRB. */
static bool visit_sounded(struct bb_visit *visit)
{
    int8_t banks[BB_MAX_SRS_PORTS];
    memset(banks, BB_NO_BANK, sizeof banks);
    for (int i = 0; i < visit->plan->srs_count; i++)
        banks[visit->plan->srs[i].index] = visit->plan->srs[i].bank;
    const struct bb_cell *cell = visit->cell;
    struct bb_span prbs = visit->tiles.prbs;
    size_t lags = bb_srs_channel_index(cell, 1, 0) - bb_srs_channel_index(cell, 0, cell->prbs);
    bool last = prbs.first < prbs.end && prbs.end == cell->prbs;
    return offer_ports(visit, banks, bb_span_of(0, BB_MAX_SRS_PORTS), prbs.first,
                       bb_srs_channel_index(cell, 0, bb_span_length(prbs)) + (last ? lags : 0));
}

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_SRS_CHANNEL, BB_BY_PRB, BB_HOST_PER_CELL, .shared_with_cpu = true, .bytes = sounding_bytes,
     .visit = visit_sounding},
    {BB_BUFFER_NEW_SRS_CHANNEL, BB_BY_PRB, BB_HOST_PER_CELL, .shared_with_cpu = true, .alias_of = BB_BUFFER_SRS_CHANNEL,
     .bytes = sounded_bytes, .visit = visit_sounded},
    {0},
};

/* It is taken to be on every PRB. */
struct bb_channel_work bb_srs_work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    if (!(plan ? plan->srs_count : cell->srs_ports) || !bb_cell_takes_srs(cell))
        return (struct bb_channel_work){0};
    return (struct bb_channel_work){.stages = BB_RUNS(SRS_ESTIMATE),
                                    .fused_stages = cell->split == BB_SPLIT_7_2 ? BB_RUNS(UNPACK_SRS_ESTIMATE) : 0,
                                    .tiles = bb_tiles_of_symbols(cell, plan ? plan->srs_symbols : 0),
                                    .stores = BB_ON(NEW_SRS_CHANNEL)};
}

/* The leader estimates all ports. It can take them from the samples only if it has all of those. */
void bb_srs_chain(struct bb_builder *builder)
{
    unsigned symbols = builder->job->plan->srs_symbols;
    struct bb_piece sounded = {BB_ON(NEW_SRS_CHANNEL), builder->job->tiles};
    sounded.tiles.symbols = bb_symbols_around(symbols);
    bool shares_samples = builder->cut->scheme == BB_SCHEME_PRB || builder->cut->scheme == BB_SCHEME_SYMBOL;
    bool fused = bb_member_fuses(builder, builder->leader) && !shares_samples;
    for (int m = 0; !fused && m < builder->cut->width; m++) {
        struct bb_tiles tiles = builder->tiles[m][BB_PART_TRANSFORM];
        tiles.symbols &= sounded.tiles.symbols;
        if (bb_member_fuses(builder, m))
            bb_build_kernel(builder, m, BB_STAGE_UNPACK, tiles);
    }
    if (!fused)
        bb_build_collect(builder, BB_ON(GRID), BB_PART_TRANSFORM, symbols);
    bb_build_kernel(builder, builder->leader, fused ? BB_STAGE_UNPACK_SRS_ESTIMATE : BB_STAGE_SRS_ESTIMATE,
                    sounded.tiles);
    bb_ledger_move(builder->ledger, BB_STAGE_STORE, sounded, bb_device_of(builder, builder->leader), BB_HOST);
}

const struct bb_descriptors bb_srs_descriptors = {stages, buffers};
