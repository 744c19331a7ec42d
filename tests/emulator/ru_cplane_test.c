/* An emulated O-RU's C-plane and beamformer, from messages to what its antennas and streams carry. */
#include "tests/support/test.h"

#include "base/clock.h"
#include "emulator/ru_beams.h"
#include "emulator/ru_cplane.h"
#include "fronthaul/wire/oran_writer.h"
#include "slot/buffers.h"

enum { PRBS = 24, ANTENNAS = 4, STREAMS = 2, SLOT = 5100, SLOT_NS = 500000, IN_TIME_US = 300, DYNAMIC = 20000 };
enum { PRACH_EAXC = 8, SRS_EAXC = 20, BUNDLES_AT = 24 };

static const char yaml[] =
    "cells: [{name: a, pci: 1, scs_khz: 30, prbs: 24, antennas: 4, downlink: {users: [{rnti: 1, mcs: 0}]},"
    " fronthaul: {split: 7.2, category: B, uplink_eaxc: [0, 1], downlink_eaxc: [0, 1], prach_eaxc: [8, 9],"
    "  srs_eaxc: [20, 21, 22, 23], downlink: {compression: modulation}, t1a_cp_ul_us: [200, 400],"
    "  t1a_cp_dl_us: [200, 400]}}]";

static const struct bb_ru_time air = {{true, 0, SLOT, BB_SECOND, SLOT_NS}, 0};
static const struct bb_complex weights[2][ANTENNAS] = {{{0.5f, 0}, {0, 0.25f}, {-0.125f, 0}, {0, -0.5f}},
                                                       {{0, 0.5f}, {0.25f, 0.25f}, {0, 0}, {0.125f, 0}}};

static struct {
    struct bb_config *config;
    struct bb_cell cell;
    struct bb_ru_cplane *cplane;
    struct bb_cpu cpu;
    uint8_t vectors[2][32], bytes[1500];
    struct bb_complex antennas[PRBS * ANTENNAS * BB_PRB_ELEMENTS], streams[PRBS * STREAMS * BB_PRB_ELEMENTS];
} rig;

static void start(enum bb_direction direction)
{
    struct bb_error error;
    if (!(rig.config = bb_config_parse("test", yaml, strlen(yaml), BB_CONFIG_OFFLINE, &error))) {
        fail_msg("%s", error.message);
        return;
    }
    rig.cell = direction == BB_UPLINK ? rig.config->cells->cell : bb_downlink_cell(rig.config->cells);
    assert_non_null(rig.cplane = bb_ru_cplane_create(rig.config->cells, direction, &error));
    assert_true(bb_cpu_init(&rig.cpu, bb_cpu_best_loops()));
}

static int finish(void **state)
{
    (void)state;
    bb_ru_cplane_destroy(rig.cplane);
    bb_config_free(rig.config);
    bb_cpu_free(&rig.cpu);
    return 0;
}

/* PRBs 4 to 7, in two bundles. */
static struct bb_oran_request with_weights(void)
{
    const struct bb_oran_weight_format format = {ANTENNAS, 9, true};
    for (int i = 0; i < 2; i++)
        bb_oran_pack_weights(format, weights[i], rig.vectors[i]);
    return (struct bb_oran_request){1,
                                    4,
                                    4,
                                    2,
                                    .beam = DYNAMIC,
                                    .bundle_prbs = 2,
                                    .weights = rig.vectors[0],
                                    .weights_stride = sizeof rig.vectors[0],
                                    .weight_format = format};
}

static int write_message(struct bb_oran_head head, struct bb_oran_request request)
{
    struct bb_oran_writer writer;
    head.cell = &rig.cell;
    bb_oran_begin_control(&writer, &head, rig.bytes, sizeof rig.bytes);
    assert_true(bb_oran_add_section(&writer, &request));
    return writer.length;
}

/* So long before the slot begins. */
static void hear(int length, int64_t number, int lead_us)
{
    struct bb_oran_message message = {0};
    assert_int_equal(bb_oran_parse(rig.bytes, (size_t)length, &message), BB_ECPRI_OK);
    bb_ru_cplane_hear(rig.cplane, message, 0, &air, bb_air_clock_start(&air.clock, number) - lead_us * BB_US);
}

static void ask(struct bb_oran_head head, struct bb_oran_request request, int lead_us)
{
    hear(write_message(head, request), head.number, lead_us);
}

static int sections_in(int64_t number)
{
    const struct bb_ru_slot *slot = bb_ru_cplane_find(rig.cplane, number);
    return slot ? slot->section_count : 0;
}

static int64_t refused(enum bb_ru_refusal refusal)
{
    return bb_ru_cplane_counts(rig.cplane)->refused[refusal];
}

static void assert_near(struct bb_complex value, struct bb_complex right, double tolerance)
{
    assert_between(bb_cabs(bb_csub(value, right)), 0, tolerance);
}

TEST(both_section_types_count_only_in_their_window)
{
    start(BB_UPLINK);
    const struct bb_prach_section prach =
        bb_prach_section_of(&rig.cell, &(struct bb_prach){.format = BB_PRACH_B4}, SLOT);
    const struct bb_oran_request occasion = {.prbs = prach.prbs, .symbols = prach.repetitions, .beam = 1};
    const int leads_us[] = {440, 430, 200, 199};
    for (int i = 0; i < BB_COUNT(leads_us); i++) {
        ask((struct bb_oran_head){.number = SLOT}, with_weights(), leads_us[i]);
        ask((struct bb_oran_head){.number = SLOT, .eaxc = PRACH_EAXC, .prach = &prach}, occasion, leads_us[i]);
    }
    assert_true(sections_in(SLOT) == 4 && refused(BB_RU_EARLY) == 2 && refused(BB_RU_LATE) == 2);
    /* The window of a later symbol closes later. frameId wraps before this slot. */
    ask((struct bb_oran_head){.number = SLOT + 20, .symbol = 7, .eaxc = SRS_EAXC + 3},
        (struct bb_oran_request){.prbs = 3, .symbols = 1}, 0);
    const struct bb_ru_section *srs = bb_ru_cplane_find(rig.cplane, SLOT + 20)->sections;
    assert_true(srs->kind == BB_RU_SRS && srs->port == 3 && srs->symbol_start == 7);
    assert_true(!bb_ru_cplane_controls(rig.cplane, SLOT) && bb_ru_cplane_controls(rig.cplane, SLOT + 80));
    assert_false(bb_ru_cplane_controls(rig.cplane, SLOT + 81));
}

TEST(a_malformed_message_is_counted_and_changes_nothing)
{
    static const struct {
        int at, value;
        enum bb_ru_refusal refusal;
    } cases[] = {
        {12, 2, BB_RU_BAD_SIZE}, /* a second section */
        {13, 5, BB_RU_BAD_TYPE},
        {18, 21, BB_RU_BAD_POSITION},             /* startPrbc */
        {21, 0xff, BB_RU_BAD_POSITION},           /* numSymbol */
        {BUNDLES_AT + 2, 0, BB_RU_BAD_SIZE},      /* extLen */
        {BUNDLES_AT + 4, 1, BB_RU_BAD_EXTENSION}, /* numBundPrb */
    };
    start(BB_UPLINK);
    for (int i = 0; i < BB_COUNT(cases); i++) {
        int length = write_message((struct bb_oran_head){.number = SLOT}, with_weights());
        int64_t before = refused(cases[i].refusal);
        rig.bytes[cases[i].at] = (uint8_t)cases[i].value;
        hear(length, SLOT, IN_TIME_US);
        assert_true(refused(cases[i].refusal) == before + 1 && sections_in(SLOT) == 0);
    }
    struct bb_oran_request by_id = with_weights();
    by_id.weights = NULL;
    ask((struct bb_oran_head){.number = SLOT}, by_id, IN_TIME_US);
    assert_true(sections_in(SLOT) == 1 && bb_ru_cplane_counts(rig.cplane)->unknown_beams == 2);
}

TEST(streams_are_combined_with_weights_that_are_remembered_by_id)
{
    start(BB_UPLINK);
    ask((struct bb_oran_head){.number = SLOT}, with_weights(), IN_TIME_US);
    struct bb_oran_request by_id = with_weights();
    by_id.weights = NULL;
    by_id.element_mask = 0x800;
    ask((struct bb_oran_head){.number = SLOT + 1, .symbol = 3, .eaxc = 1}, by_id, IN_TIME_US);
    for (int i = 0; i < BB_COUNT(rig.antennas); i++)
        rig.antennas[i] = bb_cexpj((float)i);
    bb_ru_combine(&rig.cpu, bb_ru_cplane_find(rig.cplane, SLOT + 1), 0, BB_SYMBOLS, rig.antennas, rig.streams);
    for (int i = 0; i < BB_COUNT(rig.streams); i++) {
        int prb = i / BB_PRB_ELEMENTS / STREAMS, stream = i / BB_PRB_ELEMENTS % STREAMS,
            symbol = i / BB_SUBCARRIERS % BB_SYMBOLS;
        bool named = prb / 4 == 1 && stream == 1 && (symbol == 3 || symbol == 4) && i % BB_SUBCARRIERS == 0;
        struct bb_complex sum = {0, 0};
        for (int a = 0; named && a < ANTENNAS; a++)
            sum = bb_cadd(sum, bb_cmul(weights[prb / 2 % 2][a], rig.antennas[bb_grid_index(ANTENNAS, prb, a, symbol)]));
        assert_near(rig.streams[i], sum, 1e-5);
    }
}

TEST(antennas_send_the_weights_times_the_constellation)
{
    start(BB_DOWNLINK);
    struct bb_oran_request request = with_weights();
    ask((struct bb_oran_head){.number = SLOT}, request, IN_TIME_US);
    assert_int_equal(refused(BB_RU_BAD_EXTENSION), 1); /* it has no scale */
    request.scales = (struct bb_oran_scales){1, {{BB_ORAN_ALL_ELEMENTS, true, bb_oran_scaler_for(0.5f)}}};
    ask((struct bb_oran_head){.number = SLOT}, request, IN_TIME_US);
    const struct bb_ru_slot *slot = bb_ru_cplane_find(rig.cplane, SLOT);
    for (int symbol = 0, prbs = 4; symbol < 2; symbol++) {
        const struct bb_oran_head head = {&rig.cell, SLOT, symbol,
                                          .format = {BB_COMPRESSION_MODULATION, 1, BB_HEADER_DYNAMIC}};
        int length = bb_oran_begin_data(&head, 1, 4, &prbs, sizeof rig.bytes, rig.bytes);
        memset(rig.bytes + length, 0x55, 12); /* I is positive, and Q negative */
        assert_false(bb_ru_slot_is_whole(slot));
        hear(length + 12, SLOT, IN_TIME_US);
    }
    assert_true(bb_ru_slot_is_whole(slot));
    bb_ru_form(&rig.cpu, slot, rig.antennas);
    for (int i = 0; i < BB_COUNT(rig.antennas); i++) {
        int prb = i / BB_PRB_ELEMENTS / ANTENNAS, antenna = i / BB_PRB_ELEMENTS % ANTENNAS;
        float sent = prb / 4 == 1 && i / BB_SUBCARRIERS % BB_SYMBOLS < 2 ? 8192 : 0;
        assert_near(rig.antennas[i], bb_cmul(weights[prb / 2 % 2][antenna], bb_cmake(sent, -sent)), 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(both_section_types_count_only_in_their_window, finish),
        cmocka_unit_test_teardown(a_malformed_message_is_counted_and_changes_nothing, finish),
        cmocka_unit_test_teardown(streams_are_combined_with_weights_that_are_remembered_by_id, finish),
        cmocka_unit_test_teardown(antennas_send_the_weights_times_the_constellation, finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
