/* FAPI over nFAPI: the PNF calls mac.nfapi until the VNF answers, and again whenever that has gone. */
#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "mac/link.h"
#include "mac/nfapi_sockets.h"

static const int64_t RETRY_NS = 200 * BB_MS, CONNECTING_NS = 3 * BB_SECOND;
enum { P5, P7 };
enum { DATAGRAMS_A_TURN = 1024 }; /* so that a flood cannot keep SLOT.indication back */

struct nfapi_link {
    struct bb_mac_link link;
    struct bb_pnf pnf;
    int connecting, p7, diag; /* each may be -1 */
    int64_t next_ns;          /* to call, or to give a call up */
    struct bb_error trouble;  /* the last that was logged */
    uint8_t datagram[BB_P7_MOST_BYTES];
};

static void close_socket(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void hang_up(struct bb_mac_link *link)
{
    struct nfapi_link *own = (struct nfapi_link *)link;
    if (own->connecting >= 0)
        bb_p5_reset(own->connecting); /* it may have answered its own call, on the VNF's port */
    close_socket(&own->connecting);
    close_socket(&own->p7);
    own->next_ns = bb_now_ns() + RETRY_NS;
    if (own->pnf.p5.fd < 0)
        return;
    bb_pnf_attach(&own->pnf, -1);
    bb_log(BB_LOG_INFO, "cell %s: its MAC is disconnected", link->session->config.name);
}

static void fail_call(struct nfapi_link *own, const struct bb_error *error)
{
    if (strcmp(error->message, own->trouble.message) != 0)
        bb_log(BB_LOG_INFO, "cell %s: waiting for its MAC: %s", own->link.session->config.name, error->message);
    own->trouble = *error;
    hang_up(&own->link);
}

/* `code` is 0 or an errno. */
static void end_call(struct nfapi_link *own, int code)
{
    const struct bb_cell_config *config = &own->link.session->config;
    struct bb_error error;
    if (code)
        bb_error_set(&error, BB_FAILED, "cannot connect to %s over %s: %s", config->mac.nfapi.text,
                     config->mac.nfapi_transport == BB_NFAPI_SCTP ? "SCTP" : "TCP", strerror(code));
    if (code || (own->p7 = bb_p7_open(&config->mac, &own->pnf.own_p7, &error)) < 0) {
        fail_call(own, &error);
        return;
    }
    bb_pnf_attach(&own->pnf, own->connecting);
    own->connecting = -1;
    own->trouble.message[0] = '\0';
    bb_log(BB_LOG_INFO, "cell %s: connected to its MAC at %s; P7 is on port %d", config->name, config->mac.nfapi.text,
           ntohs(own->pnf.own_p7.v4.sin_port));
}

static void call(struct nfapi_link *own)
{
    const struct bb_mac_config *mac = &own->link.session->config.mac;
    struct bb_error error;
    own->next_ns = bb_now_ns() + CONNECTING_NS;
    if ((own->connecting = bb_p5_open(mac, &error)) < 0)
        fail_call(own, &error);
    else if (connect(own->connecting, (const struct sockaddr *)&mac->nfapi.socket, mac->nfapi.length) &&
             errno != EINPROGRESS)
        end_call(own, errno);
}

static void keep_calling(struct nfapi_link *own, bool answered)
{
    if (own->connecting >= 0 && answered)
        end_call(own, bb_p5_finish_call(own->connecting, &own->link.session->config.mac));
    else if (own->connecting >= 0 && bb_now_ns() >= own->next_ns)
        end_call(own, ETIMEDOUT);
    else if (bb_now_ns() >= own->next_ns)
        call(own);
}

static void send_datagram(void *context, const uint8_t header[BB_P7_HEADER_BYTES], const uint8_t *body, size_t length)
{
    struct nfapi_link *own = context;
    const struct bb_cell_config *config = &own->link.session->config;
    struct iovec parts[] = {{(void *)header, BB_P7_HEADER_BYTES}, {(void *)body, length}};
    struct msghdr message = {&own->pnf.vnf_p7, config->mac.nfapi.length, parts, .msg_iovlen = BB_COUNT(parts)};
    if (sendmsg(own->p7, &message, 0) < 0)
        bb_log(BB_LOG_WARNING, "cell %s: cannot send a P7 datagram to its MAC: %s", config->name, strerror(errno));
}

static void receive_datagrams(struct nfapi_link *own)
{
    for (int i = 0; i < DATAGRAMS_A_TURN; i++) {
        union bb_endpoint from = {0};
        ssize_t length =
            recvfrom(own->p7, own->datagram, sizeof own->datagram, 0, &from.any, &(socklen_t){sizeof from});
        if (length < 0)
            return;
        bb_pnf_take_datagram(&own->pnf, &from, (struct bb_codec){own->datagram, .end = (size_t)length});
    }
}

static void watch(struct bb_mac_link *link, bool serving, struct pollfd fds[BB_LINK_FDS])
{
    const struct nfapi_link *own = (struct nfapi_link *)link;
    fds[P5] = serving && own->connecting >= 0 ? (struct pollfd){own->connecting, .events = POLLOUT}
                                              : bb_stream_events(&own->pnf.p5);
    fds[P7] = (struct pollfd){own->p7, .events = POLLIN};
}

static int64_t exchange(struct bb_mac_link *link, bool serving, const struct pollfd fds[BB_LINK_FDS])
{
    struct nfapi_link *own = (struct nfapi_link *)link;
    struct bb_stream *p5 = &own->pnf.p5;
    bool connected = p5->fd < 0 || (!(fds[P5].revents & (POLLHUP | POLLERR)) &&
                                    (!(fds[P5].revents & POLLIN) || bb_stream_receive(p5)));
    int64_t again_ns = bb_pnf_turn(&own->pnf, bb_now_ns());
    if (own->p7 >= 0 && fds[P7].revents) {
        receive_datagrams(own);
        again_ns = bb_pnf_turn(&own->pnf, bb_now_ns());
    }
    bool was_full = !bb_stream_has_room(p5);
    if (!connected || !bb_stream_send(p5)) {
        bb_p5_reset(p5->fd);
        hang_up(link);
    } else if (p5->fd < 0 && serving) {
        keep_calling(own, fds[P5].revents & (POLLOUT | POLLHUP | POLLERR));
    }
    if (p5->fd < 0 && serving)
        return bb_min64(again_ns, own->next_ns);
    return was_full && bb_stream_has_room(p5) ? 0 : again_ns;
}

/* OpenAirInterface's MAC reads no datagram before it has sent the requests for the last SLOT.indication. So once its
 * socket is empty, only the last datagram can still be at work; and that can be made one that asks for nothing. */
static struct bb_mac_progress progress(struct bb_mac_link *link, int64_t wanted)
{
    struct nfapi_link *own = (struct nfapi_link *)link;
    int64_t indicated = link->session->indicated;
    int unread = bb_udp_unread(own->diag, &own->pnf.own_p7, &own->pnf.vnf_p7);
    if (unread < 0)
        return (struct bb_mac_progress){.slot = indicated};
    struct bb_mac_progress seen = {unread ? -1 : indicated - own->pnf.ended_with_slot, .finished = true};
    if (wanted == indicated && own->pnf.ended_with_slot)
        bb_pnf_send_timing_info(&own->pnf);
    return seen;
}

static bool has_output(const struct bb_mac_link *link)
{
    return bb_stream_has_output(&((const struct nfapi_link *)link)->pnf.p5);
}

static void destroy(struct bb_mac_link *link)
{
    struct nfapi_link *own = (struct nfapi_link *)link;
    close_socket(&own->connecting);
    close_socket(&own->p7);
    close_socket(&own->diag);
    bb_pnf_free(&own->pnf);
    free(own);
}

/* What no waiting would mend is refused at once. */
static bool try_sockets(const struct bb_mac_config *mac, const struct bb_mac_link *predecessor, struct bb_error *error)
{
    int fd = bb_p5_open(mac, error);
    bool is_held = predecessor && predecessor->session->stated.mac.nfapi_p7.length &&
                   bb_addresses_collide(&mac->nfapi_p7, &predecessor->session->stated.mac.nfapi_p7);
    if (fd >= 0 && mac->nfapi_p7.length && !is_held) {
        close(fd);
        fd = bb_p7_open(mac, &(union bb_endpoint){0}, error);
    }
    bool works = fd >= 0;
    close_socket(&fd);
    return works;
}

struct bb_mac_link *bb_nfapi_link_create(struct bb_session *session, const struct bb_mac_link *predecessor,
                                         struct bb_error *error)
{
    static const struct bb_mac_link_ops ops = {watch, exchange, progress, has_output, hang_up, .destroy = destroy};
    struct nfapi_link *own =
        try_sockets(&session->stated.mac, predecessor, error) ? bb_memory_zeros(sizeof *own, error) : NULL;
    if (!own)
        return NULL;
    own->link = (struct bb_mac_link){&ops, session};
    own->connecting = own->p7 = -1;
    own->diag = bb_udp_diag_open();
    own->next_ns = predecessor ? bb_now_ns() + RETRY_NS : 0; /* which first has to hang up */
    if (!bb_pnf_init(&own->pnf, session, error)) {
        destroy(&own->link);
        return NULL;
    }
    own->pnf.send = send_datagram;
    own->pnf.context = own;
    return &own->link;
}
