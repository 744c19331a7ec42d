/* The cuda device, and what its module exports. A lane is a stream. One thread for each GPU moves launches from the
 * lanes to the streams, and polls events to learn of their completion. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "device/cuda/cuda_choice.h"
#include "device/cuda/cuda_peer.h"
#include "device/cuda/cuda_pin.h"
#include "device/cuda_module.h"
#include "device/lanes.h"

enum {
    OLDEST_GENERATION = 8, /* sm_80 */
    SPIN_NS = BB_MS,       /* of polling without news, before the thread naps between polls */
    NAP_NS = 50 * BB_US,
    LAUNCHES_PER_POLL = 8,
    STREAM_POLL_NS = BB_MS,
};

struct cuda_device {
    struct bb_device base;
    int index;
    bool needs_memlock;
    struct bb_cuda_gpu gpu;
    uint64_t enqueued[BB_CUDA_STREAMS];  /* launches that are on their stream, with their events recorded */
    uint64_t completed[BB_CUDA_STREAMS]; /* as in the lanes, for the chain, which is C++ */
    /* For each launch, the event that shows it to be complete; or NULL, and a later one's does. */
    cudaEvent_t marks[BB_CUDA_STREAMS][BB_LANE_DEPTH];
    uint64_t awaited[BB_CUDA_STREAMS][BB_CUDA_STREAMS]; /* the launches of each other lane that a lane has waited for */
    pthread_t thread;
};

static struct bb_launch *next_launch(struct cuda_device *device, int lane)
{
    return &device->base.lanes[lane].launches[device->enqueued[lane] % BB_LANE_DEPTH];
}

static bool wait_for_others(struct cuda_device *device, int lane, const struct bb_launch *launch,
                            struct bb_error *error)
{
    for (int other = 0; other < BB_CUDA_STREAMS; other++) {
        uint64_t count = launch->after[other];
        /* The event of a launch that has completed may belong to a later one by now. */
        if (count <= device->awaited[lane][other] || count <= atomic_load(&device->base.lanes[other].completed))
            continue;
        device->awaited[lane][other] = count;
        size_t at = (count - 1) % BB_LANE_DEPTH;
        cudaEvent_t *mark = &device->marks[other][at];
        /* If it has no event after all, one goes behind what has been enqueued since. */
        if ((!*mark && !BB_CUDA(error, cudaEventRecord, *mark = device->gpu.events[other][at].done,
                                device->gpu.lanes[other].stream)) ||
            !bb_cuda_chain_flush(device->gpu.chain, error) ||
            !BB_CUDA(error, cudaStreamWaitEvent, device->gpu.lanes[lane].stream, *mark, 0))
            return false;
    }
    return true;
}

/* A launch that is timed keeps its own cost, and a copy to another device its own failure. A graph would run on all
 * SMs, whatever its stream is confined to. */
static bool may_chain(const struct bb_cuda_gpu *gpu, int lane, const struct bb_launch *launch)
{
    return gpu->chain && !gpu->lanes[lane].confined && !launch->time_weight &&
           (launch->stage != BB_STAGE_COPY || launch->route == BB_ROUTE_IN);
}

static bool enqueue(struct cuda_device *device, int lane, struct bb_error *error)
{
    struct bb_cuda_gpu *gpu = &device->gpu;
    uint64_t n = device->enqueued[lane]++;
    struct bb_launch *launch = &device->base.lanes[lane].launches[n % BB_LANE_DEPTH];
    const struct bb_cuda_events *events = &gpu->events[lane][n % BB_LANE_DEPTH];
    cudaStream_t stream = gpu->lanes[lane].stream;
    bool timed = launch->time_weight > 0;
    cudaEvent_t *mark = &device->marks[lane][n % BB_LANE_DEPTH];
    cudaEvent_t *before = &device->marks[lane][(n + BB_LANE_DEPTH - 1) % BB_LANE_DEPTH];
    *mark = timed ? events->ended : launch->followed ? NULL : events->done;
    /* The scheduler must know when a timed launch begins, to tell what else was in its way. */
    if (timed && !*before)
        *before = events->started;
    if ((gpu->lanes[lane].chain = may_chain(gpu, lane, launch) ? gpu->chain : NULL))
        bb_cuda_chain_expect(gpu->chain, &device->completed[lane], n + 1);
    bool fine = wait_for_others(device, lane, launch, error) &&
                (!timed || BB_CUDA(error, cudaEventRecord, events->started, stream)) &&
                bb_cuda_cell_enqueue(gpu, lane, launch, error) &&
                (!*mark || (bb_cuda_chain_flush(gpu->chain, error) && BB_CUDA(error, cudaEventRecord, *mark, stream)));
    if (!fine)
        bb_error_prefix(error, "%s: ", bb_stage(launch->stage)->name);
    return fine;
}

/* The lane's next launch, and those after it that can share its graph. They take equal parts of the thread's time. */
static bool enqueue_run(struct cuda_device *device, int lane, struct bb_error *error)
{
    int64_t start_ns = bb_now_ns();
    uint64_t first = device->enqueued[lane];
    do {
        if (!enqueue(device, lane, error))
            return false;
    } while (bb_cuda_chain_holds(device->gpu.chain) && bb_lane_can_pass_on(&device->base, device->enqueued, lane) &&
             may_chain(&device->gpu, lane, next_launch(device, lane)));
    bool fine = bb_cuda_chain_flush(device->gpu.chain, error);
    int64_t each_ns = (bb_now_ns() - start_ns) / (int64_t)(device->enqueued[lane] - first);
    for (uint64_t n = first; n < device->enqueued[lane]; n++)
        device->base.lanes[lane].launches[n % BB_LANE_DEPTH].submit_ns = each_ns;
    return fine;
}

static bool take_time(const struct bb_cuda_events *events, struct bb_launch *launch, struct bb_error *error)
{
    launch->run_ns = launch->start_ns = launch->end_ns = BB_UNTIMED;
    if (!launch->time_weight)
        return true;
    int64_t now_ns = bb_now_ns();
    float ms = 0;
    if (!BB_CUDA(error, cudaEventElapsedTime, &ms, events->started, events->ended))
        return false;
    launch->run_ns = (int64_t)(ms * BB_MS);
    launch->start_ns = now_ns - launch->run_ns;
    launch->end_ns = now_ns;
    launch->submit_ns += bb_now_ns() - now_ns;
    return true;
}

/* Completes a lane's launches as far as the GPU is known to have come, and adds their number to `count`. */
static bool poll_lane(struct cuda_device *device, int index, int *count, struct bb_error *error)
{
    struct bb_lane *lane = &device->base.lanes[index];
    for (uint64_t completed = atomic_load(&lane->completed), n = completed; n < device->enqueued[index]; n++) {
        cudaEvent_t mark = device->marks[index][n % BB_LANE_DEPTH];
        if (!mark)
            continue;
        cudaError_t state = cudaEventQuery(mark);
        if (state == cudaErrorNotReady)
            break;
        if (!bb_cuda_check(state, "cudaEventQuery", error))
            return false;
        for (; completed <= n; completed++, ++*count)
            if (!take_time(&device->gpu.events[index][completed % BB_LANE_DEPTH],
                           &lane->launches[completed % BB_LANE_DEPTH], error))
                return false;
        device->completed[index] = completed;
        atomic_store(&lane->completed, completed);
    }
    return true;
}

static bool is_idle(const struct cuda_device *device)
{
    for (int lane = 0; lane < BB_CUDA_STREAMS; lane++)
        if (atomic_load(&device->base.lanes[lane].completed) < device->enqueued[lane])
            return false;
    return true;
}

/* Returns when the device is halted, or false when it has failed. */
static bool serve(struct cuda_device *device, struct bb_error *error)
{
    const struct timespec nap = bb_timespec(NAP_NS);
    for (int64_t news_ns = 0;;) {
        uint32_t rung = bb_bell_listen(&device->base.bell);
        if (atomic_load(&device->base.halting))
            return true;
        /* A long queue of launches must not keep the engine from hearing of completions. */
        int enqueued = 0;
        /* They go in the order of their waits: waiting for an event that is not recorded yet would not wait at all. */
        for (int lane;
             enqueued < LAUNCHES_PER_POLL && (lane = bb_lane_to_pass_on(&device->base, device->enqueued)) >= 0;
             enqueued++)
            if (!enqueue_run(device, lane, error))
                return false;
        int completed = 0;
        for (int lane = 0; lane < BB_CUDA_STREAMS; lane++)
            if (!poll_lane(device, lane, &completed, error))
                return false;
        if (completed > 0)
            bb_device_wake_engine(&device->base);
        int64_t now_ns = bb_now_ns();
        news_ns = completed > 0 || enqueued > 0 ? now_ns : news_ns;
        bool idle = is_idle(device) && enqueued < LAUNCHES_PER_POLL;
        if (atomic_load(&device->base.spins) && !atomic_load(&device->base.throttled)) {
            if (idle)
                bb_bell_poll(&device->base.bell, rung, BB_POLL_NS);
            else if (now_ns - news_ns > SPIN_NS)
                bb_give_way();
        } else if (idle)
            bb_bell_wait(&device->base.bell, rung);
        else if (now_ns - news_ns > SPIN_NS)
            bb_bell_wait_for(&device->base.bell, rung, &nap);
    }
}

/* Waits for the work on the streams, by polling, as a GPU that hangs must hold up no other thread's calls. An error
 * that comes back after it has been cleared is sticky: CUDA then wants the process restarted, and runs nothing more. */
static void wait_for_streams(struct cuda_device *device)
{
    for (int lane = 0, errors = 0; lane < BB_CUDA_STREAMS && !device->base.fatal;) {
        cudaGetLastError();
        cudaError_t state = cudaStreamQuery(device->gpu.lanes[lane].stream);
        errors = state == cudaSuccess || state == cudaErrorNotReady ? 0 : errors + 1;
        device->base.fatal = errors == 2;
        lane += state == cudaSuccess;
        if (state == cudaErrorNotReady)
            bb_sleep_until(bb_now_ns() + STREAM_POLL_NS);
    }
}

static void *run(void *argument)
{
    struct cuda_device *device = argument;
    pthread_setname_np(pthread_self(), "bb-cuda");
    prctl(PR_SET_TIMERSLACK, (unsigned long)BB_US); /* the usual slack would double each nap */
    if (!BB_CUDA(&device->base.fault, cudaSetDevice, device->index) || !serve(device, &device->base.fault)) {
        atomic_store(&device->base.failed, true);
        bb_device_wake_engine(&device->base);
    }
    wait_for_streams(device);
    atomic_store(&device->base.quiet, true);
    bb_device_wake_engine(&device->base);
    return NULL;
}

static bool add_cell(struct bb_device *base, int place, const struct bb_cell_setup *setup, struct bb_error *error)
{
    struct cuda_device *device = (struct cuda_device *)base;
    if (!BB_CUDA(error, cudaSetDevice, device->index) || !bb_cuda_cell_add(&device->gpu, place, setup, error))
        return false;
    if (!setup->tuned || bb_cuda_tune(&device->gpu, place, error))
        return true;
    bb_cuda_cell_remove(&device->gpu, place);
    return false;
}

static void remove_cell(struct bb_device *base, int place)
{
    struct cuda_device *device = (struct cuda_device *)base;
    if (!device->gpu.cells[place])
        return;
    cudaSetDevice(device->index);
    bb_cuda_cell_remove(&device->gpu, place);
}

static bool pin(struct bb_device *base, void *memory, size_t bytes, struct bb_error *error)
{
    const struct cuda_device *device = (struct cuda_device *)base;
    if (!bb_cuda_pin(base, device->index, memory, bytes, error))
        return false;
    /* On Grace Hopper, CUDA only populates the pages, and one that is swapped out would stall a copy. Results are right
     * without the lock, so a low limit is left for `doctor` to report. Unmapping the pages unlocks them. */
    if (device->needs_memlock)
        mlock2(memory, bytes, 0);
    return true;
}

static void unpin(struct bb_device *base, const void *memory)
{
    bb_cuda_unpin(base, memory);
}

static void *const *buffers(const struct bb_device *base, int cell, int set)
{
    return ((const struct cuda_device *)base)->gpu.cells[cell]->sets[set].buffers;
}

static const float *occupancy(const struct bb_device *base, int cell)
{
    return ((const struct cuda_device *)base)->gpu.cells[cell]->tiles_per_sm;
}

static struct bb_cuda_choice *choices(struct bb_device *base, int cell)
{
    return ((struct cuda_device *)base)->gpu.cells[cell]->choices;
}

static bool reach(struct bb_device *base, const struct bb_device *other)
{
    if (other->reach != base->reach)
        return false;
    const struct cuda_device *own = (struct cuda_device *)base, *peer = (const struct cuda_device *)other;
    /* Only this thread uses the set-up lanes' workspaces, so the test allocates and frees nothing. */
    _Static_assert((int)BB_CUDA_PEER_TEST_BYTES <= BB_CUDA_WORKSPACE_BYTES, "the test fits a workspace");
    return own->index == peer->index ||
           bb_cuda_peer_enable(own->index, own->gpu.lanes[BB_CUDA_SET_UP_LANE].blas_workspace, peer->index,
                               peer->gpu.lanes[BB_CUDA_SET_UP_LANE].blas_workspace);
}

static void destroy(struct bb_device *base)
{
    struct cuda_device *device = (struct cuda_device *)base;
    bb_device_stop(base);
    for (int place = 0; place < BB_CELL_PLACES; place++)
        remove_cell(base, place);
    cudaSetDevice(device->index);
    bb_cuda_gpu_free(&device->gpu);
    bb_cuda_unpin(base, NULL);
    free(device);
}

static bool read_properties(int index, struct cudaDeviceProp *gpu, struct bb_error *error)
{
    return BB_CUDA(error, cudaGetDeviceProperties, gpu, index) &&
           (gpu->major >= OLDEST_GENERATION ||
            bb_invalid(error, "%s is too old: it has compute capability %d.%d, and %d.0 is needed; use a cpu device",
                       gpu->name, gpu->major, gpu->minor, OLDEST_GENERATION));
}

static void describe(struct cuda_device *device, const struct cudaDeviceProp *gpu)
{
    char sharing[32] = "priorities only";
    if (device->gpu.partition.reserved_sms)
        snprintf(sharing, sizeof sharing, "%d reserved", device->gpu.partition.reserved_sms);
    snprintf(device->base.description, sizeof device->base.description, "%.80s, sm_%d%d, %d SMs (%s)", gpu->name,
             gpu->major, gpu->minor, gpu->multiProcessorCount, sharing);
    device->base.profile = bb_profile_of_gpu(gpu->multiProcessorCount);
    device->needs_memlock = gpu->pageableMemoryAccessUsesHostPageTables;
    device->gpu.maps_host = gpu->canUseHostPointerForRegisteredMem;
}

static bool start(struct cuda_device *device, struct bb_error *error)
{
    struct cudaDeviceProp gpu;
    if (!read_properties(device->index, &gpu, error) || !BB_CUDA(error, cudaSetDevice, device->index) ||
        !bb_cuda_gpu_init(&device->gpu, device->index, error))
        return false;
    describe(device, &gpu);
    int failure = pthread_create(&device->thread, NULL, run, device);
    device->base.threads = &device->thread;
    device->base.thread_count = failure == 0;
    return !failure || bb_fail(error, "cannot start a thread: %s", strerror(failure));
}

static struct bb_device *create(int index, int wake_fd, struct bb_error *error)
{
    struct cuda_device *device = bb_memory_allocate(sizeof *device, true, error);
    if (!device)
        return NULL;
    device->index = index;
    device->base.wake_fd = wake_fd;
    device->base.add_cell = add_cell;
    device->base.remove_cell = remove_cell;
    device->base.pin = pin;
    device->base.buffers = buffers;
    device->base.reach = reach;
    device->base.occupancy = occupancy;
    device->base.unpin = unpin;
    device->base.destroy = destroy;
    if (start(device, error))
        return &device->base;
    destroy(&device->base);
    return NULL;
}

static bool fits(int index, const struct bb_cell_setup *cells, int count, const struct bb_device *device,
                 struct bb_error *error)
{
    struct cudaDeviceProp gpu;
    return read_properties(index, &gpu, error) && BB_CUDA(error, cudaSetDevice, index) &&
           bb_cuda_cells_fit(device ? &((const struct cuda_device *)device)->gpu : NULL, cells, count, error);
}

static int count(struct bb_error *why_not)
{
    int gpus = 0;
    cudaError_t code = cudaGetDeviceCount(&gpus);
    if (code == cudaErrorInsufficientDriver || code == cudaErrorStubLibrary)
        bb_error_set(why_not, BB_INVALID, "no NVIDIA driver is installed, or it is too old for CUDA %d",
                     CUDART_VERSION / 1000);
    else if (code == cudaErrorNoDevice || (code == cudaSuccess && gpus == 0))
        bb_error_set(why_not, BB_INVALID, "the NVIDIA driver shows no GPU; see nvidia-smi and CUDA_VISIBLE_DEVICES");
    else if (bb_cuda_check(code, "cudaGetDeviceCount", why_not))
        return gpus;
    return 0;
}

/* An SM of sm_80 does 64 multiply-adds in a cycle, and a later one 128. Memory moves twice in a cycle. */
static bool find_peaks(int index, const struct cudaDeviceProp *gpu, struct bb_gpu_facts *facts, struct bb_error *error)
{
    int khz, memory_khz, lanes = gpu->major == 8 && gpu->minor == 0 ? 64 : 128;
    if (!BB_CUDA(error, cudaDeviceGetAttribute, &khz, cudaDevAttrClockRate, index) ||
        !BB_CUDA(error, cudaDeviceGetAttribute, &memory_khz, cudaDevAttrMemoryClockRate, index))
        return false;
    facts->operations_per_s = 2e3 * khz * lanes * gpu->multiProcessorCount;
    facts->bytes_per_s = 2e3 * memory_khz * gpu->memoryBusWidth / 8;
    return true;
}

static bool inspect(int index, struct bb_gpu_facts *facts, struct bb_error *error)
{
    struct cudaDeviceProp gpu;
    if (!read_properties(index, &gpu, error))
        return false;
    *facts = (struct bb_gpu_facts){.sms = gpu.multiProcessorCount, .bytes = gpu.totalGlobalMem};
    snprintf(facts->name, sizeof facts->name, "%.95s", gpu.name);
    facts->needs_memlock = gpu.pageableMemoryAccessUsesHostPageTables;
    struct bb_cuda_partition partition;
    if (BB_CUDA(&facts->why_unreserved, cudaSetDevice, index) &&
        bb_cuda_partition_make(&partition, index, &facts->why_unreserved)) {
        facts->reserved_sms = partition.reserved_sms;
        bb_cuda_partition_free(&partition);
    }
    return find_peaks(index, &gpu, facts, error);
}

const struct bb_cuda_module bb_cuda_module = {
    {BBPOOL_VERSION, BB_CUDA_MODULE_LAYOUT}, count, inspect, bb_cuda_peer_test, fits, create, choices};
