/* Two real daemons and one radio, with traffic both ways. The test is the radio: it notes who sent each packet of the
 * downlink, in the order in which they came. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/fence.h"
#include "control/client.h"
#include "fronthaul/transport/receiver.h"
#include "fronthaul/wire/ecpri.h"
#include "standby/lock.h"
#include "tests/support/site.h"

/* In the place of time_scale it has a format for site_configure. */
// clang-format off
#define CELL_AT_PACE CELL_BOTH("a", 10, 1000000, 2000, %d, "precoding: zf, lead_us: 4000, deadline_us: 2000")
// clang-format on

enum { SLOT_PACKETS = BB_SYMBOLS * 4 * 2, MOST_LOST = 20, MOST_TERMS = 16, USUAL_SCALE = 30, SLOWEST_SCALE = 480 };

static int time_scale = USUAL_SCALE;

static int64_t slot_ns(void)
{
    return 500 * BB_US * time_scale;
}

/* A run of packets from one socket. */
struct term {
    int stream;
    int64_t first, last; /* slots */
};

static struct {
    pthread_t thread;
    int socket; /* 0 if there is none */
    _Atomic bool ending, out_of_order;
    _Atomic int64_t newest;
    _Atomic int term_count;
    struct term terms[MOST_TERMS];
    _Atomic int packets[AIR_SLOTS];
} heard;

static pid_t standby;

/* No slot has two senders, and no sender is heard between another's packets, unless each begins beyond the last. */
static void hear(const uint8_t *bytes, size_t length)
{
    struct bb_ecpri_message message;
    if (bb_ecpri_parse(bytes, length, &message) != BB_ECPRI_OK)
        abort();
    int64_t slot = message.frame * 20 + message.slot;
    int count = heard.term_count;
    if (count == 0 || heard.terms[count - 1].stream != message.stream) {
        heard.out_of_order |= count == MOST_TERMS || slot <= heard.newest || message.symbol || message.antenna;
        count = bb_min(count + 1, MOST_TERMS);
        heard.terms[count - 1] = (struct term){message.stream, slot, slot};
    }
    heard.terms[count - 1].last = bb_max64(heard.terms[count - 1].last, slot);
    heard.newest = bb_max64(heard.newest, slot);
    heard.packets[slot]++;
    heard.term_count = count;
}

static void *listen_to_downlink(void *unused)
{
    uint8_t bytes[BB_ECPRI_MAX_BYTES];
    for (;;) {
        bool last = heard.ending;
        ssize_t length = recv(heard.socket, bytes, sizeof bytes, last ? MSG_DONTWAIT : 0);
        if (length >= 0)
            hear(bytes, (size_t)length);
        else if (last)
            break;
    }
    return unused;
}

static void stop_listening(void)
{
    if (heard.socket && !atomic_exchange(&heard.ending, true))
        pthread_join(heard.thread, NULL);
}

static json_t *ask(const char *socket, const char *command)
{
    struct bb_error error;
    json_t *request = json_pack("{ss}", "command", command);
    json_t *result = bb_client_ask(site_path(socket), request, 60, NULL, &error);
    json_decref(request);
    return result;
}

static int64_t standby_number(const char *command, const char *path)
{
    json_t *result = ask("standby.sock", command), *value = site_at(result, path);
    int64_t number = value ? json_integer_value(value) : -1;
    json_decref(result);
    return number;
}

/* As a daemon leaves it, since one that is not there is taken only after the silence. */
static void leave_free_lock(void)
{
    struct bb_standby_config config = {0};
    struct bb_error error;
    snprintf(config.locks, sizeof config.locks, "%s", site_path("locks"));
    struct bb_locks *locks = bb_file_locks_create(&config, "test", &error);
    struct bb_lock *lock = locks->open(locks, "a", &error);
    assert_true(lock->ops->read(lock, &(struct bb_lock_view){0}, &error));
    lock->ops->replace(lock, &(struct bb_lock_record){.handover = BB_HANDOVER_RELEASED, .last_slot = BB_NO_SLOT},
                       &error);
    lock->ops->close(lock);
    locks->destroy(locks);
}

static void start_standby(void)
{
    char program[64];
    snprintf(program, sizeof program, "/proc/%d/exe", (int)site.pid);
    if ((standby = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open(site_path("daemon.log"), O_WRONLY | O_APPEND | O_CLOEXEC), STDERR_FILENO);
        if (chdir(site.folder) == 0)
            execl(program, "standby", "-c", "cells.yaml", "--socket", "standby.sock", NULL);
        _exit(127);
    }
    WAIT_UNTIL(standby_number("status", "cells.a.lock.takeovers.handed") == 0);
}

/* Until the radio has had some whole slots from its nth sender. */
static void await_term(int nth)
{
    WAIT_UNTIL(heard.term_count >= nth);
    int64_t from = heard.newest;
    WAIT_UNTIL(heard.newest >= from + 6 && heard.packets[heard.newest - 1] == SLOT_PACKETS);
}

static struct air *start(int silence_ms, bool with_standby)
{
    struct sockaddr_in address = {AF_INET, htons(5110), .sin_addr = {inet_addr(air_address())}};
    memset(&heard, 0, sizeof heard);
    heard.socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(heard.socket, (struct sockaddr *)&address, sizeof address), 0);
    bb_receiver_ask_buffer(heard.socket, 16 << 20);
    setsockopt(heard.socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 10000}, sizeof(struct timeval));
    pthread_create(&heard.thread, NULL, listen_to_downlink, NULL);
    site_configure("standby: {locks: locks, silence_ms: %d}\npool: {devices: cpu:1}\ncells:\n" CELL_AT_PACE, silence_ms,
                   time_scale);
    leave_free_lock();
    site_start();
    WAIT_UNTIL(site_logged("has taken its lock"));
    if (with_standby)
        start_standby();
    struct air *radio = site_add_radio("a", (struct bb_sender_options){.stream = 1});
    site_begin_traffic(slot_ns());
    await_term(1);
    return radio;
}

static int end_process(pid_t *pid)
{
    int status = 0;
    if (*pid > 0 && kill(*pid, SIGTERM) == 0)
        waitpid(*pid, &status, 0);
    *pid = 0;
    return status;
}

static int tear_down(void **state)
{
    int status = end_process(&standby);
    if (site.pid)
        kill(site.pid, SIGCONT);
    stop_listening();
    close(heard.socket);
    return site_tear_down(state) || status ? -1 : 0;
}

/* Returns the slots that came whole. `cut` may have come in part. */
static int64_t expect_terms(int count, int cut)
{
    int64_t whole = 0;
    stop_listening();
    assert_false(heard.out_of_order);
    assert_int_equal(heard.term_count, count);
    for (int64_t slot = heard.terms[0].first; slot <= heard.newest; slot++) {
        assert_in_range(heard.packets[slot], 0, SLOT_PACKETS);
        whole += heard.packets[slot] == SLOT_PACKETS;
        cut -= heard.packets[slot] % SLOT_PACKETS != 0;
    }
    assert_true(cut >= 0);
    return whole;
}

static int64_t gap_before(int term)
{
    return heard.terms[term].first - heard.terms[term - 1].last - 1;
}

/* Of the uplink, once the daemons have ended. A slot that they shared has lines from both. */
static int64_t undecoded(struct air *radio)
{
    site_read_blocks();
    return radio->sent - radio->right / SITE_USERS;
}

static int64_t sum_of(json_t *counts)
{
    const char *key;
    json_t *count;
    int64_t sum = 0;
    json_object_foreach (counts, key, count)
        sum += json_integer_value(count);
    return sum;
}

struct books {
    int64_t sent, unsent, withheld, uplink;
};

static struct books books_of_both(void)
{
    struct books books = {0};
    for (int i = 0; i < 2; i++) {
        json_t *stats = ask(i ? "standby.sock" : "control.sock", "stats"), *cell = site_at(stats, "cells.a");
        int64_t withheld = json_integer_value(site_at(cell, "downlink.lost.no_lock"));
        books.sent += json_integer_value(site_at(cell, "downlink.sent"));
        books.unsent += sum_of(site_at(cell, "downlink.lost")) - withheld;
        books.withheld += withheld;
        books.uplink += sum_of(site_at(cell, "slots")) - json_integer_value(site_at(cell, "slots.given_up")) +
                        sum_of(site_at(cell, "lost"));
        json_decref(stats);
    }
    return books;
}

static int64_t whole_slots_heard(void)
{
    int64_t whole = 0;
    for (int64_t slot = 0; slot <= heard.newest; slot++)
        whole += heard.packets[slot] == SLOT_PACKETS;
    return whole;
}

/* A host that is too busy for the pace loses slots with or without a handover, so it gets a slower one. What must hold
 * at any pace is asserted in every run. tools/scripts/check-upgrade.sh runs at the real pace. */
static void expect_few_lost(bool (*loses_few)(void))
{
    for (time_scale = USUAL_SCALE; !loses_few(); time_scale *= 4) {
        assert_true(time_scale < SLOWEST_SCALE);
        assert_true(tear_down(NULL) == 0 && site_set_up(NULL) == 0);
    }
    time_scale = USUAL_SCALE;
}

static bool take_over_and_back(void)
{
    struct air *radio = start(20000, true);
    json_t *result = ask("standby.sock", "takeover");
    assert_string_equal(json_string_value(site_at(result, "cells.0")), "a");
    json_decref(result);
    await_term(2);
    int64_t there = standby_number("status", "cells.a.lock.slots_skipped");
    assert_string_equal(site_text("status", "cells.a.health"), "standby");
    assert_string_equal(site_text("status", "health"), "ok");
    assert_done("takeover", "a");
    await_term(3);
    int64_t back = site_number("status", "cells.a.lock.slots_skipped");
    site_end_traffic();
    WAIT_UNTIL(books_of_both().uplink >= radio->sent);
    assert_done("cell stop", "a");
    /* The engine's last slots have gone out when the radio has heard nothing new for as long as their lead. */
    for (int64_t newest = -1; newest != heard.newest; bb_sleep_until(bb_now_ns() + 10 * slot_ns()))
        newest = heard.newest;
    WAIT_UNTIL(books_of_both().sent == whole_slots_heard());
    struct books books = books_of_both();
    assert_true(end_process(&standby) == 0 && site_stop(SIGTERM) == 0);

    int64_t whole = expect_terms(3, 0), lacking = heard.newest + 1 - heard.terms[0].first - whole;
    print_message("downlink: %d slots whole, %d and %d skipped, %d lacking; uplink: %d of %d not decoded\n", (int)whole,
                  (int)there, (int)back, (int)lacking, (int)undecoded(radio), (int)radio->sent);
    assert_true(gap_before(1) == there && gap_before(2) == back);
    assert_in_range(lacking - there - back, 0, books.unsent);
    assert_in_range(books.uplink, radio->sent, radio->sent + 2); /* each handover may cut a slot in two */
    return lacking + undecoded(radio) <= MOST_LOST;
}

TEST(a_takeover_and_its_return_account_for_every_slot)
{
    expect_few_lost(take_over_and_back);
}

static bool upgrade(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct air *radio = start(20000, false);
    site.ending = true;
    json_t *result = site_ask("upgrade", NULL);
    pid_t successor = standby = (pid_t)json_integer_value(json_object_get(result, "pid"));
    json_decref(result);
    assert_true(successor > 0 && site_stop(0) == 0);
    WAIT_UNTIL(site_number("status", "pid") == successor);
    await_term(2);
    int64_t skipped = site_number("status", "cells.a.lock.slots_skipped");
    site_end_traffic();
    assert_int_equal(end_process(&standby), 0);

    int64_t whole = expect_terms(2, 1); /* the last may be cut short by the end */
    int64_t lacking = heard.newest + 1 - heard.terms[0].first - whole;
    print_message("downlink: %d skipped, %d lacking; uplink: %d of %d not decoded\n", (int)skipped, (int)lacking,
                  (int)undecoded(radio), (int)radio->sent);
    assert_int_equal(gap_before(1), skipped);
    assert_in_range(radio->repeated, 0, SITE_USERS);
    return lacking + undecoded(radio) <= MOST_LOST && radio->lines >= SITE_USERS * radio->sent;
}

TEST(an_upgrade_loses_at_most_20_slots)
{
    expect_few_lost(upgrade);
}

/* The holder wakes with slots that it had begun, and others that it owes. */
static void expect_silent_takeover(void (*hang)(void), void (*wake)(void))
{
    start(1000, true);
    hang();
    await_term(2);
    assert_int_equal(standby_number("status", "cells.a.lock.takeovers.silent"), 1);
    wake();
    WAIT_FOR_TEXT("status", "cells.a.lock.role", "standby");
    await_term(2);
    expect_terms(2, 2);
}

static void stop_process(void)
{
    kill(site.pid, SIGSTOP);
}

static void continue_process(void)
{
    kill(site.pid, SIGCONT);
}

static void freeze_engine(void)
{
    site_freeze("bb-engine", 0);
}

TEST(a_daemon_that_was_stopped_sends_nothing_when_it_wakes)
{
    expect_silent_takeover(stop_process, continue_process);
}

TEST(one_whose_engine_hangs_loses_the_cell_too)
{
    expect_silent_takeover(freeze_engine, site_thaw);
}

TEST(one_that_crashes_is_not_waited_for)
{
    start(600000, true);
    assert_int_equal(site_stop(SIGKILL), 128 + SIGKILL);
    await_term(2);
    assert_int_equal(standby_number("status", "cells.a.lock.takeovers.ended"), 1);
    expect_terms(2, 2);
}

#define STANDBY_TEST(name) cmocka_unit_test_setup_teardown(name, site_set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STANDBY_TEST(a_takeover_and_its_return_account_for_every_slot),
        STANDBY_TEST(an_upgrade_loses_at_most_20_slots),
        STANDBY_TEST(a_daemon_that_was_stopped_sends_nothing_when_it_wakes),
        STANDBY_TEST(one_whose_engine_hangs_loses_the_cell_too),
        STANDBY_TEST(one_that_crashes_is_not_waited_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
