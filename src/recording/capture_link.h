/* From a capture's record, through its link layer and any IP and UDP, to eCPRI. Pure functions; any thread. */
#ifndef BB_RECORDING_CAPTURE_LINK_H
#define BB_RECORDING_CAPTURE_LINK_H

#include "nr/wire.h"

enum bb_record_kind {
    BB_RECORD_ECPRI,
    BB_RECORD_SNAPPED,  /* eCPRI of which only the start was captured */
    BB_RECORD_FRAGMENT, /* the first IP fragment of a datagram of eCPRI */
    BB_RECORD_PTP,
    BB_RECORD_OTHER,
    BB_RECORD_KINDS,
};

struct bb_endpoint {
    struct bb_mac mac; /* not given over UDP, or where the capture does not have it */
    uint8_t ip[16];
    int port;
};

struct bb_packet_flow {
    int family; /* AF_INET or AF_INET6 over UDP, and else 0 */
    int vlan;   /* of the innermost tag, or BB_NO_VLAN */
    int priority;
    struct bb_endpoint from, to;
};

struct bb_captured {
    int64_t time_ns; /* since 1970 */
    struct bb_packet_flow flow;
    const uint8_t *bytes; /* from the eCPRI header on, with any padding */
    size_t length;
    bool has_fcs; /* at the end of those bytes */
};

/* `link_type` is one of libpcap's DLT values. */
bool bb_link_is_known(int link_type);

/* Of a record that was `full_length` on the link. With BB_RECORD_ECPRI it sets all of `packet` but the time. */
enum bb_record_kind bb_link_unwrap(int link_type, const uint8_t *bytes, size_t length, size_t full_length,
                                   struct bb_captured *packet);

/* Whether an Ethernet frame was captured with its frame check sequence. It is slow. */
bool bb_link_ends_in_fcs(const uint8_t *bytes, size_t length);

/* The length of the eCPRI messages that begin here and belong together, by their headers; or 0 if there are none. */
size_t bb_link_first_datagram(const uint8_t *bytes, size_t length);

/* A capture on the sending host shows a train of datagrams as one. This is the length of the first of them, even if its
 * payload size is wrong; or 0 if it is not eCPRI. */
size_t bb_link_split_train(const uint8_t *bytes, size_t length);

/* The sender's port does not count, since it changes when a radio restarts; nor does the priority. */
bool bb_packet_flow_equal(const struct bb_packet_flow *a, const struct bb_packet_flow *b);

struct bb_endpoint_text {
    char text[64];
};

/* An address and port, a MAC address, or "unknown". */
struct bb_endpoint_text bb_describe_endpoint(int family, const struct bb_endpoint *endpoint);

#endif
