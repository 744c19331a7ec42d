/* The measurements behind `bbpool bench` and `bbpool calibrate`. One thread. */
#ifndef BB_BENCH_TIMING_H
#define BB_BENCH_TIMING_H

#include "bench/timed_cell.h"
#include "emulator/emulator.h"
#include "engine/engine.h"

struct bb_timing_options {
    enum bb_flow flow; /* of the slots that are timed */
    bool portable;
    bool repeat;        /* one slot's samples stay in place, so that nothing rests between runs */
    bool keeps;         /* the users sound only once, so that the timed slots find their weights on the device */
    bool busy;          /* with `repeat`: submit_us is timed anew, with all the slots in flight that there can be */
    bool paced;         /* symbols arrive at the cell's pace, and the time counts from the last */
    bool polls;         /* as in struct bb_engine_options */
    bool on_one_thread; /* likewise */
    bool pins;          /* each thread of a device to a core */
    size_t evicts;      /* with `pins`: the bytes that their cores go through before each slot, as if for other cells */
    double seconds;     /* to repeat for, after warming up */
    struct bb_emulator_options air;
    bb_stage_set left_out; /* whose time is taken off the whole */
    int lead_in;           /* 0 or 1: slots that run before each timed one, in which its PRACH occasion begins */
};

/* A stage's launches in one slot, added up. */
struct bb_stage_timing {
    double us;
    double busy_us; /* on a CPU, of all the workers together */
    double submit_us;
    double spread; /* of busy_us: the standard deviation of the middle runs, as a fraction */
    double tiles;
    double launches, serial_ops, items, ops, bytes; /* the terms of device/sim/model.h, of the last slot */
};

/* Medians. */
struct bb_timing {
    double us;
    double cpu_us; /* of all this process's threads, which leaves out what other programs took meanwhile */
    struct bb_stage_timing stages[BB_STAGES];
    int runs;
    int blocks, good_blocks; /* over all runs */
    int detected;            /* PUCCHs and preambles, in the last run */
    int bits;                /* of one run */
    double operations;       /* of one run, as `plan` counts them */
    size_t resident_bytes;   /* of the host's memory that the engine took */
    bool on_cpus;            /* the pool has no other devices */
    char device[200];
};

/* It sorts the values, of which there is at least one. */
double bb_quantile(float *values, int count, double fraction);

/* Until a device wakes it, or until `until_ns`. */
void bb_wait_for_engine(const struct bb_engine *engine, int64_t until_ns);

/* One step of the engine, and a wait until it needs the next, or until `until_ns`. */
bool bb_step_and_wait(struct bb_engine *engine, int64_t until_ns, struct bb_error *error);

/* Gives each thread of the devices a core, as a host in service does, and the caller those that are left. */
void bb_pin_threads(const struct bb_engine *engine, const cpu_set_t *allowed);

/* A configuration's only cell through the engine, one slot at a time, between its samples and its blocks in memory.
 * Its users sound first. Unless slots are paced or `keeps` is set, each timed slot computes its weights. */
bool bb_time_slots(const struct bb_config *config, const struct bb_timing_options *options, struct bb_timing *timing,
                   struct bb_error *error);

/* The LDPC decoder alone: base graph 1, lifting size 384, six iterations without early stop, on `llrs` of noise. */
bool bb_time_ldpc(int llrs, const struct bb_timing_options *options, struct bb_timing *timing, struct bb_error *error);

#endif
