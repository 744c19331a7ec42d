#include "fronthaul/assembler.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/counter.h"
#include "fronthaul/ecpri.h"
#include "fronthaul/open_slot.h"

enum {
    WINDOW_SLOTS = 32, /* how far a stream may run ahead of the clock, beyond one TDD period */
    HISTORY_SLOTS = 512,
    CANDIDATES = 2, /* so that one stray packet does not push out a stream's first */
    NO_STREAM = -1,
};

/* A message that fits the cell. */
struct packet {
    struct bb_ecpri_message message;
    int64_t number;
    int64_t arrival_ns;
};

/* A packet that may be the first of a stream, kept until another agrees with it. */
struct candidate {
    bool held;
    enum bb_assembler_counter refusal; /* if none does */
    struct packet packet;
    uint8_t samples[BB_ECPRI_MAX_BYTES];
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
    int64_t resync_samples;

    int stream;
    int previous_stream;
    int64_t oldest; /* the range of the stream's slots seen so far */
    int64_t newest;
    int64_t newest_ns;                    /* when that one was first seen */
    int64_t settled;                      /* no slot up to this one may open */
    int64_t misfit_samples;               /* refused since a packet last fitted the stream */
    struct packet first_misfit;           /* of those; its samples are not kept */
    struct record history[HISTORY_SLOTS]; /* by number; it covers every slot after `settled` */
    struct bb_air_clock clock;

    struct candidate candidates[CANDIDATES];
    int next_candidate;

    struct bb_open_slot *slots; /* the open ones, oldest first, then the free ones */
    int open_count;
    uint64_t *arrivals; /* of them all */
    struct bb_counter counters[BB_ASSEMBLER_COUNTERS];
};

static const char *const counter_names[BB_ASSEMBLER_COUNTERS] = {
    [BB_ASSEMBLER_PACKETS] = "packets",
    [BB_ASSEMBLER_BYTES] = "bytes",
    [BB_REFUSED_SHORT] = "refused_short",
    [BB_REFUSED_BAD_REVISION] = "refused_bad_revision",
    [BB_REFUSED_BAD_TYPE] = "refused_bad_type",
    [BB_REFUSED_BAD_SIZE] = "refused_bad_size",
    [BB_REFUSED_BAD_ANTENNA] = "refused_bad_antenna",
    [BB_REFUSED_BAD_POSITION] = "refused_bad_position",
    [BB_REFUSED_NOT_UPLINK] = "refused_not_uplink",
    [BB_REFUSED_DUPLICATE] = "refused_duplicate",
    [BB_REFUSED_LATE] = "refused_late",
    [BB_REFUSED_EARLY] = "refused_early",
    [BB_REFUSED_OTHER_STREAM] = "refused_other_stream",
    [BB_REFUSED_NO_BUFFER] = "refused_no_buffer",
    [BB_REFUSED_UNWANTED] = "refused_unwanted",
    [BB_REFUSED_STOPPED] = "refused_stopped",
    [BB_SLOTS_COMPLETE] = "slots_complete",
    [BB_SLOTS_INCOMPLETE] = "slots_incomplete",
    [BB_SLOTS_MISSING] = "slots_missing",
    [BB_SLOTS_NO_BUFFER] = "slots_no_buffer",
    [BB_SLOTS_UNWANTED] = "slots_unwanted",
    [BB_SLOTS_STOPPED] = "slots_stopped",
    [BB_ASSEMBLER_RESTARTS] = "restarts",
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
    }
    assembler->sink.ready(assembler->sink.context, slot->token, slot->ready, slot->air_end_ns, slot->missing_samples);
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

static enum bb_slot_answer try_to_open(struct bb_assembler *assembler, int64_t number)
{
    if (!is_whole(assembler, number) && !(assembler->cell.direction == BB_UPLINK && assembler->cell.srs_ports))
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
    assembler->slots[index] = slot;
    return BB_SLOT_OPENED;
}

/* Decides, once, what becomes of a slot. */
static void admit(struct bb_assembler *assembler, const struct packet *packet)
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

static void drop_candidate(struct bb_assembler *assembler, struct candidate *candidate)
{
    if (candidate->held)
        count(assembler, candidate->refusal);
    candidate->held = false;
}

static void drop_candidates(struct bb_assembler *assembler)
{
    for (int i = 0; i < CANDIDATES; i++)
        drop_candidate(assembler, &assembler->candidates[i]);
}

/* Packets are only ever held up, so the earliest says the most. The clock also creeps on with each slot, to follow a
 * radio that is slower than this host or has fallen behind. */
static void keep_time(struct bb_assembler *assembler, const struct packet *packet)
{
    enum { CREEP = 16 };
    struct bb_air_clock *clock = &assembler->clock;
    int64_t slot_ns = assembler->options.slot_ns;
    int64_t start_ns = packet->arrival_ns - (packet->message.symbol + 1) * slot_ns / BB_SYMBOLS;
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
static void take(struct bb_assembler *assembler, const struct packet *packet)
{
    assembler->misfit_samples = 0;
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
    enum bb_store_result result = bb_open_slot_store(&assembler->slots[index], &packet->message, packet->arrival_ns);
    if (result == BB_STORE_COMPLETED_SYMBOL)
        report(assembler, index);
    else if (result != BB_STORE_STORED)
        count(assembler, result == BB_STORE_LATE ? BB_REFUSED_LATE : BB_REFUSED_DUPLICATE);
}

static int64_t window_slots(const struct bb_assembler *assembler)
{
    return WINDOW_SLOTS + assembler->period;
}

/* Whether the packet is further ahead of slot `number`, seen at `seen_ns`, than the time since then explains. */
static bool is_early(const struct bb_assembler *assembler, const struct packet *packet, int64_t number, int64_t seen_ns)
{
    int64_t excess = packet->number - number - window_slots(assembler);
    return excess > 0 && excess > (packet->arrival_ns - seen_ns) / assembler->options.slot_ns;
}

/* A copy of a packet is no second opinion. */
static bool agree(const struct bb_assembler *assembler, const struct packet *first, const struct packet *second)
{
    const struct bb_ecpri_message *a = &first->message;
    const struct bb_ecpri_message *b = &second->message;
    bool copy = first->number == second->number && a->symbol == b->symbol && a->antenna == b->antenna &&
                a->first_sample == b->first_sample;
    return a->stream == b->stream && !copy && second->number >= first->number - window_slots(assembler) &&
           !is_early(assembler, second, first->number, first->arrival_ns);
}

static void start_stream(struct bb_assembler *assembler, const struct packet *first)
{
    close_all(assembler);
    if (assembler->stream != NO_STREAM)
        count(assembler, BB_ASSEMBLER_RESTARTS);
    if (assembler->stream != first->message.stream)
        assembler->previous_stream = assembler->stream;
    assembler->stream = first->message.stream;
    assembler->clock.running = false;
    assembler->oldest = assembler->newest = first->number;
    /* The slots that were refused while the old stream still held count as missing. */
    const struct packet *misfit = &assembler->first_misfit;
    if (assembler->misfit_samples > 0 && misfit->number < first->number && agree(assembler, misfit, first))
        assembler->oldest = misfit->number;
    assembler->newest_ns = first->arrival_ns;
    assembler->settled = first->number - window_slots(assembler) - 1;
    for (int i = 0; i < HISTORY_SLOTS; i++)
        assembler->history[i].number = -1;
    take(assembler, first);
}

/* Starts a stream if the packet agrees with a candidate, and otherwise makes it one. */
static void propose(struct bb_assembler *assembler, const struct packet *packet, enum bb_assembler_counter refusal)
{
    for (int i = 0; i < CANDIDATES; i++) {
        struct candidate *candidate = &assembler->candidates[(assembler->next_candidate + i) % CANDIDATES];
        if (candidate->held && agree(assembler, &candidate->packet, packet)) {
            candidate->held = false;
            drop_candidates(assembler);
            start_stream(assembler, &candidate->packet);
            take(assembler, packet);
            return;
        }
    }
    struct candidate *candidate = &assembler->candidates[assembler->next_candidate];
    assembler->next_candidate = (assembler->next_candidate + 1) % CANDIDATES;
    drop_candidate(assembler, candidate);
    candidate->held = true;
    candidate->refusal = refusal;
    candidate->packet = *packet;
    candidate->packet.message.samples = candidate->samples;
    memcpy(candidate->samples, packet->message.samples, (size_t)packet->message.sample_count * BB_ECPRI_SAMPLE_BYTES);
}

static void refuse_misfit(struct bb_assembler *assembler, const struct packet *packet,
                          enum bb_assembler_counter refusal)
{
    if (assembler->misfit_samples == 0 || assembler->first_misfit.message.stream != packet->message.stream)
        assembler->first_misfit = *packet;
    assembler->misfit_samples += packet->message.sample_count;
    count(assembler, refusal);
}

/* Refuses a packet that does not fit the stream, unless nothing has fitted for so long that the stream is in doubt. */
static void misfit(struct bb_assembler *assembler, const struct packet *packet, enum bb_assembler_counter refusal)
{
    if (assembler->misfit_samples >= assembler->resync_samples) {
        propose(assembler, packet, refusal);
        return;
    }
    refuse_misfit(assembler, packet, refusal);
}

static bool is_late(struct bb_assembler *assembler, int64_t number)
{
    if (number > assembler->settled || find_open(assembler, number) >= 0)
        return false;
    const struct record *record = record_of(assembler, number);
    return record->number != number || record->refusal == BB_REFUSED_LATE;
}

static void route(struct bb_assembler *assembler, const struct packet *packet)
{
    int stream = packet->message.stream;
    if (assembler->stream == NO_STREAM) {
        propose(assembler, packet, BB_REFUSED_EARLY);
    } else if (stream != assembler->stream) {
        if (assembler->open_count)
            refuse_misfit(assembler, packet, BB_REFUSED_OTHER_STREAM);
        else if (stream == assembler->previous_stream)
            misfit(assembler, packet, BB_REFUSED_OTHER_STREAM);
        else
            propose(assembler, packet, BB_REFUSED_OTHER_STREAM);
    } else if (is_early(assembler, packet, assembler->newest, assembler->newest_ns)) {
        misfit(assembler, packet, BB_REFUSED_EARLY);
    } else if (is_late(assembler, packet->number)) {
        misfit(assembler, packet, BB_REFUSED_LATE);
    } else {
        drop_candidates(assembler);
        take(assembler, packet);
    }
}

static bool position_fits(const struct bb_cell *cell, const struct packet *packet)
{
    const struct bb_ecpri_message *message = &packet->message;
    if (message->slot >= bb_cell_slots_per_frame(cell) || message->symbol >= BB_SYMBOLS)
        return false;
    int symbol_end = cell->fft_size + bb_cell_prefix(cell, packet->number, message->symbol);
    int end = message->first_sample + message->sample_count;
    return message->first_sample % BB_ECPRI_CHUNK_SAMPLES == 0 &&
           (end == symbol_end || (end < symbol_end && end % BB_ECPRI_CHUNK_SAMPLES == 0));
}

void bb_assembler_add(struct bb_assembler *assembler, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    static const enum bb_assembler_counter refusals[] = {
        [BB_ECPRI_SHORT] = BB_REFUSED_SHORT,
        [BB_ECPRI_BAD_REVISION] = BB_REFUSED_BAD_REVISION,
        [BB_ECPRI_BAD_TYPE] = BB_REFUSED_BAD_TYPE,
        [BB_ECPRI_BAD_SIZE] = BB_REFUSED_BAD_SIZE,
    };
    count(assembler, BB_ASSEMBLER_PACKETS);
    bb_counter_add(&assembler->counters[BB_ASSEMBLER_BYTES], length);

    struct packet packet = {.arrival_ns = arrival_ns};
    enum bb_ecpri_result result = bb_ecpri_parse(bytes, length, &packet.message);
    if (result != BB_ECPRI_OK) {
        count(assembler, refusals[result]);
        return;
    }
    const struct bb_cell *cell = &assembler->cell;
    packet.number = (int64_t)packet.message.frame * bb_cell_slots_per_frame(cell) + packet.message.slot;
    if (packet.message.antenna >= cell->antennas)
        count(assembler, BB_REFUSED_BAD_ANTENNA);
    else if (!position_fits(cell, &packet))
        count(assembler, BB_REFUSED_BAD_POSITION);
    else if (!(bb_cell_symbols(cell, packet.number) >> packet.message.symbol & 1))
        count(assembler, BB_REFUSED_NOT_UPLINK);
    else
        route(assembler, &packet);
}

void bb_assembler_expire(struct bb_assembler *assembler, int64_t now_ns)
{
    for (int index = 0; index < assembler->open_count;) {
        bool progress = bb_open_slot_give_up(&assembler->slots[index], now_ns - assembler->options.wait_ns);
        if (!progress || !report(assembler, index))
            index++;
    }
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
    drop_candidates(assembler);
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
    assembler->resync_samples =
        (int64_t)2 * cell->antennas * BB_SYMBOLS * (cell->fft_size + bb_cell_prefix(cell, 0, 1));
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

bool bb_assembler_suits(const struct bb_assembler *assembler, const struct bb_cell *cell, int64_t slot_ns)
{
    const struct bb_cell *own = &assembler->cell;
    return assembler->options.slot_ns == slot_ns && own->scs_khz == cell->scs_khz && own->antennas == cell->antennas &&
           own->fft_size == cell->fft_size && own->special_uplink == cell->special_uplink &&
           !own->srs_ports == !cell->srs_ports && strcmp(own->tdd_pattern, cell->tdd_pattern) == 0;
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
    if (assembler->cell.scs_khz != old->cell.scs_khz)
        return;
    if (assembler->options.slot_ns == old->options.slot_ns)
        assembler->clock = old->clock;
    assembler->stream = old->stream;
    assembler->previous_stream = old->previous_stream;
    assembler->oldest = old->oldest;
    assembler->newest = old->newest;
    assembler->newest_ns = old->newest_ns;
    assembler->settled = old->settled;
    memcpy(assembler->history, old->history, sizeof assembler->history);
}

const struct bb_air_clock *bb_assembler_clock(const struct bb_assembler *assembler)
{
    return &assembler->clock;
}

uint64_t bb_assembler_count(const struct bb_assembler *assembler, enum bb_assembler_counter counter)
{
    return bb_counter_get(&assembler->counters[counter]);
}

const char *bb_assembler_counter_name(enum bb_assembler_counter counter)
{
    return counter_names[counter];
}
