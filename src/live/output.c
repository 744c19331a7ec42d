#include "live/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/private_file.h"
#include "base/ring.h"
#include "base/thread.h"

enum {
    QUEUE_BYTES = 16 << 20,
    BATCH_BYTES = 1 << 16,
    LINE_BYTES = 1 << 20, /* more than the largest block takes */
    CLOSE_SECONDS = 5,
    POLL_MS = 100,
};

/* A write that takes this long is a fault, and a block that found no room is one for this long. */
static const int64_t FAULT_NS = BB_SECOND;

struct bb_output_file {
    int fd;
    dev_t device;
    ino_t inode;
    bool regular, failing;
    char path[];
};

/* One line. */
struct record {
    char cell_name[BB_NAME_SIZE];
    enum bb_channel_id channel;
    struct bb_block block; /* of a PUSCH, whose UCI and payload follow; or else what its slot's results share */
};

/* What follows the record of a control channel. */
struct control_record {
    struct bb_cell cell;
    int64_t number;
    union {
        struct bb_pucch_result pucch;
        struct bb_preamble preamble;
    };
};

struct bb_output {
    struct bb_ring queue; /* of records */
    struct bb_bell bell;
    pthread_mutex_t lock; /* for `next`, which the engine's thread never takes */
    struct bb_output_file *next;
    _Atomic bool switching, taking;
    _Atomic int64_t close_by_ns;
    struct bb_counter written, write_failed, queue_full;
    _Atomic int64_t overflowed_ns; /* or 0 */
    _Atomic int64_t writing_ns;    /* when the write in progress last got on, or BB_NEVER */
    _Atomic int cause;             /* the errno of the last write to this file, or 0 */

    /* Of its own thread. */
    pthread_t thread;
    struct bb_output_file *file;
    struct bb_results results; /* with the one that is being printed */
    FILE *lines;               /* into `text` */
    char text[BATCH_BYTES + LINE_BYTES];
};

static void close_file(struct bb_output_file *file)
{
    if (file && file->fd >= 0)
        close(file->fd);
    free(file);
}

struct bb_output_file *bb_output_file_open(const char *path, struct bb_error *error)
{
    struct bb_output_file *file = bb_memory_zeros(sizeof *file + strlen(path) + 1, error);
    if (!file)
        return NULL;
    memcpy(file->path, path, strlen(path) + 1);
    /* Without blocking, a pipe with no reader gives an error rather than a hang with no word of why. */
    file->fd = bb_private_open(path, O_APPEND | O_NONBLOCK);
    struct stat status;
    if (file->fd >= 0 && fstat(file->fd, &status) == 0) {
        file->device = status.st_dev;
        file->inode = status.st_ino;
        file->regular = S_ISREG(status.st_mode);
        return file;
    }
    bb_error_set(error, BB_INVALID, "output.blocks: cannot open %s: %s", path,
                 errno == ENXIO ? "nothing reads from it yet; start the reader first" : strerror(errno));
    close_file(file);
    return NULL;
}

/* Whether a reader that has stalled is still worth waiting for. Opening the same pipe again changes nothing. */
static bool should_wait(struct bb_output *output)
{
    pthread_mutex_lock(&output->lock);
    const struct bb_output_file *next = output->next, *file = output->file;
    bool same =
        !atomic_load(&output->switching) || (next && next->device == file->device && next->inode == file->inode);
    pthread_mutex_unlock(&output->lock);
    return same && bb_now_ns() < atomic_load(&output->close_by_ns);
}

/* A pipe takes up to PIPE_BUF bytes whole or not at all, so its reader is not left with half of a line that short. */
static size_t next_part(const struct bb_output_file *file, const char *text, size_t length)
{
    if (file->regular || length <= PIPE_BUF)
        return length;
    const char *end = memrchr(text, '\n', PIPE_BUF);
    return (size_t)((end ? end : (const char *)memchr(text, '\n', length)) - text) + 1;
}

/* Returns how many bytes went; `errno` says why not all did. */
static size_t write_text(struct bb_output *output, size_t length)
{
    size_t done = 0;
    for (ssize_t count = 0; done < length;) {
        if (count >= 0)
            atomic_store(&output->writing_ns, bb_now_ns());
        count =
            write(output->file->fd, output->text + done, next_part(output->file, output->text + done, length - done));
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            break;
        if (count < 0 && !should_wait(output)) {
            errno = EAGAIN;
            break;
        }
        if (count < 0)
            poll(&(struct pollfd){output->file->fd, POLLOUT, 0}, 1, POLL_MS);
        done += (size_t)bb_max64(count, 0);
    }
    atomic_store(&output->cause, done < length ? errno : 0);
    atomic_store(&output->writing_ns, BB_NEVER);
    return done;
}

/* Returns how many of the lines are in the file. Half a line is cut off again, where that can be done. */
static uint64_t write_lines(struct bb_output *output, size_t length, uint64_t lines)
{
    struct bb_output_file *file = output->file;
    size_t done = write_text(output, length), whole_bytes = 0;
    if (done < length && !file->failing)
        bb_log(BB_LOG_WARNING, "cannot write blocks to %s: %s", file->path,
               errno == EAGAIN ? "it is not being read" : strerror(errno));
    if (done == length && file->failing)
        bb_log(BB_LOG_INFO, "writing blocks to %s again", file->path);
    file->failing = done < length;
    if (!file->failing)
        return lines;
    uint64_t whole = 0;
    for (size_t i = 0; i < done; i++)
        if (output->text[i] == '\n') {
            whole++;
            whole_bytes = i + 1;
        }
    off_t end = lseek(file->fd, 0, SEEK_CUR);
    if (done > whole_bytes && (end < 0 || ftruncate(file->fd, end - (off_t)(done - whole_bytes)) != 0))
        bb_log(BB_LOG_WARNING, "%s ends in half a line", file->path);
    return whole;
}

static void print_record(struct bb_output *output, const struct record *record)
{
    if (record->channel == BB_PUSCH) {
        bb_block_print(output->lines, record->cell_name, &record->block);
        return;
    }
    const struct control_record *control = (const void *)(record + 1);
    struct bb_results *results = &output->results;
    results->cell = &control->cell;
    results->number = control->number;
    results->common = record->block;
    results->pucch_count = results->occasions = results->preamble_count = 1;
    if (record->channel == BB_PUCCH) {
        results->pucchs[0] = control->pucch;
        bb_pucch_print(output->lines, record->cell_name, results, 0);
    } else {
        results->preambles[0] = control->preamble;
        bb_prach_print(output->lines, record->cell_name, results, 0);
    }
}

/* Writes a few blocks through to the file. False if there were none. */
static bool write_batch(struct bb_output *output)
{
    uint64_t count = 0;
    rewind(output->lines);
    for (const struct record *record; ftell(output->lines) < BATCH_BYTES && (record = bb_ring_peek(&output->queue));
         count++) {
        print_record(output, record);
        bb_ring_release(&output->queue);
    }
    fflush(output->lines);
    uint64_t written = count && output->file ? write_lines(output, (size_t)ftell(output->lines), count) : 0;
    bb_counter_add(&output->written, written);
    bb_counter_add(&output->write_failed, count - written);
    return count > 0;
}

/* A crash may have left a file without its last newline. Half a block is cut off, since no reader could parse it, and
 * anything else is kept and given the newline. */
static void end_last_line(struct bb_output *output)
{
    static const char START[] = "{\"cell\": \"";
    const struct bb_output_file *file = output->file;
    char own_path[32];
    snprintf(own_path, sizeof own_path, "/proc/self/fd/%d", file->fd);
    int reader = open(own_path, O_RDONLY | O_CLOEXEC);
    if (reader < 0)
        return;
    off_t size = lseek(reader, 0, SEEK_END), from = bb_max64(size - LINE_BYTES, 0);
    ssize_t count = pread(reader, output->text, (size_t)(size - from), from);
    close(reader);
    if (count <= 0 || output->text[count - 1] == '\n')
        return;
    const char *newline = memrchr(output->text, '\n', (size_t)count), *line = newline ? newline + 1 : output->text;
    int length = (int)(output->text + count - line);
    bool torn = (newline || from == 0) && memcmp(line, START, (size_t)bb_min(length, sizeof START - 1)) == 0 &&
                line[length - 1] != '}' && line[length - 1] != '\r';
    if (torn && ftruncate(file->fd, size - length) == 0)
        bb_log(BB_LOG_WARNING, "%s ended in half a block's line; those %d bytes were cut off", file->path, length);
    else if (write(file->fd, "\n", 1) != 1)
        bb_log(BB_LOG_WARNING, "%s ends in half a line", file->path);
}

/* The blocks that were taken before the last file was given up still go there. */
static void take_next_file(struct bb_output *output)
{
    pthread_mutex_lock(&output->lock);
    bool taken = atomic_load(&output->switching) && (output->next || !bb_ring_peek(&output->queue));
    if (taken) {
        close_file(output->file);
        output->file = output->next;
        output->next = NULL;
        atomic_store(&output->switching, false);
        atomic_store(&output->cause, 0);
    }
    pthread_mutex_unlock(&output->lock);
    if (taken && output->file && output->file->regular)
        end_last_line(output);
}

static void *write_blocks(void *argument)
{
    struct bb_output *output = argument;
    pthread_setname_np(pthread_self(), "bb-output");
    for (;;) {
        uint32_t rung = bb_bell_listen(&output->bell);
        bool closing = atomic_load(&output->close_by_ns) != BB_NEVER, queued = bb_ring_peek(&output->queue);
        take_next_file(output);
        if (queued && write_batch(output))
            continue;
        if (closing)
            return NULL;
        bb_bell_wait(&output->bell, rung);
    }
}

void bb_output_destroy(struct bb_output *output)
{
    if (!output)
        return;
    if (output->lines)
        fclose(output->lines);
    close_file(output->file);
    close_file(output->next);
    bb_ring_free(&output->queue);
    free(output);
}

static bool start(struct bb_output *output, struct bb_error *error)
{
    pthread_mutex_init(&output->lock, NULL);
    atomic_store(&output->close_by_ns, BB_NEVER);
    atomic_store(&output->writing_ns, BB_NEVER);
    if (!bb_ring_init(&output->queue, QUEUE_BYTES, error))
        return false;
    if (!(output->lines = fmemopen(output->text, sizeof output->text, "w")))
        return bb_fail(error, "out of memory");
    return bb_thread_start(&output->thread, "the output's thread", write_blocks, output, error);
}

struct bb_output *bb_output_create(struct bb_error *error)
{
    struct bb_output *output = bb_memory_zeros(sizeof *output, error);
    if (!output || start(output, error))
        return output;
    bb_output_destroy(output);
    return NULL;
}

void bb_output_finish(struct bb_output *output)
{
    if (!output)
        return;
    atomic_store(&output->close_by_ns, bb_now_ns() + CLOSE_SECONDS * BB_SECOND);
    bb_bell_ring(&output->bell, 1);
    pthread_join(output->thread, NULL);
}

void bb_output_switch(struct bb_output *output, struct bb_output_file *file)
{
    pthread_mutex_lock(&output->lock);
    close_file(output->next);
    output->next = file;
    atomic_store(&output->switching, true);
    pthread_mutex_unlock(&output->lock);
    atomic_store(&output->taking, file != NULL);
    bb_bell_ring(&output->bell, 1);
}

/* With room for so many bytes after it. NULL if the queue is full. */
static struct record *open_record(struct bb_output *output, const struct bb_slot_result *result,
                                  enum bb_channel_id channel, const struct bb_block *block, size_t bytes)
{
    struct record *record = bb_ring_reserve(&output->queue, sizeof *record + bytes);
    if (!record) {
        bb_counter_add(&output->queue_full, 1);
        atomic_store(&output->overflowed_ns, bb_now_ns());
        return NULL;
    }
    memcpy(record->cell_name, result->cell_name, strlen(result->cell_name) + 1);
    record->channel = channel;
    record->block = *block;
    return record;
}

static void add_block(struct bb_output *output, const struct bb_slot_result *result, const struct bb_block *block)
{
    size_t uci_bytes = block->uci ? sizeof *block->uci : 0, bytes = block->crc_ok ? (size_t)block->tb_bits / 8 : 0;
    struct record *record = open_record(output, result, BB_PUSCH, block, uci_bytes + bytes);
    if (!record)
        return;
    if (block->uci)
        record->block.uci = memcpy(record + 1, block->uci, uci_bytes);
    if (bytes)
        record->block.payload = memcpy((char *)(record + 1) + uci_bytes, block->payload, bytes);
    bb_ring_commit(&output->queue);
}

static void add_control(struct bb_output *output, const struct bb_slot_result *result, enum bb_channel_id channel,
                        const void *own, size_t bytes)
{
    struct record *record =
        open_record(output, result, channel, &result->results->common, offsetof(struct control_record, pucch) + bytes);
    if (!record)
        return;
    struct control_record *control = (void *)(record + 1);
    control->cell = *result->results->cell;
    control->number = result->number;
    memcpy((char *)control + offsetof(struct control_record, pucch), own, bytes);
    bb_ring_commit(&output->queue);
}

void bb_output_add(struct bb_output *output, const struct bb_slot_result *result)
{
    const struct bb_results *results = result->results;
    if (!atomic_load(&output->taking))
        return;
    for (int i = 0; i < result->block_count; i++)
        add_block(output, result, &result->blocks[i]);
    for (int i = 0; results && i < results->pucch_count; i++)
        add_control(output, result, BB_PUCCH, &results->pucchs[i], sizeof results->pucchs[i]);
    for (int i = 0; results && i < results->preamble_count; i++)
        add_control(output, result, BB_PRACH, &results->preambles[i], sizeof results->preambles[i]);
    bb_bell_ring(&output->bell, 1);
}

struct bb_output_counts bb_output_counts(const struct bb_output *output)
{
    return (struct bb_output_counts){bb_counter_get(&output->written), bb_counter_get(&output->queue_full),
                                     bb_counter_get(&output->write_failed)};
}

enum bb_output_fault bb_output_fault(const struct bb_output *output, int *cause)
{
    int64_t since_ns = bb_now_ns() - FAULT_NS;
    *cause = atomic_load(&output->cause);
    if (atomic_load(&output->writing_ns) < since_ns)
        return BB_OUTPUT_STALLED;
    if (*cause)
        return BB_OUTPUT_WRITE_FAILED;
    return atomic_load(&output->overflowed_ns) > since_ns ? BB_OUTPUT_QUEUE_FULL : BB_OUTPUT_FINE;
}
