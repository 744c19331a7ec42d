#include "emulator/ue_receivers.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/ru_beams.h"
#include "emulator/ue_control.h"
#include "kernels/ofdm/cpu/fft.h"
#include "kernels/ofdm/cpu/pack.h"
#include "kernels/ofdm/level.h"
#include "kernels/pdsch/cpu/stages.h"
#include "kernels/pusch/cpu/stages.h"
#include "phy/pipeline.h"
#include "phy/pusch/crc_check.h"
#include "phy/pusch/processes.h"
#include "phy/request.h"
#include "propagation/fading.h"
#include "propagation/noise.h"

struct bb_ue_receivers {
    struct bb_cell cell, antennas; /* which differ with category B */
    struct bb_random random;
    struct bb_cpu cpu;
    struct bb_fft_plan *forward;
    struct bb_fading *fading; /* NULL for cables */
    struct bb_complex gains[BB_MAX_ANTENNAS];
    struct bb_noise noise;
    struct bb_plan plan;
    struct bb_slot_request request; /* for bb_ue_receivers_decode */
    struct bb_complex *grid, *layer_grid;
    uint8_t *bytes;
    struct bb_block blocks[BB_MAX_USERS];

    /* One user's receiver, which all take in turn. To the kernels it is the uplink of a small cell. */
    struct bb_cell receiver;
    void *memory, *buffers[BB_BUFFERS];
    uint8_t *qam_indices;

    /* With category B. */
    const struct bb_beam_table *table;
    struct bb_ru_slot *sections;
    struct bb_complex beams[BB_MAX_STREAMS * BB_MAX_ANTENNAS]; /* the static ones of the user in hand */

    /* With a MAC. */
    struct bb_processes processes;
    struct bb_soft_page *pages;
};

/* Of a layer, in the units of the grid. Zero forcing leaves antennas - layers + 1 of the array's gain. With category
 * B the level is that of all antennas together, and not of each. */
static double nominal_power(const struct bb_cell *cell, const struct bb_complex *gains)
{
    double power = pow(bb_downlink_gain(cell), 2), sent = 0;
    int antennas = bb_cell_array(cell);
    if (!bb_cell_uses_soundings(cell))
        return power;
    for (int antenna = 0; antenna < antennas; antenna++)
        sent += bb_cpower(gains[antenna]);
    return power * sent / bb_max(cell->array, 1) / cell->max_layers * (antennas - cell->max_layers + 1);
}

static bool make_receiver(struct bb_ue_receivers *ues)
{
    ues->receiver = ues->antennas;
    ues->receiver.direction = BB_UPLINK;
    ues->receiver.weighting = BB_WEIGHTS_PLAIN;
    ues->receiver.detector = BB_DETECTOR_MMSE;
    ues->receiver.antennas = ues->receiver.max_layers = BB_MAX_USER_LAYERS;
    ues->receiver.srs_ports = 0;
    bb_buffer_set wanted = ~(BB_ON(SAMPLES) | BB_ON(DUMP_CHANNEL));
    ues->memory = aligned_alloc(BB_CACHE_LINE, bb_buffers_place(&ues->receiver, true, wanted, NULL, NULL));
    ues->qam_indices = malloc((size_t)ues->cell.prbs * BB_MAX_USER_LAYERS * BB_PRB_ELEMENTS);
    if (ues->memory) {
        bb_buffers_place(&ues->receiver, true, wanted, ues->memory, ues->buffers);
        *(struct bb_antenna_weights *)ues->buffers[BB_BUFFER_ANTENNA_WEIGHTS] =
            (struct bb_antenna_weights){0}; /* a user's antennas are all sound */
    }
    return ues->memory && ues->qam_indices;
}

static bool make_pages(struct bb_ue_receivers *ues)
{
    struct bb_error error;
    int pages = BB_HARQ_PROCESSES * bb_most_code_blocks(&ues->cell);
    ues->buffers[BB_BUFFER_SOFT] = ues->pages = aligned_alloc(BB_CACHE_LINE, (size_t)pages * sizeof *ues->pages);
    return ues->pages && bb_processes_init(&ues->processes, pages, &error);
}

static bool fill(struct bb_ue_receivers *ues, const struct bb_cell *cell, const struct bb_emulator_options *options)
{
    ues->cell = *cell;
    ues->cell.sample_format = BB_SAMPLES_CI16;
    ues->antennas = bb_cell_of_antennas(&ues->cell);
    ues->table = options->beams;
    if (cell->array && !(ues->sections = bb_ru_slot_create(cell)))
        return false;
    for (int antenna = 0; antenna < ues->antennas.antennas; antenna++)
        ues->gains[antenna] = options->sounding ? options->sounding->calibration[antenna] : bb_cmake(1, 0);
    ues->random.state = bb_random_next(&(struct bb_random){options->seed});
    bb_noise_make(&ues->noise, &ues->random, nominal_power(cell, ues->gains) * pow(10, -options->snr_db / 10));
    cell = &ues->antennas;
    if (bb_cell_is_sounded(cell) &&
        (!(ues->fading = bb_fading_create(cell, &options->channel, options->seed, options->snr_db)) ||
         !(ues->layer_grid = malloc(bb_buffer_bytes(cell, BB_BUFFER_BEAM_GRID, false)))))
        return false;
    return bb_cpu_init(&ues->cpu, bb_cpu_best_loops()) &&
           (cell->split == BB_SPLIT_7_2 ||
            (ues->forward = bb_fft_plan_create(cell->fft_size, false, options->tuned))) &&
           (ues->grid = malloc(bb_buffer_bytes(cell, BB_BUFFER_GRID, false))) &&
           (ues->bytes = malloc(bb_most_block_bytes(cell))) && make_receiver(ues) &&
           (!cell->has_mac || make_pages(ues));
}

struct bb_ue_receivers *bb_ue_receivers_create(const struct bb_cell *cell, const struct bb_emulator_options *options,
                                               struct bb_error *error)
{
    struct bb_ue_receivers *ues = calloc(1, sizeof *ues);
    if (ues && fill(ues, cell, options))
        return ues;
    bb_error_set(error, BB_FAILED, "out of memory");
    bb_ue_receivers_destroy(ues);
    return NULL;
}

void bb_ue_receivers_destroy(struct bb_ue_receivers *ues)
{
    if (!ues)
        return;
    bb_cpu_free(&ues->cpu);
    bb_fft_plan_destroy(ues->forward);
    bb_fading_destroy(ues->fading);
    bb_ru_slot_destroy(ues->sections);
    free(ues->grid);
    free(ues->layer_grid);
    free(ues->bytes);
    free(ues->memory);
    free(ues->qam_indices);
    free(ues->pages);
    bb_processes_free(&ues->processes);
    free(ues);
}

/* Adds a PRB of what reaches one of a user's antennas. That of a layer with a matrix lies in the layer's beam. */
static void add_arriving(const struct bb_ue_receivers *ues, const struct bb_user *user, int layer, int prb,
                         struct bb_complex *out)
{
    int antennas = ues->antennas.antennas;
    if (ues->fading) {
        const struct bb_region *region = &ues->plan.regions[ues->plan.region_of_prb[prb]];
        int row = bb_region_first_layer(region, (int)(user - ues->plan.users)) + layer;
        const struct bb_complex *signal = ues->layer_grid + bb_grid_index(ues->cell.max_layers, prb, row, 0);
        for (int i = 0; i < BB_PRB_ELEMENTS; i++)
            out[i] = bb_cadd(out[i], signal[i]);
        return;
    }
    const struct bb_complex *weights = bb_precoding_weights(&ues->plan, &user->precoding, prb);
    struct bb_complex beam[BB_MAX_ANTENNAS] = {0};
    /* Without a matrix, the beams that a user asks for are its layers'. */
    bool by_layer = !user->precoding.prg_prbs && user->grant.precoding.beams.count;
    for (int stream = 0; stream < ues->cell.antennas; stream++)
        bb_ru_add_stream(&ues->cell, ues->beams, by_layer ? layer : stream,
                         bb_user_weight(user, weights, ues->cell.antennas, layer, stream), beam);
    float power = FLT_MIN;
    for (int antenna = 0; antenna < antennas; antenna++)
        power += bb_cpower(beam[antenna]);
    for (int antenna = 0; antenna < antennas; antenna++) {
        struct bb_complex gain = bb_cscale(beam[antenna], 1 / sqrtf(power));
        const struct bb_complex *signal = ues->grid + bb_grid_index(antennas, prb, antenna, 0);
        for (int i = 0; bb_cpower(gain) > 0 && i < BB_PRB_ELEMENTS; i++)
            out[i] = bb_cadd(out[i], bb_conj_mul(gain, signal[i]));
    }
}

static void hear(struct bb_ue_receivers *ues, const struct bb_user *user, struct bb_complex *grid)
{
    int layers = user->transport.layers;
    if (!ues->fading)
        bb_ru_own_beams(&ues->cell, ues->table, &user->grant.precoding.beams, ues->beams);
    BB_EACH_SEGMENT (segment, &ues->plan, user)
        for (int prb = segment->grant.prb_start; prb < segment->grant.prb_start + segment->grant.prbs; prb++)
            for (int layer = 0; layer < layers; layer++) {
                struct bb_complex *out = grid + bb_grid_index(layers, prb, layer, 0);
                bb_noise_draw(&ues->noise, &ues->random, out, BB_PRB_ELEMENTS);
                add_arriving(ues, segment, layer, prb, out);
            }
}

static float measure_sinr_db(struct bb_ue_receivers *ues, const struct bb_work *work)
{
    const struct bb_transport *transport = &work->plan->users[0].transport;
    const struct bb_complex *points = work->tables->points[transport->bits_per_symbol / 2 - 1];
    bb_encode_user(&ues->cpu, work->plan->users, work->bytes, (struct bb_range){.count = transport->blocks},
                   ues->qam_indices);
    double error = 1e-9;
    for (int i = 0; i < work->plan->points; i++)
        error += bb_cpower(bb_csub(work->dump_points[i], points[ues->qam_indices[i]]));
    return (float)(10 * log10(work->plan->points / error));
}

/* Gives a user the soft bits of its process, which is NULL if it has none. */
static struct bb_process *find_harq_process(struct bb_ue_receivers *ues, struct bb_user *user)
{
    if (!ues->pages || user->grant.harq_id == BB_NO_HARQ_ID)
        return NULL;
    struct bb_process *process = bb_processes_find(&ues->processes, &user->grant);
    if (process && !bb_process_goes_on(process, user)) {
        bb_processes_forget(&ues->processes, process);
        process = NULL;
    }
    if (!process && !(process = bb_processes_add(&ues->processes, user)))
        return NULL;
    process->soft = user->soft = bb_soft_after(&process->soft, &user->transport);
    return process;
}

static void receive(struct bb_ue_receivers *ues, int64_t number, const struct bb_grant *grant, int u)
{
    const struct bb_user *user = &ues->plan.users[u];
    struct bb_block *block = &ues->blocks[u];
    struct bb_plan *own = ues->buffers[BB_BUFFER_PLAN];
    /* The downlink's regions keep the channel's filter from reaching across groups of PRBs with different weights. */
    bb_plan_make_round(own, &ues->antennas, number, &ues->plan.reserved, grant, 1);
    ues->receiver.antennas = ues->receiver.max_layers = user->transport.layers;
    struct bb_work work = bb_work_make(&ues->receiver, bb_tables(), ues->buffers);
    struct bb_range prbs = {own->prb_start, own->prb_end - own->prb_start, 0, BB_SYMBOLS};
    struct bb_process *process = find_harq_process(ues, own->users);
    hear(ues, user, work.grid);
    bb_cpu_measure(&ues->cpu, &work, (struct bb_range){.count = own->user_count});
    bb_cpu_estimate(&ues->cpu, &work, prbs);
    bb_cpu_weights(&ues->cpu, &work, prbs);
    bb_cpu_equalize(&ues->cpu, &work, prbs);
    bb_cpu_data_cfo(&ues->cpu, &work, (struct bb_range){.count = own->user_count});
    bb_cpu_demap(&ues->cpu, &work, prbs);
    bb_cpu_decode(&ues->cpu, &work, (struct bb_range){.count = user->transport.blocks});

    *block =
        (struct bb_block){.sfn = bb_cell_sfn(&ues->cell, number), .slot = bb_cell_slot_in_frame(&ues->cell, number)};
    bb_block_describe(block, user);
    block->freshness = BB_SOUNDING_FRESH; /* which only the gNB can tell */
    bb_block_collect(block, &ues->receiver, ues->buffers, 0);
    block->measured.taken = false; /* they describe an uplink */
    if (block->crc_ok && process)
        bb_processes_forget(&ues->processes, process);
    if (block->crc_ok) {
        block->payload = memcpy(ues->bytes + user->first_byte, work.bytes, (size_t)block->tb_bits / 8);
        block->sinr_db = measure_sinr_db(ues, &work);
    }
}

static void receive_grid(struct bb_ue_receivers *ues, const struct bb_slot_request *request)
{
    if (ues->fading)
        bb_fading_down(ues->fading, &ues->cpu, &ues->plan, request->number, ues->gains, ues->grid, ues->layer_grid);
    int u = 0;
    BB_EACH_PDU (pdu, request, BB_PDSCH)
        receive(ues, request->number, &pdu->grant, u++);
}

void bb_ue_receivers_play(struct bb_ue_receivers *ues, const struct bb_slot_request *request, const void *samples)
{
    bb_plan_request(&ues->plan, &ues->cell, request);
    struct bb_work work = {.cell = ues->cell, .plan = &ues->plan, .samples = (char *)samples, .grid = ues->grid};
    if (ues->cell.split == BB_SPLIT_7_2)
        bb_cpu_unpack(&ues->cpu, &work, (struct bb_range){0, ues->cell.prbs, 0, BB_SYMBOLS});
    else
        bb_cpu_fft(&ues->cpu, ues->forward, &work, (struct bb_range){0, ues->cell.antennas, 0, BB_SYMBOLS});
    receive_grid(ues, request);
}

void bb_ue_receivers_play_beams(struct bb_ue_receivers *ues, const struct bb_slot_request *request,
                                const struct bb_ru_slot *slot)
{
    bb_plan_request(&ues->plan, &ues->cell, request);
    bb_ru_form(&ues->cpu, slot, ues->grid);
    const struct bb_complex *phasors = bb_prb_phase_compensation(&ues->cell, &ues->plan);
    for (size_t i = 0; phasors && i < bb_grid_index(ues->cell.array, ues->cell.prbs, 0, 0); i++)
        ues->grid[i] = bb_cmul(phasors[i / BB_SUBCARRIERS % BB_SYMBOLS], ues->grid[i]);
    receive_grid(ues, request);
}

bool bb_ue_receivers_play_sections(struct bb_ue_receivers *ues, const struct bb_slot_request *request,
                                   void *const *host)
{
    if (!bb_ru_slot_by_engine(ues->sections, ues->table, &ues->cell, host, request->number, true))
        return false;
    bb_ue_receivers_play_beams(ues, request, ues->sections);
    return true;
}

void bb_ue_receivers_decode(struct bb_ue_receivers *ues, int64_t number, const struct bb_grant *grants, int count,
                            const void *samples)
{
    static const struct bb_sounding none;
    bb_request_of_users(&ues->request, &ues->cell, number, grants, count, &none);
    bb_ue_receivers_play(ues, &ues->request, samples);
}

bool bb_ue_receivers_verify(const struct bb_ue_receivers *ues, const struct bb_slot_request *request,
                            const struct bb_pdu *pdu, const void *samples)
{
    const struct bb_ue_control_slot slot = {
        &ues->cell, request->number, request->codebook, ues->grid, bb_downlink_gain(&ues->cell), samples, ues->table};
    return bb_ue_control_verify(&slot, pdu);
}

const struct bb_block *bb_ue_receivers_block(const struct bb_ue_receivers *ues, int grant)
{
    return &ues->blocks[grant];
}
