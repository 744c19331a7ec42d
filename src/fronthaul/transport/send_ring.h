/* Sends batches of datagrams through io_uring. One ring serves all the senders of one thread. */
#ifndef BB_FRONTHAUL_TRANSPORT_SEND_RING_H
#define BB_FRONTHAUL_TRANSPORT_SEND_RING_H

#include <sys/socket.h>

enum { BB_SEND_RING_WRITES = 256 };

struct bb_send_ring;

/* NULL where io_uring is forbidden or missing, or where BBPOOL_NO_IO_URING=1. */
struct bb_send_ring *bb_send_ring_create(void);

/* Accepts NULL. */
void bb_send_ring_destroy(struct bb_send_ring *ring);

/* As sendmmsg, which it calls if `ring` is NULL. At most BB_SEND_RING_WRITES. */
int bb_send_ring_write(struct bb_send_ring *ring, int socket, struct mmsghdr *writes, int count);

#endif
