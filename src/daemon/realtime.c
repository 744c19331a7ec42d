/* Pinning, real-time priority and locked memory. */
#include <errno.h>
#include <linux/capability.h>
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

/* A pod learns only when it starts which CPUs it has. If it may run on more than it asked for, it shares them. */
static struct bb_realtime_config choose_cpus(const struct bb_config *whole, json_t *outcome)
{
    struct bb_realtime_config config = whole->realtime;
    cpu_set_t allowed;
    if (!config.own_cpus || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return config;
    if (CPU_COUNT(&allowed) != config.own_cpus) {
        bb_outcome_warn(outcome,
                        "realtime.own_cpus: the daemon may run on %d CPUs, not on %d of its own, so no thread is "
                        "pinned; in a pod, the kubelet needs cpuManagerPolicy: static",
                        CPU_COUNT(&allowed), config.own_cpus);
        return config;
    }
    for (int cpu = 0, nth = 0; cpu < CPU_SETSIZE; nth += CPU_ISSET(cpu, &allowed) != 0, cpu++) {
        cpu_set_t *set = nth == 0                                                    ? &config.engine_cpus
                         : nth <= whole->pool.cores                                  ? &config.device_cpus
                         : nth <= whole->pool.cores + whole->packets.receive_threads ? &config.receive_cpus
                                                                                     : &config.send_cpus;
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, set);
    }
    return config;
}

void bb_realtime_apply(const struct bb_live *live, json_t *outcome)
{
    const struct bb_realtime_config chosen = choose_cpus(bb_live_config(live), outcome), *config = &chosen;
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

/* Busy devices must not make a lock lapse. But TLS takes too long to come before them, and a Lease has time. */
void bb_realtime_adopt_keeper(const struct bb_config *config, pthread_t thread)
{
    if (config->standby.lease[0])
        bb_realtime_adopt(&config->realtime, thread);
    else
        set_priority(thread, config->realtime.priority);
}

/* A file whose capabilities took effect by themselves could not be run in a container that lacks any of them. */
void bb_realtime_use_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        return;
    for (int i = 0; i < BB_COUNT(sets); i++)
        sets[i].effective = sets[i].permitted;
    syscall(SYS_capset, &header, sets);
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
