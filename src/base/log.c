#include "base/log.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/ring.h"
#include "base/text.h"
#include "base/util.h"

enum { LINE_BYTES = 1024, SITES = 64, QUEUE_BYTES = 256 << 10, DECORATION_BYTES = 384 };

const char *const bb_log_level_names[] = {"error", "warning", "info", "debug", NULL};

/* A format that was used in this period. */
struct site {
    const char *format;
    enum bb_log_level level;
    int count;
    char last[LINE_BYTES];
};

static _Atomic enum bb_log_level last_level = BB_LOG_INFO;
static _Atomic uint64_t left_out;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool limited;
static struct site sites[SITES];

/* Between bb_log_start_thread and bb_log_finish. All of it is under the lock. */
static struct {
    bool running, ending;
    pthread_t thread;
    pthread_cond_t filled;
    struct bb_ring lines;
    uint64_t dropped; /* since the log last said so */
} queue = {.filled = PTHREAD_COND_INITIALIZER};

/* systemd names the stream that it has connected, so that a child with another standard error is not misled. */
static bool is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[48];
    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, own) == 0;
}

/* In one write where that can be done, so that no other writer's text gets into the line. */
static void write_out(const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t count = write(STDERR_FILENO, text, left);
        if (count < 0 && errno == EAGAIN)
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
        else if (count < 0 && errno != EINTR)
            return;
        text += bb_max64(count, 0);
        left -= (size_t)bb_max64(count, 0);
    }
}

/* Once a line has been dropped, so are all until the queue is empty, so that the log can say where the gap is. */
static void enqueue(const char *text)
{
    char *room = queue.dropped ? NULL : bb_ring_reserve(&queue.lines, strlen(text) + 1);
    if (!room) {
        queue.dropped++;
        atomic_fetch_add(&left_out, 1);
        return;
    }
    memcpy(room, text, strlen(text) + 1);
    bb_ring_commit(&queue.lines);
    pthread_cond_signal(&queue.filled);
}

static void write_line(enum bb_log_level level, const char *preface, const char *line)
{
    static const int priorities[] = {LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG};
    char text[LINE_BYTES + DECORATION_BYTES], program[64];
    bb_text_escape(program, sizeof program, program_invocation_short_name);
    if (is_journal())
        snprintf(text, sizeof text, "<%d>%s%s\n", priorities[level], preface, line);
    else
        snprintf(text, sizeof text, "%s: %s%s%s\n", program, level == BB_LOG_WARNING ? "warning: " : "", preface, line);
    (queue.running ? enqueue : write_out)(text);
}

static void *write_queue(void *unused)
{
    pthread_setname_np(pthread_self(), "bb-log");
    pthread_mutex_lock(&lock);
    for (const char *text; (text = bb_ring_peek(&queue.lines)) || queue.dropped || !queue.ending;) {
        if (text) {
            pthread_mutex_unlock(&lock);
            write_out(text);
            pthread_mutex_lock(&lock);
            bb_ring_release(&queue.lines);
        } else if (queue.dropped) {
            char line[96];
            snprintf(line, sizeof line, "left out %ju line%s while standard error was not being read",
                     (uintmax_t)queue.dropped, bb_plural((long long)queue.dropped));
            queue.dropped = 0;
            write_line(BB_LOG_WARNING, "", line);
        } else {
            pthread_cond_wait(&queue.filled, &lock);
        }
    }
    queue.running = queue.ending = false;
    bb_ring_free(&queue.lines);
    pthread_mutex_unlock(&lock);
    return unused;
}

bool bb_log_start_thread(struct bb_error *error)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode))
        return true;
    if (!bb_ring_init(&queue.lines, QUEUE_BYTES, error))
        return false;
    pthread_mutex_lock(&lock);
    int failure = pthread_create(&queue.thread, NULL, write_queue, NULL);
    queue.running = !failure;
    pthread_mutex_unlock(&lock);
    return !failure || bb_fail(error, "cannot start the log's thread: %s", strerror(failure));
}

void bb_log_finish(void)
{
    pthread_mutex_lock(&lock);
    bool running = queue.ending = queue.running;
    pthread_cond_signal(&queue.filled);
    pthread_mutex_unlock(&lock);
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += BB_LOG_FINISH_SECONDS;
    if (running)
        pthread_timedjoin_np(queue.thread, NULL, &limit);
}

static bool is_allowed(enum bb_log_level level, const char *format, const char line[LINE_BYTES])
{
    struct site *site = sites;
    while (site < sites + SITES - 1 && site->format && (site->format != format || site->level != level))
        site++;
    site->format = format;
    site->level = level;
    if (++site->count <= BB_LOG_BURST)
        return true;
    memcpy(site->last, line, strlen(line) + 1);
    atomic_fetch_add(&left_out, 1);
    return false;
}

void bb_log(enum bb_log_level level, const char *format, ...)
{
    if (level > atomic_load(&last_level))
        return;
    char raw[LINE_BYTES], line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    bb_text_escape(line, sizeof line, raw);
    pthread_mutex_lock(&lock);
    if (!limited || is_allowed(level, format, line))
        write_line(level, "", line);
    pthread_mutex_unlock(&lock);
}

void bb_log_next_period(void)
{
    pthread_mutex_lock(&lock);
    for (struct site *site = sites; site < sites + SITES; site++) {
        char preface[64];
        snprintf(preface, sizeof preface, "left out %d more like this: ", site->count - BB_LOG_BURST - 1);
        if (site->count > BB_LOG_BURST)
            write_line(site->level, site->count > BB_LOG_BURST + 1 ? preface : "", site->last);
        site->format = NULL;
        site->count = 0;
    }
    limited = true;
    pthread_mutex_unlock(&lock);
}

enum bb_log_level bb_log_get_level(void)
{
    return atomic_load(&last_level);
}

void bb_log_set_level(enum bb_log_level level)
{
    atomic_store(&last_level, level);
}

uint64_t bb_log_left_out(void)
{
    return atomic_load(&left_out);
}
