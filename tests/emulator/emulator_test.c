#include "emulator/emulator.h"

#include <complex.h>

#include "tests/support/scene.h"
#include "tests/support/test.h"

enum { PRBS = 24, ANTENNAS = 2, MOST_SAMPLES = 2 * 7680 };

static struct bb_cell cell;
static struct bb_slot_request request;
static double complex stream[MOST_SAMPLES]; /* of the first antenna, without gaps, in units of a layer's amplitude */

static struct bb_emulator *make(struct bb_emulator_options air)
{
    struct bb_error error;
    cell = scene_cell(PRBS, ANTENNAS);
    cell.has_prach = true;
    air.channel.model = BB_CHANNEL_AWGN;
    struct bb_emulator *emulator = bb_emulator_create(&cell, &air, &error);
    assert_non_null(emulator);
    return emulator;
}

/* Slot 0 or 1, with the PDU if there is one. */
static void play(struct bb_emulator *emulator, int number, const struct bb_pdu *pdu)
{
    struct bb_grant_fault fault;
    char *samples = calloc(1, bb_cell_row_offset(&cell, BB_SYMBOLS, 0));
    bb_request_clear(&request, number);
    assert_true(!pdu || bb_request_add(&request, &cell, pdu, &fault));
    bb_emulator_send(emulator, &request, samples);
    double complex *out = stream + number * bb_cell_slot_samples(&cell, 0);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        const int16_t *row = (const int16_t *)(samples + bb_cell_row_offset(&cell, symbol, 0));
        for (int n = 0; n < bb_cell_prefix(&cell, number, symbol) + cell.fft_size; n++)
            *out++ = (row[2 * n] + I * row[2 * n + 1]) / bb_emulator_gain(emulator);
    }
    free(samples);
}

/* The mean of one sample's conjugate times that `lag` later. */
static double complex correlation(int first, int count, int lag)
{
    double complex sum = 0;
    for (int n = first; n < first + count; n++)
        sum += conj(stream[n]) * stream[n + lag];
    return sum / count;
}

static const struct bb_pdu long_prach = {BB_PRACH, .prach = {BB_PRACH_0, .root_index = 22, .zero_correlation_zone = 1}};

/* At 15.36 MHz, format 0 has a prefix of 1584 samples and a period of 12288, and N_CS 13 lasts 12.4 us. */
TEST(a_long_preamble_has_a_layers_density_and_goes_on_without_a_jump)
{
    enum { PREFIX = 1584, PERIOD = 12288, LATE = 120, OFFSET_HZ = 400 };
    struct bb_emulator *emulator =
        make((struct bb_emulator_options){.channel.offset_hz = OFFSET_HZ, .snr_db = 70, .preamble = {true, 32}});
    const struct bb_results *sent = bb_emulator_sent(emulator);
    play(emulator, 0, &long_prach);
    assert_int_equal(sent->occasions + sent->preamble_count, 0);
    assert_true(bb_emulator_goes_on(emulator, 1));
    play(emulator, 1, NULL);
    assert_false(bb_emulator_goes_on(emulator, 2));
    assert_int_equal(sent->preamble_count, 1);
    assert_int_equal(sent->preambles[0].number, 0);
    assert_int_equal(sent->preambles[0].index, 32);
    assert_between(sent->preambles[0].delay_ns, 6190, 7110);

    assert_between(creal(correlation(PREFIX, PERIOD, 0)) * PERIOD / 839, 0.99, 1.01);
    double complex repeat = correlation(LATE, PREFIX - LATE, PERIOD);
    assert_between(cabs(repeat) / creal(correlation(LATE, PREFIX - LATE, 0)), 0.999, 1.001);
    assert_between(carg(repeat) / (2 * M_PI) * 1250, OFFSET_HZ - 1, OFFSET_HZ + 1);
    bb_emulator_destroy(emulator);
}

TEST(an_empty_occasion_has_white_noise_at_the_level_that_was_asked_for)
{
    struct bb_emulator *emulator =
        make((struct bb_emulator_options){.snr_db = -10, .noise_dbfs = -40, .silent = 1u << BB_PRACH});
    play(emulator, 0, &long_prach);
    play(emulator, 1, NULL);
    assert_int_equal(bb_emulator_sent(emulator)->occasions, 1);
    assert_int_equal(bb_emulator_sent(emulator)->preamble_count, 0);
    double power = creal(correlation(0, MOST_SAMPLES, 0));
    assert_between(power, 9.7, 10.3);
    assert_between(20 * log10(sqrt(power) * bb_emulator_gain(emulator) / 32768), -40.2, -39.8);
    /* Cyclic prefixes would give 0.07. */
    assert_between(cabs(correlation(0, MOST_SAMPLES - cell.fft_size, cell.fft_size)) / power, 0, 0.03);
    bb_emulator_destroy(emulator);
}

TEST(a_pucch_has_a_layers_power_even_if_its_hops_share_prbs)
{
    const struct bb_pdu pdu = {
        BB_PUCCH, .pucch = {1, 2, .prbs = 4, .second_hop_prb = {true, 2}, .symbols = 2, .bits = {[BB_UCI_CSI1] = 20}}};
    for (unsigned silent = 0; silent < 2; silent++) {
        struct bb_emulator *emulator = make((struct bb_emulator_options){.snr_db = 70, .silent = silent << BB_PUCCH});
        play(emulator, 0, &pdu);
        const struct bb_pucch_result *sent = bb_emulator_sent(emulator)->pucchs;
        assert_int_equal(sent->uci.fields[BB_UCI_CSI1].count, 20);
        assert_int_equal(sent->uci.fields[BB_UCI_CSI1].ok, !silent);
        for (int symbol = 0, end = 0; symbol < 3; symbol++) {
            end += bb_cell_prefix(&cell, 0, symbol) + cell.fft_size;
            double elements = creal(correlation(end - cell.fft_size, cell.fft_size, 0)) * cell.fft_size;
            assert_float_equal(elements, silent || symbol == 2 ? 0 : 4 * BB_SUBCARRIERS, 0.1);
        }
        bb_emulator_destroy(emulator);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_preamble_has_a_layers_density_and_goes_on_without_a_jump),
        cmocka_unit_test(an_empty_occasion_has_white_noise_at_the_level_that_was_asked_for),
        cmocka_unit_test(a_pucch_has_a_layers_power_even_if_its_hops_share_prbs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
