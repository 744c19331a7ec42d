/* What a request takes of the downlink's control channels, and what they reserve. */
#include "nr/coreset.h"
#include "tests/support/controls.h"
#include "tests/support/test.h"

static struct bb_cell cell;
static struct bb_slot_request request, before;

static void start(int number)
{
    cell = (struct bb_cell){BB_DOWNLINK,    500, 30, 51, 4, 1024, .tdd_pattern = "DDDSU", .special_downlink = 6,
                            .max_layers = 4};
    bb_request_clear(&request, number);
    request.codebook = controls_codebook(cell.antennas);
}

/* Of 16 CCEs, in PRBs 0 to 47 of symbols 0 and 1. */
static struct bb_pdu dci(int cce, int level)
{
    struct bb_pdu pdu = {BB_PDCCH, .pdcch = {.rnti = 70 + cce, .cce = cce, .level = level, .bits = {40, {1}}}};
    bb_coreset_defaults(&pdu.pdcch.coreset, &cell);
    pdu.pdcch.coreset.groups = controls_bits("11111111");
    pdu.pdcch.coreset.symbols = 2;
    return pdu;
}

static struct bb_pdu csi_rs(int row, int bitmap, int symbol)
{
    return (struct bb_pdu){BB_CSI_RS,
                           .csi_rs = {row, bitmap, symbol, 0, row > 1 ? BB_DENSITY_1 : BB_DENSITY_3, 4, .prbs = 24}};
}

static struct bb_pdu ssb(int symbol_start)
{
    return (struct bb_pdu){BB_SSB, .ssb = {.l_max = 8, .symbol_start = symbol_start, .subcarrier_start = 125}};
}

static struct bb_pdu pattern(void)
{
    return (struct bb_pdu){BB_RATE_MATCH, .rate_match = {.prb_start = 30, .prbs = 4, .symbol_bitmap = {14, {0x30}}}};
}

static void add(struct bb_pdu pdu)
{
    struct bb_grant_fault fault;
    if (!bb_request_add(&request, &cell, &pdu, &fault))
        fail_msg("%s: %s", fault.key, fault.reason);
}

static void check_refused(struct bb_pdu pdu, const char *key, const char *text)
{
    struct bb_grant_fault fault = {0};
    memcpy(&before, &request, sizeof request);
    if (bb_request_add(&request, &cell, &pdu, &fault))
        fail_msg("not refused with %s: %s", key, text);
    assert_string_equal(fault.key, key);
    assert_contains(fault.reason, text);
    assert_memory_equal(&before, &request, sizeof request);
}

#define assert_refused(good, change, key, text)                                                                        \
    do {                                                                                                               \
        struct bb_pdu pdu = good;                                                                                      \
        struct bb_coreset *coreset __attribute__((unused)) = &pdu.pdcch.coreset;                                       \
        change;                                                                                                        \
        check_refused(pdu, key, text);                                                                                 \
    } while (0)

static int reserved_count(void)
{
    return bb_reserved_among(&request.reserved, &(struct bb_reservation){BB_ALL_SYMBOLS, 0, cell.prbs, {0xfff, 0xfff}});
}

TEST(a_bad_dci_is_refused_by_its_key)
{
    start(0);
    assert_refused(dci(0, 1), pdu.pdcch.rnti = 0, "rnti", "out of range");
    assert_refused(dci(0, 1), pdu.pdcch.scrambling_id = 65536, "scrambling_id", "out of range");
    assert_refused(dci(0, 1), pdu.pdcch.power_db = NAN, "power_db", "out of range");
    assert_refused(dci(0, 1), pdu.pdcch.bits.count = 85, "level", "at most 84 bits");
    assert_refused(dci(0, 2), pdu.pdcch.bits.count = 141, "bits", "1 to 140");
    assert_refused(dci(0, 16), coreset->symbols = 1, "level", "has 8 CCEs");
    assert_refused(dci(0, 1), pdu.pdcch.precoding = ((struct bb_precoding){1, .pmis = {2}}), "pmi", "for 2 layers");
    assert_refused(dci(0, 1), pdu.pdcch.precoding = ((struct bb_precoding){24, 2, .pmis = {1, 3}}), "pmi",
                   "REG bundle");
    check_refused(dci(0, 3), "level", "3 is not");
    check_refused(dci(16, 1), "cce", "has 16 CCEs");
    check_refused(dci(-4, 4), "cce", "out of range");
    check_refused(dci(2, 4), "cce", "not a multiple of level 4");
}

TEST(a_bad_coreset_is_refused_by_its_key)
{
    start(3);
    assert_refused(dci(0, 1), coreset->groups = controls_bits("000"), "coreset.groups", "has no 1");
    assert_refused(dci(0, 1), coreset->groups.count = 46, "coreset.groups", "may have 45");
    assert_refused(dci(0, 1), coreset->prb_start = 4, "coreset.groups", "PRBs 46 to 51");
    assert_refused(dci(0, 1), coreset->symbols = 4, "coreset.symbols", "1 to 3");
    assert_refused(dci(0, 1), coreset->symbol_start = 13, "coreset.symbol_start", "0 to 12");
    assert_refused(dci(0, 1), coreset->symbol_start = 5, "coreset.symbol_start", "after the downlink");
    assert_refused(dci(0, 1), (coreset->rows = 2, coreset->bundle = 3), "coreset.interleaving.bundle", "not 2 or 6");
    assert_refused(dci(0, 1), (coreset->rows = 4, coreset->bundle = 2), "coreset.interleaving.rows", "4 is not");
    assert_refused(dci(0, 1), (coreset->rows = 3, coreset->bundle = 6), "coreset.interleaving.rows", "96 REGs");
    assert_refused(dci(0, 1), (coreset->rows = 2, coreset->bundle = 6, coreset->shift = 275),
                   "coreset.interleaving.shift", "or the PCI");
    assert_refused(dci(0, 1), (coreset->from_mib = true, coreset->dmrs_id = 1), "coreset.dmrs_id", "the PCI, 500");
    assert_refused(dci(0, 1), (coreset->from_mib = true, coreset->groups = controls_bits("11111")), "coreset.groups",
                   "4, 8 or 16");
    cell.prbs = 54;
    assert_refused(dci(0, 1), (coreset->granularity = BB_ALL_CONTIGUOUS, coreset->groups = controls_bits("101010101")),
                   "coreset.granularity", "has 5");
}

TEST(a_bad_csi_rs_ssb_or_pattern_is_refused_by_its_key)
{
    start(3);
    check_refused(csi_rs(19, 1, 0), "row", "1 to 18");
    check_refused(csi_rs(1, 16, 0), "bitmap", "sets 1 of the lowest 4");
    check_refused(csi_rs(7, 7, 0), "bitmap", "sets 2 of the lowest 6");
    check_refused(csi_rs(18, 15, 11), "symbol", "0 to 10");
    check_refused(csi_rs(5, 1, 5), "symbol", "after the downlink");
    check_refused(csi_rs(13, 7, 0), "second_symbol", "row 13 needs it");
    check_refused(csi_rs(6, 15, 0), "pmi", "8 ports need a matrix");
    assert_refused(csi_rs(13, 7, 3), pdu.csi_rs.second_symbol = 2, "second_symbol", "too near");
    assert_refused(csi_rs(14, 7, 0), pdu.csi_rs.second_symbol = 5, "second_symbol", "after the downlink");
    assert_refused(csi_rs(4, 1, 0), pdu.csi_rs.density = BB_DENSITY_ODD, "density", "row 4 is 1");
    assert_refused(csi_rs(2, 1, 0), pdu.csi_rs.prbs = 48, "prbs", "1 to 47");
    assert_refused(ssb(0), pdu.ssb.pss_db = 1, "pss_db", "not 0 or 3");
    assert_refused(ssb(0), pdu.ssb.double_spacing = true, "double_spacing", "60 kHz");
    assert_refused(pattern(), pdu.rate_match.prbs = 22, "prbs", "1 to 21");
    assert_refused(pattern(), pdu.rate_match.prb_bitmap.count = 22, "prb_bitmap", "21 PRBs from PRB 30");
    assert_refused(pattern(), pdu.rate_match.symbol_bitmap.count = 15, "symbol_bitmap", "may have 14");
    assert_refused(pattern(), pdu.rate_match.coreset = dci(0, 1).pdcch.coreset, "coreset", "a line of its own");
    cell.scs_khz = 120;
    cell.split = BB_SPLIT_7_2;
    assert_refused(ssb(0), pdu.ssb.double_spacing = true, "double_spacing", "needs split 8");
}

TEST(no_two_send_on_one_re)
{
    start(0);
    add(dci(4, 4));
    check_refused(dci(0, 8), "cce", "CCE 4 is taken by the PDCCH of RNTI 74");
    assert_refused(dci(2, 1), (coreset->symbol_start = 1, coreset->symbols = 1), "cce", "symbol 1 and PRB 12");
    assert_refused(dci(0, 1), coreset->granularity = BB_ALL_CONTIGUOUS, "cce", "PDCCH of RNTI 74");
    check_refused(ssb(1), "symbol_start", "PDCCH of RNTI 74, in symbol 1 and PRB 12");
    check_refused(csi_rs(1, 1, 0), "symbol", "PDCCH of RNTI 74");
    add(dci(8, 8));
    add(ssb(2));
    check_refused(csi_rs(2, 1, 5), "symbol", "SSB of index 0, in symbol 5 and PRB 10");
    add(csi_rs(1, 2, 6));
    add(csi_rs(3, 2, 6));
    check_refused(csi_rs(2, 1 << 9, 6), "symbol", "CSI-RS of row 1");
    assert_refused(dci(2, 2), coreset->symbol_start = 6, "cce", "CSI-RS of row 1");
    struct bb_pdu silent = csi_rs(18, 15, 3);
    silent.csi_rs.zero_power = true;
    add(silent);
    add(pattern());
}

TEST(dcis_that_share_wideband_dmrs_have_one_precoding)
{
    start(0);
    struct bb_pdu first = dci(0, 2);
    first.pdcch.coreset.groups = controls_bits("11011");
    first.pdcch.coreset.granularity = BB_ALL_CONTIGUOUS;
    add(first);
    assert_int_equal(reserved_count(), 12 * BB_SUBCARRIERS + 36 * 3);
    assert_refused(first, (pdu.pdcch.cce = 2, pdu.pdcch.power_db = 1), "power_db", "whose DM-RS it shares");
    assert_refused(first, (pdu.pdcch.cce = 2, pdu.pdcch.precoding = (struct bb_precoding){1, .pmis = {1}}), "pmi",
                   "whose DM-RS it shares");
    first.pdcch.cce = 2;
    add(first);
    first.pdcch.cce = 4;
    first.pdcch.power_db = 1;
    add(first);
}

TEST(each_reserves_only_its_own)
{
    start(0);
    add(dci(8, 4));
    assert_int_equal(reserved_count(), 4 * 72);
    add((struct bb_pdu){BB_RATE_MATCH, .rate_match = {.coreset = dci(0, 1).pdcch.coreset}});
    assert_int_equal(reserved_count(), 16 * 72);
    start(0);
    struct bb_pdu pdu = pattern();
    pdu.rate_match.prb_bitmap = controls_bits("1011");
    pdu.rate_match.subcarrier_bitmap = controls_bits("0100001");
    add(pdu);
    assert_int_equal(reserved_count(), 2 * 3 * 2);
    assert_int_equal(bb_reserved_subcarriers(&request.reserved, 32, 5), 0x42);
    start(0);
    pdu = csi_rs(3, 4, 9);
    pdu.csi_rs.density = BB_DENSITY_ODD;
    add(pdu);
    assert_int_equal(reserved_count(), 12 * 2);
    assert_int_equal(bb_reserved_subcarriers(&request.reserved, 5, 9), 0x30);
}

TEST(a_slot_has_limits)
{
    start(0);
    for (int i = 0; i <= BB_MAX_PDCCHS; i++) {
        struct bb_pdu pdu = dci(i % 16, 1);
        pdu.pdcch.coreset.symbol_start = i / 16 * 2;
        if (i < BB_MAX_PDCCHS)
            add(pdu);
        else
            check_refused(pdu, "channel", "at most 64 DCIs");
    }
    for (int i = 0; i < BB_MAX_CSI_RS; i++) {
        add(csi_rs(2, 1 << i % 12, 8 + i / 12));
        add(pattern());
    }
    check_refused(csi_rs(2, 1, 13), "channel", "at most 32 CSI-RS");
    check_refused(pattern(), "channel", "at most 32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_dci_is_refused_by_its_key),
        cmocka_unit_test(a_bad_coreset_is_refused_by_its_key),
        cmocka_unit_test(a_bad_csi_rs_ssb_or_pattern_is_refused_by_its_key),
        cmocka_unit_test(no_two_send_on_one_re),
        cmocka_unit_test(dcis_that_share_wideband_dmrs_have_one_precoding),
        cmocka_unit_test(each_reserves_only_its_own),
        cmocka_unit_test(a_slot_has_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
