/* A worker as rank 0 knows it: its connection, the devices that it has open, and whether it answers. For the thread of
 * hub.h; others may read `lost`, and `host` and `offered` once the worker has made its offer. */
#ifndef BB_DEVICE_REMOTE_PEER_H
#define BB_DEVICE_REMOTE_PEER_H

#include "device/remote/proxy.h"

/* Open MPI kills the other ranks as soon as a second after one has died. By then the log must say why. */
enum { BB_SUSPECT_NS = 700 * BB_MS };
#define BB_OPEN_MPI_ADVICE "Open MPI ends this process too, unless mpirun has --enable-recovery"

/* The owner opens the connection and sets the next three. The rest starts as zeros. */
struct bb_peer {
    struct bb_connection connection;
    int64_t timeout_ns;
    struct bb_bell *bell; /* and the thread, for its proxies */
    pthread_t *thread;

    char host[80];
    int offered;             /* devices */
    struct bb_error refusal; /* why it will never offer any */
    _Atomic bool lost;       /* for now */
    bool suspect, said_bye, heard_bye;
    struct bb_proxy *proxies[BB_MAX_LOANS];
    uint64_t loans; /* those that it has, a bit each */
    struct bb_peer_call *call;
    uint32_t serial;
    struct bb_remote_transfer probe_in, probe_out;
};

struct bb_peer_call {
    struct bb_peer *peer;
    struct bb_proxy *proxy; /* NULL for a probe */
    struct bb_call_record request;
    struct bb_reply_record *reply;
    int64_t sent_ns; /* or 0 */
    bool replied, over;
};

/* Whether it has been silent for so long, or MPI has reported an error. If so, `why` says that. */
bool bb_peer_is_lost(const struct bb_peer *peer, int64_t limit_ns, struct bb_error *why);

/* Moves its proxies' launches both ways, and fails them all if it is lost. */
void bb_peer_serve(struct bb_peer *peer);

/* Sends the call if it has not been. True once it is over, and its reply's `error` says how it went. */
bool bb_peer_serve_call(struct bb_peer_call *call);

/* Fails its proxies, and tells it to end. To be repeated until `heard_bye`. */
void bb_peer_say_bye(struct bb_peer *peer);

/* After MPI has been left. */
void bb_peer_free(struct bb_peer *peer);

#endif
