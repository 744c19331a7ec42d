/* The slot path of a device on another host, at rank 0: it sends the launches of its lanes to the worker, with the data
 * that they bring in, and completes them as the worker reports. Its functions are for the thread of
 * hub.h, but for the last two. */
#ifndef BB_DEVICE_REMOTE_PROXY_H
#define BB_DEVICE_REMOTE_PROXY_H

#include "device/remote/connection.h"

struct bb_proxy_cell {
    struct bb_cell_setup setup;
    float occupancy[BB_MAX_STAGES];
    struct bb_plan plans[]; /* what the worker has, for each set */
};

struct bb_proxy {
    struct bb_device base;
    _Atomic int owners; /* the pool, and the hub from its opening until the worker has closed it */
    int rank, loan;
    bool may_go_direct;
    struct bb_proxy_cell *cells[BB_CELL_PLACES];
    const struct bb_cell *shapes[BB_CELL_PLACES];

    /* Of the hub's thread. */
    struct bb_connection *connection;
    uint64_t sent[BB_MAX_LANES], reported[BB_MAX_LANES];
    struct bb_proxy_launch {
        struct bb_remote_transfer transfer;
        int64_t sent_ns;
    } launches[BB_MAX_LANES][BB_LANE_DEPTH];
    int unfinished;      /* launches that have been sent */
    int64_t progress_ns; /* its last completion, or when it was given work after having none */
    float trip_ns;       /* there and back */
    bool closing, closed;
};

/* Sends as many launches as the connection has room for. */
void bb_proxy_send(struct bb_proxy *proxy);

void bb_proxy_take(struct bb_proxy *proxy, const struct bb_completion_record *record);

/* Completes the launches that have been reported, and whose payloads are through. */
void bb_proxy_complete(struct bb_proxy *proxy);

/* Makes it quiet at once, as MPI has none of the host's buffers. With a `fault`, it has failed. */
void bb_proxy_stop(struct bb_proxy *proxy, const struct bb_error *fault);

/* Whether the connection still has any of its transfers. */
bool bb_proxy_is_transferring(const struct bb_proxy *proxy);

void bb_proxy_forget_cell(struct bb_proxy *proxy, int place);

/* The last owner to let go frees it. */
void bb_proxy_release(struct bb_proxy *proxy);

#endif
