/* One slot while its packets come: which chunks have arrived, when its symbols are due, and the zeros for the rest.
 * Only the assembler uses it, from its thread. */
#ifndef BB_FRONTHAUL_ASSEMBLY_OPEN_SLOT_H
#define BB_FRONTHAUL_ASSEMBLY_OPEN_SLOT_H

#include "fronthaul/assembly/prb_set.h"
#include "fronthaul/assembly/shared_slot.h"

struct bb_open_slot {
    /* Set once, by the owner. */
    const struct bb_cell *cell;
    int64_t slot_ns;
    uint64_t *arrivals; /* bb_open_slot_words of them: a bit for each chunk, as [symbol][antenna][chunk] */

    int64_t number;
    void *token;
    uint8_t *rows;
    size_t row_bytes;
    bool uncached;         /* its rows are written past the caches */
    int row_words;         /* of `arrivals` */
    int units[BB_SYMBOLS]; /* samples or PRBs, in a row */
    int chunks_awaited[BB_SYMBOLS];
    unsigned ready;     /* a bit for each symbol that is complete or given up */
    int newest_symbol;  /* BB_SYMBOLS if its times do not follow the packets */
    int64_t air_end_ns; /* when its last symbol is due */
    int missing_samples;
    bool holds_last;
    unsigned heard_radios, left_out_radios; /* by the owner; a bit each */

    /* After bb_open_slot_share. */
    struct bb_shared_slot *shared;
    unsigned shared_symbols; /* that have not been taken back */

    /* After bb_open_slot_expect. PRBs are counted over all antennas. */
    struct bb_prb_set needs;
    int unneeded_prbs, unneeded_absent;
    bool asked; /* by the owner: as in struct bb_slot_buffer */

    /* Set once too, if the cell takes PRACH rows. Its count is 0 once they have been written. */
    struct bb_prach_list *prach;
    int whole_prach_rows; /* as bb_prach_store_has counts them */
};

enum bb_store_result { BB_STORE_STORED, BB_STORE_COMPLETED_SYMBOL, BB_STORE_DUPLICATE };

size_t bb_open_slot_words(const struct bb_cell *cell);

/* The slot has no times until its first run is stored, or bb_open_slot_set_due. */
void bb_open_slot_begin(struct bb_open_slot *slot, int64_t number, void *token, void *rows);

/* With split 7.2, before any run: the other PRBs do not count as missing. With `only` they are not waited for either,
 * and a run of nothing else counts as a duplicate. */
void bb_open_slot_expect(struct bb_open_slot *slot, const struct bb_prb_set *needs, bool only);

/* With split 7.2, after that: these antennas are zeros, as if they had come so. */
void bb_open_slot_leave_out(struct bb_open_slot *slot, int first_antenna, int antennas);

/* After that: the last symbol is not complete until it is let go. Letting go returns whether it is then. */
void bb_open_slot_hold_last(struct bb_open_slot *slot);
bool bb_open_slot_let_go(struct bb_open_slot *slot);

/* Last of all: opens the gates of the symbols that await chunks. The owner has set the label, stream and times. */
void bb_open_slot_share(struct bb_open_slot *slot, struct bb_shared_slot *shared);

/* Takes back the symbols that other threads have done with. Returns whether any of them is ready. */
bool bb_open_slot_reap(struct bb_open_slot *slot);

/* Of a slot that is ready. The count goes up if nothing but the needed PRBs came, and is 0 if others did. */
int bb_open_slot_count_needs_only(const struct bb_open_slot *slot, int slots_in_a_row);

/* What has not come on every antenna. With split 8 a symbol that lacks any sample lacks all its PRBs. */
struct bb_prb_set bb_open_slot_gaps(const struct bb_open_slot *slot);

void bb_open_slot_set_due(struct bb_open_slot *slot, int64_t first_due_ns);

/* Whether any of the run has not come before. */
bool bb_open_slot_lacks(const struct bb_open_slot *slot, const struct bb_run *run);

/* Has a run's arrival set the slot's times, if its symbol is the newest. Storing it does so too. */
void bb_open_slot_follow(struct bb_open_slot *slot, const struct bb_run *run);

/* What a run that brings nothing new counts as. */
enum bb_rx_counter bb_open_slot_surplus(const struct bb_open_slot *slot, const struct bb_run *run);

/* Its symbol is not ready. */
enum bb_store_result bb_open_slot_store(struct bb_open_slot *slot, const struct bb_run *run);

/* When the first symbol that is not ready is due. There must be one. */
int64_t bb_open_slot_next_due(const struct bb_open_slot *slot);

/* Makes the symbols that were due by `due_ns` ready, with zeros in their gaps. Returns whether there were any. It
 * stops at one that another thread is writing to, unless that is BB_NEVER: it then waits for the thread. */
bool bb_open_slot_give_up(struct bb_open_slot *slot, int64_t due_ns);

#endif
