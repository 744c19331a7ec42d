#include "control/request.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "engine/trace.h"

const struct bb_verb_traits bb_verbs[BB_VERBS] = {
    [BB_VERB_STATUS] = {"status", .help = "the daemon, its devices and its cells"},
    [BB_VERB_STATS] = {"stats", .help = "every count since the start"},
    [BB_VERB_CELLS] = {"cells", .help = "each cell's health, rates and losses"},
    [BB_VERB_DEVICES] = {"devices", .help = "each device's state and use"},
    [BB_VERB_ATTACHES] = {"attaches", "name", NULL, false, "[CELL]", "the latest UEs' random access, step by step"},
    [BB_VERB_SCOREBOARD] = {"scoreboard", .help = "free units, backlogs and lanes, at this moment"},
    [BB_VERB_METRICS] = {"metrics", .help = "what Prometheus gets"},
    [BB_VERB_CONFIG] = {"config", .help = "the configuration in effect"},
    [BB_VERB_RELOAD] = {"reload", .help = "read the configuration again, and apply it"},
    [BB_VERB_CELL_START] = {"cell start", "name", NULL, true, "NAME", "let a cell take slots again"},
    [BB_VERB_CELL_STOP] = {"cell stop", "name", NULL, true, "NAME", "let it finish its slots, and take no more"},
    [BB_VERB_DEVICE_ADD] = {"device add", "name", NULL, true, "ENTRY|NAME",
                            "add one such as cuda:1, or bring one back"},
    [BB_VERB_DEVICE_DRAIN] = {"device drain", "name", NULL, true, "NAME",
                              "let it finish its slots, and give it no more"},
    [BB_VERB_DEVICE_REMOVE] = {"device remove", "name", NULL, true, "NAME", "drain it, and free it"},
    [BB_VERB_POLICY] = {"policy", "policy", bb_policy_names, false, "[NAME]",
                        "show it, or set lroc, frame, symbol, task, pinned, round_robin or fifo"},
    [BB_VERB_LOG_LEVEL] = {"log-level", "level", bb_log_level_names, false, "[LEVEL]",
                           "show it, or set error, warning, info or debug"},
    [BB_VERB_TAKEOVER] = {"takeover", "name", NULL, false, "[CELL]", "have this standby take a cell over, or all"},
    [BB_VERB_UPGRADE] = {"upgrade", .help = "start the program again, and hand the cells over to it"},
    [BB_VERB_TRACE] = {"trace", "slots", NULL, false, "[N]", "a Perfetto timeline of the next N slots (20)"},
    [BB_VERB_CAPTURE] = {"capture", "slots", NULL, false, "[N]", "the packets of a cell's next N slots (20), as pcap"},
};

static void append(char *text, size_t size, const char *word)
{
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", used ? ", " : "", word);
}

static bool find_verb(const char *command, struct bb_request *request, struct bb_error *error)
{
    char all[256] = "";
    for (request->verb = 0; request->verb < BB_VERBS; request->verb++) {
        if (strcmp(bb_verbs[request->verb].command, command) == 0)
            return true;
        append(all, sizeof all, bb_verbs[request->verb].command);
    }
    return bb_invalid(error, "there is no such command; there are %s", all);
}

static bool read_count(const char *command, const char *key, json_t *value, int most, int *count,
                       struct bb_error *error)
{
    double number = json_number_value(value);
    if (number < 1 || number > most || number != (int)number)
        return bb_invalid(error, "%s: %s is a whole number from 1 to %d", command, key, most);
    *count = (int)number;
    return true;
}

static bool read_text(const struct bb_verb_traits *verb, const char *key, const char *text, struct bb_request *request,
                      struct bb_error *error)
{
    bool plain = text && *text && strlen(text) < sizeof request->name;
    for (const char *c = text; plain && *c; c++)
        plain = (unsigned char)*c >= ' ';
    if (!plain)
        return bb_invalid(error, "%s: the %s is a text of 1 to %zu bytes, on one line", verb->command, key,
                          sizeof request->name - 1);
    memcpy(request->name, text, strlen(text) + 1);
    char all[128] = "";
    for (int i = 0; verb->choices && verb->choices[i]; i++) {
        request->choice = strcasecmp(text, verb->choices[i]) == 0 ? i : request->choice;
        append(all, sizeof all, verb->choices[i]);
    }
    return !verb->choices || request->choice != BB_NO_CHOICE ||
           bb_invalid(error, "there is no %s \"%.64s\"; there are %s", verb->argument, text, all);
}

static bool read_member(const char *key, json_t *value, struct bb_request *request, struct bb_error *error)
{
    const struct bb_verb_traits *verb = &bb_verbs[request->verb];
    bool counts = bb_verb_takes_slots(request->verb);
    /* With nothing to get wrong, other members do no harm. */
    if (strcmp(key, "command") == 0 || !verb->argument)
        return true;
    if (request->verb == BB_VERB_CAPTURE && strcmp(key, "cell") == 0)
        return read_text(verb, key, json_string_value(value), request, error);
    if (request->verb == BB_VERB_CAPTURE && strcmp(key, "mac") == 0)
        return json_is_boolean(value) || bb_invalid(error, "capture: mac is true or false");
    if (counts && strcmp(key, "seconds") == 0)
        return read_count(verb->command, key, value, BB_TRACE_MAX_SECONDS, &request->seconds, error);
    if (strcmp(key, verb->argument) != 0)
        return bb_invalid(error, "%s takes \"%s\", not \"%.64s\"", verb->command, verb->argument, key);
    return counts ? read_count(verb->command, key, value, request->mac ? BB_MAC_CAPTURE_MAX_SLOTS : BB_TRACE_MAX_SLOTS,
                               &request->slots, error)
                  : read_text(verb, key, json_string_value(value), request, error);
}

bool bb_request_parse(json_t *object, struct bb_request *request, struct bb_error *error)
{
    *request =
        (struct bb_request){.choice = BB_NO_CHOICE, .slots = BB_TRACE_USUAL_SLOTS, .seconds = BB_TRACE_USUAL_SECONDS};
    const char *key, *command = json_string_value(json_object_get(object, "command"));
    if (!command)
        return bb_invalid(error, "a request is one line of JSON, such as {\"command\": \"status\"}");
    if (!find_verb(command, request, error))
        return false;
    request->mac = request->verb == BB_VERB_CAPTURE && json_is_true(json_object_get(object, "mac"));
    request->slots = request->mac ? 0 : request->slots;
    json_t *value;
    json_object_foreach (object, key, value)
        if (!read_member(key, value, request, error))
            return false;
    const struct bb_verb_traits *verb = &bb_verbs[request->verb];
    return !verb->required || request->name[0] || bb_invalid(error, "%s needs a %s", verb->command, verb->argument);
}
