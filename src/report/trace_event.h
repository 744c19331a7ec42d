/* Events in the JSON format that Perfetto and chrome://tracing open. Any thread. */
#ifndef BB_REPORT_TRACE_EVENT_H
#define BB_REPORT_TRACE_EVENT_H

#include <jansson.h>
#include <stdint.h>

/* Both take over their last argument. A process has threads, both from 0. */
json_t *bb_trace_name_event(const char *what, int process, int thread, json_t *name);
json_t *bb_trace_span_event(const char *name, int process, int thread, int64_t start_ns, int64_t end_ns,
                            json_t *details);

#endif
