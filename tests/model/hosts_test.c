#include "model/hosts.h"

#include "tests/support/test.h"

enum { MOST_CELLS = 8 };

static double busiest(const struct bb_cell_cost *costs, int cells, const int *host_of)
{
    double loads[MOST_CELLS][BB_COSTS] = {0}, most = 0;
    for (int cell = 0; cell < cells; cell++)
        for (int i = 0; i < BB_COSTS; i++)
            most = fmax(most, loads[host_of[cell]][i] += costs[cell].of[i]);
    return most;
}

static double best_of_all(const struct bb_cell_cost *costs, int cells, int hosts)
{
    double best = INFINITY;
    for (int host_of[MOST_CELLS + 1] = {0}; !host_of[cells];) {
        best = fmin(best, busiest(costs, cells, host_of));
        for (int cell = 0; ++host_of[cell] == hosts; cell++)
            host_of[cell] = 0;
    }
    return best;
}

TEST(the_busiest_host_is_near_the_best_of_all_assignments)
{
    enum { CASES = 100 };
    struct bb_random random = {1};
    double sum = 0;
    for (int i = 0; i < CASES; i++) {
        struct bb_cell_cost costs[MOST_CELLS] = {0};
        int hosts = 2 + i % 2, cells = hosts + bb_random_below(&random, MOST_CELLS - hosts + 1), host_of[MOST_CELLS];
        for (int cell = 0; cell < cells; cell++)
            for (int resource = 0; resource <= i % 3; resource++)
                costs[cell].of[resource] = bb_random_uniform(&random);
        bb_hosts_balance(costs, cells, hosts, host_of);
        double ratio = busiest(costs, cells, host_of) / best_of_all(costs, cells, hosts);
        assert_between(ratio, 1 - 1e-9, 1.2);
        sum += ratio;
    }
    assert_between(sum / CASES, 1, 1.02);
}

TEST(an_exchange_mends_what_largest_first_gets_wrong)
{
    const struct bb_cell_cost costs[] = {{{3}}, {{3}}, {{2}}, {{2}}, {{2}}};
    int host_of[BB_COUNT(costs)];
    bb_hosts_balance(costs, BB_COUNT(costs), 2, host_of);
    assert_between(busiest(costs, BB_COUNT(costs), host_of), 6, 6);
}

TEST(no_host_is_left_empty_even_by_cells_that_cost_nothing)
{
    const struct bb_cell_cost costs[] = {{{0}}, {{5}}, {{0}}};
    int host_of[BB_COUNT(costs)];
    bb_hosts_balance(costs, BB_COUNT(costs), 3, host_of);
    assert_int_equal(1 << host_of[0] | 1 << host_of[1] | 1 << host_of[2], 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_busiest_host_is_near_the_best_of_all_assignments),
        cmocka_unit_test(an_exchange_mends_what_largest_first_gets_wrong),
        cmocka_unit_test(no_host_is_left_empty_even_by_cells_that_cost_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
