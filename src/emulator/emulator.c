#include "emulator/emulator.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/random_access.h"
#include "emulator/ru_beams.h"
#include "emulator/test_signals.h"
#include "emulator/ue_pucch.h"
#include "emulator/ue_pusch.h"
#include "kernels/ofdm/cpu/ifft.h"
#include "kernels/ofdm/cpu/pack.h"
#include "nr/allocation.h"
#include "nr/pattern.h"
#include "phy/pipeline.h"
#include "propagation/fading.h"
#include "propagation/noise.h"

/* Leaves 22 dB for fading and the peaks of OFDM, and stays 75 dB above the rounding to 16 bits. */
static const float RMS = 2500;

/* Room for every process of a slot's most users, four times over. */
enum { ROWS = 256, WAYS = 4 * BB_MAX_USERS * BB_HARQ_PROCESSES / ROWS };

/* A HARQ process's block and channel, as the states of the generator that they were drawn from. */
struct process {
    int rnti, harq_id;
    int64_t number; /* of the slot in which it was first sent */
    uint64_t used;  /* when last, counted in uses of any process; 0 if this place is free */
    struct bb_random block, channel;
};

struct bb_emulator {
    struct bb_cell cell; /* of the antennas */
    bool zeros, independent;
    unsigned silent;
    struct bb_optional preamble;
    float gain;
    int interferers;
    float interferer_amplitude;
    struct bb_random random;
    struct bb_cpu cpu;
    struct bb_fft_plan *inverse;
    struct bb_channel *channel; /* of interferers, of control channels, and of users without sounding */
    struct bb_fading *fading;   /* with it */
    struct bb_sounding sounding;
    struct bb_random_access *access;           /* or NULL */
    const struct bb_slot_request *request;     /* while one is made into a slot */
    const struct bb_ue_signal *signals;        /* by its PDUs, if it is the test MAC's */
    const struct bb_pdu *puschs[BB_MAX_USERS]; /* among those */
    struct bb_results sent;
    struct bb_plan plan;
    struct bb_ue_pusch *transmitter;
    uint8_t *bytes;
    struct bb_complex *user_grid;  /* of one user's layers */
    struct bb_complex *layer_grid; /* with sounding, of all layers */
    struct bb_complex *grid;
    unsigned srs_symbols;

    /* With category B. */
    const struct bb_beam_table *table;
    struct bb_ru_slot *beams;
    bool steered;
    struct bb_complex *stream_grid;

    struct bb_noise noise;
    struct process processes[ROWS][WAYS];
    uint64_t uses;
};

static bool fill(struct bb_emulator *e, const struct bb_cell *given, const struct bb_emulator_options *options)
{
    e->cell = bb_cell_of_antennas(given);
    const struct bb_cell *cell = &e->cell;
    double noise = pow(10, -options->snr_db / 10);
    int loudest = bb_max(cell->max_layers, given->array); /* a beam gathers all its antennas' power */
    if (options->sounding) {
        e->sounding = *options->sounding;
        e->fading = bb_fading_create(cell, &options->channel, options->seed, options->snr_db);
        loudest = bb_max(loudest, bb_min(e->sounding.port_count, bb_srs_shifts(4)));
    }
    if (!(e->channel = bb_channel_create(cell, &options->channel)))
        return false;
    double interference = noise * pow(10, options->inr_db / 10);
    e->interferers = (int)options->interferers;
    e->interferer_amplitude = (float)sqrt(interference);
    e->table = options->beams;
    e->zeros = options->zeros;
    e->independent = options->independent;
    e->gain = RMS / sqrtf((float)(loudest + noise + e->interferers * interference));
    if (options->noise_dbfs != 0)
        e->gain = (float)(-INT16_MIN * pow(10, options->noise_dbfs / 20) / sqrt(noise));
    e->silent = options->silent;
    e->preamble = options->preamble;
    e->sent.cell = &e->cell;
    e->random.state = options->seed;
    bb_noise_make(&e->noise, &e->random, noise);
    if (bb_cell_takes_prach(cell) &&
        !(e->access = bb_random_access_create(given, e->table, &e->cpu, e->channel, &e->noise, e->gain)))
        return false;
    size_t points = bb_grid_index(1, cell->prbs, 0, 0);
    if (given->array && !((e->beams = bb_ru_slot_create(given)) &&
                          (e->stream_grid = malloc((size_t)given->antennas * points * sizeof *e->stream_grid))))
        return false;
    return (e->fading || !options->sounding) && bb_cpu_init(&e->cpu, bb_cpu_best_loops()) &&
           (cell->split == BB_SPLIT_7_2 || (e->inverse = bb_fft_plan_create(cell->fft_size, true, options->tuned))) &&
           (e->bytes = malloc(bb_most_block_bytes(cell))) && (e->transmitter = bb_ue_pusch_create(cell->prbs)) &&
           (e->user_grid = malloc(BB_MAX_USER_LAYERS * points * sizeof *e->user_grid)) &&
           (!e->fading || (e->layer_grid = malloc((size_t)cell->max_layers * points * sizeof *e->layer_grid))) &&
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
    bb_random_access_destroy(emulator->access);
    free(emulator->bytes);
    bb_ue_pusch_destroy(emulator->transmitter);
    free(emulator->user_grid);
    free(emulator->layer_grid);
    free(emulator->grid);
    bb_ru_slot_destroy(emulator->beams);
    free(emulator->stream_grid);
    free(emulator);
}

/* A process that is not known takes the place of the one in its row that was used longest ago. */
static struct process *find_process(struct bb_emulator *e, const struct bb_grant *grant)
{
    struct bb_random hash = {(uint64_t)grant->rnti};
    struct process *row = e->processes[(bb_random_next(&hash) + (uint64_t)grant->harq_id) % ROWS], *oldest = row;
    for (struct process *process = row; process < row + WAYS; process++) {
        if (process->used && process->rnti == grant->rnti && process->harq_id == grant->harq_id)
            return process;
        if (process->used < oldest->used)
            oldest = process;
    }
    *oldest = (struct process){.rnti = grant->rnti, .harq_id = grant->harq_id};
    return oldest;
}

/* NULL unless the UE has something of its own to send. */
static const struct bb_ue_signal *given_signal(const struct bb_emulator *e, const struct bb_pdu *pdu)
{
    return e->signals && e->signals[pdu - e->request->pdus].given ? &e->signals[pdu - e->request->pdus] : NULL;
}

static void write_for_mac(const struct bb_emulator *e, const struct bb_pdu *pdu, uint8_t *bytes, int count)
{
    const struct bb_ue_signal *signal = given_signal(e, pdu);
    if (signal)
        memcpy(memset(bytes, 0, (size_t)count), signal->bytes, (size_t)bb_min(count, sizeof signal->bytes));
    else
        bb_test_block(pdu->grant.rnti, pdu->handle, bytes, count);
}

/* Returns the process whose block it sent again, or NULL if the block is new. */
static const struct process *draw_block(struct bb_emulator *e, int64_t number, const struct bb_user *user)
{
    struct process *process = user->grant.harq_id == BB_NO_HARQ_ID ? NULL : find_process(e, &user->grant);
    bool again = process && process->used && user->grant.retransmission;
    struct bb_random first = again ? process->block : e->random, random = first;
    uint8_t *bytes = e->bytes + user->first_byte;
    size_t count = (size_t)user->transport.tb_bits / 8;
    if (e->signals)
        write_for_mac(e, e->puschs[user - e->plan.users], bytes, (int)count);
    else if (e->zeros)
        memset(bytes, 0, count);
    else
        bb_random_bytes(&random, bytes, count);
    if (!again)
        e->random = random;
    if (process && !again) {
        process->number = number;
        process->block = first;
        process->channel = e->random; /* which is drawn next */
    }
    if (process)
        process->used = ++e->uses;
    return again ? process : NULL;
}

static bool is_silent(const struct bb_emulator *e, enum bb_channel_id channel)
{
    return e->silent >> channel & 1;
}

static void withhold(struct bb_uci *uci)
{
    for (int kind = 0; kind < BB_UCI_KINDS; kind++)
        uci->fields[kind].ok = false;
}

/* False if the user sends nothing. A silent one with up to two HARQ-ACK bits leaves out only those, as a UE does that
 * has missed its downlink grants. With more bits, the data would then lie elsewhere than the receiver expects. */
static bool modulate(struct bb_emulator *e, const struct bb_user *user, struct bb_uci *uci)
{
    struct bb_uci_field *harq = &uci->fields[BB_UCI_HARQ];
    int count = harq->count, layers = user->grant.dmrs.layers;
    if (is_silent(e, BB_PUSCH) && (count < 1 || count > 2 || !user->transport.tb_bits)) {
        withhold(uci);
        BB_EACH_SEGMENT (segment, &e->plan, user)
            memset(e->user_grid + bb_grid_index(layers, segment->grant.prb_start, 0, 0), 0,
                   bb_grid_index(layers, segment->grant.prbs, 0, 0) * sizeof *e->user_grid);
        return false;
    }
    harq->ok &= !is_silent(e, BB_PUSCH);
    harq->count = harq->ok ? count : 0;
    bb_ue_pusch_send(e->transmitter, &e->cpu, &e->plan, user, e->bytes + user->first_byte, uci, e->user_grid);
    harq->count = count;
    return true;
}

/* Fills the user's PRBs of `user_grid`. Returns what draw_block does. */
static const struct process *transmit(struct bb_emulator *e, int64_t number, const struct bb_user *user)
{
    int index = (int)(user - e->plan.users);
    struct bb_uci *uci = &e->sent.pusch_uci[index];
    if (e->signals)
        bb_test_pusch_uci(&user->grant, e->puschs[index]->handle, uci);
    else
        bb_draw_pusch_uci(&e->random, &user->grant, uci);
    const struct process *earlier = draw_block(e, number, user);
    struct bb_block *block = &e->sent.blocks[index];
    *block = e->sent.common;
    block->rnti = user->grant.rnti;
    block->harq_id = user->grant.harq_id;
    block->tb_bits = user->transport.tb_bits;
    block->payload = e->bytes + user->first_byte;
    block->uci = bb_grant_has_uci(&user->grant) ? uci : NULL;
    block->crc_ok = modulate(e, user, uci) && block->tb_bits;
    return earlier;
}

/* From `user_grid` through the channel that was drawn last. Two hops may share PRBs. */
static void propagate(struct bb_emulator *e, const struct bb_extent *extents, int count)
{
    bool passed[BB_MAX_PRBS] = {0};
    for (const struct bb_extent *extent = extents; extent < extents + count; extent++)
        for (int prb = extent->prb_start; prb < extent->prb_start + extent->prbs; passed[prb++] = true)
            if (!passed[prb])
                bb_channel_pass(e->channel, &e->cpu, prb, e->user_grid, e->grid);
}

static void send_user(struct bb_emulator *e, int64_t number, const struct bb_user *user, const struct bb_grant *grant)
{
    const struct process *earlier = transmit(e, number, user);
    if (earlier && !e->independent) {
        struct bb_random random = earlier->channel;
        double seconds = (double)(number - earlier->number) * (double)bb_cell_slot_ns(&e->cell) * 1e-9;
        bb_channel_draw(e->channel, &random, seconds, grant->dmrs.layers);
    } else {
        bb_channel_draw(e->channel, &e->random, 0, grant->dmrs.layers);
    }
    struct bb_extent segments[BB_MAX_SEGMENTS];
    propagate(e, segments, bb_grant_segments(grant, segments));
}

/* From `user_grid` to the segment's rows of `layer_grid`. */
static void gather(struct bb_emulator *e, const struct bb_user *segment)
{
    const struct bb_grant *grant = &segment->grant;
    for (int prb = grant->prb_start; prb < grant->prb_start + grant->prbs; prb++) {
        int row = bb_region_first_layer(&e->plan.regions[e->plan.region_of_prb[prb]], (int)(segment - e->plan.users));
        for (int layer = 0; layer < grant->dmrs.layers; layer++) {
            if (grant->symbols < BB_SYMBOLS)
                memset(e->layer_grid + bb_grid_index(e->cell.max_layers, prb, row + layer, 0), 0,
                       BB_PRB_ELEMENTS * sizeof *e->layer_grid);
            memcpy(e->layer_grid + bb_grid_index(e->cell.max_layers, prb, row + layer, grant->symbol_start),
                   e->user_grid + bb_grid_index(grant->dmrs.layers, prb, layer, grant->symbol_start),
                   (size_t)grant->symbols * BB_SUBCARRIERS * sizeof *e->layer_grid);
        }
    }
}

/* All users cross the channel at once, so that a large grid is gone through once and not for each of them. */
static void send_with_sounding(struct bb_emulator *e, int64_t number)
{
    for (const struct bb_user *user = e->plan.users; user < e->plan.users + e->plan.grant_count; user++) {
        transmit(e, number, user);
        BB_EACH_SEGMENT (segment, &e->plan, user)
            gather(e, segment);
    }
    bb_fading_up(e->fading, &e->cpu, &e->plan, number, e->layer_grid, e->grid);
    const struct bb_sounding *sounding = e->request ? &e->request->sounding : &e->sounding;
    bb_fading_sound(e->fading, &e->cpu, sounding, number, e->grid);
    e->srs_symbols = bb_sounding_symbols(sounding, number);
}

/* Random 16QAM on every resource element of the carrier, through a channel of its own. */
static void add_interferer(struct bb_emulator *e)
{
    const struct bb_complex *points = bb_tables()->points[1];
    for (int prb = 0; prb < e->cell.prbs; prb++) {
        uint8_t picks[BB_PRB_ELEMENTS];
        bb_random_bytes(&e->random, picks, sizeof picks);
        for (int i = 0; i < BB_PRB_ELEMENTS; i++)
            e->user_grid[prb * BB_PRB_ELEMENTS + i] = bb_cscale(points[picks[i] % 16], e->interferer_amplitude);
    }
    bb_channel_draw(e->channel, &e->random, 0, 1);
    propagate(e, &(struct bb_extent){.prbs = e->cell.prbs}, 1);
}

static void pack(const struct bb_emulator *e, const struct bb_cell *cell, const struct bb_complex *grid,
                 int symbol_start, int symbols, char *samples)
{
    struct bb_pack_job packing = {cell, grid, e->gain, samples, .phasors = bb_prb_phase_compensation(cell, &e->plan)};
    bb_pack_grid(&e->cpu, &packing, (struct bb_range){0, cell->prbs, symbol_start, symbols});
}

static void combine(struct bb_emulator *e, const struct bb_ru_slot *slot, int symbol_start, int symbols, char *samples)
{
    bb_ru_combine(&e->cpu, slot, symbol_start, symbols, e->grid, e->stream_grid);
    pack(e, &slot->cell, e->stream_grid, symbol_start, symbols, samples);
}

static void make_samples(struct bb_emulator *e, int64_t number, char *samples)
{
    if (e->beams && !bb_emulator_steering(e, number)) {
        e->steered = false;
        bb_ru_slot_clear(e->beams, number);
        bb_ru_slot_add_carrier(e->beams, e->table, BB_RU_DATA, BB_ALL_SYMBOLS, BB_ALL_PRBS_ZERO);
    }
    if (e->beams) {
        combine(e, e->beams, 0, BB_SYMBOLS, samples);
    } else if (e->cell.split == BB_SPLIT_7_2) {
        pack(e, &e->cell, e->grid, 0, BB_SYMBOLS, samples);
    } else {
        struct bb_ofdm_job synthesis = {&e->cell, &e->plan, e->inverse, e->grid, e->gain, samples, NULL};
        bb_ofdm_modulate(&e->cpu, &synthesis, (struct bb_range){0, e->cell.antennas, 0, BB_SYMBOLS});
    }
}

static void send_pucch(struct bb_emulator *e, int64_t number, const struct bb_pdu *pdu)
{
    const struct bb_pucch *pucch = &pdu->pucch;
    struct bb_pucch_result *sent = &e->sent.pucchs[e->sent.pucch_count++];
    *sent = (struct bb_pucch_result){.rnti = pucch->rnti,
                                     .format = pucch->format,
                                     .detected = !is_silent(e, BB_PUCCH),
                                     .sinr_db = NAN,
                                     .power_dbfs = NAN,
                                     .timing_advance_ns = NAN};
    if (e->signals)
        bb_test_pucch_uci(pucch, pdu->handle, &sent->uci);
    else
        bb_draw_pucch_uci(&e->random, pucch, &sent->uci);
    if (given_signal(e, pdu))
        sent->uci.fields[BB_UCI_HARQ].words[0] = given_signal(e, pdu)->harq;
    if (!sent->detected) {
        withhold(&sent->uci);
        return;
    }
    int second = pucch->second_hop_prb.given ? pucch->second_hop_prb.value : pucch->prb_start;
    const struct bb_extent hops[] = {{0, pucch->prb_start, pucch->prbs}, {0, second, pucch->prbs}};
    for (int hop = 0; hop < BB_COUNT(hops); hop++)
        memset(e->user_grid + bb_grid_index(1, hops[hop].prb_start, 0, 0), 0,
               bb_grid_index(1, pucch->prbs, 0, 0) * sizeof *e->user_grid);
    bb_ue_send_pucch(&e->cell, number, pucch, &sent->uci, e->user_grid);
    bb_channel_draw(e->channel, &e->random, 0, 1);
    propagate(e, hops, BB_COUNT(hops));
}

static void begin_occasion(struct bb_emulator *e, int64_t number, const struct bb_pdu *pdu)
{
    const struct bb_prach *prach = &pdu->prach;
    int preamble = is_silent(e, BB_PRACH) ? BB_NO_PREAMBLE
                   : given_signal(e, pdu) ? given_signal(e, pdu)->preamble
                   : e->signals           ? bb_test_preamble(&e->cell, number, prach)
                   : e->preamble.given    ? e->preamble.value
                                          : bb_random_below(&e->random, BB_PREAMBLES);
    bb_random_access_begin(e->access, &e->random, number, prach, preamble);
}

void bb_emulator_slot(struct bb_emulator *emulator, int64_t number, const struct bb_grant *grants, int count,
                      void *samples)
{
    struct bb_emulator *e = emulator;
    size_t elements = bb_grid_index(e->cell.antennas, e->cell.prbs, 0, 0);
    bool has_prach = bb_emulator_goes_on(e, number);
    e->sent.number = number;
    e->sent.common = (struct bb_block){
        .sfn = bb_cell_sfn(&e->cell, number), .slot = bb_cell_slot_in_frame(&e->cell, number), .sinr_db = NAN};
    e->sent.block_count = count;
    e->sent.pucch_count = e->sent.occasions = e->sent.preamble_count = 0;
    bb_plan_make(&e->plan, &e->cell, number, grants, count);
    if (has_prach && e->cell.split == BB_SPLIT_8)
        memset(e->grid, 0, elements * sizeof *e->grid);
    else
        bb_noise_draw(&e->noise, &e->random, e->grid, elements);
    if (e->fading)
        send_with_sounding(e, number);
    else
        for (int i = 0; i < count; i++)
            send_user(e, number, &e->plan.users[i], &grants[i]);
    if (e->request)
        BB_EACH_PDU (pdu, e->request, BB_PUCCH)
            send_pucch(e, number, pdu);
    for (int i = 0; i < e->interferers; i++)
        add_interferer(e);
    if (samples)
        make_samples(e, number, samples);
    if (has_prach)
        bb_random_access_add(e->access, &e->random, number, samples, &e->sent);
}

void bb_emulator_send(struct bb_emulator *emulator, const struct bb_slot_request *request, void *samples)
{
    struct bb_grant grants[BB_MAX_USERS];
    int count = 0;
    BB_EACH_PDU (pdu, request, BB_PUSCH) {
        emulator->puschs[count] = pdu;
        grants[count++] = pdu->grant;
    }
    emulator->request = request;
    if (emulator->access)
        BB_EACH_PDU (pdu, request, BB_PRACH)
            if (!pdu->prach.slots_ago)
                begin_occasion(emulator, request->number, pdu);
    bb_emulator_slot(emulator, request->number, grants, count, samples);
    emulator->request = NULL;
}

void bb_emulator_play(struct bb_emulator *emulator, const struct bb_slot_request *request,
                      const struct bb_ue_signal *signals, void *samples)
{
    emulator->signals = signals;
    bb_emulator_send(emulator, request, samples);
    emulator->signals = NULL;
}

void bb_emulator_prach_rows(struct bb_emulator *emulator, const struct bb_prach_section *section,
                            const struct bb_complex *beams, uint8_t *rows, size_t stride)
{
    bb_random_access_receive(emulator->access, &emulator->random, section, beams, rows, stride);
}

bool bb_emulator_steer(struct bb_emulator *emulator, const struct bb_cell *cell, void *const *host, int64_t number,
                       bool has_weights)
{
    return emulator->steered = bb_ru_slot_by_engine(emulator->beams, emulator->table, cell, host, number, has_weights);
}

const struct bb_ru_slot *bb_emulator_steering(const struct bb_emulator *emulator, int64_t number)
{
    return emulator->steered && emulator->beams->number == number ? emulator->beams : NULL;
}

void bb_emulator_combine(struct bb_emulator *emulator, const struct bb_ru_slot *slot, int symbol, void *samples)
{
    combine(emulator, slot, symbol, 1, samples);
}

void bb_emulator_antennas(const struct bb_emulator *emulator, int symbol, void *samples)
{
    pack(emulator, &emulator->cell, emulator->grid, symbol, 1, samples);
}

void bb_emulator_srs(const struct bb_emulator *emulator, void *samples)
{
    BB_EACH_BIT (symbol, emulator->srs_symbols)
        bb_emulator_antennas(emulator, symbol, samples);
}

bool bb_emulator_goes_on(const struct bb_emulator *emulator, int64_t number)
{
    return emulator->access && bb_random_access_is_open(emulator->access, number);
}

const struct bb_results *bb_emulator_sent(const struct bb_emulator *emulator)
{
    return &emulator->sent;
}

float bb_emulator_gain(const struct bb_emulator *emulator)
{
    return emulator->gain;
}

const uint8_t *bb_emulator_block(const struct bb_emulator *emulator, int grant, int *bits)
{
    *bits = emulator->plan.users[grant].transport.tb_bits;
    return emulator->bytes + emulator->plan.users[grant].first_byte;
}
