#include "base/fence.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* How far apart two daemons' ideas of the next slot can be. */
enum { NEAR_SLOTS = 64 };

static _Thread_local struct {
    bool made;
    timer_t timer;
    int dead_fd, spare_fd; /* the second keeps a socket while the first stands in its place */
    _Atomic int socket;
    _Atomic(const struct bb_fence *) fence; /* that the thread has entered, or NULL */
    _Atomic int64_t alarm_ns;               /* 0 once it has gone off */
    _Atomic bool cut;
} guard;

void bb_fence_open(struct bb_fence *fence, struct bb_fence_start start, int64_t until_ns)
{
    atomic_store(&fence->from_ns, start.from_ns);
    atomic_store(&fence->taken, start.last_slot);
    atomic_store(&fence->taken_until_ns,
                 start.last_slot == BB_NO_SLOT ? 0 : start.from_ns + NEAR_SLOTS * start.slot_ns);
    atomic_store(&fence->last, BB_NO_SLOT);
    atomic_store(&fence->skipped, BB_NO_SLOT);
    bb_fence_extend(fence, until_ns);
    atomic_store(&fence->admits, true);
}

void bb_fence_break(struct bb_fence *fence)
{
    atomic_store(&fence->admits, false);
    atomic_store(&fence->until_ns, 0);
}

bool bb_fence_close(struct bb_fence *fence)
{
    atomic_store(&fence->admits, false);
    if (atomic_load(&fence->begun) > 0)
        return false;
    bb_fence_break(fence);
    return true;
}

static bool is_up_to(int64_t number, int64_t last, int64_t cycle)
{
    return last != BB_NO_SLOT && (last % cycle - number % cycle + cycle) % cycle < NEAR_SLOTS;
}

bool bb_fence_begin_slot(struct bb_fence *fence, int64_t number, int64_t cycle, bool has_samples, int64_t now_ns)
{
    if (!fence)
        return true;
    atomic_store(has_samples ? &fence->offered_samples : &fence->offered_request, true);
    /* Counted before the look, so that bb_fence_close either sees the slot or is seen. */
    atomic_fetch_add(&fence->begun, 1);
    if (!atomic_load(&fence->admits) || now_ns < atomic_load(&fence->from_ns) ||
        now_ns >= atomic_load(&fence->until_ns) ||
        (now_ns < atomic_load(&fence->taken_until_ns) && is_up_to(number, atomic_load(&fence->taken), cycle))) {
        bb_fence_end_slot(fence);
        return false;
    }
    int64_t last = atomic_load(&fence->last), taken = atomic_load(&fence->taken);
    if (last == BB_NO_SLOT && taken != BB_NO_SLOT)
        atomic_store(&fence->skipped, (number % cycle - taken % cycle - 1 + cycle) % cycle);
    while (!is_up_to(number, last, cycle) && !atomic_compare_exchange_weak(&fence->last, &last, number % cycle))
        continue;
    return true;
}

void bb_fence_end_slot(struct bb_fence *fence)
{
    if (fence)
        atomic_fetch_sub(&fence->begun, 1);
}

static void set_alarm(int64_t time_ns)
{
    atomic_store(&guard.alarm_ns, time_ns);
    timer_settime(guard.timer, TIMER_ABSTIME, &(struct itimerspec){.it_value = bb_timespec(time_ns)}, NULL);
}

static void take_alarm(int signal)
{
    int cause = errno;
    const struct bb_fence *fence = atomic_load(&guard.fence);
    int64_t until_ns = fence ? atomic_load(&fence->until_ns) : 0;
    (void)signal;
    atomic_store(&guard.alarm_ns, 0);
    if (bb_fence_now_ns() < until_ns) {
        set_alarm(until_ns);
    } else if (fence && !atomic_exchange(&guard.cut, true)) {
        dup3(guard.socket, guard.spare_fd, O_CLOEXEC);
        dup3(guard.dead_fd, guard.socket, O_CLOEXEC);
    }
    errno = cause;
}

/* What it makes lasts as long as the process, as the sending threads do. */
static bool make_guard(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    event._sigev_un._tid = gettid();
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, SIGRTMIN);
    guard.dead_fd = eventfd(0, EFD_CLOEXEC);
    guard.spare_fd = eventfd(0, EFD_CLOEXEC);
    guard.made =
        guard.dead_fd >= 0 && guard.spare_fd >= 0 &&
        sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = take_alarm, .sa_flags = SA_RESTART}, NULL) == 0 &&
        pthread_sigmask(SIG_UNBLOCK, &own, NULL) == 0 && timer_create(CLOCK_BOOTTIME, &event, &guard.timer) == 0;
    if (!guard.made) {
        close(guard.dead_fd);
        close(guard.spare_fd);
    }
    return guard.made;
}

bool bb_fence_enter(const struct bb_fence *fence, int socket)
{
    if (!fence)
        return true;
    if (!guard.made && !make_guard())
        return false;
    atomic_store(&guard.socket, socket);
    atomic_store(&guard.fence, fence);
    int64_t until_ns = atomic_load(&fence->until_ns), alarm_ns = atomic_load(&guard.alarm_ns);
    if (bb_fence_now_ns() >= until_ns) {
        bb_fence_leave();
        return false;
    }
    /* An earlier alarm will do, so this takes a system call only once for each span that a right is given for. */
    if (!alarm_ns || alarm_ns > until_ns)
        set_alarm(until_ns);
    return true;
}

bool bb_fence_leave(void)
{
    if (!atomic_load(&guard.fence))
        return true;
    atomic_store(&guard.fence, NULL);
    if (!atomic_exchange(&guard.cut, false))
        return true;
    dup3(guard.spare_fd, guard.socket, O_CLOEXEC);
    dup3(guard.dead_fd, guard.spare_fd, O_CLOEXEC);
    return false;
}
