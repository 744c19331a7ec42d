/* The scheduler's insides. A slot passes through its files in this order:
 *
 *     admit.c, place.c   whether it is taken on, and on which devices; mapping.c and forecast.c compare the cuts,
 *                        payoff.c checks that spreading pays, and fairness.c shares out an overloaded pool
 *     overtake.c         whether it overtakes other slots, or yields to them
 *     lroc.c             which of its instructions is launched next, and on which lane; batch.c adds other slots' to it
 *     issue.c            the books on each instruction, from its launch to its completion
 *     optional.c         further work, once its results are known */
#ifndef BB_SCHED_STATE_H
#define BB_SCHED_STATE_H

#include "instr/resident.h"
#include "sched/mapping.h"
#include "sched/sched.h"

/* Time on each of a device's resources. */
typedef float bb_loads[BB_RESOURCES];

enum {
    BB_PERIODS = 8,     /* for each numerology, of urgent slots and of others */
    BB_PASS_ITEMS = 16, /* instructions, after which a pass is long enough to hold up what it has issued */
};

/* The slots of one kind that are on the air together. They want the pool at the same time, so each takes only its share
 * of it. */
struct bb_air_period {
    int64_t slot_ns;
    bool urgent;
    int64_t air_end_ns, length_ns;     /* from the end of the period before */
    float priorities, last_priorities; /* the sum over its slots; `last` is the period before */
    /* Of each flow; here `last` is the latest period before that had any of it. */
    struct bb_flow_load {
        float size, placed_size, last_size; /* by the jobs' sizes */
        int count, placed_count, last_count;
        int large_count, last_large_count;   /* of those placed, that are not `small` */
        unsigned batches, last_batches;      /* the devices that the small ones went to, a bit each */
        float batch_host_ns[BB_MAX_DEVICES]; /* their shares of those batches' launches */
        uint8_t batch_slots[BB_MAX_DEVICES];
    } flows[BB_MAX_FLOWS];
    bb_loads placed_ns[BB_MAX_DEVICES];
    bb_loads coming_ns[BB_MAX_DEVICES];  /* of the slots that are still to be placed, on their cells' homes */
    bb_loads carried_ns[BB_MAX_DEVICES]; /* what earlier periods asked for beyond their lengths */
};

/* A cell's home, and what that was chosen by. */
struct bb_home {
    struct bb_item item; /* first, so that a list's pointer is also the home's */
    int device, next_device;
    bool settled; /* it has a `device` */
    struct bb_home_flow {
        float work_per_ms;               /* were all its slots like the largest so far */
        unsigned devices;                /* the pool at that time, a bit each */
        bb_loads shares[BB_MAX_DEVICES]; /* of each resource's time */
    } flows[BB_MAX_FLOWS];
};

struct bb_cell_record {
    struct bb_mapping mapping;
    struct bb_home home;
    int64_t load_ns;    /* of its placed groups */
    int64_t allowed_ns; /* from a live slot's end on the air to its deadline; 0 before the first */
    bool auxiliary;     /* as its jobs are */
    int64_t latest_ns;  /* its latest slot's end on the air */
    unsigned guards;    /* the devices of its latest slot, if that was urgent */
    float refused;      /* the fraction of its latest slots */
    float share_ns;     /* of device time that it has had of late, over its priority */
    float restraint;    /* up to 1, the part of its slack that it must leave unused; beyond, the part of its slots */
    float skipped;      /* slots that it owes for that */
    bool blamed;        /* since its last slot, a cell with a smaller share has lost one */
    int victim;         /* the latest such cell */
    bool probing;       /* its rates have decayed since its last slot was taken on */
    int failed_probes;  /* probes that missed their deadline, since the last that did not */
};

struct bb_sched {
    struct bb_tuning tuning;
    int device_room, device_end; /* no board from `device_end` on has ever been opened */
    int devices[BB_MAX_DEVICES]; /* those that slots may be placed on */
    unsigned pool;               /* the same, a bit each */
    int device_count, cell_count, cell_room;
    struct bb_board *boards;
    struct bb_cost *costs; /* [cell][device] */
    struct bb_cell_record *cells;
    int64_t load_ns;         /* of all placed groups */
    int refusals;            /* in a row, of any cell */
    int turns[BB_MAX_FLOWS]; /* of `round_robin` */
    struct bb_fabric fabric;
    struct bb_sched_counts counts[BB_MAX_DEVICES];

    struct bb_list unplaced; /* groups whose first symbols have come, the largest of a period first */
    struct bb_list active;   /* groups with work to issue, by deadline */
    struct bb_list done;
    struct bb_list optional; /* groups with such work to issue, or on a device */
    struct bb_list urgent;   /* groups that have been placed and not retired */
    struct bb_air_period periods[BB_PERIODS];
    int64_t longest_allowed_ns, urgent_below_ns; /* of the cells' `allowed_ns` */
    int slots_since_queue;                       /* in a row, that found the pool idle */
    float queue_margin; /* how much longer than predicted a queue is taken to be, as a fraction */

    int64_t now_ns;
    unsigned dirty; /* boards that may have something to issue, a bit each */
    int64_t again_ns[BB_MAX_DEVICES];
    struct bb_dispatch *dispatches;
    int dispatched, dispatched_items;
    int last_device; /* that a pass has served */

    struct bb_ledger ledger;
    struct bb_group trial; /* for the cuts that are tried out */
    struct bb_node_times {
        float issued_ns, end_ns;
        bool last; /* it needs the slot's last samples */
    } * times;     /* of each node, in a forecast */
};

/* forecast.c: predicts each instruction of a group's graph, and its chain. */
void bb_forecast_entries(const struct bb_sched *sched, struct bb_group *group);

/* How long from now it would take, if each resource first had the work in `waits_ns` to do. That may be NULL. */
float bb_forecast_finish(const struct bb_sched *sched, const struct bb_group *group, const bb_loads *waits_ns);

/* What the slot would ask of a device that ran it whole, with what is resident there. */
struct bb_demand bb_forecast_whole(const struct bb_sched *sched, const struct bb_group *group, int device);

/* The same if nothing were. */
struct bb_demand bb_forecast_cold(const struct bb_sched *sched, const struct bb_group *group, int device);

/* The same if it had the soundings, but not yet their weights. */
struct bb_demand bb_forecast_at_home(const struct bb_sched *sched, const struct bb_group *group, int device);

/* What it takes to bring a device the soft bits of earlier transmissions that it does not have. */
float bb_forecast_fetch(const struct bb_sched *sched, const struct bb_group *group, int device);

/* Until its last samples come. */
float bb_forecast_lead(const struct bb_sched *sched, const struct bb_group *group);

/* mapping.c: tries out cuts of the group's slot on the devices in `order`, while its cell's mapping is not learnt or no
 * longer fits. `wholes` is by device. */
void bb_mapping_learn(struct bb_sched *sched, const struct bb_group *group, const int *order,
                      const struct bb_demand *wholes);

/* Fills in a cut's members from the first devices in `order` that suit its scheme. False if there are too few. */
bool bb_mapping_members(const struct bb_sched *sched, struct bb_cut *cut, const int *order, int count,
                        const struct bb_demand *wholes);

/* Gives a cut its runs of symbols, builds the group's graph by it, and predicts that. False as for bb_cut_build. */
bool bb_mapping_apply(struct bb_sched *sched, struct bb_group *group, struct bb_cut *cut,
                      const struct bb_demand *whole);

/* payoff.c: whether a group is spread over `width` devices, as its forecast advises. Whole, it would finish in
 * `finish_ns`, by a demand with `rest_ns`. */
bool bb_payoff_allows(struct bb_sched *sched, struct bb_group *group, int width, float finish_ns, float rest_ns);

/* From a group that has been retired. */
void bb_payoff_learn(struct bb_sched *sched, const struct bb_group *group);

/* place.c: builds a group's graph and predictions, for the devices that would finish it soonest. */
void bb_place(struct bb_sched *sched, struct bb_group *group);

/* home.c: the home of a group's cell. The pool is not empty. */
int bb_home_of(struct bb_sched *sched, const struct bb_group *group);

/* Sets a group's `home` when it is admitted, and keeps room for it there until it is placed. */
void bb_home_expect(struct bb_sched *sched, struct bb_group *group);
void bb_home_stop_expecting(const struct bb_group *group);

/* The device whose busiest resource would be least busy with `own` added. Both are by device. */
int bb_least_loaded(const struct bb_sched *sched, bb_loads *before, bb_loads *own);

/* baseline.c: the device that `pinned`, `round_robin` or `fifo` runs a slot on. `wholes` is by device. */
int bb_baseline_device(struct bb_sched *sched, const struct bb_group *group, const struct bb_demand *wholes);

/* A group's `due_ns`, under any policy. */
int64_t bb_baseline_due_ns(const struct bb_sched *sched, const struct bb_group *group);

/* A baseline refuses no slot on a forecast, which could be wrong, until slots keep missing their deadlines. */
bool bb_baseline_takes_all(const struct bb_sched *sched);

/* admit.c: adds a group that has just been admitted to its period. */
void bb_admit_expect(struct bb_sched *sched, struct bb_group *group);

/* Places a group, and books it. False if it could not meet its deadline. */
bool bb_admit(struct bb_sched *sched, struct bb_group *group);

/* Takes a retired group off the books, and learns from how it went. */
void bb_admit_retired(struct bb_sched *sched, const struct bb_group *group);

/* fairness.c: adds a group's priority to its period. */
void bb_fairness_expect(struct bb_sched *sched, const struct bb_group *group);

/* Whether a live slot is refused whatever the queues are, for other cells' sake. It is asked once. */
bool bb_fairness_skips(struct bb_sched *sched, const struct bb_group *group);

/* How long before its deadline a group must be predicted to finish. */
float bb_fairness_penalty_ns(const struct bb_sched *sched, const struct bb_group *group);

/* A group has been taken on, or has been lost for want of room. */
void bb_fairness_served(struct bb_sched *sched, const struct bb_group *group);
void bb_fairness_lost(struct bb_sched *sched, const struct bb_group *group);

/* overtake.c: sets a group's `urgent`, when it is admitted. */
void bb_overtake_classify(struct bb_sched *sched, struct bb_group *group);

/* Works out which deadlines count as short, after the cells have changed. */
void bb_overtake_review(struct bb_sched *sched);

/* When a group has been placed, and when it is retired. */
void bb_overtake_open(struct bb_sched *sched, struct bb_group *group);
void bb_overtake_close(struct bb_sched *sched, struct bb_group *group);

void bb_overtake_leave_home(struct bb_sched *sched, int cell);

/* The device that a pass serves next, or BB_NONE if it is to end. */
int bb_overtake_next_device(struct bb_sched *sched);

/* How many times longer a group waits for a device's resource, because of the urgent slots that will pass it. */
float bb_overtake_stretch(const struct bb_sched *sched, const struct bb_group *group, int device, int resource);

/* Whether an entry that becomes issuable now goes on the lanes of lower priority. */
bool bb_overtake_yields(const struct bb_sched *sched, const struct bb_entry *entry);

bool bb_overtake_guards(const struct bb_sched *sched, const struct bb_board *board);

/* For how long a launch of this entry may keep its link busy, if it yields; else INFINITY. */
float bb_link_room_ns(const struct bb_sched *sched, const struct bb_entry *entry);

/* A dispatch's `parts`. */
int bb_overtake_parts(const struct bb_board *board, const struct bb_board_launch *launch);

/* Cuts what is left of a copy into about `share` of it, and the rest. False if it cannot be cut. */
bool bb_overtake_cut(const struct bb_entry *entry, float share, struct bb_instr parts[2]);

/* The backlog that a group would wait for on a device. */
static inline float bb_backlog_for(const struct bb_sched *sched, const struct bb_group *group, int device, int resource)
{
    const struct bb_board *board = &sched->boards[device];
    return (float)(group->urgent && bb_overtake_guards(sched, board) ? board->urgent_ns : board->backlog_ns)[resource];
}

/* lroc.c: issues what the policy wants issued on a device now. Returns when to look again, or BB_NEVER. */
int64_t bb_lroc_pass(struct bb_sched *sched, int device);

/* batch.c: sets a group's `small` and `sharers`. */
void bb_batch_expect(struct bb_sched *sched, struct bb_group *group);

bool bb_batch_is_small(const struct bb_sched *sched, const struct bb_group *group);

/* As bb_predict, with only the group's share of the time to submit a batch. */
struct bb_prediction bb_batch_predict(const struct bb_sched *sched, const struct bb_group *group, int device,
                                      const struct bb_instr *instr);

/* What a group adds to the launches of a batch that it joins. */
float bb_batch_item_ns(const struct bb_sched *sched, const struct bb_group *group, int device);

/* Books a group that has been placed with the batch that it will go in. */
void bb_batch_placed(struct bb_group *group);

/* Adds to a launch of one entry the queued entries of the same stage, as far as the least slack among them allows,
 * and up to a load of `most_ns`. */
void bb_batch_gather(struct bb_sched *sched, struct bb_board_launch *launch, int lane, float most_ns);

/* Until when a device's most pressing load should wait for those of other slots, or 0. The stages after it then become
 * issuable together. */
int64_t bb_batch_hold(struct bb_sched *sched, const struct bb_entry *load);

/* optional.c: takes note of how a slot has ended, before any further work. */
void bb_optional_note_load(struct bb_sched *sched, const struct bb_group *group);

/* Drops what has run out of time. Returns when that will next be so, or BB_NEVER. */
int64_t bb_optional_drop_overdue(struct bb_sched *sched);

/* After all else that a device has been given in a pass. */
void bb_optional_issue(struct bb_sched *sched, struct bb_board *board);

/* issue.c: the life of an instruction, from its group's placement to its completion. */

/* Takes a placed group's instructions into the backlogs and queues. */
void bb_issue_open(struct bb_sched *sched, struct bb_group *group);

/* Those of its loads whose symbols have come since `before` become issuable. */
void bb_issue_arrived(struct bb_sched *sched, struct bb_group *group, unsigned before);

/* Issues a queued entry. True if others went in its launch, which have left the queue too. */
bool bb_issue(struct bb_sched *sched, struct bb_entry *entry, enum bb_step step, int lane);

/* Issues the first `count` of its items. The rest stay queued. */
void bb_issue_part(struct bb_sched *sched, struct bb_entry *entry, int count, enum bb_step step, int lane);

/* Issues the first of two parts of a copy, likewise. At most one other part of it is running. */
void bb_issue_piece(struct bb_sched *sched, struct bb_entry *entry, const struct bb_instr parts[2], int lane);

void bb_issue_completed(struct bb_sched *sched, int device, int lane, struct bb_completion completion);

/* Drops what has not been issued. The first reason stays. Optional work takes no slot with it. */
void bb_issue_give_up(struct bb_sched *sched, struct bb_group *group, enum bb_loss loss);

/* Counts, for each device, the pieces that were sent to it and that it still waits for. */
void bb_issue_count_missing(struct bb_sched *sched, const struct bb_group *group);

static inline struct bb_cost *bb_cost_of(const struct bb_sched *sched, int device, int cell)
{
    return &sched->costs[cell * sched->device_room + device];
}

static inline struct bb_prediction bb_predict(const struct bb_sched *sched, int device, int cell,
                                              const struct bb_instr *instr)
{
    return bb_cost_predict(bb_cost_of(sched, device, cell), &sched->boards[device].cost, instr);
}

#endif
