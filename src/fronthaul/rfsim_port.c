#include "fronthaul/rfsim_port.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/memory.h"
#include "fronthaul/rfsim/air.h"
#include "fronthaul/rfsim_capture.h"

/* By the wall clock, the cell catches up on no more than this after it was held up. */
enum { OWED_SLOTS = 4 };

struct rfsim_port {
    struct bb_radio_port port;
    struct bb_rfsim_server *server;
    struct bb_rfsim_air *air;
    struct bb_rfsim_capture capture;
    char name[BB_NAME_SIZE];
    struct bb_cell cell;
    struct bb_slot_sink sink;
    struct bb_tx_stats *tx;
    int wake_fd;
    int n_ta_samples;
    bool real_time;
    int64_t slot_ns, stall_ns;
    int64_t due_ns;   /* of the next uplink slot, while the wall clock sets the pace */
    int64_t again_ns; /* of the poll in hand */
};

/* Returns whether the UE is still waited for. Its time does not run while it lacks the downlink that it may need. */
static bool await_ue(struct rfsim_port *port, int place, enum bb_direction direction)
{
    struct bb_rfsim_server *server = port->server;
    struct bb_lockstep *steps = &server->steps;
    int64_t *since_ns = &server->ues[place].waited_since_ns[direction], now_ns = bb_now_ns();
    if (direction == BB_UPLINK && steps->next[BB_DOWNLINK] < steps->end[BB_UPLINK] &&
        steps->next[BB_DOWNLINK] <= steps->next[BB_UPLINK] + 1) {
        *since_ns = 0;
        return true;
    }
    *since_ns = *since_ns ? *since_ns : now_ns;
    if (now_ns >= *since_ns + port->stall_ns) {
        bb_rfsim_server_drop(server, place, BB_UE_STALLED);
        return false;
    }
    port->again_ns = bb_min64(port->again_ns, *since_ns + port->stall_ns);
    steps->awaited = BB_PARTY_UE;
    return true;
}

/* Whether every UE has taken all that it was sent. */
static bool flush_ues(struct rfsim_port *port)
{
    bool all = true;
    BB_EACH_BIT (place, port->server->places) {
        struct bb_rfsim_ue *ue = &port->server->ues[place];
        if (!bb_outflow_flush(&ue->out))
            bb_rfsim_server_drop(port->server, place, BB_UE_LEFT);
        else if (!bb_outflow_has_backlog(&ue->out))
            ue->waited_since_ns[BB_DOWNLINK] = 0;
        else if (await_ue(port, place, BB_DOWNLINK))
            all = false;
    }
    return all;
}

static void send_slot(struct rfsim_port *port, const char *samples)
{
    struct bb_rfsim_server *server = port->server;
    if (samples)
        bb_rfsim_capture_add(&port->capture, BB_DOWNLINK, server->steps.next[BB_DOWNLINK], samples);
    bb_rfsim_air_transmit(port->air, server->steps.next[BB_DOWNLINK]++, server->places, samples);
    BB_EACH_BIT (place, server->places) {
        struct bb_rfsim_block block;
        bb_rfsim_air_hear(port->air, place, &block);
        if (!bb_outflow_send(&server->ues[place].out, &block))
            bb_rfsim_server_drop(server, place, BB_UE_LEFT);
    }
    bb_counter_add(&port->tx[BB_DOWNLINK].sent, samples != NULL);
}

static struct bb_radio_slot *held_for(struct bb_rfsim_server *server, int64_t number)
{
    return &server->held[number % BB_COUNT(server->held)];
}

static void release(const struct rfsim_port *port, struct bb_radio_slot *held)
{
    if (!held->samples)
        return;
    held->samples = NULL;
    atomic_store(held->lent, false);
    eventfd_write(port->wake_fd, 1);
}

/* Returns whether the slot `end` can follow at once. */
static bool send_up_to(struct rfsim_port *port, int64_t end)
{
    while (flush_ues(port)) {
        int64_t number = port->server->steps.next[BB_DOWNLINK];
        if (number >= end)
            return true;
        struct bb_radio_slot *held = held_for(port->server, number);
        send_slot(port, held->samples);
        release(port, held);
    }
    return false;
}

/* Slots are submitted in order, so those between are silent. */
static void submit(struct bb_radio_port *radio, const struct bb_radio_slot *slot)
{
    struct bb_rfsim_server *server = ((struct rfsim_port *)radio)->server;
    struct rfsim_port *owner = (struct rfsim_port *)server->owner;
    int64_t ahead = slot->number - server->steps.next[BB_DOWNLINK];
    if (!owner)
        return; /* its UEs are gone */
    if (ahead < 0 || ahead >= BB_COUNT(server->held) || held_for(server, slot->number)->samples) {
        bb_counter_add(&((struct rfsim_port *)radio)->tx[BB_DOWNLINK].unsent[BB_UNSENT_HELD_UP], 1);
    } else if (send_up_to(owner, slot->number)) {
        send_slot(owner, slot->samples);
    } else {
        atomic_store(slot->lent, true);
        *held_for(server, slot->number) = *slot;
    }
}

static int64_t uplink_start(const struct rfsim_port *port, int64_t number)
{
    return bb_rfsim_timestamp(&port->cell, number) - port->n_ta_samples;
}

static void take_counts(struct bb_rfsim_server *server, struct bb_inflow *in)
{
    bb_counter_add(&server->rx.counts[BB_RX_PACKETS], in->counts.blocks);
    bb_counter_add(&server->rx.counts[BB_RX_BYTES], in->counts.bytes);
    bb_counter_add(&server->rx.counts[BB_RX_OUT_OF_SEQUENCE], in->counts.late_blocks);
    in->counts = (struct bb_inflow_counts){0};
}

/* Whether every UE's samples of an uplink slot have come. Those of a TDD cell's downlink slots only tell the time. */
static bool hear_ues(struct rfsim_port *port, int64_t number)
{
    struct bb_rfsim_server *server = port->server;
    int64_t wanted = number;
    while (wanted < number + 2 && !bb_cell_uplink_symbols(&port->cell, wanted))
        wanted++;
    bool all = true;
    BB_EACH_BIT (place, server->places) {
        struct bb_rfsim_ue *ue = &server->ues[place];
        struct bb_multipath_reach reach = bb_rfsim_air_reach(port->air, place);
        enum bb_inflow_state state = bb_inflow_receive(&ue->in, uplink_start(port, wanted) - reach.before,
                                                       uplink_start(port, number + 1) + reach.after);
        take_counts(server, &ue->in);
        ue->awaited = state == BB_INFLOW_EMPTY;
        port->again_ns = state == BB_INFLOW_BUSY ? 0 : port->again_ns;
        if (state == BB_INFLOW_COMPLETE)
            ue->waited_since_ns[BB_UPLINK] = 0;
        else if (state >= BB_INFLOW_CLOSED)
            bb_rfsim_server_drop(server, place, state == BB_INFLOW_CLOSED ? BB_UE_LEFT : BB_UE_MALFORMED);
        else if (await_ue(port, place, BB_UPLINK))
            all = false;
    }
    return all;
}

/* False if the cell has no buffer for it yet. */
static bool offer_slot(struct rfsim_port *port, int64_t number)
{
    struct bb_rfsim_server *server = port->server;
    struct bb_slot_buffer buffer = {0};
    if (!bb_cell_uplink_symbols(&port->cell, number))
        return true;
    enum bb_slot_answer answer = port->sink.lend(port->sink.context, number, &buffer);
    if (answer == BB_SLOT_NO_BUFFER)
        return false;
    bb_counter_add(&server->rx.counts[answer == BB_SLOT_OPENED     ? BB_SLOTS_COMPLETE
                                      : answer == BB_SLOT_UNWANTED ? BB_SLOTS_UNWANTED
                                                                   : BB_SLOTS_STOPPED],
                   1);
    if (answer != BB_SLOT_OPENED)
        return true;
    struct bb_sample_rows ues[BB_MAX_RFSIM_UES];
    BB_EACH_BIT (place, server->places)
        ues[place] = bb_inflow_at(&server->ues[place].in, uplink_start(port, number));
    bb_rfsim_air_receive(port->air, number, server->places, ues, buffer.rows);
    bb_rfsim_capture_add(&port->capture, BB_UPLINK, number, buffer.rows);
    port->sink.ready(port->sink.context, buffer.token, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    return true;
}

static bool is_early(struct rfsim_port *port)
{
    if (port->server->steps.hurries)
        port->due_ns = 0;
    if (port->server->places && !port->real_time)
        return false;
    int64_t now_ns = bb_now_ns();
    port->due_ns = bb_max64(port->due_ns, now_ns - OWED_SLOTS * port->slot_ns);
    if (now_ns >= port->due_ns)
        return false;
    port->again_ns = bb_min64(port->again_ns, port->due_ns);
    port->server->steps.awaited = BB_PARTY_CLOCK;
    return true;
}

/* The uplink never passes the downlink, so a UE is heard from the first slot that it hears. */
static void receive_slots(struct rfsim_port *port)
{
    struct bb_lockstep *steps = &port->server->steps;
    for (int64_t *next = &steps->next[BB_UPLINK], end = bb_min64(steps->end[BB_UPLINK], steps->next[BB_DOWNLINK]);
         *next < end && !is_early(port) && hear_ues(port, *next) && offer_slot(port, *next); ++*next) {
        port->due_ns += !port->server->places || port->real_time ? port->slot_ns : 0;
        bb_counter_add(&steps->air_ns, (uint64_t)bb_cell_slot_ns(&port->cell));
    }
}

/* A UE takes the timestamp 0 for none. */
static void admit_ue(const struct rfsim_port *port)
{
    struct bb_rfsim_server *server = port->server;
    int64_t number = server->steps.next[BB_DOWNLINK];
    int place = number > 0 ? bb_rfsim_server_accept(server, bb_rfsim_timestamp(&port->cell, number)) : -1;
    if (place < 0)
        return;
    struct bb_rfsim_block block;
    bb_rfsim_air_greet(port->air, place, number, &block);
    if (!bb_outflow_send(&server->ues[place].out, &block))
        bb_rfsim_server_drop(server, place, BB_UE_LEFT);
}

static int64_t poll_port(struct bb_radio_port *radio)
{
    struct rfsim_port *port = (void *)radio;
    port->again_ns = BB_NEVER;
    port->server->steps.awaited = BB_PARTY_POOL;
    admit_ue(port);
    send_up_to(port, port->server->steps.end[BB_DOWNLINK]);
    receive_slots(port);
    return port->again_ns;
}

/* The slots' numbers and the counts go on, even if the UEs cannot stay. */
static void start(struct bb_radio_port *radio, struct bb_radio_port *predecessor)
{
    struct bb_rfsim_server *server = ((struct rfsim_port *)radio)->server;
    const struct bb_rfsim_server *old = bb_rfsim_server_of(predecessor);
    server->owner = radio;
    if (predecessor && old != server)
        bb_rx_copy_counts(&server->rx, predecessor->rx);
    if (!old || old == server)
        return;
    server->steps = old->steps;
    bb_counter_add(&server->steps.ends[BB_UE_RELOAD], bb_counter_get(&server->steps.ues));
    bb_counter_set(&server->steps.ues, 0);
}

static void flush(struct bb_radio_port *radio)
{
    const struct rfsim_port *port = (void *)radio;
    struct bb_rfsim_server *server = port->server;
    if (server->owner != radio)
        return;
    server->owner = NULL;
    BB_EACH_BIT (place, server->places)
        bb_rfsim_server_drop(server, place, BB_UE_RELOAD);
    for (int i = 0; i < BB_COUNT(server->held); i++)
        release(port, &server->held[i]);
}

static bool is_idle(const struct bb_radio_port *radio)
{
    (void)radio;
    return true; /* what it holds is the server's */
}

static void destroy(struct bb_radio_port *radio)
{
    struct rfsim_port *port = (void *)radio;
    if (port->server && --port->server->ports == 0) {
        bb_rfsim_port_log(radio);
        bb_rfsim_server_destroy(port->server);
    }
    bb_rfsim_capture_free(&port->capture);
    bb_rfsim_air_destroy(port->air);
    free(port);
}

static struct bb_link_status link_of(const struct bb_radio_port *radio)
{
    (void)radio;
    return (struct bb_link_status){0};
}

/* It refuses no packets: the log says why a UE was dropped. */
static void explain(const struct bb_radio_port *radio, enum bb_rx_counter refusal, char *text, size_t size)
{
    (void)radio, (void)refusal, (void)size;
    text[0] = '\0';
}

static const struct bb_radio_port_ops ops = {start, poll_port, NULL, submit, flush, is_idle, destroy, link_of, explain};

struct bb_rfsim_server *bb_rfsim_server_of(const struct bb_radio_port *port)
{
    return port && port->ops == &ops ? ((const struct rfsim_port *)port)->server : NULL;
}

void bb_rfsim_port_log(const struct bb_radio_port *port)
{
    bb_rfsim_server_log(bb_rfsim_server_of(port), ((const struct rfsim_port *)port)->name);
}

static struct bb_rfsim_server *server_for(const struct bb_port_setup *setup, struct bb_radio_port *const *in_use,
                                          int count, struct bb_error *error)
{
    struct bb_rfsim_server *outgoing = NULL;
    for (int i = 0; i < count; i++)
        if (bb_address_equal(&bb_rfsim_server_of(in_use[i])->address, &setup->config->fronthaul.listen))
            outgoing = bb_rfsim_server_of(in_use[i]);
    bool stays = outgoing && outgoing == bb_rfsim_server_of(setup->predecessor) &&
                 bb_rfsim_server_suits(outgoing, setup->config);
    return stays ? outgoing : bb_rfsim_server_create(setup->config, outgoing, error);
}

struct bb_radio_port *bb_rfsim_port_open(const struct bb_port_setup *setup, struct bb_recorder *recorder,
                                         struct bb_radio_port *const *in_use, int count, struct bb_error *error)
{
    const struct bb_cell_config *config = setup->config;
    struct rfsim_port *port = bb_memory_zeros(sizeof *port, error);
    if (!port)
        return NULL;
    *port =
        (struct rfsim_port){{.ops = &ops},
                            .cell = config->cell,
                            .sink = setup->sink,
                            .tx = setup->tx,
                            .wake_fd = setup->wake_fd,
                            .n_ta_samples = bb_n_ta_offset_samples(config),
                            .real_time = config->fronthaul.rfsim.real_time == BB_SWITCH_ON,
                            .slot_ns = (int64_t)((double)bb_cell_slot_ns(&config->cell) * config->fronthaul.time_scale),
                            .stall_ns = config->fronthaul.rfsim.stall_ms * BB_MS};
    memcpy(port->name, config->name, sizeof port->name);
    if (!bb_rfsim_capture_init(&port->capture, config, recorder, error) ||
        !(port->air = bb_rfsim_air_create(config, error)) ||
        !(port->server = server_for(setup, in_use, count, error))) {
        destroy(&port->port);
        return NULL;
    }
    port->server->ports++;
    port->port.rx = &port->server->rx;
    port->port.lockstep = &port->server->steps;
    return &port->port;
}
