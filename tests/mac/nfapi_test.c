/* A real daemon with a simulated radio and no UE, and a VNF that comes late, goes, and misbehaves. */
#include "tests/mac/vnf.h"

#include <signal.h>

#include "tests/support/rfsim_ue.h"

enum { PCI = 417, SLOTS_PER_FRAME = 20, SLOT_SAMPLES = 7680, OCCASIONS = 3 /* in a request */ };

static void configure_cell(const char *keys, const char *mac_keys)
{
    site_configure("pool: {devices: ['cpu:1']}\n"
                   "cells: [{name: a, pci: 417, scs_khz: 30, prbs: 24, mac: {%s}, %s,\n"
                   "         fronthaul: {transport: rfsim, listen: '@:24043'}}]\n",
                   mac_keys, keys);
}

static void start_daemon(void)
{
    configure_cell("antennas: 2", VNF_KEYS);
    site_start();
}

static int64_t count_of(const char *what)
{
    char path[64];
    snprintf(path, sizeof path, "cells.a.%s", what);
    return site_number("stats", path);
}

/* Asks for a PRACH in the last slot of so many frames, each after a pause, and checks that no slot is skipped. */
static void serve_frames(int frames, int64_t pause_ns)
{
    int64_t accepted = count_of("mac.prach"), late = count_of("mac_refusals.late");
    for (int last = -1, left = frames; left;) {
        struct bb_fapi_slot slot = next_slot();
        assert_true(last < 0 || slot.slot == (last + 1) % SLOTS_PER_FRAME);
        if ((last = slot.slot) < SLOTS_PER_FRAME - 1)
            continue;
        bb_sleep_until(bb_now_ns() + pause_ns);
        vnf_send_from(vnf.p7, wire_prach_request(slot.sfn, slot.slot, PCI));
        left--;
    }
    WAIT_UNTIL(count_of("mac.prach") == accepted + (int64_t)frames * OCCASIONS || count_of("mac_refusals.late") > late);
    assert_int_equal(count_of("mac_refusals.late"), late);
}

static int tear_down(void **state)
{
    vnf_close();
    return site_tear_down(state);
}

TEST(a_mac_that_comes_late_or_restarts_is_called_and_gives_its_carrier)
{
    start_daemon();
    WAIT_UNTIL(site_logged("waiting for its MAC: cannot connect to"));
    start_mac(TLVS_PRACH TLVS_TDD, SYMBOLS_DDDSU);
    assert_string_equal(site_text("config", "cells.a.tdd_pattern"), "DDDSU");
    assert_int_equal(site_number("config", "cells.a.carrier_hz"), 3604800000);
    serve_frames(2, 0);
    vnf_close();
    WAIT_UNTIL(site_logged("its MAC is disconnected"));
    close(vnf_bound_socket(SOCK_STREAM, VNF_P5_PORT, false)); /* as OpenAirInterface's MAC binds it */

    connect_mac();
    assert_int_equal(send_config("100c000200090000", ""), BB_FAPI_INVALID_CONFIG);
    WAIT_UNTIL(site_logged("(phyCellId) is 9, but by pci it is 417"));
    assert_int_equal(send_config("1004000a001900000000000000000000", ""), BB_FAPI_INVALID_CONFIG);
    WAIT_UNTIL(site_logged("gives 25 PRBs at 15 kHz, but by prbs and scs_khz it is 24 at 30 kHz"));
    start_mac(TLVS_PRACH "100a000200010000", "");
    assert_string_equal(site_text("config", "cells.a.tdd_pattern"), "");
    serve_frames(2, 0);
    assert_int_equal(count_of("mac.connections"), 3);
    assert_int_equal(count_of("mac_refusals.late"), 0);
}

static void expect_stop(void)
{
    assert_int_equal(wire_at(vnf_hear().bytes, 2, 2), BB_FAPI_STOP_INDICATION);
    assert_true(vnf_can_read(vnf.p5, VNF_PATIENCE_MS));
    assert_int_equal(recv(vnf.p5, &(char){0}, 1, 0), 0);
}

TEST(a_reload_keeps_the_mac_and_its_carrier_unless_it_changes_the_cell)
{
    configure_cell("antennas: 2", VNF_KEYS ", nfapi_p7: '@:25010'");
    site_start();
    start_mac(TLVS_PRACH TLVS_TDD, SYMBOLS_DDDSU);
    assert_int_equal(ntohs(vnf.pnf.sin_port), 25010);
    assert_done("reload", NULL);
    assert_false(site_logged("cell a was changed"));
    assert_string_equal(site_text("config", "cells.a.tdd_pattern"), "DDDSU");
    serve_frames(2, 0);

    configure_cell("antennas: 1", VNF_KEYS ", nfapi_p7: '@:25010'");
    assert_done("reload", NULL);
    expect_stop();
    start_mac(TLVS_PRACH TLVS_TDD, SYMBOLS_DDDSU);
    serve_frames(2, 0);
    assert_int_equal(site_stop(SIGTERM), 0);
    expect_stop();
}

TEST(foreign_malformed_and_late_datagrams_are_counted_and_cost_nothing_else)
{
    start_daemon();
    start_mac(TLVS_PRACH, "");
    serve_frames(2, 0);
    struct bb_fapi_slot slot = next_slot();
    int stranger = vnf_bound_socket(SOCK_DGRAM, VNF_P7_PORT + 1, false);
    vnf_send_from(stranger, wire_prach_request(slot.sfn, slot.slot, PCI));
    close(stranger);
    struct bb_codec damaged = wire_prach_request(slot.sfn, slot.slot, PCI);
    damaged.bytes[damaged.end - 1] ^= 1;
    vnf_send_from(vnf.p7, damaged);
    vnf_send_from(vnf.p7, (struct bb_codec){damaged.bytes, .end = 0});
    vnf_send_from(vnf.p7, wire_prach_request((slot.sfn + BB_FRAMES - 1) % BB_FRAMES, slot.slot, PCI));
    assert_int_equal(wire_at(vnf_hear().bytes, P5_HEADER + 4, 2), BB_FAPI_UL_TTI_REQUEST << 8 | BB_FAPI_INVALID_SFN);
    serve_frames(2, 0);
    assert_int_equal(count_of("mac_refusals.foreign"), 1);
    assert_int_equal(count_of("mac_refusals.malformed"), 2);
    assert_int_equal(count_of("mac_refusals.late"), 1);
    assert_int_equal(count_of("mac.connections"), 1);
}

/* The pause is longer than any wait that goes by the clock. */
TEST(a_simulated_radio_waits_for_a_slow_mac)
{
    start_daemon();
    start_mac(TLVS_PRACH, "");
    serve_frames(3, 150 * BB_MS);
    assert_int_equal(count_of("mac_refusals.late") + count_of("mac.slots_skipped"), 0);
}

/* It empties its socket before it answers. The pause is a small part of what a real radio would leave it. */
TEST(a_simulated_radio_waits_for_a_mac_that_reads_ahead)
{
    enum { FRAMES = 2 };
    site_configure("pool: {devices: ['cpu:1']}\n"
                   "cells: [{name: a, pci: 417, scs_khz: 30, prbs: 24, antennas: 1, mac: {%s},\n"
                   "         fronthaul: {transport: rfsim, listen: '@:24043', time_scale: 60}}]\n",
                   VNF_KEYS);
    site_start();
    start_mac(TLVS_PRACH, "");
    struct rfsim_ue ue;
    assert_true(rfsim_ue_connect(&ue, air_address(), 24043));
    rfsim_ue_send(&ue, ue.timestamp + INT64_C(1000) * SLOT_SAMPLES, NULL, 1, 1);
    for (int left = FRAMES; left;) {
        struct bb_fapi_slot slot = next_slot();
        if (slot.slot < SLOTS_PER_FRAME - 1)
            continue;
        for (int64_t end_ns = bb_now_ns() + 20 * BB_MS; bb_now_ns() < end_ns;)
            if (vnf_can_read(vnf.p7, 1))
                vnf_receive(&(int){0});
        vnf_send_from(vnf.p7, wire_prach_request(slot.sfn, slot.slot, PCI));
        left--;
    }
    WAIT_UNTIL(count_of("mac.prach") == (int64_t)FRAMES * OCCASIONS || count_of("mac_refusals.late"));
    assert_int_equal(count_of("mac_refusals.late"), 0);
    rfsim_ue_close(&ue);
}

/* A UE takes the time there. */
TEST(a_mac_that_starts_late_in_the_frame_numbers_first_hears_of_frame_0)
{
    start_daemon();
    struct rfsim_ue ue;
    assert_true(rfsim_ue_connect(&ue, air_address(), 24043));
    const int64_t late = INT64_C(600) * SLOTS_PER_FRAME * SLOT_SAMPLES;
    rfsim_ue_send(&ue, late, NULL, 1, 1);
    while (ue.timestamp < late - SLOT_SAMPLES)
        assert_true(rfsim_ue_hear(&ue));
    rfsim_ue_close(&ue);
    start_mac(TLVS_PRACH, "");
    struct bb_fapi_slot first = next_slot();
    assert_true(first.sfn == 0 && first.slot == 0);
    serve_frames(2, 0);
    assert_int_equal(count_of("mac_refusals.late") + count_of("mac.slots_skipped"), 0);
}

TEST(a_reload_is_refused_if_p7_or_sctp_cannot_be_had)
{
    start_daemon();
    start_mac(TLVS_PRACH, "");
    configure_cell("antennas: 2", VNF_KEYS ", nfapi_p7: '@:25011'");
    assert_refused("reload", NULL, ":25011: Address already in use");
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_SCTP);
    configure_cell("antennas: 2", "nfapi: '@:25001'");
    if (fd < 0)
        assert_refused("reload", NULL, "this kernel has no SCTP");
    else
        close(fd);
    serve_frames(1, 0);
}

int main(void)
{
#define NFAPI_TEST(name) cmocka_unit_test_setup_teardown(name, site_set_up, tear_down)
    const struct CMUnitTest tests[] = {
        NFAPI_TEST(a_mac_that_comes_late_or_restarts_is_called_and_gives_its_carrier),
        NFAPI_TEST(a_reload_keeps_the_mac_and_its_carrier_unless_it_changes_the_cell),
        NFAPI_TEST(foreign_malformed_and_late_datagrams_are_counted_and_cost_nothing_else),
        NFAPI_TEST(a_simulated_radio_waits_for_a_slow_mac),
        NFAPI_TEST(a_simulated_radio_waits_for_a_mac_that_reads_ahead),
        NFAPI_TEST(a_mac_that_starts_late_in_the_frame_numbers_first_hears_of_frame_0),
        NFAPI_TEST(a_reload_is_refused_if_p7_or_sctp_cannot_be_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
