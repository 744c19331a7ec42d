/* A cell's HARQ processes, and the pages that their soft bits have. It keeps the books, and touches no page. Nothing is
 * allocated after bb_processes_init. The engine's thread only. */
#ifndef BB_PHY_PUSCH_PROCESSES_H
#define BB_PHY_PUSCH_PROCESSES_H

#include "base/error.h"
#include "base/list.h"
#include "instr/ledger.h"
#include "slot/plan.h"

enum { BB_MAX_PROCESSES = 4096, BB_PROCESS_CHAINS = 1024, BB_NOWHERE = BB_HOST + 1 };

/* One transport block. Its pages are its own until it has been forgotten and no slot uses them. */
struct bb_process {
    struct bb_item item;     /* first; among those that are known, the least recently used first */
    struct bb_process *next; /* in its chain, or among the free ones */
    int key;
    uint32_t serial;
    struct bb_transport transport;
    struct bb_soft soft; /* as a retransmission would find it; the holder may be BB_NOWHERE */
    int64_t number;      /* of its last slot */
    int uses;
    int writers;  /* passes of SIC that may write to its pages, also after their slot has been settled */
    bool known;   /* by its RNTI and id */
    bool pending; /* a slot is changing it */
};

struct bb_processes {
    struct bb_process *all, *free, *chains[BB_PROCESS_CHAINS];
    struct bb_list known;
    uint64_t *taken; /* pages, a bit each */
    int pages;
    int held[BB_NOWHERE + 1]; /* processes, by holder */
};

/* It has been zeroed, and is to be freed either way. */
bool bb_processes_init(struct bb_processes *processes, int pages, struct bb_error *error);
void bb_processes_free(struct bb_processes *processes);

/* NULL if it is not known. */
struct bb_process *bb_processes_find(const struct bb_processes *processes, const struct bb_grant *grant);

/* Whether a user sends its block again. */
bool bb_process_goes_on(const struct bb_process *process, const struct bb_user *user);

/* For a user whose process is not known. Those that have passed make room, the oldest first. NULL if that is not
 * enough. */
struct bb_process *bb_processes_add(struct bb_processes *processes, const struct bb_user *user);

/* What a further transmission makes of soft bits. */
struct bb_soft bb_soft_after(const struct bb_soft *before, const struct bb_transport *transport);

/* Makes it the most recently used. */
void bb_processes_touch(struct bb_processes *processes, struct bb_process *process, int64_t number);

void bb_processes_move(struct bb_processes *processes, struct bb_process *process, int holder);

/* It may have been forgotten already. */
void bb_processes_forget(struct bb_processes *processes, struct bb_process *process);

/* Ends one of its `uses`. */
void bb_processes_release(struct bb_processes *processes, struct bb_process *process);

#endif
