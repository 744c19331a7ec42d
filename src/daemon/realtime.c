/* Pinning, real-time priority and locked memory. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/host.h"
#include "base/pin.h"
#include "daemon/daemon.h"
#include "live/reload.h"

static int set_priority(pthread_t thread, int priority)
{
    return priority ? pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){priority}) : 0;
}

static void warn_of_pinning(json_t *outcome, const char *key, int failure)
{
    if (failure)
        bb_outcome_warn(outcome,
                        "realtime.%s: cannot pin a thread: %s; name CPUs that this host has, and that "
                        "AllowedCPUs or the container allows",
                        key, strerror(failure));
}

/* Linux keeps a share of each period from real-time threads, and stops one that never sleeps for that long. */
static bool is_throttled(void)
{
    int64_t runtime_us = bb_host_number("/proc/sys/kernel/sched_rt_runtime_us", "", -1);
    return runtime_us >= 0 && runtime_us < bb_host_number("/proc/sys/kernel/sched_rt_period_us", "", 0);
}

/* Each gets a CPU of its list in turn. Without one, the threads that send share the engine's. */
static void place_packet_threads(const struct bb_live *live, const struct bb_realtime_config *config, json_t *outcome)
{
    const struct bb_packets_config *packets = &bb_live_config(live)->packets;
    int not_pinned = 0;
    for (int i = 0, cpu = -1; i < packets->receive_threads; i++) {
        pthread_t thread = bb_fronthaul_receiving_thread(bb_live_fronthaul(live), i);
        set_priority(thread, config->priority);
        if (CPU_COUNT(&config->receive_cpus))
            not_pinned = bb_max(not_pinned, bb_pin_to_next(thread, &config->receive_cpus, &cpu));
    }
    warn_of_pinning(outcome, "receive_cpus", not_pinned);
    not_pinned = 0;
    for (int i = 0, cpu = -1; i < packets->send_threads; i++) {
        pthread_t thread = bb_fronthaul_sending_thread(bb_live_fronthaul(live), i);
        set_priority(thread, config->priority);
        if (CPU_COUNT(&config->send_cpus))
            not_pinned = bb_max(not_pinned, bb_pin_to_next(thread, &config->send_cpus, &cpu));
        else if (CPU_COUNT(&config->engine_cpus))
            pthread_setaffinity_np(thread, sizeof(cpu_set_t), &config->engine_cpus);
    }
    warn_of_pinning(outcome, "send_cpus", not_pinned);
}

void bb_realtime_apply(const struct bb_live *live, json_t *outcome)
{
    const struct bb_realtime_config *config = &bb_live_config(live)->realtime;
    const struct bb_engine *engine = bb_live_engine(live);
    if (CPU_COUNT(&config->engine_cpus))
        warn_of_pinning(outcome, "engine_cpus",
                        pthread_setaffinity_np(bb_live_thread(live), sizeof(cpu_set_t), &config->engine_cpus));
    int cpu = -1, not_pinned = 0, not_raised = set_priority(bb_live_thread(live), config->priority);
    place_packet_threads(live, config, outcome);
    BB_EACH_BIT (place, bb_engine_devices(engine)) {
        struct bb_device *device = bb_engine_pool(engine)->devices[place];
        if (bb_profile_has_links(&device->profile) && config->priority && !not_raised && is_throttled() &&
            !atomic_exchange(&device->throttled, true))
            bb_outcome_warn(outcome,
                            "realtime.priority: the thread of %s will sleep between slots, as Linux would throttle it; "
                            "run 'sysctl -w kernel.sched_rt_runtime_us=-1' and restart",
                            device->name);
        for (int i = 0; bb_engine_device_state(engine, place) != BB_DEVICE_FAILED && i < device->thread_count; i++) {
            /* The engine comes first, as packets do not wait. */
            set_priority(device->threads[i], config->priority - (config->priority > 1));
            if (CPU_COUNT(&config->device_cpus))
                not_pinned = bb_max(not_pinned, bb_pin_to_next(device->threads[i], &config->device_cpus, &cpu));
        }
    }
    warn_of_pinning(outcome, "device_cpus", not_pinned);
    if (not_raised)
        bb_outcome_warn(outcome,
                        "realtime.priority: cannot use SCHED_FIFO: %s; it takes LimitRTPRIO=%d in the unit, "
                        "or 'ulimit -r %d'",
                        strerror(not_raised), config->priority, config->priority);
}

void bb_realtime_adopt(const struct bb_realtime_config *config, pthread_t thread)
{
    set_priority(thread, bb_max(config->priority - 2, 0));
}

/* Under a limit, locking what is mapped later would make a reload fail for want of memory. */
static bool may_lock_all(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return true;
    /* CAP_IPC_LOCK lifts the limit. */
    size_t size = limit.rlim_cur + (1 << 20);
    void *probe = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    bool lifted = probe != MAP_FAILED && mlock2(probe, size, MLOCK_ONFAULT) == 0;
    if (probe != MAP_FAILED)
        munmap(probe, size);
    errno = EPERM;
    return lifted;
}

/* Pages are locked as they are touched, which the buffers are when they are made. The threads' stacks and CUDA's large
 * reservations so cost only what is used. */
void bb_realtime_lock_memory(const struct bb_realtime_config *config, json_t *outcome)
{
    if (config->lock_memory == BB_SWITCH_ON &&
        !(may_lock_all() && mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0))
        bb_outcome_warn(outcome,
                        "realtime.lock_memory: cannot lock memory: %s; it takes LimitMEMLOCK=infinity in the "
                        "unit, or 'ulimit -l unlimited'",
                        strerror(errno));
}
