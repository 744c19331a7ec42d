/* UL_TTI, DL_TTI and TX_DATA requests: what is queued, and what is refused. */
#include "phy/pusch/processes.h"
#include "tests/mac/session_rig.h"

TEST(known_requests_are_queued)
{
    start("");
    tell(KNOWN_UL_TTI KNOWN_DL_TTI);
    assert_int_equal(bb_tti_state(bb_tti_at(queue, BB_DOWNLINK, N)), BB_TTI_DRAFT);
    tell(KNOWN_TX_DATA);
    expect_no_more();
    assert_memory_equal(take(BB_DOWNLINK, N, 1)->bytes, "hello", 5);
    const struct bb_slot_request *request = &take(BB_UPLINK, N, 1)->request;
    assert_true(request->pdus[0].handle == 0xa1b2c3d4 && request->pdus[1].handle == 0x01020304);
    assert_int_equal(bb_sounding_symbols(&request->sounding, N), 3 << 12);
}

#define FIELD(name, value)                                                                                             \
    {                                                                                                                  \
        offsetof(struct bb_fapi_channel, name), value                                                                  \
    }

struct change {
    size_t offset;
    int value;
};

static void expect_one_refused(enum bb_direction direction, const struct change *changes, int count,
                               enum bb_mac_refusal kind)
{
    for (int i = 0; i < count; i++) {
        start("");
        struct bb_fapi_channel pdus[] = {channel(direction, 1), channel(direction, 2), channel(direction, 3)};
        memcpy((char *)&pdus[1] + changes[i].offset, &changes[i].value, sizeof(int));
        ask(direction, N, pdus, 3);
        expect_error(direction == BB_UPLINK ? BB_FAPI_UL_TTI_REQUEST : BB_FAPI_DL_TTI_REQUEST, BB_FAPI_SLOT_ERR);
        expect_no_more();
        assert_int_equal(refusals(kind), 1);
        const struct bb_slot_request *request = &bb_tti_at(queue, direction, N)->request;
        assert_true(request->count == 2 && request->pdus[1].grant.rnti == 3);
    }
}

TEST(a_refused_pdu_leaves_the_rest_of_its_slot)
{
    const struct change uplink[] = {FIELD(bitmap, 17), FIELD(shift_7p5, 1), FIELD(code_blocks, 2),
                                    FIELD(bwp.cyclic_prefix, 1), FIELD(layers, 5)};
    const struct change downlink[] = {FIELD(bitmap, 2), FIELD(codewords, 2)};
    const struct change wrong[] = {FIELD(rnti, 1),
                                   FIELD(rnti, 0),
                                   FIELD(rb_start, 1),
                                   FIELD(rb_size, 50),
                                   FIELD(bwp.start, 1),
                                   FIELD(bwp.numerology, 0),
                                   FIELD(tb_bytes, 1100),
                                   FIELD(tb_bytes, -1),
                                   FIELD(tb_bytes, 159749),
                                   FIELD(rate, 0),
                                   FIELD(bits_per_symbol, 1),
                                   FIELD(dmrs_symbols, 0x1f),
                                   FIELD(dmrs_symbols, 0),
                                   FIELD(symbols, 5),
                                   FIELD(dmrs_ports, 3),
                                   FIELD(dmrs_ports, 16),
                                   FIELD(rv, 4),
                                   FIELD(resource_alloc, 0),
                                   FIELD(vrb_to_prb, 3)};
    expect_one_refused(BB_UPLINK, uplink, BB_COUNT(uplink), BB_MAC_UNSUPPORTED);
    expect_one_refused(BB_DOWNLINK, downlink, BB_COUNT(downlink), BB_MAC_UNSUPPORTED);
    expect_one_refused(BB_UPLINK, wrong, BB_COUNT(wrong), BB_MAC_INVALID);
    expect_one_refused(BB_DOWNLINK, wrong, BB_COUNT(wrong), BB_MAC_INVALID);
}

TEST(unknown_and_short_pdus_are_refused_one_by_one)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        enum bb_fapi_type type = direction == BB_UPLINK ? BB_FAPI_UL_TTI_REQUEST : BB_FAPI_DL_TTI_REQUEST;
        start("");
        size_t begun = begin(type, N, 7);
        for (int pdu = 0; pdu < 5; pdu++)
            bb_fapi_end_pdu(&draft, bb_fapi_begin_pdu(&draft, pdu));
        put_channel(direction, channel(direction, 1));
        bb_fapi_end(&draft, begun);
        turn();
        for (int i = 0; i < 6; i++)
            expect_error(type, BB_FAPI_SLOT_ERR);
        expect_no_more();
        assert_true(refusals(BB_MAC_UNSUPPORTED) == 1 && refusals(BB_MAC_MALFORMED) == 5);
        assert_int_equal(bb_tti_at(queue, direction, N)->request.count, 1);
    }
}

TEST(a_slot_holds_64_users)
{
    struct bb_fapi_channel pdus[65];
    start("");
    for (int i = 0; i < 65; i++)
        pdus[i] = channel(BB_UPLINK, i + 1);
    ask(BB_UPLINK, N, pdus, 65);
    expect_error(BB_FAPI_UL_TTI_REQUEST, BB_FAPI_SLOT_ERR);
    expect_no_more();
    take(BB_UPLINK, N, 64);
}

TEST(a_grant_must_keep_to_its_directions_symbols)
{
    start("tdd_pattern: DDDSU");
    struct bb_fapi_channel pdu = channel(BB_UPLINK, 1);
    ask(BB_UPLINK, N + 4, &pdu, 1);
    expect_error(BB_FAPI_UL_TTI_REQUEST, BB_FAPI_SLOT_ERR);
    pdu.symbol_start = 10;
    pdu.symbols = 4;
    pdu.dmrs_symbols = 1 << 10;
    ask(BB_UPLINK, N + 9, &pdu, 1);
    expect_no_more();
    take(BB_UPLINK, N + 9, 1);
}

TEST(requests_that_are_late_early_or_repeated_are_refused)
{
    start("");
    assert_null(bb_request_queue_take(queue, BB_UPLINK, N));
    assert_null(bb_request_queue_take(queue, BB_DOWNLINK, N));
    tell(KNOWN_UL_TTI KNOWN_DL_TTI KNOWN_TX_DATA);
    expect_error(BB_FAPI_UL_TTI_REQUEST, BB_FAPI_INVALID_SFN);
    expect_error(BB_FAPI_DL_TTI_REQUEST, BB_FAPI_SFN_OUT_OF_SYNC);
    expect_error(BB_FAPI_TX_DATA_REQUEST, BB_FAPI_INVALID_SFN);
    ask_one(N + BB_EARLY_SLOTS + 1, true);
    expect_error(BB_FAPI_UL_TTI_REQUEST, BB_FAPI_INVALID_SFN);
    ask_one(N + 1, true);
    ask_one(N + 1, true);
    expect_error(BB_FAPI_UL_TTI_REQUEST, BB_FAPI_SLOT_ERR);
    expect_no_more();
    assert_true(refusals(BB_MAC_LATE) == 3 && refusals(BB_MAC_EARLY) == 1);
}

static uint32_t serial_of(int64_t number, bool new_data)
{
    ask_one(number, new_data);
    return take(BB_UPLINK, number, 1)->request.pdus[0].grant.serial;
}

TEST(a_block_is_not_taken_for_the_one_before_it)
{
    start("");
    uint32_t first = serial_of(N, true);
    assert_int_equal(serial_of(N + 1, false), first);
    ask_one(N - 1, true); /* late */
    uint32_t second = serial_of(N + 2, false);
    ask_one(N + 3, true); /* its packets never come */
    uint32_t third = serial_of(N + 4, false);
    bb_fapi_end(&draft, begin(BB_FAPI_UL_TTI_REQUEST, N + 5, 1)); /* its PDU is missing */
    turn();
    uint32_t fourth = serial_of(N + 6, false);
    assert_true(first != second && second != third && third != fourth && first != third);

    struct bb_process process = {.serial = first};
    struct bb_user user = {.grant = {.retransmission = true, .serial = first}};
    assert_true(bb_process_goes_on(&process, &user));
    user.grant.serial = second;
    assert_false(bb_process_goes_on(&process, &user));
}

TEST(a_block_far_too_small_for_its_allocation_is_refused)
{
    start("");
    struct bb_fapi_channel pdu = channel(BB_UPLINK, 1);
    pdu.rb_size = 50;
    pdu.bits_per_symbol = 8;
    ask(BB_UPLINK, N, &pdu, 1); /* 128 times its buffer */
    pdu.tb_bytes = 1050;
    pdu.rate = 9000;
    pdu.layers = 3;
    pdu.dmrs_ports = 7;
    ask(BB_UPLINK, N + 1, &pdu, 1); /* 172,800 bits */
    assert_int_equal(refusals(BB_MAC_INVALID), 2);
    pdu.rb_size = 46;
    ask(BB_UPLINK, N + 2, &pdu, 1);
    take(BB_UPLINK, N + 2, 1);
}

TEST(a_pdsch_without_its_bytes_is_dropped_alone)
{
    start("");
    struct bb_fapi_channel pdus[] = {channel(BB_DOWNLINK, 1), channel(BB_DOWNLINK, 2), channel(BB_DOWNLINK, 3)};
    assert_int_equal(pdus[0].tb_bytes, 4);
    ask(BB_DOWNLINK, N, pdus, 3);
    size_t begun = begin(BB_FAPI_TX_DATA_REQUEST, N, 2);
    bb_fapi_put_tx_pdu(&draft, 3, (const uint8_t *)"good", 4);
    bb_fapi_put_tx_pdu(&draft, 2, (const uint8_t *)"bad", 3);
    bb_fapi_end(&draft, begun);
    turn();
    expect_error(BB_FAPI_TX_DATA_REQUEST, BB_FAPI_TX_ERR);
    expect_error(BB_FAPI_TX_DATA_REQUEST, BB_FAPI_TX_ERR);
    const struct bb_tti_request *tti = take(BB_DOWNLINK, N, 1);
    assert_int_equal(tti->request.pdus[0].grant.rnti, 3);
    assert_memory_equal(tti->bytes + tti->first_byte[0], "good", 4);

    ask(BB_DOWNLINK, N + 1, pdus, 3);
    assert_null(bb_request_queue_take(queue, BB_DOWNLINK, N + 1));
    turn();
    expect_error(BB_FAPI_TX_DATA_REQUEST, BB_FAPI_INVALID_SFN);
}

TEST(a_block_beyond_64_kb_comes_in_several_tlvs)
{
    enum { BYTES = 1277992 / 8 };
    static uint8_t bytes[BYTES];
    struct bb_cell_config config = *known_cell("");
    struct bb_error error;
    start("");
    config.cell.prbs = 273;
    bb_session_destroy(session);
    assert_non_null(session = bb_session_create(&config, &error));
    queue = session->queue;
    atomic_store(&queue->stats.state, BB_MAC_RUNNING);
    announce(N);
    struct bb_fapi_channel pdu = channel(BB_DOWNLINK, 1);
    pdu.tb_bytes = BYTES;
    pdu.rate = 9480;
    pdu.mcs_table = 1;
    pdu.bwp.size = 273;
    pdu.rb_size = 272;
    ask(BB_DOWNLINK, N, &pdu, 1);
    for (int i = 0; i < BYTES; i++)
        bytes[i] = (uint8_t)(i % 251);
    size_t begun = begin(BB_FAPI_TX_DATA_REQUEST, N, 1);
    bb_fapi_put_tx_pdu(&draft, 1, bytes, BYTES);
    bb_fapi_end(&draft, begun);
    turn();
    assert_memory_equal(take(BB_DOWNLINK, N, 1)->bytes, bytes, BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_requests_are_queued),
        cmocka_unit_test(a_refused_pdu_leaves_the_rest_of_its_slot),
        cmocka_unit_test(unknown_and_short_pdus_are_refused_one_by_one),
        cmocka_unit_test(a_slot_holds_64_users),
        cmocka_unit_test(a_grant_must_keep_to_its_directions_symbols),
        cmocka_unit_test(requests_that_are_late_early_or_repeated_are_refused),
        cmocka_unit_test(a_block_is_not_taken_for_the_one_before_it),
        cmocka_unit_test(a_block_far_too_small_for_its_allocation_is_refused),
        cmocka_unit_test(a_pdsch_without_its_bytes_is_dropped_alone),
        cmocka_unit_test(a_block_beyond_64_kb_comes_in_several_tlvs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
