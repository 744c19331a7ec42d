/* Sockets that carry eCPRI straight in Ethernet frames. Any thread. */
#ifndef BB_FRONTHAUL_TRANSPORT_PACKET_SOCKET_H
#define BB_FRONTHAUL_TRANSPORT_PACKET_SOCKET_H

#include "base/error.h"
#include "fronthaul/wire/ethernet.h"

/* A packet socket that is on no interface yet, or -1 on error. Only one that `receives` gets the eCPRI frames. */
int bb_ethernet_open(bool receives, struct bb_error *error);

/* Puts it on the wire's interface, unless it is there already; an interface that was made anew is another one. With
 * `own` it also gets the frames for that address. */
bool bb_ethernet_attach(int socket, const struct bb_wire *wire, bool receives, const struct bb_mac *own,
                        struct bb_error *error);

bool bb_ethernet_is_attached(int socket, const char *interface);

/* The address of the interface that it is on. */
struct bb_mac bb_ethernet_address(int socket);

/* "does not exist", "is down" or "has no carrier"; or NULL if the interface is up. Any socket will do. */
const char *bb_ethernet_link_fault(int socket, const char *interface);

#endif
