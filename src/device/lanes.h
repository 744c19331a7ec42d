/* For the threads at both ends of a device's lanes. */
#ifndef BB_DEVICE_LANES_H
#define BB_DEVICE_LANES_H

#include "device/device.h"

/* Room for the list of the lane's next launch. */
static inline struct bb_work_item *bb_lane_take_items(struct bb_lane *lane, int count)
{
    if (lane->next_item + count > BB_COUNT(lane->items))
        lane->next_item = 0;
    lane->next_item += count;
    return &lane->items[lane->next_item - count];
}

/* These two are for a thread that passes launches on, and has `taken` so many from each lane. A launch goes only after
 * all that it waits for. */

static inline bool bb_lane_can_pass_on(const struct bb_device *device, const uint64_t *taken, int index)
{
    const struct bb_lane *lane = &device->lanes[index];
    if (taken[index] == atomic_load(&lane->submitted))
        return false;
    const struct bb_launch *launch = &lane->launches[taken[index] % BB_LANE_DEPTH];
    for (int other = 0; other < device->profile.lanes; other++)
        if (launch->after[other] > taken[other])
            return false;
    return true;
}

/* The lane whose next launch is the most pressing of those that can go, or -1. */
static inline int bb_lane_to_pass_on(const struct bb_device *device, const uint64_t *taken)
{
    int best = -1;
    int64_t best_ns = BB_NEVER;
    for (int lane = 0; lane < device->profile.lanes; lane++) {
        if (!bb_lane_can_pass_on(device, taken, lane))
            continue;
        int64_t start_ns = device->lanes[lane].launches[taken[lane] % BB_LANE_DEPTH].latest_start_ns;
        if (best < 0 || start_ns < best_ns) {
            best = lane;
            best_ns = start_ns;
        }
    }
    return best;
}

#endif
