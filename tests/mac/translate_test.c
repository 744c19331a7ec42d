/* The layouts against known bytes, in both directions, and what their fields mean. */
#include "tests/mac/known.h"

#include "mac/block_indications.h"
#include "mac/sch_pdu.h"
#include "mac/srs_pdu.h"

static uint8_t in_bytes[512], out_bytes[512];
static struct bb_codec out = {out_bytes, .end = sizeof out_bytes, .writing = true};

/* After the message's headers. */
static struct bb_codec body_of(const char *hex, enum bb_fapi_type type, int pdus)
{
    struct bb_codec in = {in_bytes, .end = sizeof in_bytes, .writing = true};
    put_hex(&in, hex);
    in = (struct bb_codec){in_bytes, .at = BB_FAPI_HEADER_BYTES + BB_FAPI_BODY_HEADER_BYTES, .end = in.at};
    struct bb_fapi_slot slot = {0};
    bb_fapi_slot(&in, type, &slot);
    assert_true(slot.sfn == 513 && slot.slot == 19 && slot.pdus == pdus);
    return in;
}

static size_t begin(enum bb_fapi_type type, int pdus)
{
    size_t begun = bb_fapi_begin(&out, 3, type);
    bb_fapi_slot(&out, type, &(struct bb_fapi_slot){513, 19, pdus, .pusch = 1});
    return begun;
}

static struct bb_codec next_pdu(struct bb_codec *in, int wanted)
{
    struct bb_codec pdu;
    int type = -1;
    assert_true(bb_fapi_next_pdu(in, &type, &pdu));
    assert_int_equal(type, wanted);
    return pdu;
}

TEST(an_uplink_request_is_read_and_written)
{
    const struct bb_cell *cell = &known_cell("")->cell;
    struct bb_codec in = body_of(KNOWN_UL_TTI, BB_FAPI_UL_TTI_REQUEST, 2), first = next_pdu(&in, 1),
                    second = next_pdu(&in, 3);
    struct bb_fapi_channel pusch = {0};
    struct bb_fapi_srs pdu = {0};
    struct bb_pdu_fault fault;
    struct bb_grant grant;
    struct bb_srs srs;
    bb_fapi_pusch(&first, &pusch);
    bb_fapi_srs(&second, &pdu);
    assert_true(bb_grant_from_pdu(cell, &pusch, &grant, &fault) && bb_srs_from_pdu(cell, &pdu, &srs, &fault));
    assert_true(grant.rnti == 0x4601 && grant.rv == 2 && grant.harq_id == 11 && grant.retransmission);
    assert_true(grant.prb_start == 15 && grant.prbs == 30 && grant.symbol_start == 4 && grant.symbols == 7);
    assert_true(grant.scrambling_id == 777 && grant.tbs_lbrm_bytes == 0);
    assert_memory_equal(&grant.coding, (&(struct bb_tb_format){2370, 8, 1365}), sizeof grant.coding);
    assert_memory_equal(&grant.dmrs, (&(struct bb_dmrs){{2, 4}, 2, 2, 1, 0, 2, 3, 40000, 1, .symbols = 0x210}),
                        sizeof grant.dmrs);
    /* C_SRS 13 has 48, 24 and 12 PRBs. With n_RRC 9, n_1 is 36 / 24 mod 2 and n_2 is 36 / 12 mod 2. */
    assert_memory_equal(&srs, (&(struct bb_srs){0x4602, 2, 4, 3, 5, 12, 2, 2 + 24 + 12, 12, 999, 0, 0, 168}),
                        sizeof srs);

    grant.mcs = 20;
    grant.mcs_table = BB_MCS_QAM256;
    pusch = bb_pdu_from_grant(cell, &grant, 10, 40, 0xa1b2c3d4);
    size_t begun = begin(BB_FAPI_UL_TTI_REQUEST, 2), pdu_begun = bb_fapi_begin_pdu(&out, BB_FAPI_PUSCH);
    bb_fapi_pusch(&out, &pusch);
    bb_fapi_end_pdu(&out, pdu_begun);
    pdu_begun = bb_fapi_begin_pdu(&out, BB_FAPI_SRS);
    bb_fapi_srs(&out, &pdu);
    bb_fapi_end_pdu(&out, pdu_begun);
    bb_fapi_end(&out, begun);
    assert_written(&out, KNOWN_UL_TTI);
}

TEST(a_downlink_request_and_its_data_are_read_and_written)
{
    struct bb_cell cell = bb_downlink_cell(known_cell(""));
    struct bb_codec in = body_of(KNOWN_DL_TTI, BB_FAPI_DL_TTI_REQUEST, 1), codec = next_pdu(&in, 1);
    struct bb_fapi_channel pdsch = {0};
    struct bb_pdu_fault fault;
    struct bb_grant grant;
    bb_fapi_pdsch(&codec, &pdsch);
    assert_true(codec.at == codec.end && !codec.overrun && pdsch.handle == 7);
    assert_true(bb_grant_from_pdu(&cell, &pdsch, &grant, &fault));
    assert_true(grant.rv == 3 && grant.prb_start == 15 && grant.prbs == 3 && grant.symbol_start == 1 &&
                grant.symbols == 6);
    assert_memory_equal(&grant.coding, (&(struct bb_tb_format){5, 2, 240}), sizeof grant.coding);
    assert_memory_equal(&grant.dmrs, (&(struct bb_dmrs){{1}, 1, 1, 2, 0, 2, 2, 40000, 1, .symbols = 0xc}),
                        sizeof grant.dmrs);
    assert_int_equal(grant.tbs_lbrm_bytes, bb_lbrm_bytes(66, true, 4));

    grant.mcs_table = BB_MCS_QAM256;
    pdsch = bb_pdu_from_grant(&cell, &grant, 10, 40, 7);
    size_t begun = begin(BB_FAPI_DL_TTI_REQUEST, 1), pdu_begun = bb_fapi_begin_pdu(&out, BB_FAPI_PDSCH);
    bb_fapi_pdsch(&out, &pdsch);
    bb_fapi_end_pdu(&out, pdu_begun);
    bb_fapi_end(&out, begun);
    assert_written(&out, KNOWN_DL_TTI);
    begun = begin(BB_FAPI_TX_DATA_REQUEST, 1);
    bb_fapi_put_tx_pdu(&out, 7, (const uint8_t *)"hello", 5);
    bb_fapi_end(&out, begun);
    assert_written(&out, KNOWN_TX_DATA);
}

TEST(the_limited_buffer_follows_the_bandwidth_part)
{
    /* The first is the largest transport block of NR. */
    assert_int_equal(bb_lbrm_bytes(273, true, 4), 1277992 / 8);
    assert_int_equal(bb_lbrm_bytes(218, true, 4), 1277992 / 8);
    assert_int_equal(bb_lbrm_bytes(217, true, 4), 124947);
    assert_int_equal(bb_lbrm_bytes(51, false, 4), 28697);
    assert_int_equal(bb_lbrm_bytes(24, false, 4), 13829);
    assert_int_equal(bb_lbrm_bytes(24, false, 2), 6913);
}

TEST(a_block_is_reported_with_its_measurements)
{
    static struct bb_slot_request request = {
        KNOWN_NUMBER, 1, {[BB_PUSCH] = 1}, .pdus = {{BB_PUSCH, 0xa1b2c3d4, .grant = {.rnti = 0x4601, .harq_id = 11}}}};
    struct bb_block block = {.tb_bits = 40,
                             .crc_ok = true,
                             .sinr_db = 17.5f,
                             .payload = (const uint8_t *)"hello",
                             .measured = {true, true, .power_dbfs = -23.3f, .timing_advance_ns = 2 * 260.4f}};
    bb_put_blocks(&out, 3, &known_cell("")->cell, &request, &block);
    assert_written(&out, KNOWN_RX_DATA KNOWN_CRC);
}

TEST(a_sounding_is_reported_as_a_matrix)
{
    const int16_t matrix[] = {4096, 0, 0, -4096};
    size_t begun = begin(BB_FAPI_SRS_INDICATION, 1);
    bb_fapi_sounding(&out, &(struct bb_fapi_sounding){0x01020304, 0x4602, 2, 1, 4, 1, (const uint8_t *)matrix,
                                                      BB_FAPI_NO_VALUE, BB_FAPI_NO_ADVANCE_NS});
    bb_fapi_end(&out, begun);
    assert_written(&out, KNOWN_SRS);
}

TEST(a_slot_is_the_nearest_of_its_name)
{
    const struct bb_cell cell = {.scs_khz = 30};
    assert_int_equal(bb_fapi_number(&cell, &(struct bb_fapi_slot){.sfn = 0, .slot = 1}, 20479), 20481);
    assert_int_equal(bb_fapi_number(&cell, &(struct bb_fapi_slot){.sfn = 1023, .slot = 18}, 40961), 40958);
    assert_int_equal(bb_fapi_number(&cell, &(struct bb_fapi_slot){.sfn = 1023, .slot = 19}, 0), 20479);
    assert_int_equal(bb_fapi_number(&cell, &(struct bb_fapi_slot){.sfn = 1024}, 0), -1);
    assert_int_equal(bb_fapi_number(&cell, &(struct bb_fapi_slot){.slot = 20}, 0), -1);
}

/* The known PUSCH or PDSCH, with more bytes after it. */
static struct bb_fapi_channel known_channel(enum bb_direction direction, const char *more)
{
    bool uplink = direction == BB_UPLINK;
    struct bb_codec in =
        uplink ? body_of(KNOWN_UL_TTI, BB_FAPI_UL_TTI_REQUEST, 2) : body_of(KNOWN_DL_TTI, BB_FAPI_DL_TTI_REQUEST, 1);
    struct bb_codec codec = next_pdu(&in, 1), after = {codec.bytes, codec.end, codec.end + 16, .writing = true};
    put_hex(&after, more);
    codec.end = after.at;
    struct bb_fapi_channel pdu = {0};
    (uplink ? bb_fapi_pusch : bb_fapi_pdsch)(&codec, &pdu);
    assert_false(codec.overrun);
    return pdu;
}

static int limit_of(enum bb_direction direction, const char *mac_keys, const char *more)
{
    char text[256];
    struct bb_error error;
    int length =
        snprintf(text, sizeof text,
                 "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 51, antennas: 4, mac: {socket: s, %s}}]", mac_keys);
    struct bb_config *config = bb_config_parse("c.yaml", text, (size_t)length, BB_CONFIG_OFFLINE, &error);
    assert_non_null(config);
    struct bb_cell cell = direction == BB_UPLINK ? config->cells->cell : bb_downlink_cell(config->cells);
    bb_config_free(config);
    struct bb_fapi_channel pdu = known_channel(direction, more);
    struct bb_pdu_fault fault;
    struct bb_grant grant;
    assert_true(bb_grant_from_pdu(&cell, &pdu, &grant, &fault));
    return grant.tbs_lbrm_bytes;
}

/* With 66 PRBs and 256QAM, N_info is 76,255 for each layer, which TS 38.214 5.1.3.2 takes to 75,792, 151,608 and
 * 303,240 bits. */
TEST(the_limited_buffer_has_the_macs_size_or_else_the_cells_layers)
{
    assert_int_equal(limit_of(BB_DOWNLINK, "", ""), 303240 / 8);
    assert_int_equal(limit_of(BB_DOWNLINK, "lbrm_layers: 2", ""), 151608 / 8);
    assert_int_equal(limit_of(BB_UPLINK, "lbrm_layers: 2", ""), 0);
    assert_int_equal(limit_of(BB_UPLINK, "lbrm_layers: 1, uplink_lbrm: true", ""), 75792 / 8);
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        assert_int_equal(limit_of(direction, "", "0139300000"), 12345);
        assert_int_equal(limit_of(direction, "uplink_lbrm: true", "0200000000"), 0);
        assert_int_equal(limit_of(direction, "uplink_lbrm: true", "0739300000"), 303240 / 8);
        assert_int_equal(limit_of(direction, "uplink_lbrm: true", "013930000000"), 303240 / 8);
    }
}

/* TS 38.211 table 6.4.1.1.3-6: with l_0 = 3 and hops of four symbols, DM-RS is in symbols 3 and 4. */
TEST(the_dmrs_of_two_hops_may_be_neighbours)
{
    const struct bb_cell *cell = &known_cell("")->cell;
    struct bb_grant grant = bb_grant_default(cell), taken;
    struct bb_pdu_fault fault;
    grant.prbs = grant.symbols = 8;
    grant.second_hop_prb = (struct bb_optional){true, 20};
    grant.dmrs.type_a_position = 3;
    struct bb_fapi_channel pdu = bb_pdu_from_grant(cell, &grant, 0, cell->prbs, 0);
    assert_int_equal(pdu.dmrs_symbols, 0x18);
    assert_true(bb_grant_from_pdu(cell, &pdu, &taken, &fault));
    assert_int_equal(taken.dmrs.length, 1);
    assert_true(bb_grants_check(cell, &taken, 1, &fault.fault));
}

TEST(the_two_power_offsets_add_up)
{
    static const int cases[][3] = {{8, 1, 0}, {0, 1, -8}, {14, 2, 9}, {0, 0, -11}, {23, 3, 21}};
    struct bb_cell cell = bb_downlink_cell(known_cell(""));
    struct bb_fapi_channel pdu = known_channel(BB_DOWNLINK, "");
    struct bb_pdu_fault fault;
    struct bb_grant grant;
    for (int i = 0; i < BB_COUNT(cases); i++) {
        pdu.power_offset = cases[i][0];
        pdu.power_offset_ss = cases[i][1];
        assert_true(bb_grant_from_pdu(&cell, &pdu, &grant, &fault));
        assert_int_equal(grant.power_db, cases[i][2]);
    }
    pdu.power_offset_ss = 4;
    assert_false(bb_grant_from_pdu(&cell, &pdu, &grant, &fault));
    assert_string_equal(fault.fault.key, "powerControlOffsetSS");
    pdu.power_offset = 24;
    assert_false(bb_grant_from_pdu(&cell, &pdu, &grant, &fault));
    assert_string_equal(fault.fault.key, "powerControlOffset");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_uplink_request_is_read_and_written),
        cmocka_unit_test(a_downlink_request_and_its_data_are_read_and_written),
        cmocka_unit_test(the_limited_buffer_follows_the_bandwidth_part),
        cmocka_unit_test(a_block_is_reported_with_its_measurements),
        cmocka_unit_test(a_sounding_is_reported_as_a_matrix),
        cmocka_unit_test(a_slot_is_the_nearest_of_its_name),
        cmocka_unit_test(the_limited_buffer_has_the_macs_size_or_else_the_cells_layers),
        cmocka_unit_test(the_dmrs_of_two_hops_may_be_neighbours),
        cmocka_unit_test(the_two_power_offsets_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
