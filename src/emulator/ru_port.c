#include "emulator/ru_port.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "fronthaul/packet_port.h"
#include "fronthaul/transport/packet_socket.h"

enum { NO_RADIO = -1 };

static bool open_sockets(struct bb_ru_port *port, struct bb_error *error)
{
    const struct bb_cell_config *config = port->config;
    const struct bb_wire *wire = &config->fronthaul.wire;
    bool udp = wire->transport == BB_TRANSPORT_UDP;
    for (int i = 0, socket = -1; i < bb_wire_radios(wire); i++) {
        const struct bb_address *address = bb_radio_address(&config->fronthaul, i);
        const struct bb_listen listen = {(const struct sockaddr *)&address->socket, .address_length = address->length};
        struct bb_wire_radio radio = bb_wire_radio(wire, &config->cell, i);
        if (udp || i == 0) {
            if ((socket = udp ? bb_receiver_bind(&listen, -1, error) : bb_ethernet_open(true, error)) < 0)
                return false;
            bb_receiver_ask_buffer(socket, bb_socket_buffer_bytes(config));
            bb_receiver_swap(port->receiver, i, socket);
        }
        if (!udp && !bb_ethernet_attach(socket, wire, true, &radio.mac, error))
            return false;
    }
    return true;
}

static bool set_up(struct bb_ru_port *port, struct bb_error *error)
{
    const struct bb_cell_config *config = port->config;
    if ((port->wake_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return bb_fail(error, "cannot make an eventfd: %s", strerror(errno));
    const bool wanted[BB_DIRECTIONS] = {config->cell.split == BB_SPLIT_7_2,
                                        config->cell.array && config->downlink.max_layers};
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        if (wanted[direction] && !(port->cplanes[direction] = bb_ru_cplane_create(config, direction, error)))
            return false;
    return (port->receiver = bb_receiver_create(port->wake_fd, error)) && open_sockets(port, error);
}

struct bb_ru_port *bb_ru_port_open(const struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_ru_port *port = bb_memory_zeros(sizeof *port, error);
    if (!port)
        return NULL;
    port->config = config;
    pthread_mutex_init(&port->lock, NULL);
    if (set_up(port, error))
        return port;
    bb_error_prefix(error, "cell %s: the radio's side: ", config->name);
    bb_ru_port_close(port);
    return NULL;
}

void bb_ru_port_close(struct bb_ru_port *port)
{
    if (!port)
        return;
    bb_receiver_destroy(port->receiver);
    if (port->wake_fd >= 0)
        close(port->wake_fd);
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        bb_ru_cplane_destroy(port->cplanes[direction]);
    pthread_mutex_destroy(&port->lock);
    free(port);
}

/* A daemon that takes its time from late packets is as late itself, and cannot be blamed for that. */
void bb_ru_port_set_time(struct bb_ru_port *port, int64_t number, int64_t start_ns, int64_t behind_ns)
{
    const struct bb_cell_config *config = port->config;
    int64_t slot_ns = (int64_t)((double)bb_cell_slot_ns(&config->cell) * config->fronthaul.time_scale);
    struct bb_ru_time time = {{true, 0, number, start_ns, slot_ns},
                              config->fronthaul.wire.clock == BB_CLOCK_RADIO ? behind_ns : 0};
    pthread_mutex_lock(&port->lock);
    port->times[BB_UPLINK] = time;
    time.clock.start_ns += bb_n_ta_offset_scaled_ns(config);
    port->times[BB_DOWNLINK] = time;
    pthread_mutex_unlock(&port->lock);
}

/* Cards may strip a frame's tag. */
static int radio_of(const struct bb_cell_config *config, const struct bb_frame *frame)
{
    for (int i = 0; i < bb_wire_radios(&config->fronthaul.wire); i++) {
        struct bb_wire_radio radio = bb_wire_radio(&config->fronthaul.wire, &config->cell, i);
        if ((!radio.mac.given || memcmp(radio.mac.bytes, frame->to, BB_MAC_BYTES) == 0) &&
            (frame->vlan <= 0 || radio.vlan == BB_NO_VLAN || frame->vlan == radio.vlan))
            return i;
    }
    return NO_RADIO;
}

static void hear(void *context, int socket, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    struct bb_ru_port *port = context;
    struct bb_frame frame = {.payload = bytes, .length = length};
    int radio = socket;
    if (port->listener)
        port->listener(port->context, socket, bytes, length, arrival_ns);
    if (port->config->fronthaul.wire.transport != BB_TRANSPORT_UDP)
        radio = bb_frame_parse(bytes, length, &frame) ? radio_of(port->config, &frame) : NO_RADIO;
    struct bb_oran_message message = {.next = 1};
    for (; radio != NO_RADIO && message.next && bb_oran_parse(frame.payload, frame.length, &message) == BB_ECPRI_OK;
         frame.payload += message.next, frame.length -= message.next) {
        if (!port->cplanes[message.direction])
            continue;
        pthread_mutex_lock(&port->lock);
        const struct bb_ru_time *time = &port->times[message.direction];
        if (time->clock.running)
            bb_ru_cplane_hear(port->cplanes[message.direction], message, radio, time, arrival_ns);
        pthread_mutex_unlock(&port->lock);
    }
}

bool bb_ru_port_poll(struct bb_ru_port *port, int64_t until_ns, struct bb_poll_result *result, struct bb_error *error)
{
    if (!bb_receiver_poll(port->receiver, until_ns, hear, port, result, error))
        return false;
    if (result->drained)
        atomic_store(&port->drained_ns, result->drained_ns);
    bb_bell_ring(&port->bell, 1);
    return true;
}

void bb_ru_port_leave(struct bb_ru_port *port)
{
    atomic_store(&port->drained_ns, BB_NEVER);
    bb_bell_ring(&port->bell, 1);
}

bool bb_ru_port_catch_up(struct bb_ru_port *port, int64_t until_ns, struct bb_error *error)
{
    until_ns = bb_min64(until_ns, bb_now_ns());
    for (;;) {
        uint32_t rung = bb_bell_listen(&port->bell);
        if (atomic_load(&port->drained_ns) >= until_ns)
            return true;
        if (port->shared) {
            eventfd_write(port->wake_fd, 1);
            bb_bell_wait(&port->bell, rung);
        } else if (!bb_ru_port_poll(port, 0, &(struct bb_poll_result){0}, error)) {
            return false;
        }
    }
}
