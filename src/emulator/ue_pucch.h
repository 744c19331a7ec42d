/* A UE's PUCCH, written plainly from the standard. Any thread. */
#ifndef BB_EMULATOR_UE_PUCCH_H
#define BB_EMULATOR_UE_PUCCH_H

#include "base/complex.h"
#include "base/random.h"
#include "nr/pucch.h"

/* Random bits that the UE would send something for: an SR that is told only by sending is positive. */
void bb_draw_pucch_uci(struct bb_random *random, const struct bb_pucch *pucch, struct bb_uci *uci);

/* Writes the REs of a valid PUCCH, which have a mean power of 1, to a grid of one stream (bb_grid_index), and leaves
 * the others alone. Returns false, and writes nothing, for a negative SR that is told by silence. */
bool bb_ue_send_pucch(const struct bb_cell *cell, int64_t number, const struct bb_pucch *pucch,
                      const struct bb_uci *uci, struct bb_complex *grid);

#endif
