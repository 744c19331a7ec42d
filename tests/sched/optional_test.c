/* Further work for slots that have been retired, on one CPU worker. */
#include "tests/sched/made_up.h"
#include "tests/sched/rig.h"

enum { SLOT_NS = 10 * BB_MS, ALLOWED_NS = 4 * SLOT_NS, LOW = 4 };

static struct rig *rig;

static int set_up(void **state)
{
    (void)state;
    rig = rig_create(&(struct bb_sched_setup){1, 1, {bb_profile_of_cpu(1)}, .tuning = {0}});
    assert_int_equal(bb_board_low_lane(bb_sched_board(rig->sched, 0)), LOW);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rig_destroy(rig);
    return 0;
}

static unsigned busy_lanes(void)
{
    return bb_sched_board(rig->sched, 0)->busy;
}

/* It takes about 5 ms, and its further work 3.6 ms. */
static struct bb_group *begin_slot(bool live)
{
    struct bb_group *group = &rig->groups[rig->group_count++];
    made_up_job(&group->job, 64, 200, 16);
    group->may_give_up = live;
    group->slot_ns = SLOT_NS;
    group->air_end_ns = rig->now_ns;
    group->deadline_ns = rig->now_ns + ALLOWED_NS;
    rig_admit(rig, group);
    return group;
}

/* The worker takes the most pressing launch that can start. */
static void run_launch(void)
{
    const struct bb_board *board = bb_sched_board(rig->sched, 0);
    int first = __builtin_ctz(board->holding);
    BB_EACH_BIT (lane, board->holding)
        if (bb_entry_rank(bb_board_head(board, lane)->entry) < bb_entry_rank(bb_board_head(board, first)->entry))
            first = lane;
    rig->now_ns += (int64_t)bb_board_head(board, first)->predicted.run_ns;
    rig_complete(rig, 0, first);
}

static struct bb_group *run_until_one_retires(void)
{
    struct bb_group *group;
    while (rig_pass(rig), !(group = bb_sched_retire(rig->sched)))
        run_launch();
    return group;
}

static struct bb_group *extended_slot(bool live)
{
    struct bb_group *group = begin_slot(live);
    assert_ptr_equal(run_until_one_retires(), group);
    assert_true(bb_sched_may_extend(rig->sched, group) && bb_sched_extend(rig->sched, group));
    return group;
}

TEST(it_runs_on_the_low_lane_one_instruction_at_a_time_and_is_in_no_backlog)
{
    struct bb_group *group = extended_slot(true);
    for (int i = 0; i < group->graph.count; i++) {
        assert_int_equal(rig_pass(rig), 1);
        assert_int_equal(busy_lanes(), 1 << LOW);
        assert_int_equal(bb_sched_board(rig->sched, 0)->backlog_ns[BB_RESOURCE_UNITS], 0);
        assert_true(rig->pass.dispatches->launch->instr.stage != SIFT || rig->pass.dispatches->parts > 50);
        run_launch();
    }
    assert_ptr_equal(bb_sched_retire(rig->sched), group);
    assert_false(group->dropped || group->given_up);
}

TEST(a_later_slot_goes_first_and_takes_no_longer)
{
    int64_t start_ns = rig->now_ns;
    struct bb_group *group = extended_slot(true);
    int64_t alone_ns = rig->now_ns - start_ns;
    rig_pass(rig);
    struct bb_group *later = begin_slot(true);
    assert_ptr_equal(run_until_one_retires(), later);
    assert_true(rig->now_ns - later->air_end_ns < alone_ns + alone_ns / 50);
    assert_ptr_equal(run_until_one_retires(), group);
    assert_false(group->dropped);
}

TEST(it_is_refused_without_the_slack_for_it)
{
    struct bb_group *group = begin_slot(true);
    run_until_one_retires();
    rig->now_ns = group->deadline_ns - ALLOWED_NS / 4 - BB_MS;
    rig_pass(rig);
    assert_true(bb_sched_may_extend(rig->sched, group));
    assert_false(bb_sched_extend(rig->sched, group));
    assert_int_equal(rig_pass(rig), 0);
}

TEST(it_is_dropped_well_before_the_deadline_even_while_it_runs)
{
    struct bb_group *group = extended_slot(true);
    rig_pass(rig);
    assert_int_equal(rig->pass.again_ns, group->deadline_ns - ALLOWED_NS / 4);
    rig->now_ns = rig->pass.again_ns;
    rig_pass(rig);
    assert_true(group->dropped && !group->given_up && !bb_sched_retire(rig->sched));
    run_launch();
    assert_int_equal(rig_pass(rig), 0);
    assert_ptr_equal(bb_sched_retire(rig->sched), group);
    assert_false(bb_sched_may_extend(rig->sched, group));
}

TEST(there_is_none_for_a_while_after_a_slot_has_only_just_made_it)
{
    struct bb_group *tight = begin_slot(true);
    rig_pass(rig);
    tight->deadline_ns = rig->now_ns + 5 * BB_MS;
    assert_ptr_equal(run_until_one_retires(), tight);
    begin_slot(true);
    assert_false(bb_sched_may_extend(rig->sched, run_until_one_retires()));
    rig->now_ns += 300 * (int64_t)SLOT_NS;
    extended_slot(true);
}

TEST(a_device_that_fails_costs_the_slot_nothing_else)
{
    struct bb_group *running = extended_slot(true);
    rig_pass(rig);
    struct bb_group *waiting = extended_slot(true);
    bb_sched_evict(rig->sched, 0);
    assert_true(running->dropped && waiting->dropped && !running->given_up && !waiting->given_up);
    assert_true(bb_sched_retire(rig->sched) && bb_sched_retire(rig->sched));
}

TEST(offline_it_runs_however_late_it_is)
{
    struct bb_group *group = extended_slot(false);
    rig->now_ns += 100 * (int64_t)ALLOWED_NS;
    assert_ptr_equal(run_until_one_retires(), group);
    assert_false(group->dropped);
    assert_true(bb_sched_may_extend(rig->sched, group));
}

#define ON_ONE_WORKER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ONE_WORKER(it_runs_on_the_low_lane_one_instruction_at_a_time_and_is_in_no_backlog),
        ON_ONE_WORKER(a_later_slot_goes_first_and_takes_no_longer),
        ON_ONE_WORKER(it_is_refused_without_the_slack_for_it),
        ON_ONE_WORKER(it_is_dropped_well_before_the_deadline_even_while_it_runs),
        ON_ONE_WORKER(there_is_none_for_a_while_after_a_slot_has_only_just_made_it),
        ON_ONE_WORKER(a_device_that_fails_costs_the_slot_nothing_else),
        ON_ONE_WORKER(offline_it_runs_however_late_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
