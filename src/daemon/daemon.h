/* bbpoold's parts. Its main thread answers the control socket, logs, talks to systemd and waits for signals. The engine
 * has a thread of its own, and so have the changes, which may take seconds. */
#ifndef BB_DAEMON_DAEMON_H
#define BB_DAEMON_DAEMON_H

#include <sys/stat.h>

#include "control/http.h"
#include "control/server.h"
#include "daemon/timekeeper.h"
#include "engine/trace.h"
#include "mac/server.h"

/* Where the configuration comes from: a file, and the options that override it. */
struct bb_source {
    const char *path;
    struct bb_pool_options pool;
    const char *socket, *metrics;
    bool watches, upgrades;
    char program[PATH_MAX]; /* where this one was when it started */
};

/* NULL on error. */
struct bb_config *bb_source_load(const struct bb_source *source, enum bb_config_use use, struct bb_error *error);

struct bb_source_watch {
    struct stat loaded, seen;
    int64_t next_ns;
};

/* Call the first before the file is loaded. With --watch, the second is then true once for each change, when that has
 * come to rest. */
void bb_source_watch(const struct bb_source *source, struct bb_source_watch *watch);
bool bb_source_has_changed(const struct bb_source *source, struct bb_source_watch *watch, int64_t now_ns);

struct bb_changer;

/* The first two are by the cell's index, in the configuration and in the one that is about to replace it. */
struct bb_mac_servers {
    struct bb_mac_server *serving[BB_MAX_CELLS], *prepared[BB_MAX_CELLS], *retiring[2 * BB_MAX_CELLS];
    int retiring_count;
};

/* A capture is first taken, and then sent. */
struct bb_capture_job {
    uint64_t ticket; /* while it is being taken, or 0 */
    int64_t until_ns;
    struct bb_recorder *recorder;
    const struct bb_record **records; /* while it is being sent, or NULL */
    size_t count, sent;
};

struct bb_takeover_job {
    json_t *names; /* of its cells; NULL if there is none */
    uint64_t ticket;
    int64_t until_ns;
};

struct bb_daemon {
    const struct bb_source *source;
    struct bb_live *live;
    struct bb_output *output;
    struct bb_keeper *keeper; /* NULL if the cells have no locks */
    struct bb_report report;
    int wake_fd; /* an eventfd that wakes the main thread */

    /* Of the changer's thread, once that runs. */
    struct bb_http *http;
    struct bb_mac_servers mac_servers;

    /* Of the main thread. */
    struct bb_control *control;
    struct bb_changer *changer;
    struct bb_timekeeper timekeeper;
    int reloads_waiting;
    bool stopping;
    struct bb_trace *trace;
    uint64_t trace_ticket;
    int64_t trace_until_ns;
    struct bb_capture_job capture;
    struct bb_recorder pdu_recorder; /* of all cells' MACs */
    struct bb_takeover_job takeover;
    pid_t successor; /* that it has started, or 0 */
    uint64_t upgrade_ticket;
};

/* daemon.c: runs until it is told to stop, or fails. Returns the exit status. */
int bb_daemon_run(const struct bb_source *source);

/* commands.c, for the main thread. The first is a bb_control_handler, and takes ticket 0 for SIGHUP. */
void bb_commands_handle(void *context, const struct bb_request *request, uint64_t ticket);

/* Answers the changes, the trace and the capture that are done. */
void bb_commands_follow_up(struct bb_daemon *daemon);

/* capture.c, for the main thread. The second answers if the capture is done. */
bool bb_capture_job_begin(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket,
                          struct bb_error *error);
void bb_capture_job_follow_up(struct bb_daemon *daemon);

/* changer.c: a thread that makes changes one after another. */
struct bb_change_request {
    struct bb_request request;
    uint64_t ticket;
    json_t *result; /* NULL if it was refused */
    struct bb_error error;
};

/* NULL on error. */
struct bb_changer *bb_changer_start(struct bb_daemon *daemon, struct bb_error *error);

/* Has it look at the cells' roles. Any thread; takes a struct bb_changer. */
void bb_changer_nudge(void *changer);

/* False if too many are waiting. */
bool bb_changer_post(struct bb_changer *changer, const struct bb_request *request, uint64_t ticket);

/* The oldest one that is done, if there is one. */
bool bb_changer_collect(struct bb_changer *changer, struct bb_change_request *change_request);

/* Drops those that have not begun. False if one is stuck, and the thread with it. Accepts NULL. */
bool bb_changer_end(struct bb_changer *changer);

/* changes.c: does a change request, in that thread. */
void bb_changes_make(struct bb_daemon *daemon, struct bb_change_request *change_request);

/* Logs the devices and cells that the daemon starts with, and what there is to warn of. */
void bb_changes_announce_start(struct bb_daemon *daemon);

/* mac_servers.c, for the thread that makes changes. What has been prepared is discarded, or else committed once the
 * engine has that configuration. */
bool bb_mac_servers_prepare(struct bb_daemon *daemon, const struct bb_config *config, struct bb_error *error);
void bb_mac_servers_discard(struct bb_mac_servers *servers);
void bb_mac_servers_commit(struct bb_daemon *daemon);

/* Before those, in a reload: a cell that has not changed keeps its server, and the carrier that its MAC gave it. */
void bb_mac_servers_keep(struct bb_daemon *daemon, struct bb_config *config);

/* Of a cell that has a lock, which has a server only while it holds that. Neither minds a cell without a MAC. */
bool bb_mac_servers_add(struct bb_daemon *daemon, int index, struct bb_error *error);
void bb_mac_servers_drop(struct bb_daemon *daemon, int index);

/* Frees those that have been replaced, and gives cells the carriers that their MACs have asked for. */
void bb_mac_servers_tidy(struct bb_daemon *daemon);

/* After the engine's thread has ended. */
void bb_mac_servers_close(struct bb_mac_servers *servers);

/* roles.c, for the thread that makes changes. The first opens ports for the live engine, and takes the daemon. */
struct bb_radio_port *bb_roles_open_port(void *context, const struct bb_port_setup *setup, struct bb_error *error);
void bb_roles_follow(struct bb_daemon *daemon);

/* For the main thread: asks for the cells in a JSON list of names. When that is over, the error's status tells how. */
void bb_takeover_start(struct bb_takeover_job *job, struct bb_keeper *keeper, json_t *names);
bool bb_takeover_is_over(struct bb_takeover_job *job, struct bb_keeper *keeper, struct bb_error *error);

/* The same as a command, which the second answers. */
bool bb_takeover_begin(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket,
                       struct bb_error *error);
void bb_takeover_follow_up(struct bb_daemon *daemon);

/* upgrade.c, for the main thread of the new daemon: whether it could replace the one at `socket`, and doing so. */
bool bb_upgrade_check(const struct bb_daemon *daemon, const char *socket, struct bb_error *error);
bool bb_upgrade_replace(struct bb_daemon *daemon, const char *socket, struct bb_error *error);

/* For that of the old one: the command, and its answer if the new one has failed. */
bool bb_upgrade_begin(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket,
                      struct bb_error *error);
void bb_upgrade_follow_up(struct bb_daemon *daemon);

/* When a process tells it to stop. True if that is its successor, so that the service goes on. */
bool bb_upgrade_take_stop(struct bb_daemon *daemon, pid_t sender);

/* realtime.c: pins the engine's and the devices' threads, and gives them their priority. What it has no right to do
 * becomes a warning in `outcome`. For the thread that makes changes. */
void bb_realtime_apply(const struct bb_live *live, json_t *outcome);

/* Gives a MAC server's thread a priority below both, so that no MAC can hold them up. What fails here has failed there
 * too.
 */
void bb_realtime_adopt(const struct bb_realtime_config *config, pthread_t thread);

/* Gives the keeper's thread its priority. */
void bb_realtime_adopt_keeper(const struct bb_config *config, pthread_t thread);

/* Before any thread starts: puts into effect the capabilities that the program's file permits and its container has. */
void bb_realtime_use_capabilities(void);

/* The same as bb_realtime_apply for locking the process's memory. */
void bb_realtime_lock_memory(const struct bb_realtime_config *config, json_t *outcome);

#endif
