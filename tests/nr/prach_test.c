/* PRACH's sequences, its place in time and frequency, and its checks. */
#include <complex.h>

#include "tests/support/random_access.h"
#include "tests/support/test.h"

static int root_of(struct bb_prach_sequence sequence, int length)
{
    int root = 1;
    while (root * sequence.inverse % length != 1)
        root++;
    return root;
}

TEST(phases_are_those_of_the_transformed_zadoff_chu_sequence)
{
    struct bb_random random = {1};
    const struct bb_cell cell = access_cell(15, 24, 1);
    for (int trial = 0; trial < 20; trial++) {
        struct bb_prach prach = access_occasion(&cell, trial % 2 ? BB_PRACH_0 : BB_PRACH_A1, &random);
        struct bb_prach_sequence all[BB_PREAMBLES];
        bb_prach_sequences(&prach, all);
        struct bb_prach_sequence own = all[bb_random_below(&random, BB_PREAMBLES)];
        int length = bb_prach_shape(prach.format)->length, root = root_of(own, length);
        double complex first = 0;
        for (int k = 0; k < length; k += 1 + bb_random_below(&random, length / 8)) {
            double complex bin = 0;
            for (int m = 0; m < length; m++) {
                int i = (m + own.shift) % length;
                bin += cexp(-I * M_PI * ((double)root * i * (i + 1) + 2.0 * m * k) / length);
            }
            first = k ? first : bin;
            assert_between(cabs(bin / first - cexp(2 * I * M_PI * bb_prach_phase(own, length, k) / length)), 0, 1e-6);
        }
    }
}

TEST(roots_follow_their_tables_round_the_end)
{
    const struct {
        struct bb_prach prach;
        int preamble, root, shift;
    } known[] = {{{BB_PRACH_0, .root_index = 22, .zero_correlation_zone = 1}, 32, 1, 416},
                 {{BB_PRACH_0, .root_index = 837}, 0, 610, 0},
                 {{BB_PRACH_0, .root_index = 837}, 2, 710, 0},
                 {{BB_PRACH_3, .root_index = 0, .zero_correlation_zone = 15}, 5, 140, 419},
                 {{BB_PRACH_B4, .root_index = 137, .zero_correlation_zone = 14}, 2, 70, 92},
                 {{BB_PRACH_B4, .root_index = 137, .zero_correlation_zone = 14}, 7, 138, 46}};
    for (int i = 0; i < BB_COUNT(known); i++) {
        struct bb_prach_sequence all[BB_PREAMBLES];
        bb_prach_sequences(&known[i].prach, all);
        assert_int_equal(root_of(all[known[i].preamble], bb_prach_shape(known[i].prach.format)->length), known[i].root);
        assert_int_equal(all[known[i].preamble].shift, known[i].shift);
    }
}

/* That is what the sets are for: one alias to each side in set A, and two in set B. */
static void check_windows_are_apart(const struct bb_prach *prach)
{
    int step = bb_prach_shift_step(prach->format, prach->restricted_set, prach->zero_correlation_zone);
    int aliases = prach->restricted_set == BB_RESTRICTED_A ? 1 : 2;
    struct bb_prach_sequence all[BB_PREAMBLES];
    bb_prach_sequences(prach, all);
    bool taken[BB_PRACH_LONG] = {0};
    for (int i = 0; i < BB_PREAMBLES && all[i].inverse == all[0].inverse; i++)
        for (int bins = -aliases; bins <= aliases; bins++)
            for (int chip = 0; chip < step; chip++) {
                bool *own = &taken[(chip - all[i].shift + bins * all[i].inverse + 3 * BB_PRACH_LONG) % BB_PRACH_LONG];
                if (*own)
                    fail_msg("root %d, N_CS %d: preamble %d overlaps", prach->root_index, step, i);
                *own = true;
            }
}

TEST(no_two_windows_of_a_restricted_set_overlap)
{
    for (int i = 0; i < 4 * BB_PRACH_ZONES; i++) {
        struct bb_prach prach = {i % 2 ? BB_PRACH_3 : BB_PRACH_0, .zero_correlation_zone = i / 4,
                                 .restricted_set = i / 2 % 2 ? BB_RESTRICTED_B : BB_RESTRICTED_A};
        if (bb_prach_shift_step(prach.format, prach.restricted_set, prach.zero_correlation_zone) < 0)
            continue;
        for (; prach.root_index < BB_PRACH_LONG - 1; prach.root_index += 2)
            check_windows_are_apart(&prach);
    }
}

/* The checksums are of a transcription of another implementation's formulas: see docs/prach.md. */
TEST(restricted_sets_have_the_known_roots_and_shifts)
{
    static const uint32_t known[] = {0x7971e3f5, 0xc786059b, 0x7e1cc76f, 0xcb7fc73a};
    for (int i = 0; i < BB_COUNT(known); i++) {
        struct bb_prach prach = {i / 2 ? BB_PRACH_3 : BB_PRACH_0,
                                 .restricted_set = i % 2 ? BB_RESTRICTED_B : BB_RESTRICTED_A};
        uint32_t sum = 0;
        for (; bb_prach_shift_step(prach.format, prach.restricted_set, prach.zero_correlation_zone) > 0;
             prach.zero_correlation_zone++)
            for (prach.root_index = 0; prach.root_index < BB_PRACH_LONG - 1; prach.root_index++) {
                struct bb_prach_sequence all[BB_PREAMBLES];
                bb_prach_sequences(&prach, all);
                for (int n = 0; n < BB_PREAMBLES; n++)
                    sum = (sum * 31 + (uint32_t)all[n].inverse) * 31 + (uint32_t)all[n].shift;
            }
        assert_int_equal(sum, known[i]);
    }
}

TEST(occasions_lie_where_the_standard_puts_them)
{
    const struct {
        int scs_khz, slot;
        struct bb_prach prach;
        int start, prefix, first_bin, prbs, slots;
        unsigned last_symbols;
    } known[] = {{15, 0, {BB_PRACH_0, 0, .prb_start = 4}, 0, 3168, 12 * (48 - 636) + 7, 6, 1, 0x1fff},
                 {15, 3, {BB_PRACH_2, 7, .prb_start = 0}, 15360, 4688, 12 * -636 + 7, 6, 4, 0xfff},
                 {30, 0, {BB_PRACH_1, 0, .prb_start = 0}, 0, 2 * 21024, 24 * -636 + 1, 3, 5, 0xff},
                 {60, 0, {BB_PRACH_3, 0, .prb_start = 1}, 0, 4 * 3168, 12 * (12 - 636) + 7, 6, 4, 0x1ff},
                 {15, 0, {BB_PRACH_B4, 0, .prb_start = 0}, 0, 936 + 32, -636 + 2, 12, 1, 0xfff},
                 {15, 0, {BB_PRACH_A1, 5, .prb_start = 0}, 16 + 5 * 2192, 288, -636 + 2, 12, 1, 0x60},
                 {30, 1, {BB_PRACH_C2, 0, .prb_start = 0}, 0, 2048 + 32, -636 + 2, 12, 1, 0x1f},
                 {120, 1, {BB_PRACH_C0, 0, .prb_start = 0}, 0, 1240, -636 + 2, 12, 1, 0x3}};
    for (int i = 0; i < BB_COUNT(known); i++) {
        const struct bb_cell cell = access_cell(known[i].scs_khz, 106, 1);
        const struct bb_prach *prach = &known[i].prach;
        struct bb_prach_place place = bb_prach_place(&cell, prach, known[i].slot);
        assert_int_equal(place.start, known[i].start);
        assert_between(place.body - place.start, known[i].prefix, known[i].prefix);
        assert_int_equal(place.first_bin, known[i].first_bin);
        assert_int_equal(bb_prach_prbs(&cell, prach->format), known[i].prbs);
        assert_int_equal(bb_prach_slots(&cell, prach, known[i].slot), known[i].slots);
        assert_int_equal(bb_prach_symbols(&cell, prach, known[i].slot, known[i].slots - 1), known[i].last_symbols);
    }
}

TEST(what_the_standard_forbids_is_refused_by_name)
{
    const struct {
        int scs_khz;
        struct bb_prach prach;
        const char *key;
    } bad[] = {
        {120, {.format = BB_PRACH_0}, "format"},
        {30, {.format = BB_PRACH_FORMATS}, "format"},
        {15, {.format = BB_PRACH_3}, "format"},
        {30, {BB_PRACH_B4, .symbol_start = 3}, "symbol_start"},
        {30, {BB_PRACH_0, .prb_start = 18}, "prb_start"},
        {30, {BB_PRACH_A1, .root_index = 138}, "root_index"},
        {30, {BB_PRACH_A1, .restricted_set = BB_RESTRICTED_A}, "restricted_set"},
        {30, {BB_PRACH_0, .zero_correlation_zone = 13, .restricted_set = BB_RESTRICTED_B}, "zero_correlation_zone"}};
    struct bb_grant_fault fault;
    for (int i = 0; i < BB_COUNT(bad); i++) {
        const struct bb_cell cell = access_cell(bad[i].scs_khz, 20, 1);
        assert_false(bb_prach_check(&cell, &bad[i].prach, &fault));
        assert_string_equal(fault.key, bad[i].key);
    }
    struct bb_cell cell = access_cell(30, 20, 1);
    assert_true(bb_prach_check(&cell, &(struct bb_prach){BB_PRACH_0, .prb_start = 17}, &fault));
    cell.split = BB_SPLIT_7_2;
    assert_true(bb_prach_check(&cell, &(struct bb_prach){.format = BB_PRACH_0}, &fault));
    cell.has_prach = false;
    assert_false(bb_prach_check(&cell, &(struct bb_prach){.format = BB_PRACH_0}, &fault));
    assert_contains(fault.reason, "fronthaul.prach_eaxc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phases_are_those_of_the_transformed_zadoff_chu_sequence),
        cmocka_unit_test(roots_follow_their_tables_round_the_end),
        cmocka_unit_test(no_two_windows_of_a_restricted_set_overlap),
        cmocka_unit_test(restricted_sets_have_the_known_roots_and_shifts),
        cmocka_unit_test(occasions_lie_where_the_standard_puts_them),
        cmocka_unit_test(what_the_standard_forbids_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
