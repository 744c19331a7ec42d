/* The control channels and the further options of PUSCH and PDSCH, from a MAC's bytes to the slot's request and from
 * its results to bytes again. */
#include "tests/mac/session_rig.h"

#include <sys/mman.h>
#include <unistd.h>

#include "mac/prach_pdu.h"
#include "mac/ssb_pdu.h"
#include "mac/uci_indication.h"
#include "tests/mac/known_control.h"

enum { M = CONTROL_NUMBER };

static void start_with(const char *keys, bool short_prach)
{
    connect_to(keys);
    setup.short_prach = short_prach;
    setup.fd_occasions = 2;
    setup.occasions[0] = (struct bb_fd_occasion){1, 0};
    setup.occasions[1] = (struct bb_fd_occasion){130, 12};
    bb_setup_add_matrix(&setup, 22, 2, 4)[7] = bb_cmake(0.5f, -1);
    bb_setup_add_matrix(&setup, 21, 2, 4);
    bb_setup_add_matrix(&setup, 11, 1, 2);
    run();
}

static bool has_bits(const struct bb_bit_string *bits, const char *text)
{
    bool same = bits->count == (int)strlen(text);
    for (int i = 0; same && i < bits->count; i++)
        same = bb_bit_at(bits->words, i) == (text[i] == '1');
    return same;
}

static const struct bb_slot_request *drafted(enum bb_direction direction, int64_t number, int count)
{
    const struct bb_slot_request *request = &bb_tti_at(queue, direction, number)->request;
    assert_true(request->number == number);
    assert_int_equal(request->count, count);
    return request;
}

TEST(a_known_ssb_dcis_and_csi_rs_are_read)
{
    start_with("", true);
    tell(CONTROL_DL_TTI CONTROL_UL_DCI);
    expect_no_more();
    const struct bb_pdu *pdus = drafted(BB_DOWNLINK, M, 6)->pdus;
    const struct bb_ssb *ssb = &pdus[0].ssb;
    assert_true(ssb->index == 3 && ssb->l_max == 8 && ssb->symbol_start == 8 && ssb->pss_db == 3);
    assert_true(ssb->subcarrier_start == 30 * 12 + 9 && ssb->k_ssb == 18 && ssb->precoding.pmis[0] == 11);
    assert_memory_equal(ssb->payload, "\x41\x27\x0c", 3);

    const struct bb_pdcch *first = &pdus[1].pdcch, *second = &pdus[2].pdcch;
    const struct bb_coreset *coreset = &first->coreset;
    assert_true(has_bits(&coreset->groups, "1101111") && coreset->prb_start == 6 && !coreset->from_mib);
    assert_true(coreset->symbols == 2 && coreset->bundle == 2 && coreset->rows == 3 && coreset->shift == 260);
    assert_true(coreset->dmrs_id == 40000 && first->scrambling_id == 40000 && first->scrambling_rnti == 0x4601);
    assert_true(first->cce == 4 && first->level == 4 && first->power_db == 3 && first->precoding.count == 0);
    assert_true(has_bits(&first->bits, "1101000000000000000000000000000000011"));
    assert_true(has_bits(&second->bits, "1000000000000001") && second->precoding.pmis[0] == 11);
    assert_true(pdus[5].pdcch.rnti == 0x4603 && has_bits(&pdus[5].pdcch.bits, "110000000001"));

    const struct bb_csi_rs *csi_rs = &pdus[3].csi_rs;
    assert_true(csi_rs->row == 3 && csi_rs->bitmap == 16 && csi_rs->symbol == 13 && csi_rs->density == BB_DENSITY_ODD);
    assert_true(csi_rs->prb_start == 6 && csi_rs->prbs == 24); /* the bandwidth part, of PRBs 4 to 31 */
    assert_true(csi_rs->scrambling_id == 900 && csi_rs->power_db == -3 && csi_rs->precoding.pmis[0] == 21);
}

TEST(a_known_pdsch_has_its_bitmap_pt_rs_and_matrices)
{
    start_with("", true);
    tell(CONTROL_DL_TTI);
    const struct bb_slot_request *request = drafted(BB_DOWNLINK, M, 5);
    const struct bb_grant *grant = &request->pdus[4].grant;
    assert_true(grant->prb_start == 8 && has_bits(&grant->prb_bitmap, "11001111") && grant->dmrs.reference_prb == 6);
    assert_true(grant->ptrs.time_density == 2 && grant->ptrs.frequency_density == 4 && grant->ptrs.re_offset == 3);
    assert_true(grant->ptrs.layer == 1 && grant->ptrs.power_db == 3);
    assert_true(grant->precoding.count == 2 && grant->precoding.prg_prbs == 4 && grant->precoding.pmis[1] == 22);
    assert_true(bb_transport_of(grant).graph == 2 && grant->tbs_lbrm_bytes == 27656); /* its MCS is reserved */
    const struct bb_precoding_matrix *last = &request->codebook.matrices[2];
    struct bb_complex weight = request->codebook.weights[last->first_weight + 7];
    assert_true(last->pmi == 22 && fabsf(weight.re - 0.5f) < 1e-4f && weight.im == -1);
}

TEST(a_known_precoding_table_is_read_by_layer_and_antenna)
{
    connect_to("");
    size_t begun = bb_fapi_begin(&draft, 3, BB_FAPI_CONFIG_REQUEST);
    put_hex(&draft, "01" CONTROL_MATRICES);
    bb_fapi_end(&draft, begun);
    turn();
    assert_written(out, KNOWN_CONFIG_ACCEPTED);
    const struct bb_precoding_matrix *second = &session->setup.matrices[1];
    const struct bb_complex *weights = session->setup.weights + second->first_weight;
    assert_true(session->setup.matrix_count == 2 && second->pmi == 9 && second->layers == 2 && second->antennas == 3);
    assert_true(weights[0].re == 1 && fabsf(weights[4].re + 0.5f) < 1e-4f && weights[4].im == -1);
}

TEST(a_known_prach_and_pucchs_are_read)
{
    start_with("", true);
    tell(CONTROL_UL_TTI);
    expect_no_more();
    const struct bb_pdu *pdus = drafted(BB_UPLINK, M, 8)->pdus;
    for (int i = 0; i < 3; i++)
        assert_memory_equal(
            &pdus[i].prach,
            (&(struct bb_prach){i < 2 ? BB_PRACH_A2 : BB_PRACH_B2, 2 + 4 * i, 12, 130, 13, .frequency_index = 1}),
            sizeof pdus->prach);
    const struct bb_pucch *one = &pdus[3].pucch, *four = &pdus[4].pucch;
    assert_true(one->format == 1 && one->prb_start == 31 && one->second_hop_prb.value == 50 && one->occ_index == 2);
    assert_true(one->group_hopping == BB_GROUP_HOPPING_ENABLE && one->hopping_id == 1000 && one->cyclic_shift == 9);
    assert_true(four->format == 4 && !four->second_hop_prb.given && four->occ_index == 3 && four->occ_length == 4);
    assert_true(four->group_hopping == BB_GROUP_HOPPING_DISABLE && four->pi2_bpsk && four->additional_dmrs);
    assert_true(four->scrambling_id == 777 && four->symbol_start == 2 && four->symbols == 12);
    assert_memory_equal(four->bits, ((int[]){[BB_UCI_HARQ] = 3, [BB_UCI_SR] = 2, [BB_UCI_CSI1] = 9, 0}),
                        sizeof four->bits);
}

TEST(known_puschs_have_their_uci_pt_rs_and_transform_precoding)
{
    start_with("", true);
    tell(CONTROL_UL_TTI);
    const struct bb_pdu *pdus = drafted(BB_UPLINK, M, 8)->pdus;
    const struct bb_grant *both = &pdus[5].grant, *spread = &pdus[6].grant, *control = &pdus[7].grant;
    assert_true(both->uci.harq_bits == 2 && both->uci.csi1_bits == 13 && both->uci.csi2_bits == 5);
    assert_true(both->uci.beta_harq == 9 && both->uci.beta_csi1 == 12 && both->uci.beta_csi2 == 11);
    assert_true(both->uci.alpha == 0.65 && !both->uci.without_data && both->tbs_lbrm_bytes == 5000);
    /* TS 38.211 table 6.4.1.2.2.1-1 has subcarrier 9 for port 3 with offset 10, in binary. */
    assert_true(both->ptrs.time_density == 4 && both->ptrs.re_offset == 2 && both->ptrs.power_db == 3);
    assert_true(spread->transform_precoding && spread->pi2_bpsk && spread->dmrs.id == 1001 && spread->prb_start == 38);
    assert_true(spread->ptrs.time_density == 2 && spread->ptrs.groups == 2 && spread->ptrs.group_samples == 4);
    assert_true(control->uci.without_data && control->coding.rate == 616 && control->harq_id == BB_NO_HARQ_ID);
}

static struct bb_uci_field field(int count, bool ok, uint32_t word)
{
    return (struct bb_uci_field){count, ok, {word}};
}

TEST(uci_and_preambles_are_reported_as_known)
{
    static struct bb_results results;
    start_with("", true);
    tell(CONTROL_UL_TTI);
    struct bb_uci uci = {{field(2, true, 2), [BB_UCI_CSI1] = field(13, true, 0x1234), field(5, false, 21)}};
    const struct bb_block blocks[3] = {
        {.sinr_db = 17.5f, .uci = &uci, .measured = {true, true, .power_dbfs = -23.3f, .timing_advance_ns = 520}},
        {.sinr_db = NAN},
        {.sinr_db = NAN}};
    results.pucch_count = 2;
    results.pucchs[0] = (struct bb_pucch_result){0, 0, true, 10, -30, -260, {{field(2, true, 2), field(1, true, 1)}}};
    results.pucchs[1] = (struct bb_pucch_result){
        0, 0, true, 10, -30, -260, {{field(3, true, 6), field(2, true, 1), field(9, true, 0x181)}}};
    results.preamble_count = 3;
    results.preambles[0] = (struct bb_preamble){M, 2, 12, 1, 5, 781, -30, 8};
    results.preambles[1] = (struct bb_preamble){M, 2, 12, 1, 63, 10400, -39.5f, 2};
    results.preambles[2] = (struct bb_preamble){M, 10, 12, 1, 0, -200, -50, 0};
    bb_tti_finish(take(BB_UPLINK, M, 3),
                  &(struct bb_slot_result){.blocks = blocks, .block_count = 3, .results = &results});
    turn();
    expect(BB_FAPI_RX_DATA_INDICATION);
    assert_int_equal(expect(BB_FAPI_CRC_INDICATION).bytes[4], 2); /* none for the PUSCH without data */
    assert_written(&(struct bb_codec){out->bytes + seen, .at = out->at - seen}, CONTROL_UCI CONTROL_RACH);
}

TEST(all_uci_of_a_lost_slot_is_reported_as_not_received)
{
    start_with("", true);
    tell(CONTROL_UL_TTI KNOWN_STOP);
    expect_failed_crcs(2);
    struct bb_codec body = expect(BB_FAPI_UCI_INDICATION), codec;
    struct bb_fapi_slot slot = {0};
    bb_fapi_slot(&body, BB_FAPI_UCI_INDICATION, &slot);
    int type = 0, bits = 0;
    for (int i = 0; i < slot.pdus && bb_fapi_next_pdu(&body, &type, &codec); i++) {
        struct bb_fapi_uci pdu = {0};
        bb_fapi_uci(&codec, (enum bb_fapi_uci_type)type, &pdu);
        assert_true(codec.at == codec.end && pdu.cqi == BB_FAPI_NO_CQI && pdu.timing_advance == BB_FAPI_NO_VALUE);
        for (int kind = 0; kind < BB_UCI_KINDS; kind++) {
            assert_true(!pdu.uci.fields[kind].ok && !pdu.uci.fields[kind].words[0]);
            bits += pdu.uci.fields[kind].count;
        }
    }
    assert_int_equal(bits, 20 + 20 + 3 + 14);
    expect(BB_FAPI_STOP_INDICATION);
}

static void ask_control(enum bb_fapi_type type, int64_t number, const struct bb_pdu *pdu)
{
    size_t begun = begin(type, number, 1);
    bb_put_control_pdu(&draft, &queue->cells[type == BB_FAPI_UL_TTI_REQUEST ? BB_UPLINK : BB_DOWNLINK], pdu);
    bb_fapi_end(&draft, begun);
    turn();
}

TEST(control_channels_are_sent_without_the_tx_data_that_never_came)
{
    start_with("", true);
    tell(CONTROL_UL_DCI CONTROL_DL_TTI);
    struct bb_tti_request *tti = take(BB_DOWNLINK, M, 0);
    assert_int_equal(tti->request.count, 5);
    bb_tti_finish(tti, NULL);
    turn();
    expect_error(BB_FAPI_TX_DATA_REQUEST, BB_FAPI_INVALID_SFN);
    expect_no_more();
}

TEST(a_late_ul_dci_leaves_its_slot_alone)
{
    start_with("", true);
    tell(CONTROL_UL_DCI);
    struct bb_tti_request *tti = take(BB_DOWNLINK, M, 0);
    tell(CONTROL_UL_DCI);
    expect_error(BB_FAPI_UL_DCI_REQUEST, BB_FAPI_INVALID_SFN);
    assert_true(tti->request.count == 1 && bb_tti_state(tti) == BB_TTI_TAKEN);
}

/* A turn, and what it logs. */
static const char *logged_turn(void)
{
    static char text[1024];
    int kept = dup(STDERR_FILENO), file = memfd_create("log", 0);
    assert_true(kept >= 0 && file >= 0 && dup2(file, STDERR_FILENO) >= 0);
    bb_log_set_level(BB_LOG_WARNING);
    turn();
    assert_true(dup2(kept, STDERR_FILENO) >= 0);
    text[bb_max64(pread(file, text, sizeof text - 1, 0), 0)] = 0;
    close(kept);
    close(file);
    return text;
}

/* The known message with one byte changed, `at` bytes into its nth PDU. */
static void draft_changed(const char *hex, int nth, size_t at, int value)
{
    put_hex(&draft, hex);
    struct bb_codec body = {draft.bytes, BB_FAPI_HEADER_BYTES + BB_FAPI_BODY_HEADER_BYTES, .end = draft.at}, pdu = {0};
    bb_fapi_slot(&body, draft.bytes[2], &(struct bb_fapi_slot){0});
    for (int i = 0, type = 0; i <= nth; i++)
        bb_fapi_next_pdu(&body, &type, &pdu);
    if (at >= pdu.end)
        abort();
    pdu.bytes[at] = (uint8_t)value;
}

TEST(a_bad_field_is_named_and_costs_only_its_pdu)
{
    static const struct {
        enum bb_direction direction;
        int pdu, at, value, lost;
        const char *named;
    } cases[] = {
        {BB_DOWNLINK, 0, 0, 8, 1, "SSB 3: physCellId"},
        {BB_DOWNLINK, 0, 3, 4, 1, "ssbBlockIndex: is 4, which case C sends in slot 2"},
        {BB_DOWNLINK, 0, 3, 8, 1, "L_max is 8"},
        {BB_DOWNLINK, 0, 4, 17, 1, "ssbSubcarrierOffset"},
        {BB_DOWNLINK, 0, 5, 70, 1, "subcarrier_start"},
        {BB_DOWNLINK, 0, 17, 12, 1, "pmi: the cell has no matrix 12"},
        {BB_DOWNLINK, 1, 8, 0xdf, 2, "FreqDomainResource"},
        {BB_DOWNLINK, 1, 16, 0, 2, "InterleaverSize"},
        {BB_DOWNLINK, 1, 30, 3, 1, "DCI of RNTI 17921: level"},
        {BB_DOWNLINK, 1, 41, 4, 1, "DCI of RNTI 17921: powerControlOffsetSS"},
        {BB_DOWNLINK, 1, 55, 4, 1, "DCI of RNTI 17922: cce"},
        {BB_DOWNLINK, 2, 6, 30, 1, "StartRB"},
        {BB_DOWNLINK, 2, 10, 0, 1, "a CSI-RS for tracking"},
        {BB_DOWNLINK, 2, 11, 19, 1, "Row"},
        {BB_DOWNLINK, 2, 16, 2, 1, "CDMType"},
        {BB_DOWNLINK, 2, 14, 2, 1, "PDSCH of RNTI 17921"}, /* the CSI-RS is on its DM-RS */
        {BB_DOWNLINK, 3, 41, 1, 1, "rbBitmap"},
        {BB_DOWNLINK, 3, 81, 1, 1, "PTRSPortIndex"},
        {BB_DOWNLINK, 3, 85, 2, 1, "nEpreRatioOfPDSCHToPTRS"},
        {BB_UPLINK, 0, 2, 8, 3, "NumPrachOcas"},
        {BB_UPLINK, 0, 3, 0, 3, "prachSequenceLength"},
        {BB_UPLINK, 0, 4, 2, 3, "numRa"},
        {BB_UPLINK, 0, 6, 35, 3, "numCs"},
        {BB_UPLINK, 1, 12, 5, 1, "FormatType"},
        {BB_UPLINK, 1, 22, 21, 1, "secondHopPRB"},
        {BB_UPLINK, 1, 25, 1, 1, "sequenceHopFlag"},
        {BB_UPLINK, 2, 44, 3, 1, "BitLenCsiPart2"},
        {BB_UPLINK, 3, 76, 1, 1, "FrequencyHopping"},
        {BB_UPLINK, 3, 97, 4, 1, "alphaScaling"},
        {BB_UPLINK, 3, 105, 8, 1, "PTRSReOffset"},
        {BB_UPLINK, 4, 100, 1, 1, "lowPaprSequenceNumber"},
        {BB_UPLINK, 5, 17, 29, 1, "mcsIndex"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        bool uplink = cases[i].direction == BB_UPLINK;
        start_with("", true);
        draft_changed(uplink ? CONTROL_UL_TTI : CONTROL_DL_TTI, cases[i].pdu, (size_t)cases[i].at, cases[i].value);
        const char *logged = logged_turn();
        assert_contains(logged, cases[i].named);
        expect_error(uplink ? BB_FAPI_UL_TTI_REQUEST : BB_FAPI_DL_TTI_REQUEST, BB_FAPI_SLOT_ERR);
        drafted(cases[i].direction, M, (uplink ? 8 : 5) - cases[i].lost);
    }
}

TEST(a_long_preamble_keeps_a_request_for_the_slot_where_it_ends)
{
    start_with("", false);
    struct bb_fapi_prach pdu = {7, 1, 0, 0, .symbol_start = 7, .shift_step = 13}; /* half a subframe later */
    size_t begun = begin(BB_FAPI_UL_TTI_REQUEST, N + 1, 1), pdu_begun = bb_fapi_begin_pdu(&draft, BB_FAPI_PRACH);
    bb_fapi_prach(&draft, &pdu);
    bb_fapi_end_pdu(&draft, pdu_begun);
    bb_fapi_end(&draft, begun);
    turn();
    ask_one(N + 2, true);
    expect_no_more();
    assert_null(bb_request_queue_take(queue, BB_UPLINK, N + 1));
    const struct bb_slot_request *first = &take(BB_UPLINK, N + 2, 1)->request;
    assert_true(first->counts[BB_PRACH] == 1 && first->pdus[0].prach.symbol_start == 0);
    assert_int_equal(take(BB_UPLINK, N + 3, 0)->request.count, 0);
}

TEST(the_files_ssb_is_sent_until_the_mac_has_one)
{
    const struct bb_pdu ssb = {BB_SSB, .ssb = {.index = 1}};
    const struct bb_pdu silent = {BB_CSI_RS,
                                  .csi_rs = {2, 1, 13, .density = BB_DENSITY_1, .prbs = 8, .zero_power = true}};
    start("downlink: {ssb: {period_ms: 5}}");
    ask_control(BB_FAPI_DL_TTI_REQUEST, N + 1, &silent);
    assert_int_equal(drafted(BB_DOWNLINK, N + 1, 2)->pdus[0].channel, BB_SSB);
    assert_false(queue->mac_sends_ssb);
    ask_control(BB_FAPI_DL_TTI_REQUEST, N + 11, &ssb);
    assert_true(drafted(BB_DOWNLINK, N + 11, 1)->pdus[0].ssb.index == 1 && queue->mac_sends_ssb);
    expect_no_more();
    bb_session_attach(session, -1);
    assert_false(queue->mac_sends_ssb);
}

TEST(an_ssbs_case_and_l_max_follow_from_the_band)
{
    static const struct {
        int scs_khz, mhz;
        bool tdd;
        enum bb_ssb_case pattern;
        int l_max;
    } bands[] = {
        {15, 2150, false, BB_SSB_CASE_A, 4},   {30, 2150, false, BB_SSB_CASE_B, 4}, {30, 1450, true, BB_SSB_CASE_C, 4},
        {30, 2600, true, BB_SSB_CASE_C, 8},    {15, 3500, true, BB_SSB_CASE_A, 8},  {30, 0, false, BB_SSB_CASE_C, 8},
        {120, 28000, true, BB_SSB_CASE_D, 64},
    };
    connect_to("");
    for (int i = 0; i < BB_COUNT(bands); i++) {
        struct bb_cell cell = {.scs_khz = bands[i].scs_khz, .tdd_pattern = {bands[i].tdd ? 'D' : 0}};
        enum bb_ssb_case pattern;
        int l_max;
        cell.carrier_hz = INT64_C(1000000) * bands[i].mhz;
        bb_ssb_pattern_of(&cell, &setup, &pattern, &l_max);
        assert_true(pattern == bands[i].pattern && l_max == bands[i].l_max);
    }
}

TEST(a_mib_is_the_same_however_it_is_given)
{
    /* SFN 514, 30 kHz, k_SSB 18, position 3, pdcch-ConfigSIB1 0xA5, not barred, reselection allowed. */
    static const uint8_t payloads[][4] = {{0xff, 0x2c, 0x2d, 0x41}, {0x2c, 0x2d, 0x41, 0xff}, {1, 0xa5, 1, 0}};
    connect_to("");
    for (int flag = 0; flag < BB_COUNT(payloads); flag++) {
        struct bb_fapi_ssb pdu = {7, .index = 2, .subcarrier_offset = 18, .payload_flag = flag};
        struct bb_pdu_fault fault;
        struct bb_ssb ssb;
        memcpy(pdu.payload, payloads[flag], sizeof pdu.payload);
        assert_true(bb_ssb_from_pdu(&queue->cells[BB_DOWNLINK], &setup, M, &pdu, &ssb, &fault));
        assert_memory_equal(ssb.payload, "\x41\x2d\x2c", 3);
    }
}

TEST(a_reserved_mcs_has_the_rate_of_the_first_transmission)
{
    start("");
    struct bb_fapi_channel pdu = channel(BB_UPLINK, 1);
    ask(BB_UPLINK, N, &pdu, 1);
    pdu.new_data = pdu.rate = 0;
    pdu.mcs = 30;
    pdu.bits_per_symbol = 4;
    ask(BB_UPLINK, N + 1, &pdu, 1);
    assert_memory_equal(&drafted(BB_UPLINK, N + 1, 1)->pdus[0].grant.coding, (&(struct bb_tb_format){4, 4, 240}),
                        sizeof(struct bb_tb_format));
    pdu.harq_id = 1; /* which has had none */
    ask(BB_UPLINK, N + 2, &pdu, 1);
    expect_error(BB_FAPI_UL_TTI_REQUEST, BB_FAPI_SLOT_ERR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_ssb_dcis_and_csi_rs_are_read),
        cmocka_unit_test(a_known_pdsch_has_its_bitmap_pt_rs_and_matrices),
        cmocka_unit_test(a_known_precoding_table_is_read_by_layer_and_antenna),
        cmocka_unit_test(a_known_prach_and_pucchs_are_read),
        cmocka_unit_test(known_puschs_have_their_uci_pt_rs_and_transform_precoding),
        cmocka_unit_test(uci_and_preambles_are_reported_as_known),
        cmocka_unit_test(all_uci_of_a_lost_slot_is_reported_as_not_received),
        cmocka_unit_test(control_channels_are_sent_without_the_tx_data_that_never_came),
        cmocka_unit_test(a_late_ul_dci_leaves_its_slot_alone),
        cmocka_unit_test(a_bad_field_is_named_and_costs_only_its_pdu),
        cmocka_unit_test(a_long_preamble_keeps_a_request_for_the_slot_where_it_ends),
        cmocka_unit_test(the_files_ssb_is_sent_until_the_mac_has_one),
        cmocka_unit_test(an_ssbs_case_and_l_max_follow_from_the_band),
        cmocka_unit_test(a_mib_is_the_same_however_it_is_given),
        cmocka_unit_test(a_reserved_mcs_has_the_rate_of_the_first_transmission),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
