#include "engine/transmitter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/memory.h"
#include "fronthaul/sender.h"
#include "sched/list.h"

struct parcel {
    struct bb_item item; /* first; keyed by when its next burst is due */
    struct parcel *next_posted;
    struct bb_outlet *outlet;
    struct bb_outgoing slot;
    int symbol, antenna; /* of its next burst */
    _Atomic bool in_use;
};

struct bb_outlet {
    struct bb_transmitter *transmitter;
    struct bb_sender *sender;
    struct bb_cell cell;
    double slot_ns;
    struct parcel parcels[BB_MAX_LIVE_DEPTH];
};

struct bb_transmitter {
    pthread_t thread;
    int wake_fd;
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
    atomic_store(lent, false);
    eventfd_write(transmitter->wake_fd, 1);
}

/* A slot that has begun to go out is finished, however late. */
static void send_burst(struct bb_transmitter *transmitter, struct parcel *parcel, int64_t now_ns)
{
    const struct bb_outlet *outlet = parcel->outlet;
    const struct bb_outgoing *slot = &parcel->slot;
    int antennas = outlet->cell.antennas, count = bb_min(bb_sender_burst(&outlet->cell), antennas - parcel->antenna);
    struct bb_error error;
    if (parcel->symbol == 0 && parcel->antenna == 0 && now_ns > slot->last_ns) {
        finish(transmitter, parcel, &slot->stats->unsent[BB_UNSENT_HELD_UP]);
        return;
    }
    if (!bb_sender_send(outlet->sender, slot->number, parcel->symbol, parcel->antenna, count,
                        slot->samples + bb_cell_row_offset(&outlet->cell, parcel->symbol, parcel->antenna), &error)) {
        finish(transmitter, parcel, &slot->stats->unsent[BB_UNSENT_NETWORK]);
        return;
    }
    parcel->antenna = (parcel->antenna + count) % antennas;
    parcel->symbol += parcel->antenna == 0;
    double done = (parcel->symbol + (double)parcel->antenna / antennas) / BB_SYMBOLS;
    if (parcel->symbol < BB_SYMBOLS)
        bb_list_insert(&transmitter->waiting, &parcel->item, slot->first_ns + (int64_t)(done * outlet->slot_ns));
    else
        finish(transmitter, parcel, &slot->stats->sent);
}

static void *transmit(void *argument)
{
    struct bb_transmitter *transmitter = argument;
    pthread_setname_np(pthread_self(), "bb-sender");
    for (;;) {
        uint32_t rung = bb_bell_listen(&transmitter->bell);
        if (atomic_load(&transmitter->ending))
            return NULL;
        for (struct parcel *parcel = atomic_exchange(&transmitter->posted, NULL); parcel; parcel = parcel->next_posted)
            bb_list_insert(&transmitter->waiting, &parcel->item, parcel->slot.first_ns);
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

struct bb_transmitter *bb_transmitter_create(int wake_fd, struct bb_error *error)
{
    struct bb_transmitter *transmitter = bb_memory_zeros(sizeof *transmitter, error);
    if (!transmitter)
        return NULL;
    transmitter->wake_fd = wake_fd;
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

struct bb_outlet *bb_outlet_create(struct bb_transmitter *transmitter, const struct bb_cell_config *config,
                                   struct bb_error *error)
{
    const struct bb_address *radio = &config->fronthaul.radio;
    struct bb_outlet *outlet = bb_memory_zeros(sizeof *outlet, error);
    if (!outlet)
        return NULL;
    outlet->transmitter = transmitter;
    outlet->cell = config->cell;
    outlet->slot_ns = (double)bb_cell_slot_ns(&config->cell) * config->fronthaul.time_scale;
    struct bb_sender_options options = {.to = (const struct sockaddr *)&radio->socket,
                                        .to_length = radio->length,
                                        .stream = (uint16_t)(bb_now_ns() / BB_US ^ getpid()),
                                        .ring = transmitter->ring,
                                        .await_route = true};
    if ((outlet->sender = bb_sender_create(&config->cell, &options, error)))
        return outlet;
    free(outlet);
    return NULL;
}

void bb_outlet_destroy(struct bb_outlet *outlet)
{
    if (outlet)
        bb_sender_destroy(outlet->sender);
    free(outlet);
}

void bb_outlet_send(struct bb_outlet *outlet, const struct bb_outgoing *slot)
{
    struct bb_transmitter *transmitter = outlet->transmitter;
    struct parcel *parcel = outlet->parcels;
    while (atomic_load(&parcel->in_use))
        parcel++;
    parcel->outlet = outlet;
    parcel->slot = *slot;
    parcel->symbol = parcel->antenna = 0;
    atomic_store(&parcel->in_use, true);
    atomic_store(slot->lent, true);
    parcel->next_posted = atomic_load(&transmitter->posted);
    while (!atomic_compare_exchange_weak(&transmitter->posted, &parcel->next_posted, parcel))
        continue;
    bb_bell_ring(&transmitter->bell, 1);
}
