#include "fronthaul/assembly/shared_slot.h"

#include "fronthaul/assembly/row_copy.h"

/* A gate's word: whether it is open, the threads inside, and the chunks awaited. */
#define OPEN (UINT64_C(1) << 63)
#define ONE_INSIDE (UINT64_C(1) << 32)
#define AWAITED (ONE_INSIDE - 1)
#define INSIDE (~OPEN & ~AWAITED)

static bool is_done(uint64_t word)
{
    return !(word & OPEN) || !(word & AWAITED);
}

bool bb_gate_enter(struct bb_shared_slot *slot, int symbol)
{
    _Atomic uint64_t *gate = &slot->gates[symbol].word;
    for (uint64_t word = atomic_load_explicit(gate, memory_order_relaxed); !is_done(word);)
        if (atomic_compare_exchange_weak(gate, &word, word + ONE_INSIDE))
            return true;
    return false;
}

bool bb_gate_leave(struct bb_shared_slot *slot, int symbol, int chunks)
{
    uint64_t less = ONE_INSIDE + (uint64_t)chunks, word = atomic_fetch_sub(&slot->gates[symbol].word, less) - less;
    return !(word & INSIDE) && is_done(word);
}

void bb_gate_open(struct bb_shared_slot *slot, int symbol, int chunks)
{
    atomic_store_explicit(&slot->gates[symbol].word, OPEN | (uint64_t)chunks, memory_order_release);
}

void bb_gate_count(struct bb_shared_slot *slot, int symbol, int chunks)
{
    atomic_fetch_sub(&slot->gates[symbol].word, (uint64_t)chunks);
}

bool bb_gate_is_done(const struct bb_shared_slot *slot, int symbol)
{
    return is_done(atomic_load(&slot->gates[symbol].word));
}

int bb_gate_shut(struct bb_shared_slot *slot, int symbol)
{
    uint64_t word = atomic_fetch_and(&slot->gates[symbol].word, ~OPEN);
    return word & INSIDE ? -1 : (int)(word & AWAITED);
}

void bb_copies_make(struct bb_copies *copies)
{
    for (const struct bb_copy *copy = copies->list; copy < copies->list + copies->count; copy++)
        bb_rows_copy(copies->uncached, copy->to, copy->from, copy->bytes);
    bb_rows_publish(copies->uncached);
    copies->count = 0;
}

/* A run's chunks, from `first` up to `end`, and the words of its row. */
struct span {
    unsigned first, end;
    size_t row;
    uint64_t *words;
};

static inline struct span span_of(const struct bb_shared_slot *slot, const struct bb_run *run)
{
    size_t row = (size_t)run->symbol * (size_t)slot->antennas + (size_t)run->antenna;
    return (struct span){(unsigned)run->first >> slot->chunk_shift,
                         ((unsigned)(run->first + run->count - 1) >> slot->chunk_shift) + 1, row,
                         slot->arrivals + row * (size_t)slot->row_words};
}

static inline uint64_t bits_in(const struct span *span, unsigned word)
{
    uint64_t from_first = word == span->first / 64 ? UINT64_MAX << span->first % 64 : UINT64_MAX;
    return word == span->end / 64 ? from_first & (BB_BIT(span->end % 64) - 1) : from_first;
}

bool bb_shared_slot_lacks(const struct bb_shared_slot *slot, const struct bb_run *run)
{
    struct span span = span_of(slot, run);
    for (unsigned word = span.first / 64; word * 64 < span.end; word++)
        if (bits_in(&span, word) & ~__atomic_load_n(&span.words[word], __ATOMIC_RELAXED))
            return true;
    return false;
}

/* Of the run's chunks from `first` up to `end`. */
static inline void owe(const struct bb_shared_slot *slot, const struct bb_run *run, size_t row, unsigned first,
                       unsigned end, struct bb_copies *copies)
{
    size_t unit = first << slot->chunk_shift;
    size_t end_unit = (size_t)bb_min((int)(end << slot->chunk_shift), run->first + run->count);
    if (copies->count == BB_MAX_COPIES)
        bb_copies_make(copies);
    copies->list[copies->count++] = (struct bb_copy){slot->rows + row * slot->row_bytes + unit * slot->unit_bytes,
                                                     run->bytes + (unit - (size_t)run->first) * slot->unit_bytes,
                                                     (end_unit - unit) * slot->unit_bytes};
}

int bb_shared_slot_claim(const struct bb_shared_slot *slot, const struct bb_run *run, struct bb_copies *copies)
{
    struct span span = span_of(slot, run);
    unsigned from = span.first, others = 0;
    for (unsigned word = span.first / 64; word * 64 < span.end; word++) {
        uint64_t bits = bits_in(&span, word);
        for (uint64_t had = __atomic_fetch_or(&span.words[word], bits, __ATOMIC_RELAXED) & bits; had; had &= had - 1) {
            unsigned chunk = word * 64 + (unsigned)__builtin_ctzll(had);
            if (from < chunk)
                owe(slot, run, span.row, from, chunk, copies);
            from = chunk + 1;
            others++;
        }
    }
    if (from < span.end)
        owe(slot, run, span.row, from, span.end, copies);
    return (int)(span.end - span.first - others);
}
