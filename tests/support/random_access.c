#include "tests/support/random_access.h"

#include "kernels/prach/cpu/stages.h"
#include "phy/pipeline.h"
#include "phy/prach/carry.h"
#include "phy/request.h"
#include "phy/state.h"
#include "tests/support/test.h"

enum { MOST_SLOTS = 16, NOISE_BITS = 16 };

struct access_air {
    struct bb_cell cell;
    struct bb_ue_prach *ue;
    int slots, length;                 /* of what was drawn */
    struct bb_complex *samples, *path; /* [antenna][sample], and one antenna's worth */
    float normals[1 << NOISE_BITS];
    void *memory, *lasting, *buffers[BB_BUFFERS];
    struct bb_cpu cpu;
    struct bb_cell_state state;
    struct bb_slot_request request;
    struct bb_results slot, results;
};

struct bb_cell access_cell(int scs_khz, int prbs, int antennas)
{
    return (struct bb_cell){.scs_khz = scs_khz,
                            .prbs = prbs,
                            .antennas = antennas,
                            .fft_size = bb_default_fft_size(prbs),
                            .max_layers = 1,
                            .has_prach = true};
}

struct bb_prach access_occasion(const struct bb_cell *cell, enum bb_prach_format format, struct bb_random *random)
{
    const struct bb_prach_shape *shape = bb_prach_shape(format);
    struct bb_prach prach = {format, bb_random_below(random, BB_SYMBOLS + 1 - bb_max(shape->symbols, 1)),
                             bb_random_below(random, cell->prbs + 1 - bb_prach_prbs(cell, format)),
                             .root_index = bb_random_below(random, shape->length - 1)};
    do {
        prach.restricted_set = bb_random_below(random, 3);
        prach.zero_correlation_zone = bb_random_below(random, BB_PRACH_ZONES);
    } while (bb_prach_shift_step(format, prach.restricted_set, prach.zero_correlation_zone) < 0);
    return prach;
}

double access_most_delay_ns(const struct bb_cell *cell, const struct bb_prach *prach)
{
    int step = bb_prach_shift_step(prach->format, prach->restricted_set, prach->zero_correlation_zone);
    int length = bb_prach_shape(prach->format)->length;
    double prefix_ns = bb_prach_shape(prach->format)->prefix / 30.72e-3;
    int zone = step ? step : length, early = prach->format < BB_PRACH_3 ? 0 : bb_min(zone / 12, 3);
    return fmin(1e9 * (zone - early - 1) / length / bb_prach_spacing_hz(cell, prach->format),
                bb_prach_is_long(prach->format) ? prefix_ns : prefix_ns * 15 / cell->scs_khz);
}

struct access_air *access_air_create(const struct bb_cell *cell)
{
    const bb_buffer_set wanted = BB_ON(PLAN) | BB_ON(SAMPLES) | BB_ON(PRACH_BINS) | BB_ON(PREAMBLES);
    size_t most = (size_t)MOST_SLOTS * (size_t)bb_cell_slot_samples(cell, 0);
    struct access_air *air = calloc(1, sizeof *air);
    if (!air)
        abort();
    air->cell = *cell;
    air->ue = bb_ue_prach_create(cell);
    air->samples = malloc(most * (size_t)cell->antennas * sizeof *air->samples);
    air->path = malloc(most * sizeof *air->path);
    air->memory = malloc(bb_buffers_place(cell, false, wanted, NULL, NULL));
    air->lasting = malloc(bb_buffer_bytes(cell, BB_BUFFER_PRACH_EARLIER, false) + 1);
    assert_true(air->ue && air->samples && air->path && air->memory && air->lasting && bb_cpu_init(&air->cpu, NULL));
    bb_buffers_place(cell, false, wanted, air->memory, air->buffers);
    air->buffers[BB_BUFFER_PRACH_EARLIER] = air->lasting;
    air->state.cell = &air->cell;
    struct bb_random random = {1};
    for (int i = 0; i < BB_COUNT(air->normals); i += 2)
        air->normals[i] = -(air->normals[i + 1] = (float)(bb_random_normal(&random) * M_SQRT1_2));
    return air;
}

void access_air_destroy(struct access_air *air)
{
    bb_ue_prach_destroy(air->ue);
    bb_cpu_free(&air->cpu);
    free(air->samples);
    free(air->path);
    free(air->memory);
    free(air->lasting);
    free(air);
}

static struct bb_complex gaussian(const struct access_air *air, struct bb_random *random)
{
    uint64_t bits = bb_random_next(random);
    return bb_cmake(air->normals[(uint16_t)bits], air->normals[bits >> (64 - NOISE_BITS)]);
}

/* Gives each antenna the path, with a gain of its own. */
static void spread_path(struct access_air *air, struct access_scene *scene, bool fades)
{
    for (int antenna = 0; antenna < scene->cell.antennas; antenna++) {
        struct bb_complex gain =
            fades ? gaussian(air, &scene->random) : bb_cexpj(2 * BB_PI * (float)bb_random_uniform(&scene->random));
        struct bb_complex *samples = air->samples + (size_t)antenna * air->length;
        for (int n = 0; n < air->length; n++)
            samples[n] = bb_cadd(samples[n], bb_cmul(gain, air->path[n]));
    }
}

static void add_ue(struct access_air *air, struct access_scene *scene, const struct access_ue *ue)
{
    const struct bb_prach *prach = &scene->occasions[ue->occasion];
    double amplitude =
        scene->level * pow(10, ue->snr_db / 20) * bb_ue_prach_unit_amplitude(&scene->cell, prach->format);
    for (int path = 0, paths = bb_max(ue->paths, 1); path < paths; path++) {
        const struct bb_ue_preamble preamble = {
            ue->index, (float)(amplitude / sqrt(paths)),
            ue->delay_ns + (path ? fmin(-log(1 - bb_random_uniform(&scene->random)), 4) * ue->spread_ns : 0),
            ue->offset_hz + ue->doppler_hz * cos(2 * M_PI * bb_random_uniform(&scene->random))};
        memset(air->path, 0, (size_t)air->length * sizeof *air->path);
        bb_ue_prach_add(air->ue, prach, scene->number, &preamble, 0, air->length, air->path);
        spread_path(air, scene, ue->paths > 0);
    }
}

int access_air_draw(struct access_air *air, struct access_scene *scene)
{
    const struct bb_cell *cell = &scene->cell;
    air->slots = air->length = 0;
    for (int i = 0; i < scene->occasion_count; i++)
        air->slots = bb_max(air->slots, bb_prach_slots(cell, &scene->occasions[i], scene->number));
    for (int slot = 0; slot < air->slots; slot++)
        air->length += bb_cell_slot_samples(cell, scene->number + slot);
    for (int n = 0; n < cell->antennas * air->length; n++)
        air->samples[n] = bb_cscale(gaussian(air, &scene->random), scene->noiseless ? 0 : (float)scene->level);
    for (int i = 0; i < scene->interferers; i++) {
        float amplitude = (float)(scene->level * pow(10, scene->inr_db / 20));
        for (int n = 0; n < air->length; n++)
            air->path[n] = bb_cscale(gaussian(air, &scene->random), amplitude);
        spread_path(air, scene, true);
    }
    for (int i = 0; i < scene->ue_count; i++)
        add_ue(air, scene, &scene->ues[i]);
    return air->slots;
}

void access_air_slot(const struct access_air *air, const struct access_scene *scene, int nth, void *samples)
{
    const struct bb_cell *cell = &scene->cell;
    int first = 0;
    for (int slot = 0; slot < nth; slot++)
        first += bb_cell_slot_samples(cell, scene->number + slot);
    for (int symbol = 0, count; symbol < BB_SYMBOLS; symbol++, first += count) {
        count = bb_cell_prefix(cell, scene->number + nth, symbol) + cell->fft_size;
        for (int antenna = 0; antenna < cell->antennas; antenna++) {
            const float *from = &air->samples[(size_t)antenna * air->length + first].re;
            void *row = (char *)samples + bb_cell_row_offset(cell, symbol, antenna);
            if (cell->sample_format == BB_SAMPLES_CF32)
                memcpy(row, from, (size_t)count * sizeof *air->samples);
            for (int i = 0; cell->sample_format == BB_SAMPLES_CI16 && i < 2 * count; i++)
                ((int16_t *)row)[i] = (int16_t)bb_clamp((int)lrintf(from[i]), INT16_MIN, INT16_MAX);
        }
    }
}

const struct bb_results *access_receive(struct access_air *air, const struct access_scene *scene,
                                        const struct bb_cpu_loops *loops)
{
    const struct bb_cell *cell = &scene->cell;
    struct bb_plan *plan = air->buffers[BB_BUFFER_PLAN];
    struct bb_work work = bb_work_make(cell, bb_tables(), air->buffers);
    struct bb_results *slot = &air->slot, *all = &air->results;
    struct bb_prach_carry carry = {0};
    air->cpu.loops = loops;
    all->occasions = all->preamble_count = 0;
    for (int nth = 0; nth < air->slots; nth++) {
        struct bb_grant_fault fault;
        struct bb_slot_state share = {0};
        bb_request_clear(&air->request, scene->number + nth);
        for (int i = 0; nth == 0 && i < scene->occasion_count; i++)
            if (!bb_request_add(&air->request, cell, &(struct bb_pdu){BB_PRACH, .prach = scene->occasions[i]}, &fault))
                fail_msg("%s: %s", fault.key, fault.reason);
        bb_prach_carry_on(&carry, cell, &air->request);
        bb_plan_request(plan, cell, &air->request);
        bb_state_take_mirrored(&air->state, &share, plan, &air->request);
        access_air_slot(air, scene, nth, work.samples);
        bb_cpu_prach_demodulate(&air->cpu, &work, (struct bb_range){.count = cell->antennas});
        bb_cpu_prach_detect(&air->cpu, &work, (struct bb_range){.count = plan->lists[BB_PRACH].count});
        slot->cell = cell;
        slot->host = air->buffers;
        slot->state = &air->state;
        slot->common.outcome = BB_ON_TIME;
        bb_results_collect(slot, 1u << BB_PRACH);
        bb_state_release_mirrored(&air->state, &share, plan);
        all->occasions += slot->occasions;
        for (int i = 0; i < slot->preamble_count && all->preamble_count < BB_MAX_SLOT_PREAMBLES; i++)
            all->preambles[all->preamble_count++] = slot->preambles[i];
    }
    assert_int_equal(all->occasions, scene->occasion_count);
    return all;
}

const struct bb_preamble *access_find(const struct bb_results *results, const struct access_scene *scene, int ue)
{
    const struct bb_prach *prach = &scene->occasions[scene->ues[ue].occasion];
    for (const struct bb_preamble *own = results->preambles; own < results->preambles + results->preamble_count; own++)
        if (own->index == scene->ues[ue].index && own->number == scene->number &&
            own->symbol_start == prach->symbol_start && own->prb_start == prach->prb_start)
            return own;
    return NULL;
}
