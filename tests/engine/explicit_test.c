/* Grants that only a MAC can give: any DM-RS symbols, sizes that follow from no MCS, and users who share PRBs in turn.
 */
#include "tests/support/test.h"

#include <stdlib.h>

#include "slot/grant_check.h"
#include "tests/device/cuda_rig.h"
#include "tests/support/scene.h"

TEST(what_is_spelt_out_gives_the_same_plan)
{
    static struct bb_plan plans[2];
    struct scene *scene = scene_create(24, 8);
    struct bb_random random = {1};
    for (int round = 0; round < 200; round++) {
        scene_randomize(scene, &random);
        bb_plan_make(&plans[0], &scene->cell, round, scene->grants, scene->count);
        for (struct bb_grant *grant = scene->grants; grant < scene->grants + scene->count; grant++) {
            grant->coding = bb_tb_format_of(grant);
            grant->dmrs.symbols = (int)bb_dmrs_symbols(grant);
            grant->mcs = grant->dmrs.additional_position = 0;
        }
        struct bb_grant_fault fault;
        assert_true(bb_grants_check(&scene->cell, scene->grants, scene->count, &fault));
        bb_plan_make(&plans[1], &scene->cell, round, scene->grants, scene->count);
        size_t from = offsetof(struct bb_user, transport), size = offsetof(struct bb_user, soft) - from;
        for (int user = 0; user < scene->count; user++)
            assert_memory_equal((char *)&plans[0].users[user] + from, (char *)&plans[1].users[user] + from, size);
    }
    free(scene);
}

/* Two users on port 0 of all PRBs, one after the other. Every other slot has a block far below or above its MCS's. */
static void take_turns(struct scene *scene, int64_t number)
{
    struct bb_random random = {(uint64_t)number};
    int border = 2 + (int)(number % 11);
    scene->count = 0;
    for (int user = 0; user < 2; user++) {
        struct bb_grant *grant = scene_add(scene, 4, 0, 1);
        grant->symbol_start = user ? border : 0;
        grant->symbols = user ? BB_SYMBOLS - border : border;
        for (int i = bb_random_below(&random, bb_min(grant->symbols - 1, 4)); i >= 0; i--)
            grant->dmrs.symbols |= 1 << (grant->symbol_start + bb_random_below(&random, grant->symbols));
        grant->coding = bb_tb_format_of(grant);
        if (number % 2)
            grant->coding = (struct bb_tb_format){user ? 3 : 60, 4, 1000};
    }
    scene_mirror(scene);
}

static void (*read_counters)(struct bb_emu_counters *copy);
static struct bb_emu_counters at_start;

static void count_allocations(struct bb_engine *engine)
{
    (void)engine;
    if ((read_counters = find_hook("bb_emu_read_counters")))
        read_counters(&at_start);
}

/* The emulation counts cuFFT's plans among them. */
static void expect_no_allocation(const struct scene *scene, const struct bb_slot_result *result)
{
    struct bb_emu_counters now = at_start;
    (void)scene;
    (void)result;
    if (read_counters)
        read_counters(&now);
    assert_int_equal(now.allocations, at_start.allocations);
}

static void expect_turns_to_decode(const char *devices, void (*prepare)(struct bb_engine *engine))
{
    struct scene *scene = scene_create(24, 4);
    scene->devices = devices;
    scene->slots = 22;
    scene->prepare = prepare;
    scene->inspect = expect_no_allocation;
    scene->regrant = take_turns;
    take_turns(scene, 0);
    struct tally tally = scene_run(scene);
    assert_true(tally.sent == 44 && tally.downlink.sent == 44);
    assert_int_equal(tally.good, 44);
    assert_int_equal(tally.downlink.good, 44);
    free(scene);
}

static void expect_the_lowest_rate_to_decode(const char *devices)
{
    struct scene *scene = scene_create(46, 4);
    scene->devices = devices;
    scene->slots = 1;
    scene_add(scene, 0, 0, 3)->coding = (struct bb_tb_format){1050, 8, 1800};
    scene_mirror(scene);
    struct tally tally = scene_run(scene);
    assert_true(tally.good == 1 && tally.downlink.good == 1);
    free(scene);
}

TEST(the_longest_code_block_that_is_accepted_decodes)
{
    expect_the_lowest_rate_to_decode("cpu:1");
}

TEST(on_cuda_too)
{
    need_gpus(1);
    expect_the_lowest_rate_to_decode("cuda:0");
}

TEST(users_take_turns_on_the_cpu)
{
    expect_turns_to_decode("cpu:1,cpu:1", NULL);
}

TEST(and_on_cuda_with_no_new_allocation)
{
    need_gpus(1);
    expect_turns_to_decode("cuda:0", count_allocations);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_spelt_out_gives_the_same_plan),
        cmocka_unit_test(the_longest_code_block_that_is_accepted_decodes),
        cmocka_unit_test(on_cuda_too),
        cmocka_unit_test(users_take_turns_on_the_cpu),
        cmocka_unit_test(and_on_cuda_with_no_new_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
