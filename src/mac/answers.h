/* Tells a radio whose time can wait when the MAC has sent all its requests for a slot, which no message says. For a
 * server's thread, round each exchange. It does nothing until the engine has asked. */
#ifndef BB_MAC_ANSWERS_H
#define BB_MAC_ANSWERS_H

#include "mac/link.h"

struct bb_answers {
    struct bb_mac_progress seen;
    int64_t due_ns;                        /* from when its slot counts as answered, or 0 */
    int64_t grace_ns;                      /* what late requests have shown the MAC to need */
    int64_t pause_ns;                      /* until the next look */
    int64_t told, told_ns[BB_QUEUE_SLOTS]; /* the last slot that was indicated, and when each was */
    uint64_t overdue;                      /* the session's, when it was last seen */
};

/* Looks at the MAC's progress. True if its sockets must be read before the next function is called. */
bool bb_answers_look(struct bb_answers *answers, struct bb_mac_link *link, int64_t now_ns);

/* Passes on what was seen. Returns when to look again. */
int64_t bb_answers_give(struct bb_answers *answers, struct bb_session *session, int64_t now_ns);

#endif
