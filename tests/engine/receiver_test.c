/* The whole receiver, through the engine. Every test runs on the cpu device and again on the cuda device. */
#include <stdlib.h>

#include "tests/support/pools.h"

static void expect_all(struct scene *scene)
{
    struct tally tally = run_and_free(scene);
    assert_true(tally.sent > 0);
    assert_int_equal(tally.good, tally.sent);
}

static void randomize(struct scene *scene, int64_t number)
{
    (void)number;
    scene_randomize(scene, scene->context);
}

/* Numerology, antennas and the receiver's options. The quick run takes each pair of values at least once. */
TEST(random_grants_that_change_in_every_slot)
{
    static const int antennas[] = {1, 3, 8, 24};
    static const unsigned char times[4][4] = {{0, 0, 0, 0}, {0, 1, 2, 3}, {0, 2, 3, 1}, {0, 3, 1, 2}}; /* in GF(4) */
    for (int i = 0; i < 256; i++) {
        int numerology = i & 3, size = i >> 2 & 3, receiver = i >> 4 & 3, input = i >> 6;
        if (!full_tests() && (receiver != (numerology ^ size) || input != (numerology ^ times[2][size])))
            continue;
        struct bb_random random = {(uint64_t)i};
        struct scene *scene = scene_on_pool(2 + bb_random_below(&random, 20), antennas[size]);
        scene->cell.scs_khz = 15 << numerology;
        scene->cell.detector = receiver & 1 ? BB_DETECTOR_ZF : numerology & 1 ? BB_DETECTOR_IRC : BB_DETECTOR_MMSE;
        scene->cell.beams = receiver & 2 ? bb_ceil_div(2 * antennas[size], 3) : 0;
        scene->cell.sample_format = input & 1 ? BB_SAMPLES_CF32 : BB_SAMPLES_CI16;
        scene->cell.carrier_hz = input & 2 ? 27925080000 : 0;
        scene->air = (struct bb_emulator_options){.snr_db = 50, .seed = (uint64_t)i};
        scene->first_slot = bb_random_below(&random, 100000);
        scene->slots = 3;
        scene->regrant = randomize;
        scene->context = &random;
        expect_all(scene);
    }
}

TEST(twelve_layers_on_256_antennas)
{
    struct scene *scene = scene_on_pool(3, 256);
    scene->air.snr_db = 5;
    for (int port = 0; port < 12; port += 2) {
        struct bb_dmrs *dmrs = &scene_add(scene, 20, port, 2)->dmrs;
        dmrs->type = dmrs->length = 2;
        dmrs->cdm_groups_without_data = 3;
    }
    expect_all(scene);
}

TEST(the_largest_block_on_the_widest_carrier)
{
    struct scene *scene = scene_on_pool(275, 8);
    scene->slots = 1;
    scene->air.snr_db = 45;
    struct bb_grant *grant = scene_add(scene, 27, 0, 4);
    grant->mcs_table = BB_MCS_QAM256;
    grant->dmrs.additional_position = 0;
    expect_all(scene);
}

TEST(the_most_users_that_a_slot_holds)
{
    struct scene *scene = scene_on_pool(BB_MAX_USERS / 2, 4);
    for (int i = 0; i < BB_MAX_USERS; i++) {
        struct bb_grant *grant = scene_add(scene, i % 16, i % 2, 1);
        grant->prb_start = i / 2;
        grant->prbs = 1;
    }
    expect_all(scene);
}

TEST(an_fft_size_that_is_no_power_of_two)
{
    struct scene *scene = scene_on_pool(25, 2);
    scene->cell.fft_size = 384;
    scene_add(scene, 16, 0, 1);
    expect_all(scene);
}

TEST(every_redundancy_version_and_a_limited_buffer)
{
    for (int limited = 0; limited < 2; limited++) {
        struct scene *scene = scene_on_pool(48, 4);
        for (int rv = 0; rv < 4; rv++) {
            /* At so low a rate each version goes once round the buffer, and so decodes alone. */
            struct bb_grant *grant = scene_add(scene, limited ? 3 : 1, rv % 2, 1);
            grant->prb_start = rv / 2 * 24;
            grant->prbs = 24;
            grant->rv = rv;
            grant->tbs_lbrm_bytes = limited ? 300 : 0;
        }
        expect_all(scene);
    }
}

TEST(users_who_are_late_drifting_and_moving)
{
    struct scene *scene = scene_on_pool(24, 4);
    scene->air.channel = (struct bb_channel_options){BB_CHANNEL_TDLC300, .doppler_hz = 300, 1000, .offset_hz = 500};
    scene->slots = 6;
    for (int port = 0; port < 2; port++)
        scene_add(scene, 22, port, 1)->dmrs.additional_position = 2;
    expect_all(scene);
}

/* One has DM-RS in symbols 2 and 11, the other in 2 and 9, so each one's data falls on the other's second. */
TEST(overlapping_users_of_different_lengths)
{
    struct scene *scene = scene_on_pool(12, 4);
    scene->slots = 10;
    scene_add(scene, 22, 0, 1);
    scene_add(scene, 22, 2, 1)->symbols = 10;
    expect_all(scene);
}

/* The SINR reads high, since one DM-RS symbol cannot show the turn, yet the symbols at the slot's end are far off. */
TEST(errors_that_the_noise_estimate_cannot_see_are_corrected)
{
    struct scene *scene = scene_on_pool(24, 4);
    scene->slots = 6;
    scene->air.channel.offset_hz = 210;
    scene_add(scene, 12, 0, 1)->dmrs.additional_position = 0;
    expect_all(scene);
}

/* Sixteen of 64 antennas taken blindly would lose 6 dB. */
TEST(beams_keep_the_gain_of_the_antennas)
{
    double sinr_db[2];
    for (int reduce = 0; reduce < 2; reduce++) {
        struct scene *scene = scene_on_pool(11, 64);
        scene->cell.beams = 16 * reduce;
        scene->air.snr_db = 5;
        scene->air.channel.model = BB_CHANNEL_TDLB100;
        for (int port = 0; port < 4; port++)
            scene_add(scene, 20, port, 1);
        struct tally tally = run_and_free(scene);
        assert_int_equal(tally.good, tally.sent);
        sinr_db[reduce] = tally.mean_sinr_db;
    }
    assert_between(sinr_db[0] - sinr_db[1], -0.5, 0.5);
}

TEST(sinr_is_the_snr_times_the_antennas)
{
    for (int snr_db = -5; snr_db <= 35; snr_db += 10) {
        struct scene *scene = scene_on_pool(24, 4);
        scene->air.channel.model = BB_CHANNEL_AWGN;
        scene->air.snr_db = snr_db;
        scene->slots = 4;
        scene_add(scene, 0, 0, 1);
        assert_between(run_and_free(scene).mean_sinr_db - (snr_db + 6.02), -1.0, 0.5);
    }
}

/* MCS 10 carries 1.33 bits an element, for which Shannon's limit is 1.8 dB. */
TEST(the_waterfall_lies_near_the_limit)
{
    for (int above = 0; above < 2; above++) {
        struct scene *scene = scene_on_pool(24, 1);
        scene->air.channel.model = BB_CHANNEL_AWGN;
        scene->air.snr_db = above ? 4.5 : 1.5;
        scene->slots = 20;
        scene_add(scene, 10, 0, 1);
        assert_int_equal(run_and_free(scene).good, above ? 20 : 0);
    }
}

TEST(a_block_of_zeros_that_was_sent_decodes)
{
    struct scene *scene = scene_on_pool(24, 4);
    scene->air.zeros = true;
    scene_add(scene, 0, 0, 1)->prbs = 1;
    scene_add(scene, 27, 2, 2);
    expect_all(scene);
}

static void fill_with_value(const struct scene *scene, void *samples)
{
    for (size_t i = 0; i < bb_buffer_bytes(&scene->cell, BB_BUFFER_SAMPLES, false) / sizeof(float); i++)
        ((float *)samples)[i] = *(const float *)scene->context;
}

/* Zero LLRs read as the codeword of all zeros, which passes every parity check and every CRC. */
TEST(silence_and_what_is_no_number_give_no_block)
{
    float values[] = {0, NAN, INFINITY, 1e-30f, 3e38f, 0.5f};
    for (int i = 0; i < 2 * BB_COUNT(values); i++) {
        struct scene *scene = scene_on_pool(12, 4);
        scene->cell.sample_format = BB_SAMPLES_CF32;
        scene->cell.detector = i % 2 ? BB_DETECTOR_ZF : i % 4 ? BB_DETECTOR_IRC : BB_DETECTOR_MMSE;
        scene->cell.beams = i % 2 * 3;
        scene->air.zeros = true;
        scene->spoil = fill_with_value;
        scene->context = &values[i / 2];
        scene_add(scene, 0, 0, 1)->prbs = 1;
        scene_add(scene, 27, 2, 2);
        struct tally tally = run_and_free(scene);
        assert_int_equal(tally.good, 0);
        assert_true(isfinite(tally.mean_sinr_db));
    }
}

static void keep_only_dmrs(const struct scene *scene, void *samples)
{
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        if (!(bb_dmrs_symbols(&scene->grants[0]) >> symbol & 1))
            memset((char *)samples + bb_cell_row_offset(&scene->cell, symbol, 0), 0,
                   bb_cell_row_offset(&scene->cell, 1, 0));
}

TEST(good_pilots_without_data_give_no_block)
{
    struct scene *scene = scene_on_pool(12, 2);
    scene->air.zeros = true;
    scene->spoil = keep_only_dmrs;
    scene_add(scene, 2, 0, 1);
    assert_int_equal(run_and_free(scene).good, 0);
}

static void lose_one_symbol(const struct scene *scene, void *samples)
{
    for (size_t i = 0; i < bb_cell_row_offset(&scene->cell, 1, 0) / sizeof(float); i++)
        ((float *)samples)[i] = NAN;
}

TEST(a_symbol_of_nan_is_an_erasure)
{
    struct scene *scene = scene_on_pool(12, 2);
    scene->cell.sample_format = BB_SAMPLES_CF32;
    scene->spoil = lose_one_symbol;
    scene_add(scene, 12, 0, 1);
    expect_all(scene);
}

/* The smallest blocks have the weakest guard, a 16-bit CRC and few parity checks, so they are the ones to try. */
TEST(noise_gives_no_block)
{
    struct scene *scene = scene_on_pool(25, 4);
    scene->air.snr_db = -200;
    scene->slots = on_cuda() && !full_tests() ? 20 : 1000;
    for (int i = 0; i < 100; i++) {
        struct bb_grant *grant = scene_add(scene, i % 5 * 2, i % 4, 1);
        grant->prb_start = i / 4;
        grant->prbs = 1;
        grant->symbols = i / 4 % 2 ? 4 : 14;
    }
    int slots = scene->slots;
    struct tally tally = run_and_free(scene);
    assert_int_equal(tally.sent, 100 * slots);
    assert_int_equal(tally.good, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_grants_that_change_in_every_slot),
        cmocka_unit_test(twelve_layers_on_256_antennas),
        cmocka_unit_test(the_largest_block_on_the_widest_carrier),
        cmocka_unit_test(the_most_users_that_a_slot_holds),
        cmocka_unit_test(an_fft_size_that_is_no_power_of_two),
        cmocka_unit_test(every_redundancy_version_and_a_limited_buffer),
        cmocka_unit_test(users_who_are_late_drifting_and_moving),
        cmocka_unit_test(overlapping_users_of_different_lengths),
        cmocka_unit_test(errors_that_the_noise_estimate_cannot_see_are_corrected),
        cmocka_unit_test(beams_keep_the_gain_of_the_antennas),
        cmocka_unit_test(sinr_is_the_snr_times_the_antennas),
        cmocka_unit_test(the_waterfall_lies_near_the_limit),
        cmocka_unit_test(a_block_of_zeros_that_was_sent_decodes),
        cmocka_unit_test(silence_and_what_is_no_number_give_no_block),
        cmocka_unit_test(good_pilots_without_data_give_no_block),
        cmocka_unit_test(a_symbol_of_nan_is_an_erasure),
        cmocka_unit_test(noise_gives_no_block),
    };
    return RUN_ON_POOLS(tests, "cpu:2", "cuda:0");
}
