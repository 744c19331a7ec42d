/* What the outputs of `bbpool bler` share. Pure, but for what they write to. */
#ifndef BB_TOOLS_BLER_CURVES_H
#define BB_TOOLS_BLER_CURVES_H

#include <jansson.h>

#include "bench/bler_curve.h"
#include "report/plot.h"

struct bb_crossing_text {
    char text[96];
};

/* Such as "10 % block errors at 3.21 dB (3.10 to 3.33)". */
struct bb_crossing_text bb_describe_crossing(const struct bb_curve *curve, enum bb_share rate, double level,
                                             const char *name);

/* Sets `name` and `name`_interval. */
void bb_put_estimate(json_t *object, const char *name, struct bb_estimate estimate);

/* A panel with a rate and its level, in per cent. Error rates get a logarithmic scale. */
void bb_draw_curve(struct bb_plot *plot, int series, const struct bb_curve *curve, enum bb_share rate, double level,
                   const char *title);

/* One more rate in the last panel. */
void bb_draw_rate(struct bb_plot *plot, int series, const struct bb_curve *curve, enum bb_share rate);

#endif
