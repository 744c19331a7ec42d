#include "fronthaul/receive_threads.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/bell.h"
#include "base/memory.h"
#include "base/thread.h"

/* Between two tries at an inlet that is full, or two looks at threads that are changing their sockets. */
static const int64_t NAP_NS = 50 * BB_US;

enum { MOST_INLETS = 2 * BB_MAX_CELLS };

struct thread {
    alignas(BB_CACHE_LINE) _Atomic int64_t drained_ns;
    _Atomic bool is_awaited; /* the engine's thread wants to hear of the next such time */
    _Atomic unsigned phase;  /* the last that it has acted on */
    _Atomic bool has_failed;
    struct bb_counter packets;

    alignas(BB_CACHE_LINE) struct bb_receive_threads *all;
    int index, nudge_fd;
    pthread_t id;
    struct bb_receiver *receiver;
    const struct bb_socket *sockets[BB_RECEIVER_MAX_SOCKETS]; /* that the receiver has */
    const struct bb_socket_user *last_owner;
    struct bb_inlet *unsettled[MOST_INLETS];
    int unsettled_count;
    struct bb_error error;
};

struct bb_receive_threads {
    struct bb_socket *const *sockets;
    struct bb_recorder *recorder;
    int wake_fd;
    _Atomic unsigned phase; /* odd during a pause */
    _Atomic bool ending;
    struct bb_bell bell; /* for the start and the end of a pause */
    int count;
    struct thread threads[];
};

static void mark_unsettled(struct thread *thread, struct bb_inlet *inlet)
{
    for (int i = thread->unsettled_count - 1; i >= 0; i--)
        if (thread->unsettled[i] == inlet)
            return;
    thread->unsettled[thread->unsettled_count++] = inlet;
}

static void settle(void *context)
{
    struct thread *thread = context;
    bool news = false;
    int left = 0;
    for (int i = 0; i < thread->unsettled_count; i++) {
        news |= bb_inlet_settle(thread->unsettled[i]);
        if (bb_inlet_kept_ns(thread->unsettled[i]) != BB_NEVER)
            thread->unsettled[left++] = thread->unsettled[i];
    }
    thread->unsettled_count = left;
    if (news)
        eventfd_write(thread->all->wake_fd, 1);
}

static bool is_called_away(const struct thread *thread)
{
    return atomic_load(&thread->all->phase) % 2 || atomic_load(&thread->all->ending);
}

/* While the engine's thread is so far behind that an inlet is full, packets wait in the socket. */
static void add(struct thread *thread, const struct bb_socket_user *user, struct bb_packet *packet)
{
    struct bb_recorder *recorder = thread->all->recorder;
    struct bb_inlet *inlet = bb_assembler_inlet(user->assembler, thread->index);
    bool recorded = bb_recorder_is_on(recorder) && bb_recorder_is_for(recorder, user->name);
    packet->radio = user->radio;
    mark_unsettled(thread, inlet);
    while (!bb_inlet_add(inlet, packet, recorded) && !is_called_away(thread)) {
        settle(thread);
        bb_sleep_until(bb_now_ns() + NAP_NS);
        mark_unsettled(thread, inlet);
    }
}

static void receive(void *context, int index, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    struct thread *thread = context;
    const struct bb_socket *socket = thread->sockets[index];
    struct bb_packet packet = {bytes, length, arrival_ns, socket->interface[0],
                               .host = bb_receiver_host(thread->receiver)};
    const struct bb_socket_user *owner = bb_socket_owner(socket, &packet, &thread->last_owner);
    for (const struct bb_socket_user *user = owner ? owner : socket->users; user; user = owner ? NULL : user->next)
        add(thread, user, &packet);
}

/* An inlet that has outlasted the change may still keep packets. */
static void take_sockets(struct thread *thread)
{
    thread->last_owner = NULL;
    thread->unsettled_count = 0;
    for (int index = 0; index < BB_RECEIVER_MAX_SOCKETS; index++) {
        const struct bb_socket *socket = thread->all->sockets[index];
        if (socket != thread->sockets[index])
            bb_socket_hand_to(socket, thread->receiver, index, thread->index);
        thread->sockets[index] = socket;
        for (const struct bb_socket_user *user = socket ? socket->users : NULL; user; user = user->next)
            mark_unsettled(thread, bb_assembler_inlet(user->assembler, thread->index));
    }
}

/* Returns the phase that follows the pause, if there is one. */
static unsigned sit_out_pause(struct thread *thread)
{
    struct bb_receive_threads *all = thread->all;
    for (;;) {
        uint32_t rung = bb_bell_listen(&all->bell);
        unsigned phase = atomic_load(&all->phase);
        if (phase % 2 == 0)
            return phase;
        if (atomic_exchange(&thread->phase, phase) != phase)
            bb_bell_ring(&all->bell, INT32_MAX);
        else
            bb_bell_wait(&all->bell, rung);
    }
}

static void tell_progress(struct thread *thread, const struct bb_poll_result *poll)
{
    int64_t drained_ns = poll->drained_ns;
    for (int i = 0; i < thread->unsettled_count; i++)
        drained_ns = bb_min64(drained_ns, bb_inlet_kept_ns(thread->unsettled[i]));
    bb_counter_add(&thread->packets, (uint64_t)poll->datagrams);
    if (atomic_exchange(&thread->drained_ns, drained_ns) < drained_ns && atomic_exchange(&thread->is_awaited, false))
        eventfd_write(thread->all->wake_fd, 1);
}

static void *run(void *argument)
{
    struct thread *thread = argument;
    pthread_setname_np(pthread_self(), "bb-receiver");
    prctl(PR_SET_TIMERSLACK, 1);
    struct bb_poll_result poll = {0};
    while (!atomic_load(&thread->all->ending)) {
        unsigned phase = sit_out_pause(thread);
        bool changed = phase != atomic_load(&thread->phase);
        if (changed)
            take_sockets(thread);
        /* Packets that wait for room in an inlet, and not for an answer, get no nudge. */
        int64_t until_ns = changed || !poll.drained ? 0 : thread->unsettled_count ? bb_now_ns() + BB_MS : BB_NEVER;
        if (!bb_receiver_poll(thread->receiver, until_ns, receive, thread, &poll, &thread->error)) {
            atomic_store(&thread->has_failed, true);
            eventfd_write(thread->all->wake_fd, 1);
            break;
        }
        settle(thread);
        tell_progress(thread, &poll);
        if (changed)
            atomic_store(&thread->phase, phase);
    }
    bb_bell_ring(&thread->all->bell, INT32_MAX);
    /* Only here are its sockets' ports free at once. */
    if (!atomic_load(&thread->has_failed))
        bb_receiver_destroy(thread->receiver);
    return NULL;
}

static bool start(struct bb_receive_threads *all, struct thread *thread, struct bb_error *error)
{
    thread->all = all;
    thread->index = all->count;
    if ((thread->nudge_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return bb_fail(error, "cannot start a receiving thread: eventfd: %s", strerror(errno));
    if ((thread->receiver = bb_receiver_create(thread->nudge_fd, error))) {
        bb_receiver_settle_with(thread->receiver, settle);
        if (bb_thread_start(&thread->id, "a receiving thread", run, thread, error))
            return true;
    }
    bb_receiver_destroy(thread->receiver);
    close(thread->nudge_fd);
    return false;
}

struct bb_receive_threads *bb_receive_threads_create(int count, struct bb_socket *const *sockets,
                                                     struct bb_recorder *recorder, int wake_fd, struct bb_error *error)
{
    struct bb_receive_threads *all =
        bb_memory_allocate(sizeof *all + (size_t)count * sizeof *all->threads, true, error);
    if (!all)
        return NULL;
    all->sockets = sockets;
    all->recorder = recorder;
    all->wake_fd = wake_fd;
    while (all->count < count && start(all, &all->threads[all->count], error))
        all->count++;
    if (all->count == count)
        return all;
    bb_receive_threads_destroy(all);
    return NULL;
}

void bb_receive_threads_destroy(struct bb_receive_threads *threads)
{
    if (!threads)
        return;
    bb_receive_threads_await(threads);
    atomic_store(&threads->ending, true);
    bb_receive_threads_nudge(threads, UINT32_MAX);
    for (struct thread *thread = threads->threads; thread < threads->threads + threads->count; thread++) {
        pthread_join(thread->id, NULL);
        if (atomic_load(&thread->has_failed))
            bb_receiver_destroy(thread->receiver);
        close(thread->nudge_fd);
    }
    free(threads);
}

void bb_receive_threads_nudge(const struct bb_receive_threads *threads, uint32_t which)
{
    for (int i = 0; i < threads->count; i++)
        if (which >> i & 1)
            eventfd_write(threads->threads[i].nudge_fd, 1);
}

static bool have_followed(const struct bb_receive_threads *threads)
{
    for (const struct thread *thread = threads->threads; thread < threads->threads + threads->count; thread++)
        if (atomic_load(&thread->phase) != atomic_load(&threads->phase) && !atomic_load(&thread->has_failed))
            return false;
    return true;
}

void bb_receive_threads_pause(struct bb_receive_threads *threads)
{
    atomic_fetch_add(&threads->phase, 1);
    bb_receive_threads_nudge(threads, UINT32_MAX);
    for (uint32_t rung; rung = bb_bell_listen(&threads->bell), !have_followed(threads);)
        bb_bell_wait(&threads->bell, rung);
}

void bb_receive_threads_resume(struct bb_receive_threads *threads)
{
    atomic_fetch_add(&threads->phase, 1);
    bb_bell_ring(&threads->bell, INT32_MAX);
}

void bb_receive_threads_await(struct bb_receive_threads *threads)
{
    while (!have_followed(threads))
        bb_sleep_until(bb_now_ns() + NAP_NS);
}

int64_t bb_receive_threads_drained_ns(const struct bb_receive_threads *threads)
{
    int64_t drained_ns = BB_NEVER;
    for (int i = 0; i < threads->count; i++)
        drained_ns = bb_min64(drained_ns, atomic_load(&threads->threads[i].drained_ns));
    return drained_ns;
}

bool bb_receive_threads_catch_up(struct bb_receive_threads *threads, int64_t wanted_ns)
{
    for (struct thread *thread = threads->threads; thread < threads->threads + threads->count; thread++)
        if (atomic_load(&thread->drained_ns) < wanted_ns && !atomic_exchange(&thread->is_awaited, true))
            eventfd_write(thread->nudge_fd, 1);
    return bb_receive_threads_drained_ns(threads) >= wanted_ns;
}

bool bb_receive_threads_are_well(const struct bb_receive_threads *threads, struct bb_error *error)
{
    for (const struct thread *thread = threads->threads; thread < threads->threads + threads->count; thread++)
        if (atomic_load(&thread->has_failed)) {
            *error = thread->error;
            return false;
        }
    return true;
}

pthread_t bb_receive_thread(const struct bb_receive_threads *threads, int index)
{
    return threads->threads[index].id;
}

uint64_t bb_receive_threads_truncated(const struct bb_receive_threads *threads, int socket_index)
{
    uint64_t count = 0;
    for (int i = 0; i < threads->count; i++)
        count += bb_receiver_truncated(threads->threads[i].receiver, socket_index);
    return count;
}

uint64_t bb_receive_thread_packets(const struct bb_receive_threads *threads, int index)
{
    return bb_counter_get(&threads->threads[index].packets);
}
