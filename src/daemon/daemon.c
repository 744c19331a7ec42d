/* The daemon's life: starting, the main thread's loop with its signals and systemd, and ending. */
#include "daemon/daemon.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/options.h"
#include "device/remote/remote.h"
#include "live/open_files.h"

static const int64_t TICK_NS = 100 * BB_MS, PULSE_NS = 500 * BB_MS, LOG_PERIOD_NS = 10 * BB_SECOND,
                     HALTING_NS = 2 * BB_SECOND;

struct loop {
    int signal_fd, events_fd;
    int64_t tick_ns, next_period_ns;
    int64_t watchdog_ns, next_feed_ns; /* the first is 0 if systemd has none */
    struct bb_source_watch source;
    uint64_t progress;
    char status[192];
};

/* Before any thread starts, so that all of them inherit the mask. */
static bool watch_events(struct bb_daemon *daemon, struct loop *loop, struct bb_error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct epoll_event readable = {.events = EPOLLIN};
    return ((loop->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) >= 0 &&
            (daemon->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 &&
            (loop->events_fd = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
            epoll_ctl(loop->events_fd, EPOLL_CTL_ADD, loop->signal_fd, &readable) == 0 &&
            epoll_ctl(loop->events_fd, EPOLL_CTL_ADD, daemon->wake_fd, &readable) == 0) ||
           bb_fail(error, "cannot watch for signals: %s", strerror(errno));
}

static void deliver(void *daemon, const struct bb_slot_result *result)
{
    bb_output_add(((struct bb_daemon *)daemon)->output, result);
}

static bool open_output(struct bb_daemon *daemon, const struct bb_config *config, struct bb_error *error)
{
    struct bb_output_file *file = NULL;
    if (!(daemon->output = bb_output_create(error)) ||
        (config->blocks_path && !(file = bb_output_file_open(config->blocks_path, error))))
        return false;
    bb_output_switch(daemon->output, file);
    return true;
}

static bool open_sockets(struct bb_daemon *daemon, const struct bb_config *config, struct bb_error *error)
{
    if (config->metrics.length && !(daemon->http = bb_http_open(&config->metrics, &daemon->report, error))) {
        if (!daemon->source->upgrades)
            return false;
        /* The old daemon has gone by now, so ending would take the cells off the air. */
        bb_log(BB_LOG_ERROR, "%s; going on without metrics", error->message);
    }
    return (daemon->control = bb_control_open(config->control_socket, bb_commands_handle, daemon, error)) != NULL;
}

/* What can be refused before the devices are warmed up. */
static bool prepare(struct bb_daemon *daemon, const struct bb_config *config, struct bb_error *error)
{
    return bb_open_files_claim(config, error) &&
           (!bb_standby_is_on(&config->standby) || (daemon->keeper = bb_keeper_create(&config->standby, error))) &&
           (daemon->source->upgrades ? bb_upgrade_check(daemon, config->control_socket, error)
                                     : bb_control_available(config->control_socket, error)) &&
           bb_keeper_prepare(daemon->keeper, config, error) && open_output(daemon, config, error);
}

/* The control socket comes last, so that whoever finds it finds the cells ready. */
static bool set_up(struct bb_daemon *daemon, struct bb_error *error)
{
    struct bb_config *config = bb_source_load(daemon->source, BB_CONFIG_LIVE, error);
    if (!config || !prepare(daemon, config, error)) {
        bb_config_free(config);
        return false;
    }
    bb_log_set_level(config->log_level);
    sd_notify(0, "STATUS=warming the devices up");
    struct bb_live_options options = {deliver, daemon->keeper ? bb_roles_open_port : NULL, .context = daemon};
    if (!(daemon->live = bb_live_create(config, &options, error)) || !bb_mac_servers_prepare(daemon, config, error))
        return false;
    bb_mac_servers_commit(daemon);
    bb_keeper_commit(daemon->keeper, config);
    bb_timekeeper_look(&daemon->timekeeper, daemon->live);
    daemon->report = (struct bb_report){{daemon->live, daemon->output, daemon->keeper, .rated_ns = bb_now_ns()},
                                        daemon->source->path,
                                        .started_ns = bb_now_ns(),
                                        .progress_ns = bb_now_ns(),
                                        .unready = "the daemon is starting\n"};
    return daemon->source->upgrades || open_sockets(daemon, config, error);
}

/* `sender` is the process that has asked for it, or 0. */
static void begin_stopping(struct bb_daemon *daemon, pid_t sender)
{
    daemon->stopping = true;
    daemon->report.unready = "the daemon is stopping\n";
    bb_keeper_wind_down(daemon->keeper);
    if (!bb_upgrade_take_stop(daemon, sender))
        sd_notify(0, "STOPPING=1");
    bb_live_stop(daemon->live);
}

static void take_signals(struct bb_daemon *daemon, const struct loop *loop)
{
    for (struct signalfd_siginfo signal; read(loop->signal_fd, &signal, sizeof signal) == sizeof signal;) {
        if (signal.ssi_signo == SIGHUP) {
            bb_commands_handle(daemon, &(struct bb_request){.verb = BB_VERB_RELOAD}, 0);
        } else if (!daemon->stopping) {
            begin_stopping(daemon, (pid_t)signal.ssi_pid);
        } else if (signal.ssi_signo == SIGINT) {
            bb_log(BB_LOG_ERROR, "interrupted again; the slots in flight are dropped");
            bb_control_close(daemon->control);
            bb_log_finish();
            _exit(BB_FAILED);
        }
    }
}

/* systemd and the probes are told only if the engine has made progress, since this thread may run while that is stuck.
 */
static void feed_watchdogs(struct bb_daemon *daemon, struct loop *loop, int64_t now_ns)
{
    if (now_ns < loop->next_feed_ns)
        return;
    uint64_t progress = bb_engine_progress(bb_live_engine(daemon->live));
    if (progress != loop->progress)
        daemon->report.progress_ns = now_ns;
    if (progress != loop->progress && loop->watchdog_ns)
        sd_notify(0, "WATCHDOG=1");
    loop->progress = progress;
    loop->next_feed_ns = now_ns + (loop->watchdog_ns ? bb_min64(loop->watchdog_ns / 8, PULSE_NS) : PULSE_NS);
    bb_live_nudge(daemon->live);
}

static void look(struct bb_daemon *daemon, struct loop *loop)
{
    char status[sizeof loop->status];
    bb_timekeeper_look(&daemon->timekeeper, daemon->live);
    bb_live_lock(daemon->live);
    daemon->report.displaced_clients = bb_control_displaced(daemon->control);
    bb_watch_look(&daemon->report.watch);
    bb_report_summary(&daemon->report, status, sizeof status);
    bb_live_unlock(daemon->live);
    if (strcmp(status, loop->status) != 0)
        sd_notifyf(0, "STATUS=%s", status);
    memcpy(loop->status, status, strlen(status) + 1);
}

static void serve(struct bb_daemon *daemon, struct loop *loop)
{
    uint64_t watchdog_us = 0;
    loop->watchdog_ns = sd_watchdog_enabled(0, &watchdog_us) > 0
                            ? (int64_t)(watchdog_us < INT32_MAX ? watchdog_us : INT32_MAX) * BB_US
                            : 0;
    loop->tick_ns = loop->watchdog_ns ? bb_min64(TICK_NS, loop->watchdog_ns / 8 + BB_MS) : TICK_NS;
    look(daemon, loop);
    daemon->report.unready = NULL;
    sd_notify(0, "READY=1");
    for (bool ended = false; !ended;) {
        int64_t now_ns = bb_now_ns();
        if (now_ns >= loop->next_period_ns) {
            bb_log_next_period();
            loop->next_period_ns = now_ns + LOG_PERIOD_NS;
        }
        feed_watchdogs(daemon, loop, now_ns);
        if (!daemon->stopping && bb_source_has_changed(daemon->source, &loop->source, now_ns)) {
            bb_log(BB_LOG_INFO, "%s has changed", daemon->source->path);
            bb_commands_handle(daemon, &(struct bb_request){.verb = BB_VERB_RELOAD}, 0);
        }
        bb_control_serve(daemon->control, loop->events_fd, now_ns + loop->tick_ns);
        eventfd_t rings;
        eventfd_read(daemon->wake_fd, &rings);
        take_signals(daemon, loop);
        ended = bb_live_has_ended(daemon->live);
        if (ended && !daemon->stopping)
            begin_stopping(daemon, 0);
        bb_commands_follow_up(daemon);
        look(daemon, loop);
    }
    bb_control_serve(daemon->control, -1, bb_now_ns() + BB_MS); /* for the last answers */
    bb_log_next_period();
}

/* `first` is a copy of the configuration, which the changer's thread may replace by now. */
static bool take_up_cells(struct bb_daemon *daemon, const struct bb_config *first, struct bb_error *error)
{
    if (!daemon->keeper)
        return true;
    json_t *none = json_array();
    bb_keeper_claim_only(daemon->keeper, daemon->source->upgrades ? none : NULL);
    json_decref(none);
    if (!bb_keeper_start(daemon->keeper, daemon->live, bb_changer_nudge, daemon->changer, error))
        return false;
    bb_realtime_adopt_keeper(first, bb_keeper_thread(daemon->keeper));
    if (!daemon->source->upgrades)
        return true;
    if (!bb_upgrade_replace(daemon, first->control_socket, error))
        return false;
    bb_keeper_claim_only(daemon->keeper, NULL);
    daemon->report.progress_ns = bb_now_ns();
    return open_sockets(daemon, first, error);
}

static bool run(struct bb_daemon *daemon, struct loop *loop, struct bb_error *error)
{
    bb_source_watch(daemon->source, &loop->source);
    if (!watch_events(daemon, loop, error) || !bb_log_start_thread(error) || !set_up(daemon, error) ||
        !bb_live_start(daemon->live, daemon->wake_fd, error))
        return false;
    bb_changes_announce_start(daemon);
    struct bb_config *first = bb_config_copy(bb_live_config(daemon->live), error);
    bool started = first && (daemon->changer = bb_changer_start(daemon, error)) && take_up_cells(daemon, first, error);
    if (started)
        bb_log(BB_LOG_INFO, "ready; control socket %s", first->control_socket);
    bb_config_free(first);
    if (started)
        serve(daemon, loop);
    bb_live_stop(daemon->live);
    struct bb_error later;
    return bb_live_finish(daemon->live, started ? error : &later) && started;
}

/* False if one of them hangs. */
static bool halt_devices(const struct bb_engine *engine)
{
    int64_t limit_ns = bb_now_ns() + (bb_engine_writes_pending(engine) ? 0 : HALTING_NS);
    bool quiet = true;
    BB_EACH_BIT (place, bb_engine_devices(engine)) {
        struct bb_device *device = bb_engine_pool(engine)->devices[place];
        bb_device_halt(device);
        while (!atomic_load(&device->quiet) && bb_now_ns() < limit_ns)
            bb_sleep_until(bb_now_ns() + BB_MS);
        quiet &= atomic_load(&device->quiet);
    }
    return quiet;
}

int bb_daemon_run(const struct bb_source *source)
{
    static struct bb_daemon daemon;
    struct loop loop = {0};
    struct bb_error error;
    daemon.source = source;
    bool fine = run(&daemon, &loop, &error);
    if (!fine)
        sd_notifyf(0, "STATUS=%s", error.message);
    int status = fine ? BB_OK : bb_report_error(&error);
    bool settled = bb_keeper_finish(daemon.keeper) && bb_changer_end(daemon.changer);
    bb_http_close(settled ? daemon.http : NULL); /* it reads the MACs' counts */
    if (settled)
        bb_mac_servers_close(&daemon.mac_servers);
    bb_output_finish(daemon.output);
    bb_control_close(daemon.control);
    if (fine)
        bb_log(BB_LOG_INFO, "stopped");
    bb_log_finish();
    /* Freeing what belongs to a device that hangs would wait for it, and so might CUDA's own handlers at exit. */
    if (!settled || !daemon.live || !halt_devices(bb_live_engine(daemon.live))) {
        bb_remote_leave(status);
        _exit(status);
    }
    bb_output_destroy(daemon.output);
    bb_live_destroy(daemon.live);
    bb_keeper_destroy(daemon.keeper);
    bb_trace_destroy(daemon.trace);
    return status;
}
