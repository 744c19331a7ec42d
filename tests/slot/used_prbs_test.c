#include "tests/support/test.h"

#include "base/random.h"
#include "slot/used_prbs.h"

static struct bb_plan plan;
static const struct bb_range whole = {0, BB_MAX_PRBS, 0, BB_SYMBOLS};

TEST(two_far_channels_leave_out_what_is_between_them)
{
    struct bb_prb_use use = {0};
    bb_prb_use_add(&use, (struct bb_extent){BB_ALL_SYMBOLS, 0, 4});
    bb_prb_use_add(&use, (struct bb_extent){3 << 12, 272, 1});
    bb_plan_find_used(&plan, &use);
    assert_int_equal(bb_plan_used_tiles(&plan, whole), 4 * BB_SYMBOLS + 2);
    assert_int_equal(bb_plan_used_tiles(&plan, (struct bb_range){2, 271, 13, 1}), 3);
}

TEST(the_boxes_hold_each_used_tile_once)
{
    struct bb_random random = {1};
    int sparse = 0;
    for (int round = 0; round < 200; round++) {
        struct bb_prb_use use = {0};
        for (int i = 0; i <= round % 40; i++)
            bb_prb_use_add(&use, (struct bb_extent){1 + (unsigned)bb_random_below(&random, BB_ALL_SYMBOLS),
                                                    bb_random_below(&random, 270), 1 + bb_random_below(&random, 4)});
        plan.srs_count = round % 2;
        plan.srs_symbols = round % 2 ? 3 << 12 : 0;
        plan.srs[0] = (struct bb_srs_port){.prb_start = 100, .prbs = 48};
        bb_plan_find_used(&plan, &use);
        assert_in_range(plan.used_count, 0, BB_MAX_USED_BOXES);
        sparse += plan.used_count > 0;
        for (int prb = 0; prb < BB_MAX_PRBS; prb++)
            for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
                assert_in_range(bb_plan_used_tiles(&plan, (struct bb_range){prb, 1, symbol, 1}),
                                use.symbols[prb] >> symbol & 1, 1);
    }
    assert_true(sparse > 150);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_far_channels_leave_out_what_is_between_them),
        cmocka_unit_test(the_boxes_hold_each_used_tile_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
