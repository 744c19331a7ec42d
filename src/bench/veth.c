#include "bench/veth.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fronthaul/transport/interface.h"

struct request {
    struct nlmsghdr header;
    struct ifinfomsg link;
    uint8_t attributes[256];
};

bool bb_veth_leave_network(struct bb_error *error)
{
    return unshare(CLONE_NEWNET) == 0 ||
           bb_fail(error, "cannot make a network namespace: %s; this case takes root", strerror(errno));
}

/* Those that are added before `end_nest` lie inside it. */
static struct rtattr *add(struct request *request, int type, const void *value, size_t bytes)
{
    struct rtattr *attribute = (void *)((uint8_t *)request + request->header.nlmsg_len);
    *attribute = (struct rtattr){(unsigned short)RTA_LENGTH(bytes), (unsigned short)type};
    memcpy(RTA_DATA(attribute), value, bytes);
    request->header.nlmsg_len += RTA_SPACE(bytes);
    return attribute;
}

static void end_nest(const struct request *request, struct rtattr *nest)
{
    nest->rta_len = (unsigned short)((const uint8_t *)request + request->header.nlmsg_len - (uint8_t *)nest);
}

static void add_end(struct request *request, const char *name, int mtu)
{
    add(request, IFLA_IFNAME, name, strlen(name) + 1);
    add(request, IFLA_MTU, &mtu, sizeof mtu);
}

static bool bring_up(int fd, const char *name)
{
    return bb_interface_ask(fd, name, SIOCSIFFLAGS, &(struct ifreq){.ifr_flags = IFF_UP});
}

bool bb_veth_add(const char *name, const char *peer, int mtu, struct bb_error *error)
{
    struct request request = {
        .header = {NLMSG_LENGTH(sizeof request.link), RTM_NEWLINK, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK, 0, 0}};
    add_end(&request, name, mtu);
    struct rtattr *info = add(&request, IFLA_LINKINFO, "", 0);
    add(&request, IFLA_INFO_KIND, "veth", sizeof "veth");
    struct rtattr *data = add(&request, IFLA_INFO_DATA, "", 0);
    struct rtattr *other = add(&request, VETH_INFO_PEER, &(struct ifinfomsg){0}, sizeof(struct ifinfomsg));
    add_end(&request, peer, mtu);
    end_nest(&request, other);
    end_nest(&request, data);
    end_nest(&request, info);
    struct {
        struct nlmsghdr header;
        struct nlmsgerr outcome;
    } answer;
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    bool answered = fd >= 0 && send(fd, &request, request.header.nlmsg_len, 0) > 0 &&
                    recv(fd, &answer, sizeof answer, 0) == sizeof answer;
    bool made = answered && (errno = -answer.outcome.error) == 0 && bring_up(fd, name) && bring_up(fd, peer);
    if (!made)
        bb_error_set(error, BB_FAILED, "cannot make a veth pair: %s", strerror(errno));
    if (fd >= 0)
        close(fd);
    return made;
}
