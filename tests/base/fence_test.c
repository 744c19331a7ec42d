#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fence.h"
#include "tests/support/test.h"

enum { CYCLE = 5120 };

static const int64_t HOUR_NS = 3600 * BB_SECOND;

static struct bb_fence fence;
static int ends[2];

static void open_for(int64_t span_ns, int64_t last_slot)
{
    fence = (struct bb_fence){0};
    bb_fence_open(&fence, (struct bb_fence_start){bb_fence_now_ns(), last_slot, HOUR_NS}, bb_fence_now_ns() + span_ns);
}

static bool passes_at(int64_t number, int64_t now_ns)
{
    bool begun = bb_fence_begin_slot(&fence, number, CYCLE, true, now_ns);
    if (begun)
        bb_fence_end_slot(&fence);
    return begun;
}

static bool passes(int64_t number)
{
    return passes_at(number, bb_fence_now_ns());
}

static bool has_arrived(void)
{
    return recv(ends[1], &(char){0}, 1, MSG_DONTWAIT) == 1;
}

/* Enters a right that is about to end. On a busy host it may have by then. */
static void enter_briefly(void)
{
    do
        open_for(20 * BB_MS, BB_NO_SLOT);
    while (!bb_fence_enter(&fence, ends[0]));
}

static void sleep_past(int64_t time_ns)
{
    while (bb_fence_now_ns() < time_ns + 20 * BB_MS)
        bb_sleep_until(bb_now_ns() + BB_MS);
}

TEST(nothing_passes_before_it_opens_or_after_its_time)
{
    fence = (struct bb_fence){0};
    assert_false(passes(0) || bb_fence_enter(&fence, ends[0]));
    open_for(HOUR_NS, BB_NO_SLOT);
    assert_true(passes(0) && passes_at(1, fence.until_ns - 1));
    assert_false(passes_at(2, fence.from_ns - 1) || passes_at(2, fence.until_ns));
}

TEST(the_last_holders_slots_are_not_sent_again_whatever_it_counted_from)
{
    open_for(HOUR_NS, CYCLE - 1);
    assert_false(passes(3 * CYCLE - 1) || passes(3 * CYCLE - 20));
    assert_int_equal(fence.skipped, BB_NO_SLOT);
    assert_true(passes(3 * CYCLE + 2) && passes(3 * CYCLE + 4) && passes(3 * CYCLE + 3));
    assert_int_equal(fence.skipped, 2);
    assert_int_equal(fence.last, 4);
}

TEST(closing_waits_for_the_slots_that_have_begun)
{
    open_for(HOUR_NS, BB_NO_SLOT);
    assert_true(bb_fence_begin_slot(&fence, 7, CYCLE, true, bb_fence_now_ns()));
    assert_false(bb_fence_close(&fence) || passes(8));
    assert_true(bb_fence_enter(&fence, ends[0]) && bb_fence_leave());
    bb_fence_end_slot(&fence);
    assert_true(bb_fence_close(&fence));
    assert_false(bb_fence_enter(&fence, ends[0]));
    assert_int_equal(fence.last, 7);
}

TEST(a_send_that_comes_too_late_fails_and_the_socket_is_given_back)
{
    enter_briefly();
    sleep_past(fence.until_ns);
    assert_true(send(ends[0], "x", 1, 0) < 0 && errno == ENOTSOCK);
    assert_false(bb_fence_leave() || has_arrived());
    assert_true(send(ends[0], "x", 1, 0) == 1 && has_arrived());
}

TEST(a_right_that_was_extended_in_time_cuts_nothing_off)
{
    for (bool in_time = false; !in_time;) {
        enter_briefly();
        int64_t first_ns = fence.until_ns;
        bb_fence_extend(&fence, first_ns + HOUR_NS);
        in_time = bb_fence_now_ns() < first_ns;
        sleep_past(first_ns);
        assert_true(!in_time || (send(ends[0], "x", 1, 0) == 1 && has_arrived()));
        assert_true(bb_fence_leave() || !in_time);
    }
}

/* It runs first, since a child does not inherit the timer of a thread that has entered a fence. */
TEST(a_process_that_is_stopped_between_the_check_and_the_send_sends_nothing)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        enter_briefly();
        raise(SIGSTOP);
        _exit(send(ends[0], "x", 1, 0) >= 0);
    }
    assert_true(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    sleep_past(bb_fence_now_ns() + 20 * BB_MS);
    kill(child, SIGCONT);
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    assert_false(has_arrived());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_that_is_stopped_between_the_check_and_the_send_sends_nothing),
        cmocka_unit_test(nothing_passes_before_it_opens_or_after_its_time),
        cmocka_unit_test(the_last_holders_slots_are_not_sent_again_whatever_it_counted_from),
        cmocka_unit_test(closing_waits_for_the_slots_that_have_begun),
        cmocka_unit_test(a_send_that_comes_too_late_fails_and_the_socket_is_given_back),
        cmocka_unit_test(a_right_that_was_extended_in_time_cuts_nothing_off),
    };
    return socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) != 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
