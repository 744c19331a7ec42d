/* The report of `bbpool inspect`, for people. */
#include "base/log.h"
#include "tools/bbpool/inspect.h"

enum { MOST_LISTED = 32 };

/* NULL for null. */
static json_t *part(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static long long whole(const json_t *object, const char *key)
{
    return json_integer_value(part(object, key));
}

static double real(const json_t *object, const char *key)
{
    return json_real_value(part(object, key));
}

static const char *word(const json_t *object, const char *key)
{
    return json_string_value(part(object, key));
}

/* With runs as in 0-3. */
static void print_list(FILE *file, const char *before, const json_t *list)
{
    for (size_t i = 0, end, listed = 0; i < json_array_size(list); i = end, listed++) {
        long long first = json_integer_value(json_array_get(list, i));
        for (end = i + 1; end < json_array_size(list) &&
                          json_integer_value(json_array_get(list, end)) == first + (long long)(end - i);)
            end++;
        if (listed == MOST_LISTED) {
            fprintf(file, " and %zu more", json_array_size(list) - i);
            return;
        }
        fprintf(file, "%s%lld", i ? ", " : before, first);
        if (end - i > 1)
            fprintf(file, "-%lld", first + (long long)(end - i) - 1);
    }
}

struct counted {
    const char *key, *what;
};

/* A line of the counts that are not 0, if any is. */
static void print_counts(FILE *file, const char *title, const json_t *object, const struct counted *counts)
{
    int printed = 0;
    for (; counts->key; counts++)
        if (whole(object, counts->key))
            fprintf(file, "%s%lld %s", printed++ ? ", " : title, whole(object, counts->key), counts->what);
    fputs(printed ? "\n" : "", file);
}

static void print_candidate(FILE *file, const char *before, const json_t *format)
{
    fprintf(file, "%s%lld PRBs, compression %s, %lld bits, %s header", before, whole(format, "prbs"),
            word(format, "compression"), whole(format, "iq_bits"), word(format, "compression_header"));
}

static void print_format(FILE *file, const json_t *format)
{
    if (!format) {
        fputs("    format   none fits the sections' lengths\n", file);
        return;
    }
    print_candidate(file, "    format   ", format);
    fputs(json_is_true(part(format, "num_prbu_zero")) ? ", numPrbu 0" : "", file);
    if (whole(format, "messages_in_other_formats"))
        fprintf(file, "; %lld in other formats", whole(format, "messages_in_other_formats"));
    for (size_t i = 0; i < json_array_size(part(format, "alternatives")); i++)
        print_candidate(file, "\n             ambiguous: as long would be ",
                        json_array_get(part(format, "alternatives"), i));
    fputc('\n', file);
}

static void print_timing(FILE *file, const json_t *timing)
{
    const json_t *gps = part(timing, "gps");
    if (gps)
        fprintf(
            file,
            "    timing   %+.1f to %+.1f us from their symbols' starts by GPS time, %+.1f on average; stamps in %s\n",
            real(gps, "least_us"), real(gps, "most_us"), real(gps, "mean_us"), word(gps, "stamps"));
    else if (timing)
        fprintf(file, "    timing   within %.1f us of each other, against their symbols' times; not on GPS time\n",
                real(timing, "spread_us"));
}

static void print_grid(FILE *file, const json_t *grid)
{
    const json_t *first = part(grid, "first"), *last = part(grid, "last");
    fprintf(file, "    slots    %lld of the %lld from frameId %lld slot %lld to frameId %lld slot %lld\n",
            whole(grid, "slots"), whole(grid, "span_slots"), whole(first, "frame_id"), whole(first, "slot"),
            whole(last, "frame_id"), whole(last, "slot"));
    fprintf(file, "    gaps     %lld slot%s missing, at most %lld empty in a row; %lld of %lld symbols not full\n",
            whole(grid, "missing_slots"), bb_plural(whole(grid, "missing_slots")), whole(grid, "longest_gap_slots"),
            whole(grid, "partial_symbols"), whole(grid, "symbols"));
}

static const json_t *begin_plane(FILE *file, const char *title, const json_t *plane)
{
    if (plane) {
        fprintf(file, "  %-10s %lld message%s", title, whole(plane, "messages"), bb_plural(whole(plane, "messages")));
        print_list(file, ", eAxC ", part(plane, "eaxc"));
        fputc('\n', file);
    }
    return plane;
}

static void print_planes(FILE *file, const json_t *stream)
{
    const json_t *plane;
    if (part(stream, "scs_khz"))
        fprintf(file, "  spacing    %lld kHz%s\n", whole(stream, "scs_khz"),
                json_is_true(part(stream, "scs_certain")) ? "" : ", as a guess");
    if (whole(stream, "slot_ids_khz") != whole(stream, "scs_khz"))
        fprintf(file, "             slots are counted as at %lld kHz, which cells do not support\n",
                whole(stream, "slot_ids_khz"));
    if ((plane = begin_plane(file, "U-plane", part(stream, "uplane")))) {
        print_format(file, part(plane, "format"));
        print_counts(file, "             ", plane,
                     (const struct counted[]){{"messages_in_no_format", "in no format"}, {0}});
        if (part(plane, "grid"))
            print_grid(file, part(plane, "grid"));
        print_timing(file, part(plane, "timing"));
    }
    if ((plane = begin_plane(file, "PRACH", part(stream, "prach"))))
        print_format(file, part(plane, "format"));
    if ((plane = begin_plane(file, "C-plane", part(stream, "cplane")))) {
        fputs("    sections", file);
        print_list(file, " of type ", part(plane, "section_types"));
        print_list(file, "; extensions ", part(plane, "extensions"));
        if (part(plane, "prbs"))
            fprintf(file, "; %lld PRBs", whole(plane, "prbs"));
        fputc('\n', file);
        print_timing(file, part(plane, "timing"));
    }
}

static void print_stream(FILE *file, const json_t *stream)
{
    static const struct counted oddities[] = {{"duplicates", "duplicates"},
                                              {"out_of_sequence", "sequence ids out of order"},
                                              {"fragments", "transport fragments"},
                                              {"malformed", "malformed"},
                                              {"wrong_payload_size", "with a wrong eCPRI payload size"},
                                              {0}};
    fprintf(file, "\n%s, %s from %s to %s", part(stream, "direction") ? word(stream, "direction") : "split 8",
            word(stream, "transport"), word(stream, "from"), word(stream, "to"));
    if (part(stream, "vlan"))
        fprintf(file, ", VLAN %lld, priority %lld", whole(stream, "vlan"), whole(stream, "vlan_priority"));
    fputc('\n', file);
    if (part(stream, "direction")) {
        print_planes(file, stream);
    } else {
        fprintf(file, "  samples    %lld messages, FFT of %lld", whole(stream, "messages"), whole(stream, "fft_size"));
        print_list(file, ", antennas ", part(stream, "antennas"));
        fputc('\n', file);
    }
    print_counts(file, "  of these   ", stream, oddities);
}

void bb_inspect_print(const json_t *report, FILE *file)
{
    static const struct counted others[] = {{"ptp", "of PTP"},
                                            {"not_ecpri", "not eCPRI"},
                                            {"other_ecpri_types", "of other eCPRI types"},
                                            {"unreadable_ecpri", "with unreadable eCPRI headers"},
                                            {"cut_by_snap_length", "cut by the snap length"},
                                            {"in_ip_fragments", "in IP fragments"},
                                            {"of_unlisted_streams", "of further streams"},
                                            {0}};
    fprintf(file, "%lld packet%s (%s), with %lld U-plane and %lld C-plane messages in %.6f s\n",
            whole(report, "packets"), bb_plural(whole(report, "packets")), word(report, "link"),
            whole(report, "uplane_messages"), whole(report, "cplane_messages"), real(report, "seconds"));
    print_counts(file, "Passed over: ", part(report, "other"), others);
    if (part(report, "slot_pattern"))
        fprintf(file, "Slots repeat as %s (S: in part, B: both directions, -: empty)\n", word(report, "slot_pattern"));
    for (size_t i = 0; i < json_array_size(part(report, "streams")); i++)
        print_stream(file, json_array_get(part(report, "streams"), i));
    if (part(report, "yaml"))
        fprintf(file, "\n%s", word(report, "yaml"));
}
