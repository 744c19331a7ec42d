#include "fronthaul/transport/packet_socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fronthaul/transport/interface.h"
#include "fronthaul/transport/steering.h"

static bool filter(int fd)
{
    const int on = 1;
    return bb_steer_frames(fd, 0, 1, NULL) && setsockopt(fd, SOL_PACKET, PACKET_AUXDATA, &on, sizeof on) == 0 &&
           setsockopt(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof on) == 0 &&
           setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on) == 0;
}

int bb_ethernet_open(bool receives, struct bb_error *error)
{
    int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (!receives || filter(fd)))
        return fd;
    bb_error_set(
        error, BB_FAILED, "cannot open a packet socket: %s%s", strerror(errno),
        errno == EPERM
            ? "; transport: ethernet takes CAP_NET_RAW, as the packaged unit or 'setcap cap_net_raw+ep' gives it"
            : "");
    if (fd >= 0)
        close(fd);
    return -1;
}

static struct sockaddr_ll place_of(int fd)
{
    struct sockaddr_ll place = {0};
    socklen_t length = sizeof place;
    getsockname(fd, (struct sockaddr *)&place, &length);
    return place;
}

bool bb_ethernet_attach(int socket, const struct bb_wire *wire, bool receives, const struct bb_mac *own,
                        struct bb_error *error)
{
    struct sockaddr_ll place = {AF_PACKET, receives ? htons(ETH_P_ALL) : 0,
                                .sll_ifindex = bb_interface_index(socket, wire->interface, error)};
    if (!place.sll_ifindex)
        return false;
    if (place_of(socket).sll_ifindex != place.sll_ifindex && bind(socket, (struct sockaddr *)&place, sizeof place) != 0)
        return bb_fail(error, "cannot use interface %s: %s", wire->interface, strerror(errno));
    if (!own || !own->given)
        return true;
    struct packet_mreq member = {place.sll_ifindex, PACKET_MR_UNICAST, .mr_alen = BB_MAC_BYTES};
    memcpy(member.mr_address, own->bytes, BB_MAC_BYTES);
    return setsockopt(socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &member, sizeof member) == 0 ||
           bb_fail(error, "interface %s does not take frames for %s: %s", wire->interface,
                   bb_describe_mac(own->bytes).text, strerror(errno));
}

bool bb_ethernet_is_attached(int socket, const char *interface)
{
    struct ifreq found = {0};
    return bb_interface_ask(socket, interface, SIOCGIFINDEX, &found) &&
           place_of(socket).sll_ifindex == found.ifr_ifindex;
}

struct bb_mac bb_ethernet_address(int socket)
{
    struct sockaddr_ll place = place_of(socket);
    struct bb_mac mac = {.given = place.sll_halen == BB_MAC_BYTES};
    memcpy(mac.bytes, place.sll_addr, BB_MAC_BYTES);
    return mac;
}

const char *bb_ethernet_link_fault(int socket, const char *interface)
{
    struct ifreq found = {0};
    if (!bb_interface_ask(socket, interface, SIOCGIFFLAGS, &found))
        return "does not exist";
    return !(found.ifr_flags & IFF_UP) ? "is down" : !(found.ifr_flags & IFF_RUNNING) ? "has no carrier" : NULL;
}
