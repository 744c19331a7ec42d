/* On a made-up sysfs: CPUs 0 and 1 and the GPU on node 0, and CPUs 2 and 3 on node 1. */
#include "doctor/checks.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/config/parse.h"

static char sys[] = "/tmp/bbpool-numa-XXXXXX";

static void put(const char *name, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", sys, name);
    for (char *slash = path + sizeof sys; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static int make_host(void **state __attribute__((unused)))
{
    static const char *const files[][2] = {
        {"devices/system/node/node0/cpu0", ""},       {"devices/system/node/node0/cpu1", ""},
        {"devices/system/node/node0/cpulist", "0-1"}, {"devices/system/node/node1/cpu2", ""},
        {"devices/system/node/node1/cpu3", ""},       {"class/net/near/device/numa_node", "0"},
        {"class/net/far/device/numa_node", "1"},      {"class/net/free/device/numa_node", "-1"},
        {"bus/pci/devices/gpu/vendor", "0x10de"},     {"bus/pci/devices/gpu/class", "0x030200"},
        {"bus/pci/devices/gpu/numa_node", "0"},       {"bus/pci/devices/bridge/vendor", "0x10de"},
        {"bus/pci/devices/bridge/class", "0x060400"}, {"bus/pci/devices/bridge/numa_node", "1"}};
    if (!mkdtemp(sys))
        return -1;
    for (int i = 0; i < BB_COUNT(files); i++)
        put(files[i][0], files[i][1]);
    return 0;
}

static int remove_one(const char *path, const struct stat *status __attribute__((unused)),
                      int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
    return remove(path);
}

static int remove_host(void **state __attribute__((unused)))
{
    return nftw(sys, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* The card is served by the second thread of each kind. */
static void expect(const char *card, const char *keys, int warnings, const char *part)
{
    char text[400];
    snprintf(text, sizeof text, CELL "%s", keys);
    struct bb_doctor doctor = {parse(text), .checks = json_array()};
    struct bb_link_load link = {.cells = {1, 1}, .threads = {2, 2}};
    snprintf(link.name, sizeof link.name, "%s", card);
    bb_doctor_check_numa(&doctor, sys, &link, 1);
    char *found = json_dumps(doctor.checks, 0);
    assert_contains(found, part);
    assert_int_equal(doctor.counts[BB_WARNING], warnings);
    free(found);
    json_decref(doctor.checks);
    bb_config_free(doctor.config);
}

TEST(a_card_wants_the_gpu_and_its_threads_on_its_own_node)
{
    expect("near", "realtime: {engine_cpus: 0-1}", 0, "near is on node 0, which has a GPU");
    expect("far", "realtime: {engine_cpus: 2}", 1, "far is on node 1, which has no GPU");
    expect("near", "", 2, "what receives on it may run on node 1");
    expect("free", "", 0, "free belongs to no node");
}

TEST(only_the_threads_that_serve_the_card_count)
{
#define THREADS "packets: {receive_threads: 2, send_threads: 2}\n"
    expect("near", THREADS "realtime: {receive_cpus: 0-2, send_cpus: 1}", 0, "as is what receives on it");
    expect("near", THREADS "realtime: {receive_cpus: 1-2, engine_cpus: 0}", 1, "set realtime.receive_cpus to some of");
    expect("near", THREADS "realtime: {receive_cpus: 0, send_cpus: 3}", 1, "what sends on it is pinned on node 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_card_wants_the_gpu_and_its_threads_on_its_own_node),
        cmocka_unit_test(only_the_threads_that_serve_the_card_count),
    };
    return cmocka_run_group_tests(tests, make_host, remove_host);
}
