#include "tests/config/parse.h"

static int prbs_of(const char *text)
{
    return parse_cell(text).cell.prbs;
}

TEST(a_bandwidth_gives_the_prbs)
{
    assert_int_equal(prbs_of(CELL_WITH("scs_khz: 15, bandwidth_mhz: 20")), 106);
    assert_int_equal(prbs_of(CELL_WITH("scs_khz: 30, bandwidth_mhz: 100")), 273);
    assert_int_equal(prbs_of(CELL_WITH("scs_khz: 120, bandwidth_mhz: 400")), 264);
    assert_refused(CELL_WITH("scs_khz: 120, bandwidth_mhz: 20"), "at 120 kHz (50, 100, 200, 400)");
    assert_refused(CELL "    bandwidth_mhz: 20",
                   ":7: cells[0].bandwidth_mhz: 20 MHz is 51 PRBs at 30 kHz, but prbs is 24");
    assert_refused(CELL_WITH("scs_khz: 30"), "needs prbs or bandwidth_mhz");
}

TEST(at_60_khz_the_carrier_chooses_the_table)
{
    assert_int_equal(prbs_of(CELL_WITH("scs_khz: 60, bandwidth_mhz: 100")), 135);
    assert_int_equal(prbs_of(CELL_WITH("scs_khz: 60, bandwidth_mhz: 200")), 264);
    assert_int_equal(prbs_of(CELL_WITH("scs_khz: 60, bandwidth_mhz: 100, prbs: 132")), 132);
    assert_int_equal(prbs_of(CELL_WITH("scs_khz: 60, bandwidth_mhz: 100, carrier_hz: 28e9")), 132);
    assert_refused(CELL_WITH("scs_khz: 60, bandwidth_mhz: 200, carrier_hz: 3.5e9"), "not a channel bandwidth");
}

TEST(keys_are_checked_against_each_other)
{
    assert_int_equal(parse_cell(CELL "    fft_size: 384").cell.fft_size, 384);
    assert_refused(CELL "    fft_size: 500", "c.yaml:7: cells[0].fft_size: 500 is not a multiple of 128");
    assert_refused(CELL "    fft_size: 256", "288 subcarriers of 24 PRBs (at least 384)");
    assert_refused(CELL "    fft_size: 16384", "(128 to 8192)");
    assert_refused(CELL "    tdd_pattern: DDU", "3 slots do not divide 20 ms, which is 40 slots");
    assert_refused(CELL "    special_slot: {uplink: 9}", "6 downlink and 9 uplink symbols do not fit");
    assert_refused(CELL "    uplink:\n      beams: 5", "c.yaml:8: cells[0].uplink.beams: 5 is more than");
    assert_refused(CELL "    uplink: {dc_subcarrier: 288}", "288 is beyond the carrier (0 to 287); its centre is 144");
    assert_refused(CELL "    uplink: {ta_offset_ns: -1172}", "more than half a cyclic prefix (-1171 to 1171)");
}

TEST(the_window_follows_its_advance_and_the_offset_within_the_prefix)
{
    static const struct {
        const char *text;
        int advance, dc;
    } cases[] = {
        {CELL, 5, BB_NO_DC},
        {CELL "    uplink: {fft_advance: 0.5, dc_subcarrier: 0}", 18, 0},
        {CELL "    uplink: {fft_advance: 0, ta_offset_ns: 651, dc_subcarrier: 144}", 10, 144},
        {CELL "    uplink: {fft_advance: 1, ta_offset_ns: 651}", 36, BB_NO_DC},
        {CELL "    uplink: {ta_offset_ns: -651}", 0, BB_NO_DC},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        struct bb_cell cell = parse_cell(cases[i].text).cell;
        assert_int_equal(bb_cell_window_advance(&cell), cases[i].advance);
        assert_int_equal(bb_cell_dc(&cell), cases[i].dc);
    }
}

#define TWO_CELLS(first, second)                                                                                       \
    "cells:\n- &a {name: a, pci: 1, scs_khz: 30, prbs: 1, antennas: 1, fronthaul: {" first "}}\n"                      \
    "- {<<: *a, name: b, fronthaul: {" second "}}\n"

TEST(cells_need_their_own_names)
{
    assert_refused(CELL "  - {name: a, pci: 1, scs_khz: 15, prbs: 1, antennas: 1}",
                   "c.yaml:7: cells[1].name: a is also the name of cells[0]");
}

TEST(live_cells_need_their_own_addresses)
{
    static const char *const refusals[][2] = {
        {CELL, "c.yaml:2: cells[0].fronthaul.listen: missing"},
        {TWO_CELLS("listen: 127.0.0.1:1", "listen: localhost:1"),
         ":3: cells[1].fronthaul.listen: localhost:1 is taken"},
        {TWO_CELLS("listen: 127.0.0.1:1", "listen: 0.0.0.0:1"), "taken by cell a"},
        {TWO_CELLS("listen: '[::]:1'", "listen: 127.0.0.1:1"), "taken by cell a"},
        {TWO_CELLS("listen: '[::1]:1'", "listen: '[0::1]:1'"), "taken by cell a"},
        {TWO_CELLS("listen: 127.0.0.1:1, radio: 127.0.0.1:2", "listen: 127.0.0.1:2"), "taken by the radio of cell a"},
        {TWO_CELLS("listen: 127.0.0.1:1, radio: 127.0.0.1:1", ""), "radio: 127.0.0.1:1 is where cell a listens"},
        {TWO_CELLS("listen: 127.0.0.1:1, radio: '[::1]:2'", ""), "IPv4 for both"},
    };
    for (int i = 0; i < BB_COUNT(refusals); i++) {
        assert_refused_for(BB_CONFIG_LIVE, refusals[i][0], refusals[i][1]);
        bb_config_free(parse(refusals[i][0]));
    }
    static const char *const valid[] = {TWO_CELLS("listen: 127.0.0.1:1", "listen: 127.0.0.2:1"),
                                        TWO_CELLS("listen: 0.0.0.0:1", "listen: 0.0.0.0:2"),
                                        TWO_CELLS("listen: 127.0.0.1:1", "listen: '[::1]:1'")};
    for (int i = 0; i < BB_COUNT(valid); i++) {
        struct bb_error error;
        struct bb_config *config = bb_config_parse("c.yaml", valid[i], strlen(valid[i]), BB_CONFIG_LIVE, &error);
        assert_non_null(config);
        bb_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bandwidth_gives_the_prbs),
        cmocka_unit_test(at_60_khz_the_carrier_chooses_the_table),
        cmocka_unit_test(keys_are_checked_against_each_other),
        cmocka_unit_test(the_window_follows_its_advance_and_the_offset_within_the_prefix),
        cmocka_unit_test(cells_need_their_own_names),
        cmocka_unit_test(live_cells_need_their_own_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
