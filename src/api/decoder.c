/* The decoder of include/bbpool/bbpool.h. */
#include <stdlib.h>
#include <string.h>

#include "api/block.h"
#include "api/handle.h"
#include "api/samples.h"
#include "base/clock.h"
#include "base/memory.h"
#include "phy/prach/carry.h"

/* A slot's results, from its submission until the slot after it is collected. */
struct kept {
    bool in_engine;
    float gain_db;
    int block_count;
    struct bbpool_block blocks[BB_MAX_USERS];
    uint8_t *payloads;
    FILE *stream; /* of its lines */
    char *lines;
    size_t line_bytes;
};

struct bbpool_decoder {
    struct bb_handle handle;
    const struct bb_cell *cell;
    struct bb_prach_carry carry;
    /* In the order of submission. Those that are free are taken last in, first out, so that few are ever touched. */
    struct kept *in_flight[BBPOOL_MOST_IN_FLIGHT], *collected, *free[BBPOOL_MOST_IN_FLIGHT + 1];
    int free_count;
    struct kept all[BBPOOL_MOST_IN_FLIGHT + 1];
};

static void keep_results(void *context, const struct bb_slot_result *result)
{
    struct bbpool_decoder *decoder = context;
    struct kept *kept = result->tag;
    uint8_t *payload = kept->payloads;
    for (int i = 0; i < result->block_count; payload += result->blocks[i++].tb_bits / 8) {
        struct bb_block *block = &kept->blocks[i].block;
        *block = result->blocks[i];
        block->measured.power_dbfs -= kept->gain_db;
        block->payload = NULL;
        bb_block_print(kept->stream, result->cell_name, block);
        if (block->crc_ok)
            block->payload = memcpy(payload, result->blocks[i].payload, (size_t)block->tb_bits / 8);
        for (enum bb_detail_kind kind = 0; decoder->handle.flags & BBPOOL_DETAILS && kind < BB_DETAILS; kind++)
            bb_detail_read(&kept->blocks[i].details[kind], kind, result->results, i, kept->gain_db,
                           &decoder->handle.fault);
    }
    bb_pucch_print(kept->stream, result->cell_name, result->results, kept->gain_db);
    bb_prach_print(kept->stream, result->cell_name, result->results, kept->gain_db);
    kept->block_count = result->block_count;
    kept->in_engine = false;
    decoder->handle.in_engine--;
}

static bool start(struct bbpool_decoder *decoder)
{
    struct bb_cell_config *config = decoder->handle.alone.cells;
    unsigned flags = decoder->handle.flags;
    if (config->cell.array && !(flags & BBPOOL_GRID))
        return bb_invalid(&bb_api_error, "cell '%s' has category B, so give a grid of its streams", config->name);
    config->downlink.max_layers = 0;
    config->cell.has_prach = !(flags & BBPOOL_GRID) && (config->cell.has_prach || flags & BBPOOL_PDUS);
    if (flags & BBPOOL_PDUS) {
        config->cell.max_layers = bb_cell_layer_room(&config->cell);
        bb_cell_config_allow_harq(config);
    } else if (!config->user_count && !bb_control_has(&config->control, BB_UPLINK)) {
        return bb_invalid(&bb_api_error, "cell '%s' has no uplink.users", config->name);
    }
    if (flags & BBPOOL_DETAILS && bb_cell_is_sounded(&config->cell))
        return bb_invalid(&bb_api_error, "details show the channel from DM-RS, and cell '%s' has channel_from: srs",
                          config->name);
    decoder->cell = &config->cell;
    for (struct kept *kept = decoder->all; kept < decoder->all + BB_COUNT(decoder->all); kept++) {
        decoder->free[decoder->free_count++] = kept;
        if (!(kept->payloads = malloc(bb_most_block_bytes(&config->cell))) ||
            !(kept->stream = open_memstream(&kept->lines, &kept->line_bytes)))
            return bb_fail(&bb_api_error, "out of memory");
    }
    return bb_handle_start(
        &decoder->handle, &config->cell,
        (struct bb_engine_options){.dump = flags & BBPOOL_DETAILS, .deliver = keep_results, .context = decoder});
}

struct bbpool_decoder *bbpool_decoder_open_with(const char *config_path, const char *cell, const char *devices,
                                                unsigned flags)
{
    struct bbpool_decoder *decoder = bb_memory_zeros(sizeof *decoder, &bb_api_error);
    if (!decoder || (bb_handle_load(&decoder->handle, config_path, cell, devices, flags) && start(decoder)))
        return decoder;
    bbpool_decoder_close(decoder);
    return NULL;
}

struct bbpool_decoder *bbpool_decoder_open(const char *config_path, const char *cell, const char *devices)
{
    return bbpool_decoder_open_with(config_path, cell, devices, BBPOOL_CI16);
}

void bbpool_decoder_close(struct bbpool_decoder *decoder)
{
    if (!decoder || !bb_handle_close(&decoder->handle))
        return;
    for (struct kept *kept = decoder->all; kept < decoder->all + BB_COUNT(decoder->all); kept++) {
        for (int i = 0; i < BB_MAX_USERS * BB_DETAILS; i++)
            free(kept->blocks[i / BB_DETAILS].details[i % BB_DETAILS].values);
        if (kept->stream)
            fclose(kept->stream);
        free(kept->lines);
        free(kept->payloads);
    }
    free(decoder);
}

int bbpool_decoder_antennas(const struct bbpool_decoder *decoder)
{
    return decoder->cell->antennas;
}

size_t bbpool_slot_values(const struct bbpool_decoder *decoder, int64_t slot)
{
    return bb_samples_count(decoder->cell, slot);
}

/* A PRACH needs samples, so a grid leaves the configuration's out. */
static struct bb_slot_request *read_request(struct bbpool_decoder *decoder, int64_t number, const char *pdus)
{
    struct bb_handle *handle = &decoder->handle;
    unsigned channels =
        (pdus ? BB_ALL_BUT_USERS : BB_ALL_CHANNELS) & ~(handle->flags & BBPOOL_GRID ? 1u << BB_PRACH : 0);
    struct bb_slot_request *request = bb_engine_cell_request(handle->engine, 0, number, channels);
    return !pdus || bb_grants_file_fill(handle->pdus, request, &bb_api_error) ? request : NULL;
}

static bool begin(struct bbpool_decoder *decoder, struct bb_slot_request *request, const struct bb_values *values,
                  struct kept *kept)
{
    struct bb_handle *handle = &decoder->handle;
    bool carried = bb_prach_is_carried(&decoder->carry, request->number);
    bb_prach_carry_on(&decoder->carry, decoder->cell, request);
    if (!request->count)
        return true;
    struct bb_slot *slot = bb_handle_reserve(handle, 0);
    if (!slot)
        return false;
    kept->gain_db = bb_samples_read(values, bb_slot_samples(slot), (struct bb_poll_hook){bb_handle_step, handle});
    if (!bb_handle_check(handle))
        return false;
    kept->in_engine = true;
    handle->in_engine++;
    bb_engine_begin_request(handle->engine, slot, request, kept);
    bb_engine_arrived(handle->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    return bb_handle_drain(handle, bb_is_awaited(request, &decoder->carry, carried) ? 0 : BBPOOL_MOST_IN_FLIGHT);
}

int bbpool_decoder_submit(struct bbpool_decoder *decoder, int64_t slot, const char *pdus, const void *values,
                          size_t count, size_t stride)
{
    struct bb_handle *handle = &decoder->handle;
    struct bb_values given = {handle->flags, decoder->cell, slot, (void *)values, .stride = stride};
    if (!bb_handle_prepare(handle, slot, pdus) || !bb_samples_check_uplink(&given, count, &bb_api_error))
        return -1;
    struct bb_slot_request *request = read_request(decoder, slot, pdus);
    if (!request)
        return -1;
    struct kept *kept = decoder->free[--decoder->free_count];
    decoder->in_flight[handle->submitted++ % BBPOOL_MOST_IN_FLIGHT] = kept;
    kept->block_count = 0;
    rewind(kept->stream);
    return begin(decoder, request, &given, kept) ? 0 : -1;
}

int bbpool_decoder_collect(struct bbpool_decoder *decoder)
{
    struct bb_handle *handle = &decoder->handle;
    if (!bb_handle_has_slot(handle))
        return -1;
    struct kept *kept = decoder->in_flight[handle->collected % BBPOOL_MOST_IN_FLIGHT];
    while (kept->in_engine)
        if (!bb_handle_drain(handle, handle->in_engine - 1))
            return -1;
    if (putc('\0', kept->stream) == EOF || fflush(kept->stream) != 0) {
        bb_error_set(&bb_api_error, BB_FAILED, "out of memory");
        return -1;
    }
    if (decoder->collected)
        decoder->free[decoder->free_count++] = decoder->collected;
    decoder->collected = kept;
    handle->collected++;
    return kept->block_count;
}

int bbpool_decode_slot(struct bbpool_decoder *decoder, int64_t slot, const int16_t *values, size_t count)
{
    if (decoder->handle.flags & BB_FORMS || decoder->handle.submitted > decoder->handle.collected) {
        bb_error_set(&bb_api_error, BB_INVALID, "bbpool_decode_slot needs BBPOOL_CI16, and no slot in flight");
        return -1;
    }
    if (decoder->collected)
        decoder->collected->block_count = 0;
    return bbpool_decoder_submit(decoder, slot, NULL, values, count, BBPOOL_INTERLEAVED)
               ? -1
               : bbpool_decoder_collect(decoder);
}

const struct bbpool_block *bbpool_decoder_block(const struct bbpool_decoder *decoder, int index)
{
    int count = decoder->collected ? decoder->collected->block_count : 0;
    if (index >= 0 && index < count)
        return &decoder->collected->blocks[index];
    bb_error_set(&bb_api_error, BB_INVALID, "there is no block %d; the last slot had %d", index, count);
    return NULL;
}

const char *bbpool_decoder_lines(const struct bbpool_decoder *decoder)
{
    return decoder->collected ? decoder->collected->lines : "";
}
