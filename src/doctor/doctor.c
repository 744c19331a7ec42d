#include "doctor/doctor.h"

#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/timex.h>

#include "base/file.h"
#include "base/host.h"
#include "base/memory.h"
#include "config/packet_threads.h"
#include "device/cpu/cpu_device.h"
#include "doctor/checks.h"
#include "engine/engine.h"
#include "fronthaul/assembly/timescale.h"
#include "fronthaul/sockets.h"
#include "fronthaul/transport/interface.h"
#include "fronthaul/transport/packet_socket.h"
#include "kernels/common/cpu/cpu.h"
#include "live/open_files.h"
#include "mac/nfapi_sockets.h"

static void check_processor(struct bb_doctor *doctor)
{
    char governor[32];
    bool vector = bb_cpu_best_loops() != bb_cpu_plain_loops();
    bb_doctor_report(doctor, "processor", vector && bb_cpu_cores() > 1 ? BB_FINE : BB_WARNING,
                     vector ? "give the daemon at least two cores"
                            : "a cpu device is several times faster with AVX2 and FMA, or NEON and PMULL",
                     "%d core%s, %s kernels", bb_cpu_cores(), bb_plural(bb_cpu_cores()), bb_cpu_best_loops()->name);
    if (bb_host_text("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "", governor, sizeof governor))
        bb_doctor_report(doctor, "governor", strcmp(governor, "performance") == 0 ? BB_FINE : BB_WARNING,
                         "run 'cpupower frequency-set -g performance', or the first slots after a pause run slowly",
                         "%s", governor);
}

static void check_each_gpu(struct bb_doctor *doctor, const struct bb_cuda_module *cuda, int gpus)
{
    int links = 0;
    for (int i = 0; i < gpus; i++) {
        struct bb_gpu_facts gpu;
        struct bb_error error;
        if (!cuda->inspect(i, &gpu, &error)) {
            bb_doctor_report(doctor, "gpus", BB_WARNING, "leave it out of pool.devices", "cuda:%d: %s", i,
                             error.message);
            continue;
        }
        bb_doctor_report(doctor, "gpus", BB_FINE, NULL, "cuda:%d: %s, %d SMs, %.0f GB", i, gpu.name, gpu.sms,
                         (double)gpu.bytes * 1e-9);
        if (gpu.reserved_sms)
            bb_doctor_report(doctor, "partition", BB_FINE, NULL,
                             "cuda:%d: a green context reserves %d SMs for short deadlines", i, gpu.reserved_sms);
        else
            bb_doctor_report(
                doctor, "partition", BB_WARNING,
                "if cells have different deadlines, a short one may wait for a long kernel; reserving SMs takes "
                "CUDA 12.5",
                "cuda:%d: stream priorities only: %s", i, gpu.why_unreserved.message);
        doctor->needs_memlock |= gpu.needs_memlock;
        for (int peer = 0; peer < gpus; peer++)
            links += peer != i && cuda->reaches(i, peer);
    }
    if (gpus > 1)
        bb_doctor_report(doctor, "peer_access", links == gpus * (gpus - 1) ? BB_FINE : BB_WARNING,
                         "the others copy through the host; see 'nvidia-smi topo -m', and the IOMMU and ACS settings",
                         "%d of the %d ways between GPUs are direct", links, gpus * (gpus - 1));
}

static void check_gpus(struct bb_doctor *doctor)
{
    struct bb_error why_not;
    char version[256] = "present";
    bb_host_text("/proc/driver/nvidia/version", "NVRM version:", version, sizeof version);
    if (!bb_cuda_worth_trying(&why_not)) {
        bb_doctor_report(doctor, "driver", BB_WARNING, "install it to use GPUs; without it the daemon runs on the CPU",
                         "%s", why_not.message);
        return;
    }
    const char *chosen = getenv("BBPOOL_CUDA_MODULE");
    if (!chosen || !*chosen)
        bb_doctor_report(doctor, "driver", BB_FINE, NULL, "%s", version);
    const struct bb_cuda_module *cuda = bb_cuda_module_load(&why_not);
    int gpus = cuda ? cuda->count(&why_not) : 0;
    if (gpus > 0)
        check_each_gpu(doctor, cuda, gpus);
    else
        bb_doctor_report(doctor, "gpus", BB_WARNING,
                         cuda ? "install a driver for this CUDA, and see that /dev/nvidia* can be opened"
                              : "install bbpool-cuda, with NVIDIA's cuFFT and cuBLAS",
                         "%s", why_not.message);
}

static void check_network(struct bb_doctor *doctor)
{
    enum { USUAL_BYTES = 64 << 20 };
    struct bb_error error;
    struct bb_receiver *receiver = bb_receiver_create(-1, &error);
    const char *obstacle = receiver ? bb_receiver_fallback_reason(receiver) : error.message;
    bb_doctor_report(
        doctor, "io_uring", obstacle ? BB_WARNING : BB_FINE,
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
    bb_doctor_report(doctor, "socket_buffers", most >= wanted ? BB_FINE : BB_WARNING, advice,
                     "at most %lld KB; %s %d KB", (long long)most >> 10,
                     doctor->config ? "the largest cell asks for" : "a large cell asks for", wanted >> 10);
}

static void check_interface(struct bb_doctor *doctor, const struct bb_fronthaul_config *fronthaul, const char *name)
{
    const struct bb_wire *wire = &fronthaul->wire;
    struct ifreq link = {0};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool exists = bb_interface_ask(fd, name, SIOCGIFMTU, &link);
    const char *fault = bb_ethernet_link_fault(fd, name);
    char advice[128];
    snprintf(advice, sizeof advice, "run 'ip link set %s up mtu %d', and look at the cable", name,
             bb_max(wire->mtu, link.ifr_mtu));
    if (exists)
        bb_doctor_report(doctor, "interface",
                         link.ifr_mtu < wire->mtu ? BB_PROBLEM
                         : fault                  ? BB_WARNING
                                                  : BB_FINE,
                         advice, "%s %s, with an MTU of %d; fronthaul.mtu is %d", name, fault ? fault : "is up",
                         link.ifr_mtu, wire->mtu);
    else
        bb_doctor_report(doctor, "interface", fronthaul->await_address == BB_SWITCH_ON ? BB_WARNING : BB_PROBLEM,
                         "'ip link' lists those there are", "%s does not exist", name);
    if (fd >= 0)
        close(fd);
}

static void check_link(struct bb_doctor *doctor, const struct bb_link_load *link, enum bb_direction direction)
{
    static const double COMFORTABLE_SHARE = 0.9, ANY_LINKS_GBPS = 1;
    double gbps = link->gbps[direction];
    int cells = link->cells[direction];
    char load[128];
    snprintf(load, sizeof load, "the %s of %d cell%s takes up to %.2f Gb/s", bb_direction_name(direction), cells,
             bb_plural(cells), gbps);
    if (link->speed_gbps > 0)
        bb_doctor_report(doctor, "link_rate",
                         gbps > link->speed_gbps                       ? BB_PROBLEM
                         : gbps > COMFORTABLE_SHARE * link->speed_gbps ? BB_WARNING
                                                                       : BB_FINE,
                         "use a faster link or more links; or fewer antennas, or split 7.2 with fewer bits",
                         "%s carries %g Gb/s; %s", link->name, link->speed_gbps, load);
    else
        bb_doctor_report(doctor, "link_rate", gbps > ANY_LINKS_GBPS ? BB_WARNING : BB_FINE,
                         "see that the link carries that much", "%s does not give its speed; %s", link->name, load);
}

static void check_links(struct bb_doctor *doctor)
{
    struct bb_link_load links[BB_DIRECTIONS * BB_MAX_CELLS];
    int count = bb_link_loads(doctor->config, links);
    for (int i = 0; i < count; i++)
        for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
            if (links[i].cells[direction])
                check_link(doctor, &links[i], direction);
    bb_doctor_check_numa(doctor, "/sys", links, count);
}

static void check_sctp(struct bb_doctor *doctor)
{
    for (int i = 0; i < doctor->config->cell_count; i++) {
        const struct bb_mac_config *mac = &doctor->config->cells[i].mac;
        if (!mac->nfapi.length || mac->nfapi_transport != BB_NFAPI_SCTP)
            continue;
        struct bb_error error;
        int fd = bb_p5_open(mac, &error);
        bb_doctor_report(doctor, "sctp", fd < 0 ? BB_PROBLEM : BB_FINE, "the daemon would not start", "%s",
                         fd < 0 ? error.message : "the kernel has it, for mac.nfapi");
        if (fd >= 0)
            close(fd);
        return;
    }
}

static void check_gps_time(struct bb_doctor *doctor, struct bb_timescale_clues clues)
{
    struct timex state = {0};
    bool synchronised = adjtimex(&state) >= 0 && !(state.status & STA_UNSYNC);
    bb_doctor_report(doctor, "gps_time", synchronised ? BB_FINE : BB_WARNING,
                     "clock: system needs this host's clock on the radio's time; run ptp4l, and phc2sys -a -r",
                     "the clock is %ssynchronised; TAI is %s %d s ahead of UTC", synchronised ? "" : "not ",
                     bb_kernel_leap_seconds() ? "set" : "taken to be", bb_leap_seconds());
    struct bb_timescale_finding finding = bb_timescale_find(clues, bb_kernel_leap_seconds());
    bb_doctor_report(doctor, "timescale", finding.doubtful ? BB_WARNING : BB_FINE, bb_timescale_advice, "%s",
                     finding.text);
}

static void check_radios(struct bb_doctor *doctor)
{
    bool ethernet = false, gps = false;
    struct bb_timescale_clues clues = {0};
    for (int i = 0; i < doctor->config->cell_count; i++) {
        const struct bb_fronthaul_config *fronthaul = &doctor->config->cells[i].fronthaul;
        for (int radio = 0; fronthaul->wire.interface[0] && radio < bb_wire_radios(&fronthaul->wire); radio++)
            if (bb_wire_is_first_on_interface(&fronthaul->wire, radio))
                check_interface(doctor, fronthaul, bb_wire_interface(&fronthaul->wire, radio));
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
        bb_doctor_report(doctor, "packet_socket", fd < 0 ? BB_WARNING : BB_FINE,
                         "transport: ethernet takes CAP_NET_RAW; bbpool.service has that",
                         fd < 0 ? "not allowed" : "allowed");
    if (fd >= 0)
        close(fd);
    if (gps)
        check_gps_time(doctor, clues);
    for (int i = 0; i < doctor->config->warning_count; i++)
        bb_doctor_report(doctor, "configuration", BB_WARNING, "change that key", "%s",
                         doctor->config->warnings[i].error.message);
}

/* They are this shell's. The unit sets its own. */
static void check_limit(struct bb_doctor *doctor, const char *name, int resource, rlim_t wanted, const char *advice)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    char text[32] = "unlimited";
    if (limit.rlim_cur != RLIM_INFINITY)
        snprintf(text, sizeof text, "%llu", (unsigned long long)limit.rlim_cur);
    bool lifted = geteuid() == 0;
    bb_doctor_report(doctor, name, limit.rlim_cur >= wanted || lifted ? BB_FINE : BB_WARNING, advice, "%s%s", text,
                     lifted ? ", which root is not held to" : "");
}

static void check_limits(struct bb_doctor *doctor)
{
    const struct bb_config *config = doctor->config;
    check_limit(doctor, "limit_rtprio", RLIMIT_RTPRIO, config ? (rlim_t)config->realtime.priority : 1,
                "realtime.priority takes 'ulimit -r 99'; bbpool.service has that");
    check_limit(doctor, "limit_memlock", RLIMIT_MEMLOCK,
                !config || doctor->needs_memlock || config->realtime.lock_memory == BB_SWITCH_ON ? RLIM_INFINITY : 0,
                "realtime.lock_memory and Grace Hopper take 'ulimit -l unlimited'; bbpool.service has that");
}

/* The daemon raises its soft limit to the hard one. */
static void check_open_files(struct bb_doctor *doctor)
{
    int limit = bb_open_files_limit(), needed = doctor->config ? bb_open_files_needed(doctor->config) : 0;
    char advice[128];
    snprintf(advice, sizeof advice, "raise the hard limit: 'ulimit -n %d' as root; bbpool.service has enough",
             bb_open_files_wanted(doctor->config));
    if (limit < needed)
        bb_doctor_report(doctor, "limit_files", BB_PROBLEM, advice, "%d; the cells need %d open files", limit, needed);
    else
        bb_doctor_report(doctor, "limit_files", limit < bb_open_files_wanted(doctor->config) ? BB_WARNING : BB_FINE,
                         advice, "%d", limit);
}

static void check_clock(struct bb_doctor *doctor)
{
    char source[32] = "unknown";
    bb_host_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", "", source, sizeof source);
    bb_doctor_report(doctor, "clock_source", strstr("hpet acpi_pm jiffies", source) ? BB_WARNING : BB_FINE,
                     "reading it is slow, and the engine does so for every launch; boot with clocksource=tsc", "%s",
                     source);
    struct timex state = {0};
    bool synchronised = adjtimex(&state) >= 0 && !(state.status & STA_UNSYNC);
    bb_doctor_report(doctor, "clock_sync", synchronised ? BB_FINE : BB_WARNING,
                     "run chrony or ptp4l; a step of the clock misdates the packets that are waiting",
                     synchronised ? "synchronised" : "not synchronised");
}

static void check_memory(struct bb_doctor *doctor)
{
    char huge[64];
    if (bb_host_text("/sys/kernel/mm/transparent_hugepage/enabled", "", huge, sizeof huge))
        bb_doctor_report(doctor, "huge_pages", strstr(huge, "[never]") ? BB_WARNING : BB_FINE,
                         "write 'madvise' to /sys/kernel/mm/transparent_hugepage/enabled", "%s", huge);
    struct bb_error error;
    if (!doctor->config || bb_engine_would_fit(doctor->config, &error))
        bb_doctor_report(doctor, "memory", BB_FINE, NULL, "%zu MB available%s", bb_memory_available() / 1000000,
                         doctor->config ? "; the cells fit the pool" : "");
    else
        bb_doctor_report(doctor, "pool", BB_PROBLEM,
                         "change the configuration; but a daemon that is running holds memory of its own", "%s",
                         error.message);
}

static void check_pinning(struct bb_doctor *doctor)
{
    const struct bb_realtime_config *realtime = &doctor->config->realtime;
    cpu_set_t wanted;
    CPU_OR(&wanted, &realtime->engine_cpus, &realtime->device_cpus);
    CPU_OR(&wanted, &wanted, &realtime->receive_cpus);
    CPU_OR(&wanted, &wanted, &realtime->send_cpus);
    if (!CPU_COUNT(&wanted))
        return;
    int beyond = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    for (int cpu = cpus; cpu < CPU_SETSIZE; cpu++)
        beyond += CPU_ISSET(cpu, &wanted) != 0;
    bb_doctor_report(doctor, "pinning", beyond ? BB_WARNING : BB_FINE, "change the lists of CPUs under realtime",
                     "%d of the %d CPUs named are among this host's %d", CPU_COUNT(&wanted) - beyond,
                     CPU_COUNT(&wanted), cpus);
}

/* Only then does a cell have its MAC's sockets and downlink. A file without addresses is checked as it is. */
static void load_as_the_daemon_would(struct bb_doctor *doctor, const char *path)
{
    if (!bb_config_has_addresses(doctor->config))
        return;
    struct bb_error error;
    struct bb_config *live = bb_config_load(path, BB_CONFIG_LIVE, &error);
    if (!live) {
        bb_doctor_report(doctor, "configuration", BB_PROBLEM, "the daemon would refuse it", "%s", error.message);
        return;
    }
    bb_config_free(doctor->config);
    doctor->config = live;
}

json_t *bb_doctor_check(const char *path, struct bb_error *error)
{
    struct bb_doctor doctor = {.config = path ? bb_config_load(path, BB_CONFIG_OFFLINE, error) : NULL};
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
        bb_doctor_check_packets(&doctor);
        check_sctp(&doctor);
    }
    bb_config_free(doctor.config);
    return json_pack("{si si so}", "problems", doctor.counts[BB_PROBLEM], "warnings", doctor.counts[BB_WARNING],
                     "checks", doctor.checks);
}
