#include "model/timeline.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "report/trace_event.h"

bool bb_timeline_add(struct bb_timeline *timeline, const struct bb_mark *mark)
{
    if (timeline->count == timeline->room) {
        struct bb_mark *more = realloc(timeline->marks, (2 * timeline->room + 256) * sizeof *more);
        if (!more)
            return false;
        timeline->marks = more;
        timeline->room = 2 * timeline->room + 256;
    }
    timeline->marks[timeline->count++] = *mark;
    return true;
}

void bb_timeline_free(struct bb_timeline *timeline)
{
    free(timeline->marks);
    *timeline = (struct bb_timeline){0};
}

static const char *lane_kind(const struct bb_scenario *scenario, int device, int lane)
{
    struct bb_profile profile = bb_sim_profile(&scenario->pool.models[device]);
    return bb_lane_kind(&profile, lane);
}

/* The lanes of a device that have marks, a bit each. */
static unsigned lanes_used(const struct bb_timeline *timeline, int device)
{
    unsigned lanes = 0;
    for (size_t i = 0; i < timeline->count; i++)
        lanes |= (unsigned)(timeline->marks[i].device == device) << timeline->marks[i].lane;
    return lanes;
}

static void write_event(FILE *file, json_t *event, bool first)
{
    fputs(first ? "\n" : ",\n", file);
    json_dumpf(event, file, JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(event);
}

void bb_timeline_write_trace(const struct bb_timeline *timeline, const struct bb_scenario *scenario, FILE *file)
{
    fprintf(file, "{\"otherData\":{\"modelled\":true,\"policy\":\"%s\"},\"traceEvents\":[",
            bb_policy_names[scenario->tuning.policy]);
    for (int device = 0; device < scenario->pool.devices; device++) {
        json_t *name = json_sprintf("sim%d, modelled %s", device, scenario->pool.models[device].name);
        write_event(file, bb_trace_name_event("process_name", device, 0, name), device == 0);
        for (unsigned left = lanes_used(timeline, device); left; left &= left - 1) {
            int lane = __builtin_ctz(left);
            name = json_sprintf("%s %d", lane_kind(scenario, device, lane), lane);
            write_event(file, bb_trace_name_event("thread_name", device, lane, name), false);
        }
    }
    for (size_t i = 0; i < timeline->count; i++) {
        const struct bb_mark *mark = &timeline->marks[i];
        json_t *args = json_pack(
            "{ss si ss sI sI}", "cell", scenario->shapes[mark->cell % scenario->shape_count].config->name, "copy",
            mark->cell / scenario->shape_count, "direction", bb_flow_name(mark->flow), "slot", (json_int_t)mark->number,
            bb_instr_moves(mark->instr.type) ? "bytes" : "operations", (json_int_t)mark->instr.work);
        write_event(file,
                    bb_trace_span_event(bb_instr_traits(mark->instr.type)->name, mark->device, mark->lane,
                                        mark->start_ns, mark->end_ns, args),
                    false);
    }
    fputs("\n]}\n", file);
}

enum { LEFT = 110, TOP = 76, WIDTH = 1000, ROW = 14, GAP = 8, LETTER = 6 };

static const char *const colours[BB_INSTR_TYPES] = {
    [BB_INSTR_LOAD_PLAN] = "#bab0ac",
    [BB_INSTR_LOAD] = "#79706e",
    [BB_INSTR_FFT] = "#4e79a7",
    [BB_INSTR_UNPACK] = "#a0cbe8",
    [BB_INSTR_MEASURE] = "#b6992d",
    [BB_INSTR_DMRS_BEAM_WEIGHTS] = "#d37295",
    [BB_INSTR_BEAMFORM] = "#b07aa1",
    [BB_INSTR_ESTIMATE] = "#f28e2b",
    [BB_INSTR_WEIGHTS] = "#e15759",
    [BB_INSTR_EQUALIZE] = "#59a14f",
    [BB_INSTR_DECODE] = "#499894",
    [BB_INSTR_SRS_ESTIMATE] = "#ffbe7d",
    [BB_INSTR_RZF_WEIGHTS] = "#a3202c",
    [BB_INSTR_TRACK] = "#f1ce63",
    [BB_INSTR_DEMAP] = "#8cd17d",
    [BB_INSTR_ENCODE] = "#17becf",
    [BB_INSTR_MODULATE] = "#1b6b3a",
    [BB_INSTR_PRECODE] = "#6a3d9a",
    [BB_INSTR_IFFT] = "#1f3a70",
    [BB_INSTR_PACK] = "#fabfd2",
    [BB_INSTR_STORE] = "#9d7660",
    [BB_INSTR_COPY] = "#222222",
    [BB_INSTR_ANTENNA_NOISE] = "#7f6a1f",
    [BB_INSTR_IRC_COVARIANCE] = "#ff9d9a",
    [BB_INSTR_UNPACK_BEAMFORM_DMRS] = "#d4a6c8",
    [BB_INSTR_UNPACK_BEAMFORM_DEMAP] = "#2f7f2a",
    [BB_INSTR_UNPACK_SRS_ESTIMATE] = "#d7b5a6",
    [BB_INSTR_MODULATE_PRECODE_PACK] = "#4b2a73",
    [BB_INSTR_DATA_CFO] = "#86bcb6",
};

/* Gives each lane that was used a row, and returns the height of all. */
static int lay_out(const struct bb_timeline *timeline, int devices, int tops[BB_MAX_DEVICES][BB_MAX_LANES])
{
    int top = TOP;
    for (int device = 0; device < devices; device++, top += GAP)
        for (unsigned left = lanes_used(timeline, device); left; left &= left - 1, top += ROW)
            tops[device][__builtin_ctz(left)] = top;
    return top;
}

static void draw_legend(const struct bb_timeline *timeline, FILE *file)
{
    unsigned types = 0;
    for (size_t i = 0; i < timeline->count; i++)
        types |= 1u << timeline->marks[i].instr.type;
    for (int x = LEFT, y = 21, width; types; types &= types - 1, x += width) {
        const char *name = bb_instr_traits((enum bb_instr_type)__builtin_ctz(types))->name;
        width = LETTER * (int)strlen(name) + 24;
        if (x + width > LEFT + WIDTH + 30) {
            x = LEFT;
            y += 12;
        }
        fprintf(file, "<rect x='%d' y='%d' width='10' height='10' fill='%s'/><text x='%d' y='%d'>%s</text>\n", x, y,
                colours[__builtin_ctz(types)], x + 13, y + 9, name);
    }
}

void bb_timeline_write_svg(const struct bb_timeline *timeline, const struct bb_scenario *scenario, FILE *file)
{
    int tops[BB_MAX_DEVICES][BB_MAX_LANES] = {{0}}, bottom = lay_out(timeline, scenario->pool.devices, tops);
    int64_t end_ns = timeline->span_ns, tick_ns = scenario->shapes[0].slot_ns;
    for (size_t i = 0; i < timeline->count; i++)
        end_ns = bb_max64(end_ns, timeline->marks[i].end_ns);
    double scale = WIDTH / (double)end_ns;
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='11'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n"
            "<text x='%d' y='17' font-size='13'>Modelled timeline: %d cell%s under %s</text>\n",
            LEFT + WIDTH + 30, bottom, LEFT, scenario->cells, scenario->cells == 1 ? "" : "s",
            bb_policy_names[scenario->tuning.policy]);
    draw_legend(timeline, file);
    tick_ns *= end_ns / tick_ns / 16 + 1;
    for (int64_t at_ns = 0; at_ns <= end_ns; at_ns += tick_ns)
        fprintf(file, "<path d='M%.1f %dV%d' stroke='#ccc'/><text x='%.1f' y='%d' text-anchor='middle'>%g ms</text>\n",
                LEFT + (double)at_ns * scale, TOP - 4, bottom, LEFT + (double)at_ns * scale, TOP - 8,
                (double)at_ns / BB_MS);
    for (int device = 0; device < scenario->pool.devices; device++)
        for (int lane = 0; lane < BB_MAX_LANES; lane++)
            if (tops[device][lane])
                fprintf(file, "<text x='6' y='%d'>sim%d %s %d</text>\n", tops[device][lane] + 10, device,
                        lane_kind(scenario, device, lane), lane);
    for (size_t i = 0; i < timeline->count; i++) {
        const struct bb_mark *mark = &timeline->marks[i];
        fprintf(file, "<rect x='%.1f' y='%d' width='%.1f' height='%d' fill='%s'><title>%s, cell ",
                LEFT + (double)mark->start_ns * scale, tops[mark->device][mark->lane],
                fmax((double)(mark->end_ns - mark->start_ns) * scale, 0.5), ROW - 2, colours[mark->instr.type],
                bb_instr_traits(mark->instr.type)->name);
        bb_text_print_xml(file, scenario->shapes[mark->cell % scenario->shape_count].config->name);
        fprintf(file, ", copy %d, %s slot %" PRId64 "</title></rect>\n", mark->cell / scenario->shape_count,
                bb_flow_name(mark->flow), mark->number);
    }
    fputs("</svg>\n", file);
}
