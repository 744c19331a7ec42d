#include "fronthaul/sockets.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "fronthaul/transport/packet_socket.h"

_Static_assert((int)BB_MAX_PACKET_THREADS <= BB_XDP_MAX_THREADS, "each thread is a reader or a writer");

int bb_socket_buffer_bytes(const struct bb_cell_config *cell)
{
    /* Enough to ride out 10 ms in which the thread that receives does not run. */
    double slots = 10.0 * BB_MS / ((double)bb_cell_slot_ns(&cell->cell) * cell->fronthaul.time_scale);
    return (int)fmin(fmax((double)bb_cell_row_offset(&cell->cell, BB_SYMBOLS, 0) * fmax(slots, 1), 4 << 20), 256 << 20);
}

static struct bb_wire_radio radio_of(const struct bb_socket_setup *setup)
{
    return bb_wire_radio(&setup->config->fronthaul.wire, &setup->config->cell, setup->radio);
}

struct bb_socket *bb_socket_find(struct bb_socket *list, const struct bb_socket_setup *setup)
{
    const struct bb_fronthaul_config *wanted = &setup->config->fronthaul;
    const struct bb_wire_radio radio = radio_of(setup);
    while (list && !(strcmp(list->interface, radio.interface) == 0 && !list->xdp == (wanted->io != BB_IO_XDP) &&
                     bb_address_equal(&list->listen, bb_radio_listen(wanted, setup->radio))))
        list = list->next;
    return list;
}

static int any_descriptor(const struct bb_socket *socket)
{
    int queue = 0;
    while (socket->fds[queue] < 0)
        queue++;
    return socket->fds[queue];
}

/* The cells of a configuration cannot collide, so a socket in the way is one that the change will close. Two sockets
 * may share a port if both allow it at the time. */
static void let_others_bind(const struct bb_socket *list, const struct bb_address *address, int allowed)
{
    for (; list; list = list->next)
        for (int i = 0; !list->interface[0] && bb_addresses_collide(address, &list->listen) && i < list->queues; i++)
            setsockopt(list->fds[i], SOL_SOCKET, SO_REUSEADDR, &allowed, sizeof allowed);
}

static bool bind_address(struct bb_socket *socket, const struct bb_socket_setup *setup, const struct bb_socket *list,
                         struct bb_error *error)
{
    const struct bb_listen listen = {(const struct sockaddr *)&socket->listen.socket, socket->listen.length,
                                     bb_socket_buffer_bytes(setup->config),
                                     setup->config->fronthaul.await_address == BB_SWITCH_ON};
    if (setup->is_shared)
        return (socket->fds[setup->only_queue] = bb_receiver_bind(&listen, BB_BIND_SHARED, error)) >= 0;
    const struct bb_socket *outgoing = list;
    while (outgoing && (outgoing->interface[0] || !bb_addresses_collide(&socket->listen, &outgoing->listen)))
        outgoing = outgoing->next;
    int beside = outgoing ? any_descriptor(outgoing) : -1, queue = 0;
    for (; queue < socket->queues && (queue == 0 || socket->fds[queue - 1] >= 0); queue++) {
        let_others_bind(outgoing, &socket->listen, 1);
        socket->fds[queue] = queue ? bb_receiver_bind_another(&listen, socket->fds[0], beside, error)
                                   : bb_receiver_bind(&listen, beside, error);
    }
    let_others_bind(outgoing, &socket->listen, 0);
    return socket->fds[queue - 1] >= 0;
}

static bool open_for_frames(struct bb_socket *socket, const struct bb_socket_setup *setup, struct bb_error *error)
{
    if (setup->config->fronthaul.io == BB_IO_XDP)
        return (socket->fds[0] = bb_ethernet_open(false, error)) >= 0 &&
               (socket->xdp = bb_xdp_create(socket->interface, socket->queues, setup->packets->send_threads, error));
    for (int queue = 0; queue < socket->queues; queue++)
        if ((socket->fds[queue] = bb_ethernet_open(true, error)) < 0)
            return false;
    return true;
}

struct bb_socket *bb_socket_open(const struct bb_socket_setup *setup, const struct bb_socket *list,
                                 struct bb_error *error)
{
    static const struct bb_queue_rules none;
    struct bb_socket *socket = bb_memory_zeros(sizeof *socket, error);
    if (!socket)
        return NULL;
    const struct bb_wire_radio radio = radio_of(setup);
    *socket = (struct bb_socket){*bb_radio_listen(&setup->config->fronthaul, setup->radio),
                                 .queues = bb_max(setup->packets->receive_threads, 1), .index = -1};
    memcpy(socket->interface, radio.interface, sizeof socket->interface);
    memset(socket->fds, -1, sizeof socket->fds);
    if (!(socket->interface[0] ? open_for_frames(socket, setup, error) : bind_address(socket, setup, list, error))) {
        bb_socket_close(socket);
        return NULL;
    }
    bb_socket_steer(socket, &none);
    return socket;
}

void bb_socket_close(struct bb_socket *socket)
{
    for (int queue = 0; queue < socket->queues; queue++)
        if (socket->fds[queue] >= 0 && (socket->index < 0 || socket->xdp))
            close(socket->fds[queue]);
    if (socket->xdp)
        bb_xdp_detach(socket->xdp);
    bb_xdp_release(socket->xdp);
    free(socket);
}

bool bb_socket_attach(struct bb_socket *socket, const struct bb_mac *own, struct bb_error *error)
{
    struct bb_wire wire = {0};
    memcpy(wire.interface, socket->interface, sizeof wire.interface);
    bool attached = !socket->xdp || bb_xdp_attach(socket->xdp, error);
    for (int queue = 0; attached && socket->interface[0] && queue < socket->queues && socket->fds[queue] >= 0; queue++)
        attached = bb_ethernet_attach(socket->fds[queue], &wire, !socket->xdp, queue ? NULL : own, error);
    return attached;
}

bool bb_socket_is_attached(const struct bb_socket *socket)
{
    return !socket->interface[0] || (bb_ethernet_is_attached(socket->fds[0], socket->interface) &&
                                     (!socket->xdp || bb_xdp_is_attached(socket->xdp)));
}

/* The sockets of an interface must agree, or a frame would come twice or never. Any can hold the filter for no rules.
 */
void bb_socket_steer(struct bb_socket *socket, const struct bb_queue_rules *rules)
{
    if (socket->xdp)
        bb_xdp_steer(socket->xdp, rules);
    if (socket->queues == 1 || socket->fds[0] < 0 || socket->fds[1] < 0)
        return;
    bool agreed = socket->interface[0] || bb_steer_datagrams(socket->fds[0], socket->queues, rules);
    for (int queue = 0; socket->interface[0] && queue < socket->queues; queue++)
        agreed &= bb_steer_frames(socket->fds[queue], queue, socket->queues, rules);
    if (!agreed && rules->count)
        bb_socket_steer(socket, &(struct bb_queue_rules){0});
}

void bb_socket_ask_buffer(const struct bb_socket *socket, int bytes)
{
    for (int queue = 0; !socket->xdp && queue < socket->queues; queue++)
        if (socket->fds[queue] >= 0)
            bb_receiver_ask_buffer(socket->fds[queue], bytes);
}

void bb_socket_hand_to(const struct bb_socket *socket, struct bb_receiver *receiver, int index, int queue)
{
    if (socket && socket->xdp)
        bb_receiver_swap_xdp(receiver, index, socket->xdp, queue);
    else
        bb_receiver_swap(receiver, index, socket ? socket->fds[queue] : -1);
}

static bool claims(const struct bb_socket_user *user, const struct bb_packet *packet, const struct bb_frame *frame)
{
    return packet->is_frame ? bb_assembler_claims(user->assembler, frame)
                            : bb_assembler_claims_datagram(user->assembler, user->radio, packet->bytes, packet->length);
}

const struct bb_socket_user *bb_socket_owner(const struct bb_socket *socket, const struct bb_packet *packet,
                                             const struct bb_socket_user **last)
{
    const struct bb_socket_user *user = socket->users;
    struct bb_frame frame;
    if (!user->next || (packet->is_frame && !bb_frame_parse(packet->bytes, packet->length, &frame)))
        return user;
    if (*last && (*last)->socket == socket && claims(*last, packet, &frame)) /* packets come in runs */
        return *last;
    while (user && !claims(user, packet, &frame))
        user = user->next;
    return *last = user;
}

struct bb_link_status bb_socket_link(const struct bb_socket *socket)
{
    struct bb_link_status link = {socket->interface[0] ? bb_ethernet_link_fault(socket->fds[0], socket->interface)
                                                       : NULL,
                                  .buffer_bytes = INT32_MAX};
    if (socket->xdp) {
        struct bb_xdp_status status = bb_xdp_status(socket->xdp);
        link.kernel_drops = status.drops;
        link.xdp_mode = status.mode;
        link.fault = link.fault || status.mode ? link.fault : "cannot be used through AF_XDP";
    }
    for (int queue = 0; !socket->xdp && queue < socket->queues; queue++) {
        if (socket->fds[queue] < 0)
            continue;
        struct bb_socket_status status = bb_socket_status_of(socket->fds[queue]);
        link.kernel_drops += status.kernel_drops;
        link.buffer_bytes = bb_min(link.buffer_bytes, status.buffer_bytes);
    }
    return link;
}
