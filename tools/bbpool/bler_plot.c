/* A sweep as SVG: error rates on a logarithmic scale and, with HARQ, throughput beside them. */
#include "tools/bbpool/bler.h"

#include "base/text.h"

enum { LEFT = 56, TOP = 92, WIDTH = 380, HEIGHT = 250, PANEL = LEFT + WIDTH + 24, BELOW = 64, MOST_TICKS = 10 };

struct panel {
    const struct bb_sweep *sweep;
    FILE *file;
    int left;
    double low_db, high_db, tick_db;
    int decades; /* 0 for a linear scale */
};

static double x_of(const struct panel *panel, double snr_db)
{
    return panel->left + WIDTH * (snr_db - panel->low_db) / (panel->high_db - panel->low_db);
}

static double y_of(const struct panel *panel, double share)
{
    return TOP + HEIGHT * (panel->decades ? fmin(-log10(fmax(share, 1e-30)) / panel->decades, 1) : 1 - share);
}

static void choose_snr_axis(struct panel *panel, const struct bb_curve *curve)
{
    static const double ticks[] = {0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50};
    double low = curve->points[0].snr_db, high = curve->points[curve->count - 1].snr_db;
    int i = 0;
    while (i < BB_COUNT(ticks) - 1 && high - low > MOST_TICKS * ticks[i])
        i++;
    panel->tick_db = ticks[i];
    panel->low_db = floor(low / ticks[i] + 1e-6) * ticks[i];
    panel->high_db = fmax(ceil(high / ticks[i] - 1e-6) * ticks[i], panel->low_db + ticks[i]);
}

/* Enough for the least rate that is not 0. */
static int count_decades(const struct bb_curve *curve)
{
    double least = 0.01;
    for (const struct bb_point *point = curve->points; point < curve->points + curve->count; point++) {
        int64_t count = bb_point_lost(point) ? bb_point_lost(point) : bb_point_errors(point);
        if (count)
            least = fmin(least, (double)count / (double)point->blocks);
    }
    return (int)ceil(-log10(least) - 1e-6);
}

static void draw_axes(const struct panel *panel, double level)
{
    for (int i = 0; i <= lround((panel->high_db - panel->low_db) / panel->tick_db); i++) {
        double snr_db = round(10 * (panel->low_db + i * panel->tick_db)) / 10 + 0.0, x = x_of(panel, snr_db);
        fprintf(panel->file,
                "<path d='M%.1f %dv%d' stroke='#ddd'/><text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n", x, TOP,
                HEIGHT, x, TOP + HEIGHT + 15, snr_db);
    }
    for (int i = 0, lines = panel->decades ? panel->decades : 5; i <= lines; i++) {
        double share = panel->decades ? pow(10, -i) : (double)i / lines, y = y_of(panel, share);
        fprintf(panel->file,
                "<path d='M%d %.1fh%d' stroke='#ddd'/><text x='%d' y='%.1f' text-anchor='end'>%g %%</text>\n",
                panel->left, y, WIDTH, panel->left - 5, y + 4, 100 * share);
    }
    fprintf(panel->file,
            "<path d='M%d %.1fh%d' stroke='#555' stroke-dasharray='4 3'/>\n"
            "<text x='%d' y='%d' text-anchor='middle'>SNR of a layer, dB</text>\n",
            panel->left, y_of(panel, level), WIDTH, panel->left + WIDTH / 2, TOP + HEIGHT + 32);
}

/* A logarithmic scale has no place for 0, so there such a point shows only its interval. */
static void draw_rate(const struct panel *panel, enum bb_share rate, const char *name, int legend_x)
{
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73"};
    const struct bb_curve *curve = &panel->sweep->curve;
    fprintf(panel->file, "<g stroke='%s' fill='%s'><text x='%d' y='%d' stroke='none'>%s</text>\n", colours[rate],
            colours[rate], panel->left + legend_x, TOP - 10, name);
    double last_x = NAN, last_y = NAN;
    for (int i = 0; i < curve->count; i++) {
        struct bb_estimate share = bb_curve_rate(curve, &curve->points[i], rate);
        double x = x_of(panel, curve->points[i].snr_db), y = y_of(panel, share.value);
        bool shown = share.value > 0 || !panel->decades;
        fprintf(panel->file, "<path d='M%.1f %.1fV%.1f' opacity='0.5'/>", x, y_of(panel, share.low),
                y_of(panel, share.high));
        if (shown)
            fprintf(panel->file, "<circle cx='%.1f' cy='%.1f' r='2'/>", x, y);
        if (shown && !isnan(last_x))
            fprintf(panel->file, "<path d='M%.1f %.1fL%.1f %.1f' stroke-width='1.5'/>", last_x, last_y, x, y);
        fputc('\n', panel->file);
        last_x = shown ? x : NAN;
        last_y = y;
    }
    fputs("</g>\n", panel->file);
}

static void draw_caption(const struct panel *panel, enum bb_share rate)
{
    fprintf(panel->file, "<text x='%d' y='%d' text-anchor='middle' font-weight='bold'>", panel->left + WIDTH / 2,
            TOP + HEIGHT + 52);
    bb_sweep_print_crossing(panel->sweep, rate, panel->file);
    fputs("</text>\n", panel->file);
}

static void draw_titles(const struct bb_sweep *sweep, FILE *file)
{
    char titles[BB_SWEEP_TITLES][BB_SWEEP_TITLE_SIZE];
    for (int i = 0, count = bb_sweep_titles(sweep, titles); i < count; i++) {
        fprintf(file, "<text x='12' y='%d'>", 20 + 16 * i);
        bb_text_print_xml(file, titles[i]);
        fputs("</text>\n", file);
    }
}

void bb_sweep_write_svg(const void *context, FILE *file)
{
    const struct bb_sweep *sweep = context;
    bool harq = sweep->curve.most_transmissions > 1;
    struct panel panel = {sweep, file, LEFT, .decades = count_decades(&sweep->curve)};
    choose_snr_axis(&panel, &sweep->curve);
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='11'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            harq ? 2 * PANEL : PANEL, TOP + HEIGHT + BELOW);
    draw_titles(sweep, file);
    draw_axes(&panel, BB_BLER_LEVEL);
    draw_rate(&panel, BB_SHARE_ERRORS, harq ? "Errors at the first transmission" : "Block errors", 0);
    draw_caption(&panel, BB_SHARE_ERRORS);
    if (harq) {
        draw_rate(&panel, BB_SHARE_RESIDUAL, "Lost after the last", WIDTH * 3 / 5);
        panel.left += PANEL;
        panel.decades = 0;
        draw_axes(&panel, BB_THROUGHPUT_LEVEL);
        draw_rate(&panel, BB_SHARE_THROUGHPUT, "Throughput, as a share of full", 0);
        draw_caption(&panel, BB_SHARE_THROUGHPUT);
    }
    fputs("</svg>\n", file);
}
