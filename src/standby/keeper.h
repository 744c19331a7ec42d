/* The thread that keeps a daemon's claims to its cells. It renews their locks only while the engine makes progress.
 * Unless it says otherwise, a function is for the thread that makes changes. */
#ifndef BB_STANDBY_KEEPER_H
#define BB_STANDBY_KEEPER_H

#include <jansson.h>

#include "live/live.h"
#include "standby/claim.h"

/* A cell's name that the daemon has had. It lasts as long as the keeper, since ports point at its fence. */
struct bb_post {
    char name[BB_NAME_SIZE];
    struct bb_post *next;
    struct bb_claim claim;
    _Atomic bool listed, held_back; /* it is claimed if the daemon has the cell, unless it is the second */

    /* Of the thread that makes changes. */
    bool has_port;
    unsigned mac_term;        /* in which the cell's MAC is served; 0 if it is not */
    struct bb_standing acted; /* on which it has last */

    /* Of the keeper's. */
    struct bb_lock *lock;
    int64_t due_ns;

    /* Under the keeper's mutex. */
    struct bb_standing standing;
    char fault[sizeof((struct bb_standing *)NULL)->trouble];
};

struct bb_keeper;

/* NULL on error. */
struct bb_keeper *bb_keeper_create(const struct bb_standby_config *config, struct bb_error *error);

/* Its thread calls `changed` when a standing has. */
bool bb_keeper_start(struct bb_keeper *keeper, struct bb_live *live, void (*changed)(void *context), void *context,
                     struct bb_error *error);
pthread_t bb_keeper_thread(const struct bb_keeper *keeper);

/* From now on it takes no lock. Any thread; accepts NULL. */
void bb_keeper_wind_down(struct bb_keeper *keeper);

/* Releases the locks. False if the thread is stuck on one, and must be left all that it uses. Accepts NULL. */
bool bb_keeper_finish(struct bb_keeper *keeper);

/* After that, and after the ports. Accepts NULL. */
void bb_keeper_destroy(struct bb_keeper *keeper);

/* Before a configuration is used: gives each of its cells a post. Accepts NULL. */
bool bb_keeper_prepare(struct bb_keeper *keeper, const struct bb_config *config, struct bb_error *error);

/* Once it is. Only its cells are claimed from then on. Accepts NULL. */
void bb_keeper_commit(struct bb_keeper *keeper, const struct bb_config *config);

/* Why the cell lacks what its role calls for, or nothing. It shows as the standing's trouble. */
void bb_keeper_set_fault(struct bb_keeper *keeper, struct bb_post *post, const char *text);

/* The rest is for any thread. NULL if there is no such post, or no keeper. */
struct bb_post *bb_keeper_find(struct bb_keeper *keeper, const char *name);

struct bb_standing bb_keeper_standing(struct bb_keeper *keeper, const struct bb_post *post);

/* Whether the daemon holds the lock, and has the cell's port open. */
bool bb_keeper_serves(struct bb_keeper *keeper, const struct bb_post *post);

/* Of the configuration's cells, claims only those in a JSON list of names; or with NULL, all again. */
void bb_keeper_claim_only(struct bb_keeper *keeper, json_t *names);

/* Has the holder asked for the cell, or ends that. */
void bb_keeper_want(struct bb_keeper *keeper, struct bb_post *post, bool wanted);

const char *bb_keeper_identity(const struct bb_keeper *keeper);
const char *bb_keeper_place(const struct bb_keeper *keeper);

#endif
