/* The instruction unit. It adds instructions to a slot's graph, and keeps account of which tiles of each buffer will be
 * on which device, and who writes them; the edges follow from that. Pure; one thread. */
#ifndef BB_INSTR_LEDGER_H
#define BB_INSTR_LEDGER_H

#include "base/tuning.h"
#include "instr/graph.h"
#include "instr/job.h"

enum {
    BB_HOST = BB_MAX_DEVICES, /* the place that is no device */
    BB_LEDGER_LINES = 4096,
};

struct bb_ledger {
    struct bb_graph *graph;
    const struct bb_job *job;
    struct bb_shares *shares;                           /* NULL unless its user sets it: see instr/shares.h */
    unsigned places;                                    /* that have been opened, a bit each */
    int16_t newest[BB_MAX_DEVICES + 1][BB_MAX_BUFFERS]; /* line, by place */
    int line_count;
    struct bb_ledger_line {
        struct bb_tiles tiles;
        int16_t writer, earlier;
    } lines[BB_LEDGER_LINES];
};

/* Clears the graph. */
void bb_ledger_open(struct bb_ledger *ledger, struct bb_graph *graph, const struct bb_job *job);

/* These return the new node's index, or BB_NONE if the graph has overflowed. What an instruction reads must have been
 * put on its device by earlier ones. A device's first instruction brings its `load_plan` with it. */

/* The tiles' symbols follow each other. */
int bb_ledger_kernel(struct bb_ledger *ledger, bb_stage_id id, int device, struct bb_tiles tiles);

/* A load, store or copy. One place may be BB_HOST. */
int bb_ledger_move(struct bb_ledger *ledger, bb_stage_id stage, struct bb_piece piece, int from, int to);

/* Makes the newest node wait, as if it read a piece. */
void bb_ledger_await(struct bb_ledger *ledger, int place, struct bb_piece piece);

/* Whether anything that was written at a place overlaps a piece. */
bool bb_ledger_holds(const struct bb_ledger *ledger, int place, struct bb_piece piece);

/* For a buffer that is cut by PRB and symbol: the first of the tiles' PRBs that a place has alike, with the symbols of
 * which nothing was written there. */
struct bb_tiles bb_ledger_lacking(const struct bb_ledger *ledger, int place, int buffer, struct bb_tiles tiles);

#endif
