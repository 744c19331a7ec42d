/* When each launch of a few modelled slots ran, and that as a trace or a drawing. One thread. */
#ifndef BB_MODEL_TIMELINE_H
#define BB_MODEL_TIMELINE_H

#include <stdio.h>

#include "model/scenario.h"

struct bb_mark {
    int64_t start_ns, end_ns, number;
    int cell, device, lane;
    enum bb_flow flow;
    struct bb_instr instr;
};

/* All zeros but for the span is empty. */
struct bb_timeline {
    int64_t span_ns; /* it has the slots that end on the air, or are released, within this */
    struct bb_mark *marks;
    size_t count, room;
};

/* False if out of memory. */
bool bb_timeline_add(struct bb_timeline *timeline, const struct bb_mark *mark);
void bb_timeline_free(struct bb_timeline *timeline);

/* Errors show in ferror(). The trace is in the JSON format that Perfetto and chrome://tracing open. */
void bb_timeline_write_trace(const struct bb_timeline *timeline, const struct bb_scenario *scenario, FILE *file);
void bb_timeline_write_svg(const struct bb_timeline *timeline, const struct bb_scenario *scenario, FILE *file);

#endif
