/* Devices that workers lend, through the engine, over an MPI of threads. tests/cli/mpi_test.sh has the real one. */
#include <sys/wait.h>

#include "engine/state.h"
#include "tests/device/cuda_rig.h"
#include "tests/device/fake_mpi.h"

static const struct bb_lendable ONE_CPU = {false, 1}, TWO_CPUS = {false, 2}, GPU = {true, 0};

static struct bb_error error;
static uint32_t hash;

static int set_up(void **state)
{
    (void)state;
    memset(&fake, 0, sizeof fake);
    return setenv("BBPOOL_MPI_TIMEOUT", "60", 1);
}

static int tear_down(void **state)
{
    (void)state;
    fake.interrupted = true;
    fake_finish(0);
    return 0;
}

static void lend(int rank, struct bb_lendable device)
{
    fake.workers[rank].devices[fake.workers[rank].count++] = device;
}

static void start(void)
{
    if (!fake_start(&error))
        fail_msg("%s", error.message);
}

static void add_to_hash(const struct scene *scene, const struct bb_slot_result *result)
{
    (void)scene;
    const struct bb_plan *plan = result->host[BB_BUFFER_PLAN];
    const struct bb_code_block_status *statuses = result->host[BB_BUFFER_BLOCK_STATUS];
    for (int block = 0; block < plan->blocks; block++)
        hash = hash_byte(hash, statuses[block].iterations);
    for (int i = 0; i < result->block_count; i++)
        hash = hash_byte(hash, isfinite(result->blocks[i].sinr_db) ? (int)(result->blocks[i].sinr_db * 1000) : 0);
}

static struct tally run_on(struct scene *scene, const char *devices, struct bb_tuning tuning)
{
    hash = HASH_START;
    scene->devices = devices;
    scene->tuning = tuning;
    scene->inspect = add_to_hash;
    struct tally tally = scene_run(scene);
    free(scene);
    return tally;
}

/* A run of symbols takes several chunks. */
static struct scene *plain_scene(void)
{
    struct scene *scene = scene_create(24, 8);
    scene_add(scene, 20, 0, 2);
    scene_add(scene, 12, 2, 1);
    scene_mirror(scene);
    return scene;
}

static struct scene *sounded_scene(void)
{
    struct scene *scene = scene_create(12, 4);
    scene_crowd(scene, 8, 2, 1);
    scene_mirror(scene);
    scene->silent_slots = 1;
    scene->slots = 8;
    scene->pace = SCENE_ONE_BY_ONE;
    return scene;
}

static void retransmit(struct scene *scene, int64_t number)
{
    for (struct bb_grant *grant = scene->grants; grant < scene->grants + scene->count; grant++) {
        grant->harq_id = 0;
        grant->retransmission = number % 3 > 0;
        grant->rv = (int[]){0, 2, 3}[number % 3];
    }
}

static struct scene *harq_scene(void)
{
    struct scene *scene = scene_create(12, 4);
    scene->cell.harq_blocks = 100;
    scene->air.snr_db = 0;
    scene->slots = 6;
    scene->regrant = retransmit;
    scene_add(scene, 16, 0, 1);
    scene_add(scene, 24, 1, 1);
    return scene;
}

/* Returns the tally on `devices`. */
static struct tally expect_the_same(struct scene *(*make)(void), const char *local, const char *devices,
                                    struct bb_tuning tuning)
{
    struct tally expected = run_on(make(), local, (struct bb_tuning){0});
    uint32_t expected_hash = hash;
    struct tally tally = run_on(make(), devices, tuning);
    assert_true(expected.good > 0);
    assert_int_equal(hash, expected_hash);
    assert_int_equal(tally.good, expected.good);
    assert_int_equal(tally.downlink.good, expected.downlink.good);
    assert_between(tally.downlink.mean_sinr_db - expected.downlink.mean_sinr_db, -0.01, 0.01);
    return tally;
}

TEST(slots_that_are_spread_over_hosts_give_what_one_device_gives)
{
    lend(1, ONE_CPU);
    lend(1, TWO_CPUS);
    lend(2, ONE_CPU);
    assert_int_equal(fake_start(&error), 3);
    for (enum bb_policy policy = 0; policy <= BB_POLICY_TASK; policy++) {
        struct bb_tuning tuning = {policy, .spread = BB_SPREAD_ALWAYS};
        struct tally tally = expect_the_same(plain_scene, "cpu:1", policy % 2 ? "mpi" : "mpi:2,cpu:1,mpi:0", tuning);
        assert_int_equal(tally.fragmented > 0, policy != BB_POLICY_FRAME);
        if (full_tests())
            expect_the_same(sounded_scene, "cpu:1", "mpi,cpu:1", tuning);
    }
    struct bb_tuning in_turn = {BB_POLICY_ROUND_ROBIN, .spread = BB_SPREAD_OFF};
    assert_true(expect_the_same(harq_scene, "cpu:1", "mpi:0,cpu:1,mpi:2", in_turn).harq[BB_HARQ_MOVED] > 0);
    assert_true(expect_the_same(sounded_scene, "cpu:1", "mpi:0,mpi:2", in_turn).sounding_copies > 0);
    fake_finish(0);
    assert_true(fake.workers[1].fine && fake.workers[2].fine);
    assert_int_equal(fake.left, 3);
}

static size_t bytes_to_worker(void)
{
    return fake.routes[0][1][0].bytes + fake.routes[0][1][1].bytes;
}

static size_t marks[2];

static void mark_bytes(struct scene *scene, int64_t number)
{
    marks[number == scene->slots - 1] = number >= scene->slots - 2 ? bytes_to_worker() : 0;
}

TEST(what_is_there_is_not_sent_again)
{
    lend(1, ONE_CPU);
    start();
    assert_int_equal(expect_the_same(sounded_scene, "cpu:1", "mpi", (struct bb_tuning){0}).sounding_copies, 0);
    assert_int_equal(expect_the_same(harq_scene, "cpu:1", "mpi", (struct bb_tuning){0}).harq[BB_HARQ_MOVED], 0);

    /* Beside its samples, a slot costs its launches and the changes to its plan. */
    struct scene *scene = harq_scene();
    size_t samples = bb_buffer_bytes(&scene->cell, BB_BUFFER_SAMPLES, false);
    scene->pace = SCENE_ONE_BY_ONE;
    scene->regrant = mark_bytes;
    run_on(scene, "mpi", (struct bb_tuning){0});
    assert_between(marks[1] - marks[0], samples * 0.9, samples + offsetof(struct bb_plan, users) / 4);
}

TEST(a_large_transfer_goes_in_chunks_unless_one_shot_is_asked_for)
{
    lend(1, ONE_CPU);
    start();
    struct fake_route *in = &fake.routes[0][1][1], *out = &fake.routes[1][0][1];
    in->largest = out->largest = 0;
    expect_the_same(plain_scene, "cpu:1", "mpi", (struct bb_tuning){0});
    assert_int_equal(in->largest, BB_CHUNK_BYTES);
    assert_int_equal(out->largest, BB_CHUNK_BYTES);
    expect_the_same(plain_scene, "cpu:1", "mpi", (struct bb_tuning){.crossovers.pipeline_from_bytes = 1 << 30});
    assert_true(in->largest > (size_t)2 * BB_CHUNK_BYTES && out->largest > (size_t)2 * BB_CHUNK_BYTES);
}

TEST(a_gpu_is_lent)
{
    need_gpus(1);
    lend(1, GPU);
    start();
    expect_the_same(sounded_scene, "cuda:0", "mpi", (struct bb_tuning){0});
    if (full_tests())
        expect_the_same(harq_scene, "cuda:0", "mpi,cuda:0",
                        (struct bb_tuning){BB_POLICY_TASK, .spread = BB_SPREAD_ALWAYS});
}

/* The emulated GPU's memory faults when the host touches it, so this cannot pass by a plain copy. */
TEST(a_cuda_aware_library_gets_the_gpus_own_memory)
{
    if (!(fake.copy_directly = find_hook("bb_emu_copy_directly"))) {
        print_message("skipped: this needs the emulation, and the GPU is real\n");
        skip();
    }
    lend(1, GPU);
    start();
    expect_the_same(plain_scene, "cuda:0", "mpi", (struct bb_tuning){0});
    struct bb_cell cell = scene_cell(24, 8);
    size_t samples = 2 * bb_buffer_bytes(&cell, BB_BUFFER_SAMPLES, false);
    assert_between(fake.gpu_bytes[0], 0.9 * samples, 1.1 * samples);
    assert_between(fake.gpu_bytes[1], 0.9 * samples, 1.1 * samples);
}

static void ignore_slot(void *context, const struct bb_slot_result *result)
{
    (void)context;
    (void)result;
}

/* Runs a slot that takes more chunks than can be in flight. */
static bool run_large_slot(const char *devices)
{
    static struct bb_cell_config cell = {.name = "a", .deadline_us = 2000, .fronthaul.time_scale = 1};
    struct bb_config config = {.cells = &cell, .cell_count = 1};
    cell.cell = scene_cell(133, 32);
    cell.cell.max_layers = 1;
    struct bb_grant grant = bb_grant_default(&cell.cell);
    grant.prbs = 1;
    assert_true(bb_config_override_pool(&config.pool, devices, NULL, BB_CONFIG_OFFLINE, &error));
    struct bb_engine *engine = bb_engine_create(&config, &(struct bb_engine_options){.deliver = ignore_slot}, &error);
    if (!engine)
        return false;
    struct bb_slot *slot = bb_engine_reserve(engine, 0);
    memset(bb_slot_samples(slot), 0, bb_buffer_bytes(&cell.cell, BB_BUFFER_SAMPLES, false));
    bb_engine_begin(engine, slot, 0, &grant, 1);
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    bool fine = bb_engine_drain(engine, 0, &error);
    bb_engine_destroy(engine);
    return fine;
}

static void await_answer(int index)
{
    for (int64_t limit_ns = bb_now_ns() + 60 * BB_SECOND; !bb_remote_answers(index);
         bb_sleep_until(bb_now_ns() + BB_MS))
        assert_true(bb_now_ns() < limit_ns);
}

/* The engine's memory is gone by the time that the worker goes on, which ASan would see. */
TEST(a_worker_that_stops_in_a_transfer_fails_the_command_and_can_come_back)
{
    setenv("BBPOOL_MPI_TIMEOUT", "2", 1);
    lend(1, ONE_CPU);
    start();
    fake.stop_after = 2;
    assert_false(run_large_slot("mpi"));
    assert_contains(error.message, "mpi0 has failed: the worker at rank 1 on ");
    assert_contains(error.message, "silent for 2.");
    assert_false(run_large_slot("mpi"));
    assert_contains(error.message, "every worker is lost");
    assert_false(run_large_slot("mpi:0"));
    assert_contains(error.message, "silent");
    fake.stopped[1] = false;
    await_answer(0);
    expect_the_same(plain_scene, "cpu:1", "mpi", (struct bb_tuning){0});
    fake_finish(0);
    assert_true(fake.workers[1].fine);
}

TEST(an_error_of_mpi_costs_only_that_worker_and_ends_the_job_at_last)
{
    lend(1, ONE_CPU);
    lend(2, ONE_CPU);
    start();
    fake.broken[1] = true;
    assert_false(run_large_slot("mpi:0"));
    assert_contains(error.message, "rank 1 on ");
    assert_contains(error.message, "the link is down");
    expect_the_same(harq_scene, "cpu:1", "mpi", (struct bb_tuning){0});
    assert_false(run_large_slot("mpi:2"));
    assert_contains(error.message, "there is no mpi:2; the workers lend mpi:0 to mpi:1");
    fake.broken[0] = fake.broken[2] = true;
    fake_finish(7);
    assert_int_equal(fake.ended_with, 7);
    assert_false(fake.workers[1].fine);
    assert_contains(fake.workers[1].error.message, "rank 0: MPI_Test: the link is down");
}

TEST(a_worker_ends_when_rank_0_is_silent)
{
    setenv("BBPOOL_MPI_TIMEOUT", "0.5", 1);
    fake.ranks = 2;
    lend(1, ONE_CPU);
    fake_work(&fake.workers[1]);
    fake_rank = 0;
    assert_contains(fake.workers[1].error.message, "rank 0 has been silent for 1.5 s");
    assert_int_equal(fake.left, 0);
    fake.ranks = 0;
}

TEST(a_library_that_hangs_ends_the_process)
{
    setenv("BBPOOL_MPI_TIMEOUT", "0.5", 1);
    int status;
    pid_t child = fork();
    if (child == 0) {
        fake.ranks = 2;
        fake.stopped[0] = true;
        bb_remote_join(&fake_mpi, &error);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == BB_FAILED);
}

TEST(ranks_of_different_builds_refuse_each_other)
{
    fake.other_build = true;
    lend(1, ONE_CPU);
    assert_int_equal(fake_start(&error), 0);
    assert_int_equal(error.status, BB_INVALID);
    assert_contains(error.message, "is bbpool 0.0.1+\\u001bother, and this is " BBPOOL_VERSION "+");
    assert_int_equal(bb_remote_join(NULL, &error), 0);
    fake_finish(2);
    assert_int_equal(fake.workers[1].error.status, BB_INVALID);
    assert_contains(fake.workers[1].error.message, "install the same build on every host");
}

TEST(a_job_without_workers_and_a_wrong_timeout_are_refused)
{
    assert_int_equal(fake_start(&error), 0);
    assert_contains(error.message, "no other rank");
    fake_finish(2);
    setenv("BBPOOL_MPI_TIMEOUT", "10s", 1);
    assert_int_equal(fake_start(&error), 0);
    assert_contains(error.message, "BBPOOL_MPI_TIMEOUT: \"10s\" is not a number of seconds");
}

/* The second user's rate is too high for what nulling the first leaves. */
static struct scene *sic_scene(void)
{
    struct scene *scene = scene_create(12, 2);
    scene->cell.sic = true;
    scene->air.snr_db = 14;
    scene->slots = 12;
    scene_add(scene, 1, 0, 1);
    scene_add(scene, 20, 1, 1);
    return scene;
}

TEST(passes_of_sic_run_on_other_hosts)
{
    lend(1, ONE_CPU);
    lend(2, ONE_CPU);
    start();
    struct scene *without = sic_scene();
    without->cell.sic = false;
    int good = run_on(without, "cpu:1", (struct bb_tuning){0}).good;
    for (enum bb_policy policy = 0; policy <= BB_POLICY_TASK; policy++) {
        struct bb_tuning tuning = {policy, .spread = BB_SPREAD_ALWAYS};
        assert_true(expect_the_same(sic_scene, "cpu:1", "mpi", tuning).good > good);
    }
}

#define WITH_JOB(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_JOB(a_library_that_hangs_ends_the_process), /* first, as it forks */
        WITH_JOB(slots_that_are_spread_over_hosts_give_what_one_device_gives),
        WITH_JOB(what_is_there_is_not_sent_again),
        WITH_JOB(a_large_transfer_goes_in_chunks_unless_one_shot_is_asked_for),
        WITH_JOB(passes_of_sic_run_on_other_hosts),
        WITH_JOB(a_gpu_is_lent),
        WITH_JOB(a_cuda_aware_library_gets_the_gpus_own_memory),
        WITH_JOB(a_worker_that_stops_in_a_transfer_fails_the_command_and_can_come_back),
        WITH_JOB(an_error_of_mpi_costs_only_that_worker_and_ends_the_job_at_last),
        WITH_JOB(a_worker_ends_when_rank_0_is_silent),
        WITH_JOB(ranks_of_different_builds_refuse_each_other),
        WITH_JOB(a_job_without_workers_and_a_wrong_timeout_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
