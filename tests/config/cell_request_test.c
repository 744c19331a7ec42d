#include "tests/config/parse.h"

#include "config/cell_request.h"
#include "config/dump.h"

#define TDD CELL "    tdd_pattern: DDDSU\n"
#define CORESET "coreset: {groups: '1111', symbols: 1}"
#define DCI(keys) "{rnti: 1, level: 1, bits: '101100111000', " CORESET ", " keys "}"
#define PUCCH(keys) "{rnti: 1, format: 0, symbols: 1, harq_bits: 1, " keys "}"
#define BEAMS "matrices: [{pmi: 9, layers: [{real: [0, 1]}]}, {pmi: 3, layers: [{real: [0.6, 0], imag: [0, -0.8]}]}]"

static struct bb_slot_request request;

static void fill(const struct bb_config *config, enum bb_direction direction, int64_t number)
{
    const struct bb_cell cell = direction == BB_UPLINK ? config->cells->cell : bb_downlink_cell(config->cells);
    bb_cell_request(&request, config->cells, &cell, number, BB_ALL_CHANNELS);
}

/* A digit for each of the first slots: how many PDUs of the channel it has. */
static void assert_counts(const char *text, enum bb_channel_id channel, const char *wanted)
{
    struct bb_config *config = parse(text);
    char got[64] = "";
    for (int number = 0; wanted[number]; number++) {
        fill(config, channel < BB_PDSCH ? BB_UPLINK : BB_DOWNLINK, number + 3 * BB_CYCLE_SLOTS);
        got[number] = (char)('0' + request.counts[channel]);
    }
    assert_string_equal(got, wanted);
    bb_config_free(config);
}

TEST(an_entry_is_in_the_slots_of_its_period_that_have_its_symbols)
{
    assert_counts(TDD "    downlink: {pdcch: [" DCI("cce: 0") "]}", BB_PDCCH, "1111011110");
    assert_counts(TDD "    downlink: {pdcch: [" DCI("cce: 0") ", " DCI("cce: 1, period_slots: 4, offset_slots: 1") "]}",
                  BB_PDCCH, "12110211101112011210");
    assert_counts(TDD "    uplink: {pucch: [" PUCCH("symbol_start: 9") ", " PUCCH("symbol_start: 10") "]}", BB_PUCCH,
                  "0001200012");
    assert_counts(TDD "    downlink: {csi_rs: [{row: 1, bitmap: 1, density: 3, symbol: 6}]}", BB_CSI_RS, "1110011100");
}

TEST(a_burst_has_its_blocks_in_its_half_frame_each_with_its_beam_and_the_frames_number)
{
    static const char text[] =
        TDD "    downlink: {ssb: {positions: '1011', period_ms: 10, offset_ms: 5, pmi: [3, 0, 9]}, " BEAMS "}";
    assert_counts(text, BB_SSB, "000000000012000000000000000000120");
    struct bb_config *config = parse(text);
    fill(config, BB_DOWNLINK, 1023 * 20 + 11);
    const struct bb_ssb *first = &request.pdus[0].ssb, *second = &request.pdus[1].ssb;
    assert_true(first->index == 2 && first->symbol_start == 2 && first->precoding.count == 0);
    assert_true(second->index == 3 && second->symbol_start == 8 && second->precoding.pmis[0] == 9);
    assert_true(first->subcarrier_start == 24 && first->payload[0] >> 1 == 63);
    assert_true(request.codebook.count == 2 && request.codebook.matrices[0].pmi == 3);
    assert_true(request.codebook.weights[request.codebook.matrices[0].first_weight + 1].im == -0.8f);
    bb_config_free(config);
}

TEST(a_user_gives_way_to_an_ssb_only_if_it_cannot_be_sent_round_it)
{
    assert_counts(TDD "    downlink: {ssb: {subcarrier_start: 0, period_ms: 5}, users: [{rnti: 1, mcs: 3, prbs: 20}, "
                      "{rnti: 2, mcs: 3, prb_start: 20}]}",
                  BB_PDSCH, "122002220012200");
    assert_counts(TDD
                  "    downlink: {ssb: {positions: '01'}, users: [{rnti: 1, mcs: 3, dmrs: {additional_position: 0}}]}",
                  BB_PDSCH, "11100");
}

/* Index 44 of the paired table is format 1 in subframe 1 of each frame. It lasts 2.3 ms, on three PRBs. */
TEST(a_user_gives_way_in_each_slot_that_a_long_preamble_reaches)
{
    static const char text[] =
        CELL "    uplink: {prach: {config_index: 44, fdm: 2, root_index: 0, zero_correlation_zone: "
             "1}, users: [{rnti: 1, mcs: 3, prb_start: 5, prbs: 1}, {rnti: 2, mcs: 3, prb_start: 6}]}";
    assert_counts(text, BB_PRACH, "0020000000");
    assert_counts(text, BB_PUSCH, "2211111222");
}

TEST(a_slot_with_only_a_control_channel_has_work_and_gives_the_cell_a_downlink)
{
    struct bb_config *config = parse(TDD "    uplink: {pucch: [" PUCCH(
        "symbol_start: 13, period_slots: 10, offset_slots: 3") "]}\n"
                                                               "    downlink: {ssb: {}}");
    struct bb_cell_config *cell = config->cells;
    assert_int_equal(cell->downlink.max_layers, 1);
    for (int number = 0; number < 80; number++)
        assert_int_equal(bb_cell_config_has_work_in(cell, number), number % 10 == 3);
    bb_cell_config_to_downlink(cell);
    for (int number = 0; number < 80; number++)
        assert_int_equal(bb_cell_config_has_work_in(cell, number), number % 40 == 0);
    bb_config_free(config);
    assert_refused_for(BB_CONFIG_LIVE, CELL "    fronthaul: {listen: '127.0.0.1:5000'}\n    downlink: {ssb: {}}",
                       "fronthaul.radio: missing; a live cell with downlink control channels needs");
}

TEST(errors_name_the_line_and_the_key)
{
    const char *const cases[][2] = {
        {TDD "    downlink:\n      pdcch:\n      - " DCI("cce: 0") "\n      - " DCI(
             "cce: 0, period_slots: 2, offset_slots: 1"),
         "c.yaml:11: cells[0].downlink.pdcch[1].cce: "},
        {TDD "    downlink: {pdcch: [" DCI("cce: 0") ", " DCI("cce: 0, period_slots: 40, offset_slots: 21") "]}",
         "(in sfn 1 slot 1)"},
        {TDD "    downlink: {pdcch: [" DCI("cce: 4") "]}", "pdcch[0].cce: 4 is out of range"},
        {TDD "    downlink: {pdcch: [{rnti: 1, cce: 0, level: 1, bits: '1'}]}", "pdcch[0].coreset: missing"},
        {TDD "    downlink: {pdcch: [" DCI("cce: 0, period_slots: 3") "]}", "period_slots: 3 does not divide 2560"},
        {TDD "    downlink: {pdcch: [" DCI("cce: 0, offset_slots: 1") "]}", "offset_slots: 1 is not within"},
        {TDD "    downlink: {pdcch: [" DCI("cce: 0, period_slots: 5, offset_slots: 4") "]}",
         "no slot of tdd_pattern DDDSU has the downlink in symbols 0 to 0"},
        {TDD "    downlink: {pdcch: [" DCI("cce: 0") "], csi_rs: [{row: 19, bitmap: 1, density: 1, symbol: 5}]}",
         "downlink.csi_rs[0].row: 19"},
        {TDD "    downlink: {csi_rs: [{row: 1, bitmap: 1, density: 3, symbol: 2}], users: [{rnti: 1, mcs: 0}]}",
         "downlink.users[0].dmrs: "},
        {TDD "    downlink: {users: [{rnti: 1, mcs: 0, pmi: 4}]}", "users[0].pmi: the cell has no matrix 4"},
        {TDD "    downlink: {ssb: {pmi: 4}}", "downlink.ssb.pmi: the cell has no matrix 4"},
        {TDD "    downlink: {ssb: {pmi: [3, 9]}, " BEAMS "}", "ssb.pmi: has 2 entries, and positions has 1 block"},
        {TDD "    downlink: {ssb: {positions: '00000001'}}", "downlink.ssb.positions: block 7"},
        {TDD "    downlink: {ssb: {subcarrier_start: 49}}", "downlink.ssb.subcarrier_start: 49"},
        {TDD "    downlink:\n      ssb:\n", "c.yaml:9: cells[0].downlink.ssb: has no value; write `ssb: {}`"},
        {TDD "    downlink: {matrices: [{pmi: 1, layers: [{real: [1]}]}, {pmi: 1, layers: [{real: [1]}]}]}",
         "matrices[1].pmi: 1 is also"},
        {TDD "    downlink: {matrices: [{pmi: 1, layers: [{real: [1]}, {real: [1, 0]}]}]}",
         "matrices[0].layers[1].real: has 2 numbers, and the first layer has 1"},
        {TDD "    downlink: {matrices: [{pmi: 1, layers: [{real: [1, 0, 0, 0, 0]}]}]}", "the downlink has 4 antennas"},
        {TDD "    downlink: {matrices: [{pmi: 1, layers: [{real: [1], imag: [0, 1]}]}]}", "layers[0].imag: has 2"},
        {TDD "    uplink: {pucch: [" PUCCH("symbol_start: 14") "]}", "uplink.pucch[0].symbol_start: "},
        {TDD "    uplink: {prach: {config_index: 159}}", "uplink.prach.root_index: missing"},
        {TDD "    uplink: {prach: {config_index: 300, root_index: 0, zero_correlation_zone: 0}}",
         "uplink.prach.config_index: 300"},
        {TDD "    fronthaul: {split: 7.2, prach_eaxc: [4]}", "fronthaul.prach_eaxc: has 1 id; give one for each"},
        {TDD "    fronthaul: {prach_cplane: false}", "fronthaul.prach_cplane: this needs split: 7.2"},
        {CELL_WITH(
             "scs_khz: 15, prbs: 24, uplink: {prach: {config_index: 27, root_index: 0, zero_correlation_zone: 1}, "
             "users: [{rnti: 1, mcs: 0}]}"),
         "users[0].prb_start: the user gives way to the PRACH in each of its slots"},
    };
    for (int i = 0; i < BB_COUNT(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static struct bb_config *load(const char *path)
{
    struct bb_error error;
    struct bb_config *config = bb_config_load(path, BB_CONFIG_OFFLINE, &error);
    if (!config) {
        fail_msg("%s", error.message);
        abort();
    }
    return config;
}

static const char *const examples[] = {"configs/control.yaml", "configs/grid/4t4r.yaml",
                                       "configs/grid/64x16-control.yaml"};

TEST(a_dump_reads_back_as_the_same_cell_and_shows_any_change)
{
    for (int i = 0; i < BB_COUNT(examples); i++) {
        struct bb_config *config = load(examples[i]);
        json_t *dump = bb_config_json(config);
        char *text = bb_config_yaml(dump);
        struct bb_config *again = parse(text);
        struct bb_control_config *own = &config->cells->control, *read = &again->cells->control;
        assert_true(bb_cell_config_equal(config->cells, again->cells));
        assert_memory_equal(own->lists, read->lists, sizeof own->lists);
        assert_memory_equal(own->weights, read->weights, sizeof own->weights);
        assert_memory_equal(own->ssb.pmis, read->ssb.pmis, sizeof own->ssb.pmis);
        read->lists[BB_DOWNLINK].pdus[1].pdcch.bits.words[0] ^= 4;
        assert_false(bb_cell_config_equal(config->cells, again->cells));
        free(text);
        json_decref(dump);
        bb_config_free(again);
        bb_config_free(config);
    }
}

/* PDUs are compared through their plans, which leaves out their padding. */
static void assert_same_plan(const struct bb_cell *cell, const struct bb_slot_request *a,
                             const struct bb_slot_request *b)
{
    static struct bb_plan plans[2];
    memset(plans, 0, sizeof plans);
    bb_plan_request(&plans[0], cell, a);
    bb_plan_request(&plans[1], cell, b);
    assert_memory_equal(a->counts, b->counts, sizeof a->counts);
    assert_true(plans[0].points == plans[1].points && plans[0].srs_count == plans[1].srs_count);
    assert_int_equal(bb_plan_bytes(&plans[0]), bb_plan_bytes(&plans[1]));
    for (int i = 0; i < a->count; i++)
        if (a->pdus[i].channel == BB_SSB)
            assert_memory_equal(a->pdus[i].ssb.payload, b->pdus[i].ssb.payload, BB_SSB_PAYLOAD_BYTES);
}

TEST(a_cached_request_is_as_a_new_one_and_both_would_pass_every_check)
{
    static struct bb_request_cache cache;
    static struct bb_slot_request spare, checked;
    for (int i = 0; i < BB_DIRECTIONS * BB_COUNT(examples); i++) {
        struct bb_config *config = load(examples[i / BB_DIRECTIONS]);
        const struct bb_cell cell = i % BB_DIRECTIONS ? bb_downlink_cell(config->cells) : config->cells->cell;
        memset(&cache, 0, sizeof cache);
        for (int number = 300; number < 380; number++) {
            struct bb_slot_request *cached =
                bb_cell_request_cached(&cache, &spare, config->cells, &cell, number, BB_ALL_CHANNELS);
            bb_cell_request(&request, config->cells, &cell, number, BB_ALL_CHANNELS);
            assert_int_equal(cached->number, number);
            assert_same_plan(&cell, cached, &request);
            bb_cell_request(&checked, config->cells, &cell, number, 1u << BB_SRS);
            for (int pdu = checked.count; pdu < request.count; pdu++)
                assert_true(bb_request_add(&checked, &cell, &request.pdus[pdu], &(struct bb_grant_fault){0}));
            assert_same_plan(&cell, &checked, &request);
            if (number % 7 == 0 && cached->counts[BB_PUCCH])
                bb_request_add_valid(cached, &cell, &config->cells->control.lists[BB_UPLINK].pdus[0]);
        }
        bb_config_free(config);
    }
}

TEST(the_4t4r_cell_has_its_control_load)
{
    struct bb_config *config = load("configs/grid/4t4r.yaml");
    for (int number = 0; number < 80; number++) {
        char letter = config->cells->cell.tdd_pattern[number % 10];
        fill(config, BB_DOWNLINK, number);
        assert_int_equal(request.counts[BB_SSB], number % 40 == 0);
        assert_int_equal(request.counts[BB_PDCCH], letter == 'U' ? 0 : 12);
        assert_int_equal(request.counts[BB_PDSCH], letter == 'D' ? 6 - request.counts[BB_SSB] : 0);
        fill(config, BB_UPLINK, number);
        unsigned formats = 0;
        BB_EACH_PDU (pdu, &request, BB_PUCCH)
            formats |= 1u << pdu->pucch.format;
        assert_true(letter != 'U' ||
                    (request.counts[BB_PUCCH] == 24 && formats == 31 && request.counts[BB_PUSCH] == 6));
    }
    bb_config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_is_in_the_slots_of_its_period_that_have_its_symbols),
        cmocka_unit_test(a_burst_has_its_blocks_in_its_half_frame_each_with_its_beam_and_the_frames_number),
        cmocka_unit_test(a_user_gives_way_to_an_ssb_only_if_it_cannot_be_sent_round_it),
        cmocka_unit_test(a_user_gives_way_in_each_slot_that_a_long_preamble_reaches),
        cmocka_unit_test(a_slot_with_only_a_control_channel_has_work_and_gives_the_cell_a_downlink),
        cmocka_unit_test(errors_name_the_line_and_the_key),
        cmocka_unit_test(a_dump_reads_back_as_the_same_cell_and_shows_any_change),
        cmocka_unit_test(a_cached_request_is_as_a_new_one_and_both_would_pass_every_check),
        cmocka_unit_test(the_4t4r_cell_has_its_control_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
