/* What the receiver asks of a way to read sockets. Only the receiver's files include it. */
#ifndef BB_FRONTHAUL_TRANSPORT_BACKEND_H
#define BB_FRONTHAUL_TRANSPORT_BACKEND_H

#include <linux/if_packet.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/counter.h"
#include "fronthaul/transport/receiver.h"

enum {
    /* With UDP_GRO one read brings many datagrams, up to the largest that IP has. */
    BB_BACKEND_READ_BYTES = 65536,
    /* A timestamp; and the size of those datagrams, or a frame's VLAN tag. */
    BB_BACKEND_CONTROL_BYTES = CMSG_SPACE(sizeof(struct timespec)) + CMSG_SPACE(sizeof(struct tpacket_auxdata)),
};

/* Where a read came from. Its size keeps the control messages after it aligned. */
union bb_backend_source {
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    uint64_t words[4];
};

struct bb_backend_files {
    int sockets[BB_RECEIVER_MAX_SOCKETS]; /* -1 where there is none */
    /* Of an index that is an AF_XDP reader. Its socket is then only something to wait for, and not to read. */
    struct bb_backend_reader {
        struct bb_xdp *xdp;
        int number;
    } readers[BB_RECEIVER_MAX_SOCKETS];
    int socket_count; /* none lies beyond */
    int wake_fd;      /* or -1 */
};

/* Where a back end's reads go. */
struct bb_batch {
    bb_datagram_handler *handler;
    bb_settle_handler *settle; /* or NULL */
    void *context;
    struct bb_poll_result *result;
    int64_t drained_ns;              /* when the sockets were last found empty */
    int64_t read_ns, wall_offset_ns; /* taken at its first read; the first is 0 until then */
    uint64_t host;                   /* of the read in hand */
    struct bb_counter truncated[BB_RECEIVER_MAX_SOCKETS];
};

struct bb_backend {
    const char *name;

    /* NULL on error. `files` outlives the result. */
    void *(*create)(const struct bb_backend_files *files, struct bb_error *error);
    void (*destroy)(void *state);

    /* The socket at an index is another one now, or none. */
    void (*swapped)(void *state, int socket_index);

    /* Waits up to `timeout_ns`, which may be 0 or BB_NEVER, and passes a bounded batch to the two functions below.
     * Returns -1 on error, 0 if all was empty or a signal came, and otherwise more. */
    int (*collect)(void *state, struct bb_batch *batch, int64_t timeout_ns, struct bb_error *error);
};

extern const struct bb_backend bb_backend_uring;
extern const struct bb_backend bb_backend_recvmmsg;

/* batch.c: one read. Of `header` only the name, which is a union bb_backend_source, the control messages and the flags
 * are used. The four bytes before `bytes` are the end of the control messages' room, and may be overwritten. */
void bb_batch_on_read(struct bb_batch *batch, int socket_index, struct msghdr *header, uint8_t *bytes, size_t length);

/* Before the bytes of the reads so far are overwritten. */
static inline void bb_batch_settle(const struct bb_batch *batch)
{
    if (batch->settle)
        batch->settle(batch->context);
}

/* xdp_rings.c: what a reader waits for; and a bounded batch of its frames, which returns 0 if there were none. */
int bb_xdp_ready_fd(const struct bb_xdp *xdp, int reader);
int bb_xdp_read(struct bb_xdp *xdp, int reader, struct bb_batch *batch, int socket_index);

/* The eventfd is readable. */
void bb_batch_on_wake(struct bb_batch *batch, int wake_fd);

static inline bool bb_uring_is_switched_off(void)
{
    const char *forbidden = getenv("BBPOOL_NO_IO_URING");
    return forbidden && strcmp(forbidden, "1") == 0;
}

#endif
