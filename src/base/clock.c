#include "base/clock.h"

#include <sched.h>

int64_t bb_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * BB_SECOND + now.tv_nsec;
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
#endif
    sched_yield();
}
