/* A file as a capture: through its statistics and their analysis, and through the fit to a cell into slots. */
#include "tests/fuzz/fuzz.h"

#include "base/log.h"
#include "recording/capture_analysis.h"
#include "recording/capture_match.h"
#include "recording/capture_report.h"
#include "recording/capture_slots.h"

static struct bb_capture *open_input(const uint8_t *data, size_t size)
{
    struct bb_error error;
    struct bb_capture *capture = bb_capture_adopt(fmemopen((void *)data, size, "r"), "input", &error);
    if (!capture)
        require_message(&error);
    return capture;
}

static void check_stream(const struct bb_stream_stats *stream, const struct bb_stream_stats *other)
{
    struct bb_spacing spacing = bb_stream_spacing(stream);
    REQUIRE(spacing.numerology < BB_NUMEROLOGIES && bb_stream_prbs(stream) <= BB_MAX_PRBS);
    REQUIRE(stream->fullest_symbols <= stream->symbols);
    if (!bb_stream_has_grid(stream))
        return;
    const struct bb_stream_stats *const pair[] = {stream, bb_stream_has_grid(other) ? other : NULL};
    struct bb_slot_pattern pattern = bb_find_pattern(pair, spacing.numerology);
    REQUIRE(strspn(pattern.letters, "DUSB-") == strlen(pattern.letters));
    REQUIRE(bb_stream_missing_slots(stream, spacing.numerology) >= 0);
    REQUIRE(bb_stream_timing(stream, BB_USER_PLANE, spacing.numerology).spread_ns >= 0);
}

static void gather_stats(struct bb_capture *capture)
{
    struct bb_error error;
    struct bb_capture_stats *stats = bb_capture_stats_create(&error);
    for (struct bb_captured packet; bb_capture_next(capture, &packet, &error) > 0;)
        REQUIRE(bb_capture_stats_add(stats, &packet, &error));
    bb_capture_stats_finish(stats);
    int64_t listed = 0;
    for (int i = 0; i < stats->stream_count; i++) {
        check_stream(stats->streams[i], stats->streams[stats->stream_count - 1 - i]);
        listed += stats->streams[i]->messages[BB_USER_PLANE] + stats->streams[i]->messages[BB_CONTROL_PLANE];
    }
    REQUIRE(listed + stats->unlisted == stats->messages[BB_USER_PLANE] + stats->messages[BB_CONTROL_PLANE]);
    json_decref(bb_inspect_json(capture, stats));
    bb_capture_stats_destroy(stats);
}

static void read_slots(struct bb_capture *capture, enum bb_split split)
{
    const struct bb_wire wire = {.vlan = 5, .formats = {{BB_COMPRESSION_BFP, 9, BB_HEADER_STATIC}}};
    struct bb_cell cell = {.scs_khz = 30,
                           .prbs = 1,
                           .antennas = 1,
                           .fft_size = 128,
                           .tdd_pattern = "DSUUU",
                           .special_uplink = 2,
                           .split = split,
                           .compression = BB_COMPRESSION_BFP,
                           .iq_bits = 9};
    struct bb_capture_slots_options options = {&wire, .near = -1};
    struct bb_error error;
    if (!bb_capture_match(
            capture, &cell,
            &(struct bb_capture_match_options){.wire = &wire, .expected = &(struct bb_expected_grants){0}},
            &options.flow, &error)) {
        require_message(&error);
        return;
    }
    struct bb_capture_slots *reader = bb_capture_slots_create(capture, &cell, &options, &error);
    const void *rows;
    for (int64_t number, last = -1; bb_capture_slots_next(reader, &number, &rows, &error) > 0; last = number)
        REQUIRE(number > last && rows && bb_cell_symbols(&cell, number));
    bb_capture_slots_warn(reader);
    bb_capture_slots_destroy(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bb_log_set_level(BB_LOG_ERROR);
    for (int use = 0; size && use < 3; use++) {
        struct bb_capture *capture = open_input(data, size);
        if (capture && use == 0)
            gather_stats(capture);
        else if (capture)
            read_slots(capture, use == 1 ? BB_SPLIT_7_2 : BB_SPLIT_8);
        bb_capture_close(capture);
    }
    return 0;
}
