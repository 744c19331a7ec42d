/* Whatever a client sends, each of its requests gets one line of JSON, and the daemon sees only those that are sound.
 */
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "control/server.h"
#include "engine/trace.h"

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static struct bb_control *control;
static uint64_t deferred;

static void handle(void *context, const struct bb_request *request, uint64_t ticket)
{
    (void)context;
    REQUIRE(request->verb < BB_VERBS && (request->name[0] || !bb_verbs[request->verb].required));
    REQUIRE(request->slots >= 1 && request->slots <= BB_TRACE_MAX_SLOTS && request->seconds >= 1);
    REQUIRE(request->choice == BB_NO_CHOICE || bb_verbs[request->verb].choices[request->choice]);
    struct bb_error error;
    bb_error_set(&error, BB_INVALID, "there is no cell \"%.64s\"", request->name);
    if (request->verb == BB_VERB_RELOAD)
        deferred = ticket;
    else
        bb_control_answer(control, ticket, request->name[0] ? NULL : json_true(), &error);
}

static void end(void)
{
    bb_control_close(control);
}

static void start(void)
{
    struct bb_error error;
    snprintf(address.sun_path, sizeof address.sun_path, "/tmp/bbpool-fuzz-%d.sock", (int)getpid());
    REQUIRE((control = bb_control_open(address.sun_path, handle, NULL, &error)));
    atexit(end);
}

/* The server hangs up after one that is too long. */
static size_t count_requests(const uint8_t *data, size_t size)
{
    size_t requests = 0, length = 0;
    for (size_t i = 0; i < size && length < BB_CONTROL_MAX_REQUEST; i++) {
        requests += data[i] == '\n';
        length = data[i] == '\n' ? 0 : length + 1;
    }
    return requests + (length > 0);
}

/* Until the server hangs up. */
static size_t gather(int fd, char *text, size_t room)
{
    for (size_t used = 0;;) {
        bb_control_serve(control, fd, bb_now_ns() + 20 * BB_US);
        bb_control_answer(control, deferred, json_true(), NULL);
        ssize_t count = recv(fd, text + used, room - used, MSG_DONTWAIT);
        if (count == 0 || (count < 0 && errno != EAGAIN))
            return used;
        used += count > 0 ? (size_t)count : 0;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { MOST_REQUESTS = 32 };
    static char text[1 << 16];
    size_t requests = count_requests(data, size);
    if (requests > MOST_REQUESTS || size > sizeof text)
        return 0;
    if (!control)
        start();
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
            send(fd, data, size, 0) == (ssize_t)size);
    shutdown(fd, SHUT_WR);
    const char *line = text, *last = text + gather(fd, text, sizeof text);
    close(fd);
    for (const char *newline; (newline = memchr(line, '\n', (size_t)(last - line))); line = newline + 1, requests--) {
        json_t *answer = json_loadb(line, (size_t)(newline - line), 0, NULL);
        REQUIRE(json_object_get(answer, json_is_true(json_object_get(answer, "ok")) ? "result" : "error"));
        json_decref(answer);
    }
    REQUIRE(requests == 0 && line == last);
    return 0;
}
