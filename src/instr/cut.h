/* The graph that a cut of a slot gives. Pure; one thread. */
#ifndef BB_INSTR_CUT_H
#define BB_INSTR_CUT_H

#include "instr/shares.h"
#include "instr/transfer.h"

/* Fills the ledger's graph, and its `shares` if it has any. False if the slot is too small for the cut or the graph too
 * large. A whole slot never fails. One that is not spreadable must be whole. */
bool bb_cut_build(struct bb_ledger *ledger, const struct bb_fabric *fabric, const struct bb_cut *cut);

/* Fills it with the further work of a slot that has run. False if that is too large. */
bool bb_cut_extend(struct bb_ledger *ledger, const struct bb_fabric *fabric, const struct bb_shares *shares);

#endif
