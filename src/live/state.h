/* The live engine's insides, for the files of this folder. */
#ifndef BB_LIVE_STATE_H
#define BB_LIVE_STATE_H

#include "engine/change.h"
#include "live/live.h"

enum bb_call_state { BB_CALL_NONE, BB_CALL_POSTED, BB_CALL_TAKEN };

/* A port that has been opened. One that has been replaced is kept until its last downlink slot has gone out, and a cell
 * that has been removed until its last port is freed. */
struct bb_live_port {
    struct bb_radio_port *port;     /* NULL if it could not be opened */
    struct bb_radio_port *srs_port; /* or NULL */
    struct bb_live_cell *cell;
    bool in_use;
    struct bb_beam_store *retired_table; /* held from when it is no longer in use, for its last slots */
    _Atomic int downlink_slots;          /* and slots of weights, that have been begun for it and not yet delivered */
    struct bb_live_port *next;
};

struct bb_live {
    struct bb_live_options options;
    struct bb_config *config;
    struct bb_engine *engine;
    struct bb_fronthaul *fronthaul;
    struct bb_live_cell *cells[BB_MAX_CELLS]; /* as the configuration has them */
    int cell_count;
    pthread_mutex_t lock;

    /* Of the thread that changes it. */
    struct bb_live_port *ports;
    int64_t repair_from_ns;

    pthread_t thread;
    int ended_fd;
    _Atomic bool running, stopping, ended;
    struct bb_error error; /* its status is BB_OK unless the thread failed */

    _Atomic enum bb_call_state call_state;
    void (*call)(struct bb_engine *engine, void *context);
    void *call_context;
    struct bb_bell call_bell;

    /* Of the engine's thread. */
    struct bb_live_port *port_at[BB_CELL_PLACES]; /* by the place of an uplink, its weights or a downlink */
    bool step_due;                                /* symbols have arrived since the engine's last step */
    int lockstep_cells;                           /* they wait for the engine, so each step may let them go on */
    bool closing;                                 /* no further slot is opened */
    int64_t poll_ns, pace_ns, step_ns;            /* when each is next due */
};

/* The static beams of the MAC that a port's slots are for, or NULL. */
static inline struct bb_beam_store *bb_live_beam_table(const struct bb_live_port *port)
{
    return !port->in_use ? port->retired_table : port->cell->requests ? port->cell->requests->beams : NULL;
}

/* call.c, for the engine's thread: runs the call that another thread has posted. False if there is none. */
bool bb_live_answer_call(struct bb_live *live);

#endif
