#include "fronthaul/sections/packer.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    /* Of the messages that are written before any is sent. They then are still in the cache. */
    ARENA_BYTES = 128 << 10,
    /* A radio that has restarted, or has lost the message, gets a static beam's weights again after so many frames. */
    REFRESH_FRAMES = 2,
    REMEMBERED_BEAMS = 128,
    MOST_SCALES_BYTES = 12,
};

/* When a static beam's weights were last sent on a stream, and from which contents of the MAC's table. */
struct sent_beam {
    int id;
    int64_t number;
    uint64_t version;
};

/* How far a stream has got. Sections with one id are a group, whose members take turns piece by piece. */
struct cursor {
    int group, member, end;
    int done; /* PRBs */
};

struct bb_packer {
    struct bb_section_rules rules;
    struct bb_sender *sender;
    struct bb_beam_store *own_beams; /* NULL with category A, or if the radio has its own */
    uint8_t control_sequences[BB_MAX_ANTENNAS], prach_sequences[BB_MAX_ANTENNAS], data_sequences[BB_MAX_ANTENNAS];

    /* Of the call in hand. */
    struct bb_beam_store *table;
    uint64_t version; /* of that; 0 if there is none, or it is being written */
    const char *samples;
    struct cursor cursors[BB_MAX_ANTENNAS];
    size_t used;
    uint8_t arena[ARENA_BYTES];

    struct sent_beam sent[][REMEMBERED_BEAMS]; /* [stream][id modulo that] */
};

static bool check_room(const struct bb_section_rules *rules, struct bb_error *error)
{
    struct bb_oran_weight_format format = bb_static_weight_format(rules->cell.array);
    int least = BB_ORAN_MAX_HEADER + MOST_SCALES_BYTES + bb_oran_bundles_bytes(&format, 1) + 4;
    if (rules->wire.beam_extension == BB_ORAN_BEAM && bb_oran_beam_bytes(format) > 4 * UINT8_MAX)
        return bb_invalid(error,
                          "extension 1 cannot hold a beam of %d antennas; use fronthaul.beamforming.extension: 11",
                          rules->cell.array);
    return least <= rules->most_bytes ||
           bb_invalid(error, "a beam of %d antennas needs messages of %d bytes, and fronthaul.mtu leaves %d",
                      rules->cell.array, least, rules->most_bytes);
}

static bool store_own_beams(struct bb_packer *packer, const struct bb_cell_config *config, struct bb_error *error)
{
    const struct bb_beam_table *table = &config->beamforming.table;
    int array = config->cell.array;
    if (!(packer->own_beams = bb_beam_store_create(array, array + table->count, error)))
        return false;
    bb_beam_store_begin_writing(packer->own_beams);
    for (int i = 0; i < array + table->count; i++) {
        struct bb_complex weights[BB_MAX_ANTENNAS];
        int id = i < array ? 1 + i : table->ids[i - array];
        bb_static_beam(&config->cell, table, id, weights);
        bb_beam_store_add(packer->own_beams, id, weights);
    }
    bb_beam_store_end(packer->own_beams);
    return true;
}

static bool has_beams(const struct bb_cell *cell)
{
    return cell->array && cell->role != BB_ROLE_SRS;
}

struct bb_packer *bb_packer_create(const struct bb_cell_config *config, enum bb_direction direction,
                                   struct bb_sender *sender, struct bb_error *error)
{
    const struct bb_cell cell = direction == BB_UPLINK ? config->cell : bb_downlink_cell(config);
    struct bb_packer *packer =
        bb_memory_zeros(sizeof *packer + (has_beams(&cell) ? cell.antennas * sizeof packer->sent[0] : 0), error);
    if (!packer)
        return NULL;
    packer->rules = (struct bb_section_rules){cell, config->fronthaul.wire, bb_sender_most_bytes(sender)};
    packer->sender = sender;
    if (!has_beams(&cell))
        return packer;
    if (direction == BB_UPLINK) /* whose plans they are */
        packer->rules.cell.role = BB_ROLE_WEIGHTS;
    if (check_room(&packer->rules, error) &&
        (config->fronthaul.wire.static_weights == BB_STATIC_IN_RADIO || store_own_beams(packer, config, error)))
        return packer;
    bb_packer_destroy(packer);
    return NULL;
}

void bb_packer_destroy(struct bb_packer *packer)
{
    if (packer)
        bb_beam_store_release(packer->own_beams);
    free(packer);
}

const struct bb_section_rules *bb_packer_rules(const struct bb_packer *packer)
{
    return &packer->rules;
}

static bool push(struct bb_packer *packer, struct bb_error *error)
{
    packer->used = 0;
    return bb_sender_push(packer->sender, error);
}

/* Of the message that has been written where the arena's free part begins. */
static bool queue(struct bb_packer *packer, int stream, int length, struct bb_error *error)
{
    const uint8_t *bytes = packer->arena + packer->used;
    packer->used += bb_round_up((size_t)length, 64);
    return bb_sender_queue(packer->sender, stream, bytes, (size_t)length, error) &&
           (packer->used + (size_t)packer->rules.most_bytes <= ARENA_BYTES || push(packer, error));
}

static void open_table(struct bb_packer *packer, struct bb_beam_store *table)
{
    packer->table = table;
    packer->version = table ? bb_beam_store_begin_reading(table) : 0;
    packer->used = 0;
}

static void close_table(const struct bb_packer *packer)
{
    if (packer->version)
        bb_beam_store_end(packer->table);
}

/* Gives a request for a static beam its weights, if the radio is due to get them. Returns where to note that. */
static struct sent_beam *add_static_weights(struct bb_packer *packer, int stream, int64_t number,
                                            struct bb_oran_request *request)
{
    if (!request->beam || (packer->table && !packer->version))
        return NULL;
    struct sent_beam *sent = &packer->sent[stream][request->beam % REMEMBERED_BEAMS];
    if (sent->id == request->beam && sent->version == packer->version &&
        llabs(number - sent->number) < (int64_t)REFRESH_FRAMES * bb_cell_slots_per_frame(&packer->rules.cell))
        return NULL;
    request->weights = packer->table ? bb_beam_store_find(packer->table, request->beam) : NULL;
    if (!request->weights && packer->own_beams)
        request->weights = bb_beam_store_find(packer->own_beams, request->beam);
    if (!request->weights)
        return NULL;
    request->weight_format = bb_static_weight_format(packer->rules.cell.array);
    request->bundle_prbs = packer->rules.wire.beam_extension == BB_ORAN_BUNDLES ? request->prbs : 0;
    return sent;
}

/* False if the message has no room for all of it. */
static bool add_whole(struct bb_packer *packer, struct bb_oran_writer *writer, int stream, bool is_static,
                      struct bb_oran_request *request)
{
    struct sent_beam *sent = is_static ? add_static_weights(packer, stream, writer->head.number, request) : NULL;
    if (bb_oran_section_prbs(writer, request) < request->prbs)
        return false;
    if (sent)
        *sent = (struct sent_beam){request->beam, writer->head.number, packer->version};
    return bb_oran_add_section(writer, request);
}

static void next_piece(const struct bb_section_list *list, struct cursor *at, int prbs)
{
    const struct bb_beam_section *group = &list->sections[at->group];
    if (++at->member < at->end && list->sections[at->member].id == group->id)
        return;
    at->done += prbs;
    if (at->done >= group->prbs)
        *at = (struct cursor){at->member, .end = at->end};
    at->member = at->group;
}

/* These two write a stream's next message, and return its length; or 0 if it has no more. */

static int write_control(struct bb_packer *packer, const struct bb_stream_burst *burst, int stream)
{
    const struct bb_section_list *list = burst->list;
    struct cursor *at = &packer->cursors[stream];
    while (at->group < at->end && list->sections[at->group].symbol_start < burst->symbol)
        at->member = ++at->group;
    struct bb_oran_head head = bb_section_head(&packer->rules, list->number, burst->symbol, stream);
    struct bb_oran_writer writer;
    head.sequence = packer->control_sequences[stream];
    bb_oran_begin_control(&writer, &head, packer->arena + packer->used, packer->rules.most_bytes);
    while (at->group < at->end && list->sections[at->group].symbol_start == burst->symbol) {
        const struct bb_beam_section *section = &list->sections[at->member];
        struct bb_oran_request request;
        bb_section_request(&packer->rules, section, at->done, list->piece_prbs[at->member], &request);
        if (!add_whole(packer, &writer, stream, !section->bundle_prbs, &request))
            break;
        next_piece(list, at, list->piece_prbs[at->member]);
    }
    packer->control_sequences[stream] += writer.sections > 0;
    return writer.sections ? writer.length : 0;
}

/* Adds the rest of a piece, as far as there is room, and returns those PRBs. */
static int add_data(const struct bb_packer *packer, struct bb_oran_writer *writer, const uint8_t *row,
                    const struct bb_beam_section *section, int done, int piece_prbs)
{
    const struct bb_cell *cell = &packer->rules.cell;
    bool modulated = cell->compression == BB_COMPRESSION_MODULATION;
    int first = section->prb_start + done, prbs = bb_min(piece_prbs - done % piece_prbs, section->prbs - done);
    if (modulated)
        writer->head.format.iq_bits = section->iq_bits;
    uint8_t *to = bb_oran_add_data(writer, section->id + done / piece_prbs, first, &prbs);
    const uint8_t *from = row + (size_t)first * bb_cell_prb_bytes(cell);
    if (prbs && modulated)
        bb_copy_modulated_prbs(to, from, prbs, section->iq_bits);
    else if (prbs)
        memcpy(to, from, (size_t)prbs * bb_cell_prb_bytes(cell));
    return prbs;
}

static int write_data(struct bb_packer *packer, const struct bb_stream_burst *burst, int stream)
{
    const struct bb_section_list *list = burst->list;
    const uint8_t *row =
        (const uint8_t *)packer->samples + bb_cell_row_offset(&packer->rules.cell, burst->symbol, stream);
    struct cursor *at = &packer->cursors[stream];
    struct bb_oran_head head = bb_section_head(&packer->rules, list->number, burst->symbol, stream);
    struct bb_oran_writer writer;
    head.sequence = packer->data_sequences[stream];
    bb_oran_begin_sections(&writer, &head, packer->arena + packer->used, packer->rules.most_bytes);
    for (int prbs = 1; prbs && at->group < at->end && list->sections[at->group].symbol_start <= burst->symbol;) {
        const struct bb_beam_section *section = &list->sections[at->group];
        bool is_first = at->group == list->streams[stream].first || section[-1].id != section->id;
        if (is_first && burst->symbol < section->symbol_start + section->symbols && at->done < section->prbs)
            at->done += prbs = add_data(packer, &writer, row, section, at->done, list->piece_prbs[at->group]);
        else
            *at = (struct cursor){at->group + 1, .end = at->end};
    }
    packer->data_sequences[stream] += writer.sections > 0;
    return writer.sections ? writer.length : 0;
}

/* The streams take turns, so that messages of one size follow each other and make long trains. */
static bool send_burst(struct bb_packer *packer, const struct bb_stream_burst *burst,
                       int (*write)(struct bb_packer *, const struct bb_stream_burst *, int), struct bb_error *error)
{
    int end = burst->first_stream + burst->streams;
    for (int stream = burst->first_stream; stream < end; stream++) {
        struct bb_section_span span = burst->list->streams[stream];
        packer->cursors[stream] = (struct cursor){span.first, span.first, span.end, 0};
    }
    for (bool more = true; more;) {
        more = false;
        for (int stream = burst->first_stream; stream < end; stream++) {
            struct cursor *at = &packer->cursors[stream];
            int length = at->group < at->end ? write(packer, burst, stream) : 0;
            if (!length)
                at->end = 0;
            else if (!queue(packer, stream, length, error))
                return false;
            more |= at->group < at->end;
        }
    }
    return push(packer, error);
}

bool bb_packer_send_control(struct bb_packer *packer, const struct bb_stream_burst *burst, struct bb_beam_store *table,
                            struct bb_error *error)
{
    open_table(packer, table);
    bool sent = send_burst(packer, burst, write_control, error);
    close_table(packer);
    return sent;
}

bool bb_packer_send_data(struct bb_packer *packer, const struct bb_stream_burst *burst, const char *samples,
                         struct bb_error *error)
{
    packer->samples = samples;
    packer->used = 0;
    return send_burst(packer, burst, write_data, error);
}

/* Sequence ids count by eAxC, and PRACH may be on the stream's own. */
static bool ask_stream(struct bb_packer *packer, const struct bb_prach_section *section, int stream, int beam,
                       struct bb_error *error)
{
    struct bb_oran_head head = bb_section_head(&packer->rules, section->number, section->symbol, stream);
    int eaxc = packer->rules.wire.prach_eaxc.values[stream];
    head.sequence = (eaxc == head.eaxc ? packer->control_sequences : packer->prach_sequences)[stream]++;
    head.eaxc = eaxc;
    head.prach = section;
    struct bb_oran_writer writer;
    struct bb_oran_request request = {section->id, 0, section->prbs, section->repetitions, .beam = beam};
    bb_oran_begin_control(&writer, &head, packer->arena + packer->used, packer->rules.most_bytes);
    add_whole(packer, &writer, stream, true, &request);
    return queue(packer, stream, writer.length, error);
}

bool bb_packer_ask_prach(struct bb_packer *packer, int64_t number, const struct bb_prach *prach,
                         struct bb_beam_store *table, struct bb_error *error)
{
    const struct bb_cell *cell = &packer->rules.cell;
    const struct bb_prach_section section = bb_prach_section_of(cell, prach, number);
    bool sent = true;
    open_table(packer, table);
    for (int stream = 0; sent && stream < cell->antennas; stream++)
        sent = ask_stream(packer, &section, stream, cell->array ? bb_beam_of_stream(cell, &prach->beams, stream) : 0,
                          error);
    close_table(packer);
    return sent && push(packer, error);
}

bool bb_packer_send_slot(struct bb_packer *packer, struct bb_section_list *list, int64_t number, void *const *host,
                         struct bb_error *error)
{
    const struct bb_cell *cell = &packer->rules.cell;
    if (!bb_section_list_of_plan(list, &packer->rules, number, host, true))
        return bb_fail(error, "slot %lld has more sections than O-RAN has ids for", (long long)number);
    struct bb_stream_burst burst = {list, .streams = cell->antennas};
    for (; burst.symbol < BB_SYMBOLS; burst.symbol++)
        if ((list->starts >> burst.symbol & 1 && !bb_packer_send_control(packer, &burst, NULL, error)) ||
            (cell->direction == BB_DOWNLINK && !bb_packer_send_data(packer, &burst, host[BB_BUFFER_SAMPLES], error)))
            return false;
    return true;
}
