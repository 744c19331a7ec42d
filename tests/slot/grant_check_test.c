#include "slot/grant_check.h"
#include "tests/support/scene.h"
#include "tests/support/test.h"

static struct bb_cell cell;
static struct bb_grant grants[2];

/* Two users on all 24 PRBs of a cell with two antennas. Returns the second, for a test to spoil. */
static struct bb_grant *good_pair(void)
{
    cell = scene_cell(24, 2);
    grants[0] = grants[1] = bb_grant_default(&cell);
    grants[1].rnti = 2;
    grants[1].dmrs.ports[0] = 1;
    return &grants[1];
}

static void expect_fault(const char *key, const char *reason)
{
    struct bb_grant_fault fault;
    assert_false(bb_grants_check(&cell, grants, 2, &fault));
    assert_int_equal(fault.index, 1);
    assert_string_equal(fault.key, key);
    assert_contains(fault.reason, reason);
}

TEST(users_may_share_a_port_on_different_prbs)
{
    struct bb_grant_fault fault;
    good_pair()->dmrs.ports[0] = 0;
    expect_fault("dmrs.ports", "overlaps port 0 of RNTI 1 on PRBs 0 to 23");
    grants[0].prbs = grants[1].prbs = grants[1].prb_start = 12;
    assert_true(bb_grants_check(&cell, grants, 2, &fault));
    assert_int_equal(bb_grants_most_layers(grants, 2), 1);
}

TEST(a_cover_in_time_needs_double_symbols_on_both_sides)
{
    struct bb_grant_fault fault;
    good_pair()->dmrs.length = 2;
    grants[1].dmrs.ports[0] = 4;
    expect_fault("dmrs.ports", "port 4 overlaps port 0");
    grants[0].dmrs.length = 2;
    assert_true(bb_grants_check(&cell, grants, 2, &fault));
}

TEST(each_rule_names_its_key)
{
    good_pair()->rnti = 1;
    expect_fault("rnti", "two grants");
    good_pair()->prb_start = 1;
    expect_fault("prbs", "at most 23 fit");
    good_pair()->symbol_start = 1;
    expect_fault("symbols", "at most 13 fit");
    good_pair()->dmrs.type = 2;
    expect_fault("dmrs.type", "one type on a PRB");
    good_pair()->dmrs.ports[0] = 4;
    expect_fault("dmrs.ports", "does not exist");
    good_pair()->dmrs.cdm_groups_without_data = 3;
    expect_fault("dmrs.cdm_groups_without_data", "1 to 2");
    good_pair()->tbs_lbrm_bytes = 10;
    expect_fault("tbs_lbrm_bytes", "no room");
    good_pair()->power_db = 1000;
    expect_fault("power_db", "-30 to 30");
    good_pair()->power_db = 3;
    expect_fault("power_db", "only for the downlink");

    good_pair()->dmrs.layers = 2;
    grants[1].dmrs.ports[1] = 2;
    expect_fault("dmrs.ports", "3 layers share PRB 0, more than the cell's 2 antennas");
    grants[1].dmrs.cdm_groups_without_data = 1;
    expect_fault("dmrs.ports", "set cdm_groups_without_data to 2");
}

TEST(each_rule_of_an_allocation_names_its_key)
{
    good_pair()->bwp_start = 2;
    expect_fault("prb_start", "outside the bandwidth part (PRBs 2 to 23)");
    good_pair()->bwp_prbs = 25;
    expect_fault("bwp_prbs", "at most 24 do");
    good_pair()->second_hop_prb = (struct bb_optional){true, 1};
    expect_fault("second_hop_prb", "at most 23 fit");
    grants[1].second_hop_prb.value = 0;
    grants[1].symbols = 7;
    expect_fault("symbols", "and hopping (at least 8)");
    good_pair()->vrb_bundle = 2;
    expect_fault("vrb_bundle", "only for the downlink");
    cell.direction = BB_DOWNLINK;
    expect_fault("bwp_prbs", "missing");
    good_pair()->mapping_type = BB_MAPPING_B;
    cell.direction = BB_DOWNLINK;
    expect_fault("symbols", "mapping type B (2 to 13)");
    good_pair()->prb_bitmap = (struct bb_bit_string){24, {0x555555}};
    expect_fault("prb_bitmap", "12 separate runs");
    good_pair()->prb_bitmap.count = 24;
    expect_fault("prb_bitmap", "no PRB");
    good_pair()->ptrs.time_density = 3;
    expect_fault("ptrs.time_density", "not 1, 2 or 4");
    good_pair()->ptrs = (struct bb_ptrs){.time_density = 1, .frequency_density = 2, .layer = 1};
    expect_fault("ptrs.layer", "0 to 0");
}

TEST(layers_that_take_turns_need_buffers_but_no_antennas)
{
    struct bb_grant_fault fault;
    good_pair()->mapping_type = BB_MAPPING_B;
    grants[0].symbols = grants[1].symbols = grants[1].symbol_start = 7;
    grants[1].dmrs.ports[0] = 0;
    cell.antennas = 1;
    assert_true(bb_grants_check(&cell, grants, 2, &fault));
    cell.max_layers = 1;
    expect_fault("dmrs.ports", "set up for at most 1");
    cell.direction = BB_DOWNLINK;
    assert_true(bb_grants_check(&cell, grants, 2, &fault));
    grants[0].symbols = 8;
    expect_fault("dmrs.ports", "overlaps port 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(users_may_share_a_port_on_different_prbs),
        cmocka_unit_test(a_cover_in_time_needs_double_symbols_on_both_sides),
        cmocka_unit_test(each_rule_names_its_key),
        cmocka_unit_test(each_rule_of_an_allocation_names_its_key),
        cmocka_unit_test(layers_that_take_turns_need_buffers_but_no_antennas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
