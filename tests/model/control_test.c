/* Control channels in the model. */
#include <stdlib.h>

#include "model/control_time.h"
#include "model/full_load.h"
#include "tests/model/deployment.h"

#define PUCCH "pucch: [{rnti: 1, format: 0, symbol_start: 13, symbols: 1, harq_bits: 1}]"
#define PRACH "prach: {config_index: 44, root_index: 0, zero_correlation_zone: 1}"
#define PDCCH "pdcch: [{rnti: 1, cce: 0, level: 1, bits: '101100111000', coreset: {groups: '11', symbols: 1}}]"

static struct bb_config *small(const char *keys)
{
    char text[1000];
    int length =
        snprintf(text, sizeof text, "cells: [{name: a, pci: 1, scs_khz: 30, prbs: 24, antennas: 4, %s}]", keys);
    return bb_config_parse("small.yaml", text, (size_t)length, BB_CONFIG_MODEL, &error);
}

/* Of the first 20 slots that count, a bit each. */
static unsigned slots_with(bb_stage_id stage)
{
    struct bb_timeline timeline = {.span_ns = 40 * scenario.shapes->slot_ns};
    unsigned slots = 0;
    assert_true(bb_simulate(&scenario, &result, &timeline, &error));
    for (const struct bb_mark *mark = timeline.marks; mark < timeline.marks + timeline.count; mark++)
        slots |= (unsigned)(mark->instr.stage == stage) << mark->number % 20;
    bb_timeline_free(&timeline);
    return slots;
}

TEST(a_cell_with_only_control_channels_runs_them_in_their_slots_with_either_load)
{
    for (int bursty = 0; bursty < 2; bursty++) {
        use(small("tdd_pattern: DDDSU, uplink: {" PUCCH "}, downlink: {ssb: {period_ms: 5}, " PDCCH "}"), "sim:a100");
        scenario.bursty = bursty;
        assert_int_equal(slots_with(BB_STAGE_PUCCH), 0xc6318);
        assert_int_equal(slots_with(BB_STAGE_PDCCH), 0x7bdef);
        assert_int_equal(slots_with(BB_STAGE_SSB), 0x00401);
        assert_int_equal(result.all.slots, BB_LEAST_ROUNDS * 6 / 5);
        assert_true(result.verdict.holds);
        struct bb_bound bound = find_bound();
        assert_between(bound.flow_path_us[BB_FLOW_UPLINK], 1, result.flows[BB_FLOW_UPLINK].latency_us[BB_P50]);
        assert_between(bound.flow_path_us[BB_FLOW_DOWNLINK], 1, result.flows[BB_FLOW_DOWNLINK].latency_us[BB_P50]);
    }
}

TEST(control_channels_go_on_while_the_users_pause)
{
    use_grid("4t4r", "sim:h100");
    for (int number = 0; number < 40; number++)
        for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
            const struct bb_kind *busy = bb_shape_kind(scenario.shapes, direction, number, true);
            const struct bb_kind *idle = bb_shape_kind(scenario.shapes, direction, number, false);
            assert_int_equal(!busy, !idle);
            if (!busy || !idle)
                continue;
            assert_true(busy->plan.user_count >= 5 && idle->plan.user_count == 0);
            assert_memory_equal(&busy->pdus[BB_SSB], &idle->pdus[BB_SSB], 2 * sizeof(int));
            assert_int_equal(busy->pdus[BB_PUCCH], idle->pdus[BB_PUCCH]);
        }
}

/* Format 1 from subframe 1 takes slots 2 to 6. */
TEST(a_long_preamble_is_detected_in_its_last_slot)
{
    static const char *const cells[] = {"uplink: {" PRACH "}",
                                        "uplink: {" PRACH ", users: [{rnti: 1, mcs: 9, prb_start: 3}]}"};
    for (int i = 0; i < BB_COUNT(cells); i++) {
        use(small(cells[i]), "sim:a100");
        assert_int_equal(slots_with(BB_STAGE_PRACH_DEMODULATE), 0x7c);
        assert_int_equal(slots_with(BB_STAGE_PRACH_DETECT), 0x40);
        assert_int_equal(bb_misses(&result.all), 0);
        assert_true(bb_shape_kind(scenario.shapes, BB_UPLINK, 6, true)->job.whole[BB_STAGE_LOAD].piece.buffers &
                    BB_ON(PRACH_EARLIER));
    }
}

TEST(a_cell_with_a_mac_has_its_full_load_beside_the_control_channels)
{
    struct bb_config *loaded = small("mac: {socket: a}, uplink: {" PUCCH "}, downlink: {ssb: {}, " PDCCH "}");
    assert_true(loaded && bb_load_fully(loaded->cells, &error));
    use(loaded, "sim:a100");
    const struct bb_kind *up = bb_shape_kind(scenario.shapes, BB_UPLINK, 0, true);
    const struct bb_kind *down = bb_shape_kind(scenario.shapes, BB_DOWNLINK, 0, true);
    assert_true(up->pdus[BB_PUSCH] == 4 && up->pdus[BB_PUCCH] == 1);
    assert_true(down->pdus[BB_PDSCH] == 4 && down->pdus[BB_SSB] == 1 && down->pdus[BB_PDCCH] == 1);
    run();
    assert_true(result.verdict.holds);
}

TEST(the_engines_thread_is_charged_for_them_and_less_for_a_request_that_it_has_made_before)
{
    struct bb_cached_kinds cached = {0};
    use_grid("4t4r", "sim:h100");
    const struct bb_kind *kind = bb_shape_kind(scenario.shapes, BB_DOWNLINK, 1, true);
    int64_t first_ns = bb_control_time_ns(&cached, kind), later_ns = bb_control_time_ns(&cached, kind);
    assert_true(later_ns > 0 && first_ns > later_ns);

    double use_with[2];
    for (int dcis = 1; dcis <= 2; dcis++) {
        use(small(dcis == 1 ? "downlink: {" PDCCH "}"
                            : "downlink: {pdcch: [&a {rnti: 1, cce: 0, level: 1, bits: '101100111000', coreset: "
                              "{groups: '11', symbols: 1}}, {<<: *a, cce: 1}]}"),
            "sim:a100");
        run();
        use_with[dcis - 1] = result.engine_use;
    }
    assert_between((use_with[1] - use_with[0]) * (double)scenario.shapes->slot_ns, (double)later_ns / 12 * 0.9,
                   (double)later_ns / 12 * 1.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cell_with_only_control_channels_runs_them_in_their_slots_with_either_load),
        cmocka_unit_test(control_channels_go_on_while_the_users_pause),
        cmocka_unit_test(a_long_preamble_is_detected_in_its_last_slot),
        cmocka_unit_test(a_cell_with_a_mac_has_its_full_load_beside_the_control_channels),
        cmocka_unit_test(the_engines_thread_is_charged_for_them_and_less_for_a_request_that_it_has_made_before),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    tear_down();
    return failed;
}
