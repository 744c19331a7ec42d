#include "fronthaul/transport/send_ring.h"

#include <errno.h>
#include <liburing.h>
#include <stdlib.h>

#include "fronthaul/transport/backend.h"

struct bb_send_ring {
    struct io_uring ring;
    bool broken; /* requests may be left in it that point at memory of the past */
};

struct bb_send_ring *bb_send_ring_create(void)
{
    struct bb_send_ring *ring = bb_uring_is_switched_off() ? NULL : calloc(1, sizeof *ring);
    if (ring && io_uring_queue_init(BB_SEND_RING_WRITES, &ring->ring, IORING_SETUP_SUBMIT_ALL) == 0)
        return ring;
    free(ring);
    return NULL;
}

void bb_send_ring_destroy(struct bb_send_ring *ring)
{
    if (ring)
        io_uring_queue_exit(&ring->ring);
    free(ring);
}

int bb_send_ring_write(struct bb_send_ring *ring, int socket, struct mmsghdr *writes, int count)
{
    if (!ring || ring->broken)
        return sendmmsg(socket, writes, (unsigned)count, 0);
    /* Linked, they go out in order, and the first that fails cancels the rest. */
    for (int i = 0; i < count; i++) {
        struct io_uring_sqe *request = io_uring_get_sqe(&ring->ring);
        io_uring_prep_sendmsg(request, socket, &writes[i].msg_hdr, 0);
        io_uring_sqe_set_flags(request, i + 1 < count ? IOSQE_IO_LINK : 0);
        io_uring_sqe_set_data64(request, (uint64_t)i);
    }
    int submitted = io_uring_submit_and_wait(&ring->ring, (unsigned)count);
    int written = submitted > 0 ? submitted : 0, cause = EINTR;
    ring->broken = submitted != count;
    for (int left = written; left > 0;) {
        struct io_uring_cqe *completion;
        if (io_uring_wait_cqe(&ring->ring, &completion) != 0)
            continue;
        if (completion->res < 0 && (int)completion->user_data < written) {
            written = (int)completion->user_data;
            cause = -completion->res;
        }
        io_uring_cqe_seen(&ring->ring, completion);
        left--;
    }
    errno = cause;
    return written ? written : -1;
}
