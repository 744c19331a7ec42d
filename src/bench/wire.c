/* Frames over veth, through the daemon's own port. One thread sends a symbol's frames, and then another takes them on
 * another core, as it would if it were behind. Each counts its own CPU time. veth does the kernel's share of receiving
 * within the sender's system call, so that share is what sending takes longer than where nobody listens. The ways take
 * turns slot by slot, so that other load slows them alike. */
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/pin.h"
#include "base/thread.h"
#include "bench/packet_cell.h"
#include "bench/veth.h"
#include "fronthaul/fronthaul.h"
#include "fronthaul/transport/sender.h"

enum { KEPT_RUNS = 4096, LEAST_RUNS = 3, PATIENCE_MS = 5000 };

/* Each is a veth pair. Nobody listens on the last two. */
enum link { TO_SOCKET, TO_XDP, FROM_SOCKET, FROM_XDP, LINKS, HEARD_LINKS = FROM_SOCKET };

struct rig {
    const struct bb_bench_case *c;
    double seconds;
    struct bb_wire_timing *timing;
    struct bb_error *error;
    bool ok;
    cpu_set_t cpus;

    struct bb_packet_cell cell;
    struct bb_tx_stats tx[BB_DIRECTIONS];
    int wake_fds[HEARD_LINKS];
    struct bb_fronthaul *fronthauls[HEARD_LINKS];
    struct bb_radio_port *ports[HEARD_LINKS];
    struct bb_xdp *xdp;
    struct bb_sender *senders[LINKS];

    /* The sending thread's next job, and how it went. */
    sem_t asked, done;
    enum link link; /* LINKS to end */
    int symbol;
    int64_t runs, sending_ns;
    bool sent;

    float sending_us[LINKS][KEPT_RUNS], taking_us[HEARD_LINKS][KEPT_RUNS]; /* of the latest slots */
};

static int64_t cpu_ns(void)
{
    return bb_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *send_symbols(void *argument)
{
    struct rig *rig = argument;
    while (await(&rig->asked), rig->link != LINKS) {
        int64_t start_ns = cpu_ns();
        rig->sent = bb_sender_send(rig->senders[rig->link], rig->runs, rig->symbol, 0, rig->cell.config.cell.antennas,
                                   rig->cell.samples, rig->error);
        rig->sending_ns += cpu_ns() - start_ns;
        sem_post(&rig->done);
    }
    return NULL;
}

static bool take(struct rig *rig, enum link link)
{
    struct bb_radio_port *port = rig->ports[link];
    uint64_t sent = bb_sender_counts(rig->senders[link]).sent;
    for (int64_t until_ns = bb_now_ns() + PATIENCE_MS * BB_MS; bb_rx_count(port->rx, BB_RX_PACKETS) < sent;) {
        bool woken;
        if (bb_now_ns() > until_ns)
            return bb_fail(rig->error, "%d frames were lost on the veth pair",
                           (int)(sent - bb_rx_count(port->rx, BB_RX_PACKETS)));
        if (!bb_fronthaul_wait(rig->fronthauls[link], until_ns, &woken, rig->error))
            return false;
        port->ops->poll(port);
    }
    return true;
}

static bool time_slot(struct rig *rig, enum link link)
{
    int64_t taking_ns = 0;
    rig->link = link;
    rig->sending_ns = 0;
    for (rig->symbol = 0; rig->symbol < BB_SYMBOLS; rig->symbol++) {
        sem_post(&rig->asked);
        await(&rig->done);
        int64_t start_ns = cpu_ns();
        if (!rig->sent || (link < HEARD_LINKS && !take(rig, link)))
            return false;
        taking_ns += cpu_ns() - start_ns;
    }
    rig->sending_us[link][rig->runs % KEPT_RUNS] = (float)rig->sending_ns / BB_US;
    if (link >= HEARD_LINKS)
        return true;
    rig->taking_us[link][rig->runs % KEPT_RUNS] = (float)taking_ns / BB_US;
    if (bb_rx_count(rig->ports[link]->rx, BB_SLOTS_COMPLETE) != (uint64_t)rig->runs + 1)
        return bb_fail(rig->error, "a slot was not complete after all of its packets");
    return rig->runs >= LEAST_RUNS || bb_packet_cell_check(&rig->cell, rig->error);
}

static bool open_port(struct rig *rig, enum link link)
{
    struct bb_cell_config *config = &rig->cell.config;
    const struct bb_port_setup setup = {config, BB_PACKET_BUFFERS, bb_packet_cell_sink(&rig->cell), rig->tx,
                                        .wake_fd = rig->wake_fds[link] = eventfd(0, EFD_CLOEXEC)};
    config->fronthaul.io = link == TO_XDP ? BB_IO_XDP : BB_IO_SOCKET;
    if (!(rig->fronthauls[link] = bb_fronthaul_create(setup.wake_fd, &(struct bb_packets_config){0}, rig->error)) ||
        !(rig->ports[link] = bb_fronthaul_open_port(rig->fronthauls[link], &setup, rig->error)))
        return false;
    rig->ports[link]->ops->start(rig->ports[link], NULL);
    bb_fronthaul_commit(rig->fronthauls[link], &rig->ports[link], 1);
    bb_fronthaul_tidy(rig->fronthauls[link]);
    return true;
}

static bool open_link(struct rig *rig, enum link link)
{
    struct bb_wire *wire = &rig->cell.config.fronthaul.wire;
    char radio[BB_INTERFACE_SIZE];
    snprintf(wire->interface, sizeof wire->interface, "du%d", (int)link);
    snprintf(radio, sizeof radio, "ru%d", (int)link);
    if (!bb_veth_add(wire->interface, radio, wire->mtu, rig->error) || (link < HEARD_LINKS && !open_port(rig, link)))
        return false;
    memcpy(wire->interface, radio, sizeof radio);
    if (link == FROM_XDP &&
        !((rig->xdp = bb_xdp_create(radio, 1, 1, rig->error)) && bb_xdp_attach(rig->xdp, rig->error)))
        return false;
    const struct bb_sender_options options = {.wire = wire, .from_radio = true, .xdp = rig->xdp};
    return (rig->senders[link] = bb_sender_create(&rig->cell.config.cell, &options, rig->error)) != NULL;
}

static bool set_up(struct rig *rig)
{
    struct bb_wire *wire = &rig->cell.config.fronthaul.wire;
    if (!bb_veth_leave_network(rig->error) || !bb_packet_cell_make(&rig->cell, rig->c, rig->error))
        return false;
    wire->transport = BB_TRANSPORT_ETHERNET;
    wire->radio_mac = (struct bb_mac){true, {2, 0, 0, 0, 0, 2}};
    wire->vlan = BB_NO_VLAN;
    for (enum link link = 0; link < LINKS; link++)
        if (!open_link(rig, link))
            return false;
    return true;
}

static void tear_down(struct rig *rig)
{
    for (enum link link = 0; link < LINKS; link++)
        bb_sender_destroy(rig->senders[link]);
    for (enum link link = 0; link < HEARD_LINKS; link++) {
        bb_fronthaul_destroy(rig->fronthauls[link]);
        if (rig->ports[link])
            rig->ports[link]->ops->destroy(rig->ports[link]);
        if (rig->wake_fds[link] > 0)
            close(rig->wake_fds[link]);
    }
    bb_xdp_release(rig->xdp);
    bb_packet_cell_free(&rig->cell);
}

static void sum_up(struct rig *rig)
{
    struct bb_wire_timing *timing = rig->timing;
    int kept = (int)bb_min64(rig->runs, KEPT_RUNS);
    double unheard_us = bb_quantile(rig->sending_us[FROM_SOCKET], kept, 0.5);
    for (enum bb_frame_io io = BB_IO_SOCKET; io <= BB_IO_XDP; io++) {
        timing->ways[io].receive_us = bb_quantile(rig->taking_us[TO_SOCKET + io], kept, 0.5);
        timing->ways[io].softirq_us = bb_quantile(rig->sending_us[TO_SOCKET + io], kept, 0.5) - unheard_us;
        timing->ways[io].send_us = bb_quantile(rig->sending_us[FROM_SOCKET + io], kept, 0.5);
    }
    timing->runs = (int)rig->runs;
    timing->packets = (int)(bb_sender_counts(rig->senders[TO_SOCKET]).sent / (uint64_t)rig->runs);
    timing->backend = bb_fronthaul_io(rig->fronthauls[TO_SOCKET]);
    timing->xdp_mode = rig->ports[TO_XDP]->ops->link(rig->ports[TO_XDP]).xdp_mode;
}

static bool measure(struct rig *rig)
{
    pthread_t sending;
    if (!bb_thread_start(&sending, "the sending thread", send_symbols, rig, rig->error))
        return false;
    int cpu = -1;
    bb_pin_to_next(pthread_self(), &rig->cpus, &cpu);
    bb_pin_to_next(sending, &rig->cpus, &cpu);
    bool ok = true;
    int64_t until_ns = bb_now_ns() + (int64_t)(rig->seconds * BB_SECOND);
    for (; ok && (rig->runs < LEAST_RUNS || bb_now_ns() < until_ns); rig->runs++)
        for (enum link link = 0; ok && link < LINKS; link++)
            ok = time_slot(rig, link);
    rig->link = LINKS;
    sem_post(&rig->asked);
    pthread_join(sending, NULL);
    if (ok)
        sum_up(rig);
    return ok;
}

static void *run_in_own_network(void *argument)
{
    struct rig *rig = argument;
    rig->ok = set_up(rig) && measure(rig);
    tear_down(rig);
    return NULL;
}

bool bb_time_wire(const struct bb_bench_case *c, double seconds, struct bb_wire_timing *timing, struct bb_error *error)
{
    struct rig *rig = bb_memory_zeros(sizeof *rig, error);
    if (!rig)
        return false;
    rig->c = c;
    rig->seconds = seconds;
    rig->timing = timing;
    rig->error = error;
    sched_getaffinity(0, sizeof rig->cpus, &rig->cpus);
    sem_init(&rig->asked, 0, 0);
    sem_init(&rig->done, 0, 0);
    pthread_t thread;
    if (bb_thread_start(&thread, "the receiving thread", run_in_own_network, rig, error))
        pthread_join(thread, NULL);
    bool ok = rig->ok;
    free(rig);
    return ok;
}
