/* Most tests run twice, once for each back end. */
#include "tests/fronthaul/fixture.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/udp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fronthaul/transport/receiver.h"

enum { SOCKETS = 2, ROOMY_BYTES = 1 << 20, NO_SECCOMP = 77 };

static const char *backend;

/* A datagram begins with its number among those sent to its socket. */
static struct {
    struct bb_receiver *receiver;
    int wake_fd;
    int senders[SOCKETS];
    int sent[SOCKETS];
    int received[SOCKETS];
    int total;
    int out_of_order;
    size_t length; /* of the latest */
    int64_t arrival_ns;
    struct bb_poll_result result;
} rig;

static void on_datagram(void *context, int socket_index, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    int number = rig.received[socket_index]++;
    rig.out_of_order += context != &rig || (length >= sizeof number && memcmp(bytes, &number, sizeof number) != 0);
    rig.total++;
    rig.length = length;
    rig.arrival_ns = arrival_ns;
}

static int stop(void **state __attribute__((unused)))
{
    bb_receiver_destroy(rig.receiver);
    for (int i = 0; i < SOCKETS; i++)
        if (rig.senders[i] > 0)
            close(rig.senders[i]);
    if (rig.wake_fd > 0)
        close(rig.wake_fd);
    memset(&rig, 0, sizeof rig);
    return 0;
}

static bool open_rig(int family, int buffer_bytes)
{
    stop(NULL);
    struct loopback any = loopback(family, 0);
    struct bb_error error;
    rig.wake_fd = eventfd(0, 0);
    rig.receiver = bb_receiver_create(rig.wake_fd, &error);
    bool ok = rig.receiver;
    for (int i = 0; ok && i < SOCKETS; i++) {
        int fd = bb_receiver_bind(&(struct bb_listen){&any.any, any.length, buffer_bytes, false}, -1, &error);
        if (fd < 0)
            return false;
        bb_receiver_swap(rig.receiver, i, fd);
        struct loopback to = loopback(family, bb_receiver_socket_status(rig.receiver, i).port);
        rig.senders[i] = socket(family, SOCK_DGRAM, 0);
        ok = connect(rig.senders[i], &to.any, to.length) == 0;
    }
    return ok;
}

static void skip_because(const char *reason)
{
    print_message("skipped: %s\n", reason);
    skip();
}

static void start(int family, int buffer_bytes)
{
    bool opened = open_rig(family, buffer_bytes);
    if (!opened && family == AF_INET6)
        skip_because("no IPv6 on loopback");
    assert_true(opened);
    if (strcmp(backend, "io_uring") == 0 && bb_receiver_fallback_reason(rig.receiver))
        skip_because(bb_receiver_fallback_reason(rig.receiver));
    assert_string_equal(bb_receiver_backend(rig.receiver), backend);
}

static bool send_one(int index, size_t length)
{
    int words[BB_ECPRI_MAX_BYTES / sizeof(int) + 1] = {rig.sent[index]++};
    return send(rig.senders[index], words, length, 0) == (ssize_t)length;
}

static bool poll_until(int64_t until_ns)
{
    struct bb_error error;
    return bb_receiver_poll(rig.receiver, until_ns, on_datagram, &rig, &rig.result, &error);
}

static bool await_total(int total)
{
    int64_t until_ns = bb_now_ns() + PATIENCE_NS;
    while (rig.total < total && bb_now_ns() < until_ns)
        if (!poll_until(until_ns))
            return false;
    return rig.total == total && rig.out_of_order == 0;
}

static bool round_trip(void)
{
    int total = rig.total;
    return send_one(0, 100) && send_one(1, 100) && send_one(1, 100) && await_total(total + 3);
}

TEST(datagrams_come_with_their_socket)
{
    start(AF_INET, 0);
    assert_true(round_trip());
    assert_int_equal(rig.received[0], 1);
    assert_int_equal(rig.received[1], 2);
    assert_int_equal(rig.length, 100);
}

TEST(ipv6_works)
{
    start(AF_INET6, 0);
    assert_true(round_trip());
}

TEST(empty_datagrams_pass_and_long_ones_are_counted)
{
    start(AF_INET, 0);
    assert_true(send_one(0, 0) && await_total(1));
    assert_int_equal(rig.length, 0);
    assert_true(send_one(0, BB_ECPRI_MAX_BYTES + 1));
    rig.sent[0]--;
    assert_true(send_one(0, BB_ECPRI_MAX_BYTES) && await_total(2));
    assert_int_equal(rig.length, BB_ECPRI_MAX_BYTES);
    assert_int_equal(bb_receiver_socket_status(rig.receiver, 0).truncated, 1);
    assert_int_equal(bb_receiver_socket_status(rig.receiver, 1).truncated, 0);
}

TEST(a_train_is_cut_into_its_datagrams)
{
    start(AF_INET, 0);
    int train[] = {0, 0, 1, 0, 2, 0, 3};
    if (setsockopt(rig.senders[0], SOL_UDP, UDP_SEGMENT, &(int){8}, sizeof(int)) != 0)
        skip_because("no UDP_SEGMENT");
    assert_int_equal(send(rig.senders[0], train, sizeof train, 0), sizeof train);
    assert_true(await_total(4));
    assert_int_equal(rig.length, 4);
}

TEST(a_backlog_beyond_the_buffers_comes_whole_in_bounded_batches)
{
    enum { EACH = 300 }; /* these fit the socket buffer that an unprivileged process gets */
    start(AF_INET, ROOMY_BYTES);
    for (int round = 1; round <= 3; round++) {
        for (int i = 0; i < SOCKETS * EACH; i++)
            assert_true(send_one(i % SOCKETS, 4));
        assert_true(poll_until(bb_now_ns() + PATIENCE_NS));
        assert_in_range(rig.result.datagrams, 1, SOCKETS * EACH - 1);
        assert_false(rig.result.drained);
        assert_true(rig.received[0] % EACH && rig.received[1] % EACH); /* neither starves */
        assert_true(await_total(round * SOCKETS * EACH));
    }
}

TEST(what_a_full_socket_drops_is_counted)
{
    start(AF_INET, 8192);
    assert_int_equal(bb_receiver_socket_status(rig.receiver, 0).buffer_bytes, 8192);
    for (int i = 0; i < 100; i++)
        assert_true(send_one(0, 1000));
    int64_t until_ns = bb_now_ns() + PATIENCE_NS;
    while (rig.total + bb_receiver_socket_status(rig.receiver, 0).kernel_drops < 100 && bb_now_ns() < until_ns)
        assert_true(poll_until(bb_now_ns() + BB_MS));
    assert_in_range(rig.total, 1, 99);
    assert_int_equal(bb_receiver_socket_status(rig.receiver, 0).kernel_drops, 100 - rig.total);
}

TEST(an_idle_poll_sleeps_until_its_time)
{
    start(AF_INET, 0);
    assert_true(poll_until(0));
    assert_true(rig.result.drained);
    int64_t until_ns = bb_now_ns() + 5 * BB_MS;
    int polls = 0;
    for (; rig.result.drained_ns < until_ns; polls++)
        assert_true(poll_until(until_ns) && rig.result.drained && !rig.result.woken);
    assert_true(rig.result.drained_ns <= bb_now_ns());
    assert_in_range(polls, 0, 3); /* the rings of earlier tests may interrupt it as they go away */
}

TEST(the_eventfd_wakes_it_and_is_reset)
{
    start(AF_INET, 0);
    for (int round = 0; round < 3; round++) {
        eventfd_write(rig.wake_fd, 1);
        eventfd_write(rig.wake_fd, 1);
        assert_true(poll_until(BB_NEVER) && rig.result.woken);
        assert_true(poll_until(0) && !rig.result.woken);
    }
}

TEST(arrival_is_when_the_kernel_got_it)
{
    start(AF_INET, 0);
    /* The kernel turns its timestamps on a little after it is asked to. */
    for (int64_t until_ns = bb_now_ns() + PATIENCE_NS; bb_now_ns() < until_ns;) {
        int64_t before_ns = bb_now_ns();
        assert_true(send_one(0, 4));
        int64_t read_ns = bb_now_ns() + 2 * BB_MS;
        bb_sleep_until(read_ns);
        assert_true(await_total(rig.sent[0]));
        assert_true(rig.arrival_ns <= bb_now_ns());
        if (rig.arrival_ns >= before_ns && rig.arrival_ns < read_ns - BB_MS)
            return;
    }
    fail_msg("the time spent in the socket is never counted");
}

static void *round_trip_in_thread(void *ok)
{
    *(bool *)ok = round_trip();
    return NULL;
}

TEST(another_thread_may_poll)
{
    start(AF_INET, 0);
    bool ok = false;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, round_trip_in_thread, &ok), 0);
    pthread_join(thread, NULL);
    assert_true(ok);
}

TEST(a_port_is_taken_until_its_receiver_is_destroyed)
{
    start(AF_INET, 0);
    assert_true(round_trip());
    int port = bb_receiver_socket_status(rig.receiver, 1).port;
    struct loopback address = loopback(AF_INET, port);
    struct bb_listen again = {&address.any, address.length, 0, false};
    struct bb_error error;
    assert_int_equal(bb_receiver_bind(&again, -1, &error), -1);
    char expected[80];
    snprintf(expected, sizeof expected, "cannot listen on 127.0.0.1:%d: %s", port, strerror(EADDRINUSE));
    assert_contains(error.message, expected);
    stop(NULL);
    assert_int_equal(close(bb_receiver_bind(&again, -1, &error)), 0);
}

TEST(a_socket_that_is_swapped_out_frees_its_port_and_its_datagrams_go_nowhere)
{
    start(AF_INET, 0);
    assert_true(round_trip());
    struct loopback address = loopback(AF_INET, bb_receiver_socket_status(rig.receiver, 0).port);
    struct bb_listen again = {&address.any, address.length, 0, false};
    struct bb_error error;
    assert_int_equal(send(rig.senders[0], "stale", 5, 0), 5);
    close(bb_receiver_swap(rig.receiver, 0, -1));
    assert_true(poll_until(0) && rig.result.drained);
    assert_int_equal(rig.result.datagrams, 0);
    int fd = bb_receiver_bind(&again, -1, &error);
    assert_int_equal(bb_receiver_swap(rig.receiver, 0, fd), -1);
    assert_true(fd >= 0 && round_trip());
}

TEST(no_sockets_are_allowed)
{
    stop(NULL);
    struct bb_error error;
    rig.receiver = bb_receiver_create(-1, &error);
    assert_true(poll_until(bb_now_ns() + BB_MS) && rig.result.drained);
}

static int receive_with_io_uring_denied(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {BB_COUNT(filter), filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        return NO_SECCOMP;
    if (!open_rig(AF_INET, 0) || strcmp(bb_receiver_backend(rig.receiver), "recvmmsg") != 0)
        return 1;
    if (!strstr(bb_receiver_fallback_reason(rig.receiver), "io_uring_setup: Operation not permitted"))
        return 2;
    return round_trip() ? 0 : 3;
}

TEST(it_says_why_it_does_without_io_uring)
{
    if (strcmp(backend, "recvmmsg") == 0) {
        start(AF_INET, 0);
        assert_contains(bb_receiver_fallback_reason(rig.receiver), "BBPOOL_NO_IO_URING");
        return;
    }
    stop(NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(receive_with_io_uring_denied());
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    if (WEXITSTATUS(status) == NO_SECCOMP)
        skip_because("no seccomp filters");
    assert_int_equal(WEXITSTATUS(status), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(datagrams_come_with_their_socket),
        cmocka_unit_test(ipv6_works),
        cmocka_unit_test(empty_datagrams_pass_and_long_ones_are_counted),
        cmocka_unit_test(a_train_is_cut_into_its_datagrams),
        cmocka_unit_test(a_backlog_beyond_the_buffers_comes_whole_in_bounded_batches),
        cmocka_unit_test(what_a_full_socket_drops_is_counted),
        cmocka_unit_test(an_idle_poll_sleeps_until_its_time),
        cmocka_unit_test(the_eventfd_wakes_it_and_is_reset),
        cmocka_unit_test(arrival_is_when_the_kernel_got_it),
        cmocka_unit_test(another_thread_may_poll),
        cmocka_unit_test(a_port_is_taken_until_its_receiver_is_destroyed),
        cmocka_unit_test(a_socket_that_is_swapped_out_frees_its_port_and_its_datagrams_go_nowhere),
        cmocka_unit_test(no_sockets_are_allowed),
        cmocka_unit_test(it_says_why_it_does_without_io_uring),
    };
    backend = "io_uring";
    unsetenv("BBPOOL_NO_IO_URING");
    int failures = cmocka_run_group_tests_name(backend, tests, NULL, stop);
    backend = "recvmmsg";
    setenv("BBPOOL_NO_IO_URING", "1", 1);
    return failures + cmocka_run_group_tests_name(backend, tests, NULL, stop);
}
