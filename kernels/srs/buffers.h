/* The channel that SRS gives: complex [port of the cell][PRB][antenna], of unit mean power and without the port's mean
 * delay. In a cell with a MAC, a port's PRBs are followed by its lags (nr/srs_delay.h). That is one bank. The host and
 * each GPU have BB_SRS_BANKS of them, in one buffer for all slots and for both the SRS buffers of slot/buffers.h. */
#ifndef BB_KERNELS_SRS_BUFFERS_H
#define BB_KERNELS_SRS_BUFFERS_H

#include "nr/srs_delay.h"

/* Where a port's values in one bank are, among those of all banks. */
BB_INLINE int bb_srs_row(const struct bb_cell *cell, int bank, int port)
{
    return bank * cell->srs_ports + port;
}

/* In complex values. */
BB_INLINE size_t bb_srs_channel_index(const struct bb_cell *cell, int row, int prb)
{
    return ((size_t)row * cell->prbs + prb) * bb_cell_array(cell) + (size_t)row * (cell->has_mac ? BB_SRS_LAGS : 0);
}

/* The same for a port that a slot sounds. */
BB_INLINE size_t bb_srs_estimate_index(const struct bb_cell *cell, const struct bb_srs_port *port, int prb)
{
    return bb_srs_channel_index(cell, bb_srs_row(cell, port->bank, port->index), prb);
}

BB_INLINE size_t bb_srs_lags_index(const struct bb_cell *cell, const struct bb_srs_port *port)
{
    return bb_srs_estimate_index(cell, port, cell->prbs);
}

BB_INLINE size_t bb_srs_bank_bytes(const struct bb_cell *cell)
{
    return bb_srs_channel_index(cell, cell->srs_ports, 0) * sizeof(struct bb_complex);
}

#endif
