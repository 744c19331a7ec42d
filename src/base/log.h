/* Messages for people, on standard error. Any thread, but never the slot path: a write can block. The slot path counts
 * what happens, and another thread reports it. */
#ifndef BB_BASE_LOG_H
#define BB_BASE_LOG_H

#include <stdint.h>

enum bb_log_level { BB_LOG_ERROR, BB_LOG_WARNING, BB_LOG_INFO, BB_LOG_DEBUG };

/* By enum bb_log_level, and ended by NULL. */
extern const char *const bb_log_level_names[];

/* Writes one line: after the program's name, or after its priority if standard error is the systemd journal. */
__attribute__((format(printf, 2, 3))) void bb_log(enum bb_log_level level, const char *format, ...);

/* The last level that is written; BB_LOG_INFO at first. */
enum bb_log_level bb_log_get_level(void);
void bb_log_set_level(enum bb_log_level level);

enum { BB_LOG_BURST = 20 };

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
