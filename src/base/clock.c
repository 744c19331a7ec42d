#include "base/clock.h"

#include <sched.h>

int64_t bb_read_clock_ns(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * BB_SECOND + time.tv_nsec;
}

int64_t bb_now_ns(void)
{
    return bb_read_clock_ns(CLOCK_MONOTONIC);
}

int64_t bb_wall_offset_ns(void)
{
    int64_t offset_ns = 0;
    /* Again if the thread lost its core in between. */
    for (int64_t attempt = 0, least_ns = BB_NEVER; attempt < 3 && least_ns > BB_US; attempt++) {
        int64_t before_ns = bb_now_ns(), wall_ns = bb_read_clock_ns(CLOCK_REALTIME), span_ns = bb_now_ns() - before_ns;
        if (span_ns < least_ns) {
            offset_ns = wall_ns - before_ns - span_ns / 2;
            least_ns = span_ns;
        }
    }
    return offset_ns;
}

void bb_sleep_until(int64_t time_ns)
{
    struct timespec until = bb_timespec(time_ns);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

void bb_give_way(void)
{
#ifdef __x86_64__
    for (int i = 0; i < 8; i++)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
    /* YIELD takes no time on a core with one thread. */
    for (int i = 0; i < 8; i++)
        __asm__ volatile("isb");
#endif
    sched_yield();
}
