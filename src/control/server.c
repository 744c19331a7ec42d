#include "control/server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "base/util.h"

struct client {
    int fd; /* -1 if the place is free */
    int64_t heard_ns;
    char request[BB_CONTROL_MAX_REQUEST];
    size_t received;
    uint64_t ticket; /* of a request that has no answer yet, or 0 */
    char *answer;    /* while there is either, nothing more is read */
    size_t answer_length, sent;
    struct bb_parts parts; /* that are still to follow `answer`, if it has print_next */
    bool leaving;          /* it is dropped once it has its answers */
};

struct bb_control {
    char path[sizeof(struct sockaddr_un)];
    int listener;
    bb_control_handler *handler;
    void *context;
    uint64_t tickets, displaced;
    struct client clients[BB_CONTROL_MAX_CLIENTS];
};

bool bb_control_available(const char *path, struct bb_error *error)
{
    return bb_unix_clear(path, "control.socket", "bbpoold", error);
}

struct bb_control *bb_control_open(const char *path, bb_control_handler *handler, void *context, struct bb_error *error)
{
    struct bb_control *control = bb_memory_zeros(sizeof *control, error);
    if (!control)
        return NULL;
    snprintf(control->path, sizeof control->path, "%s", path);
    control->handler = handler;
    control->context = context;
    for (int i = 0; i < BB_CONTROL_MAX_CLIENTS; i++)
        control->clients[i].fd = -1;
    if ((control->listener = bb_unix_listen(path, "control.socket", "bbpoold", error)) >= 0)
        return control;
    bb_control_close(control);
    return NULL;
}

static void release_parts(struct client *client)
{
    if (client->parts.print_next)
        client->parts.release(client->parts.context);
    client->parts = (struct bb_parts){0};
}

static void drop(struct client *client)
{
    release_parts(client);
    if (client->fd >= 0)
        close(client->fd);
    free(client->answer);
    *client = (struct client){.fd = -1};
}

void bb_control_close(struct bb_control *control)
{
    if (!control)
        return;
    for (int i = 0; i < BB_CONTROL_MAX_CLIENTS; i++)
        drop(&control->clients[i]);
    if (control->listener >= 0) {
        unlink(control->path);
        close(control->listener);
    }
    free(control);
}

/* When every place is taken, the client that has been quiet longest makes room: if possible, one that is not waiting
 * for the daemon. */
static void accept_client(struct bb_control *control)
{
    int fd = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return;
    struct client *place = control->clients;
    for (struct client *client = place; client < control->clients + BB_CONTROL_MAX_CLIENTS; client++)
        if (!client->ticket != !place->ticket ? !client->ticket : client->heard_ns < place->heard_ns)
            place = client;
    control->displaced += place->fd >= 0;
    drop(place);
    place->fd = fd;
    place->heard_ns = bb_now_ns();
}

static void set_answer(struct client *client, json_t *result, const struct bb_error *error)
{
    json_t *answer = result
                         ? json_pack("{sbso}", "ok", true, "result", result)
                         : json_pack("{sb ss si}", "ok", false, "error", error->message, "status", (int)error->status);
    FILE *line = open_memstream(&client->answer, &client->answer_length);
    bool made =
        line && bb_text_print_json(line, answer, JSON_REAL_PRECISION(BB_CONTROL_DIGITS)) && putc('\n', line) != EOF;
    made &= line && fclose(line) == 0;
    json_decref(answer);
    client->ticket = 0;
    client->sent = 0;
    if (!made)
        drop(client);
}

/* Its index, or -1. */
static int find_ticket(const struct bb_control *control, uint64_t ticket)
{
    for (int i = 0; ticket && i < BB_CONTROL_MAX_CLIENTS; i++)
        if (control->clients[i].ticket == ticket)
            return i;
    return -1;
}

void bb_control_answer(struct bb_control *control, uint64_t ticket, json_t *result, const struct bb_error *error)
{
    int index = find_ticket(control, ticket);
    if (index >= 0)
        set_answer(&control->clients[index], result, error);
    else
        json_decref(result);
}

static void make_part(struct client *client, const char *before)
{
    FILE *file = open_memstream(&client->answer, &client->answer_length);
    client->sent = 0;
    if (file && fputs(before, file) != EOF && !client->parts.print_next(client->parts.context, file)) {
        fputs("}\n", file);
        release_parts(client);
    }
    bool made = file && !ferror(file);
    if (!file || fclose(file) != 0 || !made)
        drop(client);
}

void bb_control_answer_in_parts(struct bb_control *control, uint64_t ticket, struct bb_parts parts)
{
    int index = find_ticket(control, ticket);
    if (index < 0) {
        parts.release(parts.context);
        return;
    }
    struct client *client = &control->clients[index];
    client->parts = parts;
    client->ticket = 0;
    client->heard_ns = bb_now_ns();
    make_part(client, "{\"ok\": true, \"result\": ");
}

void bb_control_drop_stalled(struct bb_control *control, const void *context, int64_t patience_ns)
{
    for (struct client *client = control->clients; client < control->clients + BB_CONTROL_MAX_CLIENTS; client++)
        if (client->parts.context == context && bb_now_ns() - client->heard_ns > patience_ns)
            drop(client);
}

bool bb_control_awaits(const struct bb_control *control, uint64_t ticket)
{
    return find_ticket(control, ticket) >= 0;
}

bool bb_control_take_hurry(struct bb_control *control, uint64_t ticket)
{
    int index = find_ticket(control, ticket);
    if (index < 0)
        return false;
    struct client *client = &control->clients[index];
    if (!client->received)
        client->received = recv(client->fd, client->request, 1, 0) == 1;
    if (!client->received || client->request[0] != '\n')
        return false;
    memmove(client->request, client->request + 1, --client->received);
    return true;
}

uint64_t bb_control_displaced(const struct bb_control *control)
{
    return control->displaced;
}

static void take_request(struct bb_control *control, struct client *client, size_t length)
{
    struct bb_error error;
    struct bb_request request;
    json_t *object = json_loadb(client->request, length, 0, NULL);
    bool understood = bb_request_parse(object, &request, &error);
    json_decref(object);
    client->received -= length;
    memmove(client->request, client->request + length, client->received);
    if (understood)
        control->handler(control->context, &request, client->ticket = ++control->tickets);
    else
        set_answer(client, NULL, &error);
}

/* Answers the first whole request, if there is one. The last one before the client hangs up needs no newline. */
static void answer_next(struct bb_control *control, struct client *client)
{
    struct bb_error error;
    const char *newline = memchr(client->request, '\n', client->received);
    if (newline || (client->leaving && client->received)) {
        take_request(control, client, newline ? (size_t)(newline - client->request) + 1 : client->received);
    } else if (client->received == sizeof client->request) {
        bb_error_set(&error, BB_INVALID, "a request is at most %d bytes long", BB_CONTROL_MAX_REQUEST);
        client->received = 0;
        client->leaving = true;
        set_answer(client, NULL, &error);
    } else if (client->leaving) {
        drop(client);
    }
}

static void serve_client(struct bb_control *control, struct client *client)
{
    if (client->ticket) { /* it is watched only for hanging up */
        drop(client);
        return;
    }
    ssize_t moved =
        client->answer
            ? send(client->fd, client->answer + client->sent, client->answer_length - client->sent, MSG_NOSIGNAL)
            : recv(client->fd, client->request + client->received, sizeof client->request - client->received, 0);
    if (moved < 0) {
        if (errno != EAGAIN && errno != EINTR)
            drop(client);
        return;
    }
    client->heard_ns = bb_now_ns();
    if (!client->answer) {
        client->received += (size_t)moved;
        client->leaving = moved == 0;
    } else if ((client->sent += (size_t)moved) == client->answer_length) {
        free(client->answer);
        client->answer = NULL;
        if (client->parts.print_next)
            make_part(client, "");
    }
    if (!client->answer)
        answer_next(control, client);
}

bool bb_control_serve(struct bb_control *control, int stop_fd, int64_t until_ns)
{
    enum { LISTENER = BB_CONTROL_MAX_CLIENTS, STOP, WATCHED };
    for (int64_t left_ns; (left_ns = until_ns - bb_now_ns()) > 0;) {
        struct pollfd watched[WATCHED] = {[LISTENER] = {control->listener, POLLIN, 0}, [STOP] = {stop_fd, POLLIN, 0}};
        for (int i = 0; i < BB_CONTROL_MAX_CLIENTS; i++) {
            const struct client *client = &control->clients[i];
            watched[i] = (struct pollfd){client->fd, client->ticket ? 0 : client->answer ? POLLOUT : POLLIN, 0};
        }
        struct timespec timeout = bb_timespec(left_ns);
        if (ppoll(watched, WATCHED, &timeout, NULL) <= 0)
            continue;
        for (int i = 0; i < BB_CONTROL_MAX_CLIENTS; i++)
            if (watched[i].revents)
                serve_client(control, &control->clients[i]);
        if (watched[LISTENER].revents)
            accept_client(control);
        if (watched[STOP].revents)
            return false;
    }
    return true;
}
