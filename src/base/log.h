/* Messages for people, on standard error. Any thread, but never the slot path: it takes a lock. The slot path counts
 * what happens, and another thread reports it. */
#ifndef BB_BASE_LOG_H
#define BB_BASE_LOG_H

#include <stdint.h>

#include "base/error.h"

enum bb_log_level { BB_LOG_ERROR, BB_LOG_WARNING, BB_LOG_INFO, BB_LOG_DEBUG };

/* By enum bb_log_level, and ended by NULL. */
extern const char *const bb_log_level_names[];

/* Writes one line: after the program's name, or after its priority if standard error is the systemd journal. The
 * text is escaped as base/text.h says. */
__attribute__((format(printf, 2, 3))) void bb_log(enum bb_log_level level, const char *format, ...);

/* The last level that is written; BB_LOG_INFO at first. */
enum bb_log_level bb_log_get_level(void);
void bb_log_set_level(enum bb_log_level level);

enum { BB_LOG_BURST = 20, BB_LOG_FINISH_SECONDS = 1 };

/* From here on bb_log never waits for a reader: a thread writes the lines, and those that overflow its queue are left
 * out. A regular file has no reader to wait for, and gets each line at once as before. */
bool bb_log_start_thread(struct bb_error *error);

/* Before the program exits: gives that thread up to BB_LOG_FINISH_SECONDS to write what it holds. */
void bb_log_finish(void);

/* From the first call on, each format is written at most BB_LOG_BURST times between two calls. Each call says how many
 * lines were left out since the last. */
void bb_log_next_period(void);

/* Since the start. */
uint64_t bb_log_left_out(void);

/* The ending of a counted noun. */
static inline const char *bb_plural(long long count)
{
    return count == 1 ? "" : "s";
}

#endif
