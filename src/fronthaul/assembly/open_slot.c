#include "fronthaul/assembly/open_slot.h"

#include <string.h>

#include "base/clock.h"
#include "fronthaul/assembly/row_copy.h"

/* A chunk is what arrives as a whole: 64 samples, or a PRB. Those of a row begin a word. */
static int chunks_in(const struct bb_cell *cell, int units)
{
    return cell->split == BB_SPLIT_8 ? bb_ceil_div(units, BB_ECPRI_CHUNK_SAMPLES) : units;
}

static size_t unit_bytes(const struct bb_cell *cell)
{
    return cell->split == BB_SPLIT_8 ? BB_ECPRI_SAMPLE_BYTES : bb_cell_prb_bytes(cell);
}

static int words_in_row(const struct bb_cell *cell)
{
    return bb_ceil_div(chunks_in(cell, cell->split == BB_SPLIT_8 ? bb_cell_row_samples(cell) : cell->prbs), 64);
}

static uint64_t *arrivals_of(const struct bb_open_slot *slot, int row)
{
    return slot->arrivals + (size_t)row * (size_t)slot->row_words;
}

/* From when a symbol is due to when the slot's last is. */
static int64_t lead_ns(const struct bb_open_slot *slot, int symbol)
{
    return (BB_SYMBOLS - 1 - symbol) * slot->slot_ns / BB_SYMBOLS;
}

size_t bb_open_slot_words(const struct bb_cell *cell)
{
    return (size_t)BB_SYMBOLS * (size_t)cell->antennas * (size_t)words_in_row(cell);
}

void bb_open_slot_begin(struct bb_open_slot *slot, int64_t number, void *token, void *rows)
{
    const struct bb_cell *cell = slot->cell;
    slot->number = number;
    slot->token = token;
    slot->rows = rows;
    slot->row_bytes = bb_cell_row_offset(cell, 0, 1);
    slot->uncached = bb_rows_go_past_caches(cell);
    slot->shared = NULL;
    slot->shared_symbols = 0;
    slot->holds_last = false;
    slot->row_words = words_in_row(cell);
    slot->ready = BB_ALL_SYMBOLS & ~bb_cell_symbols(cell, number);
    slot->newest_symbol = -1;
    slot->missing_samples = slot->unneeded_prbs = slot->unneeded_absent = 0;
    memset(slot->arrivals, 0, bb_open_slot_words(cell) * sizeof *slot->arrivals);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        slot->units[symbol] =
            cell->split == BB_SPLIT_8 ? cell->fft_size + bb_cell_prefix(cell, number, symbol) : cell->prbs;
        slot->chunks_awaited[symbol] = cell->antennas * chunks_in(cell, slot->units[symbol]);
    }
}

void bb_open_slot_set_due(struct bb_open_slot *slot, int64_t first_due_ns)
{
    slot->newest_symbol = BB_SYMBOLS;
    slot->air_end_ns = first_due_ns + lead_ns(slot, 0);
}

/* Counts the bits from `first` up to `end` that are not set, and sets them if `mark`. */
static int take_bits(uint64_t *words, unsigned first, unsigned end, bool mark)
{
    int fresh = 0;
    while (first < end) {
        unsigned count = (unsigned)bb_min((int)(end - first), (int)(64 - first % 64));
        uint64_t bits = UINT64_MAX >> (64 - count) << first % 64, had = words[first / 64] & bits;
        fresh += had ? (int)count - __builtin_popcountll(had) : (int)count;
        words[first / 64] |= mark ? bits : 0;
        first += count;
    }
    return fresh;
}

static inline int take_run(const struct bb_open_slot *slot, const struct bb_run *run, bool mark)
{
    return take_bits(arrivals_of(slot, run->symbol * slot->cell->antennas + run->antenna),
                     (unsigned)chunks_in(slot->cell, run->first),
                     (unsigned)chunks_in(slot->cell, run->first + run->count), mark);
}

bool bb_open_slot_lacks(const struct bb_open_slot *slot, const struct bb_run *run)
{
    return take_run(slot, run, false) > 0;
}

void bb_open_slot_follow(struct bb_open_slot *slot, const struct bb_run *run)
{
    if (run->symbol > slot->newest_symbol) {
        slot->newest_symbol = run->symbol;
        slot->air_end_ns = run->arrival_ns + lead_ns(slot, run->symbol);
    }
}

enum bb_rx_counter bb_open_slot_surplus(const struct bb_open_slot *slot, const struct bb_run *run)
{
    bool unasked = slot->asked && slot->unneeded_prbs &&
                   bb_prb_set_find(&slot->needs, run->symbol, run->first, true) >= run->first + run->count;
    return unasked ? BB_RX_UNASKED : BB_REFUSED_DUPLICATE;
}

/* Returns whether they were the symbol's last. */
static bool count_chunks(struct bb_open_slot *slot, int symbol, int chunks)
{
    slot->chunks_awaited[symbol] -= chunks;
    if (slot->chunks_awaited[symbol])
        return false;
    slot->ready |= 1U << symbol;
    bb_rows_publish(slot->uncached);
    return true;
}

/* While a symbol is shared, one chunk of chunks_awaited stands for all that its gate awaits. */
void bb_open_slot_share(struct bb_open_slot *slot, struct bb_shared_slot *shared)
{
    const struct bb_cell *cell = slot->cell;
    slot->shared = shared;
    shared->number = slot->number;
    shared->rows = slot->rows;
    shared->arrivals = slot->arrivals;
    shared->row_bytes = slot->row_bytes;
    shared->unit_bytes = unit_bytes(cell);
    shared->antennas = cell->antennas;
    shared->row_words = slot->row_words;
    shared->chunk_shift = cell->split == BB_SPLIT_8 ? __builtin_ctz(BB_ECPRI_CHUNK_SAMPLES) : 0;
    BB_EACH_BIT (symbol, BB_ALL_SYMBOLS & ~slot->ready) {
        int chunks = slot->chunks_awaited[symbol] - (slot->holds_last && symbol == BB_SYMBOLS - 1);
        if (!chunks)
            continue;
        slot->chunks_awaited[symbol] -= chunks - 1;
        slot->shared_symbols |= 1U << symbol;
        bb_gate_open(shared, symbol, chunks);
    }
}

/* False while a thread is inside its gate. */
static bool take_back(struct bb_open_slot *slot, int symbol)
{
    if (!(slot->shared_symbols >> symbol & 1))
        return true;
    int awaited = bb_gate_shut(slot->shared, symbol);
    if (awaited < 0)
        return false;
    slot->shared_symbols &= ~(1U << symbol);
    count_chunks(slot, symbol, 1 - awaited);
    return true;
}

bool bb_open_slot_reap(struct bb_open_slot *slot)
{
    unsigned before = slot->ready;
    BB_EACH_BIT (symbol, slot->shared_symbols)
        if (bb_gate_is_done(slot->shared, symbol))
            take_back(slot, symbol);
    return slot->ready != before;
}

static enum bb_store_result store_shared(struct bb_open_slot *slot, const struct bb_run *run)
{
    struct bb_copies copies;
    copies.uncached = false;
    copies.count = 0;
    int fresh = bb_shared_slot_claim(slot->shared, run, &copies);
    if (fresh == 0)
        return BB_STORE_DUPLICATE;
    bb_copies_make(&copies);
    bb_open_slot_follow(slot, run);
    bb_gate_count(slot->shared, run->symbol, fresh);
    if (bb_gate_is_done(slot->shared, run->symbol))
        take_back(slot, run->symbol);
    return slot->ready >> run->symbol & 1 ? BB_STORE_COMPLETED_SYMBOL : BB_STORE_STORED;
}

enum bb_store_result bb_open_slot_store(struct bb_open_slot *slot, const struct bb_run *run)
{
    const struct bb_cell *cell = slot->cell;
    if (slot->shared_symbols >> run->symbol & 1)
        return store_shared(slot, run);
    int symbol = run->symbol, row = symbol * cell->antennas + run->antenna, fresh = take_run(slot, run, true);
    if (fresh == 0)
        return BB_STORE_DUPLICATE;
    bb_rows_copy(slot->uncached, slot->rows + (size_t)row * slot->row_bytes + (size_t)run->first * unit_bytes(cell),
                 run->bytes, (size_t)run->count * unit_bytes(cell));
    bb_open_slot_follow(slot, run);
    return count_chunks(slot, symbol, fresh) ? BB_STORE_COMPLETED_SYMBOL : BB_STORE_STORED;
}

static int first_awaited_symbol(const struct bb_open_slot *slot)
{
    return __builtin_ctz(~slot->ready);
}

int64_t bb_open_slot_next_due(const struct bb_open_slot *slot)
{
    return slot->air_end_ns - lead_ns(slot, first_awaited_symbol(slot));
}

static bool is_torn(const struct bb_open_slot *slot, int row, int symbol)
{
    return take_bits(arrivals_of(slot, row), 0, (unsigned)chunks_in(slot->cell, slot->units[symbol]), false) > 0;
}

/* A gap in time disturbs every subcarrier, and the receiver cannot tell. It does know a row of zeros for what it is,
 * and detects without that antenna. So torn rows are wiped, as long as a whole one remains for each layer. */
static void wipe_torn_rows(struct bb_open_slot *slot, int symbol)
{
    int first = symbol * slot->cell->antennas, end = first + slot->cell->antennas, whole = 0;
    for (int row = first; row < end; row++)
        whole += !is_torn(slot, row, symbol);
    for (int row = first; whole >= bb_max(slot->cell->max_layers, 1) && row < end; row++)
        if (is_torn(slot, row, symbol))
            memset(slot->rows + (size_t)row * slot->row_bytes, 0, (size_t)slot->units[symbol] * unit_bytes(slot->cell));
}

static void fill_gaps(struct bb_open_slot *slot, int symbol)
{
    const struct bb_cell *cell = slot->cell;
    if (cell->split == BB_SPLIT_8)
        wipe_torn_rows(slot, symbol);
    int step = cell->split == BB_SPLIT_8 ? BB_ECPRI_CHUNK_SAMPLES : 1,
        samples = cell->split == BB_SPLIT_8 ? 1 : BB_SUBCARRIERS;
    for (int row = symbol * cell->antennas; row < (symbol + 1) * cell->antennas; row++)
        for (int first = 0, chunk = 0; first < slot->units[symbol]; first += step, chunk++) {
            if (arrivals_of(slot, row)[chunk / 64] >> chunk % 64 & 1)
                continue;
            int count = bb_min(step, slot->units[symbol] - first);
            memset(slot->rows + (size_t)row * slot->row_bytes + (size_t)first * unit_bytes(cell), 0,
                   (size_t)count * unit_bytes(cell));
            if (slot->unneeded_prbs && !(slot->needs.words[symbol][chunk / 64] >> chunk % 64 & 1))
                slot->unneeded_absent++;
            else
                slot->missing_samples += count * samples;
        }
}

bool bb_open_slot_give_up(struct bb_open_slot *slot, int64_t due_ns)
{
    unsigned before = slot->ready;
    while (slot->ready != BB_ALL_SYMBOLS && bb_open_slot_next_due(slot) <= due_ns) {
        int symbol = first_awaited_symbol(slot);
        if (take_back(slot, symbol)) {
            fill_gaps(slot, symbol);
            count_chunks(slot, symbol, slot->chunks_awaited[symbol]);
        } else if (due_ns == BB_NEVER) {
            bb_sleep_until(bb_now_ns() + 10 * BB_US); /* the thread inside may need this core to finish its batch */
        } else {
            break;
        }
    }
    return slot->ready != before;
}

/* The PRBs that are not needed are zeros, as if they had come so. */
static void waive_unneeded(struct bb_open_slot *slot, int symbol, int unneeded)
{
    int antennas = slot->cell->antennas, prbs = slot->cell->prbs;
    size_t prb_bytes = unit_bytes(slot->cell);
    for (int first, end = 0; (first = bb_prb_set_find(&slot->needs, symbol, end, false)) < prbs;) {
        end = bb_min(bb_prb_set_find(&slot->needs, symbol, first, true), prbs);
        for (int row = symbol * antennas; row < (symbol + 1) * antennas; row++)
            memset(slot->rows + row * slot->row_bytes + first * prb_bytes, 0, (size_t)(end - first) * prb_bytes);
    }
    for (int row = symbol * antennas; row < (symbol + 1) * antennas; row++)
        for (int word = 0; word < slot->row_words; word++)
            arrivals_of(slot, row)[word] = ~slot->needs.words[symbol][word];
    slot->unneeded_absent += unneeded;
    slot->chunks_awaited[symbol] -= unneeded;
    slot->ready |= slot->chunks_awaited[symbol] ? 0 : 1U << symbol;
}

void bb_open_slot_expect(struct bb_open_slot *slot, const struct bb_prb_set *needs, bool only)
{
    if (slot->cell->split == BB_SPLIT_8 || !(bb_prb_set_meet(needs, needs) & ~slot->ready))
        return;
    slot->needs = *needs;
    BB_EACH_BIT (symbol, BB_ALL_SYMBOLS & ~slot->ready) {
        int unneeded = slot->chunks_awaited[symbol];
        for (int word = 0; word < slot->row_words; word++)
            unneeded -= slot->cell->antennas * __builtin_popcountll(needs->words[symbol][word]);
        slot->unneeded_prbs += unneeded;
        if (only && unneeded)
            waive_unneeded(slot, symbol, unneeded);
    }
}

void bb_open_slot_leave_out(struct bb_open_slot *slot, int first_antenna, int antennas)
{
    BB_EACH_BIT (symbol, BB_ALL_SYMBOLS & ~slot->ready) {
        int first = symbol * slot->cell->antennas + first_antenna, fresh = 0, needed = 0;
        memset(slot->rows + (size_t)first * slot->row_bytes, 0, (size_t)antennas * slot->row_bytes);
        for (int row = first; row < first + antennas; row++)
            fresh += take_bits(arrivals_of(slot, row), 0, (unsigned)slot->cell->prbs, true);
        for (int word = 0; slot->unneeded_prbs && word < slot->row_words; word++)
            needed += antennas * __builtin_popcountll(slot->needs.words[symbol][word]);
        slot->unneeded_absent += slot->unneeded_prbs ? fresh - needed : 0;
        count_chunks(slot, symbol, fresh);
    }
}

void bb_open_slot_hold_last(struct bb_open_slot *slot)
{
    slot->holds_last = true;
    slot->chunks_awaited[BB_SYMBOLS - 1]++;
    slot->ready &= ~(1U << (BB_SYMBOLS - 1));
}

bool bb_open_slot_let_go(struct bb_open_slot *slot)
{
    slot->holds_last = false;
    return count_chunks(slot, BB_SYMBOLS - 1, 1);
}

int bb_open_slot_count_needs_only(const struct bb_open_slot *slot, int slots_in_a_row)
{
    if (slot->unneeded_absent < slot->unneeded_prbs)
        return 0;
    return slots_in_a_row + (slot->unneeded_prbs && !slot->missing_samples && slots_in_a_row < INT32_MAX);
}

struct bb_prb_set bb_open_slot_gaps(const struct bb_open_slot *slot)
{
    const struct bb_cell *cell = slot->cell;
    struct bb_prb_set gaps = {0}, carrier = {0};
    bb_prb_set_add(&carrier, 1, 0, cell->prbs);
    BB_EACH_BIT (symbol, slot->missing_samples ? bb_cell_symbols(cell, slot->number) : 0)
        for (int row = symbol * cell->antennas; row < (symbol + 1) * cell->antennas; row++)
            for (int word = 0; word < bb_ceil_div(cell->prbs, 64); word++) {
                uint64_t came = cell->split == BB_SPLIT_7_2  ? arrivals_of(slot, row)[word]
                                : is_torn(slot, row, symbol) ? 0
                                                             : UINT64_MAX;
                gaps.words[symbol][word] |= carrier.words[0][word] & ~came;
            }
    return gaps;
}
