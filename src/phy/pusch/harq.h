/* Which slots combine with which soft bits, and where those are. They stay on the device that decoded them. A slot with
 * a retransmission gets its pages only once the transmission before it has been settled. The engine's thread only. */
#ifndef BB_PHY_PUSCH_HARQ_H
#define BB_PHY_PUSCH_HARQ_H

#include "base/counter.h"
#include "instr/shares.h"
#include "phy/pusch/processes.h"
#include "phy/sch/block.h"

/* What is counted of transport blocks that have a HARQ process. */
enum bb_harq_event {
    BB_HARQ_COMBINED,
    BB_HARQ_UNMATCHED, /* retransmissions of which nothing was kept, or something of another size */
    BB_HARQ_NO_ROOM,
    BB_HARQ_EXPIRED,
    BB_HARQ_LOST, /* with their slot or their device */
    BB_HARQ_MOVED,
    BB_HARQ_EVENTS,
};

extern const char *const bb_harq_event_names[BB_HARQ_EVENTS];

struct bb_harq {
    struct bb_processes processes;
    int64_t expiry_slots;
    struct bb_counter *events; /* by enum bb_harq_event */
};

/* How a slot has ended. */
struct bb_fate {
    void *const *host;
    const struct bb_shares *shares;
    const struct bb_block *blocks; /* NULL if it is not delivered: a migration, or a slot that will be run again */
    bool placed, given_up;
    unsigned failed_devices; /* of its own, a bit each */
};

/* Gives a plan's users their pages. False, with nothing changed, if it must wait. */
bool bb_harq_assign(struct bb_harq *harq, struct bb_plan *plan, int64_t number);

/* Takes its results; and later, when no device can touch the pages, lets go of them. */
void bb_harq_settle(struct bb_harq *harq, const struct bb_fate *fate);
void bb_harq_release(struct bb_harq *harq, const struct bb_plan *plan);

/* With 1 when a pass of SIC begins, and with -1 when it is off its devices. */
void bb_harq_note_writer(struct bb_harq *harq, const struct bb_plan *plan, int change);

/* A plan that has not been placed goes on as if its retransmissions were the first, if a device had the earlier ones.
 */
void bb_harq_start_afresh(struct bb_harq *harq, struct bb_plan *plan, int device);

/* Loses those of a device's transport blocks that are at rest. */
void bb_harq_lose_device(struct bb_harq *harq, int device);

/* Makes a plan that has nothing but some of those, with their pages. */
void bb_harq_plan_migration(struct bb_harq *harq, struct bb_plan *plan, int device);

static inline bool bb_plan_has_harq(const struct bb_plan *plan)
{
    for (int i = 0; i < plan->user_count; i++)
        if (plan->users[i].grant.harq_id != BB_NO_HARQ_ID)
            return true;
    return false;
}

/* The places that have any, a bit each. */
static inline unsigned bb_soft_holders(const struct bb_plan *plan)
{
    unsigned holders = 0;
    for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++)
        holders |= (unsigned)(user->soft.earlier_rows != 0) << user->soft.holder;
    return holders;
}

#endif
