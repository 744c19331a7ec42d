/* The real daemon as systemd sees it: the notify protocol, the watchdog, the journal, and its threads' settings. */
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/support/site.h"

#define CONFIG "pool: {devices: 'cpu:1'}\ncells:\n" CELL("a", 10)

static int manager = -1;
static char heard[4096];

static void be_a_service(void)
{
    struct stat log;
    char stream[64];
    fstat(STDERR_FILENO, &log);
    snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)log.st_dev, (uintmax_t)log.st_ino);
    setenv("JOURNAL_STREAM", stream, 1);
    setenv("NOTIFY_SOCKET", site_path("notify"), 1);
    setenv("WATCHDOG_USEC", "800000", 1);
}

static void start_service(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", site_path("notify"));
    if (manager >= 0)
        close(manager);
    manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(manager, (const struct sockaddr *)&address, sizeof address), 0);
    site.in_child = be_a_service;
    site_configure(CONFIG);
    site_start();
}

static const char *hear(void)
{
    assert_int_equal(poll(&(struct pollfd){manager, POLLIN, 0}, 1, 120000), 1);
    ssize_t length = recv(manager, heard, sizeof heard - 1, 0);
    heard[length > 0 ? length : 0] = '\0';
    return heard;
}

/* Returns how often the watchdog was fed before the text came. */
static int hear_until(const char *text)
{
    int feeds = 0;
    while (!strstr(hear(), text))
        feeds += strcmp(heard, "WATCHDOG=1") == 0;
    return feeds;
}

TEST(it_says_when_it_is_ready_reloading_and_stopping)
{
    start_service();
    assert_string_equal(hear(), "STATUS=warming the devices up");
    assert_string_equal(hear(),
                        "STATUS=cells: 0 ok, 1 degraded, 0 stopped; devices: 1 active, 0 failed; slots lost: 0");
    assert_string_equal(hear(), "READY=1");
    kill(site.pid, SIGHUP);
    hear_until("RELOADING=1\nMONOTONIC_USEC=");
    hear_until("READY=1");
    site_configure("cells: nonsense");
    kill(site.pid, SIGHUP);
    hear_until("RELOADING=1");
    hear_until("READY=1");
    hear_until("the last reload was refused");
    kill(site.pid, SIGTERM);
    hear_until("STOPPING=1");
    assert_int_equal(site_stop(0), 0);
    assert_true(site_logged("\n<6>ready; control socket") && site_logged("\n<4>reload was refused: cells.yaml:3"));
}

/* A stop and a start of the cell each make the main thread send a status, so that its running shows. */
static int feeds_during(int64_t span_ns)
{
    int feeds = 0;
    for (int64_t end_ns = bb_now_ns() + span_ns; bb_now_ns() < end_ns;) {
        assert_done("cell stop", "a");
        feeds += hear_until("1 stopped");
        assert_done("cell start", "a");
        feeds += hear_until("0 stopped");
    }
    return feeds;
}

TEST(the_watchdog_is_fed_only_while_the_engine_gets_on)
{
    start_service();
    for (int i = 0; i < 3; i++)
        hear_until("WATCHDOG=1"); /* with nothing to do */
    site_freeze("bb-engine", 0);
    assert_refused("scoreboard", NULL, "the engine's thread does not answer");
    feeds_during(1);
    /* What it had done before may be owed one more. Within this time a dog that is fed would get eight. */
    assert_in_range(feeds_during(800 * BB_MS), 0, 1);
    site_thaw();
    for (int i = 0; i < 2; i++)
        hear_until("WATCHDOG=1");
}

static int first_cpu(void)
{
    cpu_set_t allowed;
    int cpu = 0;
    sched_getaffinity(0, sizeof allowed, &allowed);
    while (!CPU_ISSET(cpu, &allowed))
        cpu++;
    return cpu;
}

static void expect_thread(const char *name, int nth, int priority)
{
    cpu_set_t cpus;
    struct sched_param parameters;
    WAIT_UNTIL(site_thread(name, nth));
    pid_t thread = site_thread(name, nth);
    assert_int_equal(sched_getaffinity(thread, sizeof cpus, &cpus), 0);
    assert_true(CPU_COUNT(&cpus) == 1 && CPU_ISSET(first_cpu(), &cpus));
    if (site_logged("cannot use SCHED_FIFO"))
        return;
    assert_int_equal(sched_getscheduler(thread), SCHED_FIFO);
    assert_true(sched_getparam(thread, &parameters) == 0 && parameters.sched_priority == priority);
}

TEST(threads_are_pinned_and_get_their_priority_also_on_a_device_that_joins)
{
    site_configure(
        "realtime: {engine_cpus: %d, device_cpus: [%d], priority: 7}\npool: {devices: cpu}\ncells:\n" CELL("a", 10),
        first_cpu(), first_cpu());
    site_start();
    assert_int_equal(site_number("status", "devices.cpu0.units"), 1);
    assert_done("device add", "cpu:1");
    expect_thread("bb-engine", 0, 7);
    expect_thread("bb-worker", 0, 6);
    expect_thread("bb-worker", 1, 6);
    assert_int_equal(sched_getscheduler(site.pid), SCHED_OTHER);
    if (site_logged("cannot use SCHED_FIFO")) {
        print_message("skipped: the priorities, for want of the right to them\n");
        skip();
    }
}

static void give_up_rights(void)
{
    prctl(PR_CAPBSET_DROP, CAP_SYS_NICE);
    prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK);
    setrlimit(RLIMIT_RTPRIO, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){65536, 65536});
}

TEST(lacking_the_right_to_them_is_a_warning)
{
    site.in_child = give_up_rights;
    site_configure("realtime: {engine_cpus: 1023, device_cpus: 1023, priority: 7, lock_memory: true}\n" CONFIG);
    site_start();
    assert_true(site_logged("warning: realtime.engine_cpus: cannot pin") &&
                site_logged("warning: realtime.device_cpus: cannot pin"));
    assert_true(site_logged(
        "warning: realtime.priority: cannot use SCHED_FIFO: Operation not permitted; it takes LimitRTPRIO=7"));
    assert_true(site_logged("warning: realtime.lock_memory: cannot lock memory"));
    struct air *radio = site_add_radio("a", (struct bb_sender_options){0});
    air_send(radio, 1);
    site_expect(radio, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(it_says_when_it_is_ready_reloading_and_stopping),
        SITE_TEST(the_watchdog_is_fed_only_while_the_engine_gets_on),
        SITE_TEST(threads_are_pinned_and_get_their_priority_also_on_a_device_that_joins),
        SITE_TEST(lacking_the_right_to_them_is_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
