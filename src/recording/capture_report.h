/* What `bbpool inspect` says of a capture. The main thread. */
#ifndef BB_RECORDING_CAPTURE_REPORT_H
#define BB_RECORDING_CAPTURE_REPORT_H

#include <jansson.h>

#include "recording/capture.h"
#include "recording/capture_analysis.h"

/* The busiest radio: its streams with a grid, by direction, or NULL. */
struct bb_inspected_radio {
    const struct bb_stream_stats *streams[BB_DIRECTIONS];
    bool category_b;
    const struct bb_stream_stats *weights; /* of all that go to it, the stream with the most; or NULL */
};

struct bb_inspected_radio bb_inspect_radio(const struct bb_capture_stats *stats);

/* The keys that would suit it, as YAML to be freed; or NULL if the capture has no samples. */
char *bb_inspect_yaml(const struct bb_capture_stats *stats);

/* All that was found; the manual lists the keys. */
json_t *bb_inspect_json(const struct bb_capture *capture, const struct bb_capture_stats *stats);

/* Reads the capture again, and draws the power over that radio's resource grid. */
bool bb_inspect_draw(struct bb_capture *capture, const struct bb_capture_stats *stats, const char *path,
                     struct bb_error *error);

#endif
