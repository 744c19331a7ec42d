/* Keys that have no effect in a live cell. */
#include "tests/config/parse.h"

#include "config/dump.h"

#define UDP(keys) CELL "    fronthaul: {listen: 127.0.0.1:5000, radio: 127.0.0.1:5001, " keys "}\n"
#define USER "users: [{rnti: 1, mcs: 1, srs: {}, symbols: 13}]"
#define PUCCH "{rnti: 1, format: 1, second_hop_prb: 23, symbol_start: 0, symbols: 14, harq_bits: 1}"

static void assert_noted(const char *text, const char *part, bool fails_check)
{
    struct bb_config *config = parse_for(BB_CONFIG_LIVE, text);
    assert_int_equal(config->warning_count, 1);
    assert_contains(config->warnings[0].error.message, part);
    assert_int_equal(config->warnings[0].fails_check, fails_check);
    bb_config_free(config);
}

TEST(keys_that_the_packets_would_not_follow_fail_the_check)
{
    static const char *const cases[][2] = {
        {UDP("split: 7.2, vlan: 5"), "c.yaml:7: cells[0].fronthaul.vlan: has no effect on packets over UDP"},
        {UDP("split: 7.2, radio_mac: 02:00:5e:10:00:01"), "radio_mac: has no effect"},
        {UDP("du_mac: 02:00:5e:10:00:01"), "du_mac: has no effect"},
        {UDP("split: 7.2, vlan_priority: 3"), "vlan_priority: has no effect without vlan"},
        {UDP("split: 7.2, gps_beta: 3"), "gps_beta: has no effect without clock: system"},
        {UDP("split: 7.2, system_timescale: tai"), "system_timescale: has no effect"},
        {UDP("ta4_us: [0, 400]"), "ta4_us: has no effect with split 8"},
        {UDP("all_prbs: sections"), "all_prbs: has no effect"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++)
        assert_noted(cases[i][0], cases[i][1], true);
}

TEST(other_keys_are_only_warned_of)
{
    static const char *const cases[][2] = {
        {UDP("") "    special_slot: {uplink: 2}", "special_slot: has no effect"},
        {UDP("") "    uplink: {channel_from: srs, detector: irc}", "uplink.detector: has no effect"},
        {UDP("split: 7.2") "    uplink: {fft_advance: 0.5}", "fft_advance: has no effect"},
        {UDP("") "    downlink: {limit_dbfs: -15}", "limit_dbfs: has no effect without precoding: zf"},
        {UDP("split: 7.2") "    downlink: {precoding: zf, limit_dbfs: -12, " USER "}", "more than full scale"},
        {UDP("") "    uplink: {users: [{rnti: 1, mcs: 1, prb_start: 1}], pucch: [" PUCCH "]}", "with uplink.users"},
        {UDP("") "    uplink: {pucch: [" PUCCH "], prach: {config_index: 27, prb_start: 21, root_index: 0, "
                 "zero_correlation_zone: 1}}",
         "c.yaml:8: cells[0].uplink.pucch: shares PRBs with uplink.prach"},
        {UDP("") "    uplink: {users: [{rnti: 1, mcs: 1, prb_start: 1, prbs: 9, symbols: 13, srs: {}}], pucch: [" PUCCH
                 "]}",
         "uplink.pucch: lies on a user's srs"},
        {UDP("split: 7.2, iq_bits: 9") "    downlink: {" USER "}", "so few uncompressed bits"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++)
        assert_noted(cases[i][0], cases[i][1], false);
}

TEST(a_vlan_for_captures_and_a_dump_of_the_defaults_have_no_notes)
{
    static const char *const cases[] = {CELL "    fronthaul: {split: 7.2, vlan: 3}", UDP(""),
                                        UDP("split: 7.2") "    downlink: {" USER "}"};
    for (int i = 0; i < BB_COUNT(cases); i++) {
        struct bb_config *config = parse(cases[i]);
        json_t *dump = bb_config_json(config);
        char *text = bb_config_yaml(dump);
        struct bb_config *again = parse(text);
        assert_int_equal(config->warning_count + again->warning_count, 0);
        free(text);
        json_decref(dump);
        bb_config_free(config);
        bb_config_free(again);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_that_the_packets_would_not_follow_fail_the_check),
        cmocka_unit_test(other_keys_are_only_warned_of),
        cmocka_unit_test(a_vlan_for_captures_and_a_dump_of_the_defaults_have_no_notes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
