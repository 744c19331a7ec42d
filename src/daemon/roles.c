/* Gives each cell what its role calls for: its port from when it joins, and its MAC while it holds the lock. Also the
 * command `takeover`. */
#include <string.h>

#include "daemon/daemon.h"
#include "live/reload.h"
#include "standby/idle_port.h"

struct bb_radio_port *bb_roles_open_port(void *context, const struct bb_port_setup *setup, struct bb_error *error)
{
    const struct bb_daemon *daemon = context;
    struct bb_post *post = bb_keeper_find(daemon->keeper, setup->config->name);
    if (!post->has_port)
        return bb_idle_port_open(error);
    struct bb_port_setup fenced = *setup;
    fenced.fence = &post->claim.fence;
    return bb_fronthaul_open_port(bb_live_fronthaul(daemon->live), &fenced, error);
}

static bool set_port(struct bb_daemon *daemon, int index, struct bb_post *post, bool open, struct bb_error *error)
{
    if (post->has_port == open)
        return true;
    post->has_port = open;
    if (bb_live_reopen_port(daemon->live, index, error))
        return true;
    post->has_port = !open;
    return false;
}

static bool follow_role(struct bb_daemon *daemon, int index, struct bb_post *post, const struct bb_standing *standing,
                        struct bb_error *error)
{
    bool holds = bb_holds_lock(standing->role), listens = standing->role != BB_LOCK_STANDBY;
    if (post->mac_term && (!holds || post->mac_term != standing->terms)) {
        post->mac_term = 0;
        bb_mac_servers_drop(daemon, index);
    }
    /* The socket that was bound last gets the uplink, so one from before another daemon's is of no use. */
    if (((!listens || post->claim.bound != standing->bindings) && !set_port(daemon, index, post, false, error)) ||
        !set_port(daemon, index, post, listens, error))
        return false;
    post->claim.bound = standing->bindings;
    if (!holds || post->mac_term)
        return true;
    post->mac_term = standing->terms;
    if (bb_mac_servers_add(daemon, index, error))
        return true;
    post->mac_term = 0;
    return false;
}

static void log_role(const struct bb_post *post, const struct bb_standing *now)
{
    static const char *const reasons[BB_TAKEOVERS] = {"it was free", "its holder has handed it over",
                                                      "its holder has ended", "its holder has fallen silent"};
    const struct bb_standing *before = &post->acted;
    if (now->trouble[0] && !before->trouble[0])
        bb_log(BB_LOG_WARNING, "cell %s: %s", post->name, now->trouble);
    if (now->terms != before->terms)
        bb_log(now->last_takeover > BB_TAKEOVER_HANDED ? BB_LOG_WARNING : BB_LOG_INFO,
               "cell %s: this daemon has taken its lock, as %s", post->name, reasons[now->last_takeover]);
    else if (bb_holds_lock(before->role) && !bb_holds_lock(now->role))
        bb_log(BB_LOG_INFO, "cell %s: this daemon holds its lock no longer", post->name);
}

void bb_roles_follow(struct bb_daemon *daemon)
{
    const struct bb_config *config = bb_live_config(daemon->live);
    for (int i = 0; daemon->keeper && i < config->cell_count; i++) {
        struct bb_post *post = bb_keeper_find(daemon->keeper, config->cells[i].name);
        struct bb_standing standing = bb_keeper_standing(daemon->keeper, post);
        struct bb_error error;
        bool followed = follow_role(daemon, i, post, &standing, &error);
        bb_keeper_set_fault(daemon->keeper, post, followed ? "" : error.message);
        log_role(post, &standing);
        if (standing.role != post->acted.role)
            eventfd_write(daemon->wake_fd, 1);
        post->acted = standing;
    }
}

/* With the lock held. */
static json_t *cells_named(const struct bb_daemon *daemon, const char *name, struct bb_error *error)
{
    const struct bb_config *config = bb_live_config(daemon->live);
    if (*name && bb_config_find_cell(config, name, error) < 0)
        return NULL;
    json_t *names = json_array();
    for (int i = 0; i < config->cell_count; i++)
        if (!*name || strcmp(config->cells[i].name, name) == 0)
            json_array_append_new(names, json_string(config->cells[i].name));
    return names;
}

void bb_takeover_start(struct bb_takeover_job *job, struct bb_keeper *keeper, json_t *names)
{
    enum { STEPS = 3 };
    size_t index;
    json_t *name;
    int64_t patience_ns = 0;
    json_array_foreach (names, index, name) {
        struct bb_post *post = bb_keeper_find(keeper, json_string_value(name));
        patience_ns = bb_max64(patience_ns, bb_claim_patience_ns(&post->claim));
        bb_keeper_want(keeper, post, true);
    }
    job->names = names;
    job->until_ns = bb_now_ns() + STEPS * patience_ns + 5 * BB_SECOND;
}

bool bb_takeover_is_over(struct bb_takeover_job *job, struct bb_keeper *keeper, struct bb_error *error)
{
    size_t index;
    json_t *name;
    const struct bb_post *behind = NULL;
    json_array_foreach (job->names, index, name) {
        const struct bb_post *post = bb_keeper_find(keeper, json_string_value(name));
        behind = bb_keeper_serves(keeper, post) ? behind : post;
    }
    *error = (struct bb_error){0};
    if (behind && bb_now_ns() < job->until_ns)
        return false;
    json_array_foreach (job->names, index, name)
        bb_keeper_want(keeper, bb_keeper_find(keeper, json_string_value(name)), false);
    if (behind) {
        struct bb_standing standing = bb_keeper_standing(keeper, behind);
        bb_error_set(error, BB_FAILED, "cell %s was not taken over: %s", behind->name,
                     standing.trouble[0] ? standing.trouble : "its holder does not hand it over");
    }
    return true;
}

bool bb_takeover_begin(struct bb_daemon *daemon, const struct bb_request *request, uint64_t ticket,
                       struct bb_error *error)
{
    if (!daemon->keeper)
        return bb_invalid(error, "the cells have no locks; give the configuration standby.locks or standby.lease");
    if (daemon->stopping || daemon->takeover.names)
        return bb_fail(error, daemon->stopping ? "the daemon is stopping" : "another takeover is under way");
    bb_live_lock(daemon->live);
    json_t *names = cells_named(daemon, request->name, error);
    bb_live_unlock(daemon->live);
    if (!names)
        return false;
    daemon->takeover.ticket = ticket;
    bb_takeover_start(&daemon->takeover, daemon->keeper, names);
    eventfd_write(daemon->wake_fd, 1);
    return true;
}

void bb_takeover_follow_up(struct bb_daemon *daemon)
{
    struct bb_takeover_job *job = &daemon->takeover;
    struct bb_error error;
    job->until_ns = daemon->stopping ? 0 : job->until_ns;
    if (!job->names || !bb_takeover_is_over(job, daemon->keeper, &error))
        return;
    bb_control_answer(daemon->control, job->ticket, error.status ? NULL : json_pack("{sO}", "cells", job->names),
                      &error);
    json_decref(job->names);
    job->names = NULL;
}
