/* The expected sequences and subcarriers are those of srsRAN Project 25.10. */
#include "nr/srs.h"

#include "tests/support/test.h"

static const struct bb_cell fdd = {.scs_khz = 30, .prbs = BB_MAX_PRBS, .antennas = 4};
static const struct bb_cell tdd = {
    .scs_khz = 30, .prbs = 52, .antennas = 4, .tdd_pattern = "DDDSU", .special_uplink = 2};

static struct bb_sounding sounding;
static struct bb_grant_fault fault;

static struct bb_srs usual(int rnti)
{
    return (struct bb_srs){.rnti = rnti,
                           .ports = 1,
                           .comb = 4,
                           .symbol_start = 13,
                           .symbols = 1,
                           .prbs = 48,
                           .period_slots = 5,
                           .offset_slots = 3,
                           .max_age_slots = 20};
}

static void add(const struct bb_cell *cell, struct bb_srs srs)
{
    if (!bb_sounding_add(&sounding, cell, &srs, &fault))
        fail_msg("%s: %s", fault.key, fault.reason);
}

static void begin_with(const struct bb_cell *cell, struct bb_srs srs)
{
    sounding.user_count = sounding.port_count = 0;
    add(cell, srs);
}

static void refuse(struct bb_srs srs, const char *key, const char *reason)
{
    int ports = sounding.port_count;
    assert_false(bb_sounding_add(&sounding, &tdd, &srs, &fault));
    assert_string_equal(fault.key, key);
    assert_contains(fault.reason, reason);
    assert_int_equal(sounding.port_count, ports);
}

/* Each port's first subcarrier, and the sum of its values, value n weighted by n mod 7 + 1. */
static const struct known {
    int ports, comb, comb_offset, cyclic_shift, prb_start, prbs, id;
    struct {
        int subcarrier;
        struct bb_complex sum;
    } port[4];
} known[] = {
    {1, 4, 0, 0, 0, 4, 0, {{0, {-13.44f, -6.36f}}}},
    {1, 4, 3, 7, 5, 4, 59, {{63, {11.59f, -2.59f}}}},
    {2, 4, 1, 9, 2, 8, 17, {{25, {15.56f, 2.83f}}, {25, {18.38f, -8.49f}}}},
    {1, 2, 1, 3, 0, 4, 1023, {{1, {9.31f, 0.34f}}}},
    {4,
     2,
     0,
     3,
     1,
     4,
     8,
     {{12, {-3.59f, 5.14f}}, {12, {-12.07f, 23.97f}}, {12, {6.41f, 23.14f}}, {12, {-2.07f, 9.97f}}}},
    {4,
     2,
     0,
     4,
     1,
     4,
     8,
     {{12, {7.07f, -8.49f}}, {13, {5.66f, -29.70f}}, {12, {12.73f, -25.46f}}, {13, {-14.14f, 24.04f}}}},
    {4,
     4,
     1,
     5,
     0,
     12,
     29,
     {{1, {10.97f, 21.20f}}, {1, {-11.02f, -8.40f}}, {1, {10.90f, 20.45f}}, {1, {-5.58f, -18.67f}}}},
    {4,
     4,
     3,
     6,
     3,
     12,
     30,
     {{39, {-29.08f, 13.79f}}, {37, {11.77f, 22.10f}}, {39, {18.54f, -21.53f}}, {37, {-14.72f, -8.76f}}}},
    {2, 2, 1, 6, 7, 48, 500, {{85, {-4.18f, 62.77f}}, {85, {-17.91f, -51.90f}}}},
    {4,
     2,
     1,
     7,
     1,
     272,
     1,
     {{13, {-179.56f, -52.87f}}, {12, {-32.74f, -212.62f}}, {13, {-110.01f, -121.09f}}, {12, {111.98f, -125.43f}}}},
    {4,
     4,
     2,
     11,
     3,
     272,
     777,
     {{38, {-116.12f, -64.66f}}, {36, {39.40f, -49.95f}}, {38, {-60.84f, -79.69f}}, {36, {-28.42f, 125.44f}}}},
    {1, 4, 2, 1, 100, 104, 14, {{1202, {44.84f, 56.37f}}}},
};

TEST(sequences_and_subcarriers_agree_with_an_independent_implementation)
{
    for (const struct known *k = known; k < known + BB_COUNT(known); k++) {
        begin_with(&fdd, (struct bb_srs){1, k->ports, k->comb, k->comb_offset, k->cyclic_shift, 13, 1, k->prb_start,
                                         k->prbs, k->id, 1, 0, 1});
        for (int i = 0; i < k->ports; i++) {
            const struct bb_srs_port *port = &sounding.ports[i];
            struct bb_complex sum = {0};
            for (int n = 0; n < bb_srs_length(port); n++) {
                assert_int_equal(bb_srs_subcarrier(port, n), k->port[i].subcarrier + n * k->comb);
                sum = bb_cadd(sum, bb_cscale(bb_srs_value(bb_low_papr(), port, n), (float)(n % 7 + 1)));
            }
            assert_between(bb_cabs(bb_csub(sum, k->port[i].sum)), 0, 0.02);
        }
    }
}

/* Of the phases of every group, in quarters of pi. */
static uint32_t hash_short_sequences(int comb)
{
    uint32_t hash = HASH_START;
    for (int id = 0; id < BB_LOW_PAPR_GROUPS; id++) {
        begin_with(&fdd, (struct bb_srs){1, 1, comb, 0, 0, 13, 1, 0, 4, id, 1, 0, 1});
        for (int n = 0; n < bb_srs_length(sounding.ports); n++)
            hash = hash_byte(hash, (int)lrintf(bb_carg(bb_srs_value(bb_low_papr(), sounding.ports, n)) * 4 / BB_PI));
    }
    return hash;
}

TEST(so_do_the_tables_of_12_and_24_values)
{
    assert_int_equal(hash_short_sequences(4), 0x822fea63);
    assert_int_equal(hash_short_sequences(2), 0xeefd01f9);
}

TEST(the_widest_that_fits_is_a_bandwidth_of_the_standard)
{
    static const int cases[][2] = {{3, 0}, {4, 4}, {51, 48}, {103, 96}, {106, 104}, {133, 132}, {207, 192}, {275, 272}};
    for (int i = 0; i < BB_COUNT(cases); i++)
        assert_int_equal(bb_srs_widest(cases[i][0]), cases[i][1]);
}

#define REFUSE(field, value, key, reason)                                                                              \
    do {                                                                                                               \
        struct bb_srs changed = usual(2);                                                                              \
        changed.field = (value);                                                                                       \
        refuse(changed, key, reason);                                                                                  \
    } while (0)

TEST(values_are_checked_against_the_cell)
{
    sounding.user_count = sounding.port_count = 0;
    REFUSE(prbs, 56, "srs.prbs", "(4 to 52)");
    REFUSE(prbs, 50, "srs.prbs", "the next below is 48");
    REFUSE(prb_start, 5, "srs.prb_start", "(0 to 4)");
    REFUSE(comb_offset, 4, "srs.comb_offset", "(0 to 3)");
    REFUSE(cyclic_shift, 12, "srs.cyclic_shift", "(0 to 11)");
    REFUSE(symbols, 2, "srs.symbol_start", "(8 to 12)");
    REFUSE(id, 1024, "srs.id", "(0 to 1023)");
    REFUSE(period_slots, 0, "srs.period_slots", "does not divide");
    REFUSE(max_age_slots, 4, "srs.max_age_slots", "(5 to");
    REFUSE(offset_slots, 2, "srs.offset_slots", "slot 2, which has no uplink");
    REFUSE(period_slots, 4, "srs.period_slots", "slot 7, which has no uplink");
    REFUSE(symbol_start, 11, "srs.symbol_start", "(symbols 12 to 13)");
}

TEST(ports_on_the_same_subcarriers_are_shifts_of_one_sequence)
{
    begin_with(&tdd, usual(1));
    REFUSE(cyclic_shift, 0, "srs.cyclic_shift", "taken by RNTI 1");
    REFUSE(id, 1, "srs", "overlaps that of RNTI 1");
    REFUSE(prbs, 24, "srs", "overlaps that of RNTI 1");
    REFUSE(comb, 2, "srs", "overlaps that of RNTI 1");
    struct bb_srs others[] = {usual(2), usual(3), usual(4), usual(5)};
    others[0].comb_offset = 1;
    others[1].symbol_start = 12;
    others[2].offset_slots = 4;
    others[3].cyclic_shift = 10;
    for (int i = 0; i < BB_COUNT(others); i++)
        add(&tdd, others[i]);
    for (int i = 0; i < sounding.port_count; i++)
        assert_int_equal(sounding.ports[i].gap, i == 0 || i == 4 ? 2 : 12);
}

TEST(a_cell_has_room_for_so_many_ports)
{
    sounding.user_count = sounding.port_count = 0;
    for (int i = 0; i <= BB_MAX_SRS_PORTS / 4; i++) {
        struct bb_srs srs = {i + 1, 4, 4, 0, 0, 13, 1, 0, 48, 0, 320, 5 * i + 4, 320};
        if (i < BB_MAX_SRS_PORTS / 4)
            add(&tdd, srs);
        else
            refuse(srs, "srs.ports", "at most 128");
    }
}

TEST(grants_need_a_port_for_each_layer_and_end_before_the_srs)
{
    struct bb_srs beside_data = {2, 2, 2, 0, 0, 10, 2, 0, 48, 0, 10, 4, 20};
    begin_with(&tdd, usual(1));
    assert_int_equal(bb_sounding_symbols_in_whole_slots(&sounding, &tdd), 0);
    add(&tdd, beside_data);
    assert_int_equal(bb_sounding_symbols_in_whole_slots(&sounding, &tdd), 3 << 10);
    assert_int_equal(bb_sounding_symbols(&sounding, 8), 1 << 13);
    assert_int_equal(bb_sounding_symbols(&sounding, 9), 0);

    struct bb_cell cell = tdd;
    struct bb_grant grant = bb_grant_default(&cell);
    grant.symbols = 11;
    assert_false(bb_sounding_check_grant(bb_sounding_symbols(&sounding, 14), &grant, &fault));
    assert_contains(fault.reason, "at most 10 fit");
    grant.symbols = 10;
    assert_true(bb_sounding_check_grant(bb_sounding_symbols(&sounding, 14), &grant, &fault));

    grant.dmrs.layers = 2;
    assert_true(bb_sounding_check_user(&sounding, &cell, &grant, &fault));
    cell.weighting = BB_WEIGHTS_SOUNDED;
    for (grant.rnti = 1; grant.rnti <= 3; grant.rnti++)
        assert_int_equal(bb_sounding_check_user(&sounding, &cell, &grant, &fault), grant.rnti == 2);
    assert_contains(fault.reason, "3 has no srs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sequences_and_subcarriers_agree_with_an_independent_implementation),
        cmocka_unit_test(so_do_the_tables_of_12_and_24_values),
        cmocka_unit_test(the_widest_that_fits_is_a_bandwidth_of_the_standard),
        cmocka_unit_test(values_are_checked_against_the_cell),
        cmocka_unit_test(ports_on_the_same_subcarriers_are_shifts_of_one_sequence),
        cmocka_unit_test(a_cell_has_room_for_so_many_ports),
        cmocka_unit_test(grants_need_a_port_for_each_layer_and_end_before_the_srs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
