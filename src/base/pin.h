/* Gives threads a CPU each. */
#ifndef BB_BASE_PIN_H
#define BB_BASE_PIN_H

#include <pthread.h>
#include <sched.h>

/* Pins a thread to the one of `cpus` that follows `*cpu`, going round and round them, and leaves that in `*cpu`, which
 * starts at -1. There is at least one. Returns 0 or an error number. */
static inline int bb_pin_to_next(pthread_t thread, const cpu_set_t *cpus, int *cpu)
{
    do
        *cpu = (*cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(*cpu, cpus));
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(*cpu, &one);
    return pthread_setaffinity_np(thread, sizeof one, &one);
}

#endif
