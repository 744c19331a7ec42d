/* The engine on the air: joins each cell's radio port to it, in one thread that sleeps when idle.
 *
 * One other thread at a time changes it; see reload.h. Any further thread that reads it holds its lock, which the
 * engine's thread never takes. */
#ifndef BB_LIVE_LIVE_H
#define BB_LIVE_LIVE_H

#include "fronthaul/fronthaul.h"
#include "live/request_queue.h"
#include "phy/prach/carry.h"

struct bb_live;

/* It lasts for as long as the configuration has a cell of its name. */
struct bb_live_cell {
    struct bb_live *live;
    const struct bb_cell_config *config;
    int place;    /* in the engine */
    int downlink; /* its place, or BB_NONE */
    struct bb_radio_port *port;
    struct bb_tx_stats tx[BB_DIRECTIONS];
    /* With category B: the places of its SRS and its uplink's weights, or BB_NONE; and a port for the SRS, or NULL. */
    int srs, weights;
    struct bb_radio_port *srs_port;
    struct bb_tx_stats srs_tx[BB_DIRECTIONS];
    _Atomic bool stopped;              /* it takes no further slots. Any thread may set it */
    struct bb_request_queue *requests; /* of its MAC, or NULL. Set it in a call; a change of the cell clears it */
    void *watch;                       /* control/watch.c's own; NULL at first, and given to free() with the cell */

    /* Of the engine's thread. */
    struct bb_prb_set needs;        /* of the slot that was opened last */
    struct bb_prach_list occasions; /* likewise */
    struct bb_prach_carry prach;
    struct bb_cursor {
        int64_t next; /* slot to send for */
        int epoch;    /* of the clock that this was set by */
    } cursors[BB_DIRECTIONS], indicating, asking_prach;
    struct bb_asked {
        int64_t last;      /* slot of which the radio was asked for any PRB */
        int64_t prach_end; /* the slot after those of the occasions so far */
    } asked;
    struct bb_lockstep_cursors {
        bool running;
        int64_t announced, answered, downlink; /* the last slots that the MAC was told of and has answered; the next */
        int64_t looked_ns;
    } lockstep;
};

struct bb_live_options {
    void (*deliver)(void *context, const struct bb_slot_result *result); /* gets the uplink's slots */
    /* If set, opens the cells' ports in place of bb_fronthaul_open_port. */
    struct bb_radio_port *(*open_port)(void *context, const struct bb_port_setup *setup, struct bb_error *error);
    void *context;
};

/* Warms the devices up, then opens each cell's port. It takes `config` over, also on error, when it is NULL. */
struct bb_live *bb_live_create(struct bb_config *config, const struct bb_live_options *options, struct bb_error *error);

/* After bb_live_finish, if it was started. It waits as bb_engine_destroy does. Accepts NULL. */
void bb_live_destroy(struct bb_live *live);

/* Starts its thread, which writes to the eventfd `ended_fd` when it ends: after bb_live_stop, or by itself if the pool
 * or the network has failed. Either way, the slots in flight are delivered first. */
bool bb_live_start(struct bb_live *live, int ended_fd, struct bb_error *error);
void bb_live_stop(struct bb_live *live);
bool bb_live_has_ended(const struct bb_live *live);

/* Waits for the thread's end. False if it failed. */
bool bb_live_finish(struct bb_live *live, struct bb_error *error);

/* Makes the engine take a step, so that its progress shows even with nothing to do. Any thread. */
void bb_live_nudge(const struct bb_live *live);

void bb_live_lock(struct bb_live *live);
void bb_live_unlock(struct bb_live *live);

/* With the lock held: has the engine's thread run a short function between two steps, and waits for that. False if it
 * has not begun to within `patience_ns`, which may be BB_NEVER. If there is no such thread, the caller's runs it. */
bool bb_live_call(struct bb_live *live, void (*function)(struct bb_engine *engine, void *context), void *context,
                  int64_t patience_ns);

/* Takes the lock, and waits for as long as the call needs. For the thread that makes changes. */
void bb_live_call_locked(struct bb_live *live, void (*function)(struct bb_engine *engine, void *context),
                         void *context);

/* As it was last loaded. */
const struct bb_config *bb_live_config(const struct bb_live *live);

/* By its index in that. */
struct bb_live_cell *bb_live_cell(const struct bb_live *live, int index);

const struct bb_engine *bb_live_engine(const struct bb_live *live);
struct bb_fronthaul *bb_live_fronthaul(const struct bb_live *live);
pthread_t bb_live_thread(const struct bb_live *live);

#endif
