#include "propagation/multipath.h"

#include <stdlib.h>

#include "kernels/common/cpu/matmul.h"

enum { LONGEST_MODEL_NS = 2600, CONVERTED_AT_ONCE = 16 };

struct bb_multipath {
    struct bb_cell cell;
    struct bb_multipath_options options;
    const struct bb_cpu_loops *loops;
    struct bb_channel *channel;
    int inputs, outputs, taps;
    int latest, length; /* a filter's first value is for the input `latest` samples ago, and its next for a newer one */
    int64_t drawn;      /* the slot that the channel is of */
    int64_t shaped;     /* the symbol, counted from the start, that the filters are of */
    float *pulses;      /* [tap][length] */
    struct bb_complex *filters; /* [input][output][length] */
    struct bb_complex *window;  /* of one input */
};

static double samples_in(const struct bb_cell *cell, double ns)
{
    return ns * 1e-6 * cell->scs_khz * cell->fft_size;
}

int bb_multipath_most_before(const struct bb_cell *cell, double delay_ns)
{
    return (int)samples_in(cell, delay_ns + LONGEST_MODEL_NS) + BB_INTERPOLATION_SAMPLES + 1;
}

static bool is_whole(double samples)
{
    return fabs(samples - round(samples)) < 1e-3;
}

/* A sinc in an exponential window, which is nearly Kaiser's. Its error is 45 dB down over 85 % of the sample rate. */
static double interpolator(double offset)
{
    double edge = offset / BB_INTERPOLATION_SAMPLES;
    if (is_whole(offset) || fabs(edge) >= 1)
        return fabs(offset) < 0.5;
    return sin(M_PI * offset) / (M_PI * offset) * exp(4.3 * (sqrt(1 - edge * edge) - 1));
}

static bool make_pulses(struct bb_multipath *multipath)
{
    const struct bb_delay_line *line = bb_channel_line(multipath->channel);
    double first = samples_in(&multipath->cell, line->delay_ns[0]);
    double last = samples_in(&multipath->cell, line->delay_ns[line->taps - 1]);
    bool exact = line->taps == 1 && is_whole(first);
    multipath->taps = line->taps;
    multipath->latest = exact ? (int)round(first) : (int)last + BB_INTERPOLATION_SAMPLES;
    multipath->length = exact ? 1 : multipath->latest - (int)first + BB_INTERPOLATION_SAMPLES;
    if (!(multipath->pulses = calloc((size_t)line->taps * multipath->length, sizeof(float))))
        return false;
    for (int tap = 0; tap < line->taps; tap++)
        for (int i = 0; i < multipath->length; i++)
            multipath->pulses[tap * multipath->length + i] =
                (float)(pow(10, multipath->options.gain_db / 20) *
                        interpolator(multipath->latest - i - samples_in(&multipath->cell, line->delay_ns[tap])));
    return true;
}

struct bb_multipath *bb_multipath_create(const struct bb_cell *cell, const struct bb_multipath_options *options)
{
    struct bb_multipath *multipath = calloc(1, sizeof *multipath);
    if (!multipath)
        return NULL;
    bool uplink = cell->direction == BB_UPLINK;
    *multipath = (struct bb_multipath){*cell,
                                       *options,
                                       bb_cpu_best_loops(),
                                       .inputs = uplink ? options->ue_antennas : cell->antennas,
                                       .outputs = uplink ? cell->antennas : options->ue_antennas,
                                       .drawn = -1,
                                       .shaped = -1};
    struct bb_channel_options channel = {options->wired ? BB_CHANNEL_AWGN : options->channel.model,
                                         options->channel.doppler_hz, .delay_ns = options->channel.delay_ns};
    size_t paths = (size_t)multipath->inputs * multipath->outputs;
    if ((multipath->channel = bb_channel_create(cell, &channel)) && make_pulses(multipath) &&
        (multipath->filters = calloc(paths * multipath->length, sizeof(struct bb_complex))) &&
        (multipath->window = calloc((size_t)bb_cell_row_samples(cell) + multipath->length, sizeof(struct bb_complex))))
        return multipath;
    bb_multipath_destroy(multipath);
    return NULL;
}

void bb_multipath_destroy(struct bb_multipath *multipath)
{
    if (!multipath)
        return;
    bb_channel_destroy(multipath->channel);
    free(multipath->pulses);
    free(multipath->filters);
    free(multipath->window);
    free(multipath);
}

struct bb_multipath_reach bb_multipath_reach(const struct bb_multipath *multipath)
{
    return (struct bb_multipath_reach){multipath->latest, bb_max(multipath->length - 1 - multipath->latest, 0)};
}

static struct bb_complex gain_of(const struct bb_multipath *multipath, int symbol, int input, int output, int tap)
{
    bool uplink = multipath->cell.direction == BB_UPLINK;
    if (multipath->options.wired)
        return bb_cmake((float)(input == (uplink ? output % multipath->inputs : output)), 0);
    int path = (uplink ? output : input) * multipath->options.ue_antennas + (uplink ? input : output);
    return bb_channel_gain(multipath->channel, symbol, path, tap);
}

static void shape_filters(struct bb_multipath *multipath, int64_t number, int symbol)
{
    if (multipath->options.channel.doppler_hz == 0)
        number = symbol = 0;
    if (multipath->shaped == number * BB_SYMBOLS + symbol)
        return;
    if (multipath->drawn != number)
        bb_channel_draw(multipath->channel, &(struct bb_random){multipath->options.seed},
                        (double)(number * bb_cell_slot_ns(&multipath->cell)) * 1e-9, multipath->options.ue_antennas);
    multipath->drawn = number;
    multipath->shaped = number * BB_SYMBOLS + symbol;
    struct bb_complex *filter = multipath->filters;
    for (int path = 0; path < multipath->inputs * multipath->outputs; path++, filter += multipath->length) {
        memset(filter, 0, (size_t)multipath->length * sizeof *filter);
        for (int tap = 0; tap < multipath->taps; tap++) {
            struct bb_complex gain =
                gain_of(multipath, symbol, path / multipath->outputs, path % multipath->outputs, tap);
            for (int i = 0; i < multipath->length; i++)
                filter[i] = bb_cadd(filter[i], bb_cscale(gain, multipath->pulses[tap * multipath->length + i]));
        }
    }
}

static bool is_silent(const int16_t *values, int count)
{
    return !values[0] && memcmp(values, values + 1, (size_t)(count - 1) * sizeof *values) == 0;
}

/* The compiler vectorises a loop of fixed length. */
static void widen(const int16_t *restrict values, int count, float *restrict out)
{
    int done = 0;
    for (; done + CONVERTED_AT_ONCE <= count; done += CONVERTED_AT_ONCE)
        for (int i = 0; i < CONVERTED_AT_ONCE; i++)
            out[done + i] = values[done + i];
    for (; done < count; done++)
        out[done] = values[done];
}

void bb_multipath_pass(struct bb_multipath *multipath, int64_t number, int symbol, struct bb_sample_rows in,
                       struct bb_complex *out)
{
    const struct bb_cell *cell = &multipath->cell;
    int samples = bb_cell_prefix(cell, number, symbol) + cell->fft_size, values = 2 * (samples + multipath->length - 1);
    for (int input = 0; input < bb_min(in.count, multipath->inputs); input++) {
        const int16_t *oldest = in.first + 2 * ((ptrdiff_t)(input * in.row) - multipath->latest);
        if (is_silent(oldest, values))
            continue;
        shape_filters(multipath, number, symbol);
        widen(oldest, values, (float *)multipath->window);
        /* Each row of the right matrix is the last one, a sample later. */
        multipath->loops->matmul(&(struct bb_matmul_job){
            .rows = multipath->outputs,
            .length = samples,
            .inner = multipath->length,
            .a = multipath->filters + (size_t)input * multipath->outputs * multipath->length,
            .a_row = (size_t)multipath->length,
            .b = multipath->window,
            .b_inner = 1,
            .out = out,
            .out_row = (size_t)bb_cell_row_samples(cell),
            .add = true,
        });
    }
}
