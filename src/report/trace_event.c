#include "report/trace_event.h"

#include "base/clock.h"

json_t *bb_trace_name_event(const char *what, int process, int thread, json_t *name)
{
    return json_pack("{ss ss si si s{so}}", "ph", "M", "name", what, "pid", process + 1, "tid", thread + 1, "args",
                     "name", name);
}

json_t *bb_trace_span_event(const char *name, int process, int thread, int64_t start_ns, int64_t end_ns,
                            json_t *details)
{
    return json_pack("{ss ss si si sf sf so}", "ph", "X", "name", name, "pid", process + 1, "tid", thread + 1, "ts",
                     (double)start_ns / BB_US, "dur", (double)(end_ns - start_ns) / BB_US, "args", details);
}
