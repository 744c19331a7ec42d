/* The PNF's side of nFAPI (SCF 225) for one cell. It answers what concerns the PNF itself, and passes the rest between
 * the wire and a session. It makes no system call but to log, and time is an argument. One thread. */
#ifndef BB_MAC_PNF_H
#define BB_MAC_PNF_H

#include <netinet/in.h>

#include "mac/p7.h"
#include "mac/session.h"

enum bb_nfapi_type {
    BB_NFAPI_PNF_PARAM_REQUEST = 0x100, /* each is answered by the next number */
    BB_NFAPI_PNF_CONFIG_REQUEST = 0x102,
    BB_NFAPI_PNF_START_REQUEST = 0x104,
    BB_NFAPI_PNF_STOP_REQUEST = 0x106,
    BB_NFAPI_START_RESPONSE = 0x108,
    BB_NFAPI_TIMING_INFO = 0x182,
};

/* Of either family. */
union bb_endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static inline uint8_t *bb_endpoint_host(const union bb_endpoint *endpoint)
{
    return endpoint->any.sa_family == AF_INET ? (uint8_t *)&endpoint->v4.sin_addr : (uint8_t *)&endpoint->v6.sin6_addr;
}

static inline size_t bb_endpoint_host_bytes(const union bb_endpoint *endpoint)
{
    return endpoint->any.sa_family == AF_INET ? sizeof endpoint->v4.sin_addr : sizeof endpoint->v6.sin6_addr;
}

static inline bool bb_endpoints_share_host(const union bb_endpoint *a, const union bb_endpoint *b)
{
    return a->any.sa_family == b->any.sa_family &&
           memcmp(bb_endpoint_host(a), bb_endpoint_host(b), bb_endpoint_host_bytes(a)) == 0;
}

/* The wildcard. */
static inline bool bb_endpoint_is_any(const union bb_endpoint *endpoint)
{
    return bb_endpoints_share_host(endpoint, &(union bb_endpoint){.v6.sin6_family = endpoint->any.sa_family});
}

struct bb_pnf {
    struct bb_session *session;
    struct bb_stream p5;
    /* Sends a datagram to vnf_p7. */
    void (*send)(void *context, const uint8_t header[BB_P7_HEADER_BYTES], const uint8_t *body, size_t length);
    void *context;
    union bb_endpoint own_p7, vnf_p7; /* the second has port 0 until a CONFIG.request has given one */

    struct bb_p7_reassembler reassembler;
    struct bb_codec scratch;
    int phy_id, ports, sequence;
    bool ended_with_slot; /* the last datagram that was sent is a SLOT.indication */
};

/* It is to be freed either way. */
bool bb_pnf_init(struct bb_pnf *pnf, struct bb_session *session, struct bb_error *error);
void bb_pnf_free(struct bb_pnf *pnf);

/* P5 has connected on `fd`, or with -1 has gone. What the last MAC asked for is dropped. */
void bb_pnf_attach(struct bb_pnf *pnf, int fd);

/* Takes what has come on P5, gives the session its turn, and passes its messages on. Returns as bb_session_turn. */
int64_t bb_pnf_turn(struct bb_pnf *pnf, int64_t now_ns);

/* After a turn. It changes the datagram's bytes. */
void bb_pnf_take_datagram(struct bb_pnf *pnf, const union bb_endpoint *from, struct bb_codec datagram);

/* Sends a message that asks nothing of the MAC. */
void bb_pnf_send_timing_info(struct bb_pnf *pnf);

#endif
