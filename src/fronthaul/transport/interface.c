#include "fronthaul/transport/interface.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool bb_interface_ask(int socket, const char *name, unsigned long what, struct ifreq *request)
{
    memset(request->ifr_name, 0, IFNAMSIZ);
    memcpy(request->ifr_name, name, strnlen(name, IFNAMSIZ - 1));
    return ioctl(socket, what, request) == 0;
}

int bb_interface_index(int socket, const char *name, struct bb_error *error)
{
    struct ifreq request = {0};
    if (bb_interface_ask(socket, name, SIOCGIFINDEX, &request))
        return request.ifr_ifindex;
    return bb_fail(error,
                   "there is no interface %s; 'ip link' lists them, and fronthaul.await_address waits for one that "
                   "comes later",
                   name);
}

bool bb_interface_find(const char *name, struct bb_interface *found, struct bb_error *error)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return bb_fail(error, "cannot look at interface %s: %s", name, strerror(errno));
    struct ethtool_channels channels = {.cmd = ETHTOOL_GCHANNELS};
    struct ifreq request = {.ifr_data = (void *)&channels};
    bb_interface_ask(fd, name, SIOCETHTOOL, &request); /* a driver that does not answer has one queue */
    *found = (struct bb_interface){bb_interface_index(fd, name, error),
                                   .queues = bb_max((int)(channels.rx_count + channels.combined_count), 1)};
    if (bb_interface_ask(fd, name, SIOCGIFMTU, &request))
        found->mtu = request.ifr_mtu;
    if ((found->address.given = bb_interface_ask(fd, name, SIOCGIFHWADDR, &request)))
        memcpy(found->address.bytes, request.ifr_hwaddr.sa_data, BB_MAC_BYTES);
    close(fd);
    return found->index != 0;
}

/* A generic netlink request with one attribute, of whose answer one attribute is wanted. */
struct question {
    int family, command, attribute;
    const void *value;
    size_t bytes;
    int wanted;
};

/* `*number` is zero before, and gets a number of any width. */
static bool ask_netlink(int fd, struct question question, uint64_t *number)
{
    struct {
        struct nlmsghdr header;
        struct genlmsghdr generic;
        struct nlattr attribute;
        uint8_t rest[1024];
    } message = {{(uint32_t)NLMSG_LENGTH(GENL_HDRLEN + NLA_HDRLEN + NLA_ALIGN(question.bytes)),
                  (uint16_t)question.family, NLM_F_REQUEST, 0, 0},
                 {(uint8_t)question.command, 1, 0},
                 {(uint16_t)(NLA_HDRLEN + question.bytes), (uint16_t)question.attribute},
                 {0}};
    memcpy(message.rest, question.value, question.bytes);
    ssize_t end = send(fd, &message, message.header.nlmsg_len, 0) < 0 ? -1 : recv(fd, &message, sizeof message, 0);
    struct nlattr found;
    for (ssize_t at = NLMSG_LENGTH(GENL_HDRLEN); message.header.nlmsg_type != NLMSG_ERROR && at + NLA_HDRLEN <= end;
         at += NLA_ALIGN(found.nla_len)) {
        memcpy(&found, (const uint8_t *)&message + at, sizeof found);
        if (found.nla_len < NLA_HDRLEN || at + found.nla_len > end)
            return false;
        if (found.nla_type == question.wanted)
            return memcpy(number, (const uint8_t *)&message + at + NLA_HDRLEN,
                          (size_t)bb_min(found.nla_len - NLA_HDRLEN, sizeof *number));
    }
    return false;
}

/* libbpf asks this only from 1.2 on, which Debian 12 does not have. */
bool bb_interface_xdp_features(int index, uint64_t *features)
{
    enum { DEVICE_GET = 1, DEVICE_INDEX = 1, DEVICE_XDP_FEATURES = 3 }; /* of linux/netdev.h */
    static const char name[] = "netdev";
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
    if (fd < 0)
        return false;
    uint64_t family = 0;
    *features = 0;
    const struct question lookup = {GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
                                    name,         sizeof name,        CTRL_ATTR_FAMILY_ID};
    bool known =
        ask_netlink(fd, lookup, &family) &&
        ask_netlink(fd,
                    (struct question){(int)family, DEVICE_GET, DEVICE_INDEX, &index, sizeof index, DEVICE_XDP_FEATURES},
                    features);
    close(fd);
    return known;
}
