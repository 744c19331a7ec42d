/* `bbpool bler`: its options, and a sweep as a table, as JSON and as a plot. */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "bench/bler.h"
#include "tools/bbpool/bler_control.h"
#include "tools/bbpool/bler_curves.h"
#include "tools/bbpool/commands.h"

enum { MOST_SNR_DB = 200, TITLES = 3, TITLE_SIZE = 256 };

/* TS 38.104 sets its requirements at the second. */
static const double BLER_LEVEL = 0.1, THROUGHPUT_LEVEL = 0.7;

static int64_t bits_per_slot(const struct bb_cell_config *config)
{
    int64_t bits = 0;
    for (int i = 0; i < config->user_count; i++)
        bits += bb_transport_of(&config->users[i]).tb_bits;
    return bits;
}

static bool is_independent(const struct bb_bler_test *test)
{
    return test->air.independent && !test->air.sounding;
}

static void describe_channel(const struct bb_bler_test *test, char *text, size_t size)
{
    const struct bb_channel_options *channel = &test->air.channel;
    char doppler[48] = "", offset[48] = "", delay[48] = "", others[64] = "", level[48] = "";
    if (channel->model != BB_CHANNEL_AWGN)
        snprintf(doppler, sizeof doppler, ", %g Hz Doppler", channel->doppler_hz);
    if (channel->offset_hz != 0)
        snprintf(offset, sizeof offset, ", %g Hz off", channel->offset_hz);
    if (channel->delay_ns != 0)
        snprintf(delay, sizeof delay, ", %g ns late", channel->delay_ns);
    if (test->air.interferers)
        snprintf(others, sizeof others, ", %d interferer%s at %g dB", (int)test->air.interferers,
                 bb_plural(test->air.interferers), test->air.inr_db);
    if (test->air.noise_dbfs != 0)
        snprintf(level, sizeof level, ", noise at %g dBFS", test->air.noise_dbfs);
    snprintf(text, size, "%s%s%s%s%s%s, %s; seed %" PRIu64, bb_channel_model_name(channel->model), doppler, offset,
             delay, others, level,
             test->air.sounding     ? "one channel throughout"
             : is_independent(test) ? "drawn for each transmission"
                                    : "drawn for each block",
             test->air.seed);
}

/* The cell, the channel and HARQ, a line each. Returns how many there are. */
static int make_titles(const struct bb_sweep *sweep, char titles[TITLES][TITLE_SIZE])
{
    const struct bb_bler_test *test = &sweep->test;
    const struct bb_cell_config *config = test->config->cells;
    snprintf(titles[0], TITLE_SIZE, "cell %s: %d PRB%s at %d kHz, %d antenna%s, %d user%s, %" PRId64 " bits a slot",
             config->name, config->cell.prbs, bb_plural(config->cell.prbs), config->cell.scs_khz,
             bb_cell_array(&config->cell), bb_plural(bb_cell_array(&config->cell)), config->user_count,
             bb_plural(config->user_count), bits_per_slot(config));
    describe_channel(test, titles[1], TITLE_SIZE);
    snprintf(titles[2], TITLE_SIZE, "HARQ: up to %d transmissions, %d uplink slot%s apart, the channel %s",
             test->most_transmissions, test->round_trip, bb_plural(test->round_trip),
             is_independent(test) ? "independent between them" : "continuous between them");
    return test->most_transmissions > 1 ? 3 : 2;
}

static double level_of(enum bb_share rate)
{
    return rate == BB_SHARE_THROUGHPUT ? THROUGHPUT_LEVEL : BLER_LEVEL;
}

static struct bb_crossing_text describe_crossing(const struct bb_curve *curve, enum bb_share rate)
{
    return bb_describe_crossing(curve, rate, level_of(rate),
                                rate == BB_SHARE_THROUGHPUT    ? "throughput"
                                : rate == BB_SHARE_WITHOUT_SIC ? "block errors without SIC"
                                                               : "block errors");
}

static void print_table(const struct bb_sweep *sweep)
{
    const struct bb_curve *curve = &sweep->curve;
    bool harq = curve->most_transmissions > 1;
    char titles[TITLES][TITLE_SIZE];
    for (int i = 0, count = make_titles(sweep, titles); i < count; i++)
        puts(titles[i]);
    printf("\n%7s %8s %7s %7s %7s  %16s", "SNR dB", "SINR dB", "blocks", "errors", "BLER", "95 % interval");
    if (sweep->compares_sic)
        printf(" %12s", "without SIC");
    if (harq)
        printf(" %7s %11s  %14s", "lost", "throughput", "95 % interval");
    putchar('\n');
    for (const struct bb_point *point = curve->points; point < curve->points + curve->count; point++) {
        struct bb_estimate bler = bb_curve_rate(curve, point, BB_SHARE_ERRORS);
        struct bb_estimate share = bb_curve_rate(curve, point, BB_SHARE_THROUGHPUT);
        printf("%7.2f %8.1f %7" PRId64 " %7" PRId64 " %7.4f  %.4f to %.4f", point->snr_db, bb_point_sinr_db(point),
               point->blocks, bb_point_errors(point), bler.value, bler.low, bler.high);
        if (sweep->compares_sic)
            printf(" %12.4f", bb_curve_rate(curve, point, BB_SHARE_WITHOUT_SIC).value);
        if (harq)
            printf(" %7" PRId64 " %11.3f  %.3f to %.3f", bb_point_lost(point), share.value, share.low, share.high);
        if (point->wrong)
            printf("  %" PRId64 " wrong with good CRCs", point->wrong);
        putchar('\n');
    }
    printf("\n%s\n", describe_crossing(curve, BB_SHARE_ERRORS).text);
    if (sweep->compares_sic)
        puts(describe_crossing(curve, BB_SHARE_WITHOUT_SIC).text);
    if (harq)
        puts(describe_crossing(curve, BB_SHARE_THROUGHPUT).text);
}

static json_t *point_json(const struct bb_curve *curve, const struct bb_point *point)
{
    json_t *decoded = json_array();
    for (int i = 0; i < curve->most_transmissions; i++)
        json_array_append_new(decoded, json_integer(point->decoded[i]));
    json_t *object = json_pack("{sf sf sI sI sI sI sI so}", "snr_db", point->snr_db, "sinr_db", bb_point_sinr_db(point),
                               "blocks", (json_int_t)point->blocks, "errors", (json_int_t)bb_point_errors(point),
                               "lost", (json_int_t)bb_point_lost(point), "wrong", (json_int_t)point->wrong,
                               "transmissions", (json_int_t)point->transmissions, "decoded", decoded);
    bb_put_estimate(object, "bler", bb_curve_rate(curve, point, BB_SHARE_ERRORS));
    json_object_set_new(object, "saved_by_sic", json_integer(point->saved));
    bb_put_estimate(object, "bler_without_sic", bb_curve_rate(curve, point, BB_SHARE_WITHOUT_SIC));
    bb_put_estimate(object, "residual_bler", bb_curve_rate(curve, point, BB_SHARE_RESIDUAL));
    bb_put_estimate(object, "throughput", bb_curve_rate(curve, point, BB_SHARE_THROUGHPUT));
    return object;
}

/* The cell and the air. */
static json_t *conditions_json(const struct bb_bler_test *test, const char *measured)
{
    const struct bb_channel_options *channel = &test->air.channel;
    json_t *all = json_pack("{ss ss ss sf sf sf sI}", "cell", test->config->cells->name, "measure", measured, "channel",
                            bb_channel_model_name(channel->model), "doppler_hz", channel->doppler_hz, "offset_hz",
                            channel->offset_hz, "delay_ns", channel->delay_ns, "seed", (json_int_t)test->air.seed);
    if (test->air.interferers) {
        json_object_set_new(all, "interferers", json_integer(test->air.interferers));
        json_object_set_new(all, "inr_db", json_real(test->air.inr_db));
    }
    if (test->air.noise_dbfs != 0)
        json_object_set_new(all, "noise_dbfs", json_real(test->air.noise_dbfs));
    return all;
}

static void print_json(const struct bb_sweep *sweep)
{
    const struct bb_bler_test *test = &sweep->test;
    const struct bb_curve *curve = &sweep->curve;
    json_t *all = conditions_json(test, "pusch");
    json_object_set_new(all, "bits_per_slot", json_integer(bits_per_slot(test->config->cells)));
    json_object_set_new(all, "max_transmissions", json_integer(test->most_transmissions));
    if (test->most_transmissions > 1) {
        json_object_set_new(all, "round_trip_slots", json_integer(test->round_trip));
        json_object_set_new(all, "between_transmissions",
                            json_string(is_independent(test) ? "independent" : "continuous"));
    }
    bb_put_estimate(all, "bler_10_snr_db", bb_curve_crossing(curve, BB_SHARE_ERRORS, BLER_LEVEL));
    bb_put_estimate(all, "bler_10_without_sic_snr_db", bb_curve_crossing(curve, BB_SHARE_WITHOUT_SIC, BLER_LEVEL));
    bb_put_estimate(all, "throughput_70_snr_db", bb_curve_crossing(curve, BB_SHARE_THROUGHPUT, THROUGHPUT_LEVEL));
    json_t *points = json_array();
    for (int i = 0; i < curve->count; i++)
        json_array_append_new(points, point_json(curve, &curve->points[i]));
    json_object_set_new(all, "points", points);
    bb_print_json_line(stdout, all, 6);
}

static void draw_panel(struct bb_plot *plot, const struct bb_curve *curve, enum bb_share rate)
{
    bb_draw_curve(plot, (int)rate, curve, rate, level_of(rate), describe_crossing(curve, rate).text);
}

/* Error rates on a logarithmic scale and, with HARQ, throughput beside them. */
static void write_svg(const void *context, FILE *file)
{
    const struct bb_sweep *drawn = context;
    const struct bb_curve *curve = &drawn->curve;
    bool harq = curve->most_transmissions > 1;
    const char *legend[] = {harq ? "Errors at the first transmission" : "Block errors", "Lost after the last",
                            "Throughput, as a share of full", NULL, NULL};
    int further = harq ? 3 : 1;
    legend[further] = drawn->compares_sic ? "Errors without SIC" : NULL;
    legend[further + 1] = NULL;
    char titles[TITLES][TITLE_SIZE];
    make_titles(context, titles);
    const char *const lines[] = {titles[0], titles[1], harq ? titles[2] : NULL, NULL};
    struct bb_plot plot = {file, lines, legend, 1 + harq, 1 + harq, 380, .height = 250};
    bb_plot_begin(&plot);
    draw_panel(&plot, curve, BB_SHARE_ERRORS);
    if (drawn->compares_sic)
        bb_draw_rate(&plot, further, curve, BB_SHARE_WITHOUT_SIC);
    if (harq) {
        bb_draw_rate(&plot, BB_SHARE_RESIDUAL, curve, BB_SHARE_RESIDUAL);
        draw_panel(&plot, curve, BB_SHARE_THROUGHPUT);
    }
    bb_plot_end(&plot);
}

static struct bb_chosen_cell chosen;
static struct bb_sweep sweep = {.test = {.air = {.channel.timing_ns = 100, .inr_db = 10}, .errors = 100}};
static struct bb_control_sweep control;
static const char *snr_list, *channel_name = "TDLA30", *svg_path, *measured;
static int64_t transmissions = 1, round_trip, seed = 1, preamble = -1;
static bool as_json, silent;

static bool add_snr(double snr_db, struct bb_error *error)
{
    snr_db = round(snr_db * 1e6) / 1e6 + 0.0;
    for (int i = 0; i < sweep.snr_count; i++)
        if (sweep.snrs[i] == snr_db)
            return true;
    if (sweep.snr_count == BB_MAX_CURVE_POINTS)
        return bb_invalid(error, "--snr: more than %d points; give fewer, or a larger --step", BB_MAX_CURVE_POINTS);
    sweep.snrs[sweep.snr_count++] = snr_db;
    return true;
}

static bool read_snr(const char **text, double *snr_db)
{
    char *end;
    *snr_db = strtod(*text, &end);
    bool fine = end != *text && fabs(*snr_db) <= MOST_SNR_DB;
    *text = end;
    return fine;
}

static bool read_snr_list(struct bb_error *error)
{
    for (const char *text = snr_list;; text++) {
        double from, to;
        bool fine = read_snr(&text, &from);
        to = from;
        if (fine && *text == ':') {
            text++;
            fine = read_snr(&text, &to);
        }
        if (!fine || (*text && *text != ','))
            return bb_invalid(error,
                              "--snr: '%s' is not a list of values and FROM:TO ranges from %d to %d, such as -2:4,10; "
                              "--step sets a range's step",
                              snr_list, -MOST_SNR_DB, MOST_SNR_DB);
        if (to < from)
            return bb_invalid(error, "--snr: %g:%g goes down; write %g:%g", from, to, to, from);
        for (int i = 0; from + i * sweep.step_db <= to + 1e-6; i++)
            if (!add_snr(from + i * sweep.step_db, error))
                return false;
        if (!*text)
            return true;
    }
}

static bool check_options(struct bb_error *error)
{
    struct bb_bler_test *test = &sweep.test;
    if (!bb_channel_model_named(channel_name, &test->air.channel.model, error))
        return false;
    bool awgn = test->air.channel.model == BB_CHANNEL_AWGN;
    if (awgn && test->air.channel.doppler_hz != 0)
        return bb_invalid(error, "--doppler-hz needs a channel that fades, and awgn does not; see --offset-hz");
    if (transmissions == 1 && (round_trip || test->air.independent))
        return bb_invalid(error, "--round-trip and --independent are of retransmissions; add --harq 4, say");
    if (sweep.step_db == 0)
        sweep.step_db = awgn ? 0.25 : 1;
    test->air.seed = (uint64_t)seed;
    test->most_transmissions = sweep.curve.most_transmissions = (int)transmissions;
    test->round_trip = round_trip ? (int)round_trip : 8;
    return (!snr_list || read_snr_list(error)) && (!svg_path || bb_file_check(svg_path, error));
}

static const struct measure {
    const char *name, *about;
    enum bb_channel_id channel;
} measures[] = {{"pusch", NULL, BB_PUSCH},
                {"pucch", "PUCCH", BB_PUCCH},
                {"prach", "PRACH", BB_PRACH},
                {"uci", "UCI on PUSCH", BB_PUSCH}};

/* Unless it is given, the first that the cell has. NULL on error. */
static const struct measure *choose_measure(struct bb_error *error)
{
    const struct bb_cell_config *cell = chosen.alone.cells;
    for (const struct measure *measure = measures; measure < measures + BB_COUNT(measures); measure++)
        if (measured         ? strcmp(measured, measure->name) == 0
            : measure->about ? bb_cell_has_control(cell, measure->channel)
                             : cell->user_count > 0)
            return measure;
    if (!measured)
        return measures;
    bb_error_set(error, BB_INVALID, "--measure: there is no '%s'; there are pusch, uci, pucch and prach", measured);
    return NULL;
}

static bool check_measure(const struct measure *measure, struct bb_error *error)
{
    if (measure->channel != BB_PRACH && (preamble >= 0 || control.tolerance_ns > 0))
        return bb_invalid(error, "--preamble and --tolerance-ns are of --measure prach");
    if (!measure->about && silent)
        return bb_invalid(error, "--silent counts false alarms; add --measure pucch, prach or uci");
    if (measure->about && transmissions > 1)
        return bb_invalid(error, "--harq is of --measure pusch, since control is sent only once");
    if (sweep.compares_sic && (measure->about || !chosen.alone.cells->cell.sic))
        return bb_invalid(error, "--compare-sic is of --measure pusch, in a cell whose uplink.sic is on");
    if (silent && svg_path)
        return bb_invalid(error, "--svg draws curves, and with --silent there are none");
    if (!sweep.test.blocks)
        sweep.test.blocks = measure->about ? 10000 : 1000;
    return true;
}

static bool run_blocks(struct bb_error *error)
{
    if (!bb_sweep_run(&sweep, &chosen, error))
        return false;
    (as_json ? print_json : print_table)(&sweep);
    return !svg_path || bb_file_write(svg_path, write_svg, &sweep, error);
}

static void write_control_svg(const void *titles, FILE *file)
{
    bb_control_write_svg(&control, titles, file);
}

static bool run_control(const struct measure *measure, struct bb_error *error)
{
    control.channel = measure->channel;
    sweep.test.air.silent = silent ? 1u << measure->channel : 0;
    sweep.test.air.preamble = (struct bb_optional){preamble >= 0, (int)preamble};
    /* False alarms do not depend on the SNR, but the cell's other channels are still sent. */
    if ((silent && !sweep.snr_count && !add_snr(0, error)) || !bb_control_sweep_run(&control, &sweep, &chosen, error))
        return false;
    const struct bb_cell_config *config = sweep.test.config->cells;
    char titles[2][TITLE_SIZE], tolerance[48] = "";
    if (control.channel == BB_PRACH && !silent)
        snprintf(tolerance, sizeof tolerance, ", timed to within %g ns", control.tolerance_ns);
    snprintf(titles[0], TITLE_SIZE, "cell %s: %d PRB%s at %d kHz, %d antenna%s; %s%s", config->name, config->cell.prbs,
             bb_plural(config->cell.prbs), config->cell.scs_khz, bb_cell_array(&config->cell),
             bb_plural(bb_cell_array(&config->cell)), measure->about, silent ? ", with DTX" : tolerance);
    describe_channel(&sweep.test, titles[1], TITLE_SIZE);
    const char *const lines[] = {titles[0], titles[1], NULL};
    if (as_json) {
        json_t *all = conditions_json(&sweep.test, measure->name);
        bb_control_put_json(&control, all);
        bb_print_json_line(stdout, all, 6);
    } else {
        bb_control_print_table(&control, lines);
    }
    return !svg_path || bb_file_write(svg_path, write_control_svg, lines, error);
}

static bool run(char *const *operands, struct bb_error *error)
{
    const struct measure *measure =
        check_options(error) && bb_choose_cell(&chosen, operands[0], error) ? choose_measure(error) : NULL;
    bool done =
        measure && check_measure(measure, error) && (measure->about ? run_control(measure, error) : run_blocks(error));
    bb_config_free(chosen.config);
    return done;
}

static const struct bb_option options[] = {
    {"cell", "NAME", "the cell to measure (the first)", .text = &chosen.name},
    {"measure", "WHAT", "pusch, pucch, prach, or uci on PUSCH (the first that the cell has)", .text = &measured},
    {"silent", NULL, "its UEs send nothing: counts false alarms, and DTX taken as ACK", .flag = &silent},
    {"snr", "LIST", "in dB: values and ranges, such as -2:4,10 (wherever the curve falls)", .text = &snr_list,
     .is_list = true},
    {"step", "DB", "within a range (1; with awgn, 0.25)", .real = &sweep.step_db, .low = 0.01, .high = 20},
    {"channel", "NAME", "TDLA30 (the default), TDLB100, TDLC300, flat or awgn", .text = &channel_name},
    {"doppler-hz", "HZ", "of the fading (0)", .real = &sweep.test.air.channel.doppler_hz, .high = 1e4},
    {"offset-hz", "HZ", "the users' frequency offset (0)", .real = &sweep.test.air.channel.offset_hz, .low = -1e4,
     .high = 1e4},
    {"delay-ns", "NS", "how late the users arrive (0)", .real = &sweep.test.air.channel.delay_ns, .low = -1e5,
     .high = 1e5},
    BB_INTERFERER_OPTIONS(&sweep.test.air),
    {"noise-dbfs", "DB", "the noise's level (whatever suits 16 bits)", .real = &sweep.test.air.noise_dbfs, .low = -100,
     .high = -1},
    {"preamble", "N", "send only this one (any of the 64)", .whole = &preamble, .high = BB_PREAMBLES - 1},
    {"tolerance-ns", "NS", "of a preamble's delay (that of TS 38.104)", .real = &control.tolerance_ns, .low = 1,
     .high = 1e6},
    {"blocks", "N", "at each SNR, of all users together (1000), or control PDUs (10000)", .whole = &sweep.test.blocks,
     .low = 1, .high = 1e12},
    {"errors", "N", "end an SNR early after so many errors; 0 for never (100)", .whole = &sweep.test.errors,
     .high = 1e12},
    {"harq", "N", "send a block up to N times, with versions 0, 2, 3, 1 (1)", .whole = &transmissions, .low = 1,
     .high = BB_MAX_TRANSMISSIONS},
    {"round-trip", "N", "uplink slots from one transmission of a block to the next (8)", .whole = &round_trip, .low = 1,
     .high = BB_HARQ_PROCESSES},
    {"independent", NULL, "draw a channel for each transmission (one goes on through a block's)",
     .flag = &sweep.test.air.independent},
    {"compare-sic", NULL, "also show the block errors before successive interference cancellation",
     .flag = &sweep.compares_sic},
    {"seed", "N", "of blocks, channels and noise (1)", .whole = &seed, .high = 1e15},
    BB_POOL_OPTIONS(&chosen.pool),
    {"json", NULL, "print one object of JSON instead of the table", .flag = &as_json},
    {"svg", "FILE", "also draw the curves", .text = &svg_path},
    {0},
};

const struct bb_command bb_bler_command = {
    .name = "bbpool bler",
    .usage = "CONFIG [OPTIONS]",
    .about = "Measures the error rates of a cell's uplink.users, uplink.pucch or uplink.prach against SNR, through\n"
             "an emulated channel and the engine. SNR is one layer's mean power over the noise, per antenna and\n"
             "resource element.",
    .options = options,
    .operands = {1, 1},
    .run = run,
};
