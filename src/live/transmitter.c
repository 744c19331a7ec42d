#include "live/transmitter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/memory.h"
#include "fronthaul/transport/sender.h"

struct parcel {
    struct bb_item item; /* first; keyed by when its next burst is due */
    struct parcel *next_posted;
    struct bb_outlet *outlet;
    struct bb_outgoing slot;
    bool announcing;     /* its C-plane is next */
    int symbol, antenna; /* of its next burst */
    _Atomic bool in_use;
};

/* How long before a symbol's start on the air packets are meant to leave, and must have. */
struct timing {
    int64_t aim_ns, least_ns;
};

struct bb_outlet {
    struct bb_transmitter *transmitter;
    struct bb_sender *sender;
    struct bb_cell cell;
    char name[BB_NAME_SIZE];
    double symbol_ns, spread_ns; /* the second is what the bursts of a symbol are spread over */
    struct timing control, data;
    struct parcel parcels[BB_MAX_LIVE_DEPTH];
};

struct bb_transmitter {
    pthread_t thread;
    int wake_fd;
    struct bb_recorder *recorder;
    struct bb_send_ring *ring;
    struct bb_bell bell;
    _Atomic(struct parcel *) posted; /* a stack, which its thread empties */
    _Atomic bool hurrying, ending;
    struct bb_list waiting;
};

static void finish(struct bb_transmitter *transmitter, struct parcel *parcel, struct bb_counter *counter)
{
    _Atomic bool *lent = parcel->slot.lent;
    bb_counter_add(counter, 1);
    atomic_store(&parcel->in_use, false);
    if (!lent)
        return;
    atomic_store(lent, false);
    eventfd_write(transmitter->wake_fd, 1);
}

static int64_t symbol_start_ns(const struct parcel *parcel)
{
    return parcel->slot.start_ns + (int64_t)(parcel->symbol * parcel->outlet->symbol_ns);
}

static void schedule(struct bb_transmitter *transmitter, struct parcel *parcel)
{
    const struct bb_outlet *outlet = parcel->outlet;
    int64_t due_ns = symbol_start_ns(parcel) - (parcel->announcing ? outlet->control : outlet->data).aim_ns;
    bb_list_insert(&transmitter->waiting, &parcel->item,
                   due_ns + (int64_t)(outlet->spread_ns * parcel->antenna / outlet->cell.antennas));
}

static bool send_next(struct parcel *parcel)
{
    const struct bb_outlet *outlet = parcel->outlet;
    const struct bb_outgoing *slot = &parcel->slot;
    struct bb_error error;
    if (parcel->announcing) {
        parcel->announcing = false;
        parcel->symbol = slot->samples ? parcel->symbol : BB_SYMBOLS;
        return bb_sender_send_control(outlet->sender, slot->number, &error);
    }
    int symbol = parcel->symbol, first = parcel->antenna;
    int count = bb_min(bb_sender_burst(&outlet->cell), outlet->cell.antennas - first);
    parcel->antenna = (first + count) % outlet->cell.antennas;
    parcel->symbol += parcel->antenna == 0;
    return bb_sender_send(outlet->sender, slot->number, symbol, first, count,
                          slot->samples + bb_cell_row_offset(&outlet->cell, symbol, first), &error);
}

/* A slot that has begun to go out is finished, however late. */
static void send_burst(struct bb_transmitter *transmitter, struct parcel *parcel, int64_t now_ns)
{
    const struct bb_outlet *outlet = parcel->outlet;
    struct bb_cell_stats *stats = parcel->slot.stats;
    bool late = now_ns > symbol_start_ns(parcel) - (parcel->announcing ? outlet->control : outlet->data).least_ns;
    bool first = outlet->cell.split == BB_SPLIT_7_2 ? parcel->announcing : parcel->symbol == 0 && parcel->antenna == 0;
    if (late && first) {
        finish(transmitter, parcel, &stats->unsent[BB_UNSENT_HELD_UP]);
        return;
    }
    bb_counter_add(&stats->late_bursts, late);
    if (!send_next(parcel)) {
        atomic_store(&stats->network_error, bb_sender_cause(outlet->sender));
        finish(transmitter, parcel, &stats->unsent[BB_UNSENT_NETWORK]);
    } else if (bb_cell_symbols(&outlet->cell, parcel->slot.number) >> parcel->symbol) {
        schedule(transmitter, parcel);
    } else {
        finish(transmitter, parcel, &stats->sent);
    }
}

static void *transmit(void *argument)
{
    struct bb_transmitter *transmitter = argument;
    pthread_setname_np(pthread_self(), "bb-sender");
    prctl(PR_SET_TIMERSLACK, 1); /* the usual 50 us would be much of a window */
    for (;;) {
        uint32_t rung = bb_bell_listen(&transmitter->bell);
        if (atomic_load(&transmitter->ending))
            return NULL;
        for (struct parcel *parcel = atomic_exchange(&transmitter->posted, NULL); parcel; parcel = parcel->next_posted)
            schedule(transmitter, parcel);
        struct bb_item *next = transmitter->waiting.first;
        int64_t now_ns = bb_now_ns();
        if (next && (next->key <= now_ns || atomic_load(&transmitter->hurrying))) {
            bb_list_remove(&transmitter->waiting, next);
            send_burst(transmitter, (struct parcel *)next, now_ns);
            continue;
        }
        struct timespec nap = bb_timespec(next ? next->key - now_ns : 0);
        bb_bell_wait_for(&transmitter->bell, rung, next ? &nap : NULL);
    }
}

struct bb_transmitter *bb_transmitter_create(int wake_fd, struct bb_recorder *recorder, struct bb_error *error)
{
    struct bb_transmitter *transmitter = bb_memory_zeros(sizeof *transmitter, error);
    if (!transmitter)
        return NULL;
    transmitter->wake_fd = wake_fd;
    transmitter->recorder = recorder;
    transmitter->ring = bb_send_ring_create();
    int failure = pthread_create(&transmitter->thread, NULL, transmit, transmitter);
    if (!failure)
        return transmitter;
    bb_error_set(error, BB_FAILED, "cannot start the sending thread: %s", strerror(failure));
    bb_send_ring_destroy(transmitter->ring);
    free(transmitter);
    return NULL;
}

void bb_transmitter_destroy(struct bb_transmitter *transmitter)
{
    if (!transmitter)
        return;
    atomic_store(&transmitter->ending, true);
    bb_bell_ring(&transmitter->bell, 1);
    pthread_join(transmitter->thread, NULL);
    bb_send_ring_destroy(transmitter->ring);
    free(transmitter);
}

void bb_transmitter_hurry(struct bb_transmitter *transmitter)
{
    atomic_store(&transmitter->hurrying, true);
    bb_bell_ring(&transmitter->bell, 1);
}

pthread_t bb_transmitter_thread(const struct bb_transmitter *transmitter)
{
    return transmitter->thread;
}

static void record(void *context, const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    const struct bb_outlet *outlet = context;
    if (bb_recorder_is_on(outlet->transmitter->recorder))
        bb_recorder_add(outlet->transmitter->recorder, outlet->name, BB_PACKET_SENT, bb_now_ns(), head, head_length,
                        rest, rest_length);
}

static struct timing timing_in(struct bb_window window, double ns_per_us)
{
    return (struct timing){(int64_t)(bb_window_aim_us(window) * ns_per_us), (int64_t)(window.min_us * ns_per_us)};
}

static void set_timing(struct bb_outlet *outlet, const struct bb_cell_config *config)
{
    const struct bb_wire *wire = &config->fronthaul.wire;
    double scale = config->fronthaul.time_scale;
    outlet->spread_ns = outlet->symbol_ns = (double)bb_cell_slot_ns(&config->cell) * scale / BB_SYMBOLS;
    outlet->data.aim_ns = (int64_t)(config->downlink.deadline_us * scale * BB_US);
    if (config->cell.split == BB_SPLIT_8)
        return;
    outlet->control = timing_in(config->cell.direction == BB_UPLINK ? wire->t1a_cp_ul : wire->t1a_cp_dl, scale * BB_US);
    outlet->data = timing_in(wire->t1a_up, scale * BB_US);
    outlet->spread_ns = fmin(outlet->symbol_ns, (double)(outlet->data.aim_ns - outlet->data.least_ns) / 2);
}

struct bb_outlet *bb_outlet_create(struct bb_transmitter *transmitter, const struct bb_cell_config *config,
                                   struct bb_error *error)
{
    const struct bb_address *radio = &config->fronthaul.radio;
    struct bb_outlet *outlet = bb_memory_zeros(sizeof *outlet, error);
    if (!outlet)
        return NULL;
    outlet->transmitter = transmitter;
    outlet->cell = config->cell;
    memcpy(outlet->name, config->name, sizeof config->name);
    set_timing(outlet, config);
    struct bb_sender_options options = {.to = (const struct sockaddr *)&radio->socket,
                                        .to_length = radio->length,
                                        .stream = (uint16_t)(bb_now_ns() / BB_US ^ getpid()),
                                        .ring = transmitter->ring,
                                        .await_route = true,
                                        .wire = &config->fronthaul.wire,
                                        .tap = record,
                                        .tap_context = outlet};
    if ((outlet->sender = bb_sender_create(&config->cell, &options, error)))
        return outlet;
    free(outlet);
    return NULL;
}

bool bb_outlet_is_idle(const struct bb_outlet *outlet)
{
    for (int i = 0; outlet && i < BB_MAX_LIVE_DEPTH; i++)
        if (atomic_load(&outlet->parcels[i].in_use))
            return false;
    return true;
}

void bb_outlet_destroy(struct bb_outlet *outlet)
{
    if (outlet)
        bb_sender_destroy(outlet->sender);
    free(outlet);
}

bool bb_outlet_send(struct bb_outlet *outlet, const struct bb_outgoing *slot)
{
    struct bb_transmitter *transmitter = outlet->transmitter;
    struct parcel *parcel = outlet->parcels;
    while (atomic_load(&parcel->in_use))
        if (++parcel == outlet->parcels + BB_MAX_LIVE_DEPTH)
            return false;
    parcel->outlet = outlet;
    parcel->slot = *slot;
    parcel->announcing = outlet->cell.split == BB_SPLIT_7_2;
    parcel->symbol = __builtin_ctz(bb_cell_symbols(&outlet->cell, slot->number));
    parcel->antenna = 0;
    atomic_store(&parcel->in_use, true);
    if (slot->lent)
        atomic_store(slot->lent, true);
    parcel->next_posted = atomic_load(&transmitter->posted);
    while (!atomic_compare_exchange_weak(&transmitter->posted, &parcel->next_posted, parcel))
        continue;
    bb_bell_ring(&transmitter->bell, 1);
    return true;
}
