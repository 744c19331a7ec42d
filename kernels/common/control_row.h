/* What the kernels of the SSB, PDCCH and CSI-RS share. Each makes rows, which are one PRB of one symbol, and writes
 * some of their subcarriers straight to the antennas' grid. For CPU and GPU alike. */
#ifndef BB_KERNELS_COMMON_CONTROL_ROW_H
#define BB_KERNELS_COMMON_CONTROL_ROW_H

#include "kernels/common/work.h"

#define BB_QPSK_LEVEL 0.70710678f

/* Each entry of such a channel in a plan begins with this. */
struct bb_planned_control {
    struct bb_extent box;
    struct bb_planned_precoding precoding;
    float amplitude;      /* of an RE */
    bool on_all_antennas; /* each of its PRBs has a matrix */
};

/* The part of a range that a PDU may have REs in. Its symbols are a bit each. */
BB_INLINE struct bb_extent bb_control_within(const struct bb_planned_control *control, struct bb_range range)
{
    struct bb_range own = bb_range_within(range, control->box.prb_start, control->box.prbs);
    struct bb_extent box = {own.count > 0 ? bb_range_symbols(range) & control->box.symbols : 0, own.first, own.count};
    return box;
}

/* Subcarrier k of a row of QPSK, which has two bits for each. */
BB_INLINE struct bb_complex bb_row_value(uint32_t bits, float amplitude, int k)
{
    float level = amplitude * BB_QPSK_LEVEL;
    return bb_cmake(bits >> 2 * k & 1 ? -level : level, bits >> 2 * k & 2 ? -level : level);
}

/* From one antenna's RE in the grid to the next's is BB_PRB_ELEMENTS. */
BB_INLINE struct bb_complex *bb_control_row_at(const struct bb_work *work, int prb, int antenna, int symbol)
{
    return work->grid + bb_grid_index(work->cell.antennas, prb, antenna, symbol);
}

#endif
