#include "fronthaul/fronthaul.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "fronthaul/packet_port.h"
#include "fronthaul/rfsim_port.h"
#include "fronthaul/transport/packet_socket.h"

/* Between two looks at the system's clock. At any spacing it is less than a clock is trusted to run on by itself. */
static const int64_t TIMING_NS = 2 * BB_MS;

/* Between two looks at the sockets of simulated radios, while the thread sleeps on those of real ones. */
static const int64_t GLANCE_NS = 200 * BB_US;

struct bb_fronthaul {
    int wake_fd;
    struct bb_packet_io io;
    struct bb_socket *sockets; /* all that are open */
    struct bb_socket *by_index[BB_RECEIVER_MAX_SOCKETS];
    bool committed;    /* since the last tidy */
    int64_t timing_ns; /* of the next look at the system's clock */
    bool receives;     /* the receiver has sockets, or has had since its last poll */
    bool has_packets;  /* some port is not simulated */
    struct bb_radio_port *simulated[BB_MAX_CELLS];
    int simulated_count;
    struct pollfd watched[1 + BB_MAX_CELLS * BB_RFSIM_SOCKETS];
};

struct bb_fronthaul *bb_fronthaul_create(int wake_fd, struct bb_error *error)
{
    struct bb_fronthaul *fronthaul = bb_memory_zeros(sizeof *fronthaul, error);
    if (fronthaul)
        fronthaul->wake_fd = wake_fd;
    if (fronthaul && (fronthaul->io.receiver = bb_receiver_create(wake_fd, error)) &&
        (fronthaul->io.transmitter = bb_transmitter_create(wake_fd, &fronthaul->io.recorder, error)))
        return fronthaul;
    bb_fronthaul_destroy(fronthaul);
    return NULL;
}

/* The receiver closes its own. */
static void free_socket(struct bb_socket **link)
{
    struct bb_socket *socket = *link;
    *link = socket->next;
    if (socket->index < 0)
        close(socket->fd);
    free(socket);
}

void bb_fronthaul_destroy(struct bb_fronthaul *fronthaul)
{
    if (!fronthaul)
        return;
    bb_transmitter_destroy(fronthaul->io.transmitter);
    bb_receiver_destroy(fronthaul->io.receiver);
    while (fronthaul->sockets)
        free_socket(&fronthaul->sockets);
    bb_recorder_free(&fronthaul->io.recorder);
    free(fronthaul);
}

/* The cells of a configuration cannot collide, so a socket in the way is one that the change will close. */
static int bind_address(const struct bb_fronthaul *fronthaul, const struct bb_port_setup *setup, struct bb_error *error)
{
    const struct bb_cell_config *config = setup->config;
    const struct bb_address *address = &config->fronthaul.listen;
    const struct bb_socket *outgoing = fronthaul->sockets;
    while (outgoing && (outgoing->interface[0] || !bb_addresses_collide(address, &outgoing->listen)))
        outgoing = outgoing->next;
    struct bb_listen listen = {(const struct sockaddr *)&address->socket, address->length,
                               bb_socket_buffer_bytes(config), config->fronthaul.await_address == BB_SWITCH_ON};
    return bb_receiver_bind(&listen, setup->fence ? BB_BIND_SHARED : outgoing ? outgoing->fd : -1, error);
}

static struct bb_socket *socket_for(struct bb_fronthaul *fronthaul, const struct bb_port_setup *setup,
                                    struct bb_error *error)
{
    const struct bb_fronthaul_config *wanted = &setup->config->fronthaul;
    struct bb_socket *socket;
    for (socket = fronthaul->sockets; socket; socket = socket->next)
        if (strcmp(socket->interface, wanted->wire.interface) == 0 &&
            bb_address_equal(&socket->listen, &wanted->listen))
            return socket;
    if (!(socket = bb_memory_zeros(sizeof *socket, error)))
        return NULL;
    int fd = wanted->wire.interface[0] ? bb_ethernet_open(true, error) : bind_address(fronthaul, setup, error);
    if (fd < 0) {
        free(socket);
        return NULL;
    }
    *socket = (struct bb_socket){fd, -1, .listen = wanted->listen, .next = fronthaul->sockets};
    memcpy(socket->interface, wanted->wire.interface, sizeof socket->interface);
    return fronthaul->sockets = socket;
}

struct bb_radio_port *bb_fronthaul_open_port(struct bb_fronthaul *fronthaul, const struct bb_port_setup *setup,
                                             struct bb_error *error)
{
    const struct bb_fronthaul_config *config = &setup->config->fronthaul;
    if (bb_cell_is_lockstep(setup->config))
        return bb_rfsim_port_open(setup, &fronthaul->io.recorder, fronthaul->simulated, fronthaul->simulated_count,
                                  error);
    struct bb_socket *socket = socket_for(fronthaul, setup, error);
    if (!socket)
        return NULL;
    /* A cell on an interface that is in use stays, also while that interface is gone. */
    bool patient = config->await_address == BB_SWITCH_ON || socket->index >= 0;
    if (socket->interface[0] && !bb_ethernet_attach(socket->fd, &config->wire, true, &config->wire.du_mac, error) &&
        !patient)
        return NULL;
    return bb_packet_port_open(&fronthaul->io, socket, setup, error);
}

/* Tells the ports that go by the system's clock the time. GPS time is the downlink's, and the uplink is ahead of it. */
static void keep_time(struct bb_fronthaul *fronthaul, int64_t now_ns)
{
    int64_t offset_ns = 0;
    fronthaul->timing_ns = BB_NEVER;
    for (int index = 0; index < BB_RECEIVER_MAX_SOCKETS; index++) {
        const struct bb_socket *socket = fronthaul->by_index[index];
        for (const struct bb_packet_port *port = socket ? socket->ports : NULL; port; port = port->next) {
            if (port->wire.clock != BB_CLOCK_SYSTEM)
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
        if (old && old->ports)
            continue;
        while (waiting && (waiting->index >= 0 || !waiting->ports))
            waiting = waiting->next;
        if (old)
            old->index = -1;
        if (waiting)
            waiting->index = index;
        if (old || waiting)
            bb_receiver_swap(fronthaul->io.receiver, index, waiting ? waiting->fd : -1);
        fronthaul->by_index[index] = waiting;
    }
}

void bb_fronthaul_commit(struct bb_fronthaul *fronthaul, struct bb_radio_port *const *ports, int count)
{
    for (struct bb_socket *socket = fronthaul->sockets; socket; socket = socket->next)
        socket->ports = NULL;
    fronthaul->simulated_count = 0;
    for (int i = 0; i < count; i++) {
        struct bb_packet_port *port = bb_packet_port_of(ports[i]);
        if (port) {
            port->next = port->socket->ports;
            port->socket->ports = port;
        } else if (bb_rfsim_server_of(ports[i])) {
            fronthaul->simulated[fronthaul->simulated_count++] = ports[i];
        }
    }
    swap_sockets(fronthaul);
    fronthaul->receives = true;
    fronthaul->has_packets = fronthaul->simulated_count < count;
    fronthaul->committed = true;
    keep_time(fronthaul, bb_now_ns());
}

static void tend(const struct bb_socket *socket, bool resize)
{
    /* An interface may have come at last, or have been made anew. */
    bool attach = socket->interface[0] && !bb_ethernet_is_attached(socket->fd, socket->interface);
    int64_t bytes = 0;
    for (const struct bb_packet_port *port = socket->ports; port; port = port->next) {
        struct bb_error later;
        if (attach)
            bb_ethernet_attach(socket->fd, &port->wire, true, &port->wire.du_mac, &later);
        bytes += port->buffer_bytes;
    }
    if (resize)
        bb_receiver_ask_buffer(socket->fd, (int)bb_min64(bytes, 1 << 29));
}

void bb_fronthaul_tidy(struct bb_fronthaul *fronthaul)
{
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
    bb_packet_port_receive(((struct bb_fronthaul *)context)->by_index[index]->ports, bytes, length, arrival_ns);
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
    if (fronthaul->timing_ns != BB_NEVER && bb_now_ns() >= fronthaul->timing_ns)
        keep_time(fronthaul, bb_now_ns());
    return !fronthaul->simulated_count || wait_for_ues(fronthaul, 0, NULL, error);
}

void bb_fronthaul_hurry(struct bb_fronthaul *fronthaul)
{
    bb_transmitter_hurry(fronthaul->io.transmitter);
}

const char *bb_fronthaul_io(const struct bb_fronthaul *fronthaul)
{
    return bb_receiver_backend(fronthaul->io.receiver);
}

const char *bb_fronthaul_fallback_reason(const struct bb_fronthaul *fronthaul)
{
    return bb_receiver_fallback_reason(fronthaul->io.receiver);
}

pthread_t bb_fronthaul_sending_thread(const struct bb_fronthaul *fronthaul)
{
    return bb_transmitter_thread(fronthaul->io.transmitter);
}

struct bb_recorder *bb_fronthaul_recorder(struct bb_fronthaul *fronthaul)
{
    return &fronthaul->io.recorder;
}
