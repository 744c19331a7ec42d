#include "tests/support/test.h"

#include <float.h>
#include <stdlib.h>

#include "base/random.h"
#include "recording/sigmf_samples.h"

TEST(every_shape_is_transposed_and_nothing_else_written)
{
    enum { SIDE = 40, STRIDE = SIDE + 3 };
    static uint8_t from[SIDE * SIDE * 8], to[SIDE * STRIDE * 8], wanted[sizeof to];
    bb_random_bytes(&(struct bb_random){1}, from, sizeof from);
    for (size_t size = 4; size <= 8; size += 4)
        for (int rows = 1; rows <= SIDE; rows++)
            for (int columns = 1; columns <= SIDE; columns += columns < 10 ? 1 : 7) {
                memset(to, 0, sizeof to);
                memset(wanted, 0, sizeof wanted);
                for (int i = 0; i < rows * columns; i++)
                    memcpy(wanted + (i % columns * STRIDE + i / columns) * size, from + i * size, size);
                bb_sigmf_transpose(to, STRIDE, from, (size_t)columns, rows, columns, size);
                assert_int_equal(memcmp(to, wanted, sizeof to), 0);
            }
}

TEST(samples_that_are_not_finite_are_counted_once)
{
    for (int at = 0; at < 22; at++) {
        float values[22] = {FLT_MAX, -FLT_MAX, FLT_TRUE_MIN};
        assert_int_equal(bb_sigmf_count_not_finite(values, 11), 0);
        values[at] = at % 3 ? -INFINITY : NAN;
        assert_int_equal(bb_sigmf_count_not_finite(values, 11), 1);
        values[at ^ 1] = NAN;
        assert_int_equal(bb_sigmf_count_not_finite(values, 11), 1);
    }
}

static const struct bb_cell cell = {.scs_khz = 15, .antennas = 2, .fft_size = 128, .sample_format = BB_SAMPLES_CF32};

enum { ROW = 2 * 144, ROWS = BB_SYMBOLS * 2, USED = 2 * 137 }; /* in floats; two symbols use one sample more */

static float before[ROWS][ROW], after[ROWS][ROW];

static void fill(int first_row, int end_row, double level)
{
    struct bb_random random = {2};
    for (int row = first_row; row < end_row; row++)
        for (int i = 0; i < ROW; i++)
            before[row][i] = (float)(level * bb_random_normal(&random));
}

/* Levels the slot, and returns the factor, having checked that it is one power of two for all values in range. */
static double level(void)
{
    memcpy(after, before, sizeof after);
    bb_sigmf_level_slot(&cell, 0, after);
    double factor = (double)after[0][0] / before[0][0];
    int exponent;
    assert_true(frexp(factor, &exponent) == 0.5);
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < USED; i++)
            if (fabs(before[row][i] * factor) < FLT_MAX)
                assert_true(after[row][i] == (float)(before[row][i] * factor));
    return factor;
}

TEST(extreme_levels_come_to_one_and_usual_ones_stay)
{
    for (int decade = -36; decade <= 36; decade++) {
        fill(0, ROWS, pow(10, decade));
        if (decade >= -3 && decade <= 4)
            assert_true(level() == 1);
        else
            assert_between(level() * pow(10, decade), 0.4, 2);
    }
}

TEST(wild_samples_do_not_set_the_level)
{
    fill(0, ROWS, 1e-30);
    before[3][5] = NAN;
    before[4][6] = -INFINITY;
    for (int i = 0; i < 40; i++)
        before[5][i] = -1e30f;
    assert_between(level(), 0.4e30, 2e30);
    assert_true(isnan(after[3][5]));
    assert_true(after[4][6] == -INFINITY);
    assert_true(after[5][0] == -FLT_MAX);
}

TEST(quiet_symbols_do_not_set_the_level)
{
    fill(0, ROWS, 1e-10);
    fill(0, 4 * cell.antennas, 1e20);
    assert_between(level(), 0.4e-20, 4e-20);
    memset(before, 0, sizeof before);
    before[0][0] = 1e-25f;
    assert_between(level(), 1e25, 2e25);
}

TEST(silence_stays_silence)
{
    memset(before, 0, sizeof before);
    memset(after, 0, sizeof after);
    bb_sigmf_level_slot(&cell, 0, after);
    assert_memory_equal(after, before, sizeof after);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_is_transposed_and_nothing_else_written),
        cmocka_unit_test(samples_that_are_not_finite_are_counted_once),
        cmocka_unit_test(extreme_levels_come_to_one_and_usual_ones_stay),
        cmocka_unit_test(wild_samples_do_not_set_the_level),
        cmocka_unit_test(quiet_symbols_do_not_set_the_level),
        cmocka_unit_test(silence_stays_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
