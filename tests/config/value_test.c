#include "tests/config/parse.h"

#include <arpa/inet.h>
#include <locale.h>
#include <stdio.h>

TEST(numbers_are_read_as_people_write_them)
{
    static const struct {
        const char *text;
        int64_t value;
    } numbers[] = {{"\"30\"", 30},
                   {"030", 30},
                   {"089", 89},
                   {"+30", 30},
                   {"30.0", 30},
                   {"0x1E", 30},
                   {"3.5e9", 3500000000},
                   {"3.61914E+9", 3619140000},
                   {"28_000_000_001", 28000000001}};
    for (int i = 0; i < BB_COUNT(numbers); i++) {
        char text[256];
        snprintf(text, sizeof text, CELL "    carrier_hz: %s", numbers[i].text);
        assert_int_equal(parse_cell(text).cell.carrier_hz, numbers[i].value);
    }
    assert_int_equal(parse_cell(CELL_WITH("scs_khz: 60.0, prbs: 1")).cell.scs_khz, 60);
}

TEST(a_bad_number_gets_its_range)
{
    assert_refused(CELL "    deadline_us: 0", "c.yaml:7: cells[0].deadline_us: 0 is out of range (1 to 10000000)");
    assert_refused(CELL "    deadline_us: 2 ms", "\"2 ms\" is not a number (1 to 10000000)");
    assert_refused(CELL "    carrier_hz: 3.5", "3.5 is not a whole number");
    assert_refused(CELL "    carrier_hz: nan", "is not a number");
    assert_refused(CELL "    carrier_hz: 1e999", "is not a number");
    assert_refused(CELL "    uplink: {max_iterations: 51}", "(1 to 50)");
    assert_refused(CELL "    uplink: {users: [{rnti: 4294967297, mcs: 1}]}", "rnti: 4294967297 is out of range");
    assert_refused(CELL "    fronthaul:\n      time_scale: 1,5",
                   "c.yaml:8: cells[0].fronthaul.time_scale: \"1,5\" is not a number (0.01 to 100000); write decimals");
    assert_refused(CELL_WITH("scs_khz: 45, prbs: 1"), "\"45\" is not allowed; use 15, 30, 60 or 120");
    assert_refused("version: 2\n" CELL, "version: \"2\" is not allowed; use 1");
}

TEST(a_locale_with_a_decimal_comma_changes_nothing)
{
    if (!setlocale(LC_ALL, "de_DE.UTF-8")) {
        print_message("skipped: the locale de_DE.UTF-8 is not installed\n");
        skip();
    }
    assert_true(parse_cell(CELL "    fronthaul: {time_scale: 2.5}").fronthaul.time_scale == 2.5);
    assert_refused(CELL "    fronthaul: {time_scale: 0}", "(0.01 to 100000)");
    setlocale(LC_ALL, "C");
}

TEST(words_are_read_in_any_case_and_names_in_any_script)
{
    struct bb_cell_config a = parse_cell("cells: [{name: 東京-Ω, pci: 1, scs_khz: 30, prbs: 1, antennas: 1, "
                                         "tdd_pattern: dddSu, uplink: {detector: ZF}}]");
    assert_string_equal(a.name, "東京-Ω");
    assert_string_equal(a.cell.tdd_pattern, "DDDSU");
    assert_int_equal(a.cell.detector, BB_DETECTOR_ZF);
    assert_refused(CELL "    tdd_pattern: DDXU", "is not a pattern");
    assert_refused("cells: [{name: \"a\\nb\"}]", "control character");
}

TEST(texts_must_fit_where_they_go)
{
    char text[512];
    snprintf(text, sizeof text, CELL "control: {socket: /%0106d}", 0);
    bb_config_free(parse(text));
    snprintf(text, sizeof text, CELL "control: {socket: /%0107d}", 0);
    assert_refused(text, "control.socket: is 108 bytes long (1 to 107)");
    snprintf(text, sizeof text, "cells: [{name: %064d}]", 0);
    assert_refused(text, "name: is 64 bytes long (1 to 63)");
    int used = snprintf(text, sizeof text, CELL "    tdd_pattern: ");
    memset(text + used, 'U', 161);
    text[used + 161] = '\0';
    assert_refused(text, "has too many slots (at most 160)");
    assert_refused(CELL "    uplink: {users: [{rnti: 1, mcs: 1, dmrs: {ports: [0, 1, 2, 3, 4]}}]}", "too many ports");
}

TEST(addresses_are_numeric)
{
    struct bb_cell_config a = parse_cell(CELL "    fronthaul: {listen: localhost:5000, radio: \"[::1]:65535\"}");
    const struct sockaddr_in *v4 = (const void *)&a.fronthaul.listen.socket;
    const struct sockaddr_in6 *v6 = (const void *)&a.fronthaul.radio.socket;
    assert_int_equal(a.fronthaul.listen.length, sizeof *v4);
    assert_int_equal(v4->sin_addr.s_addr, htonl(INADDR_LOOPBACK));
    assert_int_equal(v4->sin_port, htons(5000));
    assert_int_equal(a.fronthaul.radio.length, sizeof *v6);
    assert_true(IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr));
    assert_int_equal(v6->sin6_port, htons(65535));
    assert_refused(CELL "    fronthaul: {listen: 127.0.0.1}", "not a numeric address");
    assert_refused(CELL "    fronthaul: {listen: radio.invalid:5000}", "not a numeric address");
    assert_refused(CELL "    fronthaul: {listen: \"::1:5000\"}", "not a numeric address");
    assert_refused(CELL "    fronthaul: {listen: 127.0.0.1:65536}", "port 65536 is out of range");
    assert_refused(CELL "    fronthaul: {listen: 127.0.0.1:0}", "port 0 is out of range");
}

TEST(devices_are_a_list_or_one_text)
{
    static const char *const texts[] = {CELL "pool: {devices: [cuda:1, cuda:0, cpu:4, cpu]}",
                                        CELL "pool:\n  devices: CUDA:1 , cuda:0,cpu:4, cpu"};
    const struct bb_device_config wanted[] = {
        {BB_DEVICE_CUDA, 1, ""}, {BB_DEVICE_CUDA, 0, ""}, {BB_DEVICE_CPU, 4, ""}, {BB_DEVICE_CPU, BB_DEVICE_ALL, ""}};
    for (int i = 0; i < BB_COUNT(texts); i++) {
        struct bb_config *config = parse(texts[i]);
        assert_int_equal(config->pool.device_count, 4);
        assert_memory_equal(config->pool.devices, wanted, sizeof wanted);
        bb_config_free(config);
    }
    assert_refused(CELL "pool: {devices: [cuda:0, cuda:0]}", "c.yaml:7: pool.devices: cuda:0 names a GPU twice");
    assert_refused(CELL "pool: {devices: [cuda, cuda:1]}", "names a GPU twice");
    assert_refused(CELL "pool: {devices: [cpu, auto]}", "must stand alone");
    assert_refused(CELL "pool: {devices: cpu:0}", "workers (1 to 256)");
    assert_refused(CELL "pool: {devices: cuda:-1}", "the index of a GPU");
    assert_refused(CELL "pool: {devices: \"cpu,\"}", "\"\" is not a device");
    assert_refused(CELL "pool: {devices: [cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu,cpu]}",
                   "at most 16");
}

TEST(sim_devices_are_named_and_repeated)
{
    struct bb_config *config =
        parse_for(BB_CONFIG_MODEL, CELL "pool: {devices: [sim:a100*2, SIM:My GPUs/a.yaml * 3, sim:v100]}");
    static const char *const wanted[] = {"a100", "a100", "My GPUs/a.yaml", "My GPUs/a.yaml", "My GPUs/a.yaml", "v100"};
    assert_int_equal(config->pool.device_count, BB_COUNT(wanted));
    for (int i = 0; i < BB_COUNT(wanted); i++) {
        assert_int_equal(config->pool.devices[i].kind, BB_DEVICE_SIM);
        assert_string_equal(config->pool.devices[i].profile, wanted[i]);
    }
    bb_config_free(config);
    assert_refused(CELL "pool: {devices: sim:a100}", "c.yaml:7: pool.devices: sim:a100 is a model");
    assert_refused_for(BB_CONFIG_MODEL, CELL "pool: {devices: sim}", "needs a profile");
    assert_refused_for(BB_CONFIG_MODEL, CELL "pool: {devices: sim:*2}", "needs a profile");
    assert_refused_for(BB_CONFIG_MODEL, CELL "pool: {devices: sim:a100*0}", "after the * (1 to 16)");
    assert_refused_for(BB_CONFIG_MODEL, CELL "pool: {devices: [sim:a*9, sim:b*8]}", "at most 16");
    char text[512];
    snprintf(text, sizeof text, CELL "pool: {devices: sim:%0256d}", 0);
    assert_refused_for(BB_CONFIG_MODEL, text, "is 256 bytes long (1 to 255)");
}

TEST(cpus_are_listed_as_linux_or_yaml_lists_them)
{
    static const char *const texts[] = {CELL "realtime:\n  device_cpus: 2-4,8",
                                        CELL "realtime: {device_cpus: [8, 2 - 4]}",
                                        CELL "realtime: {device_cpus: '2, 3, 4, 8'}"};
    for (int i = 0; i < BB_COUNT(texts); i++) {
        struct bb_config *config = parse(texts[i]);
        const cpu_set_t *cpus = &config->realtime.device_cpus;
        assert_true(config->pool.cores == 4 && CPU_ISSET(2, cpus) && CPU_ISSET(4, cpus) && CPU_ISSET(8, cpus));
        bb_config_free(config);
    }
    static const char *const wrong[] = {"4-2", "1024", "'1,'", "-1", "2-", "a", "1-2-3", "99999999999999999999"};
    for (int i = 0; i < BB_COUNT(wrong); i++) {
        char text[256];
        snprintf(text, sizeof text, CELL "realtime:\n  engine_cpus: %s", wrong[i]);
        assert_refused(text, "is not a list of CPUs (0 to 1023)");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_as_people_write_them),
        cmocka_unit_test(a_bad_number_gets_its_range),
        cmocka_unit_test(a_locale_with_a_decimal_comma_changes_nothing),
        cmocka_unit_test(words_are_read_in_any_case_and_names_in_any_script),
        cmocka_unit_test(texts_must_fit_where_they_go),
        cmocka_unit_test(addresses_are_numeric),
        cmocka_unit_test(devices_are_a_list_or_one_text),
        cmocka_unit_test(sim_devices_are_named_and_repeated),
        cmocka_unit_test(cpus_are_listed_as_linux_or_yaml_lists_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
