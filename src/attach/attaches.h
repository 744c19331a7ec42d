/* Follows a cell's UEs from their preambles to Msg4's HARQ-ACK, in the requests of its MAC and in their results, and
 * logs each step. It only looks on, and its memory is fixed. The MAC's thread feeds it; any other but the engine's may
 * read it. */
#ifndef BB_ATTACH_ATTACHES_H
#define BB_ATTACH_ATTACHES_H

#include "attach/attempt.h"
#include "live/request_queue.h"

/* Attempts that are followed at once; and how many ended ones are kept of those that got a Msg2, and of the others. */
enum {
    BB_ATTEMPTS_UNDER_WAY = 256,
    BB_ATTEMPTS_KEPT = 64,
    BB_MOST_ATTEMPTS = BB_ATTEMPTS_UNDER_WAY + 2 * BB_ATTEMPTS_KEPT
};

struct bb_attach_counts {
    struct bb_counter steps[BB_ATTACH_STEPS]; /* that have succeeded */
    struct bb_counter results[BB_ATTACH_RESULTS];
};

struct bb_attaches;

/* NULL on error. */
struct bb_attaches *bb_attaches_create(const char *cell_name, struct bb_error *error);

/* Accepts NULL. */
void bb_attaches_destroy(struct bb_attaches *attaches);

/* Takes a request that is over, with its results. Of two that are, the downlink's must come first. */
void bb_attaches_follow(struct bb_attaches *attaches, enum bb_direction direction, const struct bb_tti_request *tti);

/* The MAC has stopped or gone, which ends the attempts that are under way. */
void bb_attaches_abandon(struct bb_attaches *attaches);

/* Whether that is the RA-RNTI of an occasion in which this MAC was told of a preamble. For the MAC's thread. */
bool bb_attaches_is_ra_rnti(const struct bb_attaches *attaches, int rnti);

const struct bb_attach_counts *bb_attaches_counts(const struct bb_attaches *attaches);

/* Copies out those that are under way or kept, the oldest first, and returns how many there are. */
int bb_attaches_list(struct bb_attaches *attaches, struct bb_attempt attempts[BB_MOST_ATTEMPTS]);

#endif
