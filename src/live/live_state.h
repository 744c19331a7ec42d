/* The live engine's insides, shared by its thread (live.c) and by what changes it (reload.c, membership.c). */
#ifndef BB_LIVE_LIVE_STATE_H
#define BB_LIVE_LIVE_STATE_H

#include "engine/change.h"
#include "live/reload.h"
#include "live/transmitter.h"

enum bb_call_state { BB_CALL_NONE, BB_CALL_POSTED, BB_CALL_TAKEN };

struct bb_live {
    struct bb_config *config;
    struct bb_engine *engine;
    struct bb_receiver *receiver;
    struct bb_transmitter *transmitter;
    void (*deliver)(void *context, const struct bb_slot_result *result);
    void *context;
    struct bb_recorder recorder;
    struct bb_live_cell *cells[BB_MAX_CELLS];                /* as the configuration has them */
    struct bb_live_cell *by_socket[BB_RECEIVER_MAX_SOCKETS]; /* the first on each, or NULL */
    int cell_count;
    pthread_mutex_t lock;
    int64_t repair_from_ns; /* of the thread that changes it */

    pthread_t thread;
    int ended_fd;
    _Atomic bool running, stopping, ended;
    struct bb_error error; /* its status is BB_OK unless the thread failed */

    _Atomic enum bb_call_state call_state;
    void (*call)(struct bb_engine *engine, void *context);
    void *call_context;
    struct bb_bell call_bell;

    /* Of the engine's thread. */
    bool arrivals; /* since the engine's last step */
    bool closing;  /* no further slot is opened */
    int64_t expiry_ns, step_ns, release_ns, timing_ns;
};

/* live.c: an assembler that feeds the cell, for this configuration of it. NULL on error. */
struct bb_assembler *bb_live_make_assembler(struct bb_live_cell *cell, const struct bb_cell_config *config, int depth,
                                            struct bb_error *error);
struct bb_assembler_options bb_live_assembler_options(const struct bb_cell_config *config, int depth);

/* Tells the cells that go by the system's clock the time. */
void bb_live_keep_time(struct bb_live *live, int64_t now_ns);

void bb_live_free_cell(struct bb_live_cell *cell);

/* live_send.c: gives a cell that has just been made, and its downlink, the sockets that they send by. */
bool bb_live_make_tx_queues(struct bb_live *live, int place, struct bb_error *error);

/* Begins the downlink slots whose time has come, and asks for such uplink slots. Returns when to look again, or
 * BB_NEVER. */
int64_t bb_live_release(struct bb_live *live, int64_t now_ns);

/* Takes a downlink slot from the engine. */
void bb_live_send(struct bb_live *live, const struct bb_slot_result *result);

/* reload.c: gives the engine's first cells their assemblers and sockets. */
bool bb_live_attach(struct bb_live *live, struct bb_config *config, struct bb_error *error);

/* membership.c: adds to a change what it takes to have just the devices of a list. Those to go are in `drained`. */
bool bb_live_match_devices(const struct bb_live *live, const struct bb_pool_config *list, struct bb_change *change,
                           struct bb_error *error);

/* Removes a device that has been told to drain. */
bool bb_live_dismiss(struct bb_live *live, int device, struct bb_error *error);

#endif
