#include "fronthaul/transmitter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/thread.h"
#include "fronthaul/transport/sender.h"
#include "fronthaul/wire/oran.h"

enum { PRACH_JOBS = 16 };

/* A slot on its way out. */
struct job {
    struct bb_item item; /* first; keyed by when its next burst is due */
    struct job *next_posted;
    struct bb_tx_queue *tx_queue;
    struct bb_radio_slot slot;
    bool control_next;           /* its C-plane is next */
    int symbol, antenna;         /* of its next burst */
    struct bb_prach_list *prach; /* of a job that only asks for those; or NULL */
    bool admitted;               /* by the fence */
    _Atomic bool in_use;
};

/* How long before a symbol's start on the air packets are meant to leave, and must have. */
struct timing {
    int64_t aim_ns, least_ns;
};

struct bb_tx_queue {
    struct bb_transmitter *transmitter;
    struct bb_sender *sender;
    struct bb_tx_stats *stats;
    struct bb_fence *fence;
    struct bb_cell cell;
    char name[BB_NAME_SIZE];
    double symbol_ns, spread_ns; /* the second is what the bursts of a symbol are spread over */
    struct timing control, data;
    struct job jobs[BB_MAX_LIVE_DEPTH + PRACH_JOBS];
    struct bb_prach_list occasions[PRACH_JOBS];
};

struct bb_transmitter {
    pthread_t thread;
    int wake_fd;
    struct bb_recorder *recorder;
    struct bb_send_ring *ring;
    struct bb_bell bell;
    _Atomic(struct job *) posted; /* a stack, which its thread empties */
    _Atomic bool hurrying, ending;
    struct bb_list waiting;
};

static void free_job(struct job *job)
{
    if (job->admitted)
        bb_fence_end_slot(job->tx_queue->fence);
    job->admitted = false;
    atomic_store(&job->in_use, false);
}

/* If so, bb_fence_leave follows the sending. */
static bool may_send(struct job *job)
{
    const struct bb_tx_queue *tx_queue = job->tx_queue;
    job->admitted = job->admitted || !tx_queue->fence ||
                    bb_fence_begin_slot(tx_queue->fence, job->slot.number,
                                        (int64_t)BB_ORAN_FRAMES * bb_cell_slots_per_frame(&tx_queue->cell),
                                        job->slot.samples != NULL, bb_fence_now_ns());
    return job->admitted && bb_fence_enter(tx_queue->fence, bb_sender_socket(tx_queue->sender));
}

static void finish(struct bb_transmitter *transmitter, struct job *job, struct bb_counter *counter)
{
    _Atomic bool *lent = job->slot.lent;
    bb_counter_add(counter, 1);
    free_job(job);
    if (!lent)
        return;
    atomic_store(lent, false);
    eventfd_write(transmitter->wake_fd, 1);
}

static int64_t symbol_start_ns(const struct job *job)
{
    return job->slot.start_ns + (int64_t)(job->symbol * job->tx_queue->symbol_ns);
}

static void schedule(struct bb_transmitter *transmitter, struct job *job)
{
    const struct bb_tx_queue *tx_queue = job->tx_queue;
    int64_t due_ns = symbol_start_ns(job) - (job->control_next ? tx_queue->control : tx_queue->data).aim_ns;
    bb_list_insert(&transmitter->waiting, &job->item,
                   due_ns + (int64_t)(tx_queue->spread_ns * job->antenna / tx_queue->cell.antennas));
}

static bool send_next(struct job *job)
{
    const struct bb_tx_queue *tx_queue = job->tx_queue;
    const struct bb_radio_slot *slot = &job->slot;
    struct bb_error error;
    if (job->control_next) {
        job->control_next = false;
        job->symbol = slot->samples ? job->symbol : BB_SYMBOLS;
        return bb_sender_send_control(tx_queue->sender, slot->number, &error);
    }
    int symbol = job->symbol, first = job->antenna;
    int count = bb_min(bb_sender_burst(&tx_queue->cell), tx_queue->cell.antennas - first);
    job->antenna = (first + count) % tx_queue->cell.antennas;
    job->symbol += job->antenna == 0;
    return bb_sender_send(tx_queue->sender, slot->number, symbol, first, count,
                          slot->samples + bb_cell_row_offset(&tx_queue->cell, symbol, first), &error);
}

/* They are sent even when late, since a radio may still have time for an occasion that begins later in the slot. */
static void ask_for_prach(struct job *job, int64_t now_ns)
{
    const struct bb_tx_queue *tx_queue = job->tx_queue;
    struct bb_error error;
    bb_counter_add(&tx_queue->stats->late_bursts, now_ns > symbol_start_ns(job) - tx_queue->control.least_ns);
    for (int i = 0, count = may_send(job) ? job->prach->count : 0; i < count; i++) {
        struct bb_prach_section section =
            bb_prach_section_of(&tx_queue->cell, &job->prach->occasions[i], job->slot.number);
        if (!bb_sender_ask_prach(tx_queue->sender, &section, &error))
            atomic_store(&tx_queue->stats->network_error, bb_sender_cause(tx_queue->sender));
    }
    bb_fence_leave();
    free_job(job);
}

/* A slot that has begun to go out is finished, however late. */
static void send_burst(struct bb_transmitter *transmitter, struct job *job, int64_t now_ns)
{
    const struct bb_tx_queue *tx_queue = job->tx_queue;
    struct bb_tx_stats *stats = tx_queue->stats;
    bool late = now_ns > symbol_start_ns(job) - (job->control_next ? tx_queue->control : tx_queue->data).least_ns;
    bool first = tx_queue->cell.split == BB_SPLIT_7_2 ? job->control_next : job->symbol == 0 && job->antenna == 0;
    if (late && first) {
        finish(transmitter, job, &stats->unsent[BB_UNSENT_HELD_UP]);
        return;
    }
    bb_counter_add(&stats->late_bursts, late);
    bool allowed = may_send(job), sent = allowed && send_next(job);
    if (!bb_fence_leave() || !allowed) {
        finish(transmitter, job, &stats->unsent[BB_UNSENT_NO_LOCK]);
    } else if (!sent) {
        atomic_store(&stats->network_error, bb_sender_cause(tx_queue->sender));
        finish(transmitter, job, &stats->unsent[BB_UNSENT_NETWORK]);
    } else if (bb_cell_symbols(&tx_queue->cell, job->slot.number) >> job->symbol) {
        schedule(transmitter, job);
    } else {
        finish(transmitter, job, &stats->sent);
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
        for (struct job *job = atomic_exchange(&transmitter->posted, NULL); job; job = job->next_posted)
            schedule(transmitter, job);
        struct bb_item *next = transmitter->waiting.first;
        int64_t now_ns = bb_now_ns();
        if (next && (next->key <= now_ns || atomic_load(&transmitter->hurrying))) {
            bb_list_remove(&transmitter->waiting, next);
            struct job *job = (struct job *)next;
            if (job->prach)
                ask_for_prach(job, now_ns);
            else
                send_burst(transmitter, job, now_ns);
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
    if (bb_thread_start(&transmitter->thread, "the sending thread", transmit, transmitter, error))
        return transmitter;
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
    const struct bb_tx_queue *tx_queue = context;
    if (bb_recorder_is_on(tx_queue->transmitter->recorder))
        bb_recorder_add(tx_queue->transmitter->recorder, tx_queue->name, BB_PACKET_SENT, bb_now_ns(), head, head_length,
                        rest, rest_length);
}

static struct timing timing_in(struct bb_window window, double ns_per_us)
{
    return (struct timing){(int64_t)(bb_window_aim_us(window) * ns_per_us), (int64_t)(window.min_us * ns_per_us)};
}

static void set_timing(struct bb_tx_queue *tx_queue, const struct bb_cell_config *config)
{
    const struct bb_wire *wire = &config->fronthaul.wire;
    double scale = config->fronthaul.time_scale;
    tx_queue->spread_ns = tx_queue->symbol_ns = (double)bb_cell_slot_ns(&config->cell) * scale / BB_SYMBOLS;
    tx_queue->data.aim_ns = bb_scaled_ns(config, config->downlink.deadline_us);
    if (config->cell.split == BB_SPLIT_8)
        return;
    tx_queue->control =
        timing_in(tx_queue->cell.direction == BB_UPLINK ? wire->t1a_cp_ul : wire->t1a_cp_dl, scale * BB_US);
    tx_queue->data = timing_in(wire->t1a_up, scale * BB_US);
    tx_queue->spread_ns = fmin(tx_queue->symbol_ns, (double)(tx_queue->data.aim_ns - tx_queue->data.least_ns) / 2);
}

struct bb_tx_queue *bb_tx_queue_create(struct bb_transmitter *transmitter, const struct bb_cell_config *config,
                                       enum bb_direction direction, struct bb_tx_stats *stats, struct bb_fence *fence,
                                       struct bb_error *error)
{
    const struct bb_address *radio = &config->fronthaul.radio;
    struct bb_tx_queue *tx_queue = bb_memory_zeros(sizeof *tx_queue, error);
    if (!tx_queue)
        return NULL;
    tx_queue->transmitter = transmitter;
    tx_queue->stats = stats;
    tx_queue->fence = fence;
    tx_queue->cell = direction == BB_UPLINK ? config->cell : bb_downlink_cell(config);
    memcpy(tx_queue->name, config->name, sizeof config->name);
    set_timing(tx_queue, config);
    struct bb_sender_options options = {.to = (const struct sockaddr *)&radio->socket,
                                        .to_length = radio->length,
                                        .stream = (uint16_t)(bb_now_ns() / BB_US ^ getpid()),
                                        .ring = transmitter->ring,
                                        .await_route = true,
                                        .wire = &config->fronthaul.wire,
                                        .tap = record,
                                        .tap_context = tx_queue};
    if ((tx_queue->sender = bb_sender_create(&tx_queue->cell, &options, error)))
        return tx_queue;
    free(tx_queue);
    return NULL;
}

bool bb_tx_queue_is_idle(const struct bb_tx_queue *tx_queue)
{
    for (int i = 0; tx_queue && i < BB_COUNT(tx_queue->jobs); i++)
        if (atomic_load(&tx_queue->jobs[i].in_use))
            return false;
    return true;
}

void bb_tx_queue_destroy(struct bb_tx_queue *tx_queue)
{
    if (tx_queue)
        bb_sender_destroy(tx_queue->sender);
    free(tx_queue);
}

void bb_tx_queue_send(struct bb_tx_queue *tx_queue, const struct bb_radio_slot *slot)
{
    struct bb_transmitter *transmitter = tx_queue->transmitter;
    struct job *first = tx_queue->jobs + (slot->prach ? BB_MAX_LIVE_DEPTH : 0), *job = first;
    while (atomic_load(&job->in_use))
        if (++job == first + (slot->prach ? PRACH_JOBS : BB_MAX_LIVE_DEPTH)) {
            bb_counter_add(&tx_queue->stats->unsent[BB_UNSENT_NO_BUFFER], 1);
            return;
        }
    job->tx_queue = tx_queue;
    job->slot = *slot;
    job->control_next = tx_queue->cell.split == BB_SPLIT_7_2;
    job->symbol = __builtin_ctz(bb_cell_symbols(&tx_queue->cell, slot->number));
    job->antenna = 0;
    if (slot->prach) {
        job->prach = &tx_queue->occasions[job - first];
        *job->prach = *slot->prach;
        job->symbol = BB_SYMBOLS - 1;
        for (int i = 0; i < slot->prach->count; i++)
            job->symbol = bb_min(job->symbol, slot->prach->occasions[i].symbol_start);
    }
    atomic_store(&job->in_use, true);
    if (slot->lent)
        atomic_store(slot->lent, true);
    job->next_posted = atomic_load(&transmitter->posted);
    while (!atomic_compare_exchange_weak(&transmitter->posted, &job->next_posted, job))
        continue;
    bb_bell_ring(&transmitter->bell, 1);
}
