/* An engine with one category B cell, and a radio that does with its antennas what the slots' sections say. The users
 * are those of an emulator of the same cell in category A. */
#ifndef BB_TESTS_ENGINE_BEAM_RIG_H
#define BB_TESTS_ENGINE_BEAM_RIG_H

#include <stdio.h>

#include "emulator/emulator.h"
#include "engine/engine.h"
#include "fronthaul/wire/oran_extensions.h"
#include "kernels/ofdm/bfp.h"
#include "nr/pattern.h"
#include "slot/sections.h"
#include "tests/support/pools.h"

struct rig {
    struct bb_config *config;
    const struct bb_cell_config *cell;
    struct bb_cell array; /* the uplink, as its antennas receive it */
    struct bb_engine *engine;
    struct bb_emulator *users;
    char *received;
    /* Of the last slot that was delivered. */
    const struct bb_cell *shape;
    int64_t number;
    void *host[BB_BUFFERS];
    struct bb_block blocks[BB_MAX_USERS];
    int block_count, pucchs_heard, launches[BB_STAGES];
    struct bb_beam_section sections[BB_MAX_STREAM_SECTIONS];
};

static inline void rig_deliver(void *context, const struct bb_slot_result *result)
{
    struct rig *rig = context;
    rig->shape = result->results->cell;
    rig->number = result->number;
    rig->block_count = result->block_count;
    memcpy((void *)rig->host, (const void *)result->host, sizeof rig->host);
    memcpy(rig->blocks, result->blocks, (size_t)result->block_count * sizeof *result->blocks);
    for (int i = 0; i < result->results->pucch_count; i++)
        rig->pucchs_heard += result->results->pucchs[i].detected;
}

static inline void rig_observe(void *context, const struct bb_instr *instr, const struct bb_launch *launch)
{
    (void)launch;
    ((struct rig *)context)->launches[instr->stage]++;
}

/* `keys` are the cell's, but for its name, pci and spacing. */
static inline struct rig *rig_create(const char *keys)
{
    if (on_cuda())
        need_gpus(1);
    struct rig *rig = calloc(1, sizeof *rig);
    struct bb_error error;
    char text[8192];
    int length = snprintf(text, sizeof text, "cells: [{name: a, pci: 1, scs_khz: 30, %s}]", keys);
    bool portable = strcmp(current_pool, "portable") == 0;
    const struct bb_engine_options options = {
        .portable = portable, .deliver = rig_deliver, .observe = rig_observe, .context = rig};
    if (!(rig->config = bb_config_parse("rig", text, (size_t)length, BB_CONFIG_OFFLINE, &error)) ||
        !bb_config_override_pool(&rig->config->pool, portable ? "cpu:1" : current_pool, NULL, BB_CONFIG_OFFLINE,
                                 &error) ||
        !bb_config_tune_pool(&rig->config->pool, "lroc.spread=always", &error) ||
        !(rig->engine = bb_engine_create(rig->config, &options, &error))) {
        fail_msg("%s", error.message);
        abort();
    }
    rig->cell = rig->config->cells;
    rig->array = rig->cell->cell;
    rig->array.antennas = bb_cell_array(&rig->array);
    rig->array.array = 0;
    rig->array.has_prach = false;
    const struct bb_emulator_options air = {
        {.model = BB_CHANNEL_TDLA30}, .snr_db = 25, .seed = 1, .sounding = &rig->cell->sounding, .noise_dbfs = -65};
    assert_non_null(rig->users = bb_emulator_create(&rig->array, &air, &error));
    rig->received = malloc(bb_cell_slot_bytes(&rig->array));
    return rig;
}

static inline void rig_destroy(struct rig *rig)
{
    bb_engine_destroy(rig->engine);
    bb_emulator_destroy(rig->users);
    bb_config_free(rig->config);
    free(rig->received);
    free(rig);
}

static inline struct bb_slot *rig_begin(struct rig *rig, int place, int64_t number)
{
    int asked = place == bb_engine_downlink(rig->engine, 0) ? place : 0;
    struct bb_slot *slot = bb_engine_reserve(rig->engine, place);
    bb_engine_begin_request(rig->engine, slot, bb_engine_cell_request(rig->engine, asked, number, BB_ALL_CHANNELS),
                            NULL);
    return slot;
}

static inline void rig_finish(struct rig *rig, struct bb_slot *slot)
{
    struct bb_error error;
    bb_engine_arrived(rig->engine, slot, BB_ALL_SYMBOLS, 0, 0);
    if (!bb_engine_drain(rig->engine, 0, &error))
        fail_msg("%s", error.message);
}

static inline void rig_hear(struct rig *rig, int64_t number)
{
    bb_emulator_send(rig->users, bb_engine_cell_request(rig->engine, 0, number, BB_ALL_CHANNELS), rig->received);
}

static inline void rig_sound(struct rig *rig, int64_t number)
{
    rig_hear(rig, number);
    struct bb_slot *slot = rig_begin(rig, rig->cell->cell.array ? bb_engine_srs(rig->engine, 0) : 0, number);
    memcpy(bb_slot_samples(slot), rig->received, bb_cell_slot_bytes(&rig->array));
    rig_finish(rig, slot);
}

static inline void rig_send(struct rig *rig, int64_t number)
{
    struct bb_slot *slot = rig_begin(rig, bb_engine_downlink(rig->engine, 0), number);
    int count = bb_engine_cell_request(rig->engine, bb_engine_downlink(rig->engine, 0), number, BB_ALL_CHANNELS)
                    ->counts[BB_PDSCH];
    for (int grant = 0; grant < count; grant++) {
        size_t bytes;
        uint8_t *payload = bb_slot_payload(slot, grant, &bytes);
        bb_test_pattern(&rig->cell->cell, number, grant + 1, payload, bytes);
    }
    rig_finish(rig, slot);
}

/* Of the last slot, into `sections`. */
static inline int rig_sections(struct rig *rig, int stream)
{
    return bb_stream_sections(rig->shape, rig->host, rig->number, true, stream, rig->sections);
}

/* Read bit by bit. */
static inline void rig_beam(const struct rig *rig, const struct bb_beam_section *section, int prb,
                            struct bb_complex *weights)
{
    const struct bb_cell *cell = rig->shape;
    if (!section->bundle_prbs) {
        assert_true(bb_static_beam(cell, &rig->cell->beamforming.table, section->beam_id, weights));
        return;
    }
    const uint8_t *bytes = section->weights + (prb - section->prb_start) / section->bundle_prbs * bb_beam_stride(cell);
    int bits = cell->weight_bits, exponent = cell->weight_compression == BB_COMPRESSION_BFP ? *bytes++ : 16 - bits;
    for (int i = 0; i < 2 * cell->array; i++) {
        int mantissa = 0;
        for (int bit = i * bits; bit < (i + 1) * bits; bit++)
            mantissa = 2 * mantissa + (bytes[bit / 8] >> (7 - bit % 8) & 1) * (bit == i * bits ? -1 : 1);
        *(i % 2 ? &weights[i / 2].im : &weights[i / 2].re) = ldexpf((float)mantissa, exponent - 15);
    }
}

static inline struct bb_complex rig_element(const struct bb_cell *cell, const char *samples, int symbol, int antenna,
                                            int prb, int k)
{
    return bb_prb_element(bb_prb_format_of(cell),
                          (const uint8_t *)samples + bb_cell_prb_offset(cell, symbol, antenna, prb), k);
}

static inline void rig_combine_prb(const struct rig *rig, const struct bb_beam_section *section, int stream, int prb,
                                   char *samples)
{
    const struct bb_cell *cell = &rig->cell->cell;
    struct bb_complex weights[BB_MAX_ANTENNAS] = {{0}};
    rig_beam(rig, section, prb, weights);
    for (int symbol = section->symbol_start; symbol < section->symbol_start + section->symbols; symbol++) {
        struct bb_complex sums[BB_SUBCARRIERS] = {{0}};
        for (int antenna = 0; antenna < cell->array; antenna++)
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                sums[k] = bb_cadd(sums[k], bb_cmul(weights[antenna],
                                                   rig_element(&rig->array, rig->received, symbol, antenna, prb, k)));
        bb_prb_pack(bb_prb_format_of(cell), sums, 1,
                    (uint8_t *)samples + bb_cell_prb_offset(cell, symbol, stream, prb));
    }
}

/* What no section asks for is noise at full scale. Returns how many blocks were right. */
static inline int rig_receive(struct rig *rig, int64_t number)
{
    const struct bb_cell *cell = &rig->cell->cell;
    rig_hear(rig, number);
    rig_finish(rig, rig_begin(rig, bb_engine_weights(rig->engine, 0), number));
    struct bb_slot *slot = rig_begin(rig, 0, number);
    bb_random_bytes(&(struct bb_random){1}, bb_slot_samples(slot), bb_cell_slot_bytes(cell));
    for (int stream = 0; stream < cell->antennas; stream++)
        for (int i = 0, count = rig_sections(rig, stream); i < count; i++)
            for (int prb = 0; prb < rig->sections[i].prbs; prb++)
                rig_combine_prb(rig, &rig->sections[i], stream, rig->sections[i].prb_start + prb,
                                bb_slot_samples(slot));
    rig_finish(rig, slot);
    int good = 0;
    for (int i = 0; i < rig->block_count; i++) {
        int bits;
        const uint8_t *sent = bb_emulator_block(rig->users, i, &bits);
        good += rig->blocks[i].crc_ok && memcmp(sent, rig->blocks[i].payload, (size_t)bits / 8) == 0;
    }
    return good;
}

/* A section's PRB of the last downlink slot, with zeros on the subcarriers that it does not have. */
static inline void rig_stream_prb(const struct rig *rig, const struct bb_beam_section *section, int stream, int symbol,
                                  int prb, struct bb_complex values[BB_SUBCARRIERS])
{
    const struct bb_cell *cell = rig->shape;
    const uint8_t *bytes =
        (const uint8_t *)rig->host[BB_BUFFER_SAMPLES] + bb_cell_prb_offset(cell, symbol, stream, prb);
    memset(values, 0, BB_SUBCARRIERS * sizeof *values);
    BB_EACH_BIT (k, section->iq_bits ? 0 : section->subcarriers)
        values[k] = bb_prb_element(bb_prb_format_of(cell), bytes, k);
    for (const struct bb_scaling *own = section->scalings; own < section->scalings + section->scaling_count; own++) {
        struct bb_oran_scales scales = {1, {{BB_ALL_SUBCARRIERS, own->shifted, own->scaler}}};
        struct bb_complex all[BB_SUBCARRIERS];
        bb_oran_unpack_modulation(section->iq_bits, &scales, bytes, all);
        BB_EACH_BIT (k, own->subcarriers)
            values[k] = bb_cscale(all[k], 32768);
    }
}

#endif
