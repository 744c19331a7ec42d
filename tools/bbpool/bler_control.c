#include "tools/bbpool/bler_control.h"

#include <inttypes.h>

#include "tools/bbpool/bler_curves.h"

/* Those that are counted with nothing sent do not fall with the SNR. */
static bool has_crossing(enum bb_control_error error)
{
    return error < BB_DTX_TO_ACK && bb_control_error_kind(error)->limit > 0;
}

static struct bb_crossing_text crossing_of(const struct bb_control_sweep *control, enum bb_control_error error)
{
    const struct bb_control_error_kind *kind = bb_control_error_kind(error);
    return bb_describe_crossing(&control->curves[error], BB_SHARE_ERRORS, kind->limit, kind->name);
}

void bb_control_print_table(const struct bb_control_sweep *control, const char *const *titles)
{
    for (; *titles; titles++)
        puts(*titles);
    for (enum bb_control_error error = 0; error < BB_CONTROL_ERRORS; error++) {
        const struct bb_curve *curve = &control->curves[error];
        const struct bb_control_error_kind *kind = bb_control_error_kind(error);
        if (!curve->count)
            continue;
        printf("\n%7s %8s %7s %18s  %18s\n", "SNR dB", "trials", "errors", kind->name, "95 % interval");
        for (const struct bb_point *point = curve->points; point < curve->points + curve->count; point++) {
            struct bb_estimate rate = bb_curve_rate(curve, point, BB_SHARE_ERRORS);
            printf("%7.2f %8" PRId64 " %7" PRId64 " %18.5f  %.5f to %.5f\n", point->snr_db, point->blocks,
                   bb_point_errors(point), rate.value, rate.low, rate.high);
        }
        if (has_crossing(error))
            puts(crossing_of(control, error).text);
        else if (kind->limit > 0)
            printf("TS 38.104 allows %g\n", kind->limit);
    }
}

void bb_control_write_svg(const struct bb_control_sweep *control, const char *const *titles, FILE *file)
{
    struct bb_plot plot = {file, titles, .width = 380, .height = 250};
    for (enum bb_control_error error = 0; error < BB_CONTROL_ERRORS; error++)
        plot.panels += control->curves[error].count && has_crossing(error);
    plot.columns = bb_min(plot.panels, 2);
    bb_plot_begin(&plot);
    for (enum bb_control_error error = 0; error < BB_CONTROL_ERRORS; error++)
        if (control->curves[error].count && has_crossing(error))
            bb_draw_curve(&plot, 0, &control->curves[error], BB_SHARE_ERRORS, bb_control_error_kind(error)->limit,
                          crossing_of(control, error).text);
    bb_plot_end(&plot);
}

static json_t *rate_json(const struct bb_curve *curve, enum bb_control_error error)
{
    double limit = bb_control_error_kind(error)->limit;
    json_t *object = json_object(), *points = json_array();
    if (limit > 0)
        json_object_set_new(object, "limit", json_real(limit));
    if (has_crossing(error))
        bb_put_estimate(object, "limit_snr_db", bb_curve_crossing(curve, BB_SHARE_ERRORS, limit));
    for (const struct bb_point *point = curve->points; point < curve->points + curve->count; point++) {
        json_t *own = json_pack("{sf sI sI}", "snr_db", point->snr_db, "trials", (json_int_t)point->blocks, "errors",
                                (json_int_t)bb_point_errors(point));
        bb_put_estimate(own, "rate", bb_curve_rate(curve, point, BB_SHARE_ERRORS));
        json_array_append_new(points, own);
    }
    json_object_set_new(object, "points", points);
    return object;
}

void bb_control_put_json(const struct bb_control_sweep *control, json_t *all)
{
    json_t *rates = json_object();
    for (enum bb_control_error error = 0; error < BB_CONTROL_ERRORS; error++)
        if (control->curves[error].count)
            json_object_set_new(rates, bb_control_error_kind(error)->key, rate_json(&control->curves[error], error));
    if (control->channel == BB_PRACH)
        json_object_set_new(all, "tolerance_ns", json_real(control->tolerance_ns));
    json_object_set_new(all, "rates", rates);
}
