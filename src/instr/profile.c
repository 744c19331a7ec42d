#include "instr/profile.h"

#include "base/clock.h"

struct bb_profile bb_profile_of_cpu(int workers)
{
    /* The cuts keep what one stage hands to the next in the cache. */
    return (struct bb_profile){
        .units = workers,
        .lanes = bb_min(workers + 4, BB_MAX_LANES),
        .yielding_lanes = 2,
        .least_share_ns = 40 * BB_US, /* a few times what waking a worker costs */
        .launch_ns = 1 * BB_US,
        .grain = 4e6f * (float)workers,
        .run_bytes = 3e5f * (float)workers,
        .most_runs = 7,
        .ns_per_work = 0.04f,
        .links = {{1000, 0.1f}, {1000, 0.1f}, {1000, 0.1f}},
    };
}

struct bb_profile bb_profile_of_gpu(int sms)
{
    /* No stage is cut: each piece would pay a launch, and the latency of a wave of blocks. */
    return (struct bb_profile){
        .is_gpu = true,
        .units = sms,
        .lanes = 14,
        .yielding_lanes = 4,
        .inbound_lanes = 2,
        .launch_ns = 2 * BB_US,
        .grain = INFINITY,
        .run_bytes = 7.5e5f,
        .most_runs = 4,
        .ns_per_work = 0.02f,
        .submit_ns = 7000,
        .submit_item_ns = 500,
        .links = {{6000, 0.04f}, {6000, 0.04f}, {6000, 0.04f}},
    };
}

struct bb_profile bb_profile_when_remote(struct bb_profile profile)
{
    profile.is_remote = true;
    profile.submit_ns += 5000;
    if (!profile.is_gpu) {
        profile.lanes = BB_MAX_LANES;
        profile.inbound_lanes = 2;
    }
    return profile;
}

const char *bb_lane_kind(const struct bb_profile *profile, int lane)
{
    int low = bb_low_lane(profile);
    return bb_lane_yields(profile, lane) ? "yielding" : lane < low ? "lane" : lane == low ? "low" : "inbound";
}
