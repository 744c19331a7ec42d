/* Serves the metrics and the probes over HTTP, in a thread of its own. */
#ifndef BB_CONTROL_HTTP_H
#define BB_CONTROL_HTTP_H

#include "control/report.h"

struct bb_http;

/* NULL on error. A request for the metrics takes the live engine's lock, and `report` must outlive it. */
struct bb_http *bb_http_open(const struct bb_address *address, const struct bb_report *report, struct bb_error *error);

/* Not with that lock held. Accepts NULL. */
void bb_http_close(struct bb_http *http);

#endif
