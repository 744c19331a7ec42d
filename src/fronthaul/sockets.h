/* Where packets come in: a UDP address or an interface, with a socket or an AF_XDP reader for each receive queue. It
 * belongs to that place, so cells can trade it, and those on one interface share it. Unless it says otherwise, a
 * function is for the thread that makes changes. */
#ifndef BB_FRONTHAUL_SOCKETS_H
#define BB_FRONTHAUL_SOCKETS_H

#include "fronthaul/assembly/inlet.h"
#include "fronthaul/port.h"
#include "fronthaul/transport/receiver.h"
#include "fronthaul/transport/xdp.h"

struct bb_socket {
    struct bb_address listen; /* over UDP */
    char interface[BB_INTERFACE_SIZE];
    int queues;
    int fds[BB_MAX_PACKET_THREADS]; /* by queue, or -1 */
    struct bb_xdp *xdp;             /* or NULL. With it there is only the first of those, and it receives nothing */
    int index;                      /* in the receivers, or -1 */
    struct bb_socket_user *users;   /* that are in use */
    bool has_complained;            /* of not being attached */
    struct bb_socket *next;
};

/* One of a port's radios. */
struct bb_socket_user {
    struct bb_packet_port *port;
    struct bb_assembler *assembler; /* the port's, once it has started */
    const char *name;               /* of its cell */
    int radio;
    struct bb_socket *socket;
    struct bb_socket_user *next; /* on that socket, on which a port is only once */
};

struct bb_socket_setup {
    const struct bb_cell_config *config;
    int radio;
    const struct bb_packets_config *packets;
    bool is_shared; /* with another daemon, which may take its packets over. Over UDP it then has a single queue: */
    int only_queue;
};

/* The one of a list that a radio of a cell would use, or NULL. */
struct bb_socket *bb_socket_find(struct bb_socket *list, const struct bb_socket_setup *setup);

/* It is on no interface yet. `list` has those that may be in its way until the change is made. NULL on error. */
struct bb_socket *bb_socket_open(const struct bb_socket_setup *setup, const struct bb_socket *list,
                                 struct bb_error *error);

/* The receivers close the descriptors of one that has an index. */
void bb_socket_close(struct bb_socket *socket);

/* Puts it on its interface, where it then also takes the frames for `own`. Nothing to do over UDP. */
bool bb_socket_attach(struct bb_socket *socket, const struct bb_mac *own, struct bb_error *error);
bool bb_socket_is_attached(const struct bb_socket *socket);

void bb_socket_steer(struct bb_socket *socket, const struct bb_queue_rules *rules);
void bb_socket_ask_buffer(const struct bb_socket *socket, int bytes);

/* For the thread of a queue's receiver: gives that the socket at an index, or with NULL none. */
void bb_socket_hand_to(const struct bb_socket *socket, struct bb_receiver *receiver, int index, int queue);

/* For a thread that receives: the user whose radio, VLAN and eAxC a packet has. If that is NULL the packet goes to them
 * all, so that each can say how it differs. `*last` is the thread's own, and is set to NULL whenever the users change.
 */
const struct bb_socket_user *bb_socket_owner(const struct bb_socket *socket, const struct bb_packet *packet,
                                             const struct bb_socket_user **last);

/* Any thread. All but `truncated` and the wanted buffer. */
struct bb_link_status bb_socket_link(const struct bb_socket *socket);

/* The receive buffer that a cell asks for. */
int bb_socket_buffer_bytes(const struct bb_cell_config *cell);

#endif
