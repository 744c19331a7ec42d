/* An instruction: a stage over some of a slot's tiles, with what that costs. Plain data and pure functions. */
#ifndef BB_INSTR_INSTR_H
#define BB_INSTR_INSTR_H

#include "instr/pipeline.h"

/* Which way a piece goes, as the device that moves it sees it: from the host, to the host, or into another device. */
enum bb_route { BB_ROUTE_IN, BB_ROUTE_OUT, BB_ROUTE_PEER, BB_ROUTES };

struct bb_instr {
    bb_stage_id stage;
    struct bb_range range; /* of a kernel */
    enum bb_route route;   /* of a stage that moves data, as is `piece` */
    struct bb_piece piece;
    int tiles;
    float work;      /* real operations by textbook counts; for one that moves data, bytes */
    float bytes;     /* that it reads and writes */
    float cpu_bytes; /* of one that moves data: those that a CPU copies */
};

static inline float bb_instr_work_on(const struct bb_instr *instr, bool has_links)
{
    return has_links || !bb_stage_moves(instr->stage) ? instr->work : instr->cpu_bytes;
}

static inline float bb_instr_bytes_on(const struct bb_instr *instr, bool is_gpu)
{
    return is_gpu || !bb_stage_moves(instr->stage) ? instr->bytes : instr->cpu_bytes;
}

struct bb_instr bb_instr_kernel(const struct bb_stage *stage, const struct bb_cell *cell, const struct bb_plan *plan,
                                struct bb_range range);

struct bb_instr bb_instr_move(const struct bb_pipeline *pipeline, const struct bb_cell *cell,
                              const struct bb_plan *plan, bb_stage_id stage, enum bb_route route,
                              struct bb_piece piece);

/* Some of a kernel's items, taken to be like the others. */
struct bb_instr bb_instr_part(const struct bb_instr *whole, int first, int count);

/* Adds the same work on the symbols that follow. */
void bb_instr_merge(struct bb_instr *instr, const struct bb_instr *next);

#endif
