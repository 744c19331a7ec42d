/* `unpack`: decompresses the PRBs that a radio sends with split 7.2 into the grid, with phase compensation unless the
 * radio does that. */
#include "kernels/ofdm/bfp.h"
#include "kernels/ofdm/cpu/pack.h"
#include "slot/used_prbs.h"

void bb_unpack_plain(const struct bb_work *work, int antenna, struct bb_range range)
{
    const struct bb_cell *cell = &work->cell;
    struct bb_prb_format format = bb_prb_format_of(cell);
    const struct bb_complex *phasors = bb_prb_phase_compensation(cell, work->plan);
    for (int prb = range.first; prb < range.first + range.count; prb++)
        for (int symbol = range.symbol_start; symbol < range.symbol_start + range.symbols; symbol++) {
            const uint8_t *in = (const uint8_t *)work->samples + bb_cell_prb_offset(cell, symbol, antenna, prb);
            struct bb_complex *out = work->grid + bb_grid_index(cell->antennas, prb, antenna, symbol);
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                out[k] = bb_prb_element(format, in, k);
            for (int k = 0; phasors && k < BB_SUBCARRIERS; k++)
                out[k] = bb_cmul(phasors[symbol], out[k]);
        }
}

/* Antenna by antenna, so that a few rows are read in order while the grid is written in runs of symbols. */
static void unpack_all(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int antenna = 0; antenna < work->cell.antennas; antenna++)
        cpu->loops->unpack(work, antenna, range);
}

void bb_cpu_unpack(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    int boxes = work->plan ? work->plan->used_count : 0;
    if (!boxes)
        unpack_all(cpu, work, range);
    for (int i = 0; i < boxes; i++) {
        struct bb_extent part = bb_used_within(work->plan->used[i], range);
        for (unsigned left = part.symbols; left; left &= left + (left & -left)) {
            int first = __builtin_ctz(left);
            unpack_all(cpu, work, (struct bb_range){part.prb_start, part.prbs, first, __builtin_ctz(~(left >> first))});
        }
    }
}
