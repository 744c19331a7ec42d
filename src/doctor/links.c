#include "doctor/links.h"

#include <glob.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "config/packet_threads.h"
#include "config/traffic.h"

static bool same_host(const struct sockaddr *a, const struct sockaddr_storage *b)
{
    if (!a || a->sa_family != b->ss_family)
        return false;
    if (a->sa_family == AF_INET)
        return ((const struct sockaddr_in *)a)->sin_addr.s_addr == ((const struct sockaddr_in *)b)->sin_addr.s_addr;
    return memcmp(&((const struct sockaddr_in6 *)a)->sin6_addr, &((const struct sockaddr_in6 *)b)->sin6_addr,
                  sizeof(struct in6_addr)) == 0;
}

/* The interface that has this address, or NULL. */
static const struct ifaddrs *find_owner(const struct ifaddrs *all, const struct sockaddr_storage *address)
{
    while (all && !same_host(all->ifa_addr, address))
        all = all->ifa_next;
    return all;
}

/* The one that the routes choose for an address, or NULL. */
static const struct ifaddrs *find_route(const struct ifaddrs *all, const struct bb_address *to)
{
    struct sockaddr_storage from = {0};
    socklen_t length = sizeof from;
    int fd = to->length ? socket(to->socket.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return NULL;
    bool routed = connect(fd, (const struct sockaddr *)&to->socket, to->length) == 0 &&
                  getsockname(fd, (struct sockaddr *)&from, &length) == 0;
    close(fd);
    return routed ? find_owner(all, &from) : NULL;
}

/* NULL if it is not known, or the radio is on this host or simulated. */
static const char *interface_of(const struct ifaddrs *all, const struct bb_fronthaul_config *fronthaul, int index,
                                enum bb_direction direction)
{
    const struct bb_address *listen = bb_radio_listen(fronthaul, index), *radio = bb_radio_address(fronthaul, index);
    const char *name = bb_wire_interface(&fronthaul->wire, index);
    if (fronthaul->wire.transport == BB_TRANSPORT_ETHERNET)
        return if_nametoindex(name) ? name : NULL;
    if (fronthaul->wire.transport == BB_TRANSPORT_RFSIM || (radio->length && find_owner(all, &radio->socket)))
        return NULL;
    const struct ifaddrs *found = direction == BB_UPLINK && listen->length ? find_owner(all, &listen->socket) : NULL;
    found = found ? found : find_route(all, radio);
    return found && !(found->ifa_flags & IFF_LOOPBACK) ? found->ifa_name : NULL;
}

/* VLANs and the like share the link that they are on. A bond has several below it, and a speed of its own. */
static void find_link(const char *interface, char name[IFNAMSIZ])
{
    snprintf(name, IFNAMSIZ, "%.*s", (int)strcspn(interface, ":"), interface);
    for (bool lower = true; lower;) {
        char pattern[64];
        glob_t found = {0};
        snprintf(pattern, sizeof pattern, "/sys/class/net/%s/lower_*", name);
        if ((lower = glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1))
            snprintf(name, IFNAMSIZ, "%s", strrchr(found.gl_pathv[0], '/') + strlen("/lower_"));
        globfree(&found);
    }
}

static double speed_gbps(const char name[IFNAMSIZ])
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    struct ifreq request = {.ifr_data = (void *)&settings};
    memcpy(request.ifr_name, name, IFNAMSIZ);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return 0;
    uint32_t mbps = ioctl(fd, SIOCETHTOOL, &request) == 0 ? ethtool_cmd_speed(&settings) : 0;
    close(fd);
    return mbps == (uint32_t)SPEED_UNKNOWN ? 0 : mbps / 1e3;
}

/* Returns the new count of the links. */
static int add_cell(const struct ifaddrs *all, const struct bb_config *config, int index, enum bb_direction direction,
                    struct bb_link_load *links, int count)
{
    const struct bb_cell_config *cell = &config->cells[index];
    const struct bb_wire *wire = &cell->fronthaul.wire;
    const struct bb_link_load *used[BB_MAX_RADIOS] = {0};
    uint32_t threads =
        (direction == BB_UPLINK ? bb_receive_threads_of : bb_send_threads_of)(&config->packets, cell, index);
    double gbps = bb_wire_traffic_of(cell, direction).gbps / cell->fronthaul.time_scale;
    for (int i = 0, antennas = bb_cell_config_antennas(cell, direction); i < bb_wire_radios(wire); i++) {
        const char *interface = interface_of(all, &cell->fronthaul, i, direction);
        int first = wire->radios[i].first[direction],
            own = wire->radio_count ? wire->radios[i].antennas[direction] : antennas;
        if (!interface || !own || count == BB_DIRECTIONS * BB_MAX_CELLS)
            continue;
        struct bb_link_load *link = links, *fresh = &links[count];
        *fresh = (struct bb_link_load){0};
        find_link(interface, fresh->name);
        while (strcmp(link->name, fresh->name) != 0)
            link++;
        count += link == fresh;
        link->gbps[direction] += gbps * own / antennas;
        for (int antenna = first; antenna < first + own; antenna++)
            link->threads[direction] |= 1u << bb_thread_of_antenna(threads, antenna, antennas);
        int earlier = 0;
        for (used[i] = link; used[earlier] != link;)
            earlier++;
        link->cells[direction] += earlier == i;
    }
    return count;
}

int bb_link_loads(const struct bb_config *config, struct bb_link_load links[BB_DIRECTIONS * BB_MAX_CELLS])
{
    struct ifaddrs *all = NULL;
    int count = 0;
    getifaddrs(&all);
    for (int i = 0; i < config->cell_count; i++)
        for (enum bb_direction direction = 0; direction < (config->cells[i].downlink.max_layers ? BB_DIRECTIONS : 1);
             direction++)
            count = add_cell(all, config, i, direction, links, count);
    freeifaddrs(all);
    for (int i = 0; i < count; i++)
        links[i].speed_gbps = speed_gbps(links[i].name);
    return count;
}
