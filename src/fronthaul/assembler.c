#include "fronthaul/assembler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/counter.h"
#include "fronthaul/open_slot.h"
#include "fronthaul/probation.h"

enum {
    WINDOW_SLOTS = 32, /* how far a stream may run ahead of the clock, beyond one TDD period */
    HISTORY_SLOTS = 512,
    NO_STREAM = -1,
};

/* A slot of which something came. */
struct record {
    int64_t number;
    enum bb_assembler_counter refusal; /* of its packets, whenever it is not open */
};

struct bb_assembler {
    struct bb_cell cell;
    struct bb_assembler_options options;
    struct bb_slot_sink sink;
    int period; /* of the TDD pattern, in slots */
    int64_t resync_units;

    int stream;
    int previous_stream;
    int64_t oldest; /* the range of the stream's slots seen so far */
    int64_t newest;
    int64_t newest_ns;                    /* when that one was first seen */
    int64_t settled;                      /* no slot up to this one may open */
    int64_t misfit_units;                 /* refused since a packet last fitted the stream */
    struct bb_run first_misfit;           /* of those; its samples are not kept */
    struct record history[HISTORY_SLOTS]; /* by number; it covers every slot after `settled` */
    struct bb_air_clock clock;
    bool by_system;
    int64_t window_min_ns, window_max_ns; /* after a symbol's start on the air */
    struct bb_arrivals offsets;

    int64_t cycle;                            /* of frameId, in slots */
    int64_t wrapped, unwrapped, unwrapped_ns; /* the last slot that was looked up, and when */

    uint64_t host;        /* that the packet in hand is from */
    uint64_t stream_host; /* of the last packet that fitted the stream */
    int64_t fitted_ns;    /* when that one came */
    int64_t fitted;       /* packets, since the stream began */

    struct bb_open_slot *slots; /* the open ones, oldest first, then the free ones */
    int open_count;
    int bare_slots;         /* the last in a row, of which only the needed PRBs came */
    uint64_t bare_refusals; /* of late and doubled packets, when the last slot opened */
    uint64_t *arrivals;     /* of them all */
    struct bb_counter counters[BB_ASSEMBLER_COUNTERS];
    struct bb_dissector dissector;
    struct bb_probation probation;
};

static void count(struct bb_assembler *assembler, enum bb_assembler_counter counter)
{
    bb_counter_add(&assembler->counters[counter], 1);
}

static bool is_whole(const struct bb_assembler *assembler, int64_t number)
{
    return bb_cell_symbols(&assembler->cell, number) == BB_ALL_SYMBOLS;
}

static struct record *record_of(struct bb_assembler *assembler, int64_t number)
{
    return &assembler->history[number % HISTORY_SLOTS];
}

/* Closes the door on the slots up to `last`, and counts those that never came. The work is bounded however long the
 * radio was silent. */
static void settle(struct bb_assembler *assembler, int64_t last)
{
    int64_t number = bb_max64(assembler->settled + 1, assembler->oldest);
    int64_t missing = 0;
    for (; number <= bb_min64(last, assembler->newest); number++)
        missing += record_of(assembler, number)->number != number && is_whole(assembler, number);
    for (int64_t phase = number; phase <= last && phase < number + assembler->period; phase++)
        if (is_whole(assembler, phase))
            missing += (last - phase) / assembler->period + 1;
    bb_counter_add(&assembler->counters[BB_SLOTS_MISSING], (uint64_t)missing);
    assembler->settled = bb_max64(assembler->settled, last);
}

/* Tells the sink of the slot's ready symbols. Returns whether that closed it. */
static bool report(struct bb_assembler *assembler, int index)
{
    struct bb_open_slot *slot = &assembler->slots[index];
    bool last = slot->ready == BB_ALL_SYMBOLS;
    if (last) {
        count(assembler, slot->missing_samples ? BB_SLOTS_INCOMPLETE : BB_SLOTS_COMPLETE);
        settle(assembler, slot->number);
        assembler->bare_slots = bb_open_slot_count_bare(slot, assembler->bare_slots);
    }
    int64_t air_end_ns =
        assembler->by_system ? bb_air_clock_start(&assembler->clock, slot->number + 1) : slot->air_end_ns;
    assembler->sink.ready(assembler->sink.context, slot->token, slot->ready, air_end_ns, slot->missing_samples);
    if (last) {
        struct bb_open_slot closed = *slot;
        assembler->open_count--;
        memmove(slot, slot + 1, (size_t)(assembler->open_count - index) * sizeof *slot);
        assembler->slots[assembler->open_count] = closed;
    }
    return last;
}

static void close_oldest(struct bb_assembler *assembler)
{
    bb_open_slot_give_up(&assembler->slots[0], BB_NEVER);
    report(assembler, 0);
}

static void close_all(struct bb_assembler *assembler)
{
    while (assembler->open_count)
        close_oldest(assembler);
    if (assembler->stream != NO_STREAM)
        settle(assembler, assembler->newest);
}

/* The slot's index, or -1. */
static int find_open(const struct bb_assembler *assembler, int64_t number)
{
    int index = assembler->open_count - 1;
    while (index >= 0 && assembler->slots[index].number != number)
        index--;
    return index;
}

/* If the radio sends more again, those packets are refused, and that ends it. */
static bool sends_only_needs(struct bb_assembler *assembler)
{
    enum { BARE_SLOTS = 4 }; /* more than loss would explain */
    uint64_t refusals =
        bb_assembler_count(assembler, BB_REFUSED_LATE) + bb_assembler_count(assembler, BB_REFUSED_DUPLICATE);
    if (refusals != assembler->bare_refusals)
        assembler->bare_slots = 0;
    assembler->bare_refusals = refusals;
    return assembler->bare_slots >= BARE_SLOTS;
}

static enum bb_slot_answer try_to_open(struct bb_assembler *assembler, int64_t number)
{
    const struct bb_cell *cell = &assembler->cell;
    if (!is_whole(assembler, number) && !cell->has_mac && !(cell->direction == BB_UPLINK && cell->srs_ports))
        return BB_SLOT_UNWANTED;
    while (assembler->open_count >= assembler->options.max_open) {
        if (number < assembler->slots[0].number)
            return BB_SLOT_NO_BUFFER;
        close_oldest(assembler);
    }
    void *token = NULL;
    void *rows = NULL;
    enum bb_slot_answer answer = assembler->sink.open(assembler->sink.context, number, &token, &rows);
    if (answer != BB_SLOT_OPENED)
        return answer;

    int index = assembler->open_count++;
    struct bb_open_slot slot = assembler->slots[index];
    for (; index > 0 && assembler->slots[index - 1].number > number; index--)
        assembler->slots[index] = assembler->slots[index - 1];
    bb_open_slot_begin(&slot, number, token, rows);
    if (assembler->options.needs)
        bb_open_slot_expect(&slot, assembler->options.needs, sends_only_needs(assembler));
    if (assembler->by_system)
        bb_open_slot_fix(&slot, bb_air_clock_start(&assembler->clock, number) + assembler->window_max_ns);
    assembler->slots[index] = slot;
    return BB_SLOT_OPENED;
}

/* Decides, once, what becomes of a slot. */
static void admit(struct bb_assembler *assembler, const struct bb_run *packet)
{
    int64_t number = packet->number;
    settle(assembler, number - HISTORY_SLOTS);
    assembler->oldest = bb_min64(assembler->oldest, number);
    if (number > assembler->newest) {
        assembler->newest = number;
        assembler->newest_ns = packet->arrival_ns;
    }
    struct record *record = record_of(assembler, number);
    *record = (struct record){number, BB_REFUSED_LATE};
    enum bb_slot_answer answer = try_to_open(assembler, number);
    if (answer != BB_SLOT_OPENED) {
        record->refusal = BB_REFUSED_NO_BUFFER + (answer - BB_SLOT_NO_BUFFER);
        count(assembler, BB_SLOTS_NO_BUFFER + (answer - BB_SLOT_NO_BUFFER));
    }
}

/* Packets are only ever held up, so the earliest says the most. The clock also creeps on with each slot, to follow a
 * radio that is slower than this host or has fallen behind. */
static void keep_time(struct bb_assembler *assembler, const struct bb_run *packet)
{
    enum { CREEP = 16 };
    struct bb_air_clock *clock = &assembler->clock;
    int64_t slot_ns = assembler->options.slot_ns;
    int64_t start_ns = packet->arrival_ns - (packet->symbol + 1) * slot_ns / BB_SYMBOLS;
    if (clock->running && packet->number > clock->number) {
        int64_t expected_ns = bb_air_clock_start(clock, packet->number);
        clock->start_ns = expected_ns + bb_max64(start_ns - expected_ns, 0) / CREEP;
        clock->number = packet->number;
    }
    if (!clock->running)
        *clock = (struct bb_air_clock){true, clock->epoch + 1, packet->number, start_ns, slot_ns};
    if (packet->number == clock->number)
        clock->start_ns = bb_min64(clock->start_ns, start_ns);
}

/* Takes a packet whose slot is open, has a record, or may open. */
static void take(struct bb_assembler *assembler, const struct bb_run *packet)
{
    assembler->misfit_units = 0;
    assembler->stream_host = assembler->host;
    assembler->fitted_ns = packet->arrival_ns;
    assembler->fitted++;
    if (!assembler->by_system)
        keep_time(assembler, packet);
    int index = find_open(assembler, packet->number);
    if (index < 0 && packet->number > assembler->settled &&
        record_of(assembler, packet->number)->number != packet->number) {
        admit(assembler, packet);
        index = find_open(assembler, packet->number);
    }
    if (index < 0) {
        const struct record *record = record_of(assembler, packet->number);
        count(assembler, record->number == packet->number ? record->refusal : BB_REFUSED_LATE);
        return;
    }
    enum bb_store_result result = bb_open_slot_store(&assembler->slots[index], packet);
    if (result == BB_STORE_COMPLETED_SYMBOL)
        report(assembler, index);
    else if (result != BB_STORE_STORED)
        count(assembler, result == BB_STORE_LATE ? BB_REFUSED_LATE : BB_REFUSED_DUPLICATE);
}

static int64_t window_slots(const struct bb_assembler *assembler)
{
    return assembler->probation.pace.window_slots;
}

/* Until then the stream may itself be strays, which came before the radio's first packet. */
static bool is_established(const struct bb_assembler *assembler)
{
    return assembler->stream != NO_STREAM &&
           (assembler->options.offline || assembler->fitted >= BB_PACKETS_TO_OVERRULE);
}

static void start_stream(struct bb_assembler *assembler, const struct bb_run *first)
{
    close_all(assembler);
    if (is_established(assembler))
        count(assembler, BB_ASSEMBLER_RESTARTS);
    assembler->fitted = 0;
    if (assembler->stream != first->stream)
        assembler->previous_stream = assembler->stream;
    assembler->stream = first->stream;
    assembler->clock.running &= assembler->by_system;
    assembler->oldest = assembler->newest = first->number;
    /* The slots that were refused while the old stream still held count as missing. */
    const struct bb_run *misfit = &assembler->first_misfit;
    if (assembler->misfit_units > 0 && misfit->number < first->number &&
        bb_pace_agree(assembler->probation.pace, misfit, first))
        assembler->oldest = misfit->number;
    assembler->newest_ns = first->arrival_ns;
    assembler->settled = first->number - window_slots(assembler) - 1;
    for (int i = 0; i < HISTORY_SLOTS; i++)
        assembler->history[i].number = -1;
}

/* Puts a packet on probation. Once `needed` agree they are all taken, as a new stream if they `restart` it. */
static void propose(struct bb_assembler *assembler, const struct bb_run *packet, enum bb_assembler_counter refusal,
                    int needed, bool restart)
{
    const struct bb_run *packets;
    int agreeing = bb_probation_add(&assembler->probation, packet, refusal, needed, &packets);
    if (agreeing && restart)
        start_stream(assembler, packets);
    for (int i = 0; i < agreeing; i++)
        take(assembler, &packets[i]);
}

static void refuse_misfit(struct bb_assembler *assembler, const struct bb_run *packet,
                          enum bb_assembler_counter refusal)
{
    if (assembler->misfit_units == 0 || assembler->first_misfit.stream != packet->stream)
        assembler->first_misfit = *packet;
    assembler->misfit_units += packet->count;
    count(assembler, refusal);
}

/* Refuses a packet that does not fit the stream, unless nothing has fitted for so long that the stream is in doubt. */
static void misfit(struct bb_assembler *assembler, const struct bb_run *packet, enum bb_assembler_counter refusal)
{
    bool far =
        llabs(packet->number - assembler->newest) > window_slots(assembler) || packet->stream != assembler->stream;
    /* The system's clock leaves no doubt about which slots are due. */
    bool doubtful = !assembler->by_system &&
                    (assembler->misfit_units >= assembler->resync_units || (far && !is_established(assembler)));
    if (assembler->options.offline ? far : doubtful)
        propose(assembler, packet, refusal, BB_PACKETS_TO_START, true);
    else
        refuse_misfit(assembler, packet, refusal);
}

static bool is_late(struct bb_assembler *assembler, int64_t number)
{
    if (number > assembler->settled || find_open(assembler, number) >= 0)
        return false;
    const struct record *record = record_of(assembler, number);
    return record->number != number || record->refusal == BB_REFUSED_LATE;
}

/* Whether the packet passes over slots whose time has not come. If it is a stray, taking it would make those late. */
static bool leaps(const struct bb_assembler *assembler, const struct bb_run *packet)
{
    const struct bb_air_clock *clock = &assembler->clock;
    if (packet->number <= assembler->newest + 1 || assembler->options.offline || assembler->by_system ||
        !is_established(assembler) || !clock->running ||
        packet->number - 1 <= clock->number + (packet->arrival_ns - clock->start_ns) / clock->slot_ns)
        return false;
    int64_t next = assembler->newest + 1;
    while (next < packet->number && next < assembler->newest + assembler->period && !is_whole(assembler, next))
        next++;
    return next < packet->number;
}

/* Whether the packet in hand is from another host than the stream, which has not fallen silent. */
static bool intrudes(const struct bb_assembler *assembler, const struct bb_run *packet)
{
    return assembler->host != assembler->stream_host && is_established(assembler) &&
           packet->arrival_ns - assembler->fitted_ns < window_slots(assembler) * assembler->options.slot_ns;
}

static void route_other_stream(struct bb_assembler *assembler, const struct bb_run *packet)
{
    bool wary = !assembler->options.offline && is_established(assembler);
    if (wary && assembler->open_count)
        refuse_misfit(assembler, packet, BB_REFUSED_OTHER_STREAM);
    else if (packet->stream == assembler->previous_stream)
        misfit(assembler, packet, BB_REFUSED_OTHER_STREAM);
    else
        propose(assembler, packet, BB_REFUSED_OTHER_STREAM, wary ? BB_PACKETS_TO_OVERRULE : BB_PACKETS_TO_START, true);
}

static void route(struct bb_assembler *assembler, const struct bb_run *packet)
{
    if (assembler->stream == NO_STREAM) {
        propose(assembler, packet, BB_REFUSED_EARLY, BB_PACKETS_TO_START, true);
        return;
    }
    bool other = packet->stream != assembler->stream;
    bool early = bb_pace_is_early(assembler->probation.pace, packet, assembler->newest, assembler->newest_ns);
    bool late = !other && !early && is_late(assembler, packet->number);
    if (!other && !early && !late && !leaps(assembler, packet)) {
        if (assembler->probation.holding)
            bb_probation_drop(&assembler->probation);
        take(assembler, packet);
    } else if (intrudes(assembler, packet)) {
        count(assembler, BB_REFUSED_OTHER_RADIO);
    } else if (other) {
        route_other_stream(assembler, packet);
    } else if (early || late) {
        misfit(assembler, packet, early ? BB_REFUSED_EARLY : BB_REFUSED_LATE);
    } else {
        propose(assembler, packet, BB_REFUSED_EARLY, BB_PACKETS_TO_OVERRULE, false);
    }
}

/* The slot nearest to `near` among those that frameId cannot tell from this one. */
static int64_t unwrap_near(const struct bb_assembler *assembler, int64_t number, int64_t near)
{
    int64_t cycle = assembler->cycle, ahead = (number - near) % cycle;
    ahead += ahead < -cycle / 2 ? cycle : ahead >= cycle / 2 ? -cycle : 0;
    return near + ahead + (near + ahead < 0 ? cycle : 0);
}

/* After a silence, the time that has passed tells how often frameId has wrapped. */
static int64_t unwrap(struct bb_assembler *assembler, int64_t number, int64_t arrival_ns)
{
    int64_t slot_ns = assembler->options.slot_ns;
    if (assembler->stream != NO_STREAM && number == assembler->wrapped &&
        arrival_ns - assembler->unwrapped_ns < slot_ns)
        return assembler->unwrapped;
    assembler->wrapped = number;
    assembler->unwrapped_ns = arrival_ns;
    if (assembler->by_system)
        return assembler->unwrapped = unwrap_near(
                   assembler, number, assembler->clock.number + (arrival_ns - assembler->clock.start_ns) / slot_ns);
    if (assembler->stream == NO_STREAM) {
        const struct bb_run *last = bb_probation_latest(&assembler->probation);
        int64_t first = unwrap_near(assembler, number, assembler->options.near);
        int64_t second = last ? unwrap_near(assembler, number, last->number) : first;
        return assembler->unwrapped = last && llabs(second - last->number) <= window_slots(assembler) ? second : first;
    }
    int64_t due = assembler->newest + bb_max64(arrival_ns - assembler->newest_ns, 0) / slot_ns;
    int64_t timed = unwrap_near(assembler, number, due), following = unwrap_near(assembler, number, assembler->newest);
    /* A radio that was only held up goes on where it was. So does a capture, whose stamps may be anything. */
    bool held_up = (assembler->options.offline || llabs(timed - due) > window_slots(assembler)) &&
                   llabs(following - assembler->newest) <= window_slots(assembler);
    return assembler->unwrapped = held_up ? following : timed;
}

/* By the system's clock. A packet outside the window is counted, and still taken for as long as its symbol is open. */
static bool is_timely(struct bb_assembler *assembler, const struct bb_run *packet)
{
    int64_t slot_ns = assembler->options.slot_ns;
    int64_t offset_ns = packet->arrival_ns - bb_air_clock_start(&assembler->clock, packet->number) -
                        packet->symbol * slot_ns / BB_SYMBOLS;
    bb_arrivals_add(&assembler->offsets, offset_ns, assembler->window_min_ns, assembler->window_max_ns);
    if (offset_ns < assembler->window_min_ns - WINDOW_SLOTS * slot_ns)
        count(assembler, BB_REFUSED_EARLY);
    else if (offset_ns > assembler->window_max_ns + assembler->options.wait_ns)
        count(assembler, BB_REFUSED_LATE);
    else
        return true;
    bb_arrivals_add_leap(&assembler->offsets, offset_ns, bb_leap_seconds() * BB_SECOND, assembler->cycle * slot_ns);
    return false;
}

static void add_messages(struct bb_assembler *assembler, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    for (size_t next = 1; next; bytes += next, length -= next) {
        int runs = bb_dissect(&assembler->dissector, bytes, length, &next);
        for (int i = 0; i < runs; i++) {
            /* Not a copy: its wide loads would wait until the last packet's samples have been written. */
            struct bb_run *packet = &assembler->dissector.runs[i];
            packet->arrival_ns = arrival_ns;
            if (assembler->cell.split == BB_SPLIT_7_2)
                packet->number = unwrap(assembler, packet->number, arrival_ns);
            if (!assembler->by_system || is_timely(assembler, packet))
                route(assembler, packet);
        }
    }
}

static void count_packet(struct bb_assembler *assembler, size_t length)
{
    count(assembler, BB_ASSEMBLER_PACKETS);
    bb_counter_add(&assembler->counters[BB_ASSEMBLER_BYTES], length);
}

void bb_assembler_add(struct bb_assembler *assembler, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    count_packet(assembler, length);
    add_messages(assembler, bytes, length, arrival_ns);
}

void bb_assembler_set_host(struct bb_assembler *assembler, uint64_t host)
{
    assembler->host = host;
}

void bb_assembler_add_frame(struct bb_assembler *assembler, const struct bb_frame *frame, int64_t arrival_ns)
{
    count_packet(assembler, frame->length);
    if (bb_dissector_admits(&assembler->dissector, frame))
        add_messages(assembler, frame->payload, frame->length, arrival_ns);
}

bool bb_assembler_claims(const struct bb_assembler *assembler, const struct bb_frame *frame)
{
    return bb_dissector_claims(&assembler->dissector, frame);
}

void bb_assembler_set_time(struct bb_assembler *assembler, int64_t gps_offset_ns, int64_t now_ns)
{
    const struct bb_air_clock *old = &assembler->clock;
    struct bb_air_clock clock =
        bb_air_clock_of_gps(&assembler->dissector.wire, assembler->options.slot_ns, gps_offset_ns, now_ns);
    bool stepped = !old->running || llabs(bb_air_clock_start(old, clock.number) - clock.start_ns) > clock.slot_ns;
    clock.epoch = old->epoch + stepped;
    /* Open slots would wait for times that are no more, and numbers that have been used may come again. */
    if (stepped && assembler->stream != NO_STREAM) {
        bb_assembler_flush(assembler);
        assembler->stream = NO_STREAM;
    }
    assembler->clock = clock;
}

void bb_assembler_expire(struct bb_assembler *assembler, int64_t now_ns)
{
    for (int index = 0; index < assembler->open_count;) {
        bool progress = bb_open_slot_give_up(&assembler->slots[index], now_ns - assembler->options.wait_ns);
        if (!progress || !report(assembler, index))
            index++;
    }
}

struct bb_prb_set bb_assembler_gaps(const struct bb_assembler *assembler, int64_t number)
{
    return bb_open_slot_gaps(&assembler->slots[find_open(assembler, number)]);
}

int64_t bb_assembler_next_expiry(const struct bb_assembler *assembler)
{
    int64_t expiry_ns = BB_NEVER;
    for (int index = 0; index < assembler->open_count; index++)
        expiry_ns = bb_min64(expiry_ns, bb_open_slot_next_due(&assembler->slots[index]) + assembler->options.wait_ns);
    return expiry_ns;
}

void bb_assembler_flush(struct bb_assembler *assembler)
{
    bb_probation_drop(&assembler->probation);
    close_all(assembler);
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
    assembler->probation.pace = (struct bb_pace){options->slot_ns, WINDOW_SLOTS + assembler->period};
    assembler->probation.unit_bytes = cell->split == BB_SPLIT_8 ? BB_ECPRI_SAMPLE_BYTES : bb_cell_prb_bytes(cell);
    assembler->probation.counters = assembler->counters;
    bb_dissector_init(&assembler->dissector, cell, options->wire, assembler->counters);
    set_timing(assembler);
    assembler->stream = assembler->previous_stream = NO_STREAM;
    for (int i = 0; i < room; i++)
        assembler->slots[i] = (struct bb_open_slot){
            .cell = &assembler->cell, .slot_ns = options->slot_ns, .arrivals = assembler->arrivals + i * words};
    return assembler;
}

void bb_assembler_destroy(struct bb_assembler *assembler)
{
    if (!assembler)
        return;
    free(assembler->arrivals);
    free(assembler->slots);
    free(assembler);
}

bool bb_assembler_suits(const struct bb_assembler *assembler, const struct bb_cell *cell,
                        const struct bb_assembler_options *options)
{
    const struct bb_cell *own = &assembler->cell;
    if (own->split != cell->split ||
        (cell->split == BB_SPLIT_7_2 &&
         (own->prbs != cell->prbs || !bb_wire_equal(&assembler->dissector.wire, options->wire))))
        return false;
    return assembler->options.slot_ns == options->slot_ns && own->scs_khz == cell->scs_khz &&
           own->antennas == cell->antennas && own->fft_size == cell->fft_size &&
           own->special_uplink == cell->special_uplink && !own->srs_ports == !cell->srs_ports &&
           own->has_mac == cell->has_mac && strcmp(own->tdd_pattern, cell->tdd_pattern) == 0;
}

void bb_assembler_set_wait(struct bb_assembler *assembler, int64_t wait_ns, int max_open)
{
    assembler->options.wait_ns = wait_ns;
    assembler->options.max_open = max_open;
}

void bb_assembler_inherit(struct bb_assembler *assembler, const struct bb_assembler *old)
{
    for (enum bb_assembler_counter i = 0; i < BB_ASSEMBLER_COUNTERS; i++)
        bb_counter_set(&assembler->counters[i], bb_assembler_count(old, i));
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
}

const struct bb_arrivals *bb_assembler_arrivals(const struct bb_assembler *assembler)
{
    return &assembler->offsets;
}

void bb_assembler_explain(const struct bb_assembler *assembler, enum bb_assembler_counter refusal, char *text,
                          size_t size)
{
    bb_dissector_explain(&assembler->dissector, refusal, text, size);
    if (bb_arrivals_total(&assembler->offsets) && (refusal == BB_REFUSED_EARLY || refusal == BB_REFUSED_LATE))
        snprintf(text, size,
                 "packets come %.3f ms after their symbols by this host's clock; check PTP, gps_beta and ta4_us",
                 (double)bb_arrivals_quantile(&assembler->offsets, 0.5) / BB_MS);
}

const struct bb_air_clock *bb_assembler_clock(const struct bb_assembler *assembler)
{
    return &assembler->clock;
}

uint64_t bb_assembler_count(const struct bb_assembler *assembler, enum bb_assembler_counter counter)
{
    return bb_counter_get(&assembler->counters[counter]);
}
