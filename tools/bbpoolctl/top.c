#include "tools/bbpoolctl/bbpoolctl.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/options.h"
#include "base/text.h"

enum { PATIENCE_SECONDS = 10 };

static _Atomic bool *interrupted;

/* The status, with the details of its cells and devices. */
static json_t *take_snapshot(const char *socket, struct bb_error *error)
{
    static const enum bb_verb verbs[] = {BB_VERB_STATUS, BB_VERB_CELLS, BB_VERB_DEVICES};
    json_t *snapshot = json_object();
    for (size_t i = 0; snapshot && i < sizeof verbs / sizeof *verbs; i++) {
        json_t *request = json_pack("{ss}", "command", bb_verbs[verbs[i]].command);
        if (json_object_update_new(snapshot, bb_client_ask(socket, request, PATIENCE_SECONDS, NULL, error)) != 0) {
            json_decref(snapshot);
            snapshot = NULL;
        }
        json_decref(request);
    }
    return snapshot;
}

static void draw(json_t *snapshot, bool in_place)
{
    struct winsize size = {0};
    if (in_place) {
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        fputs("\033[H\033[J", stdout);
    }
    bb_escape_strings(snapshot);
    bb_print_top(snapshot, size.ws_row);
    if (!in_place)
        putchar('\n');
}

/* True if q was pressed. */
static bool pause_until(int64_t until_ns, bool keys)
{
    for (int64_t left_ns; !*interrupted && (left_ns = until_ns - bb_now_ns()) > 0;) {
        struct timespec timeout = bb_timespec(left_ns);
        char key = 0;
        if (ppoll(&(struct pollfd){keys ? STDIN_FILENO : -1, POLLIN, 0}, 1, &timeout, NULL) > 0 &&
            (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))
            return true;
    }
    return *interrupted;
}

static bool show(const char *socket, double interval_s, int64_t count, bool as_json, bool keys, struct bb_error *error)
{
    for (int64_t shown = 1;; shown++) {
        json_t *snapshot = take_snapshot(socket, error);
        if (!snapshot)
            return *interrupted;
        if (as_json)
            bb_print_json_line(stdout, json_incref(snapshot), BB_CONTROL_DIGITS);
        else
            draw(snapshot, isatty(STDOUT_FILENO));
        json_decref(snapshot);
        if (fflush(stdout) != 0 || shown == count || pause_until(bb_now_ns() + (int64_t)(interval_s * BB_SECOND), keys))
            return true;
    }
}

bool bb_top(const char *socket, double interval_s, int64_t count, bool as_json, struct bb_error *error)
{
    static char buffer[1 << 16]; /* a picture goes out in one write, and so does not flicker */
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    interrupted = bb_catch_interrupts(0);
    struct termios before, raw;
    bool keys = !as_json && isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp() &&
                tcgetattr(STDIN_FILENO, &before) == 0;
    if (keys) {
        raw = before;
        raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    bool fine = show(socket, interval_s, count, as_json, keys, error);
    if (keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &before);
    return fine;
}
