/* The engine's insides. Each of its files uses only those that come before it here: slot.c, cell.c, hand_over.c,
 * lifetime.c, held.c, sic.c, deliver.c, health.c, sampling.c, engine.c, calibrate.c, change.c and setup.c. */
#ifndef BB_ENGINE_STATE_H
#define BB_ENGINE_STATE_H

#include "base/random.h"
#include "base/spares.h"
#include "engine/change.h"
#include "engine/trace.h"
#include "phy/state.h"

/* A slot's buffers: those on the host, and which ones it has on each device. */
struct bb_slot_buffers {
    int index;
    void *host[BB_BUFFERS];
    unsigned writes_pending; /* devices that were taken out with work on it, a bit each; they may still write to it */
    struct bb_slot_state share;
};

struct bb_slot {
    struct bb_group group; /* first, so that the scheduler's pointer is also the slot's */
    struct bb_engine_cell *cell;
    struct bb_slot_buffers *set;
    int64_t number;
    void *tag;
    int pdus[BB_CHANNELS]; /* how many its request had of each */
    int missing_samples;
    bool idle, admitted, retired, delivered;
    bool wants_held;      /* and is not admitted until it has its share of those buffers */
    bool writes_held;     /* its pass of SIC may still write to them */
    bool migration;       /* it only moves some of them to the host, and is not delivered */
    bool stranded, rerun; /* its device was taken out: it waits to be placed again, or has been */
    unsigned trace;       /* the serial number of the one that it is part of, or 0 */
    _Atomic bool lent;    /* see struct bb_slot_result */
    struct bb_slot *next; /* in one of the cell's lists */
};

struct bb_host_memory {
    void *bytes; /* for all of a cell's sets, or NULL */
    size_t size;
    bb_buffer_set buffers;
    struct bb_spare *block;
};

struct bb_engine_cell {
    struct bb_cell_config config; /* for a downlink, after bb_cell_config_to_downlink */
    struct bb_cell_setup setup;
    int place;
    struct bb_plan plan; /* of a usual slot */
    struct bb_job job;
    bool has_control_plan;
    struct bb_request_cache requests;
    struct bb_slot *slots;
    struct bb_slot_buffers *sets;
    int companions[BB_COMPANIONS]; /* the places of an uplink's, or BB_NONE */
    struct bb_engine_cell *uplink; /* whose lasting buffers it uses: itself, or for a companion its uplink */
    struct bb_cell_state state;
    struct bb_cell_stats *stats;
    struct bb_cell_stats *unused_stats; /* a successor takes over the statistics, and leaves its own to be freed */

    /* Of the thread that makes changes. */
    struct bb_host_memory memory, staging; /* pieces pass through the second, which a pool of one device does without */
    struct bb_host_memory mirrored;        /* lasting buffers, unless it uses another's */
    struct bb_host_memory held_memory;     /* those that a pool of one device does without */
    unsigned on_devices;
    bool staged, committed;

    /* Of the engine's thread. */
    struct bb_slot *free;        /* the last one used comes first: its buffers may still be in the cache */
    struct bb_slot *in_flight;   /* in the order of delivery */
    struct bb_slot *quarantined; /* whose sets have writes pending */
    struct bb_slot *lent;        /* delivered, and not given back yet */
    int busy;                    /* slots that have been begun and are not free again */
    bool leaving;
    bool held;                        /* its slots wait for those of the cell that it replaces */
    struct bb_engine_cell *successor; /* that is held */
    _Atomic bool short_of_sets, gone; /* once gone, the engine's thread does not know it any more */
};

/* What the engine knows about a place in the pool. */
struct bb_device_record {
    _Atomic enum bb_device_state state;
    _Atomic bool idle;     /* it is not active, and no slot has work on it */
    struct bb_error fault; /* written before the state */
    int64_t seen_ns, silent_ns;
    struct bb_device_stats stats;
};

struct bb_engine {
    struct bb_engine_options options;
    struct bb_pool pool;
    struct bb_sched *sched;
    struct bb_tuning tuning;
    int64_t hang_ns;
    int wake_fd, calibration_fd; /* the second is for a device that is about to join */
    int device_room, cell_room;

    struct bb_engine_cell *made[BB_CELL_PLACES]; /* of the thread that makes changes: all that have not been freed */
    /* The cells' host memory, which stays pinned while it waits for reuse. A trial uses that of the engine it is for.
     */
    struct bb_spares *memory, own_memory;
    bool started;     /* its first cells and devices have been calibrated */
    bool drain_polls; /* options.polls, and a core is left for it */
    bool drain_works; /* it is doing the work of the only device, whose own thread need not be woken */

    struct bb_engine_cell *cells[BB_CELL_PLACES];
    int cell_end;
    struct bb_device_record device_records[BB_MAX_DEVICES];
    uint16_t reaches[BB_MAX_DEVICES];   /* the devices that each can copy straight into, a bit each */
    unsigned present, usable, emptying; /* devices, a bit each; the last are neither active nor idle */
    _Atomic unsigned writes_pending;
    _Atomic bool changing;                 /* another thread is making or freeing something on the devices */
    _Atomic int64_t crossovers[3];         /* the scheduler's, for other threads */
    int in_flight, stranded, kept_waiting; /* slots; the last are for their share of the held buffers */
    bool calibrating;                      /* slots are neither counted nor delivered */
    struct bb_error fatal_error;           /* its status is BB_OK until there is one */
    bool samples_times;                    /* of its GPUs' launches, as a live one does */
    struct bb_random sampler;
    struct bb_counter progress;
    struct bb_trace *trace;
    unsigned trace_serial;
    struct bb_slot_request request; /* see bb_engine_request */
    struct bb_results results;      /* of the slot that is being delivered */
};

/* Deadlines only put offline slots in order, so they are far enough away never to make one urgent. */
#define BB_OFFLINE_DEADLINE_NS (86400 * BB_SECOND)

/* slot.c: opens a slot whose plan has been made. */
void bb_engine_open(struct bb_engine *engine, struct bb_slot *slot, int64_t number);

/* Lets its job use what is resident, if the options allow that. */
void bb_engine_lease(const struct bb_engine *engine, struct bb_slot *slot);

/* Gives it to the scheduler, with all its symbols that have arrived. */
void bb_engine_admit(struct bb_engine *engine, struct bb_slot *slot, unsigned symbols);

/* Runs the graph that a reserved slot has been given. */
void bb_engine_run_migration(struct bb_engine *engine, struct bb_slot *slot);

/* held.c: gives a slot that wants it its share of the held buffers; false if it must wait. */
bool bb_held_take(struct bb_slot *slot);

/* Of a slot that is over. One that is not delivered has no `blocks`. */
struct bb_fate bb_held_fate(const struct bb_engine *engine, const struct bb_slot *slot, const struct bb_block *blocks);
void bb_held_settle(const struct bb_engine *engine, const struct bb_slot *slot, const struct bb_block *blocks);

void bb_held_lose_device(struct bb_engine_cell *cell, int device);

/* Begins to move some from the devices that drain to the host. A pass must follow, before a device can fail. */
void bb_held_evacuate(struct bb_engine *engine);

/* sic.c: takes the results of a slot that has just been retired. True if it has been given a further pass. */
bool bb_engine_sic_next(struct bb_engine *engine, struct bb_slot *slot);

/* Drops a slot's pass, if it has one that is in another slot's way. True if so. */
bool bb_engine_sic_yield(struct bb_engine *engine, struct bb_slot *slot);

/* deliver.c: hands over the slots that are due. Returns when to look again, or BB_NEVER. */
int64_t bb_deliver_slots(struct bb_engine *engine, int64_t now_ns);

/* Takes back the groups that the scheduler is done with. True if it has been given further work for any. */
bool bb_deliver_retired(struct bb_engine *engine);

/* Puts a slot that is not in use among the free ones, or in quarantine. */
void bb_deliver_recycle(const struct bb_engine *engine, struct bb_slot *slot);

/* health.c: looks at a device whose completions have just been taken. False if it has failed and the engine is not one
 * to go on. */
bool bb_health_watch(struct bb_engine *engine, int device, bool progressed, int64_t now_ns, struct bb_error *error);

/* Takes a device out for good. */
void bb_health_take_out(struct bb_engine *engine, int device, const struct bb_error *fault);

/* Places stranded slots again, and notices devices that have become idle or quiet. */
void bb_health_recover(struct bb_engine *engine, int64_t now_ns);

/* When all that is next needed. */
int64_t bb_health_again(const struct bb_engine *engine, int64_t now_ns);

/* cell.c: a cell with its slots and the host's buffers, on no device yet. Given an `uplink`, it is a companion of that.
 * NULL on error. */
struct bb_engine_cell *bb_cell_create(const struct bb_engine *engine, const struct bb_cell_config *config,
                                      struct bb_engine_cell *uplink, enum bb_companion companion, int place, int depth,
                                      struct bb_error *error);

/* Whether an uplink has that companion, and making its configuration the companion's. */
bool bb_cell_has_companion(const struct bb_cell_config *config, enum bb_companion companion);
void bb_cell_config_to_companion(struct bb_cell_config *config, enum bb_companion companion);

/* hand_over.c: gives its state to the cells that replace it, if there are any. The engine's thread. */
void bb_cell_hand_over(struct bb_engine_cell *cell);

/* Of all its sets. */
size_t bb_cell_host_bytes(const struct bb_cell_setup *setup, bb_buffer_set buffers);

/* made_up.c: a slot's plan, with the cell's `users` and the control channels of every slot, or else with one user on
 * the whole carrier; and with all its soundings at hand. */
void bb_cell_usual_plan(const struct bb_cell_config *config, struct bb_plan *plan);

/* One that only sounds, with the ports that are due beside the first. */
void bb_cell_sounding_plan(const struct bb_cell_config *config, struct bb_plan *plan);

/* One with a PDU of each other control channel that the cell may have. False if there is none. */
bool bb_cell_control_plan(const struct bb_cell_config *config, struct bb_plan *plan);

/* Makes the staging memory, and pins it for the devices that the cell is on. The sets have it after bb_cell_stage. */
bool bb_cell_make_staging(const struct bb_engine *engine, struct bb_engine_cell *cell, bb_buffer_set buffers,
                          struct bb_error *error);
void bb_cell_stage(struct bb_engine_cell *cell);
void bb_cell_drop_staging(const struct bb_engine *engine, struct bb_engine_cell *cell);

/* Lets a device copy to and from the cell's host memory. */
bool bb_cell_pin(struct bb_engine_cell *cell, struct bb_device *device, struct bb_error *error);
void bb_cell_unpin(const struct bb_engine_cell *cell, struct bb_device *device);

/* Takes it off its devices too, and leaves its host memory among the spares. Accepts NULL. */
void bb_cell_destroy(const struct bb_engine *engine, struct bb_engine_cell *cell);

/* lifetime.c: with no cell and no device. NULL on error. */
struct bb_engine *bb_engine_create_empty(const struct bb_engine_options *options, int device_room, int cell_room,
                                         struct bb_error *error);

/* Frees the spare host memory, unless a GPU may be running cells. */
void bb_engine_trim(struct bb_engine *engine);

/* Tells the scheduler which devices are usable, and the tuning. */
void bb_engine_use(struct bb_engine *engine);
void bb_engine_publish_crossovers(struct bb_engine *engine);

/* calibrate.c: measures an engine that nothing else uses yet. */
bool bb_engine_calibrate(struct bb_engine *engine, struct bb_error *error);

/* Measures a device that is about to join, apart from the pool, on all the cells that have been made. Returns a
 * scheduler for bb_sched_adopt; NULL on error, with the device halted. */
struct bb_sched *bb_engine_calibrate_device(const struct bb_engine *engine, int device, struct bb_error *error);

static inline bool bb_slot_is_traced(const struct bb_engine *engine, const struct bb_slot *slot)
{
    return engine->trace && slot->trace == engine->trace_serial;
}

#endif
