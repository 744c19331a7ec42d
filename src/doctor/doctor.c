#include "doctor/doctor.h"

#include <net/if.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/timex.h>

#include "base/file.h"
#include "base/host.h"
#include "base/memory.h"
#include "device/cpu/cpu_device.h"
#include "doctor/links.h"
#include "engine/engine.h"
#include "fronthaul/assembly/timescale.h"
#include "fronthaul/packet_port.h"
#include "fronthaul/transport/packet_socket.h"
#include "kernels/common/cpu/cpu.h"
#include "live/open_files.h"
#include "mac/nfapi_sockets.h"

/* With a warning the daemon runs less well than it could; with a problem the configuration does not run. */
enum status { FINE, WARNING, PROBLEM };
static const char *const statuses[] = {"ok", "warning", "problem"};

struct doctor {
    struct bb_config *config; /* or NULL */
    json_t *checks;
    bool needs_memlock; /* a GPU does */
    int counts[PROBLEM + 1];
};

/* `advice` is kept unless all is fine. */
__attribute__((format(printf, 5, 6))) static void report(struct doctor *doctor, const char *name, enum status status,
                                                         const char *advice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(doctor->checks,
                          json_pack("{ss ss so* ss*}", "check", name, "result", statuses[status], "finding",
                                    json_vsprintf(format, arguments), "advice", status == FINE ? NULL : advice));
    va_end(arguments);
    doctor->counts[status]++;
}

static void check_processor(struct doctor *doctor)
{
    char governor[32];
    bool vector = bb_cpu_best_loops() != bb_cpu_plain_loops();
    report(doctor, "processor", vector && bb_cpu_cores() > 1 ? FINE : WARNING,
           vector ? "give the daemon at least two cores"
                  : "a cpu device is several times faster with AVX2 and FMA, or NEON and PMULL",
           "%d core%s, %s kernels", bb_cpu_cores(), bb_plural(bb_cpu_cores()), bb_cpu_best_loops()->name);
    if (bb_host_text("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "", governor, sizeof governor))
        report(doctor, "governor", strcmp(governor, "performance") == 0 ? FINE : WARNING,
               "run 'cpupower frequency-set -g performance', or the first slots after a pause run slowly", "%s",
               governor);
}

static void check_each_gpu(struct doctor *doctor, const struct bb_cuda_module *cuda, int gpus)
{
    int links = 0;
    for (int i = 0; i < gpus; i++) {
        struct bb_gpu_facts gpu;
        struct bb_error error;
        if (!cuda->inspect(i, &gpu, &error)) {
            report(doctor, "gpus", WARNING, "leave it out of pool.devices", "cuda:%d: %s", i, error.message);
            continue;
        }
        report(doctor, "gpus", FINE, NULL, "cuda:%d: %s, %d SMs, %.0f GB", i, gpu.name, gpu.sms,
               (double)gpu.bytes * 1e-9);
        if (gpu.reserved_sms)
            report(doctor, "partition", FINE, NULL, "cuda:%d: a green context reserves %d SMs for short deadlines", i,
                   gpu.reserved_sms);
        else
            report(doctor, "partition", WARNING,
                   "if cells have different deadlines, a short one may wait for a long kernel; reserving SMs takes "
                   "CUDA 12.5",
                   "cuda:%d: stream priorities only: %s", i, gpu.why_unreserved.message);
        doctor->needs_memlock |= gpu.needs_memlock;
        for (int peer = 0; peer < gpus; peer++)
            links += peer != i && cuda->reaches(i, peer);
    }
    if (gpus > 1)
        report(doctor, "peer_access", links == gpus * (gpus - 1) ? FINE : WARNING,
               "the others copy through the host; see 'nvidia-smi topo -m', and the IOMMU and ACS settings",
               "%d of the %d ways between GPUs are direct", links, gpus * (gpus - 1));
}

static void check_gpus(struct doctor *doctor)
{
    struct bb_error why_not;
    char version[256] = "present";
    bb_host_text("/proc/driver/nvidia/version", "NVRM version:", version, sizeof version);
    if (!bb_cuda_worth_trying(&why_not)) {
        report(doctor, "driver", WARNING, "install it to use GPUs; without it the daemon runs on the CPU", "%s",
               why_not.message);
        return;
    }
    const char *chosen = getenv("BBPOOL_CUDA_MODULE");
    if (!chosen || !*chosen)
        report(doctor, "driver", FINE, NULL, "%s", version);
    const struct bb_cuda_module *cuda = bb_cuda_module_load(&why_not);
    int gpus = cuda ? cuda->count(&why_not) : 0;
    if (gpus > 0)
        check_each_gpu(doctor, cuda, gpus);
    else
        report(doctor, "gpus", WARNING,
               cuda ? "install a driver for this CUDA, and see that /dev/nvidia* can be opened"
                    : "install bbpool-cuda, with NVIDIA's cuFFT and cuBLAS",
               "%s", why_not.message);
}

static void check_network(struct doctor *doctor)
{
    enum { USUAL_BYTES = 64 << 20 };
    struct bb_error error;
    struct bb_receiver *receiver = bb_receiver_create(-1, &error);
    const char *obstacle = receiver ? bb_receiver_fallback_reason(receiver) : error.message;
    report(doctor, "io_uring", obstacle ? WARNING : FINE,
           "use Linux 6.1 or later, set kernel.io_uring_disabled=0, and let a container allow it; recvmmsg is used "
           "meanwhile",
           "%s", obstacle ? obstacle : "available");
    bb_receiver_destroy(receiver);

    int wanted = doctor->config ? 0 : USUAL_BYTES;
    for (int i = 0; doctor->config && i < doctor->config->cell_count; i++)
        if (!bb_cell_is_lockstep(&doctor->config->cells[i]))
            wanted = bb_max(wanted, bb_socket_buffer_bytes(&doctor->config->cells[i]));
    int64_t most = bb_host_number("/proc/sys/net/core/rmem_max", "", 0);
    char advice[128];
    snprintf(advice, sizeof advice, "run 'sysctl -w net.core.rmem_max=%d', or packets may be lost", wanted);
    report(doctor, "socket_buffers", most >= wanted ? FINE : WARNING, advice, "at most %lld KB; %s %d KB",
           (long long)most >> 10, doctor->config ? "the largest cell asks for" : "a large cell asks for", wanted >> 10);
}

static void check_interface(struct doctor *doctor, const struct bb_fronthaul_config *fronthaul)
{
    const struct bb_wire *wire = &fronthaul->wire;
    struct ifreq link = {0};
    memcpy(link.ifr_name, wire->interface, strnlen(wire->interface, IFNAMSIZ - 1));
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool exists = ioctl(fd, SIOCGIFMTU, &link) == 0;
    const char *fault = bb_ethernet_link_fault(fd, wire->interface);
    char advice[128];
    snprintf(advice, sizeof advice, "run 'ip link set %s up mtu %d', and look at the cable", wire->interface,
             bb_max(wire->mtu, link.ifr_mtu));
    if (exists)
        report(doctor, "interface",
               link.ifr_mtu < wire->mtu ? PROBLEM
               : fault                  ? WARNING
                                        : FINE,
               advice, "%s %s, with an MTU of %d; fronthaul.mtu is %d", wire->interface, fault ? fault : "is up",
               link.ifr_mtu, wire->mtu);
    else
        report(doctor, "interface", fronthaul->await_address == BB_SWITCH_ON ? WARNING : PROBLEM,
               "'ip link' lists those there are", "%s does not exist", wire->interface);
    if (fd >= 0)
        close(fd);
}

static void check_link(struct doctor *doctor, const struct bb_link_load *link, enum bb_direction direction)
{
    static const double COMFORTABLE_SHARE = 0.9, ANY_LINKS_GBPS = 1;
    double gbps = link->gbps[direction];
    int cells = link->cells[direction];
    char load[128];
    snprintf(load, sizeof load, "the %s of %d cell%s takes up to %.2f Gb/s", bb_direction_name(direction), cells,
             bb_plural(cells), gbps);
    if (link->speed_gbps > 0)
        report(doctor, "link_rate",
               gbps > link->speed_gbps                       ? PROBLEM
               : gbps > COMFORTABLE_SHARE * link->speed_gbps ? WARNING
                                                             : FINE,
               "use a faster link or more links; or fewer antennas, or split 7.2 with fewer bits",
               "%s carries %g Gb/s; %s", link->name, link->speed_gbps, load);
    else
        report(doctor, "link_rate", gbps > ANY_LINKS_GBPS ? WARNING : FINE, "see that the link carries that much",
               "%s does not give its speed; %s", link->name, load);
}

static void check_links(struct doctor *doctor)
{
    struct bb_link_load links[BB_DIRECTIONS * BB_MAX_CELLS];
    for (int i = 0, count = bb_link_loads(doctor->config, links); i < count; i++)
        for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
            if (links[i].cells[direction])
                check_link(doctor, &links[i], direction);
}

static void check_sctp(struct doctor *doctor)
{
    for (int i = 0; i < doctor->config->cell_count; i++) {
        const struct bb_mac_config *mac = &doctor->config->cells[i].mac;
        if (!mac->nfapi.length || mac->nfapi_transport != BB_NFAPI_SCTP)
            continue;
        struct bb_error error;
        int fd = bb_p5_open(mac, &error);
        report(doctor, "sctp", fd < 0 ? PROBLEM : FINE, "the daemon would not start", "%s",
               fd < 0 ? error.message : "the kernel has it, for mac.nfapi");
        if (fd >= 0)
            close(fd);
        return;
    }
}

static void check_gps_time(struct doctor *doctor, struct bb_timescale_clues clues)
{
    struct timex state = {0};
    bool synchronised = adjtimex(&state) >= 0 && !(state.status & STA_UNSYNC);
    report(doctor, "gps_time", synchronised ? FINE : WARNING,
           "clock: system needs this host's clock on the radio's time; run ptp4l, and phc2sys -a -r",
           "the clock is %ssynchronised; TAI is %s %d s ahead of UTC", synchronised ? "" : "not ",
           bb_kernel_leap_seconds() ? "set" : "taken to be", bb_leap_seconds());
    struct bb_timescale_finding finding = bb_timescale_find(clues, bb_kernel_leap_seconds());
    report(doctor, "timescale", finding.doubtful ? WARNING : FINE, bb_timescale_advice, "%s", finding.text);
}

static void check_radios(struct doctor *doctor)
{
    bool ethernet = false, gps = false;
    struct bb_timescale_clues clues = {0};
    for (int i = 0; i < doctor->config->cell_count; i++) {
        const struct bb_fronthaul_config *fronthaul = &doctor->config->cells[i].fronthaul;
        if (fronthaul->wire.interface[0])
            check_interface(doctor, fronthaul);
        ethernet |= fronthaul->wire.transport == BB_TRANSPORT_ETHERNET;
        if (fronthaul->wire.clock != BB_CLOCK_SYSTEM)
            continue;
        gps = true;
        clues.given = fronthaul->wire.system_timescale;
        clues.by_card = clues.by_card ? clues.by_card : bb_timescale_by_card(fronthaul->wire.interface);
    }
    struct bb_error error;
    int fd = ethernet ? bb_ethernet_open(false, &error) : -1;
    if (ethernet)
        report(doctor, "packet_socket", fd < 0 ? WARNING : FINE,
               "transport: ethernet takes CAP_NET_RAW; bbpool.service has that", fd < 0 ? "not allowed" : "allowed");
    if (fd >= 0)
        close(fd);
    if (gps)
        check_gps_time(doctor, clues);
    for (int i = 0; i < doctor->config->warning_count; i++)
        report(doctor, "configuration", WARNING, "change that key", "%s", doctor->config->warnings[i].error.message);
}

/* They are this shell's. The unit sets its own. */
static void check_limit(struct doctor *doctor, const char *name, int resource, rlim_t wanted, const char *advice)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    char text[32] = "unlimited";
    if (limit.rlim_cur != RLIM_INFINITY)
        snprintf(text, sizeof text, "%llu", (unsigned long long)limit.rlim_cur);
    bool lifted = geteuid() == 0;
    report(doctor, name, limit.rlim_cur >= wanted || lifted ? FINE : WARNING, advice, "%s%s", text,
           lifted ? ", which root is not held to" : "");
}

static void check_limits(struct doctor *doctor)
{
    const struct bb_config *config = doctor->config;
    check_limit(doctor, "limit_rtprio", RLIMIT_RTPRIO, config ? (rlim_t)config->realtime.priority : 1,
                "realtime.priority takes 'ulimit -r 99'; bbpool.service has that");
    check_limit(doctor, "limit_memlock", RLIMIT_MEMLOCK,
                !config || doctor->needs_memlock || config->realtime.lock_memory == BB_SWITCH_ON ? RLIM_INFINITY : 0,
                "realtime.lock_memory and Grace Hopper take 'ulimit -l unlimited'; bbpool.service has that");
}

/* The daemon raises its soft limit to the hard one. */
static void check_open_files(struct doctor *doctor)
{
    int limit = bb_open_files_limit(), needed = doctor->config ? bb_open_files_needed(doctor->config) : 0;
    char advice[128];
    snprintf(advice, sizeof advice, "raise the hard limit: 'ulimit -n %d' as root; bbpool.service has enough",
             bb_open_files_wanted(doctor->config));
    if (limit < needed)
        report(doctor, "limit_files", PROBLEM, advice, "%d; the cells need %d open files", limit, needed);
    else
        report(doctor, "limit_files", limit < bb_open_files_wanted(doctor->config) ? WARNING : FINE, advice, "%d",
               limit);
}

static void check_clock(struct doctor *doctor)
{
    char source[32] = "unknown";
    bb_host_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", "", source, sizeof source);
    report(doctor, "clock_source", strstr("hpet acpi_pm jiffies", source) ? WARNING : FINE,
           "reading it is slow, and the engine does so for every launch; boot with clocksource=tsc", "%s", source);
    struct timex state = {0};
    bool synchronised = adjtimex(&state) >= 0 && !(state.status & STA_UNSYNC);
    report(doctor, "clock_sync", synchronised ? FINE : WARNING,
           "run chrony or ptp4l; a step of the clock misdates the packets that are waiting",
           synchronised ? "synchronised" : "not synchronised");
}

static void check_memory(struct doctor *doctor)
{
    char huge[64];
    if (bb_host_text("/sys/kernel/mm/transparent_hugepage/enabled", "", huge, sizeof huge))
        report(doctor, "huge_pages", strstr(huge, "[never]") ? WARNING : FINE,
               "write 'madvise' to /sys/kernel/mm/transparent_hugepage/enabled", "%s", huge);
    struct bb_error error;
    if (!doctor->config || bb_engine_would_fit(doctor->config, &error))
        report(doctor, "memory", FINE, NULL, "%zu MB available%s", bb_memory_available() / 1000000,
               doctor->config ? "; the cells fit the pool" : "");
    else
        report(doctor, "pool", PROBLEM,
               "change the configuration; but a daemon that is running holds memory of its own", "%s", error.message);
}

static void check_pinning(struct doctor *doctor)
{
    const struct bb_realtime_config *realtime = &doctor->config->realtime;
    cpu_set_t wanted;
    CPU_OR(&wanted, &realtime->engine_cpus, &realtime->device_cpus);
    if (!CPU_COUNT(&wanted))
        return;
    int beyond = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    for (int cpu = cpus; cpu < CPU_SETSIZE; cpu++)
        beyond += CPU_ISSET(cpu, &wanted) != 0;
    report(doctor, "pinning", beyond ? WARNING : FINE, "change realtime.engine_cpus and realtime.device_cpus",
           "%d of the %d CPUs named are among this host's %d", CPU_COUNT(&wanted) - beyond, CPU_COUNT(&wanted), cpus);
}

/* Only then does a cell have its MAC's sockets and downlink. A file without addresses is checked as it is. */
static void load_as_the_daemon_would(struct doctor *doctor, const char *path)
{
    if (!bb_config_has_addresses(doctor->config))
        return;
    struct bb_error error;
    struct bb_config *live = bb_config_load(path, BB_CONFIG_LIVE, &error);
    if (!live) {
        report(doctor, "configuration", PROBLEM, "the daemon would refuse it", "%s", error.message);
        return;
    }
    bb_config_free(doctor->config);
    doctor->config = live;
}

json_t *bb_doctor_check(const char *path, struct bb_error *error)
{
    struct doctor doctor = {.config = path ? bb_config_load(path, BB_CONFIG_OFFLINE, error) : NULL};
    if (path && !doctor.config)
        return NULL;
    doctor.checks = json_array();
    if (doctor.config && !bb_file_is_pipe(path))
        load_as_the_daemon_would(&doctor, path);
    check_processor(&doctor);
    check_gpus(&doctor);
    check_network(&doctor);
    check_limits(&doctor);
    check_open_files(&doctor);
    check_clock(&doctor);
    check_memory(&doctor);
    if (doctor.config) {
        check_pinning(&doctor);
        check_radios(&doctor);
        check_links(&doctor);
        check_sctp(&doctor);
    }
    bb_config_free(doctor.config);
    return json_pack("{si si so}", "problems", doctor.counts[PROBLEM], "warnings", doctor.counts[WARNING], "checks",
                     doctor.checks);
}
