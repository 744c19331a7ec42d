/* bbpoolctl: from its command line to a request, and from the answer to what is printed. */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/options.h"
#include "base/text.h"
#include "config/config.h"
#include "tools/bbpoolctl/bbpoolctl.h"

enum { PATIENCE_SECONDS = 10, CHANGE_PATIENCE_SECONDS = 600 };

struct arguments {
    const char *socket, *config, *output, *cell;
    bool as_json, mac;
    int64_t seconds, count;
    double interval_s;
};

/* How many of the words name a verb; 0 if they name none. */
static int find_verb(char *const *words, int count, enum bb_verb *verb)
{
    char two[64];
    snprintf(two, sizeof two, "%.30s %.30s", words[0], count > 1 ? words[1] : "");
    for (*verb = 0; *verb < BB_VERBS; ++*verb)
        if (strcmp(bb_verbs[*verb].command, words[0]) == 0 || strcmp(bb_verbs[*verb].command, two) == 0)
            return strcmp(bb_verbs[*verb].command, two) == 0 ? 2 : 1;
    return 0;
}

static bool explain_unknown(const char *word, struct bb_error *error)
{
    if (strcmp(word, "cell") == 0)
        return bb_invalid(error, "cell takes start NAME or stop NAME");
    if (strcmp(word, "device") == 0)
        return bb_invalid(error, "device takes add ENTRY, drain NAME or remove NAME");
    return bb_invalid(error, "there is no command '%.64s'; 'bbpoolctl --help' lists them", word);
}

static bool make_request(char *const *words, int count, const struct arguments *args, json_t *object,
                         struct bb_request *request, struct bb_error *error)
{
    enum bb_verb which;
    int used = find_verb(words, count, &which);
    if (!used)
        return explain_unknown(words[0], error);
    const struct bb_verb_traits *verb = &bb_verbs[which];
    if (count > used + (verb->argument != NULL))
        return bb_invalid(error, "%s takes %s", verb->command, verb->argument ? "one argument" : "no arguments");
    json_object_set_new(object, "command", json_string(verb->command));
    if (count > used) {
        json_t *value =
            bb_verb_takes_slots(which) ? json_loads(words[used], JSON_DECODE_ANY, NULL) : json_string(words[used]);
        json_object_set_new(object, verb->argument, value ? value : json_null());
    }
    if (args->cell)
        json_object_set_new(object, "cell", json_string(args->cell));
    if (args->mac)
        json_object_set_new(object, "mac", json_true());
    if (bb_verb_takes_slots(which))
        json_object_set_new(object, "seconds", json_integer(args->seconds));
    return bb_request_parse(object, request, error);
}

static bool show(json_t *result, const struct bb_request *request, const struct arguments *args, struct bb_error *error)
{
    bool piped = args->as_json || !isatty(STDOUT_FILENO);
    if (request->verb == BB_VERB_TRACE)
        return bb_save_trace(result, request, args->output || piped ? args->output : "trace.json", error);
    if (request->verb == BB_VERB_CAPTURE && (args->output || !args->as_json))
        return bb_save_capture(result, request, args->output || piped ? args->output : "capture.pcap", error);
    size_t index;
    json_t *warning;
    json_array_foreach (json_object_get(result, "warnings"), index, warning)
        bb_log(BB_LOG_WARNING, "%s", json_string_value(warning));
    if (args->as_json)
        bb_print_json_line(stdout, json_incref(result), BB_CONTROL_DIGITS);
    else
        bb_print_result(request, result);
    return true;
}

/* The old daemon answers before it stops, and the next command is meant for the new one. */
static bool await_successor(const char *socket, json_t *result, struct bb_error *error)
{
    int64_t limit_ns = bb_now_ns() + 2 * BB_SECOND * PATIENCE_SECONDS;
    for (; bb_now_ns() < limit_ns; bb_sleep_until(bb_now_ns() + 10 * BB_MS)) {
        json_t *status = bb_client_status(socket, error);
        bool there = json_equal(json_object_get(status, "pid"), json_object_get(result, "pid"));
        json_object_set(result, "version", json_object_get(status, "version"));
        json_decref(status);
        if (there)
            return true;
    }
    return bb_fail(error, "the new daemon has taken the cells, but does not answer at %s; the log says why", socket);
}

static bool run_command(char *const *words, int count, const struct arguments *args, struct bb_error *error)
{
    if (args->output && strcmp(words[0], "trace") != 0 && strcmp(words[0], "capture") != 0)
        return bb_invalid(error, "--output is for trace and capture");
    if (args->output && args->config && bb_file_is_same(args->output, args->config))
        return bb_invalid(error, "%s is the configuration; choose another file for --output", args->output);
    if ((args->cell || args->mac) && strcmp(words[0], "capture") != 0)
        return bb_invalid(error, "--%s is for capture", args->cell ? "cell" : "mac");
    if (strcmp(words[0], "top") == 0)
        return count > 1 ? bb_invalid(error, "top takes no arguments")
                         : bb_top(args->socket, args->interval_s, args->count, args->as_json, error);
    struct bb_request request;
    json_t *object = json_object(), *result = NULL;
    if (make_request(words, count, args, object, &request, error)) {
        int patience_s = bb_verb_takes_slots(request.verb) ? request.seconds + PATIENCE_SECONDS
                         : request.verb >= BB_VERB_RELOAD  ? CHANGE_PATIENCE_SECONDS
                                                           : PATIENCE_SECONDS;
        result = bb_client_ask(args->socket, object, patience_s, request.mac ? bb_catch_interrupts(SA_RESETHAND) : NULL,
                               error);
    }
    bool shown = result && (request.verb != BB_VERB_UPGRADE || await_successor(args->socket, result, error)) &&
                 show(result, &request, args, error);
    json_decref(object);
    json_decref(result);
    return shown;
}

static void list_commands(void)
{
    printf("  %-26s%s\n", "top", "cells and devices, until interrupted");
    for (const struct bb_verb_traits *verb = bb_verbs; verb < bb_verbs + BB_VERBS; verb++)
        printf("  %s %-*s%s\n", verb->command, 25 - (int)strlen(verb->command), verb->usage ? verb->usage : "",
               verb->help);
}

static struct arguments given = {.seconds = BB_TRACE_USUAL_SECONDS, .interval_s = 1};

static bool run(char *const *operands, struct bb_error *error)
{
    char *configured = NULL;
    int count = 1;
    while (operands[count])
        count++;
    bb_file_guard();
    if (!given.socket && given.config && !(configured = bb_config_socket(given.config, error)))
        return false;
    if (!given.socket)
        given.socket = configured ? configured : BB_DEFAULT_SOCKET;
    bool done = run_command(operands, count, &given, error);
    free(configured);
    return done;
}

static const struct bb_option options[] = {
    {"socket", "PATH", "the daemon's control.socket (" BB_DEFAULT_SOCKET ")", 's', .text = &given.socket},
    {"config", "FILE", "or take that from its configuration", 'c', .text = &given.config},
    {"json", NULL, "print JSON, for scripts", .flag = &given.as_json},
    {"output", "FILE", "trace, capture: write it there (standard output, unless that is a terminal)", 'o',
     .text = &given.output},
    {"cell", "NAME", "capture: which one, if there are several", .text = &given.cell},
    {"mac", NULL, "capture: MAC PDUs for Wireshark instead; without N, until --seconds or Ctrl-C", .flag = &given.mac},
    {"seconds", "S", "trace, capture: wait no longer for its slots (10)", .whole = &given.seconds, .low = 1,
     .high = BB_TRACE_MAX_SECONDS},
    {"interval", "S", "top: between two pictures (1)", .real = &given.interval_s, .low = 0.1, .high = 3600},
    {"count", "N", "top: end after this many", 'n', .whole = &given.count, .low = 1, .high = 1e9},
    {0},
};

static const struct bb_command command = {
    .name = "bbpoolctl",
    .usage = "[-s SOCKET] COMMAND [--json]",
    .about = "Talks to bbpoold. Commands:",
    .print_more = list_commands,
    .options = options,
    .operands = {1, INT_MAX},
    .run = run,
};

int main(int argc, char **argv)
{
    return bb_command_main(&command, argc, argv);
}
