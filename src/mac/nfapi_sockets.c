#include "mac/nfapi_sockets.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sctp.h>
#include <linux/sock_diag.h>

enum { FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK, P7_BUFFER_BYTES = 8 << 20 };

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

/* The address from which the VNF is reached; connecting a UDP socket sends nothing. On loopback it is the VNF's own,
 * since a VNF that is bound to the wildcard answers from the address that it sends to. */
static bool find_host(const struct bb_address *vnf, union bb_endpoint *own)
{
    memcpy(own, &vnf->socket, sizeof *own);
    if (own->any.sa_family == AF_INET && bb_endpoint_host(own)[0] == IN_LOOPBACKNET)
        return true;
    int fd = socket(own->any.sa_family, SOCK_DGRAM | FLAGS, 0);
    bool found = fd >= 0 && connect(fd, (const struct sockaddr *)&vnf->socket, vnf->length) == 0 &&
                 getsockname(fd, &own->any, &(socklen_t){sizeof *own}) == 0;
    int code = errno;
    if (fd >= 0)
        close(fd);
    errno = code;
    return found;
}

/* So that a MAC whose host has restarted is noticed within seconds. */
static void keep_alive(int fd)
{
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 2);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 5);
}

/* For the path to one address of the peer, or without one for all those of later associations. */
static void set_heartbeat(int fd, const struct bb_address *peer, uint32_t flags)
{
    struct sctp_paddrparams path = {.spp_hbinterval = 500, .spp_flags = flags};
    if (peer)
        memcpy(&path.spp_address, &peer->socket, peer->length);
    setsockopt(fd, IPPROTO_SCTP, SCTP_PEER_ADDR_PARAMS, &path, sizeof path);
}

/* The same for SCTP, which by itself would take minutes. It would also probe every address of both hosts. One that both
 * have, such as that of a bridge for containers, is answered by the prober's own kernel with an ABORT. So the VNF is
 * told of one address only, and only the VNF's configured one gets heartbeats, once it has answered. */
static void keep_one_path_alive(int fd, const struct bb_address *vnf)
{
    struct sctp_rtoinfo timeouts = {.srto_initial = 1000, .srto_max = 1000, .srto_min = 1000};
    struct sctp_assocparams association = {.sasoc_asocmaxrxt = 4};
    setsockopt(fd, IPPROTO_SCTP, SCTP_RTOINFO, &timeouts, sizeof timeouts);
    setsockopt(fd, IPPROTO_SCTP, SCTP_ASSOCINFO, &association, sizeof association);
    set_heartbeat(fd, NULL, SPP_HB_DISABLE);
    union bb_endpoint own;
    if (find_host(vnf, &own)) { /* or else the call fails too, and says why */
        own.v4.sin_port = 0;
        (void)!bind(fd, &own.any, vnf->length);
    }
}

/* SCTP's one-to-one style (sctp(7)): each send() is a message on stream 0, and recv() returns no notifications. */
int bb_p5_open(const struct bb_mac_config *mac, struct bb_error *error)
{
    bool sctp = mac->nfapi_transport == BB_NFAPI_SCTP;
    int protocol = sctp ? IPPROTO_SCTP : IPPROTO_TCP;
    int fd = socket(mac->nfapi.socket.ss_family, SOCK_STREAM | FLAGS, protocol);
    if (fd < 0 && sctp && (errno == EPROTONOSUPPORT || errno == ESOCKTNOSUPPORT))
        bb_error_set(error, BB_FAILED,
                     "mac.nfapi_transport: this kernel has no SCTP; run 'modprobe sctp', or choose tcp here and in the "
                     "MAC");
    else if (fd < 0)
        bb_error_set(error, BB_FAILED, "mac.nfapi: cannot make a socket: %s", strerror(errno));
    else
        set_option(fd, protocol, sctp ? SCTP_NODELAY : TCP_NODELAY, 1);
    if (fd >= 0 && sctp)
        keep_one_path_alive(fd, &mac->nfapi);
    else if (fd >= 0)
        keep_alive(fd);
    return fd;
}

/* A port of this host on which nobody listens may be given to the socket itself, which then answers its own call. */
int bb_p5_finish_call(int fd, const struct bb_mac_config *mac)
{
    int code = 0;
    union bb_endpoint own = {0};
    const union bb_endpoint *vnf = (const void *)&mac->nfapi.socket;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    getsockname(fd, &own.any, &(socklen_t){sizeof own});
    bool is_own = bb_endpoints_share_host(&own, vnf) && own.v4.sin_port == vnf->v4.sin_port;
    if (!code && mac->nfapi_transport == BB_NFAPI_SCTP)
        set_heartbeat(fd, &mac->nfapi, SPP_HB_ENABLE);
    return !code && is_own ? ECONNREFUSED : code;
}

void bb_p5_reset(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
}

int bb_p7_open(const struct bb_mac_config *mac, union bb_endpoint *own, struct bb_error *error)
{
    const union bb_endpoint *given = (const void *)&mac->nfapi_p7.socket;
    *own = *given;
    if ((!mac->nfapi_p7.length || bb_endpoint_is_any(given)) && !find_host(&mac->nfapi, own)) {
        bb_error_set(error, BB_FAILED, "mac.nfapi: cannot reach %s: %s", mac->nfapi.text, strerror(errno));
        return -1;
    }
    own->v4.sin_port = given->v4.sin_port;
    int fd = socket(own->any.sa_family, SOCK_DGRAM | FLAGS, 0);
    if (fd < 0 || bind(fd, &own->any, mac->nfapi.length) || getsockname(fd, &own->any, &(socklen_t){sizeof *own})) {
        bb_error_set(error, BB_FAILED, "mac.nfapi_p7: cannot listen on %s: %s",
                     mac->nfapi_p7.length ? mac->nfapi_p7.text : "a free port", strerror(errno));
        if (fd >= 0)
            close(fd);
        return -1;
    }
    if (!set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, P7_BUFFER_BYTES))
        set_option(fd, SOL_SOCKET, SO_RCVBUF, P7_BUFFER_BYTES);
    if (!set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, P7_BUFFER_BYTES))
        set_option(fd, SOL_SOCKET, SO_SNDBUF, P7_BUFFER_BYTES);
    return fd;
}

int bb_udp_diag_open(void)
{
    return socket(AF_NETLINK, SOCK_DGRAM | FLAGS, NETLINK_SOCK_DIAG);
}

/* sock_diag(7). The kernel looks the socket up as it would for a datagram, and answers before send() returns. */
int bb_udp_unread(int diag, const union bb_endpoint *from, const union bb_endpoint *to)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {(uint8_t)to->any.sa_family, IPPROTO_UDP,
         .id = {from->v4.sin_port, to->v4.sin_port, .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer;
    memcpy(request.body.id.idiag_src, bb_endpoint_host(from), bb_endpoint_host_bytes(from));
    memcpy(request.body.id.idiag_dst, bb_endpoint_host(to), bb_endpoint_host_bytes(to));
    bool found = bb_endpoints_share_host(from, to) && send(diag, &request, sizeof request, 0) > 0 &&
                 recv(diag, &answer, sizeof answer, 0) == sizeof answer &&
                 answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    return found ? (int)(answer.body.idiag_rqueue & INT32_MAX) : -1;
}
