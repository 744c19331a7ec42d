/* The test says how far the MAC is, and what time it is. */
#include "tests/mac/session_rig.h"

#include "mac/answers.h"

static struct bb_answers answers;
static bool has_read, is_exact;

static struct bb_mac_progress progress(struct bb_mac_link *link, int64_t wanted)
{
    (void)wanted;
    return (struct bb_mac_progress){has_read ? link->session->indicated : -1, is_exact};
}

static int64_t look(void)
{
    static const struct bb_mac_link_ops ops = {.progress = progress};
    bb_answers_look(&answers, &(struct bb_mac_link){&ops, session}, now_ns);
    return bb_answers_give(&answers, session, now_ns);
}

/* Indicates the next slot, and returns how long the engine waits for it. */
static int64_t wait_for_slot(void)
{
    int64_t number = session->indicated + 1, begun_ns = now_ns;
    announce(number);
    bb_answers_give(&answers, session, now_ns); /* as after every exchange */
    out->at = 0;
    assert_false(bb_request_queue_has_answer(queue, number));
    for (int64_t again_ns; (again_ns = look()) != BB_NEVER;)
        now_ns = again_ns;
    assert_true(bb_request_queue_has_answer(queue, number));
    assert_null(bb_request_queue_take(queue, BB_UPLINK, number));
    return now_ns - begun_ns;
}

static void send_empty_request(int64_t number)
{
    struct bb_fapi_slot slot = bb_fapi_slot_of(&session->config.cell, number, 0);
    size_t begun = bb_fapi_begin(&draft, 3, BB_FAPI_TX_DATA_REQUEST);
    bb_fapi_slot(&draft, BB_FAPI_TX_DATA_REQUEST, &slot);
    bb_fapi_end(&draft, begun);
    turn();
}

/* With a MAC that has shown that it answers in order. */
static void start_with(bool exact)
{
    start("");
    answers = (struct bb_answers){0};
    has_read = true;
    is_exact = exact;
    now_ns = BB_SECOND;
    for (int i = 0; i < BB_FIRST_DOUBTS; i++)
        send_empty_request(N);
}

TEST(a_mac_that_has_not_read_is_waited_for_until_it_goes)
{
    start_with(true);
    has_read = false;
    assert_false(bb_request_queue_has_answer(queue, N));
    for (int64_t end_ns = now_ns + 10 * BB_SECOND, looks = 0; now_ns < end_ns; now_ns = look())
        assert_true(!bb_request_queue_has_answer(queue, N) && looks++ < 3000);
    bb_session_restart(session, false);
    assert_true(look() == BB_NEVER && queue->answered == N);
}

TEST(a_slow_mac_gets_longer_for_a_while)
{
    start_with(false);
    assert_int_equal(wait_for_slot(), BB_MS);
    for (int ms = 2; ms <= 128; ms *= 2) {
        ask_one(session->indicated, true);
        assert_between((double)wait_for_slot() / BB_MS, 0.99 * bb_min(ms, 64), bb_min(ms, 64));
    }
    is_exact = true;
    int64_t begun_ns = now_ns;
    while (wait_for_slot())
        assert_true(now_ns - begun_ns < 5 * BB_SECOND);
}

TEST(a_stray_request_for_an_old_slot_slows_nothing)
{
    start_with(true);
    assert_int_equal(wait_for_slot(), 0);
    ask_one(N + 5, true);
    ask_one(N, true);
    assert_int_equal(refusals(BB_MAC_LATE), 1);
    assert_int_equal(wait_for_slot(), 0);
}

TEST(a_mac_that_answers_after_it_has_read_on_gets_a_real_radios_time)
{
    start_with(true);
    assert_int_equal(wait_for_slot(), 0);
    send_empty_request(session->indicated);
    for (int i = 0; i < BB_MOST_DOUBTS; i++) {
        assert_int_equal(wait_for_slot(), session->config.mac.slots_ahead * bb_cell_slot_ns(&session->config.cell));
        send_empty_request(session->indicated + 1);
    }
    assert_int_equal(wait_for_slot(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mac_that_has_not_read_is_waited_for_until_it_goes),
        cmocka_unit_test(a_slow_mac_gets_longer_for_a_while),
        cmocka_unit_test(a_stray_request_for_an_old_slot_slows_nothing),
        cmocka_unit_test(a_mac_that_answers_after_it_has_read_on_gets_a_real_radios_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
