#include "propagation/channel.h"

#include <stdlib.h>
#include <strings.h>

#include "kernels/common/cpu/matmul.h"

enum { RAYS = 8, MAX_PATHS = BB_MAX_ANTENNAS * BB_MAX_USER_LAYERS };

static const struct model {
    const char *name;
    int taps;
    double delay_ns[BB_MAX_TAPS], power_db[BB_MAX_TAPS];
} models[] = {
    [BB_CHANNEL_TDLA30] = {"TDLA30",
                           12,
                           {0, 10, 15, 20, 25, 50, 65, 75, 105, 135, 150, 290},
                           {-15.5, 0, -5.1, -5.1, -9.6, -8.2, -13.1, -11.5, -11, -16.2, -16.6, -26.2}},
    [BB_CHANNEL_TDLB100] = {"TDLB100",
                            12,
                            {0, 10, 20, 30, 35, 45, 55, 120, 170, 245, 330, 480},
                            {0, -2.2, -0.6, -0.6, -0.3, -1.2, -5.9, -2.2, -0.8, -6.3, -7.5, -7.1}},
    [BB_CHANNEL_TDLC300] = {"TDLC300",
                            12,
                            {0, 65, 70, 190, 195, 200, 240, 325, 520, 1045, 1510, 2595},
                            {-6.9, 0, -7.7, -2.5, -2.4, -9.9, -8, -6.6, -7.1, -13, -14.2, -16}},
    [BB_CHANNEL_FLAT] = {"flat", 1, {0}, {0}},
    [BB_CHANNEL_AWGN] = {"awgn", 1, {0}, {0}},
};

struct bb_channel {
    struct bb_channel_options options;
    int antennas, layers;
    int steps; /* through the slot: 1 for a channel that holds still */
    double symbol_seconds;
    struct bb_delay_line line;
    struct bb_complex gains[BB_SYMBOLS][MAX_PATHS][BB_MAX_TAPS];
    struct bb_complex matrix[MAX_PATHS][BB_SUBCARRIERS];
};

bool bb_channel_model_named(const char *name, enum bb_channel_model *model, struct bb_error *error)
{
    for (int i = 0; i < BB_COUNT(models); i++)
        if (strcasecmp(name, models[i].name) == 0) {
            *model = (enum bb_channel_model)i;
            return true;
        }
    return bb_invalid(error, "there is no channel '%s'; there are TDLA30, TDLB100, TDLC300, flat and awgn", name);
}

const char *bb_channel_model_name(enum bb_channel_model model)
{
    return models[model].name;
}

void bb_delay_line_make(struct bb_delay_line *line, const struct bb_cell *cell,
                        const struct bb_channel_options *options)
{
    const struct model *model = &models[options->model];
    line->taps = model->taps;
    double power = 0;
    for (int tap = 0; tap < model->taps; tap++)
        power += pow(10, model->power_db[tap] / 10);
    for (int tap = 0, width = cell->prbs * BB_SUBCARRIERS, middle = width / 2; tap < model->taps; tap++) {
        line->amplitude[tap] = (float)sqrt(pow(10, model->power_db[tap] / 10) / power);
        line->delay_ns[tap] = model->delay_ns[tap] + options->delay_ns;
        double cycles = line->delay_ns[tap] * 1e-6 * cell->scs_khz;
        for (int k = 0; k < width; k++)
            line->delays[k / BB_SUBCARRIERS][tap][k % BB_SUBCARRIERS] =
                bb_cexpj((float)(2 * M_PI * remainder(cycles * (k - middle), 1)));
    }
}

struct bb_channel *bb_channel_create(const struct bb_cell *cell, const struct bb_channel_options *options)
{
    struct bb_channel *channel = calloc(1, sizeof *channel);
    if (!channel)
        return NULL;
    channel->options = *options;
    channel->antennas = cell->antennas;
    channel->steps = options->doppler_hz != 0 || options->offset_hz != 0 ? BB_SYMBOLS : 1;
    channel->symbol_seconds = (double)bb_cell_slot_ns(cell) * 1e-9 / BB_SYMBOLS;
    bb_delay_line_make(&channel->line, cell, options);
    return channel;
}

void bb_channel_destroy(struct bb_channel *channel)
{
    free(channel);
}

/* A tap is a sum of rays from random directions, which gives it the Doppler spectrum of Jakes. */
static void draw_tap(struct bb_channel *channel, struct bb_random *random, double seconds, int path, int tap)
{
    bool fades = channel->options.model != BB_CHANNEL_AWGN;
    int rays = fades && channel->options.doppler_hz != 0 ? RAYS : 1;
    for (int ray = 0; ray < rays; ray++) {
        float power = fades ? -logf(1 - (float)(bb_random_uniform(random) * 0.9999999)) / (float)rays : 1;
        struct bb_complex gain = bb_cscale(bb_cexpj(2 * BB_PI * (float)bb_random_uniform(random)),
                                           channel->line.amplitude[tap] * sqrtf(power));
        struct bb_complex phasor = {1, 0};
        if (channel->steps > 1) {
            double hz =
                channel->options.doppler_hz * cos(M_PI * bb_random_uniform(random)) + channel->options.offset_hz;
            phasor = bb_cexpj((float)(2 * M_PI * hz * channel->symbol_seconds));
            if (seconds != 0)
                gain = bb_cmul(gain, bb_cexpj((float)(2 * M_PI * remainder(hz * seconds, 1))));
        }
        for (int step = 0; step < channel->steps; step++, gain = bb_cmul(gain, phasor))
            channel->gains[step][path][tap] = ray ? bb_cadd(channel->gains[step][path][tap], gain) : gain;
    }
}

void bb_channel_draw(struct bb_channel *channel, struct bb_random *random, double seconds, int layers)
{
    channel->layers = layers;
    for (int path = 0; path < channel->antennas * layers; path++)
        for (int tap = 0; tap < channel->line.taps; tap++)
            draw_tap(channel, random, seconds, path, tap);
}

void bb_channel_pass(struct bb_channel *channel, const struct bb_cpu *cpu, int prb, const struct bb_complex *layer_grid,
                     struct bb_complex *grid)
{
    int layers = channel->layers, symbols = BB_SYMBOLS / channel->steps;
    for (int step = 0; step < channel->steps; step++) {
        cpu->loops->matmul(&(struct bb_matmul_job){
            .rows = channel->antennas * layers,
            .length = BB_SUBCARRIERS,
            .inner = channel->line.taps,
            .a = &channel->gains[step][0][0],
            .a_row = BB_MAX_TAPS,
            .b = &channel->line.delays[prb][0][0],
            .b_inner = BB_SUBCARRIERS,
            .out = &channel->matrix[0][0],
            .out_row = BB_SUBCARRIERS,
        });
        cpu->loops->subcarrier_matmul(&(struct bb_subcarrier_matmul_job){
            .rows = channel->antennas,
            .columns = symbols,
            .inner = layers,
            .a = &channel->matrix[0][0],
            .a_row = (size_t)layers * BB_SUBCARRIERS,
            .b = layer_grid + bb_grid_index(layers, prb, 0, step * symbols),
            .b_column = BB_SUBCARRIERS,
            .b_inner = BB_PRB_ELEMENTS,
            .out = grid + bb_grid_index(channel->antennas, prb, 0, step * symbols),
            .out_row = BB_PRB_ELEMENTS,
            .out_column = BB_SUBCARRIERS,
            .add = true,
        });
    }
}

struct bb_complex bb_channel_gain(const struct bb_channel *channel, int symbol, int antenna, int tap)
{
    return channel->gains[channel->steps > 1 ? symbol : 0][antenna][tap];
}

const struct bb_delay_line *bb_channel_line(const struct bb_channel *channel)
{
    return &channel->line;
}

double bb_channel_offset_hz(const struct bb_channel *channel)
{
    return channel->options.offset_hz;
}
