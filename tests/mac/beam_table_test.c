/* A MAC's beam indices and its digital beam table. */
#include "mac/beam_table.h"

#include "mac/prach_pdu.h"
#include "tests/mac/session_rig.h"

enum { ANTENNAS = 8, STREAMS = 4, FIRST_DYNAMIC = 16528 };

static void connect_with_beams(void)
{
    static const char text[] = "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 51, antennas: 8, mac: {socket: a.fapi},"
                               " fronthaul: {split: 7.2, category: B, uplink_streams: 4, downlink_streams: 4,"
                               " listen: '127.0.0.1:1', radio: '127.0.0.1:2'}}]";
    struct bb_error error;
    struct bb_config *config = bb_config_parse("c.yaml", text, strlen(text), BB_CONFIG_LIVE, &error);
    if (!config) {
        print_error("%s\n", error.message);
        abort();
    }
    connect_to_cell(config->cells);
    bb_config_free(config);
}

/* Laid out field by field, as OpenAirInterface packs it. Weight i of beam `id` is (id + i, -i). */
static int send_table(const int *ids, int count, int antennas, int cut_bytes)
{
    size_t begun = bb_fapi_begin(&draft, 3, BB_FAPI_CONFIG_REQUEST);
    int length = 4 + count * (2 + 4 * antennas) - cut_bytes;
    const int head[] = {0x1043, length, count, antennas};
    bb_codec_value(&draft, 1, 1);
    for (int i = 0; i < BB_COUNT(head); i++)
        bb_codec_value(&draft, head[i], 2);
    for (int beam = 0; beam < count; beam++) {
        bb_codec_value(&draft, ids[beam], 2);
        for (int i = 0; i < antennas; i++) {
            bb_codec_value(&draft, ids[beam] + i, 2);
            bb_codec_value(&draft, -i, 2);
        }
    }
    draft.at -= (size_t)cut_bytes;
    bb_fapi_pad(&draft, (size_t)length);
    bb_fapi_end(&draft, begun);
    turn();
    struct bb_codec response = expect(BB_FAPI_CONFIG_RESPONSE);
    int code = bb_codec_value(&response, 0, 1);
    expect_no_more();
    return code;
}

static void start_with_table(const int *ids, int count)
{
    connect_with_beams();
    assert_int_equal(send_table(ids, count, ANTENNAS, 0), BB_FAPI_OK);
    tell(KNOWN_START);
    announce(N);
    expect_no_more();
}

static void assert_stored(int id, int given_id, int antennas)
{
    assert_true(bb_beam_store_begin_reading(queue->beams));
    const uint8_t *vector = bb_beam_store_find(queue->beams, id);
    assert_true((vector != NULL) == (antennas > 0));
    for (size_t i = 0; vector && i < ANTENNAS; i++) {
        assert_int_equal((int16_t)bb_get16(vector + 4 * i), (int)i < antennas ? given_id + (int)i : 0);
        assert_int_equal((int16_t)bb_get16(vector + 4 * i + 2), (int)i < antennas ? -(int)i : 0);
    }
    bb_beam_store_end(queue->beams);
}

TEST(a_table_is_kept_as_the_radio_gets_it_until_another_replaces_it)
{
    connect_with_beams();
    assert_int_equal(send_table((int[]){7, 900, 0}, 3, ANTENNAS, 0), BB_FAPI_OK);
    assert_stored(7, 7, ANTENNAS);
    assert_stored(900, 900, ANTENNAS);
    assert_stored(FIRST_DYNAMIC - 1, 0, ANTENNAS);
    assert_int_equal(send_table((int[]){900}, 1, 2, 0), BB_FAPI_OK);
    assert_stored(900, 900, 2);
    assert_stored(7, 7, 0);
}

TEST(a_wrong_table_is_refused_and_changes_nothing)
{
    connect_with_beams();
    assert_int_equal(send_table((int[]){7}, 1, ANTENNAS, 0), BB_FAPI_OK);
    assert_int_equal(send_table((int[]){8, 8}, 2, ANTENNAS, 0), BB_FAPI_INVALID_CONFIG);
    assert_int_equal(send_table((int[]){FIRST_DYNAMIC}, 1, ANTENNAS, 0), BB_FAPI_INVALID_CONFIG);
    assert_int_equal(send_table((int[]){8}, 1, ANTENNAS + 1, 0), BB_FAPI_INVALID_CONFIG);
    assert_int_equal(send_table((int[]){8}, 1, 0, 0), BB_FAPI_INVALID_CONFIG);
    assert_int_equal(send_table((int[]){8, 9}, 2, ANTENNAS, 1), BB_FAPI_INVALID_CONFIG);
    assert_stored(7, 7, ANTENNAS);
    assert_stored(8, 8, 0);
    for (int id = 1; id <= BB_MOST_MAC_BEAMS; id++)
        assert_non_null(bb_setup_add_beam(&setup, &session->config.cell, id));
    assert_null(bb_setup_add_beam(&setup, &session->config.cell, 0));
    configure();
    assert_written(out, KNOWN_CONFIG_ACCEPTED);
}

static const struct bb_beam_ids *beams_given(enum bb_direction direction, int64_t number, struct bb_fapi_beams beams)
{
    struct bb_fapi_channel pdu = channel(direction, 1);
    *(direction == BB_UPLINK ? &pdu.beams : &pdu.precoding.beams) = beams;
    ask(direction, number, &pdu, 1);
    const struct bb_slot_request *request = &bb_tti_at(queue, direction, number)->request;
    return request->count ? &request->pdus[0].grant.precoding.beams : NULL;
}

static void assert_beams(const struct bb_beam_ids *beams, struct bb_beam_ids wanted)
{
    assert_true(beams && beams->count == wanted.count && memcmp(beams->ids, wanted.ids, sizeof wanted.ids) == 0);
}

TEST(indices_choose_static_beams_and_zeros_leave_it_to_the_cell)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        start_with_table((int[]){7}, 1);
        assert_beams(beams_given(direction, N, (struct bb_fapi_beams){2, .ids = {7, 0x8000 | 300}}),
                     (struct bb_beam_ids){2, {7, 300}});
        assert_beams(beams_given(direction, N + 1, (struct bb_fapi_beams){.interfaces = 2}), (struct bb_beam_ids){0});
        assert_beams(beams_given(direction, N + 2, (struct bb_fapi_beams){2, .ids = {7, 0}}),
                     (struct bb_beam_ids){2, {7, 2}});
        assert_null(beams_given(direction, N + 3, (struct bb_fapi_beams){1, .ids = {FIRST_DYNAMIC}}));
        assert_null(beams_given(direction, N + 4, (struct bb_fapi_beams){.interfaces = STREAMS + 1}));
        assert_true(refusals(BB_MAC_INVALID) == 1 && refusals(BB_MAC_UNSUPPORTED) == 1);
        start_with_table((int[]){0}, 1);
        assert_beams(beams_given(direction, N, (struct bb_fapi_beams){.interfaces = 1}),
                     (struct bb_beam_ids){1, {FIRST_DYNAMIC - 1}});
        start("");
        assert_beams(beams_given(direction, N, (struct bb_fapi_beams){1, .ids = {7}}), (struct bb_beam_ids){0});
    }
}

static struct bb_codec reader_of(const char *hex, bool big_endian)
{
    static uint8_t bytes[64];
    struct bb_codec writer = {bytes, .end = sizeof bytes, .writing = true};
    put_hex(&writer, hex);
    return (struct bb_codec){bytes, .end = writer.at, .big_endian = big_endian};
}

TEST(an_uplinks_beams_are_found_with_or_without_the_byte_of_later_versions)
{
    static const struct {
        const char *hex;
        bool big_endian;
        struct bb_fapi_beams beams;
    } cases[] = {
        {"0100110102"
         "07000801",
         false,
         {2, false, {7, 264}}},
        {"000100110102"
         "07000801",
         false,
         {2, false, {7, 264}}},
        {"000001011101"
         "0107",
         true,
         {1, false, {263}}},
        {"000001003301"
         "0107"
         "0100000100",
         true,
         {1, false, {263}}},
        {"0200040001"
         "07000700",
         false,
         {1, false, {7}}},
        {"0200040001"
         "07000900",
         false,
         {1, true, {9}}},
        {"0000000000"
         "0100000100",
         false,
         {0}},
        {"0100110102"
         "0700",
         false,
         {0}},
        {"", false, {0}},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        struct bb_codec codec = reader_of(cases[i].hex, cases[i].big_endian);
        struct bb_fapi_beams beams = {0};
        bb_fapi_uplink_beams(&codec, &beams);
        assert_true(!codec.overrun && beams.interfaces == cases[i].beams.interfaces &&
                    beams.vary == cases[i].beams.vary);
        assert_memory_equal(beams.ids, cases[i].beams.ids, sizeof beams.ids);
    }
}

TEST(over_nfapi_each_prach_occasion_may_have_a_beam)
{
    connect_with_beams();
    setup.fd_occasions = 1;
    setup.occasions[0] = (struct bb_fd_occasion){1, 0};
    for (int nfapi = 0; nfapi <= 1; nfapi++) {
        struct bb_codec codec = reader_of(nfapi ? "000702040000000d"
                                                  "000001000002"
                                                  "00050006"
                                                : "0700020400000d00"
                                                  "0100000002"
                                                  "05000600",
                                          nfapi);
        struct bb_fapi_prach pdu = {0};
        struct bb_prach occasions[BB_MOST_TD_OCCASIONS];
        struct bb_pdu_fault fault;
        bb_fapi_prach(&codec, &pdu);
        assert_true(bb_prach_from_pdu(&session->config.cell, &setup, &pdu, &(int64_t){N}, occasions, &fault));
        for (int i = 0; i < 2; i++)
            assert_beams(&occasions[i].beams,
                         nfapi ? (struct bb_beam_ids){1, {(uint16_t)(5 + i)}} : (struct bb_beam_ids){2, {5, 6}});
    }
}

TEST(a_request_is_late_once_its_weights_have_been_begun)
{
    start_with_table(NULL, 0);
    assert_false(bb_request_queue_ask(queue, N + 1));
    ask_one(N + 1, true);
    expect_error(BB_FAPI_UL_TTI_REQUEST, BB_FAPI_INVALID_SFN);
    ask_one(N + 2, true);
    expect_no_more();
    assert_true(refusals(BB_MAC_LATE) == 1 && bb_request_queue_ask(queue, N + 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_is_kept_as_the_radio_gets_it_until_another_replaces_it),
        cmocka_unit_test(a_wrong_table_is_refused_and_changes_nothing),
        cmocka_unit_test(indices_choose_static_beams_and_zeros_leave_it_to_the_cell),
        cmocka_unit_test(an_uplinks_beams_are_found_with_or_without_the_byte_of_later_versions),
        cmocka_unit_test(over_nfapi_each_prach_occasion_may_have_a_beam),
        cmocka_unit_test(a_request_is_late_once_its_weights_have_been_begun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
