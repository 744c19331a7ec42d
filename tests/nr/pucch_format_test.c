#include "nr/pucch_format.h"
#include "tests/support/test.h"

static const struct bb_cell cell = {
    .scs_khz = 30, .prbs = 51, .antennas = 2, .tdd_pattern = "DDDSU", .special_downlink = 6, .special_uplink = 4};

#define SHORT(number) .format = (number), .prbs = 1, .symbols = 2
#define LONG(number) .format = (number), .prbs = 1, .symbols = 14

static const struct {
    const char *key; /* NULL if it is valid */
    struct bb_pucch pucch;
} cases[] = {
    {NULL, {SHORT(0), .bits = {2, 1}, .occ_index = 99, .dmrs_id = -1}},
    {NULL, {LONG(1), .bits = {0, 1}, .occ_index = 6}},
    {NULL, {SHORT(2), .bits = {11}, .cyclic_shift = 99}},
    {NULL, {LONG(3), .bits = {0, 0, 20, 20}, .max_code_rate = 0.25}},
    {NULL, {LONG(4), .bits = {3}, .occ_length = 4, .occ_index = 3}},
    {"format", {SHORT(5), .bits = {1}}},
    {"symbols", {LONG(0), .bits = {1}}},
    {"symbols", {SHORT(3), .bits = {4}}},
    {"symbol_start", {SHORT(0), .bits = {1}, .symbol_start = 13}},
    {"prbs", {.format = 1, .prbs = 2, .symbols = 4, .bits = {1}}},
    {"prbs", {.format = 2, .prbs = 17, .symbols = 1, .bits = {4}}},
    {"prbs", {.format = 3, .prbs = 7, .symbols = 4, .bits = {4}}},
    {"prb_start", {SHORT(0), .bits = {1}, .prb_start = 51}},
    {"second_hop_prb", {SHORT(0), .bits = {1}, .second_hop_prb = {true, -1}}},
    {"rnti", {SHORT(0), .bits = {1}, .rnti = 65536}},
    {"hopping_id", {SHORT(0), .bits = {1}, .hopping_id = 1024}},
    {"cyclic_shift", {SHORT(0), .bits = {1}, .cyclic_shift = 12}},
    {"occ_index", {LONG(1), .bits = {1}, .occ_index = 3, .second_hop_prb = {true, 50}}},
    {"occ_index", {LONG(4), .bits = {3}, .occ_length = 2, .occ_index = 2}},
    {"occ_length", {LONG(4), .bits = {3}, .occ_length = 3}},
    {"scrambling_id", {SHORT(2), .bits = {3}, .scrambling_id = 1024}},
    {"dmrs_id", {SHORT(2), .bits = {3}, .dmrs_id = 65536}},
    {"harq_bits", {SHORT(0)}},
    {"harq_bits", {LONG(1), .bits = {3}}},
    {"harq_bits", {SHORT(2), .bits = {2}}},
    {"harq_bits", {.format = 2, .prbs = 1, .symbols = 1, .bits = {11}}},
    {"sr_bits", {SHORT(0), .bits = {0, 2}}},
    {"csi1_bits", {SHORT(0), .bits = {1, 0, 1}}},
    {"csi1_bits", {SHORT(2), .bits = {0, 0, 22}}},
    {"csi1_bits", {.format = 3, .prbs = 16, .symbols = 14, .bits = {1, 0, 1706}}},
    {"csi2_bits", {SHORT(2), .bits = {0, 0, 4, 4}, .max_code_rate = 0.8}},
    {"csi2_bits", {LONG(3), .bits = {0, 0, 20, 20}, .max_code_rate = 0.08}},
    {"max_code_rate", {LONG(3), .bits = {0, 0, 20, 20}}},
};

TEST(what_the_standard_forbids_is_refused_by_its_key)
{
    for (int i = 0; i < BB_COUNT(cases); i++) {
        struct bb_grant_fault fault = {.key = "nothing"};
        if (bb_pucch_check(&cell, 4, &cases[i].pucch, &fault) != !cases[i].key)
            fail_msg("case %d: %s is refused: %s", i, fault.key, fault.reason);
        assert_string_equal(fault.key, cases[i].key ? cases[i].key : "nothing");
    }
}

TEST(it_must_lie_in_the_uplink)
{
    struct bb_grant_fault fault;
    assert_true(bb_pucch_check(&cell, 3, &(struct bb_pucch){SHORT(0), .symbol_start = 10, .bits = {1}}, &fault));
    assert_false(bb_pucch_check(&cell, 3, &(struct bb_pucch){SHORT(0), .symbol_start = 9, .bits = {1}}, &fault));
    assert_string_equal(fault.key, "symbol_start");
}

/* Table 6.3.1.6-1 of TS 38.212 has the sets {2, 4, 9, 11}, {1, 5, 8, 12} and {0, 6, 7, 13}. 31 bits at a rate of 0.25
 * take 62 symbols of QPSK: the first set's 48, and 14 more, of which the odd two go to the earliest. */
TEST(the_first_part_lies_nearest_to_dmrs)
{
    const struct bb_pucch pucch = {LONG(3), .bits = {0, 0, 20, 20}, .max_code_rate = 0.25};
    static const int16_t expected[BB_SYMBOLS] = {0, 8, 24, 0, 24, 8, 0, 0, 6, 24, 0, 24, 6, 0};
    struct bb_uci_code codes[BB_PUCCH_PARTS];
    int16_t counts[BB_SYMBOLS];
    bb_pucch_codes(&pucch, codes);
    assert_int_equal(codes[0].coded_bits, 124);
    assert_int_equal(codes[1].coded_bits, 288 - 124);
    bb_pucch_multiplex(&pucch, codes[0].coded_bits, counts);
    assert_memory_equal(counts, expected, sizeof counts);
}

/* The procedure of 6.3.1.6: whole sets, and then an even share of the next, with one more for its first symbols. */
static void fill_sets(const char *sets, int room, int points, int counts[BB_SYMBOLS])
{
    for (int set = '1'; set <= '3'; set++) {
        int symbols = 0;
        for (int nth = 0; sets[nth]; nth++)
            symbols += sets[nth] == set;
        int taken = bb_min(points, symbols * room);
        for (int nth = 0, earlier = 0; symbols && sets[nth]; nth++)
            if (sets[nth] == set)
                counts[nth] = taken / symbols + (earlier++ < taken % symbols);
        points -= taken;
    }
}

TEST(the_parts_follow_every_row_of_the_table_of_sets)
{
    /* Table 6.3.1.6-1, with each symbol's set, or a dash for DM-RS. */
    static const struct {
        const char *sets;
        bool hops, additional_dmrs;
    } rows[] = {{"1-12", false, false},           {"-1-1", true, false},           {"-11-1", false, false},
                {"1-11-1", false, false},         {"1-11-12", false, false},       {"1-121-12", false, false},
                {"1-1221-12", false, false},      {"21-1221-12", false, false},    {"1-1-11-1-1", false, true},
                {"21-1221-123", false, false},    {"1-1-11-11-1", false, true},    {"21-12321-123", false, false},
                {"1-11-11-11-1", false, true},    {"21-123321-123", false, false}, {"1-11-11-121-1", false, true},
                {"321-123321-123", false, false}, {"1-121-11-121-1", false, true}};
    for (int i = 0; i < 4 * BB_COUNT(rows); i++) {
        const char *sets = rows[i / 4].sets;
        const struct bb_pucch pucch = {.format = 3 + i % 2,
                                       .prbs = 2 - i % 2,
                                       .symbols = (int)strlen(sets),
                                       .occ_length = 4,
                                       .second_hop_prb.given = rows[i / 4].hops,
                                       .additional_dmrs = rows[i / 4].additional_dmrs,
                                       .pi2_bpsk = i / 2 % 2};
        int per_point = pucch.pi2_bpsk ? 1 : 2;
        for (int bits = per_point; bits <= bb_pucch_coded_bits(&pucch); bits += per_point) {
            int expected[BB_SYMBOLS] = {0};
            int16_t counts[BB_SYMBOLS];
            fill_sets(sets, pucch.format == 3 ? 24 : 3, bits / per_point, expected);
            bb_pucch_multiplex(&pucch, bits, counts);
            for (int nth = 0; nth < BB_SYMBOLS; nth++)
                assert_int_equal(counts[nth], expected[nth] * per_point);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_the_standard_forbids_is_refused_by_its_key),
        cmocka_unit_test(it_must_lie_in_the_uplink),
        cmocka_unit_test(the_first_part_lies_nearest_to_dmrs),
        cmocka_unit_test(the_parts_follow_every_row_of_the_table_of_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
