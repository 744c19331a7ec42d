/* What the two shared channels, PUSCH and PDSCH, have in common: transport blocks and their coding, and the beams
 * between layers and antennas. Pure functions. */
#ifndef BB_PHY_SCH_SCH_H
#define BB_PHY_SCH_SCH_H

#include "phy/channel.h"

extern const struct bb_descriptors bb_sch_descriptors;

/* As in struct bb_channel. */
bool bb_sch_check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault);
bool bb_sch_fits_round(const struct bb_reserved *reserved, const struct bb_pdu *pdu, struct bb_grant_fault *fault);
struct bb_extent bb_sch_extent(const struct bb_pdu *pdu);
void bb_sch_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                 const struct bb_pdu *pdu);

/* Gives the results a block for each user, with what is known of it before any work. */
void bb_sch_open_blocks(struct bb_results *results);

/* A stage that works on the cell's streams names both grids, and bb_sch_narrow_to_streams leaves it one. */
#define BB_STREAM_BUFFERS (BB_ON(GRID) | BB_ON(BEAM_GRID))

void bb_sch_narrow_to_streams(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access);

/* The soft bits of a transport block stay together. */
int bb_sch_block_boundary(const struct bb_plan *plan, int block);

/* The `visit` of LLRS and QAM_INDICES: those of the tiles' code blocks that are sent on their PRBs and symbols. */
bool bb_sch_visit_coded(struct bb_visit *visit);

/* That of BYTES. */
bool bb_sch_visit_bytes(struct bb_visit *visit);

/* Sums over the PRBs of a range that have users, for costs. */
struct bb_prb_sums {
    float prbs, layers, squares, cubes; /* of 1, and of the powers of each PRB's layers */
    /* The same for what is done once for all PRBs of a region. */
    float regions, region_squares, region_cubes;
};

struct bb_prb_sums bb_prb_sums_of(const struct bb_plan *plan, struct bb_range range);

/* The tiles of a range that a stage works on. */
struct bb_tile_counts {
    int tiles;
    int layer_tiles; /* each tile once for each of its layers */
    int weights;     /* for an antenna: one for each layer of each region */
};

/* Those with data if `data` is set, and those of some further symbols. */
struct bb_tile_counts bb_count_tiles(const struct bb_plan *plan, struct bb_range range, bool data, unsigned symbols);

/* Of `beamform` and `precode`, whose products have so many `streams`, summed over the PRBs. */
struct bb_amount bb_sch_product_cost(const struct bb_cell *cell, struct bb_range range, float streams);

/* Of a stage that fuses such a product with packing, and has further operations and bytes for each layer's element. */
struct bb_amount bb_sch_fused_cost(const struct bb_cell *cell, struct bb_tile_counts counts,
                                   struct bb_amount per_point);

/* The edges of the LDPC graphs' rows that are sent, over a range of code blocks. */
float bb_sch_ldpc_edges(const struct bb_plan *plan, struct bb_range range);

/* Of one PRB's matrix between antennas and beams. */
static inline size_t bb_beams_bytes_per_prb(const struct bb_cell *cell)
{
    return (size_t)bb_cell_weight_rows(cell) * (size_t)bb_cell_array(cell) * sizeof(struct bb_complex);
}

#endif
