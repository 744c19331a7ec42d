#include "kernels/ofdm/cpu/clear_grid.h"

#include <string.h>

void bb_clear_strip(struct bb_complex *grid, int antennas, struct bb_range range)
{
    /* The rows of whole slots follow each other. */
    size_t rows = (size_t)range.count * (size_t)antennas, together = range.symbols == BB_SYMBOLS ? rows : 1;
    for (size_t row = 0; range.symbols && row < rows; row += together)
        memset(grid + row * BB_PRB_ELEMENTS + range.symbol_start * BB_SUBCARRIERS, 0,
               together * (size_t)range.symbols * BB_SUBCARRIERS * sizeof *grid);
}

/* One symbol of a PRB. It fetches the same of the next PRB, as stores would wait for each miss in turn. */
static void clear_rows(struct bb_complex *row, int antennas)
{
    for (int left = antennas; left > 0; left--, row += BB_PRB_ELEMENTS) {
        __builtin_prefetch(row + antennas * BB_PRB_ELEMENTS, 1);
        __builtin_prefetch(row + antennas * BB_PRB_ELEMENTS + BB_SUBCARRIERS - 1, 1);
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            row[k] = bb_cmake(0, 0);
    }
}

void bb_cpu_clear_grid(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    (void)cpu;
    int antennas = work->cell.antennas;
    const struct bb_reserved *reserved = &work->plan->reserved;
    if (!work->plan->user_count) {
        bb_clear_strip(work->grid + bb_grid_index(antennas, range.first, 0, 0), antennas, range);
        return;
    }
    for (int prb = range.first; prb < range.first + range.count; prb++)
        BB_EACH_BIT (symbol, bb_range_symbols(range) & reserved->box.symbols)
            if (bb_reserved_subcarriers(reserved, prb, symbol))
                clear_rows(work->grid + bb_grid_index(antennas, prb, 0, symbol), antennas);
}
