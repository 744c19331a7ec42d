/* How a physical layer describes itself to the instruction unit and the scheduler, which know no channel: its stages,
 * its buffers, and how a slot's instructions are put together. src/phy fills these in. Plain data. */
#ifndef BB_INSTR_PIPELINE_H
#define BB_INSTR_PIPELINE_H

#include <math.h>

#include "instr/tiles.h"

/* Here they are only passed on. */
struct bb_cell;
struct bb_plan;

struct bb_builder;
struct bb_visit;

typedef int bb_stage_id;
typedef uint64_t bb_stage_set; /* a bit for each, by its id */

/* The stages that move data. The pipeline numbers its kernels from BB_FIRST_KERNEL. */
enum {
    BB_STAGE_LOAD_PLAN, /* the slot's plan to the device */
    BB_STAGE_LOAD,      /* the slot's input to the device */
    BB_STAGE_COPY,      /* a piece on its way between devices, or what earlier slots have left on the host */
    BB_STAGE_STORE,     /* results to the host */
    BB_FIRST_KERNEL,
    BB_MAX_STAGES = 64,
};

#define BB_RUNS(name) BB_BIT(BB_STAGE_##name)

static inline bool bb_stage_moves(bb_stage_id stage)
{
    return stage < BB_FIRST_KERNEL;
}

/* What `first` and `count` of a range count. BB_AXIS_LIST is one of the plan's lists, such as its users. */
enum bb_axis { BB_AXIS_NONE, BB_AXIS_ANTENNAS, BB_AXIS_PRBS, BB_AXIS_BLOCKS, BB_AXIS_LIST };

struct bb_amount {
    float operations; /* real ones, by textbook counts */
    float bytes;      /* read and written: each operand once, in whole sectors where it is scattered */
};

/* What a kernel touches on its tiles. */
struct bb_access {
    bb_buffer_set reads, writes;
    bb_buffer_set halo; /* of `reads`, those that it reads one PRB beyond its tiles, on both sides */
    uint16_t symbols;   /* that it reads */
};

struct bb_stage {
    bb_stage_id id;
    const char *name;
    enum bb_axis axis;
    int (*list_length)(const struct bb_plan *plan); /* with BB_AXIS_LIST */
    bool by_symbol;                                 /* its tiles are one symbol each */
    bb_buffer_set reads, writes;
    /* If set, narrows those to what it touches in this cell and slot. */
    void (*narrow)(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_access *access);
    struct bb_amount (*cost)(const struct bb_cell *cell, const struct bb_plan *plan, struct bb_range range);
    /* If set: its time on real signals, as a share of its time on the noise that devices are calibrated with. */
    float (*usual_share)(const struct bb_cell *cell);
    /* If set: a stage with the same kind of work, whose costs it takes from a profile that lacks its own. */
    bb_stage_id stand_in;
};

/* The axes that a buffer is cut by. */
enum { BB_BY_ANTENNA = 1, BB_BY_SYMBOL = 2, BB_BY_PRB = 4, BB_BY_BLOCK = 8 };

/* When the host has a copy of a buffer, besides the one on each device. */
enum bb_residence {
    BB_HOST_ALWAYS,   /* one for each slot in flight: input and results */
    BB_HOST_DUMP,     /* the same, if a dump was asked for */
    BB_HOST_TASKS,    /* the same, if slots may be cut in any way, since it then passes through */
    BB_HOST_SPREAD,   /* the same, unless they are only cut by task */
    BB_HOST_PER_CELL, /* one for all slots of both directions, as each device has: a lasting buffer */
};

struct bb_buffer_type {
    int id;
    unsigned axes;
    enum bb_residence residence;
    bool shared_with_cpu; /* a CPU works on it where the host has it */
    int alias_of;         /* if set: the lasting buffer whose memory it is, and whose id is lower */
    /* Enough for any slot that has passed its checks. 0 if the cell does not use it. */
    size_t (*bytes)(const struct bb_cell *cell);
    /* Offers the operands of a visit's tiles, as in instr/operand.h. Without it, each PRB has an equal share. */
    bool (*visit)(struct bb_visit *visit);
    /* If set, false for a cell in which it never passes through the host. */
    bool (*travels)(const struct bb_cell *cell);
};

struct bb_pipeline {
    struct bb_stage stages[BB_MAX_STAGES];
    struct bb_buffer_type buffers[BB_MAX_BUFFERS];
    /* What outlives its slot on a device. The last two are in instr/resident.h. */
    bb_buffer_set held;     /* lasting buffers whose parts are each in one place only; see bb_held_piece */
    bb_buffer_set mirrored; /* lasting buffers that the host has all of. In a `copy`, `blocks` are their items */
    bb_stage_id cached;     /* a stage by PRB that reads only those. A job has it if it has a `copy` */
    /* Adds a slot's instructions. */
    void (*build)(struct bb_builder *builder);
    /* Adds further ones, when those have all run and the plan has been told what is left to do. */
    void (*extend)(struct bb_builder *builder);
    /* The nearest place where a slot's code blocks may be parted between devices. */
    int (*block_boundary)(const struct bb_plan *plan, int block);
};

#endif
