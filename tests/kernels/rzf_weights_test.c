/* `rzf_weights` on a CPU: the vector loops, which take a small array's regions several at a time, against the plain
 * ones. */
#include <stdlib.h>

#include "kernels/srs/cpu/stages.h"
#include "phy/pipeline.h"
#include "tests/support/scene.h"
#include "tests/support/test.h"

/* Regions with one to five layers, of which some have no sounding. */
static void make_plan(struct bb_random *random, const struct bb_cell *cell, struct bb_plan *plan)
{
    struct bb_grant grants[BB_MAX_USERS];
    for (int u = 0; u < cell->max_layers; u++) {
        grants[u] = bb_grant_default(cell);
        grants[u].prb_start = bb_random_below(random, 4 * u + 1);
        grants[u].prbs = cell->prbs - grants[u].prb_start - bb_random_below(random, 9);
        grants[u].power_db = cell->direction == BB_DOWNLINK ? bb_random_below(random, 7) - 3 : 0;
    }
    bb_plan_make(plan, cell, 0, grants, cell->max_layers);
    for (int u = 0; u < plan->user_count; u++)
        plan->users[u].srs_port = bb_random_below(random, 8) ? u : BB_NO_SRS;
    for (int antenna = 0; antenna < cell->antennas; antenna++)
        plan->calibration[antenna] = bb_cscale(bb_cexpj((float)antenna), 1 + 0.1f * (float)antenna);
}

static void check_cell(struct bb_cpu *cpu, const struct bb_cpu_loops *loops, const struct bb_cell *cell,
                       struct bb_random *random)
{
    static struct bb_plan plan;
    make_plan(random, cell, &plan);
    size_t bytes = bb_buffer_bytes(cell, BB_BUFFER_BEAMS, false);
    size_t values = bb_buffer_bytes(cell, BB_BUFFER_SRS_CHANNEL, false) / sizeof(struct bb_complex);
    struct bb_complex *soundings = malloc(values * sizeof *soundings);
    struct bb_complex *plain = calloc(bytes, 1), *whole = calloc(bytes, 1), *pieces = calloc(bytes, 1);
    for (size_t i = 0; i < values; i++)
        soundings[i] = bb_cmake((float)bb_random_normal(random), (float)bb_random_normal(random));
    struct bb_work work = {.cell = *cell, .plan = &plan, .srs_channel = soundings, .beams = plain};
    cpu->loops = bb_cpu_plain_loops();
    bb_cpu_rzf_weights(cpu, &work, (struct bb_range){.count = cell->prbs});
    cpu->loops = loops;
    work.beams = whole;
    bb_cpu_rzf_weights(cpu, &work, (struct bb_range){.count = cell->prbs});
    work.beams = pieces;
    for (int prb = 0; prb < cell->prbs; prb++)
        bb_cpu_rzf_weights(cpu, &work, (struct bb_range){.first = prb, .count = 1});
    assert_memory_equal(pieces, whole, bytes);
    for (size_t i = 0; i < bytes / sizeof *plain; i++)
        assert_between(bb_cabs(bb_csub(whole[i], plain[i])), 0, 2e-3 * (1 + bb_cabs(plain[i])));
    free(soundings);
    free(plain);
    free(whole);
    free(pieces);
}

TEST(every_version_gives_the_weights_of_the_plain_one_however_it_is_cut)
{
    struct bb_random random = {1};
    struct bb_cpu cpu;
    assert_true(bb_cpu_init(&cpu, NULL));
    for (int i = 0; bb_cpu_loops_at(i); i++)
        for (int round = 0; round < 90; round++) {
            struct bb_cell cell = scene_cell(30 + bb_random_below(&random, 40), 1 + round % 9);
            cell.direction = round % 2 ? BB_DOWNLINK : BB_UPLINK;
            cell.weighting = BB_WEIGHTS_SOUNDED;
            cell.srs_ports = cell.max_layers = bb_min(1 + round % 5, cell.antennas);
            cell.prb_group = 1 << bb_random_below(&random, 3);
            cell.regularization = 0.01;
            cell.limit_dbfs = cell.level_dbfs + 2;
            check_cell(&cpu, bb_cpu_loops_at(i), &cell, &random);
        }
    bb_cpu_free(&cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_gives_the_weights_of_the_plain_one_however_it_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
