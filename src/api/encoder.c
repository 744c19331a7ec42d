/* The encoder of include/bbpool/bbpool.h. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/handle.h"
#include "api/samples.h"
#include "base/clock.h"
#include "base/memory.h"
#include "offline/offer.h"

struct pending {
    bool in_engine;
    int blocks_sent;
    struct bb_values values;
};

struct bbpool_encoder {
    struct bb_handle handle;
    struct bb_cell cell; /* the downlink */
    struct bb_offer offer;
    struct bb_slot_request request;
    struct pending in_flight[BBPOOL_MOST_IN_FLIGHT];
};

static void write_slot(void *context, const struct bb_slot_result *result)
{
    struct bbpool_encoder *encoder = context;
    struct pending *pending = result->tag;
    encoder->handle.in_engine--;
    if (!pending) /* it has only sounded */
        return;
    for (int i = 0; i < result->block_count; i++)
        pending->blocks_sent += result->blocks[i].crc_ok;
    /* A slot that only reserves REs has not been made. */
    bool is_made = result->block_count || result->results->transmits;
    bb_samples_write(&pending->values, is_made ? result->host[BB_BUFFER_SAMPLES] : NULL);
    pending->in_engine = false;
}

static bool start(struct bbpool_encoder *encoder)
{
    struct bb_cell_config *config = encoder->handle.alone.cells;
    if (config->cell.array)
        return bb_invalid(&bb_api_error,
                          "cell '%s' has category B, whose weights only a capture holds; use 'bbpool encode'",
                          config->name);
    encoder->cell = bb_cell_config_only_to_send(config, encoder->handle.flags & BBPOOL_PDUS);
    encoder->offer = (struct bb_offer){config, &encoder->cell, .request = &encoder->request};
    return bb_handle_start(&encoder->handle, &encoder->cell,
                           (struct bb_engine_options){.deliver = write_slot, .context = encoder});
}

struct bbpool_encoder *bbpool_encoder_open(const char *config_path, const char *cell, const char *devices,
                                           unsigned flags)
{
    struct bbpool_encoder *encoder = bb_memory_zeros(sizeof *encoder, &bb_api_error);
    if (!encoder || (bb_handle_load(&encoder->handle, config_path, cell, devices, flags) && start(encoder)))
        return encoder;
    bbpool_encoder_close(encoder);
    return NULL;
}

void bbpool_encoder_close(struct bbpool_encoder *encoder)
{
    if (encoder && bb_handle_close(&encoder->handle))
        free(encoder);
}

int bbpool_encoder_antennas(const struct bbpool_encoder *encoder)
{
    return encoder->cell.antennas;
}

size_t bbpool_encoder_values(const struct bbpool_encoder *encoder, int64_t slot)
{
    return bb_samples_count(&encoder->cell, slot);
}

static bool make_offer(struct bbpool_encoder *encoder, int64_t number, const char *pdus)
{
    struct bb_offer *offer = &encoder->offer;
    if (!bb_handle_prepare(&encoder->handle, number, pdus))
        return false;
    bb_cell_request(&encoder->request, offer->config, &encoder->cell, number, BB_ALL_BUT_USERS);
    if (pdus && !bb_offer_make(offer, encoder->handle.pdus, "its grants", &bb_api_error))
        return false;
    return (pdus && offer->count) || bb_offer_make(offer, NULL, NULL, &bb_api_error);
}

int bbpool_encoder_block_bytes(struct bbpool_encoder *encoder, int64_t slot, const char *pdus, int rnti)
{
    int index = make_offer(encoder, slot, pdus) ? bb_offer_find(&encoder->offer, rnti, &bb_api_error) : -1;
    return index < 0 ? -1 : bb_transport_of(&encoder->offer.grants[index]).tb_bits / 8;
}

static bool begin(struct bbpool_encoder *encoder, const struct bbpool_payload *blocks, struct pending *pending)
{
    struct bb_handle *handle = &encoder->handle;
    struct bb_slot *slot = bb_handle_reserve(handle, bb_engine_downlink(handle->engine, 0));
    if (!slot)
        return false;
    pending->in_engine = true;
    handle->in_engine++;
    bb_engine_begin_request(handle->engine, slot, &encoder->request, pending);
    for (int i = 0; i < encoder->request.counts[BB_PDSCH]; i++) {
        size_t bytes;
        uint8_t *room = bb_slot_payload(slot, i, &bytes);
        memcpy(room, blocks[i].bytes, bytes);
    }
    bb_engine_arrived(handle->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    return bb_handle_drain(handle, BBPOOL_MOST_IN_FLIGHT);
}

int bbpool_encoder_submit(struct bbpool_encoder *encoder, int64_t slot, const char *pdus,
                          const struct bbpool_payload *blocks, int block_count, void *values, size_t count,
                          size_t stride)
{
    struct bb_handle *handle = &encoder->handle;
    const struct bb_values wanted = {handle->flags, &encoder->cell, slot, values, .stride = stride};
    if (!make_offer(encoder, slot, pdus) || !bb_samples_check(&wanted, count, &bb_api_error))
        return -1;
    for (int i = 0; i < block_count; i++)
        if (!bb_offer_take(&encoder->offer, blocks[i].rnti, blocks[i].count, i + 1, &bb_api_error)) {
            bb_error_prefix(&bb_api_error, "blocks:%d: ", i + 1);
            return -1;
        }
    struct pending *pending = &encoder->in_flight[handle->submitted++ % BBPOOL_MOST_IN_FLIGHT];
    *pending = (struct pending){.values = wanted};
    if (encoder->request.count)
        return begin(encoder, blocks, pending) ? 0 : -1;
    bb_samples_write(&wanted, NULL);
    return 0;
}

int bbpool_encoder_collect(struct bbpool_encoder *encoder)
{
    struct bb_handle *handle = &encoder->handle;
    if (!bb_handle_has_slot(handle))
        return -1;
    const struct pending *pending = &encoder->in_flight[handle->collected % BBPOOL_MOST_IN_FLIGHT];
    while (pending->in_engine)
        if (!bb_handle_drain(handle, handle->in_engine - 1))
            return -1;
    handle->collected++;
    return pending->blocks_sent;
}

static bool sound(struct bbpool_encoder *encoder, struct bb_values *values, size_t count)
{
    struct bb_handle *handle = &encoder->handle;
    const struct bb_cell_config *config = handle->alone.cells;
    if (!bb_handle_prepare(handle, values->number, NULL) || !bb_samples_check_uplink(values, count, &bb_api_error))
        return false;
    if (!bb_cell_is_sounded(&encoder->cell))
        return bb_invalid(&bb_api_error, "sounding needs precoding: zf, and cell '%s' has identity", config->name);
    if (!bb_sounding_symbols(&config->sounding, values->number))
        return true;
    /* Slots in flight would keep banks from it. */
    if (!bb_handle_drain(handle, 0))
        return false;
    struct bb_slot *slot = bb_engine_reserve(handle->engine, 0);
    bb_samples_read(values, bb_slot_samples(slot), (struct bb_poll_hook){0});
    handle->in_engine++;
    bb_engine_begin(handle->engine, slot, values->number, NULL, 0);
    bb_engine_arrived(handle->engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    return bb_handle_drain(handle, 0);
}

int bbpool_encoder_sound(struct bbpool_encoder *encoder, int64_t slot, const void *values, size_t count, size_t stride)
{
    struct bb_values given = {encoder->handle.flags, &encoder->handle.alone.cells->cell, slot, (void *)values,
                              .stride = stride};
    return sound(encoder, &given, count) ? 0 : -1;
}
