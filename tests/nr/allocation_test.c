/* Segments, DM-RS and PT-RS, against values worked out from the tables of TS 38.211. */
#include "nr/allocation.h"
#include "nr/dmrs.h"
#include "nr/ptrs.h"
#include "tests/support/scene.h"
#include "tests/support/test.h"

static struct bb_grant grant_of(enum bb_direction direction, int symbol_start, int symbols)
{
    struct bb_cell cell = scene_cell(51, 4);
    cell.direction = direction;
    struct bb_grant grant = bb_grant_default(&cell);
    grant.mapping_type = BB_MAPPING_B;
    grant.symbol_start = symbol_start;
    grant.symbols = symbols;
    return grant;
}

static void expect_segments(const struct bb_grant *grant, int count, const struct bb_extent *expected)
{
    struct bb_extent segments[BB_MAX_SEGMENTS];
    assert_int_equal(bb_grant_segments(grant, segments), count);
    assert_memory_equal(segments, expected, (size_t)count * sizeof *expected);
}

TEST(the_first_hop_has_the_smaller_half)
{
    struct bb_grant grant = grant_of(BB_UPLINK, 2, 11);
    grant.prb_start = 40;
    grant.prbs = 5;
    grant.second_hop_prb = (struct bb_optional){true, 0};
    expect_segments(&grant, 2, (struct bb_extent[]){{0x007c, 40, 5}, {0x1f80, 0, 5}});
    assert_int_equal(bb_grant_extent(&grant).prbs, 45);
    assert_int_equal(bb_dmrs_symbols(&grant), 1 << 2 | 1 << 6 | 1 << 7 | 1 << 11);
    assert_int_equal(bb_grant_of_segment(&grant, (struct bb_extent){0x1f80, 0, 5}).dmrs.symbols, 1 << 7 | 1 << 11);
}

TEST(a_bitmap_is_cut_at_its_gaps)
{
    struct bb_grant grant = grant_of(BB_DOWNLINK, 0, 2);
    grant.prb_start = 4;
    grant.prb_bitmap = (struct bb_bit_string){grant.prbs = 40, {0xf00000f0, 0xf}};
    expect_segments(&grant, 2, (struct bb_extent[]){{3, 8, 4}, {3, 32, 8}});
}

/* PRBs 3 to 21 in bundles of 4 are {3}, {4..7}, ..., {20, 21}; VRB bundles 0 to 5 go to 0, 3, 1, 4, 2 and 5. */
TEST(interleaved_bundles_go_to_both_halves_in_turn)
{
    struct bb_grant grant = grant_of(BB_DOWNLINK, 0, 2);
    grant.vrb_bundle = 4;
    grant.prb_start = grant.bwp_start = 3;
    grant.bwp_prbs = 19;
    grant.prbs = 7;
    expect_segments(&grant, 2, (struct bb_extent[]){{3, 3, 3}, {3, 12, 4}});
    grant.prb_start = 18;
    grant.prbs = 4;
    expect_segments(&grant, 2, (struct bb_extent[]){{3, 10, 2}, {3, 20, 2}});
    /* From CORESET 0 there are five, of which the last stays in its place. */
    grant.dmrs.reference_prb = 3;
    expect_segments(&grant, 1, (struct bb_extent[]){{3, 18, 4}});
}

TEST(mapping_type_b_has_a_table_for_each_direction)
{
    struct bb_grant up = grant_of(BB_UPLINK, 1, 12), down = grant_of(BB_DOWNLINK, 1, 12);
    assert_int_equal(bb_dmrs_symbols(&up), 1 << 1 | 1 << 11);
    assert_int_equal(bb_dmrs_symbols(&down), 1 << 1 | 1 << 10);
    up.dmrs.length = down.dmrs.length = 2;
    assert_int_equal(bb_dmrs_symbols(&up), 3 << 1 | 3 << 10);
    assert_int_equal(bb_dmrs_symbols(&down), 3 << 1 | 3 << 9);
}

TEST(ptrs_starts_anew_after_each_dmrs)
{
    struct bb_grant grant = grant_of(BB_DOWNLINK, 0, 14);
    grant.mapping_type = BB_MAPPING_A;
    grant.ptrs = (struct bb_ptrs){.time_density = 4, .frequency_density = 4, .re_offset = 2};
    assert_int_equal(bb_ptrs_symbols(&grant), 1 << 0 | 1 << 6 | 1 << 10);
    grant.ptrs.time_density = 2;
    assert_int_equal(bb_ptrs_symbols(&grant), 1 << 0 | 1 << 4 | 1 << 6 | 1 << 8 | 1 << 10 | 1 << 13);
    grant.rnti = 11;
    assert_int_equal(bb_ptrs_first_prb(&grant), 11 % (51 % 4));
    grant.dmrs.ports[0] = 3;
    assert_int_equal(bb_ptrs_subcarrier(&grant), 9);
    grant.dmrs.type = 2;
    grant.ptrs.re_offset = 3;
    assert_int_equal(bb_ptrs_subcarrier(&grant), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_hop_has_the_smaller_half),
        cmocka_unit_test(a_bitmap_is_cut_at_its_gaps),
        cmocka_unit_test(interleaved_bundles_go_to_both_halves_in_turn),
        cmocka_unit_test(mapping_type_b_has_a_table_for_each_direction),
        cmocka_unit_test(ptrs_starts_anew_after_each_dmrs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
