/* `deprecode` on a CPU, with each set of loops. */
#include "kernels/pusch/deprecode.h"

#include "emulator/ue_pusch.h"
#include "kernels/pusch/cpu/stages.h"
#include "tests/support/test.h"
#include "tests/support/ulsch.h"

enum { VALUES = BB_MAX_DFT_PRBS * BB_PRB_ELEMENTS };

static struct bb_plan plan;
static struct bb_dmrs_stats stats;
static struct bb_complex sent[VALUES], points[2 * VALUES], samples[VALUES];
static int8_t llrs[8 * VALUES];

static struct bb_work work_for(int prbs, int mcs, struct bb_ptrs ptrs)
{
    struct bb_cell cell = scene_cell(prbs, 1);
    struct bb_grant grant = bb_grant_default(&cell);
    grant.transform_precoding = true;
    grant.mcs = mcs;
    grant.ptrs = ptrs;
    bb_plan_make(&plan, &cell, 0, &grant, 1);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        stats.cfo_phasor[symbol] = bb_cmake(1, 0);
    return (struct bb_work){cell,         bb_tables(),           &plan, .dmrs_stats = &stats, .points = points,
                            .llrs = llrs, .dump_points = samples};
}

static void set_subcarrier(const struct bb_work *work, int symbol, int k, struct bb_complex value, float sinr)
{
    struct bb_complex *own =
        bb_layer_points(work, k / BB_SUBCARRIERS, 0) + symbol * BB_SUBCARRIERS + k % BB_SUBCARRIERS;
    own[0] = value;
    own[BB_PRB_ELEMENTS] = bb_cmake(sinr, sinr);
}

static void run(const struct bb_work *work, const struct bb_cpu_loops *loops)
{
    struct bb_cpu cpu;
    assert_true(bb_cpu_init(&cpu, loops));
    bb_cpu_deprecode(&cpu, work, (struct bb_range){0, 1, 0, BB_SYMBOLS});
    bb_cpu_free(&cpu);
}

/* A sample is the sum over the subcarriers with their MMSE weights, over the mean weight. */
static void check_sample(int size, int symbol, int n, struct bb_complex found)
{
    double re = 0, im = 0, weights = 0;
    for (int k = 0; k < size; k++) {
        const struct bb_complex *own = points + bb_grid_index(2, k / BB_SUBCARRIERS, 0, symbol) + k % BB_SUBCARRIERS;
        double sinr = own[BB_PRB_ELEMENTS].im, weight = sinr / (1 + sinr), angle = 2 * M_PI * (k * n % size) / size;
        re += weight * (own->re * cos(angle) - own->im * sin(angle));
        im += weight * (own->re * sin(angle) + own->im * cos(angle));
        weights += weight;
    }
    assert_between(hypot(re * sqrt(size) / weights - found.re, im * sqrt(size) / weights - found.im), 0, 1e-4);
}

TEST(every_size_gives_the_weighted_inverse_dft)
{
    struct bb_random random = {1};
    for (int prbs = 1; prbs <= BB_MAX_DFT_PRBS; prbs++) {
        if (256 * 243 * 125 % prbs)
            continue;
        struct bb_work work = work_for(prbs, 5, (struct bb_ptrs){0});
        int size = prbs * BB_SUBCARRIERS;
        for (int i = 0; i < BB_SYMBOLS * size; i++) {
            struct bb_complex value = bb_cexpj(6 * (float)bb_random_uniform(&random));
            set_subcarrier(&work, i / size, i % size, value, 10 * (float)bb_random_uniform(&random));
        }
        for (int set = 0; bb_cpu_loops_at(set); set++) {
            run(&work, bb_cpu_loops_at(set));
            BB_EACH_BIT (symbol, bb_spread_symbols(plan.users)) {
                int n = bb_random_below(&random, size);
                check_sample(size, symbol, n, samples[bb_pusch_first_re(&plan.users->pusch, symbol) + n]);
            }
        }
    }
}

/* Turns each symbol's samples by up to `drift` between the DM-RS symbols, and by `ramp` more over the symbol. */
static void add_phase_noise(const struct bb_work *work, float drift, float ramp)
{
    int size = work->cell.prbs * BB_SUBCARRIERS;
    struct bb_complex lines[6 * BB_SUBCARRIERS] = {0};
    assert_true(size <= BB_COUNT(lines));
    for (int i = 0; i < size * size; i++) {
        int distance = i / size, n = i % size;
        float angle = ramp * ((float)n / (float)size - 0.5f) - 2 * BB_PI * (float)(distance * n % size) / (float)size;
        lines[distance] = bb_cadd(lines[distance], bb_cscale(bb_cexpj(angle), 1 / (float)size));
    }
    for (int i = 0; i < BB_SYMBOLS * size; i++) {
        int symbol = i / size;
        struct bb_complex sum = {0};
        for (int k = 0; k < size; k++)
            sum = bb_cadd(sum, bb_cmul(lines[(i - k + size) % size],
                                       sent[bb_grid_index(1, k / BB_SUBCARRIERS, 0, symbol) + k % BB_SUBCARRIERS]));
        float angle = drift * sinf(BB_PI * (float)(symbol - 2) / 9);
        set_subcarrier(work, symbol, i % size, bb_cmul(sum, bb_cexpj(angle)), 1000);
    }
}

/* The RMS error of the samples, against those without phase noise. */
static double error_with(struct bb_ptrs ptrs, float drift, float ramp)
{
    static struct bb_complex clean[VALUES];
    static uint8_t bytes[1000];
    struct bb_work work = work_for(6, 20, ptrs);
    struct bb_cpu cpu;
    struct bb_ue_pusch *ue = bb_ue_pusch_create(work.cell.prbs);
    assert_true(ue && bb_cpu_init(&cpu, bb_cpu_best_loops()));
    bb_ue_pusch_send(ue, &cpu, &plan, plan.users, bytes, NULL, sent);
    bb_cpu_free(&cpu);
    bb_ue_pusch_destroy(ue);
    add_phase_noise(&work, 0, 0);
    run(&work, bb_cpu_plain_loops());
    memcpy(clean, samples, sizeof clean);
    add_phase_noise(&work, drift, ramp);
    run(&work, bb_cpu_best_loops());
    double error = 0;
    for (int i = 0; i < plan.users->transport.elements; i++)
        error += bb_cpower(bb_csub(samples[i], clean[i]));
    return sqrt(error / plan.users->transport.elements);
}

TEST(ptrs_follows_the_phase_between_symbols_and_within_them)
{
    assert_between(error_with((struct bb_ptrs){0}, 0.4f, 0), 0.2, 1);
    assert_between(error_with((struct bb_ptrs){1, .groups = 2, .group_samples = 2}, 0.4f, 0), 0, 0.005);
    assert_between(error_with((struct bb_ptrs){2, .groups = 4, .group_samples = 2}, 0.4f, 0), 0, 0.05);
    assert_between(error_with((struct bb_ptrs){0}, 0, 0.4f), 0.1, 1);
    assert_between(error_with((struct bb_ptrs){1, .groups = 8, .group_samples = 4}, 0.4f, 0.4f), 0, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_gives_the_weighted_inverse_dft),
        cmocka_unit_test(ptrs_follows_the_phase_between_symbols_and_within_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
