/* The PRACH detector on a CPU: what it finds, and what it must not. */
#include "tests/support/random_access.h"
#include "tests/support/test.h"

/* The loops for AVX-512, in whatever instructions this build has, so that they are tested on any processor. */
#define LANES 16
#include "kernels/prach/cpu/detect_lanes.h"
#include "kernels/prach/cpu/stages.h"

static struct access_scene scene;

/* Of the narrowest carrier. */
static struct access_air *begin(enum bb_prach_format format, int antennas, uint64_t seed)
{
    scene = (struct access_scene){access_cell(15,
                                              format < BB_PRACH_3    ? 6
                                              : format == BB_PRACH_3 ? 24
                                                                     : 12,
                                              antennas),
                                  .occasion_count = 1, .level = 30, .random = {seed}};
    scene.occasions[0] = (struct bb_prach){format, .root_index = 40, .zero_correlation_zone = 12};
    return access_air_create(&scene.cell);
}

static const struct bb_results *receive(struct access_air *air)
{
    access_air_draw(air, &scene);
    return access_receive(air, &scene, bb_cpu_best_loops());
}

static struct access_ue random_ue(int occasion, double snr_db)
{
    return (struct access_ue){occasion, bb_random_below(&scene.random, BB_PREAMBLES), snr_db,
                              .delay_ns = access_most_delay_ns(&scene.cell, &scene.occasions[occasion]) *
                                          bb_random_uniform(&scene.random)};
}

static void check_alone(const struct bb_results *results, double power_error_db)
{
    const struct bb_preamble *found = access_find(results, &scene, 0);
    double chip_ns = 1e9 / bb_prach_spacing_hz(&scene.cell, scene.occasions[0].format) /
                     bb_prach_shape(scene.occasions[0].format)->length;
    double level_db = 20 * log10(scene.level / (scene.cell.sample_format == BB_SAMPLES_CI16 ? 32768 : 1));
    assert_int_equal(results->preamble_count, 1);
    assert_non_null(found);
    assert_between((found->delay_ns - scene.ues[0].delay_ns) / chip_ns, -0.15, 0.15);
    assert_between(found->power_dbfs - level_db - scene.ues[0].snr_db, -power_error_db, power_error_db);
}

TEST(every_format_gives_preamble_delay_and_power_with_every_set_of_loops)
{
    static const struct bb_prach_loops wide = {demodulate, detect};
    struct bb_cpu_loops sixteen = {.prach = &wide};
    for (int trial = 0; trial < (full_tests() ? 40 : 3) * BB_PRACH_FORMATS; trial++) {
        enum bb_prach_format format = trial % BB_PRACH_FORMATS;
        scene = (struct access_scene){.occasion_count = 1, .ue_count = 1, .level = 100, .random = {trial}};
        int scs_khz = 15 << bb_random_below(&scene.random, bb_prach_is_long(format) ? 3 : 4);
        scene.cell = access_cell(scs_khz, 24, 1 + bb_random_below(&scene.random, 2));
        scene.cell.fft_size = BB_FFT_STEP * (3 + bb_random_below(&scene.random, 4));
        scene.cell.sample_format = bb_random_below(&scene.random, 2) ? BB_SAMPLES_CI16 : BB_SAMPLES_CF32;
        scene.cell.ta_offset_ns = bb_random_below(&scene.random, 2) * 15000 / scs_khz;
        scene.number = bb_random_below(&scene.random, 1000);
        scene.occasions[0] = access_occasion(&scene.cell, format, &scene.random);
        scene.ues[0] = random_ue(0, 10);
        struct access_air *air = access_air_create(&scene.cell);
        access_air_draw(air, &scene);
        const struct bb_results *results = access_receive(air, &scene, &sixteen);
        check_alone(results, 0.7);
        const struct bb_preamble first = results->preambles[0];
        assert_between(first.snr_db, 5, 13);
        for (int i = 0; bb_cpu_loops_at(i); i++) {
            results = access_receive(air, &scene, bb_cpu_loops_at(i));
            check_alone(results, 0.7);
            assert_between(results->preambles[0].delay_ns - first.delay_ns, -0.5, 0.5);
            assert_between(results->preambles[0].power_dbfs - first.power_dbfs, -0.01, 0.01);
        }
        access_air_destroy(air);
    }
}

/* Neighbouring occasions have the same roots, so whatever leaked into them would be a preamble there. */
TEST(a_preamble_without_noise_shows_in_no_other_occasion)
{
    const enum bb_prach_format formats[] = {BB_PRACH_0, BB_PRACH_3, BB_PRACH_C0};
    for (int i = 0; i < 2 * BB_COUNT(formats); i++) {
        scene = (struct access_scene){access_cell(30, 96, 1), .occasion_count = BB_MAX_PRACH_FDM,
                                      .ue_count = 1,          .level = 3000,
                                      .noiseless = true,      .random = {i}};
        scene.cell.sample_format = i % 2 ? BB_SAMPLES_CI16 : BB_SAMPLES_CF32;
        for (int n = 0; n < BB_MAX_PRACH_FDM; n++)
            scene.occasions[n] = (struct bb_prach){formats[i / 2], 0, n * bb_prach_prbs(&scene.cell, formats[i / 2]),
                                                   .root_index = 100, .zero_correlation_zone = 1};
        scene.ues[0] = random_ue(i % 2 ? 0 : 7, 0);
        struct access_air *air = access_air_create(&scene.cell);
        check_alone(receive(air), 0.1);
        access_air_destroy(air);
    }
}

/* The longest filter has the coarsest taps, and samples at full scale the largest sums. */
TEST(the_filter_in_integers_neither_leaks_nor_overflows)
{
    for (int i = 0; i < (full_tests() ? 24 : 2); i++) {
        scene = (struct access_scene){access_cell(60, 264, 1), .occasion_count = BB_MAX_PRACH_FDM,
                                      .ue_count = 1,           .level = 300000,
                                      .noiseless = true,       .random = {i}};
        for (int n = 0; n < BB_MAX_PRACH_FDM; n++)
            scene.occasions[n] = (struct bb_prach){BB_PRACH_0, 0, i + n * bb_prach_prbs(&scene.cell, BB_PRACH_0),
                                                   .root_index = 100 + i, .zero_correlation_zone = 1};
        scene.ues[0] = random_ue(i % BB_MAX_PRACH_FDM, 0);
        struct access_air *air = access_air_create(&scene.cell);
        check_alone(receive(air), 0.1);
        access_air_destroy(air);
    }
}

TEST(a_ue_may_be_early_by_its_timing_error)
{
    const enum bb_prach_format formats[] = {BB_PRACH_0, BB_PRACH_3, BB_PRACH_A1, BB_PRACH_B4};
    for (int i = 0; i < 2 * BB_COUNT(formats); i++) {
        scene = (struct access_scene){access_cell(15 << i % 2, 24, 1), .occasion_count = 1, .ue_count = 1, .level = 30,
                                      .random = {i}};
        scene.occasions[0] = (struct bb_prach){formats[i / 2], .root_index = 40, .zero_correlation_zone = 12};
        scene.ues[0] = (struct access_ue){0, 5 + i, 10, .delay_ns = -390};
        struct access_air *air = access_air_create(&scene.cell);
        const struct bb_results *results = receive(air);
        assert_int_equal(results->preamble_count, 1);
        assert_int_equal(results->preambles[0].index, 5 + i);
        assert_between(results->preambles[0].delay_ns, 0, 0);
        access_air_destroy(air);
    }
}

/* The design rate leaves one or two in so many occasions, and a wrong threshold or no whitening leaves hundreds. */
TEST(false_alarms_are_rare_at_any_level_and_beside_interferers)
{
    const struct {
        enum bb_prach_format format;
        int antennas, interferers, occasions;
        double level;
    } cases[] = {{BB_PRACH_C0, 1, 0, 1500, 1},
                 {BB_PRACH_A1, 4, 1, 400, 100},
                 {BB_PRACH_0, 2, 1, 300, 3},
                 {BB_PRACH_C0, 24, 3, 60, 10}};
    int alarms = 0, occasions = 0;
    for (int i = 0; i < BB_COUNT(cases); i++) {
        struct access_air *air = begin(cases[i].format, cases[i].antennas, (uint64_t)i);
        scene.occasions[0].zero_correlation_zone = 3;
        scene.level = cases[i].level;
        scene.interferers = cases[i].interferers;
        scene.inr_db = 25;
        for (int n = 0; n < cases[i].occasions * (full_tests() ? 30 : 1); n++, occasions++)
            alarms += receive(air)->preamble_count > 0;
        access_air_destroy(air);
    }
    assert_in_range(alarms, 0, occasions / 1000);
}

TEST(a_strong_preamble_has_no_ghosts)
{
    const enum bb_prach_format formats[] = {BB_PRACH_0, BB_PRACH_3, BB_PRACH_A1, BB_PRACH_C0};
    for (int i = 0; i < BB_COUNT(formats); i++) {
        struct access_air *air = begin(formats[i], 1 + i, (uint64_t)i);
        scene.ue_count = 1;
        scene.level = 3;
        for (int n = 0; n < (full_tests() ? 200 : 10); n++) {
            scene.occasions[0] = access_occasion(&scene.cell, formats[i], &scene.random);
            scene.ues[0] = random_ue(0, 45);
            scene.ues[0].spread_ns = fmin(access_most_delay_ns(&scene.cell, scene.occasions) / 10, 300);
            scene.ues[0].delay_ns /= 2;
            scene.ues[0].offset_hz = 400;
            scene.ues[0].doppler_hz = 100;
            scene.ues[0].paths = n % 2 * 6;
            const struct bb_results *results = receive(air);
            assert_int_equal(results->preamble_count, 1);
            assert_non_null(access_find(results, &scene, 0));
        }
        access_air_destroy(air);
    }
}

/* The offsets of TS 38.104 8.4.2.3, for high-speed trains. */
TEST(restricted_sets_take_their_frequency_offsets)
{
    const double offsets_hz[] = {625, -1340, -625, 2334};
    struct access_air *air = begin(BB_PRACH_0, 2, 1);
    scene.ue_count = 1;
    for (int n = 0; n < 40; n++) {
        scene.occasions[0] = (struct bb_prach){BB_PRACH_0, .root_index = bb_random_below(&scene.random, 838),
                                               .zero_correlation_zone = n / 4,
                                               .restricted_set = n % 4 < 2 ? BB_RESTRICTED_A : BB_RESTRICTED_B};
        scene.ues[0] = random_ue(0, n % 3 ? 0 : 30);
        scene.ues[0].offset_hz = offsets_hz[n % 4];
        check_alone(receive(air), 4.5);
    }
    access_air_destroy(air);
}

TEST(antennas_add_sensitivity_and_reject_an_interferer)
{
    const struct {
        enum bb_prach_format format;
        int antennas, interferers;
        double snr_db;
    } cases[] = {
        {BB_PRACH_0, 2, 0, -15.5}, {BB_PRACH_0, 4, 1, -15}, {BB_PRACH_C0, 64, 0, -17.5}, {BB_PRACH_C0, 64, 4, -16}};
    for (int i = 0; i < BB_COUNT(cases); i++) {
        struct access_air *air = begin(cases[i].format, cases[i].antennas, (uint64_t)i);
        int missed = 0;
        scene.ue_count = 1;
        scene.interferers = cases[i].interferers;
        scene.inr_db = 30;
        for (int n = 0; n < 12; n++) {
            scene.ues[0] = random_ue(0, cases[i].snr_db);
            missed += !access_find(receive(air), &scene, 0);
        }
        assert_in_range(missed, 0, 1);
        access_air_destroy(air);
    }
}

TEST(several_preambles_in_one_occasion_are_all_found)
{
    struct access_air *air = begin(BB_PRACH_0, 4, 1);
    for (scene.ue_count = 0; scene.ue_count < 10; scene.ue_count++) {
        scene.ues[scene.ue_count] = random_ue(0, -scene.ue_count);
        scene.ues[scene.ue_count].index = 3 * scene.ue_count;
    }
    const struct bb_results *results = receive(air);
    assert_int_equal(results->preamble_count, scene.ue_count);
    for (int ue = 0; ue < scene.ue_count; ue++)
        assert_non_null(access_find(results, &scene, ue));
    scene.ue_count = 0;
    scene.noiseless = true;
    assert_int_equal(receive(air)->preamble_count, 0);
    access_air_destroy(air);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_preamble_delay_and_power_with_every_set_of_loops),
        cmocka_unit_test(a_preamble_without_noise_shows_in_no_other_occasion),
        cmocka_unit_test(the_filter_in_integers_neither_leaks_nor_overflows),
        cmocka_unit_test(a_ue_may_be_early_by_its_timing_error),
        cmocka_unit_test(false_alarms_are_rare_at_any_level_and_beside_interferers),
        cmocka_unit_test(a_strong_preamble_has_no_ghosts),
        cmocka_unit_test(restricted_sets_take_their_frequency_offsets),
        cmocka_unit_test(antennas_add_sensitivity_and_reject_an_interferer),
        cmocka_unit_test(several_preambles_in_one_occasion_are_all_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
