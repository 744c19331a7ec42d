/* The downlink and sounding in the model: which slots there are, what they fetch, and how they share the pool. */
#include <stdlib.h>

#include "tests/model/deployment.h"

/* A cell of 51 PRBs and 8 antennas on one A100, whose two users sound as their `srs` say. */
static void use_small(const char *cell, const char *first_srs, const char *second_srs, const char *downlink)
{
    char text[1000];
    int length = snprintf(text, sizeof text,
                          "cells:\n- {name: a, pci: 1, scs_khz: 30, prbs: 51, antennas: 8, %s,\n"
                          "  uplink: {channel_from: srs, users: &users [\n"
                          "    {rnti: 1, mcs: 9, symbols: 13, srs: {%s}},\n"
                          "    {rnti: 2, mcs: 9, symbols: 13, dmrs: {ports: [1]}, srs: {comb_offset: 1, %s}}]},\n"
                          "  downlink: {precoding: zf, users: *users, %s}}\n",
                          cell, first_srs, second_srs, downlink);
    use(bb_config_parse("small.yaml", text, (size_t)length, BB_CONFIG_MODEL, &error), "sim:a100");
}

static void use_whole_slots(const char *name, const char *devices)
{
    use_grid(name, devices);
    config->cells->cell.special_downlink = 0;
    bb_scenario_free(&scenario);
    assert_true(bb_scenario_init(&scenario, config, false, &error));
}

/* Launches of a type in one flow, within the first 100 slot times. Copies count only if they bring soundings. */
static int launches_of(enum bb_flow flow, bb_stage_id type)
{
    struct bb_timeline timeline = {.span_ns = 100 * scenario.shapes->slot_ns};
    assert_true(bb_simulate(&scenario, &result, &timeline, &error));
    int count = 0;
    for (size_t i = 0; i < timeline.count; i++) {
        const struct bb_mark *mark = &timeline.marks[i];
        count += mark->flow == flow && mark->instr.stage == type &&
                 (type != BB_STAGE_COPY || mark->instr.piece.buffers == BB_ON(SRS_CHANNEL));
    }
    bb_timeline_free(&timeline);
    return count;
}

TEST(each_slot_of_the_pattern_counts_in_its_own_flow_with_either_split)
{
    for (int packed = 0; packed < 2; packed++) {
        use_small(packed ? "tdd_pattern: DDDSU, fronthaul: {split: 7.2}" : "tdd_pattern: DDDSU", "", "", "");
        assert_int_equal(launches_of(BB_FLOW_DOWNLINK, BB_STAGE_MODULATE_PRECODE_PACK) > 0, packed);
        assert_int_equal(launches_of(BB_FLOW_DOWNLINK, BB_STAGE_IFFT) > 0, !packed);
        assert_int_equal(result.flows[BB_FLOW_UPLINK].slots, BB_LEAST_ROUNDS / 5);
        assert_int_equal(result.flows[BB_FLOW_SOUNDING].slots, BB_LEAST_ROUNDS / 5);
        assert_int_equal(result.flows[BB_FLOW_DOWNLINK].slots, BB_LEAST_ROUNDS * 4 / 5);
        assert_int_equal(result.all.slots, BB_LEAST_ROUNDS * 6 / 5);
        assert_int_equal(bb_misses(&result.all), 0);
        struct bb_bound bound = find_bound();
        for (enum bb_flow flow = 0; (int)flow < BB_CATEGORY_A_FLOWS; flow++)
            assert_between(bound.flow_path_us[flow], 1, result.flows[flow].latency_us[BB_P50]);
    }
}

TEST(an_h100_holds_twelve_cells_of_category_b_with_their_weights_and_soundings)
{
    use_grid("64t64r", "sim:h100");
    scenario.cells = 12;
    assert_true(launches_of(BB_FLOW_WEIGHTS, BB_STAGE_RZF_WEIGHTS) >= 12);
    for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++)
        assert_true(result.flows[flow].slots > 0);
    assert_int_equal(bb_misses(&result.all), 0);
}

TEST(an_s_slot_sends_the_downlink_symbols_that_it_has)
{
    static const int symbols[] = {0, 2, 6, 10}; /* two have no room for the DM-RS */
    for (int i = 0; i < BB_COUNT(symbols); i++) {
        char cell[100];
        snprintf(cell, sizeof cell, "tdd_pattern: SDUUU, special_slot: {downlink: %d, uplink: 2}", symbols[i]);
        use_small(cell, "", "", "");
        const struct bb_kind *special = bb_shape_kind(scenario.shapes, BB_DOWNLINK, 5, true);
        assert_int_equal(special ? special->plan.symbols : 0, symbols[i] > 2 ? (1 << symbols[i]) - 1 : 0);
        assert_ptr_equal(scenario.shapes->usual[BB_FLOW_DOWNLINK],
                         bb_shape_kind(scenario.shapes, BB_DOWNLINK, 1, true));
    }
}

TEST(users_sound_at_their_own_times_and_also_while_they_pause)
{
    /* Without a pattern every slot has grants, and so only a pause leaves slots that just sound. */
    use_small("deadline_us: 2000", "period_slots: 4, offset_slots: 1", "period_slots: 10, offset_slots: 2", "");
    assert_int_equal(launches_of(BB_FLOW_UPLINK, BB_STAGE_SRS_ESTIMATE), 25 + 10);
    assert_int_equal(result.flows[BB_FLOW_SOUNDING].slots, 0);
    assert_int_equal(result.flows[BB_FLOW_DOWNLINK].slots, BB_LEAST_ROUNDS);
    scenario.bursty = true;
    assert_int_equal(
        launches_of(BB_FLOW_UPLINK, BB_STAGE_SRS_ESTIMATE) + launches_of(BB_FLOW_SOUNDING, BB_STAGE_SRS_ESTIMATE), 35);
    assert_true(result.flows[BB_FLOW_SOUNDING].slots > 0);
    assert_between(result.flows[BB_FLOW_DOWNLINK].slots, 0.2 * BB_LEAST_ROUNDS, 0.8 * BB_LEAST_ROUNDS);
}

TEST(each_direction_computes_weights_once_for_each_sounding_where_that_was_made)
{
    static const char *const periods[] = {"period_slots: 5", "period_slots: 20"};
    for (int i = 0; i < BB_COUNT(periods); i++) {
        use_small("tdd_pattern: DDDSU", periods[i], periods[i], "");
        int soundings = launches_of(BB_FLOW_SOUNDING, BB_STAGE_SRS_ESTIMATE);
        assert_int_equal(soundings, i ? 5 : 20);
        assert_int_equal(launches_of(BB_FLOW_UPLINK, BB_STAGE_RZF_WEIGHTS), soundings);
        assert_int_equal(launches_of(BB_FLOW_DOWNLINK, BB_STAGE_RZF_WEIGHTS), soundings);
        assert_int_equal(launches_of(BB_FLOW_UPLINK, BB_STAGE_COPY) + launches_of(BB_FLOW_DOWNLINK, BB_STAGE_COPY), 0);
    }
}

TEST(with_a_mac_every_slot_computes_them)
{
    use_small("tdd_pattern: DDDSU", "", "", "");
    scenario.shapes->cells[BB_DOWNLINK].has_mac = true;
    assert_int_equal(launches_of(BB_FLOW_DOWNLINK, BB_STAGE_RZF_WEIGHTS),
                     launches_of(BB_FLOW_DOWNLINK, BB_STAGE_ENCODE));
    assert_int_equal(launches_of(BB_FLOW_DOWNLINK, BB_STAGE_COPY), 0);
}

TEST(a_gpu_that_did_not_make_a_sounding_pays_for_fetching_it)
{
    use_whole_slots("64x16-downlink", "sim:a100*2");
    scenario.tuning.spread = BB_SPREAD_ALWAYS;
    assert_between(launches_of(BB_FLOW_DOWNLINK, BB_STAGE_COPY), 20, 30);
}

TEST(the_downlink_has_from_its_lead_to_its_deadline)
{
    use_small("tdd_pattern: DDDSU", "", "", "lead_us: 1030, deadline_us: 1000");
    run();
    assert_int_equal(bb_misses(&result.flows[BB_FLOW_DOWNLINK]), BB_LEAST_ROUNDS * 4 / 5);
    assert_int_equal(bb_misses(&result.all), BB_LEAST_ROUNDS * 4 / 5);
    assert_int_equal(find_bound().cells, 0);
    assert_string_equal(find_bound().limit, "critical_path");
    assert_int_equal(cells_held(2), 0);
    use_small("tdd_pattern: DDDSU", "", "", "lead_us: 1330, deadline_us: 1000");
    run();
    assert_int_equal(bb_misses(&result.all), 0);
}

TEST(the_way_out_bounds_the_downlink_and_no_policy_passes_that)
{
    /* Three slots of 6.85 MB take 791 us of a link of 26 GB/s, and must be out 2250 us after the first is released. */
    use_whole_slots("64x16-downlink", "sim:a100*2");
    assert_int_equal(find_bound().cells, 5);
    assert_string_equal(find_bound().limit, "link_out");
    for (scenario.tuning.policy = 0; scenario.tuning.policy < BB_POLICIES; scenario.tuning.policy++)
        assert_between(cells_held(7), scenario.tuning.policy == BB_POLICY_LROC ? 4 : 2, 5);
    scenario.pool.adapter_ns_per_byte = 1 / 26.0f;
    assert_int_equal(find_bound().cells, 2);
    assert_string_equal(find_bound().limit, "adapter");
}

TEST(soundings_let_a_downlink_slot_that_is_due_earlier_go_out_first)
{
    double downlink_us[2], sounding_us[2];
    for (int lroc = 0; lroc < 2; lroc++) {
        use_whole_slots("64x16-both", "sim:a100*2");
        scenario.cells = 4;
        /* So slow that the soundings are ready first. */
        for (int device = 0; device < scenario.pool.devices; device++)
            scenario.pool.models[device].stages[BB_STAGE_ENCODE].fixed_ns += 400 * BB_US;
        scenario.tuning.policy = lroc ? BB_POLICY_LROC : BB_POLICY_FRAME;
        run();
        downlink_us[lroc] = result.flows[BB_FLOW_DOWNLINK].latency_us[BB_P90];
        sounding_us[lroc] = result.flows[BB_FLOW_SOUNDING].latency_us[BB_P90];
    }
    assert_int_equal(bb_misses(&result.all), 0);
    assert_true(downlink_us[1] < downlink_us[0] - 50 && sounding_us[1] > sounding_us[0]);
}

TEST(a_downlink_slot_that_is_too_large_for_one_device_is_spread)
{
    for (int lroc = 0; lroc < 2; lroc++) {
        use_whole_slots("128x32-both", "sim:a100*4");
        /* Even where its weights are, it takes one of them over 900 us. */
        scenario.shapes->deadline_ns[BB_DOWNLINK] = 850 * BB_US;
        scenario.tuning.policy = lroc ? BB_POLICY_LROC : BB_POLICY_FRAME;
        run();
        assert_between(bb_miss_rate(&result.flows[BB_FLOW_DOWNLINK]), lroc ? 0 : 0.9, lroc ? 0 : 1);
    }
}

TEST(a_cell_stays_where_its_soundings_and_weights_are)
{
    use_grid("64x16-uplink", "sim:a100*4");
    scenario.cells = 4;
    scenario.tuning.spread = BB_SPREAD_OFF;
    assert_int_equal(launches_of(BB_FLOW_UPLINK, BB_STAGE_RZF_WEIGHTS), 4 * 20);
    assert_int_equal(launches_of(BB_FLOW_UPLINK, BB_STAGE_COPY), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_slot_of_the_pattern_counts_in_its_own_flow_with_either_split),
        cmocka_unit_test(an_h100_holds_twelve_cells_of_category_b_with_their_weights_and_soundings),
        cmocka_unit_test(an_s_slot_sends_the_downlink_symbols_that_it_has),
        cmocka_unit_test(users_sound_at_their_own_times_and_also_while_they_pause),
        cmocka_unit_test(each_direction_computes_weights_once_for_each_sounding_where_that_was_made),
        cmocka_unit_test(a_cell_stays_where_its_soundings_and_weights_are),
        cmocka_unit_test(with_a_mac_every_slot_computes_them),
        cmocka_unit_test(a_gpu_that_did_not_make_a_sounding_pays_for_fetching_it),
        cmocka_unit_test(the_downlink_has_from_its_lead_to_its_deadline),
        cmocka_unit_test(the_way_out_bounds_the_downlink_and_no_policy_passes_that),
        cmocka_unit_test(soundings_let_a_downlink_slot_that_is_due_earlier_go_out_first),
        cmocka_unit_test(a_downlink_slot_that_is_too_large_for_one_device_is_spread),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    tear_down();
    return failed;
}
