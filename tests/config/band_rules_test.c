#include <stdio.h>

#include "config/dump.h"
#include "nr/ssb_raster.h"
#include "tests/config/parse.h"

#define N78(keys) CELL_WITH("scs_khz: 30, band: n78, tdd_pattern: 7D1S2U, " keys)
#define N78_40(ssb) N78("bandwidth_mhz: 40, arfcn: 641280, downlink: {ssb: {" ssb "}}")

TEST(a_carrier_may_be_given_in_any_way)
{
    static const char *const ways[] = {
        "arfcn: 632628",           "frequency: 3489.42 MHz", "frequency: 3.48942GHz",        "frequency: 3489420 khz",
        "carrier_hz: 3489.42 MHz", "frequency: 3489420000",  "frequency: 3489.42\xc2\xa0MHz"};
    for (int i = 0; i < BB_COUNT(ways); i++) {
        char text[256];
        snprintf(text, sizeof text, N78("bandwidth_mhz: 20, %s"), ways[i]);
        struct bb_cell_config config = parse_cell(text);
        assert_true(config.cell.carrier_hz == 3489420000 && bb_downlink_cell(&config).carrier_hz == 3489420000);
        assert_string_equal(config.cell.tdd_pattern, "DDDDDDDSUU");
    }
    struct bb_cell_config n20 = parse_cell(CELL_WITH("scs_khz: 15, bandwidth_mhz: 10, band: 20, arfcn: 161200"));
    assert_true(n20.downlink.carrier_hz == 806000000 && n20.cell.carrier_hz == 847000000);
    assert_string_equal(parse_cell(CELL "    tdd_pattern: 3d1s1u + DDS2U").cell.tdd_pattern, "DDDSUDDSUU");
}

TEST(what_the_band_does_not_allow_is_refused)
{
    static const char *const cases[][2] = {
        {N78("prbs: 51"), "band: needs the carrier's centre"},
        {N78("prbs: 51, frequency: 3500"), "3500 needs a unit"},
        {N78("prbs: 51, frequency: 3.5 GHz"), "next to it are ARFCN 633332 (3499.980 MHz) and 633334"},
        {N78("bandwidth_mhz: 100, arfcn: 652000"), "not within n78's range, 3300.000 MHz to 3800.000 MHz"},
        {N78("prbs: 51, arfcn: 632628, carrier_hz: 3.6 GHz"), "another key gives another carrier"},
        {CELL "    band: n999\n    arfcn: 1", "n999 is not one of 1 2 3"},
        {CELL "    band: n78\n    arfcn: 632628", "give a tdd_pattern"},
        {CELL "    band: n3\n    arfcn: 368500\n    tdd_pattern: DU", "n3 is a band for FDD"},
        {CELL "    band: n3\n    arfcn: 368500\n    downlink: {ssb: {}}", "n3 has its SSBs at 15 kHz"},
        {CELL "    band: n66\n    frequency: 2190 MHz", "give the uplink's centre as carrier_hz"},
        {CELL "    tdd_pattern: 7D1", "is not a pattern"},
        {CELL "    tdd_pattern: 99999999999999999999D", "too many slots"},
        {CELL "    downlink: {ssb: {gscn: 7929}}", "needs the cell's band"},
        {N78_40("gscn: 7800"), "leave it out, for GSCN 7929"},
        {N78_40("subcarrier_start: 517"), "subcarrier_start: is not where"},
        {N78_40("gscn: 7919, mib: {pdcch_config_sib1: 192}"), "CORESET 0 does not fit there"},
        {N78_40("case: b"), "B is not for this carrier in n78"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

/* OpenAirInterface's cell of 106 PRBs has point A at ARFCN 640008, its SSB at 641280 and offsetToPointA 86. OCUDU's of
 * 20 MHz at 632628 has them at 632016 and 632256, with CORESET 0 of index 0. */
TEST(ssbs_lie_where_other_base_stations_put_them)
{
    struct bb_cell_config oai = parse_cell(N78_40("mib: {pdcch_config_sib1: 192}"));
    assert_int_equal(bb_arfcn_of(bb_point_a_hz(&oai.cell)), 640008);
    assert_true(oai.control.ssb.subcarrier_start == 86 / 2 * 12 && oai.control.ssb.k_ssb == 0);
    struct bb_cell_config ocudu = parse_cell(N78("bandwidth_mhz: 20, arfcn: 632628, downlink: {ssb: {gscn: 7835}}"));
    assert_true(bb_arfcn_of(bb_point_a_hz(&ocudu.cell)) == 632016 && bb_arfcn_of(bb_gscn_hz(7835)) == 632256);
    assert_true(ocudu.control.ssb.subcarrier_start == 0 && ocudu.control.ssb.mib.pdcch_config_sib1 == 0);
    assert_true(bb_gscn_hz(2) == 1250000 && bb_gscn_hz(5279) == 2112050000 && bb_gscn_hz(22256) == 24250080000);
}

/* The table gives a band's edges and its GSCNs apart, so each checks the other. */
TEST(every_bands_raster_spans_it_and_a_cell_in_its_middle_gets_an_ssb)
{
    for (const struct bb_band *band = bb_bands; band->number; band++)
        for (const struct bb_sync_raster *sync = band->sync; sync < band->sync + 2 && sync->step; sync++) {
            const double *mhz = band->mhz[BB_DOWNLINK];
            int khz = bb_ssb_case_scs_khz(sync->pattern), step_hz;
            double most = 0.12 * khz + (bb_band_is_fr2(band) ? 40 : 2 + 1.44 * sync->step);
            assert_between((double)bb_gscn_hz(sync->first) / 1e6 - mhz[0], 0.12 * khz, most);
            assert_between(mhz[1] - (double)bb_gscn_hz(sync->last) / 1e6, 0.12 * khz, most);

            struct bb_cell cell = {.scs_khz = khz, .prbs = bb_min((int)((mhz[1] - mhz[0]) * 75 / khz), 106)};
            struct bb_ssb_burst burst = bb_ssb_burst_default(&cell);
            cell.carrier_hz = bb_band_raster_below(band, khz, (int64_t)(5e5 * (mhz[0] + mhz[1])), &step_hz);
            bool placed = bb_ssb_choose_case(&burst, band, &cell) && bb_ssb_choose_place(&burst, band, &cell, false);
            /* On a raster of 100 kHz, one channel in three has a GSCN on subcarriers of 30 kHz. */
            for (int i = 0; !placed && !band->on_subcarriers && i < 3; i++) {
                cell.carrier_hz += step_hz;
                placed = bb_ssb_choose_place(&burst, band, &cell, false);
            }
            if (!placed)
                fail_msg("n%d at %d kHz", band->number, khz);
        }
}

TEST(a_prach_without_an_index_gets_one_that_suits_the_pattern)
{
#define PRACH "uplink: {prach: {root_index: 1, zero_correlation_zone: 1}}"
    assert_int_equal(parse_cell(CELL "    tdd_pattern: 7D1S2U\n    " PRACH).control.prach.config_index, 7);
    assert_int_equal(parse_cell(CELL "    tdd_pattern: DDDSU\n    " PRACH).control.prach.config_index, 157);
    assert_refused(CELL "    tdd_pattern: D\n    " PRACH, "config_index: missing, and none has");
}

TEST(what_was_derived_is_saved_and_reads_back_the_same)
{
    struct bb_config *config = parse(N78_40("")), *again;
    json_t *json = bb_config_json(config);
    char *text = bb_config_yaml(json);
    assert_contains(text, "n78");
    again = parse(text);
    assert_true(bb_cell_config_equal(config->cells, again->cells));
    bb_config_free(again);
    bb_config_free(config);
    json_decref(json);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_carrier_may_be_given_in_any_way),
        cmocka_unit_test(what_the_band_does_not_allow_is_refused),
        cmocka_unit_test(ssbs_lie_where_other_base_stations_put_them),
        cmocka_unit_test(every_bands_raster_spans_it_and_a_cell_in_its_middle_gets_an_ssb),
        cmocka_unit_test(a_prach_without_an_index_gets_one_that_suits_the_pattern),
        cmocka_unit_test(what_was_derived_is_saved_and_reads_back_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
