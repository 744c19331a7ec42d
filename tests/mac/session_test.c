/* A session's states, its PARAM and CONFIG, and its stream of messages. */
#include "tests/mac/session_rig.h"

TEST(each_state_takes_its_own_requests)
{
    connect_to("");
    tell(KNOWN_START KNOWN_STOP KNOWN_UL_TTI KNOWN_PARAM);
    expect_error(BB_FAPI_START_REQUEST, BB_FAPI_INVALID_STATE);
    expect_error(BB_FAPI_STOP_REQUEST, BB_FAPI_INVALID_STATE);
    expect_error(BB_FAPI_UL_TTI_REQUEST, BB_FAPI_INVALID_STATE);
    struct bb_codec body = expect(BB_FAPI_PARAM_RESPONSE);
    assert_memory_equal(body.bytes + 2, "\x01\0\x02\0\x01\0\0\0\x02\0\x02\0\0\0\0\0", 16); /* release 15, idle */
    assert_true(body.bytes[0] == 0 && body.end == 2 + 8 * (size_t)body.bytes[1]);
    expect_no_more();
    tell(KNOWN_CONFIG_PCI_9);
    assert_written(out, KNOWN_CONFIG_REFUSED);
    announce(N - 1);
    assert_true(queue->stats.state == BB_MAC_IDLE && out->at == 0);

    start("");
    tell(KNOWN_PARAM KNOWN_UL_DCI KNOWN_STOP);
    assert_written(out, KNOWN_PARAM_REFUSED KNOWN_ERROR KNOWN_STOPPED);
    announce(N + 1);
    assert_true(queue->stats.state == BB_MAC_CONFIGURED && out->at == 0);
}

static const char *config_error(int tag, const char *value, int length)
{
    static struct bb_error error;
    bb_codec_value(&draft, 1, 1);
    bb_fapi_tlv(&draft, &(struct bb_fapi_tlv){tag, length, .value = (const uint8_t *)value});
    bool accepted =
        bb_answer_config(&(struct bb_codec){draft.bytes, .end = draft.at}, out, &session->config, &setup, &error);
    draft.at = out->at = 0;
    return accepted ? "" : error.message;
}

TEST(a_config_that_disagrees_is_refused_by_its_tlv)
{
    connect_to("tdd_pattern: DDDSU, carrier_hz: 3500010000");
    assert_contains(config_error(0x100C, "\x09", 2), "TLV 0x100C (phyCellId) is 9, but by pci it is 7");
    assert_contains(config_error(0x1009, "\x33\0\x6a\0\0\0\0\0\0", 10), "(ulGridSize) is 106, but by prbs it is 51");
    assert_contains(config_error(0x100D, "", 1), "FrameDuplexType");
    assert_contains(config_error(0x1007, "\0\0\0", 4), "by carrier_hz it is 3490830"); /* 306 subcarriers lower */
    assert_contains(config_error(0x1026, "\x04", 1), "lasts 2500 us");
    assert_string_equal(config_error(0x1026, "\x05", 1), "");
    assert_string_equal(config_error(0xA016, "\x05", 2), "");
    char symbols[5 * BB_SYMBOLS] = {0};
    memset(symbols + 48, 2, 4);
    memset(symbols + 52, 1, 18);
    assert_string_equal(config_error(0x1027, symbols, sizeof symbols), "");
    symbols[51] = 1;
    assert_contains(config_error(0x1027, symbols, sizeof symbols), "is 1 for symbol 9 of slot 3");
}

TEST(a_config_has_each_directions_carrier_and_antennas)
{
    connect_to("carrier_hz: 1747500000, downlink: {carrier_hz: 1842500000, antennas: 8}");
    assert_string_equal(config_error(0x1007, "\x50\x86\x1a", 4), ""); /* 1,738,320 kHz */
    assert_string_equal(config_error(0x1002, "\x68\xf9\x1b", 4), ""); /* 1,833,320 kHz */
    assert_contains(config_error(0x1002, "\x50\x86\x1a", 4), "by downlink.carrier_hz it is 1833320");
    assert_string_equal(config_error(0x1005, "\x08", 2), "");
    assert_contains(config_error(0x100A, "\x08", 2), "(numRxAnt) is 8, but by antennas it is");
}

TEST(a_wrong_prach_ssb_or_matrix_is_refused_by_its_tlv)
{
    connect_to("");
    assert_contains(config_error(0x1017, "\x33", 2), "(k1) is 51; use 0 to 50");
    assert_contains(config_error(0x1014, "\x09", 1), "numPrachFdOccasions");
    assert_contains(config_error(0xA002, "", 1), "SSB case A");
    assert_contains(config_error(0x104B, "\x01\0\x09\0\x01\0\x05", 8), "matrix 9 has 1 layers and 5 antennas");
    assert_contains(config_error(0x104B, "\x01\0\0\0\x01\0\x01", 8), "PMidx 0");
    assert_contains(config_error(0x104B, "\x01\0\x09\0\x01\0\x01", 8), "ends inside a matrix");
    assert_contains(config_error(0x104B, "\x02\0\x09\0\x01\0\x01\0abcd\x09\0\x01\0\x01\0abcd", 22), "two matrices");
    connect_to("");
    assert_string_equal(config_error(0x1011, "\x01", 1), "");
    assert_contains(config_error(0x1012, "", 1), "must have the carrier's, 1");
    assert_contains(config_error(0x1015, "\x8a", 2), "short preambles have 0 to 137");
}

TEST(the_files_prach_and_matrices_stay_unless_a_config_that_is_accepted_replaces_them)
{
    connect_to("uplink: {prach: {config_index: 0, prb_start: 3, root_index: 9, zero_correlation_zone: 1}},"
               "downlink: {matrices: [{pmi: 4, layers: [{real: [1, 1]}]}, {pmi: 6, layers: [{real: [1]}]}]}");
    configure();
    const struct bb_mac_setup *own = &session->setup;
    assert_true(own->fd_occasions == 1 && own->occasions[0].prb_start == 3 && own->matrix_count == 2);
    bb_setup_add_matrix(&setup, 6, 1, 4);
    bb_setup_add_matrix(&setup, 5, 1, 3);
    setup.occasions[0].prb_start = 51;
    configure();
    assert_true(own->occasions[0].prb_start == 3 && own->matrix_count == 2);
    setup.occasions[0].prb_start = 20;
    configure();
    assert_true(own->occasions[0].prb_start == 20 && own->occasions[0].root_index == 9 && own->matrix_count == 3);
    for (int i = 0; i < 3; i++)
        assert_true(own->matrices[i].pmi == 4 + i && own->matrices[i].antennas == 2 + i);
}

TEST(a_new_mac_waits_until_the_last_ones_matrices_are_no_longer_read)
{
    start("");
    tell(KNOWN_DL_TTI KNOWN_TX_DATA);
    struct bb_tti_request *tti = take(BB_DOWNLINK, N, 1);
    bb_session_attach(session, -1);
    atomic_store(&queue->stats.state, BB_MAC_IDLE);
    configure();
    assert_int_equal(out->at, 0);
    bb_tti_finish(tti, NULL);
    bb_session_turn(session, now_ns);
    assert_written(out, KNOWN_CONFIG_ACCEPTED);
}

TEST(stopping_waits_for_the_slots_in_flight)
{
    start("");
    ask_one(N, true);
    struct bb_tti_request *tti = take(BB_UPLINK, N, 1);
    tell(KNOWN_STOP);
    expect_no_more();
    bb_tti_finish(tti, NULL);
    turn();
    expect_failed_crcs(1);
    expect(BB_FAPI_STOP_INDICATION);
}

TEST(a_new_mac_hears_nothing_of_the_last_ones_slots)
{
    start("");
    ask_one(N, true);
    ask_one(N + 1, true);
    struct bb_tti_request *tti = take(BB_UPLINK, N, 1);
    bb_session_attach(session, -1);
    bb_tti_finish(tti, NULL);
    turn();
    assert_true(out->at == 0 && bb_session_is_quiet(session));
}

TEST(the_stream_goes_on_after_a_message_that_is_unknown_or_too_long)
{
    start("");
    size_t too_long = session->stream.longest + 100;
    put_hex(&draft, "0203"
                    "8f0000000000"
                    "8400"); /* one header, for two bodies */
    bb_codec_value(&draft, (int)too_long, 4);
    turn();
    expect_error(0x8f, BB_FAPI_SLOT_ERR);
    expect_error(BB_FAPI_TX_DATA_REQUEST, BB_FAPI_TX_ERR);
    bb_codec_blank(&draft, too_long - 200);
    turn();
    bb_codec_blank(&draft, 200);
    tell(KNOWN_STOP);
    expect(BB_FAPI_STOP_INDICATION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_state_takes_its_own_requests),
        cmocka_unit_test(a_config_that_disagrees_is_refused_by_its_tlv),
        cmocka_unit_test(a_config_has_each_directions_carrier_and_antennas),
        cmocka_unit_test(a_wrong_prach_ssb_or_matrix_is_refused_by_its_tlv),
        cmocka_unit_test(the_files_prach_and_matrices_stay_unless_a_config_that_is_accepted_replaces_them),
        cmocka_unit_test(a_new_mac_waits_until_the_last_ones_matrices_are_no_longer_read),
        cmocka_unit_test(stopping_waits_for_the_slots_in_flight),
        cmocka_unit_test(a_new_mac_hears_nothing_of_the_last_ones_slots),
        cmocka_unit_test(the_stream_goes_on_after_a_message_that_is_unknown_or_too_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
