/* The assembler's stream: which slot a packet means, and whether it fits, is a stray or shows a restart. */
#include <stdlib.h>

#include "fronthaul/assembly/late_packets.h"

static int64_t window_slots(const struct bb_assembler *assembler)
{
    return assembler->probation.pace.window_slots;
}

/* Until then the stream may itself be strays, which came before the radio's first packet. */
static bool is_established(const struct bb_assembler *assembler)
{
    return assembler->stream != BB_NO_STREAM &&
           (assembler->options.offline || assembler->fitted >= BB_PACKETS_TO_OVERRULE);
}

static void start_stream(struct bb_assembler *assembler, const struct bb_run *first)
{
    bb_assembler_close_all(assembler);
    if (is_established(assembler))
        bb_assembler_count_one(assembler, BB_RX_RESTARTS);
    if (assembler->prach && assembler->stream != BB_NO_STREAM)
        bb_prach_store_clear(assembler->prach);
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
    for (int i = 0; i < BB_HISTORY_SLOTS; i++)
        assembler->history[i].number = -1;
}

/* Puts a packet on probation. Once `needed` agree they are all taken, as a new stream if they `restart` it. */
static void propose(struct bb_assembler *assembler, const struct bb_run *packet, enum bb_rx_counter refusal, int needed,
                    bool restart)
{
    const struct bb_run *packets;
    int agreeing = bb_probation_add(&assembler->probation, packet, refusal, needed, &packets);
    if (agreeing && restart)
        start_stream(assembler, packets);
    for (int i = 0; i < agreeing; i++)
        bb_assembler_take(assembler, &packets[i]);
}

static void refuse_misfit(struct bb_assembler *assembler, const struct bb_run *packet, enum bb_rx_counter refusal)
{
    if (assembler->misfit_units == 0 || assembler->first_misfit.stream != packet->stream)
        assembler->first_misfit = *packet;
    assembler->misfit_units += packet->count;
    bb_assembler_count_one(assembler, refusal);
}

/* Refuses a packet that does not fit the stream, unless nothing has fitted for so long that the stream is in doubt. */
static void misfit(struct bb_assembler *assembler, const struct bb_run *packet, enum bb_rx_counter refusal)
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

/* Whether the packet passes over slots whose time has not come. If it is a stray, taking it would make those late. */
static bool skips_ahead(const struct bb_assembler *assembler, const struct bb_run *packet)
{
    const struct bb_air_clock *clock = &assembler->clock;
    if (packet->number <= assembler->newest + 1 || assembler->options.offline || assembler->by_system ||
        !is_established(assembler) || !clock->running ||
        packet->number - 1 <= clock->number + (packet->arrival_ns - clock->start_ns) / clock->slot_ns)
        return false;
    int64_t next = assembler->newest + 1;
    while (next < packet->number && next < assembler->newest + assembler->period &&
           !bb_assembler_is_whole(assembler, next))
        next++;
    return next < packet->number;
}

/* Whether the packet in hand is from another host than the stream, which has not fallen silent. */
static bool is_from_other_host(const struct bb_assembler *assembler, const struct bb_run *packet)
{
    return assembler->host != assembler->stream_host && is_established(assembler) &&
           packet->arrival_ns - assembler->fitted_ns < window_slots(assembler) * assembler->options.slot_ns;
}

static void route_other_stream(struct bb_assembler *assembler, const struct bb_run *packet)
{
    bool established = !assembler->options.offline && is_established(assembler);
    if (established && assembler->open_count)
        refuse_misfit(assembler, packet, BB_REFUSED_OTHER_STREAM);
    else if (packet->stream == assembler->previous_stream)
        misfit(assembler, packet, BB_REFUSED_OTHER_STREAM);
    else
        propose(assembler, packet, BB_REFUSED_OTHER_STREAM, established ? BB_PACKETS_TO_OVERRULE : BB_PACKETS_TO_START,
                true);
}

static void route(struct bb_assembler *assembler, const struct bb_run *packet)
{
    if (assembler->stream == BB_NO_STREAM) {
        propose(assembler, packet, BB_REFUSED_EARLY, BB_PACKETS_TO_START, true);
        return;
    }
    bool other = packet->stream != assembler->stream;
    bool early = bb_pace_is_early(assembler->probation.pace, packet, assembler->newest, assembler->newest_ns);
    bool late = !other && !early && bb_slot_has_closed(assembler, packet->number);
    if (!other && !early && !late && !skips_ahead(assembler, packet)) {
        if (assembler->probation.holding)
            bb_probation_drop(&assembler->probation);
        bb_assembler_take(assembler, packet);
    } else if (is_from_other_host(assembler, packet)) {
        bb_assembler_count_one(assembler, BB_REFUSED_OTHER_RADIO);
    } else if (other) {
        route_other_stream(assembler, packet);
    } else if (early || late) {
        misfit(assembler, packet, early ? BB_REFUSED_EARLY : BB_REFUSED_LATE);
    } else {
        propose(assembler, packet, BB_REFUSED_EARLY, BB_PACKETS_TO_OVERRULE, false);
    }
}

/* A DU asks for nothing else of a slot without grants, so a capture may have only the PRACH of one. A run of no PRBs
 * opens it. */
static void open_for_prach(struct bb_assembler *assembler, const struct bb_run *packet)
{
    struct bb_run empty = *packet;
    empty.count = 0;
    if (assembler->stream == BB_NO_STREAM || (packet->number > assembler->settled &&
                                              bb_assembler_record(assembler, packet->number)->number != packet->number))
        route(assembler, &empty);
}

/* Strays are kept out of the store, where they would take the places of rows that are needed. */
static void route_prach(struct bb_assembler *assembler, const struct bb_run *packet)
{
    bool timed = assembler->stream != BB_NO_STREAM && !assembler->options.offline;
    if (assembler->options.offline)
        open_for_prach(assembler, packet);
    if (timed && is_from_other_host(assembler, packet))
        bb_assembler_count_one(assembler, BB_REFUSED_OTHER_RADIO);
    else if (timed && bb_pace_is_early(assembler->probation.pace, packet, assembler->newest, assembler->newest_ns))
        bb_assembler_count_one(assembler, BB_REFUSED_EARLY);
    else if (timed && packet->number < assembler->settled - BB_WINDOW_SLOTS)
        bb_assembler_count_one(assembler, BB_REFUSED_LATE);
    else
        bb_assembler_take_prach(assembler, packet, assembler->dissector.prach_filter);
}

/* The slot nearest to `near` among those that frameId cannot tell from this one. */
static int64_t unwrap_near(const struct bb_assembler *assembler, int64_t number, int64_t near)
{
    int64_t cycle = assembler->cycle, ahead = (number - near) % cycle;
    ahead += ahead < -cycle / 2 ? cycle : ahead >= cycle / 2 ? -cycle : 0;
    return near + ahead + (near + ahead < 0 ? cycle : 0);
}

void bb_assembler_flush(struct bb_assembler *assembler)
{
    bb_probation_drop(&assembler->probation);
    bb_assembler_close_all(assembler);
}

/* The clock that says how often frameId has wrapped, or NULL. The stream begins anew when the leader's does. */
static const struct bb_air_clock *known_clock(struct bb_assembler *assembler)
{
    if (assembler->by_system)
        return &assembler->clock;
    const struct bb_air_clock *clock =
        assembler->options.leader ? assembler->options.leader(assembler->sink.context) : NULL;
    if (!clock || !clock->running)
        return NULL;
    if (assembler->leader_epoch != clock->epoch) {
        bb_assembler_flush(assembler);
        assembler->stream = BB_NO_STREAM;
        assembler->leader_epoch = clock->epoch;
    }
    return clock;
}

/* After a silence, the time that has passed tells how often frameId has wrapped. */
static int64_t unwrap(struct bb_assembler *assembler, int64_t number, int64_t arrival_ns)
{
    int64_t slot_ns = assembler->options.slot_ns;
    if (assembler->stream != BB_NO_STREAM && number == assembler->wrapped &&
        arrival_ns - assembler->unwrapped_ns < slot_ns)
        return assembler->unwrapped;
    assembler->wrapped = number;
    assembler->unwrapped_ns = arrival_ns;
    const struct bb_air_clock *clock = known_clock(assembler);
    if (clock)
        return assembler->unwrapped =
                   unwrap_near(assembler, number, clock->number + (arrival_ns - clock->start_ns) / slot_ns);
    if (assembler->stream == BB_NO_STREAM) {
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

void bb_assembler_route(struct bb_assembler *assembler, const uint8_t *bytes, size_t length, int64_t arrival_ns)
{
    for (size_t next = 1; next; bytes += next, length -= next) {
        int runs = bb_dissect(&assembler->dissector, bytes, length, &next);
        for (int i = 0; i < runs; i++) {
            /* Not a copy: its wide loads would wait until the last packet's samples have been written. */
            struct bb_run *packet = &assembler->dissector.runs[i];
            packet->arrival_ns = arrival_ns;
            if (assembler->cell.split == BB_SPLIT_7_2)
                packet->number = unwrap(assembler, packet->number, arrival_ns);
            if (assembler->lost_radios >> packet->radio & 1 && bb_radios_refuse_lost(assembler, packet))
                continue;
            if (assembler->dissector.prach_filter)
                route_prach(assembler, packet);
            else if (!assembler->by_system || !bb_drop_outside_window(assembler, packet))
                route(assembler, packet);
        }
    }
}
