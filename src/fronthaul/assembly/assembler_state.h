/* What the parts of the assembler share. Private to them. */
#ifndef BB_FRONTHAUL_ASSEMBLY_ASSEMBLER_STATE_H
#define BB_FRONTHAUL_ASSEMBLY_ASSEMBLER_STATE_H

#include "base/counter.h"
#include "fronthaul/assembly/assembler.h"
#include "fronthaul/assembly/open_slot.h"
#include "fronthaul/assembly/prach_store.h"
#include "fronthaul/assembly/probation.h"

enum {
    BB_WINDOW_SLOTS = 32, /* how far a stream may run ahead of the clock, beyond one TDD period */
    BB_HISTORY_SLOTS = 512,
    BB_EXCUSED_SLOTS = 2 * BB_HISTORY_SLOTS, /* a slot is excused early, and may be settled a history later */
    BB_NO_STREAM = -1,
    BB_MAX_INLETS = 32,
};

/* What an inlet has stored of one symbol, at about one time. */
struct bb_stored {
    int64_t number, arrival_ns;
    uint64_t host;
    int symbol;
    unsigned radios; /* a bit each */
    uint64_t runs, packets, bytes, out_of_sequence;
};

/* A slot of which something came. */
struct bb_slot_record {
    int64_t number;
    enum bb_rx_counter refusal; /* of its packets, whenever it is not open */
};

struct bb_assembler {
    struct bb_cell cell;
    struct bb_assembler_options options;
    struct bb_slot_sink sink;
    int period; /* of the TDD pattern, in slots */
    int64_t resync_units;

    int stream;
    int previous_stream;
    int leader_epoch; /* of the leader's clock, when the stream began */
    int64_t oldest;   /* the range of the stream's slots seen so far */
    int64_t newest;
    int64_t newest_ns;                               /* when that one was first seen */
    int64_t settled;                                 /* no slot up to this one may open */
    int64_t misfit_units;                            /* refused since a packet last fitted the stream */
    struct bb_run first_misfit;                      /* of those; its samples are not kept */
    struct bb_slot_record history[BB_HISTORY_SLOTS]; /* by number; it covers every slot after `settled` */
    int64_t excused[BB_EXCUSED_SLOTS];               /* likewise: the slot plus 1, if nothing was asked of it */
    struct bb_air_clock clock;
    bool by_system;
    int64_t window_min_ns, window_max_ns; /* after a symbol's start on the air */

    int64_t cycle;                            /* of frameId, in slots */
    int64_t wrapped, unwrapped, unwrapped_ns; /* the last slot that was looked up, and when */

    uint64_t host;        /* that the packet in hand is from */
    uint64_t stream_host; /* of the last packet that fitted the stream */
    int64_t fitted_ns;    /* when that one came */
    int64_t fitted;       /* packets, since the stream began */

    struct bb_open_slot *slots; /* the open ones, oldest first, then the free ones */
    int open_count;
    int needs_only_slots;              /* the last in a row, of which only the needed PRBs came */
    uint64_t late_or_doubled;          /* of late and doubled packets, when the last slot opened */
    uint64_t *arrivals;                /* of them all */
    struct bb_prach_store *prach;      /* or NULL */
    struct bb_prach_list *prach_lists; /* of the slots, with that */
    unsigned lost_radios;              /* a bit each */
    int silent_slots[BB_MAX_RADIOS];   /* the last in a row, of which only the others sent */
    struct bb_shared_slots *shared;    /* or NULL, without inlets */
    struct bb_inlet *inlets[BB_MAX_INLETS];
    int inlet_count;
    struct bb_rx_stats stats;
    struct bb_dissector dissector;
    struct bb_probation probation;
};

static inline void bb_assembler_count_one(struct bb_assembler *assembler, enum bb_rx_counter counter)
{
    bb_counter_add(&assembler->stats.counts[counter], 1);
}

/* Several radios make one stream from several hosts. */
static inline uint64_t bb_assembler_host_of(const struct bb_assembler *assembler, uint64_t host)
{
    return assembler->dissector.wire.radio_count > 1 ? 0 : host;
}

static inline bool bb_assembler_is_whole(const struct bb_assembler *assembler, int64_t number)
{
    return bb_cell_symbols(&assembler->cell, number) == BB_ALL_SYMBOLS;
}

static inline struct bb_slot_record *bb_assembler_record(struct bb_assembler *assembler, int64_t number)
{
    return &assembler->history[number % BB_HISTORY_SLOTS];
}

/* The slot's index, or -1. */
static inline int bb_assembler_find_open(const struct bb_assembler *assembler, int64_t number)
{
    int index = assembler->open_count - 1;
    while (index >= 0 && assembler->slots[index].number != number)
        index--;
    return index;
}

/* stream.c: finds the runs of samples in a packet, and has those taken that belong to the stream. */
void bb_assembler_route(struct bb_assembler *assembler, const uint8_t *bytes, size_t length, int64_t arrival_ns);

/* slots.c: takes a run whose slot is open, has a record, or may open. */
void bb_assembler_take(struct bb_assembler *assembler, const struct bb_run *packet);

/* The same for a part of a PRACH's row. It opens no slot, and says nothing of the time. */
void bb_assembler_take_prach(struct bb_assembler *assembler, const struct bb_run *packet, int filter);

/* For the inlets: takes note of what one has stored, and reports the symbols that they have completed. */
void bb_assembler_note_stored(struct bb_assembler *assembler, const struct bb_stored *stored);
void bb_assembler_reap(struct bb_assembler *assembler);

/* Releases the open slots, and counts those of the stream that never came. */
void bb_assembler_close_all(struct bb_assembler *assembler);

/* radios.c: for a slot that opens, and for one that is ready. */
void bb_radios_leave_out(const struct bb_assembler *assembler, struct bb_open_slot *slot);
void bb_radios_judge(struct bb_assembler *assembler, const struct bb_open_slot *slot);

/* For a run from a radio that is lost: counts it as refused, or else has the radio back. */
bool bb_radios_refuse_lost(struct bb_assembler *assembler, const struct bb_run *packet);

/* inlet.c. */
void bb_inlet_destroy(struct bb_inlet *inlet);

#endif
