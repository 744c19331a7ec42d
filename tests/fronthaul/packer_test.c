/* The engine's slots through the packer, to a radio that knows only the packets. */
#include "fronthaul/sections/packer.h"

#include <stdlib.h>

#include "base/random.h"
#include "engine/engine.h"
#include "tests/support/test.h"

enum { PRBS = 273, ARRAY = 32, STREAMS = 4, SOUNDED = 3, UPLINK = 4, DOWNLINK = 6, SSB_SLOT = 40 };

static struct rig {
    struct bb_config *config;
    struct bb_engine *engine;
    struct bb_sender *sender;
    struct bb_packer *packer;
    struct bb_section_list *list;
    struct bb_cell cell;
    int mtu;
} rig;

/* What the radio has been told of a slot. */
static struct heard {
    int control_messages, data_messages, weights, static_weights, longest;
    uint64_t extensions;
    struct element {
        int id, elements, beams[BB_SUBCARRIERS];
        int bytes; /* of the U-plane */
        uint8_t samples[49];
    } at[STREAMS][BB_SYMBOLS][PRBS];
    struct bb_oran_section by_id[STREAMS][4096];
} heard;

static struct {
    int sequences[2][2 * STREAMS];
    struct bb_complex beams[BB_ORAN_LAST_BEAM + 1][ARRAY];
} * radio;

static void hear_section(int stream, const struct bb_oran_section *section)
{
    struct bb_oran_extensions more;
    struct bb_oran_section *first = &heard.by_id[stream][section->id];
    *first = first->prbs ? *first : *section;
    assert_true(first->symbol == section->symbol && first->symbols == section->symbols &&
                first->first_prb == section->first_prb && first->prbs == section->prbs);
    assert_int_equal(bb_oran_read_extensions(section, ARRAY, &more), BB_ORAN_SOUND);
    heard.extensions |= section->extension_types;
    for (int bundle = 0; more.has_weights && bundle < more.bundles; bundle++) {
        bb_oran_bundle_weights(&more, bundle, radio->beams[bb_oran_bundle_beam(&more, bundle)]);
        ++*(more.format.bfp ? &heard.weights : &heard.static_weights);
    }
    for (int i = 0; i < section->symbols * section->prbs; i++) {
        struct element *at =
            &heard.at[stream][section->symbol + i / section->prbs][section->first_prb + i % section->prbs];
        assert_true(!(at->elements & section->element_mask) && (!at->elements || at->id == section->id));
        at->id = section->id;
        at->elements |= section->element_mask;
        BB_EACH_BIT (bit, section->element_mask)
            at->beams[BB_SUBCARRIERS - 1 - bit] =
                bb_oran_bundle_beam(&more, bb_oran_bundle_of(&more, i % section->prbs));
    }
}

static void hear_data(int stream, struct bb_oran_message *message)
{
    struct bb_oran_section section;
    while (message->rest_length) {
        assert_true(bb_oran_next_data(message, rig.config->cells->fronthaul.wire.formats[BB_DOWNLINK], PRBS, &section));
        int bytes = bb_iq_prb_bytes(bb_oran_format_of(section.compression_header));
        for (int i = 0; i < section.prbs; i++) {
            struct element *at = &heard.at[stream][section.symbol][section.first_prb + i];
            assert_true(at->elements && at->id == section.id && !at->bytes);
            memcpy(at->samples, section.samples + (ptrdiff_t)i * bytes, (size_t)(at->bytes = bytes));
        }
    }
}

static void hear(void *context __attribute__((unused)), const uint8_t *head __attribute__((unused)),
                 size_t head_length __attribute__((unused)), const uint8_t *bytes, size_t length)
{
    struct bb_oran_message message = {0};
    struct bb_oran_section section;
    assert_int_equal(bb_oran_parse(bytes, length, &message), BB_ECPRI_OK);
    assert_true(length <= (size_t)rig.mtu && message.direction == rig.cell.direction && message.eaxc < 2 * STREAMS);
    assert_int_equal(message.sequence, radio->sequences[message.control][message.eaxc]++ % 256);
    heard.longest = bb_max(heard.longest, (int)length);
    ++*(message.control ? &heard.control_messages : &heard.data_messages);
    for (int i = 0; message.control && i < message.section_count; i++) {
        assert_true(bb_oran_next_control(&message, PRBS, &section));
        hear_section(message.eaxc % STREAMS, &section);
    }
    if (!message.control)
        hear_data(message.eaxc, &message);
    assert_int_equal(message.rest_length, 0);
}

/* Of 9 bits, with an exponent before them. */
static float weight_at(const uint8_t *vector, int index)
{
    int value = 0;
    for (int bit = 9 * index; bit < 9 * index + 9; bit++)
        value = value << 1 | (vector[1 + bit / 8] >> (7 - bit % 8) & 1);
    return ldexpf((float)(value >= 256 ? value - 512 : value), vector[0] - 15);
}

static void check_beam(const struct bb_beam_section *section, int bundle, int id)
{
    struct bb_complex wanted[ARRAY] = {0};
    assert_int_equal(id, section->beam_id + bundle);
    if (!section->bundle_prbs)
        assert_true(bb_static_beam(&rig.cell, &rig.config->cells->beamforming.table, id, wanted));
    for (int i = 0; i < ARRAY; i++) {
        const uint8_t *vector =
            section->bundle_prbs ? section->weights + (ptrdiff_t)bundle * bb_beam_stride(&rig.cell) : NULL;
        wanted[i] = vector ? bb_cmake(weight_at(vector, 2 * i), weight_at(vector, 2 * i + 1)) : wanted[i];
        assert_true(fabsf(radio->beams[id][i].re - wanted[i].re) + fabsf(radio->beams[id][i].im - wanted[i].im) < 1e-4);
    }
}

/* Takes the section's elements off what was heard. */
static void check_section(const struct bb_slot_result *result, int stream, const struct bb_beam_section *section)
{
    const char *samples = result->host[BB_BUFFER_SAMPLES];
    for (int symbol = section->symbol_start; symbol < section->symbol_start + section->symbols; symbol++)
        for (int i = 0; i < section->prbs; i++) {
            struct element *at = &heard.at[stream][symbol][section->prb_start + i];
            int bundle = section->bundle_prbs ? i / section->bundle_prbs : 0;
            BB_EACH_BIT (subcarrier, section->subcarriers) {
                assert_true(at->elements & 0x800 >> subcarrier && at->beams[subcarrier] == section->beam_id + bundle);
                at->elements &= ~(0x800 >> subcarrier);
            }
            if (symbol == section->symbol_start)
                check_beam(section, bundle, at->beams[__builtin_ctz(section->subcarriers)]);
            if (rig.cell.direction == BB_UPLINK)
                continue;
            assert_int_equal(at->bytes, section->iq_bits ? 3 * section->iq_bits : (int)bb_cell_prb_bytes(&rig.cell));
            assert_memory_equal(at->samples,
                                samples + bb_cell_prb_offset(&rig.cell, symbol, stream, section->prb_start + i),
                                (size_t)at->bytes);
        }
}

static void deliver(void *context __attribute__((unused)), const struct bb_slot_result *result)
{
    static struct bb_beam_section sections[BB_MAX_STREAM_SECTIONS];
    struct bb_error error;
    if (result->role == BB_ROLE_SRS)
        return;
    memset(&heard, 0, sizeof heard);
    assert_true(bb_packer_send_slot(rig.packer, rig.list, result->number, result->host, &error));
    for (int stream = 0; stream < STREAMS; stream++) {
        int count = bb_stream_sections(result->results->cell, result->host, result->number, true, stream, sections);
        for (int i = 0; i < count; i++)
            check_section(result, stream, &sections[i]);
        for (int i = 0; i < BB_SYMBOLS * PRBS; i++)
            assert_int_equal(heard.at[stream][i / PRBS][i % PRBS].elements, 0);
    }
}

/* An SRS slot's samples and a downlink's blocks are random. */
static void run_slot(int place, int64_t number)
{
    struct bb_random random = {1};
    struct bb_error error;
    const struct bb_cell *cell = &bb_engine_cell_config(rig.engine, place)->cell;
    struct bb_slot *slot = bb_engine_reserve(rig.engine, place);
    const struct bb_slot_request *request = bb_engine_cell_request(rig.engine, place, number, BB_ALL_CHANNELS);
    if (cell->role == BB_ROLE_SRS)
        bb_random_bytes(&random, bb_slot_samples(slot), bb_cell_row_offset(cell, BB_SYMBOLS, 0));
    bb_engine_begin_request(rig.engine, slot, request, NULL);
    for (int i = 0; i < request->counts[BB_PDSCH]; i++) {
        size_t bytes;
        uint8_t *payload = bb_slot_payload(slot, i, &bytes);
        bb_random_bytes(&random, payload, bytes);
    }
    bb_engine_arrived(rig.engine, slot, BB_ALL_SYMBOLS, 0, 0);
    assert_true(bb_engine_drain(rig.engine, 0, &error));
}

static int stop(void **state __attribute__((unused)))
{
    bb_engine_destroy(rig.engine);
    bb_packer_destroy(rig.packer);
    bb_sender_destroy(rig.sender);
    bb_config_free(rig.config);
    free(rig.list);
    free(radio);
    radio = NULL;
    rig = (struct rig){0};
    return 0;
}

static void open_packer(enum bb_direction direction, int mtu, const char *keys)
{
    char text[2048];
    struct bb_error error;
    stop(NULL);
    snprintf(text, sizeof text,
             "pool: {devices: 'cpu:1'}\n"
             "cells: [{name: a, pci: 1, scs_khz: 30, prbs: 273, antennas: 32, tdd_pattern: DDDSU,\n"
             " fronthaul: {split: 7.2, category: B, compression: none, iq_bits: 16, prach_eaxc: [4, 5, 6, 7], %s},\n"
             " uplink: {channel_from: srs, prb_group: 2, users: &users [\n"
             "  {rnti: 1, mcs: 12, srs: {symbol_start: 13, max_age_slots: 99}},\n"
             "  {rnti: 2, mcs: 1, prb_start: 11, prbs: 40, dmrs: {ports: [2]}, srs: {symbol_start: 12, max_age_slots: "
             "99}}]},\n"
             " downlink: {precoding: zf, prb_group: 2, users: *users,\n"
             "  ssb: {positions: '1', subcarrier_start: 1200, beam_ids: [9]}}}]",
             keys);
    if (!(rig.config = bb_config_parse("c.yaml", text, strlen(text), BB_CONFIG_OFFLINE, &error))) {
        print_error("%s\n", error.message);
        abort();
    }
    const struct bb_cell_config *config = rig.config->cells;
    rig.cell = direction == BB_UPLINK ? config->cell : bb_downlink_cell(config);
    const struct bb_sender_options options = {
        .mtu = rig.mtu = mtu, .wire = &config->fronthaul.wire, .tap = hear, .tap_only = true};
    assert_true((radio = calloc(1, sizeof *radio)) && (rig.sender = bb_sender_create(&rig.cell, &options, &error)) &&
                (rig.packer = bb_packer_create(config, direction, rig.sender, &error)) &&
                (rig.list = bb_section_list_create(&rig.cell, &error)));
    memset(&heard, 0, sizeof heard);
}

static void run_sounded(enum bb_direction direction, int mtu, const char *keys)
{
    struct bb_error error;
    open_packer(direction, mtu, keys);
    assert_non_null(rig.engine = bb_engine_create(rig.config, &(struct bb_engine_options){.deliver = deliver}, &error));
    run_slot(bb_engine_srs(rig.engine, 0), SOUNDED);
    if (direction == BB_UPLINK)
        run_slot(bb_engine_weights(rig.engine, 0), UPLINK);
    else
        run_slot(bb_engine_downlink(rig.engine, 0), DOWNLINK);
}

/* Bundles begin again where the second user does, and where it ends: 6, 21 and 112 of them. */
enum { BUNDLES = 139 + 21 };

TEST(each_bundles_weights_go_once_in_messages_that_are_full_but_fit)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        for (int mtu = 1500; mtu <= 9000; mtu += 7500) {
            run_sounded(direction, mtu, "downlink: {compression: bfp, iq_bits: 9}");
            assert_int_equal(heard.weights, BUNDLES);
            assert_int_equal(heard.extensions, 1 << BB_ORAN_BUNDLES);
            assert_in_range(heard.longest, mtu * 9 / 10, mtu);
        }
}

TEST(extension_1_has_a_section_for_each_bundle)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        run_sounded(direction, 1500, "beamforming: {extension: 1}");
        assert_int_equal(heard.weights, BUNDLES);
        assert_int_equal(heard.extensions, 1 << BB_ORAN_BEAM);
    }
}

TEST(modulation_compression_repeats_only_the_ids)
{
    run_sounded(BB_DOWNLINK, 1500, "downlink: {compression: modulation}");
    assert_int_equal(heard.weights, BUNDLES);
    assert_true(heard.extensions & 1 << BB_ORAN_ONE_SCALE);
    /* 273 PRBs of 16QAM take two messages, and the second user's 40 one. */
    assert_in_range(heard.data_messages, 2 * BB_SYMBOLS, 3 * BB_SYMBOLS);
    run_sounded(BB_DOWNLINK, 576, "downlink: {compression: modulation}, beamforming: {extension: 1}");
    assert_int_equal(heard.weights, BUNDLES);
}

TEST(a_static_beam_is_sent_at_first_and_again_after_two_frames)
{
    run_sounded(BB_DOWNLINK, 1500, "downlink: {compression: modulation}");
    static const int numbers[] = {SSB_SLOT, SSB_SLOT, 2 * SSB_SLOT}, sent[] = {1, 0, 1};
    for (int i = 0; i < BB_COUNT(numbers); i++) {
        run_slot(bb_engine_downlink(rig.engine, 0), numbers[i]);
        assert_int_equal(heard.static_weights, sent[i]);
    }
}

static void ask_prach(struct bb_beam_store *table, int sent)
{
    struct bb_error error;
    const struct bb_prach prach = {BB_PRACH_B4, .beams = {4, {3, 500, 3, 500}}};
    memset(&heard, 0, sizeof heard);
    assert_true(bb_packer_ask_prach(rig.packer, UPLINK, &prach, table, &error));
    assert_true(heard.control_messages == STREAMS && heard.static_weights == sent);
    for (int stream = 0; stream < STREAMS; stream++)
        assert_int_equal(heard.at[stream][0][0].beams[0], stream % 2 ? 500 : 3);
}

TEST(a_macs_table_comes_before_the_cells_own_beams)
{
    struct bb_error error;
    struct bb_complex weights[ARRAY] = {{0.25f, -0.5f}};
    struct bb_beam_store *table = bb_beam_store_create(ARRAY, 2, &error);
    open_packer(BB_UPLINK, 1500, "");
    ask_prach(table, 2);
    bb_beam_store_begin_writing(table);
    bb_beam_store_add(table, 3, weights);
    bb_beam_store_add(table, 500, weights);
    ask_prach(table, 0);
    bb_beam_store_end(table);
    ask_prach(table, STREAMS);
    assert_memory_equal(radio->beams[3], weights, sizeof weights);
    ask_prach(table, 0);
    open_packer(BB_UPLINK, 1500, "beamforming: {static_weights: radio}");
    ask_prach(NULL, 0);
    ask_prach(table, STREAMS);
    bb_beam_store_release(table);
}

static void ask_for(const struct bb_prb_set *prbs)
{
    struct bb_error error;
    memset(&heard, 0, sizeof heard);
    bb_section_list_of_prbs(rig.list, bb_packer_rules(rig.packer), UPLINK, prbs);
    BB_EACH_BIT (symbol, rig.list->starts)
        assert_true(
            bb_packer_send_control(rig.packer, &(struct bb_stream_burst){rig.list, symbol, 0, STREAMS}, NULL, &error));
    for (int i = 0; i < STREAMS * BB_SYMBOLS * PRBS; i++) {
        int symbol = i / PRBS % BB_SYMBOLS, prb = i % PRBS;
        bool wanted = !prbs || prbs->words[symbol][prb / 64] >> prb % 64 & 1;
        assert_int_equal(heard.at[i / PRBS / BB_SYMBOLS][symbol][prb].elements, wanted ? BB_ORAN_ALL_ELEMENTS : 0);
    }
    assert_int_equal(heard.extensions, 0);
}

TEST(any_prbs_are_asked_for_exactly_and_in_few_sections)
{
    struct bb_random random = {7};
    open_packer(BB_UPLINK, 576, "");
    ask_for(NULL);
    assert_true(heard.control_messages == STREAMS && !heard.by_id[0][2].prbs);
    for (int round = 0; round < 20; round++) {
        struct bb_prb_set prbs = {0};
        for (int i = 0; i <= round * round; i++) {
            int first = bb_random_below(&random, PRBS), most = round % 2 ? 1 : PRBS - first;
            bb_prb_set_add(&prbs, (unsigned)bb_random_below(&random, 1 << BB_SYMBOLS), first,
                           1 + bb_random_below(&random, most));
        }
        ask_for(&prbs);
    }
    struct bb_prb_set prbs = {0};
    bb_prb_set_add(&prbs, 0x0ffc, 1, 270);
    ask_for(&prbs);
    assert_true(heard.control_messages == STREAMS && heard.by_id[0][2].prbs == 15 && !heard.by_id[0][3].prbs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bundles_weights_go_once_in_messages_that_are_full_but_fit),
        cmocka_unit_test(extension_1_has_a_section_for_each_bundle),
        cmocka_unit_test(modulation_compression_repeats_only_the_ids),
        cmocka_unit_test(a_static_beam_is_sent_at_first_and_again_after_two_frames),
        cmocka_unit_test(a_macs_table_comes_before_the_cells_own_beams),
        cmocka_unit_test(any_prbs_are_asked_for_exactly_and_in_few_sections),
    };
    return cmocka_run_group_tests(tests, NULL, stop);
}
