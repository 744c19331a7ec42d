/* What carries a session's messages: the Unix socket, or nFAPI. A link is made and destroyed by the thread that makes
 * changes, and otherwise belongs to its server's thread, but where it says so. */
#ifndef BB_MAC_LINK_H
#define BB_MAC_LINK_H

#include <poll.h>

#include "mac/session.h"

enum { BB_LINK_FDS = 2 };

struct bb_mac_link {
    const struct bb_mac_link_ops *ops;
    struct bb_session *session;
};

/* How far a MAC is with the SLOT indications that have been sent. */
struct bb_mac_progress {
    int64_t slot;  /* the last that it has, or -1 */
    bool finished; /* it is known to have sent that slot's requests; otherwise it needs some time for them */
};

struct bb_mac_link_ops {
    /* Says what to wait for. Unless `serving`, it takes no new MAC. */
    void (*watch)(struct bb_mac_link *link, bool serving, struct pollfd fds[BB_LINK_FDS]);
    /* Moves messages both ways, and gives the session its turn. Returns when to call it again at the latest. */
    int64_t (*exchange)(struct bb_mac_link *link, bool serving, const struct pollfd fds[BB_LINK_FDS]);
    /* If the answer is short of `wanted`, it may be further when it is asked again. */
    struct bb_mac_progress (*progress)(struct bb_mac_link *link, int64_t wanted);
    bool (*has_output)(const struct bb_mac_link *link);
    void (*hang_up)(struct bb_mac_link *link);
    /* Of the thread that makes changes: whether the place in the file system is this link's to remove, and removing it
     * if so. Both may be NULL. */
    void (*own)(struct bb_mac_link *link, bool owned);
    void (*vacate)(struct bb_mac_link *link);
    void (*destroy)(struct bb_mac_link *link);
};

/* `predecessor` is the link that serves the same place now, or NULL. These are NULL on error. */
struct bb_mac_link *bb_socket_link_create(struct bb_session *session, const struct bb_mac_link *predecessor,
                                          struct bb_error *error);
struct bb_mac_link *bb_nfapi_link_create(struct bb_session *session, const struct bb_mac_link *predecessor,
                                         struct bb_error *error);

#endif
