/* A capture's statistics and their analysis, as JSON. What a capture does not show is null. */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "recording/capture_beams.h"
#include "recording/capture_report.h"

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value ? value : json_null());
}

static void set_count(json_t *object, const char *key, int64_t count)
{
    set(object, key, json_integer(count));
}

static json_t *unless_zero(int number)
{
    return number ? json_integer(number) : NULL;
}

static json_t *microseconds(double ns)
{
    return json_real(round(ns / 100) / 10);
}

static json_t *ids_json(const struct bb_id_set *ids)
{
    json_t *list = json_array();
    for (int id = -1; (id = bb_id_set_next(ids, id + 1)) >= 0;)
        json_array_append_new(list, json_integer(id));
    return list;
}

static json_t *candidate_json(const struct bb_format_votes *votes, int candidate)
{
    struct bb_iq_format format = bb_format_of_candidate(votes, candidate);
    return json_pack("{ss si ss si}", "compression", bb_compression_name(format.compression), "iq_bits", format.iq_bits,
                     "compression_header", format.header == BB_HEADER_DYNAMIC ? "dynamic" : "static", "prbs",
                     votes->tallies[candidate].prbs);
}

static json_t *format_json(const struct bb_format_votes *votes)
{
    int winner = bb_format_winner(votes);
    if (winner < 0)
        return NULL;
    json_t *format = candidate_json(votes, winner), *rivals = json_array();
    struct bb_iq_format won = bb_format_of_candidate(votes, winner);
    for (int candidate = 0; candidate < BB_FORMAT_CANDIDATES; candidate++)
        if (bb_format_is_rival(votes, candidate))
            json_array_append_new(rivals, candidate_json(votes, candidate));
    set(format, "num_prbu_zero", json_boolean(votes->tallies[winner].all_prbs));
    int64_t fits = won.header == BB_HEADER_DYNAMIC ? 0 : votes->tallies[winner].fits;
    /* Modulation compression has the width of each section's constellation. */
    for (int header = 0; won.header == BB_HEADER_DYNAMIC && header < BB_COUNT(votes->headers); header++)
        if (won.compression == BB_COMPRESSION_MODULATION ? bb_oran_format_of(header).compression == won.compression
                                                         : header == bb_oran_compression_header(won))
            fits += votes->headers[header];
    set_count(format, "messages_in_other_formats", votes->messages - fits);
    set(format, "alternatives", rivals);
    return format;
}

static json_t *timing_json(const struct bb_stream_stats *stream, enum bb_plane plane, int numerology)
{
    if (!stream->planes[plane].first_slot_key)
        return NULL;
    struct bb_stream_timing timing = bb_stream_timing(stream, plane, numerology);
    return json_pack("{so so?}", "spread_us", microseconds(timing.spread_ns), "gps",
                     timing.clock
                         ? json_pack("{ss so so so}", "stamps", timing.clock, "least_us", microseconds(timing.least_ns),
                                     "mean_us", microseconds(timing.mean_ns), "most_us", microseconds(timing.most_ns))
                         : NULL);
}

static json_t *slot_json(int64_t slot_key, int numerology)
{
    int64_t slot = bb_slot_at(slot_key, numerology), per_frame = 10 << numerology;
    return json_pack("{si si}", "frame_id", (int)(slot / per_frame % BB_ORAN_FRAMES), "slot", (int)(slot % per_frame));
}

static json_t *grid_json(const struct bb_stream_stats *stream, int numerology)
{
    const struct bb_plane_stats *plane = &stream->planes[BB_USER_PLANE];
    json_t *grid = json_object();
    set(grid, "first", slot_json(plane->first_slot_key, numerology));
    set(grid, "last", slot_json(plane->last_slot_key, numerology));
    set_count(grid, "span_slots",
              bb_slot_at(plane->last_slot_key, numerology) - bb_slot_at(plane->first_slot_key, numerology) + 1);
    set_count(grid, "slots", stream->slots);
    set_count(grid, "missing_slots", bb_stream_missing_slots(stream, numerology));
    set_count(grid, "longest_gap_slots",
              bb_max64(bb_slot_at(stream->gap_to, numerology) - bb_slot_at(stream->gap_from, numerology) - 1, 0));
    set_count(grid, "symbols", stream->symbols);
    set_count(grid, "partial_symbols", stream->symbols - stream->fullest_symbols);
    return grid;
}

static json_t *uplane_json(const struct bb_stream_stats *stream, int numerology)
{
    json_t *plane = json_object();
    set_count(plane, "messages", stream->messages[BB_USER_PLANE] - stream->prach - stream->srs);
    set(plane, "eaxc", ids_json(&stream->eaxc[BB_USER_PLANE]));
    set(plane, "format", format_json(&stream->votes));
    set_count(plane, "messages_in_no_format", stream->unfitted);
    set(plane, "grid", stream->slots ? grid_json(stream, numerology) : NULL);
    set(plane, "timing", timing_json(stream, BB_USER_PLANE, numerology));
    return plane;
}

/* Runs of ids, each as its first and last. */
static json_t *ranges_json(const struct bb_id_set *ids, int64_t *count)
{
    json_t *ranges = json_array();
    for (int first = 0, last; (first = bb_id_set_next(ids, first)) >= 0; first = last + 1) {
        for (last = first; last < UINT16_MAX && bb_id_set_has(ids, last + 1);)
            last++;
        json_array_append_new(ranges, json_pack("[ii]", first, last));
        *count += last - first + 1;
    }
    return ranges;
}

static json_t *beams_json(const struct bb_beam_stats *stats)
{
    if (bb_id_set_next(&stats->ids, 0) < 0 && !stats->vectors)
        return NULL;
    struct bb_oran_weight_format format = bb_beam_stats_format(stats);
    json_t *beams = json_object();
    int64_t count = 0;
    set(beams, "ids", ranges_json(&stats->ids, &count));
    set_count(beams, "count", count);
    set(beams, "weights",
        stats->vectors ? json_pack("{sI si ss si so?}", "vectors", (json_int_t)stats->vectors, "antennas",
                                   format.antennas, "compression", format.bfp ? "bfp" : "none", "bits", format.bits,
                                   "bundle_prbs", unless_zero(bb_beam_stats_bundle_prbs(stats)))
                       : NULL);
    return beams;
}

static json_t *faults_json(const struct bb_beam_stats *stats)
{
    const int64_t *faults = stats->faults;
    return json_pack("{sI sI sI sI}", "length", (json_int_t)faults[BB_ORAN_BAD_LENGTH], "weights",
                     (json_int_t)faults[BB_ORAN_BAD_WEIGHTS], "scales", (json_int_t)faults[BB_ORAN_BAD_SCALES],
                     "repeated", (json_int_t)faults[BB_ORAN_REPEATED]);
}

static json_t *cplane_json(const struct bb_stream_stats *stream, int numerology)
{
    json_t *plane = json_object(), *types = json_array(), *extensions = json_array();
    for (int type = 0; type < BB_COUNT(stream->section_types); type++) {
        if (stream->section_types[type])
            json_array_append_new(types, json_integer(type));
        if (type < 64 && stream->extensions >> type & 1)
            json_array_append_new(extensions, json_integer(type));
    }
    set_count(plane, "messages", stream->messages[BB_CONTROL_PLANE]);
    set(plane, "eaxc", ids_json(&stream->eaxc[BB_CONTROL_PLANE]));
    set(plane, "section_types", types);
    set(plane, "extensions", extensions);
    set(plane, "bad_extensions", faults_json(&stream->beams));
    set(plane, "beams", beams_json(&stream->beams));
    set(plane, "prbs", unless_zero(stream->control_prbs));
    set(plane, "timing", timing_json(stream, BB_CONTROL_PLANE, numerology));
    return plane;
}

static void add_oran(json_t *object, const struct bb_stream_stats *stream)
{
    struct bb_spacing spacing = bb_stream_spacing(stream);
    bool placed = bb_stream_plane(stream)->first_slot_key;
    set(object, "direction", json_string(bb_direction_name(stream->direction)));
    set(object, "scs_khz", placed ? json_integer(spacing.scs_khz) : NULL);
    set(object, "slot_ids_khz", placed ? json_integer(15 << spacing.numerology) : NULL);
    set(object, "scs_certain", json_boolean(placed && spacing.certain));
    set(object, "uplane",
        stream->messages[BB_USER_PLANE] > stream->prach ? uplane_json(stream, spacing.numerology) : NULL);
    set(object, "cplane", stream->messages[BB_CONTROL_PLANE] ? cplane_json(stream, spacing.numerology) : NULL);
    set(object, "prach",
        stream->prach ? json_pack("{sI so so?}", "messages", (json_int_t)stream->prach, "eaxc",
                                  ids_json(&stream->prach_eaxc), "format", format_json(&stream->prach_votes))
                      : NULL);
    set(object, "srs",
        stream->srs ? json_pack("{sI so so?}", "messages", (json_int_t)stream->srs, "eaxc", ids_json(&stream->srs_eaxc),
                                "timing", timing_json(stream, BB_SRS_PLANE, spacing.numerology))
                    : NULL);
    set_count(object, "fragments", stream->fragments);
    set_count(object, "malformed", stream->malformed);
    set_count(object, "wrong_payload_size", stream->wrong_size);
}

static json_t *stream_json(const struct bb_stream_stats *stream)
{
    const struct bb_packet_flow *flow = &stream->flow;
    bool split_8 = bb_stream_is_split_8(stream), tagged = flow->vlan != BB_NO_VLAN;
    json_t *object = json_pack(
        "{ss ss ss ss}", "split", split_8 ? "8" : "7.2", "transport", flow->family ? "udp" : "ethernet", "from",
        bb_describe_endpoint(flow->family, &flow->from).text, "to", bb_describe_endpoint(flow->family, &flow->to).text);
    set(object, "vlan", tagged ? json_integer(flow->vlan) : NULL);
    set(object, "vlan_priority", tagged ? json_integer(flow->priority) : NULL);
    if (split_8) {
        set_count(object, "messages", stream->messages[BB_USER_PLANE]);
        set(object, "antennas", ids_json(&stream->split_8.antennas));
        set(object, "fft_size", unless_zero(bb_stream_fft_size(stream)));
    } else {
        add_oran(object, stream);
    }
    set_count(object, "longest_message_bytes", stream->longest);
    set_count(object, "duplicates", stream->duplicates);
    set_count(object, "out_of_sequence", stream->out_of_order);
    return object;
}

/* These are of the busiest radio's uplink, or else its downlink, or else of whatever tells. */
static void add_summary(json_t *report, const struct bb_capture_stats *stats)
{
    struct bb_inspected_radio radio = bb_inspect_radio(stats);
    const struct bb_stream_stats *lead = radio.streams[radio.streams[BB_UPLINK] ? BB_UPLINK : BB_DOWNLINK];
    json_t *format = lead ? format_json(&lead->votes) : NULL, *directions = json_array();
    int prbs = 0;
    bool seen[BB_DIRECTIONS] = {false};
    for (int i = 0; i < stats->stream_count; i++) {
        const struct bb_stream_stats *stream = stats->streams[i];
        if (bb_stream_is_split_8(stream))
            continue;
        seen[stream->direction] = true;
        if (!lead || stream == radio.streams[stream->direction])
            prbs = bb_max(prbs, bb_stream_prbs(stream));
        format = format ? format : format_json(&stream->prach_votes);
    }
    for (enum bb_direction direction = BB_UPLINK; direction < BB_DIRECTIONS; direction++)
        if (seen[direction])
            json_array_append_new(directions, json_string(bb_direction_name(direction)));
    set(report, "directions", directions);
    set(report, "category", lead ? json_string(radio.category_b ? "B" : "A") : NULL);
    set(report, "prbs", unless_zero(prbs));
    for (const char *const *key = (const char *const[]){"iq_bits", "compression", "compression_header", NULL}; *key;
         key++)
        set(report, *key, json_incref(json_object_get(format, *key)));
    json_decref(format);
    int numerology = lead ? bb_stream_spacing(lead).numerology : 0;
    struct bb_slot_pattern pattern = bb_find_pattern(radio.streams, numerology);
    set(report, "scs_khz", lead ? json_integer(bb_stream_spacing(lead).scs_khz) : NULL);
    set(report, "slot_pattern", pattern.letters[0] ? json_string(pattern.letters) : NULL);
}

json_t *bb_inspect_json(const struct bb_capture *capture, const struct bb_capture_stats *stats)
{
    const struct bb_capture_status *counts = bb_capture_status(capture);
    json_t *report = json_object(), *other = json_object(), *streams = json_array();
    set(report, "link", json_string(bb_capture_status(capture)->link_name));
    set_count(report, "packets", counts->records);
    set(report, "seconds", json_real((double)bb_max64(stats->latest_ns - stats->earliest_ns, 0) / BB_SECOND));
    set(report, "cut_short", json_boolean(counts->damage[0]));
    set_count(report, "uplane_messages", stats->messages[BB_USER_PLANE]);
    set_count(report, "cplane_messages", stats->messages[BB_CONTROL_PLANE]);
    set(report, "vlans", ids_json(&stats->vlans));
    set(report, "eaxc", ids_json(&stats->eaxc));
    add_summary(report, stats);
    set_count(other, "ptp", counts->kinds[BB_RECORD_PTP]);
    set_count(other, "not_ecpri", counts->kinds[BB_RECORD_OTHER]);
    set_count(other, "other_ecpri_types", stats->other_types);
    set_count(other, "unreadable_ecpri", stats->unreadable);
    set_count(other, "cut_by_snap_length", counts->kinds[BB_RECORD_SNAPPED]);
    set_count(other, "in_ip_fragments", counts->kinds[BB_RECORD_FRAGMENT]);
    set_count(other, "of_unlisted_streams", stats->unlisted);
    set(report, "other", other);
    for (int i = 0; i < stats->stream_count; i++)
        json_array_append_new(streams, stream_json(stats->streams[i]));
    set(report, "streams", streams);
    char *yaml = bb_inspect_yaml(stats);
    set(report, "yaml", yaml ? json_string(yaml) : NULL);
    free(yaml);
    return report;
}
