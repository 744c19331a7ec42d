/* Whatever a VNF sends on P5 and P7, the engine gets only PDUs that hold, the VNF gets whole messages, and each PUSCH
 * with data that was accepted gets one CRC. With an odd first byte the cell starts running. Then come records of a
 * kind, a 16-bit length and bytes. */
#include "tests/fuzz/mac_engine.h"

#include "base/clock.h"
#include "mac/pnf.h"

enum { FIRST_SLOT = 513 * 20 + 19, VNF_PORT = 50011 };

/* The third is given its header, since no fuzzer finds a checksum: it has a type of 8 bits and a segment of 16. */
enum kind { P5_BYTES, DATAGRAM, SEALED_DATAGRAM, NEXT_SLOT, KINDS };

static struct bb_pnf pnf;
static uint64_t crcs;

static void check_datagram(void *context, const uint8_t head[BB_P7_HEADER_BYTES], const uint8_t *body, size_t length)
{
    (void)context;
    static uint8_t bytes[BB_P7_SEGMENT_BYTES];
    struct bb_codec datagram = {bytes, .end = BB_P7_HEADER_BYTES + length, .big_endian = true};
    REQUIRE(datagram.end <= sizeof bytes);
    memcpy(bytes, head, BB_P7_HEADER_BYTES);
    memcpy(bytes + BB_P7_HEADER_BYTES, body, length);
    struct bb_p7_header header;
    struct bb_error error;
    struct bb_fapi_slot slot = {0};
    REQUIRE(bb_p7_read_header(&datagram, &header, &error));
    bb_fapi_slot(&datagram, (enum bb_fapi_type)header.type, &slot);
    crcs += header.type == BB_FAPI_CRC_INDICATION ? (uint64_t)slot.pdus : 0;
}

static void start(void)
{
    static const char text[] = "cells: [{name: a, pci: 417, scs_khz: 30, prbs: 24, antennas: 2,"
                               " mac: {nfapi: '127.0.0.1:3'}, fronthaul: {listen: '127.0.0.1:1', radio: '127.0.0.1:2'},"
                               " uplink: {prach: {config_index: 98, root_index: 1, zero_correlation_zone: 13}}}]";
    struct bb_error error;
    struct bb_config *config = bb_config_parse("c.yaml", text, strlen(text), BB_CONFIG_LIVE, &error);
    REQUIRE(config);
    struct bb_session *session = bb_session_create(config->cells, &error);
    REQUIRE(session && bb_pnf_init(&pnf, session, &error));
    pnf.send = check_datagram;
    pnf.own_p7.any.sa_family = AF_INET;
    bb_config_free(config);
    bb_log_set_level(BB_LOG_ERROR);
}

static void take_turn(int64_t now_ns)
{
    follow_carrier(pnf.session);
    bb_pnf_turn(&pnf, now_ns);
    struct bb_stream written = {
        .in = {pnf.p5.out.bytes, .end = pnf.p5.out.at, .big_endian = true}, .longest = pnf.p5.longest, .is_p5 = true};
    for (struct bb_message message; bb_stream_next(&written, &message);)
        REQUIRE(!message.body.overrun);
    REQUIRE(!pnf.p5.out.overrun && written.in.at == written.in.end);
    pnf.p5.out.at = 0;
}

/* In memory of its own size, so that the sanitiser sees its end. */
static void deliver(struct bb_codec record, bool sealed)
{
    struct bb_p7_header header = {0};
    if (sealed) {
        header.type = bb_codec_value(&record, 0, 1);
        int segment = bb_codec_value(&record, 0, 1);
        header.more = segment >= BB_P7_MOST_SEGMENTS;
        header.segment = segment % BB_P7_MOST_SEGMENTS;
        header.sequence = bb_codec_value(&record, 0, 1);
    }
    size_t head = sealed ? BB_P7_HEADER_BYTES : 0, length = record.end - record.at;
    uint8_t *bytes = malloc(head + length + !(head + length));
    REQUIRE(bytes);
    memcpy(bytes + head, record.bytes + record.at, length);
    if (sealed)
        bb_p7_put_header(bytes, &header, bytes + head, length);
    union bb_endpoint from = pnf.vnf_p7;
    bb_pnf_take_datagram(&pnf, &from, (struct bb_codec){bytes, .end = head + length});
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!pnf.session)
        start();
    if (size == 0 || size > pnf.p5.longest)
        return 0;
    struct bb_request_queue *queue = pnf.session->queue;
    bb_pnf_attach(&pnf, -1);
    start_from_the_file(pnf.session);
    atomic_store(&queue->stats.state, data[0] & 1 ? BB_MAC_RUNNING : BB_MAC_IDLE);
    pnf.vnf_p7.v4.sin_port = data[0] & 1 ? htons(VNF_PORT) : 0;
    bb_counter_set(&queue->stats.events[BB_MAC_PUSCH], crcs = 0);
    int64_t number = FIRST_SLOT;
    bb_request_queue_announce(queue, number, true);
    for (struct bb_codec in = {(uint8_t *)data, 1, size, .big_endian = true}; in.at + 3 <= in.end;) {
        take_turn(number * BB_MS);
        enum kind kind = (enum kind)(bb_codec_value(&in, 0, 1) % KINDS);
        int length = bb_codec_value(&in, 0, 2);
        struct bb_codec record = bb_codec_part(&in, (size_t)bb_min(length, (int)(in.end - in.at)));
        REQUIRE(record.bytes);
        if (kind == P5_BYTES) {
            memcpy(pnf.p5.in.bytes + pnf.p5.in.end, record.bytes, record.end);
            pnf.p5.in.end += record.end;
        } else if (kind != NEXT_SLOT) {
            deliver(record, kind == SEALED_DATAGRAM);
        } else {
            play_engine(queue, BB_UPLINK, number);
            play_engine(queue, BB_DOWNLINK, number);
            bb_request_queue_announce(queue, ++number, false);
        }
    }
    take_turn(BB_NEVER - 1);
    REQUIRE(bb_session_is_quiet(pnf.session) && crcs == bb_counter_get(&queue->stats.events[BB_MAC_PUSCH]));
    return 0;
}
