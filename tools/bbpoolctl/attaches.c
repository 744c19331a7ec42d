/* The answer to `attaches`, for people. */
#include "tools/bbpoolctl/bbpoolctl.h"

#include <stdio.h>
#include <string.h>

#include "attach/attempt.h"
#include "base/log.h"
#include "report/table.h"

/* Gives each step a text: its slot, and how often it was tried if that was more than once. */
static void add_columns(json_t *attempt)
{
    for (enum bb_attach_step step = 0; step < BB_ATTACH_STEPS; step++) {
        json_t *event = json_object_get(attempt, bb_attach_step_names[step]);
        char tries[24] = "";
        if (bb_whole_at(event, "transmissions") > 1)
            snprintf(tries, sizeof tries, " x%lld", bb_whole_at(event, "transmissions"));
        json_object_set_new(event, "text",
                            json_sprintf("%lld.%lld%s", bb_whole_at(event, "sfn"), bb_whole_at(event, "slot"), tries));
    }
    const char *state = bb_text_at(attempt, "state");
    json_object_set_new(attempt, "result",
                        json_object_get(attempt, "step")
                            ? json_sprintf("%s at %s", state, bb_text_at(attempt, "step"))
                            : json_sprintf("%s in %g ms", state, bb_number_at(attempt, "air_ms")));
}

/* Of the latest attempt with each cause. */
static void print_reasons(json_t *attempts)
{
    json_t *latest = json_object(), *attempt;
    const char *cause;
    size_t i;
    json_array_foreach (attempts, i, attempt)
        if (json_object_get(attempt, "cause"))
            json_object_set(latest, bb_text_at(attempt, "cause"), attempt);
    if (json_object_size(latest))
        putchar('\n');
    json_object_foreach (latest, cause, attempt)
        printf("%s (attach %lld): %s\n", cause, bb_whole_at(attempt, "id"), bb_text_at(attempt, "reason"));
    json_decref(latest);
}

static const char *why_none(json_t *cell)
{
    if (strcmp(bb_text_at(cell, "mac_state"), "running") != 0)
        return "the MAC is not running";
    if (!bb_whole_at(cell, "prach_occasions"))
        return "the MAC has scheduled no PRACH";
    if (!bb_whole_at(cell, "ssbs"))
        return "the MAC has scheduled no SSB";
    return "see whether the UE has found the SSB and read SIB1";
}

static void print_cell(json_t *cell)
{
    static const struct bb_column columns[] = {{"ATTACH", "id", .decimals = 0},
                                               {"AGE_S", "age_s", .decimals = 1},
                                               {"PREAMBLE", "preamble.index", .decimals = 0},
                                               {"TA", "msg2.timing_advance", .decimals = 0},
                                               {"RNTI", "rnti", .decimals = 0},
                                               {"SINR_DB", "msg3.sinr_db", .decimals = 1},
                                               {"PRACH", "preamble.text", .decimals = BB_TEXT},
                                               {"MSG2", "msg2.text", .decimals = BB_TEXT},
                                               {"MSG3", "msg3.text", .decimals = BB_TEXT},
                                               {"MSG4", "msg4.text", .decimals = BB_TEXT},
                                               {"ACK", "ack.text", .decimals = BB_TEXT},
                                               {"RESULT", "result", .decimals = BB_TEXT},
                                               {"CAUSE", "cause", .decimals = BB_TEXT},
                                               {0}};
    json_t *attempts = json_object_get(cell, "attempts"), *attempt;
    long long preambles = bb_whole_at(cell, "attach_steps.preamble");
    size_t i;
    if (!preambles) {
        printf("cell %s: no preamble, after %lld SSBs and %lld PRACH occasions; %s\n", bb_text_at(cell, "name"),
               bb_whole_at(cell, "ssbs"), bb_whole_at(cell, "prach_occasions"), why_none(cell));
        return;
    }
    printf("cell %s: %lld preamble%s, %lld Msg2, %lld Msg3, %lld Msg4, %lld attached\n", bb_text_at(cell, "name"),
           preambles, bb_plural(preambles), bb_whole_at(cell, "attach_steps.msg2"),
           bb_whole_at(cell, "attach_steps.msg3"), bb_whole_at(cell, "attach_steps.msg4"),
           bb_whole_at(cell, "attach_results.attached"));
    json_array_foreach (attempts, i, attempt)
        add_columns(attempt);
    bb_table_print(columns, attempts, 0);
    print_reasons(attempts);
}

void bb_print_attaches(json_t *result)
{
    json_t *cell;
    size_t i;
    json_array_foreach (json_object_get(result, "cells"), i, cell) {
        fputs(i ? "\n" : "", stdout);
        print_cell(cell);
    }
}
