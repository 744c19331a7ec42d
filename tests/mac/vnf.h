/* A VNF on the test's own address, for a real daemon's cell with `mac: {VNF_KEYS}`. There is one at a time. */
#ifndef BB_TESTS_MAC_VNF_H
#define BB_TESTS_MAC_VNF_H

#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#include "tests/mac/nfapi_wire.h"
#include "tests/support/site.h"

#define VNF_KEYS "nfapi: '@:25001', nfapi_transport: tcp"
enum { VNF_P5_PORT = 25001, VNF_P7_PORT = 25011, VNF_PATIENCE_MS = 60000 };

static struct {
    int listener, p5, p7; /* 0 if they are closed */
    int protocol;         /* of P5; 0 is TCP */
    bool everywhere;      /* it is bound to all addresses, as OpenAirInterface's is */
    struct sockaddr_in pnf;
} vnf;

static inline int vnf_bound_socket(int type, int port, bool reuses)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), .sin_addr = {inet_addr(air_address())}};
    address.sin_addr.s_addr = vnf.everywhere ? INADDR_ANY : address.sin_addr.s_addr;
    int fd = socket(AF_INET, type | SOCK_CLOEXEC, type == SOCK_STREAM ? vnf.protocol : 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){reuses}, sizeof(int));
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

static inline bool vnf_can_read(int fd, int ms)
{
    return poll(&(struct pollfd){fd, .events = POLLIN}, 1, ms) == 1;
}

/* As a MAC that is killed. */
static inline void vnf_close(void)
{
    const int fds[] = {vnf.listener, vnf.p5, vnf.p7};
    for (int i = 0; i < BB_COUNT(fds); i++)
        if (fds[i] > 0)
            close(fds[i]);
    vnf.listener = vnf.p5 = vnf.p7 = 0;
}

/* Waits for the PNF's call. */
static inline void vnf_open(void)
{
    vnf_close();
    vnf.listener = vnf_bound_socket(SOCK_STREAM, VNF_P5_PORT, true);
    assert_true(listen(vnf.listener, 1) == 0 && vnf_can_read(vnf.listener, VNF_PATIENCE_MS));
    vnf.p5 = accept4(vnf.listener, NULL, NULL, SOCK_CLOEXEC);
    vnf.p7 = vnf_bound_socket(SOCK_DGRAM, VNF_P7_PORT, false); /* now that none can come for the last connection */
}

/* The next P5 message, with its header. It lasts until the next call. */
static inline struct bb_codec vnf_hear(void)
{
    static uint8_t bytes[MOST_WIRE];
    assert_true(vnf_can_read(vnf.p5, VNF_PATIENCE_MS));
    ssize_t message = recv(vnf.p5, bytes, sizeof bytes, MSG_PEEK);
    assert_int_equal(recv(vnf.p5, bytes, P5_HEADER, MSG_WAITALL), P5_HEADER);
    size_t length = (size_t)wire_at(bytes, 4, 4);
    if (vnf.protocol == IPPROTO_SCTP) /* OpenAirInterface's VNF takes each only as one whole message of SCTP */
        assert_int_equal(message, P5_HEADER + length);
    assert_true(length < sizeof bytes - P5_HEADER);
    assert_int_equal(length ? recv(vnf.p5, bytes + P5_HEADER, length, MSG_WAITALL) : 0, length);
    return (struct bb_codec){bytes, P5_HEADER, P5_HEADER + length, .big_endian = true};
}

/* Sends a P5 request, and returns its answer's error code, or 0 if it has none. */
static inline int vnf_ask(const struct bb_codec *request)
{
    int type = wire_at(request->bytes, 2, 2);
    assert_int_equal(send(vnf.p5, request->bytes, request->at, MSG_NOSIGNAL), request->at);
    struct bb_codec answer = vnf_hear();
    assert_int_equal(wire_at(answer.bytes, 2, 2), type == BB_FAPI_START_REQUEST ? 0x108 : type + 1);
    int code = bb_codec_value(&answer, 0, 1);
    for (int left = type == BB_FAPI_PARAM_REQUEST ? bb_codec_value(&answer, 0, 1) : 0; left > 0; left--) {
        struct bb_fapi_tlv tlv = {0};
        bb_fapi_tlv(&answer, &tlv);
        vnf.pnf.sin_family = AF_INET;
        if (tlv.tag == 0x0103)
            vnf.pnf.sin_addr.s_addr = htonl((uint32_t)bb_fapi_tlv_number(&tlv));
        if (tlv.tag == 0x0105)
            vnf.pnf.sin_port = (uint16_t)bb_fapi_tlv_number(&tlv);
    }
    return code;
}

static inline int vnf_ask_hex(const char *hex)
{
    uint8_t bytes[64];
    struct bb_codec request = wire_writer(bytes, sizeof bytes);
    put_hex(&request, hex);
    return vnf_ask(&request);
}

static inline void vnf_send_from(int fd, struct bb_codec datagram)
{
    assert_int_equal(sendto(fd, datagram.bytes, datagram.end, 0, (struct sockaddr *)&vnf.pnf, sizeof vnf.pnf),
                     datagram.end);
}

/* The next P7 message, with its header. It lasts until the next call. */
static inline struct bb_codec vnf_receive(int *type)
{
    static uint8_t bytes[MOST_WIRE];
    assert_true(vnf_can_read(vnf.p7, VNF_PATIENCE_MS));
    ssize_t length = recv(vnf.p7, bytes, sizeof bytes, 0);
    assert_true(length >= P7_HEADER && wire_at(bytes, 4, 4) == length && wire_at(bytes, 0, 2) == 1);
    assert_int_equal((uint32_t)wire_at(bytes, 10, 4), wire_checksum(bytes, (size_t)length));
    *type = wire_at(bytes, 2, 2);
    return (struct bb_codec){bytes, P7_HEADER, (size_t)length, .big_endian = true};
}

static inline int send_config(const char *tlvs, const char *symbols)
{
    static uint8_t bytes[4096];
    struct bb_codec request = wire_writer(bytes, sizeof bytes);
    wire_put_config(&request, tlvs, symbols, VNF_P7_PORT);
    return vnf_ask(&request);
}

static inline void connect_mac(void)
{
    static const char *const requests[] = {P5_PNF_PARAM, P5_PNF_CONFIG, P5_PNF_START, P5_PARAM};
    vnf_open();
    for (int i = 0; i < BB_COUNT(requests); i++)
        assert_int_equal(vnf_ask_hex(requests[i]), 0);
}

static inline void start_mac(const char *tlvs, const char *symbols)
{
    connect_mac();
    assert_int_equal(send_config(tlvs, symbols), 0);
    assert_int_equal(vnf_ask_hex(P5_START), 0);
}

static inline struct bb_fapi_slot next_slot(void)
{
    for (int type = 0;;) {
        struct bb_codec body = vnf_receive(&type);
        if (type == BB_FAPI_SLOT_INDICATION)
            return (struct bb_fapi_slot){wire_at(body.bytes, P7_HEADER, 2),
                                         .slot = wire_at(body.bytes, P7_HEADER + 2, 2)};
    }
}

#endif
