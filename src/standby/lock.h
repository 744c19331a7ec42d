/* A cell's lock: a small record that daemons share, and that each can replace only if nobody else has since it was
 * read. file_lock.c keeps it in a file, and lease.c in a Kubernetes Lease; claim.c has the rules. One thread. */
#ifndef BB_STANDBY_LOCK_H
#define BB_STANDBY_LOCK_H

#include <limits.h>

#include "config/config.h"

enum { BB_IDENTITY_SIZE = 96, BB_LOCK_NAME_SIZE = BB_NAME_SIZE + 16, BB_MOST_SILENCE_MS = 600000 };

/* The steps by which a cell passes to a successor. */
enum bb_handover {
    BB_HANDOVER_NONE,
    BB_HANDOVER_ASKED,    /* by the successor */
    BB_HANDOVER_HEARD,    /* by the holder; the successor may now take the uplink */
    BB_HANDOVER_READY,    /* the successor has slots to send */
    BB_HANDOVER_RELEASED, /* the holder has sent its last */
    BB_HANDOVERS,
};

/* Lock files hold it as it is, and an upgrade has two versions read it, so its layout is fixed. */
struct bb_lock_record {
    char holder[BB_IDENTITY_SIZE], successor[BB_IDENTITY_SIZE];
    char renewed[32];   /* a time, which is only compared with the last one */
    int32_t silence_ms; /* after which the holder has stopped sending; 0 if it does not say */
    int32_t handover;
    int64_t last_slot; /* once released: the last that was sent, or BB_NO_SLOT */
};

struct bb_lock_view {
    bool exists;
    bool holder_has_ended; /* for certain */
    struct bb_lock_record record;
};

/* One that has failed may still have been made. */
enum bb_write { BB_WRITE_DONE, BB_WRITE_OVERTAKEN, BB_WRITE_FAILED };

struct bb_lock {
    const struct bb_lock_ops *ops;
};

struct bb_lock_ops {
    bool (*read)(struct bb_lock *lock, struct bb_lock_view *view, struct bb_error *error);
    /* Of what was read last. */
    enum bb_write (*replace)(struct bb_lock *lock, const struct bb_lock_record *record, struct bb_error *error);
    void (*close)(struct bb_lock *lock);
    int64_t hurried_ns, slowest_ns; /* between two looks: during a handover, and otherwise */
};

/* Where a daemon's locks are. */
struct bb_locks {
    /* NULL if out of memory. Whatever else is wrong shows when the lock is read. */
    struct bb_lock *(*open)(struct bb_locks *locks, const char *cell, struct bb_error *error);
    void (*destroy)(struct bb_locks *locks);
    char place[PATH_MAX]; /* the same text for all daemons that share them */
};

/* NULL on error. Both arguments must outlive it. */
struct bb_locks *bb_file_locks_create(const struct bb_standby_config *config, const char *identity,
                                      struct bb_error *error);
struct bb_locks *bb_leases_create(const struct bb_standby_config *config, struct bb_error *error);

/* A name that suits a file and a Kubernetes object. It is the cell's own if that does, and no other cell has it. */
void bb_lock_name(const char *cell, char name[BB_LOCK_NAME_SIZE]);

/* Makes a record from outside safe to use and to show. */
void bb_lock_record_tidy(struct bb_lock_record *record);

#endif
