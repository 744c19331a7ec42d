#include "tests/config/parse.h"

#include <stdio.h>
#include <unistd.h>

#include "base/random.h"

static const char EVERY_KEY[] =
    "version: 1\n"
    "pool: {devices: [cuda:1, cpu:3], policy: lroc}\n"
    "control: {socket: /tmp/c.sock}\n"
    "output: {blocks: b.jsonl}\n"
    "cells:\n"
    "  - {name: a, pci: 9, scs_khz: 30, prbs: 51, bandwidth_mhz: 20, antennas: 8, fft_size: 768,\n"
    "     carrier_hz: 3489420000, tdd_pattern: DDDSU, special_slot: {downlink: 2, uplink: 11}, deadline_us: 900,\n"
    "     fronthaul: {split: 8, transport: udp, listen: 127.0.0.1:5000, radio: 127.0.0.1:5001, clock: radio,\n"
    "                 time_scale: 2.5, wait_us: 0, compression: none, iq_bits: 16},\n"
    "     uplink: {beams: 6, detector: zf, channel_from: dmrs, max_iterations: 7, users: [\n"
    "       {rnti: 0x4601, mcs: 5, mcs_table: qam256, rv: 2, tbs_lbrm_bytes: 159749, prb_start: 3, prbs: 20,\n"
    "        symbol_start: 1, symbols: 12, scrambling_id: 33,\n"
    "        dmrs: {ports: [4, 5, 10], type: 2, length: 2, additional_position: 0, type_a_position: 3,\n"
    "               cdm_groups_without_data: 3, id: 44, n_scid: 1}}]}}\n"
    "  - {name: b, pci: 1, scs_khz: 120, prbs: 32, antennas: 64}\n";

TEST(every_key_reaches_its_field)
{
    struct bb_config *config = parse(EVERY_KEY);
    assert_int_equal(config->pool.device_count, 2);
    assert_string_equal(config->control_socket, "/tmp/c.sock");
    assert_string_equal(config->blocks_path, "b.jsonl");
    assert_int_equal(config->cell_count, 2);
    const struct bb_cell_config *a = &config->cells[0];
    const struct bb_cell *cell = &a->cell;
    int64_t got[] = {cell->pci,           cell->scs_khz,    cell->prbs,    cell->antennas,       cell->fft_size,
                     a->fft_size_given,   cell->carrier_hz, cell->beams,   cell->detector,       cell->max_iterations,
                     cell->max_layers,    a->deadline_us,   a->user_count, a->fronthaul.wait_us, cell->special_downlink,
                     cell->special_uplink};
    int64_t wanted[] = {9, 30, 51, 8, 768, 1, 3489420000, 6, BB_DETECTOR_ZF, 7, 3, 900, 1, 0, 2, 11};
    assert_memory_equal(got, wanted, sizeof wanted);
    assert_string_equal(cell->tdd_pattern, "DDDSU");
    assert_string_equal(a->fronthaul.listen.text, "127.0.0.1:5000");
    assert_string_equal(a->fronthaul.radio.text, "127.0.0.1:5001");
    assert_true(a->fronthaul.time_scale == 2.5);
    struct bb_grant user = {0x4601,
                            5,
                            BB_MCS_QAM256,
                            2,
                            159749,
                            3,
                            20,
                            1,
                            12,
                            33,
                            BB_NO_HARQ_ID,
                            false,
                            .dmrs = {{4, 5, 10}, 3, 2, 2, 0, 3, 3, 44, 1, 0}};
    assert_same_grant(&a->users[0], &user);
    assert_int_equal(config->cells[1].cell.max_layers, BB_MAX_DMRS_LAYERS);
    assert_int_equal(config->cells[1].deadline_us, 500);
    bb_config_free(config);
}

TEST(what_is_left_out_has_its_default)
{
    struct bb_config *config = parse(CELL);
    const struct bb_cell_config *a = &config->cells[0];
    assert_int_equal(config->pool.device_count, 1);
    assert_int_equal(config->pool.devices[0].kind, BB_DEVICE_AUTO);
    assert_string_equal(config->control_socket, BB_DEFAULT_SOCKET);
    assert_null(config->blocks_path);
    int got[] = {a->cell.fft_size,       a->fft_size_given,      a->deadline_us,
                 a->fronthaul.wait_us,   a->cell.max_iterations, a->cell.special_downlink,
                 a->cell.special_uplink, a->cell.max_layers,     a->cell.beams,
                 a->user_count,          a->cell.detector,       a->cell.sample_format};
    int wanted[] = {512, 0, 2000, 500, 10, 6, 4, BB_MAX_DMRS_LAYERS, 0, 0, BB_DETECTOR_MMSE, BB_SAMPLES_CI16};
    assert_memory_equal(got, wanted, sizeof wanted);
    assert_true(a->fronthaul.time_scale == 1);
    assert_int_equal(a->fronthaul.listen.length, 0);
    bb_config_free(config);
}

TEST(a_user_takes_defaults_from_keys_that_come_after_it)
{
    struct bb_cell_config a = parse_cell("cells: [{uplink: {users: [{rnti: 1, mcs: 0, prb_start: 4}]},"
                                         " name: a, pci: 7, scs_khz: 30, bandwidth_mhz: 10, antennas: 2}]");
    assert_int_equal(a.users[0].prbs, 20);
    assert_int_equal(a.users[0].scrambling_id, 7);
    assert_int_equal(a.users[0].dmrs.id, 7);
}

#define USERS CELL "    uplink:\n      users:\n        - {rnti: 1, mcs: 1}\n        - rnti: 2\n"

TEST(a_faulty_user_is_pointed_at)
{
    assert_refused(USERS "          mcs_table: qam256\n          mcs: 28\n",
                   "c.yaml:12: cells[0].uplink.users[1].mcs: 28 is not in table qam256 (0 to 27)");
    assert_refused(USERS "          mcs: 1\n          dmrs:\n            ports: [0]\n",
                   "c.yaml:13: cells[0].uplink.users[1].dmrs.ports: port 0 overlaps");
    assert_refused(USERS "          mcs: 1\n", "c.yaml:10: cells[0].uplink.users[1].dmrs.ports: port 0 overlaps");
    assert_refused(USERS "          mcs: 1\n          prb_start: 24\n", "users[1].prb_start: 24 is outside");
    assert_refused(USERS "          mcs: 1\n          prbs: 0\n", "users[1].prbs: 0 is out of range");
    assert_refused(USERS, "c.yaml:10: cells[0].uplink.users[1].mcs: missing");
    assert_refused(CELL "    uplink: {beams: 1, users: [{rnti: 1, mcs: 1, dmrs: {ports: [0, 1]}}]}", "1 beams");
    assert_refused(CELL "    tdd_pattern: DS\n    uplink: {users: [{rnti: 1, mcs: 1}]}", ":7: cells[0].tdd_pattern");
}

TEST(a_wrong_shape_is_named)
{
    assert_refused("pool: {}", "c.yaml:1: cells: missing");
    assert_refused("cells: []", "cells: has 0 entries (1 to 256)");
    assert_refused("cells:\n  name: a", "cells: expected a list");
    assert_refused("cells:\n  -\n", "cells[0]");
    assert_refused("cells: [{name: a}]", "cells[0].pci: missing");
    assert_refused("- a", "c.yaml:1: expected keys, not a list");
    assert_refused("hello", "c.yaml:1: expected lines of `key: value`");
    assert_refused(CELL "    uplink: 3", "c.yaml:7: cells[0].uplink: expected lines");
    assert_refused(CELL "    fft_size: [512]", "fft_size: expected a value, not a list");
    assert_refused(CELL "    tdd_pattern:\n", "c.yaml:7: cells[0].tdd_pattern: has no value");
    assert_refused(CELL "pool: {devices: []}", "the list is empty");
    assert_refused(CELL "pool:\n  devices:\n    - cpu: 2", "no space after a colon");
    assert_refused(CELL "    fronthaul: {time_scale: 1,5}", "c.yaml:7: cells[0].fronthaul.5: unknown key; if it");
    assert_refused(CELL "    uplink: {beams:2}", "a space after the colon");
    assert_refused("common: &c {pci: 1}\n" CELL, "must start with x-");
}

TEST(a_file_is_loaded_or_the_reason_given)
{
    char path[] = "/tmp/bbpool-config-XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, CELL, strlen(CELL)), strlen(CELL));
    struct bb_error error;
    struct bb_config *config = bb_config_load(path, BB_CONFIG_OFFLINE, &error);
    assert_int_equal(bb_config_find_cell(config, "a", &error), 0);
    assert_int_equal(bb_config_find_cell(config, "b", &error), -1);
    assert_string_equal(error.message, "there is no cell \"b\"; the configuration has a");
    bb_config_free(config);
    assert_int_equal(ftruncate(descriptor, 9 << 20), 0);
    assert_null(bb_config_load(path, BB_CONFIG_OFFLINE, &error));
    assert_contains(error.message, "at most 8 MiB");
    close(descriptor);
    unlink(path);
    assert_null(bb_config_load(path, BB_CONFIG_OFFLINE, &error));
    assert_int_equal(error.status, BB_INVALID);
    assert_contains(error.message, "cannot open");
    assert_null(bb_config_load(".", BB_CONFIG_OFFLINE, &error));
    assert_contains(error.message, "cannot read");
}

TEST(options_override_the_pool_wholly_or_not_at_all)
{
    struct bb_pool_config pool = {.devices = {{.kind = BB_DEVICE_AUTO}}, .device_count = 1};
    struct bb_error error;
    assert_true(bb_config_override_pool(&pool, NULL, "lroc", BB_CONFIG_OFFLINE, &error));
    assert_int_equal(pool.devices[0].kind, BB_DEVICE_AUTO);
    assert_true(bb_config_override_pool(&pool, "cpu:1,cpu:1", NULL, BB_CONFIG_OFFLINE, &error));
    assert_false(bb_config_override_pool(&pool, "cpu:1,gpu", NULL, BB_CONFIG_OFFLINE, &error));
    assert_contains(error.message, "--devices: \"gpu\" is not a device");
    assert_false(bb_config_override_pool(&pool, "cuda", "edf", BB_CONFIG_OFFLINE, &error));
    assert_string_equal(error.message,
                        "--policy: \"edf\" is not allowed; use lroc, frame, symbol, task, pinned, round_robin or fifo");
    assert_false(bb_config_override_pool(&pool, "sim:a100*4", NULL, BB_CONFIG_LIVE, &error));
    assert_contains(error.message, "--devices: sim:a100 is a model");
    assert_int_equal(pool.device_count, 2);
    assert_true(bb_config_override_pool(&pool, "sim:a100*4", "symbol", BB_CONFIG_MODEL, &error));
    assert_int_equal(pool.device_count, 4);
    assert_int_equal(pool.tuning.policy, BB_POLICY_SYMBOL);
}

TEST(each_tuning_key_reaches_its_field_from_the_file_and_the_option)
{
    static const struct {
        const char *yaml, *setting;
        struct bb_tuning wanted;
    } cases[] = {
        {"", "lroc.merge=true", {0}},
        {"policy: task", "policy=task", {.policy = BB_POLICY_TASK}},
        {"lroc: {least_slack: false}", "lroc.least_slack=false", {.least_slack = BB_SWITCH_OFF}},
        {"lroc: {reorder: off, merge: on}", "lroc.reorder=0,lroc.merge=1", {.reorder = BB_SWITCH_OFF}},
        {"lroc: {over_commit: No}", "pool.lroc.over_commit=no", {.over_commit = BB_SWITCH_OFF}},
        {"lroc: {coalesce: FALSE}", " lroc.coalesce = off ", {.coalesce = BB_SWITCH_OFF}},
        {"lroc: {learn_mapping: false}", "lroc.learn_mapping=false", {.learn_mapping = BB_SWITCH_OFF}},
        {"lroc: {partial: false}", "lroc.partial=false", {.partial = BB_SWITCH_OFF}},
        {"lroc: {merge: false}", "lroc.merge=false", {.merge = BB_SWITCH_OFF}},
        {"lroc: {spread: off}", "lroc.spread=off", {.spread = BB_SPREAD_OFF}},
        {"lroc: {spread: always}", "lroc.spread=always", {.spread = BB_SPREAD_ALWAYS}},
        {"transfers: {peer_access: false}", "transfers.peer_access=false", {.peer_access = BB_SWITCH_OFF}},
        {"transfers: {peer_from_bytes: 1, pipeline_from_bytes: 2, broadcast_from_bytes: 5e9}",
         "transfers.peer_from_bytes=1, transfers.pipeline_from_bytes=2, transfers.broadcast_from_bytes=5e9",
         {.crossovers = {1, 2, 5000000000}}},
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, CELL "pool: {%s}", cases[i].yaml);
        struct bb_config *config = parse(text);
        assert_memory_equal(&config->pool.tuning, &cases[i].wanted, sizeof cases[i].wanted);
        bb_config_free(config);
        static struct bb_pool_config pool;
        struct bb_error error;
        memset(&pool, 0, sizeof pool);
        assert_true(bb_config_tune_pool(&pool, cases[i].setting, &error));
        assert_memory_equal(&pool.tuning, &cases[i].wanted, sizeof cases[i].wanted);
    }
}

TEST(a_bad_setting_is_named_and_changes_nothing)
{
    static const char *const cases[][2] = {
        {"lroc.merge=off,lroc.sprad=off", "--pool: \"lroc.sprad=off\": unknown key; the nearest known one is spread"},
        {"spread=off", "it belongs under pool.lroc"},
        {"lroc.merge=off,", "expected KEY=VALUE"},
        {"lroc.merge", "expected KEY=VALUE"},
        {"lroc.merge=maybe", "use true or false"},
        {"lroc=off", "expected keys under it"},
        {"policy.x=1", "policy has no keys under it"},
        {"devices=cpu", "--devices"},
        {"transfers.peer_from_bytes=0", "out of range (1 to"},
    };
    struct bb_pool_config pool = {0};
    struct bb_error error;
    for (int i = 0; i < BB_COUNT(cases); i++) {
        assert_false(bb_config_tune_pool(&pool, cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
    }
    assert_true(bb_config_tune_pool(&pool, NULL, &error));
    assert_int_equal(pool.tuning.merge, BB_SWITCH_ON);
}

TEST(only_a_model_takes_samples_of_fewer_than_8_bits)
{
    const char *text = CELL "    fronthaul: {split: 7.2, compression: bfp, iq_bits: 7, listen: 127.0.0.1:5000}";
    struct bb_config *config = parse_for(BB_CONFIG_MODEL, text);
    assert_int_equal(bb_cell_prb_bytes(&config->cells[0].cell), 22);
    bb_config_free(config);
    assert_refused_for(BB_CONFIG_LIVE, text, "c.yaml:7: cells[0].fronthaul.iq_bits: 7 is too few (8 to 16)");
    assert_refused_for(BB_CONFIG_MODEL, CELL "    fronthaul: {split: 7.2, iq_bits: 17}", "(1 to 16)");
}

TEST(a_damaged_file_is_read_or_refused_with_its_line)
{
    static const char damage[] = "[]{}:,-&*<\"' \n\t#09x.\xff";
    struct bb_random random = {1};
    for (int round = 0; round < 3000; round++) {
        char text[sizeof EVERY_KEY];
        memcpy(text, EVERY_KEY, sizeof text);
        for (int i = 0; i <= round % 3; i++)
            text[bb_random_below(&random, sizeof text - 1)] = damage[bb_random_below(&random, sizeof damage)];
        struct bb_error error;
        struct bb_config *config = bb_config_parse("c.yaml", text, sizeof text - 1, BB_CONFIG_OFFLINE, &error);
        if (!config) {
            assert_int_equal(error.status, BB_INVALID);
            assert_in_range(strtol(error.message + strlen("c.yaml:"), NULL, 10), 1, 19);
        }
        bb_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_reaches_its_field),
        cmocka_unit_test(what_is_left_out_has_its_default),
        cmocka_unit_test(a_user_takes_defaults_from_keys_that_come_after_it),
        cmocka_unit_test(a_faulty_user_is_pointed_at),
        cmocka_unit_test(a_wrong_shape_is_named),
        cmocka_unit_test(a_file_is_loaded_or_the_reason_given),
        cmocka_unit_test(options_override_the_pool_wholly_or_not_at_all),
        cmocka_unit_test(each_tuning_key_reaches_its_field_from_the_file_and_the_option),
        cmocka_unit_test(a_bad_setting_is_named_and_changes_nothing),
        cmocka_unit_test(only_a_model_takes_samples_of_fewer_than_8_bits),
        cmocka_unit_test(a_damaged_file_is_read_or_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
