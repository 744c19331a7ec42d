/* Samples go from a card through a receive thread into memory, and from there to a GPU. Each step to another NUMA node
 * crosses the link between the processors, which is slower than memory and is shared. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/host.h"
#include "doctor/checks.h"

enum { UNKNOWN = -1, MOST_NODES = 64, NVIDIA = 0x10de, DISPLAY_CLASS = 3 };

/* A number in a file of a folder, which sysfs may give in hex. */
static long read_number(const char *folder, const char *name)
{
    char path[PATH_MAX + 32], text[32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return bb_host_text(path, "", text, sizeof text) ? strtol(text, NULL, 0) : UNKNOWN;
}

static glob_t find(const char *sys, const char *pattern)
{
    char path[PATH_MAX];
    glob_t found = {0};
    snprintf(path, sizeof path, "%s/%s", sys, pattern);
    glob(path, 0, NULL, &found);
    return found;
}

/* The nodes of a host, by their CPUs. A GPU's memory may be a node without any. */
struct layout {
    uint64_t nodes, gpu_nodes; /* a bit each */
    int8_t node_of[CPU_SETSIZE];
};

static void read_layout(const char *sys, struct layout *layout)
{
    glob_t cpus = find(sys, "devices/system/node/node[0-9]*/cpu[0-9]*"), devices = find(sys, "bus/pci/devices/*");
    *layout = (struct layout){0};
    memset(layout->node_of, UNKNOWN, sizeof layout->node_of);
    for (size_t i = 0; i < cpus.gl_pathc; i++) {
        char *end;
        long node = strtol(cpus.gl_pathv[i] + strlen(sys) + strlen("/devices/system/node/node"), &end, 10);
        long cpu = strtol(end + strlen("/cpu"), NULL, 10);
        if (node < MOST_NODES && cpu < CPU_SETSIZE) {
            layout->nodes |= BB_BIT(node);
            layout->node_of[cpu] = (int8_t)node;
        }
    }
    for (size_t i = 0; i < devices.gl_pathc; i++) {
        const char *device = devices.gl_pathv[i];
        if (read_number(device, "vendor") != NVIDIA || read_number(device, "class") >> 16 != DISPLAY_CLASS)
            continue;
        long node = read_number(device, "numa_node");
        layout->gpu_nodes |= node >= 0 && node < MOST_NODES ? BB_BIT(node) : 0;
    }
    globfree(&cpus);
    globfree(&devices);
}

/* The nodes on which some threads may run: those with a bit, which take a list's CPUs in turn; or with 0 one that may
 * use the whole list. */
static uint64_t nodes_of(const struct layout *layout, const cpu_set_t *cpus, uint32_t threads)
{
    uint64_t nodes = 0;
    int count = CPU_COUNT(cpus);
    for (int cpu = 0, place = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        bool used = !threads;
        BB_EACH_BIT (thread, threads)
            used |= thread % count == place;
        nodes |= used && layout->node_of[cpu] != UNKNOWN ? BB_BIT(layout->node_of[cpu]) : 0;
        place++;
    }
    return count ? nodes : layout->nodes;
}

static void check_side(struct bb_doctor *doctor, const struct layout *layout, const struct bb_link_load *link, int node,
                       enum bb_direction direction)
{
    const struct bb_realtime_config *realtime = &doctor->config->realtime;
    bool up = direction == BB_UPLINK;
    bool own = up ? doctor->config->packets.receive_threads > 0 : CPU_COUNT(&realtime->send_cpus) > 0;
    const cpu_set_t *cpus = !own ? &realtime->engine_cpus : up ? &realtime->receive_cpus : &realtime->send_cpus;
    uint64_t strays = nodes_of(layout, cpus, own ? link->threads[direction] : 0) & ~BB_BIT(node);
    char advice[160];
    snprintf(advice, sizeof advice, "set realtime.%s_cpus to some of /sys/devices/system/node/node%d/cpulist",
             up ? own ? "receive" : "engine" : "send", node);
    if (strays)
        bb_doctor_report(doctor, "numa", BB_WARNING, advice, "%s is on node %d, and what %s on it %s on node %d",
                         link->name, node, up ? "receives" : "sends", CPU_COUNT(cpus) ? "is pinned" : "may run",
                         __builtin_ctzll(strays));
    else
        bb_doctor_report(doctor, "numa", BB_FINE, NULL, "%s is on node %d, as is what %s on it", link->name, node,
                         up ? "receives" : "sends");
}

static void check_card(struct bb_doctor *doctor, const struct layout *layout, const struct bb_link_load *link,
                       const char *sys)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/class/net/%s/device", sys, link->name);
    int node = (int)read_number(folder, "numa_node");
    if (node < 0 || node >= MOST_NODES) {
        bb_doctor_report(doctor, "numa", BB_FINE, NULL, "%s belongs to no node", link->name);
        return;
    }
    if (layout->gpu_nodes)
        bb_doctor_report(doctor, "numa", layout->gpu_nodes >> node & 1 ? BB_FINE : BB_WARNING,
                         "move the card to a slot of the GPUs' processor; 'nvidia-smi topo -m' shows the paths",
                         "%s is on node %d, which has %s GPU", link->name, node,
                         layout->gpu_nodes >> node & 1 ? "a" : "no");
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        if (link->cells[direction])
            check_side(doctor, layout, link, node, direction);
}

void bb_doctor_check_numa(struct bb_doctor *doctor, const char *sys, const struct bb_link_load *links, int count)
{
    struct layout layout;
    read_layout(sys, &layout);
    if (count && __builtin_popcountll(layout.nodes) <= 1)
        bb_doctor_report(doctor, "numa", BB_FINE, NULL, "one node has all the CPUs");
    for (int i = 0; __builtin_popcountll(layout.nodes) > 1 && i < count; i++)
        check_card(doctor, &layout, &links[i], sys);
}
