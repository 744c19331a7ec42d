#include "fronthaul/fronthaul.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "fronthaul/packet_port.h"
#include "fronthaul/rfsim_port.h"

/* Between two looks at the system's clock. At any spacing it is less than a clock is trusted to run on by itself. */
static const int64_t TIMING_NS = 2 * BB_MS;

/* Between two looks at the sockets of simulated radios, while the thread sleeps on those of real ones. */
static const int64_t GLANCE_NS = 200 * BB_US;

struct bb_fronthaul {
    int wake_fd;
    struct bb_packet_io io;
    struct bb_socket *sockets; /* all that are open */
    struct bb_socket *by_index[BB_RECEIVER_MAX_SOCKETS];
    const struct bb_socket_user *last_owner;
    int turns;                    /* that cells have taken */
    char last_name[BB_NAME_SIZE]; /* of the cell that took the last */
    bool committed;               /* since the last tidy */
    int64_t timing_ns;            /* of the next look at the system's clock */
    bool receives;                /* the receiver has sockets, or has had since its last poll */
    bool has_packets;             /* some port is not simulated */
    struct bb_radio_port *simulated[BB_MAX_CELLS];
    int simulated_count;
    struct pollfd watched[1 + BB_MAX_CELLS * BB_RFSIM_SOCKETS];
};

static bool start_threads(struct bb_fronthaul *fronthaul, struct bb_error *error)
{
    struct bb_packet_io *io = &fronthaul->io;
    for (int i = 0; i < io->config.send_threads; i++)
        if (!(io->transmitters[i] = bb_transmitter_create(fronthaul->wake_fd, &io->recorder, error)))
            return false;
    return !io->config.receive_threads ||
           (io->threads = bb_receive_threads_create(io->config.receive_threads, fronthaul->by_index, &io->recorder,
                                                    fronthaul->wake_fd, error));
}

struct bb_fronthaul *bb_fronthaul_create(int wake_fd, const struct bb_packets_config *packets, struct bb_error *error)
{
    struct bb_fronthaul *fronthaul = bb_memory_zeros(sizeof *fronthaul, error);
    if (!fronthaul)
        return NULL;
    fronthaul->wake_fd = wake_fd;
    fronthaul->io.config = *packets;
    fronthaul->io.config.send_threads = bb_max(packets->send_threads, 1);
    if ((fronthaul->io.receiver = bb_receiver_create(wake_fd, error)) && start_threads(fronthaul, error))
        return fronthaul;
    bb_fronthaul_destroy(fronthaul);
    return NULL;
}

static void free_socket(struct bb_socket **link)
{
    struct bb_socket *socket = *link;
    *link = socket->next;
    bb_socket_close(socket);
}

void bb_fronthaul_destroy(struct bb_fronthaul *fronthaul)
{
    if (!fronthaul)
        return;
    for (int i = 0; i < fronthaul->io.config.send_threads; i++)
        bb_transmitter_destroy(fronthaul->io.transmitters[i]);
    bb_receive_threads_destroy(fronthaul->io.threads);
    bb_receiver_destroy(fronthaul->io.receiver);
    while (fronthaul->sockets)
        free_socket(&fronthaul->sockets);
    bb_recorder_free(&fronthaul->io.recorder);
    free(fronthaul);
}

static struct bb_socket *socket_for(struct bb_fronthaul *fronthaul, const struct bb_socket_setup *setup,
                                    struct bb_error *error)
{
    const struct bb_fronthaul_config *config = &setup->config->fronthaul;
    struct bb_socket *socket = bb_socket_find(fronthaul->sockets, setup);
    if (!socket) {
        if (!(socket = bb_socket_open(setup, fronthaul->sockets, error)))
            return NULL;
        socket->next = fronthaul->sockets;
        fronthaul->sockets = socket;
    }
    /* A cell on an interface that is in use stays, also while that interface is gone. So does one that another daemon
     * has yet to take its XDP program off. */
    bool patient = config->await_address == BB_SWITCH_ON || socket->index >= 0 || (setup->is_shared && socket->xdp);
    return bb_socket_attach(socket, &config->wire.du_mac, error) || patient ? socket : NULL;
}

/* A cell keeps its turn through reloads, and the ports that are opened for it one after another have the same. */
static int turn_of(struct bb_fronthaul *fronthaul, const struct bb_port_setup *setup)
{
    const struct bb_packet_port *old = bb_packet_port_of(setup->predecessor);
    if (old)
        return old->turn;
    if (strcmp(fronthaul->last_name, setup->config->name) != 0)
        fronthaul->turns++;
    memcpy(fronthaul->last_name, setup->config->name, sizeof fronthaul->last_name);
    return fronthaul->turns - 1;
}

struct bb_radio_port *bb_fronthaul_open_port(struct bb_fronthaul *fronthaul, const struct bb_port_setup *setup,
                                             struct bb_error *error)
{
    struct bb_packet_io *io = &fronthaul->io;
    if (bb_cell_is_lockstep(setup->config))
        return bb_rfsim_port_open(setup, &io->recorder, fronthaul->simulated, fronthaul->simulated_count, error);
    int turn = turn_of(fronthaul, setup), radios = bb_wire_radios(&setup->config->fronthaul.wire);
    uint32_t queues = bb_receive_threads_of(&io->config, setup->config, turn);
    struct bb_socket *sockets[BB_MAX_RADIOS];
    for (int radio = 0; radio < radios; radio++) {
        const struct bb_socket_setup wanted = {setup->config, radio, &io->config, setup->fence != NULL,
                                               bb_thread_of_antenna(queues, radio, radios)};
        if (!(sockets[radio] = socket_for(fronthaul, &wanted, error)))
            return NULL;
    }
    return bb_packet_port_open(io, sockets, turn, setup, error);
}

/* Tells the ports that go by the system's clock the time. GPS time is the downlink's, and the uplink is ahead of it. */
static void keep_time(struct bb_fronthaul *fronthaul, int64_t now_ns)
{
    int64_t offset_ns = 0;
    fronthaul->timing_ns = BB_NEVER;
    for (int index = 0; index < BB_RECEIVER_MAX_SOCKETS; index++) {
        const struct bb_socket *socket = fronthaul->by_index[index];
        for (const struct bb_socket_user *user = socket ? socket->users : NULL; user; user = user->next) {
            const struct bb_packet_port *port = user->port;
            if (user->radio || port->wire.clock != BB_CLOCK_SYSTEM)
                continue;
            offset_ns = offset_ns ? offset_ns : bb_gps_offset_ns();
            bb_assembler_set_time(port->assembler, offset_ns + port->port.n_ta_offset_ns, now_ns);
            fronthaul->timing_ns = now_ns + TIMING_NS;
        }
    }
}

/* Each index that is free, or whose socket has lost its ports, goes to a socket that has gained its first. */
static void swap_sockets(struct bb_fronthaul *fronthaul)
{
    struct bb_socket *waiting = fronthaul->sockets;
    for (int index = 0; index < BB_RECEIVER_MAX_SOCKETS; index++) {
        struct bb_socket *old = fronthaul->by_index[index];
        if (old && old->users)
            continue;
        while (waiting && (waiting->index >= 0 || !waiting->users))
            waiting = waiting->next;
        if (old)
            old->index = -1;
        if (waiting)
            waiting->index = index;
        if ((old || waiting) && !fronthaul->io.threads)
            bb_socket_hand_to(waiting, fronthaul->io.receiver, index, 0);
        fronthaul->by_index[index] = waiting;
    }
}

void bb_fronthaul_commit(struct bb_fronthaul *fronthaul, struct bb_radio_port *const *ports, int count)
{
    if (fronthaul->io.threads)
        bb_receive_threads_pause(fronthaul->io.threads);
    for (struct bb_socket *socket = fronthaul->sockets; socket; socket = socket->next)
        socket->users = NULL;
    fronthaul->last_owner = NULL;
    fronthaul->simulated_count = 0;
    for (int i = 0; i < count; i++) {
        struct bb_packet_port *port = bb_packet_port_of(ports[i]);
        if (port)
            bb_packet_port_join_sockets(port);
        else if (bb_rfsim_server_of(ports[i]))
            fronthaul->simulated[fronthaul->simulated_count++] = ports[i];
    }
    swap_sockets(fronthaul);
    if (fronthaul->io.threads)
        bb_receive_threads_resume(fronthaul->io.threads);
    fronthaul->receives = true;
    fronthaul->has_packets = fronthaul->simulated_count < count;
    fronthaul->committed = true;
    keep_time(fronthaul, bb_now_ns());
}

/* An interface may have come at last, or have been made anew. Returns whether it is attached now and was not. */
static bool attach_again(struct bb_socket *socket)
{
    if (bb_socket_is_attached(socket))
        return false;
    struct bb_error error;
    bool attached = true;
    for (const struct bb_socket_user *user = socket->users; attached && user; user = user->next)
        attached = bb_socket_attach(socket, &user->port->wire.du_mac, &error);
    if (!attached && socket->xdp && !socket->has_complained)
        bb_log(BB_LOG_WARNING, "%s", error.message);
    socket->has_complained = !attached;
    return attached;
}

static void tend(struct bb_socket *socket, bool changed)
{
    if (!attach_again(socket) && !changed)
        return;
    struct bb_queue_rules rules = {0};
    int64_t bytes = 0;
    for (const struct bb_socket_user *user = socket->users; user; user = user->next) {
        bb_packet_port_steer(user->port, socket, false, &rules);
        bytes += user->port->buffer_bytes;
    }
    for (const struct bb_socket_user *user = socket->users; user; user = user->next)
        bb_packet_port_steer(user->port, socket, true, &rules);
    bb_socket_steer(socket, &rules);
    bb_socket_ask_buffer(socket, (int)bb_min64(bytes, 1 << 29));
}

void bb_fronthaul_tidy(struct bb_fronthaul *fronthaul)
{
    if (fronthaul->io.threads)
        bb_receive_threads_await(fronthaul->io.threads);
    for (struct bb_socket **link = &fronthaul->sockets; *link;) {
        if ((*link)->index < 0) {
            free_socket(link);
        } else {
            tend(*link, fronthaul->committed);
            link = &(*link)->next;
        }
    }
    fronthaul->committed = false;
    for (int i = 0; i < fronthaul->simulated_count; i++)
        bb_rfsim_port_log(fronthaul->simulated[i]);
}

static void receive(void *context, int index, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    struct bb_fronthaul *fronthaul = context;
    const struct bb_socket *socket = fronthaul->by_index[index];
    struct bb_packet packet = {bytes, length, arrival_ns, socket->interface[0],
                               .host = bb_receiver_host(fronthaul->io.receiver)};
    bb_packet_port_receive(socket, &packet, &fronthaul->last_owner);
}

/* Without `woken`, the eventfd is left to the receiver. */
static bool wait_for_ues(struct bb_fronthaul *fronthaul, int64_t until_ns, bool *woken, struct bb_error *error)
{
    struct pollfd *fds = fronthaul->watched;
    int count = 0;
    fds[count++] = (struct pollfd){woken ? fronthaul->wake_fd : -1, .events = POLLIN};
    for (int i = 0; i < fronthaul->simulated_count; i++)
        count += bb_rfsim_server_watch(bb_rfsim_server_of(fronthaul->simulated[i]), fds + count);
    struct timespec timeout = bb_timespec(bb_max64(until_ns - bb_now_ns(), 0));
    if (ppoll(fds, (nfds_t)count, until_ns == BB_NEVER ? NULL : &timeout, NULL) < 0 && errno != EINTR)
        return bb_fail(error, "cannot wait for the UEs: ppoll: %s", strerror(errno));
    eventfd_t rings;
    if (woken)
        *woken = fds[0].revents && eventfd_read(fronthaul->wake_fd, &rings) == 0;
    for (int i = 0, first = 1; i < fronthaul->simulated_count; i++)
        first += bb_rfsim_server_notice(bb_rfsim_server_of(fronthaul->simulated[i]), fds + first);
    return true;
}

bool bb_fronthaul_wait(struct bb_fronthaul *fronthaul, int64_t until_ns, bool *woken, struct bb_error *error)
{
    struct bb_packet_io *io = &fronthaul->io;
    if (!fronthaul->receives)
        return wait_for_ues(fronthaul, until_ns, woken, error);
    fronthaul->receives = fronthaul->has_packets;
    if (fronthaul->simulated_count)
        until_ns = bb_min64(until_ns, bb_now_ns() + GLANCE_NS);
    if (!bb_receiver_poll(io->receiver, bb_min64(until_ns, fronthaul->timing_ns), receive, fronthaul, &io->last_poll,
                          error))
        return false;
    *woken = io->last_poll.woken;
    if (io->threads && !bb_receive_threads_are_well(io->threads, error))
        return false;
    if (io->threads)
        io->last_poll =
            (struct bb_poll_result){.drained = true, .drained_ns = bb_receive_threads_drained_ns(io->threads)};
    if (fronthaul->timing_ns != BB_NEVER && bb_now_ns() >= fronthaul->timing_ns)
        keep_time(fronthaul, bb_now_ns());
    return !fronthaul->simulated_count || wait_for_ues(fronthaul, 0, NULL, error);
}

void bb_fronthaul_hurry(struct bb_fronthaul *fronthaul)
{
    for (int i = 0; i < fronthaul->io.config.send_threads; i++)
        bb_transmitter_hurry(fronthaul->io.transmitters[i]);
}

const char *bb_fronthaul_io(const struct bb_fronthaul *fronthaul)
{
    return bb_receiver_backend(fronthaul->io.receiver);
}

const char *bb_fronthaul_fallback_reason(const struct bb_fronthaul *fronthaul)
{
    return bb_receiver_fallback_reason(fronthaul->io.receiver);
}

pthread_t bb_fronthaul_sending_thread(const struct bb_fronthaul *fronthaul, int index)
{
    return bb_transmitter_thread(fronthaul->io.transmitters[index]);
}

pthread_t bb_fronthaul_receiving_thread(const struct bb_fronthaul *fronthaul, int index)
{
    return bb_receive_thread(fronthaul->io.threads, index);
}

uint64_t bb_fronthaul_thread_packets(const struct bb_fronthaul *fronthaul, int index)
{
    return bb_receive_thread_packets(fronthaul->io.threads, index);
}

struct bb_recorder *bb_fronthaul_recorder(struct bb_fronthaul *fronthaul)
{
    return &fronthaul->io.recorder;
}
