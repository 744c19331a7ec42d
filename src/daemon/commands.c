/* The main thread's part in each command. It never waits for a change. */
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "daemon/daemon.h"

static json_t *metrics(const struct bb_report *report)
{
    char *text = bb_report_metrics(report);
    json_t *result = text ? json_pack("{ss}", "text", text) : NULL;
    free(text);
    return result;
}

static json_t *start_or_stop(struct bb_daemon *daemon, const struct bb_request *request, struct bb_error *error)
{
    int index = bb_config_find_cell(bb_live_config(daemon->live), request->name, error);
    if (index < 0)
        return NULL;
    struct bb_live_cell *cell = bb_live_cell(daemon->live, index);
    atomic_store(&cell->stopped, request->verb == BB_VERB_CELL_STOP);
    bb_watch_look(&daemon->report.watch);
    return json_pack("{ss ss}", "name", request->name, "health", bb_health_name(bb_watch_of(cell)->health));
}

/* With the lock held. */
static json_t *answer_now(struct bb_daemon *daemon, const struct bb_request *request, struct bb_error *error)
{
    const struct bb_report *report = &daemon->report;
    switch (request->verb) {
    case BB_VERB_STATUS:
        return bb_report_status(report);
    case BB_VERB_STATS:
        return bb_report_stats(report);
    case BB_VERB_CELLS:
        return bb_report_cells(report);
    case BB_VERB_DEVICES:
        return bb_report_devices(report);
    case BB_VERB_ATTACHES:
        return bb_report_attaches(report, request->name, error);
    case BB_VERB_SCOREBOARD:
        return bb_report_scoreboard(report, error);
    case BB_VERB_METRICS:
        return metrics(report);
    case BB_VERB_CONFIG:
        return bb_report_config(report);
    case BB_VERB_POLICY:
        return json_pack("{ss}", "policy", bb_policy_names[bb_engine_tuning(bb_live_engine(daemon->live))->policy]);
    case BB_VERB_LOG_LEVEL:
        if (request->choice != BB_NO_CHOICE)
            bb_log_set_level((enum bb_log_level)request->choice);
        return json_pack("{ss}", "level", bb_log_level_names[bb_log_get_level()]);
    default:
        return start_or_stop(daemon, request, error);
    }
}

static void set_trace(struct bb_engine *engine, void *trace)
{
    bb_engine_trace(engine, trace);
}

static bool give_trace_to_engine(struct bb_daemon *daemon, struct bb_trace *trace)
{
    bb_live_lock(daemon->live);
    bool taken = bb_live_call(daemon->live, set_trace, trace, BB_SECOND);
    bb_live_unlock(daemon->live);
    return taken;
}

static bool begin_trace(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket,
                        struct bb_error *error)
{
    if (daemon->trace)
        return bb_fail(error, "another trace is being taken");
    struct bb_trace *trace = bb_trace_create(request->slots, error);
    if (!trace)
        return false;
    if (!give_trace_to_engine(daemon, trace)) {
        bb_trace_destroy(trace);
        return bb_fail(error, "the engine's thread does not answer");
    }
    daemon->trace = trace;
    daemon->trace_ticket = ticket;
    daemon->trace_until_ns = bb_now_ns() + request->seconds * BB_SECOND;
    return true;
}

static bool print_trace(void *trace, FILE *file)
{
    return bb_trace_print_next(trace, file, JSON_REAL_PRECISION(BB_CONTROL_DIGITS));
}

static void release_trace(void *trace)
{
    bb_trace_destroy(trace);
}

static void end_trace(struct bb_daemon *daemon)
{
    bool wanted = bb_control_awaits(daemon->control, daemon->trace_ticket);
    bool over = !wanted || daemon->stopping || bb_trace_is_full(daemon->trace) || bb_now_ns() >= daemon->trace_until_ns;
    if (!over || !give_trace_to_engine(daemon, NULL))
        return;
    bb_control_answer_in_parts(daemon->control, daemon->trace_ticket,
                               (struct bb_parts){print_trace, release_trace, daemon->trace});
    daemon->trace = NULL;
}

static bool post(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket, struct bb_error *error)
{
    if (daemon->stopping)
        return bb_fail(error, "the daemon is stopping");
    if (!bb_changer_post(daemon->changer, request, ticket))
        return bb_fail(error, "too many changes are waiting; try again");
    if (request->verb == BB_VERB_RELOAD && daemon->reloads_waiting++ == 0)
        sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%lld", (long long)(bb_now_ns() / BB_US));
    return true;
}

static bool is_change(const struct bb_request *request)
{
    return request->verb == BB_VERB_RELOAD ||
           (request->verb >= BB_VERB_DEVICE_ADD && request->verb <= BB_VERB_DEVICE_REMOVE) ||
           (request->verb == BB_VERB_POLICY && request->choice != BB_NO_CHOICE);
}

/* Of a command that is answered later. */
typedef bool beginning(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket,
                       struct bb_error *error);

void bb_commands_handle(void *context, const struct bb_request *request, uint64_t ticket)
{
    static beginning *const beginnings[BB_VERBS] = {[BB_VERB_TAKEOVER] = bb_takeover_begin,
                                                    [BB_VERB_UPGRADE] = bb_upgrade_begin,
                                                    [BB_VERB_TRACE] = begin_trace,
                                                    [BB_VERB_CAPTURE] = bb_capture_job_begin};
    struct bb_daemon *daemon = context;
    struct bb_error error = {BB_FAILED, "out of memory"};
    json_t *result = NULL;
    beginning *begin = is_change(request) ? post : beginnings[request->verb];
    bb_log(BB_LOG_DEBUG, "asked for %s %s", bb_verbs[request->verb].command, request->name);
    if (begin) {
        if (begin(daemon, request, ticket, &error))
            return;
        if (!ticket)
            bb_log(BB_LOG_WARNING, "SIGHUP is ignored: %s", error.message);
    } else {
        bb_live_lock(daemon->live);
        daemon->report.displaced_clients = bb_control_displaced(daemon->control);
        bb_watch_look(&daemon->report.watch);
        result = answer_now(daemon, request, &error);
        bb_live_unlock(daemon->live);
    }
    bb_control_answer(daemon->control, ticket, result, &error);
}

static void count_reload(struct bb_daemon *daemon, const struct bb_change_request *change_request)
{
    struct bb_report *report = &daemon->report;
    bb_live_lock(daemon->live);
    report->reloads += change_request->result != NULL;
    report->refused_reloads += change_request->result == NULL;
    snprintf(report->reload_error, sizeof report->reload_error, "%s",
             change_request->result ? "" : change_request->error.message);
    bb_live_unlock(daemon->live);
    if (--daemon->reloads_waiting == 0 && !daemon->stopping)
        sd_notify(0, "READY=1");
}

void bb_commands_follow_up(struct bb_daemon *daemon)
{
    for (struct bb_change_request change_request; bb_changer_collect(daemon->changer, &change_request);) {
        if (change_request.request.verb == BB_VERB_RELOAD)
            count_reload(daemon, &change_request);
        bb_control_answer(daemon->control, change_request.ticket, change_request.result, &change_request.error);
    }
    if (daemon->trace)
        end_trace(daemon);
    bb_capture_job_follow_up(daemon);
    bb_takeover_follow_up(daemon);
    bb_upgrade_follow_up(daemon);
}
