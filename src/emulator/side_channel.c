#include "emulator/side_channel.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/unix_socket.h"
#include "emulator/ue_access.h"
#include "mac/block_indications.h"
#include "mac/control_pdus.h"
#include "mac/param_config.h"
#include "mac/sch_pdu.h"
#include "mac/srs_pdu.h"
#include "mac/stream.h"

/* O-RAN carries only so many frames, so the daemon's sfn may differ from the radio's by a multiple. */
enum { PLACES = 2 * BB_QUEUE_SLOTS, COMMON_FRAMES = 256 };

struct bb_side_channel {
    pthread_mutex_t lock;
    char path[BB_SOCKET_PATH_SIZE + sizeof BB_AIR_SUFFIX];
    int listener;
    struct bb_stream stream;
    struct bb_cell_config config;
    struct bb_cell cells[BB_DIRECTIONS];
    struct bb_mac_setup setups[2], *setup; /* in turns, since a request that was taken still points to its codebook */
    struct bb_ue_access access;
    struct bb_slot_request requests[BB_DIRECTIONS][PLACES]; /* with the MAC's numbers */
};

struct bb_side_channel *bb_side_channel_open(const struct bb_cell_config *config, uint64_t seed, struct bb_error *error)
{
    struct bb_side_channel *link = bb_memory_zeros(sizeof *link, error);
    if (!link)
        return NULL;
    pthread_mutex_init(&link->lock, NULL);
    snprintf(link->path, sizeof link->path, "%s" BB_AIR_SUFFIX, config->mac.socket);
    link->config = *config;
    link->access.random.state = ~seed;
    bb_setup_init(link->setup = link->setups, config);
    link->cells[BB_UPLINK] = config->cell;
    link->cells[BB_DOWNLINK] = bb_downlink_cell(config);
    if ((link->listener = bb_unix_listen(link->path, "mac.socket", "bbpool radio", error)) >= 0 &&
        bb_stream_init(&link->stream, config, error))
        return link;
    bb_side_channel_close(link);
    return NULL;
}

void bb_side_channel_close(struct bb_side_channel *link)
{
    if (!link)
        return;
    if (link->listener >= 0) {
        unlink(link->path);
        close(link->listener);
    }
    bb_stream_free(&link->stream);
    free(link);
}

/* What the daemon would refuse is left out. */
static void add_pdu(struct bb_slot_request *request, const struct bb_cell *cell, int type, struct bb_codec *codec)
{
    struct bb_fapi_channel channel = {0};
    struct bb_fapi_srs sounding = {0};
    struct bb_pdu_fault fault;
    struct bb_grant grant;
    struct bb_srs srs;
    if (cell->direction == BB_UPLINK && type == BB_FAPI_SRS) {
        bb_fapi_srs(codec, &sounding);
        if (!codec->overrun && bb_srs_from_pdu(cell, &sounding, &srs, &fault))
            bb_request_add(request, cell, &(struct bb_pdu){BB_SRS, .srs = srs}, &fault.fault);
        return;
    }
    (cell->direction == BB_UPLINK ? bb_fapi_pusch : bb_fapi_pdsch)(codec, &channel);
    if (type != BB_FAPI_PUSCH || codec->overrun || !bb_grant_from_pdu(cell, &channel, &grant, &fault))
        return;
    if (cell->direction == BB_DOWNLINK) {
        grant.harq_id = channel.handle % BB_HARQ_PROCESSES;
        grant.retransmission = channel.handle & BB_AIR_RETRANSMISSION;
    }
    bb_request_add(request, cell,
                   &(struct bb_pdu){bb_shared_channel(cell->direction), (uint32_t)channel.handle, .grant = grant},
                   &fault.fault);
}

struct destination {
    struct bb_slot_request *request;
    const struct bb_cell *cell;
};

/* The test MAC names a PRACH in the slot where it begins. */
static bool add_control(void *context, int64_t number, const struct bb_pdu *pdu, struct bb_grant_fault *fault)
{
    const struct destination *to = context;
    return number == to->request->number && bb_request_add(to->request, to->cell, pdu, fault);
}

/* It is not answered. The last MAC's requests go with its codebook. */
static void take_config(struct bb_side_channel *link, struct bb_message *message)
{
    struct bb_mac_setup *next = &link->setups[link->setup == link->setups];
    struct bb_error error;
    bb_setup_init(next, &link->config);
    if (!bb_answer_config(&message->body, &(struct bb_codec){.writing = true}, &link->config, next, &error))
        bb_log(BB_LOG_WARNING, "cell %s: the MAC has another configuration: %s", link->config.name, error.message);
    else
        link->setup = next;
    link->access = (struct bb_ue_access){link->access.random, .has_heard_ssb = !link->setup->has_ssb};
    for (int i = 0; i < PLACES; i++)
        bb_request_clear(&link->requests[BB_DOWNLINK][i], link->requests[BB_DOWNLINK][i].number);
}

static void take_request(struct bb_side_channel *link, struct bb_message *message)
{
    const struct bb_cell *cell = &link->cells[message->type == BB_FAPI_UL_TTI_REQUEST ? BB_UPLINK : BB_DOWNLINK];
    struct bb_fapi_slot slot = {0};
    bb_fapi_slot(&message->body, (enum bb_fapi_type)message->type, &slot);
    int64_t number = slot.sfn * bb_cell_slots_per_frame(cell) + slot.slot;
    struct bb_slot_request *request = &link->requests[cell->direction][number % PLACES];
    bb_request_clear(request, number);
    request->codebook = bb_setup_codebook(link->setup);
    const struct bb_control_reader reader = {cell, link->setup, number, &(struct destination){request, cell},
                                             .add = add_control};
    struct bb_codec pdu;
    for (int i = 0, type = 0; i < slot.pdus && bb_fapi_next_pdu(&message->body, &type, &pdu); i++)
        if (bb_is_control_pdu(cell->direction, type))
            bb_read_control_pdu(&reader, type, &pdu);
        else
            add_pdu(request, cell, type, &pdu);
}

static void take_states(struct bb_ue_access *access, struct bb_message *message)
{
    access->users = (int)bb_min64((int64_t)message->length, BB_MOST_MAC_USERS);
    for (int i = 0; i < access->users; i++)
        access->states[i] = (uint8_t)bb_codec_value(&message->body, 0, 1);
}

/* A MAC that calls takes the place of the last one. */
static void receive_from_mac(struct bb_side_channel *link)
{
    struct bb_stream *stream = &link->stream;
    int fd = accept4(link->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0)
        bb_stream_attach(stream, fd);
    if (stream->fd >= 0 && !(bb_stream_receive(stream) && bb_stream_send(stream)))
        bb_stream_attach(stream, -1);
    for (struct bb_message message; bb_stream_next(stream, &message);)
        if (message.type == BB_FAPI_UL_TTI_REQUEST || message.type == BB_FAPI_DL_TTI_REQUEST)
            take_request(link, &message);
        else if (message.type == BB_FAPI_CONFIG_REQUEST)
            take_config(link, &message);
        else if (message.type == BB_AIR_STATES)
            take_states(&link->access, &message);
}

void bb_side_channel_take(struct bb_side_channel *link, enum bb_direction direction, int64_t number,
                          struct bb_slot_request *request)
{
    pthread_mutex_lock(&link->lock);
    receive_from_mac(link);
    struct bb_slot_request *told = &link->requests[direction][number % PLACES];
    if ((told->number - number) % (COMMON_FRAMES * bb_cell_slots_per_frame(&link->cells[direction])) == 0)
        *request = *told;
    else
        bb_request_clear(request, number);
    request->number = number;
    bb_request_clear(told, told->number); /* its number will come round again */
    pthread_mutex_unlock(&link->lock);
}

static void add_beam(struct bb_beam_table *table, int id, const struct bb_complex *weights, size_t antennas)
{
    size_t used = (size_t)table->count * antennas;
    if (table->count == BB_MAX_TABLE_BEAMS || used + antennas > BB_MAX_TABLE_WEIGHTS)
        return;
    memcpy(table->weights + used, weights, antennas * sizeof *weights);
    table->ids[table->count++] = id;
}

void bb_side_channel_beams(struct bb_side_channel *link, struct bb_beam_table *table)
{
    const struct bb_beam_table *own = &link->config.beamforming.table;
    size_t antennas = (size_t)link->config.cell.array;
    table->count = 0;
    pthread_mutex_lock(&link->lock);
    const struct bb_mac_setup *setup = link->setup;
    for (int i = 0; i < setup->beam_count; i++)
        add_beam(table, setup->beam_ids[i] ? setup->beam_ids[i] : setup->beam_0_id, setup->beam_weights + i * antennas,
                 antennas);
    pthread_mutex_unlock(&link->lock);
    for (int i = 0; i < own->count; i++)
        add_beam(table, own->ids[i], own->weights + i * antennas, antennas);
}

void bb_side_channel_answer(struct bb_side_channel *link, struct bb_slot_request *request,
                            struct bb_ue_signal signals[BB_MAX_PDUS])
{
    pthread_mutex_lock(&link->lock);
    bb_ue_access_send(&link->access, &link->cells[BB_UPLINK], request, signals);
    pthread_mutex_unlock(&link->lock);
}

static void put_heard(struct bb_codec *out, const struct bb_cell *cell, const struct bb_slot_request *request,
                      const bool *right)
{
    int heard[BB_CHANNELS] = {0};
    for (int i = 0; i < request->count; i++)
        heard[request->pdus[i].channel] += right[i];
    struct bb_fapi_slot slot = bb_fapi_slot_of(cell, request->number, 0);
    size_t begun = bb_fapi_begin(out, 0, (enum bb_fapi_type)BB_AIR_HEARD_INDICATION);
    bb_fapi_slot(out, BB_FAPI_SLOT_INDICATION, &slot);
    for (enum bb_channel_id channel = 0; channel < BB_CHANNELS; channel++)
        bb_codec_value(out, heard[channel], 1);
    bb_fapi_end(out, begun);
}

void bb_side_channel_report(struct bb_side_channel *link, struct bb_slot_request *request,
                            const struct bb_block *blocks, const bool *right)
{
    const struct bb_cell *cell = &link->cells[BB_DOWNLINK];
    pthread_mutex_lock(&link->lock);
    bb_ue_access_hear(&link->access, request, blocks, right);
    request->number = link->requests[BB_DOWNLINK][request->number % PLACES].number;
    if (link->stream.fd >= 0 && bb_stream_has_room(&link->stream)) {
        put_heard(&link->stream.out, cell, request, right);
        bb_put_blocks(&link->stream.out, 0, cell, request, blocks);
        bb_stream_send(&link->stream);
    }
    pthread_mutex_unlock(&link->lock);
}
