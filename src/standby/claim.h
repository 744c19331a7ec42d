/* One daemon's claim to one cell: when it takes the lock, keeps it and gives it up, and what that does to the fence.
 *
 * Two rules keep two daemons from sending together, whatever stops or is late. The fence is opened or extended only by
 * a write that has succeeded, and to less than the silence after that write began. And a lock that was not released is
 * taken only after it has been seen unrenewed for the whole silence, or its holder has ended. Each daemon times this
 * by its own clock. docs/standby.md has the steps of a handover.
 *
 * One thread takes the turns. Any thread may set the atomic members. */
#ifndef BB_STANDBY_CLAIM_H
#define BB_STANDBY_CLAIM_H

#include "base/fence.h"
#include "standby/lock.h"

enum bb_lock_role { BB_LOCK_STANDBY, BB_LOCK_JOINING, BB_LOCK_ACTIVE, BB_LOCK_YIELDING, BB_LOCK_ROLES };

/* Why a lock was taken. */
enum bb_takeover { BB_TAKEOVER_FREE, BB_TAKEOVER_HANDED, BB_TAKEOVER_ENDED, BB_TAKEOVER_SILENT, BB_TAKEOVERS };

extern const char *const bb_lock_role_names[BB_LOCK_ROLES], *const bb_takeover_names[BB_TAKEOVERS];

/* What a successor must have ready before it asks the holder to stop. */
enum bb_warmth { BB_WARM_AT_ONCE, BB_WARM_BY_REQUESTS, BB_WARM_BY_SAMPLES };

struct bb_standing {
    enum bb_lock_role role;
    char holder[BB_IDENTITY_SIZE]; /* as last seen; may be empty */
    uint64_t takeovers[BB_TAKEOVERS];
    enum bb_takeover last_takeover;
    unsigned terms;    /* in which it has held the lock */
    unsigned bindings; /* grows when the cell's port must be opened anew, as another daemon may have its uplink */
    char trouble[512]; /* with the lock, or empty */
};

struct bb_claim {
    /* Set once, by the owner. */
    const char *identity;
    int silence_ms;
    int64_t (*now_ns)(void);

    _Atomic int64_t slot_ns, lead_ns; /* the second is how long before its time a slot's work begins */
    _Atomic enum bb_warmth warmth;
    _Atomic unsigned bound; /* the `bindings` for which the port is open */
    _Atomic bool wanted;    /* it is to ask for the cell. Cleared when it has it */

    struct bb_fence fence;
    struct bb_standing standing;
    struct bb_lock_view seen;
    int64_t seen_ns;  /* since when that has not been renewed */
    int64_t since_ns; /* of the present step of a handover */
    int64_t renew_ns, stamp_us;
};

/* What the daemon is fit for. */
enum bb_fitness {
    BB_FIT,
    BB_FIT_TO_HOLD, /* it takes nothing further */
    BB_UNFIT,       /* it hangs, and lets the lock run out */
    BB_LEAVING,     /* it releases the lock */
};

static inline bool bb_holds_lock(enum bb_lock_role role)
{
    return role >= BB_LOCK_ACTIVE;
}

/* Reads the lock, and writes it at most once. Returns when the next turn is due. */
int64_t bb_claim_turn(struct bb_claim *claim, struct bb_lock *lock, enum bb_fitness fitness);

/* The longest that one step of a handover is waited for. Any thread. */
int64_t bb_claim_patience_ns(const struct bb_claim *claim);

#endif
