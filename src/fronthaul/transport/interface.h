/* What the kernel says of a network interface. Any thread, outside the slot path. */
#ifndef BB_FRONTHAUL_TRANSPORT_INTERFACE_H
#define BB_FRONTHAUL_TRANSPORT_INTERFACE_H

#include <net/if.h>

#include "base/error.h"
#include "nr/wire.h"

struct bb_interface {
    int index, mtu;
    int queues; /* on which the card receives */
    struct bb_mac address;
};

/* One ioctl, on any socket. `request` comes with all but the name. */
bool bb_interface_ask(int socket, const char *name, unsigned long what, struct ifreq *request);

/* Its index, or 0 with an error that says what to do. */
int bb_interface_index(int socket, const char *name, struct bb_error *error);

bool bb_interface_find(const char *name, struct bb_interface *found, struct bb_error *error);

/* The bits of Linux's enum netdev_xdp_act. False before Linux 6.3, which does not tell. */
bool bb_interface_xdp_features(int index, uint64_t *features);

#endif
