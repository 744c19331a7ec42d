#include "tests/mac/session_rig.h"

#include "tests/mac/nfapi_wire.h"

#define TLVS_FDD "100200040020d01e10070004001ab59e100d000100000000"

/* Returns why it was refused, or "". */
static const char *offer(const char *tlvs, const char *symbols)
{
    static struct bb_error error;
    struct bb_codec request = wire_writer(draft.bytes, draft.end);
    wire_put_config(&request, tlvs, symbols, 0);
    request = wire_reader(&request);
    bb_codec_blank(&request, P5_HEADER);
    bb_setup_init(&setup, &session->stated);
    struct bb_codec response = *out;
    return bb_answer_config(&request, &response, &session->stated, &setup, &error) ? "" : error.message;
}

static void assert_carrier(int64_t uplink_hz, int64_t downlink_hz, const char *pattern, int down, int up)
{
    assert_int_equal(setup.carrier.hz[BB_UPLINK], uplink_hz);
    assert_int_equal(setup.carrier.hz[BB_DOWNLINK], downlink_hz);
    assert_string_equal(setup.carrier.tdd_pattern, pattern);
    assert_true(!*pattern || (setup.carrier.special_downlink == down && setup.carrier.special_uplink == up));
}

/* The cell's centre is 306 subcarriers, or 9.18 MHz, above point A. */
TEST(a_config_gives_what_the_file_leaves_out)
{
    connect_to("");
    assert_string_equal(offer(TLVS_FDD, ""), "");
    assert_carrier(1759610000, 2159610000, "", 0, 0);
    assert_string_equal(offer(TLVS_TDD, SYMBOLS_DDDSU SYMBOLS_D), "");
    assert_carrier(3609660000, 3609660000, "DDDSU", 10, 2);
    assert_string_equal(offer("100200040036f060", SYMBOLS_DDDSU SYMBOLS_DDDSU), "");
    assert_carrier(3609660000, 3609660000, "DDDSU", 10, 2);
    assert_string_equal(offer("", SYMBOLS_DDDSU SYMBOLS_D SYMBOLS_D "dddddd----uuuu" SYMBOLS_U SYMBOLS_U), "");
    assert_carrier(0, 0, "DDDSUDDSUU", 10, 4);
    connect_to("tdd_pattern: DDDSU, special_slot: {downlink: 10, uplink: 2}");
    assert_string_equal(offer(TLVS_TDD, ""), "");
    assert_carrier(3609660000, 3609660000, "DDDSU", 10, 2);
}

TEST(a_carrier_that_cannot_be_is_refused_with_its_values)
{
    connect_to("");
    assert_contains(offer(TLVS_TDD, ""), "gives 0 symbols, but the TDD period has 70");
    assert_contains(offer("1026000101000000", SYMBOLS_DDDSU), "gives 625 us, but by scs_khz a slot lasts 500 us");
    assert_contains(offer("", SYMBOLS_D "dddduudddddduu"), "is 1 for symbol 4 of slot 1");
    assert_contains(offer("", SYMBOLS_D SYMBOLS_D SYMBOLS_U), "3 slots do not divide 20 ms");
    assert_contains(offer("", SYMBOLS_D "dddddddddd--uu"), "DS has no U slot");
    assert_contains(offer("", SYMBOLS_DDDSU SYMBOLS_D SYMBOLS_D "dd----uuuuuuuu" SYMBOLS_U SYMBOLS_U),
                    "10 downlink and 8 uplink symbols");
    assert_contains(offer(TLVS_TDD "10070004001ab59e", SYMBOLS_DDDSU), "3609660000 Hz and the uplink's 1759610000 Hz");
    assert_contains(offer("10020004ffffffff", ""), "(dlFrequency) is -1");
    connect_to("downlink: {precoding: zf}");
    assert_contains(offer(TLVS_FDD, ""), "downlink.precoding: zf takes the channel from soundings");
    connect_to("downlink: {ssb: {period_ms: 5}}");
    assert_contains(offer("", SYMBOLS_U SYMBOLS_D), "tdd_pattern UD");
}

TEST(a_cell_may_have_more_antennas_than_its_mac_has_ports)
{
    connect_to("downlink: {antennas: 2}");
    assert_string_equal(offer("1005000200010000100a000200010000", ""), "");
    assert_contains(offer("1005000200030000", ""), "(numTxAnt) is 3, but by downlink.antennas it is 1 to 2");
    assert_contains(offer("100a000200000000", ""), "(numRxAnt) is 0, but by antennas it is 1 to 4");
}

static void end_retuning(enum bb_retuning how)
{
    assert_int_equal(session->retuning, BB_RETUNING_WANTED);
    assert_int_equal(out->at, 0);
    atomic_store(&session->retuning, how);
    bb_session_turn(session, now_ns);
}

#define CONFIG_AT_2150_MHZ "010302000900000001021004001ed02000"

TEST(a_new_carrier_is_confirmed_once_the_cell_has_it)
{
    connect_to("");
    tell(CONFIG_AT_2150_MHZ);
    end_retuning(BB_RETUNING_FAILED);
    assert_written(out, "01030300050000000200000000");
    assert_true(queue->stats.state == BB_MAC_IDLE && !queue->cells[BB_DOWNLINK].carrier_hz);
    tell(CONFIG_AT_2150_MHZ KNOWN_START);
    end_retuning(BB_RETUNING_DONE);
    assert_written(out, KNOWN_CONFIG_ACCEPTED);
    assert_true(queue->stats.state == BB_MAC_RUNNING && queue->cells[BB_DOWNLINK].carrier_hz == 2159610000);

    /* The next MAC starts from the file, and leaves before its answer. */
    bb_session_restart(session, true);
    configure();
    bb_session_restart(session, true);
    end_retuning(BB_RETUNING_DONE);
    assert_true(queue->stats.state == BB_MAC_IDLE && !out->at && !queue->cells[BB_DOWNLINK].carrier_hz);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_config_gives_what_the_file_leaves_out),
        cmocka_unit_test(a_carrier_that_cannot_be_is_refused_with_its_values),
        cmocka_unit_test(a_cell_may_have_more_antennas_than_its_mac_has_ports),
        cmocka_unit_test(a_new_carrier_is_confirmed_once_the_cell_has_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
