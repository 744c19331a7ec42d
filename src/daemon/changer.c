/* The thread that makes changes, and its queue. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "daemon/daemon.h"
#include "live/reload.h"

enum { QUEUE = 16, TIDY_NS = 200 * BB_MS, ENDING_SECONDS = 5 };

struct bb_changer {
    struct bb_daemon *daemon;
    pthread_t thread;
    struct bb_bell bell;
    _Atomic bool ending;
    struct bb_change_request change_requests[QUEUE];
    _Atomic unsigned posted, done, collected; /* since the start */
};

static void *run(void *argument)
{
    struct bb_changer *changer = argument;
    const struct timespec nap = bb_timespec(TIDY_NS);
    pthread_setname_np(pthread_self(), "bb-changer");
    for (;;) {
        uint32_t rung = bb_bell_listen(&changer->bell);
        if (atomic_load(&changer->ending))
            return NULL;
        bb_roles_follow(changer->daemon);
        bb_live_tidy(changer->daemon->live);
        bb_mac_servers_tidy(changer->daemon);
        if (changer->done == changer->posted) {
            bb_bell_wait_for(&changer->bell, rung, &nap);
            continue;
        }
        bb_changes_make(changer->daemon, &changer->change_requests[changer->done % QUEUE]);
        changer->done++;
        eventfd_write(changer->daemon->wake_fd, 1);
    }
}

struct bb_changer *bb_changer_start(struct bb_daemon *daemon, struct bb_error *error)
{
    struct bb_changer *changer = bb_memory_zeros(sizeof *changer, error);
    if (!changer)
        return NULL;
    changer->daemon = daemon;
    if (bb_thread_start(&changer->thread, "the thread for changes", run, changer, error))
        return changer;
    free(changer);
    return NULL;
}

void bb_changer_nudge(void *changer)
{
    bb_bell_ring(&((struct bb_changer *)changer)->bell, 1);
}

bool bb_changer_post(struct bb_changer *changer, const struct bb_request *request, uint64_t ticket)
{
    if (changer->posted - changer->collected == QUEUE)
        return false;
    changer->change_requests[changer->posted % QUEUE] = (struct bb_change_request){*request, .ticket = ticket};
    changer->posted++;
    bb_bell_ring(&changer->bell, 1);
    return true;
}

bool bb_changer_collect(struct bb_changer *changer, struct bb_change_request *change_request)
{
    if (changer->collected == changer->done)
        return false;
    *change_request = changer->change_requests[changer->collected++ % QUEUE];
    return true;
}

bool bb_changer_end(struct bb_changer *changer)
{
    if (!changer)
        return true;
    atomic_store(&changer->ending, true);
    bb_bell_ring(&changer->bell, 1);
    if (pthread_timedjoin_np(changer->thread, NULL, &(struct timespec){time(NULL) + ENDING_SECONDS, 0}) != 0)
        return false;
    for (struct bb_change_request change_request; bb_changer_collect(changer, &change_request);)
        json_decref(change_request.result);
    free(changer);
    return true;
}
