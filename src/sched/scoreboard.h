/* The scoreboard's table for a device: its units, its lanes, and the work that waits for them. A device cannot say
 * which units are free, so this is bookkeeping: an instruction holds its units from when it leads its lane with all its
 * predecessors finished, until it completes. Pure; one thread. */
#ifndef BB_SCHED_SCOREBOARD_H
#define BB_SCHED_SCOREBOARD_H

#include "sched/group.h"

/* One launch on a lane. In a batch, `instr` has the sums over its items, whose own are in their nodes. */
struct bb_board_launch {
    struct bb_entry *entry;
    int runs; /* it stands for this many entries, along `next_run` */
    struct bb_instr instr;
    struct bb_prediction predicted;
    int items; /* entries along `next_item`. With more than one, each has one run */
};

/* Of one of its entries. */
static inline const struct bb_instr *bb_launch_instr(const struct bb_board_launch *launch, const struct bb_entry *entry)
{
    return launch->items > 1 ? &bb_entry_node(entry)->instr : &launch->instr;
}

struct bb_board_lane {
    uint64_t issued, completed;
    int joiners;                       /* see BB_LANE_JOINERS */
    const struct bb_group *tail_group; /* whose launch is the newest, if the lane is not empty */
    int64_t released_ns;               /* its resource's, when the launch that leads it took hold */
};

/* The loads of all the launches that have taken hold of a resource, and of those that have let go. What was taken by a
 * launch's end, less what was released by its start, may have got in its way. */
struct bb_usage {
    int64_t taken_ns, released_ns;
};

/* What the urgent cells that a device serves need of it. See overtake.c. */
struct bb_guard {
    float use[BB_RESOURCES]; /* the fraction of each that urgent slots have taken of late, as of `used_at_ns` */
    int64_t used_at_ns;
    int cells; /* whose latest slot came here */
    int64_t until_ns;
    int64_t tolerance_ns, lead_ns, holds_until_ns; /* of the tightest */
};

/* The copies that have been issued on the way in or out. */
struct bb_link_queue {
    int64_t load_ns, free_ns; /* all of them together, and when they are expected to be through */
};

struct bb_board {
    struct bb_device_cost cost;
    int free_units;            /* below 0 when work was issued regardless */
    unsigned busy, holding;    /* lanes, a bit each: that are not empty, and whose first launch holds its resource */
    unsigned normal, yielding; /* the lanes for kernels, but for the low-priority one; those of them that yield */
    /* Issuable entries: for the lanes of kernels, for the inbound ones, and copies to the host that yield. */
    struct bb_list queue, loads, stores;
    struct bb_list optional;          /* those of optional work, which is in no backlog */
    int64_t loaded_until_ns;          /* it takes none of that before */
    int64_t backlog_ns[BB_RESOURCES]; /* of all that was placed here and has not finished */
    int64_t urgent_ns[BB_RESOURCES];  /* the part of it that is of urgent slots */
    int64_t background_out_ns;        /* the part on the way out that can wait for a downlink slot */
    int64_t stall_ns; /* for how long it has been silent beyond that, as its owner says; placement counts it too */
    struct bb_link_queue links[BB_ROUTE_PEER];
    struct bb_guard guard;
    int64_t gather_until_ns; /* while its loads wait for others, or 0 */
    struct bb_usage usage[BB_RESOURCE_UNITS + 1];
    struct bb_board_lane lanes[BB_MAX_LANES];
    struct bb_board_launch planned[BB_MAX_LANES][BB_LANE_DEPTH];
};

void bb_board_init(struct bb_board *board, const struct bb_profile *profile);

/* Adds predicted work to the backlog, or with `sign` -1 takes it off. */
static inline void bb_board_expect(struct bb_board *board, const struct bb_group *group, struct bb_prediction predicted,
                                   int sign)
{
    if (group->optional)
        return;
    if (group->job.background && predicted.resource == BB_ROUTE_OUT)
        board->background_out_ns += sign * (int64_t)predicted.load_ns;
    board->backlog_ns[predicted.resource] += sign * (int64_t)predicted.load_ns;
    board->backlog_ns[BB_RESOURCE_HOST] += sign * (int64_t)predicted.submit_ns;
    if (!group->urgent)
        return;
    board->urgent_ns[predicted.resource] += sign * (int64_t)predicted.load_ns;
    board->urgent_ns[BB_RESOURCE_HOST] += sign * (int64_t)predicted.submit_ns;
}

/* Puts a launch at the end of a lane, which has room, and in the backlog. Returns its ticket. */
uint64_t bb_board_issue(struct bb_board *board, int lane, const struct bb_board_launch *launch, int64_t now_ns);

/* Takes the oldest launch off a lane; it stays readable until the next issue. `*others_ns` is the load of the
 * launches that shared its resource with it. */
const struct bb_board_launch *bb_board_complete(struct bb_board *board, int lane, int64_t now_ns, int64_t *others_ns);

/* After completions: the launches that can run now take their resources. */
void bb_board_refresh(struct bb_board *board);

static inline int bb_board_low_lane(const struct bb_board *board)
{
    return bb_low_lane(&board->cost.profile);
}

static inline int bb_board_queued(const struct bb_board *board, int lane)
{
    return (int)(board->lanes[lane].issued - board->lanes[lane].completed);
}

/* The oldest and the newest launch on a lane that is not empty. */

static inline const struct bb_board_launch *bb_board_head(const struct bb_board *board, int lane)
{
    return &board->planned[lane][board->lanes[lane].completed % BB_LANE_DEPTH];
}

static inline const struct bb_board_launch *bb_board_tail(const struct bb_board *board, int lane)
{
    return &board->planned[lane][(board->lanes[lane].issued - 1) % BB_LANE_DEPTH];
}

/* Where an entry waits once it is issuable. */
static inline struct bb_list *bb_board_queue_for(struct bb_board *board, const struct bb_entry *entry)
{
    if (entry->group->optional)
        return &board->optional;
    if (entry->yields && entry->predicted.resource == BB_ROUTE_OUT)
        return &board->stores;
    return entry->predicted.resource == BB_ROUTE_IN ? &board->loads : &board->queue;
}

#endif
