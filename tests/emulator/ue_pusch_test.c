/* The transmitter against known grids. The receiver's tests rest on it, so a mistake that both share shows only here.
 */
#include "emulator/ue_pusch.h"
#include "tests/support/test.h"
#include "tests/support/ulsch.h"

enum { PRBS = 16, SLOT = 7 };

static struct bb_grant grant_of(int mcs, int prbs, int harq_bits, int csi1_bits, int csi2_bits)
{
    struct bb_cell cell = scene_cell(PRBS, 2);
    struct bb_grant grant = bb_grant_default(&cell);
    grant.rnti = 4663;
    grant.mcs_table = BB_MCS_QAM64_LOW_SE;
    grant.mcs = mcs;
    grant.prb_start = 1;
    grant.prbs = prbs;
    grant.scrambling_id = 5;
    grant.dmrs.id = 77;
    grant.uci = (struct bb_pusch_uci){harq_bits, csi1_bits, csi2_bits, 9, 12, 10, 0.8, false};
    return grant;
}

/* `sum` is that of the grid's values, with value i turned by i^2 mod 251 radians. */
static void expect_grid(struct bb_grant grant, struct bb_complex sum)
{
    static struct bb_plan plan;
    struct bb_complex grid[PRBS * 2 * BB_PRB_ELEMENTS] = {0};
    struct bb_cell cell = scene_cell(PRBS, 2);
    uint8_t bytes[1000];
    for (int i = 0; i < BB_COUNT(bytes); i++)
        bytes[i] = (uint8_t)(37 * i + 11);
    struct bb_uci uci = {{[BB_UCI_HARQ] = {grant.uci.harq_bits},
                          [BB_UCI_CSI1] = {grant.uci.csi1_bits},
                          [BB_UCI_CSI2] = {grant.uci.csi2_bits}}};
    for (int kind = 0; kind < BB_UCI_KINDS; kind++)
        for (int i = 0; i < uci.fields[kind].count; i += 3)
            bb_bit_set(uci.fields[kind].words, i);
    struct bb_grant_fault fault;
    struct bb_cpu cpu;
    struct bb_ue_pusch *ue = bb_ue_pusch_create(PRBS);
    assert_true(ue && bb_cpu_init(&cpu, bb_cpu_best_loops()) && bb_grants_check(&cell, &grant, 1, &fault));
    bb_plan_make(&plan, &cell, SLOT, &grant, 1);
    bb_ue_pusch_send(ue, &cpu, &plan, plan.users, bytes, &uci, grid);
    for (int i = 0; i < BB_COUNT(grid); i++)
        sum = bb_csub(sum, bb_cmul(grid[i], bb_cexpj((float)(i * i % 251))));
    bb_cpu_free(&cpu);
    bb_ue_pusch_destroy(ue);
    assert_between(bb_cabs(sum), 0, 0.01);
}

TEST(uci_is_where_py5gphy_puts_it)
{
    struct bb_grant grant = grant_of(17, 6, 1, 2, 25);
    grant.dmrs.layers = 2;
    grant.dmrs.ports[1] = grant.dmrs.cdm_groups_without_data = 1;
    expect_grid(grant, bb_cmake(38.077f, 24.816f));
    expect_grid(grant_of(9, 14, 21, 7, 2), bb_cmake(-40.587f, -13.913f));
    grant = grant_of(9, 3, 2, 13, 40);
    grant.uci.without_data = true;
    expect_grid(grant, bb_cmake(14.842f, 1.274f));
}

TEST(transform_precoding_is_as_py5gphy_has_it)
{
    struct bb_grant grant = grant_of(5, 5, 2, 3, 0);
    grant.transform_precoding = grant.pi2_bpsk = true;
    grant.dmrs.hopping = BB_DMRS_HOPPING_GROUP;
    expect_grid(grant, bb_cmake(4.361f, 13.770f));
    grant = grant_of(17, 12, 0, 0, 0);
    grant.transform_precoding = true;
    grant.mcs_table = BB_MCS_QAM64;
    grant.dmrs.ports[0] = 3;
    grant.dmrs.hopping = BB_DMRS_HOPPING_SEQUENCE;
    expect_grid(grant, bb_cmake(-7.312f, -32.544f));
}

static struct bb_grant hopping(struct bb_grant grant)
{
    grant.second_hop_prb = (struct bb_optional){true, 9};
    grant.dmrs.symbols = 0x84;
    return grant;
}

/* py5gphy has neither, so these come from a NumPy transmitter that keeps the standard's lists of REs. */
TEST(hops_and_ptrs_are_as_a_plain_transmitter_has_them)
{
    expect_grid(hopping(grant_of(17, 6, 5, 30, 11)), bb_cmake(13.427f, -35.293f));
    struct bb_grant grant = hopping(grant_of(9, 3, 1, 4, 0));
    grant.uci.without_data = true;
    expect_grid(grant, bb_cmake(23.325f, -0.804f));
    grant = grant_of(17, 9, 2, 20, 0);
    grant.transform_precoding = true;
    grant.ptrs = (struct bb_ptrs){.time_density = 2, .groups = 4, .group_samples = 4};
    expect_grid(grant, bb_cmake(-26.255f, -16.482f));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uci_is_where_py5gphy_puts_it),
        cmocka_unit_test(transform_precoding_is_as_py5gphy_has_it),
        cmocka_unit_test(hops_and_ptrs_are_as_a_plain_transmitter_has_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
