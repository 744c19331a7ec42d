/* Lets threads sleep until there is work, without a lock. Ringing costs a system call only when somebody sleeps.
 *
 *     for (;;) {
 *         uint32_t rung = bb_bell_listen(&bell);
 *         if (!find_work())
 *             bb_bell_wait(&bell, rung);
 *     }
 */
#ifndef BB_BASE_BELL_H
#define BB_BASE_BELL_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

/* All zeros is ready for use. */
struct bb_bell {
    _Atomic uint32_t rung;
    _Atomic int sleepers, pollers;
};

static inline uint32_t bb_bell_listen(struct bb_bell *bell)
{
    return atomic_load(&bell->rung);
}

/* Returns at once if the bell has rung since bb_bell_listen, and at the latest after `limit` unless that is NULL. */
static inline void bb_bell_wait_for(struct bb_bell *bell, uint32_t rung, const struct timespec *limit)
{
    atomic_fetch_add(&bell->sleepers, 1);
    syscall(SYS_futex, &bell->rung, FUTEX_WAIT_PRIVATE, rung, limit, NULL, 0);
    atomic_fetch_sub(&bell->sleepers, 1);
}

static inline void bb_bell_wait(struct bb_bell *bell, uint32_t rung)
{
    bb_bell_wait_for(bell, rung, NULL);
}

/* Waits for up to `limit_ns` without sleeping. Returns whether the bell has rung. */
static inline bool bb_bell_poll(struct bb_bell *bell, uint32_t rung, int64_t limit_ns)
{
    atomic_fetch_add(&bell->pollers, 1);
    for (int64_t until_ns = bb_now_ns() + limit_ns; bb_bell_listen(bell) == rung && bb_now_ns() < until_ns;)
        bb_give_way();
    atomic_fetch_sub(&bell->pollers, 1);
    return bb_bell_listen(bell) != rung;
}

static inline bool bb_bell_is_awaited(struct bb_bell *bell)
{
    return atomic_load(&bell->sleepers) > 0 || atomic_load(&bell->pollers) > 0;
}

/* Wakes up to `threads` of the sleepers. */
static inline void bb_bell_ring(struct bb_bell *bell, int threads)
{
    atomic_fetch_add(&bell->rung, 1);
    if (threads > 0 && atomic_load(&bell->sleepers) > 0)
        syscall(SYS_futex, &bell->rung, FUTEX_WAKE_PRIVATE, threads, NULL, NULL, 0);
}

#endif
