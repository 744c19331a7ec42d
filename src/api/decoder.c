/* The functions of include/bbpool/bbpool.h. */
#include "bbpool/bbpool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "recording/sigmf_samples.h"

struct bbpool_block {
    struct bb_block block;
};

struct bbpool_decoder {
    struct bb_engine *engine;
    bool broken; /* a device has failed */
    struct bbpool_block blocks[BB_MAX_USERS];
    int block_count;
    uint8_t payloads[];
};

static _Thread_local struct bb_error last_error;

const char *bbpool_version(void)
{
    return BBPOOL_VERSION;
}

const char *bbpool_error(void)
{
    return last_error.message;
}

static void keep_blocks(void *context, const struct bb_slot_result *result)
{
    struct bbpool_decoder *decoder = context;
    uint8_t *payload = decoder->payloads;
    for (int i = 0; i < result->block_count; payload += result->blocks[i++].tb_bits / 8) {
        struct bb_block *block = &decoder->blocks[i].block;
        *block = result->blocks[i];
        if (block->crc_ok)
            block->payload = memcpy(payload, block->payload, (size_t)block->tb_bits / 8);
    }
    decoder->block_count = result->block_count;
}

static struct bbpool_decoder *open_cell(const struct bb_config *config, int index)
{
    config->cells[index].downlink.max_layers = 0;
    config->cells[index].cell.split = BB_SPLIT_8; /* callers give time-domain samples, whatever the radio sends */
    const struct bb_config alone = {.pool = config->pool, .cells = &config->cells[index], .cell_count = 1};
    size_t payload_bytes = bb_most_block_bytes(&alone.cells->cell);
    if (alone.cells->user_count == 0) {
        bb_error_set(&last_error, BB_INVALID, "cell '%s' has no uplink.users", alone.cells->name);
        return NULL;
    }
    struct bbpool_decoder *decoder = bb_memory_zeros(sizeof *decoder + payload_bytes, &last_error);
    struct bb_engine_options options = {.tuned = true, .deliver = keep_blocks, .context = decoder};
    if (decoder && (decoder->engine = bb_engine_create(&alone, &options, &last_error)))
        return decoder;
    free(decoder);
    return NULL;
}

struct bbpool_decoder *bbpool_decoder_open(const char *config_path, const char *cell, const char *devices)
{
    struct bb_config *config = bb_config_load(config_path, BB_CONFIG_OFFLINE, &last_error);
    if (!config)
        return NULL;
    int index = cell ? bb_config_find_cell(config, cell, &last_error) : 0;
    bool chosen = index >= 0 && bb_config_override_pool(&config->pool, devices, NULL, BB_CONFIG_OFFLINE, &last_error);
    struct bbpool_decoder *decoder = chosen ? open_cell(config, index) : NULL;
    bb_config_free(config);
    return decoder;
}

void bbpool_decoder_close(struct bbpool_decoder *decoder)
{
    if (decoder)
        bb_engine_destroy(decoder->engine);
    free(decoder);
}

size_t bbpool_slot_values(const struct bbpool_decoder *decoder, int64_t slot)
{
    const struct bb_cell *cell = &bb_engine_cell_config(decoder->engine, 0)->cell;
    return slot < 0 ? 0 : 2 * (size_t)cell->antennas * (size_t)bb_cell_slot_samples(cell, slot);
}

static void lay_out(const struct bb_cell *cell, int64_t number, const int16_t *values, char *rows)
{
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        int samples = cell->fft_size + bb_cell_prefix(cell, number, symbol);
        bb_sigmf_transpose(rows + bb_cell_row_offset(cell, symbol, 0), (size_t)bb_cell_row_samples(cell), values,
                           (size_t)cell->antennas, samples, cell->antennas, bb_cell_sample_bytes(cell));
        values += 2 * samples * cell->antennas;
    }
}

static bool decode(struct bbpool_decoder *decoder, int64_t number, const int16_t *values, size_t count)
{
    const struct bb_cell_config *config = bb_engine_cell_config(decoder->engine, 0);
    if (decoder->broken)
        return bb_fail(&last_error, "a device has failed; close this decoder");
    if (number < 0)
        return bb_invalid(&last_error, "slot %" PRId64 " is negative; slots count from slot 0 of frame 0", number);
    if (count != bbpool_slot_values(decoder, number))
        return bb_invalid(&last_error,
                          "slot %" PRId64 " has %zu values, not %zu: I and Q of %d antennas, with an FFT of %d", number,
                          bbpool_slot_values(decoder, number), count, config->cell.antennas, config->cell.fft_size);
    struct bb_slot_request *request = bb_engine_cell_request(decoder->engine, 0, number, 1u << BB_PUSCH | 1u << BB_SRS);
    if (!request->count)
        return true;
    struct bb_slot *slot = bb_engine_reserve(decoder->engine, 0);
    lay_out(&config->cell, number, values, bb_slot_samples(slot));
    bb_engine_begin_request(decoder->engine, slot, request, NULL);
    bb_engine_arrived(decoder->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    decoder->broken = !bb_engine_drain(decoder->engine, 0, &last_error);
    return !decoder->broken;
}

int bbpool_decode_slot(struct bbpool_decoder *decoder, int64_t slot, const int16_t *values, size_t count)
{
    decoder->block_count = 0;
    return decode(decoder, slot, values, count) ? decoder->block_count : -1;
}

const struct bbpool_block *bbpool_decoder_block(const struct bbpool_decoder *decoder, int index)
{
    if (index >= 0 && index < decoder->block_count)
        return &decoder->blocks[index];
    bb_error_set(&last_error, BB_INVALID, "there is no block %d; the last slot had %d", index, decoder->block_count);
    return NULL;
}

int bbpool_block_rnti(const struct bbpool_block *block)
{
    return block->block.rnti;
}

int bbpool_block_bits(const struct bbpool_block *block)
{
    return block->block.tb_bits;
}

bool bbpool_block_crc_ok(const struct bbpool_block *block)
{
    return block->block.crc_ok;
}

double bbpool_block_sinr_db(const struct bbpool_block *block)
{
    return block->block.sinr_db;
}

bool bbpool_block_detected(const struct bbpool_block *block)
{
    return block->block.measured.detected;
}

double bbpool_block_power_dbfs(const struct bbpool_block *block)
{
    return block->block.measured.power_dbfs;
}

double bbpool_block_timing_advance_ns(const struct bbpool_block *block)
{
    return block->block.measured.timing_advance_ns;
}

double bbpool_block_frequency_offset_hz(const struct bbpool_block *block)
{
    return block->block.measured.frequency_offset_hz;
}

int bbpool_block_ldpc_iterations(const struct bbpool_block *block)
{
    return block->block.measured.ldpc_iterations;
}

const uint8_t *bbpool_block_payload(const struct bbpool_block *block)
{
    return block->block.payload;
}
