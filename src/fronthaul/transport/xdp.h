/* AF_XDP on one network interface: its eCPRI frames go from the driver to rings in this process, past the network
 * stack, and frames are sent the same way. All else on the link still goes to the kernel.
 *
 * A number of readers share each of the card's queues, by the rules of steering.h, and a number of writers do. Each
 * reader and each writer is one thread at a time; a reader reads through a bb_receiver. */
#ifndef BB_FRONTHAUL_TRANSPORT_XDP_H
#define BB_FRONTHAUL_TRANSPORT_XDP_H

#include <sys/uio.h>

#include "base/error.h"
#include "fronthaul/transport/steering.h"

enum { BB_XDP_MAX_THREADS = 32, BB_XDP_MAX_CARD_QUEUES = 16 };

struct bb_xdp;

/* It is on no interface yet. NULL on error. */
struct bb_xdp *bb_xdp_create(const char *interface, int readers, int writers, struct bb_error *error);

/* It is freed once it has been released for each of these and for its creation. One thread does that. Accepts NULL. */
struct bb_xdp *bb_xdp_retain(struct bb_xdp *xdp);
void bb_xdp_release(struct bb_xdp *xdp);

/* Takes the interface's frames, unless it has them already; an interface that was made anew, or has another MTU, is
 * another one. These four are for one thread, while the others may read and write. */
bool bb_xdp_attach(struct bb_xdp *xdp, struct bb_error *error);
bool bb_xdp_is_attached(const struct bb_xdp *xdp);
void bb_xdp_detach(struct bb_xdp *xdp);
void bb_xdp_steer(struct bb_xdp *xdp, const struct bb_queue_rules *rules);

struct bb_xdp_status {
    const char *mode; /* "zero_copy", "copy", or "generic" in a driver without XDP; NULL if it is not attached */
    uint64_t drops;   /* for want of room */
};

/* Any thread, outside the slot path. */
struct bb_xdp_status bb_xdp_status(struct bb_xdp *xdp);

/* What an interface offers, as far as that can be told without taking it. */
struct bb_xdp_offer {
    bool known;                     /* Linux tells the next three from 6.3 on */
    bool native, zero_copy, pieces; /* the last: frames that are longer than a page */
    bool taken;                     /* it has an XDP program */
    int queues, mtu;
};

/* False if there is no such interface. */
bool bb_xdp_inspect(const char *interface, struct bb_xdp_offer *offer);

/* Whether this process may use AF_XDP, and the kernel takes our program for frames of this MTU. */
bool bb_xdp_is_allowed(int mtu, struct bb_error *error);

/* The largest MTU whose frames fit one buffer, so that they need not come in pieces. */
int bb_xdp_plain_mtu(void);

/* For a writer: sends frames of two parts each. As sendmmsg, it returns how many it took, or -1 with an errno. */
int bb_xdp_write(struct bb_xdp *xdp, int writer, const struct iovec *parts, int count);

#endif
