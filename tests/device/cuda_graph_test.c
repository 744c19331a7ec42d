/* Runs of launches on one lane go as graphs. batch_test.c has every stage's results in them. */
#include "tests/device/cuda_hooks.h"
#include "tests/support/packed.h"

enum { SETS = 12 };

/* On packed samples and with our own kernels, so that no library's call ends a chain. */
static struct rig *rig_with_prbs(int prbs)
{
    struct scene *scene = scene_create(SETS + 4, 2);
    use_format(&scene->cell, (struct bb_prb_format){9, true});
    scene->cell.max_layers = 1;
    scene->air.seed = (uint64_t)prbs;
    scene_add(scene, 5, 0, 1)->prbs = prbs;
    struct rig *rig = rig_create(scene);
    rig->setup.slots = SETS;
    rig->setup.tuned = false;
    free(scene);
    return rig;
}

static struct rig *start(const char *graphs)
{
    struct rig *rig = rig_with_prbs(SETS + 4); /* rows that are long enough for a copy engine */
    setenv("BBPOOL_CUDA_GRAPHS", graphs, 1);
    assert_rig(rig, rig_start(rig, 0));
    choose_own_kernels(rig->device, 0, true);
    return rig;
}

/* The slot that `own` holds. One stage is timed, or with BB_STAGES none. */
static void plan_slot(struct rig *rig, const struct rig *own, int lane, int set, bb_stage_id timed)
{
    struct bb_job job;
    assert_true(bb_job_make(&job, &own->setup.cell, own->host[BB_BUFFER_PLAN], false));
    bb_stage_set kernels = job.stages & bb_cell_kernels(job.cell);
    bb_stage_set stages = BB_RUNS(LOAD_PLAN) | BB_RUNS(LOAD) | kernels | BB_BIT(BB_STAGES);
    memset(own->host[BB_BUFFER_BLOCK_STATUS], 0, bb_buffer_bytes(&own->setup.cell, BB_BUFFER_BLOCK_STATUS, false));
    BB_EACH_BIT (bit, stages) {
        bb_stage_id stage = bit < BB_STAGES ? (bb_stage_id)bit : BB_STAGE_STORE;
        struct bb_range range = {0, rig_length(own, stage), 0, BB_SYMBOLS};
        rig->next_lane = lane;
        struct bb_launch *launch = rig_plan(rig, set, stage, range);
        launch->items->far = launch->items->host = own->host;
        if (bb_stage_moves(stage))
            launch->items->piece = rig_whole_move(own, stage, range).piece;
        launch->time_weight = stage == timed;
        launch->followed = stage != timed && stage != BB_STAGE_STORE;
    }
}

/* Returns what it added to the counters that matter here. */
static struct bb_emu_counters run_slot(struct rig *rig, const struct rig *own, int lane, int set, bb_stage_id timed)
{
    struct bb_emu_counters before = counters();
    plan_slot(rig, own, lane, set, timed);
    rig_release(rig);
    assert_rig(rig, rig_wait(rig));
    assert_true(rig_decoded_all(own));
    struct bb_emu_counters after = counters();
    assert_true(after.allocations == before.allocations && after.releases == before.releases);
    assert_true(after.synchronisations == before.synchronisations && after.late_loads == before.late_loads);
    return (struct bb_emu_counters){.work_calls = after.work_calls - before.work_calls,
                                    .graph_launches = after.graph_launches - before.graph_launches,
                                    .graph_updates = after.graph_updates - before.graph_updates};
}

TEST(a_slots_kernels_are_one_call_on_any_lane_and_set_and_give_the_same)
{
    need_emulation();
    struct rig *plain = start("never"), *rig = start("always");
    struct bb_emu_counters without = run_slot(plain, plain, 0, 0, BB_STAGES);
    assert_int_equal(without.graph_launches, 0);
    for (int i = 0; i < 4; i++) {
        struct bb_emu_counters with = run_slot(rig, rig, i, i, BB_STAGES);
        /* The copy engines take the plan and the samples. */
        assert_true(with.graph_launches == 1 && with.work_calls == 3 && without.work_calls >= 10);
        assert_int_equal(with.graph_updates > 0, i == 0);
        assert_memory_equal(plain->memory, rig->memory, rig->bytes);
    }
    rig_destroy(plain);
    rig_destroy(rig);
    assert_all_released();
}

TEST(a_timed_launch_goes_by_itself_between_two_graphs)
{
    need_emulation();
    struct rig *rig = start("always");
    assert_int_equal(run_slot(rig, rig, 0, 0, BB_STAGE_ESTIMATE).graph_launches, 2);
    for (const struct bb_launch *launch = rig->device->lanes->launches; launch->count; launch++)
        assert_true(launch->submit_ns > 0 &&
                    (launch->stage == BB_STAGE_ESTIMATE ? launch->run_ns > 0 : launch->run_ns == BB_UNTIMED));
    rig_destroy(rig);
}

/* There are more of them than graphs of one length. */
TEST(slots_of_different_sizes_in_flight_together_keep_their_own_arguments)
{
    need_gpus(1);
    struct rig *rig = start("always"), *slots[SETS];
    for (int i = 0; i < SETS; i++) {
        slots[i] = rig_with_prbs(i + 1);
        assert_rig(rig, rig->device->pin(rig->device, slots[i]->memory, slots[i]->bytes, &rig->error));
    }
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < SETS; i++)
            plan_slot(rig, slots[(5 * i + round) % SETS], i % 3, i, BB_STAGES);
        rig_release(rig);
        assert_rig(rig, rig_wait(rig));
        for (int i = 0; i < SETS; i++)
            assert_true(rig_decoded_all(slots[i]));
    }
    rig_destroy(rig);
    for (int i = 0; i < SETS; i++)
        rig_destroy(slots[i]);
}

TEST(left_to_itself_a_device_tries_both_ways)
{
    enum { SLOTS = 40 };
    need_emulation();
    struct rig *rig = start("");
    int64_t graphs = 0;
    for (int i = 0; i < SLOTS; i++)
        graphs += run_slot(rig, rig, 0, 0, BB_STAGES).graph_launches;
    assert_in_range(graphs, 1, SLOTS - 1);
    rig_destroy(rig);
}

TEST(no_graph_escapes_the_green_context)
{
    need_emulation();
    setenv("BBPOOL_EMULATED_SMS", "24", 1);
    restart();
    unsetenv("BBPOOL_EMULATED_SMS");
    struct rig *rig = start("always");
    for (int lane = 0; lane <= bb_low_lane(&rig->device->profile); lane++)
        assert_int_equal(run_slot(rig, rig, lane, 0, BB_STAGES).graph_launches,
                         !bb_lane_yields(&rig->device->profile, lane));
    rig_destroy(rig);
}

TEST(a_graph_that_is_refused_fails_the_device_by_name)
{
    static const char *const names[] = {"cudaGraphExecKernelNodeSetParams", "cudaGraphLaunch"};
    need_emulation();
    for (int i = 0; i < BB_COUNT(names); i++) {
        fail_call(names[i], 1);
        struct rig *rig = start("always");
        plan_slot(rig, rig, 0, 0, BB_STAGES);
        rig_release(rig);
        assert_false(rig_wait(rig));
        assert_contains(rig->error.message, names[i]);
        rig_destroy(rig);
        assert_all_released();
    }
}

TEST(an_unknown_setting_is_refused)
{
    need_gpus(1);
    struct rig *rig = rig_with_prbs(1);
    setenv("BBPOOL_CUDA_GRAPHS", "on", 1);
    assert_false(rig_start(rig, 0));
    assert_int_equal(rig->error.status, BB_INVALID);
    assert_contains(rig->error.message, "BBPOOL_CUDA_GRAPHS: 'on' is not measured, always or never");
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slots_kernels_are_one_call_on_any_lane_and_set_and_give_the_same),
        cmocka_unit_test(a_timed_launch_goes_by_itself_between_two_graphs),
        cmocka_unit_test(slots_of_different_sizes_in_flight_together_keep_their_own_arguments),
        cmocka_unit_test(left_to_itself_a_device_tries_both_ways),
        cmocka_unit_test(no_graph_escapes_the_green_context),
        cmocka_unit_test(a_graph_that_is_refused_fails_the_device_by_name),
        cmocka_unit_test(an_unknown_setting_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
