#include "tools/bbpool/bler_curves.h"

#include <math.h>
#include <string.h>

struct bb_crossing_text bb_describe_crossing(const struct bb_curve *curve, enum bb_share rate, double level,
                                             const char *name)
{
    const struct bb_point *last = &curve->points[curve->count - 1];
    struct bb_estimate snr = bb_curve_crossing(curve, rate, level);
    double share = bb_curve_rate(curve, last, rate).value;
    struct bb_crossing_text crossing;
    char *text = crossing.text + sprintf(crossing.text, "%g %% %.24s", 100 * level, name);
    size_t room = sizeof crossing.text - strlen(crossing.text);
    if (isnan(snr.value) && (rate == BB_SHARE_THROUGHPUT ? share < level : share > level))
        snprintf(text, room, ": not reached by %.2f dB", last->snr_db);
    else if (isnan(snr.value))
        snprintf(text, room, ": at %.2f dB or below", curve->points[0].snr_db);
    else if (isnan(snr.low) || isnan(snr.high))
        snprintf(text, room, " at %.2f dB", snr.value);
    else
        snprintf(text, room, " at %.2f dB (%.2f to %.2f)", snr.value, snr.low, snr.high);
    return crossing;
}

static json_t *real_or_null(double value)
{
    return isnan(value) ? json_null() : json_real(value);
}

void bb_put_estimate(json_t *object, const char *name, struct bb_estimate estimate)
{
    char key[64];
    snprintf(key, sizeof key, "%s_interval", name);
    json_object_set_new(object, name, real_or_null(estimate.value));
    json_object_set_new(object, key, json_pack("[oo]", real_or_null(estimate.low), real_or_null(estimate.high)));
}

/* With enough decades for a tenth of the level, and for the least rate that is not 0. */
static struct bb_plot_axis error_axis(const struct bb_curve *curve, double level)
{
    double least = level / 10;
    for (const struct bb_point *point = curve->points; point < curve->points + curve->count; point++) {
        int64_t count = bb_point_lost(point) ? bb_point_lost(point) : bb_point_errors(point);
        if (count)
            least = fmin(least, (double)count / (double)point->blocks);
    }
    return (struct bb_plot_axis){NULL, " %", 100 * pow(10, floor(log10(least) + 1e-6)), 100, 1, .logarithmic = true};
}

void bb_draw_rate(struct bb_plot *plot, int series, const struct bb_curve *curve, enum bb_share rate)
{
    for (const struct bb_point *point = curve->points; point < curve->points + curve->count; point++) {
        struct bb_estimate share = bb_curve_rate(curve, point, rate);
        bb_plot_point(plot, series, point->snr_db, 100 * share.value, 100 * share.low, 100 * share.high);
    }
}

void bb_draw_curve(struct bb_plot *plot, int series, const struct bb_curve *curve, enum bb_share rate, double level,
                   const char *title)
{
    struct bb_plot_axis x =
        bb_plot_axis_over("SNR of a layer, dB", curve->points[0].snr_db, curve->points[curve->count - 1].snr_db);
    struct bb_plot_axis y =
        rate == BB_SHARE_THROUGHPUT ? (struct bb_plot_axis){NULL, " %", 0, 100, .step = 20} : error_axis(curve, level);
    bb_plot_panel(plot, x, y, "%s", title);
    bb_plot_level(plot, 100 * level);
    bb_draw_rate(plot, series, curve, rate);
}
