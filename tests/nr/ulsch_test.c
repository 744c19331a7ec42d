#include "tests/support/test.h"
#include "tests/support/ulsch.h"

static struct bb_cell cell;

static struct bb_grant plain(void)
{
    cell = scene_cell(24, 4);
    struct bb_grant grant = bb_grant_default(&cell);
    grant.mcs = 10;
    return grant;
}

static struct bb_grant precoded(void)
{
    struct bb_grant grant = plain();
    grant.transform_precoding = true;
    return grant;
}

/* The key that is refused, or "". */
static const char *fault_of(const struct bb_grant *grants, int count)
{
    struct bb_grant_fault fault;
    return bb_grants_check(&cell, grants, count, &fault) ? "" : fault.key;
}

/* Makes the changes, which are expressions, to `g`. */
#define EXPECT(key, start, ...)                                                                                        \
    do {                                                                                                               \
        struct bb_grant g = start();                                                                                   \
        (void)(__VA_ARGS__);                                                                                           \
        assert_string_equal(fault_of(&g, 1), key);                                                                     \
    } while (0)

TEST(transform_precoding_takes_53_sizes)
{
    struct bb_grant grant = precoded();
    int sizes = 0, largest = 0;
    cell.prbs = BB_MAX_PRBS;
    for (grant.prbs = 1; grant.prbs <= BB_MAX_PRBS; grant.prbs++) {
        bool is_smooth = 256 * 243 * 125 % grant.prbs == 0;
        assert_string_equal(fault_of(&grant, 1), is_smooth ? "" : "prbs");
        sizes += is_smooth;
        largest = is_smooth ? grant.prbs : largest;
    }
    assert_int_equal(sizes, 53);
    assert_int_equal(largest, BB_MAX_DFT_PRBS);
}

TEST(it_limits_the_other_keys)
{
    EXPECT("dmrs.ports", precoded, g.dmrs.layers = 2, g.dmrs.ports[1] = 1);
    EXPECT("dmrs.type", precoded, g.dmrs.type = 2);
    EXPECT("dmrs.cdm_groups_without_data", precoded, g.dmrs.cdm_groups_without_data = 1);
    EXPECT("dmrs.id", precoded, g.dmrs.id = 1008);
    EXPECT("prb_bitmap", precoded, g.prb_bitmap = (struct bb_bit_string){24, {0xff00ff}});
    EXPECT("mcs", precoded, g.mcs = 28);
    EXPECT("transform_precoding", precoded, cell.direction = BB_DOWNLINK);
    EXPECT("pi2_bpsk", plain, g.pi2_bpsk = true);
    EXPECT("dmrs.hopping", plain, g.dmrs.hopping = BB_DMRS_HOPPING_GROUP);
    EXPECT("bits_per_symbol", plain, g.coding = (struct bb_tb_format){100, 1, 500});
    EXPECT("", precoded, g.coding = (struct bb_tb_format){100, 1, 500});
}

TEST(its_ptrs_has_five_patterns)
{
    EXPECT("", precoded, g.ptrs = (struct bb_ptrs){2, .groups = 8, .group_samples = 4});
    EXPECT("ptrs.time_density", precoded, g.ptrs = (struct bb_ptrs){4, .groups = 2, .group_samples = 2});
    EXPECT("ptrs.groups", precoded, g.ptrs = (struct bb_ptrs){1, .groups = 8, .group_samples = 2});
    EXPECT("ptrs.group_samples", precoded, g.ptrs = (struct bb_ptrs){1, .groups = 2, .group_samples = 3});
    EXPECT("ptrs.groups", precoded, g.ptrs = (struct bb_ptrs){1, .groups = 8, .group_samples = 4}, g.prbs = 2);
    EXPECT("ptrs.frequency_density", precoded, g.ptrs = (struct bb_ptrs){1, 2, .groups = 2, .group_samples = 2});
}

TEST(groups_that_are_taken_lie_in_order_within_the_symbol)
{
    struct bb_grant grant = precoded();
    int taken = 0;
    for (int pattern = 0; pattern < 6 * 24; pattern++) {
        grant.prbs = 1 + pattern / 6;
        grant.ptrs = (struct bb_ptrs){1, .groups = 2 << pattern % 3, .group_samples = 2 << pattern % 6 / 3};
        grant.mcs = 0;
        if (*fault_of(&grant, 1))
            continue;
        int end = 0;
        for (int group = 0; group < grant.ptrs.groups; group++) {
            assert_true(bb_ptrs_group_start(&grant, group) >= end);
            end = bb_ptrs_group_start(&grant, group) + grant.ptrs.group_samples;
        }
        assert_true(end <= grant.prbs * BB_SUBCARRIERS);
        taken++;
    }
    assert_true(taken > 60);
}

TEST(uci_must_be_whole_and_fit)
{
    EXPECT("", plain, g.uci = (struct bb_pusch_uci){2, 7, 30, 11, 13, 13, 0.65, false});
    EXPECT("uci", plain, g.uci.harq_bits = 1, cell.direction = BB_DOWNLINK);
    EXPECT("uci.harq_bits", plain, g.uci.harq_bits = BB_MAX_UCI_BITS + 1);
    EXPECT("uci.beta_harq", plain, g.uci.beta_harq = 16);
    EXPECT("uci.beta_csi2", plain, g.uci.beta_csi2 = 19);
    EXPECT("uci.alpha", plain, g.uci.alpha = 0.7);
    EXPECT("uci.csi2_bits", plain, g.uci.csi2_bits = 4);
    EXPECT("uci.without_data", plain, g.uci.without_data = true);
    EXPECT("uci.without_data", plain, g.uci.without_data = g.retransmission = true, g.uci.csi1_bits = 4);
    EXPECT("uci.csi1_bits", plain, g.uci.csi1_bits = 1000, g.prbs = 1);
    EXPECT("uci.csi1_bits", plain, g.uci.csi1_bits = 20, g.uci.without_data = true);
    EXPECT("uci.harq_bits", plain, g.uci.harq_bits = 1, g.symbols = 4, g.dmrs.type_a_position = 3);
    EXPECT("uci.alpha", plain, g.uci = (struct bb_pusch_uci){200, 200, 0, 15, 18, 0, 1, false}, g.prbs = 4);
}

TEST(users_share_low_papr_pilots_only_with_one_sequence)
{
    struct bb_grant pair[2] = {precoded(), precoded()};
    pair[1].rnti = 2;
    pair[1].dmrs.ports[0] = 1;
    assert_string_equal(fault_of(pair, 2), "");
    pair[1].prbs = 12;
    assert_string_equal(fault_of(pair, 2), "dmrs.ports");
    pair[1].dmrs.ports[0] = 2;
    assert_string_equal(fault_of(pair, 2), "");
    pair[1].transform_precoding = false;
    assert_string_equal(fault_of(pair, 2), "");
    pair[1].dmrs.additional_position = 0;
    assert_string_equal(fault_of(pair, 2), "dmrs.ports");
    cell.weighting = BB_WEIGHTS_SOUNDED;
    assert_string_equal(fault_of(pair, 2), "");
}

TEST(pi2_bpsk_halves_the_modulation_at_the_same_size)
{
    struct bb_grant grant = precoded();
    for (grant.mcs = 0; grant.mcs < 3; grant.mcs++) {
        grant.pi2_bpsk = false;
        struct bb_tb_format qpsk = bb_tb_format_of(&grant);
        grant.pi2_bpsk = true;
        struct bb_tb_format bpsk = bb_tb_format_of(&grant);
        assert_int_equal(bpsk.bits_per_symbol, grant.mcs < 2 ? 1 : 2);
        assert_int_equal(qpsk.bits_per_symbol, 2);
        assert_int_equal(bpsk.tb_bytes, qpsk.tb_bytes);
    }
    /* G-FR1-A3-32. */
    grant.mcs = 2;
    assert_int_equal(bb_transport_of(&grant).tb_bits, 1320);
}

TEST(a_reserved_mcs_gives_only_the_modulation)
{
    const struct {
        enum bb_mcs_table table;
        bool transform_precoding, pi2_bpsk;
        int bits[4]; /* from MCS 28 on; 0 if that is not reserved */
    } cases[] = {{BB_MCS_QAM64, false, false, {0, 2, 4, 6}},
                 {BB_MCS_QAM64_LOW_SE, false, false, {0, 2, 4, 6}},
                 {BB_MCS_QAM256, true, true, {2, 4, 6, 8}},
                 {BB_MCS_QAM64, true, true, {1, 2, 4, 6}},
                 {BB_MCS_QAM64_LOW_SE, true, false, {2, 2, 4, 6}}};
    for (int i = 0; i < 4 * BB_COUNT(cases); i++) {
        struct bb_grant grant = {.mcs = 28 + i % 4,
                                 .mcs_table = cases[i / 4].table,
                                 .transform_precoding = cases[i / 4].transform_precoding,
                                 .pi2_bpsk = cases[i / 4].pi2_bpsk};
        struct bb_tb_format expected = {100, cases[i / 4].bits[i % 4], 700};
        struct bb_tb_format found = bb_tb_format_resent(&grant, (struct bb_tb_format){100, 4, 700});
        assert_int_equal(grant.mcs >= bb_grant_mcs_count(&grant), expected.bits_per_symbol > 0);
        if (expected.bits_per_symbol)
            assert_memory_equal(&found, &expected, sizeof found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transform_precoding_takes_53_sizes),
        cmocka_unit_test(it_limits_the_other_keys),
        cmocka_unit_test(its_ptrs_has_five_patterns),
        cmocka_unit_test(groups_that_are_taken_lie_in_order_within_the_symbol),
        cmocka_unit_test(uci_must_be_whole_and_fit),
        cmocka_unit_test(users_share_low_papr_pilots_only_with_one_sequence),
        cmocka_unit_test(pi2_bpsk_halves_the_modulation_at_the_same_size),
        cmocka_unit_test(a_reserved_mcs_gives_only_the_modulation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
