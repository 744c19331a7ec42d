#include "tests/config/parse.h"

#include "config/dump.h"

#define RADIOS(keys, list) CELL "    fronthaul: {split: 7.2, " keys "radios: [" list "]}\n"
#define ETHERNET "transport: ethernet, interface: fronthaul0, "
#define TWO_MACS "{antennas: 1, radio_mac: 020000000001}, {antennas: 3, radio_mac: 020000000002"
#define OTHER_CELL(keys)                                                                                               \
    "  - {name: b, pci: 1, scs_khz: 30, prbs: 24, antennas: 2, fronthaul: {split: 7.2, " keys "}}\n"

static void assert_refused_live(const char *text, const char *part)
{
    assert_refused_for(BB_CONFIG_LIVE, text, part);
}

TEST(each_radio_has_the_next_antennas_and_ids_of_its_own)
{
    struct bb_config *config = parse_for(
        BB_CONFIG_LIVE,
        RADIOS(ETHERNET "vlan: 5, ", TWO_MACS
               ", vlan: 6, interface: e1, uplink_eaxc: [8, 0, 4]}") "    uplink: {prach: {config_index: 159, "
                                                                    "root_index: 1, zero_correlation_zone: 0}}\n");
    const struct bb_wire *wire = &config->cells[0].fronthaul.wire;
    assert_int_equal(wire->radio_count, 2);
    assert_memory_equal(wire->eaxc[BB_UPLINK].values, ((int[]){0, 8, 0, 4}), 4 * sizeof(int));
    assert_memory_equal(wire->eaxc[BB_DOWNLINK].values, ((int[]){0, 0, 1, 2}), 4 * sizeof(int));
    assert_memory_equal(wire->prach_eaxc.values, ((int[]){1, 9, 10, 11}), 4 * sizeof(int));
    assert_int_equal(wire->radios[0].vlan, 5);
    assert_int_equal(wire->radios[1].vlan, 6);
    assert_string_equal(wire->radios[0].interface, "fronthaul0");
    assert_string_equal(wire->radios[1].interface, "e1");
    assert_int_equal(bb_wire_radio_of(wire, BB_UPLINK, 0), 0);
    assert_int_equal(bb_wire_radio_of(wire, BB_UPLINK, 1), 1);

    json_t *json = bb_config_json(config);
    char *text = bb_config_yaml(json);
    struct bb_config *again = parse_for(BB_CONFIG_LIVE, text);
    assert_true(bb_wire_equal(wire, &again->cells[0].fronthaul.wire));
    assert_true(bb_cell_config_equal(config->cells, again->cells));
    bb_config_free(again);
    free(text);
    json_decref(json);
    bb_config_free(config);
}

TEST(a_radio_that_only_receives_has_no_downlink_antenna)
{
    struct bb_cell_config cell = parse_cell(
        RADIOS("", "{antennas: 1}, {antennas: 2, downlink_antennas: 0}, {antennas: 1}") "    downlink: {antennas: 2}");
    assert_int_equal(bb_wire_radio_of(&cell.fronthaul.wire, BB_DOWNLINK, 0), 0);
    assert_int_equal(bb_wire_radio_of(&cell.fronthaul.wire, BB_DOWNLINK, 1), 2);
}

TEST(the_radios_have_just_the_antennas_of_the_cell)
{
    assert_refused(RADIOS("", "{antennas: 2}, {antennas: 1}"), "radios[1].antennas: the radios up to this one have 3");
    assert_refused(RADIOS("", "{antennas: 256}, {antennas: 256}"), "radios[0].antennas: the radios up to this one");
    assert_refused(RADIOS("", "{antennas: 2}, {antennas: 2, downlink_antennas: 1}"), "3 downlink antennas");
    assert_refused(RADIOS("", "{antennas: 4, uplink_eaxc: [1]}"), "radios[0].uplink_eaxc: has 1 id");
    assert_refused(RADIOS("", "{antennas: 2}, {antennas: 2, prach_eaxc: [4, 5]}"), "for every radio");
    assert_refused(RADIOS("uplink_eaxc: [0, 1, 2, 3], ", "{antennas: 4}"), "move it there");
    assert_refused(CELL "    fronthaul: {radios: [{antennas: 4}]}", "this needs split: 7.2");
}

TEST(live_radios_can_be_told_apart)
{
    assert_refused_live(RADIOS("", "{antennas: 2, listen: 127.0.0.1:1}, {antennas: 2}"), "radio 1: listen: missing");
    assert_refused_live(RADIOS("", "{antennas: 2, listen: 127.0.0.1:1}, {antennas: 2, listen: 0.0.0.0:1}"),
                        "is taken by radio 0 of cell a");
    assert_refused_live(
        RADIOS("", "{antennas: 2, listen: 127.0.0.1:1, radio: 127.0.0.1:3}, {antennas: 2, listen: 127.0.0.1:2}"),
        "radio 1: radio: give it for every radio");
    assert_refused_live(RADIOS("", "{antennas: 2, listen: 127.0.0.1:1}, {antennas: 2, listen: 127.0.0.1:2}")
                            OTHER_CELL("listen: 127.0.0.1:2"),
                        "is taken by radio 1 of cell a");
    assert_refused_live(RADIOS(ETHERNET, "{antennas: 1, radio_mac: 020000000001}, {antennas: 3}"),
                        "radio_mac: missing");
    assert_refused_live(
        RADIOS(ETHERNET, "{antennas: 1, radio_mac: 020000000001}, {antennas: 3, radio_mac: 020000000001}"),
        "radio 0 has it too");
    assert_refused_live(RADIOS(ETHERNET, TWO_MACS "}") OTHER_CELL(ETHERNET "radio_mac: 020000000002"),
                        "cell a has the same radio and uplink eAxC 0");
    bb_config_free(parse_for(BB_CONFIG_LIVE, RADIOS(ETHERNET, TWO_MACS "}")
                                                 OTHER_CELL(ETHERNET "radio_mac: 020000000002, uplink_eaxc: [3, 4]")));
}

TEST(a_cell_names_only_threads_that_there_are)
{
    assert_refused_live(CELL "    fronthaul: {listen: 127.0.0.1:1, receive_threads: [0]}", "there is no thread 0");
    assert_refused_live(CELL "    fronthaul: {listen: 127.0.0.1:1, send_threads: [1, 1]}\npackets: {send_threads: 2}",
                        "1 is given twice");
    assert_refused_live(CELL "    fronthaul: {listen: 127.0.0.1:1, io: xdp}", "xdp needs transport: ethernet");
    assert_refused_live(RADIOS(ETHERNET, TWO_MACS "}") OTHER_CELL(ETHERNET "radio_mac: 020000000003, io: xdp"),
                        "both are on interface fronthaul0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_radio_has_the_next_antennas_and_ids_of_its_own),
        cmocka_unit_test(a_radio_that_only_receives_has_no_downlink_antenna),
        cmocka_unit_test(the_radios_have_just_the_antennas_of_the_cell),
        cmocka_unit_test(live_radios_can_be_told_apart),
        cmocka_unit_test(a_cell_names_only_threads_that_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
