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
#include "fronthaul/sections/packer.h"

enum { SENT = BB_UNSENT_REASONS };

/* What is left to send on the C-plane or the U-plane. */
struct plane {
    unsigned symbols; /* a bit each; of the C-plane, those in which sections begin */
    int antenna;      /* of the queue's own, at which the first of those goes on */
};

/* A slot on its way out. */
struct job {
    struct bb_item item; /* first; keyed by when its next burst is due */
    struct job *next_posted;
    struct bb_tx_queue *tx_queue;
    struct bb_radio_slot slot;
    struct bb_prb_set prbs;       /* that the slot's point to, if it has any */
    struct bb_section_list *list; /* of a job that goes by sections, from a little before its first burst */
    struct plane control, data;
    bool has_begun;
    struct bb_prach_list *prach; /* of a job that only asks for those; or NULL */
    bool admitted;               /* by the fence */
    struct bb_tx_join *join;     /* NULL while it is free */
};

/* How long before a symbol's start on the air packets are meant to leave, and must have. */
struct timing {
    int64_t aim_ns, least_ns;
    double spread_ns; /* what the bursts of a symbol are spread over */
};

struct bb_tx_queue {
    struct bb_transmitter *transmitter;
    struct bb_sender *sender;
    struct bb_tx_stats *stats;
    struct bb_fence *fence;
    struct bb_cell cell;
    int first_antenna, antennas;
    char name[BB_NAME_SIZE];
    double symbol_ns;
    struct timing control, data;
    struct bb_packer *packer; /* NULL unless its slots go by sections */
    struct bb_section_list *free_lists[BB_MAX_LIVE_DEPTH];
    int free_list_count;
    struct job jobs[BB_TX_JOBS];
    struct bb_prach_list occasions[BB_TX_PRACH_JOBS];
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
    if (job->list)
        job->tx_queue->free_lists[job->tx_queue->free_list_count++] = job->list;
    job->list = NULL;
    bb_beam_store_release(job->slot.table);
    job->join = NULL;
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

/* Several threads may count for one cell. */
static void count_one(struct bb_counter *counter)
{
    atomic_fetch_add_explicit(&counter->value, 1, memory_order_relaxed);
}

/* A slot that has reached some radios is sent, though another cannot be reached. */
static struct bb_counter *counter_of(struct bb_tx_stats *stats, unsigned outcomes)
{
    unsigned faults = outcomes & ~(1u << SENT) & ~(outcomes >> SENT << BB_UNSENT_NETWORK);
    return faults ? &stats->unsent[__builtin_ctz(faults)] : &stats->sent;
}

/* `outcome` is SENT or an enum bb_unsent. The queue may be gone once the join is free. */
static void finish(struct bb_transmitter *transmitter, struct job *job, int outcome)
{
    _Atomic bool *lent = job->slot.lent;
    struct bb_tx_join *join = job->join;
    struct bb_tx_stats *stats = job->prach ? NULL : job->tx_queue->stats;
    free_job(job);
    atomic_fetch_or(&join->outcomes, 1u << outcome);
    if (atomic_fetch_sub(&join->left, 1) > 1)
        return;
    if (stats)
        count_one(counter_of(stats, atomic_load(&join->outcomes)));
    atomic_store(&join->in_use, false);
    if (!lent)
        return;
    atomic_store(lent, false);
    eventfd_write(transmitter->wake_fd, 1);
}

static int64_t symbol_start_ns(const struct job *job, const struct plane *plane)
{
    return job->slot.start_ns + (int64_t)(__builtin_ctz(plane->symbols) * job->tx_queue->symbol_ns);
}

static const struct timing *timing_of(const struct job *job, const struct plane *plane)
{
    return plane == &job->control ? &job->tx_queue->control : &job->tx_queue->data;
}

static int64_t due_ns(const struct job *job, const struct plane *plane)
{
    const struct timing *timing = timing_of(job, plane);
    return symbol_start_ns(job, plane) - timing->aim_ns +
           (int64_t)(timing->spread_ns * plane->antenna / job->tx_queue->antennas);
}

static bool is_late(const struct job *job, const struct plane *plane, int64_t now_ns)
{
    return now_ns > symbol_start_ns(job, plane) - timing_of(job, plane)->least_ns;
}

/* A symbol's U-plane never passes its C-plane. */
static struct plane *next_plane(struct job *job)
{
    if (!job->control.symbols || !job->data.symbols)
        return job->control.symbols ? &job->control : &job->data;
    return __builtin_ctz(job->control.symbols) <= __builtin_ctz(job->data.symbols) ||
                   due_ns(job, &job->control) <= due_ns(job, &job->data)
               ? &job->control
               : &job->data;
}

static bool lacks_list(const struct job *job)
{
    return job->tx_queue->packer && !job->prach && !job->list;
}

/* Sections are listed half a slot ahead, which keeps that work out of the window. */
static void schedule(struct bb_transmitter *transmitter, struct job *job)
{
    int64_t ahead_ns = lacks_list(job) ? (int64_t)(job->tx_queue->symbol_ns * BB_SYMBOLS / 2) : 0;
    bb_list_insert(&transmitter->waiting, &job->item, due_ns(job, next_plane(job)) - ahead_ns);
}

static bool fill_list(struct job *job)
{
    const struct bb_section_rules *rules = bb_packer_rules(job->tx_queue->packer);
    const struct bb_radio_slot *slot = &job->slot;
    if (slot->host)
        return bb_section_list_of_plan(job->list, rules, slot->number, slot->host, !slot->lacks_weights);
    bb_section_list_of_prbs(job->list, rules, slot->number, slot->prbs);
    return true;
}

static void list_sections(struct bb_transmitter *transmitter, struct job *job)
{
    struct bb_tx_queue *tx_queue = job->tx_queue;
    job->list = tx_queue->free_list_count ? tx_queue->free_lists[--tx_queue->free_list_count] : NULL;
    if (!job->list || !fill_list(job)) {
        finish(transmitter, job, BB_UNSENT_NO_BUFFER);
        return;
    }
    job->control.symbols = job->list->starts;
    job->data.symbols = job->slot.samples ? job->list->covered : 0;
    if (job->control.symbols)
        schedule(transmitter, job);
    else
        finish(transmitter, job, SENT);
}

/* Weights may take more bytes than a symbol's samples, and go out a few streams at a time as those do. */
static int antennas_in_burst(const struct job *job, const struct plane *plane)
{
    const struct bb_cell *cell = &job->tx_queue->cell;
    if (plane == &job->data)
        return bb_sender_burst(cell);
    if (job->list && job->list->weighted >> __builtin_ctz(plane->symbols) & 1)
        return bb_max(BB_SENDER_BURST_BYTES / (bb_ceil_div(cell->prbs, cell->prb_group) * bb_beam_bytes(cell)), 1);
    return cell->antennas;
}

static bool send_next(struct job *job, struct plane *plane)
{
    const struct bb_tx_queue *tx_queue = job->tx_queue;
    const struct bb_radio_slot *slot = &job->slot;
    int symbol = __builtin_ctz(plane->symbols), first = tx_queue->first_antenna + plane->antenna;
    int count = bb_min(antennas_in_burst(job, plane), tx_queue->antennas - plane->antenna);
    plane->antenna = (plane->antenna + count) % tx_queue->antennas;
    plane->symbols &= plane->antenna ? plane->symbols : plane->symbols - 1;
    const struct bb_stream_burst burst = {job->list, symbol, first, count};
    struct bb_error error;
    if (plane == &job->control)
        return job->list ? bb_packer_send_control(tx_queue->packer, &burst, slot->table, &error)
                         : bb_sender_send_control(tx_queue->sender, slot->number, &error);
    return job->list ? bb_packer_send_data(tx_queue->packer, &burst, slot->samples, &error)
                     : bb_sender_send(tx_queue->sender, slot->number, symbol, first, count,
                                      slot->samples + bb_cell_row_offset(&tx_queue->cell, symbol, first), &error);
}

/* They are sent even when late, since a radio may still have time for an occasion that begins later in the slot. */
static void ask_for_prach(struct bb_transmitter *transmitter, struct job *job, int64_t now_ns)
{
    const struct bb_tx_queue *tx_queue = job->tx_queue;
    struct bb_error error;
    if (is_late(job, &job->control, now_ns))
        count_one(&tx_queue->stats->late_bursts);
    for (int i = 0, count = may_send(job) ? job->prach->count : 0; i < count; i++)
        if (!bb_packer_ask_prach(tx_queue->packer, job->slot.number, &job->prach->occasions[i], job->slot.table,
                                 &error))
            atomic_store(&tx_queue->stats->network_error, bb_sender_cause(tx_queue->sender));
    bb_fence_leave();
    finish(transmitter, job, SENT);
}

/* A slot that has begun to go out is finished, however late. */
static void send_burst(struct bb_transmitter *transmitter, struct job *job, int64_t now_ns)
{
    const struct bb_tx_queue *tx_queue = job->tx_queue;
    struct bb_tx_stats *stats = tx_queue->stats;
    struct plane *plane = next_plane(job);
    bool late = is_late(job, plane, now_ns);
    if (late && !job->has_begun) {
        finish(transmitter, job, BB_UNSENT_HELD_UP);
        return;
    }
    job->has_begun = true;
    if (late)
        count_one(&stats->late_bursts);
    bool allowed = may_send(job), sent = allowed && send_next(job, plane);
    if (!bb_fence_leave() || !allowed) {
        finish(transmitter, job, BB_UNSENT_NO_LOCK);
    } else if (!sent) {
        atomic_store(&stats->network_error, bb_sender_cause(tx_queue->sender));
        finish(transmitter, job, BB_UNSENT_NETWORK);
    } else if (job->control.symbols || job->data.symbols) {
        schedule(transmitter, job);
    } else {
        finish(transmitter, job, SENT);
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
                ask_for_prach(transmitter, job, now_ns);
            else if (lacks_list(job))
                list_sections(transmitter, job);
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

static struct timing timing_in(struct bb_window window, double ns_per_us, double symbol_ns)
{
    double aim_ns = bb_window_aim_us(window) * ns_per_us, least_ns = window.min_us * ns_per_us;
    return (struct timing){(int64_t)aim_ns, (int64_t)least_ns, fmin(symbol_ns, (aim_ns - least_ns) / 2)};
}

static void set_timing(struct bb_tx_queue *tx_queue, const struct bb_cell_config *config)
{
    const struct bb_wire *wire = &config->fronthaul.wire;
    double scale = config->fronthaul.time_scale;
    double symbol_ns = tx_queue->symbol_ns = (double)bb_cell_slot_ns(&config->cell) * scale / BB_SYMBOLS;
    tx_queue->data = (struct timing){bb_scaled_ns(config, config->downlink.deadline_us), 0, symbol_ns};
    if (config->cell.split == BB_SPLIT_8)
        return;
    tx_queue->control =
        timing_in(tx_queue->cell.direction == BB_UPLINK ? wire->t1a_cp_ul : wire->t1a_cp_dl, scale * BB_US, symbol_ns);
    tx_queue->data = timing_in(wire->t1a_up, scale * BB_US, symbol_ns);
}

/* A slot has its list from half a slot before its first burst until its last. A category A downlink needs none, since
 * it is always the whole carrier. */
static bool make_room_for_sections(struct bb_tx_queue *tx_queue, const struct bb_cell_config *config,
                                   struct bb_error *error)
{
    const struct bb_cell *cell = &tx_queue->cell;
    if (cell->split == BB_SPLIT_8 || (cell->direction == BB_DOWNLINK && !cell->array))
        return true;
    int64_t apart_ns = cell->direction == BB_DOWNLINK ? tx_queue->control.aim_ns - tx_queue->data.least_ns : 0;
    int lists = bb_clamp((int)((double)apart_ns / tx_queue->symbol_ns / BB_SYMBOLS) + 3, 3, BB_MAX_LIVE_DEPTH);
    for (; tx_queue->free_list_count < lists; tx_queue->free_list_count++)
        if (!(tx_queue->free_lists[tx_queue->free_list_count] = bb_section_list_create(cell, error)))
            return false;
    return (tx_queue->packer = bb_packer_create(config, cell->direction, tx_queue->sender, error)) != NULL;
}

struct bb_tx_queue *bb_tx_queue_create(struct bb_transmitter *transmitter, const struct bb_port_setup *setup,
                                       const struct bb_tx_part *part, struct bb_error *error)
{
    const struct bb_cell_config *config = setup->config;
    const struct bb_address *radio = bb_radio_address(&config->fronthaul, part->radio);
    struct bb_tx_queue *tx_queue = bb_memory_zeros(sizeof *tx_queue, error);
    if (!tx_queue)
        return NULL;
    tx_queue->transmitter = transmitter;
    tx_queue->stats = &setup->tx[part->direction];
    tx_queue->fence = setup->fence;
    tx_queue->first_antenna = part->first_antenna;
    tx_queue->antennas = part->antennas;
    tx_queue->cell = part->direction == BB_UPLINK ? config->cell : bb_downlink_cell(config);
    memcpy(tx_queue->name, config->name, sizeof config->name);
    set_timing(tx_queue, config);
    struct bb_sender_options options = {.to = (const struct sockaddr *)&radio->socket,
                                        .to_length = radio->length,
                                        .stream = (uint16_t)(bb_now_ns() / BB_US ^ getpid()),
                                        .ring = transmitter->ring,
                                        .await_route = true,
                                        .wire = &config->fronthaul.wire,
                                        .radio = part->radio,
                                        .first_antenna = part->first_antenna,
                                        .antennas = part->antennas,
                                        .xdp = part->xdp,
                                        .xdp_writer = part->thread,
                                        .tap = record,
                                        .tap_context = tx_queue};
    if ((tx_queue->sender = bb_sender_create(&tx_queue->cell, &options, error)) &&
        make_room_for_sections(tx_queue, config, error))
        return tx_queue;
    bb_tx_queue_destroy(tx_queue);
    return NULL;
}

void bb_tx_queue_destroy(struct bb_tx_queue *tx_queue)
{
    if (!tx_queue)
        return;
    for (struct job *job = tx_queue->jobs; job < tx_queue->jobs + BB_COUNT(tx_queue->jobs); job++)
        if (job->join) {
            free(job->list);
            bb_beam_store_release(job->slot.table);
        }
    while (tx_queue->free_list_count)
        free(tx_queue->free_lists[--tx_queue->free_list_count]);
    bb_packer_destroy(tx_queue->packer);
    bb_sender_destroy(tx_queue->sender);
    free(tx_queue);
}

/* Until its sections are listed, its C-plane is taken to begin with its first symbol. */
static void take_slot(struct job *job, const struct bb_radio_slot *slot)
{
    const struct bb_cell *cell = &job->tx_queue->cell;
    unsigned symbols = bb_cell_symbols(cell, slot->number);
    job->slot = *slot;
    job->has_begun = false;
    job->control = (struct plane){cell->split == BB_SPLIT_7_2 ? symbols & -symbols : 0, 0};
    job->data = (struct plane){slot->samples ? symbols : 0, 0};
    bb_beam_store_hold(slot->table);
    if (slot->prbs) {
        job->prbs = *slot->prbs;
        job->slot.prbs = &job->prbs;
    }
    if (slot->prach) {
        *job->prach = *slot->prach;
        job->control.symbols = 0;
        for (int i = 0; i < slot->prach->count; i++)
            job->control.symbols |= 1u << slot->prach->occasions[i].symbol_start;
    }
}

void bb_tx_queue_send(struct bb_tx_queue *tx_queue, const struct bb_radio_slot *slot, int place,
                      struct bb_tx_join *join)
{
    struct bb_transmitter *transmitter = tx_queue->transmitter;
    struct job *job = &tx_queue->jobs[place];
    job->tx_queue = tx_queue;
    job->join = join;
    job->prach = slot->prach ? &tx_queue->occasions[place - BB_MAX_LIVE_DEPTH] : NULL;
    take_slot(job, slot);
    job->next_posted = atomic_load(&transmitter->posted);
    while (!atomic_compare_exchange_weak(&transmitter->posted, &job->next_posted, job))
        continue;
    bb_bell_ring(&transmitter->bell, 1);
}
