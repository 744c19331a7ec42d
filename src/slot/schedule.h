/* One direction of one slot as a MAC asks for it: grants and SRS, each checked as it is added. Plain data and pure
 * functions. */
#ifndef BB_SLOT_SCHEDULE_H
#define BB_SLOT_SCHEDULE_H

#include "nr/srs.h"
#include "slot/grant_check.h"

enum { BB_MAX_SCHEDULED = 64 }; /* grants, and also users that sound */

struct bb_schedule {
    int64_t number;
    int count;
    struct bb_grant grants[BB_MAX_SCHEDULED];
    uint32_t handles[BB_MAX_SCHEDULED]; /* the MAC's own names for them */
    struct bb_load load;
    int sounding_count; /* the first so many of the sounding's users send in this slot */
    uint32_t srs_handles[BB_MAX_SCHEDULED];
    struct bb_sounding sounding;
};

void bb_schedule_clear(struct bb_schedule *schedule, int64_t number);

/* What is refused changes nothing. */
bool bb_schedule_add_grant(struct bb_schedule *schedule, const struct bb_cell *cell, const struct bb_grant *grant,
                           uint32_t handle, struct bb_grant_fault *fault);

/* Of `period_slots` and `offset_slots`, neither is read. */
bool bb_schedule_add_srs(struct bb_schedule *schedule, const struct bb_cell *cell, const struct bb_srs *srs,
                         uint32_t handle, struct bb_grant_fault *fault);

#endif
