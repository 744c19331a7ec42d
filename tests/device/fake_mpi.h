/* An MPI whose ranks are threads of the test, so that it can count their messages, stop a rank and spoil its hello. */
#ifndef BB_TESTS_FAKE_MPI_H
#define BB_TESTS_FAKE_MPI_H

#include "device/remote/remote.h"
#include "device/remote/worker.h"
#include "tests/support/test.h"

enum { FAKE_RANKS = 3, FAKE_TAGS = 2 };

struct fake_letter {
    struct fake_letter *next;
    size_t bytes;
    char content[];
};

static struct fake {
    int ranks;
    struct fake_route {
        struct fake_letter *first, *last;
        _Atomic uintptr_t sent, taken;
        _Atomic size_t bytes, largest;
    } routes[FAKE_RANKS][FAKE_RANKS][FAKE_TAGS]; /* from, to */
    struct fake_worker {
        pthread_t thread;
        struct bb_lendable devices[2];
        int count;
        bool fine;
        struct bb_error error;
    } workers[FAKE_RANKS];
    _Atomic bool stopped[FAKE_RANKS], broken[FAKE_RANKS], interrupted;
    _Atomic int stop_after; /* so many of rank 0's payload messages stop rank 1 */
    bool other_build;
    int (*copy_directly)(void *to, const void *from, size_t bytes); /* makes the workers CUDA-aware */
    _Atomic size_t gpu_bytes[2];                                    /* in and out */
    _Atomic int left, ended_with;
} fake;

static pthread_mutex_t fake_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int fake_rank;

static bool fake_join(struct bb_mpi_world *world, struct bb_error *error)
{
    (void)error;
    *world = (struct bb_mpi_world){fake_rank, fake.ranks, fake.copy_directly != NULL};
    return true;
}

static void fake_copy(void *to, const void *from, size_t bytes, bool out)
{
    if (fake_rank > 0 && fake.copy_directly)
        fake.gpu_bytes[out] += fake.copy_directly(to, from, bytes) ? bytes : 0;
    else
        memcpy(to, from, bytes);
}

static bool fake_send(struct bb_mpi_message *message, struct bb_error *error)
{
    struct fake_route *route = &fake.routes[fake_rank][message->rank][message->tag];
    struct fake_letter *letter = calloc(1, sizeof *letter + message->bytes);
    if (!letter)
        return bb_fail(error, "out of memory");
    letter->bytes = message->bytes;
    fake_copy(letter->content, message->memory, message->bytes, true);
    if (fake.other_build && message->tag == 0 && route->sent == 0)
        strcpy(((struct bb_hello_record *)letter->content)->build, "0.0.1+\033other");
    if (fake_rank == 0 && message->tag == 1 && fake.stop_after > 0 && --fake.stop_after == 0)
        fake.stopped[1] = true;
    pthread_mutex_lock(&fake_lock);
    *(route->first ? &route->last->next : &route->first) = letter;
    route->last = letter;
    pthread_mutex_unlock(&fake_lock);
    message->request = (void *)++route->sent; /* NOLINT(performance-no-int-to-ptr) */
    route->bytes += message->bytes;
    route->largest = (size_t)bb_max64((int64_t)route->largest, (int64_t)message->bytes);
    return true;
}

static bool fake_receive(struct bb_mpi_message *message, struct bb_error *error)
{
    (void)message;
    (void)error;
    return true;
}

/* As with a rendezvous, a payload's message is sent only once it has been received. */
static bool fake_is_sent(struct bb_mpi_message *message, struct bb_error *error)
{
    (void)error;
    return message->tag == 0 || fake.routes[fake_rank][message->rank][1].taken >= (uintptr_t)message->request;
}

static bool fake_is_received(struct bb_mpi_message *message, struct bb_error *error)
{
    while (fake.stopped[fake_rank])
        bb_sleep_until(bb_now_ns() + BB_MS);
    if (fake.broken[message->rank])
        return bb_fail(error, "MPI_Test: the link is down");
    struct fake_route *route = &fake.routes[message->rank][fake_rank][message->tag];
    pthread_mutex_lock(&fake_lock);
    struct fake_letter *letter = route->first;
    route->first = letter ? letter->next : NULL;
    pthread_mutex_unlock(&fake_lock);
    if (!letter)
        return false;
    bool fits = letter->bytes <= message->bytes;
    if (fits)
        fake_copy(message->memory, letter->content, message->bytes = letter->bytes, false);
    free(letter);
    route->taken++;
    return fits || bb_fail(error, "MPI_Test: message truncated");
}

static void fake_cancel(struct bb_mpi_message *message)
{
    (void)message;
}

static void fake_leave(void)
{
    fake.left++;
}

static void fake_end_job(int status)
{
    fake.ended_with = status;
}

static const struct bb_mpi_module fake_mpi = {
    .join = fake_join,
    .send = fake_send,
    .receive = fake_receive,
    .is_sent = fake_is_sent,
    .is_received = fake_is_received,
    .cancel = fake_cancel,
    .leave = fake_leave,
    .end_job = fake_end_job,
};

static void *fake_work(void *argument)
{
    struct fake_worker *worker = argument;
    fake_rank = (int)(worker - fake.workers);
    worker->fine = bb_worker_run(&fake_mpi, worker->devices, worker->count, &fake.interrupted, &worker->error);
    return NULL;
}

/* Starts the workers that have been given devices, and joins them. Returns as bb_remote_join does. */
static inline int fake_start(struct bb_error *error)
{
    for (fake.ranks = 1; fake.ranks < FAKE_RANKS && fake.workers[fake.ranks].count;)
        fake.ranks++;
    for (struct fake_worker *worker = fake.workers + 1; worker < fake.workers + fake.ranks; worker++)
        assert_int_equal(pthread_create(&worker->thread, NULL, fake_work, worker), 0);
    return bb_remote_join(&fake_mpi, error);
}

static inline void fake_finish(int status)
{
    bb_remote_leave(status);
    for (int rank = 1; rank < fake.ranks; rank++) {
        fake.stopped[rank] = false;
        pthread_join(fake.workers[rank].thread, NULL);
    }
    fake.ranks = 0;
    for (int i = 0; i < FAKE_RANKS * FAKE_RANKS * FAKE_TAGS; i++) {
        struct fake_route *route = &fake.routes[i / FAKE_TAGS / FAKE_RANKS][i / FAKE_TAGS % FAKE_RANKS][i % FAKE_TAGS];
        for (struct fake_letter *letter; (letter = route->first); free(letter))
            route->first = letter->next;
    }
}

#endif
