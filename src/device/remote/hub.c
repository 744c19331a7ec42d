#include "device/remote/hub.h"

#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/thread.h"

enum {
    JOINING_PATIENCE = 6, /* timeouts, for MPI to start on all hosts */
    PARTING_SHARE = 5,    /* a process that is leaving waits for only this part of one */
    WATCH_NS = 100 * BB_MS,
    SPIN_NS = BB_MS,
    BUSY_NAP_NS = 200 * BB_US,
    WAITING_NAP_NS = BB_MS,
    IDLE_NAP_NS = 20 * BB_MS,
};

enum phase { JOINING, GREETING, SERVING, ENDED };

static struct hub {
    const struct bb_mpi_module *mpi;
    int64_t timeout_ns;
    pthread_t thread, watchdog;
    bool has_thread;
    struct bb_bell bell;
    struct bb_peer *peers; /* by rank, less 1 */
    int peer_count;
    _Atomic unsigned rounds; /* of its loop */
    _Atomic bool stopping;
    int status;
    /* These change under the lock. */
    _Atomic enum phase phase;
    struct bb_error refusal; /* why it cannot be used */
    struct bb_peer_call *_Atomic call;
} hub;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

#define EACH_PEER(peer)                                                                                                \
    for (struct bb_peer * (peer) = hub.peers; (peer) && (peer) < hub.peers + hub.peer_count; (peer)++)

static void enter(enum phase phase, const struct bb_error *refusal)
{
    pthread_mutex_lock(&lock);
    hub.phase = phase;
    if (refusal && hub.refusal.status == BB_OK)
        hub.refusal = *refusal;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void serve_call(struct bb_peer_call *call)
{
    if (!bb_peer_serve_call(call))
        return;
    pthread_mutex_lock(&lock);
    call->over = true;
    hub.call = NULL;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* 0 if it should spin. */
static int64_t nap_for(const struct bb_peer *peer)
{
    bool at_work = false, may_spin = false, waits = hub.call || hub.phase == GREETING || hub.stopping;
    BB_EACH_BIT (loan, peer->loans) {
        const struct bb_device *device = &peer->proxies[loan]->base;
        if (peer->proxies[loan]->unfinished == 0 || atomic_load(&device->quiet))
            continue;
        at_work = true;
        may_spin |= atomic_load(&device->polls) || (atomic_load(&device->spins) && !atomic_load(&device->throttled));
    }
    if (may_spin && bb_now_ns() - peer->connection.traffic_ns < SPIN_NS)
        return 0;
    return bb_connection_nap_ns(&peer->connection, at_work,
                                at_work ? BUSY_NAP_NS
                                : waits ? WAITING_NAP_NS
                                        : IDLE_NAP_NS);
}

static void rest(uint32_t rung)
{
    int64_t nap_ns = BB_NEVER;
    EACH_PEER (peer)
        nap_ns = bb_min64(nap_ns, nap_for(peer));
    struct timespec nap = bb_timespec(nap_ns);
    if (nap_ns == 0)
        bb_give_way();
    else
        bb_bell_wait_for(&hub.bell, rung, &nap);
}

static void serve(void)
{
    uint32_t rung = bb_bell_listen(&hub.bell);
    bool all_offered = true;
    hub.rounds++;
    if (hub.call)
        serve_call(hub.call);
    EACH_PEER (peer) {
        bb_peer_serve(peer);
        if (hub.phase == GREETING && peer->refusal.status != BB_OK)
            enter(SERVING, &peer->refusal);
        all_offered &= peer->offered > 0;
    }
    if (hub.call && hub.call->replied)
        serve_call(hub.call);
    if (hub.phase == GREETING && all_offered)
        enter(SERVING, NULL);
    rest(rung);
}

/* False if a worker does not answer. */
static bool say_bye(void)
{
    struct bb_error why;
    for (bool waiting = true; waiting; serve()) {
        waiting = false;
        EACH_PEER (peer) {
            bb_peer_say_bye(peer);
            waiting |= !peer->heard_bye && !bb_peer_is_lost(peer, hub.timeout_ns / PARTING_SHARE, &why);
        }
    }
    bool all = true;
    EACH_PEER (peer) {
        all &= peer->heard_bye;
        if (!peer->heard_bye && bb_peer_is_lost(peer, 0, &why))
            bb_log(BB_LOG_ERROR, "%s; ending the MPI job without it", why.message);
    }
    return all;
}

static bool connect_all(const struct bb_mpi_world *world, struct bb_error *error)
{
    if (world->rank != 0)
        return bb_invalid(error, "only rank 0 can use mpi devices, and this is rank %d; the others run 'bbpool worker'",
                          world->rank);
    if (world->ranks == 1)
        return bb_invalid(error, "the MPI job has no other rank to lend devices; start it as "
                                 "'mpirun -n 1 THIS COMMAND : -n 1 bbpool worker'");
    if (world->ranks - 1 > BB_MAX_DEVICES)
        return bb_invalid(error, "the MPI job has %d workers, and a pool holds at most %d devices", world->ranks - 1,
                          BB_MAX_DEVICES);
    if (!(hub.peers = bb_memory_zeros((size_t)(world->ranks - 1) * sizeof *hub.peers, error)))
        return false;
    while (hub.peer_count < world->ranks - 1) {
        struct bb_peer *peer = &hub.peers[hub.peer_count++];
        peer->timeout_ns = hub.timeout_ns;
        peer->bell = &hub.bell;
        peer->thread = &hub.thread;
        if (!bb_connection_open(&peer->connection, hub.mpi, hub.peer_count, error))
            return false;
    }
    return true;
}

static void leave(bool together)
{
    if (!together)
        hub.mpi->end_job(hub.status);
    EACH_PEER (peer)
        bb_connection_close(&peer->connection);
    if (together)
        hub.mpi->leave();
    EACH_PEER (peer)
        bb_peer_free(peer);
}

/* Open MPI may wait even in a call that should not, such as for mpirun to print a warning. Nothing can be taken from a
 * thread in there, so if it stays, the process ends. Only time in which this thread ran counts. */
static void *watch(void *unused)
{
    pthread_setname_np(pthread_self(), "bb-mpi-watch");
    unsigned seen = hub.rounds;
    pthread_mutex_lock(&lock);
    for (int64_t held_ns = 0; hub.phase != ENDED;) {
        struct timespec limit = bb_timespec(bb_now_ns() + WATCH_NS);
        if (pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &limit) == 0)
            continue;
        held_ns = hub.rounds == seen ? held_ns + WATCH_NS : 0;
        seen = hub.rounds;
        if (held_ns == BB_SUSPECT_NS)
            bb_log(BB_LOG_WARNING,
                   "the MPI library has not returned for %.1f s; if a worker has died, " BB_OPEN_MPI_ADVICE,
                   (double)held_ns / BB_SECOND);
        if (held_ns < hub.timeout_ns)
            continue;
        bb_log(BB_LOG_ERROR, "the MPI library hangs: it has not returned for %.1f s, so this process ends",
               (double)held_ns / BB_SECOND);
        bb_log_finish();
        _exit(BB_FAILED);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "bb-mpi");
    bb_remote_wake_promptly();
    struct bb_mpi_world world = {0};
    struct bb_error error;
    if (!hub.mpi->join(&world, &error) || !connect_all(&world, &error) ||
        !bb_thread_start(&hub.watchdog, "a thread", watch, NULL, &error)) {
        /* With other ranks, leaving would wait for them. The process's exit status ends them instead. */
        if (error.status == BB_INVALID && world.ranks == 1)
            hub.mpi->leave();
        enter(ENDED, &error);
        return unused;
    }
    enter(GREETING, NULL);
    while (!hub.stopping)
        serve();
    bool together = say_bye();
    enter(ENDED, &(struct bb_error){BB_FAILED, "this process has left the MPI job"});
    pthread_join(hub.watchdog, NULL);
    leave(together);
    return unused;
}

/* Neither it nor the library's threads take signals, and a write to a worker that has died raises none. */
static bool start_thread(struct bb_error *error)
{
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    hub.has_thread = bb_thread_start(&hub.thread, "the thread for MPI", run, NULL, error);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return hub.has_thread;
}

int bb_hub_start(const struct bb_mpi_module *mpi, struct bb_error *error)
{
    hub = (struct hub){.mpi = mpi};
    if (!bb_remote_timeout(&hub.timeout_ns, error) || !start_thread(error))
        return 0;
    struct timespec limit = bb_timespec(bb_now_ns() + JOINING_PATIENCE * hub.timeout_ns);
    pthread_mutex_lock(&lock);
    while (hub.phase < SERVING && pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &limit) == 0)
        ;
    if (hub.phase < SERVING)
        bb_error_set(&hub.refusal, BB_FAILED,
                     "the other ranks have not joined within %.0f s; each must run 'bbpool worker'",
                     (double)(JOINING_PATIENCE * hub.timeout_ns) / BB_SECOND);
    bool fine = bb_error_check(&hub.refusal, error);
    pthread_mutex_unlock(&lock);
    return fine ? hub.peer_count + 1 : 0;
}

void bb_hub_stop(int status)
{
    if (!hub.has_thread)
        return;
    hub.has_thread = false;
    hub.status = status;
    hub.stopping = true;
    bb_bell_ring(&hub.bell, 1);
    /* A thread that waits inside the library is left there. */
    struct timespec limit = bb_timespec(bb_read_clock_ns(CLOCK_REALTIME) + bb_max64(hub.timeout_ns, 5 * BB_SECOND));
    if (hub.phase == JOINING || pthread_timedjoin_np(hub.thread, NULL, &limit) != 0)
        return;
    free(hub.peers);
    hub.peers = NULL;
}

const char *bb_hub_host(int rank)
{
    return hub.peers[rank - 1].host;
}

int bb_hub_offered(int rank)
{
    return hub.peers[rank - 1].offered;
}

bool bb_hub_answers(int rank)
{
    return hub.phase == SERVING && !atomic_load(&hub.peers[rank - 1].lost);
}

bool bb_hub_call(int rank, struct bb_proxy *proxy, const struct bb_call_record *request, struct bb_reply_record *reply,
                 struct bb_error *error)
{
    struct bb_peer_call call = {.proxy = proxy, .request = *request, .reply = reply};
    pthread_mutex_lock(&lock);
    while (hub.call && hub.phase != ENDED)
        pthread_cond_wait(&changed, &lock);
    if (hub.phase != ENDED) {
        call.peer = &hub.peers[rank - 1];
        hub.call = &call;
        bb_bell_ring(&hub.bell, 1);
    }
    while (!call.over && hub.phase != ENDED)
        pthread_cond_wait(&changed, &lock);
    if (!call.over) {
        reply->error = hub.refusal;
        hub.call = NULL;
    }
    pthread_mutex_unlock(&lock);
    return bb_error_check(&reply->error, error);
}
