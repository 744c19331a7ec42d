#include "emulator/ru_prach.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "fronthaul/packet_port.h"
#include "fronthaul/transport/packet_socket.h"
#include "fronthaul/wire/oran.h"

enum {
    MOST_ORDERS = 1024,
    MOST_PRBS = 4 * BB_PRACH_MOST_ROW_PRBS, /* of one antenna's rows of a section */
    STALE_SLOTS = 32,                       /* more than any occasion lasts */
    NOT_YET = -1,
};

/* A section that is to be received, on some antennas. Its number is only right modulo the frames of frameId. */
struct order {
    struct bb_prach_section section;
    uint64_t antennas[BB_MAX_ANTENNAS / 64];
};

struct bb_ru_prach {
    const struct bb_cell_config *config;
    int64_t cycle;                /* of frameId, in slots */
    struct bb_receiver *receiver; /* or NULL */
    uint8_t *rows;
    bool controlled; /* by the C-plane, from now on */

    pthread_mutex_t lock; /* of the rest */
    int64_t first_asked;  /* the first uplink slot that the C-plane has named, or NOT_YET */
    int count;
    struct order orders[MOST_ORDERS];
};

struct bb_receiver *bb_ru_listen(const struct bb_cell_config *config, struct bb_error *error)
{
    const struct bb_fronthaul_config *fronthaul = &config->fronthaul;
    const struct bb_listen listen = {.address = (const struct sockaddr *)&fronthaul->radio.socket,
                                     .address_length = fronthaul->radio.length};
    bool udp = fronthaul->wire.transport == BB_TRANSPORT_UDP;
    struct bb_receiver *receiver = bb_receiver_create(-1, error);
    int socket = !receiver ? -1 : udp ? bb_receiver_bind(&listen, -1, error) : bb_ethernet_open(true, error);
    if (socket >= 0) {
        bb_receiver_ask_buffer(socket, bb_socket_buffer_bytes(config));
        bb_receiver_swap(receiver, 0, socket);
        if (udp || bb_ethernet_attach(socket, &fronthaul->wire, true, &fronthaul->wire.radio_mac, error))
            return receiver;
    }
    bb_receiver_destroy(receiver);
    return NULL;
}

struct bb_ru_prach *bb_ru_prach_create(const struct bb_cell_config *config, bool listens, struct bb_error *error)
{
    const struct bb_cell *cell = &config->cell;
    struct bb_ru_prach *ru = bb_memory_zeros(sizeof *ru, error);
    if (!ru)
        return NULL;
    ru->config = config;
    ru->cycle = (int64_t)BB_ORAN_FRAMES * bb_cell_slots_per_frame(cell);
    ru->first_asked = NOT_YET;
    pthread_mutex_init(&ru->lock, NULL);
    if ((ru->rows = bb_memory_zeros((size_t)cell->antennas * MOST_PRBS * bb_cell_prb_bytes(cell), error)) &&
        (!listens || (ru->receiver = bb_ru_listen(config, error))))
        return ru;
    bb_ru_prach_destroy(ru);
    return NULL;
}

void bb_ru_prach_destroy(struct bb_ru_prach *ru)
{
    if (!ru)
        return;
    bb_receiver_destroy(ru->receiver);
    pthread_mutex_destroy(&ru->lock);
    free(ru->rows);
    free(ru);
}

static bool is_same(const struct bb_prach_section *a, const struct bb_prach_section *b)
{
    return a->number == b->number && a->id == b->id && a->filter == b->filter && a->symbol == b->symbol &&
           a->repetitions == b->repetitions && a->prbs == b->prbs && a->spacing_hz == b->spacing_hz &&
           a->time_offset == b->time_offset && a->frequency_offset == b->frequency_offset;
}

static bool is_possible(const struct bb_prach_section *section)
{
    return section->filter && section->spacing_hz && section->prbs && section->prbs <= BB_PRACH_MOST_ROW_PRBS &&
           section->repetitions * section->prbs <= MOST_PRBS && section->symbol + section->repetitions <= BB_SYMBOLS;
}

static void add_order(struct bb_ru_prach *ru, const struct bb_prach_section *section, int antenna)
{
    int index = ru->count - 1;
    while (index >= 0 && !is_same(&ru->orders[index].section, section))
        index--;
    if (index < 0 && ru->count < MOST_ORDERS && is_possible(section))
        ru->orders[index = ru->count++] = (struct order){.section = *section};
    if (index >= 0)
        ru->orders[index].antennas[antenna / 64] |= BB_BIT(antenna % 64);
}

static void hear_control(struct bb_ru_prach *ru, struct bb_oran_message *message)
{
    const struct bb_cell *cell = &ru->config->cell;
    int number = (message->frame * 10 + message->subframe) * (cell->scs_khz / 15) + message->slot, antenna = 0;
    ru->first_asked = ru->first_asked == NOT_YET ? number : ru->first_asked;
    while (antenna < cell->antennas && ru->config->fronthaul.wire.prach_eaxc.values[antenna] != message->eaxc)
        antenna++;
    if (antenna == cell->antennas || message->section_type != BB_ORAN_SECTION_TYPE_PRACH)
        return;
    struct bb_oran_section section;
    for (int i = 0; i < message->section_count && bb_oran_next_control(message, 0, &section); i++) {
        struct bb_prach_section asked = bb_oran_prach_section(message, &section);
        asked.number = number;
        add_order(ru, &asked, antenna);
    }
}

void bb_ru_prach_hear(struct bb_ru_prach *ru, const uint8_t *bytes, size_t length)
{
    struct bb_frame frame = {.payload = bytes, .length = length};
    struct bb_oran_message message;
    const struct bb_wire *wire = &ru->config->fronthaul.wire;
    if (!wire->asks_for_prach || (wire->transport != BB_TRANSPORT_UDP && !bb_frame_parse(bytes, length, &frame)) ||
        bb_oran_parse(frame.payload, frame.length, &message) != BB_ECPRI_OK || !message.control ||
        message.direction != BB_UPLINK)
        return;
    pthread_mutex_lock(&ru->lock);
    hear_control(ru, &message);
    pthread_mutex_unlock(&ru->lock);
}

static void take_datagram(void *context, int socket, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    (void)socket;
    (void)arrival_ns;
    bb_ru_prach_hear(context, bytes, length);
}

/* How many slots before `number` another is, of which only the place in the cycle is known. */
static int64_t age_of(const struct bb_ru_prach *ru, int64_t other, int64_t number)
{
    return (number % ru->cycle - other % ru->cycle + ru->cycle + ru->cycle / 2) % ru->cycle - ru->cycle / 2;
}

static void order_by_request(struct bb_ru_prach *ru, const struct bb_slot_request *request)
{
    const struct bb_cell *cell = &ru->config->cell;
    ru->controlled |= ru->first_asked != NOT_YET && age_of(ru, ru->first_asked, request->number) >= 0;
    if (ru->controlled)
        return;
    BB_EACH_PDU (pdu, request, BB_PRACH) {
        struct bb_prach_section section = bb_prach_section_of(cell, &pdu->prach, request->number % ru->cycle);
        for (int antenna = 0; antenna < cell->antennas; antenna++)
            add_order(ru, &section, antenna);
    }
}

/* In slots from the one that it names. */
static int64_t last_slot_of(const struct bb_cell *cell, const struct bb_prach_section *section)
{
    double end = (double)section->time_offset / BB_PRACH_TICK_HZ + (double)section->repetitions / section->spacing_hz;
    return section->filter == BB_FILTER_SHORT ? 0 : (int64_t)(end * 1e9 / (double)bb_cell_slot_ns(cell));
}

/* Takes the first order out whose last window has ended by the end of a slot. False if there is none. */
static bool take_due(struct bb_ru_prach *ru, int64_t number, struct order *due)
{
    bool found = false;
    int kept = 0;
    pthread_mutex_lock(&ru->lock);
    for (const struct order *order = ru->orders; order < ru->orders + ru->count; order++) {
        int64_t age = age_of(ru, order->section.number, number);
        if (!found && age == last_slot_of(&ru->config->cell, &order->section) && age <= number) {
            *due = *order;
            due->section.number = number - age;
            found = true;
        } else if (age < STALE_SLOTS) {
            ru->orders[kept++] = *order;
        }
    }
    ru->count = kept;
    pthread_mutex_unlock(&ru->lock);
    return found;
}

bool bb_ru_prach_send(struct bb_ru_prach *ru, struct bb_emulator *emulator, const struct bb_slot_request *request,
                      struct bb_sender *sender, struct bb_error *error)
{
    const struct bb_cell *cell = &ru->config->cell;
    size_t stride = MOST_PRBS * bb_cell_prb_bytes(cell);
    for (struct bb_poll_result poll = {.datagrams = 1}; ru->receiver && poll.datagrams;)
        if (!bb_receiver_poll(ru->receiver, 0, take_datagram, ru, &poll, error))
            return false;
    pthread_mutex_lock(&ru->lock);
    order_by_request(ru, request);
    pthread_mutex_unlock(&ru->lock);
    for (struct order order; take_due(ru, request->number, &order);) {
        bb_emulator_prach_rows(emulator, &order.section, ru->rows, stride);
        for (int antenna = 0; antenna < cell->antennas; antenna++)
            if (order.antennas[antenna / 64] >> antenna % 64 & 1 &&
                !bb_sender_send_prach(sender, &order.section, antenna, ru->rows + antenna * stride, error))
                return false;
    }
    return bb_sender_flush(sender, error);
}
