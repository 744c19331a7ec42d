#include "model/fit.h"

#include "base/random.h"
#include "tests/support/test.h"

enum { ROWS = 14 };

static double fit(double first, double third, double fourth, double costs[BB_FIT_TERMS])
{
    struct bb_random random = {1};
    struct bb_fit_row rows[ROWS];
    for (struct bb_fit_row *row = rows; row < rows + ROWS; row++) {
        *row = (struct bb_fit_row){{1, 0, 100 * bb_random_uniform(&random), 1e6 * bb_random_uniform(&random),
                                    1e3 * bb_random_uniform(&random)},
                                   0};
        row->time = first + third * row->terms[2] + fourth * row->terms[3];
    }
    return bb_fit(rows, ROWS, costs);
}

TEST(exact_times_give_their_costs_and_no_others)
{
    double costs[BB_FIT_TERMS];
    assert_between(fit(5000, 30, 0.02, costs), 0, 1e-6);
    assert_between(costs[0], 4999, 5001);
    assert_between(costs[2], 29.99, 30.01);
    assert_between(costs[3], 0.01999, 0.02001);
    assert_true(costs[1] == 0 && costs[4] == 0);
}

TEST(no_cost_is_below_zero)
{
    double costs[BB_FIT_TERMS];
    assert_between(fit(5000, -30, 0.02, costs), 0.01, 0.5);
    assert_true(costs[2] == 0 && costs[3] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_times_give_their_costs_and_no_others),
        cmocka_unit_test(no_cost_is_below_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
