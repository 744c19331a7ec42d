#include "emulator/ru_downlink.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/memory.h"
#include "config/cell_request.h"
#include "emulator/ue_receivers.h"
#include "fronthaul/assembly/assembler.h"
#include "fronthaul/port.h"
#include "nr/pattern.h"

enum { MOST_BUFFERS = 64, LEAST_BUFFERS = 8, BUFFERS_BYTES = 256 << 20, LOWEST_PRIORITY = 19 };

static const int64_t POLL_NS = 20 * BB_MS;

struct buffer {
    _Atomic enum { FREE, FILLING, FULL, UNREAD } state;
    int64_t number;
    bool whole;
    void *samples;
    struct bb_ru_slot *sections; /* in their place, with category B */
};

struct bb_ru_downlink {
    struct bb_cell_config config; /* of the downlink */
    struct bb_side_channel *link;
    struct bb_ru_outage outage;
    FILE *blocks;
    struct bb_ru_port *port;
    struct bb_assembler *assembler; /* with category A */
    struct bb_ue_receivers *ues;
    struct bb_beam_table beams; /* that they expect under a MAC */
    uint8_t *pattern;

    /* They are filled and decoded in turn. */
    struct buffer buffers[MOST_BUFFERS];
    int buffer_count, next_filled;
    struct bb_bell bell;

    /* While all those are in use, slots are only counted. These stand for them, and share their samples. */
    struct buffer unread[MOST_BUFFERS];
    void *unread_samples;
    int64_t unread_whole, unread_incomplete, unread_end;

    pthread_t threads[2];
    int thread_count;
    _Atomic int64_t end_slot, until_ns;
    _Atomic bool received_all;
    int64_t newest;        /* slot that has been received */
    struct bb_error error; /* its status is BB_OK unless receiving failed */

    int64_t first_slot, whole, incomplete; /* the first is the earliest of the users' */
    int64_t counted_end;                   /* it passes end_slot if slots came before that was known */
    struct bb_ue_totals users[BB_MAX_USERS];
    struct bb_control_totals control[BB_CHANNELS];
    struct bb_slot_request request; /* of the slot that is being decoded */
};

static enum bb_slot_answer open_slot(void *context, int64_t number, struct bb_slot_buffer *lent)
{
    struct bb_ru_downlink *ru = context;
    struct buffer *buffer = &ru->buffers[ru->next_filled];
    if (number < ru->first_slot || number >= atomic_load(&ru->end_slot))
        return BB_SLOT_UNWANTED;
    if (atomic_load(&buffer->state) == FREE) {
        ru->next_filled = (ru->next_filled + 1) % ru->buffer_count;
        atomic_store(&buffer->state, FILLING);
    } else {
        buffer = &ru->unread[number % MOST_BUFFERS];
        *buffer = (struct buffer){UNREAD, .samples = ru->unread_samples};
    }
    buffer->number = number;
    lent->token = buffer;
    lent->rows = buffer->samples;
    return BB_SLOT_OPENED;
}

/* The radio that is out in a slot, or one with no antennas. */
static struct bb_wire_radio lost_radio(const struct bb_ru_downlink *ru, int64_t number)
{
    return bb_ru_is_out(&ru->outage, ru->outage.radio, number)
               ? bb_wire_radio(&ru->config.fronthaul.wire, &ru->config.cell, ru->outage.radio)
               : (struct bb_wire_radio){0};
}

/* Nothing need come for that. */
static int lost_samples(const struct bb_ru_downlink *ru, int64_t number)
{
    const struct bb_cell *cell = &ru->config.cell;
    return lost_radio(ru, number).antennas[BB_DOWNLINK] * bb_popcount(bb_cell_symbols(cell, number)) * cell->prbs *
           BB_SUBCARRIERS;
}

static void symbols_ready(void *context, void *token, unsigned symbols, int64_t air_end_ns, int missing_samples)
{
    struct bb_ru_downlink *ru = context;
    struct buffer *buffer = token;
    (void)air_end_ns;
    if (symbols != BB_ALL_SYMBOLS)
        return;
    ru->newest = bb_max64(ru->newest, buffer->number);
    buffer->whole = missing_samples <= lost_samples(ru, buffer->number);
    if (atomic_load(&buffer->state) == UNREAD) {
        ru->unread_whole += buffer->whole;
        ru->unread_incomplete += !buffer->whole;
        ru->unread_end = bb_max64(ru->unread_end, buffer->number + 1);
        return;
    }
    atomic_store(&buffer->state, FULL);
    bb_bell_ring(&ru->bell, 1);
}

static void take_datagram(void *context, int socket, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    const struct bb_ru_downlink *ru = context;
    struct bb_frame frame;
    if (!ru->assembler)
        return;
    if (ru->config.fronthaul.wire.transport == BB_TRANSPORT_UDP) {
        bb_assembler_set_radio(ru->assembler, socket);
        bb_assembler_add(ru->assembler, bytes, length, arrival_ns);
    } else if (bb_frame_parse(bytes, length, &frame)) {
        bb_assembler_add_frame(ru->assembler, &frame, arrival_ns);
    }
}

static void hand_over(struct bb_ru_downlink *ru, struct bb_ru_slot *slot)
{
    struct bb_slot_buffer lent = {0};
    bool wanted = open_slot(ru, slot->number, &lent) == BB_SLOT_OPENED;
    struct buffer *buffer = lent.token;
    bool kept = wanted && atomic_load(&buffer->state) == FILLING;
    if (kept)
        buffer->sections = slot;
    if (wanted)
        symbols_ready(ru, buffer, BB_ALL_SYMBOLS, 0, !bb_ru_slot_is_whole(slot));
    if (!kept)
        bb_ru_cplane_give_back(ru->port->cplanes[BB_DOWNLINK], slot);
}

/* With category B a slot is over when it has been on the air, since its C-plane may come until then. Its PRBs are
 * waited for a while longer. */
static void close_slots(struct bb_ru_downlink *ru, int64_t now_ns)
{
    struct bb_ru_cplane *cplane = ru->port->cplanes[BB_DOWNLINK];
    pthread_mutex_lock(&ru->port->lock);
    const struct bb_ru_time *time = &ru->port->times[BB_DOWNLINK];
    if (time->clock.running && now_ns - time->slack_ns > time->clock.start_ns) {
        int64_t since_ns = now_ns - time->slack_ns - time->clock.start_ns;
        int64_t wait_ns = bb_scaled_ns(&ru->config, ru->config.fronthaul.wait_us);
        int64_t over = time->clock.number + since_ns / time->clock.slot_ns;
        int64_t end = bb_max64(time->clock.number + bb_max64(since_ns - wait_ns, 0) / time->clock.slot_ns,
                               over - BB_RU_HELD_SLOTS / 2);
        for (const struct bb_ru_slot *slot;
             end < over && (!(slot = bb_ru_cplane_find(cplane, end)) || bb_ru_slot_is_whole(slot));)
            end++;
        for (struct bb_ru_slot *slot; (slot = bb_ru_cplane_take(cplane, end));)
            hand_over(ru, slot);
    }
    pthread_mutex_unlock(&ru->port->lock);
}

/* Whether the configuration gives the daemon anything to send. */
static bool is_due(const struct bb_ru_downlink *ru, int64_t number)
{
    const struct bb_cell_config *config = &ru->config;
    return bb_cell_config_users_in(config, number) ||
           bb_control_due_in(&config->control, &config->cell, number).channels;
}

static bool is_over(const struct bb_ru_downlink *ru)
{
    int64_t last = atomic_load(&ru->end_slot) - 1;
    while (last > ru->newest && last < INT64_MAX - 1 && !is_due(ru, last))
        last--;
    return last <= ru->newest || bb_now_ns() > atomic_load(&ru->until_ns);
}

static void *receive(void *argument)
{
    struct bb_ru_downlink *ru = argument;
    struct bb_poll_result poll;
    while (!is_over(ru)) {
        if (ru->assembler && ru->config.fronthaul.wire.clock == BB_CLOCK_SYSTEM)
            bb_assembler_set_time(ru->assembler, bb_gps_offset_ns(), bb_now_ns());
        if (!bb_ru_port_poll(ru->port, bb_now_ns() + POLL_NS, &poll, &ru->error))
            break;
        if (poll.drained && ru->assembler)
            bb_assembler_expire(ru->assembler, poll.drained_ns);
        else if (poll.drained)
            close_slots(ru, poll.drained_ns);
    }
    bb_ru_port_leave(ru->port);
    if (ru->assembler)
        bb_assembler_flush(ru->assembler);
    atomic_store(&ru->received_all, true);
    bb_bell_ring(&ru->bell, 1);
    return NULL;
}

static void list_block(const struct bb_ru_downlink *ru, const struct bb_block *block)
{
    if (!ru->blocks)
        return;
    flockfile(ru->blocks);
    bb_block_print(ru->blocks, ru->config.name, block);
    funlockfile(ru->blocks);
}

static void count_block(struct bb_ru_downlink *ru, int64_t number, const struct bb_block *block,
                        struct bb_ue_totals *user)
{
    size_t bytes = (size_t)block->tb_bits / 8;
    bb_test_pattern(&ru->config.cell, number, block->rnti, ru->pattern, bytes);
    bool right = block->crc_ok && memcmp(block->payload, ru->pattern, bytes) == 0;
    user->blocks++;
    user->failed += !block->crc_ok;
    user->wrong += block->crc_ok && !right;
    user->bits += right ? block->tb_bits : 0;
    user->sinr_db += block->sinr_db;
    list_block(ru, block);
}

/* `right` is by PDU. */
static void verify_control(struct bb_ru_downlink *ru, const struct buffer *buffer, bool right[BB_MAX_PDUS])
{
    const struct bb_slot_request *request = &ru->request;
    for (const struct bb_pdu *pdu = request->pdus; pdu < request->pdus + request->count; pdu++)
        if (pdu->channel == BB_SSB || pdu->channel == BB_PDCCH ||
            (pdu->channel == BB_CSI_RS && !pdu->csi_rs.zero_power)) {
            ru->control[pdu->channel].heard++;
            right[pdu - request->pdus] = bb_ue_receivers_verify(ru->ues, request, pdu, buffer->samples);
            ru->control[pdu->channel].wrong += !right[pdu - request->pdus];
        }
}

static void play(struct bb_ru_downlink *ru, const struct buffer *buffer)
{
    const struct bb_cell *cell = &ru->config.cell;
    struct bb_wire_radio lost = lost_radio(ru, buffer->number);
    if (buffer->sections) {
        if (lost.antennas[BB_DOWNLINK])
            bb_ru_slot_clear(buffer->sections, buffer->number);
        bb_ue_receivers_play_beams(ru->ues, &ru->request, buffer->sections);
        return;
    }
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        memset((char *)buffer->samples + bb_cell_row_offset(cell, symbol, lost.first[BB_DOWNLINK]), 0,
               bb_cell_row_offset(cell, 0, lost.antennas[BB_DOWNLINK]));
    bb_ue_receivers_play(ru->ues, &ru->request, buffer->samples);
}

/* The MAC checks the bytes. */
static void decode_for_mac(struct bb_ru_downlink *ru, const struct buffer *buffer)
{
    struct bb_slot_request *request = &ru->request;
    bb_side_channel_take(ru->link, BB_DOWNLINK, buffer->number, request);
    if (!request->count)
        return;
    bb_side_channel_beams(ru->link, &ru->beams);
    play(ru, buffer);
    bool right[BB_MAX_PDUS] = {0};
    if (buffer->whole)
        verify_control(ru, buffer, right);
    struct bb_block blocks[BB_MAX_USERS];
    for (int i = 0; i < request->counts[BB_PDSCH]; i++) {
        blocks[i] = *bb_ue_receivers_block(ru->ues, i);
        list_block(ru, &blocks[i]);
    }
    bb_side_channel_report(ru->link, request, blocks, right);
}

/* The request has the users in their order, but for those that sit the slot out. */
static void decode_configured(struct bb_ru_downlink *ru, const struct buffer *buffer)
{
    const struct bb_cell_config *config = &ru->config;
    bb_cell_request(&ru->request, config, &config->cell, buffer->number, BB_ALL_CHANNELS);
    play(ru, buffer);
    verify_control(ru, buffer, (bool[BB_MAX_PDUS]){0});
    for (int i = 0, user = 0; i < ru->request.counts[BB_PDSCH]; i++, user++) {
        const struct bb_block *block = bb_ue_receivers_block(ru->ues, i);
        while (config->users[user].rnti != block->rnti)
            user++;
        if (buffer->number >= ru->users[user].first_slot)
            count_block(ru, buffer->number, block, &ru->users[user]);
    }
}

static void decode_slot(struct bb_ru_downlink *ru, const struct buffer *buffer)
{
    if (buffer->number >= atomic_load(&ru->end_slot))
        return;
    ru->counted_end = bb_max64(ru->counted_end, buffer->number + 1);
    ru->incomplete += !buffer->whole;
    ru->whole += buffer->whole;
    if (ru->link)
        decode_for_mac(ru, buffer);
    else if (buffer->whole)
        decode_configured(ru, buffer);
}

static void give_back(struct bb_ru_downlink *ru, struct buffer *buffer)
{
    pthread_mutex_lock(&ru->port->lock);
    if (buffer->sections)
        bb_ru_cplane_give_back(ru->port->cplanes[BB_DOWNLINK], buffer->sections);
    pthread_mutex_unlock(&ru->port->lock);
    buffer->sections = NULL;
}

static void *decode(void *argument)
{
    struct bb_ru_downlink *ru = argument;
    /* At the real pace, a daemon on the same cores comes first, unless a MAC waits for the statuses. Linux takes this
     * for the calling thread alone. */
    if (!ru->link && ru->config.fronthaul.time_scale <= 1)
        setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    for (int next = 0;;) {
        uint32_t rung = bb_bell_listen(&ru->bell);
        struct buffer *buffer = &ru->buffers[next];
        bool last = atomic_load(&ru->received_all);
        if (atomic_load(&buffer->state) == FULL) {
            decode_slot(ru, buffer);
            give_back(ru, buffer);
            atomic_store(&buffer->state, FREE);
            next = (next + 1) % ru->buffer_count;
        } else if (last) {
            return NULL;
        } else {
            bb_bell_wait(&ru->bell, rung);
        }
    }
}

/* The first slot from one on that gives a daemon its clock. */
static int64_t first_sent_slot(const struct bb_cell_config *config, int64_t number)
{
    while (!bb_cell_config_has_work_in(config, number) &&
           bb_cell_uplink_symbols(&config->cell, number) != BB_ALL_SYMBOLS)
        number++;
    return number;
}

static int slots_in(const struct bb_cell_config *config, int us)
{
    return bb_ceil_div(us, (int)(bb_cell_slot_ns(&config->cell) / BB_US));
}

/* With category B the daemon takes only the SRS that it has asked for, and for that it needs its clock. */
int64_t bb_first_srs_slot(const struct bb_cell_config *config, int rnti, int64_t first_slot)
{
    if (config->cell.array && config->fronthaul.wire.clock == BB_CLOCK_RADIO)
        first_slot = first_sent_slot(config, first_slot) + 2 + slots_in(config, config->weights_lead_us);
    while (!bb_srs_is_due(&config->sounding.users[bb_sounding_find(&config->sounding, rnti)], first_slot))
        first_slot++;
    return first_slot;
}

/* The daemon needs an uplink slot for its clock, and with precoding the user's sounding. Control channels
 * have no user. */
static int64_t first_slot_of(const struct bb_cell_config *config, const struct bb_grant *user, int64_t number)
{
    int wait_us = config->downlink.lead_us;
    if (user && config->downlink.weighting == BB_WEIGHTS_SOUNDED) {
        number = bb_first_srs_slot(config, user->rnti, number);
        wait_us += config->deadline_us + (config->cell.array ? config->fronthaul.wire.ta4_srs.max_us : 0);
    }
    return first_sent_slot(config, number) + 2 + slots_in(config, wait_us);
}

static bool make_assembler(struct bb_ru_downlink *ru, size_t bytes, struct bb_error *error)
{
    const struct bb_cell_config *config = &ru->config;
    for (int i = 0; i < ru->buffer_count; i++)
        if (!(ru->buffers[i].samples = bb_memory_allocate(bytes, true, error)))
            return false;
    double scale = config->fronthaul.time_scale;
    struct bb_assembler_options options = {
        .slot_ns = (int64_t)((double)bb_cell_slot_ns(&config->cell) * scale),
        .wait_ns = (int64_t)((config->fronthaul.wait_us + config->downlink.deadline_us) * scale * BB_US),
        .max_open = ru->buffer_count,
        .wire = &config->fronthaul.wire,
        .near = bb_max64(ru->first_slot, 1),
    };
    return (ru->unread_samples = bb_memory_allocate(bytes, true, error)) &&
           (ru->assembler = bb_assembler_create(&config->cell, &options,
                                                &(struct bb_slot_sink){ru, open_slot, symbols_ready}, error));
}

static bool set_up(struct bb_ru_downlink *ru, const struct bb_emulator_options *air, struct bb_error *error)
{
    const struct bb_cell *cell = &ru->config.cell;
    size_t bytes = bb_buffer_bytes(cell, BB_BUFFER_SAMPLES, false);
    ru->buffer_count = bb_clamp((int)(BUFFERS_BYTES / bytes), LEAST_BUFFERS, MOST_BUFFERS);
    struct bb_emulator_options own = *air;
    own.beams = ru->link ? &ru->beams : air->beams;
    ru->port->listener = take_datagram;
    ru->port->context = ru;
    return (cell->array || make_assembler(ru, bytes, error)) &&
           (ru->pattern = bb_memory_zeros(bb_most_block_bytes(cell), error)) &&
           (ru->ues = bb_ue_receivers_create(cell, &own, error));
}

static bool start_thread(struct bb_ru_downlink *ru, void *(*run)(void *), struct bb_error *error)
{
    int failure = pthread_create(&ru->threads[ru->thread_count], NULL, run, ru);
    ru->thread_count += !failure;
    return !failure || bb_fail(error, "cannot start a thread: %s", strerror(failure));
}

struct bb_ru_downlink *bb_ru_downlink_start(const struct bb_ru_downlink_options *options, struct bb_error *error)
{
    const struct bb_cell_config *config = options->port->config;
    int64_t first_slot = options->first_slot;
    struct bb_ru_downlink *ru = bb_memory_zeros(sizeof *ru, error);
    if (!ru)
        return NULL;
    ru->config = *config;
    bb_cell_config_to_downlink(&ru->config);
    ru->blocks = options->blocks;
    ru->link = options->link;
    ru->outage = options->outage;
    ru->port = options->port;
    ru->port->shared = true;
    ru->end_slot = INT64_MAX;
    ru->first_slot = ru->link ? first_slot : INT64_MAX;
    ru->until_ns = BB_NEVER;
    for (int i = 0; i < config->downlink.user_count; i++) {
        ru->users[i].first_slot = first_slot_of(config, &config->downlink.users[i], first_slot);
        ru->first_slot = bb_min64(ru->first_slot, ru->users[i].first_slot);
    }
    if (bb_control_has(&config->control, BB_DOWNLINK))
        ru->first_slot = bb_min64(ru->first_slot, first_slot_of(config, NULL, first_slot));
    ru->newest = ru->first_slot - 1;
    if (set_up(ru, options->air, error) && start_thread(ru, receive, error) && start_thread(ru, decode, error))
        return ru;
    bb_error_prefix(error, "cell %s: the radio's side: ", config->name);
    bb_ru_downlink_destroy(ru);
    return NULL;
}

static void join(struct bb_ru_downlink *ru, int64_t until_ns)
{
    atomic_store(&ru->until_ns, until_ns);
    while (ru->thread_count > 0)
        pthread_join(ru->threads[--ru->thread_count], NULL);
}

bool bb_ru_downlink_finish(struct bb_ru_downlink *ru, int64_t end_slot, int64_t until_ns, struct bb_error *error)
{
    atomic_store(&ru->end_slot, end_slot);
    join(ru, until_ns);
    return bb_error_check(&ru->error, error);
}

struct bb_downlink_totals bb_ru_downlink_totals(const struct bb_ru_downlink *ru)
{
    struct bb_downlink_totals totals = {0,
                                        ru->whole + ru->unread_whole,
                                        ru->incomplete + ru->unread_incomplete,
                                        ru->unread_whole,
                                        .users = ru->users,
                                        .control = ru->control};
    if (ru->assembler) {
        totals.arrivals = &bb_assembler_stats(ru->assembler)->arrivals;
        totals.control_messages = (int64_t)bb_assembler_count(ru->assembler, BB_RX_CONTROL);
    } else {
        totals.arrivals = &bb_ru_cplane_counts(ru->port->cplanes[BB_DOWNLINK])->data;
        totals.control_messages = bb_ru_cplane_counts(ru->port->cplanes[BB_DOWNLINK])->messages;
    }
    int64_t end = bb_max64(ru->end_slot, bb_max64(ru->counted_end, ru->unread_end));
    for (int64_t number = ru->first_slot; number < end; number++)
        totals.due += is_due(ru, number);
    return totals;
}

void bb_ru_downlink_destroy(struct bb_ru_downlink *ru)
{
    if (!ru)
        return;
    join(ru, 0);
    bb_assembler_destroy(ru->assembler);
    bb_ue_receivers_destroy(ru->ues);
    for (int i = 0; i < ru->buffer_count; i++) {
        free(ru->buffers[i].samples);
        bb_ru_slot_destroy(ru->buffers[i].sections);
    }
    free(ru->unread_samples);
    free(ru->pattern);
    free(ru);
}
