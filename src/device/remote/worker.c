/* The calling thread talks to rank 0 and feeds the devices. A second one, `bb-changer`, does the calls, which may take
 * seconds. */
#include "device/remote/worker.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/thread.h"
#include "device/cpu/cpu_device.h"
#include "device/cuda_module.h"

enum {
    CALLS = 2 * BB_MAX_LOANS,
    /* In timeouts. It is more than one, so that a worker that was cut off for a while can lend its devices again. */
    PATIENCE = 3,
    GRACE_NS = 2 * BB_SECOND,
    SPIN_NS = BB_MS,
    /* Naps: while slots come; with a device open but no slot for a second; and with no device open. */
    BUSY_NAP_NS = 200 * BB_US,
    WAITING_NAP_NS = BB_MS,
    IDLE_NAP_NS = 20 * BB_MS,
};

enum call_state { WAITING, RUNNING, DONE, QUIT };

struct worker {
    const struct bb_lendable *devices;
    int count, cores;
    const _Atomic bool *interrupted;
    struct bb_mpi_world world;
    bool may_go_direct;
    struct bb_connection connection;
    int wake_fd;
    struct bb_error refusal;
    bool owes_offer, heard_bye, said_bye;
    struct bb_loan *loans[BB_MAX_LOANS];
    uint64_t open; /* those, a bit each */
    struct bb_remote_transfer probe_in, probe_out;
    struct bb_call_record calls[CALLS];
    uint64_t calls_taken, calls_done;

    /* While the oldest call is RUNNING, its loan and reply are the changer's. */
    pthread_t changer;
    struct bb_bell bell;
    _Atomic enum call_state state;
    struct bb_loan *loan;
    struct bb_reply_record reply;
};

static void do_call(struct worker *worker, const struct bb_call_record *call)
{
    struct bb_reply_record *reply = &worker->reply;
    *reply = (struct bb_reply_record){.verb = call->verb,
                                      .serial = call->serial,
                                      .loan = call->loan,
                                      .out_bytes = call->out_bytes,
                                      .may_go_direct = worker->may_go_direct && worker->devices[call->offered].is_gpu};
    if (call->verb == BB_CALL_OPEN)
        worker->loan = bb_loan_open(&worker->devices[call->offered], call, worker->wake_fd, reply);
    else if (call->verb == BB_CALL_ADD_CELL)
        bb_loan_add_cell(worker->loan, call, reply);
    else if (call->verb == BB_CALL_REMOVE_CELL)
        bb_loan_remove_cell(worker->loan, call->place);
    else if (call->verb == BB_CALL_CLOSE)
        bb_loan_close(worker->loan);
}

static void *change(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), "bb-changer");
    for (;;) {
        uint32_t rung = bb_bell_listen(&worker->bell);
        enum call_state state = atomic_load(&worker->state);
        if (state == QUIT)
            return NULL;
        if (state != RUNNING) {
            bb_bell_wait(&worker->bell, rung);
            continue;
        }
        do_call(worker, &worker->calls[worker->calls_done % CALLS]);
        atomic_compare_exchange_strong(&worker->state, &state, DONE);
        eventfd_write(worker->wake_fd, 1);
    }
}

static void begin_call(struct worker *worker, const struct bb_call_record *call)
{
    struct bb_loan *loan = worker->loans[call->loan];
    if ((call->verb == BB_CALL_PROBE && (worker->probe_in.active || worker->probe_out.active)) ||
        (call->verb == BB_CALL_CLOSE && loan && !bb_loan_halt(loan)))
        return;
    if (call->verb == BB_CALL_CLOSE) {
        worker->loans[call->loan] = NULL;
        worker->open &= ~BB_BIT(call->loan);
    }
    worker->loan = call->verb == BB_CALL_OPEN ? NULL : loan;
    atomic_store(&worker->state, RUNNING);
    bb_bell_ring(&worker->bell, 1);
}

static void keep_new_loan(struct worker *worker, const struct bb_call_record *call)
{
    if (call->verb != BB_CALL_OPEN || !worker->loan)
        return;
    worker->loans[call->loan] = worker->loan;
    worker->open |= BB_BIT(call->loan);
}

static void end_call(struct worker *worker, const struct bb_call_record *call)
{
    struct bb_reply_record *record = bb_connection_write(&worker->connection, BB_RECORD_REPLY, sizeof *record);
    if (!record)
        return;
    worker->reply.head = record->head;
    *record = worker->reply;
    keep_new_loan(worker, call);
    if (call->verb == BB_CALL_PROBE) {
        worker->probe_out = (struct bb_remote_transfer){.manifest = bb_manifest_of_chunks(call->out_bytes)};
        bb_connection_send(&worker->connection, &worker->probe_out);
    }
    worker->calls_done++;
    atomic_store(&worker->state, WAITING);
}

static void serve_calls(struct worker *worker)
{
    if (atomic_load(&worker->state) == DONE)
        end_call(worker, &worker->calls[worker->calls_done % CALLS]);
    if (atomic_load(&worker->state) == WAITING && worker->calls_done < worker->calls_taken)
        begin_call(worker, &worker->calls[worker->calls_done % CALLS]);
}

static bool take_call(struct worker *worker, const struct bb_call_record *call)
{
    if (worker->calls_taken == worker->calls_done + CALLS)
        return false;
    worker->calls[worker->calls_taken++ % CALLS] = *call;
    if (call->verb == BB_CALL_PROBE) {
        worker->probe_in = (struct bb_remote_transfer){.manifest = bb_manifest_of_chunks(call->in_bytes)};
        bb_connection_receive(&worker->connection, &worker->probe_in);
    }
    return true;
}

/* False if it must wait. */
static bool take_record(struct worker *worker, const struct bb_record *record)
{
    const struct bb_plan_record *plan = (const void *)record;
    const struct bb_launch_record *launch = (const void *)record;
    switch (record->type) {
    case BB_RECORD_HELLO:
        worker->owes_offer = bb_connection_check_hello(&worker->connection, (const void *)record, &worker->refusal);
        return true;
    case BB_RECORD_BYE:
        return worker->heard_bye = true;
    case BB_RECORD_CALL:
        return take_call(worker, (const void *)record);
    case BB_RECORD_PLAN:
        bb_loan_take_plan(worker->loans[plan->loan], plan);
        return true;
    case BB_RECORD_LAUNCH:
        return bb_loan_take_launch(worker->loans[launch->loan], &worker->connection, launch);
    default:
        return true;
    }
}

static void answer(struct worker *worker)
{
    struct bb_offer_record *offer =
        worker->owes_offer ? bb_connection_write(&worker->connection, BB_RECORD_OFFER, sizeof *offer) : NULL;
    if (offer) {
        offer->devices = worker->count;
        worker->owes_offer = false;
    }
    serve_calls(worker);
    BB_EACH_BIT (loan, worker->open)
        bb_loan_serve(worker->loans[loan], &worker->connection);
    if (worker->heard_bye && !worker->said_bye)
        worker->said_bye = bb_connection_write(&worker->connection, BB_RECORD_BYE, sizeof(struct bb_record));
}

static void rest(const struct worker *worker)
{
    int threads = 0;
    bool at_work = worker->open != 0;
    BB_EACH_BIT (loan, worker->open) {
        threads += bb_loan_threads(worker->loans[loan]);
        at_work &= bb_loan_is_at_work(worker->loans[loan]);
    }
    int64_t idle_ns = bb_now_ns() - worker->connection.traffic_ns;
    if (worker->open && threads < worker->cores && idle_ns < SPIN_NS) {
        bb_give_way();
        return;
    }
    int64_t longest_ns = !worker->open ? IDLE_NAP_NS : idle_ns < BB_SECOND ? BUSY_NAP_NS : WAITING_NAP_NS;
    struct timespec nap = bb_timespec(bb_connection_nap_ns(&worker->connection, at_work, longest_ns));
    eventfd_t rings;
    if (ppoll(&(struct pollfd){.fd = worker->wake_fd, .events = POLLIN}, 1, &nap, NULL) > 0)
        eventfd_read(worker->wake_fd, &rings);
}

static bool serve(struct worker *worker, int64_t patience_ns, struct bb_error *error)
{
    struct bb_connection *connection = &worker->connection;
    bb_remote_wake_promptly();
    for (int64_t last_ns = BB_NEVER; !worker->said_bye || !bb_connection_is_flushed(connection);) {
        for (const struct bb_record *record; (record = bb_connection_peek(connection)) && take_record(worker, record);)
            bb_connection_consume(connection);
        /* Payloads come in before the devices are fed, and what they have completed goes out after. */
        bb_connection_progress(connection);
        answer(worker);
        if (!bb_connection_is_flushed(connection))
            bb_connection_progress(connection);
        if (!bb_error_check(&connection->error, error))
            return bb_fail_at(error, "rank 0: ");
        if (connection->silent_ns >= patience_ns)
            return bb_fail(error, "rank 0 has been silent for %.1f s", (double)patience_ns / BB_SECOND);
        if (atomic_load(worker->interrupted))
            last_ns = bb_min64(last_ns, bb_now_ns() + GRACE_NS);
        if (bb_now_ns() > last_ns)
            return bb_fail(error, "interrupted while rank 0 is still running; it loses this worker's devices");
        rest(worker);
    }
    return true;
}

/* A CUDA-aware library works on the calling thread's GPU, which it wants chosen before it starts. */
static bool choose_lone_gpu(const struct worker *worker)
{
    int gpus = 0, index = 0;
    for (int i = 0; i < worker->count; i++) {
        gpus += worker->devices[i].is_gpu;
        index = worker->devices[i].is_gpu ? worker->devices[i].number : index;
    }
    struct bb_error ignored; /* opening the GPU reports it */
    const struct bb_cuda_module *cuda = gpus == 1 ? bb_cuda_module_load(&ignored) : NULL;
    return cuda && cuda->fits(index, NULL, 0, NULL, &ignored);
}

static bool join(struct worker *worker, const struct bb_mpi_module *mpi, struct bb_error *error)
{
    bool lone_gpu = choose_lone_gpu(worker);
    if (!mpi->join(&worker->world, error))
        return false;
    worker->may_go_direct = lone_gpu && worker->world.cuda_aware;
    if (worker->world.ranks == 1)
        mpi->leave();
    if (worker->world.rank == 0)
        return bb_invalid(error, "a worker cannot be rank 0, to which it lends its devices; start it as "
                                 "'mpirun -n 1 bbpoold ... : -n 1 bbpool worker'");
    return bb_connection_open(&worker->connection, mpi, 0, error);
}

/* False if the changer hangs in a call, and so keeps the worker's memory. */
static bool stop(struct worker *worker, int64_t patience_ns)
{
    enum call_state state = atomic_exchange(&worker->state, QUIT);
    bb_bell_ring(&worker->bell, 1);
    struct timespec limit = bb_timespec(bb_read_clock_ns(CLOCK_REALTIME) + patience_ns);
    if (pthread_timedjoin_np(worker->changer, NULL, &limit) != 0)
        return false;
    const struct bb_call_record *call = &worker->calls[worker->calls_done % CALLS];
    if (state != WAITING)
        keep_new_loan(worker, call);
    /* The changer may have quit before it began on this one. */
    if (state == RUNNING && call->verb == BB_CALL_CLOSE && worker->reply.serial != call->serial)
        bb_loan_close(worker->loan);
    BB_EACH_BIT (loan, worker->open)
        bb_loan_close(worker->loans[loan]);
    return true;
}

bool bb_worker_run(const struct bb_mpi_module *mpi, const struct bb_lendable *devices, int count,
                   const _Atomic bool *interrupted, struct bb_error *error)
{
    int64_t timeout_ns;
    struct worker *worker = bb_remote_timeout(&timeout_ns, error) ? bb_memory_zeros(sizeof *worker, error) : NULL;
    if (!worker)
        return false;
    worker->devices = devices;
    worker->count = count;
    worker->interrupted = interrupted;
    worker->cores = bb_cpu_cores();
    worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool started = (worker->wake_fd >= 0 || bb_fail(error, "cannot make an eventfd: %s", strerror(errno))) &&
                   join(worker, mpi, error) && bb_thread_start(&worker->changer, "a thread", change, worker, error);
    bool served = started && serve(worker, PATIENCE * timeout_ns, error);
    if (started)
        bb_connection_close(&worker->connection);
    if (served)
        mpi->leave();
    bool fine = served && bb_error_check(&worker->refusal, error);
    if (started && !stop(worker, timeout_ns))
        return fine;
    bb_connection_free(&worker->connection);
    if (worker->wake_fd >= 0)
        close(worker->wake_fd);
    free(worker);
    return fine;
}
