/* The control socket: a Unix stream of JSON Lines, one answer to each request. docs/control.md has the protocol.
 * One thread, which is not the engine's. It never waits for a client. */
#ifndef BB_CONTROL_SERVER_H
#define BB_CONTROL_SERVER_H

#include <stdint.h>
#include <stdio.h>

#include "control/request.h"

enum { BB_CONTROL_MAX_CLIENTS = 32, BB_CONTROL_MAX_REQUEST = 4096 };

/* It must see to it that bb_control_answer is called with the ticket, at once or later. A ticket is never 0. */
typedef void bb_control_handler(void *context, const struct bb_request *request, uint64_t ticket);

struct bb_control;

/* Makes the socket, for its owner and group only, and its folder if need be. A socket that a dead daemon left is
 * replaced, a live one's is not. NULL on error. */
struct bb_control *bb_control_open(const char *path, bb_control_handler *handler, void *context,
                                   struct bb_error *error);

/* Whether bb_control_open would find the path free, for asking before a long start. */
bool bb_control_available(const char *path, struct bb_error *error);

/* Removes the socket. Accepts NULL. */
void bb_control_close(struct bb_control *control);

/* Takes over the result; if that is NULL, the answer is the error. The client may have gone meanwhile. */
void bb_control_answer(struct bb_control *control, uint64_t ticket, json_t *result, const struct bb_error *error);

/* A result that is too long to make at once. Each part is made when the client has taken the one before, and other
 * clients are served in between. */
struct bb_parts {
    bool (*print_next)(void *context, FILE *file); /* some more of its JSON, with no newline; false after the last */
    void (*release)(void *context);                /* called once: when all is made, or the client has gone */
    void *context;
};

/* About how long a part should be. */
enum { BB_PART_BYTES = 64 << 10 };

void bb_control_answer_in_parts(struct bb_control *control, uint64_t ticket, struct bb_parts parts);

/* Hangs up on the client that is being sent the parts with this context, if it has taken nothing for `patience_ns`. */
void bb_control_drop_stalled(struct bb_control *control, const void *context, int64_t patience_ns);

/* Whether the client with this ticket is still there. */
bool bb_control_awaits(const struct bb_control *control, uint64_t ticket);

/* Whether it has sent an empty line since, which asks for the answer now. That line is taken, and gets none. */
bool bb_control_take_hurry(struct bb_control *control, uint64_t ticket);

/* Clients that had to make room for others. */
uint64_t bb_control_displaced(const struct bb_control *control);

/* Serves clients until `until_ns`, or until `stop_fd` is readable, which makes it return false. */
bool bb_control_serve(struct bb_control *control, int stop_fd, int64_t until_ns);

#endif
