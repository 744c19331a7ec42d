/* Two attaches that were recorded between OpenAirInterface's MAC, L1 and UE, in the folder that BBPOOL_PHONE names.
 * Every request must be accepted; and where a slot's samples are given, the engine must send the same signal, or report
 * what OpenAirInterface's L1 did. The messages are nFAPI's, so this test does an adapter's part. */
#include "tests/mac/session_rig.h"

#include <jansson.h>

#include "mac/pdcch_pdu.h"
#include "mac/prach_pdu.h"
#include "mac/uci_indication.h"

enum { P5_HEADER_BYTES = 10, P7_HEADER_BYTES = 18, MOST_BYTES = 1 << 16, SLOT_SAMPLES = 7680 };

static const struct attach {
    const char *folder, *keys;
} attaches[] = {
    {"n78-24prb", "pci: 417, scs_khz: 30, prbs: 24, carrier_hz: 3604800000, tdd_pattern: DDDDDDDSUU, "
                  "special_slot: {downlink: 6, uplink: 4}"},
    {"n66-25prb", "pci: 1003, scs_khz: 15, prbs: 25, carrier_hz: 1752680000, downlink: {carrier_hz: 2152680000}"},
};

static struct bb_config *config;

static FILE *open_in(const struct attach *attach, const char *name, const char *ending)
{
    char path[512];
    const char *folder = getenv("BBPOOL_PHONE");
    snprintf(path, sizeof path, "%s/%s/%s%s", folder ? folder : "../shared/phone", attach->folder, name, ending);
    FILE *file = fopen(path, "rb");
    if (!file && folder)
        fail_msg("cannot open %s", path);
    if (!file)
        skip();
    return file;
}

/* Its body lasts until the next call. */
static struct bb_message message_of(const char *hex, size_t header_bytes)
{
    static uint8_t bytes[MOST_BYTES];
    struct bb_codec wire = {bytes, .end = sizeof bytes, .writing = true};
    put_hex(&wire, hex);
    struct bb_codec body = {bytes + header_bytes, .end = wire.at - header_bytes, .big_endian = true};
    return (struct bb_message){bytes[2] << 8 | bytes[3], body.end, body};
}

/* The next line of a p5.txt or p7.txt. */
static bool next_message(FILE *file, size_t header_bytes, bool *from_mac, struct bb_message *message)
{
    static char line[2 * MOST_BYTES];
    if (!fgets(line, sizeof line, file))
        return false;
    line[strcspn(line, "\n")] = 0;
    *from_mac = line[0] == 'm';
    *message = message_of(line + strcspn(line, " ") + 1, header_bytes);
    return true;
}

static void start_attach(const struct attach *attach)
{
    char text[512];
    struct bb_error error;
    snprintf(text, sizeof text,
             "{pool: {devices: ['cpu:1']}, cells: [{name: a, antennas: 1, fft_size: 512, mac: {socket: a.fapi},"
             " fronthaul: {listen: '127.0.0.1:1', radio: '127.0.0.1:2'}, %s}]}",
             attach->keys);
    bb_config_free(config);
    if ((config = bb_config_parse("c.yaml", text, strlen(text), BB_CONFIG_LIVE, &error)))
        connect_to_cell(config->cells);
    else
        fail_msg("%s", error.message);
    bb_log_set_level(BB_LOG_WARNING);
    out->big_endian = draft.big_endian = true;
    FILE *file = open_in(attach, "p5", ".txt");
    struct bb_message message;
    for (bool from_mac; next_message(file, P5_HEADER_BYTES, &from_mac, &message);)
        if (from_mac && message.type == BB_FAPI_CONFIG_REQUEST &&
            !bb_answer_config(&message.body, out, &session->config, &session->setup, &error))
            fail_msg("%s", error.message);
    fclose(file);
    assert_true(session->setup.fd_occasions == 1 && session->setup.has_ssb);
    atomic_store(&queue->stats.state, BB_MAC_RUNNING);
    out->at = 0;
}

/* OpenAirInterface's DCI is a little-endian number. */
static void turn_dcis_round(struct bb_codec *pdu)
{
    struct bb_fapi_coreset coreset = {0};
    bb_fapi_coreset(pdu, &coreset);
    for (int i = 0; i < coreset.dcis; i++) {
        struct bb_fapi_dci dci = {0};
        bb_fapi_dci(pdu, &dci);
        int count = bb_ceil_div(dci.bits, 8);
        uint8_t *bytes = pdu->bytes + pdu->at - count;
        memset(bytes, 0, (size_t)count);
        for (int bit = 0, from = dci.bits - 1; bit < dci.bits; bit++, from--)
            bytes[bit / 8] |= (uint8_t)((dci.payload[from / 8] >> from % 8 & 1) << (7 - bit % 8));
    }
    assert_true(!pdu->overrun && pdu->at == pdu->end);
}

/* Its two zeros mean 0 dB. They come before the five bytes of maintenance parameters. */
static void correct_power(const struct bb_codec *pdu)
{
    pdu->bytes[pdu->end - 7] = BB_FAPI_POWER_0_DB;
    pdu->bytes[pdu->end - 6] = BB_FAPI_POWER_SS_0_DB;
}

/* Its TLVs have a length of 32 bits, and each four bytes of a block reversed. */
static struct bb_codec rewrite_tx_data(struct bb_codec body, struct bb_fapi_slot slot)
{
    static uint8_t block[MOST_BYTES];
    draft.at = 0;
    bb_fapi_slot(&draft, BB_FAPI_TX_DATA_REQUEST, &slot);
    for (int i = 0, index = 0, tlvs = 0; i < slot.pdus; i++) {
        bb_fapi_tx_pdu(&body, &index, &tlvs);
        assert_true(tlvs == 1 && bb_codec_value(&body, 0, 2) == 0);
        int length = bb_codec_value(&body, 0, 4);
        for (int at = 0; at < (int)bb_round_up((size_t)length, 4); at++)
            block[at ^ 3] = (uint8_t)bb_codec_value(&body, 0, 1);
        bb_fapi_put_tx_pdu(&draft, index, block, length);
    }
    struct bb_codec rewritten = {draft.bytes, .end = draft.at, .big_endian = true};
    draft.at = 0;
    return rewritten;
}

static void adapt_and_ask(struct bb_message *message)
{
    struct bb_codec body = message->body, pdu;
    struct bb_fapi_slot slot = {0};
    bb_fapi_slot(&body, (enum bb_fapi_type)message->type, &slot);
    bool downlink = message->type == BB_FAPI_DL_TTI_REQUEST || message->type == BB_FAPI_UL_DCI_REQUEST;
    for (int i = 0, type = 0; downlink && i < slot.pdus && bb_fapi_next_pdu(&body, &type, &pdu); i++)
        if (type == BB_FAPI_PDCCH)
            turn_dcis_round(&pdu);
        else if (type == BB_FAPI_PDSCH)
            correct_power(&pdu);
    if (message->type == BB_FAPI_TX_DATA_REQUEST)
        message->body = rewrite_tx_data(body, slot);
    bb_session_request(session, message);
    for (enum bb_mac_refusal kind = 0; kind < BB_MAC_REFUSALS; kind++)
        assert_int_equal(refusals(kind), 0);
}

static void go_to_slot(int64_t number)
{
    bb_request_queue_announce(queue, number, true);
    bb_session_turn(session, 0);
    out->at = 0;
}

static void lose_slot(int64_t number)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        struct bb_tti_request *tti = bb_request_queue_take(queue, direction, number);
        if (tti)
            bb_tti_finish(tti, NULL);
    }
}

TEST(every_request_of_an_attach_is_accepted)
{
    for (const struct attach *attach = attaches; attach < attaches + BB_COUNT(attaches); attach++) {
        start_attach(attach);
        FILE *file = open_in(attach, "p7", ".txt");
        struct bb_message message;
        int64_t number = 0;
        for (bool from_mac; next_message(file, P7_HEADER_BYTES, &from_mac, &message);) {
            struct bb_fapi_slot slot = {0};
            if (from_mac)
                adapt_and_ask(&message);
            if (message.type != BB_FAPI_SLOT_INDICATION)
                continue;
            bb_fapi_slot(&message.body, BB_FAPI_SLOT_INDICATION, &slot);
            number = slot.sfn * bb_cell_slots_per_frame(&config->cells->cell) + slot.slot;
            lose_slot(number - 3);
            go_to_slot(number);
        }
        fclose(file);
        const enum bb_mac_event seen_there[] = {BB_MAC_PUSCH, BB_MAC_PDSCH, BB_MAC_PUCCH,
                                                BB_MAC_PRACH, BB_MAC_SSB,   BB_MAC_PDCCH};
        for (int i = 0; i < BB_COUNT(seen_there); i++) {
            print_message("%s: %d %s\n", attach->folder, (int)bb_counter_get(&queue->stats.events[seen_there[i]]),
                          bb_mac_event_names[seen_there[i]]);
            assert_true(bb_counter_get(&queue->stats.events[seen_there[i]]) > 0);
        }
    }
}

static int16_t recorded[2 * SLOT_SAMPLES]; /* I and Q */

/* After the best common gain, since the levels differ. */
static void compare_signal(const struct bb_cell *cell, const struct bb_slot_result *result)
{
    double products = 0, own_power = 0, their_power = 0;
    for (int symbol = 0, at = 0; symbol < BB_SYMBOLS; symbol++) {
        const int16_t *row =
            (const int16_t *)((const char *)result->host[BB_BUFFER_SAMPLES] + bb_cell_row_offset(cell, symbol, 0));
        for (int i = 0; i < 2 * (cell->fft_size + bb_cell_prefix(cell, result->number, symbol)); i++, at++) {
            double own = row[i], theirs = recorded[at];
            products += own * theirs;
            own_power += own * own;
            their_power += theirs * theirs;
        }
    }
    double error_db = 10 * log10(1 - products * products / (own_power * their_power));
    print_message("%.1f dB\n", error_db);
    assert_true(products > 0 && error_db < -35);
}

static void deliver(void *context, const struct bb_slot_result *result)
{
    (void)context;
    if (result->direction == BB_DOWNLINK)
        compare_signal(&queue->cells[BB_DOWNLINK], result);
    bb_tti_finish(result->tag, result);
}

static void run_slot(struct bb_engine *engine, enum bb_direction direction, int64_t number)
{
    const struct bb_cell *cell = &queue->cells[direction];
    struct bb_tti_request *tti = bb_request_queue_take(queue, direction, number);
    struct bb_slot *slot = bb_engine_reserve(engine, direction == BB_UPLINK ? 0 : bb_engine_downlink(engine, 0));
    struct bb_error error;
    if (!tti || !slot)
        abort();
    bb_engine_begin_request(engine, slot, &tti->request, tti);
    for (int i = 0; i < tti->request.counts[BB_PDSCH]; i++) {
        size_t bytes;
        uint8_t *payload = bb_slot_payload(slot, i, &bytes);
        memcpy(payload, tti->bytes + tti->first_byte[i], bytes);
    }
    for (int symbol = 0, at = 0; direction == BB_UPLINK && symbol < BB_SYMBOLS; symbol++) {
        int count = 2 * (cell->fft_size + bb_cell_prefix(cell, number, symbol));
        memcpy((char *)bb_slot_samples(slot) + bb_cell_row_offset(cell, symbol, 0), recorded + at,
               (size_t)count * sizeof recorded[0]);
        at += count;
    }
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    assert_true(bb_engine_drain(engine, 0, &error));
    bb_session_turn(session, 0);
}

/* The body of our indication of that type, after its slot, which must be theirs. */
static struct bb_codec own_body(int wanted, const struct bb_fapi_slot *theirs)
{
    struct bb_codec in = {out->bytes, .end = out->at, .big_endian = true}, body;
    for (int type = -1; type != wanted;) {
        bb_codec_blank(&in, BB_FAPI_HEADER_BYTES);
        type = bb_codec_value(&in, 0, 2);
        body = bb_codec_part(&in, (size_t)bb_codec_value(&in, 0, 4));
        assert_false(in.overrun);
    }
    struct bb_fapi_slot slot = {0};
    bb_fapi_slot(&body, (enum bb_fapi_type)wanted, &slot);
    assert_memory_equal(&slot, theirs, sizeof slot);
    return body;
}

static void compare_blocks(int type, struct bb_codec *own, struct bb_codec *theirs)
{
    struct bb_fapi_result pdus[2] = {0};
    (type == BB_FAPI_CRC_INDICATION ? bb_fapi_crc : bb_fapi_rx_data)(own, &pdus[0]);
    (type == BB_FAPI_CRC_INDICATION ? bb_fapi_crc : bb_fapi_rx_data)(theirs, &pdus[1]);
    assert_true(pdus[0].rnti == pdus[1].rnti && pdus[0].harq_id == pdus[1].harq_id && pdus[0].failed == pdus[1].failed);
    assert_int_equal(pdus[0].length, pdus[1].length);
    if (pdus[0].length)
        assert_memory_equal(pdus[0].bytes, pdus[1].bytes, (size_t)pdus[0].length);
    if (!pdus[0].failed)
        assert_true(abs(pdus[0].timing_advance - pdus[1].timing_advance) <= 1);
}

/* Byte for byte, but for the measurements, the PDU's size, which OpenAirInterface has wrong, and the format of the long
 * PDU, which it leaves at 0. */
static void compare_uci(struct bb_codec *own, struct bb_codec *theirs)
{
    enum { NAMING_BYTES = 8, MEASUREMENT_BYTES = 5 };
    struct bb_codec pdu;
    int type = 0;
    assert_true(bb_fapi_next_pdu(own, &type, &pdu));
    assert_int_equal(bb_codec_value(theirs, 0, 2), type);
    bb_codec_blank(theirs, 2);
    struct bb_codec their_pdu = bb_codec_part(theirs, pdu.end);
    if (their_pdu.overrun)
        abort();
    assert_memory_equal(pdu.bytes, their_pdu.bytes, NAMING_BYTES);
    size_t at = NAMING_BYTES + MEASUREMENT_BYTES;
    assert_memory_equal(pdu.bytes + at, their_pdu.bytes + at, pdu.end - at);
}

static void compare_preambles(struct bb_codec *own, struct bb_codec *theirs)
{
    struct bb_fapi_rach pdus[2] = {0};
    bb_fapi_rach(own, &pdus[0]);
    bb_fapi_rach(theirs, &pdus[1]);
    assert_memory_equal(&pdus[0], &pdus[1], offsetof(struct bb_fapi_rach, rssi));
    assert_true(pdus[0].count == 1 && pdus[1].count == 1);
    assert_int_equal(pdus[0].preambles->index, pdus[1].preambles->index);
    /* TS 38.211 5.3.2 lengthens the prefix of an occasion that crosses the middle of a subframe, by one step at 15 kHz.
     * OpenAirInterface leaves that out at both ends, so its preamble is that much early. */
    bool crosses = queue->cells[BB_UPLINK].scs_khz == 15 && pdus[0].symbol == 6;
    assert_int_equal(pdus[0].preambles->timing_advance + crosses, pdus[1].preambles->timing_advance);
}

static void compare_indication(struct bb_message *message)
{
    struct bb_fapi_slot slot = {0};
    bb_fapi_slot(&message->body, (enum bb_fapi_type)message->type, &slot);
    struct bb_codec own = own_body(message->type, &slot);
    for (int i = 0; i < slot.pdus; i++)
        if (message->type == BB_FAPI_UCI_INDICATION)
            compare_uci(&own, &message->body);
        else if (message->type == BB_FAPI_RACH_INDICATION)
            compare_preambles(&own, &message->body);
        else
            compare_blocks(message->type, &own, &message->body);
    assert_true(!own.overrun && own.at == own.end && message->body.at == message->body.end);
}

static void check_slot(const struct attach *attach, struct bb_engine *engine, const json_t *line)
{
    const char *name = json_string_value(json_object_get(line, "name"));
    const json_t *messages = json_object_get(line, "messages");
    int64_t number = json_integer_value(json_object_get(line, "sfn")) * bb_cell_slots_per_frame(&config->cells->cell) +
                     json_integer_value(json_object_get(line, "slot"));
    print_message("%s %s\n", attach->folder, name);
    FILE *file = open_in(attach, name, ".sigmf-data");
    assert_int_equal(fread(recorded, sizeof recorded, 1, file), 1);
    fclose(file);
    go_to_slot(number);
    bool uplink = strcmp(json_string_value(json_object_get(line, "direction")), "ul") == 0;
    for (int reports = 0; reports <= 1; reports++) {
        for (size_t i = 0; i < json_array_size(messages); i++) {
            struct bb_message message =
                message_of(json_string_value(json_object_get(json_array_get(messages, i), "wire")), P7_HEADER_BYTES);
            if (reports == (message.type >= BB_FAPI_RX_DATA_INDICATION))
                (reports ? compare_indication : adapt_and_ask)(&message);
        }
        if (!reports)
            run_slot(engine, uplink ? BB_UPLINK : BB_DOWNLINK, number);
    }
}

TEST(recorded_slots_have_the_same_signals_and_results)
{
    for (const struct attach *attach = attaches; attach < attaches + BB_COUNT(attaches); attach++) {
        start_attach(attach);
        FILE *file = open_in(attach, "slots", ".jsonl");
        struct bb_error error;
        struct bb_engine *engine = bb_engine_create(config, &(struct bb_engine_options){.deliver = deliver}, &error);
        if (!engine)
            fail_msg("%s", error.message);
        int slots = 0;
        for (json_t *line; (line = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(line), slots++)
            check_slot(attach, engine, line);
        assert_true(slots >= 12);
        bb_engine_destroy(engine);
        fclose(file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_request_of_an_attach_is_accepted),
        cmocka_unit_test(recorded_slots_have_the_same_signals_and_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
