/* The scheduler: one queue of slots for the whole pool, placement, giving up, and passes of the policy. It has no
 * clock, thread or device: time and completions are its arguments, and dispatches its answer. One thread. */
#ifndef BB_SCHED_SCHED_H
#define BB_SCHED_SCHED_H

#include "base/counter.h"
#include "base/tuning.h"
#include "sched/scoreboard.h"

struct bb_sched;

/* Why an instruction was issued: by one of LROC's four steps, or simply as it was next. */
enum bb_step {
    BB_STEP_LEAST_SLACK,
    BB_STEP_REORDER,
    BB_STEP_OVER_COMMIT,
    BB_STEP_COALESCE,
    BB_STEP_IN_ORDER,
    BB_STEPS
};

/* How the units that an instruction can fill compared with those that were free. */
enum bb_case { BB_CASE_FULL, BB_CASE_FRAGMENTED, BB_CASE_PARTIAL, BB_CASE_DELAYED, BB_CASES };

const char *bb_step_name(enum bb_step step);
const char *bb_case_name(enum bb_case which);

/* Of one device. Any thread may read them. */
struct bb_sched_counts {
    struct bb_counter issued[BB_STEPS]; /* launches */
    /* Instructions; but `fragmented` counts the spread slots that it had a part in. */
    struct bb_counter cases[BB_CASES];
    struct bb_counter merged;                  /* instructions that went in another's launch */
    struct bb_counter transfers[BB_TRANSFERS]; /* in the slots that it led */
    struct bb_counter missing_pieces;          /* that it waited for in vain */
};

struct bb_sched_setup {
    int devices, cells;
    struct bb_profile profiles[BB_MAX_DEVICES];
    uint16_t reaches[BB_MAX_DEVICES]; /* the devices that each can copy straight into, a bit each */
    struct bb_tuning tuning;
    int device_room, cell_room; /* places for those that come later, if there are to be any */
};

struct bb_dispatch {
    struct bb_group *group;
    const struct bb_board_launch *launch;
    enum bb_step step;
    int device, lane;
    uint64_t ticket;              /* it is this launch of its lane, from 1 */
    int parts;                    /* that a CPU is to cut it into, at least, so that urgent slots can overtake it */
    bool watched;                 /* another device waits for it */
    unsigned waits;               /* other lanes, a bit each */
    uint64_t after[BB_MAX_LANES]; /* it starts once each of those has completed this many */
};

struct bb_pass {
    const struct bb_dispatch *dispatches; /* in order; they last until the next pass */
    int count;
    int64_t again_ns; /* when to make another pass if nothing else happens, or BB_NEVER */
};

struct bb_completion {
    int64_t run_ns, submit_ns; /* the first may be BB_UNTIMED */
    bool lost;                 /* a copy out of the device could not be made */
};

/* NULL if out of memory. Nothing is allocated later. */
struct bb_sched *bb_sched_create(const struct bb_sched_setup *setup);
void bb_sched_destroy(struct bb_sched *sched);

/* The group stays where it is until bb_sched_retire returns it. */
void bb_sched_admit(struct bb_sched *sched, struct bb_group *group);

/* `symbols` are all of an admitted group's that have arrived so far. It may have been retired since. */
void bb_sched_arrived(struct bb_sched *sched, struct bb_group *group, unsigned symbols);

/* The oldest launch on a lane has finished. */
void bb_sched_completed(struct bb_sched *sched, int device, int lane, struct bb_completion completion, int64_t now_ns);

struct bb_pass bb_sched_pass(struct bb_sched *sched, int64_t now_ns);

/* A group that is done, or was given up and has no more work on any device; NULL if there is none. */
struct bb_group *bb_sched_retire(struct bb_sched *sched);

/* Whether a group that has just been retired could have further work: its devices are still in the pool, and if it may
 * be given up, they are not loaded and its time is not over. */
bool bb_sched_may_extend(const struct bb_sched *sched, const struct bb_group *group);

/* If so, this gives it that of the pipeline's `extend`, and it will be retired once more. False if there is too little
 * time. The owner does not wait for work that has been `dropped`, although that may still be on a device. */
bool bb_sched_extend(struct bb_sched *sched, struct bb_group *group);

/* Gives up a group that has been placed, and not retired; or only drops its work, if that is optional. */
void bb_sched_give_up(struct bb_sched *sched, struct bb_group *group, enum bb_loss loss);

/* Gives a free place a device, whose lanes are empty. No slot goes there before bb_sched_use. */
void bb_sched_open(struct bb_sched *sched, int device, const struct bb_profile *profile);

/* The same for one that has been device 0 of another scheduler, with the same places for cells. */
void bb_sched_adopt(struct bb_sched *sched, int device, const struct bb_sched *other);

/* From now on slots are placed on these devices, a bit each, and in this way. Those that have been placed stay. */
void bb_sched_use(struct bb_sched *sched, unsigned devices, const uint16_t reaches[BB_MAX_DEVICES],
                  const struct bb_tuning *tuning);

/* Takes out a device that will complete nothing more. Every group with work left on it is given up. */
void bb_sched_evict(struct bb_sched *sched, int device);

/* Gives a free place a cell. Its rates start as those of the cell at `like`, or with BB_NONE as the profiles' guesses.
 */
void bb_sched_add_cell(struct bb_sched *sched, int cell, int like);

/* It has no group left. */
void bb_sched_remove_cell(struct bb_sched *sched, int cell);

/* What a cell's usual slot is predicted to take, with the pool to itself. */
struct bb_load_estimate {
    float latency_ns;            /* from its end on the air */
    float load_ns[BB_RESOURCES]; /* of the whole pool, were such slots shared out among the devices by their speed */
};

/* Of the group, only `job`, `cell` and `sharers` are read. */
struct bb_load_estimate bb_sched_load_estimate(const struct bb_sched *sched, const struct bb_group *group);

/* Sets the crossovers that were not given from the links as measured so far, and has every mapping learnt anew. */
void bb_sched_settle(struct bb_sched *sched);

void bb_sched_clear_counts(struct bb_sched *sched);

struct bb_board *bb_sched_board(struct bb_sched *sched, int device);
struct bb_cost *bb_sched_cost(struct bb_sched *sched, int device, int cell);
const struct bb_sched_counts *bb_sched_counts(const struct bb_sched *sched, int device);
struct bb_crossovers bb_sched_crossovers(const struct bb_sched *sched);

#endif
