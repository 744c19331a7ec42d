/* The keys under a cell's fronthaul, and the rules between them. */
#include "tests/config/parse.h"

#include "config/dump.h"

#define WITH(keys) CELL "    fronthaul: {" keys "}\n"
#define ORAN(keys) WITH("split: 7.2, " keys)
#define ETHERNET(keys) ORAN("transport: ethernet, " keys)
#define RADIO "interface: eth1, radio_mac: 02:00:5e:10:00:01, "
#define SECOND(keys) "  - {name: b, pci: 8, scs_khz: 30, prbs: 24, antennas: 2, fronthaul: {split: 7.2, " keys "}}\n"
#define PAIR(first, second) ETHERNET(RADIO first) SECOND("transport: ethernet, " second)
#define DOWNLINK "    downlink: {users: [{rnti: 1, mcs: 1}]}\n"

static void assert_live(const char *text)
{
    bb_config_free(parse_for(BB_CONFIG_LIVE, text));
}

TEST(defaults_are_plain_samples_over_udp)
{
    struct bb_cell_config config = parse_cell(ORAN(""));
    const struct bb_wire *wire = &config.fronthaul.wire;
    assert_true(wire->transport == BB_TRANSPORT_UDP && wire->mtu == 1500 && wire->clock == BB_CLOCK_RADIO);
    assert_true(wire->vlan == BB_NO_VLAN && !wire->radio_mac.given && config.fronthaul.wait_us == 500);
    for (int direction = 0; direction < BB_DIRECTIONS; direction++) {
        const struct bb_iq_format *format = &wire->formats[direction];
        assert_true(format->compression == BB_COMPRESSION_NONE && format->iq_bits == 16);
        assert_true(format->header == BB_HEADER_STATIC && wire->eaxc[direction].values[3] == 3);
    }
    assert_false(bb_fronthaul_has_radio(&config.fronthaul));
}

TEST(a_direction_takes_what_it_does_not_say_from_both)
{
    struct bb_cell_config config = parse_cell(ORAN("uplink: {iq_bits: 14, compression_header: dynamic}, "
                                                   "compression: bfp, iq_bits: 9, downlink: {compression: none}"));
    const struct bb_iq_format expected[] = {{BB_COMPRESSION_BFP, 14, BB_HEADER_DYNAMIC},
                                            {BB_COMPRESSION_NONE, 9, BB_HEADER_STATIC}};
    assert_memory_equal(config.fronthaul.wire.formats, expected, sizeof expected);
    struct bb_cell downlink = bb_downlink_cell(&config);
    assert_true(config.cell.compression == BB_COMPRESSION_BFP && config.cell.iq_bits == 14);
    assert_true(downlink.compression == BB_COMPRESSION_NONE && downlink.iq_bits == 9);
}

TEST(split_8_refuses_the_keys_of_oran)
{
#define ONLY_ORAN(key, value) assert_refused(WITH(key ": " value), "fronthaul." key ": this needs split: 7.2")
    ONLY_ORAN("compression", "bfp");
    ONLY_ORAN("iq_bits", "9");
    ONLY_ORAN("compression_header", "dynamic");
    ONLY_ORAN("uplink", "{compression: bfp}");
    ONLY_ORAN("downlink", "{iq_bits: 9}");
    ONLY_ORAN("downlink", "{compression_header: dynamic}");
    ONLY_ORAN("uplink_eaxc", "[0, 1, 2, 3]");
    ONLY_ORAN("downlink_eaxc", "[0, 1, 2, 3]");
    ONLY_ORAN("transport", "ethernet");
    ONLY_ORAN("clock", "system");
    ONLY_ORAN("vlan", "0");
}

TEST(mistakes_are_refused_with_their_key)
{
    static const char *const refusals[][2] = {
        {ORAN("uplink_eaxc: [1]"), ":7: cells[0].fronthaul.uplink_eaxc: has 1 id; give one for each of the 4 antennas"},
        {ORAN("downlink_eaxc: [9, 1, 2, 9]"), "downlink_eaxc: 9 is given twice"},
        {ORAN("uplink_eaxc: [0, 1, 2, 65536]"), "65536 is out of range (0 to 65535)"},
        {ORAN("t1a_cp_dl_us: [300, 300]"), "t1a_cp_dl_us: give the least and then the most"},
        {ORAN("t1a_cp_ul_us: [300]"), "t1a_cp_ul_us: give the least and then the most"},
        {ORAN("t1a_up_us: [300, 100]"), "t1a_up_us: give the least and then the most"},
        {ORAN("t1a_cp_dl_us: [50, 90], t1a_up_us: [300, 500]"), "t1a_cp_dl_us: begins too late for t1a_up_us"},
        {ORAN("t1a_up_us: [1, 2, 3]"), "t1a_up_us"},
        {ORAN("ta4_us: [0, 10001]"), "ta4_us: 10001 is more than 20 slots (at most 10000)"},
        {ORAN("iq_bits: 7"), "iq_bits: 7 is too few (8 to 16)"},
        {ORAN("downlink: {iq_bits: 4}"), "4 is too few (8 to 16)"},
        {ORAN("radio_mac: 02:00:5e:10:00"), "radio_mac: \"02:00:5e:10:00\" is not a MAC address"},
        {ORAN("du_mac: 02:00:5e:10:00:01:02"), "is not a MAC address"},
        {ORAN("vlan: 4095"), "vlan: 4095 is out of range"},
        {ORAN("mtu: 9001"), "mtu: 9001 is out of range"},
        {ORAN("t1a_up_us: [100, 600]") "    downlink: {deadline_us: 599}\n", "transmit windows open (at least 600)"},
    };
    for (int i = 0; i < BB_COUNT(refusals); i++)
        assert_refused(refusals[i][0], refusals[i][1]);
    bb_config_free(parse(ORAN("ta4_us: [-50, 10000], iq_bits: 8")));
    bb_config_free(parse_for(BB_CONFIG_MODEL, ORAN("iq_bits: 7")));
}

TEST(only_a_live_cell_needs_its_transports_keys)
{
    static const char *const refusals[][2] = {
        {ORAN(""), "fronthaul.listen: missing"},
        {ORAN("listen: 127.0.0.1:5000") DOWNLINK, "fronthaul.radio: missing"},
        {ORAN("listen: 127.0.0.1:5000, radio: \"[::1]:5001\""), "use IPv4 for both or IPv6 for both"},
        {ORAN("listen: 127.0.0.1:5000, radio: 127.0.0.1:5000"), "radio: 127.0.0.1:5000 is where cell a listens"},
        {ORAN("listen: 127.0.0.1:5000") SECOND("listen: 0.0.0.0:5000"), "is taken by cell a"},
        {ORAN("listen: 127.0.0.1:5000, radio: 127.0.0.1:5001") SECOND("listen: 127.0.0.1:5001"),
         "is taken by the radio of cell a"},
        {ORAN("listen: 127.0.0.1:5000, interface: eth1"), "interface: needs transport: ethernet"},
        {ETHERNET(""), "fronthaul.interface: missing"},
        {ETHERNET("interface: eth1"), "fronthaul.radio_mac: missing"},
        {ETHERNET(RADIO "listen: 127.0.0.1:5000"), "listen: is for transport: udp"},
        {ETHERNET(RADIO "radio: 127.0.0.1:5000"), "radio: is for transport: udp"},
        {ETHERNET(RADIO) DOWNLINK "    tdd_pattern: D\n", "tdd_pattern: D has no U slot"},
        {PAIR("", RADIO "uplink_eaxc: [7, 3]"), "cell a has the same interface, radio, VLAN and uplink eAxC 3"},
        {PAIR("vlan: 5", RADIO "vlan: 5"), "uplink eAxC 0"},
        {PAIR("vlan: 5", RADIO), "uplink eAxC 0"},
        {PAIR("vlan: 5", RADIO "vlan: 0"), "uplink eAxC 0"},
        {PAIR("clock: system", "interface: eth2, radio_mac: 02:00:5e:10:00:02, clock: system, system_timescale: tai"),
         "the host has one system clock"},
        {ETHERNET(RADIO "du_mac: 02:00:5e:10:00:01"), "du_mac: is also radio_mac"},
        {ORAN("listen: 0.0.0.0:5000, radio: 127.0.0.1:5000"), "radio: 127.0.0.1:5000 is where cell a listens"},
    };
    for (int i = 0; i < BB_COUNT(refusals); i++) {
        assert_refused_for(BB_CONFIG_LIVE, refusals[i][0], refusals[i][1]);
        bb_config_free(parse(refusals[i][0]));
    }
    assert_live(ETHERNET(RADIO "clock: system") DOWNLINK "    tdd_pattern: D\n");
}

TEST(cells_share_an_interface_if_anything_tells_their_frames_apart)
{
    assert_live(PAIR("", RADIO "uplink_eaxc: [4, 5]"));
    assert_live(PAIR("vlan: 5", RADIO "vlan: 6"));
    assert_live(PAIR("", "interface: eth1, radio_mac: 02:00:5e:10:00:02"));
    assert_live(PAIR("", "interface: eth2, radio_mac: 02:00:5e:10:00:01"));
    assert_live(ETHERNET(RADIO) SECOND("listen: 127.0.0.1:5000"));
}

TEST(every_key_reaches_the_wire_and_reads_back_from_a_dump)
{
    struct bb_config *config = parse_for(
        BB_CONFIG_LIVE,
        ETHERNET(RADIO "du_mac: 0A-1b-2C-3d-4E-5f, vlan: 4094, vlan_priority: 3, mtu: 9000, clock: system, "
                       "gps_alpha: 12288000, gps_beta: -32768, t1a_cp_dl_us: [1, 20], t1a_cp_ul_us: [3, 4], "
                       "t1a_up_us: [5, 6], ta4_us: [-7, 8], compression: bfp, iq_bits: 9, compression_header: dynamic, "
                       "uplink: {iq_bits: 12}, downlink: {compression: none, iq_bits: 16, compression_header: static}, "
                       "uplink_eaxc: [0xffff, 0, 256, 1], downlink_eaxc: [4, 3, 2, 1], all_prbs: sections, "
                       "prach_eaxc: [7, 6, 5, 4], prach_cplane: false"));
    static const struct bb_wire expected = {
        .transport = BB_TRANSPORT_ETHERNET,
        .mtu = 9000,
        .interface = "eth1",
        .radio_mac = {true, {2, 0, 0x5e, 0x10, 0, 1}},
        .du_mac = {true, {0x0a, 0x1b, 0x2c, 0x3d, 0x4e, 0x5f}},
        .vlan = 4094,
        .vlan_priority = 3,
        .formats = {{BB_COMPRESSION_BFP, 12, BB_HEADER_DYNAMIC}, {BB_COMPRESSION_NONE, 16, BB_HEADER_STATIC}},
        .eaxc = {{4, {0xffff, 0, 256, 1}}, {4, {4, 3, 2, 1}}},
        .prach_eaxc = {4, {7, 6, 5, 4}},
        .all_prbs = BB_ALL_PRBS_SECTIONS,
        .clock = BB_CLOCK_SYSTEM,
        .gps_alpha = 12288000,
        .gps_beta = -32768,
        .t1a_cp_dl = {1, 20},
        .t1a_cp_ul = {3, 4},
        .t1a_up = {5, 6},
        .ta4 = {-7, 8},
        .ta4_srs = {0, 1800},
        .beam_extension = 11,
    };
    assert_true(bb_wire_equal(&config->cells->fronthaul.wire, &expected));
    assert_string_equal(bb_fronthaul_port(&config->cells->fronthaul), "eth1");
    assert_true(bb_fronthaul_has_radio(&config->cells->fronthaul));
    json_t *dump = bb_config_json(config);
    char *text = bb_config_yaml(dump);
    struct bb_config *again = parse_for(BB_CONFIG_LIVE, text);
    assert_true(bb_wire_equal(&again->cells->fronthaul.wire, &expected));
    assert_true(bb_cell_config_equal(config->cells, again->cells));
    again->cells->fronthaul.wire.ta4.max_us++;
    assert_false(bb_cell_config_equal(config->cells, again->cells));
    free(text);
    json_decref(dump);
    bb_config_free(config);
    bb_config_free(again);
}

#define ON_ONE_RADIO(name, port, fronthaul, keys)                                                                      \
    "- {name: " name ", pci: 1, scs_khz: 30, prbs: 24, antennas: 2, fronthaul: {listen: '127.0.0.1:" port              \
    "', radio: '127.0.0.1:9', " fronthaul "}, " keys "}\n"
#define TWO(first, second, keys) "cells:\n" ON_ONE_RADIO("a", "1", first, keys) ON_ONE_RADIO("b", "2", second, keys)
#define SENDING "downlink: {users: [{rnti: 1, mcs: 1}]}"

TEST(cells_share_a_radio_over_udp_if_their_eaxc_differ)
{
    assert_refused_for(BB_CONFIG_LIVE, TWO("split: 7.2", "split: 7.2", ""), "has the same radio and uplink eAxC 0");
    assert_refused_for(BB_CONFIG_LIVE, TWO("split: 7.2", "split: 7.2, uplink_eaxc: [2, 3]", SENDING),
                       "cells[1].fronthaul.radio: cell a has the same radio and downlink eAxC 0");
    assert_refused_for(BB_CONFIG_LIVE, TWO("", "", SENDING), "cell a also sends its downlink to 127.0.0.1:9");
    assert_live(TWO("split: 7.2", "split: 7.2, uplink_eaxc: [2, 3], downlink_eaxc: [2, 3]", SENDING));
    assert_live(TWO("split: 7.2", "split: 7.2, uplink_eaxc: [2, 3]", ""));
    assert_refused_for(BB_CONFIG_LIVE, TWO("split: 7.2, prach_eaxc: [3, 4]", "split: 7.2, uplink_eaxc: [2, 3]", ""),
                       "both use eAxC 3, one of them for PRACH");
    assert_live(TWO("", "", "")); /* nothing is sent */
}

TEST(a_repeated_downlink_eaxc_fails_the_check_and_is_refused_once_both_send)
{
    struct bb_config *config = parse_for(
        BB_CONFIG_LIVE, PAIR("downlink_eaxc: [0, 1, 2, 3]", RADIO "uplink_eaxc: [4, 5], downlink_eaxc: [9, 1]"));
    assert_true(config->warning_count == 1 && config->warnings->fails_check);
    assert_contains(config->warnings->error.message, "downlink_eaxc: cell a has the same radio and downlink eAxC 1");
    bb_config_free(config);
    assert_refused_for(
        BB_CONFIG_LIVE,
        TWO("split: 7.2, downlink_eaxc: [0, 1]", "split: 7.2, uplink_eaxc: [2, 3], downlink_eaxc: [9, 1]", SENDING),
        "downlink eAxC 1");
}

#define RFSIM(keys) WITH("transport: rfsim, listen: 127.0.0.1:4043, " keys)

TEST(a_simulated_radios_keys_read_back_from_a_dump_and_its_last_ue_repeats)
{
    struct bb_config *config = parse_for(
        BB_CONFIG_LIVE, RFSIM("rfsim: {noise_dbfs: -60, seed: 9, stall_ms: 70, real_time: true, ues: [{}, {channel: "
                              "tdlc300, antennas: 2, doppler_hz: 5, delay_ns: 1.5, gain_db: -3, noise_dbfs: -50}]}"));
    json_t *dump = bb_config_json(config);
    char *text = bb_config_yaml(dump);
    struct bb_config *again = parse_for(BB_CONFIG_LIVE, text);
    const struct bb_rfsim_config *rfsim = &again->cells[0].fronthaul.rfsim;
    const struct bb_rfsim_ue_config *first = rfsim->ues, *last = &rfsim->ues[BB_MAX_RFSIM_UES - 1];
    assert_true(rfsim->noise_dbfs == -60 && rfsim->seed == 9 && rfsim->stall_ms == 70);
    assert_true(rfsim->real_time == BB_SWITCH_ON && bb_downlink_cell(again->cells).level_dbfs == -40);
    assert_true(!first->channel[0] && first->antennas == 1 && isnan(first->noise_dbfs));
    assert_string_equal(last->channel, "tdlc300");
    assert_true(last->antennas == 2 && last->doppler_hz == 5 && last->delay_ns == 1.5 && last->gain_db == -3 &&
                last->noise_dbfs == -50);
    again->cells[0].fronthaul.rfsim.ues[1].gain_db = 0;
    assert_false(bb_cell_config_equal(config->cells, again->cells));
    assert_true(bb_cell_config_equal_for_mac(config->cells, again->cells));
    free(text);
    json_decref(dump);
    bb_config_free(config);
    bb_config_free(again);
}

TEST(a_simulated_radios_mistakes_are_named)
{
    static const char *const cases[][2] = {
        {WITH("transport: rfsim"), "fronthaul.listen: missing; transport: rfsim needs"},
        {WITH("listen: 127.0.0.1:1, rfsim: {seed: 2}"), "fronthaul.rfsim: needs transport: rfsim"},
        {RFSIM("split: 7.2"), "fronthaul.split: does not go with transport: rfsim"},
        {RFSIM("clock: system"), "fronthaul.clock: does not go with transport: rfsim"},
        {RFSIM("radio: 127.0.0.1:1"), "fronthaul.radio: is for transport: udp"},
        {RFSIM("n_ta_offset: 200"), "use auto, 0, 13792, 25600 or 39936"},
        {RFSIM("rfsim: {ues: [{}, {channel: epa}]}"), "rfsim.ues[1].channel: there is no channel 'epa'"},
        {RFSIM("rfsim: {ues: [{doppler_hz: 5}]}"), "doppler_hz: needs a channel that fades"},
        {RFSIM("") "metrics: {listen: 0.0.0.0:4043}", "is taken by metrics.listen"},
        {RFSIM("") "  - {name: b, pci: 8, scs_khz: 30, prbs: 24, antennas: 2,\n"
                   "     fronthaul: {transport: rfsim, listen: 0.0.0.0:4043}}",
         "is taken by cell a"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++)
        assert_refused_for(BB_CONFIG_LIVE, cases[i][0], cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_plain_samples_over_udp),
        cmocka_unit_test(a_direction_takes_what_it_does_not_say_from_both),
        cmocka_unit_test(split_8_refuses_the_keys_of_oran),
        cmocka_unit_test(mistakes_are_refused_with_their_key),
        cmocka_unit_test(only_a_live_cell_needs_its_transports_keys),
        cmocka_unit_test(cells_share_an_interface_if_anything_tells_their_frames_apart),
        cmocka_unit_test(every_key_reaches_the_wire_and_reads_back_from_a_dump),
        cmocka_unit_test(a_simulated_radios_keys_read_back_from_a_dump_and_its_last_ue_repeats),
        cmocka_unit_test(a_simulated_radios_mistakes_are_named),
        cmocka_unit_test(cells_share_a_radio_over_udp_if_their_eaxc_differ),
        cmocka_unit_test(a_repeated_downlink_eaxc_fails_the_check_and_is_refused_once_both_send),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
