#include "fronthaul/packet_port.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

/* How long before its window a request for an uplink slot is submitted, since the engine's thread has other work. */
enum { REQUEST_SLOTS = 3 };

/* The receive threads wake the engine's once they have caught up, and left the symbols that are overdue. It looks
 * again after this, all the same. */
static const int64_t CATCHING_UP_NS = BB_MS;

static uint64_t count_misfits(const struct bb_rx_stats *stats)
{
    uint64_t count = bb_counter_get(&stats->arrivals.early);
    for (enum bb_rx_counter i = BB_REFUSED_FIRST; i <= BB_REFUSED_OTHER_STREAM; i++)
        count += i == BB_REFUSED_DUPLICATE ? 0 : bb_rx_count(stats, i);
    return count;
}

static void record(const struct bb_packet_port *port, const struct bb_packet *packet, enum bb_packet_kind kind)
{
    struct bb_recorder *recorder = &port->io->recorder;
    uint8_t header[BB_ETHERNET_MAX_HEADER];
    if (packet->is_frame)
        bb_recorder_add(recorder, port->name, kind, packet->arrival_ns, packet->bytes, packet->length, NULL, 0);
    else
        bb_recorder_add(recorder, port->name, kind, packet->arrival_ns, header,
                        (size_t)bb_frame_write_header_of(&port->wire, packet->radio, true, header), packet->bytes,
                        packet->length);
}

static void take(void *context, const struct bb_packet *packet)
{
    const struct bb_packet_port *port = context;
    bool recording = bb_recorder_is_on(&port->io->recorder);
    uint64_t misfits = recording ? count_misfits(port->port.rx) : 0;
    struct bb_frame frame;
    if (!packet->is_frame) {
        bb_assembler_set_host(port->assembler, packet->host);
        bb_assembler_set_radio(port->assembler, packet->radio);
        bb_assembler_add(port->assembler, packet->bytes, packet->length, packet->arrival_ns);
    } else if (bb_frame_parse(packet->bytes, packet->length, &frame) && frame.ethertype == BB_ETHERTYPE_ECPRI) {
        bb_assembler_add_frame(port->assembler, &frame, packet->arrival_ns);
    } else {
        return;
    }
    if (recording)
        record(port, packet, count_misfits(port->port.rx) > misfits ? BB_PACKET_MISFIT : BB_PACKET_TAKEN);
}

void bb_packet_port_receive(const struct bb_socket *socket, struct bb_packet *packet,
                            const struct bb_socket_user **last)
{
    const struct bb_socket_user *owner = bb_socket_owner(socket, packet, last);
    for (const struct bb_socket_user *user = owner ? owner : socket->users; user; user = owner ? NULL : user->next) {
        packet->radio = user->radio;
        take(user->port, packet);
    }
}

static void start(struct bb_radio_port *radio, struct bb_radio_port *predecessor)
{
    struct bb_packet_port *port = (void *)radio, *old = bb_packet_port_of(predecessor);
    if (old && port->assembler) {
        bb_assembler_flush(old->assembler);
        bb_assembler_inherit(port->assembler, old->assembler);
    } else if (old) {
        port->assembler = old->assembler;
        old->assembler = NULL;
        bb_assembler_set_wait(port->assembler, port->options.wait_ns, port->options.max_open);
    } else if (predecessor) {
        bb_assembler_count_on(port->assembler, predecessor->rx);
    }
    for (int i = 0; i < bb_wire_radios(&port->wire); i++)
        port->users[i].assembler = port->assembler;
    radio->rx = bb_assembler_stats(port->assembler);
}

/* Symbols are given up only while the sockets are empty: a packet that waits in one is not missing. */
static int64_t poll_port(struct bb_radio_port *radio)
{
    struct bb_packet_port *port = (void *)radio;
    const struct bb_packet_io *io = port->io;
    uint32_t answered = 0;
    bool collected = !io->threads || bb_assembler_collect(port->assembler, take, port, &answered);
    if (answered)
        bb_receive_threads_nudge(io->threads, answered);
    if (!collected || !io->last_poll.drained)
        return 0;
    bb_assembler_expire(port->assembler, io->last_poll.drained_ns);
    int64_t expiry_ns = bb_assembler_next_expiry(port->assembler), now_ns = io->threads ? bb_now_ns() : 0;
    if (!io->threads || expiry_ns > now_ns)
        return expiry_ns;
    return io->last_poll.drained_ns < expiry_ns && bb_receive_threads_catch_up(io->threads, expiry_ns)
               ? 0
               : now_ns + CATCHING_UP_NS;
}

static const struct bb_air_clock *clock_of(const struct bb_radio_port *radio)
{
    return bb_assembler_clock(((const struct bb_packet_port *)radio)->assembler);
}

static void submit(struct bb_radio_port *radio, const struct bb_radio_slot *slot)
{
    const struct bb_packet_port *port = (void *)radio;
    if (slot->prbs && bb_prb_set_is_empty(slot->prbs))
        bb_assembler_excuse(port->assembler, slot->number);
    else
        bb_tx_group_send(port->tx_groups[slot->direction], slot);
}

static void flush(struct bb_radio_port *radio)
{
    const struct bb_packet_port *port = (void *)radio;
    if (port->assembler)
        bb_assembler_flush(port->assembler);
}

static bool is_idle(const struct bb_radio_port *radio)
{
    const struct bb_packet_port *port = (const void *)radio;
    return bb_tx_group_is_idle(port->tx_groups[BB_UPLINK]) && bb_tx_group_is_idle(port->tx_groups[BB_DOWNLINK]);
}

static void destroy(struct bb_radio_port *radio)
{
    struct bb_packet_port *port = (void *)radio;
    bb_tx_group_destroy(port->tx_groups[BB_UPLINK]);
    bb_tx_group_destroy(port->tx_groups[BB_DOWNLINK]);
    bb_assembler_destroy(port->assembler);
    free(port);
}

static bool is_first_on_socket(const struct bb_packet_port *port, int radio)
{
    int first = 0;
    while (port->users[first].socket != port->users[radio].socket)
        first++;
    return first == radio;
}

static struct bb_link_status link_of(const struct bb_radio_port *radio)
{
    const struct bb_packet_port *port = (const void *)radio;
    const struct bb_packet_io *io = port->io;
    struct bb_link_status all = {.buffer_bytes = INT32_MAX, .wanted_buffer_bytes = port->buffer_bytes};
    for (int i = bb_wire_radios(&port->wire) - 1; i >= 0; i--) {
        const struct bb_socket *socket = port->users[i].socket;
        if (!is_first_on_socket(port, i))
            continue;
        struct bb_link_status own = bb_socket_link(socket);
        all.fault = own.fault ? own.fault : all.fault;
        all.interface = own.fault ? socket->interface : all.interface;
        all.xdp_mode = own.xdp_mode ? own.xdp_mode : all.xdp_mode;
        all.kernel_drops += own.kernel_drops;
        all.buffer_bytes = bb_min(all.buffer_bytes, own.buffer_bytes);
        all.truncated += io->threads ? bb_receive_threads_truncated(io->threads, socket->index)
                                     : bb_receiver_truncated(io->receiver, socket->index);
    }
    return all;
}

static void explain(const struct bb_radio_port *radio, enum bb_rx_counter refusal, char *text, size_t size)
{
    bb_assembler_explain(((const struct bb_packet_port *)radio)->assembler, refusal, text, size);
}

static const struct bb_radio_port_ops ops = {start,   poll_port, clock_of, submit, flush,
                                             is_idle, destroy,   link_of,  explain};

struct bb_packet_port *bb_packet_port_of(const struct bb_radio_port *port)
{
    return port && port->ops == &ops ? (void *)port : NULL;
}

void bb_packet_port_join_sockets(struct bb_packet_port *port)
{
    for (int i = 0; i < bb_wire_radios(&port->wire); i++) {
        struct bb_socket_user *user = &port->users[i];
        if (!is_first_on_socket(port, i))
            continue;
        user->next = user->socket->users;
        user->socket->users = user;
    }
}

void bb_packet_port_steer(const struct bb_packet_port *port, const struct bb_socket *socket, bool prach,
                          struct bb_queue_rules *rules)
{
    const struct bb_wire *wire = &port->wire;
    const struct bb_ints *ids = prach ? &wire->prach_eaxc : &wire->eaxc[BB_UPLINK];
    for (int antenna = 0; (!prach || port->takes_prach) && antenna < port->antennas; antenna++) {
        int radio = bb_wire_radio_of(wire, BB_UPLINK, antenna);
        if (port->users[radio].socket == socket)
            bb_queue_rules_add(rules, radio ? &wire->radios[radio].mac : &wire->radio_mac, ids->values[antenna],
                               bb_thread_of_antenna(port->receive_queues, antenna, port->antennas));
    }
}

static bool open_tx_groups(struct bb_packet_port *port, const struct bb_port_setup *setup, struct bb_error *error)
{
    const struct bb_cell_config *config = setup->config;
    const struct bb_packet_io *io = port->io;
    struct bb_tx_group_setup group = {setup, .transmitters = io->transmitters,
                                      .threads = bb_send_threads_of(&io->config, config, port->turn)};
    /* A fence can take only an ordinary socket away from a thread. */
    for (int i = 0; !setup->fence && i < bb_wire_radios(&port->wire); i++)
        group.xdps[i] = port->users[i].socket->xdp;
    for (; group.direction < BB_DIRECTIONS; group.direction++)
        if ((group.direction == BB_UPLINK ? port->port.uplink_notice_ns : config->downlink.max_layers) &&
            !(port->tx_groups[group.direction] = bb_tx_group_create(&group, error)))
            return false;
    return true;
}

static bool make_assembler(struct bb_packet_port *port, const struct bb_port_setup *setup, struct bb_error *error)
{
    const struct bb_cell *cell = &setup->config->cell;
    const struct bb_packet_port *old = bb_packet_port_of(setup->predecessor);
    if (old && old->receive_queues == port->receive_queues && bb_assembler_suits(old->assembler, cell, &port->options))
        return true;
    return (port->assembler = bb_assembler_create(cell, &port->options, &setup->sink, error)) &&
           (!port->io->threads ||
            bb_assembler_add_inlets(port->assembler, port->io->config.receive_threads, port->receive_queues, error));
}

static bool set_up(struct bb_packet_port *port, const struct bb_port_setup *setup, struct bb_error *error)
{
    const struct bb_cell_config *config = setup->config;
    const struct bb_fronthaul_config *fronthaul = &config->fronthaul;
    port->options = (struct bb_assembler_options){
        .slot_ns = (int64_t)((double)bb_cell_slot_ns(&config->cell) * fronthaul->time_scale),
        .wait_ns = bb_scaled_ns(config, fronthaul->wait_us),
        .max_open = setup->depth,
        .room = BB_MAX_LIVE_DEPTH,
        .wire = &port->wire,
        .leader = setup->leader,
    };
    if (config->cell.split == BB_SPLIT_7_2 && bb_fronthaul_has_radio(fronthaul))
        port->port.uplink_notice_ns =
            bb_scaled_ns(config, port->wire.t1a_cp_ul.max_us) + REQUEST_SLOTS * port->options.slot_ns;
    if (port->port.uplink_notice_ns && bb_cell_has_prach_rows(&config->cell) && port->wire.asks_for_prach)
        port->port.prach_notice_ns = bb_scaled_ns(config, port->wire.t1a_cp_ul.max_us) + port->options.slot_ns;
    return open_tx_groups(port, setup, error) && make_assembler(port, setup, error);
}

struct bb_radio_port *bb_packet_port_open(struct bb_packet_io *io, struct bb_socket *const *sockets, int turn,
                                          const struct bb_port_setup *setup, struct bb_error *error)
{
    const struct bb_cell_config *config = setup->config;
    struct bb_packet_port *port = bb_memory_zeros(sizeof *port, error);
    if (!port)
        return NULL;
    *port = (struct bb_packet_port){{.ops = &ops, .n_ta_offset_ns = bb_n_ta_offset_scaled_ns(config)},
                                    io,
                                    .turn = turn,
                                    .receive_queues = bb_receive_threads_of(&io->config, config, turn),
                                    .antennas = config->cell.antennas,
                                    .buffer_bytes = bb_socket_buffer_bytes(config),
                                    .takes_prach = bb_cell_has_prach_rows(&config->cell),
                                    .wire = config->fronthaul.wire};
    memcpy(port->name, config->name, sizeof port->name);
    for (int i = 0; i < bb_wire_radios(&port->wire); i++)
        port->users[i] = (struct bb_socket_user){port, .name = port->name, .radio = i, .socket = sockets[i]};
    if (set_up(port, setup, error))
        return &port->port;
    destroy(&port->port);
    return NULL;
}
