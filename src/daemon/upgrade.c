/* An upgrade on one host. The new daemon starts as a standby, takes the old one's cells over, and tells it to stop. It
 * then has the control socket and the metrics' address. The old daemon may have started the new one itself. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

#include "base/unix_socket.h"
#include "control/client.h"
#include "daemon/daemon.h"
#include "device/remote/remote.h"

/* The second is less than the unit's watchdog, which nobody feeds in the meantime. */
static const int64_t GLANCE_NS = 2 * BB_MS, LEAVING_NS = 8 * BB_SECOND;

/* 0 unless it is in this process's namespace. */
static pid_t process_at(const char *path)
{
    struct ucred peer = {0};
    int fd = bb_unix_connect(path);
    if (fd >= 0) {
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
        close(fd);
    }
    return peer.pid;
}

/* The status of a daemon that this one can replace, or NULL. */
static json_t *ask_predecessor(const struct bb_daemon *daemon, const char *socket, struct bb_error *error)
{
    json_t *status = bb_client_status(socket, error);
    const char *place = json_string_value(json_object_get(json_object_get(status, "standby"), "locks"));
    if (!status)
        return NULL;
    if (!place || strcmp(place, bb_keeper_place(daemon->keeper)) != 0)
        bb_error_set(error, BB_INVALID, "the daemon at %s does not use the locks in %s; restart it instead", socket,
                     bb_keeper_place(daemon->keeper));
    else if (!process_at(socket))
        bb_error_set(error, BB_INVALID, "the daemon at %s is in another container; use 'bbpoolctl takeover'", socket);
    else
        return status;
    json_decref(status);
    return NULL;
}

bool bb_upgrade_check(const struct bb_daemon *daemon, const char *socket, struct bb_error *error)
{
    if (!daemon->keeper)
        return bb_invalid(error, "--upgrade needs standby.locks in the configuration, of the running daemon too");
    json_t *status = ask_predecessor(daemon, socket, error);
    bool found = status != NULL;
    json_decref(status);
    return found || bb_fail_at(error, "--upgrade: ");
}

/* The signals are blocked, and the main loop that takes them has not begun. */
static bool is_interrupted(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && (sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1);
}

/* Any other cell waits until the old daemon has gone, as that may have its radio under another name. */
static bool take_cells(struct bb_daemon *daemon, json_t *status, struct bb_error *error)
{
    struct bb_takeover_job job = {0};
    size_t index;
    json_t *names = json_array(), *cell;
    json_array_foreach (json_object_get(status, "cells"), index, cell) {
        const char *name = json_string_value(json_object_get(cell, "name"));
        const char *role = json_string_value(json_object_get(json_object_get(cell, "lock"), "role"));
        if (name && role && strcmp(role, bb_lock_role_names[BB_LOCK_STANDBY]) != 0 &&
            bb_keeper_find(daemon->keeper, name))
            json_array_append_new(names, json_string(name));
    }
    bb_keeper_claim_only(daemon->keeper, names);
    bb_takeover_start(&job, daemon->keeper, names);
    while (!bb_takeover_is_over(&job, daemon->keeper, error)) {
        bb_sleep_until(bb_now_ns() + GLANCE_NS);
        job.until_ns = is_interrupted() || bb_live_has_ended(daemon->live) ? 0 : job.until_ns;
    }
    json_decref(names);
    return error->status == BB_OK;
}

static bool await_socket(const char *socket, struct bb_error *error)
{
    for (int64_t limit_ns = bb_now_ns() + LEAVING_NS; bb_now_ns() < limit_ns; bb_sleep_until(bb_now_ns() + GLANCE_NS))
        if (bb_control_available(socket, error))
            return true;
    return false;
}

bool bb_upgrade_replace(struct bb_daemon *daemon, const char *socket, struct bb_error *error)
{
    json_t *status = ask_predecessor(daemon, socket, error);
    bool taken = status && take_cells(daemon, status, error);
    json_decref(status);
    if (!taken)
        return bb_fail_at(error, "--upgrade: ");
    pid_t old = process_at(socket);
    if (old > 0 && kill(old, SIGTERM) != 0 && errno != ESRCH)
        return bb_fail(error, "--upgrade: cannot stop process %d: %s", (int)old, strerror(errno));
    if (!await_socket(socket, error) && old > 0 && process_at(socket) == old) {
        bb_log(BB_LOG_WARNING, "the old daemon, process %d, does not stop; killing it", (int)old);
        kill(old, SIGKILL);
        await_socket(socket, error);
    }
    return true;
}

/* With this one's options. systemd's watchdog is to be the new process's too. */
static int spawn(const struct bb_source *source, pid_t *pid)
{
    const char *const options[][2] = {{"--config", source->path},        {"--devices", source->pool.devices},
                                      {"--policy", source->pool.policy}, {"--pool", source->pool.settings},
                                      {"--socket", source->socket},      {"--metrics", source->metrics}};
    const char *arguments[2 * BB_COUNT(options) + 4] = {source->program, "--upgrade"};
    int count = 2, variables = 0;
    for (int i = 0; i < BB_COUNT(options); i++)
        if (options[i][1]) {
            arguments[count++] = options[i][0];
            arguments[count++] = options[i][1];
        }
    arguments[count] = source->watches ? "--watch" : NULL;
    while (environ[variables])
        variables++;
    char **environment = calloc((size_t)variables + 1, sizeof *environment);
    if (!environment)
        return ENOMEM;
    for (int i = 0, kept = 0; i < variables; i++)
        if (strncmp(environ[i], "WATCHDOG_PID=", strlen("WATCHDOG_PID=")) != 0)
            environment[kept++] = environ[i];
    int failure = posix_spawn(pid, source->program, NULL, NULL, (char *const *)arguments, environment);
    free(environment);
    return failure;
}

bool bb_upgrade_begin(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket,
                      struct bb_error *error)
{
    (void)request;
    if (!daemon->keeper)
        return bb_invalid(error, "an upgrade needs standby.locks in the configuration; add it, and restart once");
    if (getpid() == 1)
        return bb_invalid(error, "the container would end with this process; replace the pod instead");
    if (bb_remote_has_joined())
        return bb_invalid(error, "an MPI job cannot take a new process; restart the job instead");
    if (daemon->stopping || daemon->successor)
        return bb_fail(error, daemon->stopping ? "the daemon is stopping" : "another upgrade is under way");
    pid_t pid;
    int failure = spawn(daemon->source, &pid);
    if (failure)
        return bb_fail(error, "cannot start %s: %s", daemon->source->program, strerror(failure));
    daemon->successor = pid;
    daemon->upgrade_ticket = ticket;
    bb_log(BB_LOG_INFO, "process %d is to take over from this one", (int)pid);
    return true;
}

void bb_upgrade_follow_up(struct bb_daemon *daemon)
{
    int status;
    struct bb_error error;
    if (!daemon->successor || waitpid(daemon->successor, &status, WNOHANG) <= 0)
        return;
    bb_error_set(&error, WIFEXITED(status) && WEXITSTATUS(status) == BB_INVALID ? BB_INVALID : BB_FAILED,
                 "the new daemon has ended with %s %d, and this one goes on; the log says why",
                 WIFEXITED(status) ? "status" : "signal", WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    bb_log(BB_LOG_WARNING, "%s", error.message);
    bb_control_answer(daemon->control, daemon->upgrade_ticket, NULL, &error);
    daemon->successor = 0;
}

bool bb_upgrade_take_stop(struct bb_daemon *daemon, pid_t sender)
{
    pid_t successor = daemon->successor;
    if (successor && sender != successor)
        kill(successor, SIGTERM);
    if (!successor || sender != successor)
        return false;
    sd_notifyf(0, "MAINPID=%d", (int)successor);
    bb_control_answer(daemon->control, daemon->upgrade_ticket, json_pack("{si}", "pid", (int)successor), NULL);
    daemon->successor = 0;
    return true;
}
