/* The engine: takes slots of samples with their requests, has them scheduled on the pool, and hands back their results.
 * Offline decoding, the daemon and the benchmarks all go through it.
 *
 * One thread calls it, and allocates nothing. Another may prepare changes meanwhile; see change.h. Any thread may read
 * the statistics and the pool, but not during a commit. A cell is known by its place, which at first is that in the
 * configuration. Its downlink is a cell of its own here: see bb_engine_downlink. */
#ifndef BB_ENGINE_ENGINE_H
#define BB_ENGINE_ENGINE_H

#include "config/cell_request.h"
#include "engine/pool.h"
#include "engine/stats.h"
#include "sched/sched.h"

struct bb_engine;
struct bb_slot;

/* Valid only during the call that hands it over. */
struct bb_slot_result {
    const char *cell_name;
    int64_t number;
    const struct bb_block *blocks; /* in the order of the grants */
    int block_count;
    void *const *host; /* the buffers of bb_host_buffers */
    int cell;          /* its place */
    int64_t deadline_ns;
    enum bb_direction direction;
    enum bb_outcome outcome;
    /* To keep the buffers beyond the call, set this. Any thread may then clear it, and write to the wake descriptor. */
    _Atomic bool *lent;
    void *tag;                        /* that it was begun with, or NULL */
    const struct bb_results *results; /* all that its channels report */
    enum bb_role role;
};

struct bb_engine_options {
    bool live;       /* slots have real deadlines, and devices are warmed up and calibrated first */
    bool tuned;      /* take longer to start, so as to run faster; implied by `live` */
    bool dump;       /* results include the dump buffers */
    bool portable;   /* cpu devices use the plain loops */
    bool recomputes; /* no slot uses what is resident on a device, so each runs all its stages */
    /* If each has a core, the workers and bb_engine_drain poll for a moment before they sleep. That spends the idle
     * cores to save the time that waking takes. */
    bool polls;
    /* If the pool is one cpu device with one worker, bb_engine_drain does that worker's work itself, and no thread
     * waits for another. With `polls` it does so anyway if the two would share a core. */
    bool on_one_thread;
    /* Gets every slot that was begun, once, in slot order within a cell. It must not call the engine. */
    void (*deliver)(void *context, const struct bb_slot_result *result);
    /* If set, gets every launch that has completed, and all are timed. It must not call the engine either. */
    void (*observe)(void *context, const struct bb_instr *instr, const struct bb_launch *launch);
    void *context;
};

enum bb_device_state { BB_DEVICE_ACTIVE, BB_DEVICE_DRAINING, BB_DEVICE_DRAINED, BB_DEVICE_FAILED, BB_DEVICE_STATES };

const char *bb_device_state_name(enum bb_device_state state);

/* NULL on error. */
struct bb_engine *bb_engine_create(const struct bb_config *config, const struct bb_engine_options *options,
                                   struct bb_error *error);

/* Whether a live one would find its devices, and the memory for its cells. */
bool bb_engine_would_fit(const struct bb_config *config, struct bb_error *error);

/* Slots in flight are dropped. It waits for every device to be quiet, so see bb_engine_writes_pending. Accepts NULL. */
void bb_engine_destroy(struct bb_engine *engine);

/* Takes one of a cell's sets of buffers; NULL if all are in flight. */
struct bb_slot *bb_engine_reserve(struct bb_engine *engine, int cell);

/* Whether that would succeed. */
bool bb_engine_can_reserve(const struct bb_engine *engine, int cell);

/* The number of a cell's next slot to be delivered, also if the cell that it replaced began it; or INT64_MAX. */
int64_t bb_engine_first_in_flight(const struct bb_engine *engine, int cell);

/* Where to put its samples, laid out as in nr/cell.h. */
void *bb_slot_samples(const struct bb_slot *slot);

/* Says which slot it is, and what is asked of it. Weights come from the last sounding that has been delivered, and a
 * retransmission waits by itself for the slot that had the transmission before. The slot's result has the `tag`. */
void bb_engine_begin_request(struct bb_engine *engine, struct bb_slot *slot, const struct bb_slot_request *request,
                             void *tag);

/* A cell's bb_request_of_users, which lasts until the next call. */
struct bb_slot_request *bb_engine_request(struct bb_engine *engine, int cell, int64_t number,
                                          const struct bb_grant *grants, int count);

/* Likewise its bb_cell_request_cached. */
struct bb_slot_request *bb_engine_cell_request(struct bb_engine *engine, int cell, int64_t number, unsigned channels);

/* bb_engine_request, and then bb_engine_begin_request. */
void bb_engine_begin(struct bb_engine *engine, struct bb_slot *slot, int64_t number, const struct bb_grant *grants,
                     int count);

/* Of a downlink slot that has been begun: where to put the transport block of a grant, and its size. */
uint8_t *bb_slot_payload(const struct bb_slot *slot, int grant, size_t *bytes);

/* `symbols` are all those in place so far. After BB_ALL_SYMBOLS the slot is no longer the caller's. For a downlink slot
 * they come at once, and `air_end_ns` is downlink.lead_us before its start on the air. */
void bb_engine_arrived(struct bb_engine *engine, struct bb_slot *slot, unsigned symbols, int64_t air_end_ns,
                       int missing_samples);

/* Takes completions, issues work and delivers slots; it never waits. Call it after arrivals, when the descriptor is
 * readable, and at `*again_ns`. A live engine takes out a device that fails or hangs, and goes on. Any other is
 * false then, and can only be destroyed. */
bool bb_engine_step(struct bb_engine *engine, int64_t *again_ns, struct bb_error *error);

/* The same, for a caller that has nothing else to do in time. If the pool is one cpu device with one worker, it does
 * that worker's work itself, so that neither thread has to wake the other. */
bool bb_engine_step_and_work(struct bb_engine *engine, int64_t *again_ns, struct bb_error *error);

/* Why a live engine should be ended, once its slots in flight are delivered; or NULL. Its own thread. */
const struct bb_error *bb_engine_fatal_error(const struct bb_engine *engine);

/* Grows with each step, unless a slot is stuck long after its deadline. */
uint64_t bb_engine_progress(const struct bb_engine *engine);

/* An eventfd, for the caller to sleep on and reset. */
int bb_engine_wake_fd(const struct bb_engine *engine);

/* Steps and sleeps until at most `slots` are in flight, all of whose samples must have arrived. */
bool bb_engine_drain(struct bb_engine *engine, int slots, struct bb_error *error);

/* The most slots that a cell can have in flight: begun, and not yet both delivered and off the devices. */
int bb_engine_depth(const struct bb_engine *engine, int cell);

/* The place of a cell's downlink, or BB_NONE if its downlink.max_layers is 0. There, bb_engine_cell_config gives the
 * configuration after bb_cell_config_to_downlink. */
int bb_engine_downlink(const struct bb_engine *engine, int cell);

/* With category B, the places of the cells with BB_ROLE_SRS and BB_ROLE_WEIGHTS; or BB_NONE. Each of the uplink's three
 * cells may be given a slot's whole request, and takes what is its own. A slot of weights is run like one of the
 * downlink, with `air_end_ns` weights_lead_us before its start on the air; slot/sections.h reads its result. It should
 * be begun before the slot that receives the streams, whose blocks then tell whether they had a sounding. */
int bb_engine_srs(const struct bb_engine *engine, int cell);
int bb_engine_weights(const struct bb_engine *engine, int cell);

const struct bb_pool *bb_engine_pool(const struct bb_engine *engine);
const struct bb_cell_config *bb_engine_cell_config(const struct bb_engine *engine, int cell);
const struct bb_cell_stats *bb_engine_cell_stats(const struct bb_engine *engine, int cell);
const struct bb_device_stats *bb_engine_device_stats(const struct bb_engine *engine, int device);

/* The places in the pool that have a device, a bit each; and those of them that were taken out and are not quiet. */
unsigned bb_engine_devices(const struct bb_engine *engine);
unsigned bb_engine_writes_pending(const struct bb_engine *engine);

enum bb_device_state bb_engine_device_state(const struct bb_engine *engine, int device);

/* Of one that has failed. */
const char *bb_engine_device_fault(const struct bb_engine *engine, int device);

/* These two are for the engine's own thread. The estimate is of a slot with the cell's `users`. */
const struct bb_board *bb_engine_board(const struct bb_engine *engine, int device);
struct bb_load_estimate bb_engine_load_estimate(const struct bb_engine *engine, int cell);

const struct bb_sched_counts *bb_engine_counts(const struct bb_engine *engine, int device);

/* A device's links as measured so far, and what launching a copy takes. True if it can copy straight into another. */
bool bb_engine_links(const struct bb_engine *engine, int device, struct bb_link links[BB_ROUTES], float *submit_ns);

const struct bb_tuning *bb_engine_tuning(const struct bb_engine *engine);

/* As given, or as measured when the pool last changed. */
struct bb_crossovers bb_engine_crossovers(const struct bb_engine *engine);

#endif
