#include "fronthaul/packet_port.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "fronthaul/transport/packet_socket.h"

/* How long before its window a request for an uplink slot is submitted, since the engine's thread has other work. */
enum { REQUEST_SLOTS = 3 };

static uint64_t count_misfits(const struct bb_rx_stats *stats)
{
    uint64_t count = bb_counter_get(&stats->arrivals.early);
    for (enum bb_rx_counter i = BB_REFUSED_FIRST; i <= BB_REFUSED_OTHER_STREAM; i++)
        count += i == BB_REFUSED_DUPLICATE ? 0 : bb_rx_count(stats, i);
    return count;
}

/* `frame` is NULL for a datagram. */
static void take(const struct bb_packet_port *port, const struct bb_frame *frame, const uint8_t *bytes, size_t length,
                 int64_t arrival_ns)
{
    struct bb_recorder *recorder = &port->io->recorder;
    bool recording = bb_recorder_is_on(recorder);
    uint64_t misfits = recording ? count_misfits(port->port.rx) : 0;
    if (frame)
        bb_assembler_add_frame(port->assembler, frame, arrival_ns);
    else
        bb_assembler_add(port->assembler, bytes, length, arrival_ns);
    if (!recording)
        return;
    uint8_t header[BB_ETHERNET_MAX_HEADER];
    enum bb_packet_kind kind = count_misfits(port->port.rx) > misfits ? BB_PACKET_MISFIT : BB_PACKET_TAKEN;
    if (frame)
        bb_recorder_add(recorder, port->name, kind, arrival_ns, bytes, length, NULL, 0);
    else
        bb_recorder_add(recorder, port->name, kind, arrival_ns, header,
                        (size_t)bb_frame_write_header(&port->wire, true, header), bytes, length);
}

/* A frame that none of an interface's cells claims goes to them all, so that each can say how it differs. */
static void take_frame(const struct bb_packet_port *first, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    struct bb_frame frame;
    if (!bb_frame_parse(bytes, length, &frame) || frame.ethertype != BB_ETHERTYPE_ECPRI)
        return;
    const struct bb_packet_port *owner = first;
    while (first->next && owner && !bb_assembler_claims(owner->assembler, &frame))
        owner = owner->next;
    for (const struct bb_packet_port *port = owner ? owner : first; port; port = owner ? NULL : port->next)
        take(port, &frame, bytes, length, arrival_ns);
}

void bb_packet_port_receive(struct bb_packet_port *first, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    if (first->wire.transport == BB_TRANSPORT_ETHERNET) {
        take_frame(first, bytes, length, arrival_ns);
        return;
    }
    bb_assembler_set_host(first->assembler, bb_receiver_host(first->io->receiver));
    take(first, NULL, bytes, length, arrival_ns);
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
    radio->rx = bb_assembler_stats(port->assembler);
}

/* Symbols are given up only while the sockets are empty: a packet that waits in one is not missing. */
static int64_t poll_port(struct bb_radio_port *radio)
{
    const struct bb_packet_port *port = (void *)radio;
    if (!port->io->last_poll.drained)
        return 0;
    bb_assembler_expire(port->assembler, port->io->last_poll.drained_ns);
    return bb_assembler_next_expiry(port->assembler);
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
        bb_tx_queue_send(port->tx_queues[slot->direction], slot);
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
    return bb_tx_queue_is_idle(port->tx_queues[BB_UPLINK]) && bb_tx_queue_is_idle(port->tx_queues[BB_DOWNLINK]);
}

static void destroy(struct bb_radio_port *radio)
{
    struct bb_packet_port *port = (void *)radio;
    bb_tx_queue_destroy(port->tx_queues[BB_UPLINK]);
    bb_tx_queue_destroy(port->tx_queues[BB_DOWNLINK]);
    bb_assembler_destroy(port->assembler);
    free(port);
}

static struct bb_link_status link_of(const struct bb_radio_port *radio)
{
    const struct bb_packet_port *port = (const void *)radio;
    const struct bb_socket *socket = port->socket;
    struct bb_socket_status status = bb_receiver_socket_status(port->io->receiver, socket->index);
    return (struct bb_link_status){socket->interface[0] ? bb_ethernet_link_fault(socket->fd, socket->interface) : NULL,
                                   status.kernel_drops, status.truncated, status.buffer_bytes, port->buffer_bytes};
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

int bb_socket_buffer_bytes(const struct bb_cell_config *cell)
{
    /* Enough to ride out 10 ms in which the engine's thread does not run. */
    double slots = 10.0 * BB_MS / ((double)bb_cell_slot_ns(&cell->cell) * cell->fronthaul.time_scale);
    return (int)fmin(fmax((double)bb_cell_row_offset(&cell->cell, BB_SYMBOLS, 0) * fmax(slots, 1), 4 << 20), 256 << 20);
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
    };
    if (config->cell.split == BB_SPLIT_7_2 && bb_fronthaul_has_radio(fronthaul))
        port->port.uplink_notice_ns =
            bb_scaled_ns(config, port->wire.t1a_cp_ul.max_us) + REQUEST_SLOTS * port->options.slot_ns;
    if (port->port.uplink_notice_ns && bb_cell_has_prach_rows(&config->cell) && port->wire.asks_for_prach)
        port->port.prach_notice_ns = bb_scaled_ns(config, port->wire.t1a_cp_ul.max_us) + port->options.slot_ns;
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        if ((direction == BB_UPLINK ? port->port.uplink_notice_ns : config->downlink.max_layers) &&
            !(port->tx_queues[direction] = bb_tx_queue_create(port->io->transmitter, config, direction,
                                                              &setup->tx[direction], setup->fence, error)))
            return false;
    const struct bb_packet_port *old = bb_packet_port_of(setup->predecessor);
    return (old && bb_assembler_suits(old->assembler, &config->cell, &port->options)) ||
           (port->assembler = bb_assembler_create(&config->cell, &port->options, &setup->sink, error));
}

struct bb_radio_port *bb_packet_port_open(struct bb_packet_io *io, struct bb_socket *socket,
                                          const struct bb_port_setup *setup, struct bb_error *error)
{
    struct bb_packet_port *port = bb_memory_zeros(sizeof *port, error);
    if (!port)
        return NULL;
    *port = (struct bb_packet_port){{.ops = &ops, .n_ta_offset_ns = bb_n_ta_offset_scaled_ns(setup->config)},
                                    io,
                                    socket,
                                    .buffer_bytes = bb_socket_buffer_bytes(setup->config),
                                    .wire = setup->config->fronthaul.wire};
    memcpy(port->name, setup->config->name, sizeof port->name);
    if (set_up(port, setup, error))
        return &port->port;
    destroy(&port->port);
    return NULL;
}
