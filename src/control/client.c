#include "control/client.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static bool connect_to(int fd, const char *path, int patience_s, struct bb_error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval patience = {.tv_sec = patience_s};
    if (snprintf(address.sun_path, sizeof address.sun_path, "%s", path) >= (int)sizeof address.sun_path)
        return bb_invalid(error, "a socket's path is at most %zu bytes long", sizeof address.sun_path - 1);
    if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
        connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return true;
    return bb_fail(error, "cannot reach the daemon at %s: %s; %s", path, strerror(errno),
                   errno == EACCES ? "it is for the daemon's user and group"
                                   : "is bbpoold running? -s names another socket");
}

struct reading {
    int fd;
    _Atomic bool *hurry;
};

static size_t receive(void *buffer, size_t size, void *context)
{
    const struct reading *reading = context;
    for (;;) {
        if (reading->hurry && atomic_exchange(reading->hurry, false))
            send(reading->fd, "\n", 1, MSG_NOSIGNAL);
        ssize_t length = recv(reading->fd, buffer, size, 0);
        if (length >= 0 || errno != EINTR)
            return (size_t)length;
    }
}

static bool send_line(int fd, json_t *request)
{
    char line[4096];
    size_t length = json_dumpb(request, line, sizeof line - 1, 0);
    if (length == 0 || length >= sizeof line)
        return false;
    line[length++] = '\n';
    return send(fd, line, length, MSG_NOSIGNAL) == (ssize_t)length;
}

static json_t *result_of(json_t *answer, struct bb_error *error)
{
    json_t *result = json_incref(json_object_get(answer, "result"));
    const char *refusal = json_string_value(json_object_get(answer, "error"));
    if (!result)
        bb_error_set(error,
                     json_integer_value(json_object_get(answer, "status")) == BB_INVALID ? BB_INVALID : BB_FAILED,
                     "the daemon refused: %s", refusal ? refusal : "it gave no reason");
    return result;
}

json_t *bb_client_ask(const char *path, json_t *request, int patience_s, _Atomic bool *hurry, struct bb_error *error)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    json_t *result = NULL;
    if (connect_to(fd, path, patience_s, error)) {
        json_t *answer = send_line(fd, request)
                             ? json_load_callback(receive, &(struct reading){fd, hurry}, JSON_DISABLE_EOF_CHECK, NULL)
                             : NULL;
        if (answer)
            result = result_of(answer, error);
        else
            bb_error_set(error, BB_FAILED, "the daemon at %s hung up, or gave no answer in %d s", path, patience_s);
        json_decref(answer);
    }
    if (fd >= 0)
        close(fd);
    return result;
}

json_t *bb_client_status(const char *path, struct bb_error *error)
{
    enum { PATIENCE_SECONDS = 10 };
    json_t *request = json_pack("{ss}", "command", bb_verbs[BB_VERB_STATUS].command);
    json_t *status = bb_client_ask(path, request, PATIENCE_SECONDS, NULL, error);
    json_decref(request);
    return status;
}
