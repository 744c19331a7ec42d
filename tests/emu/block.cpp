/*
 * Runs a grid, a block at a time. A fiber calls thread after thread until one has to wait; only then is another fiber
 * needed. Blocks run their threads forwards and backwards by turns, and a warp runs as far ahead as it can, so that a
 * missing barrier shows.
 */
#include <cstring>
#include <vector>

#include "tests/emu/fiber.h"
#include "tests/emu/grid.h"
#include "tests/emu/state.h"

namespace emu
{

Running running;

namespace
{

struct Copy {
    void *shared;
    char data[16];
    size_t bytes, batch;
};

struct Thread {
    Fiber *fiber;
    uint3 index;
    std::vector<Copy> copies;
    size_t batches; /* of those, that it has committed */
    /* While it waits for its warp: */
    WarpOperation operation;
    unsigned mask, source;
    uint64_t value, result;
};

struct Warp {
    unsigned live, waiting; /* a bit a lane */
};

template <class T>
struct Stack {
    T items[MAX_BLOCK_THREADS];
    unsigned count;

    void push(T item)
    {
        items[count++] = item;
    }
    T pop()
    {
        return items[--count];
    }
};

struct Barrier {
    Stack<unsigned> waiting;
    const char *file;
    int line;
    unsigned votes, result;
};

void (*kernel_thread)(const void *);
const void *kernel_closure;
unsigned thread_count, started, returned;
bool backwards;
Thread *const threads = new Thread[MAX_BLOCK_THREADS](); /* a GPU may still be at work when the process ends */
Warp warps[MAX_BLOCK_THREADS / WARP_THREADS];
Barrier barrier;
Stack<unsigned> ready;
Stack<Fiber *> idle;
Fiber host, *current;

void become(unsigned rank)
{
    running.rank = rank;
    running.thread = threads[rank].index;
}

[[noreturn]] void report_divergence()
{
    uint3 block = running.block;
    if (barrier.waiting.count == 0)
        fatal("divergent warp in block (%u, %u, %u): lanes wait for lanes that wait elsewhere", block.x, block.y,
              block.z);
    fatal("%s:%d: divergent barrier in block (%u, %u, %u): of %u threads, %u reached it and %u returned", barrier.file,
          barrier.line, block.x, block.y, block.z, thread_count, barrier.waiting.count, returned);
}

void run_threads();

/* Hands over to a thread that can go on, or to a fiber for those not started, or at the block's end to the host. */
void yield()
{
    Fiber *from = current;
    if (ready.count > 0) {
        become(ready.pop());
        current = threads[running.rank].fiber;
    } else if (started < thread_count) {
        current = idle.count > 0 ? idle.pop() : create_fiber(run_threads);
    } else if (returned == thread_count) {
        current = &host;
    } else {
        report_divergence();
    }
    if (current != from)
        switch_fiber(from, current);
}

/* Lets the lanes that wait with `lane` go on, if they are all there. */
void release_lanes(unsigned warp_index, unsigned lane)
{
    Warp &warp = warps[warp_index];
    Thread *lanes = &threads[warp_index * WARP_THREADS];
    const Thread &model = lanes[lane];
    unsigned members = model.mask & warp.live, votes = 0;
    if (members & ~warp.waiting)
        return;
    for (unsigned left = members; left; left &= left - 1) {
        int i = __builtin_ctz(left);
        if (lanes[i].mask != model.mask || lanes[i].operation != model.operation)
            return;
        votes |= unsigned{lanes[i].value != 0} << i;
    }
    for (unsigned step = 0; step < WARP_THREADS; step++) {
        unsigned i = backwards ? step : WARP_THREADS - 1 - step;
        if (!(members >> i & 1))
            continue;
        if (model.operation == WarpOperation::SHUFFLE)
            lanes[i].result = members >> lanes[i].source & 1 ? lanes[lanes[i].source].value : UINT64_MAX;
        else
            lanes[i].result = votes;
        ready.push(warp_index * WARP_THREADS + i);
    }
    warp.waiting &= ~members;
}

void retire(unsigned rank)
{
    if (!threads[rank].copies.empty())
        fatal("thread %u returned without waiting for its copies into shared memory", rank);
    Warp &warp = warps[rank / WARP_THREADS];
    warp.live &= ~(1U << rank % WARP_THREADS);
    returned++;
    for (unsigned left = warp.waiting; left; left &= (left - 1) & warp.waiting)
        release_lanes(rank / WARP_THREADS, __builtin_ctz(left));
}

void run_threads()
{
    for (;;) {
        while (ready.count == 0 && started < thread_count) {
            unsigned rank = backwards ? thread_count - 1 - started : started;
            started++;
            threads[rank].fiber = current;
            become(rank);
            kernel_thread(kernel_closure);
            retire(rank);
        }
        idle.push(current);
        yield();
    }
}

void run_block()
{
    for (unsigned first = 0; first < thread_count; first += WARP_THREADS) {
        unsigned lanes = thread_count - first;
        warps[first / WARP_THREADS] = {lanes >= WARP_THREADS ? ~0U : (1U << lanes) - 1, 0};
    }
    started = returned = 0;
    current = &host;
    yield();
}

uint3 unravel(uint64_t rank, dim3 size)
{
    return {unsigned(rank % size.x), unsigned(rank / size.x % size.y), unsigned(rank / size.x / size.y)};
}

} // namespace

unsigned meet_block(bool predicate, const char *file, int line)
{
    if (barrier.waiting.count == 0) {
        barrier.file = file;
        barrier.line = line;
        barrier.votes = 0;
    } else if (line != barrier.line || (file != barrier.file && strcmp(file, barrier.file) != 0)) {
        fatal("%s:%d: divergent barrier: other threads wait at %s:%d", file, line, barrier.file, barrier.line);
    }
    barrier.votes += predicate;
    barrier.waiting.push(running.rank);
    if (barrier.waiting.count == thread_count) {
        barrier.result = barrier.votes;
        while (barrier.waiting.count > 0)
            ready.push(barrier.waiting.pop());
    }
    yield();
    return barrier.result;
}

uint64_t meet_warp(WarpOperation operation, unsigned mask, uint64_t value, unsigned source)
{
    unsigned warp = running.rank / WARP_THREADS, lane = running.rank % WARP_THREADS;
    if (!(mask >> lane & 1))
        fatal("lane %u is not in its own mask, %#x", lane, mask);
    Thread &thread = threads[running.rank];
    thread.operation = operation;
    thread.mask = mask;
    thread.source = source;
    thread.value = value;
    warps[warp].waiting |= 1U << lane;
    release_lanes(warp, lane);
    yield();
    return thread.result;
}

void begin_copy(void *shared, const void *data, size_t bytes)
{
    Thread &thread = threads[running.rank];
    thread.copies.push_back({shared, {}, bytes, thread.batches});
    memcpy(thread.copies.back().data, data, bytes);
    memset(shared, 0xff, bytes);
}

void commit_copies()
{
    threads[running.rank].batches++;
}

void await_copies(size_t batches)
{
    Thread &thread = threads[running.rank];
    auto copy = thread.copies.begin();
    for (; copy != thread.copies.end() && copy->batch + batches < thread.batches; ++copy)
        memcpy(copy->shared, copy->data, copy->bytes);
    thread.copies.erase(thread.copies.begin(), copy);
}

void run_grid(dim3 grid, dim3 block, size_t shared_bytes, void (*thread)(const void *), const void *closure)
{
    Guarded shared = shared_bytes ? map_guarded(shared_bytes, 16) : Guarded{};
    if (shared_bytes && !shared.data)
        fatal("no memory for a block's shared memory");
    running = {{}, {}, block, grid, 0, shared.data};
    kernel_thread = thread;
    kernel_closure = closure;
    thread_count = block.x * block.y * block.z;
    for (unsigned rank = 0; rank < thread_count; rank++)
        threads[rank].index = unravel(rank, block);

    uint64_t block_count = uint64_t{grid.x} * grid.y * grid.z;
    bool last_block_first = bb_random_below(&choices, 2);
    backwards = bb_random_below(&choices, 2);
    for (uint64_t i = 0; i < block_count; i++, backwards = !backwards) {
        running.block = unravel(last_block_first ? block_count - 1 - i : i, grid);
        if (shared.data)
            memset(shared.data, 0xff, shared_bytes);
        count_block();
        run_block();
    }
    count_grid_end();
    if (shared.data)
        unmap_guarded(shared);
}

} // namespace emu
