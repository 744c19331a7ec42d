#include "radio/emulator.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/encode.h"
#include "kernels/cpu/ifft.h"
#include "kernels/cpu/modulate.h"

enum { NOISE_VALUES = 1 << 16 };

/* Leaves 22 dB for fading and the peaks of OFDM, and stays 75 dB above the rounding to 16 bits. */
static const float RMS = 2500;

struct bb_emulator {
    struct bb_cell cell;
    bool zeros;
    float gain;
    struct bb_random random;
    struct bb_cpu cpu;
    struct bb_fft_plan *inverse;
    struct bb_channel *channel;
    struct bb_plan plan;
    uint8_t *bytes, *labels;
    struct bb_complex *layer_grid, *grid;
    float noise[NOISE_VALUES]; /* Gaussian values to draw from: computing each would take longer than all the rest */
};

struct bb_emulator *bb_emulator_create(const struct bb_cell *cell, const struct bb_emulator_options *options,
                                       struct bb_error *error)
{
    struct bb_emulator *e = calloc(1, sizeof *e);
    size_t user_points = (size_t)cell->prbs * BB_MAX_USER_LAYERS * BB_PRB_ELEMENTS;
    if (!e || !bb_cpu_init(&e->cpu, bb_cpu_best_loops()) ||
        !(e->inverse = bb_fft_plan_create(cell->fft_size, true, options->tuned)) ||
        !(e->channel = bb_channel_create(cell, &options->channel)) ||
        !(e->bytes = malloc(bb_buffer_bytes(cell, BB_BUFFER_BYTES, false))) || !(e->labels = malloc(user_points)) ||
        !(e->layer_grid = malloc(user_points * sizeof *e->layer_grid)) ||
        !(e->grid = malloc(bb_buffer_bytes(cell, BB_BUFFER_GRID, false)))) {
        bb_error_set(error, BB_FAILED, "out of memory");
        bb_emulator_destroy(e);
        return NULL;
    }
    double noise = pow(10, -options->snr_db / 10);
    e->cell = *cell;
    e->zeros = options->zeros;
    e->gain = RMS / sqrtf((float)(cell->max_layers + noise));
    e->random.state = options->seed;
    for (int i = 0; i < NOISE_VALUES; i += 2) {
        e->noise[i] = (float)(bb_random_normal(&e->random) * sqrt(noise / 2));
        e->noise[i + 1] = -e->noise[i];
    }
    return e;
}

void bb_emulator_destroy(struct bb_emulator *emulator)
{
    if (!emulator)
        return;
    bb_cpu_free(&emulator->cpu);
    bb_fft_plan_destroy(emulator->inverse);
    bb_channel_destroy(emulator->channel);
    free(emulator->bytes);
    free(emulator->labels);
    free(emulator->layer_grid);
    free(emulator->grid);
    free(emulator);
}

static void draw_noise(struct bb_emulator *e)
{
    struct bb_random random = e->random;
    for (size_t i = 0, count = bb_grid_index(e->cell.antennas, e->cell.prbs, 0, 0); i < count; i += 2) {
        uint64_t picks = bb_random_next(&random);
        e->grid[i] = bb_cmake(e->noise[(uint16_t)picks], e->noise[(uint16_t)(picks >> 16)]);
        e->grid[i + 1] = bb_cmake(e->noise[(uint16_t)(picks >> 32)], e->noise[picks >> 48]);
    }
    e->random = random;
}

static void play_user(struct bb_emulator *e, const struct bb_user *user)
{
    uint8_t *bytes = e->bytes + user->first_byte;
    size_t count = (size_t)user->transport.tb_bits / 8;
    if (e->zeros)
        memset(bytes, 0, count);
    else
        bb_random_bytes(&e->random, bytes, count);
    bb_encode_user(&e->cpu, user, bytes, (struct bb_range){.count = user->transport.blocks}, e->labels);
    bb_modulate_user(user, e->labels, (struct bb_range){user->grant.prb_start, user->grant.prbs, 0, BB_SYMBOLS},
                     e->layer_grid);
    bb_channel_apply(e->channel, &e->cpu, &e->random, &user->grant, e->layer_grid, e->grid);
}

void bb_emulator_slot(struct bb_emulator *emulator, int64_t number, const struct bb_grant *grants, int count,
                      void *samples)
{
    bb_plan_make(&emulator->plan, &emulator->cell, number, grants, count);
    draw_noise(emulator);
    for (int i = 0; i < count; i++)
        play_user(emulator, &emulator->plan.users[i]);
    struct bb_synthesis synthesis = {
        &emulator->cell, &emulator->plan, emulator->inverse, emulator->grid, emulator->gain, samples, NULL};
    bb_synthesize(&emulator->cpu, &synthesis, (struct bb_range){0, emulator->cell.antennas, 0, BB_SYMBOLS});
}

const uint8_t *bb_emulator_block(const struct bb_emulator *emulator, int grant, int *bits)
{
    *bits = emulator->plan.users[grant].transport.tb_bits;
    return emulator->bytes + emulator->plan.users[grant].first_byte;
}
