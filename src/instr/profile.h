/* What a device tells the scheduler about itself. Plain data. */
#ifndef BB_INSTR_PROFILE_H
#define BB_INSTR_PROFILE_H

#include "instr/instr.h"

enum {
    BB_MAX_LANES = 16,
    BB_LANE_DEPTH = 128,    /* launches issued on a lane whose completion has not been taken yet */
    BB_BATCH_ITEMS = 64,    /* in one launch */
    BB_RESERVED_SMS = 8,    /* that a GPU keeps from its yielding lanes; the least that sm_90 can set apart */
    BB_LANE_JOINERS = 1024, /* items of a lane's launches, beyond the first of each */
};

/* On a GPU, our own kernel takes a cell from a library if it needs less than this share of the library's time. The
 * margin keeps chance from deciding. */
#define BB_OWN_KERNEL_SHARE 0.9f

struct bb_link {
    float latency_ns, ns_per_byte;
};

struct bb_profile {
    /* A GPU moves data over links, without units. It runs a kernel in waves of blocks, its host thread pays for each
     * launch, and the run times that it reports include waiting for units. None of that holds for a CPU. */
    bool is_gpu;
    /* It is on another host, behind the link. As a GPU does, it then needs its own copy of all that it works on. */
    bool is_remote;
    int units; /* SMs, or worker threads */
    /* In-order queues. Those for kernels come first: at least one of high priority, then those for slots that yield to
     * urgent ones, and then one of low priority. The inbound ones follow, and take only what comes from the host. */
    int lanes, yielding_lanes, inbound_lanes;
    int64_t least_share_ns; /* a further unit joins only for this much work */
    int64_t launch_ns;      /* what an instruction takes however small it is */
    float grain;            /* a stage is cut into instructions of no less work than this */
    float run_bytes;        /* and a slot's samples into runs of symbols of no fewer bytes */
    int most_runs;

    /* First guesses, until there are measurements. */
    float ns_per_work;               /* on one unit */
    float submit_ns, submit_item_ns; /* for a launch, and for each further item in it */
    struct bb_link links[BB_ROUTES];
};

/* Whether its data travels over links, which take none of its units. */
static inline bool bb_profile_has_links(const struct bb_profile *profile)
{
    return profile->is_gpu || profile->is_remote;
}

/* The units that the scoreboard hands out. A kernel on a GPU is booked from its issue until its end is noticed, and for
 * most of that time it is being launched or is waiting on its own latency; so each SM is booked three times.
 * So is a worker on another host, whose launches and completions are on their way for much of that time. */
static inline int bb_profile_room(const struct bb_profile *profile)
{
    return bb_profile_has_links(profile) ? 3 * profile->units : profile->units;
}

struct bb_profile bb_profile_of_cpu(int workers);
struct bb_profile bb_profile_of_gpu(int sms);

/* A device as another host sees it, but for its links. */
struct bb_profile bb_profile_when_remote(struct bb_profile profile);

static inline int bb_low_lane(const struct bb_profile *profile)
{
    return profile->lanes - profile->inbound_lanes - 1;
}

static inline bool bb_lane_yields(const struct bb_profile *profile, int lane)
{
    return lane < bb_low_lane(profile) && lane >= bb_low_lane(profile) - profile->yielding_lanes;
}

/* "lane", "yielding", "low" or "inbound". */
const char *bb_lane_kind(const struct bb_profile *profile, int lane);

/* In place of the run time of a launch that was not timed. */
enum { BB_UNTIMED = -1 };

#endif
