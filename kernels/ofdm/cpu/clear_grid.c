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

void bb_cpu_clear_grid(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    (void)cpu;
    bb_clear_strip(work->grid + bb_grid_index(work->cell.antennas, range.first, 0, 0), work->cell.antennas, range);
}
