/* Which receive queue the kernel gives a packet to, by its sender and its eAxC id. It is only a matter of load: any
 * queue can take any packet. Any thread, outside the slot path. */
#ifndef BB_FRONTHAUL_TRANSPORT_STEERING_H
#define BB_FRONTHAUL_TRANSPORT_STEERING_H

#include "nr/wire.h"

enum { BB_MAX_QUEUE_RULES = 1024 };

/* All zeros is empty. The first rule that fits a packet holds. */
struct bb_queue_rules {
    int count;
    struct bb_queue_rule {
        uint32_t sender; /* the last four bytes of its MAC address, read as big-endian; not looked at over UDP */
        int first_id, last_id;
        int queue;
    } list[BB_MAX_QUEUE_RULES];
};

/* One for which there is no room is left out. */
void bb_queue_rules_add(struct bb_queue_rules *rules, const struct bb_mac *sender, int id, int queue);

/* For one of `queues` UDP sockets that share an address; each is the queue that it was bound as. */
bool bb_steer_datagrams(int socket, int queues, const struct bb_queue_rules *rules);

/* For each of `queues` packet sockets of an interface: it then gets its own eCPRI frames, and nothing else. */
bool bb_steer_frames(int socket, int queue, int queues, const struct bb_queue_rules *rules);

#endif
