/* The items of the launch at the head of each lane are cut into parts, which any free worker claims. Whoever finishes
 * the last part completes the launch. So no worker ever waits for another: there is no barrier, only the next part to
 * claim. */
#include "device/cpu/cpu_device.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/denormals.h"
#include "base/memory.h"
#include "device/cpu/cpu_cell.h"

/* The states of a lane's head, other than having parts to claim. */
enum { CLOSED = 0, OPENING = -1, CLAIMED = -2 };

/* Only a worker that holds a part, or is opening the head, reads the launch: until then it may be overwritten. */
struct head {
    _Alignas(BB_CACHE_LINE) _Atomic int unclaimed; /* parts, or one of the states above */
    _Atomic int unfinished;
    _Atomic int64_t busy_ns, start_ns;
    _Atomic int64_t order; /* the head with the least goes first */
    int parts;             /* of all its items, in their order */
};

enum holder { NOBODY, OWN_THREAD, ENGINE_THREAD };

struct worker {
    _Atomic enum holder holder; /* who is using `cpu` */
    struct cpu_device *device;
    struct bb_cpu cpu;
};

struct cpu_device {
    struct bb_device base;
    struct head heads[BB_MAX_LANES];
    _Atomic int running; /* workers */
    struct bb_cpu_cell *cells[BB_CELL_PLACES];
    struct worker *workers;
};

int bb_cpu_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

static struct bb_launch *head_launch(struct bb_lane *lane)
{
    return &lane->launches[atomic_load(&lane->completed) % BB_LANE_DEPTH];
}

static bool may_start(struct cpu_device *device, struct bb_lane *lane)
{
    if (atomic_load(&lane->completed) == atomic_load(&lane->submitted))
        return false;
    const struct bb_launch *launch = head_launch(lane);
    for (int other = 0; other < device->base.profile.lanes; other++)
        if (launch->after[other] && atomic_load(&device->base.lanes[other].completed) < launch->after[other])
            return false;
    return true;
}

/* Makes the parts of a lane's next launch available, if there is one and it need not wait. */
static void open_head(struct cpu_device *device, int index)
{
    struct bb_lane *lane = &device->base.lanes[index];
    struct head *head = &device->heads[index];
    int closed = CLOSED;
    if (atomic_load(&lane->completed) == atomic_load(&lane->submitted) || atomic_load(&head->unclaimed) != CLOSED ||
        !atomic_compare_exchange_strong(&head->unclaimed, &closed, OPENING))
        return;
    if (!may_start(device, lane)) {
        /* Whoever changes that meanwhile also rings the bell, so this worker looks again before it sleeps. */
        atomic_store(&head->unclaimed, CLOSED);
        return;
    }
    const struct bb_launch *launch = head_launch(lane);
    int parts = 0, units = launch->units;
    for (int i = 0; i < launch->count; i++)
        parts += bb_cpu_count_parts(launch, &launch->items[i]);
    head->parts = parts;
    atomic_store(&head->unfinished, parts);
    atomic_store(&head->busy_ns, 0);
    /* The low-priority lane too. Were it served last, an early slot's launch there would wait for later slots. */
    atomic_store(&head->order, launch->latest_start_ns);
    atomic_store(&head->unclaimed, parts);
    bb_bell_ring(&device->base.bell, units - 1);
}

/* Claims a part of the most pressing head. False if there is none. */
static bool claim(struct cpu_device *device, int *lane, int *part)
{
    for (;;) {
        struct head *best = NULL;
        int open_heads = 0;
        for (int i = 0; i < device->base.profile.lanes; i++) {
            struct head *head = &device->heads[i];
            open_head(device, i);
            if (atomic_load(&head->unclaimed) <= 0)
                continue;
            open_heads++;
            if (!best || atomic_load(&head->order) < atomic_load(&best->order))
                best = head;
        }
        if (!best)
            return false;
        int left = atomic_load(&best->unclaimed);
        if (left > 0 && atomic_compare_exchange_strong(&best->unclaimed, &left, left > 1 ? left - 1 : CLAIMED)) {
            *lane = (int)(best - device->heads);
            *part = best->parts - left;
            if (open_heads > 1 && device->base.profile.units > 1)
                bb_bell_ring(&device->base.bell, open_heads - 1);
            return true;
        }
    }
}

static void complete(struct worker *worker, int index, int64_t now_ns)
{
    struct cpu_device *device = worker->device;
    struct bb_lane *lane = &device->base.lanes[index];
    struct bb_launch *launch = head_launch(lane);
    bool awaited = launch->watched || launch->stage == BB_STAGE_STORE || launch->stage == BB_STAGE_COPY;
    launch->run_ns = atomic_load(&device->heads[index].busy_ns) / bb_max(launch->units, 1);
    launch->start_ns = atomic_load_explicit(&device->heads[index].start_ns, memory_order_relaxed);
    launch->end_ns = now_ns;
    uint64_t completed = atomic_fetch_add(&lane->completed, 1) + 1;
    atomic_store(&device->heads[index].unclaimed, CLOSED);
    bb_bell_ring(&device->base.bell, 0);
    if (atomic_load_explicit(&worker->holder, memory_order_relaxed) == ENGINE_THREAD)
        return;
    /* While every worker is busy and the lane has more, the engine could do nothing with the news but take a core. */
    if (awaited || completed == atomic_load(&lane->submitted) || bb_bell_is_awaited(&device->base.bell))
        bb_device_wake_engine(&device->base);
}

static void run_part(struct worker *worker, int lane, int part)
{
    struct cpu_device *device = worker->device;
    struct head *head = &device->heads[lane];
    const struct bb_launch *launch = head_launch(&device->base.lanes[lane]);
    int64_t start_ns = bb_now_ns();
    if (part == 0)
        atomic_store_explicit(&head->start_ns, start_ns, memory_order_relaxed);
    const struct bb_work_item *item = launch->items;
    int parts = bb_cpu_count_parts(launch, item);
    for (; part >= parts; parts = bb_cpu_count_parts(launch, ++item))
        part -= parts;
    bb_cpu_cell_run(device->cells[item->cell], &worker->cpu, launch, item, part, parts);
    int64_t end_ns = bb_now_ns();
    atomic_fetch_add(&head->busy_ns, end_ns - start_ns);
    if (atomic_fetch_sub(&head->unfinished, 1) == 1)
        complete(worker, lane, end_ns);
}

/* Returns whether there were any parts. */
static bool run_parts(struct worker *worker, enum holder holder)
{
    enum holder nobody = NOBODY;
    if (!atomic_compare_exchange_strong(&worker->holder, &nobody, holder))
        return false;
    uint64_t usual = bb_flush_denormals();
    bool any = false;
    for (int lane, part; !atomic_load(&worker->device->base.halting) && claim(worker->device, &lane, &part); any = true)
        run_part(worker, lane, part);
    bb_set_float_mode(usual);
    atomic_store(&worker->holder, NOBODY);
    return any;
}

static bool work_here(struct bb_device *base)
{
    return run_parts(((struct cpu_device *)base)->workers, ENGINE_THREAD);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct cpu_device *device = worker->device;
    pthread_setname_np(pthread_self(), "bb-worker");
    for (;;) {
        uint32_t rung = bb_bell_listen(&device->base.bell);
        if (atomic_load(&device->base.halting))
            break;
        if (!run_parts(worker, OWN_THREAD) &&
            (!atomic_load(&device->base.polls) || !bb_bell_poll(&device->base.bell, rung, BB_POLL_NS)))
            bb_bell_wait(&device->base.bell, rung);
    }
    if (atomic_fetch_sub(&device->running, 1) == 1) {
        atomic_store(&device->base.quiet, true);
        bb_device_wake_engine(&device->base);
    }
    return NULL;
}

static void *const *buffers(const struct bb_device *base, int cell, int set)
{
    return ((const struct cpu_device *)base)->cells[cell]->sets[set].buffers;
}

static bool reach(struct bb_device *base, const struct bb_device *other)
{
    return other->reach == base->reach;
}

static void remove_cell(struct bb_device *base, int place)
{
    struct bb_cpu_cell **cell = &((struct cpu_device *)base)->cells[place];
    bb_cpu_cell_destroy(*cell);
    *cell = NULL;
}

static bool add_cell(struct bb_device *base, int place, const struct bb_cell_setup *setup, struct bb_error *error)
{
    return (((struct cpu_device *)base)->cells[place] = bb_cpu_cell_create(setup, error)) != NULL;
}

static void destroy(struct bb_device *base)
{
    struct cpu_device *device = (struct cpu_device *)base;
    bb_device_stop(base);
    for (int i = 0; device->workers && i < base->profile.units; i++)
        bb_cpu_free(&device->workers[i].cpu);
    for (int place = 0; place < BB_CELL_PLACES; place++)
        remove_cell(base, place);
    free(device->workers);
    free(base->threads);
    free(device);
}

static bool start(struct cpu_device *device, const struct bb_cpu_loops *loops, struct bb_error *error)
{
    struct bb_device *base = &device->base;
    int workers = base->profile.units;
    base->threads = calloc((size_t)workers, sizeof *base->threads);
    device->workers = calloc((size_t)workers, sizeof *device->workers);
    if (!base->threads || !device->workers)
        return bb_fail(error, "out of memory");
    atomic_store(&device->running, workers);
    for (struct worker *worker = device->workers; worker < device->workers + workers; worker++) {
        worker->device = device;
        if (!bb_cpu_init(&worker->cpu, loops))
            return bb_fail(error, "out of memory");
        int failure = pthread_create(&base->threads[base->thread_count], NULL, work, worker);
        if (failure)
            return bb_fail(error, "cannot start %d worker threads: %s", workers, strerror(failure));
        base->thread_count++;
    }
    return true;
}

struct bb_device *bb_cpu_device_create_as(struct bb_profile profile, bool portable, int wake_fd, struct bb_error *error)
{
    int workers = profile.units;
    struct cpu_device *device = bb_memory_allocate(sizeof *device, true, error);
    if (!device)
        return NULL;
    const struct bb_cpu_loops *loops = portable ? bb_cpu_plain_loops() : bb_cpu_best_loops();
    snprintf(device->base.description, sizeof device->base.description, "%d worker%s, %s kernels", workers,
             workers == 1 ? "" : "s", loops->name);
    device->base.profile = profile;
    device->base.wake_fd = wake_fd;
    device->base.add_cell = add_cell;
    device->base.remove_cell = remove_cell;
    device->base.buffers = buffers;
    device->base.reach = reach;
    device->base.work_here = workers == 1 ? work_here : NULL;
    device->base.destroy = destroy;
    if (start(device, loops, error))
        return &device->base;
    destroy(&device->base);
    return NULL;
}

struct bb_device *bb_cpu_device_create(int workers, bool portable, int wake_fd, struct bb_error *error)
{
    return bb_cpu_device_create_as(bb_profile_of_cpu(workers), portable, wake_fd, error);
}
