#include "radio/emulator.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/encode.h"
#include "kernels/cpu/ifft.h"
#include "kernels/cpu/modulate.h"
#include "kernels/cpu/pack.h"
#include "radio/fading.h"
#include "radio/noise.h"

/* Leaves 22 dB for fading and the peaks of OFDM, and stays 75 dB above the rounding to 16 bits. */
static const float RMS = 2500;

struct bb_emulator {
    struct bb_cell cell;
    bool zeros;
    float gain;
    struct bb_random random;
    struct bb_cpu cpu;
    struct bb_fft_plan *inverse;
    struct bb_channel *channel; /* without sounding */
    struct bb_fading *fading;   /* with it */
    struct bb_sounding sounding;
    struct bb_plan plan;
    uint8_t *bytes, *labels;
    struct bb_complex *layer_grid, *grid;
    struct bb_noise noise;
};

static bool fill(struct bb_emulator *e, const struct bb_cell *cell, const struct bb_emulator_options *options)
{
    double noise = pow(10, -options->snr_db / 10);
    int loudest = cell->max_layers;
    if (options->sounding) {
        e->sounding = *options->sounding;
        e->fading = bb_fading_create(cell, &options->channel, options->seed, options->snr_db);
        loudest = bb_max(loudest, bb_min(e->sounding.port_count, bb_srs_shifts(4)));
    } else {
        e->channel = bb_channel_create(cell, &options->channel);
    }
    e->cell = *cell;
    e->zeros = options->zeros;
    e->gain = RMS / sqrtf((float)(loudest + noise));
    e->random.state = options->seed;
    bb_noise_make(&e->noise, &e->random, noise);
    size_t points = (size_t)cell->prbs * (e->fading ? cell->max_layers : BB_MAX_USER_LAYERS) * BB_PRB_ELEMENTS;
    return (e->fading || e->channel) && bb_cpu_init(&e->cpu, bb_cpu_best_loops()) &&
           (cell->split == BB_SPLIT_7_2 || (e->inverse = bb_fft_plan_create(cell->fft_size, true, options->tuned))) &&
           (e->bytes = malloc(bb_buffer_bytes(cell, BB_BUFFER_BYTES, false))) && (e->labels = malloc(points)) &&
           (e->layer_grid = malloc(points * sizeof *e->layer_grid)) &&
           (e->grid = malloc(bb_buffer_bytes(cell, BB_BUFFER_GRID, false)));
}

struct bb_emulator *bb_emulator_create(const struct bb_cell *cell, const struct bb_emulator_options *options,
                                       struct bb_error *error)
{
    struct bb_emulator *emulator = calloc(1, sizeof *emulator);
    if (emulator && fill(emulator, cell, options))
        return emulator;
    bb_error_set(error, BB_FAILED, "out of memory");
    bb_emulator_destroy(emulator);
    return NULL;
}

void bb_emulator_destroy(struct bb_emulator *emulator)
{
    if (!emulator)
        return;
    bb_cpu_free(&emulator->cpu);
    bb_fft_plan_destroy(emulator->inverse);
    bb_channel_destroy(emulator->channel);
    bb_fading_destroy(emulator->fading);
    free(emulator->bytes);
    free(emulator->labels);
    free(emulator->layer_grid);
    free(emulator->grid);
    free(emulator);
}

static void encode_block(struct bb_emulator *e, const struct bb_user *user, uint8_t *labels)
{
    uint8_t *bytes = e->bytes + user->first_byte;
    size_t count = (size_t)user->transport.tb_bits / 8;
    if (e->zeros)
        memset(bytes, 0, count);
    else
        bb_random_bytes(&e->random, bytes, count);
    bb_encode_user(&e->cpu, user, bytes, (struct bb_range){.count = user->transport.blocks}, labels);
}

static void play_user(struct bb_emulator *e, const struct bb_user *user)
{
    encode_block(e, user, e->labels);
    bb_modulate_user(user, e->labels, (struct bb_range){user->grant.prb_start, user->grant.prbs, 0, BB_SYMBOLS},
                     e->layer_grid);
    bb_channel_apply(e->channel, &e->cpu, &e->random, &user->grant, e->layer_grid, e->grid);
}

/* All users cross the channel at once, so that a large grid is gone through once and not for each of them. */
static void play_with_sounding(struct bb_emulator *e, int64_t number)
{
    struct bb_work work = {.cell = e->cell, .plan = &e->plan, .streams = e->layer_grid, .labels = e->labels};
    work.cell.weighting = BB_WEIGHTS_SOUNDED; /* for a grid of layers */
    for (const struct bb_user *user = e->plan.users; user < e->plan.users + e->plan.user_count; user++)
        encode_block(e, user, e->labels + user->first_point);
    bb_cpu_modulate(&e->cpu, &work, (struct bb_range){0, e->cell.prbs, 0, BB_SYMBOLS});
    bb_fading_up(e->fading, &e->cpu, &e->plan, number, e->layer_grid, e->grid);
    bb_fading_sound(e->fading, &e->cpu, &e->sounding, number, e->grid);
}

static void play_radio(const struct bb_emulator *e, char *samples)
{
    if (e->cell.split == BB_SPLIT_7_2) {
        struct bb_packing packing = {&e->cell, e->grid, e->gain, samples, NULL};
        bb_pack_grid(&e->cpu, &packing, (struct bb_range){0, e->cell.prbs, 0, BB_SYMBOLS});
    } else {
        struct bb_synthesis synthesis = {&e->cell, &e->plan, e->inverse, e->grid, e->gain, samples, NULL};
        bb_synthesize(&e->cpu, &synthesis, (struct bb_range){0, e->cell.antennas, 0, BB_SYMBOLS});
    }
}

void bb_emulator_slot(struct bb_emulator *emulator, int64_t number, const struct bb_grant *grants, int count,
                      void *samples)
{
    bb_plan_make(&emulator->plan, &emulator->cell, number, grants, count);
    bb_noise_draw(&emulator->noise, &emulator->random, emulator->grid,
                  bb_grid_index(emulator->cell.antennas, emulator->cell.prbs, 0, 0));
    if (emulator->fading)
        play_with_sounding(emulator, number);
    else
        for (int i = 0; i < count; i++)
            play_user(emulator, &emulator->plan.users[i]);
    play_radio(emulator, samples);
}

const uint8_t *bb_emulator_block(const struct bb_emulator *emulator, int grant, int *bits)
{
    *bits = emulator->plan.users[grant].transport.tb_bits;
    return emulator->bytes + emulator->plan.users[grant].first_byte;
}
