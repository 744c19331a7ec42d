/* Requests that are over, made by hand. The blocks are from an attach between OpenAirInterface's gNB and its UE. */
#include "attach/attaches.h"

#include "tests/mac/known.h"

enum { FIRST = 183 * 20 + 19, PREAMBLE = 37, RA_RNTI = 267, TC_RNTI = 50365, C_RNTI = 0x4601 };

static const char MSG2[] = "806500180a8016c4bd00", MSG3[] = "341392ab4c13e63f", MSG4[] = "3e1392ab4c13e60001283f";

enum fate { FINE, BAD, SILENT, LOST };

static struct bb_request_queue queue;
static struct bb_tti_control control;
static uint8_t bytes[64];
static struct bb_tti_request tti = {.queue = &queue, .bytes = bytes, .control = &control};
static struct bb_attempt attempts[BB_MOST_ATTEMPTS];
static int64_t number;

static void start(void)
{
    struct bb_error error;
    const struct bb_cell cell = known_cell("carrier_hz: 0")->cell;
    bb_log_set_level(BB_LOG_ERROR);
    bb_attaches_destroy(queue.attaches);
    queue = (struct bb_request_queue){{cell, cell}, .attaches = bb_attaches_create("a", &error)};
    number = FIRST - 5;
}

static void next_slot(enum fate fate)
{
    bb_request_clear(&tti.request, number += 5);
    control.preamble_count = 0;
    tti.lost = fate == LOST;
}

static void preamble(int index)
{
    next_slot(FINE);
    control.preambles[control.preamble_count++] = (struct bb_preamble){number, .index = index};
    bb_attaches_follow(queue.attaches, BB_UPLINK, &tti);
}

static void finish(enum bb_direction direction, struct bb_pdu pdu)
{
    tti.request.pdus[tti.request.count++] = pdu;
    bb_attaches_follow(queue.attaches, direction, &tti);
}

static void block(enum bb_direction direction, int rnti, const char *hex, enum fate fate)
{
    struct bb_codec codec = {bytes, .end = sizeof bytes, .writing = true};
    next_slot(fate);
    put_hex(&codec, hex);
    tti.blocks[0] = (struct bb_block){.tb_bits = 8 * (int)codec.at,
                                      .crc_ok = fate == FINE,
                                      .sinr_db = fate == BAD ? -3 : 20,
                                      .payload = fate == FINE ? bytes : NULL,
                                      .outcome = fate == LOST ? BB_GIVEN_UP : BB_ON_TIME,
                                      .measured = {.taken = fate != LOST, .detected = fate <= BAD}};
    finish(direction, (struct bb_pdu){bb_shared_channel(direction), .grant = {rnti, .coding.tb_bytes = (int)codec.at}});
}

static void harq(enum fate fate)
{
    next_slot(fate);
    control.pucchs[0] =
        (struct bb_pucch_result){.detected = fate <= BAD, .uci.fields[BB_UCI_HARQ] = {1, fate <= BAD, {fate == FINE}}};
    finish(BB_UPLINK, (struct bb_pdu){BB_PUCCH, .pucch = {TC_RNTI, .bits[BB_UCI_HARQ] = 1}});
}

static void pass_slots(int count)
{
    number += count - 5;
    next_slot(FINE);
    bb_attaches_follow(queue.attaches, BB_UPLINK, &tti);
}

/* Goes through the steps before that one. */
static void reach(enum bb_attach_step step)
{
    start();
    preamble(PREAMBLE);
    if (step > BB_STEP_MSG2)
        block(BB_DOWNLINK, RA_RNTI, MSG2, FINE);
    if (step > BB_STEP_MSG3)
        block(BB_UPLINK, TC_RNTI, MSG3, FINE);
    if (step > BB_STEP_MSG4)
        block(BB_DOWNLINK, TC_RNTI, MSG4, FINE);
}

static uint64_t results(enum bb_attach_result result)
{
    return bb_counter_get(&bb_attaches_counts(queue.attaches)->results[result]);
}

/* Of the only attempt. A failure shows only when its time is over. */
static void expect(enum bb_attach_step step, enum bb_attach_result result, const char *words)
{
    char reason[BB_ATTACH_REASON_SIZE];
    assert_int_equal(results(result), result == BB_ATTACHED);
    pass_slots(201);
    assert_int_equal(bb_attaches_list(queue.attaches, attempts), 1);
    assert_string_equal(bb_attach_result_names[attempts->result], bb_attach_result_names[result]);
    assert_true(attempts->ended && attempts->step == step && results(result) == 1);
    bb_attempt_explain(attempts, reason);
    assert_contains(reason, words);
}

TEST(an_attach_is_followed_through_its_retransmissions)
{
    char identity[BB_IDENTITY_TEXT_SIZE];
    reach(BB_STEP_MSG3);
    block(BB_UPLINK, TC_RNTI + 1, MSG3, FINE);
    block(BB_UPLINK, TC_RNTI, MSG3, BAD);
    block(BB_UPLINK, TC_RNTI, MSG3, FINE);
    block(BB_DOWNLINK, TC_RNTI, MSG4, FINE);
    harq(BAD);
    block(BB_DOWNLINK, TC_RNTI, MSG4, FINE);
    harq(FINE);
    expect(BB_STEP_ACK, BB_ATTACHED, "");
    for (enum bb_attach_step step = 0; step < BB_ATTACH_STEPS; step++) {
        assert_int_equal(attempts->events[step].count, step < BB_STEP_MSG3 ? 1 : 2);
        assert_int_equal(bb_counter_get(&bb_attaches_counts(queue.attaches)->steps[step]), 1);
    }
    assert_true(bb_attempt_rnti(attempts) == TC_RNTI && attempts->rar.timing_advance == 3);
    assert_string_equal(bb_attempt_identity(attempts, identity), "1392ab4c13e6");
    assert_true(bb_attempt_ms(attempts, queue.cells) == 20);
    assert_true(bb_attaches_is_ra_rnti(queue.attaches, RA_RNTI) && !bb_attaches_is_ra_rnti(queue.attaches, TC_RNTI));
}

TEST(a_failure_at_msg2_is_named)
{
    reach(BB_STEP_MSG2);
    block(BB_DOWNLINK, RA_RNTI + 1, MSG2, FINE);
    bb_counter_add(&queue.stats.refusals[BB_MAC_LATE], 2);
    expect(BB_STEP_MSG2, BB_MSG2_MISSING, "refused 2 requests");
    reach(BB_STEP_MSG2);
    block(BB_DOWNLINK, RA_RNTI, "6400180a8016c4bd", FINE);
    expect(BB_STEP_MSG2, BB_MSG2_OTHER_PREAMBLE, "other preambles");
    reach(BB_STEP_MSG2);
    block(BB_DOWNLINK, RA_RNTI, MSG2, LOST);
    expect(BB_STEP_MSG2, BB_MSG2_LOST, "in time");
    reach(BB_STEP_MSG2);
    queue.cells[BB_DOWNLINK].weighting = BB_WEIGHTS_SOUNDED;
    block(BB_DOWNLINK, RA_RNTI, MSG2, LOST);
    expect(BB_STEP_MSG2, BB_MSG2_UNSOUNDED, "precoding");
}

TEST(a_failure_at_msg3_is_named_by_its_most_telling_transmission)
{
    static const struct {
        enum fate fates[2];
        enum bb_attach_result result;
        const char *words;
    } cases[] = {{{SILENT, LOST}, BB_MSG3_NOT_HEARD, "2 tries"},
                 {{LOST, LOST}, BB_MSG3_LOST, "overloaded"},
                 {{BAD, SILENT}, BB_MSG3_BAD_CRC, "SINR -3.0 dB"}};
    for (int i = 0; i < BB_COUNT(cases); i++) {
        reach(BB_STEP_MSG3);
        block(BB_UPLINK, TC_RNTI, MSG3, cases[i].fates[0]);
        block(BB_UPLINK, TC_RNTI, MSG3, cases[i].fates[1]);
        expect(BB_STEP_MSG3, cases[i].result, cases[i].words);
    }
    reach(BB_STEP_MSG3);
    expect(BB_STEP_MSG3, BB_MSG3_NOT_SCHEDULED, "no PUSCH");
}

TEST(a_failure_at_msg4_or_its_ack_is_named)
{
    reach(BB_STEP_MSG4);
    block(BB_DOWNLINK, TC_RNTI, "0001283f", FINE);
    expect(BB_STEP_MSG4, BB_MSG4_MISSING, "did not resolve");
    reach(BB_STEP_MSG4);
    block(BB_DOWNLINK, TC_RNTI, "3e1392ab4c13e73f", FINE);
    expect(BB_STEP_MSG4, BB_MSG4_WRONG_IDENTITY, "another identity");
    reach(BB_STEP_MSG4);
    block(BB_DOWNLINK, TC_RNTI, MSG4, LOST);
    expect(BB_STEP_MSG4, BB_MSG4_LOST, "in time");
    static const enum bb_attach_result faults[] = {[BAD] = BB_ACK_NEGATIVE, BB_ACK_NOT_HEARD, BB_ACK_LOST};
    for (enum fate fate = BAD; fate <= LOST; fate++) {
        reach(BB_STEP_ACK);
        harq(fate);
        expect(BB_STEP_ACK, faults[fate], "");
    }
    reach(BB_STEP_ACK);
    number -= 7; /* the uplink is behind the downlink */
    harq(FINE);
    number += 7;
    expect(BB_STEP_ACK, BB_ACK_NOT_SCHEDULED, "no HARQ-ACK");
}

TEST(there_are_other_ways_to_succeed)
{
    reach(BB_STEP_MSG3);
    block(BB_UPLINK, TC_RNTI, "3a46013d003f", FINE);
    next_slot(FINE);
    finish(BB_DOWNLINK, (struct bb_pdu){BB_PDCCH, .pdcch.rnti = C_RNTI});
    expect(BB_STEP_MSG4, BB_ATTACHED, "");
    assert_int_equal(bb_attempt_rnti(attempts), C_RNTI);
    reach(BB_STEP_MSG3);
    block(BB_UPLINK, TC_RNTI, "3d003f", FINE);
    expect(BB_STEP_MSG3, BB_ATTACHED, "");
    reach(BB_STEP_ACK);
    harq(SILENT);
    block(BB_UPLINK, TC_RNTI, "0101003f", FINE);
    expect(BB_STEP_ACK, BB_ATTACHED, "");
}

TEST(a_later_attempt_takes_its_own_messages)
{
    reach(BB_STEP_MSG2);
    number += 15;
    preamble(PREAMBLE);
    block(BB_DOWNLINK, RA_RNTI, MSG2, FINE);
    number += 10;
    preamble(PREAMBLE);
    block(BB_DOWNLINK, RA_RNTI, MSG2, FINE);
    block(BB_UPLINK, TC_RNTI, MSG3, FINE);
    assert_int_equal(bb_attaches_list(queue.attaches, attempts), 3);
    assert_true(attempts[0].ended && attempts[0].result == BB_MSG2_MISSING);
    assert_true(attempts[1].ended && attempts[1].result == BB_MSG3_NOT_SCHEDULED);
    assert_true(!attempts[2].ended && attempts[2].step == BB_STEP_MSG4);
}

TEST(attempts_end_with_the_mac_and_when_time_jumps)
{
    reach(BB_STEP_MSG4);
    bb_attaches_abandon(queue.attaches);
    assert_int_equal(results(BB_ATTACH_MAC_GONE), 1);
    reach(BB_STEP_MSG4);
    pass_slots(-1000);
    assert_int_equal(results(BB_MSG4_MISSING), 1);
}

TEST(a_flood_of_preambles_pushes_no_ue_out)
{
    enum { FLOOD = 1000 };
    reach(BB_STEP_ACK);
    for (int i = 0; i < FLOOD; i++) {
        number -= 5;
        preamble(i % BB_PREAMBLES);
    }
    harq(FINE);
    pass_slots(100);
    assert_int_equal(bb_attaches_list(queue.attaches, attempts), 1 + BB_ATTEMPTS_KEPT);
    assert_true(attempts[0].result == BB_ATTACHED && attempts[BB_ATTEMPTS_KEPT].id == FLOOD + 1);
    assert_int_equal(results(BB_ATTACH_UNTRACKED), FLOOD + 1 - BB_ATTEMPTS_UNDER_WAY);
    assert_int_equal(results(BB_ATTACH_UNTRACKED) + results(BB_MSG2_MISSING), FLOOD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_attach_is_followed_through_its_retransmissions),
        cmocka_unit_test(a_failure_at_msg2_is_named),
        cmocka_unit_test(a_failure_at_msg3_is_named_by_its_most_telling_transmission),
        cmocka_unit_test(a_failure_at_msg4_or_its_ack_is_named),
        cmocka_unit_test(there_are_other_ways_to_succeed),
        cmocka_unit_test(a_later_attempt_takes_its_own_messages),
        cmocka_unit_test(attempts_end_with_the_mac_and_when_time_jumps),
        cmocka_unit_test(a_flood_of_preambles_pushes_no_ue_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
