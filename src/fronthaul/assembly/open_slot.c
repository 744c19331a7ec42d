#include "fronthaul/assembly/open_slot.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>

/* A slot of this size has left the caches by the time its buffer is filled again. */
enum { UNCACHED_BYTES = 4 << 20, LINE_BYTES = 64 };

static bool goes_past_caches(const struct bb_cell *cell)
{
    return cell->split == BB_SPLIT_7_2 && bb_cell_row_offset(cell, BB_SYMBOLS, 0) >= UNCACHED_BYTES &&
           __builtin_cpu_supports("avx");
}

/* Writes whole cache lines without fetching them first. Other threads may see them only after `publish`. */
__attribute__((target("avx"))) static void copy_past_caches(uint8_t *to, const uint8_t *from, size_t bytes)
{
    /* The lines at the ends are shared with other runs, and would hold up the stores behind them. */
    __builtin_prefetch(to, 1);
    __builtin_prefetch(to + bytes - 1, 1);
    size_t done = bytes < LINE_BYTES ? 0 : -(uintptr_t)to % LINE_BYTES;
    memcpy(to, from, done);
    for (; done + LINE_BYTES <= bytes; done += LINE_BYTES) {
        const __m256i_u *line = (const void *)(from + done);
        _mm256_stream_si256((void *)(to + done), _mm256_loadu_si256(line));
        _mm256_stream_si256((void *)(to + done + sizeof *line), _mm256_loadu_si256(line + 1));
    }
    memcpy(to + done, from + done, bytes - done);
}

static void publish(const struct bb_open_slot *slot)
{
    if (slot->uncached)
        _mm_sfence();
}
#else
#define goes_past_caches(cell) false
#define copy_past_caches memcpy
#define publish(slot) ((void)0)
#endif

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
    slot->uncached = goes_past_caches(cell);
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

enum bb_store_result bb_open_slot_store(struct bb_open_slot *slot, const struct bb_run *run)
{
    const struct bb_cell *cell = slot->cell;
    int symbol = run->symbol, row = symbol * cell->antennas + run->antenna, fresh = take_run(slot, run, true);
    if (fresh == 0)
        return BB_STORE_DUPLICATE;
    uint8_t *place = slot->rows + (size_t)row * slot->row_bytes + (size_t)run->first * unit_bytes(cell);
    size_t bytes = (size_t)run->count * unit_bytes(cell);
    if (slot->uncached)
        copy_past_caches(place, run->bytes, bytes);
    else
        memcpy(place, run->bytes, bytes);
    bb_open_slot_follow(slot, run);
    slot->chunks_awaited[symbol] -= fresh;
    if (slot->chunks_awaited[symbol])
        return BB_STORE_STORED;
    slot->ready |= 1U << symbol;
    publish(slot);
    return BB_STORE_COMPLETED_SYMBOL;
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
        fill_gaps(slot, symbol);
        slot->ready |= 1U << symbol;
        publish(slot);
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

void bb_open_slot_hold_last(struct bb_open_slot *slot)
{
    slot->chunks_awaited[BB_SYMBOLS - 1]++;
    slot->ready &= ~(1U << (BB_SYMBOLS - 1));
}

bool bb_open_slot_let_go(struct bb_open_slot *slot)
{
    if (--slot->chunks_awaited[BB_SYMBOLS - 1])
        return false;
    slot->ready |= 1U << (BB_SYMBOLS - 1);
    publish(slot);
    return true;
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
