#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/util.h"

enum { LINE_BYTES = 1024, SITES = 64 };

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

static void write_line(enum bb_log_level level, const char *preface, const char *line)
{
    static const int priorities[] = {LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG};
    if (is_journal())
        fprintf(stderr, "<%d>%s%s\n", priorities[level], preface, line);
    else
        fprintf(stderr, "%s: %s%s%s\n", program_invocation_short_name, level == BB_LOG_WARNING ? "warning: " : "",
                preface, line);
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
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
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
