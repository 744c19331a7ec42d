#include "fronthaul/assembly/assembler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "fronthaul/assembly/assembler_state.h"

static void count_packet(struct bb_assembler *assembler, size_t length)
{
    bb_assembler_count_one(assembler, BB_RX_PACKETS);
    bb_counter_add(&assembler->stats.counts[BB_RX_BYTES], length);
}

void bb_assembler_add(struct bb_assembler *assembler, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    count_packet(assembler, length);
    bb_assembler_route(assembler, bytes, length, arrival_ns);
}

void bb_assembler_set_host(struct bb_assembler *assembler, uint64_t host)
{
    assembler->host = bb_assembler_host_of(assembler, host);
}

void bb_assembler_set_radio(struct bb_assembler *assembler, int radio)
{
    assembler->dissector.radio = radio;
}

void bb_assembler_add_frame(struct bb_assembler *assembler, const struct bb_frame *frame, int64_t arrival_ns)
{
    count_packet(assembler, frame->length);
    if (bb_dissector_admits(&assembler->dissector, frame))
        bb_assembler_route(assembler, frame->payload, frame->length, arrival_ns);
}

bool bb_assembler_claims(const struct bb_assembler *assembler, const struct bb_frame *frame)
{
    return bb_dissector_claims(&assembler->dissector, frame);
}

bool bb_assembler_claims_datagram(const struct bb_assembler *assembler, int radio, const uint8_t *bytes, size_t length)
{
    return bb_dissector_has_id(&assembler->dissector, radio, bytes, length);
}

void bb_assembler_set_time(struct bb_assembler *assembler, int64_t gps_offset_ns, int64_t now_ns)
{
    const struct bb_air_clock *old = &assembler->clock;
    struct bb_air_clock clock =
        bb_air_clock_of_gps(&assembler->dissector.wire, assembler->options.slot_ns, gps_offset_ns, now_ns);
    bool stepped = !old->running || llabs(bb_air_clock_start(old, clock.number) - clock.start_ns) > clock.slot_ns;
    clock.epoch = old->epoch + stepped;
    /* Open slots would wait for times that are no more, and numbers that have been used may come again. */
    if (stepped && assembler->stream != BB_NO_STREAM) {
        bb_assembler_flush(assembler);
        assembler->stream = BB_NO_STREAM;
        if (assembler->prach)
            bb_prach_store_clear(assembler->prach);
    }
    assembler->clock = clock;
}

static bool check(const struct bb_cell *cell, const struct bb_assembler_options *options, struct bb_error *error)
{
    if (cell->sample_format != BB_SAMPLES_CI16)
        return bb_invalid(error, "the fronthaul carries 16-bit samples, but the cell's are floating-point");
    if (options->slot_ns < 1 || options->wait_ns < 0)
        return bb_invalid(error, "the slot length must be positive, and the wait must not be negative");
    if (options->max_open < 1 || options->max_open > BB_ASSEMBLER_MAX_OPEN)
        return bb_invalid(error, "%d open slots: 1 to %d are allowed", options->max_open, BB_ASSEMBLER_MAX_OPEN);
    return true;
}

static void set_timing(struct bb_assembler *assembler)
{
    const struct bb_cell *cell = &assembler->cell;
    const struct bb_wire *wire = &assembler->dissector.wire;
    struct bb_window window =
        cell->direction == BB_UPLINK ? wire->ta4 : (struct bb_window){-wire->t1a_up.max_us, -wire->t1a_up.min_us};
    double ns_per_us = (double)assembler->options.slot_ns / (double)bb_cell_slot_ns(cell) * BB_US;
    assembler->by_system = wire->clock == BB_CLOCK_SYSTEM && !assembler->options.offline;
    assembler->window_min_ns = (int64_t)(window.min_us * ns_per_us);
    assembler->window_max_ns = (int64_t)(window.max_us * ns_per_us);
    assembler->cycle = (int64_t)BB_ORAN_FRAMES * bb_cell_slots_per_frame(cell);
    if (!assembler->options.near)
        assembler->options.near = (int64_t)BB_FRAMES * bb_cell_slots_per_frame(cell) + assembler->cycle / 2;
    assembler->options.wire = wire;
}

/* A capture's reader asks for a slot's rows only when it may be many slots further on. */
static bool make_prach_store(struct bb_assembler *assembler, int room, struct bb_error *error)
{
    enum { LIVE_SLOTS = 4, OFFLINE_SLOTS = 20 };
    int slots = assembler->options.offline ? OFFLINE_SLOTS : LIVE_SLOTS;
    if (!(assembler->prach = bb_prach_store_create(&assembler->cell, slots, error)) ||
        !(assembler->prach_lists = bb_memory_zeros((size_t)room * sizeof *assembler->prach_lists, error)))
        return false;
    for (int i = 0; i < room; i++)
        assembler->slots[i].prach = &assembler->prach_lists[i];
    return true;
}

struct bb_assembler *bb_assembler_create(const struct bb_cell *cell, const struct bb_assembler_options *options,
                                         const struct bb_slot_sink *sink, struct bb_error *error)
{
    if (!check(cell, options, error))
        return NULL;
    size_t words = bb_open_slot_words(cell);
    int room = bb_max(options->max_open, options->room);
    struct bb_assembler *assembler = calloc(1, sizeof *assembler);
    if (assembler) {
        assembler->slots = calloc((size_t)room, sizeof *assembler->slots);
        assembler->arrivals = calloc((size_t)room * words, sizeof *assembler->arrivals);
    }
    if (!assembler || !assembler->slots || !assembler->arrivals) {
        bb_assembler_destroy(assembler);
        bb_error_set(error, BB_FAILED, "out of memory for the slot assembler");
        return NULL;
    }
    assembler->cell = *cell;
    assembler->options = *options;
    assembler->sink = *sink;
    assembler->period = bb_max((int)strlen(cell->tdd_pattern), 1);
    int row_units = cell->split == BB_SPLIT_8 ? cell->fft_size + bb_cell_prefix(cell, 0, 1) : cell->prbs;
    assembler->resync_units = (int64_t)2 * cell->antennas * BB_SYMBOLS * row_units;
    assembler->probation.pace = (struct bb_pace){options->slot_ns, BB_WINDOW_SLOTS + assembler->period};
    assembler->probation.unit_bytes = cell->split == BB_SPLIT_8 ? BB_ECPRI_SAMPLE_BYTES : bb_cell_prb_bytes(cell);
    assembler->probation.counters = assembler->stats.counts;
    bb_dissector_init(&assembler->dissector, cell, options->wire, assembler->stats.counts);
    set_timing(assembler);
    assembler->stream = assembler->previous_stream = BB_NO_STREAM;
    for (int i = 0; i < room; i++)
        assembler->slots[i] = (struct bb_open_slot){
            .cell = &assembler->cell, .slot_ns = options->slot_ns, .arrivals = assembler->arrivals + i * words};
    if (!bb_cell_has_prach_rows(cell) || make_prach_store(assembler, room, error))
        return assembler;
    bb_assembler_destroy(assembler);
    return NULL;
}

void bb_assembler_destroy(struct bb_assembler *assembler)
{
    if (!assembler)
        return;
    for (int i = 0; i < assembler->inlet_count; i++)
        bb_inlet_destroy(assembler->inlets[i]);
    free(assembler->shared);
    free(assembler->prach);
    free(assembler->prach_lists);
    free(assembler->arrivals);
    free(assembler->slots);
    free(assembler);
}

bool bb_assembler_suits(const struct bb_assembler *assembler, const struct bb_cell *cell,
                        const struct bb_assembler_options *options)
{
    const struct bb_cell *own = &assembler->cell;
    if (own->split != cell->split ||
        (cell->split == BB_SPLIT_7_2 && (own->prbs != cell->prbs || own->has_prach != cell->has_prach ||
                                         !bb_wire_equal(&assembler->dissector.wire, options->wire))))
        return false;
    return assembler->options.slot_ns == options->slot_ns && own->scs_khz == cell->scs_khz &&
           own->antennas == cell->antennas && own->fft_size == cell->fft_size &&
           own->special_uplink == cell->special_uplink && !own->srs_ports == !cell->srs_ports &&
           own->has_mac == cell->has_mac && own->has_control == cell->has_control &&
           strcmp(own->tdd_pattern, cell->tdd_pattern) == 0;
}

void bb_assembler_set_wait(struct bb_assembler *assembler, int64_t wait_ns, int max_open)
{
    assembler->options.wait_ns = wait_ns;
    assembler->options.max_open = max_open;
}

void bb_assembler_count_on(struct bb_assembler *assembler, const struct bb_rx_stats *from)
{
    bb_rx_copy_counts(&assembler->stats, from);
}

void bb_assembler_inherit(struct bb_assembler *assembler, const struct bb_assembler *old)
{
    bb_assembler_count_on(assembler, &old->stats);
    assembler->clock.epoch = old->clock.epoch;
    if (assembler->cell.scs_khz != old->cell.scs_khz || assembler->cell.split != old->cell.split ||
        assembler->by_system != old->by_system)
        return;
    if (assembler->options.slot_ns == old->options.slot_ns)
        assembler->clock = old->clock;
    assembler->stream = old->stream;
    assembler->previous_stream = old->previous_stream;
    assembler->stream_host = old->stream_host;
    assembler->fitted_ns = old->fitted_ns;
    assembler->fitted = old->fitted;
    assembler->oldest = old->oldest;
    assembler->newest = old->newest;
    assembler->newest_ns = old->newest_ns;
    assembler->settled = old->settled;
    memcpy(assembler->history, old->history, sizeof assembler->history);
    memcpy(assembler->excused, old->excused, sizeof assembler->excused);
}

bool bb_assembler_has_prach(const struct bb_assembler *assembler, const struct bb_prach_list *list, int *whole)
{
    return bb_prach_store_has(assembler->prach, list, whole);
}

int bb_assembler_copy_prach(struct bb_assembler *assembler, const struct bb_prach_list *list, void *samples)
{
    return bb_prach_store_copy(assembler->prach, list, samples);
}

void bb_assembler_explain(const struct bb_assembler *assembler, enum bb_rx_counter refusal, char *text, size_t size)
{
    bb_dissector_explain(&assembler->dissector, refusal, text, size);
    if (bb_arrivals_total(&assembler->stats.arrivals) && (refusal == BB_REFUSED_EARLY || refusal == BB_REFUSED_LATE))
        snprintf(text, size,
                 "packets come %.3f ms after their symbols by this host's clock; check PTP, gps_beta and ta4_us",
                 (double)bb_arrivals_quantile(&assembler->stats.arrivals, 0.5) / BB_MS);
}

const struct bb_air_clock *bb_assembler_clock(const struct bb_assembler *assembler)
{
    return &assembler->clock;
}

const struct bb_rx_stats *bb_assembler_stats(const struct bb_assembler *assembler)
{
    return &assembler->stats;
}
