/* An open slot as receive threads see it, and the rules by which they and the assembler fill it without a lock.
 *
 * Each symbol has a gate, which counts the chunks that it awaits and the threads that are inside. A thread enters,
 * claims the chunks of its packets in the slot's bitmap, copies those that it was the first to claim, and leaves with
 * their number. So no byte has two writers. The assembler takes a symbol back by shutting its gate, and owns it again
 * once nobody is inside. A thread enters once for a batch of packets, and makes all its claims before its copies,
 * since an atomic instruction waits for the stores before it. Private to the assembler and its inlets. */
#ifndef BB_FRONTHAUL_ASSEMBLY_SHARED_SLOT_H
#define BB_FRONTHAUL_ASSEMBLY_SHARED_SLOT_H

#include <stdalign.h>

#include "fronthaul/assembly/dissector.h"

enum { BB_SHARED_SLOTS = 64, BB_MAX_COPIES = 64 };

struct bb_shared_slot {
    struct {
        alignas(BB_CACHE_LINE) _Atomic uint64_t word;
    } gates[BB_SYMBOLS];
    bool in_use; /* the assembler's own */

    /* Written while all the gates are shut and empty, and read from inside one. */
    int64_t label; /* the number that the dissector gives its runs */
    int stream;
    int64_t number;
    int64_t start_ns, wait_ns; /* with the system's clock */
    uint8_t *rows;
    uint64_t *arrivals;
    size_t row_bytes, unit_bytes;
    int antennas, row_words;
    int chunk_shift; /* from samples or PRBs to chunks */
};

/* What an assembler shares. A slot's place is its number modulo BB_SHARED_SLOTS, which divides frameId's cycle. */
struct bb_shared_slots {
    struct bb_shared_slot slots[BB_SHARED_SLOTS];
    alignas(BB_CACHE_LINE) _Atomic bool news; /* some symbol can be taken back */
};

/* Those that are owed for claimed chunks. */
struct bb_copies {
    bool uncached;
    int count;
    struct bb_copy {
        uint8_t *to;
        const uint8_t *from;
        size_t bytes;
    } list[BB_MAX_COPIES];
};

/* False if the gate is shut. */
bool bb_gate_enter(struct bb_shared_slot *slot, int symbol);

/* After the copies of `chunks` have been made. Returns whether the symbol can now be taken back. */
bool bb_gate_leave(struct bb_shared_slot *slot, int symbol, int chunks);

/* Whether any of the run is unclaimed. */
bool bb_shared_slot_lacks(const struct bb_shared_slot *slot, const struct bb_run *run);

/* Returns how many chunks it got. Their copies are added to the list, which is made whenever it is full. */
int bb_shared_slot_claim(const struct bb_shared_slot *slot, const struct bb_run *run, struct bb_copies *copies);

/* Empties the list. Other threads then see the bytes as they would after plain stores. */
void bb_copies_make(struct bb_copies *copies);

/* The rest is for the assembler. */
void bb_gate_open(struct bb_shared_slot *slot, int symbol, int chunks);

/* It need not enter to store, since nobody else shuts the gate. */
void bb_gate_count(struct bb_shared_slot *slot, int symbol, int chunks);

/* Whether it awaits nothing more, or has been shut before. */
bool bb_gate_is_done(const struct bb_shared_slot *slot, int symbol);

/* Returns the chunks that it still awaits, or -1 while a thread is inside. */
int bb_gate_shut(struct bb_shared_slot *slot, int symbol);

#endif
