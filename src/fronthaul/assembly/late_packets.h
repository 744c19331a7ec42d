/* Where a late packet is dropped. A packet comes this way:
 *
 *     bb_fronthaul_wait, transport/backend_*.c and batch.c    from the socket
 *     `receive` in fronthaul.c, packet_port.c                 to its cell
 *     inlet.c                                                 with receive threads: stored, unless it may be late
 *     assembler.c                                             cut into sections, each a struct bb_run
 *     stream.c                                                which slot it means; checks 1 and 2 below
 *     bb_assembler_take in slots.c                            into that slot; check 3
 *
 * A late one is counted as refused_late, and its samples stay zeros. So is one that bb_assembler_take finds no open
 * slot for, unless that slot was refused for a reason of its own. Private to the assembler. */
#ifndef BB_FRONTHAUL_ASSEMBLY_LATE_PACKETS_H
#define BB_FRONTHAUL_ASSEMBLY_LATE_PACKETS_H

#include "base/clock.h"
#include "fronthaul/assembly/assembler_state.h"

/* Returns how long after its symbol's start a run came, and counts that for so many. */
static inline int64_t bb_note_arrivals(struct bb_assembler *assembler, const struct bb_run *packet, uint64_t runs)
{
    int64_t offset_ns = packet->arrival_ns - bb_air_clock_start(&assembler->clock, packet->number) -
                        packet->symbol * assembler->options.slot_ns / BB_SYMBOLS;
    bb_arrivals_add_many(&assembler->stats.arrivals, offset_ns, assembler->window_min_ns, assembler->window_max_ns,
                         runs);
    return offset_ns;
}

/* 1. With `clock: system`, it is dropped if it comes more than wait_us after its window Ta4, or far too early. One that
 * misses the window by less is only noted in the arrivals. */
static inline bool bb_drop_outside_window(struct bb_assembler *assembler, const struct bb_run *packet)
{
    int64_t slot_ns = assembler->options.slot_ns, offset_ns = bb_note_arrivals(assembler, packet, 1);
    if (offset_ns < assembler->window_min_ns - BB_WINDOW_SLOTS * slot_ns)
        bb_assembler_count_one(assembler, BB_REFUSED_EARLY);
    else if (offset_ns > assembler->window_max_ns + assembler->options.wait_ns)
        bb_assembler_count_one(assembler, BB_REFUSED_LATE);
    else
        return false;
    bb_arrivals_add_leap(&assembler->stats.arrivals, offset_ns, bb_leap_seconds() * BB_SECOND,
                         assembler->cycle * slot_ns);
    return true;
}

/* 2. Its slot has gone to the engine, or has been counted as missing. stream.c then drops it in `refuse_misfit`, unless
 * nothing has fitted for so long that the radio must have restarted. */
static inline bool bb_slot_has_closed(struct bb_assembler *assembler, int64_t number)
{
    if (number > assembler->settled || bb_assembler_find_open(assembler, number) >= 0)
        return false;
    const struct bb_slot_record *record = bb_assembler_record(assembler, number);
    return record->number != number || record->refusal == BB_REFUSED_LATE;
}

/* 3. Its slot is open, but bb_assembler_expire has released its symbol to the engine, wait_us after it was due. One
 * that brings nothing new counts as a duplicate instead. */
static inline bool bb_drop_after_symbol(struct bb_assembler *assembler, const struct bb_open_slot *slot,
                                        const struct bb_run *packet)
{
    if (!(slot->ready >> packet->symbol & 1))
        return false;
    bb_assembler_count_one(assembler,
                           bb_open_slot_lacks(slot, packet) ? BB_REFUSED_LATE : bb_open_slot_surplus(slot, packet));
    return true;
}

#endif
