/* Which of a MAC's users has which SRS port. */
#include "tests/mac/session_rig.h"

#include "mac/srs_pdu.h"

/* Returns the user's first port. */
static int sound(int64_t number, int rnti, int log_ports, int granted_rnti)
{
    size_t begun = begin(BB_FAPI_UL_TTI_REQUEST, number, 2), pdu_begun = bb_fapi_begin_pdu(&draft, BB_FAPI_SRS);
    bb_fapi_srs(&draft, &(struct bb_fapi_srs){rnti, .bwp = {51, .numerology = 1}, .ports = log_ports,
                                              .symbol_start = 13, .period = 10});
    bb_fapi_end_pdu(&draft, pdu_begun);
    struct bb_fapi_channel pusch = channel(BB_UPLINK, granted_rnti);
    pusch.symbols = 13;
    put_channel(BB_UPLINK, pusch);
    bb_fapi_end(&draft, begun);
    turn();
    expect_no_more();
    const struct bb_sounding *sounding = &bb_tti_at(queue, BB_UPLINK, number)->request.sounding;
    assert_int_equal(sounding->ports[sounding->first_port[0]].index, sounding->first_port[0]);
    assert_int_equal(sounding->ports[sounding->first_port[0]].rnti, rnti);
    return sounding->first_port[0];
}

TEST(users_keep_their_srs_ports_until_others_need_them)
{
    start("");
    assert_int_equal(sound(N, 1, 0, 9), 0);
    assert_int_equal(sound(N + 1, 2, 1, 9), 2);
    assert_int_equal(sound(N + 2, 3, 0, 9), 1);
    assert_int_equal(sound(N + 3, 3, 0, 1), 1);
    const struct bb_sounding *sounding = &bb_tti_at(queue, BB_UPLINK, N + 3)->request.sounding;
    assert_true(sounding->users[1].rnti == 1 && sounding->users[1].max_age_slots == 78 &&
                !bb_srs_is_due(&sounding->users[1], N + 3));
    assert_int_equal(sound(N + 4, 4, 0, 2), 2); /* RNTI 1 has had a grant since RNTI 2 sounded */
    assert_int_equal(bb_sounding_find(&bb_tti_at(queue, BB_UPLINK, N + 4)->request.sounding, 2), BB_NO_SRS);
    assert_int_equal(sound(N + 5, 1, 2, 9), 0);

    start("");
    sound(N, 2, 1, 9);
    sound(N + 1, 1, 0, 9);
    sound(N + 2, 3, 0, 2);
    assert_int_equal(sound(N + 3, 4, 0, 9), 2); /* a grant keeps both of RNTI 2's ports */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(users_keep_their_srs_ports_until_others_need_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
