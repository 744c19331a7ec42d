/* The uplink's stages one by one: the vector loops against the plain ones, and any cut into tiles against the whole.
 * Each buffer is an allocation of its own, so that ASan sees an overrun. */
#include <stdlib.h>

#include "device/cpu/cpu_cell.h"
#include "instr/job.h"
#include "tests/support/pieces.h"
#include "tests/support/scene.h"
#include "tests/support/test.h"

struct bench {
    struct bb_cpu_cell cell;
    struct bb_cpu_set slot;
    struct bb_cpu cpu;
};

static struct scene *random_scene(int seed)
{
    static const int antennas[] = {1, 2, 4, 5, 8, 13, 26};
    struct bb_random random = {(uint64_t)seed};
    struct scene *scene = scene_create(1 + bb_random_below(&random, 14), antennas[seed % BB_COUNT(antennas)]);
    scene->cell.beams = seed % 4 == 3 ? bb_ceil_div(scene->cell.antennas, 2) : 0;
    scene->cell.detector = seed % 5 ? BB_DETECTOR_MMSE : BB_DETECTOR_ZF;
    scene->air = (struct bb_emulator_options){
        .channel = {BB_CHANNEL_TDLC300, seed % 3 * 400.0, 300, 100, 0}, .snr_db = 25, .seed = (uint64_t)seed};
    if (seed % 5 > 2) {
        scene->cell.detector = BB_DETECTOR_IRC;
        scene->air.interferers = seed % 3;
        scene->air.inr_db = 10;
    }
    scene_randomize(scene, &random);
    return scene;
}

static void set_up(struct bench *bench, const struct scene *scene, const struct bb_cpu_loops *loops)
{
    struct bb_error error;
    void **buffers = bench->slot.buffers;
    for (enum bb_buffer i = 0; i < BB_BUFFERS; i++)
        buffers[i] = calloc(bb_buffer_bytes(&scene->cell, i, true) + 1, 1);
    bench->slot.work = bb_work_make(&scene->cell, bb_tables(), buffers);
    bench->cell =
        (struct bb_cpu_cell){.fft = bb_fft_plan_create(scene->cell.fft_size, false, false), .sets = &bench->slot};
    assert_true(bb_cpu_init(&bench->cpu, loops));
    struct bb_emulator *emulator = bb_emulator_create(&scene->cell, &scene->air, &error);
    bb_emulator_slot(emulator, 3, scene->grants, scene->count, buffers[BB_BUFFER_SAMPLES]);
    bb_emulator_destroy(emulator);
    bb_plan_make(buffers[BB_BUFFER_PLAN], &scene->cell, 3, scene->grants, scene->count);
}

static void tear_down(struct bench *bench)
{
    for (enum bb_buffer i = 0; i < BB_BUFFERS; i++)
        free(bench->slot.buffers[i]);
    bb_fft_plan_destroy(bench->cell.fft);
    bb_cpu_free(&bench->cpu);
}

/* Runs a stage, whole or tile by tile from the last. */
static void run_stage(struct bench *bench, bb_stage_id type, bool in_tiles)
{
    const struct bb_work *work = &bench->slot.work;
    const struct bb_stage *traits = bb_stage(type);
    if (!(bb_cell_kernels(&work->cell) >> type & 1))
        return;
    int length = axis_length(&work->cell, work->plan, type);
    int count = in_tiles ? 1 : length, symbols = in_tiles && traits->by_symbol ? 1 : BB_SYMBOLS;
    for (int first = length - count; first >= 0; first -= count)
        for (int symbol = BB_SYMBOLS - symbols; symbol >= 0; symbol -= symbols) {
            memset(bench->cpu.scratch, 0xff, in_tiles && symbol == 0 ? BB_CPU_SCRATCH_BYTES : 0);
            struct bb_work_item item = {.range = {first, count, symbol, symbols}, .host = bench->slot.buffers};
            bb_cpu_cell_run(&bench->cell, &bench->cpu, &(struct bb_launch){.stage = type}, &item, 0, 1);
        }
}

TEST(splitting_never_changes_a_result)
{
    for (int seed = 0; bb_cpu_loops_at(seed / 12); seed++) {
        struct scene *scene = random_scene(seed);
        struct bench benches[2];
        for (int split = 0; split < 2; split++) {
            set_up(&benches[split], scene, bb_cpu_loops_at(seed / 12));
            for (bb_stage_id type = BB_STAGE_FFT; type <= BB_STAGE_DECODE; type++)
                run_stage(&benches[split], type, split);
        }
        for (enum bb_buffer i = BB_BUFFER_GRID; i < BB_BUFFERS; i++)
            assert_memory_equal(benches[0].slot.buffers[i], benches[1].slot.buffers[i],
                                bb_buffer_bytes(&scene->cell, i, true));
        tear_down(&benches[0]);
        tear_down(&benches[1]);
        free(scene);
    }
}

static double relative_error(const float *values, const float *reference, size_t count)
{
    double error = 0, power = 1e-30;
    for (size_t i = 0; i < count; i++) {
        error += pow(values[i] - reference[i], 2);
        power += pow(reference[i], 2);
    }
    return sqrt(error / power);
}

static void compare(enum bb_buffer buffer, const void *vector, const void *plain, size_t bytes)
{
    if (buffer == BB_BUFFER_DMRS_STATS) {
        const struct bb_dmrs_stats *a = vector, *b = plain;
        for (size_t u = 0; u < bytes / sizeof *a && b[u].terms; u++) {
            assert_between(a[u].noise / b[u].noise, 0.98, 1.02);
            assert_between(a[u].slope - b[u].slope, -1e-4, 1e-4);
        }
    } else if (buffer == BB_BUFFER_ANTENNA_WEIGHTS) {
        assert_memory_equal(vector, plain, bytes); /* there are no vector loops in it */
    } else if (buffer == BB_BUFFER_TRACKS) {
        const struct bb_track *a = vector, *b = plain;
        for (size_t i = 0; i < bytes / sizeof *a && b[i].sinr > 0; i++) {
            assert_between(a[i].gain.re / b[i].gain.re, 0.999, 1.001);
            assert_between(a[i].cfo - b[i].cfo, -1e-4, 1e-4);
        }
    } else if (buffer == BB_BUFFER_LLRS) {
        for (size_t i = 0; i < bytes; i++)
            assert_between(((const int8_t *)vector)[i] - ((const int8_t *)plain)[i], -1, 1);
    } else if (buffer == BB_BUFFER_BLOCK_STATUS || buffer == BB_BUFFER_BYTES) {
        assert_memory_equal(vector, plain, bytes);
    } else {
        assert_between(relative_error(vector, plain, bytes / sizeof(float)), 0, 1e-3);
    }
}

/* Each stage starts from the plain version's results, so that rounding cannot pile up and hide a fault. */
TEST(the_vector_loops_agree_with_the_plain_ones)
{
    if (!bb_cpu_loops_at(1)) {
        print_message("skipped: this processor has no vector loops\n");
        skip();
    }
    for (int seed = 0; seed < 120; seed++) {
        struct scene *scene = random_scene(seed);
        struct bench plain, vector;
        set_up(&plain, scene, bb_cpu_plain_loops());
        set_up(&vector, scene, seed < 60 ? bb_cpu_loops_at(1) : bb_cpu_best_loops());
        for (bb_stage_id type = BB_STAGE_FFT; type <= BB_STAGE_DECODE; type++) {
            run_stage(&plain, type, false);
            run_stage(&vector, type, false);
            BB_EACH_BIT (i, bb_stage(type)->writes) {
                compare(i, vector.slot.buffers[i], plain.slot.buffers[i], bb_buffer_bytes(&scene->cell, i, true));
                memcpy(vector.slot.buffers[i], plain.slot.buffers[i], bb_buffer_bytes(&scene->cell, i, true));
            }
        }
        tear_down(&plain);
        tear_down(&vector);
        free(scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splitting_never_changes_a_result),
        cmocka_unit_test(the_vector_loops_agree_with_the_plain_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
