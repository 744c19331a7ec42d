#include "tests/support/test.h"
#include "tests/support/ulsch.h"

static struct bb_uci_layout layout_of(const struct bb_grant *grant)
{
    struct bb_uci_layout layout;
    struct bb_grant_fault fault;
    if (!bb_ulsch_check_uci(grant, &fault) || !bb_uci_layout_make(grant, &layout, &fault))
        fail_msg("%s: %s", fault.key, fault.reason);
    return layout;
}

/* G-FR1-A4-11: 3456 REs, and two code blocks of 4576 bits. */
static struct bb_grant reference_grant(struct bb_pusch_uci uci)
{
    struct bb_cell cell = scene_cell(24, 2);
    struct bb_grant grant = bb_grant_default(&cell);
    grant.mcs = 16;
    grant.uci = uci;
    return grant;
}

static void expect_sizes(struct bb_pusch_uci uci, int harq, int csi1, int csi2)
{
    struct bb_grant grant = reference_grant(uci);
    const int expected[BB_ULSCH_PARTS] = {harq, csi1, csi2};
    struct bb_uci_layout layout = layout_of(&grant);
    assert_memory_equal(layout.res, expected, sizeof expected);
}

TEST(sizes_follow_the_betas_and_count_the_crc)
{
    expect_sizes((struct bb_pusch_uci){0, 5, 2, 11, 13, 13, 1, false}, 0, 12, 5);
    expect_sizes((struct bb_pusch_uci){12, 20, 19, 11, 13, 13, 1, false}, 136, 74, 60);
}

TEST(alpha_limits_them)
{
    expect_sizes((struct bb_pusch_uci){200, 40, 0, 15, 18, 0, 0.5, false}, 1440, 288, 0);
    expect_sizes((struct bb_pusch_uci){2, 400, 0, 11, 18, 0, 0.5, false}, 16, 1728 - 16, 0);
}

TEST(without_data_csi_fills_the_grant)
{
    expect_sizes((struct bb_pusch_uci){0, 7, 0, 11, 13, 13, 0.5, true}, 16, 3456 - 16, 0);
    expect_sizes((struct bb_pusch_uci){1, 7, 9, 11, 13, 13, 0.5, true}, 8, 18, 3456 - 18);
}

TEST(each_hop_has_half_and_harq_follows_its_dmrs)
{
    struct bb_grant grant = reference_grant((struct bb_pusch_uci){3, 5, 0, 11, 13, 0, 1, false});
    grant.second_hop_prb.given = true;
    grant.dmrs.symbols = 1 << 2 | 1 << 7;
    struct bb_uci_layout layout = layout_of(&grant);
    const int harq[BB_SYMBOLS] = {[3] = 11, [8] = 12}, csi1[BB_SYMBOLS] = {[0] = 6, [8] = 6};
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        assert_int_equal(layout.symbols[symbol].taken[BB_ULSCH_HARQ], harq[symbol]);
        assert_int_equal(layout.symbols[symbol].taken[BB_ULSCH_CSI1], csi1[symbol]);
    }
}

enum { FREE = -1, RESERVED = -2, DATA = BB_ULSCH_PARTS };

/* As the standard words it: lists the REs that are open, and gives every so manyth to `owner`. */
static void choose(int *owners, int res, int open, int also_open, int count, int owner, int *chosen)
{
    int list[BB_MAX_PRBS * BB_SUBCARRIERS] = {0}, length = 0;
    for (int re = 0; re < res; re++)
        if (owners[re] == open || owners[re] == also_open)
            list[length++] = re;
    assert_true(count <= length && (owner != DATA || count == length));
    for (int nth = 0; nth < count; nth++) {
        chosen[nth] = list[nth * (length / count)];
        owners[chosen[nth]] = owner;
    }
}

static void check_symbol(const struct bb_uci_layout *layout, int symbol)
{
    const struct bb_uci_symbol *own = &layout->symbols[symbol];
    struct bb_uci_combs combs = bb_uci_combs_of(layout, symbol);
    static int owners[BB_MAX_PRBS * BB_SUBCARRIERS], chosen[BB_MAX_PRBS * BB_SUBCARRIERS];
    memset(owners, FREE, sizeof owners);
    choose(owners, own->res, FREE, FREE, own->reserved, RESERVED, chosen);
    choose(owners, own->res, RESERVED, RESERVED, own->taken[BB_ULSCH_HARQ], BB_ULSCH_HARQ, chosen);
    for (int nth = 0; nth < own->taken[BB_ULSCH_HARQ]; nth++)
        assert_int_equal(bb_uci_re(&combs, BB_ULSCH_HARQ, nth), chosen[nth]);
    for (int re = 0; re < own->res; re++) {
        assert_int_equal(bb_re_has_harq(&combs, re), owners[re] == BB_ULSCH_HARQ);
        owners[re] = owners[re] == BB_ULSCH_HARQ && combs.punctures ? RESERVED : owners[re];
    }
    for (int part = BB_ULSCH_CSI1; part <= DATA; part++) {
        int count = part == DATA ? own->res - bb_uci_res_in(layout, symbol) : own->taken[part];
        choose(owners, own->res, FREE, part == BB_ULSCH_CSI1 ? FREE : RESERVED, count, part, chosen);
        for (int nth = 0; nth < count; nth++)
            assert_int_equal(part == DATA ? bb_data_re(&combs, nth) : bb_uci_re(&combs, part, nth), chosen[nth]);
    }
}

TEST(the_closed_forms_give_the_standards_lists)
{
    struct bb_random random = {1};
    int crowded = 0;
    for (int round = 0; round < 600; round++) {
        struct bb_cell cell = scene_cell(2 + round % 12, 2);
        struct bb_grant grant = bb_grant_default(&cell);
        randomize_ulsch(&cell, &grant, &random);
        struct bb_uci_layout layout = layout_of(&grant);
        int totals[BB_ULSCH_PARTS] = {0};
        for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
            const struct bb_uci_symbol *own = &layout.symbols[symbol];
            check_symbol(&layout, symbol);
            for (int part = 0; part < BB_ULSCH_PARTS; part++)
                totals[part] += own->taken[part];
            crowded +=
                bb_harq_punctures(&layout) && own->reserved && own->taken[BB_ULSCH_CSI1] && own->taken[BB_ULSCH_CSI2];
        }
        assert_memory_equal(totals, layout.res, sizeof totals);
    }
    assert_true(crowded >= 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_follow_the_betas_and_count_the_crc),
        cmocka_unit_test(alpha_limits_them),
        cmocka_unit_test(without_data_csi_fills_the_grant),
        cmocka_unit_test(each_hop_has_half_and_harq_follows_its_dmrs),
        cmocka_unit_test(the_closed_forms_give_the_standards_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
