/* What the test MAC and its UEs agree on for random access, in place of SIB1. Pure. */
#ifndef BB_EMULATOR_ACCESS_RULES_H
#define BB_EMULATOR_ACCESS_RULES_H

#include "mac/translate.h"
#include "nr/mac_pdu.h"

enum { BB_FIRST_RNTI = 0x4601, BB_MOST_MAC_USERS = 1000 };

/* How the MAC stands with one of those RNTIs. Without random access, all are attached from the start. */
enum bb_rnti_state { BB_RNTI_ATTACHED, BB_RNTI_ATTACHING, BB_RNTI_FREE };

/* Of Msg3's PUSCH and of Msg4's PUCCH, and of no other. */
enum { BB_ACCESS_HANDLE = 0 };

/* From Msg2's slot to Msg3's, for an index into the default table of TS 38.214 6.1.2.1.1. It is 0 unless that row has
 * all of a slot's symbols. */
static inline int bb_msg3_delay(const struct bb_cell *cell, int time)
{
    static const int j[] = {1, 1, 2, 3}, delta[] = {2, 3, 4, 6}, rows[] = {0, 7, 10, 14};
    for (int more = 0; more < BB_COUNT(rows); more++)
        if (time == rows[more])
            return j[bb_numerology(cell)] + more + delta[bb_numerology(cell)];
    return 0;
}

/* TS 38.214 6.1.2.2.2, with the carrier for a bandwidth part. */
static inline int bb_riv(const struct bb_cell *cell, int prb_start, int prbs)
{
    return prbs - 1 <= cell->prbs / 2 ? cell->prbs * (prbs - 1) + prb_start
                                      : cell->prbs * (cell->prbs - prbs + 1) + cell->prbs - 1 - prb_start;
}

static inline int bb_rar_window_slots(const struct bb_cell *cell)
{
    return BB_RAR_WINDOW_MS << bb_numerology(cell);
}

#endif
