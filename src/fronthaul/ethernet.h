/* eCPRI straight in Ethernet frames: their headers, and packet sockets. Any thread. */
#ifndef BB_FRONTHAUL_ETHERNET_H
#define BB_FRONTHAUL_ETHERNET_H

#include "base/error.h"
#include "nr/wire.h"

enum { BB_ETHERTYPE_ECPRI = 0xaefe, BB_ETHERNET_MAX_HEADER = 18, BB_ETHERNET_LEAST_FRAME = 60 };

struct bb_frame {
    const uint8_t *to, *from; /* MAC addresses; NULL where a capture does not have them */
    int vlan;                 /* of the innermost tag, or BB_NO_VLAN */
    int ethertype;
    const uint8_t *payload; /* with any padding */
    size_t length;
};

/* False if it is too short for its header. */
bool bb_frame_parse(const uint8_t *bytes, size_t length, struct bb_frame *frame);

/* Passes over the VLAN tags at the start of a frame's payload. False if it is too short for them. */
bool bb_frame_untag(struct bb_frame *frame);

/* Of a frame to the radio, or from it. An address that is not given is a made-up one. Returns its length. */
int bb_frame_write_header(const struct bb_wire *wire, bool from_radio, uint8_t header[BB_ETHERNET_MAX_HEADER]);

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
