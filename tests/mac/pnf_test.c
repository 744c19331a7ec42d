/* A PNF with no socket: the test plays the VNF, and the engine's thread. */
#include "tests/mac/session_rig.h"

#include <arpa/inet.h>

#include "mac/oai.h"
#include "mac/pdcch_pdu.h"
#include "mac/pnf.h"
#include "mac/prach_pdu.h"
#include "mac/srs_pdu.h"
#include "tests/mac/nfapi_wire.h"

enum { VNF_PORT = 50011, MORE = 0x8000, BLOCK_BYTES = 1005 };

static struct bb_pnf pnf;
static union bb_endpoint vnf;
static uint8_t sent_bytes[MOST_WIRE], body_bytes[MOST_WIRE];
static struct bb_codec sent; /* the datagrams, one after another */

static void keep_datagram(void *context, const uint8_t header[BB_P7_HEADER_BYTES], const uint8_t *body, size_t length)
{
    (void)context;
    bb_codec_bytes(&sent, &header, BB_P7_HEADER_BYTES);
    bb_codec_bytes(&sent, &body, length);
}

static void say_drafted(void)
{
    struct bb_codec *in = &pnf.p5.in;
    memcpy(in->bytes + in->end, draft.bytes, draft.at);
    in->end += draft.at;
    draft.at = 0;
    bb_pnf_turn(&pnf, now_ns);
}

static void say(const char *hex)
{
    put_hex(&draft, hex);
    say_drafted();
}

static void connect_pnf(void)
{
    struct bb_error error;
    struct bb_cell_config *cell = (struct bb_cell_config *)known_cell("");
    cell->mac.nfapi = cell->fronthaul.listen;
    bb_pnf_free(&pnf);
    connect_to_cell(cell);
    assert_true(bb_pnf_init(&pnf, session, &error));
    bb_pnf_attach(&pnf, -1);
    atomic_store(&queue->stats.state, BB_MAC_IDLE);
    pnf.send = keep_datagram;
    vnf.v4 = (struct sockaddr_in){AF_INET, htons(VNF_PORT), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    pnf.own_p7.v4 = (struct sockaddr_in){AF_INET, htons(0xC35A), .sin_addr = {htonl(0x7F000009)}};
    draft.big_endian = true;
    sent = wire_writer(sent_bytes, sizeof sent_bytes);
    now_ns = 0;
}

static void go_to(int64_t number)
{
    bb_request_queue_announce(queue, number, false);
    bb_pnf_turn(&pnf, now_ns);
}

static void start_pnf(void)
{
    connect_pnf();
    wire_put_config(&draft, TLVS_PRACH, "", VNF_PORT);
    say(P5_START);
    assert_written(&pnf.p5.out, "000100030000000500000000000000"
                                "0001010800000001000000");
    go_to(N);
    sent.at = 0;
}

static void deliver(struct bb_codec datagram)
{
    bb_pnf_take_datagram(&pnf, &vnf, datagram);
}

static uint64_t events(enum bb_mac_event event)
{
    return bb_counter_get(&queue->stats.events[event]);
}

TEST(p5_is_answered_as_openairinterfaces_l1_answers_it)
{
    connect_pnf();
    say(P5_PNF_PARAM);
    assert_written(&pnf.p5.out, "000001010000001a00000001"
                                "10010013"
                                "00010000000100000000000000000404000000"
                                "00");
    say(P5_PNF_CONFIG P5_PNF_START);
    assert_written(&pnf.p5.out, "0000010300000001000000"
                                "0000010500000004000000000000");
    say("0001000000");
    assert_int_equal(pnf.p5.out.at, 0);
    say("0000000000");
    assert_written(&pnf.p5.out, "00010001000000220000"
                                "0004"
                                "0001000200010000"
                                "0002000200000000"
                                "010300047f000009"
                                "010500025ac30000");
}

TEST(a_slot_indication_has_the_recorded_bytes)
{
    start_pnf();
    pnf.sequence = 0x4f;
    go_to(179 * 20 + 19);
    assert_written(&sent, RECORDED_SLOT);
    say(P5_STOP);
    assert_written(&pnf.p5.out, "00010006000000000000");
}

TEST(a_vnf_that_is_sent_something_before_every_slot_indication_misses_none)
{
    start_pnf();
    for (int i = 1; i <= 2 * BB_QUEUE_SLOTS; i++) {
        size_t begun = bb_fapi_begin(out, 0, BB_FAPI_CRC_INDICATION);
        bb_fapi_slot(out, BB_FAPI_CRC_INDICATION, &(struct bb_fapi_slot){0});
        bb_fapi_end(out, begun);
        go_to(N + i);
    }
    assert_int_equal(events(BB_MAC_SLOTS_SKIPPED), 0);
    assert_int_equal(events(BB_MAC_SLOTS), 1 + 2 * BB_QUEUE_SLOTS);
}

TEST(a_config_without_a_port_or_with_a_contradiction_is_refused)
{
    connect_pnf();
    wire_put_config(&draft, "", "", 0);
    say_drafted();
    assert_written(&pnf.p5.out, "000000030000000500000200000000");
    wire_put_config(&draft, "100c000200090000", "", VNF_PORT);
    say_drafted();
    assert_written(&pnf.p5.out, "000000030000000d00000201000000100c000200090000");
    assert_true(refusals(BB_MAC_WRONG_CONFIG) == 2 && queue->stats.state == BB_MAC_IDLE && !pnf.vnf_p7.v4.sin_port);
}

TEST(a_message_on_the_wrong_interface_or_too_long_for_p5_costs_only_itself)
{
    start_pnf();
    deliver(wire_datagram(BB_FAPI_STOP_REQUEST, 0, NULL, 0));
    say("00010081000000000000");
    assert_true(refusals(BB_MAC_UNSUPPORTED) == 2 && queue->stats.state == BB_MAC_RUNNING);
    say("00010002001000000000");
    for (size_t left = 1 << 20; left; left -= sizeof body_bytes) {
        pnf.p5.in.at = 0;
        pnf.p5.in.end = sizeof body_bytes;
        bb_pnf_turn(&pnf, now_ns);
    }
    say(P5_STOP);
    assert_true(refusals(BB_MAC_MALFORMED) == 1 && queue->stats.state == BB_MAC_CONFIGURED);
}

TEST(p7_is_taken_only_from_the_address_that_config_gave)
{
    connect_pnf();
    deliver(wire_prach_request(513, 19, 7));
    wire_put_config(&draft, TLVS_PRACH "010000047f000005", "", VNF_PORT);
    say(P5_START);
    go_to(N);
    deliver(wire_prach_request(513, 19, 7));
    vnf.v4 = (struct sockaddr_in){AF_INET, htons(VNF_PORT + 1), .sin_addr = {htonl(0x7F000005)}};
    deliver(wire_prach_request(513, 19, 7));
    assert_true(refusals(BB_MAC_FOREIGN) == 3 && events(BB_MAC_PRACH) == 0);
    vnf.v4.sin_port = htons(VNF_PORT);
    deliver(wire_prach_request(513, 19, 7));
    assert_true(refusals(BB_MAC_FOREIGN) == 3 && events(BB_MAC_PRACH) == 3);
}

TEST(a_damaged_or_late_datagram_costs_only_itself)
{
    start_pnf();
    size_t length = wire_prach_request(513, 19, 7).end, damaged = 0;
    for (size_t at = 0; at < length; at++) {
        struct bb_codec datagram = wire_prach_request(513, 19, 7);
        deliver((struct bb_codec){datagram.bytes, .end = at});
        datagram.bytes[at] ^= 0x10;
        if (at < 14 || at >= P7_HEADER) /* nothing covers the timestamp */
            deliver(datagram), damaged++;
    }
    assert_int_equal(refusals(BB_MAC_MALFORMED), length + damaged);
    assert_true(events(BB_MAC_PRACH) == 0 && pnf.p5.out.at == 0);
    assert_null(bb_request_queue_take(queue, BB_UPLINK, N - 1));
    deliver(wire_prach_request(513, 18, 7));
    assert_written(&pnf.p5.out, "00010007000000060000020100128106");
    deliver(wire_prach_request(513, 19, 7));
    assert_true(refusals(BB_MAC_LATE) == 1 && events(BB_MAC_PRACH) == 3);
}

static uint8_t byte_of_block(int at)
{
    return (uint8_t)(at * 7 + at / 256);
}

/* Sends a DL_TTI with one PDSCH, and leaves its TX_DATA in body_bytes. Both are in OpenAirInterface's way. */
static size_t ask_for_block(int64_t number)
{
    struct bb_fapi_channel pdu = channel(BB_DOWNLINK, 1);
    struct bb_fapi_slot slot = bb_fapi_slot_of(&session->config.cell, number, 1);
    pdu.rb_size = 50;
    pdu.tb_bytes = BLOCK_BYTES;
    pdu.power_offset = pdu.power_offset_ss = 0;
    bb_fapi_slot(&draft, BB_FAPI_DL_TTI_REQUEST, &slot);
    put_channel(BB_DOWNLINK, pdu);
    deliver(wire_datagram(BB_FAPI_DL_TTI_REQUEST, 0, draft.bytes, draft.at));
    draft.at = 0;
    struct bb_codec body = wire_writer(body_bytes, sizeof body_bytes);
    bb_fapi_slot(&body, BB_FAPI_TX_DATA_REQUEST, &slot);
    put_hex(&body, "000000000001000000010000");
    bb_codec_value(&body, BLOCK_BYTES, 4);
    for (int at = 0; at < BLOCK_BYTES + 3; at++)
        bb_codec_value(&body, byte_of_block(at ^ 3), 1);
    return body.at;
}

static void deliver_segment(size_t length, int segment, int sequence)
{
    enum { EACH = 300 };
    size_t at = EACH * (size_t)segment;
    bool more = at + EACH < length;
    deliver(wire_datagram(BB_FAPI_TX_DATA_REQUEST, (more ? MORE : 0) | segment << 8 | sequence, body_bytes + at,
                          more ? EACH : length - at));
}

static void expect_block(int64_t number)
{
    struct bb_tti_request *tti = take(BB_DOWNLINK, number, 1);
    assert_true(tti->request.pdus->grant.power_db == 0);
    for (int at = 0; at < BLOCK_BYTES; at++)
        assert_int_equal(tti->bytes[at], byte_of_block(at));
    bb_tti_finish(tti, NULL);
}

TEST(a_request_that_is_cut_short_leaves_its_slot_to_a_whole_one)
{
    start_pnf();
    struct bb_codec whole = wire_prach_request(513, 19, 7);
    size_t length = whole.end - P7_HEADER;
    memcpy(body_bytes, whole.bytes + P7_HEADER, length);
    deliver(wire_datagram(BB_FAPI_UL_TTI_REQUEST, 0, body_bytes, length / 2));
    for (uint64_t again = 0; again < 2; again++) {
        deliver(wire_prach_request(513, 19, 7));
        assert_true(events(BB_MAC_PRACH) == 3 && refusals(BB_MAC_INVALID) == again);
    }
    length = ask_for_block(N);
    deliver(wire_datagram(BB_FAPI_TX_DATA_REQUEST, 0, body_bytes, length / 2));
    deliver(wire_datagram(BB_FAPI_TX_DATA_REQUEST, 0, body_bytes, length));
    expect_block(N);
    assert_int_equal(refusals(BB_MAC_MALFORMED), 2);
}

TEST(segments_are_joined_in_any_order_and_between_other_messages)
{
    static const int orders[][4] = {{0, 1, 2, 3}, {3, 2, 1, 0}, {1, 3, 0, 2}};
    start_pnf();
    for (int i = 0; i < BB_COUNT(orders); i++) {
        size_t length = ask_for_block(N + i);
        for (int nth = 0; nth < 4; nth++) {
            assert_int_equal(events(BB_MAC_PDSCH), i);
            deliver_segment(length, orders[i][nth], i);
            deliver(wire_prach_request(514, 4 * i + nth, 7));
        }
        expect_block(N + i);
    }
    assert_true(refusals(BB_MAC_MALFORMED) == 0 && events(BB_MAC_PRACH) == 36);
}

TEST(a_lost_doubled_or_stray_segment_costs_at_most_its_message)
{
    start_pnf();
    size_t length = ask_for_block(N);
    deliver_segment(length, 0, 1);
    deliver_segment(length, 3, 1);
    deliver_segment(length, 3, 1);
    deliver(wire_datagram(BB_FAPI_TX_DATA_REQUEST, MORE | 9 << 8 | 1, body_bytes, 8));
    deliver(wire_datagram(BB_FAPI_TX_DATA_REQUEST, 1 << 8 | 1, body_bytes, 8));
    assert_int_equal(refusals(BB_MAC_MALFORMED), 3);
    deliver_segment(length, 1, 1);
    deliver_segment(length, 2, 1);
    expect_block(N);

    /* Its rest never comes, and must not be taken for that of the next message with its sequence. */
    deliver(wire_datagram(BB_FAPI_TX_DATA_REQUEST, MORE | 2 << 8 | 2, sent_bytes, 300));
    for (int later = 0; later < 64; later++) {
        assert_int_equal(refusals(BB_MAC_MALFORMED), 3);
        deliver(wire_datagram(BB_FAPI_UL_TTI_REQUEST, 130 + later, (const uint8_t[9]){0}, 9));
    }
    assert_int_equal(refusals(BB_MAC_MALFORMED), 4);
    length = ask_for_block(N + 1);
    for (int segment = 0; segment < 4; segment++)
        deliver_segment(length, segment, 2);
    expect_block(N + 1);

    for (int segment = 0; segment * 60000 <= (int)session->stream.longest; segment++)
        deliver(wire_datagram(BB_FAPI_TX_DATA_REQUEST, MORE | segment << 8 | 3, sent_bytes, 60000));
    assert_int_equal(refusals(BB_MAC_MALFORMED), 5);
    for (int sequence = 4; sequence <= 4 + BB_P7_ASSEMBLIES; sequence++)
        deliver_segment(length, 0, sequence);
    assert_int_equal(refusals(BB_MAC_MALFORMED), 6);
}

TEST(a_long_indication_goes_in_segments)
{
    enum { BYTES = 2 * BB_P7_SEGMENT_BYTES };
    start_pnf();
    for (int at = 0; at < BYTES; at++)
        body_bytes[at] = byte_of_block(at);
    size_t begun = bb_fapi_begin(out, 0, BB_FAPI_RX_DATA_INDICATION);
    bb_codec_array(out, body_bytes, BYTES);
    bb_fapi_end(out, begun);
    bb_pnf_turn(&pnf, now_ns);
    size_t at = 0, joined = 0;
    for (int segment = 0; segment < 3; segment++) {
        const uint8_t *datagram = sent_bytes + at;
        size_t length = (size_t)wire_at(datagram, 4, 4);
        assert_true(segment == 2 || length == 65000);
        assert_int_equal(wire_at(datagram, 0, 4), 0x00010085);
        assert_int_equal(wire_at(datagram, 8, 2), (segment < 2 ? MORE : 0) | segment << 8 | 1);
        assert_int_equal((uint32_t)wire_at(datagram, 10, 4), wire_checksum(datagram, length));
        assert_memory_equal(datagram + P7_HEADER, body_bytes + joined, length - P7_HEADER);
        at += length;
        joined += length - P7_HEADER;
    }
    assert_true(at == sent.at && joined == BYTES);
}

/* That a body, in FAPI or in the dialect, is rewritten into the other. */
static void assert_rewritten(int type, const char *from, const char *to)
{
    put_hex(&draft, from);
    struct bb_message message = {type, draft.at, wire_reader(&draft)};
    if (type > BB_FAPI_TX_DATA_REQUEST)
        bb_oai_write(&message, 1, pnf.scratch);
    else
        bb_oai_read(&message, pnf.scratch);
    assert_written(&(struct bb_codec){message.body.bytes, .at = message.length}, to);
    draft.at = 0;
}

#define CORESET "0018000001000002f000000000000106020001a1000001ffff01a1000000040001001801000000000001"
#define SRS(position)                                                                                                  \
    "02010013010000000000030025460100000001001800000100000000" position "0500010000000000000000000100280004"
#define UCI(size) "0201001300010002" size "020000000146010096001f04000200"
#define RACH(count) "01a1001300ff90" count
#define SOUNDING(bytes) "02010013000001000000014601001f00000101000000000" bytes

TEST(what_no_recording_has_of_openairinterfaces_dialect_is_rewritten)
{
    connect_pnf();
    /* Twelve bits, 1010 1011 1100. */
    assert_rewritten(BB_FAPI_UL_DCI_REQUEST, "020100130100000032" CORESET "000cbc0a",
                     "020100130100000032" CORESET "000cabc0");
    assert_rewritten(BB_FAPI_UL_TTI_REQUEST, SRS("01"), SRS("0c"));
    assert_rewritten(BB_FAPI_TX_DATA_REQUEST,
                     "020100130001000000090007000000020001000000046c6c65680000000000010000006f",
                     "020100130001000000000007000000020000000468656c6c000000016f000000");
    assert_rewritten(BB_FAPI_UCI_INDICATION, UCI("0015") "08a5", UCI("0016") "08a500");
    assert_rewritten(BB_FAPI_UCI_INDICATION, UCI("0015") "0725", UCI("0015") "0725");
    assert_rewritten(BB_FAPI_RACH_INDICATION, "0201001301" RACH("02") "0500030000100025000400002000",
                     "0201001302" RACH("01") "05000300001000" RACH("01") "25000400002000");
    /* Two ports on two antennas, for a MAC with one. */
    assert_rewritten(BB_FAPI_SRS_INDICATION, SOUNDING("019") "010002000200040001a0a1a2a3b0b1b2b3c0c1c2c3d0d1d2d3000000",
                     SOUNDING("011") "0001000100040002a2a1a001c2c1c0a3000000c3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(p5_is_answered_as_openairinterfaces_l1_answers_it),
        cmocka_unit_test(a_slot_indication_has_the_recorded_bytes),
        cmocka_unit_test(a_vnf_that_is_sent_something_before_every_slot_indication_misses_none),
        cmocka_unit_test(a_config_without_a_port_or_with_a_contradiction_is_refused),
        cmocka_unit_test(a_message_on_the_wrong_interface_or_too_long_for_p5_costs_only_itself),
        cmocka_unit_test(p7_is_taken_only_from_the_address_that_config_gave),
        cmocka_unit_test(a_damaged_or_late_datagram_costs_only_itself),
        cmocka_unit_test(a_request_that_is_cut_short_leaves_its_slot_to_a_whole_one),
        cmocka_unit_test(segments_are_joined_in_any_order_and_between_other_messages),
        cmocka_unit_test(a_lost_doubled_or_stray_segment_costs_at_most_its_message),
        cmocka_unit_test(a_long_indication_goes_in_segments),
        cmocka_unit_test(what_no_recording_has_of_openairinterfaces_dialect_is_rewritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
