/* eCPRI straight in Ethernet frames: their headers. Any thread. */
#ifndef BB_FRONTHAUL_WIRE_ETHERNET_H
#define BB_FRONTHAUL_WIRE_ETHERNET_H

#include "nr/wire.h"

enum { BB_ETHERTYPE_ECPRI = 0xaefe, BB_ETHERNET_MAX_HEADER = 18, BB_ETHERNET_LEAST_FRAME = 60 };

enum { BB_ETHERNET_ADDRESS_BYTES = 2 * BB_MAC_BYTES, BB_ETHERNET_TAG_BYTES = 4 };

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

/* The same for one of the wire's several radios. */
int bb_frame_write_header_of(const struct bb_wire *wire, int radio, bool from_radio,
                             uint8_t header[BB_ETHERNET_MAX_HEADER]);

/* The radio that such a made-up address stands for, or -1. */
int bb_frame_made_up_radio(const uint8_t address[BB_MAC_BYTES]);

#endif
