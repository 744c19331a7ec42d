#include "recording/capture_match.h"

#include <inttypes.h>
#include <netinet/in.h>

#include "base/log.h"
#include "fronthaul/wire/ethernet.h"
#include "nr/prach_section.h"
#include "recording/capture_analysis.h"

enum {
    ENOUGH_BYTES = 64 << 20, /* of the file: to accept it without having seen a whole TDD period */
    MOST_BYTES = 512 << 20,  /* to refuse it */
    CHECK_PACKETS = 1024,
    LISTED_IDS = 8,
    STRAYS = 16, /* fewer messages than one in so many are damaged ones, and no difference */
};

struct matching {
    const struct bb_capture *capture;
    const struct bb_capture_status *status;
    const struct bb_capture_stats *stats;
    const struct bb_cell *cell;
    const struct bb_capture_match_options *options;
};

struct text {
    char text[BB_PERIOD_SUBFRAMES * BB_SLOT_IDS + 1];
};

static struct text list_ids(const struct bb_id_set *set)
{
    struct text list = {""};
    int count = 0, used = 0;
    for (int id = -1; count <= LISTED_IDS && (id = bb_id_set_next(set, id + 1)) >= 0; count++)
        used += snprintf(list.text + used, sizeof list.text - (size_t)used, count == LISTED_IDS ? "%s..." : "%s%d",
                         count ? ", " : "", id);
    return list;
}

static struct text describe_format(struct bb_iq_format format)
{
    struct text text;
    snprintf(text.text, sizeof text.text, "compression: %s, iq_bits: %d, compression_header: %s",
             bb_compression_name(format.compression), format.iq_bits,
             format.header == BB_HEADER_DYNAMIC ? "dynamic" : "static");
    return text;
}

/* Both families have the port in the same place. */
static bool is_to(const struct bb_packet_flow *flow, const struct bb_address *address)
{
    static const uint8_t any[sizeof flow->to.ip];
    const struct sockaddr_in *four = (const struct sockaddr_in *)&address->socket;
    const void *ip =
        four->sin_family == AF_INET ? (const void *)&four->sin_addr : &((const struct sockaddr_in6 *)four)->sin6_addr;
    size_t bytes = four->sin_family == AF_INET ? sizeof four->sin_addr : sizeof any;
    return address->length && ntohs(four->sin_port) == flow->to.port &&
           (memcmp(ip, any, bytes) == 0 || memcmp(ip, flow->to.ip, bytes) == 0);
}

int bb_radio_of_flow(const struct bb_fronthaul_config *fronthaul, const struct bb_packet_flow *flow)
{
    for (int i = 0; i < fronthaul->wire.radio_count; i++) {
        const struct bb_wire_radio *radio = &fronthaul->wire.radios[i];
        bool by_mac = radio->mac.given ? memcmp(radio->mac.bytes, flow->from.mac.bytes, BB_MAC_BYTES) == 0
                                       : bb_frame_made_up_radio(flow->from.mac.bytes) == i;
        if (flow->family ? is_to(flow, bb_radio_listen(fronthaul, i))
                         : by_mac && (flow->vlan <= 0 || radio->vlan == BB_NO_VLAN || flow->vlan == radio->vlan))
            return i;
    }
    return -1;
}

static bool check_address(const struct matching *m, const struct bb_packet_flow *flow, struct bb_error *error)
{
    const struct bb_wire *wire = m->options->wire;
    if (m->options->radios)
        return bb_radio_of_flow(m->options->radios, flow) >= 0 ||
               bb_invalid(error, "its uplink, from %s to %s, is of none of fronthaul.radios",
                          bb_describe_endpoint(flow->family, &flow->from).text,
                          bb_describe_endpoint(flow->family, &flow->to).text);
    if (wire->radio_mac.given && flow->from.mac.given &&
        memcmp(wire->radio_mac.bytes, flow->from.mac.bytes, BB_MAC_BYTES) != 0)
        return bb_invalid(error, "its uplink comes from MAC %s, and radio_mac is %s",
                          bb_describe_mac(flow->from.mac.bytes).text, bb_describe_mac(wire->radio_mac.bytes).text);
    /* Network cards take tags off, so a frame without one is of any VLAN. */
    return flow->vlan <= 0 || wire->vlan == BB_NO_VLAN || flow->vlan == wire->vlan ||
           bb_invalid(error, "its uplink is on VLAN %d, and vlan is %d", flow->vlan, wire->vlan);
}

/* A DU asks its radio only for what it has granted. So a capture may lack PRBs and symbols, unless nobody is left. */
static bool holds_any_grant(const struct matching *m, int prbs, unsigned symbols)
{
    const struct bb_expected_grants *expected = m->options->expected;
    int srs_count = expected->sounding ? expected->sounding->user_count : 0;
    bool served = expected->list || expected->user_count + srs_count == 0;
    for (const struct bb_grant *user = expected->users; !served && user < expected->users + expected->user_count;
         user++) {
        struct bb_extent extent = bb_grant_extent(user);
        served = extent.prb_start + extent.prbs <= prbs && !(extent.symbols & ~symbols);
    }
    for (int i = 0; !served && !expected->user_count && i < srs_count; i++)
        served = expected->sounding->users[i].prb_start + expected->sounding->users[i].prbs <= prbs;
    return served;
}

static bool check_format(const struct matching *m, const struct bb_stream_stats *stream, struct bb_error *error)
{
    const struct bb_format_votes *votes = &stream->votes;
    struct bb_iq_format own = m->options->wire->formats[BB_UPLINK];
    int winner = bb_format_winner(votes), found = bb_format_find(votes, own);
    if (winner < 0 || votes->tallies[winner].fits < stream->unfitted)
        return bb_invalid(error, "its sections fit no compression: one with numPrbu %d has %d bytes",
                          stream->unfitted_prbs, stream->unfitted_bytes);
    if (2 * stream->wrong_size > votes->messages && !m->options->wire->ignores_size)
        return bb_invalid(error, "the payload sizes in its eCPRI headers are not those of the messages; set "
                                 "fronthaul.ignore_ecpri_size: true");
    if (found < 0)
        return bb_invalid(error, "its uplink has {%s}, and the cell {%s}",
                          describe_format(bb_format_of_candidate(votes, winner)).text, describe_format(own).text);
    const struct bb_format_tally *tally = &votes->tallies[found];
    int64_t beyond = 0, commonest = 0;
    int top = 0;
    for (int end = 1; end <= BB_MAX_PRBS; end++) {
        int64_t messages = votes->ends[found][end];
        beyond += end > m->cell->prbs ? messages : 0;
        commonest = end > m->cell->prbs ? commonest : bb_max64(commonest, messages);
        top = messages && end <= m->cell->prbs ? end : top;
    }
    /* A capture that ends within its first symbol cannot show all that a symbol has. */
    return STRAYS * beyond < votes->ends[found][m->cell->prbs] ||
           (STRAYS * beyond < commonest && !tally->all_prbs && holds_any_grant(m, top, BB_ALL_SYMBOLS)) ||
           (tally->prbs < m->cell->prbs && !tally->all_prbs && stream->symbols < 2) ||
           bb_invalid(error, "its uplink has %d PRBs, and the cell %d%s", tally->prbs, m->cell->prbs,
                      tally->prbs < m->cell->prbs && !tally->all_prbs ? "; they hold no user's whole grant" : "");
}

static bool check_eaxc(const struct matching *m, const struct bb_stream_stats *stream, struct bb_error *error)
{
    const struct bb_id_set *seen = &stream->eaxc[BB_USER_PLANE];
    struct bb_wire_radio radio = bb_wire_radio(
        m->options->wire, m->cell, m->options->radios ? bb_radio_of_flow(m->options->radios, &stream->flow) : 0);
    int end = radio.first[BB_UPLINK] + radio.antennas[BB_UPLINK];
    for (int antenna = radio.first[BB_UPLINK]; antenna < end && stream->symbols >= 2; antenna++) {
        int id = m->options->wire->eaxc[BB_UPLINK].values[antenna];
        if (!bb_id_set_has(seen, id))
            return bb_invalid(error, "its uplink has eAxC [%s], and uplink_eaxc has %d for antenna %d of %d",
                              list_ids(seen).text, id, antenna, m->cell->antennas);
    }
    return true;
}

/* Slot ids that are too high refute the cell's spacing. Those that are too low do only if its other slots are absent,
 * and would have had grants. */
static bool check_spacing(const struct matching *m, const struct bb_stream_stats *stream, struct bb_error *error)
{
    const struct bb_plane_stats *plane = &stream->planes[BB_USER_PLANE];
    struct bb_spacing seen = bb_stream_spacing(stream);
    int own = __builtin_ctz((unsigned)m->cell->scs_khz / 15);
    int64_t beyond = 0;
    for (int id = 1 << own; id < BB_SLOT_IDS; id++)
        beyond += plane->by_slot_id[id];
    bool refuted = STRAYS * beyond > stream->votes.messages;
    if (refuted && seen.scs_khz == m->cell->scs_khz)
        return bb_invalid(error,
                          "its slot ids count at %d kHz, though the spacing seems to be %d; that is not supported",
                          15 << seen.numerology, seen.scs_khz);
    int64_t first = bb_slot_at(plane->first_slot_key, own), last = bb_slot_at(plane->last_slot_key, own);
    for (int64_t slot = first; seen.numerology < own && slot < last && slot < first + (BB_PERIOD_SUBFRAMES << own);
         slot++)
        refuted |= !m->options->expected->list && slot % (1 << own) >> seen.numerology &&
                   bb_cell_symbols(m->cell, slot) == BB_ALL_SYMBOLS;
    return !refuted || bb_invalid(error, "its slot ids go up to %d, as with a spacing of %d kHz, and scs_khz is %d",
                                  plane->top_slot_id, 15 << seen.numerology, m->cell->scs_khz);
}

/* Further uplink slots do no harm, and missing ones may be a gap. Both together are another pattern; and so are slots
 * that the cell takes for whole, which begin late again and again. */
static bool check_pattern(const struct matching *m, const struct bb_stream_stats *stream, struct bb_error *error)
{
    const struct bb_plane_stats *plane = &stream->planes[BB_USER_PLANE];
    int numerology = __builtin_ctz((unsigned)m->cell->scs_khz / 15), shared = 0, lacking = 0, late = 0;
    int64_t first = bb_slot_at(plane->first_slot_key, numerology), last = bb_slot_at(plane->last_slot_key, numerology);
    int64_t extra = 0, last_late = 0;
    for (int64_t slot = first; slot <= last && slot < first + (BB_PERIOD_SUBFRAMES << numerology); slot++) {
        unsigned seen = bb_stream_symbols(stream, slot, numerology), own = bb_cell_symbols(m->cell, slot);
        extra = !extra && __builtin_popcount(seen & ~own) > 1 ? slot : extra;
        if (own != BB_ALL_SYMBOLS)
            continue;
        /* A grant has its DM-RS by symbol 3, and an S slot's uplink seldom begins so early. */
        bool scheduled = seen & 15 && holds_any_grant(m, m->cell->prbs, seen);
        shared += seen & 1 || scheduled;
        lacking += !seen && !m->options->expected->list;
        if (seen && seen + (seen & -seen) == BB_ALL_SYMBOLS + 1 && !(seen & 1) && !scheduled &&
            !m->options->expected->list && (m->options->expected->user_count || !m->cell->srs_ports)) {
            late = last_late && seen == bb_stream_symbols(stream, last_late, numerology) ? 2 : late;
            last_late = slot;
        }
    }
    if (!late && !(extra && (lacking || !shared)))
        return true;
    const struct bb_stream_stats *const streams[BB_DIRECTIONS] = {[BB_UPLINK] = stream};
    struct bb_slot_pattern pattern = bb_find_pattern(streams, numerology);
    int64_t slot = late ? last_late : extra;
    return bb_invalid(error, "its uplink has symbols %d to %d of slot %d%s%.160s, and the cell has %s%s",
                      __builtin_ctz(bb_stream_symbols(stream, slot, numerology)),
                      31 - __builtin_clz(bb_stream_symbols(stream, slot, numerology)),
                      bb_cell_slot_in_frame(m->cell, slot), pattern.letters[0] ? ", in the pattern " : "",
                      pattern.letters, m->cell->tdd_pattern[0] ? "tdd_pattern " : "no tdd_pattern",
                      m->cell->tdd_pattern);
}

static bool check_split_8(const struct matching *m, const struct bb_stream_stats *stream, struct bb_error *error)
{
    const struct bb_cell *cell = m->cell;
    int fft_size = bb_stream_fft_size(stream);
    if (stream->split_8.top_slot >= bb_cell_slots_per_frame(cell))
        return bb_invalid(error, "it has a slot %d, and with scs_khz %d a frame has %d", stream->split_8.top_slot,
                          cell->scs_khz, bb_cell_slots_per_frame(cell));
    if (fft_size && m->options->fft_size_given && fft_size != cell->fft_size)
        return bb_invalid(error, "its symbols are those of an FFT of %d, and fft_size is %d", fft_size, cell->fft_size);
    if (fft_size && (fft_size < cell->prbs * BB_SUBCARRIERS || fft_size > BB_MAX_FFT))
        return bb_invalid(error, "its symbols are those of an FFT of %d, and %d PRBs take %d to %d", fft_size,
                          cell->prbs, cell->prbs * BB_SUBCARRIERS, BB_MAX_FFT);
    for (int antenna = 0; antenna < cell->antennas && stream->split_8.symbol_samples; antenna++)
        if (!bb_id_set_has(&stream->split_8.antennas, antenna))
            return bb_invalid(error, "it has antennas [%s], and the cell has %d",
                              list_ids(&stream->split_8.antennas).text, cell->antennas);
    return true;
}

/* Of a cell that takes PRACH, a capture may have nothing else. */
static bool has_only_prach(const struct matching *m, const struct bb_stream_stats *stream)
{
    return bb_cell_has_prach_rows(m->cell) && stream->prach && !stream->slots;
}

static bool check_stream(const struct matching *m, const struct bb_stream_stats *stream, struct bb_error *error)
{
    if (bb_stream_is_split_8(stream) != (m->cell->split == BB_SPLIT_8))
        return bb_invalid(error, m->cell->split == BB_SPLIT_8 ? "it is O-RAN, and the cell lacks 'split: 7.2'"
                                                              : "it is of split 8, and the cell has 'split: 7.2'");
    if ((!m->options->any_address || m->options->radios) && !check_address(m, &stream->flow, error))
        return false;
    if (has_only_prach(m, stream))
        return true;
    return m->cell->split == BB_SPLIT_8 ? check_split_8(m, stream, error)
                                        : check_format(m, stream, error) && check_eaxc(m, stream, error) &&
                                              check_spacing(m, stream, error) && check_pattern(m, stream, error);
}

/* How well its addresses suit the cell; 0 if it is no uplink. Split 8 shows its direction only by its ports. */
static int rank(const struct matching *m, const struct bb_stream_stats *stream)
{
    const struct bb_packet_flow *flow = &stream->flow;
    struct bb_error ignored;
    bool to_cell = flow->family && flow->to.port == m->options->listen_port;
    bool to_radio = flow->family && !to_cell && flow->to.port == m->options->radio_port;
    if (bb_stream_is_split_8(stream) ? to_radio
                                     : (!stream->slots && !has_only_prach(m, stream)) || stream->direction != BB_UPLINK)
        return 0;
    return 1 + (m->options->wire->vlan != BB_NO_VLAN && flow->vlan == m->options->wire->vlan) + 2 * to_cell +
           4 * check_address(m, flow, &ignored);
}

static bool has_no_uplink(const struct matching *m, struct bb_error *error)
{
    const struct bb_capture_stats *stats = m->stats;
    int64_t records = m->status->records, prach = 0;
    for (int i = 0; i < stats->stream_count; i++)
        prach += stats->streams[i]->prach;
    if (!records)
        return bb_invalid(error,
                          m->status->damage[0] ? "it is cut short before its first packet" : "it holds no packets");
    if (!stats->stream_count)
        return bb_invalid(error, "none of %" PRId64 " packet%s is a fronthaul message in eCPRI", records,
                          bb_plural(records));
    return bb_invalid(error, "it has no uplink samples, only %s",
                      !stats->messages[BB_USER_PLANE]           ? "C-plane messages"
                      : prach == stats->messages[BB_USER_PLANE] ? "PRACH"
                                                                : "downlink packets");
}

/* Of the streams whose addresses suit best, the first that fits; or NULL, with how the first of them differs. */
static const struct bb_stream_stats *choose(const struct matching *m, struct bb_error *error)
{
    int best = 0, tried = 0;
    struct bb_error later;
    for (int i = 0; i < m->stats->stream_count; i++)
        best = bb_max(best, rank(m, m->stats->streams[i]));
    if (!best)
        has_no_uplink(m, error);
    for (int i = 0; best && i < m->stats->stream_count; i++)
        if (rank(m, m->stats->streams[i]) == best && check_stream(m, m->stats->streams[i], tried++ ? &later : error))
            return m->stats->streams[i];
    return NULL;
}

/* Packets that the capture has only in part explain whatever else seems wrong. */
static bool check_loss(const struct matching *m, const struct bb_stream_stats *stream, struct bb_error *error)
{
    const int64_t *kinds = m->status->kinds;
    char text[256];
    bool whole = stream && (m->cell->split == BB_SPLIT_8
                                ? 16 * (kinds[BB_RECORD_SNAPPED] + kinds[BB_RECORD_FRAGMENT]) < stream->split_8.messages
                                : stream->fullest_bytes >= (int64_t)bb_cell_row_offset(m->cell, 1, 0));
    return whole || !bb_capture_explain_loss(m->capture, text, sizeof text) ||
           bb_invalid(error, "%s: %s", m->status->name, text);
}

static bool has_seen_enough(const struct matching *m)
{
    struct bb_error ignored;
    int64_t bytes = m->status->bytes_read;
    const struct bb_stream_stats *stream = choose(m, &ignored);
    const struct bb_plane_stats *plane = stream ? &stream->planes[BB_USER_PLANE] : NULL;
    return bytes > MOST_BYTES ||
           (plane && (bytes > ENOUGH_BYTES || plane->last_slot_key - plane->first_slot_key > BB_COUNT(stream->phases)));
}

static void log_other_flows(const struct matching *m, const struct bb_stream_stats *chosen)
{
    const struct bb_packet_flow *flow = &chosen->flow;
    int others = 0;
    for (int i = 0; i < m->stats->stream_count; i++)
        others += rank(m, m->stats->streams[i]) && !bb_packet_flow_equal(&m->stats->streams[i]->flow, flow);
    if (others && !m->options->radios)
        bb_log(BB_LOG_INFO, "%s: taking the uplink from %s to %s, and not %d other%s; %s chooses", m->status->name,
               bb_describe_endpoint(flow->family, &flow->from).text, bb_describe_endpoint(flow->family, &flow->to).text,
               others, bb_plural(others), flow->family ? "fronthaul.listen" : "radio_mac or vlan");
}

static bool conclude(const struct matching *m, struct bb_cell *cell, struct bb_packet_flow *flow,
                     struct bb_error *error)
{
    const struct bb_stream_stats *stream = choose(m, error);
    if (!check_loss(m, stream, error))
        return false;
    if (!stream)
        return bb_fail_at(error, "%s does not fit the cell%s: ", m->status->name,
                          m->status->ended ? "" : ", by its first 512 MiB");
    log_other_flows(m, stream);
    *flow = stream->flow;
    if (cell->split == BB_SPLIT_8 && bb_stream_fft_size(stream))
        cell->fft_size = bb_stream_fft_size(stream);
    return true;
}

bool bb_capture_match(struct bb_capture *capture, struct bb_cell *cell, const struct bb_capture_match_options *options,
                      struct bb_packet_flow *flow, struct bb_error *error)
{
    struct bb_capture_stats *stats = bb_capture_stats_create(error);
    const struct matching matching = {capture, bb_capture_status(capture), stats, cell, options};
    int read = stats ? 1 : -1;
    if (stats)
        stats->ignores_size = options->wire->ignores_size;
    for (int64_t count = 1; read > 0 && (count % CHECK_PACKETS || !has_seen_enough(&matching)); count++) {
        struct bb_captured packet;
        read = bb_capture_next(capture, &packet, error);
        read = read > 0 && !bb_capture_stats_add(stats, &packet, error) ? -1 : read;
    }
    bool fits = read >= 0 && conclude(&matching, cell, flow, error);
    bb_capture_stats_destroy(stats);
    return fits && bb_capture_rewind(capture, error);
}
