/* The control socket's commands, in one table for the daemon and for bbpoolctl. docs/control.md has the protocol. Any
 * thread. */
#ifndef BB_CONTROL_REQUEST_H
#define BB_CONTROL_REQUEST_H

#include <jansson.h>

#include "base/error.h"

enum bb_verb {
    BB_VERB_STATUS,
    BB_VERB_STATS,
    BB_VERB_CELLS,
    BB_VERB_DEVICES,
    BB_VERB_ATTACHES,
    BB_VERB_SCOREBOARD,
    BB_VERB_METRICS,
    BB_VERB_CONFIG,
    BB_VERB_RELOAD,
    BB_VERB_CELL_START,
    BB_VERB_CELL_STOP,
    BB_VERB_DEVICE_ADD,
    BB_VERB_DEVICE_DRAIN,
    BB_VERB_DEVICE_REMOVE,
    BB_VERB_POLICY,
    BB_VERB_LOG_LEVEL,
    BB_VERB_TAKEOVER,
    BB_VERB_UPGRADE,
    BB_VERB_TRACE,
    BB_VERB_CAPTURE,
    BB_VERBS,
};

struct bb_verb_traits {
    const char *command;        /* one word or two */
    const char *argument;       /* its member in a request, or NULL if it takes none */
    const char *const *choices; /* ended by NULL; NULL if it is a name or a number */
    bool required;
    const char *usage, *help;
};

extern const struct bb_verb_traits bb_verbs[BB_VERBS];

enum { BB_NO_CHOICE = -1, BB_TRACE_USUAL_SLOTS = 20, BB_TRACE_USUAL_SECONDS = 10, BB_TRACE_MAX_SECONDS = 3600 };

enum { BB_MAC_CAPTURE_MAX_SLOTS = 10000000 };

enum { BB_CONTROL_DIGITS = 13 }; /* of a number in an answer: nanoseconds, in the longest trace */

struct bb_request {
    enum bb_verb verb;
    char name[256];
    int choice;
    int slots, seconds; /* of a trace or a capture; 0 slots are as many as come in that time */
    bool mac;           /* a capture is of MAC PDUs */
};

static inline bool bb_verb_takes_slots(enum bb_verb verb)
{
    return verb == BB_VERB_TRACE || verb == BB_VERB_CAPTURE;
}

/* Checks all that can be checked without the daemon. */
bool bb_request_parse(json_t *object, struct bb_request *request, struct bb_error *error);

#endif
