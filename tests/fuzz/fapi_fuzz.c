/* Whatever a MAC sends, the engine gets only PDUs that hold, and the MAC gets whole messages. Each PUSCH with data that
 * was accepted gets one CRC, and each PUCCH one report. The first byte chooses the cell, and how the rest is cut up. */
#include "tests/fuzz/mac_engine.h"

#include "base/clock.h"
#include "mac/uci_indication.h"

enum { FIRST_SLOT = 513 * 20 + 19, CELLS = 3 };

static struct bb_session *sessions[CELLS];
static uint64_t crcs, pucch_reports;

static void start(void)
{
    static const char text[] =
        "cells:\n"
        "- {name: a, pci: 7, scs_khz: 30, prbs: 51, antennas: 4, mac: {socket: a, srs_ports: 6},\n"
        "   uplink: {prach: {config_index: 0, root_index: 1, zero_correlation_zone: 1}},\n"
        "   downlink: {ssb: {period_ms: 5}},\n"
        "   fronthaul: {listen: '127.0.0.1:1', radio: '127.0.0.1:2'}}\n"
        "- {name: b, pci: 9, scs_khz: 30, prbs: 51, antennas: 8, mac: {socket: b}, tdd_pattern: DDDSU,\n"
        "   carrier_hz: 3500010000, uplink: {channel_from: srs}, downlink: {precoding: zf},\n"
        "   fronthaul: {listen: '127.0.0.1:3', radio: '127.0.0.1:4'}}\n"
        "- {name: c, pci: 7, scs_khz: 30, prbs: 51, antennas: 8, mac: {socket: c},\n"
        "   uplink: {channel_from: srs, prach: {config_index: 0, root_index: 1, zero_correlation_zone: 1}},\n"
        "   fronthaul: {split: 7.2, category: B, listen: '127.0.0.1:5', radio: '127.0.0.1:6'}}\n";
    struct bb_error error;
    struct bb_config *config = bb_config_parse("c.yaml", text, strlen(text), BB_CONFIG_LIVE, &error);
    REQUIRE(config);
    for (int i = 0; i < CELLS; i++)
        REQUIRE((sessions[i] = bb_session_create(&config->cells[i], &error)));
    bb_config_free(config);
    bb_log_set_level(BB_LOG_ERROR);
}

static void read_uci(struct bb_codec *body, int count)
{
    for (int i = 0, type = 0; i < count; i++) {
        struct bb_fapi_uci uci = {0};
        struct bb_codec pdu;
        REQUIRE(bb_fapi_next_pdu(body, &type, &pdu));
        bb_fapi_uci(&pdu, (enum bb_fapi_uci_type)type, &uci);
        REQUIRE(!pdu.overrun && pdu.at == pdu.end);
        pucch_reports += type != BB_FAPI_UCI_PUSCH;
    }
}

/* Counts the CRCs and the reports of PUCCH among what the MAC would read. */
static void read_output(struct bb_codec *out)
{
    struct bb_codec in = {out->bytes, .end = out->at};
    REQUIRE(!out->overrun);
    while (in.at < in.end) {
        bb_codec_blank(&in, BB_FAPI_HEADER_BYTES);
        int type = bb_codec_value(&in, 0, 2);
        struct bb_codec body = bb_codec_part(&in, (size_t)bb_codec_value(&in, 0, 4));
        struct bb_fapi_slot slot = {0};
        REQUIRE(!in.overrun);
        bb_fapi_slot(&body, (enum bb_fapi_type)type, &slot);
        crcs += type == BB_FAPI_CRC_INDICATION ? (uint64_t)slot.pdus : 0;
        read_uci(&body, type == BB_FAPI_UCI_INDICATION ? slot.pdus : 0);
    }
    out->at = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!sessions[0])
        start();
    if (size == 0 || size > sessions[0]->stream.longest)
        return 0;
    struct bb_session *session = sessions[data[0] >> 6 == 2 ? 2 : data[0] % 2];
    struct bb_request_queue *queue = session->queue;
    bb_session_attach(session, -1);
    start_from_the_file(session);
    atomic_store(&queue->stats.state, data[0] & 2 ? BB_MAC_IDLE : BB_MAC_RUNNING);
    bb_counter_set(&queue->stats.events[BB_MAC_PUSCH], crcs = 0);
    bb_counter_set(&queue->stats.events[BB_MAC_PUCCH], pucch_reports = 0);
    size_t step = 1 + 16 * (size_t)(data[0] >> 2);
    int64_t number = FIRST_SLOT;
    for (size_t at = 1; at < size; at += step, number++) {
        size_t count = size - at < step ? size - at : step;
        memcpy(session->stream.in.bytes + session->stream.in.end, data + at, count);
        session->stream.in.end += count;
        bb_request_queue_announce(queue, number, at == 1);
        follow_carrier(session);
        bb_session_turn(session, 0);
        play_engine(queue, BB_UPLINK, number);
        play_engine(queue, BB_DOWNLINK, number);
        read_output(&session->stream.out);
    }
    bb_session_turn(session, BB_NEVER - 1);
    read_output(&session->stream.out);
    REQUIRE(bb_session_is_quiet(session) && crcs == bb_counter_get(&queue->stats.events[BB_MAC_PUSCH]));
    REQUIRE(pucch_reports == bb_counter_get(&queue->stats.events[BB_MAC_PUCCH]));
    return 0;
}
