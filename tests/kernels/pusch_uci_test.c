/* `uci` on a CPU, from made-up LLRs. */
#include "kernels/pusch/cpu/stages.h"
#include "kernels/pusch/uci.h"
#include "tests/support/test.h"
#include "tests/support/ulsch.h"

enum { PRBS = 10, MOST_LLRS = PRBS * BB_PRB_ELEMENTS * BB_MAX_RE_LLRS };

static struct bb_plan plan;
static struct bb_decoded_uci uci;
static int8_t llrs[MOST_LLRS + BB_LLR_PADDING];

static void run(const struct bb_cpu *cpu)
{
    struct bb_work work = {.tables = bb_tables(), .plan = &plan, .llrs = llrs, .uci = &uci};
    bb_cpu_uci(cpu, &work, (struct bb_range){0, 1, 0, BB_SYMBOLS});
}

static void descramble(const struct bb_user *user, int8_t *values)
{
    struct bb_gold gold = bb_gold_seek(&bb_tables()->gold, bb_scrambling_c_init(&user->grant), 0);
    for (int i = 0; i < MOST_LLRS; i++)
        values[i] = (int8_t)(bb_gold_next(&gold, 1) ? -values[i] : values[i]);
}

static void expect_data(const struct bb_user *user, const int8_t *before, const int8_t *after)
{
    const struct bb_uci_layout *layout = &user->pusch.layout;
    static const int8_t zeros[BB_MAX_RE_LLRS];
    int per_re = bb_llrs_per_re(user), next = user->transport.first_bit;
    for (int symbol = 0; symbol < BB_SYMBOLS; before += layout->symbols[symbol++].res * per_re) {
        struct bb_uci_combs combs = bb_uci_combs_of(layout, symbol);
        for (int nth = 0; nth < layout->symbols[symbol].res - bb_uci_res_in(layout, symbol); nth++, next += per_re) {
            int re = bb_data_re(&combs, nth);
            assert_memory_equal(after + next, bb_re_has_harq(&combs, re) ? zeros : before + re * per_re,
                                (size_t)per_re);
        }
    }
    assert_int_equal(next, bb_code_block_start(&user->transport, user->transport.blocks));
}

TEST(the_data_is_left_in_order_with_zeros_where_it_was_punctured)
{
    static int8_t before[MOST_LLRS];
    struct bb_random random = {1};
    for (int set = 0; bb_cpu_loops_at(set); set++) {
        struct bb_cpu cpu;
        assert_true(bb_cpu_init(&cpu, bb_cpu_loops_at(set)));
        for (int round = 0; round < 100; round++) {
            struct bb_cell cell = scene_cell(2 + round % (PRBS - 1), 4);
            struct bb_grant grant = bb_grant_default(&cell);
            grant.dmrs = (struct bb_dmrs){
                {0, 1, 2, 3}, 1 + round % 4, 1, 1, 1, 2, .cdm_groups_without_data = round % 4 == 1 ? 1 : 2};
            randomize_ulsch(&cell, &grant, &random);
            if (!bb_grant_has_uci(&grant) || grant.uci.without_data)
                continue;
            bb_plan_make(&plan, &cell, 0, &grant, 1);
            for (int i = 0; i < MOST_LLRS; i++)
                before[i] = llrs[i] = (int8_t)(bb_random_below(&random, 2 * BB_LLR_MAX + 1) - BB_LLR_MAX);
            run(&cpu);
            descramble(plan.users, before);
            descramble(plan.users, llrs);
            expect_data(plan.users, before, llrs);
        }
        bb_cpu_free(&cpu);
    }
}

/* The share of bits of HARQ-ACK that come out as ACK when their REs have data, at an SNR per symbol. */
static double dtx_to_ack(const struct bb_cpu *cpu, int bits, int mcs, int beta, float snr)
{
    int trials = full_tests() ? 20000 : 1500;
    struct bb_random random = {(uint64_t)(bits + mcs)};
    struct bb_cell cell = scene_cell(2, 1);
    struct bb_grant grant = bb_grant_default(&cell);
    grant.mcs = mcs;
    grant.uci = (struct bb_pusch_uci){.harq_bits = bits, .beta_harq = beta};
    bb_plan_make(&plan, &cell, 0, &grant, 1);
    int order = plan.users->transport.bits_per_symbol, acks = 0;
    for (int trial = 0; trial < trials; trial++) {
        for (int i = bb_pusch_first_re(&plan.users->pusch, 2) * order; i < bb_uci_reach(plan.users); i += order) {
            struct bb_complex point = bb_tables()->points[order / 2 - 1][bb_random_below(&random, 1 << order)];
            float size = sqrtf(-logf(1 - (float)bb_random_uniform(&random) * 0.9999f) / snr);
            point = bb_cadd(point, bb_cscale(bb_cexpj(2 * BB_PI * (float)bb_random_uniform(&random)), size));
            bb_demap_axis(point.re * snr, snr, order, llrs + i);
            bb_demap_axis(point.im * snr, snr, order, llrs + i + 1);
        }
        run(cpu);
        acks += uci.parts[BB_ULSCH_HARQ].holds ? bb_popcount(uci.parts[BB_ULSCH_HARQ].words[0]) : 0;
    }
    return (double)acks / (trials * bits);
}

TEST(data_in_the_place_of_harq_is_seldom_an_ack)
{
    const int cases[][3] = {{1, 4, 8},  {1, 16, 11}, {2, 16, 11}, {1, 27, 8}, {2, 27, 8},
                            {5, 16, 8}, {11, 9, 5},  {12, 16, 6}, {19, 9, 2}, {20, 16, 6}};
    struct bb_cpu cpu;
    assert_true(bb_cpu_init(&cpu, bb_cpu_best_loops()));
    for (int i = 0; i < BB_COUNT(cases); i++)
        for (int snr_db = 0; snr_db <= 30; snr_db += full_tests() ? 3 : 10) {
            double rate = dtx_to_ack(&cpu, cases[i][0], cases[i][1], cases[i][2], powf(10, (float)snr_db / 10));
            if (rate > 0.01)
                fail_msg("%g with %d bits at MCS %d and %d dB", rate, cases[i][0], cases[i][1], snr_db);
        }
    bb_cpu_free(&cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_data_is_left_in_order_with_zeros_where_it_was_punctured),
        cmocka_unit_test(data_in_the_place_of_harq_is_seldom_an_ack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
