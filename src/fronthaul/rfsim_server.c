#include "fronthaul/rfsim_server.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

/* Of the samples that a UE's window may have to hold at once, besides those that its channel reaches. */
enum { WINDOW_SLOTS = 3, EVENT_BYTES = 1 << 15 };

static const int64_t DEAF_NS = 100 * BB_MS;

struct event {
    int place;
    enum bb_ue_end end; /* BB_UE_ENDS if it has come */
    struct sockaddr_storage address;
    socklen_t address_length;
    char fault[sizeof((struct bb_inflow){0}.fault)];
};

static int open_listener(const struct bb_fronthaul_config *fronthaul, struct bb_error *error)
{
    const struct bb_address *address = &fronthaul->listen;
    int fd = socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        setsockopt(fd, SOL_IP, IP_FREEBIND, &(int){fronthaul->await_address == BB_SWITCH_ON}, sizeof(int));
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        if (bind(fd, (const struct sockaddr *)&address->socket, address->length) == 0 &&
            listen(fd, BB_MAX_RFSIM_UES) == 0)
            return fd;
    }
    int cause = errno;
    bb_error_set(error, BB_FAILED, "cannot listen on %s: %s%s", address->text, strerror(cause), bb_bind_advice(cause));
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool set_up(struct bb_rfsim_server *server, const struct bb_cell_config *config,
                   const struct bb_rfsim_server *outgoing, struct bb_error *error)
{
    const struct bb_cell *cell = &config->cell;
    server->listener =
        outgoing ? fcntl(outgoing->listener, F_DUPFD_CLOEXEC, 0) : open_listener(&config->fronthaul, error);
    if (server->listener < 0)
        return outgoing && bb_fail(error, "cannot keep %s open: %s", server->address.text, strerror(errno));
    int slot = bb_cell_slot_samples(cell, 0);
    int span = WINDOW_SLOTS * slot + 2 * bb_multipath_most_before(cell, BB_MAX_RFSIM_DELAY_NS);
    for (int place = 0; place < BB_MAX_RFSIM_UES; place++) {
        server->ue_antennas[place] = config->fronthaul.rfsim.ues[place].antennas;
        if (!bb_inflow_init(&server->ues[place].in, span, (int64_t)cell->fft_size * cell->scs_khz * 1000) ||
            !bb_outflow_init(&server->ues[place].out, (size_t)slot * server->ue_antennas[place]))
            return bb_fail(error, "out of memory for the UEs' samples");
    }
    return bb_ring_init(&server->events, EVENT_BYTES, error);
}

struct bb_rfsim_server *bb_rfsim_server_create(const struct bb_cell_config *config,
                                               const struct bb_rfsim_server *outgoing, struct bb_error *error)
{
    struct bb_rfsim_server *server = bb_memory_zeros(sizeof *server, error);
    if (!server)
        return NULL;
    server->address = config->fronthaul.listen;
    server->scs_khz = config->cell.scs_khz;
    server->fft_size = config->cell.fft_size;
    server->downlink_antennas = bb_cell_config_antennas(config, BB_DOWNLINK);
    if (set_up(server, config, outgoing, error))
        return server;
    bb_rfsim_server_destroy(server);
    return NULL;
}

void bb_rfsim_server_destroy(struct bb_rfsim_server *server)
{
    BB_EACH_BIT (place, server->places)
        close(server->ues[place].in.fd);
    for (int place = 0; place < BB_MAX_RFSIM_UES; place++) {
        bb_inflow_free(&server->ues[place].in);
        bb_outflow_free(&server->ues[place].out);
    }
    if (server->listener >= 0)
        close(server->listener);
    bb_ring_free(&server->events);
    free(server);
}

bool bb_rfsim_server_suits(const struct bb_rfsim_server *server, const struct bb_cell_config *config)
{
    bool suits = server->scs_khz == config->cell.scs_khz && server->fft_size == config->cell.fft_size &&
                 server->downlink_antennas == bb_cell_config_antennas(config, BB_DOWNLINK);
    for (int place = 0; place < BB_MAX_RFSIM_UES; place++)
        suits &= server->ue_antennas[place] == config->fronthaul.rfsim.ues[place].antennas;
    return suits;
}

void bb_rfsim_server_log(struct bb_rfsim_server *server, const char *cell_name)
{
    static const char *const texts[BB_UE_ENDS + 1] = {
        [BB_UE_LEFT] = "has disconnected",
        [BB_UE_STALLED] = "was dropped: it held the cell up for longer than fronthaul.rfsim.stall_ms",
        [BB_UE_MALFORMED] = "was dropped: ",
        [BB_UE_NO_ROOM] = "was turned away: all places are taken",
        [BB_UE_RELOAD] = "was disconnected, since its cell has changed or ended",
        [BB_UE_ENDS] = "has connected",
    };
    for (const struct event *event; (event = bb_ring_peek(&server->events)); bb_ring_release(&server->events)) {
        bool usual = event->end == BB_UE_LEFT || event->end >= BB_UE_RELOAD;
        bb_log(usual ? BB_LOG_INFO : BB_LOG_WARNING, "cell %s: simulated UE %d at %s %s%s", cell_name, event->place,
               bb_describe_address((const struct sockaddr *)&event->address, event->address_length).text,
               texts[event->end], event->fault);
    }
}

/* The log has room for many more than it would show. */
static void note(struct bb_rfsim_server *server, const struct event *event)
{
    bb_counter_add(event->end == BB_UE_ENDS ? &server->steps.connections : &server->steps.ends[event->end], 1);
    bb_counter_set(&server->steps.ues, (uint64_t)bb_popcount(server->places));
    struct event *room = bb_ring_reserve(&server->events, sizeof *room);
    if (!room)
        return;
    *room = *event;
    bb_ring_commit(&server->events);
}

int bb_rfsim_server_accept(struct bb_rfsim_server *server, int64_t timestamp)
{
    if (!server->acceptable)
        return -1;
    struct event event = {__builtin_ctz(~server->places), BB_UE_ENDS, .address_length = sizeof event.address};
    int fd = accept4(server->listener, (struct sockaddr *)&event.address, &event.address_length,
                     SOCK_CLOEXEC | SOCK_NONBLOCK);
    server->acceptable = false;
    if (fd < 0) {
        server->deaf_until_ns = errno == EAGAIN ? 0 : bb_now_ns() + DEAF_NS;
        return -1;
    }
    if (event.place == BB_MAX_RFSIM_UES) {
        close(fd);
        event.end = BB_UE_NO_ROOM;
        note(server, &event);
        return -1;
    }
    struct bb_rfsim_ue *ue = &server->ues[event.place];
    *ue = (struct bb_rfsim_ue){ue->in, ue->out, event.address, .address_length = event.address_length};
    bb_inflow_begin(&ue->in, fd, timestamp);
    bb_outflow_begin(&ue->out, fd);
    server->places |= 1u << event.place;
    note(server, &event);
    return event.place;
}

void bb_rfsim_server_drop(struct bb_rfsim_server *server, int place, enum bb_ue_end why)
{
    const struct bb_rfsim_ue *ue = &server->ues[place];
    struct event event = {place, why, ue->address, .address_length = ue->address_length};
    memcpy(event.fault, ue->in.fault, sizeof event.fault);
    close(ue->in.fd);
    server->places &= ~(1u << place);
    note(server, &event);
}

int bb_rfsim_server_watch(const struct bb_rfsim_server *server, struct pollfd fds[BB_RFSIM_SOCKETS])
{
    bool listens = !server->acceptable && (!server->deaf_until_ns || bb_now_ns() > server->deaf_until_ns);
    int count = 0;
    fds[count++] = (struct pollfd){listens ? server->listener : -1, .events = POLLIN};
    BB_EACH_BIT (place, server->places) {
        const struct bb_rfsim_ue *ue = &server->ues[place];
        int events = (ue->awaited && !ue->in.readable ? POLLIN : 0) |
                     (bb_outflow_has_backlog(&ue->out) && !ue->out.writable ? POLLOUT : 0);
        fds[count++] = (struct pollfd){events ? ue->in.fd : -1, .events = (short)events};
    }
    return count;
}

int bb_rfsim_server_notice(struct bb_rfsim_server *server, const struct pollfd *fds)
{
    int count = 0;
    server->acceptable |= fds[count++].revents != 0;
    BB_EACH_BIT (place, server->places) {
        int events = fds[count++].revents;
        server->ues[place].in.readable |= (events & ~POLLOUT) != 0;
        server->ues[place].out.writable |= (events & ~POLLIN) != 0;
    }
    return count;
}
