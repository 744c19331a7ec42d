/* A cell's right to send to its radio, which ends by itself unless it is extended. The thread that keeps the cell's
 * lock opens, extends and closes it, and the threads that send ask it.
 *
 * Looking at the clock before a send is not enough, since a thread may be stopped between the two and wake long after.
 * So each sending thread also has a timer for the end of the right. Linux runs its signal before the thread's next
 * instruction, and the handler takes the socket away for the rest of that send.
 *
 * Times are by CLOCK_BOOTTIME, which goes on while the host is suspended. */
#ifndef BB_BASE_FENCE_H
#define BB_BASE_FENCE_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"

enum { BB_NO_SLOT = -1 };

/* All zeros is closed. */
struct bb_fence {
    _Atomic int64_t until_ns;
    _Atomic bool admits;                   /* slots may begin */
    _Atomic int64_t from_ns;               /* but not before this */
    _Atomic int64_t taken, taken_until_ns; /* nor, for a while, those up to the last holder's last */
    _Atomic int begun;                     /* slots that are going out */
    _Atomic int64_t last;                  /* the latest that has begun, within its cycle; or BB_NO_SLOT */
    _Atomic int64_t skipped; /* numbers between `taken` and the first that began; BB_NO_SLOT until both are known */
    _Atomic bool offered_samples, offered_request; /* such a slot has been asked about */
};

/* How a fence opens. */
struct bb_fence_start {
    int64_t from_ns;
    int64_t last_slot; /* of the holder before, or BB_NO_SLOT */
    int64_t slot_ns;
};

static inline int64_t bb_fence_now_ns(void)
{
    return bb_read_clock_ns(CLOCK_BOOTTIME);
}

void bb_fence_open(struct bb_fence *fence, struct bb_fence_start start, int64_t until_ns);

static inline void bb_fence_extend(struct bb_fence *fence, int64_t until_ns)
{
    atomic_store(&fence->until_ns, until_ns);
}

/* Lets no further slot begin. Once those that had are over, it is closed and this is true. */
bool bb_fence_close(struct bb_fence *fence);

/* Stops those too. A send that is under way is cut off only when the right would have ended. */
void bb_fence_break(struct bb_fence *fence);

/* The rest is for a thread that sends, and a NULL fence allows everything. A slot that may begin must be ended. `cycle`
 * is after how many slots their numbers on the wire repeat. */
bool bb_fence_begin_slot(struct bb_fence *fence, int64_t number, int64_t cycle, bool has_samples, int64_t now_ns);
void bb_fence_end_slot(struct bb_fence *fence);

/* Whether the thread may send on the socket until bb_fence_leave. Sends fail with ENOTSOCK if the right ends first. */
bool bb_fence_enter(const struct bb_fence *fence, int socket);

/* False if they have. */
bool bb_fence_leave(void);

#endif
