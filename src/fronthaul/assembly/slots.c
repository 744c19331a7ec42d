/* The assembler's slots: opens them, fills them, and releases them to the engine. */
#include <string.h>

#include "fronthaul/assembly/late_packets.h"

/* No slot up to `last` may open any more; it counts those that never came. The work is bounded however long the
 * radio was silent. */
static void settle(struct bb_assembler *assembler, int64_t last)
{
    int64_t number = bb_max64(assembler->settled + 1, assembler->oldest);
    int64_t missing = 0;
    for (; number <= bb_min64(last, assembler->newest); number++)
        missing += bb_assembler_record(assembler, number)->number != number &&
                   bb_assembler_is_whole(assembler, number) &&
                   assembler->excused[number % BB_EXCUSED_SLOTS] != number + 1;
    for (int64_t phase = number; phase <= last && phase < number + assembler->period; phase++)
        if (bb_assembler_is_whole(assembler, phase) && assembler->cell.role != BB_ROLE_SRS) /* which may be rare */
            missing += (last - phase) / assembler->period + 1;
    bb_counter_add(&assembler->stats.counts[BB_SLOTS_MISSING], (uint64_t)missing);
    assembler->settled = bb_max64(assembler->settled, last);
}

void bb_assembler_excuse(struct bb_assembler *assembler, int64_t number)
{
    assembler->excused[number % BB_EXCUSED_SLOTS] = number + 1;
}

static bool awaits_prach(const struct bb_open_slot *slot)
{
    return slot->prach && slot->prach->count;
}

static void write_prach(struct bb_assembler *assembler, struct bb_open_slot *slot)
{
    slot->missing_samples += bb_prach_store_copy(assembler->prach, slot->prach, slot->rows);
    slot->prach->count = 0;
}

/* Returns whether the slot's PRACH rows have now all come, and its last symbol is complete with them. */
static bool collect_prach(struct bb_assembler *assembler, struct bb_open_slot *slot)
{
    if (!awaits_prach(slot) || !bb_prach_store_has(assembler->prach, slot->prach, &slot->whole_prach_rows))
        return false;
    write_prach(assembler, slot);
    return bb_open_slot_let_go(slot);
}

static void expect_prach(struct bb_assembler *assembler, struct bb_open_slot *slot, const struct bb_prach_list *list)
{
    *slot->prach = *list;
    slot->whole_prach_rows = 0;
    bb_open_slot_hold_last(slot);
    collect_prach(assembler, slot);
}

/* Tells the sink of the slot's ready symbols. Returns whether that closed it. */
static bool report(struct bb_assembler *assembler, int index)
{
    struct bb_open_slot *slot = &assembler->slots[index];
    bool last = slot->ready == BB_ALL_SYMBOLS;
    if (awaits_prach(slot) && slot->ready >> (BB_SYMBOLS - 1))
        write_prach(assembler, slot); /* its wait is over */
    if (last) {
        bb_assembler_count_one(assembler, slot->missing_samples ? BB_SLOTS_INCOMPLETE : BB_SLOTS_COMPLETE);
        settle(assembler, slot->number);
        struct bb_slot_record *record = bb_assembler_record(assembler, slot->number);
        if (slot->asked && slot->unneeded_prbs && !slot->missing_samples && record->number == slot->number)
            record->refusal = BB_RX_UNASKED; /* all that was asked for has come */
        assembler->needs_only_slots = bb_open_slot_count_needs_only(slot, assembler->needs_only_slots);
        bb_radios_judge(assembler, slot);
        if (slot->shared)
            slot->shared->in_use = false;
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

void bb_assembler_close_all(struct bb_assembler *assembler)
{
    while (assembler->open_count)
        close_oldest(assembler);
    if (assembler->stream != BB_NO_STREAM)
        settle(assembler, assembler->newest);
}

/* If the radio sends more again, those packets are refused, and that ends it. */
static bool sends_only_needs(struct bb_assembler *assembler)
{
    enum { ENOUGH_SLOTS = 4 }; /* more than loss would explain */
    uint64_t refusals =
        bb_rx_count(&assembler->stats, BB_REFUSED_LATE) + bb_rx_count(&assembler->stats, BB_REFUSED_DUPLICATE);
    if (refusals != assembler->late_or_doubled)
        assembler->needs_only_slots = 0;
    assembler->late_or_doubled = refusals;
    return assembler->needs_only_slots >= ENOUGH_SLOTS;
}

/* A slot whose place is taken is left to this thread. */
static void share(struct bb_assembler *assembler, struct bb_open_slot *slot)
{
    struct bb_shared_slot *shared = &assembler->shared->slots[slot->number % BB_SHARED_SLOTS];
    if (shared->in_use)
        return;
    shared->in_use = true;
    shared->label = assembler->cell.split == BB_SPLIT_8 ? slot->number : slot->number % assembler->cycle;
    shared->stream = assembler->stream;
    shared->start_ns = bb_air_clock_start(&assembler->clock, slot->number);
    shared->wait_ns = assembler->options.wait_ns;
    bb_open_slot_share(slot, shared);
}

static enum bb_slot_answer try_to_open(struct bb_assembler *assembler, int64_t number)
{
    const struct bb_cell *cell = &assembler->cell;
    if (!bb_assembler_is_whole(assembler, number) && !cell->has_mac && !cell->has_control &&
        !(cell->direction == BB_UPLINK && cell->srs_ports))
        return BB_SLOT_UNWANTED;
    while (assembler->open_count >= assembler->options.max_open) {
        if (number < assembler->slots[0].number)
            return BB_SLOT_NO_BUFFER;
        close_oldest(assembler);
    }
    struct bb_slot_buffer buffer = {0};
    enum bb_slot_answer answer = assembler->sink.lend(assembler->sink.context, number, &buffer);
    if (answer != BB_SLOT_OPENED)
        return answer;

    int index = assembler->open_count++;
    struct bb_open_slot slot = assembler->slots[index];
    for (; index > 0 && assembler->slots[index - 1].number > number; index--)
        assembler->slots[index] = assembler->slots[index - 1];
    bb_open_slot_begin(&slot, number, buffer.token, buffer.rows);
    if (buffer.needs)
        bb_open_slot_expect(&slot, buffer.needs, sends_only_needs(assembler) || buffer.asked);
    slot.asked = buffer.asked;
    bb_radios_leave_out(assembler, &slot);
    if (slot.prach && buffer.prach && buffer.prach->count)
        expect_prach(assembler, &slot, buffer.prach);
    if (assembler->by_system)
        bb_open_slot_set_due(&slot, bb_air_clock_start(&assembler->clock, number) + assembler->window_max_ns);
    if (assembler->shared)
        share(assembler, &slot);
    assembler->slots[index] = slot;
    return BB_SLOT_OPENED;
}

/* Decides, once, what becomes of a slot. */
static void admit(struct bb_assembler *assembler, const struct bb_run *packet)
{
    int64_t number = packet->number;
    settle(assembler, number - BB_HISTORY_SLOTS);
    assembler->oldest = bb_min64(assembler->oldest, number);
    if (number > assembler->newest) {
        assembler->newest = number;
        assembler->newest_ns = packet->arrival_ns;
    }
    struct bb_slot_record *record = bb_assembler_record(assembler, number);
    *record = (struct bb_slot_record){number, BB_REFUSED_LATE};
    enum bb_slot_answer answer = try_to_open(assembler, number);
    if (answer != BB_SLOT_OPENED) {
        record->refusal = BB_REFUSED_NO_BUFFER + (answer - BB_SLOT_NO_BUFFER);
        bb_assembler_count_one(assembler, BB_SLOTS_NO_BUFFER + (answer - BB_SLOT_NO_BUFFER));
    }
}

/* Finds when the radio's slots begin. The network can delay a packet but never hasten it, so the earliest arrival is
 * the best estimate. The clock also moves later by a sixteenth of the error with each slot, to follow a radio that is
 * slower than this host or has fallen behind. */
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

static void note_fit(struct bb_assembler *assembler, const struct bb_run *packet, int64_t runs)
{
    assembler->misfit_units = 0;
    assembler->stream_host = assembler->host;
    assembler->fitted_ns = packet->arrival_ns;
    assembler->fitted += runs;
    if (!assembler->by_system)
        keep_time(assembler, packet);
}

void bb_assembler_note_stored(struct bb_assembler *assembler, const struct bb_stored *stored)
{
    bb_counter_add(&assembler->stats.counts[BB_RX_PACKETS], stored->packets);
    bb_counter_add(&assembler->stats.counts[BB_RX_BYTES], stored->bytes);
    bb_counter_add(&assembler->stats.counts[BB_RX_OUT_OF_SEQUENCE], stored->out_of_sequence);
    const struct bb_run first = {stored->number, .symbol = stored->symbol, .arrival_ns = stored->arrival_ns};
    if (stored->runs && assembler->by_system)
        bb_note_arrivals(assembler, &first, stored->runs);
    /* A slot that has closed may be of a stream that is no more. */
    int index = stored->runs ? bb_assembler_find_open(assembler, stored->number) : -1;
    if (index < 0)
        return;
    if (assembler->probation.holding)
        bb_probation_drop(&assembler->probation);
    assembler->host = bb_assembler_host_of(assembler, stored->host);
    note_fit(assembler, &first, (int64_t)stored->runs);
    assembler->slots[index].heard_radios |= stored->radios;
    bb_open_slot_follow(&assembler->slots[index], &first);
}

void bb_assembler_reap(struct bb_assembler *assembler)
{
    for (int index = 0; index < assembler->open_count;)
        if (!bb_open_slot_reap(&assembler->slots[index]) || !report(assembler, index))
            index++;
}

void bb_assembler_take(struct bb_assembler *assembler, const struct bb_run *packet)
{
    note_fit(assembler, packet, 1);
    int index = bb_assembler_find_open(assembler, packet->number);
    if (index < 0 && packet->number > assembler->settled &&
        bb_assembler_record(assembler, packet->number)->number != packet->number) {
        admit(assembler, packet);
        index = bb_assembler_find_open(assembler, packet->number);
    }
    if (index < 0) {
        const struct bb_slot_record *record = bb_assembler_record(assembler, packet->number);
        bb_assembler_count_one(assembler, record->number == packet->number ? record->refusal : BB_REFUSED_LATE);
        return;
    }
    struct bb_open_slot *slot = &assembler->slots[index];
    if (slot->unneeded_prbs || slot->left_out_radios) /* it may have been opened by a run that is not stored */
        bb_open_slot_follow(slot, packet);
    if (slot->left_out_radios >> packet->radio & 1) {
        bb_assembler_count_one(assembler, BB_REFUSED_LATE);
        return;
    }
    slot->heard_radios |= 1u << packet->radio;
    if (!packet->count || bb_drop_after_symbol(assembler, slot, packet))
        return;
    enum bb_store_result result = bb_open_slot_store(slot, packet);
    if (result == BB_STORE_COMPLETED_SYMBOL)
        report(assembler, index);
    else if (result == BB_STORE_DUPLICATE)
        bb_assembler_count_one(assembler, bb_open_slot_surplus(slot, packet));
}

void bb_assembler_take_prach(struct bb_assembler *assembler, const struct bb_run *packet, int filter)
{
    enum bb_rx_counter refusal = bb_prach_store_add(assembler->prach, packet, filter);
    if (refusal != BB_RX_PACKETS)
        bb_assembler_count_one(assembler, refusal);
    for (int index = 0; refusal == BB_RX_PACKETS && index < assembler->open_count;)
        if (!collect_prach(assembler, &assembler->slots[index]) || !report(assembler, index))
            index++;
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
    return bb_open_slot_gaps(&assembler->slots[bb_assembler_find_open(assembler, number)]);
}

int64_t bb_assembler_next_expiry(const struct bb_assembler *assembler)
{
    int64_t expiry_ns = BB_NEVER;
    for (int index = 0; index < assembler->open_count; index++)
        expiry_ns = bb_min64(expiry_ns, bb_open_slot_next_due(&assembler->slots[index]) + assembler->options.wait_ns);
    return expiry_ns;
}
