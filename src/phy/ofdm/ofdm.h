/* Between the fronthaul's samples and the resource grid of the antennas, for all channels: the OFDM transforms with
 * split 8, and with split 7.2 the packing of PRBs. Pure functions. */
#ifndef BB_PHY_OFDM_OFDM_H
#define BB_PHY_OFDM_OFDM_H

#include "phy/channel.h"

extern const struct bb_descriptors bb_ofdm_descriptors;

/* What a downlink slot ends with on the host. */
#define BB_SENT_BUFFERS (BB_ON(SAMPLES) | BB_ON(CLIPS))

static inline bb_stage_id bb_ofdm_transform(const struct bb_cell *cell)
{
    if (cell->compression == BB_COMPRESSION_MODULATION)
        return BB_STAGE_MODULATE_COMPRESS;
    if (cell->direction == BB_DOWNLINK)
        return cell->split == BB_SPLIT_8 ? BB_STAGE_IFFT : BB_STAGE_PACK;
    return cell->split == BB_SPLIT_8 ? BB_STAGE_FFT : BB_STAGE_UNPACK;
}

/* Loads each member's samples and, unless it fuses, leaves it with the grid of its BB_PART_TRANSFORM. */
void bb_ofdm_chain_uplink(struct bb_builder *builder);

/* Downlink control channels write their REs, which they have reserved, straight to the grid. PDSCH leaves zeros there
 * unless it is fused. These are the tiles that `clear_grid` must zero instead, which may be none. */
struct bb_tiles bb_ofdm_tiles_to_clear(const struct bb_cell *cell, const struct bb_plan *plan, bool fused);

/* For costs: how many of a range's PRBs have any reserved RE, counted in each of its symbols. */
int bb_ofdm_reserved_tiles(const struct bb_plan *plan, struct bb_range range);

/* Before any downlink channel. */
void bb_ofdm_chain_clearing(struct bb_builder *builder);

/* From the grid of each member's BB_PART_SPATIAL, unless it fuses, to the samples on the host. */
void bb_ofdm_chain_downlink(struct bb_builder *builder);

/* Operations to pack or unpack so many PRBs and symbols: a shift, a mask and a conversion for each half of a sample. */
static inline float bb_packing_operations(const struct bb_cell *cell, int tiles)
{
    return (float)tiles * 6 * BB_SUBCARRIERS * (float)cell->antennas;
}

/* Of a buffer that is laid out as a grid of so many streams: some of them, on a visit's PRBs and a run of symbols. */
struct bb_strided bb_grid_operand(const struct bb_visit *visit, int streams, struct bb_span which, int symbol,
                                  int symbols);

#endif
