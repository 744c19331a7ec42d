#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/server.h"
#include "tests/support/test.h"

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static char folder[32];
static struct bb_control *control;

static uint64_t deferred;

/* It answers with the command's name; `reload` is left for later, and `config` refused. */
static void echo(void *context, const struct bb_request *request, uint64_t ticket)
{
    (void)context;
    if (request->verb == BB_VERB_RELOAD)
        deferred = ticket;
    else
        bb_control_answer(control, ticket,
                          request->verb == BB_VERB_CONFIG ? NULL : json_string(bb_verbs[request->verb].command),
                          &(struct bb_error){BB_FAILED, "no such thing"});
}

static void start(void)
{
    struct bb_error error;
    snprintf(folder, sizeof folder, "/tmp/bbpool-XXXXXX");
    assert_non_null(mkdtemp(folder));
    snprintf(address.sun_path, sizeof address.sun_path, "%s/s", folder);
    control = bb_control_open(address.sun_path, echo, NULL, &error);
    assert_non_null(control);
}

static void stop(void)
{
    bb_control_close(control);
    assert_int_equal(rmdir(folder), 0); /* which it is not if the socket was left behind */
}

static int client_saying(const char *text)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (const struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    return fd;
}

/* Serves until the client has a whole line. */
static const char *answer_to(int fd)
{
    static char line[256];
    size_t length = 0;
    for (; length == 0 || line[length - 1] != '\n'; length++) {
        assert_false(bb_control_serve(control, fd, bb_now_ns() + 60 * BB_SECOND));
        assert_int_equal(read(fd, line + length, 1), 1);
    }
    line[length - 1] = '\0';
    return line;
}

TEST(requests_are_answered_in_order_and_bad_ones_explained)
{
    start();
    int fd = client_saying("{\"command\": \"status\"}\r\nstatus\n{\"command\": \"config\"}\n{\"command\": \"cells\"}");
    shutdown(fd, SHUT_WR);
    assert_string_equal(answer_to(fd), "{\"ok\": true, \"result\": \"status\"}");
    assert_contains(answer_to(fd), "\"ok\": false, \"error\": \"a request is one line of JSON");
    assert_contains(answer_to(fd), "no such thing");
    assert_contains(answer_to(fd), "cells");
    close(fd);
    stop();
}

TEST(an_answer_that_takes_time_holds_up_only_its_own_client)
{
    start();
    int slow = client_saying("{\"command\": \"reload\"}\n{\"command\": \"stats\"}\n");
    int quick = client_saying("{\"command\": \"cells\"}\n");
    assert_contains(answer_to(quick), "cells");
    assert_true(bb_control_awaits(control, deferred));
    bb_control_answer(control, deferred, json_string("done"), NULL);
    assert_contains(answer_to(slow), "done");
    assert_contains(answer_to(slow), "stats");
    close(slow);
    close(quick);
    stop();
}

TEST(an_answer_for_a_client_that_has_gone_reaches_no_other)
{
    start();
    close(client_saying("{\"command\": \"reload\"}\n"));
    for (deferred = 0; !deferred || bb_control_awaits(control, deferred);)
        bb_control_serve(control, -1, bb_now_ns() + BB_MS);
    int next = client_saying("{\"command\": \"cells\"}\n{\"command\": \"stats\"}\n");
    assert_contains(answer_to(next), "cells");
    bb_control_answer(control, deferred, json_string("stray"), NULL);
    assert_contains(answer_to(next), "stats");
    close(next);
    stop();
}

TEST(an_endless_request_is_refused)
{
    static char endless[BB_CONTROL_MAX_REQUEST + 1];
    memset(endless, 'x', BB_CONTROL_MAX_REQUEST);
    start();
    int fd = client_saying(endless);
    assert_contains(answer_to(fd), "at most 4096 bytes");
    close(fd);
    stop();
}

TEST(idle_clients_do_not_lock_others_out)
{
    int fds[BB_CONTROL_MAX_CLIENTS + 3];
    start();
    for (int i = 0; i < BB_CONTROL_MAX_CLIENTS + 3; i++) {
        fds[i] = client_saying("{\"command\": \"status\"}\n{\"comm");
        assert_contains(answer_to(fds[i]), "true");
    }
    assert_int_equal(bb_control_displaced(control), 3);
    for (int i = 0; i < BB_CONTROL_MAX_CLIENTS + 3; i++)
        close(fds[i]);
    stop();
}

TEST(a_live_socket_is_private_and_is_not_taken_over)
{
    struct bb_error error;
    struct stat status;
    start();
    assert_null(bb_control_open(address.sun_path, echo, NULL, &error));
    assert_contains(error.message, "another bbpoold");
    assert_int_equal(stat(address.sun_path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0660);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_are_answered_in_order_and_bad_ones_explained),
        cmocka_unit_test(an_answer_that_takes_time_holds_up_only_its_own_client),
        cmocka_unit_test(an_answer_for_a_client_that_has_gone_reaches_no_other),
        cmocka_unit_test(an_endless_request_is_refused),
        cmocka_unit_test(idle_clients_do_not_lock_others_out),
        cmocka_unit_test(a_live_socket_is_private_and_is_not_taken_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
