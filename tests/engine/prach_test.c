/* PRACH through the engine: occasions that span slots, several cells, and every way of cutting a slot. */
#include <stdio.h>

#include "base/clock.h"
#include "phy/prach/carry.h"
#include "phy/request.h"
#include "tests/support/pools.h"
#include "tests/support/random_access.h"

enum { CELLS = 2, NO_SLOT = -1 };

static struct run {
    struct bb_config *config;
    struct bb_engine *engine;
    struct access_air *air;
    struct access_scene scene;
    struct bb_prach_carry carries[CELLS];
    struct bb_results found[CELLS];
} run;

static void collect(void *context, const struct bb_slot_result *result)
{
    struct bb_results *found = (struct bb_results *)context + result->cell;
    found->occasions += result->results->occasions;
    for (int i = 0; i < result->results->preamble_count; i++)
        found->preambles[found->preamble_count++] = result->results->preambles[i];
}

/* Each cell has a user, whose grant lets its slots be cut. */
static void start(int scs_khz, int prbs, int antennas, const char *policy)
{
    char cell[200], text[500];
    if (on_cuda())
        need_gpus(strchr(current_pool, ',') ? 2 : 1);
    snprintf(cell, sizeof cell,
             "pci: 1, scs_khz: %d, prbs: %d, antennas: %d, uplink: {users: [{rnti: 1, mcs: 0, prbs: 4}]}", scs_khz,
             prbs, antennas);
    snprintf(text, sizeof text, "cells: [{name: a, %s}, {name: b, %s}]\n", cell, cell);
    struct bb_error error = {0};
    memset(&run, 0, sizeof run);
    run.config = bb_config_parse("test", text, strlen(text), BB_CONFIG_OFFLINE, &error);
    if (!run.config || !bb_config_override_pool(&run.config->pool, current_pool, policy, BB_CONFIG_OFFLINE, &error) ||
        !bb_config_tune_pool(&run.config->pool, "lroc.spread=always", &error)) {
        fail_msg("%s", error.message);
        return;
    }
    for (int i = 0; i < CELLS; i++)
        run.config->cells[i].cell.has_prach = true;
    run.engine =
        bb_engine_create(run.config, &(struct bb_engine_options){.deliver = collect, .context = run.found}, &error);
    assert_non_null(run.engine);
    run.scene = (struct access_scene){run.config->cells->cell, .number = 40, .level = 100, .random = {1}};
    run.air = access_air_create(&run.scene.cell);
}

static void stop(void)
{
    access_air_destroy(run.air);
    bb_engine_destroy(run.engine);
    bb_config_free(run.config);
}

static void add_occasion(enum bb_prach_format format, int symbol_start, int prb_start, double snr_db)
{
    struct access_scene *scene = &run.scene;
    int i = scene->occasion_count++;
    scene->occasions[i] =
        (struct bb_prach){format, symbol_start, prb_start, .root_index = 30 + i, .zero_correlation_zone = 4};
    scene->ues[scene->ue_count++] = (struct access_ue){i, 7 + 5 * i, snr_db, .delay_ns = 300 + 100 * i};
}

static void send_slot(int cell, int nth, bool with_user)
{
    const struct access_scene *scene = &run.scene;
    struct bb_error error;
    struct bb_slot *slot;
    for (int slots = CELLS * bb_engine_depth(run.engine, cell); !(slot = bb_engine_reserve(run.engine, cell));)
        assert_true(bb_engine_drain(run.engine, --slots, &error));
    struct bb_slot_request *request =
        bb_engine_request(run.engine, cell, scene->number + nth, run.config->cells[cell].users, with_user);
    struct bb_grant_fault fault;
    for (int i = 0; nth == 0 && i < scene->occasion_count; i++)
        assert_true(
            bb_request_add(request, &scene->cell, &(struct bb_pdu){BB_PRACH, .prach = scene->occasions[i]}, &fault));
    bb_prach_carry_on(&run.carries[cell], &scene->cell, request);
    access_air_slot(run.air, scene, nth, bb_slot_samples(slot));
    bb_engine_begin_request(run.engine, slot, request, NULL);
    bb_engine_arrived(run.engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
}

/* Its slots are in flight together, as far as there are buffers. Cell 0 leaves one out, unless that is NO_SLOT. */
static void send_scene(int cells, bool with_user, int left_out)
{
    struct bb_error error;
    run.scene.number += 20;
    for (int cell = 0; cell < CELLS; cell++)
        run.found[cell].occasions = run.found[cell].preamble_count = 0;
    for (int nth = 0, slots = access_air_draw(run.air, &run.scene); nth < slots; nth++)
        for (int cell = nth == left_out; cell < cells; cell++)
            send_slot(cell, nth, with_user);
    assert_true(bb_engine_drain(run.engine, 0, &error));
}

static void check_cell(int cell)
{
    const struct bb_results *alone = access_receive(run.air, &run.scene, bb_cpu_best_loops()),
                            *found = &run.found[cell];
    assert_int_equal(found->occasions, run.scene.occasion_count);
    assert_int_equal(found->preamble_count, run.scene.ue_count);
    for (int ue = 0; ue < run.scene.ue_count; ue++) {
        const struct bb_preamble *want = access_find(alone, &run.scene, ue), *got = access_find(found, &run.scene, ue);
        if (!want || !got) {
            fail_msg("UE %d was not found", ue);
            return;
        }
        assert_between(got->delay_ns - run.scene.ues[ue].delay_ns, -250, 250);
        assert_between(got->delay_ns - want->delay_ns, -1, 1);
        assert_between(got->power_dbfs - want->power_dbfs, -0.02, 0.02);
        assert_between(got->snr_db - want->snr_db, -0.05, 0.05);
    }
}

TEST(every_cut_gives_what_the_kernels_give_alone)
{
    static const char *const policies[] = {"lroc", "symbol", "task"};
    for (int i = 0; i < (strchr(current_pool, ',') ? BB_COUNT(policies) : 1); i++) {
        start(30, 20, 2, policies[i]);
        add_occasion(BB_PRACH_0, 3, 4, 0);
        add_occasion(BB_PRACH_A2, 1, 8, 0);
        add_occasion(BB_PRACH_C0, 12, 8, 3);
        send_scene(i ? 1 : CELLS, true, NO_SLOT);
        for (int cell = 0; cell < (i ? 1 : CELLS); cell++)
            check_cell(cell);
        stop();
    }
}

TEST(an_occasion_that_lacks_a_slot_reports_nothing_and_costs_the_next_nothing)
{
    start(15, 6, 1, "lroc");
    add_occasion(BB_PRACH_1, 0, 0, 0);
    /* On a CPU, often enough to use up the pages if any were kept. */
    for (int round = 0; round < (on_cuda() ? 1 : 60); round++) {
        send_scene(1, false, 1 + round % 2);
        assert_int_equal(run.found[0].occasions + run.found[0].preamble_count, 0);
    }
    send_scene(1, false, NO_SLOT);
    check_cell(0);
    stop();
}

/* Preambles near the threshold, which only the right beams show. */
TEST(many_antennas_are_reduced_to_beams)
{
    if (strchr(current_pool, ','))
        return;
    start(15, 12, 20, "lroc");
    add_occasion(BB_PRACH_C0, 2, 0, -12);
    add_occasion(BB_PRACH_2, 7, 1, -22);
    run.scene.interferers = 1;
    run.scene.inr_db = 20;
    send_scene(1, false, NO_SLOT);
    check_cell(0);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_gives_what_the_kernels_give_alone),
        cmocka_unit_test(an_occasion_that_lacks_a_slot_reports_nothing_and_costs_the_next_nothing),
        cmocka_unit_test(many_antennas_are_reduced_to_beams),
    };
    return RUN_ON_POOLS(tests, "cpu:2", "cpu:1,cpu:1,cpu:1", "cuda:0", "cuda:0,cuda:1");
}
