/* A slot as the scheduler sees it: its graph, and the scoreboard's table of each instruction's state, needs and times.
 * Plain data; one thread. */
#ifndef BB_SCHED_GROUP_H
#define BB_SCHED_GROUP_H

#include "base/list.h"
#include "instr/job.h"
#include "instr/outcome.h"
#include "instr/shares.h"
#include "sched/cost.h"

enum { BB_ANY_DEVICE = -1 };

struct bb_air_period;

/* An instruction is issuable, and so queued, once its samples have arrived, its predecessors on the same device have
 * been issued, and those on other devices have finished. */
enum bb_state { BB_STATE_WAITING, BB_STATE_QUEUED, BB_STATE_ISSUED };

struct bb_entry {
    struct bb_item item; /* first, so that a queue's pointer is also the entry's; keyed by latest start */
    struct bb_group *group;
    struct bb_entry *next_item;     /* in the batch that it was issued in, or NULL */
    struct bb_prediction predicted; /* of what is still to be issued */
    float chain_ns;                 /* the longest way from its start to the slot's end */
    int16_t index;
    int16_t obstacles;  /* to being issuable */
    int16_t unfinished; /* predecessors */
    int8_t state;
    int8_t parts, running_parts; /* launches that were issued for it, counted up to 2; those that have not completed */
    bool delayed;
    bool yields;          /* to urgent slots, as its device was guarded when it was queued */
    struct bb_tiles left; /* of a copy that has been issued in part */
    /* Of the latest two parts; no more run at once. One has finished once its lane has completed this many. */
    int8_t lanes[2];
    uint64_t tickets[2];
};

/* A slot's instructions. They share their operands, so they stay on one device unless leaving it pays. */
struct bb_group {
    /* The owner sets these before bb_sched_admit, and may correct the two times between passes. */
    struct bb_job job;
    int cell;
    int uplink_cell; /* each direction is a `cell` here; this is the same for both */
    int device;      /* to run on whole, or BB_ANY_DEVICE */
    int priority;    /* its cell's weight when the pool is overloaded; 0 counts as 1 */
    bool has_graph;  /* the owner has filled the graph, and `job` is not used */
    bool may_give_up;
    int64_t slot_ns, air_end_ns, deadline_ns;

    /* The owner may read these. */
    unsigned arrived; /* symbols, a bit each */
    unsigned devices; /* that it was placed on, a bit each */
    bool placed, given_up;
    enum bb_loss loss; /* if it was given up */
    struct bb_graph graph;
    struct bb_shares shares; /* unless it `has_graph` */
    /* Its graph is now that of further work; the slot can do without that; and it has to. See optional.c. */
    bool extended, optional, dropped;

    struct bb_entry *entries;
    struct bb_item item; /* among those to place, those with work to issue, or those to retire */
    int64_t due_ns; /* orders it in queues: its deadline as it was at placement, or under a baseline when it came */
    int64_t load_key_ns; /* orders all of its loads against other slots' */
    int64_t forecast_ns; /* its end, as admission saw it; 0 if that did not look */
    bool small;  /* it takes so little of a device that others may wait for its work, to share their launches with it */
    int sharers; /* the slots that it is expected to share its launches with, itself included */
    float launches_ns; /* the submitting thread's time for the launches of all those */
    struct bb_air_period *period;
    int home;                      /* the device that expects it, or BB_NONE */
    float coming_ns[BB_RESOURCES]; /* what it would ask of that */
    bool urgent;                   /* its deadline is much shorter than other cells', so it overtakes their slots */
    struct bb_item urgent_item;
    int64_t tolerance_ns;  /* for how long an urgent one can wait for a link */
    int64_t complete_ns;   /* when its last samples were due, as of its placement */
    float whole_ns;        /* from then to its end, were it whole; 0 unless spreading promised a gain */
    bool retries;          /* it is spread only to see whether that pays again */
    int unissued, running; /* instructions, and launches */
    int loads_end;         /* no later node waits for symbols */
    int64_t load_ns;       /* on all its devices together */
};

/* For a pool of so many devices. False if out of memory; bb_group_free is to be called either way. */
bool bb_group_init(struct bb_group *group, int devices);
void bb_group_free(struct bb_group *group);

static inline struct bb_group *bb_group_of(struct bb_item *item)
{
    return (struct bb_group *)((char *)item - offsetof(struct bb_group, item));
}

static inline struct bb_node *bb_entry_node(const struct bb_entry *entry)
{
    return &entry->group->graph.nodes[entry->index];
}

static inline int64_t bb_latest_start(const struct bb_entry *entry)
{
    return entry->group->deadline_ns - (int64_t)entry->chain_ns;
}

/* What is still to be issued of it. */
static inline struct bb_instr bb_entry_rest(const struct bb_entry *entry)
{
    const struct bb_instr *instr = &bb_entry_node(entry)->instr;
    if (!entry->parts || !bb_stage_moves(instr->stage))
        return *instr;
    return bb_job_move(&entry->group->job, instr->stage, instr->route,
                       (struct bb_piece){instr->piece.buffers, entry->left});
}

/* Queues and devices take the lowest first. It is the latest start of work with so long a chain; but under a baseline
 * it counts from the slot's arrival, and urgent slots come before all others. */
static inline int64_t bb_group_rank(const struct bb_group *group, float chain_ns)
{
    return group->due_ns - (int64_t)chain_ns - (group->urgent ? (int64_t)1 << 50 : 0);
}

/* Copies to a GPU are issued only as its link needs them, so then they must not wait for the host. */
static inline int64_t bb_entry_rank(const struct bb_entry *entry)
{
    return bb_group_rank(entry->group, entry->chain_ns) - ((int64_t)(entry->predicted.resource == BB_ROUTE_IN) << 40);
}

#endif
