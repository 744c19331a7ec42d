/* nFAPI's P7 datagrams (SCF 225): their header and checksum, and the segments of long messages. Pure; one thread. */
#ifndef BB_MAC_P7_H
#define BB_MAC_P7_H

#include "mac/stream.h"

enum {
    BB_P7_HEADER_BYTES = 18,
    BB_P7_SEGMENT_BYTES = 65000, /* the longest datagram that is sent */
    BB_P7_MOST_BYTES = 65536,    /* and that can come */
    BB_P7_MOST_SEGMENTS = 128,
    BB_P7_ASSEMBLIES = 4, /* messages whose segments may be mixed up */
};

struct bb_p7_header {
    int phy_id, type, segment, sequence;
    bool more;
};

/* Writes the header of a datagram with this body. */
void bb_p7_put_header(uint8_t bytes[BB_P7_HEADER_BYTES], const struct bb_p7_header *header, const uint8_t *body,
                      size_t length);

/* Leaves `datagram` at the body. */
bool bb_p7_read_header(struct bb_codec *datagram, struct bb_p7_header *header, struct bb_error *error);

struct bb_p7_assembly {
    int type, sequence;
    int come, count; /* segments; the second is 0 until the last has come, and the first if it is free */
    int overtaken;   /* by so many messages */
    int64_t begun_ns;
    struct bb_codec store; /* the segments as they came */
    struct bb_p7_segment {
        bool has_come;
        size_t at, length;
    } segments[BB_P7_MOST_SEGMENTS];
};

struct bb_p7_reassembler {
    struct bb_p7_assembly assemblies[BB_P7_ASSEMBLIES];
    struct bb_codec whole;
    int abandoned; /* messages that never became whole, for its user to count and clear */
};

/* For bodies of up to `longest` bytes. It is to be freed either way. */
bool bb_p7_reassembler_init(struct bb_p7_reassembler *reassembler, size_t longest, struct bb_error *error);
void bb_p7_reassembler_free(struct bb_p7_reassembler *reassembler);
void bb_p7_reassembler_clear(struct bb_p7_reassembler *reassembler);

enum bb_p7_outcome { BB_P7_REFUSED, BB_P7_KEPT, BB_P7_WHOLE };

/* A whole message lasts until the next call, and may lie in `datagram`. One that is refused has its type, or -1. */
enum bb_p7_outcome bb_p7_take(struct bb_p7_reassembler *reassembler, struct bb_codec datagram, int64_t now_ns,
                              struct bb_message *message, struct bb_error *error);

#endif
