#include "tests/config/parse.h"

#include "config/dump.h"

#define ARRAY "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 32, "
#define B(fronthaul, keys) ARRAY "fronthaul: {split: 7.2, category: B, " fronthaul "}, " keys "}]"
#define SOUNDED "uplink: {channel_from: srs, users: [{rnti: 1, mcs: 1, symbols: 13, srs: {}}]}"

TEST(streams_and_ids_have_defaults)
{
    struct bb_cell_config cell = parse_cell(B("", SOUNDED));
    const struct bb_wire *wire = &cell.fronthaul.wire;
    assert_true(cell.cell.array == 32 && cell.cell.antennas == 4 && cell.downlink.antennas == 16);
    assert_true(wire->eaxc[BB_UPLINK].values[3] == 3 && wire->eaxc[BB_DOWNLINK].values[15] == 15);
    assert_true(wire->srs_eaxc.values[0] == 4 && wire->srs_eaxc.values[31] == 35);
    assert_int_equal(cell.weights_lead_us, 400 + 2 * 500);
    cell = parse_cell(B("uplink_eaxc: [8, 9, 10], downlink_streams: 2", SOUNDED));
    assert_true(cell.cell.antennas == 3 && cell.downlink.antennas == 2 && wire->srs_eaxc.values[0] == 11);
}

TEST(mistakes_are_named)
{
    assert_refused(ARRAY "fronthaul: {category: B}}]", "category: B needs split: 7.2");
    assert_refused(ARRAY "fronthaul: {split: 7.2, uplink_streams: 4}}]", "uplink_streams: needs fronthaul.category: B");
    assert_refused(ARRAY "fronthaul: {split: 7.2, downlink: {compression: modulation}}}]", "needs category: B");
    assert_refused(B("compression: modulation", ""), "modulation is only for the downlink");
    assert_refused(B("", "uplink: {beams: 8}"), "give fronthaul.uplink_streams instead");
    assert_refused(B("srs_eaxc: [40, 41]", ""), "has 2 ids; give one for each of the 32 antennas");
    assert_refused_for(BB_CONFIG_LIVE,
                       "cells: [&a {name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 16, " SOUNDED ", fronthaul: &f {"
                       "split: 7.2, category: B, transport: ethernet, interface: e, radio_mac: 020000000001}},"
                       " {<<: *a, name: b, fronthaul: {<<: *f, uplink_eaxc: [4, 5, 6, 7]}}]",
                       "one of them for SRS");
    assert_refused(B("", "uplink: {weights_lead_us: 400}"), "leaves no time for the work");
    assert_refused(B("beamforming: {dynamic_ids: [100, 200]}", ""), "has 101 ids, and a slot may need 768");
    assert_refused(B("beamforming: {table: [{id: 40, real: [1]}]}", ""), "one number for each of the 32 antennas");
    assert_refused(B("", "downlink: {users: [{rnti: 1, mcs: 1, beam_ids: [20000]}]}"), "beam_ids");
}

TEST(every_key_reads_back_from_a_dump)
{
    struct bb_config *config = parse(
        CELL_WITH("scs_khz: 30, prbs: 24, fronthaul: {split: 7.2, category: B, uplink_streams: 2, downlink_streams: 3, "
                  "srs_eaxc: [9, 8, 7, 6], ta4_srs_us: [600, 1500], downlink: {compression: modulation}, beamforming: "
                  "{extension: 1, compression: none, iq_bits: 12, dynamic_ids: [1000, 2000], default_ids: [50, 2], "
                  "static_weights: radio, table: [{id: 50, real: [0.5, 0, -0.25, 0], imag: [0, 0.5, 0, 0.1]}]}}, "
                  "uplink: {weights_lead_us: 2000, users: [{rnti: 1, mcs: 1, beam_ids: [3, 50]}]}, "
                  "downlink: {ssb: {positions: '11', beam_ids: [50, 4]}}"));
    json_t *dump = bb_config_json(config);
    char *text = bb_config_yaml(dump);
    struct bb_config *again = parse(text);
    assert_true(bb_cell_config_equal(config->cells, again->cells));
    assert_true(again->cells->cell.array == 4 && again->cells->cell.antennas == 2);
    assert_true(again->cells->beamforming.table.weights[3].im == 0.1f);
    free(text);
    json_decref(dump);
    bb_config_free(config);
    bb_config_free(again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_and_ids_have_defaults),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(every_key_reads_back_from_a_dump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
