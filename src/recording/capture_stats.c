#include "recording/capture_stats.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "recording/capture_beams.h"

enum {
    OPEN_SUBFRAMES = 32, /* that a slot's packets may be spread over */
    RECENT_BITS = 18,    /* of the table in which duplicates are found */
};

struct open_slot {
    int64_t slot_key; /* or 0 */
    int64_t bytes[BB_SYMBOLS];
};

/* These two begin with what capture_stats.h shows. */
struct stream {
    struct bb_stream_stats seen;
    struct bb_subframe_counter counter;
    uint16_t next_sequence[BB_PLANES][UINT16_MAX + 1]; /* by eAxC: the last id plus 1, or 0 */
    uint16_t port_after[UINT16_MAX + 1];               /* likewise: its place in `ports` plus 1, or 0 */
    struct open_slot slots[OPEN_SUBFRAMES * BB_SLOT_IDS];
};

struct stats {
    struct bb_capture_stats seen;
    uint64_t recent[1 << RECENT_BITS];
};

int bb_id_set_next(const struct bb_id_set *set, int id)
{
    for (; id <= UINT16_MAX; id = (id | 63) + 1)
        if (set->words[id / 64] >> id % 64)
            return id + __builtin_ctzll(set->words[id / 64] >> id % 64);
    return -1;
}

struct bb_capture_stats *bb_capture_stats_create(struct bb_error *error)
{
    struct bb_capture_stats *stats = bb_memory_zeros(sizeof(struct stats), error);
    if (stats)
        stats->earliest_ns = BB_NEVER;
    return stats;
}

void bb_capture_stats_destroy(struct bb_capture_stats *stats)
{
    for (int i = 0; stats && i < stats->stream_count; i++)
        free(stats->streams[i]);
    free(stats);
}

static int64_t nearest_subframe(int in_cycle, int64_t near)
{
    int64_t ahead = (in_cycle - near % BB_CYCLE_SUBFRAMES + 3 * BB_CYCLE_SUBFRAMES / 2) % BB_CYCLE_SUBFRAMES;
    return near + ahead - BB_CYCLE_SUBFRAMES / 2;
}

/* The stamps count only across a jump, where they tell how often frameId has wrapped. */
int64_t bb_count_subframe(struct bb_subframe_counter *counter, const struct bb_oran_message *message, int64_t time_ns)
{
    const int64_t day_ms = 86400000;
    int in_cycle = 10 * message->frame + message->subframe;
    int64_t subframe = counter->newest ? nearest_subframe(in_cycle, counter->newest) : BB_CYCLE_SUBFRAMES + in_cycle;
    if (counter->newest && llabs(subframe - counter->newest) > OPEN_SUBFRAMES && time_ns > counter->newest_ns)
        subframe =
            nearest_subframe(in_cycle, counter->newest + bb_min64((time_ns - counter->newest_ns) / BB_MS, day_ms));
    if (subframe > counter->newest)
        *counter = (struct bb_subframe_counter){subframe, time_ns};
    return subframe;
}

static bool is_duplicate(struct stats *stats, const struct stream *stream, const uint8_t *bytes, size_t length,
                         int64_t subframe)
{
    uint64_t words[3] = {0}, key = (uint64_t)subframe;
    memcpy(words, bytes, length < sizeof words ? length : sizeof words);
    for (int i = 0; &stream->seen != stats->seen.streams[i]; i++)
        key += UINT64_C(1) << 56;
    for (int i = 0; i < BB_COUNT(words); i++) {
        key = (key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15);
        key = (key ^ key >> 32 ^ words[i]) * UINT64_C(0xd1342543de82ef95);
    }
    /* A few neighbours are tried, so that a message seldom pushes out one of the same slot. */
    uint64_t *row = &stats->recent[key >> (64 - RECENT_BITS) & ~UINT64_C(3)];
    if (row[0] == key || row[1] == key || row[2] == key || row[3] == key)
        return true;
    memmove(row + 1, row, 3 * sizeof *row);
    row[0] = key;
    return false;
}

/* NULL if there is no room. */
static struct bb_port_stats *port_of(struct stream *stream, int eaxc)
{
    struct bb_stream_stats *seen = &stream->seen;
    if (!stream->port_after[eaxc] && seen->port_count < BB_COUNT(seen->ports)) {
        seen->ports[seen->port_count++].eaxc = eaxc;
        stream->port_after[eaxc] = (uint16_t)seen->port_count;
    }
    return stream->port_after[eaxc] ? &seen->ports[stream->port_after[eaxc] - 1] : NULL;
}

static void note_time(struct bb_stream_stats *stream, struct bb_port_stats *port, const struct bb_oran_message *message,
                      int64_t subframe, int64_t time_ns)
{
    struct bb_plane_stats *plane = &stream->planes[message->control];
    int64_t slot_key = subframe * BB_SLOT_IDS + message->slot;
    if (!stream->first_subframe) {
        stream->first_subframe = subframe;
        stream->first_ns = time_ns;
    }
    if (!message->control && plane->last_slot_key &&
        slot_key - plane->last_slot_key > stream->gap_to - stream->gap_from) {
        stream->gap_from = plane->last_slot_key;
        stream->gap_to = slot_key;
    }
    plane->first_slot_key = plane->first_slot_key ? bb_min64(plane->first_slot_key, slot_key) : slot_key;
    plane->last_slot_key = bb_max64(plane->last_slot_key, slot_key);
    plane->top_slot_id = bb_max(plane->top_slot_id, message->slot);
    plane->by_slot_id[message->slot]++;
    plane->slot_id_bits |= message->slot;
    double after_subframe = (double)(time_ns - stream->first_ns) - (double)(subframe - stream->first_subframe) * BB_MS;
    for (int numerology = 0; numerology < BB_NUMEROLOGIES; numerology++) {
        double offset =
            after_subframe - (message->slot + (double)message->symbol / BB_SYMBOLS) * BB_MS / (1 << numerology);
        const struct bb_offsets one = {offset, offset, offset, 1};
        bb_offsets_merge(&plane->offsets[numerology], one);
        if (port)
            bb_offsets_merge(&port->offsets[numerology], one);
    }
    if (port)
        port->symbols |= 1U << message->symbol;
}

static void close_slot(struct bb_stream_stats *stream, struct open_slot *slot)
{
    for (const int64_t *bytes = slot->bytes; bytes < slot->bytes + BB_SYMBOLS; bytes++)
        stream->fullest_symbols += *bytes && *bytes == stream->fullest_bytes;
    *slot = (struct open_slot){0};
}

static void note_samples(struct stream *stream, int64_t slot_key, int symbol, int bytes)
{
    struct bb_stream_stats *seen = &stream->seen;
    struct open_slot *slot = &stream->slots[slot_key % BB_COUNT(stream->slots)];
    int phase = (int)(slot_key % BB_COUNT(seen->phases));
    if (slot->slot_key != slot_key) {
        close_slot(seen, slot);
        slot->slot_key = slot_key;
        seen->slots++;
        seen->phases[phase].slots++;
    }
    seen->phases[phase].symbols |= 1U << symbol;
    seen->symbols += !slot->bytes[symbol];
    slot->bytes[symbol] += bb_max(bytes, 1);
    if (slot->bytes[symbol] > seen->fullest_bytes) {
        seen->fullest_bytes = slot->bytes[symbol];
        seen->fullest_symbols = 0;
    }
}

/* Some senders' payload sizes are wrong. The frame's own length is tried too, less the zeros that fill a short one,
 * and the length that the sections suit best is taken. `sized` is whether the payload size can be taken at all. */
static bool vote(struct bb_stream_stats *stream, struct bb_oran_message *message, const struct bb_captured *packet,
                 bool sized)
{
    struct bb_format_votes *votes = message->filter ? &stream->prach_votes : &stream->votes;
    size_t fcs = packet->has_fcs && !message->next ? BB_ORAN_FCS_BYTES : 0, stated = message->rest_length;
    size_t whole = (size_t)(packet->bytes + packet->length - message->rest), unpadded;
    unpadded = whole = whole > fcs ? whole - fcs : 0;
    sized &= stated <= whole;
    while (!packet->flow.family && packet->length <= BB_ORAN_PADDED_BYTES && unpadded &&
           whole - unpadded < BB_ORAN_MOST_TRAILING && !message->rest[unpadded - 1])
        unpadded--;
    if (!message->next && (stated != whole || !sized)) {
        struct bb_oran_message tried = *message;
        int64_t best = sized ? bb_format_evidence(votes, message) : INT64_MIN, evidence;
        for (tried.rest_length = unpadded; tried.rest_length <= whole; tried.rest_length++)
            if ((evidence = bb_format_evidence(votes, &tried)) > best) {
                best = evidence;
                *message = tried;
            }
    }
    bool fits = bb_format_vote(votes, message);
    stream->wrong_size += fits && (!sized || message->rest_length != stated);
    return fits;
}

/* Sections are read in the format that leads so far. */
static void note_data(struct stream *stream, struct bb_oran_message *message, int64_t slot_key, bool fits)
{
    struct bb_stream_stats *seen = &stream->seen;
    int symbol = message->symbol, length = (int)message->rest_length, sections = 0;
    if (fits) {
        int leader = bb_format_winner(&seen->votes);
        struct bb_iq_format format = bb_format_of_candidate(&seen->votes, leader);
        for (struct bb_oran_section section;
             bb_oran_next_data(message, format, seen->votes.tallies[leader].all_prbs, &section) && section.prbs &&
             section.symbol < BB_SYMBOLS;
             sections++)
            note_samples(stream, slot_key, section.symbol, (int)(message->rest - section.samples));
    } else {
        seen->unfitted++;
        seen->unfitted_bytes = length;
        seen->unfitted_prbs = length >= 4 ? message->rest[3] : 0;
    }
    if (!sections)
        note_samples(stream, slot_key, symbol, length);
}

static void note_control(struct bb_stream_stats *stream, struct bb_oran_message *message)
{
    stream->section_types[message->section_type]++;
    int type = message->section_type;
    for (int i = 0; (type == 1 || type == BB_ORAN_SECTION_TYPE_PRACH || type == 5) && i < message->section_count; i++) {
        struct bb_oran_section section;
        if (!bb_oran_next_control(message, 0, &section)) {
            stream->malformed++;
            return;
        }
        stream->extensions |= section.extension_types;
        if (type != 5) /* which has a UE's id in place of a beam's */
            bb_beam_stats_add(&stream->beams, section);
        if (!message->filter && type != BB_ORAN_SECTION_TYPE_PRACH && section.first_prb + section.prbs <= BB_MAX_PRBS)
            stream->control_prbs = bb_max(stream->control_prbs, section.first_prb + section.prbs);
    }
}

static void note_split_8(struct bb_stream_stats *stream, const uint8_t *bytes, size_t length)
{
    struct bb_ecpri_message message;
    if (bb_ecpri_parse(bytes, length, &message) != BB_ECPRI_OK || message.symbol >= BB_SYMBOLS ||
        message.first_sample % BB_ECPRI_CHUNK_SAMPLES || bb_get16(message.samples - 2))
        return;
    stream->split_8.messages++;
    stream->split_8.top_slot = bb_max(stream->split_8.top_slot, message.slot);
    bb_id_set_add(&stream->split_8.antennas, message.antenna);
    if (message.symbol % 7) /* whose prefix is never the longer one */
        stream->split_8.symbol_samples =
            bb_max(stream->split_8.symbol_samples, message.first_sample + message.sample_count);
}

static void note_message(struct stats *stats, struct stream *stream, struct bb_oran_message *message,
                         const struct bb_captured *packet, bool sized)
{
    struct bb_stream_stats *seen = &stream->seen;
    size_t length = (size_t)(message->rest - packet->bytes) + message->rest_length;
    bool in_grid = message->subframe < 10 && message->slot < BB_SLOT_IDS && message->symbol < BB_SYMBOLS;
    int64_t subframe = in_grid ? bb_count_subframe(&stream->counter, message, packet->time_ns) : 0;
    bool prach = !message->control && message->filter;
    seen->messages[message->control]++;
    seen->prach += prach;
    seen->longest = bb_max(seen->longest, (int)length);
    bb_id_set_add(prach ? &seen->prach_eaxc : &seen->eaxc[message->control], message->eaxc);
    if (is_duplicate(stats, stream, packet->bytes, length, subframe)) {
        seen->duplicates++;
        return;
    }
    note_split_8(seen, packet->bytes, length);
    uint16_t *next = &stream->next_sequence[message->control][message->eaxc];
    seen->out_of_order += *next && !message->fragment && (uint8_t)*next != message->sequence;
    *next = (uint16_t)(message->sequence + 1);
    if (message->fragment || !in_grid) {
        ++*(message->fragment ? &seen->fragments : &seen->malformed);
        return;
    }
    if (!message->filter)
        note_time(seen, message->control ? NULL : port_of(stream, message->eaxc), message, subframe, packet->time_ns);
    bool fits = !message->control && vote(seen, message, packet, sized);
    seen->wrong_size += message->control && !sized;
    if (message->control)
        note_control(seen, message);
    else if (!prach)
        note_data(stream, message, subframe * BB_SLOT_IDS + message->slot, fits);
}

/* Leaves `*found` NULL if there is no room for another. */
static bool find_stream(struct bb_capture_stats *stats, const struct bb_packet_flow *flow, enum bb_direction direction,
                        struct stream **found, struct bb_error *error)
{
    for (int i = 0; i < stats->stream_count; i++)
        if (stats->streams[i]->direction == direction && bb_packet_flow_equal(&stats->streams[i]->flow, flow)) {
            *found = (struct stream *)stats->streams[i];
            return true;
        }
    if (stats->stream_count == BB_MAX_CAPTURE_STREAMS)
        return true;
    if (!(*found = bb_memory_zeros(sizeof **found, error)))
        return false;
    (*found)->seen.flow = *flow;
    (*found)->seen.direction = direction;
    stats->streams[stats->stream_count++] = &(*found)->seen;
    return true;
}

bool bb_capture_stats_add(struct bb_capture_stats *stats, const struct bb_captured *packet, struct bb_error *error)
{
    stats->earliest_ns = bb_min64(stats->earliest_ns, packet->time_ns);
    stats->latest_ns = bb_max64(stats->latest_ns, packet->time_ns);
    if (packet->flow.vlan != BB_NO_VLAN)
        bb_id_set_add(&stats->vlans, packet->flow.vlan);
    for (struct bb_captured rest = *packet;;) {
        struct bb_oran_message message;
        struct stream *stream = NULL;
        bool sized = !stats->ignores_size && bb_oran_parse(rest.bytes, rest.length, &message) == BB_ECPRI_OK;
        if (!sized && bb_oran_parse_as(rest.bytes, rest.length, true, &message) != BB_ECPRI_OK) {
            bool other = bb_link_first_datagram(rest.bytes, rest.length) && rest.bytes[1] != 0 && rest.bytes[1] != 2;
            ++*(other ? &stats->other_types : &stats->unreadable);
            return true;
        }
        stats->messages[message.control]++;
        bb_id_set_add(&stats->eaxc, message.eaxc);
        if (!find_stream(stats, &rest.flow, message.direction, &stream, error))
            return false;
        stats->unlisted += !stream;
        if (stream)
            note_message((struct stats *)stats, stream, &message, &rest, sized);
        if (!message.next)
            return true;
        rest.bytes += message.next;
        rest.length -= message.next;
    }
}

void bb_capture_stats_finish(struct bb_capture_stats *stats)
{
    for (int i = 0; i < stats->stream_count; i++) {
        struct stream *stream = (struct stream *)stats->streams[i];
        for (int j = 0; j < BB_COUNT(stream->slots); j++)
            close_slot(&stream->seen, &stream->slots[j]);
        bb_stream_find_srs(&stream->seen);
    }
}
