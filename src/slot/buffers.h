/* The buffers that a slot passes through, and the layouts that several channels share. Plain data and pure functions.
 *
 * Every kind of device uses these layouts, but for the three buffers marked private: in those a PRB has the same bytes
 * everywhere, and each kind of device arranges them in its own way. */
#ifndef BB_SLOT_BUFFERS_H
#define BB_SLOT_BUFFERS_H

#include "instr/tiles.h"
#include "slot/plan.h"

/* Each is described in its channel's folder of src/phy. The structs are in that channel's buffers.h in kernels. */
enum bb_buffer {
    BB_BUFFER_PLAN,            /* struct bb_plan */
    BB_BUFFER_SAMPLES,         /* see nr/cell.h */
    BB_BUFFER_GRID,            /* complex [PRB][antenna][symbol][subcarrier] */
    BB_BUFFER_ANTENNA_WEIGHTS, /* struct bb_antenna_weights */
    BB_BUFFER_DMRS_STATS,      /* struct bb_dmrs_stats [user] */
    BB_BUFFER_BEAMS,           /* private: complex, beams x antennas for each PRB */
    BB_BUFFER_BEAM_GRID,       /* complex [PRB][beam][symbol][subcarrier] */
    BB_BUFFER_CHANNEL,         /* private: complex, terms x layers x streams for each subcarrier */
    BB_BUFFER_INTERFERENCE,    /* for each PRB: struct bb_interference, then complex [interferer][stream] */
    BB_BUFFER_WEIGHTS,         /* private: struct bb_prb_noise; complex, bb_weight_entries for each element */
    BB_BUFFER_POINTS,          /* equalised symbols that wait for `data_cfo`: see bb_layer_points */
    BB_BUFFER_LLRS,            /* int8_t, each user's coded bits in order and still scrambled; positive for a 0 */
    BB_BUFFER_SINR,            /* struct bb_prb_sinr [PRB][max_layers] */
    BB_BUFFER_BLOCK_STATUS,    /* struct bb_code_block_status [code block] */
    BB_BUFFER_BYTES,           /* each user's transport block and CRC; in the downlink, room for that */
    BB_BUFFER_DUMP_CHANNEL,    /* complex [layer of the region][stream][subcarrier of the carrier], at mid-slot */
    BB_BUFFER_DUMP_POINTS,     /* complex, each user's equalised modulation symbols in order */
    BB_BUFFER_SRS_CHANNEL,     /* from earlier SRS, that weights are made from: see kernels/srs/buffers.h */
    BB_BUFFER_NEW_SRS_CHANNEL, /* the same from the slot's own SRS */
    BB_BUFFER_TRACKS,          /* struct bb_track [user][BB_MAX_USER_LAYERS] */
    BB_BUFFER_QAM_INDICES,     /* uint8_t, the scrambled bits of each modulation symbol; the first in bit 0 */
    BB_BUFFER_CLIPS, /* uint32_t [symbol][bb_clip_columns]: values of I or Q at full scale, the prefix included */
    BB_BUFFER_SOFT,  /* struct bb_soft_page [harq_blocks]. The host and each device have one for all slots */
    BB_BUFFER_UCI,   /* struct bb_decoded_uci [grant], of PUSCH */
    BB_BUFFER_PUCCH_RESULTS, /* see kernels/pucch/buffers.h */
    BB_BUFFER_PRACH_BINS,    /* see kernels/prach/buffers.h, as for the next three */
    BB_BUFFER_PRACH_EARLIER,
    BB_BUFFER_PRACH_LATER,
    BB_BUFFER_PREAMBLES,
    BB_BUFFER_BUNDLES,    /* weights for a category B radio: see bb_bundle_offset */
    BB_BUFFER_SIC_STATUS, /* as BB_BUFFER_BLOCK_STATUS and BB_BUFFER_BYTES, from `redecode` */
    BB_BUFFER_SIC_BYTES,
    BB_BUFFER_KEPT_LLRS, /* as BB_BUFFER_LLRS, negated: what has been added to the soft bits of a block that failed */
    BB_BUFFERS,
};

#define BB_ON(name) BB_BIT(BB_BUFFER_##name)
#define BB_ALL_BUFFERS (BB_BIT(BB_BUFFERS) - 1)

/* What `bbpool decode --dump` writes. */
#define BB_DUMP_BUFFERS (BB_ON(LLRS) | BB_ON(DUMP_CHANNEL) | BB_ON(DUMP_POINTS))

enum { BB_PRB_ELEMENTS = BB_SYMBOLS * BB_SUBCARRIERS };

/* In complex values, in either grid. */
BB_INLINE size_t bb_grid_index(int streams, int prb, int stream, int symbol)
{
    return (((size_t)prb * streams + stream) * BB_SYMBOLS + symbol) * BB_SUBCARRIERS;
}

/* In bytes. A region's weights for one stream are a bundle, which is packed as in nr/beams.h. */
BB_INLINE size_t bb_bundle_offset(const struct bb_cell *cell, int stream, int region)
{
    return ((size_t)stream * cell->prbs + region) * bb_beam_stride(cell);
}

/* Clips are counted along the axis that their stage is cut by: antennas for `ifft`, and PRBs for `pack`. */
BB_INLINE int bb_clip_columns(const struct bb_cell *cell)
{
    return cell->split == BB_SPLIT_8 ? cell->antennas : cell->prbs;
}

/* The most that a slot's grants can have: modulation symbols, users, code blocks, and bytes with their CRCs. */

BB_INLINE size_t bb_most_points(const struct bb_cell *cell)
{
    return (size_t)cell->prbs * BB_PRB_ELEMENTS * (size_t)cell->max_layers;
}

BB_INLINE size_t bb_most_users(const struct bb_cell *cell)
{
    return (size_t)bb_min(BB_MAX_USERS, cell->prbs * cell->max_layers);
}

BB_INLINE int bb_most_code_blocks(const struct bb_cell *cell)
{
    /* All but one of a user's code blocks take up over 1000 modulation symbols each. */
    return (int)(bb_most_points(cell) / 1000 + bb_most_users(cell));
}

BB_INLINE size_t bb_most_block_bytes(const struct bb_cell *cell)
{
    return bb_most_points(cell) + bb_most_users(cell) * 8;
}

#endif
