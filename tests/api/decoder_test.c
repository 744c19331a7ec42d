#include <stdlib.h>
#include <sys/wait.h>

#include "bbpool/bbpool.h"
#include "tests/support/site.h"

TEST(wrong_use_gets_a_message_and_the_decoder_goes_on)
{
    site_configure("cells:\n- {name: idle, pci: 1, scs_khz: 15, prbs: 1, antennas: 1}\n" CELL_WITH(
        "a", 10, SMALL ", tdd_pattern: DU", 1000, 1000));
    assert_null(bbpool_decoder_open("none.yaml", NULL, NULL));
    assert_contains(bbpool_error(), "none.yaml: cannot open");
    assert_null(bbpool_decoder_open(site_path("cells.yaml"), NULL, NULL));
    assert_contains(bbpool_error(), "'idle' has no uplink.users");
    assert_null(bbpool_decoder_open(site_path("cells.yaml"), "a", "gpu"));
    assert_contains(bbpool_error(), "is not a device");
    struct bbpool_decoder *decoder = bbpool_decoder_open(site_path("cells.yaml"), "a", "cpu:1");
    size_t count = bbpool_slot_values(decoder, 1);
    assert_int_equal(count, 2 * 4 * 15 * 256);
    int16_t *silence = calloc(count, sizeof *silence);
    assert_int_equal(bbpool_decode_slot(decoder, 1, silence, count - 2), -1);
    assert_contains(bbpool_error(), "slot 1 has 30720 values, not 30718");
    assert_int_equal(bbpool_decode_slot(decoder, -1, silence, 0), -1);
    assert_int_equal(bbpool_decode_slot(decoder, 0, silence, count), 0);
    assert_null(bbpool_decoder_block(decoder, 0));
    assert_int_equal(bbpool_decode_slot(decoder, 1, silence, count), 2);
    const struct bbpool_block *block = bbpool_decoder_block(decoder, 1);
    assert_true(bbpool_block_rnti(block) == 2 && !bbpool_block_crc_ok(block) && !bbpool_block_payload(block));
    assert_true(!bbpool_block_detected(block) && isnan(bbpool_block_power_dbfs(block)));
    assert_true(isnan(bbpool_block_timing_advance_ns(block)) && isnan(bbpool_block_frequency_offset_hz(block)));
    free(silence);
    bbpool_decoder_close(decoder);
}

static void check_slot(struct air *radio)
{
    const struct bb_cell *cell = &radio->config.cell;
    struct bbpool_decoder *decoder = bbpool_decoder_open(site_path("cells.yaml"), NULL, "cpu:2");
    uint32_t *samples = malloc(bbpool_slot_values(decoder, 7) / 2 * sizeof *samples), *next = samples;
    bb_emulator_slot(radio->emulator, 7, radio->config.users, SITE_USERS, radio->samples);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int i = 0; i < cell->fft_size + bb_cell_prefix(cell, 7, symbol); i++)
            for (int antenna = 0; antenna < cell->antennas; antenna++)
                *next++ = ((const uint32_t *)(radio->samples + bb_cell_row_offset(cell, symbol, antenna)))[i];
    assert_int_equal(bbpool_decode_slot(decoder, 7, (const int16_t *)samples, bbpool_slot_values(decoder, 7)),
                     SITE_USERS);
    for (int user = 0, bits; user < SITE_USERS; user++) {
        const uint8_t *sent = bb_emulator_block(radio->emulator, user, &bits);
        assert_int_equal(bbpool_block_bits(bbpool_decoder_block(decoder, user)), bits);
        assert_memory_equal(bbpool_block_payload(bbpool_decoder_block(decoder, user)), sent, (size_t)bits / 8);
        const struct bbpool_block *block = bbpool_decoder_block(decoder, user);
        assert_true(bbpool_block_detected(block));
        assert_between(bbpool_block_power_dbfs(block) - 20 * log10f(bb_emulator_gain(radio->emulator) / 32768), -8, 5);
        assert_between(bbpool_block_timing_advance_ns(block), 0, 100);
        assert_between(bbpool_block_frequency_offset_hz(block), -20, 20);
        assert_between(bbpool_block_ldpc_iterations(block), 1, 3);
    }
    free(samples);
    bbpool_decoder_close(decoder);
}

TEST(a_slot_gives_what_was_sent)
{
    site_configure("cells:\n" CELL("a", 10));
    check_slot(site_add_radio("a", (struct bb_sender_options){0}));
}

TEST(a_cell_with_split_7_2_takes_the_same_samples)
{
    site_configure("cells:\n" CELL("a", 10));
    struct air *radio = site_add_radio("a", (struct bb_sender_options){0});
    site_configure("cells:\n- {name: a, pci: 10, scs_khz: 30, " SMALL ",\n"
                   "   fronthaul: {split: 7.2, compression: bfp, iq_bits: 9},\n"
                   "   uplink: {users: [{rnti: 1, mcs: 10}, {rnti: 2, mcs: 4, dmrs: {ports: [1]}}]}}\n");
    check_slot(radio);
}

static struct bbpool_decoder *open_with(unsigned flags)
{
    return bbpool_decoder_open_with(site_path("cells.yaml"), NULL, "cpu:2", flags);
}

/* The cell's downlink users are its uplink's, and each DM-RS port is on its own antenna. */
static void loop_back(unsigned form, bool interleaved)
{
    enum { SLOTS = BBPOOL_MOST_IN_FLIGHT, BYTES = 20000 };
    static uint8_t payloads[SLOTS][BYTES];
    static const char grant[] = "{\"rnti\": 9, \"mcs\": 12, \"prbs\": 5, \"dmrs\": {\"ports\": [1]}}";
    struct bbpool_encoder *encoder = bbpool_encoder_open(site_path("cells.yaml"), NULL, "cpu:2", form | BBPOOL_PDUS);
    struct bbpool_decoder *decoder = open_with(form | BBPOOL_PDUS | BBPOOL_DETAILS);
    size_t count = bbpool_encoder_values(encoder, 0), stride = interleaved ? BBPOOL_INTERLEAVED : count / 4 + 6,
           shape[3];
    size_t bytes = (size_t)bbpool_encoder_block_bytes(encoder, 0, grant, 9), room = count + 24;
    float *values = calloc(SLOTS * room, sizeof *values);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        memset(payloads[slot], (int)slot + 1, bytes);
        const struct bbpool_payload block = {9, payloads[slot], bytes};
        assert_int_equal(
            bbpool_encoder_submit(encoder, (int64_t)slot, grant, &block, 1, values + slot * room, count, stride), 0);
    }
    for (size_t slot = 0; slot < SLOTS; slot++) {
        assert_int_equal(bbpool_encoder_collect(encoder), 1);
        assert_int_equal(bbpool_decoder_submit(decoder, (int64_t)slot, grant, values + slot * room, count, stride), 0);
    }
    assert_int_equal(bbpool_decoder_submit(decoder, SLOTS, grant, values, count, stride), -1);
    assert_contains(bbpool_error(), "16 slots are in flight");
    for (int slot = 0; slot < SLOTS; slot++) {
        assert_int_equal(bbpool_decoder_collect(decoder), 1);
        const struct bbpool_block *block = bbpool_decoder_block(decoder, 0);
        assert_memory_equal(bbpool_block_payload(block), payloads[slot], bytes);
        assert_contains(bbpool_decoder_lines(decoder), "\"rnti\": 9,");
        assert_null(strstr(bbpool_decoder_lines(decoder), "payload"));
        assert_non_null(bbpool_block_detail(block, BBPOOL_CHANNEL, shape));
        assert_true(shape[0] == 1 && shape[1] == 4 && shape[2] == 60);
    }
    assert_true(bbpool_decoder_collect(decoder) == -1 && bbpool_encoder_collect(encoder) == -1);
    free(values);
    bbpool_encoder_close(encoder);
    bbpool_decoder_close(decoder);
}

TEST(every_form_passes_from_the_encoder_to_the_decoder_with_all_slots_in_flight)
{
    site_configure("cells: [{name: a, pci: 3, scs_khz: 30, " SMALL "}]");
    for (unsigned form = BBPOOL_CI16; form <= BBPOOL_GRID; form++)
        for (int interleaved = 0; interleaved <= (form != BBPOOL_GRID); interleaved++)
            loop_back(form, interleaved);
}

TEST(flags_say_what_may_be_asked)
{
    site_configure("cells:\n" CELL("a", 10));
    assert_null(open_with(BBPOOL_CF32 | BBPOOL_GRID));
    assert_null(open_with(1u << 20));
    struct bbpool_decoder *decoder = open_with(BBPOOL_GRID);
    size_t count = bbpool_slot_values(decoder, 0), shape[3];
    float *grid = calloc(count, sizeof *grid);
    assert_int_equal(bbpool_decoder_submit(decoder, 0, "", grid, count, count / 4), -1);
    assert_contains(bbpool_error(), "BBPOOL_PDUS");
    assert_int_equal(bbpool_decoder_submit(decoder, 0, NULL, grid, count, BBPOOL_INTERLEAVED), -1);
    assert_int_equal(bbpool_decoder_submit(decoder, 0, NULL, grid, count, count / 4 - 2), -1);
    assert_true(bbpool_error_is_input());
    assert_int_equal(bbpool_decoder_submit(decoder, 0, NULL, grid, count, count / 4), 0);
    assert_int_equal(bbpool_decoder_collect(decoder), SITE_USERS);
    assert_null(bbpool_block_detail(bbpool_decoder_block(decoder, 0), BBPOOL_LLRS, shape));
    assert_contains(bbpool_error(), "BBPOOL_DETAILS");
    free(grid);
    bbpool_decoder_close(decoder);
}

TEST(the_child_of_a_fork_gets_an_error_and_the_parent_goes_on)
{
    site_configure("cells:\n" CELL("a", 10));
    struct bbpool_decoder *decoder = open_with(BBPOOL_CI16);
    size_t count = bbpool_slot_values(decoder, 0);
    int16_t *silence = calloc(count, sizeof *silence);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        bool refused = bbpool_decode_slot(decoder, 0, silence, count) == -1 && strstr(bbpool_error(), "before a fork");
        bbpool_decoder_close(decoder);
        _exit(!refused);
    }
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    assert_int_equal(bbpool_decode_slot(decoder, 0, silence, count), SITE_USERS);
    free(silence);
    bbpool_decoder_close(decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(wrong_use_gets_a_message_and_the_decoder_goes_on),
        SITE_TEST(a_slot_gives_what_was_sent),
        SITE_TEST(a_cell_with_split_7_2_takes_the_same_samples),
        SITE_TEST(every_form_passes_from_the_encoder_to_the_decoder_with_all_slots_in_flight),
        SITE_TEST(flags_say_what_may_be_asked),
        SITE_TEST(the_child_of_a_fork_gets_an_error_and_the_parent_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
