/* `bbpool inspect`: what a capture holds, with no configuration. */

#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "recording/capture_report.h"
#include "report/table.h"
#include "tools/bbpool/commands.h"

enum { MOST_LISTED = 32 };

/* With runs as in 0-3. */
static void print_list(const char *before, const json_t *list)
{
    for (size_t i = 0, end, listed = 0; i < json_array_size(list); i = end, listed++) {
        long long first = json_integer_value(json_array_get(list, i));
        for (end = i + 1; end < json_array_size(list) &&
                          json_integer_value(json_array_get(list, end)) == first + (long long)(end - i);)
            end++;
        if (listed == MOST_LISTED) {
            printf(" and %zu more", json_array_size(list) - i);
            return;
        }
        printf("%s%lld", i ? ", " : before, first);
        if (end - i > 1)
            printf("-%lld", first + (long long)(end - i) - 1);
    }
}

struct counted {
    const char *key, *what;
};

/* A line of the counts that are not 0, if any is. */
static void print_counts(const char *title, const json_t *object, const struct counted *counts)
{
    int printed = 0;
    for (; counts->key; counts++)
        if (bb_whole_at(object, counts->key))
            printf("%s%lld %s", printed++ ? ", " : title, bb_whole_at(object, counts->key), counts->what);
    fputs(printed ? "\n" : "", stdout);
}

static void print_candidate(const char *before, const json_t *format)
{
    printf("%s%lld PRBs, compression %s, %lld bits, %s header", before, bb_whole_at(format, "prbs"),
           bb_text_at(format, "compression"), bb_whole_at(format, "iq_bits"), bb_text_at(format, "compression_header"));
}

static void print_format(const json_t *format)
{
    if (!format) {
        fputs("    format   none fits the sections' lengths\n", stdout);
        return;
    }
    print_candidate("    format   ", format);
    fputs(json_is_true(bb_json_at(format, "num_prbu_zero")) ? ", numPrbu 0" : "", stdout);
    if (bb_whole_at(format, "messages_in_other_formats"))
        printf("; %lld in other formats", bb_whole_at(format, "messages_in_other_formats"));
    for (size_t i = 0; i < json_array_size(bb_json_at(format, "alternatives")); i++)
        print_candidate("\n             ambiguous: as long would be ",
                        json_array_get(bb_json_at(format, "alternatives"), i));
    putchar('\n');
}

static void print_timing(const json_t *timing)
{
    const json_t *gps = bb_json_at(timing, "gps");
    if (gps)
        printf(
            "    timing   %+.1f to %+.1f us from their symbols' starts by GPS time, %+.1f on average; stamps in %s\n",
            bb_number_at(gps, "least_us"), bb_number_at(gps, "most_us"), bb_number_at(gps, "mean_us"),
            bb_text_at(gps, "stamps"));
    else if (timing)
        printf("    timing   within %.1f us of each other, against their symbols' times; not on GPS time\n",
               bb_number_at(timing, "spread_us"));
}

static void print_grid(const json_t *grid)
{
    const json_t *first = bb_json_at(grid, "first"), *last = bb_json_at(grid, "last");
    printf("    slots    %lld of the %lld from frameId %lld slot %lld to frameId %lld slot %lld\n",
           bb_whole_at(grid, "slots"), bb_whole_at(grid, "span_slots"), bb_whole_at(first, "frame_id"),
           bb_whole_at(first, "slot"), bb_whole_at(last, "frame_id"), bb_whole_at(last, "slot"));
    printf("    gaps     %lld slot%s missing, at most %lld empty in a row; %lld of %lld symbols not full\n",
           bb_whole_at(grid, "missing_slots"), bb_plural(bb_whole_at(grid, "missing_slots")),
           bb_whole_at(grid, "longest_gap_slots"), bb_whole_at(grid, "partial_symbols"), bb_whole_at(grid, "symbols"));
}

static const json_t *begin_plane(const char *title, const json_t *plane)
{
    if (plane) {
        printf("  %-10s %lld message%s", title, bb_whole_at(plane, "messages"),
               bb_plural(bb_whole_at(plane, "messages")));
        print_list(", eAxC ", bb_json_at(plane, "eaxc"));
        putchar('\n');
    }
    return plane;
}

static void print_beams(const json_t *beams)
{
    const json_t *ranges = bb_json_at(beams, "ids"), *weights = bb_json_at(beams, "weights");
    size_t runs = json_array_size(ranges);
    printf("    beams    %lld id%s", bb_whole_at(beams, "count"), bb_plural(bb_whole_at(beams, "count")));
    if (runs)
        printf(" from %lld to %lld", json_integer_value(json_array_get(json_array_get(ranges, 0), 0)),
               json_integer_value(json_array_get(json_array_get(ranges, runs - 1), 1)));
    putchar('\n');
    if (!weights)
        return;
    printf("    weights  %lld vector%s for %lld antennas, mostly with compression %s and %lld bits",
           bb_whole_at(weights, "vectors"), bb_plural(bb_whole_at(weights, "vectors")),
           bb_whole_at(weights, "antennas"), bb_text_at(weights, "compression"), bb_whole_at(weights, "bits"));
    if (bb_json_at(weights, "bundle_prbs"))
        printf(", in bundles of %lld PRB%s", bb_whole_at(weights, "bundle_prbs"),
               bb_plural(bb_whole_at(weights, "bundle_prbs")));
    putchar('\n');
}

static void print_control(const json_t *plane)
{
    static const struct counted faults[] = {{"length", "extensions of a wrong length"},
                                            {"weights", "with unusable weights"},
                                            {"scales", "with unusable scales"},
                                            {"repeated", "repeated"},
                                            {0}};
    fputs("    sections", stdout);
    print_list(" of type ", bb_json_at(plane, "section_types"));
    print_list("; extensions ", bb_json_at(plane, "extensions"));
    if (bb_json_at(plane, "prbs"))
        printf("; %lld PRBs", bb_whole_at(plane, "prbs"));
    putchar('\n');
    print_counts("    bad      ", bb_json_at(plane, "bad_extensions"), faults);
    if (bb_json_at(plane, "beams"))
        print_beams(bb_json_at(plane, "beams"));
    print_timing(bb_json_at(plane, "timing"));
}

static void print_planes(const json_t *stream)
{
    const json_t *plane;
    if (bb_json_at(stream, "scs_khz"))
        printf("  spacing    %lld kHz%s\n", bb_whole_at(stream, "scs_khz"),
               json_is_true(bb_json_at(stream, "scs_certain")) ? "" : ", as a guess");
    if (bb_whole_at(stream, "slot_ids_khz") != bb_whole_at(stream, "scs_khz"))
        printf("             slots are counted as at %lld kHz, which cells do not support\n",
               bb_whole_at(stream, "slot_ids_khz"));
    if ((plane = begin_plane("U-plane", bb_json_at(stream, "uplane")))) {
        print_format(bb_json_at(plane, "format"));
        print_counts("             ", plane, (const struct counted[]){{"messages_in_no_format", "in no format"}, {0}});
        if (bb_json_at(plane, "grid"))
            print_grid(bb_json_at(plane, "grid"));
        print_timing(bb_json_at(plane, "timing"));
    }
    if ((plane = begin_plane("PRACH", bb_json_at(stream, "prach"))))
        print_format(bb_json_at(plane, "format"));
    if ((plane = begin_plane("SRS", bb_json_at(stream, "srs"))))
        print_timing(bb_json_at(plane, "timing"));
    if ((plane = begin_plane("C-plane", bb_json_at(stream, "cplane"))))
        print_control(plane);
}

static void print_stream(const json_t *stream)
{
    static const struct counted oddities[] = {{"duplicates", "duplicates"},
                                              {"out_of_sequence", "sequence ids out of order"},
                                              {"fragments", "transport fragments"},
                                              {"malformed", "malformed"},
                                              {"wrong_payload_size", "with a wrong eCPRI payload size"},
                                              {0}};
    printf("\n%s, %s from %s to %s", bb_json_at(stream, "direction") ? bb_text_at(stream, "direction") : "split 8",
           bb_text_at(stream, "transport"), bb_text_at(stream, "from"), bb_text_at(stream, "to"));
    if (bb_json_at(stream, "vlan"))
        printf(", VLAN %lld, priority %lld", bb_whole_at(stream, "vlan"), bb_whole_at(stream, "vlan_priority"));
    putchar('\n');
    if (bb_json_at(stream, "direction")) {
        print_planes(stream);
    } else {
        printf("  samples    %lld messages, FFT of %lld", bb_whole_at(stream, "messages"),
               bb_whole_at(stream, "fft_size"));
        print_list(", antennas ", bb_json_at(stream, "antennas"));
        putchar('\n');
    }
    print_counts("  of these   ", stream, oddities);
}

static void print_report(const json_t *report)
{
    static const struct counted others[] = {{"ptp", "of PTP"},
                                            {"not_ecpri", "not eCPRI"},
                                            {"other_ecpri_types", "of other eCPRI types"},
                                            {"unreadable_ecpri", "with unreadable eCPRI headers"},
                                            {"cut_by_snap_length", "cut by the snap length"},
                                            {"in_ip_fragments", "in IP fragments"},
                                            {"of_unlisted_streams", "of further streams"},
                                            {0}};
    printf("%lld packet%s (%s), with %lld U-plane and %lld C-plane messages in %.6f s\n",
           bb_whole_at(report, "packets"), bb_plural(bb_whole_at(report, "packets")), bb_text_at(report, "link"),
           bb_whole_at(report, "uplane_messages"), bb_whole_at(report, "cplane_messages"),
           bb_number_at(report, "seconds"));
    print_counts("Passed over: ", bb_json_at(report, "other"), others);
    if (bb_json_at(report, "slot_pattern"))
        printf("Slots repeat as %s (S: in part, B: both directions, -: empty)\n", bb_text_at(report, "slot_pattern"));
    for (size_t i = 0; i < json_array_size(bb_json_at(report, "streams")); i++)
        print_stream(json_array_get(bb_json_at(report, "streams"), i));
    if (bb_json_at(report, "yaml"))
        printf("\n%s", bb_text_at(report, "yaml"));
}

static bool as_json;
static const char *svg_path;

static bool gather_stats(struct bb_capture *capture, struct bb_capture_stats *stats, struct bb_error *error)
{
    struct bb_captured packet;
    int read;
    while ((read = bb_capture_next(capture, &packet, error)) > 0)
        if (!bb_capture_stats_add(stats, &packet, error))
            return false;
    bb_capture_stats_finish(stats);
    return read == 0;
}

static bool inspect(struct bb_capture *capture, struct bb_capture_stats *stats, struct bb_error *error)
{
    if (!svg_path)
        bb_capture_forgo_rewind(capture);
    if (!gather_stats(capture, stats, error))
        return false;
    json_t *report = bb_inspect_json(capture, stats);
    if (!report)
        return bb_fail(error, "out of memory");
    if (as_json)
        bb_print_json_line(stdout, json_incref(report), 9);
    else
        print_report(report);
    json_decref(report);
    fflush(stdout); /* both may go to one file */
    bb_capture_warn(capture);
    int64_t records = bb_capture_status(capture)->records;
    if (!stats->stream_count)
        bb_log(BB_LOG_WARNING, "%s has no fronthaul message that can be read, in %" PRId64 " packet%s",
               bb_capture_status(capture)->name, records, bb_plural(records));
    return !svg_path || bb_inspect_draw(capture, stats, svg_path, error);
}

static bool run(char *const *operands, struct bb_error *error)
{
    struct bb_capture *capture = NULL;
    struct bb_capture_stats *stats = NULL;
    bool done = (!svg_path || bb_file_check(svg_path, error)) && (capture = bb_capture_open(operands[0], error)) &&
                (stats = bb_capture_stats_create(error)) && inspect(capture, stats, error);
    bb_capture_stats_destroy(stats);
    bb_capture_close(capture);
    return done;
}

static const struct bb_option options[] = {
    {"json", NULL, "print one JSON object", .flag = &as_json},
    {"svg", "FILE", "draw the power over the resource grid there", .text = &svg_path},
    {0},
};

const struct bb_command bb_inspect_command = {
    .name = "bbpool inspect",
    .usage = "CAPTURE [OPTIONS]",
    .about = "Says what a pcap or pcapng capture of an O-RAN fronthaul holds: directions, addresses, eAxC ids,\n"
             "compression, beams, timing and gaps. It ends with a fronthaul: block to paste into a cell.",
    .options = options,
    .operands = {1, 1},
    .run = run,
};
