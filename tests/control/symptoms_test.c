#include "control/symptoms.h"

#include "base/clock.h"
#include "tests/support/test.h"

static struct {
    struct bb_crc_watch crcs;
    struct bb_crc_counts counts;
    struct bb_mac_watch mac;
    struct bb_mac_stats stats;
    int64_t now_ns;
} rig;

static int reset(void **state __attribute__((unused)))
{
    memset(&rig, 0, sizeof rig);
    rig.now_ns = 100 * BB_SECOND;
    return 0;
}

/* The status after a second with so many blocks. */
static const char *second_of(int ok, int failed, int silent, bool has_mac)
{
    rig.counts.ok += (uint64_t)ok;
    rig.counts.failed += (uint64_t)failed + (uint64_t)silent;
    rig.counts.undetected += (uint64_t)silent;
    bb_crc_watch_look(&rig.crcs, rig.counts, has_mac, rig.now_ns += BB_SECOND, BB_SECOND);
    return rig.crcs.fault ? rig.crcs.fault : "";
}

TEST(failing_blocks_degrade_a_cell_until_they_decode_or_stop)
{
    assert_string_equal(second_of(50, 150, 0, true), "");
    assert_contains(second_of(1, 199, 0, true), "fails its CRC");
    assert_string_equal(second_of(100, 10, 0, true), "");
    assert_string_equal(second_of(0, 10, 0, true), "");
    assert_contains(second_of(0, 10, 0, true), "fails its CRC");
    assert_string_equal(second_of(0, 0, 0, true), "");
}

TEST(a_macs_grants_to_ues_that_have_left_are_no_fault_unless_they_go_on)
{
    for (int i = 0; i < 10; i++) {
        assert_string_equal(second_of(0, 0, 100, true), "");
        assert_string_equal(second_of(0, 0, 0, true), "");
    }
    assert_string_equal(second_of(3, 0, 1000, true), "");
    assert_contains(second_of(0, 2, 400, true), "no user is detected");
    assert_string_equal(second_of(1, 0, 0, true), "");
}

TEST(configured_users_are_meant_to_send)
{
    assert_contains(second_of(0, 0, 20, false), "no user is detected");
}

static const char *mac_second(int slots, int skipped, int accepted, int late)
{
    bb_counter_add(&rig.stats.events[BB_MAC_SLOTS], (uint64_t)slots);
    bb_counter_add(&rig.stats.events[BB_MAC_SLOTS_SKIPPED], (uint64_t)skipped);
    bb_counter_add(&rig.stats.events[BB_MAC_PUSCH], (uint64_t)accepted);
    bb_counter_add(&rig.stats.refusals[BB_MAC_LATE], (uint64_t)late);
    bb_mac_watch_look(&rig.mac, &rig.stats, rig.now_ns += BB_SECOND, BB_SECOND);
    return rig.mac.fault ? rig.mac.fault : "";
}

TEST(a_mac_may_be_idle_but_not_absent_frozen_or_always_late)
{
    assert_string_equal(mac_second(0, 0, 0, 0), "no MAC is connected");
    rig.stats.state = BB_MAC_CONFIGURED;
    assert_contains(mac_second(0, 5000, 0, 0), "not running");
    rig.stats.state = BB_MAC_RUNNING;
    assert_string_equal(mac_second(10, 0, 0, 0), "");
    assert_string_equal(mac_second(2000, 0, 0, 0), "");
    assert_contains(mac_second(300, 1700, 0, 0), "not reading");
    assert_string_equal(mac_second(1900, 100, 100, 100), "");
    assert_contains(mac_second(2000, 0, 0, 400), "all refused (late)");
    assert_string_equal(mac_second(2000, 0, 400, 0), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(failing_blocks_degrade_a_cell_until_they_decode_or_stop, reset),
        cmocka_unit_test_setup(a_macs_grants_to_ues_that_have_left_are_no_fault_unless_they_go_on, reset),
        cmocka_unit_test_setup(configured_users_are_meant_to_send, reset),
        cmocka_unit_test_setup(a_mac_may_be_idle_but_not_absent_frozen_or_always_late, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
