/* A cell's lock as a file on this host, which its daemons map.
 *
 * Each daemon locks one seat of the file, so the kernel tells at once when a holder has ended. The record itself is not
 * guarded by such a lock, since a daemon that hung while it had that would keep it. A daemon instead writes the next
 * record into its own seat, and then points the file's head at it in one atomic step. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "standby/lock.h"

enum { SEATS = 8, ENTRIES = 2 * SEATS };

static const uint64_t MAGIC = 0x316b636f6c6262; /* "bblock1" */

struct entry {
    struct bb_lock_record record;
    int64_t holder_seat;
};

struct page {
    _Atomic uint64_t magic;
    _Atomic uint64_t head;         /* the writes so far times ENTRIES, plus the entry of the last; 0 before the first */
    struct entry entries[ENTRIES]; /* two for each seat, so that the one in use is never written */
};

struct file_locks {
    struct bb_locks locks;
    const char *identity;
};

struct file_lock {
    struct bb_lock lock;
    const char *identity;
    char path[PATH_MAX + BB_LOCK_NAME_SIZE + 8];
    int fd, seat;
    struct stat file;
    struct page *page; /* NULL while it is not open */
    uint64_t head;     /* as it was read last, and that entry's */
    int64_t holder_seat;
};

static struct flock seat_lock(int64_t seat)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = seat, .l_len = 1};
}

static void close_file(struct file_lock *own)
{
    if (own->page)
        munmap(own->page, sizeof *own->page);
    if (own->fd >= 0)
        close(own->fd);
    own->page = NULL;
    own->fd = -1;
}

static bool take_seat(struct file_lock *own, struct bb_error *error)
{
    for (own->seat = 0; own->seat < SEATS; own->seat++) {
        struct flock range = seat_lock(own->seat);
        if (fcntl(own->fd, F_OFD_SETLK, &range) == 0)
            return true;
        if (errno != EAGAIN && errno != EACCES)
            return bb_fail(error, "cannot lock %s: %s", own->path, strerror(errno));
    }
    return bb_fail(error, "cannot lock %s: %d daemons have it open, or another program has locked it", own->path,
                   SEATS);
}

static bool open_file(struct file_lock *own, struct bb_error *error)
{
    own->fd = open(own->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0660);
    if (own->fd < 0 || fstat(own->fd, &own->file) != 0)
        return bb_fail(error, "cannot open %s: %s", own->path, strerror(errno));
    bool fits = S_ISREG(own->file.st_mode) && (own->file.st_size == 0 || own->file.st_size == sizeof *own->page);
    if (fits) {
        /* With its blocks, since a write to a hole in a full file system would be a SIGBUS. */
        errno = posix_fallocate(own->fd, 0, sizeof *own->page);
        void *page = errno ? MAP_FAILED : mmap(NULL, sizeof *own->page, PROT_READ | PROT_WRITE, MAP_SHARED, own->fd, 0);
        if (page == MAP_FAILED)
            return bb_fail(error, "cannot use %s: %s", own->path, strerror(errno));
        own->page = page;
        uint64_t found = 0;
        fits = atomic_compare_exchange_strong(&own->page->magic, &found, MAGIC) || found == MAGIC;
    }
    return fits ? take_seat(own, error) : bb_fail(error, "%s is not a lock of bbpool's; remove it", own->path);
}

/* Somebody may have removed or emptied it, and the next daemon would then make another. */
static bool is_in_place(const struct file_lock *own)
{
    struct stat now;
    return own->page && stat(own->path, &now) == 0 && now.st_ino == own->file.st_ino &&
           now.st_dev == own->file.st_dev && now.st_size == sizeof *own->page;
}

static bool read_lock(struct bb_lock *lock, struct bb_lock_view *view, struct bb_error *error)
{
    struct file_lock *own = (struct file_lock *)lock;
    if (!is_in_place(own) && (close_file(own), !open_file(own, error))) {
        close_file(own);
        return false;
    }
    struct entry entry;
    do {
        own->head = atomic_load(&own->page->head);
        entry = own->page->entries[own->head % ENTRIES];
        atomic_thread_fence(memory_order_acquire);
    } while (atomic_load(&own->page->head) != own->head);
    own->holder_seat = entry.holder_seat;
    struct flock range = seat_lock(entry.holder_seat);
    *view = (struct bb_lock_view){own->head != 0, .record = entry.record};
    bb_lock_record_tidy(&view->record);
    view->holder_has_ended =
        view->exists && view->record.holder[0] && fcntl(own->fd, F_OFD_GETLK, &range) == 0 && range.l_type == F_UNLCK;
    return true;
}

static enum bb_write replace(struct bb_lock *lock, const struct bb_lock_record *record, struct bb_error *error)
{
    struct file_lock *own = (struct file_lock *)lock;
    uint64_t index = 2 * (uint64_t)own->seat;
    (void)error;
    index += own->head % ENTRIES == index;
    own->page->entries[index] =
        (struct entry){*record, strcmp(record->holder, own->identity) == 0 ? own->seat : own->holder_seat};
    uint64_t seen = own->head, next = (seen / ENTRIES + 1) * ENTRIES + index;
    return atomic_compare_exchange_strong(&own->page->head, &seen, next) ? BB_WRITE_DONE : BB_WRITE_OVERTAKEN;
}

static void close_lock(struct bb_lock *lock)
{
    close_file((struct file_lock *)lock);
    free(lock);
}

static struct bb_lock *open_lock(struct bb_locks *locks, const char *cell, struct bb_error *error)
{
    static const struct bb_lock_ops ops = {read_lock, replace, close_lock, 100 * BB_US, 10 * BB_MS};
    struct file_lock *own = bb_memory_zeros(sizeof *own, error);
    char name[BB_LOCK_NAME_SIZE];
    if (!own)
        return NULL;
    *own = (struct file_lock){{&ops}, ((struct file_locks *)locks)->identity, .fd = -1};
    bb_lock_name(cell, name);
    snprintf(own->path, sizeof own->path, "%s/%s.lock", locks->place, name);
    return &own->lock;
}

static void destroy(struct bb_locks *locks)
{
    free(locks);
}

struct bb_locks *bb_file_locks_create(const struct bb_standby_config *config, const char *identity,
                                      struct bb_error *error)
{
    struct file_locks *own = bb_memory_zeros(sizeof *own, error);
    char inside[sizeof config->locks + 2];
    if (!own)
        return NULL;
    *own = (struct file_locks){{.open = open_lock, .destroy = destroy}, identity};
    snprintf(inside, sizeof inside, "%s/.", config->locks);
    if ((mkdir(config->locks, 0750) == 0 || errno == EEXIST) && access(inside, W_OK) == 0 &&
        realpath(config->locks, own->locks.place))
        return &own->locks;
    bb_error_set(error, BB_INVALID, "standby.locks: cannot use the folder %s: %s; choose another", config->locks,
                 strerror(errno));
    free(own);
    return NULL;
}
