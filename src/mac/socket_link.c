/* FAPI over mac.socket, which takes one MAC at a time. */
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/unix_socket.h"
#include "mac/link.h"

enum { CONNECTION, LISTENER };

struct socket_link {
    struct bb_mac_link link;
    int listener;
    bool owns_file;
};

static void hang_up(struct bb_mac_link *link)
{
    if (link->session->stream.fd < 0)
        return;
    bb_session_attach(link->session, -1);
    bb_log(BB_LOG_INFO, "cell %s: its MAC is disconnected", link->session->config.name);
}

static void accept_mac(const struct socket_link *own)
{
    struct bb_session *session = own->link.session;
    int fd = accept4(own->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 && errno != EAGAIN) {
        bb_log(BB_LOG_WARNING, "cell %s: cannot accept a MAC's connection: %s", session->config.name, strerror(errno));
        bb_sleep_until(bb_now_ns() + 10 * BB_MS);
    } else if (fd >= 0 && session->stream.fd >= 0) {
        close(fd);
        bb_counter_add(&session->queue->stats.refusals[BB_MAC_BUSY], 1);
        bb_log(BB_LOG_WARNING, "cell %s: turned a second MAC away", session->config.name);
    } else if (fd >= 0) {
        bb_session_attach(session, fd);
        bb_log(BB_LOG_INFO, "cell %s: a MAC has connected", session->config.name);
    }
}

/* A MAC that does not read is not listened to either. */
static void watch(struct bb_mac_link *link, bool serving, struct pollfd fds[BB_LINK_FDS])
{
    fds[CONNECTION] = bb_stream_events(&link->session->stream);
    fds[LISTENER] = (struct pollfd){serving ? ((struct socket_link *)link)->listener : -1, .events = POLLIN};
}

static int64_t exchange(struct bb_mac_link *link, bool serving, const struct pollfd fds[BB_LINK_FDS])
{
    struct bb_stream *stream = &link->session->stream;
    if (fds[CONNECTION].revents & (POLLHUP | POLLERR))
        hang_up(link);
    bool connected = stream->fd < 0 || !(fds[CONNECTION].revents & POLLIN) || bb_stream_receive(stream);
    int64_t again_ns = bb_session_turn(link->session, bb_now_ns());
    bool was_full = !bb_stream_has_room(stream);
    if (!bb_stream_send(stream) || !connected)
        hang_up(link);
    if (fds[LISTENER].revents && serving)
        accept_mac((struct socket_link *)link);
    return was_full && bb_stream_has_room(stream) ? 0 : again_ns;
}

static bool has_output(const struct bb_mac_link *link)
{
    return bb_stream_has_output(&link->session->stream);
}

static struct bb_mac_progress progress(struct bb_mac_link *link, int64_t wanted)
{
    (void)wanted;
    int unread = 0;
    ioctl(link->session->stream.fd, SIOCOUTQ, &unread);
    return (struct bb_mac_progress){.slot = unread || has_output(link) ? -1 : link->session->indicated};
}

static void own(struct bb_mac_link *link, bool owned)
{
    ((struct socket_link *)link)->owns_file = owned;
}

static void vacate(struct bb_mac_link *link)
{
    if (((struct socket_link *)link)->owns_file)
        unlink(link->session->stated.mac.socket);
    own(link, false);
}

static void destroy(struct bb_mac_link *link)
{
    close(((struct socket_link *)link)->listener);
    free(link);
}

struct bb_mac_link *bb_socket_link_create(struct bb_session *session, const struct bb_mac_link *predecessor,
                                          struct bb_error *error)
{
    static const struct bb_mac_link_ops ops = {watch, exchange, progress, has_output, hang_up, own, vacate, destroy};
    const char *path = session->stated.mac.socket;
    struct socket_link *made = bb_memory_zeros(sizeof *made, error);
    if (!made)
        return NULL;
    int listener = predecessor ? fcntl(((const struct socket_link *)predecessor)->listener, F_DUPFD_CLOEXEC, 0)
                               : bb_unix_listen(path, "mac.socket", "bbpoold", error);
    *made = (struct socket_link){{&ops, session}, listener, .owns_file = !predecessor};
    if (listener >= 0)
        return &made->link;
    if (predecessor)
        bb_error_set(error, BB_FAILED, "mac.socket: cannot keep %s open: %s", path, strerror(errno));
    free(made);
    return NULL;
}
