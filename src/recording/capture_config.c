/* The configuration that a capture's busiest radio would need. */

#include <math.h>

#include "fronthaul/transport/sender.h"
#include "recording/capture_beams.h"
#include "recording/capture_report.h"

static const struct bb_endpoint *radio_end(const struct bb_stream_stats *stream)
{
    return stream->direction == BB_UPLINK && stream->messages[BB_USER_PLANE] ? &stream->flow.from : &stream->flow.to;
}

/* A cooked capture does not say where a frame goes. */
static bool same_radio(const struct bb_stream_stats *a, const struct bb_stream_stats *b)
{
    const struct bb_endpoint *first = radio_end(a), *second = radio_end(b);
    return a->flow.family == b->flow.family && memcmp(first->ip, second->ip, sizeof first->ip) == 0 &&
           (!first->mac.given || !second->mac.given || memcmp(first->mac.bytes, second->mac.bytes, BB_MAC_BYTES) == 0);
}

struct bb_inspected_radio bb_inspect_radio(const struct bb_capture_stats *stats)
{
    struct bb_inspected_radio radio = {0};
    for (enum bb_direction direction = BB_UPLINK; direction < BB_DIRECTIONS; direction++)
        for (int i = 0; i < stats->stream_count; i++) {
            const struct bb_stream_stats *stream = stats->streams[i], *best = radio.streams[direction];
            if (stream->direction == direction && bb_stream_has_grid(stream) &&
                (direction == BB_UPLINK || !radio.streams[BB_UPLINK] || same_radio(stream, radio.streams[BB_UPLINK])) &&
                (!best || stream->votes.messages > best->votes.messages))
                radio.streams[direction] = stream;
        }
    const struct bb_stream_stats *lead = radio.streams[radio.streams[BB_UPLINK] ? BB_UPLINK : BB_DOWNLINK];
    for (int i = 0; lead && i < stats->stream_count; i++) {
        const struct bb_stream_stats *stream = stats->streams[i];
        if (!same_radio(stream, lead))
            continue;
        radio.category_b |= bb_stream_is_category_b(stream);
        if (stream->beams.vectors > (radio.weights ? radio.weights->beams.vectors : 0))
            radio.weights = stream;
    }
    return radio;
}

static int count_ids(const struct bb_id_set *set)
{
    int count = 0;
    for (int i = 0; i < BB_COUNT(set->words); i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

/* Where only one direction was captured, the other is taken to have the slots that are left. */
static void write_pattern(FILE *file, const struct bb_inspected_radio *radio, int numerology)
{
    struct bb_slot_pattern pattern = bb_find_pattern(radio->streams, numerology);
    for (char *letter = pattern.letters; (letter = strchr(letter, '-')); letter++)
        *letter = !radio->streams[BB_UPLINK] ? 'U' : 'D';
    if (strlen(pattern.letters) < 2 || strchr(pattern.letters, 'B'))
        return;
    fprintf(file, ", tdd_pattern: %s", pattern.letters);
    if (strchr(pattern.letters, 'S'))
        fprintf(file, ", special_slot: {downlink: %d, uplink: %d}", pattern.special[BB_DOWNLINK],
                pattern.special[BB_UPLINK]);
}

static void write_link(FILE *file, const struct bb_inspected_radio *radio, const struct bb_stream_stats *lead)
{
    const struct bb_stream_stats *up = radio->streams[BB_UPLINK], *down = radio->streams[BB_DOWNLINK];
    const struct bb_packet_flow *flow = &lead->flow;
    const struct bb_endpoint *du = up ? &flow->to : &flow->from;
    int longest = bb_max(lead->longest, down ? down->longest : 0);
    fprintf(file, "  transport: %s\n", flow->family ? "udp" : "ethernet");
    if (flow->family) {
        longest += flow->family == AF_INET ? 28 : 48;
        fprintf(file, "  listen: \"%s\"\n", bb_describe_endpoint(flow->family, du).text);
        if (down)
            fprintf(file, "  radio: \"%s\"\n", bb_describe_endpoint(flow->family, &down->flow.to).text);
    } else {
        fputs("  # interface: eth1  # a live cell needs this host's own\n", file);
        if (radio_end(lead)->mac.given && !(radio_end(lead)->mac.bytes[0] & 1))
            fprintf(file, "  radio_mac: \"%s\"\n", bb_describe_mac(radio_end(lead)->mac.bytes).text);
        if (du->mac.given && !(du->mac.bytes[0] & 1))
            fprintf(file, "  du_mac: \"%s\"\n", bb_describe_mac(du->mac.bytes).text);
    }
    if (flow->vlan != BB_NO_VLAN && flow->vlan < 4095)
        fprintf(file, "  vlan: %d\n  vlan_priority: %d\n", flow->vlan, flow->priority);
    if (longest > BB_SENDER_DEFAULT_MTU)
        fprintf(file, "  mtu: %d\n", BB_SENDER_MAX_MTU);
}

static bool format_of(const struct bb_stream_stats *stream, struct bb_iq_format *format)
{
    int winner = stream ? bb_format_winner(&stream->votes) : -1;
    if (winner >= 0)
        *format = bb_format_of_candidate(&stream->votes, winner);
    return winner >= 0;
}

static void write_format(FILE *file, const char *indent, struct bb_iq_format format)
{
    if (format.compression == BB_COMPRESSION_MODULATION) {
        fprintf(file, "%scompression: modulation\n", indent);
        return;
    }
    fprintf(file, "%scompression: %s%s\n%siq_bits: %d%s\n%scompression_header: %s\n", indent,
            bb_compression_name(format.compression), format.compression > BB_COMPRESSION_BFP ? "  # not supported" : "",
            indent, format.iq_bits, format.iq_bits < 8 ? "  # not supported" : "", indent,
            format.header == BB_HEADER_DYNAMIC ? "dynamic" : "static");
}

static void write_formats(FILE *file, const struct bb_inspected_radio *radio, const struct bb_stream_stats *lead)
{
    struct bb_iq_format both, down;
    if (!format_of(lead, &both)) {
        fputs("  # no compression fits the sections\n", file);
        return;
    }
    bool modulated = lead->direction == BB_DOWNLINK && both.compression == BB_COMPRESSION_MODULATION;
    if (!modulated)
        write_format(file, "  ", both);
    if (format_of(radio->streams[BB_DOWNLINK], &down) && (modulated || down.compression != both.compression ||
                                                          down.iq_bits != both.iq_bits || down.header != both.header)) {
        fputs("  downlink:\n", file);
        write_format(file, "    ", down);
    }
    const struct bb_stream_stats *sent = radio->streams[BB_DOWNLINK];
    if (format_of(sent, &down) && bb_stream_prbs(sent) > BB_ORAN_MAX_SECTION &&
        sent->control_prbs > BB_ORAN_MAX_SECTION && !sent->votes.tallies[bb_format_winner(&sent->votes)].all_prbs)
        fputs("  all_prbs: sections\n", file);
}

static void write_ids(FILE *file, const char *kind, const struct bb_id_set *ids, bool usable)
{
    fprintf(file, "  %s%s_eaxc: [", usable ? "" : "# ", kind);
    for (int id = -1, count = 0; count < BB_MAX_ANTENNAS && (id = bb_id_set_next(ids, id + 1)) >= 0; count++)
        fprintf(file, "%s%d", count ? ", " : "", id);
    fputs("]\n", file);
}

static int antennas_of(const struct bb_stream_stats *stream)
{
    return stream ? bb_min(count_ids(&stream->eaxc[BB_USER_PLANE]), BB_MAX_ANTENNAS) : 0;
}

/* Of a category B radio: one for each weight of a beam, or for each eAxC of SRS. 0 if neither shows. */
static int array_of(const struct bb_inspected_radio *radio)
{
    const struct bb_stream_stats *up = radio->streams[BB_UPLINK];
    return radio->weights ? bb_beam_stats_format(&radio->weights->beams).antennas : up ? count_ids(&up->srs_eaxc) : 0;
}

/* The window leaves a fifth to spare on either side of what was seen. */
static void write_srs(FILE *file, const struct bb_stream_stats *uplink, int antennas)
{
    struct bb_stream_timing timing = bb_stream_timing(uplink, BB_SRS_PLANE, bb_stream_spacing(uplink).numerology);
    write_ids(file, "srs", &uplink->srs_eaxc, count_ids(&uplink->srs_eaxc) == antennas);
    if (timing.clock && timing.least_ns > 0)
        fprintf(file, "  ta4_srs_us: [%.0f, %.0f]\n", floor(0.8e-3 * timing.least_ns), ceil(1.2e-3 * timing.most_ns));
}

static void write_beams(FILE *file, const struct bb_inspected_radio *radio)
{
    const struct bb_stream_stats *up = radio->streams[BB_UPLINK];
    fputs("  category: B\n", file);
    if (up && up->srs)
        write_srs(file, up, array_of(radio));
    if (!radio->weights)
        return;
    struct bb_oran_weight_format format = bb_beam_stats_format(&radio->weights->beams);
    fprintf(file, "  beamforming: {extension: %d, compression: %s, iq_bits: %d}\n",
            bb_beam_stats_bundle_prbs(&radio->weights->beams) ? BB_ORAN_BUNDLES : BB_ORAN_BEAM,
            format.bfp ? "bfp" : "none", format.bits);
}

static void write_oran(FILE *file, const struct bb_inspected_radio *radio, const struct bb_stream_stats *lead)
{
    struct bb_spacing spacing = bb_stream_spacing(lead);
    int antennas = antennas_of(lead), sending = antennas_of(radio->streams[BB_DOWNLINK]);
    fprintf(file, "# For a cell with scs_khz: %d, prbs: %d, antennas: %d", spacing.scs_khz, bb_stream_prbs(lead),
            radio->category_b ? bb_max(array_of(radio), bb_max(antennas, sending)) : antennas);
    if (spacing.scs_khz == 15 << spacing.numerology)
        write_pattern(file, radio, spacing.numerology);
    if (sending && sending != antennas && !radio->category_b)
        fprintf(file, ", downlink: {antennas: %d}", sending);
    fputs("\nfronthaul:\n  split: 7.2\n", file);
    write_link(file, radio, lead);
    write_formats(file, radio, lead);
    if (radio->streams[BB_UPLINK] && bb_stream_misstates_size(lead))
        fputs("  ignore_ecpri_size: true  # the radio states its payload sizes wrongly\n", file);
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        if (radio->streams[direction])
            write_ids(file, bb_direction_name(direction), &radio->streams[direction]->eaxc[BB_USER_PLANE],
                      antennas_of(radio->streams[direction]) > 0);
    if (radio->streams[BB_UPLINK] && lead->prach)
        write_ids(file, "prach", &lead->prach_eaxc, count_ids(&lead->prach_eaxc) == antennas);
    if (radio->category_b)
        write_beams(file, radio);
}

char *bb_inspect_yaml(const struct bb_capture_stats *stats)
{
    struct bb_inspected_radio radio = bb_inspect_radio(stats);
    const struct bb_stream_stats *lead = radio.streams[radio.streams[BB_UPLINK] ? BB_UPLINK : BB_DOWNLINK];
    for (int i = 0; !lead && i < stats->stream_count; i++)
        lead = bb_stream_is_split_8(stats->streams[i]) ? stats->streams[i] : NULL;
    char *text = NULL;
    size_t size;
    FILE *file = lead ? open_memstream(&text, &size) : NULL;
    if (!file)
        return NULL;
    if (bb_stream_is_split_8(lead))
        fprintf(file, "# For a cell with fft_size: %d, antennas: %d\nfronthaul:\n  split: 8\n",
                bb_stream_fft_size(lead), count_ids(&lead->split_8.antennas));
    else
        write_oran(file, &radio, lead);
    fclose(file);
    return text;
}
