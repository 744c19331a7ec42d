#include "recording/capture_slots.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "fronthaul/assembly/assembler.h"

enum {
    LEAST_DEPTH = 3, /* slots that packets may be spread over */
    MOST_DEPTH = 16,
    DEPTH_BYTES = 128 << 20,
    SPARES = 2, /* a jump closes every slot, and opens up to two */
    PACKETS_AT_ONCE = 64,
};

struct held_slot {
    int64_t number;
    uint64_t restarts; /* before it */
    struct bb_prb_set gaps;
    bool finished;
    bool only_prach; /* nothing else of it came */
    void *rows;
};

struct bb_capture_slots {
    struct bb_capture *capture;
    struct bb_assembler *assembler;
    struct bb_cell cell;
    struct bb_packet_flow flow;
    const struct bb_fronthaul_config *radios;
    struct bb_expected_grants expected;
    struct bb_poll_hook poll_hook;
    struct bb_message_hook message_hook;
    struct bb_wire wire;
    int64_t near; /* the slot of the last message that the hook got, or of the options */
    int64_t packets;
    bool ended, out_of_memory;

    struct held_slot slots[MOST_DEPTH + SPARES]; /* those in use, in order, and then the free ones */
    int count, depth;

    int64_t last, shift; /* the number that was given last, or -1; and what is added to the assembler's */
    int64_t incomplete, incomplete_prach;
    bool cut_at_start, cut_at_end;

    bool only_prach;           /* of the slot that was given last */
    struct bb_prach_list owed; /* the long occasions that are next to end, as their last slot has them */
    void *silence;             /* rows for that slot, if the capture has nothing of it */
};

static enum bb_slot_answer open_slot(void *context, int64_t number, struct bb_slot_buffer *lent)
{
    struct bb_capture_slots *reader = context;
    const struct bb_cell *cell = &reader->cell;
    if (reader->count == reader->depth + SPARES)
        return BB_SLOT_NO_BUFFER;
    struct held_slot *place = &reader->slots[reader->count];
    place->rows = place->rows ? place->rows : calloc(1, bb_cell_row_offset(cell, BB_SYMBOLS, 0));
    reader->out_of_memory |= !place->rows;
    if (!place->rows)
        return BB_SLOT_NO_BUFFER;
    struct held_slot slot = {number, bb_assembler_count(reader->assembler, BB_RX_RESTARTS), .rows = place->rows};
    for (; place > reader->slots && place[-1].restarts == slot.restarts && place[-1].number > number; place--)
        *place = place[-1];
    *place = slot;
    reader->count++;
    BB_EACH_BIT (symbol, BB_ALL_SYMBOLS & ~bb_cell_symbols(cell, number))
        memset((char *)slot.rows + bb_cell_row_offset(cell, symbol, 0), 0, bb_cell_row_offset(cell, 1, 0));
    lent->token = lent->rows = slot.rows;
    return BB_SLOT_OPENED;
}

static void note_symbols(void *context, void *token, unsigned symbols, int64_t air_end_ns, int missing_samples)
{
    (void)air_end_ns;
    struct bb_capture_slots *reader = context;
    struct held_slot *slot = reader->slots;
    while (slot->rows != token)
        slot++;
    slot->finished = symbols == BB_ALL_SYMBOLS;
    int elements =
        __builtin_popcount(bb_cell_symbols(&reader->cell, slot->number)) * reader->cell.prbs * BB_SUBCARRIERS;
    slot->only_prach = bb_cell_has_prach_rows(&reader->cell) && missing_samples == elements * reader->cell.antennas;
    if (slot->finished && missing_samples)
        slot->gaps = bb_assembler_gaps(reader->assembler, slot->number);
}

struct bb_capture_slots *bb_capture_slots_create(struct bb_capture *capture, const struct bb_cell *cell,
                                                 const struct bb_capture_slots_options *options, struct bb_error *error)
{
    struct bb_capture_slots *reader = bb_memory_zeros(sizeof *reader, error);
    if (!reader)
        return NULL;
    *reader = (struct bb_capture_slots){.capture = capture, .cell = *cell, .flow = options->flow, .last = -1};
    reader->near = options->near;
    reader->radios = options->radios;
    if (options->wire)
        reader->wire = *options->wire;
    if (options->expected)
        reader->expected = *options->expected;
    reader->cell.srs_ports = 1; /* so that S slots are opened too: a file of grants may use them */
    reader->depth = bb_clamp((int)(DEPTH_BYTES / bb_cell_row_offset(cell, BB_SYMBOLS, 0)), LEAST_DEPTH, MOST_DEPTH);
    int64_t run = (int64_t)BB_FRAMES * bb_cell_slots_per_frame(cell);
    reader->shift = cell->split == BB_SPLIT_7_2 ? -run : 0;
    const struct bb_assembler_options assembly = {.slot_ns = bb_cell_slot_ns(cell),
                                                  .max_open = reader->depth,
                                                  .wire = options->wire,
                                                  .near = options->near < 0 ? 0 : options->near + run,
                                                  .offline = true};
    const struct bb_slot_sink sink = {reader, open_slot, note_symbols};
    if ((reader->assembler = bb_assembler_create(&reader->cell, &assembly, &sink, error)))
        return reader;
    free(reader);
    return NULL;
}

void bb_capture_slots_destroy(struct bb_capture_slots *reader)
{
    if (!reader)
        return;
    free(reader->silence);
    bb_assembler_destroy(reader->assembler);
    for (int i = 0; i < BB_COUNT(reader->slots); i++)
        free(reader->slots[i].rows);
    free(reader);
}

static bool show_messages(struct bb_capture_slots *reader, int radio, struct bb_captured packet, struct bb_error *error)
{
    const struct bb_cell *cell = &reader->cell;
    struct bb_oran_message message = {.next = 1};
    for (; message.next &&
           bb_oran_parse_as(packet.bytes, packet.length, reader->wire.ignores_size, &message) == BB_ECPRI_OK;
         packet.bytes += message.next, packet.length -= message.next) {
        if (message.control || message.fragment || message.direction != BB_UPLINK)
            continue;
        int64_t half_cycle = (int64_t)BB_ORAN_FRAMES / 2 * bb_cell_slots_per_frame(cell);
        reader->near = bb_oran_slot_near(cell, &message,
                                         reader->last >= 0   ? reader->last
                                         : reader->near >= 0 ? reader->near
                                                             : half_cycle);
        if (!reader->message_hook.take(reader->message_hook.context, radio, reader->near, message, error))
            return false;
    }
    return true;
}

/* With category B, the streams and the SRS are read apart. */
static bool is_of_other_role(const struct bb_capture_slots *reader, const struct bb_captured *packet)
{
    bool srs = false;
    for (int antenna = 0; antenna < reader->cell.array && packet->length >= BB_ORAN_HEADER_BYTES; antenna++)
        srs |= reader->wire.srs_eaxc.values[antenna] == bb_get16(packet->bytes + 4);
    return srs != (reader->cell.role == BB_ROLE_SRS);
}

static bool feed(struct bb_capture_slots *reader, struct bb_error *error)
{
    struct bb_captured packet;
    int read = bb_capture_next(reader->capture, &packet, error), waiting = 0;
    if (read <= 0) {
        reader->ended = true;
        bb_assembler_flush(reader->assembler);
        return read == 0;
    }
    if (++reader->packets % PACKETS_AT_ONCE == 0)
        bb_poll_hook_run(reader->poll_hook);
    int radio = reader->radios ? bb_radio_of_flow(reader->radios, &packet.flow) : 0;
    if (reader->radios ? radio < 0 : !bb_packet_flow_equal(&packet.flow, &reader->flow))
        return true;
    if (reader->message_hook.take && reader->cell.split == BB_SPLIT_7_2 && !show_messages(reader, radio, packet, error))
        return false;
    if (is_of_other_role(reader, &packet))
        return true;
    /* Slots that wait behind one with a gap take its room, until the assembler gives that up. */
    for (int i = 0; i < reader->count; i++)
        waiting += reader->slots[i].finished;
    bb_assembler_set_wait(reader->assembler, 0, bb_max(reader->depth - waiting, 1));
    bb_assembler_set_radio(reader->assembler, radio);
    bb_assembler_add(reader->assembler, packet.bytes, packet.length, packet.time_ns);
    return !reader->out_of_memory || bb_fail(error, "out of memory for the capture's slots");
}

/* Its rows stay as they are until another slot opens. */
static struct held_slot take_oldest(struct bb_capture_slots *reader)
{
    struct held_slot slot = reader->slots[0];
    memmove(reader->slots, reader->slots + 1, (size_t)--reader->count * sizeof slot);
    reader->slots[reader->count] = slot;
    return slot;
}

/* After a jump back, frames count on to the next that the packets cannot tell from this one. */
static int64_t number_of(const struct bb_capture_slots *reader, const struct held_slot *slot)
{
    int frames = reader->cell.split == BB_SPLIT_7_2 && reader->last >= 0 ? BB_ORAN_FRAMES : BB_FRAMES;
    int64_t cycle = (int64_t)frames * bb_cell_slots_per_frame(&reader->cell), number = slot->number + reader->shift;
    return number > reader->last ? number : number + ((reader->last - number) / cycle + 1) * cycle;
}

/* Symbols, a bit each. */
struct missing_symbols {
    unsigned needed, lacking;
    bool serves; /* some grant has all its PRBs */
};

static struct missing_symbols missing_symbols_of(const struct bb_capture_slots *reader, const struct held_slot *slot,
                                                 int64_t number)
{
    const struct bb_expected_grants *expected = &reader->expected;
    const struct bb_sounding *sounding = expected->sounding;
    struct bb_grant grants[BB_MAX_USERS];
    int count, srs_count = sounding ? sounding->user_count : 0;
    if (!expected->list && !expected->user_count && !srs_count)
        return (struct missing_symbols){bb_cell_symbols(&reader->cell, number),
                                        bb_prb_set_meet(&slot->gaps, &slot->gaps), false};
    bb_expected_next(expected, &reader->cell, number, number + 1, grants, &count);
    struct bb_prb_set needs = bb_prb_set_of(grants, count, sounding ? sounding->users : NULL, srs_count, number);
    struct missing_symbols missing = {bb_prb_set_meet(&needs, &needs), bb_prb_set_meet(&needs, &slot->gaps), false};
    for (int i = 0; i < count && !missing.serves; i++) {
        needs = bb_prb_set_of(&grants[i], 1, NULL, 0, number);
        missing.serves = !bb_prb_set_meet(&needs, &slot->gaps);
    }
    return missing;
}

/* A slot that lacks some of the outermost symbol that it needs, at an end of the capture, was cut there. */
static bool is_usable(struct bb_capture_slots *reader, const struct held_slot *slot, int64_t number)
{
    bool past = reader->last >= 0 && number != slot->number + reader->shift, is_last = reader->ended && !reader->count;
    if (!past)
        bb_expected_forget(&reader->expected, number);
    if (slot->only_prach)
        return !past;
    struct missing_symbols own = missing_symbols_of(reader, slot, number);
    unsigned fatal = own.serves ? 0 : own.lacking;
    if (reader->last < 0 && !reader->cut_at_start && fatal & own.needed & -own.needed && !is_last) {
        reader->cut_at_start = true;
        return false;
    }
    if (is_last && fatal && fatal >> (31 - __builtin_clz(own.needed))) {
        reader->cut_at_end = true;
        return false;
    }
    /* Stray packets of a past slot must not move the count of frames on. */
    if (past && (own.needed ? own.lacking : bb_prb_set_meet(&slot->gaps, &slot->gaps)))
        return false;
    reader->incomplete += own.lacking && bb_cell_symbols(&reader->cell, number) == BB_ALL_SYMBOLS;
    return true;
}

void bb_capture_slots_set_poll_hook(struct bb_capture_slots *reader, struct bb_poll_hook poll_hook)
{
    reader->poll_hook = poll_hook;
}

void bb_capture_slots_set_message_hook(struct bb_capture_slots *reader, struct bb_message_hook message_hook)
{
    reader->message_hook = message_hook;
}

/* Whether a long occasion's rows have come, and nothing of the slot in which it ends. */
static bool owes_slot(const struct bb_capture_slots *reader)
{
    return reader->owed.count &&
           (!reader->count || number_of(reader, reader->slots) > reader->owed.number + reader->shift) &&
           bb_assembler_has_prach(reader->assembler, &reader->owed, &(int){0});
}

static int give_owed_slot(struct bb_capture_slots *reader, int64_t *number, const void **rows, struct bb_error *error)
{
    if (!reader->silence &&
        !(reader->silence = bb_memory_zeros(bb_cell_row_offset(&reader->cell, BB_SYMBOLS, 0), error)))
        return -1;
    *number = reader->last = reader->owed.number + reader->shift;
    *rows = reader->silence;
    reader->owed.count = 0;
    reader->only_prach = true;
    return 1;
}

int bb_capture_slots_next(struct bb_capture_slots *reader, int64_t *number, const void **rows, struct bb_error *error)
{
    struct held_slot slot;
    do {
        while (!reader->ended && !(reader->count && reader->slots[0].finished))
            if (!feed(reader, error))
                return -1;
        if (owes_slot(reader))
            return give_owed_slot(reader, number, rows, error);
        if (!reader->count)
            return 0;
        slot = take_oldest(reader);
        *number = number_of(reader, &slot);
    } while (!is_usable(reader, &slot, *number));
    reader->shift = *number - slot.number;
    reader->last = *number;
    reader->only_prach = slot.only_prach;
    reader->owed.count = 0;
    *rows = slot.rows;
    return 1;
}

bool bb_capture_slots_only_prach(const struct bb_capture_slots *reader)
{
    return reader->only_prach;
}

static void note_owed(struct bb_capture_slots *reader, const struct bb_prach_list *list)
{
    int soonest = INT32_MAX;
    for (const struct bb_prach *prach = list->occasions; prach < list->occasions + list->count; prach++) {
        int left = bb_prach_slots(&reader->cell, prach, list->number - prach->slots_ago) - 1 - prach->slots_ago;
        soonest = left ? bb_min(soonest, left) : soonest;
    }
    if (soonest == INT32_MAX)
        return;
    reader->owed = *list;
    reader->owed.number += soonest;
    for (int i = 0; i < list->count; i++)
        reader->owed.occasions[i].slots_ago += soonest;
}

/* A radio sends a row soon after its end, so the rows are waited for only until a few further slots have begun. */
int bb_capture_slots_prach(struct bb_capture_slots *reader, const struct bb_prach_list *list, void *samples,
                           struct bb_error *error)
{
    struct bb_prach_list own = *list;
    own.number -= reader->shift;
    note_owed(reader, &own);
    for (int whole = 0;
         !bb_assembler_has_prach(reader->assembler, &own, &whole) && !reader->ended && reader->count < LEAST_DEPTH;)
        if (!feed(reader, error))
            return -1;
    int missing = bb_assembler_copy_prach(reader->assembler, &own, samples);
    reader->incomplete_prach += missing > 0;
    return missing;
}

static void warn_of_refusals(const struct bb_capture_slots *reader)
{
    static const struct {
        enum bb_rx_counter refusal;
        enum bb_log_level level;
        const char *what;
    } reasons[] = {
        {BB_REFUSED_SHORT, BB_LOG_WARNING, "shorter than a header"},
        {BB_REFUSED_BAD_REVISION, BB_LOG_WARNING, "of another eCPRI revision"},
        {BB_REFUSED_BAD_SIZE, BB_LOG_WARNING, "of a wrong length"},
        {BB_REFUSED_BAD_POSITION, BB_LOG_WARNING, "outside the cell's grid"},
        {BB_REFUSED_BAD_COMPRESSION, BB_LOG_WARNING, "of another compression"},
        {BB_REFUSED_LATE, BB_LOG_INFO, "of a slot that was already done"},
        {BB_REFUSED_NO_BUFFER, BB_LOG_WARNING, "of a slot that came too far out of order"},
        {BB_REFUSED_EARLY, BB_LOG_WARNING, "far from any other slot"},
        {BB_REFUSED_BAD_TYPE, BB_LOG_INFO, "of another type"},
        {BB_REFUSED_BAD_ANTENNA, BB_LOG_INFO, "of further antennas"},
        {BB_REFUSED_NOT_UPLINK, BB_LOG_INFO, "not of the uplink"},
        {BB_REFUSED_OTHER_CHANNEL, BB_LOG_INFO, "of PRACH or another filter"},
    };
    for (int i = 0; i < BB_COUNT(reasons); i++) {
        int64_t count = (int64_t)bb_assembler_count(reader->assembler, reasons[i].refusal);
        char seen[256];
        bb_assembler_explain(reader->assembler, reasons[i].refusal, seen, sizeof seen);
        if (count)
            bb_log(reasons[i].level, "%s: passed over %" PRId64 " message%s %s%s%s",
                   bb_capture_status(reader->capture)->name, count, bb_plural(count), reasons[i].what,
                   seen[0] ? ": " : "", seen);
    }
}

void bb_capture_slots_warn(const struct bb_capture_slots *reader)
{
    const char *name = bb_capture_status(reader->capture)->name;
    int64_t missing = (int64_t)bb_assembler_count(reader->assembler, BB_SLOTS_MISSING),
            jumps = (int64_t)bb_assembler_count(reader->assembler, BB_RX_RESTARTS);
    bb_capture_warn(reader->capture);
    if (reader->cut_at_start)
        bb_log(BB_LOG_WARNING, "%s begins within a slot, which was left out", name);
    if (reader->cut_at_end)
        bb_log(BB_LOG_WARNING, "%s is cut short within a slot, which was left out", name);
    else if (reader->last < 0)
        bb_log(BB_LOG_WARNING, "%s is cut short: it holds no whole slot", name);
    if (reader->incomplete)
        bb_log(BB_LOG_WARNING, "%s lacks packets of %" PRId64 " slot%s; zeros stand in for them", name,
               reader->incomplete, bb_plural(reader->incomplete));
    if (reader->incomplete_prach)
        bb_log(BB_LOG_WARNING, "%s lacks PRACH packets of %" PRId64 " slot%s; zeros stand in for them", name,
               reader->incomplete_prach, bb_plural(reader->incomplete_prach));
    if (missing && !reader->expected.list)
        bb_log(BB_LOG_WARNING, "%s has nothing of %" PRId64 " %s slot%s between its first and its last", name, missing,
               bb_direction_name(reader->cell.direction), bb_plural(missing));
    if (jumps)
        bb_log(BB_LOG_WARNING, "%s: its slot numbers jump %" PRId64 " time%s", name, jumps, bb_plural(jumps));
    warn_of_refusals(reader);
}
