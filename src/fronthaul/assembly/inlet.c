#include "fronthaul/assembly/inlet.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/ring.h"
#include "fronthaul/assembly/assembler_state.h"
#include "fronthaul/assembly/row_copy.h"

enum {
    MAX_HOLDS = 2 * BB_SYMBOLS,
    LONGEST_PACKET = 16 << 10, /* only an interface with a larger MTU than any cell's has longer ones */
    LEAST_RING_BYTES = 4 * LONGEST_PACKET,
    MOST_RING_BYTES = 4 << 20,
    SAME_TIME_NS = 4000, /* packets that arrive within this are summed up as one arrival */
    ENOUGH_RECORDS = 512,
    NO_LABEL = -1,
};

/* What a ring holds. A packet's bytes follow it. */
struct record {
    enum { SUM, PACKET, QUESTION } kind;
    union {
        struct bb_stored sum;
        struct bb_packet packet;
    };
};

/* A gate that the thread is inside of. */
struct hold {
    struct bb_shared_slot *slot;
    int64_t label;
    int stream, symbol, chunks;
};

struct bb_inlet {
    alignas(BB_CACHE_LINE) struct bb_ring passed; /* to the assembler */
    _Atomic bool awaits_answer;

    /* Of its own thread. */
    alignas(BB_CACHE_LINE) struct bb_ring kept;
    const struct bb_assembler *assembler; /* only what never changes is read */
    struct bb_shared_slots *shared;
    int64_t asked_label, asked_ns; /* of the last question; the time is BB_NEVER once all that it kept is done */
    int64_t open_label;            /* of the last slot that was found open */
    bool has_news;
    struct bb_stored sum;
    int hold_count;
    struct hold holds[MAX_HOLDS];
    struct bb_copies copies;
    struct bb_counter counters[BB_RX_COUNTERS]; /* its dissector's; the assembler counts refusals when it gets them */
    struct bb_dissector dissector;
};

static bool put_packet(struct bb_ring *ring, const struct bb_packet *packet, bool asks)
{
    size_t length = (size_t)bb_min64((int64_t)packet->length, LONGEST_PACKET);
    struct record *record = bb_ring_reserve(ring, sizeof *record + length);
    if (!record)
        return false;
    *record = (struct record){asks ? QUESTION : PACKET, .packet = *packet};
    record->packet.bytes = memcpy(record + 1, packet->bytes, length);
    record->packet.length = length;
    bb_ring_commit(ring);
    return true;
}

/* If there is no room, its counts go with the next. */
static void pass_sum(struct bb_inlet *inlet)
{
    inlet->sum.out_of_sequence = bb_counter_get(&inlet->counters[BB_RX_OUT_OF_SEQUENCE]);
    struct record *record =
        inlet->sum.runs || inlet->sum.out_of_sequence ? bb_ring_reserve(&inlet->passed, sizeof *record) : NULL;
    if (!record)
        return;
    *record = (struct record){SUM, .sum = inlet->sum};
    bb_ring_commit(&inlet->passed);
    inlet->sum = (struct bb_stored){0};
    bb_counter_set(&inlet->counters[BB_RX_OUT_OF_SEQUENCE], 0);
}

static void leave_gates(struct bb_inlet *inlet)
{
    pass_sum(inlet);
    bb_copies_make(&inlet->copies);
    bool done = false;
    for (const struct hold *hold = inlet->holds; hold < inlet->holds + inlet->hold_count; hold++)
        done |= bb_gate_leave(hold->slot, hold->symbol, hold->chunks);
    inlet->hold_count = 0;
    if (done)
        atomic_store(&inlet->shared->news, true);
    inlet->has_news |= done;
}

/* NULL unless the run's symbol is open to it. */
static inline struct hold *hold_for(struct bb_inlet *inlet, const struct bb_run *run)
{
    for (struct hold *hold = inlet->holds + inlet->hold_count; hold-- > inlet->holds;)
        if (hold->symbol == run->symbol && hold->label == run->number && hold->stream == run->stream)
            return hold;
    struct bb_shared_slot *slot = &inlet->shared->slots[(uint64_t)run->number % BB_SHARED_SLOTS];
    if (inlet->hold_count == MAX_HOLDS || !bb_gate_enter(slot, run->symbol))
        return NULL;
    struct hold *hold = &inlet->holds[inlet->hold_count++];
    *hold = (struct hold){slot, slot->label, slot->stream, run->symbol, 0};
    if (hold->label != run->number || hold->stream != run->stream)
        return NULL;
    inlet->open_label = run->number;
    return hold;
}

static inline void add_to_sum(struct bb_inlet *inlet, const struct hold *hold, const struct bb_packet *packet)
{
    struct bb_stored *sum = &inlet->sum;
    if (sum->runs && (sum->number != hold->slot->number || sum->symbol != hold->symbol ||
                      packet->arrival_ns - sum->arrival_ns > SAME_TIME_NS))
        pass_sum(inlet);
    if (!sum->runs++) {
        sum->number = hold->slot->number;
        sum->symbol = hold->symbol;
        sum->arrival_ns = packet->arrival_ns;
        sum->host = packet->host;
    }
    sum->radios |= 1u << inlet->dissector.radio;
}

static inline bool is_in_window(const struct bb_inlet *inlet, const struct hold *hold, int64_t arrival_ns)
{
    const struct bb_assembler *assembler = inlet->assembler;
    if (!assembler->by_system)
        return true;
    int64_t offset_ns = arrival_ns - hold->slot->start_ns - hold->symbol * assembler->options.slot_ns / BB_SYMBOLS;
    return offset_ns >= assembler->window_min_ns - BB_WINDOW_SLOTS * assembler->options.slot_ns &&
           offset_ns <= assembler->window_max_ns + hold->slot->wait_ns;
}

/* The dissector's runs, of which all or none are stored. */
static inline bool store(struct bb_inlet *inlet, const struct bb_packet *packet, int count)
{
    const struct bb_run *runs = inlet->dissector.runs;
    if (inlet->hold_count > MAX_HOLDS - BB_SYMBOLS)
        leave_gates(inlet);
    for (int i = 0; count > 1 && i < count; i++) {
        const struct hold *hold = hold_for(inlet, &runs[i]);
        if (!hold || !is_in_window(inlet, hold, packet->arrival_ns) || !bb_shared_slot_lacks(hold->slot, &runs[i]))
            return false;
    }
    for (int i = 0; i < count; i++) {
        struct hold *hold = hold_for(inlet, &runs[i]);
        int chunks = hold && is_in_window(inlet, hold, packet->arrival_ns)
                         ? bb_shared_slot_claim(hold->slot, &runs[i], &inlet->copies)
                         : 0;
        if (!hold || (!chunks && count == 1))
            return false;
        hold->chunks += chunks;
        add_to_sum(inlet, hold, packet);
    }
    return true;
}

/* Returns how many runs a plain packet has, and 0 for any other. `*length` is that of its messages. */
static inline int dissect(struct bb_inlet *inlet, const struct bb_packet *packet, size_t *length)
{
    struct bb_dissector *dissector = &inlet->dissector;
    struct bb_frame frame = {.payload = packet->bytes, .length = packet->length};
    dissector->radio = packet->radio;
    if (packet->is_frame && !(bb_frame_parse(packet->bytes, packet->length, &frame) &&
                              frame.ethertype == BB_ETHERTYPE_ECPRI && bb_dissector_admits(dissector, &frame)))
        return 0;
    size_t next, at = 0;
    int count = bb_dissect(dissector, frame.payload, frame.length, &next);
    *length = frame.length;
    for (; next; count = 0) { /* only for their sequence ids */
        at += next;
        bb_dissect(dissector, frame.payload + at, frame.length - at, &next);
    }
    return dissector->prach_filter ? 0 : count;
}

/* Whether a slot is one of those after the last that was open, and so is likely to open too. */
static bool is_ahead(const struct bb_inlet *inlet, int64_t label)
{
    int64_t ahead = label - inlet->open_label;
    if (inlet->assembler->cell.split == BB_SPLIT_7_2 && ahead < 0)
        ahead += inlet->assembler->cycle;
    return inlet->open_label != NO_LABEL && ahead > 0 && ahead <= BB_WINDOW_SLOTS + inlet->assembler->period;
}

enum outcome { TAKEN, MUST_WAIT, NO_ROOM };

static inline enum outcome take(struct bb_inlet *inlet, const struct bb_packet *packet, bool passes)
{
    size_t length;
    int count = dissect(inlet, packet, &length);
    if (count && !passes && store(inlet, packet, count)) {
        inlet->sum.packets++;
        inlet->sum.bytes += length;
        return TAKEN;
    }
    int64_t label = inlet->dissector.runs[0].number;
    bool may_open = count && !passes && is_ahead(inlet, label);
    if (may_open && atomic_load(&inlet->awaits_answer))
        return MUST_WAIT;
    bool asks = may_open && label != inlet->asked_label;
    if (asks)
        atomic_store(&inlet->awaits_answer, true);
    inlet->has_news = true;
    if (!put_packet(&inlet->passed, packet, asks)) {
        if (asks)
            atomic_store(&inlet->awaits_answer, false);
        return NO_ROOM;
    }
    if (asks) {
        inlet->asked_label = label;
        inlet->asked_ns = bb_min64(inlet->asked_ns, packet->arrival_ns);
    }
    return TAKEN;
}

bool bb_inlet_add(struct bb_inlet *inlet, const struct bb_packet *packet, bool passes)
{
    enum outcome outcome = take(inlet, packet, passes);
    bool taken = outcome == TAKEN || (outcome == MUST_WAIT && put_packet(&inlet->kept, packet, false));
    inlet->dissector.skips_sequence = !taken; /* it will come again */
    return taken;
}

/* They are in order, so one that must wait again holds up the rest. */
static void take_kept(struct bb_inlet *inlet)
{
    bool skipped = inlet->dissector.skips_sequence;
    inlet->dissector.skips_sequence = true;
    for (const struct record *record; (record = bb_ring_peek(&inlet->kept));) {
        if (take(inlet, &record->packet, false) != TAKEN)
            break;
        bb_ring_release(&inlet->kept); /* its bytes stay until this thread keeps another */
    }
    inlet->dissector.skips_sequence = skipped;
}

bool bb_inlet_settle(struct bb_inlet *inlet)
{
    if (inlet->asked_ns != BB_NEVER && !atomic_load(&inlet->awaits_answer)) {
        inlet->asked_ns = BB_NEVER;
        take_kept(inlet);
        const struct record *left = bb_ring_peek(&inlet->kept);
        inlet->asked_ns = bb_min64(inlet->asked_ns, left ? left->packet.arrival_ns : BB_NEVER);
    }
    leave_gates(inlet);
    bool had_news = inlet->has_news;
    inlet->has_news = false;
    return had_news;
}

int64_t bb_inlet_kept_ns(const struct bb_inlet *inlet)
{
    return inlet->asked_ns;
}

static int64_t arrival_of(const struct record *record)
{
    return record->kind == SUM ? record->sum.arrival_ns : record->packet.arrival_ns;
}

/* After this thread was held up, the inlets' slots must still open in the order in which they came. */
static int find_oldest(const struct bb_assembler *assembler, const struct record *const *heads)
{
    int oldest = -1;
    for (int i = 0; i < assembler->inlet_count; i++)
        if (heads[i] && (oldest < 0 || arrival_of(heads[i]) < arrival_of(heads[oldest])))
            oldest = i;
    return oldest;
}

bool bb_assembler_collect(struct bb_assembler *assembler, bb_packet_handler *handler, void *context, uint32_t *answered)
{
    const struct record *heads[BB_MAX_INLETS] = {0};
    bool news = atomic_load(&assembler->shared->news) && atomic_exchange(&assembler->shared->news, false);
    for (int i = 0; i < assembler->inlet_count; i++)
        heads[i] = bb_ring_peek(&assembler->inlets[i]->passed);
    int index;
    *answered = 0;
    for (int count = 0; (index = find_oldest(assembler, heads)) >= 0 && count < ENOUGH_RECORDS; count++) {
        struct bb_inlet *inlet = assembler->inlets[index];
        if (heads[index]->kind == QUESTION)
            bb_assembler_reap(assembler); /* to make room for the slot */
        if (heads[index]->kind == SUM)
            bb_assembler_note_stored(assembler, &heads[index]->sum);
        else
            handler(context, &heads[index]->packet);
        if (heads[index]->kind == QUESTION) {
            atomic_store(&inlet->awaits_answer, false);
            *answered |= 1u << index;
        }
        bb_ring_release(&inlet->passed);
        heads[index] = bb_ring_peek(&inlet->passed);
    }
    if (news)
        bb_assembler_reap(assembler);
    return index < 0;
}

bool bb_assembler_add_inlets(struct bb_assembler *assembler, int count, uint32_t busy, struct bb_error *error)
{
    int64_t share = (int64_t)bb_cell_row_offset(&assembler->cell, BB_SYMBOLS, 0) / bb_max(__builtin_popcount(busy), 1);
    if (!(assembler->shared = bb_memory_allocate(sizeof *assembler->shared, true, error)))
        return false;
    assembler->dissector.skips_sequence = true;
    while (assembler->inlet_count < count) {
        struct bb_inlet *inlet = bb_memory_allocate(sizeof *inlet, true, error);
        if (!inlet)
            return false;
        size_t bytes = LEAST_RING_BYTES + (busy >> assembler->inlet_count & 1 ? bb_min64(share, MOST_RING_BYTES) : 0);
        assembler->inlets[assembler->inlet_count++] = inlet;
        inlet->assembler = assembler;
        inlet->shared = assembler->shared;
        inlet->asked_label = inlet->open_label = NO_LABEL;
        inlet->asked_ns = BB_NEVER;
        inlet->copies.uncached = bb_rows_go_past_caches(&assembler->cell);
        bb_dissector_init(&inlet->dissector, &assembler->cell, &assembler->dissector.wire, inlet->counters);
        if (!bb_ring_init(&inlet->passed, bytes, error) || !bb_ring_init(&inlet->kept, bytes, error))
            return false;
    }
    return true;
}

struct bb_inlet *bb_assembler_inlet(const struct bb_assembler *assembler, int index)
{
    return assembler->inlets[index];
}

void bb_inlet_destroy(struct bb_inlet *inlet)
{
    bb_ring_free(&inlet->passed);
    bb_ring_free(&inlet->kept);
    free(inlet);
}
