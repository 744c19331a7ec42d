#include "phy/ofdm/ofdm.h"
#include "phy/sch/sch.h"

static int prbs_within(const struct bb_region *region, struct bb_range range)
{
    return bb_max(bb_range_within(range, region->prb_start, region->prbs).count, 0);
}

struct bb_prb_sums bb_prb_sums_of(const struct bb_plan *plan, struct bb_range range)
{
    struct bb_prb_sums sums = {0};
    for (const struct bb_region *region = plan->regions; region < plan->regions + plan->region_count; region++) {
        float prbs = (float)prbs_within(region, range), layers = region->layers;
        if (prbs == 0)
            continue;
        float share = prbs / (float)region->prbs;
        sums.prbs += prbs;
        sums.layers += prbs * layers;
        sums.squares += prbs * layers * layers;
        sums.cubes += prbs * layers * layers * layers;
        sums.regions += share;
        sums.region_squares += share * layers * layers;
        sums.region_cubes += share * layers * layers * layers;
    }
    return sums;
}

struct bb_tile_counts bb_count_tiles(const struct bb_plan *plan, struct bb_range range, bool data, unsigned symbols)
{
    struct bb_tile_counts counts = {0};
    for (const struct bb_region *region = plan->regions; region < plan->regions + plan->region_count; region++) {
        unsigned used = (symbols | (data ? region->symbols : 0)) & bb_range_symbols(range);
        int tiles = prbs_within(region, range) * __builtin_popcount(used);
        counts.tiles += tiles;
        counts.layer_tiles += tiles * region->layers;
        counts.weights += tiles ? region->layers : 0;
    }
    return counts;
}

struct bb_amount bb_sch_product_cost(const struct bb_cell *cell, struct bb_range range, float streams)
{
    float rows = (float)(range.symbols * (cell->antennas + bb_cell_streams(cell)));
    return (struct bb_amount){BB_MULTIPLY_ADD * BB_SUBCARRIERS * streams * (float)(cell->antennas * range.symbols),
                              (float)range.count * ((float)bb_beams_bytes_per_prb(cell) + rows * BB_ROW_BYTES)};
}

struct bb_amount bb_sch_fused_cost(const struct bb_cell *cell, struct bb_tile_counts counts, struct bb_amount per_point)
{
    float points = (float)counts.layer_tiles * BB_SUBCARRIERS, antennas = (float)cell->antennas;
    float per_antenna =
        (float)((size_t)counts.tiles * bb_cell_prb_bytes(cell) + (size_t)counts.weights * sizeof(struct bb_complex));
    /* A range without any of its symbols still takes a launch, and the cost model divides by the work. */
    return (struct bb_amount){bb_packing_operations(cell, bb_max(counts.tiles, 1)) +
                                  points * (BB_MULTIPLY_ADD * antennas + per_point.operations),
                              antennas * per_antenna + points * per_point.bytes};
}

float bb_sch_ldpc_edges(const struct bb_plan *plan, struct bb_range range)
{
    float edges = 0;
    for (const struct bb_user *user = plan->users; user < plan->users + plan->grant_count; user++) {
        const struct bb_transport *t = &user->transport;
        if (!t->blocks)
            continue;
        const struct bb_ldpc_graph *graph = bb_ldpc_graph(t->graph);
        int blocks = bb_max(bb_range_within(range, user->first_block, t->blocks).count, 0);
        int parity_bits = bb_transport_coded_bits(t) / t->blocks - t->block_bits;
        int rows = bb_clamp(parity_bits / t->lifting + BB_LDPC_PUNCTURED_COLUMNS + 1, BB_LDPC_CORE_ROWS, graph->rows);
        edges += (float)blocks * (float)(graph->row_start[rows] * bb_max(t->lifting, 64));
    }
    return edges;
}
