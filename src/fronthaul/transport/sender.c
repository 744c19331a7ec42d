#include "fronthaul/transport/sender.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/memory.h"
#include "base/random.h"
#include "fronthaul/transport/address.h"
#include "fronthaul/transport/packet_socket.h"
#include "fronthaul/wire/ethernet.h"
#include "fronthaul/wire/oran.h"

enum {
    QUEUE_PACKETS = BB_SEND_RING_WRITES,
    MAX_DELAY = 8, /* packets that may pass one that is held back */
    /* With UDP_SEGMENT (GSO) a train of datagrams of one size goes through the network stack as one. */
    GSO_PACKETS = 64,
    GSO_BYTES = 65000,
    UDP_IPV4_BYTES = 28,
    UDP_IPV6_BYTES = 48,
    SEND_BUFFER_BYTES = 1 << 20,
};

struct packet {
    uint8_t header[BB_ORAN_MAX_HEADER];
    int header_bytes;
    int antenna;
    const uint8_t *samples;
    size_t sample_bytes;
};

struct held_packet {
    int delay; /* packets still to pass; 0 if this is free */
    struct packet packet;
    uint8_t samples[BB_ECPRI_MAX_BYTES];
};

struct segment_control {
    alignas(struct cmsghdr) uint8_t bytes[CMSG_SPACE(sizeof(uint16_t))];
};

struct bb_sender {
    struct bb_cell cell;
    struct bb_sender_options options;
    struct bb_address_text peer;
    int fd;
    struct sockaddr_storage to;
    bool connected, gso;
    int most_bytes; /* of a message */
    int cause;
    struct bb_wire wire;
    uint8_t link[BB_ETHERNET_MAX_HEADER];
    int link_bytes;
    int link_radio;                 /* that `link` is for */
    int first_antenna, end_antenna; /* of those that it sends */
    struct bb_random random;
    uint8_t sequences[BB_MAX_ANTENNAS], control_sequences[BB_MAX_ANTENNAS];
    uint8_t prach_sequences[BB_MAX_ANTENNAS];
    struct held_packet held[MAX_DELAY + 1];
    struct bb_counter sent;
    struct bb_counter dropped;
    struct bb_counter refused;

    int queued;
    uint8_t headers[QUEUE_PACKETS][BB_ETHERNET_MAX_HEADER + BB_ORAN_MAX_HEADER];
    struct iovec vectors[QUEUE_PACKETS][2]; /* the header and the samples */
    struct mmsghdr writes[QUEUE_PACKETS];
    struct segment_control controls[QUEUE_PACKETS];
};

static size_t queued_bytes(const struct bb_sender *sender, int index)
{
    return sender->vectors[index][0].iov_len + sender->vectors[index][1].iov_len;
}

static int gso_segments(const struct bb_sender *sender, int first)
{
    size_t bytes = queued_bytes(sender, first);
    int most = sender->gso ? bb_min(GSO_PACKETS, (int)(GSO_BYTES / bytes)) : 1;
    int count = 1;
    while (count < most && first + count < sender->queued && queued_bytes(sender, first + count) == bytes)
        count++;
    return count;
}

/* Describes the queue, from packet `first` on, in `writes`. Returns how many those are. */
static int plan_writes(struct bb_sender *sender, int first)
{
    int count = 0;
    for (; first < sender->queued; count++) {
        int packets = gso_segments(sender, first);
        struct msghdr *write = &sender->writes[count].msg_hdr;
        *write = (struct msghdr){.msg_iov = sender->vectors[first], .msg_iovlen = (size_t)2 * packets};
        if (packets > 1) {
            write->msg_control = &sender->controls[count];
            write->msg_controllen = sizeof sender->controls[count];
            struct cmsghdr *control = write->msg_control;
            uint16_t bytes = (uint16_t)queued_bytes(sender, first);
            control->cmsg_level = SOL_UDP;
            control->cmsg_type = UDP_SEGMENT;
            control->cmsg_len = CMSG_LEN(sizeof bytes);
            memcpy(CMSG_DATA(control), &bytes, sizeof bytes);
        }
        first += packets;
    }
    return count;
}

static int packets_in_write(const struct bb_sender *sender, int index)
{
    return (int)(sender->writes[index].msg_hdr.msg_iovlen / 2);
}

static bool is_ethernet(const struct bb_sender *sender)
{
    return sender->wire.transport == BB_TRANSPORT_ETHERNET || sender->options.tap_only;
}

static bool fail(struct bb_sender *sender, struct bb_error *error)
{
    sender->cause = errno;
    /* Its interface may come back as another. */
    sender->connected &= !is_ethernet(sender);
    return bb_fail(error, "cannot send to %s: %s%s", sender->peer.text, strerror(errno),
                   errno == EMSGSIZE ? "; the MTU is more than the link's" : "");
}

static bool is_own(const struct bb_sender *sender, int antenna)
{
    return antenna >= sender->first_antenna && antenna < sender->end_antenna;
}

static bool attach(struct bb_sender *sender, struct bb_error *error)
{
    sender->cause = ENODEV;
    struct bb_wire wire = sender->wire;
    if (wire.radio_count)
        memcpy(wire.interface, wire.radios[sender->link_radio].interface, sizeof wire.interface);
    if (!bb_ethernet_attach(sender->fd, &wire, false, NULL, error))
        return false;
    /* A radio that is not told our address can only broadcast. */
    static const struct bb_mac everyone = {true, {255, 255, 255, 255, 255, 255}};
    if (!wire.du_mac.given)
        wire.du_mac = sender->options.from_radio ? everyone : bb_ethernet_address(sender->fd);
    bb_frame_write_header_of(&wire, sender->link_radio, sender->options.from_radio, sender->link);
    return true;
}

static bool connect_socket(struct bb_sender *sender, struct bb_error *error)
{
    if (!sender->connected && is_ethernet(sender))
        sender->connected = attach(sender, error);
    else if (!sender->connected)
        sender->connected = connect(sender->fd, (const struct sockaddr *)&sender->to, sender->options.to_length) == 0 ||
                            fail(sender, error);
    return sender->connected;
}

static bool transmit_frames(struct bb_sender *sender, struct bb_error *error)
{
    int next = 0, written = 0;
    for (; next < sender->queued && written >= 0; next += bb_max(written, 0))
        written =
            bb_xdp_write(sender->options.xdp, sender->options.xdp_writer, sender->vectors[next], sender->queued - next);
    bb_counter_add(&sender->sent, (uint64_t)next);
    sender->queued = 0;
    return written >= 0 || fail(sender, error);
}

static bool transmit(struct bb_sender *sender, struct bb_error *error)
{
    if (sender->options.xdp)
        return transmit_frames(sender, error);
    /* Frames make no trains, and io_uring takes 40 % longer than sendmmsg over so many linked writes. */
    struct bb_send_ring *ring = is_ethernet(sender) ? NULL : sender->options.ring;
    bool ok = true;
    for (int next = 0; ok && next < sender->queued;) {
        int written = bb_send_ring_write(ring, sender->fd, sender->writes, plan_writes(sender, next));
        for (int i = 0; i < written; i++) {
            next += packets_in_write(sender, i);
            bb_counter_add(&sender->sent, (uint64_t)packets_in_write(sender, i));
        }
        if (written >= 0 || errno == EINTR)
            continue;
        if (errno == ECONNREFUSED) {
            /* That is news of an earlier packet. It is told once, so the next try gets through. */
            bb_counter_add(&sender->refused, 1);
        } else if (errno == ENOBUFS) {
            bb_counter_add(&sender->refused, 1);
            next += packets_in_write(sender, 0);
        } else if (packets_in_write(sender, 0) > 1 && errno != ENETUNREACH && errno != ENETDOWN &&
                   errno != EHOSTUNREACH && errno != ENOTSOCK) {
            sender->gso = false; /* not every route and device takes them */
        } else {
            ok = fail(sender, error);
        }
    }
    sender->queued = 0;
    return ok;
}

/* The samples must stay where they are until the next transmit. */
static bool enqueue(struct bb_sender *sender, const struct packet *packet, struct bb_error *error)
{
    if (!connect_socket(sender, error))
        return false;
    int index = sender->queued, radio = bb_wire_radio_of(&sender->wire, sender->cell.direction, packet->antenna);
    if (radio != sender->link_radio) {
        sender->link_radio = radio;
        sender->link_bytes = bb_frame_write_header_of(&sender->wire, radio, sender->options.from_radio, sender->link);
    }
    uint8_t *head = sender->headers[index];
    size_t link_bytes = (size_t)sender->link_bytes, head_bytes = link_bytes + (size_t)packet->header_bytes;
    memcpy(head, sender->link, sizeof sender->link);
    memcpy(head + link_bytes, packet->header, sizeof packet->header);
    if (sender->options.tap)
        sender->options.tap(sender->options.tap_context, head, head_bytes, packet->samples, packet->sample_bytes);
    if (sender->options.tap_only) {
        bb_counter_add(&sender->sent, 1);
        return true;
    }
    sender->queued++;
    sender->vectors[index][0] = is_ethernet(sender) ? (struct iovec){head, head_bytes}
                                                    : (struct iovec){head + link_bytes, head_bytes - link_bytes};
    sender->vectors[index][1] = (struct iovec){(void *)packet->samples, packet->sample_bytes};
    return sender->queued < QUEUE_PACKETS || transmit(sender, error);
}

/* Counts one packet as having passed those held back, and sends the ones whose turn it is. */
static bool release_held(struct bb_sender *sender, struct bb_error *error)
{
    for (int i = 0; i < BB_COUNT(sender->held); i++) {
        struct held_packet *held = &sender->held[i];
        if (held->delay && --held->delay == 0 && !(enqueue(sender, &held->packet, error) && transmit(sender, error)))
            return false;
    }
    return true;
}

/* Returns false if there is no room. */
static bool hold(struct bb_sender *sender, const struct packet *packet)
{
    for (int i = 0; i < BB_COUNT(sender->held); i++) {
        struct held_packet *held = &sender->held[i];
        if (held->delay == 0) {
            held->delay = 2 + bb_random_below(&sender->random, MAX_DELAY); /* it counts itself too */
            held->packet = *packet;
            held->packet.samples = memcpy(held->samples, packet->samples, packet->sample_bytes);
            return true;
        }
    }
    return false;
}

static bool happens(struct bb_sender *sender, double probability)
{
    return probability > 0 && bb_random_uniform(&sender->random) < probability;
}

static bool impair_and_enqueue(struct bb_sender *sender, const struct packet *packet, struct bb_error *error)
{
    if (happens(sender, sender->options.loss)) {
        bb_counter_add(&sender->dropped, 1);
    } else {
        if (happens(sender, sender->options.duplicate) && !enqueue(sender, packet, error))
            return false;
        bool held = happens(sender, sender->options.reorder) && hold(sender, packet);
        if (!held && !enqueue(sender, packet, error))
            return false;
    }
    return release_held(sender, error);
}

bool bb_sender_queue(struct bb_sender *sender, int antenna, const uint8_t *message, size_t bytes,
                     struct bb_error *error)
{
    return !is_own(sender, antenna) ||
           impair_and_enqueue(sender, &(struct packet){.antenna = antenna, .samples = message, .sample_bytes = bytes},
                              error);
}

bool bb_sender_push(struct bb_sender *sender, struct bb_error *error)
{
    return transmit(sender, error);
}

int bb_sender_most_bytes(const struct bb_sender *sender)
{
    return sender->most_bytes;
}

/* One symbol of some antennas. Those vary fastest, so that messages of one size follow each other and make long trains.
 */
struct burst {
    int64_t number;
    int symbol, first_antenna, antennas;
    const uint8_t *rows;
};

static bool cut_samples(struct bb_sender *sender, const struct burst *burst, struct bb_error *error)
{
    const struct bb_cell *cell = &sender->cell;
    struct bb_ecpri_message message = {
        .stream = sender->options.stream,
        .frame = (uint32_t)(burst->number / bb_cell_slots_per_frame(cell)),
        .slot = (uint8_t)bb_cell_slot_in_frame(cell, burst->number),
        .symbol = (uint8_t)burst->symbol,
    };
    int samples = cell->fft_size + bb_cell_prefix(cell, burst->number, burst->symbol);
    int most = (sender->most_bytes - BB_ECPRI_HEADER_BYTES) / BB_ECPRI_SAMPLE_BYTES;
    for (int first = 0; first < samples; first += message.sample_count) {
        message.first_sample = (uint16_t)first;
        message.sample_count =
            samples - first <= most ? samples - first : most / BB_ECPRI_CHUNK_SAMPLES * BB_ECPRI_CHUNK_SAMPLES;
        for (int i = 0; i < burst->antennas; i++) {
            message.antenna = (uint16_t)(burst->first_antenna + i);
            message.sequence = sender->sequences[message.antenna]++;
            struct packet packet = {.header_bytes = BB_ECPRI_HEADER_BYTES,
                                    .antenna = message.antenna,
                                    .samples = burst->rows + bb_cell_row_offset(cell, 0, i) +
                                               (size_t)first * BB_ECPRI_SAMPLE_BYTES,
                                    .sample_bytes = (size_t)message.sample_count * BB_ECPRI_SAMPLE_BYTES};
            bb_ecpri_write_header(&message, packet.header);
            if (!impair_and_enqueue(sender, &packet, error))
                return false;
        }
    }
    return true;
}

static bool cut_prbs(struct bb_sender *sender, const struct burst *burst, struct bb_error *error)
{
    const struct bb_cell *cell = &sender->cell;
    for (int first = 0, prbs = cell->prbs; first < cell->prbs; first += prbs)
        for (int i = 0, antenna = burst->first_antenna; i < burst->antennas; i++, antenna++) {
            const struct bb_oran_outgoing outgoing = {
                cell, &sender->wire, burst->number, antenna, sender->sequences[antenna]++, NULL};
            struct packet packet = {.antenna = antenna,
                                    .samples = burst->rows + bb_cell_row_offset(cell, 0, i) +
                                               (size_t)first * bb_cell_prb_bytes(cell)};
            packet.header_bytes =
                bb_oran_write_data(&outgoing, burst->symbol, first, sender->most_bytes, &prbs, packet.header);
            packet.sample_bytes = (size_t)prbs * bb_cell_prb_bytes(cell);
            if (!impair_and_enqueue(sender, &packet, error))
                return false;
        }
    return true;
}

bool bb_sender_send(struct bb_sender *sender, int64_t number, int symbol, int first_antenna, int antenna_count,
                    const void *rows, struct bb_error *error)
{
    const struct bb_cell *cell = &sender->cell;
    if (number < 0 || symbol < 0 || symbol >= BB_SYMBOLS || first_antenna < 0 || antenna_count < 0 ||
        antenna_count > cell->antennas - first_antenna)
        return bb_invalid(error, "slot %lld, symbol %d, %d antennas from %d: not in a cell of %d antennas",
                          (long long)number, symbol, antenna_count, first_antenna, cell->antennas);
    int first = bb_max(first_antenna, sender->first_antenna),
        end = bb_min(first_antenna + antenna_count, sender->end_antenna);
    if (first >= end)
        return transmit(sender, error);
    const struct burst burst = {number, symbol, first, end - first,
                                (const uint8_t *)rows + bb_cell_row_offset(cell, 0, first - first_antenna)};
    return (cell->split == BB_SPLIT_8 ? cut_samples : cut_prbs)(sender, &burst, error) && transmit(sender, error);
}

/* Sequence ids count by eAxC and plane, and PRACH may be on the antenna's own eAxC. */
static uint8_t *sequence_of(struct bb_sender *sender, uint8_t *usual, int antenna, bool prach)
{
    bool own = prach && sender->wire.prach_eaxc.values[antenna] != sender->wire.eaxc[BB_UPLINK].values[antenna];
    return (own ? sender->prach_sequences : usual) + antenna;
}

static bool send_control(struct bb_sender *sender, int64_t number, const struct bb_prach_section *prach,
                         struct bb_error *error)
{
    for (int antenna = sender->first_antenna; antenna < sender->end_antenna; antenna++) {
        uint8_t *sequence = sequence_of(sender, sender->control_sequences, antenna, prach != NULL);
        const struct bb_oran_outgoing outgoing = {&sender->cell, &sender->wire, number, antenna, (*sequence)++, prach};
        struct packet packet = {.antenna = antenna};
        packet.header_bytes = bb_oran_write_control(&outgoing, packet.header);
        if (!enqueue(sender, &packet, error))
            return false;
    }
    return transmit(sender, error);
}

bool bb_sender_send_control(struct bb_sender *sender, int64_t number, struct bb_error *error)
{
    return send_control(sender, number, NULL, error);
}

bool bb_sender_ask_prach(struct bb_sender *sender, const struct bb_prach_section *section, struct bb_error *error)
{
    return send_control(sender, section->number, section, error);
}

bool bb_sender_flush(struct bb_sender *sender, struct bb_error *error)
{
    for (int i = 0; i < MAX_DELAY; i++)
        if (!release_held(sender, error))
            return false;
    return true;
}

static bool is_probability(double value)
{
    return value >= 0 && value <= 1;
}

static bool check(const struct bb_cell *cell, const struct bb_sender_options *options, struct bb_error *error)
{
    if (cell->sample_format != BB_SAMPLES_CI16)
        return bb_invalid(error, "the fronthaul carries 16-bit samples, but the cell's are floating-point");
    if (options->mtu && (options->mtu < BB_SENDER_MIN_MTU || options->mtu > BB_SENDER_MAX_MTU))
        return bb_invalid(error, "an MTU of %d: %d to %d bytes are allowed", options->mtu, BB_SENDER_MIN_MTU,
                          BB_SENDER_MAX_MTU);
    if (!is_probability(options->loss) || !is_probability(options->duplicate) || !is_probability(options->reorder))
        return bb_invalid(error, "the probabilities of loss, duplicates and reordering must be from 0 to 1");
    return true;
}

static bool open_socket(struct bb_sender *sender, const struct bb_sender_options *options, struct bb_error *error)
{
    sender->fd = -1;
    sender->connected = options->tap_only;
    if (options->tap_only)
        return true;
    if (is_ethernet(sender)) {
        snprintf(sender->peer.text, sizeof sender->peer.text, "%s",
                 bb_wire_radio(&sender->wire, &sender->cell, options->radio).interface);
        return (sender->fd = bb_ethernet_open(false, error)) >= 0 &&
               (connect_socket(sender, error) || options->await_route);
    }
    sender->peer = bb_describe_address(options->to, options->to_length);
    sender->fd = socket(options->to->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_UDP);
    if (sender->fd >= 0 && options->from_length && bind(sender->fd, options->from, options->from_length) != 0) {
        int cause = errno;
        struct bb_address_text from = bb_describe_address(options->from, options->from_length);
        return bb_fail(error, "cannot send from %s: %s%s", from.text, strerror(cause), bb_bind_advice(cause));
    }
    if (sender->fd < 0)
        return bb_fail(error, "cannot send to %s: %s", sender->peer.text, strerror(errno));
    /* What waits for a dead radio's ARP answer counts against the buffer, and would fill the usual one and block. */
    setsockopt(sender->fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    memcpy(&sender->to, options->to, options->to_length);
    if (!connect_socket(sender, error) && !options->await_route)
        return false;
    /* A kernel without the option would ignore the control message, and send a train as one datagram. */
    int off = 0;
    sender->gso = setsockopt(sender->fd, SOL_UDP, UDP_SEGMENT, &off, sizeof off) == 0;
    return true;
}

static void choose_antennas(struct bb_sender *sender, const struct bb_sender_options *options)
{
    enum bb_direction direction = sender->cell.direction;
    struct bb_wire_radio radio = bb_wire_radio(&sender->wire, &sender->cell, options->radio);
    sender->link_radio = options->radio;
    sender->first_antenna = options->antennas ? options->first_antenna : options->tap_only ? 0 : radio.first[direction];
    sender->end_antenna = sender->first_antenna + (options->antennas   ? options->antennas
                                                   : options->tap_only ? sender->cell.antennas
                                                                       : radio.antennas[direction]);
}

struct bb_sender *bb_sender_create(const struct bb_cell *cell, const struct bb_sender_options *options,
                                   struct bb_error *error)
{
    if (!check(cell, options, error))
        return NULL;
    struct bb_sender *sender = bb_memory_zeros(sizeof *sender, error);
    if (!sender)
        return NULL;
    sender->cell = *cell;
    sender->options = *options;
    sender->random.state = options->seed;
    sender->wire = options->wire ? *options->wire : (struct bb_wire){.mtu = BB_SENDER_DEFAULT_MTU, .vlan = BB_NO_VLAN};
    bb_xdp_retain(options->xdp);
    choose_antennas(sender, options);
    sender->link_bytes = bb_frame_write_header_of(&sender->wire, options->radio, options->from_radio, sender->link);
    sender->most_bytes = options->mtu ? options->mtu : sender->wire.mtu;
    if (!is_ethernet(sender))
        sender->most_bytes -= options->to->sa_family == AF_INET6 ? UDP_IPV6_BYTES : UDP_IPV4_BYTES;
    if (open_socket(sender, options, error))
        return sender;
    bb_sender_destroy(sender);
    return NULL;
}

void bb_sender_destroy(struct bb_sender *sender)
{
    if (!sender)
        return;
    if (sender->fd >= 0)
        close(sender->fd);
    bb_xdp_release(sender->options.xdp);
    free(sender);
}

bool bb_sender_take_refusal(struct bb_sender *sender)
{
    int cause = 0;
    socklen_t size = sizeof cause;
    return getsockopt(sender->fd, SOL_SOCKET, SO_ERROR, &cause, &size) == 0 && cause == ECONNREFUSED;
}

int bb_sender_socket(const struct bb_sender *sender)
{
    return sender->fd;
}

int bb_sender_cause(const struct bb_sender *sender)
{
    return sender->cause;
}

struct bb_sender_counts bb_sender_counts(const struct bb_sender *sender)
{
    return (struct bb_sender_counts){.sent = bb_counter_get(&sender->sent),
                                     .dropped = bb_counter_get(&sender->dropped),
                                     .refused = bb_counter_get(&sender->refused)};
}
