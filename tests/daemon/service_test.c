/* What an operator relies on from day to day, against the real daemon: its health, its log, its limits, what a reload
 * keeps, and long answers. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/site.h"

#define POOL "pool: {devices: 'cpu:1', hang_ms: 0}\ncells:\n"

static struct air *start(const char *cells)
{
    site_configure(POOL "%s", cells);
    site_start();
    return site_add_radio("a", (struct bb_sender_options){.stream = 1});
}

static void reload(const char *cells)
{
    site_configure(POOL "%s", cells);
    assert_done("reload", NULL);
}

static void send_until(struct air *radio, const char *path, const char *text)
{
    WAIT_UNTIL((site_send(radio, 1, 2), strcmp(site_text("status", path), text) == 0));
}

static bool has_metric(const char *line)
{
    json_t *metrics = site_ask("metrics", NULL);
    bool found = strstr(json_string_value(site_at(metrics, "text")), line) != NULL;
    json_decref(metrics);
    return found;
}

#define USER_CELL(user)                                                                                                \
    "- {name: a, pci: 1, scs_khz: 30, " SMALL ", deadline_us: 10000000, " user ",\n"                                   \
    "   fronthaul: {listen: '@:5010', time_scale: 10, wait_us: 10000000}}\n"

TEST(a_cell_whose_blocks_all_fail_is_degraded_until_they_decode)
{
    struct air *radio = start(USER_CELL("uplink: {users: [{rnti: 1, mcs: 4}]}"));
    reload(USER_CELL("uplink: {users: [{rnti: 1, mcs: 4, scrambling_id: 9}]}"));
    send_until(radio, "cells.a.cause", "crc");
    assert_contains(site_text("status", "reason"), "cell a: nearly every block fails its CRC");
    assert_true(site_logged("warning: cell a is degraded: nearly every block fails its CRC"));
    assert_true(has_metric("bbpool_cell_degraded{cell=\"a\",cause=\"crc\"} 1"));
    reload(USER_CELL("uplink: {users: [{rnti: 1, mcs: 4}]}"));
    send_until(radio, "health", "ok");
    assert_true(has_metric("bbpool_health{health=\"ok\"} 1"));
}

TEST(a_cell_without_its_mac_is_degraded)
{
    struct air *radio = start(CELL("a", 10));
    reload(USER_CELL("mac: {socket: a.fapi}"));
    WAIT_UNTIL((air_send(radio, 1), strcmp(site_text("status", "cells.a.reason"), "no MAC is connected") == 0));
}

TEST(a_full_disk_degrades_the_daemon_until_there_is_room)
{
    struct air *radio = start(CELL("a", 10));
    assert_int_equal(prlimit(site.pid, RLIMIT_FSIZE, &(struct rlimit){10000, RLIM_INFINITY}, NULL), 0);
    send_until(radio, "output_fault", "write_failed");
    assert_string_equal(site_text("status", "health"), "degraded");
    assert_string_equal(site_text("status", "reason"), "output.blocks cannot be written: File too large");
    assert_true(has_metric("bbpool_output_fault{fault=\"write_failed\"} 1"));
    assert_int_equal(prlimit(site.pid, RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}, NULL), 0);
    send_until(radio, "health", "ok");
}

static int pipe_ends[2];

static void use_the_pipe(void)
{
    dup2(pipe_ends[1], STDOUT_FILENO);
    dup2(pipe_ends[1], STDERR_FILENO);
}

TEST(a_paused_reader_of_the_log_and_the_blocks_stops_nothing)
{
    static const char page[4096];
    assert_int_equal(pipe2(pipe_ends, O_CLOEXEC), 0);
    for (int room = fcntl(pipe_ends[1], F_SETPIPE_SZ, sizeof page); room > 0; room -= (int)sizeof page)
        assert_int_equal(write(pipe_ends[1], page, sizeof page), sizeof page);
    site.in_child = use_the_pipe;
    site.blocks = "/dev/stdout";
    struct air *radio = start(CELL("a", 10));
    send_until(radio, "output_fault", "stalled");
    assert_string_equal(site_text("status", "health"), "degraded");
    site.blocks = "blocks.jsonl";
    reload(CELL("a", 10));
    send_until(radio, "health", "ok");
    assert_int_equal(site_stop(SIGTERM), 0);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
}

/* RNTI 1 sounds in slot 0 alone, and RNTI 2 in slot 1. */
#define SOUNDED(first, second, keys)                                                                                   \
    "- {name: a, pci: 1, scs_khz: 30, prbs: 24, antennas: 4, " keys ",\n"                                              \
    "   fronthaul: {listen: '@:5010', time_scale: 10, wait_us: 10000000},\n"                                           \
    "   uplink: {channel_from: srs, users: [" first ", " second "]}}\n"
#define ONE "{rnti: 1, mcs: 10, symbols: 13, srs: {period_slots: 640}}"
#define TWO "{rnti: 2, mcs: 4, symbols: 13, dmrs: {ports: [1]}, srs: {period_slots: 640, offset_slots: 1}}"

static void expect_good_blocks(struct air *radio, int slots, int good)
{
    int64_t before = site_number("stats", "cells.a.blocks.ok");
    site_send(radio, slots, 1);
    WAIT_UNTIL(site_number("stats", "output.written") == radio->sent * SITE_USERS && site_decoded("a") == radio->sent);
    WAIT_UNTIL(site_number("stats", "cells.a.blocks.ok") + site_number("stats", "cells.a.blocks.failed") ==
               radio->sent * SITE_USERS);
    assert_int_equal(site_number("stats", "cells.a.blocks.ok") - before, good);
    site_read_blocks();
}

TEST(a_reload_keeps_the_soundings_that_still_hold)
{
    struct air *radio = start(SOUNDED(ONE, TWO, "deadline_us: 10000000"));
    site_send(radio, 1, 1);
    air_send_symbols(radio, 5); /* the second user's sounding is in flight during the reload */
    WAIT_UNTIL(site_number("stats", "cells.a.fronthaul.slots_complete") == 1);
    reload(SOUNDED(TWO, ONE, "deadline_us: 9000000"));
    air_send_symbols(radio, BB_SYMBOLS - 5);
    WAIT_UNTIL(site_number("stats", "cells.a.blocks.ok") + site_number("stats", "cells.a.blocks.failed") == 4);
    expect_good_blocks(radio, 3, 3 * SITE_USERS);
    reload(SOUNDED(ONE, TWO, "deadline_us: 8000000"));
    expect_good_blocks(radio, 3, 3 * SITE_USERS);
    int64_t unsounded = site_number("stats", "cells.a.sounding.blocks_unsounded");
    reload(SOUNDED(ONE, TWO, "deadline_us: 8000000, carrier_hz: 3500000000"));
    expect_good_blocks(radio, 1, 0);
    assert_int_equal(site_number("stats", "cells.a.sounding.blocks_unsounded"), unsounded + SITE_USERS);
}

static void limit_files(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 60});
}

#define MAC_CELL(n)                                                                                                    \
    "- {name: c" #n ", pci: 1, scs_khz: 30, prbs: 1, antennas: 1, fronthaul: {listen: '@:502" #n "'}, "                \
    "mac: {socket: m" #n "}}\n"

TEST(the_daemon_raises_its_limit_on_open_files_and_names_one_that_is_too_low)
{
    site.in_child = limit_files;
    start(CELL("a", 10) MAC_CELL(0) MAC_CELL(1) MAC_CELL(2) MAC_CELL(3));
    site_configure(POOL CELL("a", 10) MAC_CELL(0) MAC_CELL(1) MAC_CELL(2) MAC_CELL(3) MAC_CELL(4));
    assert_refused("reload", NULL, "need 61 open files, and the hard limit is 60");
}

/* Asks for a capture, and returns once its answer has begun. */
static int begin_capture(struct air *radio)
{
    int fd = site_connect();
    dprintf(fd, "{\"command\": \"capture\", \"slots\": 30, \"seconds\": 60}\n");
    WAIT_UNTIL((site_send(radio, 1, 2), poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1));
    return fd;
}

/* NULL if it is refused. */
static json_t *try_capture(struct air *radio)
{
    FILE *file = fdopen(begin_capture(radio), "r");
    json_t *answer = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL);
    fclose(file);
    if (json_is_true(site_at(answer, "ok")))
        return answer;
    json_decref(answer);
    return NULL;
}

TEST(a_client_that_does_not_read_its_capture_keeps_nobody_from_theirs)
{
    struct air *radio = start(CELL("a", 10));
    int stalled = begin_capture(radio);
    json_t *answer;
    WAIT_UNTIL((answer = try_capture(radio)));
    assert_int_equal(json_integer_value(site_at(answer, "result.slots")), 30);
    assert_int_equal(json_array_size(site_at(answer, "result.packets")), 30 * BB_SYMBOLS * 4);
    json_decref(answer);
    struct pollfd hung_up = {stalled, POLLIN, 0};
    assert_true(poll(&hung_up, 1, 0) == 1 && hung_up.revents & POLLHUP);
    close(stalled);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(a_cell_whose_blocks_all_fail_is_degraded_until_they_decode),
        SITE_TEST(a_cell_without_its_mac_is_degraded),
        SITE_TEST(a_full_disk_degrades_the_daemon_until_there_is_room),
        SITE_TEST(a_paused_reader_of_the_log_and_the_blocks_stops_nothing),
        SITE_TEST(a_reload_keeps_the_soundings_that_still_hold),
        SITE_TEST(the_daemon_raises_its_limit_on_open_files_and_names_one_that_is_too_low),
        SITE_TEST(a_client_that_does_not_read_its_capture_keeps_nobody_from_theirs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
