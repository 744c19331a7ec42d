#include "mac/server.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "mac/answers.h"

/* How long a MAC gets to read its last messages. */
static const int64_t LINGER_NS = 2 * BB_SECOND;

/* A cell in lockstep wakes this thread when it wants the requests, so for a while after a SLOT.indication they need
 * not. That is only for as many bytes as a socket is sure to hold. */
static const int64_t NAP_NS = 8 * BB_MS;
enum { NAP_BYTES = 200000 };

enum phase { PREPARED, SERVING, RETIRING };

struct bb_mac_server {
    struct bb_session *session;
    struct bb_mac_link *link;
    struct bb_answers answers;
    int64_t nap_end_ns;
    bool has_thread;
    pthread_t thread;
    _Atomic enum phase phase;
    _Atomic bool retired;
};

static bool may_nap(const struct bb_session *session)
{
    return bb_cell_is_lockstep(&session->config) && atomic_load(&session->queue->stats.state) == BB_MAC_RUNNING &&
           bb_most_block_bytes(&session->queue->cells[BB_DOWNLINK]) * (size_t)session->config.mac.slots_ahead <=
               NAP_BYTES;
}

/* Returns when to take the next turn at the latest. */
static int64_t take_turn(struct bb_mac_server *server, int64_t until_ns)
{
    struct bb_mac_link *link = server->link;
    struct pollfd fds[BB_LINK_FDS + 1] = {[BB_LINK_FDS] = {server->session->queue->wake_fd, .events = POLLIN}};
    link->ops->watch(link, atomic_load(&server->phase) == SERVING, fds);
    int64_t now_ns = bb_now_ns(), indicated = server->session->indicated;
    int first = now_ns < server->nap_end_ns ? BB_LINK_FDS : 0;
    until_ns = first ? bb_min64(until_ns, server->nap_end_ns) : until_ns;
    struct timespec timeout = bb_timespec(bb_max64(until_ns - now_ns, 0));
    ppoll(fds + first, (nfds_t)(BB_COUNT(fds) - first), until_ns == BB_NEVER ? NULL : &timeout, NULL);
    eventfd_t rings;
    if (fds[BB_LINK_FDS].revents)
        eventfd_read(fds[BB_LINK_FDS].fd, &rings);
    now_ns = bb_now_ns();
    if (bb_answers_look(&server->answers, link, now_ns) || first)
        poll(fds, BB_LINK_FDS, 0);
    int64_t again_ns = link->ops->exchange(link, atomic_load(&server->phase) == SERVING, fds);
    if (server->session->indicated != indicated && may_nap(server->session))
        server->nap_end_ns = now_ns + NAP_NS;
    return bb_min64(again_ns, bb_answers_give(&server->answers, server->session, now_ns));
}

static void *serve(void *argument)
{
    struct bb_mac_server *server = argument;
    struct bb_mac_link *link = server->link;
    pthread_setname_np(pthread_self(), "bb-mac");
    for (int64_t until_ns = BB_NEVER; atomic_load(&server->phase) <= SERVING;)
        until_ns = take_turn(server, until_ns);
    for (int64_t limit_ns = bb_now_ns() + LINGER_NS, until_ns = 0;; until_ns = bb_now_ns() + 100 * BB_MS) {
        bb_session_stop(server->session);
        take_turn(server, until_ns);
        bool runs = atomic_load(&server->session->queue->stats.state) == BB_MAC_RUNNING;
        if (!runs && bb_session_is_quiet(server->session) && !link->ops->has_output(link))
            break;
        if (bb_now_ns() > limit_ns)
            link->ops->hang_up(link);
    }
    link->ops->hang_up(link);
    atomic_store(&server->retired, true);
    return NULL;
}

static bool set_up(struct bb_mac_server *server, const struct bb_cell_config *config,
                   const struct bb_mac_server *predecessor, struct bb_error *error)
{
    return (server->session = bb_session_create(config, error)) &&
           (server->link = (config->mac.nfapi.length ? bb_nfapi_link_create : bb_socket_link_create)(
                server->session, predecessor ? predecessor->link : NULL, error)) &&
           (server->has_thread = bb_thread_start(&server->thread, "the MAC's thread", serve, server, error));
}

struct bb_mac_server *bb_mac_server_create(const struct bb_cell_config *config, const struct bb_mac_server *predecessor,
                                           struct bb_error *error)
{
    struct bb_mac_server *server = bb_memory_zeros(sizeof *server, error);
    if (!server)
        return NULL;
    if (set_up(server, config, predecessor, error))
        return server;
    bb_error_prefix(error, "cell %s: ", config->name);
    bb_mac_server_destroy(server);
    return NULL;
}

static void enter(struct bb_mac_server *server, enum phase phase)
{
    atomic_store(&server->phase, phase);
    eventfd_write(server->session->queue->wake_fd, 1);
}

void bb_mac_server_disown(struct bb_mac_server *server)
{
    if (server->link->ops->own)
        server->link->ops->own(server->link, false);
}

void bb_mac_server_start(struct bb_mac_server *server, struct bb_mac_server *predecessor)
{
    const struct bb_mac_link_ops *ops = server->link->ops;
    if (ops->own && predecessor)
        ops->own(predecessor->link, false);
    if (ops->own)
        ops->own(server->link, true);
    enter(server, SERVING);
}

static void remove_file(struct bb_mac_server *server)
{
    if (server->link && server->link->ops->vacate)
        server->link->ops->vacate(server->link);
}

void bb_mac_server_retire(struct bb_mac_server *server)
{
    remove_file(server);
    enter(server, RETIRING);
}

bool bb_mac_server_has_retired(const struct bb_mac_server *server)
{
    return atomic_load(&server->retired);
}

void bb_mac_server_destroy(struct bb_mac_server *server)
{
    if (!server)
        return;
    remove_file(server);
    if (server->has_thread) {
        bb_request_queue_abandon(server->session->queue);
        enter(server, RETIRING);
        pthread_join(server->thread, NULL);
    }
    if (server->link)
        server->link->ops->destroy(server->link);
    bb_session_destroy(server->session);
    free(server);
}

const struct bb_carrier *bb_mac_server_wanted_carrier(const struct bb_mac_server *server)
{
    return atomic_load(&server->session->retuning) == BB_RETUNING_WANTED ? &server->session->offered.carrier : NULL;
}

void bb_mac_server_end_retuning(struct bb_mac_server *server, bool done)
{
    atomic_store(&server->session->retuning, done ? BB_RETUNING_DONE : BB_RETUNING_FAILED);
    eventfd_write(server->session->queue->wake_fd, 1);
}

const struct bb_cell_config *bb_mac_server_config(const struct bb_mac_server *server)
{
    return &server->session->stated;
}

struct bb_request_queue *bb_mac_server_queue(const struct bb_mac_server *server)
{
    return server->session->queue;
}

pthread_t bb_mac_server_thread(const struct bb_mac_server *server)
{
    return server->thread;
}
