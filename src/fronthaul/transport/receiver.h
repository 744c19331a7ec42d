/* Receives datagrams on the UDP sockets of many cells, and frames on those of bb_ethernet_open and through AF_XDP,
 * and sleeps when there are none. It uses io_uring, or recvmmsg
 * where that is forbidden or too old, or where BBPOOL_NO_IO_URING=1.
 *
 * Any thread may create it, and destroy it once polling is over, but every poll and swap must come from one
 * thread. The accessors are for any thread, between swaps. */
#ifndef BB_FRONTHAUL_TRANSPORT_RECEIVER_H
#define BB_FRONTHAUL_TRANSPORT_RECEIVER_H

#include <sys/socket.h>

#include "base/error.h"
#include "base/util.h"

struct bb_xdp;

enum { BB_RECEIVER_MAX_SOCKETS = 256 };

struct bb_listen {
    const struct sockaddr *address; /* IPv4 or IPv6; port 0 takes any that is free */
    socklen_t address_length;
    int buffer_bytes;   /* the receive buffer to ask for; 0 keeps the system's default */
    bool await_address; /* it need not be one of this host's yet */
};

/* `bytes` is valid during the call. `arrival_ns` is when the kernel got the datagram, on the monotonic clock. */
typedef void bb_datagram_handler(void *context, int socket_index, const uint8_t *bytes, size_t length,
                                 int64_t arrival_ns);

/* With one of these, the bytes of datagrams stay valid until it is next called, which is within the same poll. */
typedef void bb_settle_handler(void *context);

struct bb_poll_result {
    int datagrams;      /* handed over */
    bool woken;         /* the eventfd was written to, and has been reset */
    bool drained;       /* the sockets were found empty; if not, poll again soon */
    int64_t drained_ns; /* taken before they last were: the time to expire slots against */
};

struct bb_socket_status {
    int port;
    int buffer_bytes;      /* granted, comparable with what was asked for */
    uint64_t kernel_drops; /* mostly for a full buffer; a batch of datagrams that came as one counts once */
    uint64_t truncated;    /* longer than BB_ECPRI_MAX_BYTES, and not handed over */
};

struct bb_receiver;

/* In place of `outgoing`: other processes may bind the address so too, and the one that did so last gets the packets.
 */
enum { BB_BIND_SHARED = -2 };

/* A socket for bb_receiver_swap, or -1 on error. Unless it is -1, `outgoing` is a socket that is about to be closed,
 * and may be in the way until then. Any thread. */
int bb_receiver_bind(const struct bb_listen *listen, int outgoing, struct bb_error *error);

/* A further socket for the address of `first`, which the kernel steers to (steering.h). Other processes still cannot
 * bind that address. Any thread. */
int bb_receiver_bind_another(const struct bb_listen *listen, int first, int outgoing, struct bb_error *error);

/* Asks for another receive buffer. Any thread. */
void bb_receiver_ask_buffer(int socket, int bytes);

/* With no sockets yet. `wake_fd` is an eventfd that stays the caller's and that nobody else reads, or -1; it is made
 * non-blocking. NULL on error. */
struct bb_receiver *bb_receiver_create(int wake_fd, struct bb_error *error);

/* Puts a socket, or with -1 none, at an index below BB_RECEIVER_MAX_SOCKETS. Returns the one that was there, or -1, for
 * the caller to close; its port is free after the next poll. An index is swapped at most once between two polls. */
int bb_receiver_swap(struct bb_receiver *receiver, int socket_index, int socket);

/* The same for a reader of AF_XDP, which stays the caller's and outlives its place here. */
void bb_receiver_swap_xdp(struct bb_receiver *receiver, int socket_index, struct bb_xdp *xdp, int reader);

void bb_receiver_settle_with(struct bb_receiver *receiver, bb_settle_handler *settle);

/* Closes its sockets. Accepts NULL. */
void bb_receiver_destroy(struct bb_receiver *receiver);

/* Sleeps until a datagram, the eventfd, a signal or the monotonic time `until_ns`, which may be past or BB_NEVER, and
 * hands over a bounded batch. */
bool bb_receiver_poll(struct bb_receiver *receiver, int64_t until_ns, bb_datagram_handler *handler, void *context,
                      struct bb_poll_result *result, struct bb_error *error);

/* For the handler: a number for the IP address that its datagram came from, whatever the port. */
uint64_t bb_receiver_host(const struct bb_receiver *receiver);

/* "io_uring" or "recvmmsg". */
const char *bb_receiver_backend(const struct bb_receiver *receiver);

/* Why io_uring is not used, or NULL if it is. */
const char *bb_receiver_fallback_reason(const struct bb_receiver *receiver);

struct bb_socket_status bb_receiver_socket_status(const struct bb_receiver *receiver, int socket_index);

/* Its two parts, which may be asked for during swaps too. */
struct bb_socket_status bb_socket_status_of(int fd);
uint64_t bb_receiver_truncated(const struct bb_receiver *receiver, int socket_index);

#endif
