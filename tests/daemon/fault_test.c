/* Devices, radios, clients and disks that fail, against the real daemon. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/site.h"

static const struct bb_sender_options PLAIN = {.stream = 1};

static struct air *start(const char *pool, const char *cell)
{
    site_configure("pool: {%s}\ncells:\n%s", pool, cell);
    site_start();
    return site_add_radio("a", PLAIN);
}

static void reload(const char *pool, const char *cell)
{
    site_configure("pool: {%s}\ncells:\n%s", pool, cell);
    assert_done("reload", NULL);
}

static void await_arrival(const struct air *radio)
{
    WAIT_UNTIL(site_number("stats", "cells.a.fronthaul.slots_complete") == radio->sent);
}

/* Nothing counts as a hang at first. That leaves the test all the time it needs to put slots on the first device, and
 * to make the second one active again. */
static void strand(struct air *radio, int slots, const char *second)
{
    assert_done("device drain", second);
    air_send(radio, slots);
    await_arrival(radio);
    assert_done("device add", second);
}

TEST(a_cpu_device_that_hangs_is_taken_out_and_its_slots_run_elsewhere)
{
    struct air *radio = start("devices: 'cpu:1,cpu:1', hang_ms: 0", CELL("a", 10));
    site_freeze("bb-worker", 0);
    strand(radio, 3, "cpu1");
    assert_int_equal(site_accounted("a"), 0);
    reload("devices: 'cpu:1,cpu:1', hang_ms: 1000", CELL("a", 10));
    site_expect(radio, 0);
    assert_int_equal(site_number("stats", "cells.a.reruns"), 3);
    assert_string_equal(site_text("status", "devices.cpu0.state"), "failed");
    assert_contains(site_text("status", "devices.cpu0.reason"), "it hangs");
    assert_string_equal(site_text("status", "health"), "degraded");
    assert_refused("device remove", "cpu0", "while it hangs");
    WAIT_UNTIL(site_logged("replaced the buffers"));
    site_send(radio, 40, 2);
    site_thaw();
    WAIT_UNTIL(site_tell("device add", "cpu0"));
    assert_done("device drain", "cpu1");
    site_send(radio, 3, 2);
    site_expect(radio, 0);
    assert_int_equal(site_number("stats", "daemon.device_faults"), 1);
}

TEST(a_hang_that_holds_every_buffer_costs_only_the_slots_until_it_is_noticed)
{
    enum { BUFFERS = 32 };
    struct air *radio = start("devices: 'cpu:1,cpu:1', hang_ms: 0", CELL_WITH("a", 10, SMALL, 100000, 10000000));
    site_freeze("bb-worker", 0);
    assert_done("device drain", "cpu1");
    for (int i = 0; i < BUFFERS + 2; i++) {
        air_send(radio, 1);
        WAIT_UNTIL(site_number("stats", "cells.a.fronthaul.slots_complete") +
                       site_number("stats", "cells.a.lost.no_buffer") >
                   i);
    }
    assert_done("device add", "cpu1");
    reload("devices: 'cpu:1,cpu:1', hang_ms: 1000", CELL("a", 10));
    WAIT_UNTIL(site_accounted("a") == radio->sent);
    int64_t lost = radio->sent - site_decoded("a");
    site_send(radio, 5, 2);
    site_expect(radio, lost);
    assert_true(lost >= BUFFERS);
}

TEST(a_spread_slot_is_run_again_whole)
{
    struct air *radio = start("devices: 'cpu:1,cpu:1', lroc: {spread: always}", CELL("a", 10));
    site_freeze("bb-worker", 1);
    air_send_symbols(radio, BB_SYMBOLS / 2);
    WAIT_FOR_TEXT("status", "devices.cpu1.state", "failed");
    air_send_symbols(radio, BB_SYMBOLS / 2); /* into buffers that it has left meanwhile */
    site_expect(radio, 0);
    assert_int_equal(site_number("stats", "devices.cpu0.cases.fragmented"), 1);
    assert_int_equal(site_number("stats", "cells.a.reruns"), 1);
}

TEST(a_slot_with_no_time_left_is_reported_lost_and_holds_up_no_other)
{
    struct air *radio = start("devices: 'cpu:1,cpu:1', hang_ms: 0", CELL_WITH("a", 10, SMALL, 200000, 10000000));
    site_freeze("bb-worker", 0);
    strand(radio, 1, "cpu1");
    assert_string_equal(site_text("scoreboard", "devices.cpu0.lanes.0.first.cell"), "a");
    int fd = site_connect(); /* the drain lasts as long as the hang, so its answer is not waited for */
    dprintf(fd, "{\"command\": \"device drain\", \"name\": \"cpu0\"}\n");
    WAIT_FOR_TEXT("status", "devices.cpu0.state", "draining");
    air_send(radio, 2);
    site_expect(radio, 1);
    assert_int_equal(site_number("stats", "cells.a.lost.overdue"), 1);
    close(fd);
}

TEST(the_daemon_exits_when_its_last_device_hangs_and_reports_its_slots)
{
    struct air *radio = start("devices: 'cpu:1', hang_ms: 0", CELL("a", 10));
    site_freeze("bb-worker", 0);
    air_send(radio, 2);
    await_arrival(radio);
    site_configure("pool: {devices: 'cpu:1', hang_ms: 100}\ncells:\n" CELL("a", 10));
    kill(site.pid, SIGHUP);
    assert_int_equal(site_stop(0), 1);
    assert_true(site_logged("cpu0 has failed, and no device is left"));
    site_read_blocks();
    assert_true(radio->lines == 2 * SITE_USERS && radio->right == 0);
    char line[256];
    FILE *file = fopen(site_path(site.blocks), "re");
    assert_contains(fgets(line, sizeof line, file), "\"timing\": \"given_up\"");
    assert_contains(line, "\"reason\": \"device_fault\"");
    fclose(file);
}

TEST(a_device_that_hangs_does_not_keep_the_daemon_from_stopping)
{
    struct air *radio = start("devices: 'cpu:1,cpu:1', lroc: {spread: always}", CELL("a", 10));
    site_freeze("bb-worker", 0);
    air_send(radio, 1);
    assert_int_equal(site_stop(SIGTERM), 0);
    site_read_blocks();
    assert_int_equal(radio->right, SITE_USERS);
}

TEST(a_gpu_that_errors_is_taken_out_and_can_be_added_again)
{
    need_emulation_of(2);
    struct air *radio = start("devices: cuda, hang_ms: 0", CELL("a", 10));
    site_fault("hang0");
    strand(radio, 2, "cuda1");
    site_fault("error0");
    WAIT_FOR_TEXT("status", "devices.cuda0.state", "failed");
    assert_contains(site_text("status", "devices.cuda0.reason"), "cudaEventQuery: unknown error");
    unlink(site_path("hang0"));
    site_expect(radio, 0);
    assert_int_equal(site_number("stats", "cells.a.reruns"), 2);
    WAIT_UNTIL(site_tell("device add", "cuda:0"));
    assert_done("device remove", "cuda1");
    site_send(radio, 2, 2);
    site_expect(radio, 0);
}

TEST(a_gpu_that_hangs_and_wakes_up_spoils_no_slot)
{
    need_emulation_of(1);
    struct air *radio = start("devices: 'cuda:0,cpu:1', hang_ms: 0", CELL("a", 10));
    site_fault("hang0");
    strand(radio, 2, "cpu0");
    reload("devices: 'cuda:0,cpu:1', hang_ms: 1000", CELL("a", 10));
    site_expect(radio, 0);
    assert_refused("device add", "cuda:0", "while it hangs");
    site_begin_traffic(0);
    unlink(site_path("hang0"));
    WAIT_UNTIL(site_tell("device remove", "cuda0"));
    site_end_traffic();
    site_expect(radio, 0);
}

TEST(a_sticky_error_ends_the_daemon_after_its_slots_have_run_elsewhere)
{
    need_emulation_of(1);
    struct air *radio = start("devices: 'cuda:0,cpu:1', hang_ms: 0", CELL("a", 10));
    site_fault("hang0");
    strand(radio, 2, "cpu0");
    site_fault("sticky0");
    assert_int_equal(site_stop(0), 1);
    assert_true(site_logged("CUDA cannot be used again until a restart: cudaEventQuery: illegal memory access"));
    site_read_blocks();
    assert_true(radio->lines == 2 * SITE_USERS && radio->right == radio->lines);
}

static void send_until_ok(struct air *radio)
{
    int64_t decoded = site_decoded("a");
    for (int i = 0; site_decoded("a") == decoded || strcmp(site_text("cells", "cells.a.health"), "ok") != 0; i++) {
        assert_in_range(i, 0, 5000);
        site_send(radio, 1, 4);
        bb_sleep_until(bb_now_ns() + 20 * BB_MS); /* the radio's pace */
    }
}

TEST(a_radio_that_is_absent_or_silent_degrades_its_cell_until_it_sends)
{
    struct air *radio = start("devices: 'cpu:1'", CELL("a", 10));
    assert_string_equal(site_text("status", "cells.a.health"), "degraded");
    assert_string_equal(site_text("status", "cells.a.state"), "waiting");
    send_until_ok(radio);
    WAIT_FOR_TEXT("status", "cells.a.reason", "its radio has fallen silent");
    assert_string_equal(site_text("status", "cells.a.health"), "degraded");
    radio->number += 7; /* the radio went on counting, behind a link that was down */
    radio->sent += 7;
    air_send(radio, 1);
    send_until_ok(radio);
    site_expect(radio, 7);
    assert_int_equal(site_number("stats", "cells.a.lost.missing"), 7);
    assert_true(site_logged("warning: cell a is degraded: its radio has fallen silent"));
}

TEST(a_radio_that_restarts_with_other_numbers_degrades_its_cell_for_a_moment)
{
    struct air *radio = start("devices: 'cpu:1'", CELL("a", 10));
    air_restart(radio, PLAIN, 10000);
    send_until_ok(radio);
    site_expect(radio, 0);
    air_restart(radio, (struct bb_sender_options){.stream = 2}, 5000);
    send_until_ok(radio);
    site_expect(radio, 0);
    assert_true(site_logged("cell a is degraded: its radio has restarted"));
    /* With the same id, two slots' worth of packets are refused before they are believed. */
    air_restart(radio, (struct bb_sender_options){.stream = 2}, 3);
    air_send(radio, 4);
    WAIT_UNTIL(site_number("stats", "cells.a.fronthaul.restarts") == 2);
    send_until_ok(radio);
    site_expect(radio, 2);
    assert_int_equal(site_number("stats", "cells.a.lost.missing"), 2);
}

TEST(a_radio_of_another_shape_is_named_as_the_reason)
{
    site_configure("cells:\n" CELL_WITH("a", 10, "prbs: 50, antennas: 4", 1000, 1000));
    struct air *radio = site_add_radio("a", PLAIN);
    site_configure("pool: {devices: 'cpu:1'}\ncells:\n" CELL("a", 10));
    site_start();
    WAIT_UNTIL(
        (air_send(radio, 1), strstr(site_text("status", "cells.a.reason"), "none is taken (refused_bad_position)")));
}

TEST(sigterm_finishes_the_slots_in_flight)
{
    struct air *radio = start("devices: 'cpu:1', hang_ms: 0", CELL("a", 10));
    site_freeze("bb-worker", 0);
    air_send(radio, 3);
    air_send_symbols(radio, 5);
    WAIT_UNTIL(site_number("stats", "cells.a.fronthaul.slots_complete") == 3);
    kill(site.pid, SIGTERM);
    WAIT_UNTIL(!site_tell("policy", "lroc"));
    assert_contains(site.refusal, "stopping");
    air_send_symbols(radio, BB_SYMBOLS - 5);
    site_thaw();
    assert_int_equal(site_stop(0), 0);
    site_read_blocks();
    assert_true(radio->lines == 4 * SITE_USERS && radio->right == radio->lines);
    assert_int_equal(access(site_path("control.sock"), F_OK), -1);
}

TEST(clients_that_never_read_or_never_finish_stall_nothing)
{
    enum { CLIENTS = 40 };
    static const char request[] = "{\"command\": \"metrics\"}\n";
    struct air *radio = start("devices: 'cpu:1'", CELL("a", 10));
    int fds[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        fds[i] = site_connect();
        for (int k = 0; k < (i % 8 ? 1 : 100); k++)
            send(fds[i], request, i % 8 ? 5 : sizeof request - 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    site_send(radio, 10, 2);
    site_expect(radio, 0);
    assert_true(site_number("stats", "daemon.displaced_clients") >= CLIENTS - 32);
    for (int i = 0; i < CLIENTS; i++)
        close(fds[i]);
}

static int64_t lines_settled(void)
{
    return site_number("stats", "output.written") + site_number("stats", "output.dropped");
}

TEST(a_full_disk_costs_counted_blocks_and_leaves_whole_lines)
{
    struct air *radio = start("devices: 'cpu:1'", CELL("a", 10));
    assert_int_equal(prlimit(site.pid, RLIMIT_FSIZE, &(struct rlimit){10000, RLIM_INFINITY}, NULL), 0);
    site_send(radio, 30, 2);
    WAIT_UNTIL(site_decoded("a") == 30 && lines_settled() == 30 * SITE_USERS);
    int64_t dropped = site_number("stats", "output.write_failed");
    assert_in_range(dropped, 1, 30 * SITE_USERS - 1);
    assert_true(site_logged("cannot write blocks to blocks.jsonl"));
    assert_int_equal(prlimit(site.pid, RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}, NULL), 0);
    site_send(radio, 2, 2);
    WAIT_UNTIL(lines_settled() == 32 * SITE_USERS);
    site_read_blocks();
    assert_int_equal(radio->right, 32 * SITE_USERS - dropped);
}

TEST(a_reader_that_has_stalled_costs_no_slot)
{
    site.blocks = "pipe";
    assert_int_equal(mkfifo(site_path("pipe"), 0600), 0);
    int reader = open(site_path("pipe"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    fcntl(reader, F_SETPIPE_SZ, 4096);
    struct air *radio = start("devices: 'cpu:1'", CELL("a", 10));
    site_send(radio, 30, 2);
    WAIT_UNTIL(site_decoded("a") == 30);
    assert_true(lines_settled() < 30 * SITE_USERS);
    site.blocks = "blocks.jsonl";
    reload("devices: 'cpu:1'", CELL("a", 10));
    WAIT_UNTIL(lines_settled() == 30 * SITE_USERS);
    assert_true(site_number("stats", "output.dropped") > 0);
    close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(a_cpu_device_that_hangs_is_taken_out_and_its_slots_run_elsewhere),
        SITE_TEST(a_hang_that_holds_every_buffer_costs_only_the_slots_until_it_is_noticed),
        SITE_TEST(a_spread_slot_is_run_again_whole),
        SITE_TEST(a_slot_with_no_time_left_is_reported_lost_and_holds_up_no_other),
        SITE_TEST(the_daemon_exits_when_its_last_device_hangs_and_reports_its_slots),
        SITE_TEST(a_device_that_hangs_does_not_keep_the_daemon_from_stopping),
        SITE_TEST(a_gpu_that_errors_is_taken_out_and_can_be_added_again),
        SITE_TEST(a_gpu_that_hangs_and_wakes_up_spoils_no_slot),
        SITE_TEST(a_sticky_error_ends_the_daemon_after_its_slots_have_run_elsewhere),
        SITE_TEST(a_radio_that_is_absent_or_silent_degrades_its_cell_until_it_sends),
        SITE_TEST(a_radio_that_restarts_with_other_numbers_degrades_its_cell_for_a_moment),
        SITE_TEST(a_radio_of_another_shape_is_named_as_the_reason),
        SITE_TEST(sigterm_finishes_the_slots_in_flight),
        SITE_TEST(clients_that_never_read_or_never_finish_stall_nothing),
        SITE_TEST(a_full_disk_costs_counted_blocks_and_leaves_whole_lines),
        SITE_TEST(a_reader_that_has_stalled_costs_no_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
