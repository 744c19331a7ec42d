/* What the daemon says about itself: the answers to the commands that only ask. Everything here needs the live engine's
 * lock. */
#ifndef BB_CONTROL_REPORT_H
#define BB_CONTROL_REPORT_H

#include <jansson.h>

#include "control/watch.h"

struct bb_report {
    struct bb_watch watch;
    const char *config_path;
    int64_t started_ns;
    /* The daemon keeps these up to date. */
    uint64_t reloads, refused_reloads, displaced_clients;
    char reload_error[sizeof((struct bb_error *)NULL)->message]; /* of the last one, or empty */
    /* For the probes, which read them without the lock. */
    _Atomic int64_t progress_ns;   /* when the main thread last saw the engine make progress */
    _Atomic(const char *) unready; /* why, or NULL */
};

json_t *bb_report_status(const struct bb_report *report);
json_t *bb_report_stats(const struct bb_report *report);
json_t *bb_report_cells(const struct bb_report *report);
json_t *bb_report_devices(const struct bb_report *report);

/* Of the cell with that name, or with an empty one of all that have a MAC. NULL on error. */
json_t *bb_report_attaches(const struct bb_report *report, const char *name, struct bb_error *error);

/* Of a cell with a MAC: the members that this and the stats share. */
json_t *bb_report_attach_counts(const struct bb_live_cell *cell);

/* The file as it was loaded, with the active devices, the policy and the log level of this moment. */
json_t *bb_report_config(const struct bb_report *report);

/* NULL if the engine's thread does not answer. */
json_t *bb_report_scoreboard(const struct bb_report *report, struct bb_error *error);

/* In Prometheus's text format, to be freed. NULL if out of memory. */
char *bb_report_metrics(const struct bb_report *report);

/* One line, for `systemctl status`. */
void bb_report_summary(const struct bb_report *report, char *text, size_t size);

#endif
