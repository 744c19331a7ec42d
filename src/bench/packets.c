/* One thread sends a burst and then takes it, and only the CPU time of the taking counts. The ways take turns slot by
 * slot, so that other load slows them alike. */
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "bench/packet_cell.h"
#include "fronthaul/assembly/assembler.h"
#include "fronthaul/transport/receiver.h"
#include "fronthaul/transport/sender.h"
#include "fronthaul/wire/oran.h"

enum {
    BATCH = 32,
    SOCKET_BYTES = 4 << 20,
    UDP_IPV4_BYTES = 28,
    MOST_PACKETS = 16 * BB_MAX_ANTENNAS, /* in a symbol */
    KEPT_RUNS = 4096,
    PATIENCE_MS = 5000,
};

enum { WAYS = BB_PATH_LOOPBACK }; /* the paths that have a sender of their own */

struct rig {
    struct bb_packet_cell cell;
    int burst; /* antennas whose packets a socket holds */

    struct bb_sender *senders[WAYS];
    struct bb_assembler *assemblers[WAYS];
    struct bb_receiver *receiver;
    int plain_socket;

    /* The packets of a burst, where the way has no socket. */
    uint8_t *kept;
    size_t ends[MOST_PACKETS + 1];
    int kept_count;

    struct mmsghdr reads[BATCH];
    struct iovec vectors[BATCH];
    uint8_t datagrams[BATCH][BB_ECPRI_MAX_BYTES];

    int64_t runs;
    float us[BB_PACKET_PATHS][KEPT_RUNS]; /* of the latest slots */
};

static int64_t cpu_ns(void)
{
    return bb_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void keep(void *context, const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    struct rig *rig = context;
    struct bb_frame frame;
    bb_frame_parse(head, head_length, &frame);
    uint8_t *packet = rig->kept + rig->ends[rig->kept_count];
    memcpy(packet, frame.payload, frame.length);
    memcpy(packet + frame.length, rest, rest_length);
    rig->ends[++rig->kept_count] = (size_t)(packet - rig->kept) + frame.length + rest_length;
}

static void assemble(struct rig *rig)
{
    int64_t now_ns = bb_now_ns();
    for (int i = 0; i < rig->kept_count; i++)
        bb_assembler_add(rig->assemblers[BB_PATH_ASSEMBLE], rig->kept + rig->ends[i], rig->ends[i + 1] - rig->ends[i],
                         now_ns);
    bb_assembler_expire(rig->assemblers[BB_PATH_ASSEMBLE], now_ns);
    rig->kept_count = 0;
}

static bool lost(int packets, struct bb_error *error)
{
    return bb_fail(error, "%d packets were lost on loopback; check the firewall, and net.core.rmem_max", packets);
}

static void on_datagram(void *assembler, int socket_index, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    (void)socket_index;
    bb_assembler_add(assembler, bytes, length, arrival_ns);
}

static bool receive(struct rig *rig, int packets, struct bb_error *error)
{
    for (int64_t until_ns = bb_now_ns() + PATIENCE_MS * BB_MS; packets > 0;) {
        struct bb_poll_result result;
        if (!bb_receiver_poll(rig->receiver, until_ns, on_datagram, rig->assemblers[BB_PATH_RECEIVE], &result, error))
            return false;
        bb_assembler_expire(rig->assemblers[BB_PATH_RECEIVE], result.drained_ns);
        if (!result.datagrams && bb_now_ns() > until_ns)
            return lost(packets, error);
        packets -= result.datagrams;
    }
    return true;
}

static bool read_plainly(struct rig *rig, int packets, struct bb_error *error)
{
    while (packets > 0) {
        int count = recvmmsg(rig->plain_socket, rig->reads, (unsigned)bb_min(packets, BATCH), MSG_DONTWAIT, NULL);
        if (count < 0 && errno != EAGAIN)
            return bb_fail(error, "cannot receive: recvmmsg: %s", strerror(errno));
        if (count < 0 && poll(&(struct pollfd){rig->plain_socket, POLLIN, 0}, 1, PATIENCE_MS) == 0)
            return lost(packets, error);
        packets -= bb_max(count, 0);
    }
    return true;
}

static bool time_slot(struct rig *rig, enum bb_packet_path way, struct bb_error *error)
{
    const struct bb_cell *cell = &rig->cell.config.cell;
    struct bb_sender *sender = rig->senders[way];
    int burst = way == BB_PATH_ASSEMBLE ? cell->antennas : rig->burst;
    int64_t sending_ns = 0, taking_ns = 0, start_ns = cpu_ns();
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int first = 0; first < cell->antennas; first += burst) {
            uint64_t before = bb_sender_counts(sender).sent;
            if (!bb_sender_send(sender, rig->runs, symbol, first, bb_min(burst, cell->antennas - first),
                                rig->cell.samples + bb_cell_row_offset(cell, 0, first), error))
                return false;
            int packets = (int)(bb_sender_counts(sender).sent - before);
            int64_t sent_ns = cpu_ns();
            if (way == BB_PATH_ASSEMBLE)
                assemble(rig);
            else if (!(way == BB_PATH_RECEIVE ? receive : read_plainly)(rig, packets, error))
                return false;
            sending_ns += sent_ns - start_ns;
            start_ns = cpu_ns();
            taking_ns += start_ns - sent_ns;
        }
    rig->us[way][rig->runs % KEPT_RUNS] = (float)taking_ns / BB_US;
    if (way == BB_PATH_RECVMMSG)
        rig->us[BB_PATH_LOOPBACK][rig->runs % KEPT_RUNS] = (float)(sending_ns + taking_ns) / BB_US;
    return way == BB_PATH_RECVMMSG ||
           bb_assembler_count(rig->assemblers[way], BB_SLOTS_COMPLETE) == (uint64_t)rig->runs + 1 ||
           bb_fail(error, "a slot was not complete after all of its packets");
}

/* `socket` is where it sends, or -1. */
static bool open_way(struct rig *rig, enum bb_packet_path way, int socket, struct bb_error *error)
{
    const struct bb_cell *cell = &rig->cell.config.cell;
    const struct bb_wire *wire = &rig->cell.config.fronthaul.wire;
    struct sockaddr_in to;
    struct bb_sender_options sending = {(const struct sockaddr *)&to, sizeof to, .wire = wire, .from_radio = true};
    if (socket < 0)
        sending = (struct bb_sender_options){
            .mtu = wire->mtu - UDP_IPV4_BYTES, .wire = wire, .tap = keep, .tap_context = rig, .tap_only = true};
    else if (getsockname(socket, (struct sockaddr *)&to, &sending.to_length) != 0)
        return bb_fail(error, "cannot listen on loopback: %s", strerror(errno));
    const struct bb_assembler_options options = {bb_cell_slot_ns(cell), 3600 * BB_SECOND, BB_PACKET_BUFFERS,
                                                 .wire = wire};
    const struct bb_slot_sink sink = bb_packet_cell_sink(&rig->cell);
    return (rig->senders[way] = bb_sender_create(cell, &sending, error)) &&
           (way == BB_PATH_RECVMMSG || (rig->assemblers[way] = bb_assembler_create(cell, &options, &sink, error)));
}

static bool open_ways(struct rig *rig, struct bb_error *error)
{
    const struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const struct bb_listen listen = {(const struct sockaddr *)&loopback, sizeof loopback, .buffer_bytes = SOCKET_BYTES};
    int fd = (rig->receiver = bb_receiver_create(-1, error)) ? bb_receiver_bind(&listen, -1, error) : -1;
    if (fd < 0)
        return false;
    bb_receiver_swap(rig->receiver, 0, fd);
    rig->plain_socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_UDP);
    if (rig->plain_socket < 0 || bind(rig->plain_socket, listen.address, listen.address_length) != 0)
        return bb_fail(error, "cannot listen on loopback: %s", strerror(errno));
    bb_receiver_ask_buffer(rig->plain_socket, SOCKET_BYTES);
    int row_bytes = (int)bb_cell_row_offset(&rig->cell.config.cell, 0, 1);
    rig->burst = bb_max(bb_receiver_socket_status(rig->receiver, 0).buffer_bytes / (2 * row_bytes), 1);
    for (int i = 0; i < BATCH; i++) {
        rig->vectors[i] = (struct iovec){rig->datagrams[i], sizeof rig->datagrams[i]};
        rig->reads[i].msg_hdr = (struct msghdr){.msg_iov = &rig->vectors[i], .msg_iovlen = 1};
    }
    return open_way(rig, BB_PATH_ASSEMBLE, -1, error) && open_way(rig, BB_PATH_RECEIVE, fd, error) &&
           open_way(rig, BB_PATH_RECVMMSG, rig->plain_socket, error);
}

static bool set_up(struct rig *rig, const struct bb_bench_case *c, struct bb_error *error)
{
    rig->plain_socket = -1;
    return bb_packet_cell_make(&rig->cell, c, error) &&
           (rig->kept = bb_memory_allocate(
                bb_cell_row_offset(&rig->cell.config.cell, 1, 0) + MOST_PACKETS * BB_ORAN_MAX_HEADER, false, error)) &&
           open_ways(rig, error);
}

static void tear_down(struct rig *rig)
{
    for (enum bb_packet_path way = 0; way < BB_PATH_LOOPBACK; way++) {
        bb_sender_destroy(rig->senders[way]);
        bb_assembler_destroy(rig->assemblers[way]);
    }
    bb_receiver_destroy(rig->receiver);
    if (rig->plain_socket >= 0)
        close(rig->plain_socket);
    bb_packet_cell_free(&rig->cell);
    free(rig->kept);
    free(rig);
}

static void sum_up(struct rig *rig, struct bb_packet_timing *timing)
{
    for (enum bb_packet_path path = 0; path < BB_PACKET_PATHS; path++)
        timing->us[path] = bb_quantile(rig->us[path], (int)bb_min64(rig->runs, KEPT_RUNS), 0.5);
    timing->runs = (int)rig->runs;
    timing->packets = (int)(bb_sender_counts(rig->senders[BB_PATH_ASSEMBLE]).sent / (uint64_t)rig->runs);
    timing->bytes = bb_cell_row_offset(&rig->cell.config.cell, BB_SYMBOLS, 0);
    timing->backend = bb_receiver_backend(rig->receiver);
}

bool bb_time_packets(const struct bb_bench_case *c, double seconds, struct bb_packet_timing *timing,
                     struct bb_error *error)
{
    enum { LEAST_RUNS = 3 };
    struct rig *rig = calloc(1, sizeof *rig);
    if (!rig)
        return bb_fail(error, "out of memory for the packets");
    bool ok = set_up(rig, c, error);
    int64_t until_ns = bb_now_ns() + (int64_t)(seconds * BB_SECOND);
    for (; ok && (rig->runs < LEAST_RUNS || bb_now_ns() < until_ns); rig->runs++)
        for (enum bb_packet_path way = 0; ok && way < BB_PATH_LOOPBACK; way++)
            ok = time_slot(rig, way, error);
    if (ok)
        sum_up(rig, timing);
    tear_down(rig);
    return ok;
}
