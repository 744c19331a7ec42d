/* `clear_grid`: zeroes the antennas' grid, for control channels to write to. Any thread. */
#ifndef BB_KERNELS_OFDM_CPU_CLEAR_GRID_H
#define BB_KERNELS_OFDM_CPU_CLEAR_GRID_H

#include "kernels/common/cpu/cpu.h"

/* The range is of PRBs and symbols. In a slot with PDSCH it comes before `modulate_precode_pack`, and so zeroes only
 * the rows with reserved REs, which are all that that reads of the grid. */
void bb_cpu_clear_grid(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

/* The same for a grid that begins with the range's first PRB. */
void bb_clear_strip(struct bb_complex *grid, int antennas, struct bb_range range);

#endif
